//! Turns variables into arguments and results, since StableHLO keeps nothing from one call to the next.
//!
//! Every function takes all the variables after its own inputs, and returns them after its own outputs.

use std::cell::RefCell;

use litemill_ir::{Function, Graph, Loc, Module, Op, Place, Signature, Site, Translate, Value, rebuild};

use super::layout::constant;
use super::prelude::*;

/// The function that returns what the variables hold at first.
pub const INITIAL_STATE: &str = "mill.initial_state";

/// What the variables are called among a function's inputs and outputs.
fn names(module: &Module) -> impl Iterator<Item = SmolStr> {
    module.variables.iter().map(|variable| format_smolstr!("state:{}", variable.name))
}

pub(super) fn initial(module: &Module) -> Option<Function> {
    module.variables.first()?;
    let b = Builder::default();
    b.ret(&Vec::from_iter(module.variables.iter().map(|variable| constant(&b, &variable.initial))));
    let signature = Signature { outputs: names(module).collect(), ..Signature::default() };
    Some(Function { name: INITIAL_STATE.into(), signature: Some(signature), graph: b.finish(), ..Function::default() })
}

pub(super) fn make_explicit(module: &Module, function: &Function) -> Result<Function> {
    let mut function = Function { attrs: Attrs::default(), ..function.clone() };
    let graph = &mut function.graph;
    let (Some(first), Some(last)) = (graph.nodes(Graph::ENTRY).next(), graph[Graph::ENTRY].last()) else {
        bail!("the function '{}' has no body", function.name)
    };
    let mut results = graph[last].operands().to_vec();
    for variable in &module.variables {
        let (name, ty) = (|| variable.name.clone(), variable.ty.without_symbols());
        let (write, read) = (Write { variable: name() }, Read { variable: name(), ty: ty.clone() });
        let argument = graph.add_argument(Graph::ENTRY, ty.clone());
        graph.add_node(Place::Before(first), write.into(), &[argument], [], &[], Loc::Name(name()));
        let read = graph.add_node(Place::Before(last), read.into(), &[], [ty], &[], Loc::Name(name()));
        results.extend(graph[read].results());
    }
    graph.set_operands(last, &results);
    if let Some(signature) = &mut function.signature {
        signature.inputs.extend(names(module));
        signature.outputs.extend(names(module));
    }
    let state = State { module, values: vec![None; module.variables.len()].into() };
    Ok(function.with_graph(rebuild(module, &function, &state)?.finish()))
}

/// What each variable holds at the node that is being rebuilt.
struct State<'m> {
    module: &'m Module,
    values: RefCell<Vec<Option<Value>>>,
}

impl Translate for State<'_> {
    fn translate<'b>(&self, site: &Site<'_, 'b>) -> Option<Result<Vec<Val<'b>>>> {
        let slot = |name: &SmolStr| self.module.variables.iter().position(|variable| variable.name == *name);
        Some(match site.op {
            Op::Read(op) => Ok(vec![site.b.val(self.values.borrow()[slot(&op.variable)?]?)]),
            Op::Write(op) => {
                self.values.borrow_mut()[slot(&op.variable)?] = Some(site.operands[0].id());
                Ok(Vec::new())
            }
            Op::If(_) => {
                let before = self.with(site.b, &[]);
                let side = |region| self.region(site, region, &before);
                site.b.branch(site.operands[0], || side(0), || side(1)).map(|all| self.take(&all))
            }
            Op::While(_) => self.repeat(site).map(|all| self.take(&all)),
            _ => return None,
        })
    }
}

/// Branches and loops carry all the variables after their own values. The builder drops those that do not change.
impl State<'_> {
    fn with<'b>(&self, b: &'b Builder, own: &[Val<'b>]) -> Vec<Val<'b>> {
        own.iter().copied().chain(self.values.borrow().iter().flatten().map(|&value| b.val(value))).collect()
    }

    /// Sets the variables to the last of these values, and gives the others.
    fn take<'b>(&self, all: &[Val<'b>]) -> Vec<Val<'b>> {
        let (own, state) = all.split_at(all.len() - self.module.variables.len());
        self.values.replace(state.iter().map(|value| Some(value.id())).collect());
        own.to_vec()
    }

    fn region<'b>(&self, site: &Site<'_, 'b>, index: usize, all: &[Val<'b>]) -> Result<Vec<Val<'b>>> {
        Ok(self.with(site.b, &site.region(index, &self.take(all))?))
    }

    fn repeat<'b>(&self, site: &Site<'_, 'b>) -> Result<Vec<Val<'b>>> {
        let (b, (graph, node), initial) = (site.b, site.source(), self.with(site.b, site.operands));
        let (test, body) = (|all: &[_]| self.region(site, 0, all), |all: &[_]| self.region(site, 1, all));
        if !graph.walk(graph[node].regions()[0]).into_iter().any(|node| matches!(graph[node].op, Op::Write(_))) {
            return b.while_loop(&initial, |all| Ok(test(all)?[0]), body);
        }
        // A test cannot hand on what it writes. So it runs before the loop and after each step, which carry its answer.
        let tested = |all: &[Val<'b>]| Ok(self.with(b, &[&test(all)?[..1], &all[..site.operands.len()]].concat()));
        Ok(b.while_loop(&tested(&initial)?, |all| Ok(all[0]), |all| tested(&body(&all[1..])?))?.split_off(1))
    }
}
