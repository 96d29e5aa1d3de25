//! One row for each LiteRT builtin: its code, its name and its options, for reading and writing alike.

use std::sync::LazyLock;

use litemill_ir::{Attr, Attrs, Type};
use litemill_tensor::DType::{self, *};
use rustc_hash::FxHashMap;

use crate::schema::Field::{self, *};
use crate::schema::{Fields, fields};

pub struct Builtin {
    /// In the `tfl` dialect.
    pub name: &'static str,
    pub code: i32,
    /// Which table the options are, and its fields. The tables of the second union are numbered from [`SECOND_UNION`].
    pub options: (u16, Fields),
    /// The element types of the data, each with the first version of the op that has it.
    types: &'static [(DType, i32)],
    /// Which operand is the data.
    pub data: usize,
    pub max_rank: usize,
    /// The integer kernel, and the types that it can store real numbers in, each with its first version.
    quantized: Option<(Kernel, &'static [(DType, i32)])>,
    /// The version that features other than the element type need.
    features: fn(&Attrs, &[Type]) -> i32,
}

/// What a kernel on quantized tensors needs of their scales.
#[derive(Clone, Copy)]
pub enum Kernel {
    /// It only moves or picks numbers, so all tensors are stored alike and nothing is rounded.
    Exact,
    /// All tensors must be stored alike, and the result is rounded.
    Rounding,
    /// The result must have this scale and zero point.
    Fixed(f64, i64),
    /// It rescales each operand.
    Sum,
    /// It rescales the product of its operands.
    Product,
    /// The same, with constant weights that may have a scale for each position on this axis, and a bias.
    Layer(usize),
}

impl Builtin {
    pub fn named(name: &str) -> Option<&'static Builtin> {
        static BY_NAME: LazyLock<FxHashMap<&str, &Builtin>> =
            LazyLock::new(|| all().map(|builtin| (builtin.name, builtin)).collect());
        BY_NAME.get(name).copied()
    }

    pub fn numbered(code: i32) -> Option<&'static Builtin> {
        all().find(|builtin| builtin.code == code)
    }

    /// Whether lowering ever chooses it.
    pub fn is_lowered_to(&self) -> bool {
        lowered::ALL.contains(&self)
    }

    pub fn quantized_kernel(&self, storage: DType) -> Option<Kernel> {
        self.quantized.filter(|(_, types)| types.iter().any(|&(own, _)| own == storage)).map(|(kernel, _)| kernel)
    }

    pub fn takes(&self, dtype: DType) -> bool {
        self.types.is_empty() || self.types.iter().any(|&(own, _)| own == dtype)
    }

    /// The lowest version that covers one use.
    pub fn version(&self, attrs: &Attrs, operands: &[Type]) -> i32 {
        let data = operands.get(self.data);
        let quantized = self.quantized.filter(|_| data.is_some_and(|ty| ty.quantization().is_some()));
        let mut types = quantized.map_or(self.types, |(_, types)| types).iter();
        let for_type =
            types.find(|&&(own, _)| Some(own) == data.and_then(Type::dtype)).map_or(1, |&(_, version)| version);
        for_type.max((self.features)(attrs, operands))
    }
}

impl PartialEq for Builtin {
    fn eq(&self, other: &Builtin) -> bool {
        self.code == other.code
    }
}

fn all() -> impl Iterator<Item = &'static Builtin> {
    [lowered::ALL, others::ALL, stablehlo::ALL].into_iter().flatten().copied()
}

pub const SECOND_UNION: u16 = 256;

const ACTIVATION: (&str, Field) =
    ("fused_activation_function", Choice(&["NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"]));
const PADDING: (&str, Field) = ("padding", Choice(&["SAME", "VALID"]));
const ASYMMETRIC: (&str, Field) = ("asymmetric_quantize_inputs", Maybe(&Flag));

macro_rules! builtins {
    ($dialect:literal: $($id:ident = $code:literal $name:literal
        $(options $table:literal $fields:tt)?
        $(types [$($dtype:ident $($version:literal)?),*])? $(of $data:literal)?
        $(rank $rank:literal)?
        $(quantized ($kernel:expr) [$($stored:ident $($since:literal)?),*])?
        $(version $features:expr)?;
    )*) => {
        $(pub static $id: Builtin = Builtin {
            name: concat!($dialect, ".", $name),
            code: $code,
            options: first!($(($table, fields!$fields),)? (0, &[])),
            types: &[$($(($dtype, first!($($version,)? 1))),*)?],
            data: first!($($data,)? 0),
            max_rank: first!($($rank,)? litemill_ir::MAX_RANK),
            quantized: first!($(Some(({ use Kernel::*; $kernel }, &[$(($stored, first!($($since,)? 1))),*])),)? None),
            features: first!($($features,)? |_, _| 1),
        };)*

        pub(super) static ALL: &[&Builtin] = &[$(&$id),*];
    };
}

macro_rules! first {
    ($first:expr $(, $rest:expr)*) => {
        $first
    };
}

mod lowered;
mod others;
mod stablehlo;

pub use lowered::*;
pub use others::*;

/// Ops of the dialect that are not operators in the file.
pub const CONSTANT: &str = "tfl.pseudo_const";
/// A tensor that has no data, and is no operator's result: the state of a recurrent layer, as a rule.
pub const BLANK: &str = "tfl.pseudo_tensor";
pub const NO_VALUE: &str = "tfl.no_value";
pub const YIELD: &str = "tfl.yield";
