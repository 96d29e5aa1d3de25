//! Drops the functions that nothing reaches.

use litemill_ir::{Attrs, Function, Graph, Module, Op};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

/// Keeps the public functions, and those that they, the module's own ops or its attributes name.
pub fn remove_unused_functions(module: &mut Module) {
    module.modules.iter_mut().for_each(remove_unused_functions);
    retain_reached(module, |function| function.signature.is_some());
}

/// Keeps the functions that are roots, and those that they, the module's own ops or its attributes name.
pub fn retain_reached(module: &mut Module, is_root: impl Fn(&Function) -> bool) {
    let mut unreached = FxHashMap::from_iter(module.functions.iter().map(|function| (function.name.clone(), function)));
    let mut pending = named(&module.attrs, &module.ops);
    pending.extend(module.functions.iter().filter(|&function| is_root(function)).map(|root| root.name.clone()));
    while let Some(name) = pending.pop() {
        if let Some(function) = unreached.remove(&name) {
            pending.extend(named(&function.attrs, &function.graph));
        }
    }
    let mut reached = Vec::from_iter(module.functions.iter().map(|f| !unreached.contains_key(&f.name))).into_iter();
    module.functions.retain(|_| reached.next() == Some(true));
}

/// The names in some attributes and in those of a graph's ops. A string may be one too: `tfl.call_once` has no symbol.
fn named(attrs: &Attrs, graph: &Graph) -> Vec<SmolStr> {
    let of_ops = graph.walk(Graph::ENTRY).into_iter().filter_map(|node| match &graph[node].op {
        Op::Foreign(op) => Some(&op.attrs),
        _ => None,
    });
    let mut names = Vec::new();
    for attrs in of_ops.chain([attrs]) {
        names.extend(attrs.functions().into_iter().cloned());
        names.extend(attrs.iter().filter(|(key, _)| key.ends_with("_function")).flat_map(|(key, text)| text.read(key)));
    }
    names
}
