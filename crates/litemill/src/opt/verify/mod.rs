//! Checks that each op is used as its dialect allows.
//!
//! A dialect checks a node against its table, and says how far the node is also held to its lift.

mod lifted;

use litemill_ir::allowed::{Held, Use};
use litemill_ir::{Error, Graph, Module, Node, Op, Result, Translate, Type};
use litemill_tensor::Tensor;
use litemill_tflite::Purpose;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::source;

/// Fewer nodes are not worth a thread.
const MIN_SHARE: usize = 1 << 12;

type Check = fn(&Use) -> Result<Held>;

/// The module must be well formed: see [`litemill_ir::verify`].
pub fn verify(module: &Module) -> Result<()> {
    litemill_tf::check_saved_model(module)?;
    check_all(module, |op| match dialect(op) {
        "tf" => litemill_tf::check(op),
        "tf_executor" => litemill_tf::check_executor(op).map(|()| Held::Not),
        "tfl" => litemill_tflite::check(op),
        "stablehlo" | "mhlo" | "chlo" => litemill_stablehlo::check(op),
        _ => Ok(Held::Not),
    })
}

/// Checks that LiteRT has a kernel for each `tfl` op.
pub fn verify_for_runtime(module: &Module) -> Result<()> {
    check_all(module, |op| if dialect(op) == "tfl" { litemill_tflite::check_for_runtime(op) } else { Ok(Held::Not) })
}

fn dialect<'a>(op: &Use<'a>) -> &'a str {
    op.op.name.split('.').next().unwrap_or_default()
}

/// The error is that of the first node that has one, however many threads there are.
fn check_all(module: &Module, check: Check) -> Result<()> {
    // The lifts see one node at a time, and nothing of its module.
    let (functions, lifter) = (module.functions_by_name(), source::lifter(&Module::default(), Purpose::Convert));
    let graphs = module.functions.iter().map(|function| &function.graph);
    let nodes = Vec::from_iter(graphs.flat_map(|graph| graph.nodes_since(0).map(move |node| (graph, node))));
    let first_error = |share: &[(&Graph, Node)]| {
        let mut checker = Checker { check, lifter: &lifter, passed: FxHashSet::default(), facts: Vec::new() };
        share.iter().find_map(|&(graph, node)| {
            let Op::Foreign(op) = &graph[node].op else { return None };
            let error = checker.node(&Use { op, graph, node, functions: &functions }).err()?;
            Some(Error { message: format!("{}: {}", op.name, error.message), ..error }.at(&graph[node].loc))
        })
    };
    let error = match nodes.len() {
        ..=MIN_SHARE => first_error(&nodes),
        all => nodes.par_chunks(all.div_ceil(rayon::current_num_threads()).max(MIN_SHARE)).find_map_first(first_error),
    };
    error.map_or(Ok(()), Err)?;
    module.modules.iter().try_for_each(|inner| check_all(inner, check))
}

/// Something that a verdict depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Fact<'a> {
    Op(&'a Op),
    Operand(&'a Type),
    Constant(&'a Tensor),
    Result(&'a Type),
}

/// Remembers the nodes that passed, since a large module repeats a few.
struct Checker<'a> {
    check: Check,
    lifter: &'a dyn Translate,
    passed: FxHashSet<Vec<Fact<'a>>>,
    /// Those of the node in hand.
    facts: Vec<Fact<'a>>,
}

impl<'a> Checker<'a> {
    fn node(&mut self, op: &Use<'a>) -> Result<()> {
        // Constants seldom repeat, and the regions of control flow may be large. Neither needs its lift. The verdict on
        // a `tfl` op may depend on where its operands come from.
        let is_checked_first = op.operands().len() == 0 || !op.regions().is_empty() || dialect(op) == "tfl";
        if is_checked_first && (self.check)(op)? == Held::Not {
            return Ok(());
        }
        self.gather_facts(op);
        if !self.passed.contains(&self.facts[..]) {
            lifted::check(op, (self.check)(op)?, self.lifter)?;
            self.passed.insert(self.facts.clone());
        }
        Ok(())
    }

    fn gather_facts(&mut self, op: &Use<'a>) {
        let graph = op.graph;
        self.facts.clear();
        for node in std::iter::once(op.node).chain(op.regions().iter().flat_map(|&region| graph.walk(region))) {
            self.facts.push(Fact::Op(&graph[node].op));
            for (index, ty) in op.types(graph[node].operands()).enumerate() {
                self.facts.push(Fact::Operand(ty));
                self.facts.extend(lifted::constant(op, index).filter(|_| node == op.node).map(Fact::Constant));
            }
            self.facts.extend(op.types(graph[node].results()).map(Fact::Result));
        }
    }
}
