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
    pub fault: Fault,
}

/// What an error says about the op that it is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It is wrong, whatever else is learned.
    Invalid,
    /// Its operands differ in their element types, which some dialects overlook.
    MixedTypes,
    /// A rank or a value must be known first.
    Unknown,
    /// It may be right, but is beyond what is converted.
    Unsupported,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(message: impl fmt::Display) -> Error {
        Error { message: message.to_string(), loc: Loc::Unknown, fault: Fault::Invalid }
    }

    pub fn with_fault(self, fault: Fault) -> Error {
        Error { fault, ..self }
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

/// Makes an [`Error`] as `format!` makes a string. Its [`Fault`] may come first: `error!(Unknown: "no rank")`.
#[macro_export]
macro_rules! error {
    ($fault:ident: $($message:tt)+) => { $crate::error!($($message)+).with_fault($crate::Fault::$fault) };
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
