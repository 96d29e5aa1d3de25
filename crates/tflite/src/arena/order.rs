//! Orders the operators of each block so that the least memory is live at once.
//!
//! What is live depends only on the set of operators that have run, so a search over those sets finds the best order.
//! Of the sets of each size it keeps only the most promising. That is all of them, unless many branches are open.

use litemill_ir::{Block, Effect, Graph, Module, Node, Place, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::aligned_bytes;
use crate::dialect::{effect, is_variable};
use crate::targets::is_operator;

/// The most sets of one size that are kept.
const MAX_SETS: usize = 256;

/// How many of the operators that could run next are tried.
const MAX_CHOICES: usize = 16;

/// Bounds the product of the operators, the sets and the words of a set. A block too large for one set stays as it is.
const MAX_WORK: usize = 1 << 25;

pub fn order_operators(module: &mut Module) {
    for graph in module.functions.iter_mut().map(|function| &mut function.graph) {
        let inner = graph.walk(Graph::ENTRY).into_iter().flat_map(|node| graph[node].regions().to_vec());
        for block in Vec::from_iter(inner.chain([Graph::ENTRY])) {
            let operators = Vec::from_iter(graph.nodes(block).filter(|&node| is_operator(&graph[node].op)));
            let (Some(order), Some(last)) = (best_order(&steps(graph, block, &operators)), graph[block].last()) else {
                continue;
            };
            order.into_iter().for_each(|index| graph.move_node(operators[index], Place::Before(last)));
        }
    }
}

/// An operator. It names others by their positions.
#[derive(Default)]
struct Step {
    before: Vec<usize>,
    after: Vec<usize>,
    /// The size of its results, and of those among them that nothing reads.
    made: usize,
    unread: usize,
    /// The tensors that it reads, and that the block need not keep.
    reads: Vec<usize>,
}

struct Problem {
    steps: Vec<Step>,
    /// The size of each tensor, and the steps that read it.
    tensors: Vec<(usize, Vec<usize>)>,
    /// The size of the block's arguments.
    given: usize,
}

fn steps(graph: &Graph, block: Block, operators: &[Node]) -> Problem {
    let bytes = |value: Value| if is_variable(graph, value) { 0 } else { aligned_bytes(&graph[value].ty) };
    let kept = FxHashSet::from_iter(graph.yielded(block).iter().copied());
    let (mut steps, mut tensors, mut last_effect) = (Vec::<Step>::new(), Vec::new(), None);
    let mut sources = FxHashMap::<Value, (Option<usize>, usize)>::default();
    for &argument in graph[block].arguments() {
        sources.insert(argument, (None, tensors.len()));
        tensors.push((bytes(argument), Vec::new()));
    }
    let given = tensors.iter().map(|(bytes, _)| bytes).sum();
    for (index, &node) in operators.iter().enumerate() {
        let (data, mut step) = (&graph[node], Step::default());
        let operands = [data.operands(), &graph.captures(data.regions())].concat();
        for operand in &operands {
            let Some(&(source, tensor)) = sources.get(operand) else { continue };
            if tensors[tensor].1.last() != Some(&index) {
                tensors[tensor].1.push(index);
                step.before.extend(source);
                step.reads.extend((!kept.contains(operand)).then_some(tensor));
            }
        }
        let inner = data.regions().iter().flat_map(|&region| graph.walk(region)).chain([node]);
        let mut inner = inner.map(|node| &graph[node].op).filter(|op| is_operator(op));
        if inner.any(|op| effect(op.name()) != Effect::None) || operands.iter().any(|&x| is_variable(graph, x)) {
            step.before.extend(last_effect.replace(index));
        }
        step.before.sort_unstable();
        step.before.dedup();
        step.before.iter().for_each(|&source| steps[source].after.push(index));
        for &result in data.results() {
            sources.insert(result, (Some(index), tensors.len()));
            tensors.push((bytes(result), Vec::new()));
            step.made += bytes(result);
            step.unread += if graph[result].users().len() == 0 { bytes(result) } else { 0 };
        }
        steps.push(step);
    }
    Problem { steps, tensors, given }
}

/// A set of steps that have run.
#[derive(Clone)]
struct Progress {
    done: Vec<u64>,
    ready: Vec<usize>,
    live: usize,
    peak: usize,
}

impl Progress {
    fn has(&self, step: usize) -> bool {
        self.done[step / 64] >> (step % 64) & 1 == 1
    }

    /// The peak and the live bytes after one more step.
    fn bytes_after(&self, index: usize, problem: &Problem) -> (usize, usize) {
        let step = &problem.steps[index];
        let is_last = |readers: &[usize]| readers.iter().rev().all(|&reader| reader == index || self.has(reader));
        let dead = step.reads.iter().map(|&tensor| &problem.tensors[tensor]).filter(|(_, readers)| is_last(readers));
        let during = self.live + step.made;
        (self.peak.max(during), during - step.unread - dead.map(|(bytes, _)| bytes).sum::<usize>())
    }

    fn after(&self, index: usize, (peak, live): (usize, usize), steps: &[Step]) -> Progress {
        let mut next = Progress { peak, live, ..self.clone() };
        next.done[index / 64] |= 1 << (index % 64);
        let is_ready = |&step: &usize| steps[step].before.iter().rev().all(|&source| next.has(source));
        let opened = Vec::from_iter(steps[index].after.iter().copied().filter(is_ready));
        next.ready.retain(|&step| step != index);
        // They go first, so that a branch that is begun can always be finished.
        next.ready.splice(..0, opened);
        next
    }
}

fn best_order(problem: &Problem) -> Option<Vec<usize>> {
    let (steps, words) = (&problem.steps, problem.steps.len().div_ceil(64));
    let width =
        Some(MAX_WORK.checked_div(steps.len() * (words + 8 * MAX_CHOICES))?.min(MAX_SETS)).filter(|&n| n > 0)?;
    let ready = Vec::from_iter((0..steps.len()).filter(|&step| steps[step].before.is_empty()));
    let mut sets = vec![Progress { done: vec![0; words], ready, live: problem.given, peak: problem.given }];
    // No order stays below this, so up to it only what is live tells one set from another.
    let own_need = |step: &Step| step.made + step.reads.iter().map(|&tensor| problem.tensors[tensor].0).sum::<usize>();
    let floor = steps.iter().map(own_need).max()?;
    // For each set of each size, the set before it and the step between.
    let mut history: Vec<Vec<(usize, usize)>> = Vec::new();
    for _ in steps {
        let mut choices = Vec::new();
        for (parent, set) in sets.iter().enumerate() {
            for &step in set.ready.iter().take(MAX_CHOICES) {
                let (peak, live) = set.bytes_after(step, problem);
                choices.push(((peak.max(floor), live), parent, step));
            }
        }
        choices.sort_unstable();
        let mut seen = FxHashSet::default();
        let all =
            choices.into_iter().map(|(bytes, parent, step)| (sets[parent].after(step, bytes, steps), (parent, step)));
        let (next, links) = all.filter(|(set, _)| seen.insert(set.done.clone())).take(width).unzip();
        history.push(links);
        sets = next;
    }
    let (mut order, mut set) = (Vec::new(), 0);
    for links in history.iter().rev() {
        let &(parent, step) = links.get(set)?;
        order.push(step);
        set = parent;
    }
    order.reverse();
    Some(order)
}
