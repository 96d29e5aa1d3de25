//! Reads TensorFlow's files into the `tf` dialect, faithfully and with no notion of what an op means.

mod checkpoint;
mod file;
mod graph_def;
mod import;
mod library;
mod nesting;
mod nodes;
mod saved_model;
mod table;
mod values;
mod variables;

#[allow(dead_code, clippy::all)]
mod proto {
    include!(concat!(env!("OUT_DIR"), "/model.rs"));
}

pub use checkpoint::Checksums;
pub use file::map_file;
pub use graph_def::read_graph_def;
pub use proto::{ConvolutionAxes, GatherAxes};
pub use saved_model::{ASSETS, INITIALIZER, read_saved_model};
pub use values::{element_type, read_node_attrs};

/// Which part of a model to read. What is empty takes its default.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// By default, all.
    pub signatures: Vec<String>,
    /// Nodes to cut a graph at, as `name` or `name:1`.
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
}

#[derive(Default)]
pub struct Model {
    pub module: litemill_ir::Module,
    /// To verify before anything that was made from the module is kept.
    pub checksums: Checksums,
}
