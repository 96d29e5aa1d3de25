//! What the GPU asks of a graph as a whole.

use litemill_ir::{Graph, Node, Place};
use rustc_hash::FxHashMap;

use super::super::aliases::viewed;
use super::super::prelude::*;
use crate::targets::gpu::{is_read_result, is_too_large, may_repeat_operand, need_for_copy, prefix};
use crate::targets::is_operator;

/// Folds what was left to run time to keep the file small: the GPU takes no op whose operands are all constant.
pub(in crate::lower) fn fold_constants(b: &Builder) {
    let nodes = b.graph().walk(Graph::ENTRY);
    for node in nodes {
        let (op, results) = (b.graph()[node].op.clone(), b.results(node));
        let (Some(core), &[y]) = (op.core(), &results[..]) else { continue };
        let Some(shape) = y.ty().static_shape() else { continue };
        let operands: Option<Vec<_>> = b.operands(node).iter().map(|x| x.constant()).collect();
        let is_wanted = !is_too_large(&y.ty())
            && core.effect() == Effect::None
            && !y.is_stored()
            && y.ty().quantization().is_none();
        if let Some(Ok(mut values)) = operands.filter(|_| is_wanted).and_then(|x| core.eval(&x, &shape)) {
            b.move_before(node);
            b.replace(y, b.constant(values.remove(0)));
        }
    }
}

/// Builtins whose result is `x`, in memory of its own. The GPU would remove a slice or a reshape that changes nothing.
pub(in crate::lower) fn copy<'b>(x: Val<'b>) -> Option<Val<'b>> {
    let (b, rank) = (x.builder(), x.ty().shape()?.len());
    let apply = |builtin, operands: &[Val<'b>], ty| emit(b, builtin, Attrs::default(), operands, ty);
    let ones = || whole(b.dims(&vec![Dim::ONE; rank.max(1)]));
    Some(match x.dtype() {
        DType::Bool => (0..2).fold(x, |x, _| apply(&LOGICAL_NOT, &[x], x.ty())),
        DType::F32 | DType::I32 if rank > 0 => apply(&TILE, &[x, ones()], x.ty()),
        DType::F32 | DType::I32 => {
            let vector = apply(&RESHAPE, &[x, ones()], Type::tensor(x.dtype(), [1]));
            apply(&RESHAPE, &[copy(vector)?], x.ty())
        }
        _ => return None,
    })
}

/// The last step, after which no duplicates may be merged.
pub(in crate::lower) fn finish(b: &Builder) {
    let nodes = b.graph().walk(Graph::ENTRY);
    for &node in &nodes {
        let (is_needed, next) = (need_for_copy(&b.graph(), node).is_some(), b.graph()[node].next());
        let Some(next) = next.filter(|_| is_needed) else { continue };
        b.move_before(next);
        let (y, count) = (b.results(node)[0], b.graph().node_count());
        if let Some(own) = copy(y) {
            b.edit(|graph| graph.replace_uses_if(y.id(), own.id(), |user| user.index() < count));
        }
    }
    for node in nodes {
        let (op, mut operands) = (b.graph()[node].op.clone(), b.operands(node));
        b.move_before(node);
        if op == Terminator::Return.into() {
            for y in &mut operands {
                let is_at_risk = y.node().is_some() && is_read_result(&b.graph(), y.id());
                *y = is_at_risk.then(|| copy(*y)).flatten().unwrap_or(*y);
            }
        } else if op.name() == RESHAPE.name && b.results(node)[0].ty().static_shape() == Some(Vec::new()) {
            // A shape with no elements is not taken for a constant. Without one, the result is a scalar too.
            operands.truncate(1);
        } else if is_operator(&op) {
            separate(&mut operands, may_repeat_operand(op.name()));
        }
        b.edit(|graph| graph.set_operands(node, &Vec::from_iter(operands.iter().map(|x| x.id()))));
    }
    b.edit(Graph::remove_dead_code);
    b.edit(run_prefix_first);
}

/// Gives each operand a tensor of its own. Two reshapes of one tensor may be the same to the GPU.
fn separate(operands: &mut [Val], may_repeat: bool) {
    let mut first = FxHashMap::default();
    for x in operands.iter_mut().filter(|x| !is(**x, CONSTANT)) {
        match first.insert(viewed(*x).unwrap_or(*x).id(), x.id()) {
            Some(earlier) if earlier != x.id() || !may_repeat => *x = copy(*x).unwrap_or(*x),
            _ => {}
        }
    }
}

/// The runtime cuts partitions in the order of the ops.
fn run_prefix_first(graph: &mut Graph) {
    let prefix = prefix(graph);
    if prefix.is_empty() {
        return;
    }
    let is_first = |node: &Node| prefix.contains(node) || graph[*node].op.name() == CONSTANT;
    let (first, rest): (Vec<_>, Vec<_>) = graph.nodes(Graph::ENTRY).partition(is_first);
    let Some(&start) = rest.first() else { return };
    first.into_iter().for_each(|node| graph.move_node(node, Place::Before(start)));
}
