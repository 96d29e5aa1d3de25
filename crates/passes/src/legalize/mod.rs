//! Replaces some ops of a module by those of a target, by way of the core, and leaves the others as they are.
//!
//! A function is rebuilt with the chosen ops lifted, and then lowered. Each op that fails on the way is kept in the
//! next round. All that fail are found at once, so there are few rounds.

mod boundaries;
mod lifting;
mod unranked;

use litemill_ir::{
    Builder, Dialects, Error, Function, Graph, Loc, Module, Node, Op, Refusal, Result, Translate, Type, error, rebuild,
    refusals,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::{complex, simplify};
use lifting::Lifting;

/// Keeping an op changes what its neighbours fold to, so they may fail in turn. Past this, the function stays as it is.
const MAX_ROUNDS: usize = 16;

pub struct Legalization<'a> {
    /// The meaning of the ops of every dialect.
    pub lifter: &'a (dyn Translate + Sync),
    pub dialects: Dialects,
    pub chooses: &'a (dyn Fn(&Graph, Node) -> bool + Sync),
    /// Whether an op's regions and functions are ordinary code, rather than a part of its meaning, as a reducer is.
    pub holds_code: fn(&Op) -> bool,
    /// Whether the declared sizes of results are true. In a `.tflite` file they may be stale.
    pub trusts_sizes: bool,
    pub target: Target,
    pub goal: Goal,
}

#[derive(Clone, Copy)]
pub struct Target {
    /// Replaces the core ops of a function, and gives those that it cannot.
    pub lower: fn(&Builder) -> Vec<Refusal>,
    /// Whether it lowers arithmetic on complex numbers.
    pub has_complex: bool,
    /// Whether its ops may be given any compatible types, even without a rank.
    pub is_lenient: bool,
    /// The op that takes a value from one type to a compatible one.
    pub cast: fn(&Type, &Type) -> &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Each chosen op is replaced if it can be.
    Replace,
    /// A chosen op that cannot be replaced is an error.
    Remove,
    /// The rules are applied, and no function may come out with more ops.
    Improve,
}

/// Which op of the source a node came from. While the pass runs, each has a place of its own, which tells.
type Label = u32;
type Labels = FxHashSet<Label>;

fn label(loc: &Loc) -> Option<Label> {
    if let Loc::Line { line, .. } = loc { Some(*line) } else { None }
}

struct Source {
    module: Module,
    /// By label.
    places: Vec<Loc>,
    /// The functions whose types another op relies on.
    named: FxHashSet<SmolStr>,
}

impl Source {
    fn new(mut module: Module) -> Source {
        let (mut places, mut named) = (Vec::new(), FxHashSet::default());
        for graph in module.functions.iter_mut().map(|function| &mut function.graph).chain([&mut module.ops]) {
            for node in graph.walk(Graph::ENTRY) {
                let own = Loc::Line { line: places.len() as Label, column: 0 };
                places.push(std::mem::replace(&mut graph[node].loc, own));
                if let Op::Foreign(op) = &graph[node].op {
                    named.extend(op.attrs.functions().into_iter().cloned());
                }
            }
        }
        Source { module, places, named }
    }

    fn place(&self, loc: &Loc) -> Loc {
        label(loc).and_then(|label| self.places.get(label as usize)).cloned().unwrap_or_default()
    }
}

