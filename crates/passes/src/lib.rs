//! Passes over core ops. Each takes a module and gives a new one that computes the same.

mod rules;
mod simplify;

use litemill_ir::{Function, Graph, Module, Result, rebuild};
use rayon::prelude::*;

pub use simplify::simplify;

/// Inlines every call, infers every type, folds constants and arithmetic on shapes, and drops dead code.
pub fn fold(module: &Module) -> Result<Module> {
    each_entry(module, |function| Ok(rebuild(module, function, &())?.finish()))
}

/// The same, and merges nodes that compute the same.
pub fn merge_duplicates(module: &Module) -> Result<Module> {
    each_entry(module, |function| {
        let b = rebuild(module, function, &())?;
        b.merge_duplicates();
        Ok(b.finish())
    })
}

fn each_entry(module: &Module, pass: impl Fn(&Function) -> Result<Graph> + Sync) -> Result<Module> {
    let entries = module.functions.par_iter().filter(|function| function.signature.is_some());
    let functions = entries.map(|function| Ok(function.with_graph(pass(function)?))).collect::<Result<_>>()?;
    Ok(Module { attrs: module.attrs.clone(), variables: module.variables.clone(), functions })
}
