//! A model repeats a few ops over and over, on other values. Such a line is read once, and then only recognized.

use litemill_ir::{Graph, Node, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::region::Parser;

/// A longer line has data in it, and will hardly come again.
const MAX_LINE: usize = 1 << 10;
/// Lines that never come again must not fill the memory.
const MAX_KNOWN: usize = 1 << 12;

#[derive(Default)]
pub(super) struct Repeats {
    /// By the text from an op's name to its location, without the names of its operands.
    known: FxHashMap<Box<[u8]>, Repeat>,
    /// That text for the line in hand.
    pattern: Vec<u8>,
}

/// What a line says, but for which values its operands are.
pub(super) struct Repeat {
    pub op: Op,
    operands: Box<[Type]>,
    pub results: Box<[Type]>,
}

/// The rest of a line, if it may be a whole op.
pub(super) struct Line {
    pub operands: SmallVec<[Value; 4]>,
    pub end: usize,
}

impl Repeats {
    pub fn find(&self, line: &Line, graph: &Graph) -> Option<&Repeat> {
        let types = line.operands.iter().map(|&operand| &graph[operand].ty);
        self.known.get(&self.pattern[..]).filter(|repeat| types.eq(&repeat.operands))
    }

    /// Remembers the node that was read from a line, if the line said all of it.
    pub fn learn(&mut self, line: &Line, graph: &Graph, node: Node) {
        let data = &graph[node];
        if data.regions().is_empty() && data.operands() == &line.operands[..] {
            if self.known.len() == MAX_KNOWN {
                self.known.clear();
            }
            let types = |values: &[Value]| values.iter().map(|&value| graph[value].ty.clone()).collect();
            let repeat =
                Repeat { op: data.op.clone(), operands: types(data.operands()), results: types(data.results()) };
            self.known.insert(self.pattern[..].into(), repeat);
        }
    }
}

impl Parser<'_, '_> {
    /// Looks ahead at an op with this many results. Only the results of another op may follow it, on the next line.
    pub(super) fn line(&mut self, results: usize) -> Option<Line> {
        let (start, rest) = (self.start(), self.rest());
        let (mut text, next) = rest.split_at(memchr::memchr(b'\n', &rest[..rest.len().min(MAX_LINE)])?);
        next.trim_ascii_start().starts_with(b"%").then_some(())?;
        text = text.trim_ascii_end();
        if text.ends_with(b")")
            && let Some(open) = memchr::memrchr(b'(', text)
        {
            text = text[..open].strip_suffix(b" loc").unwrap_or(text);
        }
        let line = self.operands_until(start.offset + text.len());
        self.repeats.pattern.extend(results.to_le_bytes());
        self.at = start;
        line
    }

    fn operands_until(&mut self, end: usize) -> Option<Line> {
        let (text, mut operands) = (self.text.as_bytes(), SmallVec::new());
        self.repeats.pattern.clear();
        loop {
            let rest = text.get(self.at.offset..end)?;
            let Some(mark) = memchr::memchr(b'%', rest) else {
                self.repeats.pattern.extend_from_slice(rest);
                return Some(Line { operands, end });
            };
            self.repeats.pattern.extend_from_slice(&rest[..=mark]);
            self.at.offset += mark;
            operands.push(self.key().ok().and_then(|key| self.scope.get(key))?);
        }
    }
}
