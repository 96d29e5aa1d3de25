//! MLIR bytecode: the container, with the dialects `builtin`, `func` and `quant`. Any other dialect brings its own
//! codes, through [`Decode`] and [`Encode`].
//!
//! A function's type is the attribute `function_type`, and is held as a pair of tuples.

mod read;
mod write;

use litemill_ir::{Function, Type};

pub use read::{Decode, Entry, Property, read};
pub use write::{Code, Encode, Image, Stored, Tables};

pub const MAGIC: &[u8] = b"ML\xefR";
/// The newest version of the container, and the one that is written.
const VERSION: u64 = 6;
/// The size of an axis that has none.
const DYNAMIC: i64 = i64::MIN;

const MODULE: &str = "builtin.module";
const FUNCTION: &str = "func.func";
const FUNCTION_TYPE: &str = "function_type";
const VISIBILITY: &str = "sym_visibility";

mod section {
    pub const STRINGS: u8 = 0;
    pub const DIALECTS: u8 = 1;
    pub const ENTRIES: u8 = 2;
    pub const ENTRY_SIZES: u8 = 3;
    pub const OPS: u8 = 4;
    pub const RESOURCES: u8 = 5;
    pub const RESOURCE_SIZES: u8 = 6;
    pub const PROPERTIES: u8 = 8;
}

/// The bits that say which parts an op has.
mod part {
    pub const ATTRS: u8 = 0x01;
    pub const RESULTS: u8 = 0x02;
    pub const OPERANDS: u8 = 0x04;
    pub const SUCCESSORS: u8 = 0x08;
    pub const REGIONS: u8 = 0x10;
    pub const USE_ORDER: u8 = 0x20;
    pub const PROPERTIES: u8 = 0x40;
}

/// The codes of the builtin attributes that are written as well as read.
mod code {
    pub const DICT: u64 = 1;
    pub const STRING: u64 = 2;
    pub const NAME_LOCATION: u64 = 14;
    pub const UNKNOWN_LOCATION: u64 = 15;
}

fn type_of(function: &Function) -> Type {
    let sides = [function.input_types().cloned().collect(), function.output_types().cloned().collect()];
    Type::Tuple(sides.map(Type::Tuple).into())
}
