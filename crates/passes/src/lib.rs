//! Passes over core ops. Each takes a module and gives a new one that computes the same.

mod buffers;
mod complex;
pub mod in_place;
mod legalize;
mod rules;
mod simplify;
mod twins;

use litemill_ir::{Function, Graph, Module, Result};
use rayon::prelude::*;

pub use buffers::shrink_loop_buffers;
pub use complex::split_complex;
pub use legalize::{Goal, Legalization, Target};
pub use simplify::simplify;
pub use twins::merge_twin_signatures;

/// Every pass that a model needs between lifting and lowering.
pub fn optimize(module: &Module) -> Result<Module> {
    let simple = if complex::has_complex(module) { simplify(&split_complex(module)?) } else { simplify(module) }?;
    if buffers::has_loops(&simple) { simplify(&shrink_loop_buffers(&simple)?) } else { Ok(simple) }
}

fn each_entry(module: &Module, pass: impl Fn(&Function) -> Result<Graph> + Sync) -> Result<Module> {
    let entries = module.functions.par_iter().filter(|function| function.signature.is_some());
    let functions = entries.map(|function| Ok(function.with_graph(pass(function)?))).collect::<Result<_>>()?;
    Ok(Module { attrs: module.attrs.clone(), variables: module.variables.clone(), functions, ..Module::default() })
}