impl Legalization<'_> {
    /// Changes the functions that are wanted. The effects of the module's ops must be marked.
    pub fn run(&self, module: &mut Module, is_wanted: impl Fn(&Function) -> bool + Sync) -> Result<()> {
        let source = Source::new(module.clone());
        let each = source.module.functions.par_iter().map(|function| {
            let has_work = function.graph.nodes_since(0).any(|node| (self.chooses)(&function.graph, node));
            if has_work && is_wanted(function) && !function.has_blocks() {
                self.function(&source, function)
            } else {
                Ok(None)
            }
        });
        for (function, graph) in module.functions.iter_mut().zip(each.collect::<Vec<_>>()) {
            let located = |error: Error| Error { loc: source.place(&error.loc), ..error }.at(&function.loc);
            let Some(mut graph) = graph.map_err(located)? else { continue };
            for node in graph.walk(Graph::ENTRY) {
                graph[node].loc = source.place(&graph[node].loc);
            }
            function.graph = graph;
        }
        Ok(())
    }

    fn function(&self, source: &Source, function: &Function) -> Result<Option<Graph>> {
        match self.goal {
            Goal::Replace => Ok(self.settle(source, function, &mut Labels::default(), false)),
            Goal::Improve => Ok(self.improve(source, function)),
            Goal::Remove => match self.round(source, function, &Labels::default(), false)? {
                Ok(graph) => Ok(Some(graph)),
                Err(refused) => Err(error!("{}: {}", refused[0].op, refused[0].reason).at(&refused[0].loc)),
            },
        }
    }

    /// An op that lowering turns into several is lifted only where the rules then make it one or none.
    fn improve(&self, source: &Source, function: &Function) -> Option<Graph> {
        let mut kept = Labels::default();
        let costly = expanded(&self.settle(source, function, &mut kept, false)?);
        for is_last in [false, false, false, true] {
            kept.extend(costly.iter().filter(|_| is_last));
            let graph = self.settle(source, function, &mut kept, true)?;
            let count = kept.len();
            kept.extend(expanded(&graph).intersection(&costly));
            if kept.len() == count && operations(&graph).count() <= operations(&function.graph).count() {
                return Some(graph);
            }
        }
        None
    }

    /// Adds to `kept` until nothing fails.
    fn settle(&self, source: &Source, function: &Function, kept: &mut Labels, optimize: bool) -> Option<Graph> {
        for _ in 0..MAX_ROUNDS {
            let count = kept.len();
            match self.round(source, function, kept, optimize).ok()? {
                Ok(graph) => return Some(graph),
                Err(refused) => kept.extend(refused.iter().filter_map(|refusal| label(&refusal.loc))),
            }
            (kept.len() > count).then_some(())?;
        }
        None
    }

    /// The new body of a function, or at least one node that stands in its way.
    fn round(
        &self,
        source: &Source,
        function: &Function,
        kept: &Labels,
        optimize: bool,
    ) -> Result<Result<Graph, Vec<Refusal>>> {
        let lifting = Lifting::new(self, kept);
        let b = rebuild(&source.module, function, &lifting)?;
        let (boundaries, suppositions) = lifting.finish();
        boundaries.hide(&b);
        b.edit(Graph::remove_dead_code);
        let mut refused = refusals(&b.graph());
        refused.extend(boundaries.strangers(&b.graph()));
        if !self.target.has_complex {
            refused.extend(complex::split_in_place(&b));
        }
        if optimize {
            simplify::simplify_in_place(&b);
        }
        refused.extend((self.target.lower)(&b));

        let mut graph = b.finish();
        if refused.is_empty() {
            refused = suppositions.withdraw(&mut graph);
        }
        if refused.is_empty() {
            refused = boundaries.restore(&mut graph, function, source.named.contains(&function.name), self);
        }
        Ok(if refused.is_empty() { Ok(graph) } else { Err(refused) })
    }
}

/// The nodes that compute something.
fn operations(graph: &Graph) -> impl Iterator<Item = Node> {
    graph.nodes_since(0).filter(|&node| !graph[node].operands().is_empty() && !graph[node].results().is_empty())
}

/// The ops of the source that have become several.
fn expanded(graph: &Graph) -> Labels {
    let mut counts = FxHashMap::<Label, usize>::default();
    operations(graph).filter_map(|node| label(&graph[node].loc)).for_each(|own| *counts.entry(own).or_default() += 1);
    counts.into_iter().filter(|&(_, count)| count > 1).map(|(own, _)| own).collect()
}
