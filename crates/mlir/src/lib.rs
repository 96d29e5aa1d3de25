//! MLIR text and bytecode. Text has any op in the generic form, and a [`Syntax`] has the short forms of a dialect.
//!
//! Symbolic sizes travel in a tensor type's encoding, as in `tensor<?x?x768xf32, "b, t">`. A public function's
//! attributes `mill.inputs` and `mill.outputs` name its arguments and results.

pub mod bytecode;
mod parse;
mod print;
pub mod spelling;
pub mod syntax;

pub use parse::{Cursor, Parsed, Parser, parse, parse_attrs, parse_parts, parse_unverified, parts};
pub use print::{Printer, Style, print};
pub use syntax::Syntax;
