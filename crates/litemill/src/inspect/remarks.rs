//! The cost of each op of each function, as a remark at its place.

use indexmap::IndexMap;
use litemill_ir::{Block, Error, Function, Graph, Module, Node, Result, Step, Traces, Value, Visit};
use litemill_ir::{error, rebuild};
use litemill_tflite::Purpose;

use super::costs::Costs;
use super::sizes::Sizes;
use super::{Counts, Operation, totals};
use crate::source;

/// What one run of a function spends on an op, with the ops in its regions and the functions that it calls.
pub fn cost_remarks(module: &Module) -> Result<Vec<Error>> {
    let mut remarks = Vec::new();
    for inner in &module.modules {
        remarks.extend(cost_remarks(inner)?);
    }
    let traces = Traces::default();
    let lifter = (source::lifter(module, Purpose::Convert), &traces);
    for function in module.functions.iter().filter(|function| !function.is_declaration()) {
        let graph = &function.graph;
        let lifted = rebuild(module, &returning_all(function), &lifter).map(|b| b.finish());
        let visit = traces.lock().remove(&function.name);
        let unlisted = match &lifted {
            Ok(_) => "counted with the op that holds this region".into(),
            Err(cause) => format!("not known, since {}", cause.message),
        };
        let mut texts = IndexMap::from_iter(graph.walk(Graph::ENTRY).into_iter().map(|node| (node, unlisted.clone())));
        if let (Ok(lifted), Some(visit)) = (&lifted, &visit) {
            let (costs, sizes) = (Costs::new(lifted), Sizes::new(lifted, &visit.arguments));
            Walk { lifted, costs, sizes, texts: &mut texts }.block(graph, visit, true);
        }
        remarks.extend(texts.into_iter().map(|(node, text)| error!("Cost: {text}").at(&graph[node].loc)));
    }
    Ok(remarks)
}

/// The function with each unused tensor among its results, since a lift drops dead code.
fn returning_all(function: &Function) -> Function {
    let mut function = function.clone();
    let graph = &mut function.graph;
    let results = graph.nodes(Graph::ENTRY).flat_map(|node| graph[node].results());
    let unused = results.filter(|&&value| graph[value].users().len() == 0 && graph[value].ty.dtype().is_some());
    let returned = Vec::from_iter(graph.yielded(Graph::ENTRY).iter().chain(unused).copied());
    graph[Graph::ENTRY].last().into_iter().for_each(|last| graph.set_operands(last, &returned));
    function
}

/// A cost, with what makes it less than certain.
#[derive(Clone, Default)]
struct Estimate {
    counts: Counts,
    assumed: IndexMap<String, i64>,
    open_loop: bool,
    /// Why some of it is not known.
    gap: Option<String>,
}

impl Estimate {
    fn add(&mut self, other: Estimate) {
        self.counts = self.counts + other.counts;
        self.assumed.extend(other.assumed);
        self.open_loop |= other.open_loop;
        self.gap = self.gap.take().or(other.gap);
    }

    fn text(&self) -> String {
        if let Some(gap) = &self.gap {
            return format!("not known, since {gap}");
        }
        let is_bounded = self.assumed.values().any(|&size| size != 1);
        let sizes =
            if is_bounded { "each open size is at its bound, or else its least" } else { "each open size is 1" };
        let provisos = [(!self.assumed.is_empty()).then_some(sizes), self.open_loop.then_some("a loop runs once")];
        let provisos = Vec::from_iter(provisos.into_iter().flatten()).join(" and ");
        let Counts { multiply_adds, bytes } = self.counts;
        let lead = if provisos.is_empty() { "" } else { ", if " };
        format!("{multiply_adds} multiply-adds, {bytes} bytes{lead}{provisos}")
    }
}

struct Walk<'a> {
    lifted: &'a Graph,
    costs: Costs<'a>,
    sizes: Sizes,
    texts: &'a mut IndexMap<Node, String>,
}

impl Walk<'_> {
    /// The nodes of a function that is called are not `listed`: they have their remarks from its own run.
    fn block(&mut self, graph: &Graph, visit: &Visit, listed: bool) -> Estimate {
        let (mut total, mut rebuilt) = (Estimate::default(), visit.steps.iter());
        for node in graph.nodes(visit.block) {
            let own = rebuilt.next().map(|step| self.node(graph, node, step, listed)).unwrap_or_default();
            self.texts.extend(listed.then(|| (node, own.text())));
            total.add(own);
        }
        total
    }

    fn node(&mut self, graph: &Graph, node: Node, step: &Step, listed: bool) -> Estimate {
        let mut total = Estimate::default();
        let key = |visit: &Visit| -> (_, Block) { (visit.function.as_ref().map(|own| own.name.clone()), visit.block) };
        let last_visits = IndexMap::<_, _>::from_iter(step.visits.iter().map(|visit| (key(visit), visit)));
        for visit in last_visits.into_values() {
            match &visit.function {
                _ if self.costs.was_trial(visit) => (),
                Some(callee) => total.add(self.block(&callee.graph, visit, false)),
                None => total.add(self.block(graph, visit, listed)),
            }
        }
        let mut op = Operation::default();
        let ends = totals::sum(step.operands.iter().chain(&step.results).map(|&value| self.bytes(value)));
        self.costs.charge(&mut op, step, ends, &mut self.sizes);
        let assumed = std::mem::take(&mut self.sizes.assumed);
        let assumed = if op.cost == Counts::default() { IndexMap::new() } else { assumed };
        let gap = step.refusal.as_ref().map(|why| format!("{} was not lifted: {}", graph[node].op.name(), why.message));
        total.add(Estimate { counts: op.cost, assumed, open_loop: op.open_loop, gap });
        total
    }

    fn bytes(&mut self, value: Value) -> u64 {
        let fixed = self.sizes.fix(&self.lifted[value].ty);
        self.sizes.count(&fixed.bytes())
    }
}
