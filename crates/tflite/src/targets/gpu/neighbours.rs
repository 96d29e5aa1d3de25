//! Results that the GPU gets wrong because of what reads them. A copy between the two ops avoids each fault.

use litemill_ir::ops::Terminator;
use litemill_ir::{Graph, Node, Value};
use litemill_tensor::DType::F32;

use super::forms::LANES;
use super::{Input, PAIRWISE};
use crate::targets::{Operator, has};

/// The ops that may turn a number into an infinity or a NaN.
const SINGULAR: &str = "atan2 div exp floor_div floor_mod log pow rsqrt sqrt";
const LAYERS: &str = "batch_matmul conv_2d depthwise_conv_2d fully_connected transpose_conv";

/// Whether a result of the function is also read by an op. The two ops may be fused, and the result never written.
pub fn is_read_result(graph: &Graph, value: Value) -> bool {
    let is_return = |user: Node| graph[user].op == Terminator::Return.into();
    graph[value].users().any(is_return) && !graph[value].users().all(is_return)
}

/// Why the readers of a node's result need a copy of it.
pub fn need_for_copy(graph: &Graph, node: Node) -> Option<&'static str> {
    let operator = Operator::of(graph, node)?;
    let ty = &graph[*graph[node].results().first()?].ty;
    if ty.dtype() == Some(F32) && operator.spoils_spare_lanes() {
        return Some("its channels do not fill a vector, and the rest may become NaN");
    }
    let is_misfused = operator.eventual_readers().any(|reader| operator.is_misfused_with(&reader));
    (is_misfused && ty.quantization().is_none()).then_some("it would be fused wrongly with the op that reads it")
}

/// The first axis is the batch, so a vector has one channel.
fn channels(shape: &[usize]) -> usize {
    shape.iter().skip(1).next_back().copied().unwrap_or(1)
}

impl<'a> Operator<'a> {
    /// It computes on the lanes past the last channel too. Sums and products multiply those by zero, which leaves a NaN.
    fn spoils_spare_lanes(&self) -> bool {
        let sizes = self.result_sizes();
        let own = channels(&sizes);
        if !has(SINGULAR, self.name) || own.is_multiple_of(LANES) {
            return false;
        }
        let fills_all = |x: Input| x.shape.last().is_none_or(|&last| last == 1) && (x.is_constant || own > 1);
        let spreads = |reader: Operator| has(PAIRWISE, reader.name) && channels(&reader.result_sizes()) > 1;
        let is_spread = own == 1 && sizes.len() > 1 && self.readers().all(spreads);
        let is_copied = self.eventual_readers().all(|reader| reader.name == "tile");
        !(is_spread || is_copied || self.name == "div" && self.input(1).is_some_and(fills_all))
    }

    fn is_misfused_with(&self, reader: &Operator) -> bool {
        let has_constant = self.is_constant_at(0) || self.is_constant_at(1);
        match self.name {
            // It reduces the two terms apart, whatever the reduction.
            "add" if !has_constant => has("reduce_max reduce_min reduce_prod", reader.name),
            // It makes a pad the padding of the reader, which is zero for some and left out by others.
            "pad" => reader.name == "average_pool_2d" || reader.name == "max_pool_2d" && !self.reads_a_relu(),
            "padv2" => has(LAYERS, reader.name) || has("add average_pool_2d max_pool_2d", reader.name),
            // It folds a constant into the weights of a layer, even one that has too few channels for it.
            name => has(LAYERS, name) && reader.adds_channels() || has(LAYERS, reader.name) && self.adds_channels(),
        }
    }

    /// Whether it broadcasts one channel against a constant that has more.
    fn adds_channels(&self) -> bool {
        let (true, Some(a), Some(b)) = (has("add div mul sub", self.name), self.input(0), self.input(1)) else {
            return false;
        };
        let (constant, other) = if a.is_constant { (a, b) } else { (b, a) };
        constant.is_constant && channels(&other.shape) < channels(&self.result_sizes())
    }

    fn reads_a_relu(&self) -> bool {
        let source = self.graph[self.node].operands().first().and_then(|&x| self.graph[x].node());
        source.and_then(|source| Operator::of(self.graph, source)).is_some_and(|source| {
            has("relu relu6", source.name)
                || ["RELU", "RELU6"].iter().any(|own| source.says("fused_activation_function", own))
        })
    }

    fn readers(&self) -> impl Iterator<Item = Operator<'a>> + use<'a> {
        let graph = self.graph;
        let users = graph[self.node].results().iter().flat_map(|&y| graph[y].users());
        users.filter_map(|user| Operator::of(graph, user))
    }

    /// The same, past a reshape, which the GPU may remove.
    fn eventual_readers(&self) -> impl Iterator<Item = Operator<'a>> + use<'a> {
        self.readers()
            .flat_map(|reader| if reader.name == "reshape" { reader.readers().collect() } else { vec![reader] })
    }
}
