//! Loops over tensors. They trust their arguments: the type rules of the ops that call them have checked those.

mod elementwise;
mod matmul;
mod movement;
mod reduce;
mod window;

pub use elementwise::{broadcast_shape, map, zip};
pub use matmul::matmul;
pub use movement::{concat, reinterpret, take};
pub use reduce::{map_lanes, reduce};
pub use window::{Window, conv, conv_transpose, pool};
