//! LiteRT: `.tflite` files are read into the `tfl` dialect and written from it, and its ops are lifted and lowered.

mod allowed;
mod archive;
mod arena;
mod builtins;
mod dialect;
mod flexbuffer;
mod lift;
mod lower;
mod packing;
mod read;
mod releases;
mod schema;
mod spelling;
mod syntax;
mod targets;
mod write;

pub use allowed::{check, check_for_runtime};
pub use arena::{Arena, arena_size, order_operators};
pub use dialect::{DIALECTS, is_from_file};
pub use lift::{Lifter, Purpose, initializer, is_plain, variables};
pub use lower::{Lowered, lower, lower_in_place};
pub use read::{is_tflite, read};
pub use releases::{Release, oldest_runtime};
pub use syntax::SYNTAX;
pub use targets::{Runtime, Target, is_operator};
pub use write::{Image, Source};
