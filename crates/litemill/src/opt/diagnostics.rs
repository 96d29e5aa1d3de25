//! Errors and remarks, shown with the line that they are about.

use std::io::{self, Write};
use std::path::Path;

use litemill_ir::{Error, Loc, keywords};

use crate::error::Printable;

/// How many characters of a line are shown on each side of the caret. A line may hold megabytes of weights.
const MAX_SHOWN: usize = 160;

keywords! {
    pub enum Severity { Error = "error", Warning = "warning", Remark = "remark", Note = "note" }
}

pub struct Diagnostic {
    pub severity: Severity,
    pub cause: Error,
}

/// Some lines of a file. Locations count from the first of them.
pub struct Part<'t> {
    path: &'t Path,
    pub text: &'t str,
    lines_before: usize,
    lines: std::cell::OnceCell<Vec<&'t str>>,
}

impl<'t> Part<'t> {
    pub fn all(path: &'t Path, text: &'t str, split: bool) -> impl Iterator<Item = Part<'t>> {
        let text = text.trim_start_matches('\u{feff}');
        let parts = if split { Vec::from_iter(litemill_mlir::parts(text)) } else { vec![(0, text)] };
        parts.into_iter().map(move |(lines_before, text)| Part { path, text, lines_before, lines: Default::default() })
    }

    pub fn show(&self, Diagnostic { severity, cause }: &Diagnostic, log: &mut dyn Write) -> io::Result<()> {
        let (path, severity) = (Printable(self.path.display()), severity.keyword());
        let Loc::Line { line, column } = cause.loc else {
            return writeln!(log, "{path}: {severity}: {}", Printable(cause));
        };
        let (line, message) = (line as usize, Printable(&cause.message));
        writeln!(log, "{path}:{}:{column}: {severity}: {message}", self.lines_before + line)?;
        let lines = self.lines.get_or_init(|| self.text.lines().collect());
        let Some(text) = line.checked_sub(1).and_then(|index| lines.get(index)) else { return Ok(()) };
        let (before, after) = text.split_at(text.floor_char_boundary((column as usize).saturating_sub(1)));
        let before = &before[before.floor_char_boundary(before.len().saturating_sub(MAX_SHOWN))..];
        let after = &after[..after.floor_char_boundary(MAX_SHOWN)];
        let [before, after] = [before, after].map(|text| Printable(text.replace('\t', " ")).to_string());
        writeln!(log, "{before}{after}\n{:indent$}^", "", indent = before.chars().count())
    }
}
