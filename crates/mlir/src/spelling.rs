//! The words that the parser and the printer must agree on.

use litemill_tensor::DType;

pub const VARIABLE: &str = "mill.variable";
pub const INPUTS: &str = "mill.inputs";
pub const OUTPUTS: &str = "mill.outputs";
pub const ALIASES: &str = "mill.aliases";
/// A function's attributes that hold a dictionary for each of its arguments, and for each of its results.
pub const ARGUMENT_ATTRS: &str = "arg_attrs";
pub const RESULT_ATTRS: &str = "res_attrs";
/// A module's attribute that holds its name.
pub const NAME: &str = "sym_name";
pub const BOUNDS: &str = "#stablehlo.bounds";
pub const QUANTIZED: &str = "!quant.uniform";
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
        DType::I2 => "i2",
        DType::I4 => "i4",
        DType::U2 => "ui2",
        DType::U4 => "ui4",
        DType::F4E2M1FN => "f4E2M1FN",
        DType::F6E2M3FN => "f6E2M3FN",
        DType::F6E3M2FN => "f6E3M2FN",
        DType::F8E3M4 => "f8E3M4",
        DType::F8E4M3 => "f8E4M3",
        DType::F8E4M3FN => "f8E4M3FN",
        DType::F8E4M3FNUZ => "f8E4M3FNUZ",
        DType::F8E4M3B11FNUZ => "f8E4M3B11FNUZ",
        DType::F8E5M2 => "f8E5M2",
        DType::F8E5M2FNUZ => "f8E5M2FNUZ",
        DType::F8E8M0FNU => "f8E8M0FNU",
        DType::String => "!tf_type.string",
    }
}

/// Whether a byte may be part of a name that needs no quotes.
pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}
