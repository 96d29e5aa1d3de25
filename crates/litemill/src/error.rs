//! Why a command failed, in a few lines.

use std::fmt;
use std::path::PathBuf;

use indexmap::IndexMap;
use litemill_ir::Refusal;

use crate::Mismatch;

const MAX_GROUPS: usize = 12;

#[derive(Debug)]
pub enum Error {
    /// The request makes no sense, whatever the model.
    Usage(String),
    /// A file cannot be read or written, or is not valid.
    Invalid(litemill_ir::Error),
    /// What went wrong has been shown already.
    Reported,
    /// Two models that should compute the same do not.
    Mismatch { subject: String, mismatch: Mismatch },
    /// Some nodes of a model cannot be converted.
    Refused {
        model: PathBuf,
        refusals: Vec<Refusal>,
        /// The signatures that have none of them.
        convertible: Vec<String>,
    },
}

impl From<litemill_ir::Error> for Error {
    fn from(error: litemill_ir::Error) -> Error {
        Error::Invalid(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (model, refusals, convertible) = match self {
            Error::Usage(message) => return write!(f, "{}", Printable(message)),
            Error::Reported => return f.write_str("see the messages above"),
            Error::Invalid(error) => return write!(f, "{}", Printable(error)),
            Error::Mismatch { subject, mismatch } => return write!(f, "{}\n  {mismatch}", Printable(subject)),
            Error::Refused { model, refusals, convertible } => (model, refusals, convertible),
        };
        let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
        for Refusal { op, reason, loc } in refusals {
            let places = groups.entry((op, reason)).or_default();
            places.extend((!places.contains(&loc)).then_some(loc));
        }
        write!(
            f,
            "{}: cannot convert {}",
            Printable(model.display()),
            count(groups.values().map(Vec::len).sum(), "node")
        )?;
        for ((op, reason), places) in groups.iter().take(MAX_GROUPS) {
            let others = if places.len() > 1 { format!(" and {} more", places.len() - 1) } else { String::new() };
            write!(f, "\n  {}", Printable(format_args!("{op} at {}{others}: {reason}", places[0])))?;
        }
        let rest: indexmap::IndexSet<_> = groups.keys().skip(MAX_GROUPS).map(|(op, _)| op.as_str()).collect();
        if !rest.is_empty() {
            write!(f, "\n  and also {}", Printable(Vec::from_iter(rest).join(", ")))?;
        }
        if !convertible.is_empty() {
            write!(f, "\nthe rest converts with: --signature {}", Printable(convertible.join(" --signature ")))?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// `1 node`, `2 nodes`.
pub(crate) fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}

/// `12 bytes`, `3.4 MB`.
pub(crate) fn bytes(number: u64) -> String {
    let unit = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")].into_iter().find(|(size, _)| number as f64 >= *size);
    unit.map_or_else(|| format!("{number} bytes"), |(size, unit)| format!("{:.1} {unit}", number as f64 / size))
}

/// Shows control characters as escapes, so that a name from a model cannot command the terminal.
pub(crate) struct Printable<T>(pub T);

impl<T: fmt::Display> fmt::Display for Printable<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_command = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        self.0
            .to_string()
            .chars()
            .try_for_each(|c| if is_command(c) { write!(f, "{}", c.escape_default()) } else { write!(f, "{c}") })
    }
}
