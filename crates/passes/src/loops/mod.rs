//! Passes that make loops cheaper.

mod buffers;
mod counters;
mod hoist;
mod unroll;

use litemill_ir::{Module, Op};

pub use buffers::shrink_loop_buffers;
pub use hoist::hoist_out_of_loops;
pub use unroll::unroll_loops;

pub fn has_loops(module: &Module) -> bool {
    let mut graphs = module.functions.iter().map(|function| &function.graph);
    graphs.any(|graph| graph.nodes_since(0).any(|node| matches!(graph[node].op, Op::While(_))))
}
