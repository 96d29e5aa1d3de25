//! Removing nodes that repeat others or that nothing needs. Both work on ops of any dialect.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::Builder;
use crate::{Block, Dim, Effect, Graph, Node, Op, Type, Value};

/// What makes two nodes compute the same. A foreign op's attributes need not say what types it gives.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key(Op, SmallVec<[Value; 4]>, SmallVec<[Type; 1]>);

struct Merger<'a> {
    is_chosen: &'a dyn Fn(&Graph, Node) -> bool,
    is_open: &'a dyn Fn(&Op) -> bool,
    /// The nodes in scope, oldest first.
    seen: IndexMap<Key, Node, FxBuildHasher>,
    replaced: Vec<(Value, Value)>,
}

impl Merger<'_> {
    fn block(&mut self, graph: &mut Graph, block: Block) {
        let outer = self.seen.len();
        for node in graph.body(block) {
            let (data, regions) = (&graph[node], graph[node].regions().to_vec());
            if regions.is_empty() && data.op.effect() == Effect::None && (self.is_chosen)(graph, node) {
                let declared = data.results().iter().filter(|_| data.op.core().is_none());
                let unnamed =
                    |_, dim: &Dim| if dim.as_const().or(dim.as_bound()).is_some() { dim.clone() } else { Dim::Unknown };
                let types = declared.map(|&result| graph[result].ty.map_dims(unnamed)).collect();
                let first = *self.seen.entry(Key(data.op.clone(), data.operands().into(), types)).or_insert(node);
                if first != node {
                    let kept = graph[first].results().to_vec();
                    self.replaced.extend(graph[node].results().iter().copied().zip(kept.iter().copied()));
                    graph.replace_node(node, &kept);
                }
            } else if !regions.is_empty() {
                let hidden = (!(self.is_open)(&data.op)).then(|| std::mem::take(&mut self.seen));
                regions.into_iter().for_each(|region| self.block(graph, region));
                hidden.into_iter().for_each(|hidden| self.seen = hidden);
            }
        }
        self.seen.truncate(outer);
    }
}

impl Builder {
    /// Replaces each node by an earlier one that computes the same.
    pub fn merge_duplicates(&self) {
        for (old, new) in self.edit(|graph| graph.merge_duplicates(&|_, _| true, &|_| true)) {
            self.symbols.borrow_mut().forward(old, new);
        }
    }

    /// Erases a node if nothing needs it, and then likewise its operands.
    pub fn erase_if_dead(&self, node: Node) {
        let mut stack = vec![node];
        while let Some(node) = stack.pop() {
            if self.graph()[node].block().is_some() && self.is_dead(node) && !self.defines_symbols(node) {
                stack.extend(self.operands(node).into_iter().filter_map(|operand| operand.node()));
                self.erase(node);
            }
        }
    }
}

impl Graph {
    /// Replaces each chosen node by an earlier one that computes the same, and gives the old and the new values. The
    /// regions of an op use nodes from around it only if it `is_open`.
    pub fn merge_duplicates(
        &mut self,
        is_chosen: &dyn Fn(&Graph, Node) -> bool,
        is_open: &dyn Fn(&Op) -> bool,
    ) -> Vec<(Value, Value)> {
        let mut merger = Merger { is_chosen, is_open, seen: IndexMap::default(), replaced: Vec::new() };
        merger.block(self, Graph::ENTRY);
        merger.replaced
    }

    /// Erases what neither a result nor an effect needs, down to single results of branches and variables of loops.
    pub fn remove_dead_code(&mut self) {
        let nodes = self.walk(Graph::ENTRY);
        let live = Liveness::of(self, &nodes);
        let mut trimmed = Vec::new();
        for &node in nodes.iter().rev() {
            if !live.nodes[node.index()] {
                self.erase(node);
            } else if is_structured(self, node) {
                trimmed.push((
                    node,
                    Vec::from_iter(self[node].results().iter().map(|result| live.values[result.index()])),
                ));
            }
        }
        for (node, keep) in trimmed {
            let (regions, is_loop) = (self[node].regions().to_vec(), matches!(self[node].op, Op::While(_)));
            let yields = regions.iter().skip(is_loop.into()).filter_map(|&region| self[region].last());
            for holder in Vec::from_iter(yields.chain(is_loop.then_some(node))) {
                let kept =
                    self[holder].operands().iter().zip(&keep).filter(|(_, keep)| **keep).map(|(&operand, _)| operand);
                self.set_operands(holder, &Vec::from_iter(kept));
            }
            regions.iter().for_each(|&region| self.retain_arguments(region, &keep));
            self.retain_results(node, &keep);
        }
    }
}

fn is_structured(graph: &Graph, node: Node) -> bool {
    matches!(graph[node].op, Op::If(_) | Op::While(_))
}

struct Liveness {
    nodes: Vec<bool>,
    values: Vec<bool>,
    pending: Vec<Value>,
}

impl Liveness {
    fn of(graph: &Graph, nodes: &[Node]) -> Liveness {
        let mut live = Liveness {
            nodes: vec![false; graph.node_count()],
            values: vec![false; graph.value_count()],
            pending: Vec::new(),
        };
        // The values that share one result or variable of a structured op live and die together.
        let mut slots: FxHashMap<Value, (Node, usize)> = FxHashMap::default();
        for &node in nodes.iter().filter(|&&node| is_structured(graph, node)) {
            let groups =
                graph[node].regions().iter().map(|&region| graph[region].arguments()).chain([graph[node].results()]);
            slots.extend(groups.flat_map(|group| group.iter().enumerate()).map(|(slot, &value)| (value, (node, slot))));
        }
        live.mark_effects(graph, Graph::ENTRY);
        graph[Graph::ENTRY].last().inspect(|&last| live.mark(graph, last));
        while let Some(value) = live.pending.pop() {
            if std::mem::replace(&mut live.values[value.index()], true) {
                continue;
            }
            graph[value].node().inspect(|&node| live.mark(graph, node));
            if let Some(&(node, slot)) = slots.get(&value) {
                let is_loop = matches!(graph[node].op, Op::While(_));
                let yields = graph[node].regions().iter().skip(is_loop.into()).map(|&region| graph.yielded(region));
                let groups = yields.chain([graph[node].results()]).chain(is_loop.then(|| graph[node].operands()));
                live.pending.extend(groups.map(|group| group[slot]));
            }
        }
        live
    }

    fn mark_effects(&mut self, graph: &Graph, block: Block) {
        for node in graph
            .nodes(block)
            .filter(|&node| graph[block].last() != Some(node) && graph.has_effect(node, Effect::Write))
        {
            self.mark(graph, node);
        }
    }

    fn mark(&mut self, graph: &Graph, node: Node) {
        if std::mem::replace(&mut self.nodes[node.index()], true) {
            return;
        }
        let data = &graph[node];
        self.pending.extend(if matches!(data.op, Op::While(_)) {
            graph.yielded(data.regions()[0])
        } else {
            data.operands()
        });
        for &region in data.regions() {
            self.mark_effects(graph, region);
            match graph[region].last() {
                Some(last) if is_structured(graph, node) => self.nodes[last.index()] = true,
                Some(last) => self.mark(graph, last),
                None => (),
            }
        }
    }
}
