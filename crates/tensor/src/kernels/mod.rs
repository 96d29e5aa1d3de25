//! Loops over tensors. They trust their arguments: the type rules of the ops that call them have checked those.
//!
//! Each is written once for all types of number, and shaped so that float32 is fast. No sum takes its order from
//! the number of threads, so that number changes no result.

mod conv;
mod elementwise;
mod finish;
mod lanes;
pub(crate) mod machine;
pub mod math;
mod matmul;
mod movement;
mod reduce;
mod tiles;
mod window;

pub use conv::{conv, conv_transpose};
pub use elementwise::{broadcast_shape, map, map_real, zip, zip_all};
pub use finish::Finish;
pub use matmul::matmul;
pub use movement::{concat, pad, reinterpret, take};
pub use reduce::{fold, map_lanes, reduce, softmax};
pub use window::{Window, pool};
