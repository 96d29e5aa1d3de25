//! Lets signatures that are the same share one function. Keras exports each model under two names.

use litemill_ir::{Attr, Block, Function, Graph, Module, Op};

/// Calls are followed this deep, which also ends the comparison of functions that call themselves.
const MAX_DEPTH: usize = 4;

/// The twin is then compiled once, and a delegate packs its weights once.
pub fn merge_twin_signatures(module: &mut Module) {
    for later in (0..module.functions.len()).rev() {
        let twin = &module.functions[later];
        let has_same_names = |other: &Function| match (&twin.signature, &other.signature) {
            (Some(a), Some(b)) => a.inputs == b.inputs && a.outputs == b.outputs,
            _ => false,
        };
        let first = module.functions[..later]
            .iter()
            .position(|other| has_same_names(other) && are_same(module, twin, other, MAX_DEPTH));
        if let Some(first) = first {
            let names = Vec::from_iter(twin.names().cloned());
            module.functions[later].signature = None;
            module.functions[first].signature.iter_mut().for_each(|signature| signature.aliases.extend(names.clone()));
        }
    }
}

/// Two graphs that were built by the same steps number their values alike.
fn are_same(module: &Module, a: &Function, b: &Function, depth: usize) -> bool {
    let same_attr = |a: &Attr, b: &Attr| match (a, b) {
        (Attr::Function(a), Attr::Function(b)) if a != b && depth > 0 => {
            module.function(a).zip(module.function(b)).is_some_and(|(a, b)| are_same(module, a, b, depth - 1))
        }
        _ => a == b,
    };
    let same_op = |a: &Op, b: &Op| match (a, b) {
        (Op::Foreign(a), Op::Foreign(b)) => {
            let (x, y) = (Vec::from_iter(a.attrs.iter()), Vec::from_iter(b.attrs.iter()));
            a.name == b.name && x.len() == y.len() && x.iter().zip(y).all(|(x, y)| x.0 == y.0 && same_attr(x.1, y.1))
        }
        _ => a == b,
    };
    let (a, b) = (&a.graph, &b.graph);
    let same_values =
        |x: &[_], y: &[_]| x == y && x.iter().all(|&value: &litemill_ir::Value| a[value].ty == b[value].ty);
    let same_block =
        |block: Block| same_values(a[block].arguments(), b[block].arguments()) && a.nodes(block).eq(b.nodes(block));
    same_block(Graph::ENTRY)
        && a.walk(Graph::ENTRY).into_iter().all(|node| {
            let (x, y) = (&a[node], &b[node]);
            let same_regions = x.regions() == y.regions() && x.regions().iter().all(|&region| same_block(region));
            same_regions
                && x.operands() == y.operands()
                && same_values(x.results(), y.results())
                && same_op(&x.op, &y.op)
        })
}
