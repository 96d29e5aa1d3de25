//! Reshapes, which share their operand's memory at run time.

use litemill_ir::{Graph, Node};

use super::prelude::*;
use crate::Target;

/// The operand whose memory `x` is another view of.
pub(super) fn viewed(x: Val) -> Option<Val> {
    (is(x, RESHAPE.name) || is(x, BITCAST.name)).then(|| x.builder().operands(x.node()?).first().copied())?
}

/// Rules that work around a limit on rank each reshape on the way in and out. In a row, only the last reshape matters.
pub(super) fn merge_reshapes(b: &Builder) {
    let nodes = b.graph().walk(Graph::ENTRY);
    for node in nodes.into_iter().filter(|&node| b.graph()[node].op.name() == RESHAPE.name) {
        let (mut operands, result) = (b.operands(node), b.results(node)[0]);
        let source = viewed(operands[0]).filter(|_| is(operands[0], RESHAPE.name)).unwrap_or(operands[0]);
        if source.ty() == result.ty() {
            b.replace(result, source);
        } else if source.ty().shape().is_some() {
            operands[0] = source;
            b.edit(|graph| graph.set_operands(node, &Vec::from_iter(operands.iter().map(|x| x.id()))));
        }
    }
}

/// Keeps the runtime from overwriting a tensor that is still needed.
///
/// It lets an op write over its operand if that operand, and the tensor that first owned the memory, each have one
/// reader. It forgets the tensors between those two. So where one of them has more readers, the operand gets another.
pub(super) fn protect_shared_memory(b: &Builder, target: Target) {
    let may_write_over = |node: Node, x: Val| b.results(node).first().is_some_and(|result| result.ty() == x.ty());
    let borrows = |x: Val| {
        viewed(x).is_some() || x.node().is_some_and(|node| b.operands(node).iter().any(|&x| may_write_over(node, x)))
    };
    let nodes = b.graph().walk(Graph::ENTRY);
    for node in nodes {
        for x in b.operands(node).into_iter().filter(|&x| x.has_one_use() && may_write_over(node, x)) {
            if std::iter::successors(viewed(x), |&x| viewed(x))
                .any(|between| !between.has_one_use() && borrows(between))
            {
                b.move_before(node);
                if let Some(copy) = (target == Target::Gpu).then(|| super::gpu::copy(x)).flatten() {
                    // It has no op that reads without computing, so the op writes over a copy.
                    b.edit(|graph| graph.replace_uses_if(x.id(), copy.id(), |user| user == node));
                    continue;
                }
                b.foreign(
                    foreign(&SHAPE, Attrs::default(), Effect::Write),
                    &[x],
                    vec![Type::tensor(DType::I32, [x.ty().dims().count()])],
                    &[],
                );
            }
        }
    }
}
