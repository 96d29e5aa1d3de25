//! What the evaluator decides before it runs a graph: when each value dies, and which nodes run as one.

use litemill_tensor::kernels::Finish;
use litemill_tensor::{DType, Tensor};
use smallvec::SmallVec;

use crate::ops::{Binary, Const};
use crate::{Block, Graph, Node, Op, Value};

#[derive(Clone, Default)]
pub struct Step {
    /// The values that nothing needs once this node has run.
    pub dying: SmallVec<[Value; 4]>,
    /// What a product does on behalf of the nodes after it.
    pub finish: Finish,
    /// The operand that already is this node's result, because a product did the work.
    pub passed_on: Option<usize>,
}

/// A step for each node, by its index.
pub fn plan(graph: &Graph, fuse: bool) -> Vec<Step> {
    let mut steps = vec![Step::default(); graph.node_count()];
    find_deaths(graph, Graph::ENTRY, &mut steps, &mut vec![false; graph.value_count()]);
    for node in graph.walk(Graph::ENTRY).into_iter().filter(|_| fuse) {
        if let (Op::MatMul(_) | Op::Conv(_), &[product]) = (&graph[node].op, graph[node].results())
            && graph[product].ty.dtype() == Some(DType::F32)
        {
            steps[node.index()].finish = absorb(graph, product, &mut steps);
        }
    }
    steps
}

/// Gives the values that the block takes from around it. They outlive it, since a loop may run it again.
fn find_deaths(graph: &Graph, block: Block, steps: &mut [Step], is_dead: &mut [bool]) -> Vec<Value> {
    let is_own = |value: Value| match graph[value].node() {
        Some(node) => graph[node].block() == Some(block),
        None => graph[block].arguments().contains(&value),
    };
    let mut captured = Vec::new();
    for node in std::iter::successors(graph[block].last(), |&node| graph[node].previous()) {
        let data = &graph[node];
        let inner =
            Vec::from_iter(data.regions().iter().flat_map(|&region| find_deaths(graph, region, steps, is_dead)));
        for &value in data.operands().iter().chain(data.results()).chain(&inner) {
            if !is_own(value) {
                captured.push(value);
            } else if !std::mem::replace(&mut is_dead[value.index()], true) {
                steps[node.index()].dying.push(value);
            }
        }
    }
    captured
}

/// Takes over the bias and the clamp that follow a product, as far as nothing else looks at what is between.
fn absorb(graph: &Graph, mut value: Value, steps: &mut [Step]) -> Finish {
    let mut finish = Finish::default();
    if let Some(add) = only_user(graph, value)
        && let (Op::Binary(Binary::Add), &[a, b]) = (&graph[add].op, graph[add].operands())
        && let Some(bias) = bias(graph, if a == value { b } else { a }, value)
    {
        (finish.bias, steps[add.index()].passed_on) = (Some(bias), Some(usize::from(a != value)));
        value = graph[add].results()[0];
    }
    if let Some(node) = only_user(graph, value)
        && let Op::Clamp(clamp) = &graph[node].op
    {
        (finish.bounds, steps[node.index()].passed_on) = (Some([clamp.low.0, clamp.high.0]), Some(0));
    }
    finish
}

fn only_user(graph: &Graph, value: Value) -> Option<Node> {
    let mut users = graph[value].users();
    users.next().filter(|_| users.len() == 0)
}

/// A constant as a vector, if it has one element for each channel of `product` and adds no axes to it.
fn bias(graph: &Graph, constant: Value, product: Value) -> Option<Tensor> {
    let Op::Const(Const { value }) = &graph[graph[constant].node()?].op else { return None };
    let shape = graph[product].ty.shape()?;
    let channels = shape.last()?.as_size()?;
    let fits = value.rank() <= shape.len() && value.len() == channels && value.shape().last() == Some(&channels);
    fits.then(|| value.reshape(&[channels]))
}
