//! Shares out the cost of a lifted graph among the ops that it came from.

use litemill_ir::{Block, Cost, Dim, Graph, Node, Op, Step, Visit};
use rustc_hash::{FxHashMap, FxHashSet};

use super::sizes::Sizes;
use super::{Counts, Operation};

pub struct Costs<'a> {
    lifted: &'a Graph,
    /// How often each block runs.
    runs: FxHashMap<Block, Dim>,
    charged: FxHashSet<Node>,
    /// All that were charged, in terms of the open sizes.
    pub multiply_adds: Dim,
}

impl<'a> Costs<'a> {
    pub fn new(lifted: &'a Graph) -> Self {
        let mut runs = FxHashMap::from_iter([(Graph::ENTRY, Dim::ONE)]);
        let mut pending = vec![Graph::ENTRY];
        while let Some(block) = pending.pop() {
            for node in lifted.nodes(block).filter(|&node| !lifted[node].regions().is_empty()) {
                let inner = &runs[&block] * lifted.trip_count(node).unwrap_or(Dim::ONE);
                runs.extend(lifted[node].regions().iter().map(|&region| (region, inner.clone())));
                pending.extend(lifted[node].regions());
            }
        }
        Costs { lifted, runs, charged: FxHashSet::default(), multiply_adds: Dim::ZERO }
    }

    /// Whether all that a visit built is gone: a lift may build a region only to see what it computes.
    pub fn was_trial(&self, visit: &Visit) -> bool {
        visit.steps.iter().any(|step| !step.built.is_empty())
            && visit.steps.iter().all(|step| self.left_of(step).next().is_none())
    }

    /// Gives an op the cost of the core nodes that it became, but for those that the ops in its regions were given.
    /// `ends` is the size of its inputs and outputs.
    pub fn charge(&mut self, op: &mut Operation, step: &Step, ends: u64, sizes: &mut Sizes) {
        let lifted = self.lifted;
        for node in self.left_of(step).filter(|&node| self.charged.insert(node)) {
            let Some(runs) = lifted[node].block().and_then(|block| self.runs.get(&block)) else { continue };
            self.multiply_adds = &self.multiply_adds + Cost::of_node(lifted, node).multiply_adds * runs;

            let [operands, results] = [lifted[node].operands(), lifted[node].results()]
                .map(|values| Vec::from_iter(values.iter().map(|&value| sizes.fix(&lifted[value].ty))));
            let (once, runs) = (Cost::of(&lifted[node].op, &operands, &results), sizes.count(runs));
            let [multiply_adds, bytes] = [once.multiply_adds, once.bytes].map(|x| sizes.count(&x).saturating_mul(runs));
            op.cost = op.cost + Counts { multiply_adds, bytes };
            op.runs = if op.runs == 0 { runs } else { op.runs.min(runs) };
            op.open_loop |= matches!(lifted[node].op, Op::While(_)) && lifted.trip_count(node).is_none();
        }
        // An op is one kernel, which need not write what its core nodes hand one another.
        op.cost.bytes = op.cost.bytes.min(ends.saturating_mul(op.runs));
    }

    fn left_of(&self, step: &Step) -> impl Iterator<Item = Node> + use<'a> {
        let end = step.built.end;
        self.lifted.nodes_since(step.built.start).take_while(move |node| node.index() < end)
    }
}
