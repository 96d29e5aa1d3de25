//! LiteRT: core ops are lowered to the `tfl` dialect, which is written as a `.tflite` file.

mod builtins;
mod lower;
mod write;

pub use lower::{Lowered, lower};
pub use write::Image;
