//! Results that the GPU gets wrong because of what reads them. A copy between the two ops avoids each fault.

use litemill_ir::ops::Terminator;
use litemill_ir::{Graph, Node, Value};
use litemill_tensor::DType::{F32, I32};

use super::forms::LANES;
use super::{Input, PAIRWISE};
use crate::targets::{Operator, has};

/// The ops that may turn a number into an infinity or a NaN.
const SINGULAR: &str = "atan2 div exp floor_div floor_mod log pow rsqrt sqrt";

/// Whether a result of the function is also read by an op. The two ops may be fused, and the result never written.
pub fn is_read_result(graph: &Graph, value: Value) -> bool {
    let is_return = |user: Node| graph[user].op == Terminator::Return.into();
    graph[value].users().any(is_return) && !graph[value].users().all(is_return)
}

/// Why the readers of a node's result need a copy of it.
pub fn need_for_copy(graph: &Graph, node: Node) -> Option<&'static str> {
    let operator = Operator::of(graph, node)?;
    let &[y] = graph[node].results() else { return None };
    match graph[y].ty.dtype().filter(|_| graph[y].ty.quantization().is_none())? {
        F32 if operator.spoils_spare_lanes(y) => Some("its channels do not fill a vector, and the rest may become NaN"),
        F32 | I32 if operator.is_misfused(y) => Some("it would be fused wrongly into the reduction that reads it"),
        _ => None,
    }
}

/// The first axis is the batch, so a vector has one channel.
fn channels(shape: &[usize]) -> usize {
    shape.iter().skip(1).next_back().copied().unwrap_or(1)
}

impl Operator<'_> {
    /// It computes on the lanes past the last channel too. Sums and products multiply those by zero, which leaves a NaN.
    fn spoils_spare_lanes(&self, y: Value) -> bool {
        let own = channels(&self.result_sizes());
        if !has(SINGULAR, self.name) || own.is_multiple_of(LANES) {
            return false;
        }
        let fills_all = |x: Input| x.shape.last().is_none_or(|&last| last == 1) && (x.is_constant || own > 1);
        let is_harmless = |reader: Operator| {
            let spreads = own == 1 && has(PAIRWISE, reader.name) && channels(&reader.result_sizes()) > 1;
            // A scalar is reshaped before it is copied.
            let is_tile = |reader: Operator| reader.name == "tile";
            let is_copied = match self.graph[reader.node].results() {
                &[same] if reader.name == "reshape" => self.readers(same).all(is_tile),
                _ => reader.name == "tile",
            };
            is_copied || spreads && self.result_sizes().len() > 1
        };
        !(self.name == "div" && self.input(1).is_some_and(fills_all) || self.readers(y).all(is_harmless))
    }

    /// It reduces the two terms of a sum apart, whatever the reduction.
    fn is_misfused(&self, y: Value) -> bool {
        let is_nonlinear = |reader: Operator| has("reduce_max reduce_min reduce_prod", reader.name);
        let reduces = |reader: Operator| match self.graph[reader.node].results() {
            &[same] if reader.name == "reshape" => self.readers(same).any(is_nonlinear),
            _ => is_nonlinear(reader),
        };
        self.name == "add" && !self.is_constant_at(0) && !self.is_constant_at(1) && self.readers(y).any(reduces)
    }

    fn readers(&self, value: Value) -> impl Iterator<Item = Operator<'_>> {
        self.graph[value].users().filter_map(|user| Operator::of(self.graph, user))
    }
}
