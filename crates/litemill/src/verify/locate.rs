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

/// A node's first result, in weighted sums.
struct Summary {
    node: Node,
    length: usize,
    /// The sum of the magnitudes and that of the elements, which no rearrangement changes.
    totals: [f64; 2],
    /// For each axis its size, and a sum that is weighted along it. A transpose only reorders these.
    axes: Vec<(usize, f64)>,
    /// A sum that is weighted by position.
    ordered: f64,
    tolerance: f64,
}

impl Summary {
    fn of(node: Node, x: &Tensor) -> Summary {
        let values =
            Vec::from_iter(x.values::<f64>().iter().map(|x| if x.is_nan() { 1.0 } else { x.clamp(-1e30, 1e30) }));
        let weighted = |stride: usize, size: usize| {
            values.iter().enumerate().map(|(i, x)| x * ((i / stride % size) as f64 * 0.618).fract()).sum::<f64>()
        };
        let long = (0..x.rank()).filter(|&axis| x.shape()[axis] > 1);
        let mut axes = Vec::from_iter(
            long.map(|axis| (x.shape()[axis], weighted(x.shape()[axis + 1..].iter().product(), x.shape()[axis]))),
        );
        axes.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let totals = [values.iter().map(|x| x.abs()).sum(), values.iter().sum()];
        let tolerance = if x.dtype().real().is_float() { 2e-5f64.max(precision(x.dtype())) * totals[0] } else { 0.0 };
        Summary { node, length: x.len(), totals, axes, ordered: weighted(1, usize::MAX), tolerance }
    }

    fn matches(&self, other: &Summary, in_order: bool) -> bool {
        let (is_close, axes) = (|a: f64, b: f64| (a - b).abs() <= self.tolerance, || self.axes.iter().zip(&other.axes));
        let is_reshaped = self.axes.len() != other.axes.len() || axes().any(|(a, b)| a.0 != b.0);
        (0..2).all(|i| is_close(self.totals[i], other.totals[i]))
            && (is_reshaped || axes().all(|(a, b)| is_close(a.1, b.1)))
            && (!in_order || is_close(self.ordered, other.ordered))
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
        .for_each(|summary| theirs.entry(summary.length).or_default().push(summary));
    let alike = |summary: &Summary| theirs.get(&summary.length).into_iter().flatten();
    let unmatched = Vec::from_iter(own.iter().filter(|summary| {
        let only_moves = graph[summary.node].op.core().is_some_and(|core| !core.moved(usize::MAX).is_empty());
        !alike(summary).any(|other| summary.matches(other, only_moves))
    }));

    let results = graph.yielded(Graph::ENTRY);
    let suspects = suspects(graph, output.map_or(results, |output| &results[output..=output]), &unmatched);
    let mut in_order = unmatched.iter().filter(|summary| suspects.contains(&summary.node));
    let is_kept =
        |summary: &&&Summary| alike(summary).any(|other| other_graph[other.node].loc == graph[summary.node].loc);
    let kept = in_order.clone().find(is_kept).map(|summary| summary.node);
    let last = kept.or(in_order.clone().next_back().map(|summary| summary.node));
    let last = last.or_else(|| graph[*results.get(output?)?].node())?;
    let earlier = self::suspects(graph, graph[last].results(), &unmatched);
    let first = in_order.find(|summary| earlier.contains(&summary.node)).map_or(last, |summary| summary.node);
    let [first, last]: [&Loc; 2] = [first, last].map(|node| &graph[node].loc);
    Some(match kept {
        _ if first == last => format!("the first to diverge is {last}"),
        Some(_) => format!("the first to diverge is {last}, or what it was fused with, from {first} on"),
        None => format!("the first to diverge is {first}, or what it was fused with, up to {last}"),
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
