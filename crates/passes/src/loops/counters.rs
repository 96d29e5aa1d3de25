//! The variables of a loop that count its steps.

use litemill_ir::ops::{Binary, Compare, Const};
use litemill_ir::{Block, Graph, Node, Op, Type, Value};
use litemill_tensor::{DType, Tensor};

/// Whether `next` is `counter + 1`, both int32 scalars.
pub fn counts_up(graph: &Graph, counter: Value, next: Value) -> bool {
    let Some((Op::Binary(Binary::Add), &[sum, step])) = graph.definition(next) else { return false };
    let one = Const { value: Tensor::scalar(DType::I32, 1) }.into();
    sum == counter
        && graph[sum].ty == Type::scalar(DType::I32)
        && graph.definition(step).is_some_and(|(op, _)| *op == one)
}

/// The positions of a loop's variables that count up.
pub fn counters(graph: &Graph, node: Node) -> Vec<usize> {
    let &[_, body] = graph[node].regions() else { return Vec::new() };
    let (arguments, next) = (graph[body].arguments(), graph.yielded(body));
    (0..arguments.len()).filter(|&slot| counts_up(graph, arguments[slot], next[slot])).collect()
}

/// Whether a value of a block's scope is the same in every run of the block.
pub fn is_invariant(graph: &Graph, block: Block, value: Value) -> bool {
    match graph[value].node() {
        Some(node) => graph[node].block() != Some(block) || matches!(graph[node].op, Op::Const(_)),
        None => !graph[block].arguments().contains(&value),
    }
}

/// Each counter's position and its limit, if a loop runs just as long as all are below those.
pub fn limits(graph: &Graph, node: Node) -> Option<Vec<(usize, Value)>> {
    let (&test, counters) = (graph[node].regions().first()?, counters(graph, node));
    let (mut pending, mut limits) = (graph.yielded(test).to_vec(), Vec::new());
    while let Some(condition) = pending.pop() {
        match graph.definition(condition)? {
            (Op::Binary(Binary::And), both) => pending.extend(both),
            (Op::Compare(Compare::Less), &[counter, limit]) if is_invariant(graph, test, limit) => {
                limits.push((*counters.iter().find(|&&slot| graph[test].arguments()[slot] == counter)?, limit));
            }
            _ => return None,
        }
    }
    Some(limits)
}

pub fn constant(graph: &Graph, value: Value) -> Option<i64> {
    let (Op::Const(Const { value }), _) = graph.definition(value)? else { return None };
    value.splat().map(|number| number.to())
}
