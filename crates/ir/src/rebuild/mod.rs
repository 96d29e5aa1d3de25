//! Copying a function through the builder, which infers every type anew, folds what it can and inlines every call.
//!
//! A [`Translate`] may put something else in the place of any node. That is how foreign ops are lifted into the core.
//! A node that cannot be built stays as a foreign op that carries the reason, so that all can be reported together.

mod probe;
mod trace;

use std::cell::RefCell;

use smol_str::SmolStr;

use crate::{
    Attr, Attrs, Block, Builder, Error, Foreign, Function, Graph, Loc, Module, Node, Op, Result, Type, Val, Value,
};
use crate::{bail, ensure, error};
pub use probe::probe;
pub use trace::{Step, Traces, Visit};

const MAX_CALL_DEPTH: usize = 100;

/// Inlining can multiply a small file without bound.
pub const MAX_NODES: usize = 5_000_000;

const REASON: &str = "mill.refused";

pub trait Translate {
    /// Builds what stands for a node. With no answer, a core op is kept and a foreign one is refused.
    fn translate<'b>(&self, site: &Site<'_, 'b>) -> Option<Result<Vec<Val<'b>>>>;

    /// Where to record what each node becomes, if anywhere.
    fn traces(&self) -> Option<&Traces> {
        None
    }

    /// Hears that a block is about to be rebuilt.
    fn entered(&self, _function: &Function, _block: Block) {}

    /// Hears what a value has become, and may put another in its place.
    fn bound<'b>(&self, _function: &Function, _old: Value, new: Val<'b>) -> Val<'b> {
        new
    }
}

/// Changes nothing.
impl Translate for () {
    fn translate<'b>(&self, _: &Site<'_, 'b>) -> Option<Result<Vec<Val<'b>>>> {
        None
    }
}

/// Asks the first, and then the second.
impl<A: Translate, B: Translate> Translate for (A, B) {
    fn translate<'b>(&self, site: &Site<'_, 'b>) -> Option<Result<Vec<Val<'b>>>> {
        self.0.translate(site).or_else(|| self.1.translate(site))
    }

    fn traces(&self) -> Option<&Traces> {
        self.0.traces().or(self.1.traces())
    }
}

/// A node being rebuilt.
pub struct Site<'a, 'b> {
    pub b: &'b Builder,
    pub op: &'a Op,
    /// As they are in the new graph.
    pub operands: &'a [Val<'b>],
    node: Node,
    frame: &'a Frame<'a, 'b>,
}

/// One inlined call.
struct Frame<'a, 'b> {
    b: &'b Builder,
    module: &'a Module,
    translate: &'a dyn Translate,
    function: &'a Function,
    caller: Option<&'a Frame<'a, 'b>>,
    values: RefCell<Vec<Option<Val<'b>>>>,
    /// While tracing, the blocks that the node in hand has inlined so far.
    visits: RefCell<Vec<Visit>>,
}

/// Rebuilds a function of `module`. The builder stays open, for passes that work in place.
pub fn rebuild(module: &Module, function: &Function, translate: &dyn Translate) -> Result<Builder> {
    let b = Builder::default();
    b.attempt(|| {
        let inputs = b.inputs(function.input_types().cloned());
        let frame = Frame::new(&b, module, translate, function, None);
        b.ret(&frame.block(Graph::ENTRY, &inputs)?);
        if let Some((traces, visit)) = translate.traces().zip(frame.visits.take().pop()) {
            traces.lock().insert(function.name.clone(), visit);
        }
        Ok(())
    })?;
    Ok(b)
}

impl<'a, 'b> Frame<'a, 'b> {
    fn new(
        b: &'b Builder,
        module: &'a Module,
        translate: &'a dyn Translate,
        function: &'a Function,
        caller: Option<&'a Frame<'a, 'b>>,
    ) -> Self {
        Frame { b, module, translate, function, caller, values: RefCell::default(), visits: RefCell::default() }
    }

    fn bind(&self, old: &[Value], new: &[Val<'b>]) {
        let mut values = self.values.borrow_mut();
        values.resize(self.function.graph.value_count(), None);
        old.iter()
            .zip(new)
            .for_each(|(old, new)| values[old.index()] = Some(self.translate.bound(self.function, *old, *new)));
    }

    fn look_up(&self, old: &[Value]) -> Result<Vec<Val<'b>>> {
        let found: Option<_> = old.iter().map(|value| *self.values.borrow().get(value.index())?).collect();
        found.ok_or_else(|| error!("a value is used before it is defined"))
    }

