//! Asks the rewrite rules whether a node's result can be had with less.

use litemill_ir::{Node, Result, Site, Val, Value};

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
    let (builder, Some((first, second))) = (a.builder(), a.node().zip(b.node())) else { return a == b };
    let (x, y) = (builder.operands(first), builder.operands(second));
    let is_equal = |(x, y): (&Val, &Val)| x == y || x.known().is_some_and(|x| y.known() == Some(x));
    let is_same_op =
        builder.graph()[first].op == builder.graph()[second].op && builder.graph()[first].op.core().is_some();
    is_same_op && a.ty() == b.ty() && x.len() == y.len() && x.iter().zip(&y).all(is_equal)
}
