//! The core ops, in families. Each op's attributes, type rule and evaluation stand side by side.
//!
//! Sizes, positions and amounts of padding are operands, so one op serves static and dynamic shapes. An index that is
//! out of range is an error at run time.

mod activation;
mod blocks;
mod check;
mod constant;
mod contraction;
mod control;
mod elementwise;
mod index;
mod layout;
mod opaque;
mod quantized;
mod reduce;
mod resize;
mod search;
mod signal;
mod special;
mod state;
mod window;

pub use activation::{Activation, Clamp, LeakyRelu, Softmax};
pub use blocks::{BatchToSpace, SpaceToBatch};
pub use check::{Assert, Expect, Probe, Recall};
pub use constant::{Const, Dims, Iota, Source};
pub use contraction::MatMul;
pub use control::{If, Terminator, While};
pub use elementwise::{Binary, Bitcast, Cast, Compare, Select, Unary};
pub use index::{Gather, GatherNd, NonZero, Scatter, TopK, UpdateSlice};
pub use layout::{Broadcast, Concat, Pad, Reshape, Reverse, Slice, Transpose};
pub use opaque::*;
pub use quantized::{Dequantize, Quantize};
pub use reduce::{ArgReduce, CumSum, Reduce, Reduction};
pub use resize::Resize;
pub use search::{Lookup, Unique};
pub use signal::Rfft;
pub use special::Special;
pub use state::{Handle, Random, Read, Write};
pub use window::{Conv, ConvTranspose, Padding, Pool, Window};

/// What every family uses.
mod prelude {
    pub use std::ops::Range;

    pub use litemill_tensor::{Bool, DType, Number, Scalar, Tensor, kernels, with_number};

    pub use crate::infer::{Ranked, broadcast_shapes, is_number, is_ordered};
    pub(crate) use crate::op::{op, op_family};
    pub use crate::{CoreOp, Dim, Effect, Infer, Result, Type, Val, bail, ensure, error};

    pub type Evaluated = Option<Result<Vec<Tensor>>>;
    pub type Decomposed<'b> = Option<Result<Vec<Val<'b>>>>;

    /// The answer of a kernel or a decomposition that has one result and cannot fail.
    pub fn one<T>(result: T) -> Option<Result<Vec<T>>> {
        Some(Ok(vec![result]))
    }

    /// The same, for one that can fail.
    pub fn attempt<T>(result: impl FnOnce() -> Result<T>) -> Option<Result<Vec<T>>> {
        Some(result().map(|result| vec![result]))
    }

    /// The first operand, if it is float32. A composite has a kernel for that type, and is decomposed for others.
    pub fn single(x: &[Tensor]) -> Option<&Tensor> {
        x.first().filter(|x| x.dtype() == DType::F32)
    }
}
