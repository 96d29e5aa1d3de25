//! MLIR text: the generic form of any op, inside the usual syntax of `module` and `func.func`.
//!
//! Symbolic sizes travel in a tensor type's encoding, as in `tensor<?x?x768xf32, "b, t">`. A public function's
//! attributes `mill.inputs` and `mill.outputs` name its arguments and results.

pub mod bytecode;
mod parse;
mod print;
pub mod spelling;

pub use parse::{Cursor, Parsed, Parser, Syntax, parse, parse_attrs, parse_parts};
pub use print::{Style, print};