    /// Rebuilds all nodes of a block but the last, and gives that one's operands.
    fn block(&self, block: Block, arguments: &[Val<'b>]) -> Result<Vec<Val<'b>>> {
        let (graph, name) = (&self.function.graph, &self.function.name);
        let expected = graph[block].arguments();
        ensure!(
            expected.len() == arguments.len(),
            "'{name}' takes {} arguments, not {}",
            expected.len(),
            arguments.len()
        );
        ensure!(
            self.b.graph().node_count() < MAX_NODES,
            "the model has more than {MAX_NODES} ops once calls are inlined"
        );
        self.translate.entered(self.function, block);
        self.bind(expected, arguments);
        let (is_traced, mut steps) = (self.translate.traces().is_some(), Vec::new());
        let ids = |values: &[Val]| values.iter().map(|value| value.id()).collect();
        for node in graph.nodes(block).filter(|&node| Some(node) != graph[block].last()) {
            let data = &graph[node];
            let operands = self.look_up(data.operands()).map_err(|error| error.at(&data.loc))?;
            let site = Site { b: self.b, op: &data.op, operands: &operands, node, frame: self };
            let outer = self.b.set_loc(data.loc.clone());
            let (first_node, first_visit) = (self.b.graph().node_count(), self.visits.borrow().len());
            let built = self.b.attempt(|| site.lift(self.translate));
            let refusal = built.as_ref().err().filter(|_| is_traced).cloned();
            let results = built.or_else(|reason| site.refuse(reason))?;
            self.b.set_loc(outer);
            self.bind(data.results(), &results);
            if is_traced {
                let visits = self.visits.borrow_mut().split_off(first_visit);
                let built = first_node..self.b.graph().node_count();
                steps.push(Step { built, operands: ids(&operands), results: ids(&results), refusal, visits });
            }
        }
        let results = self.look_up(graph.yielded(block))?;
        if is_traced {
            let function = (block == Graph::ENTRY).then(|| self.function.clone());
            let holder = self.caller.filter(|_| function.is_some()).unwrap_or(self);
            let arguments = arguments.iter().map(|argument| (argument.id(), argument.ty())).collect();
            holder.visits.borrow_mut().push(Visit { function, block, arguments, steps, yielded: ids(&results) });
        }
        Ok(results)
    }
}

const UNSUPPORTED: &str = "this op is not supported";

impl<'a, 'b> Site<'a, 'b> {
    pub fn module(&self) -> &'a Module {
        self.frame.module
    }

    /// The types that the results had in the old graph.
    pub fn declared(&self) -> impl ExactSizeIterator<Item = &'a Type> + use<'a> {
        let graph = &self.frame.function.graph;
        graph[self.node].results().iter().map(|&result| &graph[result].ty)
    }

    /// The node, and the graph that it is in.
    pub fn source(&self) -> (&'a Graph, Node) {
        (&self.frame.function.graph, self.node)
    }

    /// What an earlier value of the old graph has become.
    pub fn rebuilt(&self, value: Value) -> Result<Val<'b>> {
        self.frame.look_up(&[value]).map(|values| values[0])
    }

