//! Asks the rewrite rules whether a node's result can be had with less.

use litemill_ir::{Node, Op, Result, Site, Val, Value};

use crate::simplify::better;

/// Rules are only asked about the last step to a value, where few apply in turn.
const MAX_STEPS: usize = 4;

pub fn simplest(y: Val) -> Val {
    std::iter::successors(Some(y), |&y| better(y)).take(MAX_STEPS).last().unwrap_or(y)
}

/// `f(f(x, a), b) → f(x, b)`: gives `x` if the lift of that is `best`. `known` gives the answers for earlier nodes.
pub fn earlier_operand<'b>(
    site: &Site<'_, 'b>,
    best: Val<'b>,
    known: impl Fn(Node) -> Option<Value>,
    lift: impl Fn(&Site<'_, 'b>) -> Result<Vec<Val<'b>>>,
) -> Option<Value> {
    let (graph, node) = site.source();
    let producer =
        graph[*graph[node].operands().first()?].node().filter(|&own| graph[own].op.name() == site.op.name())?;
    let lifted = |x| lift(&site.with_operands(&[&[site.rebuilt(x).ok()?], &site.operands[1..]].concat())).ok()?.pop();
    let mut candidates = known(producer).into_iter().chain(graph[producer].operands().first().copied());
    candidates.find(|&x| lifted(x).is_some_and(|y| is_same(simplest(y), best)))
}

fn is_same(a: Val, b: Val) -> bool {
    let (graph, Some((first, second))) = (a.builder().graph(), a.node().zip(b.node())) else { return a == b };
    let (first, second) = (&graph[first], &graph[second]);
    // The other operand of these only says what the type does.
    let compared = if matches!(first.op, Op::Reshape(_) | Op::Broadcast(_)) { 1 } else { usize::MAX };
    let has_same_operands = first.operands().iter().take(compared).eq(second.operands().iter().take(compared));
    first.op.core().is_some() && first.op == second.op && has_same_operands && a.ty() == b.ty()
}
