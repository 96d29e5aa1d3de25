//! Passes over core ops. Each takes a module and gives a new one that computes the same.

mod complex;
pub mod in_place;
mod legalize;
mod loops;
mod rules;
mod simplify;
mod twins;

use litemill_ir::{Function, Graph, Module, Result};
use rayon::prelude::*;

pub use complex::split_complex;
pub use legalize::{Goal, Legalization, Target};
pub use loops::{hoist_out_of_loops, shrink_loop_buffers, unroll_loops};
pub use simplify::simplify;
pub use twins::merge_twin_signatures;

/// Every pass that a model needs between lifting and lowering.
pub fn optimize(module: &Module) -> Result<Module> {
    let simple = if complex::has_complex(module) { simplify(&split_complex(module)?) } else { simplify(module) }?;
    if loops::has_loops(&simple) { simplify(&shrink_loop_buffers(&simple)?) } else { Ok(simple) }
}

/// The passes that follow those for LiteRT on a CPU. They cost memory or code, which other targets are short of.
pub fn tune_for_cpu(module: Module) -> Result<Module> {
    if !loops::has_loops(&module) {
        return Ok(module);
    }
    simplify(&unroll_loops(&simplify(&hoist_out_of_loops(&module)?)?)?)
}

fn each_entry(module: &Module, pass: impl Fn(&Function) -> Result<Graph> + Sync) -> Result<Module> {
    let entries = module.functions.par_iter().filter(|function| function.signature.is_some());
    let functions = entries.map(|function| Ok(function.with_graph(pass(function)?))).collect::<Result<_>>()?;
    Ok(Module { attrs: module.attrs.clone(), variables: module.variables.clone(), functions, ..Module::default() })
}
