//! Passes that change a module of any dialect, and leave its ops in that dialect.

mod calls;
mod editor;
mod facts;
mod fold;
mod inline;
mod shapes;
mod shortcuts;
mod symbols;

use litemill_ir::{Dialects, Graph, Module, Node};
use rayon::prelude::*;

pub use fold::{canonicalize, fold};
pub use inline::inline;
pub use shapes::infer_shapes;
pub use symbols::{remove_unused_functions, retain_reached};

/// Replaces each node by an earlier one that computes the same, and drops what nothing needs.
pub fn merge_duplicates(module: &mut Module, dialects: Dialects) {
    merge(module, dialects, |_, _| true);
}

fn merge(module: &mut Module, dialects: Dialects, is_chosen: fn(&Graph, Node) -> bool) {
    module.functions.par_iter_mut().filter(|function| !function.has_blocks()).for_each(|function| {
        function.graph.merge_duplicates(&is_chosen, &|op| dialects.role(op).is_control());
        function.graph.remove_dead_code();
    });
}
