//! The words that the parser and the printer must agree on.

use litemill_ir::{Attr, Attrs, ElementType, Function, Result, Signature, Type};
use litemill_tensor::{Bool, Bytes, DType, Tensor};

pub const QUOTED_VARIABLE: &str = "\"mill.variable\"";
const INPUTS: &str = "mill.inputs";
const OUTPUTS: &str = "mill.outputs";
const ALIASES: &str = "mill.aliases";
/// A function's attributes that hold a dictionary for each of its arguments, and for each of its results.
pub const ARGUMENT_ATTRS: &str = "arg_attrs";
pub const RESULT_ATTRS: &str = "res_attrs";
/// The attribute that holds the name of a module or a function.
pub const NAME: &str = "sym_name";
pub const VISIBILITY: &str = "sym_visibility";
/// The attribute that says how many operands are in each of an op's groups.
pub const SEGMENTS: &str = "operandSegmentSizes";
pub const QUANTIZED: &str = "!quant.uniform";
pub const HANDLE: &str = "!mill.handle";
pub const SHAPE: &str = "#tf_type.shape";
pub const FUNCTION_WITH: &str = "#tf_type.func";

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
#[inline]
pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | matches!(byte, b'_' | b'.' | b'$')
}

/// A type that is no tensor and means nothing to the core.
pub fn bare(name: &str) -> Type {
    Type::Bare(ElementType::Opaque(name.into()))
}

pub fn is_bare(ty: &Type, name: &str) -> bool {
    matches!(ty, Type::Bare(ElementType::Opaque(own)) if own == name)
}

/// The value of [`SEGMENTS`].
pub fn segments(counts: impl IntoIterator<Item = usize>) -> Attr {
    Attr::DenseArray(Tensor::vector(counts.into_iter().map(|count| count as i32)))
}

/// The type that MLIR gives a number or a constant.
pub fn type_of(attr: &Attr) -> Option<Type> {
    Some(match attr {
        Attr::Bool(_) => Type::Bare(ElementType::Plain(DType::Bool)),
        Attr::Int(_, dtype) | Attr::Float(_, dtype) => Type::Bare(ElementType::Plain(*dtype)),
        Attr::Tensor(tensor) => Type::of(tensor),
        Attr::Typed(pair) => pair.1.clone(),
        _ => return None,
    })
}

/// A float as the hexadecimal digits of its bits.
pub(crate) fn bits(value: f64, dtype: DType) -> String {
    as_bits(&Tensor::scalar(dtype, value).to_bytes())
}

pub(crate) fn as_bits(little_endian: &[u8]) -> String {
    format!("0x{}", hex::encode_upper(Vec::from_iter(little_endian.iter().rev().copied())))
}

/// What a constant of this type is held as. MLIR's `index` is an int64.
pub fn stored(element: &ElementType) -> Option<DType> {
    element.dtype().or(matches!(element, ElementType::Opaque(name) if name == "index").then_some(DType::I64))
}

/// A constant from the bytes that MLIR keeps: of all its elements, or of one that they all are. Booleans may be bits.
pub fn from_raw(dtype: DType, shape: &[usize], bytes: Bytes) -> Option<Tensor> {
    let count: usize = shape.iter().product();
    let is_splat = matches!(bytes[..], [0 | 0xff]);
    if dtype == DType::Bool && count > 1 && bytes.len() == count.div_ceil(8) && !is_splat {
        return Some(Tensor::new(shape, (0..count).map(|i| Bool::from(bytes[i / 8] >> (i % 8) & 1 == 1)).collect()));
    }
    let one = || {
        let stored = Tensor::from_bytes(dtype, &[], bytes.clone())?;
        // A float keeps its bits, and an integer loses those that are not its own.
        Some(if dtype.real().is_float() { stored } else { Tensor::scalar(dtype, stored.get(0)) }.broadcast(shape))
    };
    if count == 1 { one() } else { Tensor::from_bytes(dtype, shape, bytes.clone()).or_else(one) }
}

/// Says whether a function is public. Its attributes keep only a visibility that would not go without saying.
pub fn take_visibility(attrs: &mut Attrs) -> bool {
    let Some(Attr::String(word)) = attrs.find(VISIBILITY).cloned() else { return true };
    if word == "private" {
        attrs.remove(VISIBILITY);
    }
    word == "public"
}

/// The word for who may call a function, if one is needed or was given.
pub fn visibility(function: &Function) -> Option<&'static str> {
    let was = |word: &str| matches!(function.attrs.find(VISIBILITY), Some(Attr::String(own)) if own == word);
    match function.signature {
        Some(_) => was("public").then_some("public"),
        None => Some(if was("nested") { "nested" } else { "private" }),
    }
}

/// The names of a function's arguments and results, which leave its attributes.
pub fn take_signature(function: &mut Function) -> Result<Signature> {
    let mut signature = Signature::numbered(function.input_types().len(), function.output_types().len());
    let Signature { inputs, outputs, aliases } = &mut signature;
    for (key, names) in [(INPUTS, inputs), (OUTPUTS, outputs), (ALIASES, aliases)] {
        if let Some(given) = function.attrs.remove(key) {
            *names = given.read(key)?;
        }
    }
    Ok(signature)
}

/// A function's attributes, with the names in its signature unless they are only numbers.
pub fn with_signature(function: &Function) -> Attrs {
    let mut attrs = function.attrs.clone();
    let numbered = Signature::numbered(function.input_types().len(), function.output_types().len());
    if let Some(Signature { inputs, outputs, aliases }) = function.signature.clone().filter(|own| *own != numbered) {
        attrs.set(INPUTS, inputs);
        attrs.set(OUTPUTS, outputs);
        if !aliases.is_empty() {
            attrs.set(ALIASES, aliases);
        }
    }
    attrs
}
