//! Finds the node of a model at which another one starts to differ from it.
//!
//! Rewriting fuses, moves and renames nodes, so tensors are matched by a summary of their values. Going back from the
//! wrong output through tensors that have no match gives the suspects. Some of those were only fused into a later node;
//! the culprit is the first whose name the other model still has.

use litemill_ir::{Graph, Loc, Module, Node, Op, Value};
use litemill_tensor::{DType, Tensor};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Recording;
use super::compare::precision;
use super::runner::{self, Runner};

/// How many runs of a node in a loop are looked at.
const MAX_RUNS: usize = 64;

/// A node's first result, in sums of which only the last depends on the order of the elements.
struct Summary {
    node: Node,
    shape: Vec<usize>,
    sums: [f64; 3],
    tolerance: f64,
}

impl Summary {
    fn of(node: Node, x: &Tensor) -> Summary {
        let mut sums = [0.0; 3];
        for (i, x) in x.values::<f64>().iter().map(|x| if x.is_nan() { 1.0 } else { x.clamp(-1e30, 1e30) }).enumerate()
        {
            sums = [sums[0] + x.abs(), sums[1] + x, sums[2] + x * (i as f64 * 0.618).fract()];
        }
        let tolerance = if x.dtype().real().is_float() { 2e-5f64.max(precision(x.dtype())) } else { 0.0 };
        Summary { node, shape: x.shape().into(), sums, tolerance }
    }

    fn length(&self) -> usize {
        self.shape.iter().product()
    }

    /// A tensor of another shape may have been transposed, unless it is the order that is in question.
    fn matches(&self, other: &Summary, in_order: bool) -> bool {
        let count = if in_order || self.shape == other.shape { 3 } else { 2 };
        (0..count).all(|i| (self.sums[i] - other.sums[i]).abs() <= self.tolerance * self.sums[0])
    }
}

/// What each node gives in one call, after the calls before it. A run that fails gives what it has got to.
fn trace(module: &Module, recording: &Recording, index: usize) -> Vec<Summary> {
    let (mut runner, call) = (Runner::new(module), &recording.calls[index]);
    let (mut all, mut runs) = (Vec::new(), FxHashMap::<Node, usize>::default());
    let Some(graph) = runner::function(module, &call.signature).map(|function| &function.graph) else { return all };
    let mut note = |node: Node, _: &[Tensor], results: &mut [Tensor]| {
        let runs = runs.entry(node).and_modify(|runs| *runs += 1).or_default();
        let is_data = |x: &&Tensor| x.dtype() != DType::String && !matches!(graph[node].op, Op::Const(_) | Op::Dims(_));
        all.extend(results.first().filter(is_data).filter(|_| *runs < MAX_RUNS).map(|x| Summary::of(node, x)));
        Ok(())
    };
    let _ = runner
        .restore(&recording.calls[..index])
        .and_then(|()| runner.call(&call.signature, &call.inputs, Some(&mut note)));
    all
}

/// Where a call starts to go wrong, on the way to one of its outputs or to any.
pub fn first_divergence(recording: &Recording, other: &Module, index: usize, output: Option<usize>) -> Option<String> {
    let signature = &recording.calls[index].signature;
    let [graph, other_graph] =
        [runner::function(recording.module, signature)?, runner::function(other, signature)?].map(|own| &own.graph);
    let (own, mut theirs) = (trace(recording.module, recording, index), FxHashMap::<usize, Vec<Summary>>::default());
    trace(other, recording, index)
        .into_iter()
        .for_each(|summary| theirs.entry(summary.length()).or_default().push(summary));
    let alike = |summary: &Summary| theirs.get(&summary.length()).into_iter().flatten();
    let unmatched = Vec::from_iter(own.iter().filter(|summary| {
        let only_moves = graph[summary.node].op.core().is_some_and(|core| !core.moved(usize::MAX).is_empty());
        !alike(summary).any(|other| summary.matches(other, only_moves))
    }));

    let results = graph.yielded(Graph::ENTRY);
    let suspects = suspects(graph, output.map_or(results, |output| &results[output..=output]), &unmatched);
    let mut in_order = unmatched.iter().filter(|summary| suspects.contains(&summary.node));
    let is_kept =
        |summary: &&&Summary| alike(summary).any(|other| other_graph[other.node].loc == graph[summary.node].loc);
    let last = in_order.clone().find(is_kept).or(in_order.clone().next_back());
    let last = last.map(|summary| summary.node).or(graph[*results.get(output?)?].node())?;
    let earlier = self::suspects(graph, graph[last].results(), &unmatched);
    let first = in_order.find(|summary| earlier.contains(&summary.node)).map_or(last, |summary| summary.node);
    let [first, last]: [&Loc; 2] = [first, last].map(|node| &graph[node].loc);
    Some(match first == last {
        true => format!("the first to diverge is {last}"),
        false => format!("the first to diverge is {last}, or what it was fused with, from {first} on"),
    })
}

/// The nodes that lead to some values through no tensor that has a match.
fn suspects(graph: &Graph, values: &[Value], unmatched: &[&Summary]) -> FxHashSet<Node> {
    let unmatched = FxHashSet::from_iter(unmatched.iter().map(|summary| summary.node));
    let (mut found, mut pending) =
        (FxHashSet::default(), Vec::from_iter(values.iter().filter_map(|&value| graph[value].node())));
    while let Some(node) = pending.pop() {
        let data = &graph[node];
        if (unmatched.contains(&node) || !data.regions().is_empty()) && found.insert(node) {
            pending.extend(data.operands().iter().filter_map(|&operand| graph[operand].node()));
            pending.extend(data.regions().iter().flat_map(|&region| graph.nodes(region)));
        }
    }
    found
}
