//! What went wrong, and where.

use std::fmt;

use smol_str::SmolStr;

/// Where an op came from. It stays with the op, and with whatever replaces the op.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Loc {
    #[default]
    Unknown,
    /// The name of a node in a graph.
    Name(SmolStr),
    Line {
        line: u32,
        column: u32,
    },
}

impl fmt::Display for Loc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Loc::Unknown => f.write_str("an unnamed node"),
            Loc::Name(name) => write!(f, "node '{name}'"),
            Loc::Line { line, column } => write!(f, "line {line}, column {column}"),
        }
    }
}

/// A problem with a model. The message is a lower-case clause that shows the offending values.
#[derive(Clone, Debug)]
pub struct Error {
    pub message: String,
    pub loc: Loc,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(message: impl fmt::Display) -> Error {
        Error { message: message.to_string(), loc: Loc::Unknown }
    }

    /// Says where it happened, unless a closer place is known already.
    pub fn at(self, loc: &Loc) -> Error {
        if self.loc == Loc::Unknown { Error { loc: loc.clone(), ..self } } else { self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.loc {
            Loc::Unknown => f.write_str(&self.message),
            loc => write!(f, "{loc}: {}", self.message),
        }
    }
}

impl std::error::Error for Error {}

/// Puts the thing being worked on, such as a file, in front of an error.
pub trait Context<T> {
    fn context(self, subject: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T> for Result<T, E> {
    fn context(self, subject: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| Error::new(format_args!("{subject}: {cause}")))
    }
}

/// Makes an [`Error`] as `format!` makes a string.
#[macro_export]
macro_rules! error {
    ($($message:tt)+) => { $crate::Error::new(format_args!($($message)+)) };
}

/// Returns an [`Error`].
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => { return Err($crate::error!($($message)+)) };
}

/// Returns an [`Error`] unless a condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => (),
            false => $crate::bail!($($message)+),
        }
    };
}
