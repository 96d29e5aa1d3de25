//! Mathematics in core ops that the lifts of several dialects need.

pub mod complex;
pub mod convolution;
pub mod einsum;
pub mod fourier;
pub mod indexing;
pub mod linalg;
pub mod numbers;
pub mod order;
pub mod random;
pub mod special;

/// What every recipe uses.
mod prelude {
    pub use litemill_tensor::DType;

    pub use crate::ops::*;
    pub use crate::{Builder, Dim, Operand, Result, Val, broadcast_shapes, dims, ensure, error};
}