    /// Inlines a function of the module.
    pub fn call(&self, name: &str, arguments: &[Val<'b>]) -> Result<Vec<Val<'b>>> {
        let module = self.frame.module;
        self.call_in(module, module.function(name).ok_or_else(|| error!("there is no function '{name}'"))?, arguments)
    }

    /// Inlines a function of any module, such as one that an attribute holds.
    pub fn call_in(&self, module: &Module, function: &Function, arguments: &[Val<'b>]) -> Result<Vec<Val<'b>>> {
        let Frame { b, translate, .. } = *self.frame;
        let callers = || std::iter::successors(Some(self.frame), |frame| frame.caller);
        let is_new = callers().all(|frame| !std::ptr::eq(frame.function, function));
        ensure!(!function.is_declaration(), "the function '{}' has no body", function.name);
        ensure!(is_new, "the function '{}' calls itself", function.name);
        ensure!(callers().count() < MAX_CALL_DEPTH, "calls are nested more than {MAX_CALL_DEPTH} deep");
        Frame::new(b, module, translate, function, Some(self.frame)).block(Graph::ENTRY, arguments)
    }

    /// Inlines one of the node's regions.
    pub fn region(&self, index: usize, arguments: &[Val<'b>]) -> Result<Vec<Val<'b>>> {
        let region = self.frame.function.graph[self.node].regions().get(index);
        self.frame.block(*region.ok_or_else(|| error!("region {index} is missing"))?, arguments)
    }

    /// Builds the loop whose test is the node's first region, and whose body is its second.
    pub fn while_loop(&self, initial: &[Val<'b>]) -> Result<Vec<Val<'b>>> {
        let test = |state: &[Val<'b>]| self.region(0, state)?.pop().ok_or_else(|| error!("the test has no result"));
        self.b.while_loop(initial, test, |state| self.region(1, state))
    }

    /// Builds what the node would stand for if it were another op, of any dialect, with results of the same types.
    pub fn delegate(&self, name: SmolStr, attrs: Attrs, operands: &[Val<'b>]) -> Result<Vec<Val<'b>>> {
        let op = Foreign { name, attrs, effect: self.op.effect() }.into();
        let site = Site { op: &op, operands, ..*self };
        self.frame.translate.translate(&site).unwrap_or_else(|| Err(error!(Unsupported: "{UNSUPPORTED}")))
    }

    /// The same node, on other operands.
    pub fn with_operands<'c>(&'c self, operands: &'c [Val<'b>]) -> Site<'c, 'b> {
        Site { operands, ..*self }
    }

    /// Copies a foreign node as it is, with results of the given types. Its regions are rebuilt.
    pub fn keep(&self, results: Vec<Type>) -> Result<Vec<Val<'b>>> {
        self.copy_as(self.as_foreign(), results)
    }

    /// Builds the same core op on other operands.
    pub fn repeat(&self, operands: &[Val<'b>]) -> Result<Vec<Val<'b>>> {
        match (self.op, operands) {
            (Op::If(_), [condition]) => self.b.branch(*condition, || self.region(0, &[]), || self.region(1, &[])),
            (Op::While(_), _) => self.while_loop(operands),
            (Op::Foreign(op), _) if op.name == "func.call" => match op.attrs.find("callee") {
                Some(Attr::Function(name)) => self.call(name, operands),
                _ => bail!("the attribute 'callee' is missing"),
            },
            (Op::Foreign(op), _) => Err(Error::new(op.attrs.get::<SmolStr>(REASON).unwrap_or(UNSUPPORTED.into()))),
            (op, _) => self.b.emit_all(op.clone(), operands),
        }
    }

    /// Whether the op is not the node's own, but one that its lift has asked for.
    pub fn is_delegated(&self) -> bool {
        !std::ptr::eq(self.op, &self.frame.function.graph[self.node].op)
    }

    /// Builds what `translate` puts in the node's place, or else the node itself.
    pub fn lift(&self, translate: &dyn Translate) -> Result<Vec<Val<'b>>> {
        let results = translate.translate(self).unwrap_or_else(|| self.repeat(self.operands))?;
        let expected = self.declared().len();
        ensure!(results.len() == expected, "it has {expected} results, but should have {}", results.len());
        Ok(results)
    }

    fn as_foreign(&self) -> Foreign {
        Foreign { name: self.op.name().into(), attrs: self.op.attrs(), effect: self.op.effect() }
    }

    fn refuse(&self, reason: Error) -> Result<Vec<Val<'b>>> {
        let mut op = self.as_foreign();
        op.attrs.set(REASON, SmolStr::from(reason.message));
        self.copy_as(op, self.declared().map(Type::without_symbols).collect())
    }

    fn copy_as(&self, op: Foreign, results: Vec<Type>) -> Result<Vec<Val<'b>>> {
        let (graph, node) = self.source();
        let copy = |&region: &Block| {
            let types: Vec<Type> =
                graph[region].arguments().iter().map(|&value| graph[value].ty.without_symbols()).collect();
            let fill = |arguments: &[Val<'b>]| {
                let results = self.frame.block(region, arguments)?;
                match graph[region].last().map(|last| graph[last].op.clone()) {
                    Some(Op::Foreign(last)) => Ok(self.b.foreign(last, &results, Vec::new(), &[])),
                    Some(core) => self.b.emit_all(core, &results),
                    None => Ok(Vec::new()),
                }
            };
            Ok(self.b.region(&types, fill)?.0)
        };
        let regions = graph[node].regions().iter().map(copy).collect::<Result<Vec<_>>>()?;
        Ok(self.b.foreign(op, self.operands, results, &regions))
    }
}

/// A node that could not be converted.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub op: SmolStr,
    pub reason: String,
    pub loc: Loc,
}

impl Refusal {
    pub fn of(graph: &Graph, node: Node, reason: impl Into<String>) -> Refusal {
        Refusal { op: graph[node].op.name().into(), reason: reason.into(), loc: graph[node].loc.clone() }
    }
}

/// The nodes that [`rebuild`] could not build, without those that failed only because an earlier one did.
pub fn refusals(graph: &Graph) -> Vec<Refusal> {
    let mut tainted = vec![false; graph.value_count()];
    let mut found = Vec::new();
    for node in graph.walk(Graph::ENTRY) {
        let data = &graph[node];
        let reason = if let Op::Foreign(op) = &data.op { op.attrs.get::<SmolStr>(REASON).ok() } else { None };
        let blocked = data.operands().iter().any(|operand| tainted[operand.index()]);
        if blocked || reason.is_some() {
            let arguments = data.regions().iter().flat_map(|&region| graph[region].arguments());
            data.results().iter().chain(arguments).for_each(|value| tainted[value.index()] = true);
        }
        let lacks_rank = data.operands().iter().any(|&operand| matches!(graph[operand].ty, Type::Tensor(_, None)));
        if let Some(reason) = reason {
            let secondary = (blocked || lacks_rank) && reason != UNSUPPORTED;
            found.push((secondary, Refusal::of(graph, node, reason)));
        }
    }
    let all_secondary = found.iter().all(|(secondary, _)| *secondary);
    found.into_iter().filter(|(secondary, _)| all_secondary || !secondary).map(|(_, refusal)| refusal).collect()
}
