//! TensorFlow: its files are read into the `tf` dialect, and its ops are lifted into the core.

mod allowed;
mod dialect;
mod holders;
mod lift;
mod lower;
pub mod passes;
mod read;
mod spec;
mod syntax;

pub use allowed::{check, check_executor, check_saved_model};
pub use dialect::DIALECTS;
pub use holders::refine_holders;
pub use lift::{Lifter, lift, supported_ops};
pub use lower::lower_in_place;
pub use read::{Checksums, INITIALIZER, Model, Selection, map_file, read_graph_def, read_node_attrs, read_saved_model};
pub use syntax::SYNTAX;

/// The signature that runtimes call unless they are told another.
pub const DEFAULT_SIGNATURE: &str = "serving_default";
