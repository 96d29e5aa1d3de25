//! The words that the parser and the printer must agree on.

use litemill_tensor::DType;

pub const VARIABLE: &str = "mill.variable";
pub const INPUTS: &str = "mill.inputs";
pub const OUTPUTS: &str = "mill.outputs";
pub const ALIASES: &str = "mill.aliases";
pub const HANDLE: &str = "!mill.handle";
pub const SHAPE: &str = "#tf_type.shape";

pub fn dtype(dtype: DType) -> &'static str {
    match dtype {
        DType::Bool => "i1",
        DType::I8 => "i8",
        DType::I16 => "i16",
        DType::I32 => "i32",
        DType::I64 => "i64",
        DType::U8 => "ui8",
        DType::U16 => "ui16",
        DType::U32 => "ui32",
        DType::U64 => "ui64",
        DType::F16 => "f16",
        DType::BF16 => "bf16",
        DType::F32 => "f32",
        DType::F64 => "f64",
        DType::C64 => "complex<f32>",
        DType::C128 => "complex<f64>",
        DType::String => "!tf_type.string",
    }
}

/// Whether a byte may be part of a name that needs no quotes.
pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}
