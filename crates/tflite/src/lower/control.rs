//! Branches and loops, and what the runtime needs at the ends of each subgraph.

use litemill_ir::{Block, Graph, Node, Value};
use rustc_hash::FxHashSet;

use super::prelude::*;
use crate::targets::Runtime;

/// Adapts each block of a lowered function to how the runtime calls it.
pub(super) fn finish_blocks(b: &Builder, runtime: Runtime) {
    let nodes = b.graph().walk(Graph::ENTRY);
    for node in nodes {
        let (is_loop, regions) = (b.graph()[node].op.name() == WHILE.name, b.graph()[node].regions().to_vec());
        match regions[..] {
            [_, body] if is_loop => finish_body(b, body),
            _ => regions.into_iter().for_each(|branch| finish_branch(b, branch, runtime)),
        }
    }
    // Each output needs a tensor of its own to carry its name.
    let inputs = b.graph()[Graph::ENTRY].arguments().to_vec();
    replace_results(b, Graph::ENTRY, |x, earlier| {
        (inputs.contains(&x.id()) || is(x, CONSTANT) || earlier.contains(&x) || is_sized_late(x)).then(|| copy(x))
    });
}

fn finish_body(b: &Builder, body: Block) {
    let (arguments, results) = (b.graph()[body].arguments().to_vec(), b.graph().yielded(body).to_vec());
    // The runtime overwrites the arguments one by one, so a result cannot be another variable's argument.
    replace_results(b, body, |x, earlier| {
        let is_shared = !is_local(x, body) && !is(x, CONSTANT) || earlier.contains(&x);
        (is_shared && arguments[earlier.len()] != x.id()).then(|| copy(x))
    });
    // It takes a first axis that goes between 0 and 1 for one that stays as it is.
    let first_size = |value: &Value| b.val(*value).ty().dims().next().cloned();
    let last = b.graph()[body].last();
    let may_be_missed = arguments.iter().map(first_size).ne(results.iter().map(first_size));
    if let Some(last) = last.filter(|_| may_be_missed || yields_strings(b, body)) {
        add_late_tensor(b, last);
    }
}

fn finish_branch(b: &Builder, branch: Block, runtime: Runtime) {
    let nodes = Vec::from_iter(b.graph().nodes(branch));
    // The runtime computes some tensors as soon as it knows shapes, and then loses them if they are results.
    let mut early = FxHashSet::default();
    for &node in &nodes {
        let is_early = |x: &Val| is(*x, CONSTANT) || early.contains(&x.id());
        if b.graph()[node].op.name() == SHAPE.name || b.operands(node).iter().all(is_early) {
            early.extend(b.results(node).iter().map(|result| result.id()));
        }
    }
    replace_results(b, branch, |x, earlier| match () {
        () if is(x, CONSTANT) => None,
        () if early.contains(&x.id()) && runtime.takes(&SELECT_V2, x.dtype()) => Some(opaque(x)),
        () => (!is_local(x, branch) || earlier.contains(&x)).then(|| copy(x)),
    });
    // It also checks the shapes in the branch that is not taken, which a condition is often there to rule out.
    let has_open_sizes = nodes
        .iter()
        .flat_map(|&node| b.operands(node))
        .any(|x| x.ty().dtype().is_some() && x.ty().static_shape().is_none());
    if has_open_sizes || yields_strings(b, branch) {
        add_late_tensor(b, nodes[0]);
    }
}

/// The runtime finds room for strings only in a subgraph that has a tensor that is sized late.
fn yields_strings(b: &Builder, block: Block) -> bool {
    b.graph().yielded(block).iter().any(|&value| b.val(value).ty().dtype() == Some(DType::String))
}

/// `replace` also gets the results before the one that it is asked about.
fn replace_results<'b>(b: &'b Builder, block: Block, replace: impl Fn(Val<'b>, &[Val<'b>]) -> Option<Val<'b>>) {
    let Some(last) = b.graph()[block].last() else { return };
    let results = b.operands(last);
    b.move_before(last);
    let new = Vec::from_iter(results.iter().enumerate().map(|(i, &x)| replace(x, &results[..i]).unwrap_or(x).id()));
    b.edit(|graph| graph.set_operands(last, &new));
}

fn is_local(x: Val, block: Block) -> bool {
    x.node().is_some_and(|node| x.builder().graph()[node].block() == Some(block))
}

/// Whether the runtime sizes a tensor only as it runs. Its Python API cannot return such a tensor when it is empty.
fn is_sized_late(x: Val) -> bool {
    let could_be_sizes =
        |x: &Val| !is(*x, CONSTANT) && x.ty().dtype() == Some(DType::I32) && x.ty().static_shape().is_some();
    let always =
        [&WHERE, &UNIQUE, &SLICE, &TOPK_V2, &IF, &WHILE, &READ_VARIABLE].iter().any(|builtin| is(x, builtin.name));
    x.ty().dims().any(|size| size.as_const().is_none())
        && (always || x.def_any::<Foreign>().is_some_and(|(_, operands)| operands.iter().any(could_be_sizes)))
}

/// Adds a tensor that is sized only as the subgraph runs. The runtime then sizes all that follows it so, too.
fn add_late_tensor(b: &Builder, before: Node) {
    b.move_before(before);
    let operands = [opaque(whole(b.dims(&[Dim::ONE]))), whole(b.dim(0))];
    b.foreign(foreign(&FILL, Attrs::default(), Effect::Write), &operands, vec![Type::tensor(DType::I32, [1])], &[]);
}

/// The same tensor, from an op that is never computed early.
fn opaque(x: Val) -> Val {
    let b = x.builder();
    emit(b, &SELECT_V2, Attrs::default(), &[whole(b.scalar(DType::Bool, true)), x, x], x.ty())
}

fn copy(x: Val) -> Val {
    emit(x.builder(), &RESHAPE, Attrs::default(), &[x, own_shape(x)], x.ty())
}
