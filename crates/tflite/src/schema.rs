//! The layout of the file's tables. One description serves to read a table into attributes, and to write it from them.

use Field::*;
use litemill_ir::ElementType as Element;
use litemill_tensor::DType::{self, *};

use crate::dialect::{RESOURCE, VARIANT};

pub const IDENTIFIER: &str = "TFL3";
pub const VERSION: i32 = 3;

/// The name and the kind of each slot.
pub type Fields = &'static [(&'static str, Field)];

#[derive(Clone, Copy)]
pub enum Field {
    /// A slot that is no longer used, or that is read and written apart.
    Unused,
    /// One that has an attribute only where the file has the field.
    Maybe(&'static Field),
    Byte,
    Int,
    /// An `Int` that is 1 by default.
    Step,
    Long,
    Float,
    Flag,
    /// Any bytes.
    Text,
    Vector(DType),
    /// One byte, which is the position of the attribute's string in a list.
    Choice(&'static [&'static str]),
    /// The same, in four bytes.
    WideChoice(&'static [&'static str]),
    /// The element type of the first result.
    ResultType,
    /// An element type that an attribute holds.
    ElementType,
    /// The subgraph that is a region of the op.
    Region(usize),
    /// Those of all its regions.
    Regions,
    /// The subgraph of the function that an attribute names.
    Function,
    /// A tensor that is no operand, which an attribute describes.
    Extra,
    Table(Fields),
    /// One of these tables, counted from 1 by the slot before.
    OneOf(&'static [Fields]),
    /// A vector of tables, functions or extra tensors.
    List(&'static Field),
}

/// Makes [`Fields`]. Each is `name: Kind`, or a constant that tables share.
macro_rules! fields {
    (@one $shared:ident) => { $shared };
    (@one $name:tt: $kind:expr) => { (stringify!($name), $kind) };
    ($($name:tt $(: $kind:expr)?),* $(,)?) => { &[$(fields!(@one $name $(: $kind)?)),*] };
}
pub(crate) use fields;

pub const TENSOR: Fields = fields! {
    shape: Vector(I32), type: Byte, buffer: Maybe(&Int), name: Text, quantization: Maybe(&Table(QUANTIZATION)),
    is_variable: Maybe(&Flag), sparsity: Maybe(&Table(SPARSITY)), shape_signature: Maybe(&Vector(I32)),
    has_rank: Maybe(&Flag), variant_tensors: Maybe(&List(&Table(SUBTYPE))), external_buffer: Maybe(&Int)
};

const SUBTYPE: Fields = fields! { shape: Vector(I32), type: ElementType, has_rank: Flag };

const QUANTIZATION: Fields = fields! {
    min: Maybe(&Vector(F32)), max: Maybe(&Vector(F32)), scale: Maybe(&Vector(F32)), zero_point: Maybe(&Vector(I64)),
    details_type: Maybe(&Byte), details: Maybe(&OneOf(&[fields! { custom: Text }, BLOCKWISE, MULTI_AXIS])),
    quantized_dimension: Maybe(&Int)
};

const BLOCKWISE: Fields =
    fields! { scales: Extra, zero_points: Extra, block_size: Int, block_shape: Maybe(&Vector(I32)) };
const MULTI_AXIS: Fields =
    fields! { scales: Extra, zero_points: Extra, block_size: Int, quantized_dimensions: Vector(I32) };

const SPARSITY: Fields =
    fields! { traversal_order: Vector(I32), block_map: Vector(I32), dim_metadata: List(&Table(SPARSE_AXIS)) };

const SPARSE_AXIS: Fields = fields! {
    format: Choice(&["DENSE", "SPARSE_CSR"]), dense_size: Int,
    segments_type: Maybe(&Byte), segments: Maybe(&POSITIONS), indices_type: Maybe(&Byte), indices: Maybe(&POSITIONS)
};

const POSITIONS: Field =
    OneOf(&[fields! { values: Vector(I32) }, fields! { values: Vector(U16) }, fields! { values: Vector(U8) }]);

/// The fields of an operator that are attributes of its op.
pub const OPERATOR: Fields = fields! {
    code: Unused, inputs: Unused, outputs: Unused, options_type: Unused, options: Unused,
    custom_option: Maybe(&Text), custom_option_format: Unused, mutating_variable_inputs: Maybe(&Vector(Bool)),
    intermediates: Maybe(&List(&Extra)), large_option_offset: Unused, large_option_size: Unused,
    second_options_type: Unused, second_options: Unused, debug_metadata: Unused
};

/// The slots of an operator that say which table its options are, in each union. The table is in the next.
pub const OPTIONS_SLOTS: [usize; 2] = [3, 11];

/// Those numbered before resources and variants, and those after.
const DTYPES: [&[DType]; 2] = [
    &[F32, F16, I32, U8, I64, String, Bool, I16, C64, I8, F64, C128, U64],
    &[U32, U16, I4, BF16, I2, U4, F8E4M3FN, F8E5M2],
];

/// The element types in the order of their numbers in the file.
pub fn element_types() -> impl Iterator<Item = Element> {
    let [early, late] = DTYPES.map(|dtypes| dtypes.iter().map(|&dtype| Element::Plain(dtype)));
    early.chain([RESOURCE, VARIANT].map(|name| Element::Opaque(name.into()))).chain(late)
}

pub fn type_code(element: &Element) -> Option<usize> {
    let stored = element.dtype().map_or_else(|| element.clone(), Element::Plain);
    element_types().position(|own| own == stored)
}
