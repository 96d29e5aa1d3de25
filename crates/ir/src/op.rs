//! What a node does: a core op, whose meaning is here, or a foreign one, whose meaning its dialect knows.

use std::ops::Range;

use litemill_tensor::Tensor;
use smol_str::SmolStr;

use crate::ops::*;
use crate::{Attrs, Infer, Result, Type, Val, error};

/// Effects, weakest first. Nodes take effect in the order of their block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effect {
    None,
    /// Reads state or draws random numbers: two such nodes may differ, but an unused one can go.
    Read,
    Write,
}

/// An op of another dialect.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Foreign {
    /// With its dialect: `tf.MatMul`.
    pub name: SmolStr,
    pub attrs: Attrs,
    pub effect: Effect,
}

impl Foreign {
    /// An op of which nothing is known, so that it may have any effect.
    pub fn unknown(name: &str, attrs: Attrs) -> Foreign {
        Foreign { name: name.into(), attrs, effect: Effect::Write }
    }
}

/// The rules of a core op.
pub trait CoreOp: Spelled {
    /// Checks the operands and gives the types of the results. A size that only data decides is unknown.
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>>;

    /// Computes the results from operands that passed [`CoreOp::infer`]. `shape` is that of the first result, or
    /// empty if the data decides it. A composite needs no kernel: its decomposition is evaluated.
    fn eval(&self, _x: &[Tensor], _shape: &[usize]) -> Option<Result<Vec<Tensor>>> {
        None
    }

    /// A composite's meaning, in simpler ops.
    fn decompose<'b>(&self, _x: &[Val<'b>]) -> Option<Result<Vec<Val<'b>>>> {
        None
    }

    /// Which of `count` operands have their elements copied to the result and never read.
    fn moved(&self, _count: usize) -> Range<usize> {
        0..0
    }

    /// Whether the result is the first operand, whenever the two have one type.
    fn is_identity_if_type_is_kept(&self) -> bool {
        false
    }

    fn effect(&self) -> Effect {
        Effect::None
    }
}

/// How a core op is written in the dialect `mill`. The macros `op!` and `op_family!` implement it.
pub trait Spelled {
    fn name(&self) -> &'static str;

    fn attrs(&self) -> Attrs;

    /// Reads the op back, if `name` is its own.
    fn parse(name: &str, attrs: &Attrs) -> Option<Result<Self>>
    where
        Self: Sized;
}

/// One variant of [`Op`].
pub trait OpKind: Clone + Into<Op> {
    fn of(op: &Op) -> Option<&Self>;
}

/// Defines a core op whose fields are its attributes.
macro_rules! op {
    ($(#[$doc:meta])* $op:ident = $name:literal $({ $($(#[$field_doc:meta])* $field:ident: $type:ty),* $(,)? })?) => {
        op!(@struct $(#[$doc])* $op $({ $($(#[$field_doc])* $field: $type),* })?);

        impl $crate::op::Spelled for $op {
            fn name(&self) -> &'static str {
                $name
            }

            fn attrs(&self) -> $crate::Attrs {
                $crate::attrs! { $($($field: self.$field),*)? }
            }

            fn parse(name: &str, _attrs: &$crate::Attrs) -> Option<$crate::Result<Self>> {
                (name == $name).then(|| Ok($op { $($($field: _attrs.get(stringify!($field))?),*)? }))
            }
        }
    };
    (@struct $(#[$doc:meta])* $op:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub struct $op;
    };
    (@struct $(#[$doc:meta])* $op:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty),* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub struct $op { $($(#[$field_doc])* pub $field: $type),* }
    };
}

/// Defines core ops that have no attributes and share their rules.
macro_rules! op_family {
    ($(#[$doc:meta])* $family:ident { $($(#[$variant_doc:meta])* $variant:ident = $name:literal),* $(,)? }) => {
        $crate::keywords! { $(#[$doc])* pub enum $family { $($(#[$variant_doc])* $variant = $name),* } }

        impl $crate::op::Spelled for $family {
            fn name(&self) -> &'static str {
                self.keyword()
            }

            fn attrs(&self) -> $crate::Attrs {
                $crate::Attrs::default()
            }

            fn parse(name: &str, _: &$crate::Attrs) -> Option<$crate::Result<Self>> {
                Self::from_keyword(name.as_bytes()).map(Ok)
            }
        }
    };
}

pub(crate) use {op, op_family};

macro_rules! all_ops {
    ($($core:ident),* $(,)?) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($core($core),)*
            Foreign(Foreign),
        }

        impl Op {
            pub fn core(&self) -> Option<&dyn CoreOp> {
                match self {
                    $(Op::$core(op) => Some(op),)*
                    Op::Foreign(_) => None,
                }
            }

            fn parse_core(name: &str, attrs: &Attrs) -> Option<Result<Op>> {
                None$(.or_else(|| Some($core::parse(name, attrs)?.map(Op::from))))*
            }
        }

        all_ops!(@kinds $($core,)* Foreign);
    };
    (@kinds $($kind:ident),*) => {$(
        impl From<$kind> for Op {
            fn from(op: $kind) -> Op {
                Op::$kind(op)
            }
        }

        impl OpKind for $kind {
            fn of(op: &Op) -> Option<&Self> {
                if let Op::$kind(op) = op { Some(op) } else { None }
            }
        }
    )*};
}

all_ops! {
    Const, Dims, Iota,
    Unary, Binary, Compare, Select, Cast, Bitcast,
    Special, Activation, Clamp, LeakyRelu, Softmax,
    Reshape, Broadcast, Transpose, Slice, Concat, Pad, Reverse,
    SpaceToBatch, BatchToSpace,
    Gather, GatherNd, Scatter, UpdateSlice, NonZero, TopK, Unique, Lookup,
    Reduce, ArgReduce, CumSum,
    MatMul, Conv, ConvTranspose, Pool, Resize, Rfft,
    If, While, Terminator,
    Handle, Read, Write, Random,
    Quantize, Dequantize, Opaque,
    Assert, Expect, Probe, Recall,
}

impl Op {
    /// The op that MLIR writes so. One that is not core may have any effect.
    pub fn from_spelling(name: &str, attrs: Attrs) -> Result<Op> {
        let own = name.starts_with("mill.");
        match (own || name == "func.return" && attrs.is_empty()).then(|| Op::parse_core(name, &attrs)).flatten() {
            Some(core) => core,
            None if own => Err(error!("there is no op '{name}'")),
            None => Ok(Foreign::unknown(name, attrs).into()),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Op::Foreign(op) => &op.name,
            _ => self.core().map_or("", Spelled::name),
        }
    }

    pub fn attrs(&self) -> Attrs {
        match self {
            Op::Foreign(op) => op.attrs.clone(),
            _ => self.core().map(Spelled::attrs).unwrap_or_default(),
        }
    }

    pub fn effect(&self) -> Effect {
        match self {
            Op::Foreign(op) => op.effect,
            _ => self.core().map_or(Effect::Write, CoreOp::effect),
        }
    }
}
