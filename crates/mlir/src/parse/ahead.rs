//! Reads the functions of a long text on several threads.
//!
//! Each thread guesses where a function starts. Its work counts only if the reading from the top arrives just there,
//! and it stops before a mistake, which that reading then finds.

use litemill_ir::Function;
use memchr::memmem;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Position, Properties};
use crate::Syntax;

const PIECE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Ahead {
    /// By the offset where each starts.
    runs: FxHashMap<usize, Run>,
    /// How many aliases the threads knew.
    aliases: usize,
}

/// Functions that follow one another.
struct Run {
    functions: Vec<Function>,
    properties: Properties,
    end: Position,
}

impl Cursor<'_> {
    /// Passes the functions that start here, if they were read ahead. The first call sets the threads to work.
    pub(super) fn functions_ahead(&mut self, syntax: &[Syntax]) -> Option<Vec<Function>> {
        let start = self.start();
        is_function(self.rest()).then_some(())?;
        if self.ahead.is_none() {
            self.ahead = Some(Ahead { runs: self.read_ahead(syntax), aliases: self.aliases.len() });
        }
        let ahead = self.ahead.as_mut().filter(|ahead| ahead.aliases == self.aliases.len())?;
        let Run { functions, properties, end } = ahead.runs.remove(&start.offset)?;
        for (op, names) in &properties {
            self.note_properties(op, names.iter());
        }
        self.at = end;
        Some(functions)
    }

    fn read_ahead(&self, syntax: &[Syntax]) -> FxHashMap<usize, Run> {
        let (text, mut starts) = (self.text.as_bytes(), vec![self.at]);
        for piece in (self.at.offset..text.len()).step_by(PIECE_BYTES).skip(1) {
            let marks = memmem::find_iter(&text[piece..text.len().min(piece + PIECE_BYTES)], "func.func");
            let found = marks.map(|mark| piece + mark - usize::from(text[piece + mark - 1] == b'"')).next();
            starts.extend(found.map(|offset| starts[starts.len() - 1].moved_to(offset, text)));
        }
        if starts.len() == 1 {
            return FxHashMap::default();
        }
        let limit = |index: usize| starts.get(index + 1).map_or(text.len(), |next| next.offset);
        let runs =
            starts.par_iter().enumerate().map(|(index, &start)| (start.offset, self.run(start, limit(index), syntax)));
        runs.filter(|(_, run)| !run.functions.is_empty()).collect()
    }

    fn run(&self, start: Position, limit: usize, syntax: &[Syntax]) -> Run {
        let (mut cursor, mut functions, mut end) = (self.fork(start), Vec::new(), start);
        while end.offset < limit
            && let Ok(Some(function)) = super::function(&mut cursor, syntax)
        {
            functions.push(function);
            end = cursor.start();
        }
        Run { functions, properties: cursor.known_properties, end }
    }
}

fn is_function(text: &[u8]) -> bool {
    text.strip_prefix(b"\"").unwrap_or(text).starts_with(b"func.func")
}
