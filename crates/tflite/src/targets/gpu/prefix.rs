//! The part of a model that may stay on the CPU.

use litemill_ir::{Graph, Node};
use litemill_tensor::DType::{self, I64};
use rustc_hash::FxHashSet;

use super::GPU;
use crate::targets::{Operator, Target, has, is_operator};

/// Ops that the GPU lacks, and whose results the CPU can size before it runs. Any other would stop the GPU from starting.
const ON_CPU: &str = "bitcast bitwise_xor gather_nd right_shift scatter_nd";

/// The operators that the CPU runs before the GPU starts: those that prepare indices or look them up in ways that the GPU
/// declines, and all that they need. No node among them reads a float that was computed.
pub fn prefix(graph: &Graph) -> FxHashSet<Node> {
    let nodes = Vec::from_iter(graph.nodes(Graph::ENTRY));
    let sources = |node: Node| graph[node].operands().iter().filter_map(|&operand| graph[operand].node());
    let mut eligible = FxHashSet::default();
    for &node in &nodes {
        let is_early = Operator::of(graph, node).is_none_or(|operator| operator.reads_only_indices());
        if is_early && graph[node].regions().is_empty() && sources(node).all(|source| eligible.contains(&source)) {
            eligible.insert(node);
        }
    }
    let (mut chosen, mut feeds_gpu) = (FxHashSet::default(), FxHashSet::default());
    for &node in nodes.iter().rev() {
        let Some(operator) = Operator::of(graph, node) else { continue };
        if eligible.contains(&node) && feeds_gpu.contains(&node) && operator.is_declined() {
            chosen.insert(node);
        }
        if chosen.contains(&node) {
            chosen.extend(sources(node));
        }
        if feeds_gpu.contains(&node) || Target::Gpu.objection(graph, node).is_none() {
            feeds_gpu.extend(sources(node));
        }
    }
    chosen.retain(|&node| is_operator(&graph[node].op));
    chosen
}

impl Operator<'_> {
    fn reads_only_indices(&self) -> bool {
        let mut inputs = self.graph[self.node].operands().iter().filter(|&&operand| !self.is_constant(operand));
        (has(ON_CPU, self.name) || self.is_among(&GPU).is_ok())
            && inputs.all(|&input| self.graph[input].ty.dtype().is_some_and(|own| !own.is_float()))
    }

    /// Whether the accelerator is sure to leave it to the CPU.
    fn is_declined(&self) -> bool {
        let has_other_type = self.activations().any(|(dtype, _)| matches!(dtype, I64 | DType::String));
        has(ON_CPU, self.name) || has_other_type
    }
}
