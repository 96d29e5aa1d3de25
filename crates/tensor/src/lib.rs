//! Element types, tensors and the kernels that compute on them.
//!
//! A [`Tensor`] is a strided view of shared bytes. Transposing, slicing, broadcasting and scaling it cost nothing
//! until its bytes are asked for, so a weight travels from a mapped checkpoint to the output file in one pass.

mod copy;
mod dtype;
mod element;
mod identity;
pub mod kernels;
mod memory;
mod narrow;
mod strides;
mod tensor;
mod view;

pub use bytes::Bytes;
pub use dtype::DType;
pub use element::{Bool, Element, Number, Scalar};
pub use half::{bf16, f16};
pub use num_complex::{Complex32, Complex64};
pub use tensor::Tensor;
