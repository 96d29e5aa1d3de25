//! Gives each value the most precise type that the lifts can show.

use litemill_ir::{Dialects, Dim, Function, Graph, Module, Node, Op, Result, Supposing, Type, Value};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::calls::CallGraph;
use super::editor::Editor;
use super::facts::{Facts, Goal, Observer};

const CALL: &str = "func.call";

/// A function that is only ever run by other ops takes the types that they give it, as in TensorFlow. Sizes get
/// bounds only if `with_bounds`: most tools take them for a foreign encoding.
pub fn infer_shapes(module: &mut Module, dialects: Dialects, lifts: &dyn Supposing, with_bounds: bool) -> Result<()> {
    let calls = CallGraph::of(module);
    let facts = observe(module, &calls, dialects, lifts)?;
    let nodes = module.functions.iter().flat_map(|own| own.graph.nodes_since(0).map(|node| &own.graph[node].op));
    let Some(usual) = nodes.max_by_key(|op| dialects.of(op).is_lenient).cloned() else { return Ok(()) };
    let mut signatures = FxHashMap::from_iter(module.functions.iter().map(|own| (own.name.clone(), Types::of(own))));
    let cyclic = calls.in_cycles.iter().map(|&number| (number, true));
    // Callees come first, since a `func.call` must have just the types of its function.
    for (number, is_cyclic) in cyclic.chain(calls.callers_first.iter().rev().map(|&number| (number, false))) {
        let is_pinned = is_cyclic
            || calls.users[number].iter().any(|&(caller, node)| {
                let op = &module.functions[caller].graph[node].op;
                !dialects.role(op).is_control() || op.name() == CALL && !facts.ran.contains_key(&(caller, node))
            });
        let function = &mut module.functions[number];
        if !function.has_blocks() {
            let editor = Editor { graph: &mut function.graph, dialects };
            let (facts, signatures, usual) = (&facts, &signatures, &usual);
            Refiner { editor, facts, signatures, number, is_pinned, with_bounds, usual }.run();
        }
        signatures.insert(function.name.clone(), Types::of(function));
    }
    Ok(())
}

struct Types {
    inputs: Vec<Type>,
    outputs: Vec<Type>,
}

impl Types {
    fn of(function: &Function) -> Types {
        Types { inputs: function.input_types().cloned().collect(), outputs: function.output_types().cloned().collect() }
    }
}

fn observe(module: &Module, calls: &CallGraph, dialects: Dialects, lifts: &dyn Supposing) -> Result<Facts> {
    let observer = Observer::new(module, dialects, lifts, Goal::Types);
    for &number in &calls.callers_first {
        let facts = observer.facts.borrow();
        let is_covered = |user| {
            facts.ran.get(user).is_some_and(|ran| ran.contains(&(number, Graph::ENTRY))) && !facts.failed.contains(user)
        };
        let is_closed = !calls.users[number].is_empty() && calls.users[number].iter().all(is_covered);
        drop(facts);
        if !is_closed {
            observer.observe(number)?;
        }
    }
    calls.in_cycles.iter().try_for_each(|&number| observer.observe(number))?;
    Ok(observer.facts.into_inner())
}

struct Refiner<'a> {
    editor: Editor<'a>,
    facts: &'a Facts,
    signatures: &'a FxHashMap<SmolStr, Types>,
    number: usize,
    /// Whether something other than a call needs the function's results as they are declared.
    is_pinned: bool,
    with_bounds: bool,
    /// An op of the module's main dialect.
    usual: &'a Op,
}

impl Refiner<'_> {
    fn run(&mut self) {
        let graph = &*self.editor.graph;
        let nodes = graph.walk(Graph::ENTRY);
        let mut values = graph[Graph::ENTRY].arguments().to_vec();
        // Whether the last node of each block may be given more precise types.
        let mut ends = FxHashMap::from_iter(graph[Graph::ENTRY].last().map(|last| (last, !self.is_pinned)));
        for &node in nodes.iter().filter(|&&node| self.editor.is_lenient(node) || graph[node].op.name() == CALL) {
            values.extend(graph[node].results());
            let is_control = self.editor.dialects.role(&graph[node].op).is_control();
            if is_control && !self.facts.failed.contains(&(self.number, node)) {
                for &region in graph[node].regions() {
                    values.extend(graph[region].arguments());
                    ends.extend(graph[region].last().map(|last| (last, true)));
                }
            }
        }
        let stated = FxHashMap::from_iter(values.into_iter().filter_map(|value| Some((value, self.refine(value)?))));
        for node in nodes {
            if self.editor.graph[node].op.name() == CALL {
                self.match_callee(node);
            } else if !self.editor.is_lenient(node) && ends.get(&node) != Some(&true) {
                self.cast_operands(node, |_, operand| stated.get(&operand));
            }
        }
    }

    /// Gives each operand the type that `wanted` answers with, for its position and itself.
    fn cast_operands<'t>(&mut self, node: Node, wanted: impl Fn(usize, Value) -> Option<&'t Type>) {
        let mut operands = self.editor.graph[node].operands().to_vec();
        for (index, operand) in operands.iter_mut().enumerate() {
            let Some(ty) = wanted(index, *operand) else { continue };
            let producer = self.editor.graph[*operand].node().filter(|&producer| self.editor.is_lenient(producer));
            if producer.is_some_and(|own| self.editor.is_cast(own)) && self.editor.graph[*operand].users().len() == 1 {
                self.editor.graph[*operand].ty = ty.clone();
            }
            let like = producer.map_or(self.usual, |producer| &self.editor.graph[producer].op).clone();
            *operand = self.editor.cast(*operand, ty, node, &like);
        }
        self.editor.graph.set_operands(node, &operands);
    }

    /// A function with several calls has the types that suit all.
    fn match_callee(&mut self, call: Node) -> Option<()> {
        let callee = self.signatures.get(self.editor.dialects.callee(&self.editor.graph[call].op)?)?;
        self.cast_operands(call, |index, _| callee.inputs.get(index));
        let next = self.editor.graph[call].next()?;
        for (result, ty) in self.editor.graph[call].results().to_vec().into_iter().zip(&callee.outputs) {
            let own = std::mem::replace(&mut self.editor.graph[result].ty, ty.clone());
            if self.editor.graph[result].users().all(|user| self.editor.is_cast(user)) {
                continue;
            }
            let cast = self.editor.cast(result, &own, next, self.usual);
            if let Some(caster) = self.editor.graph[cast].node().filter(|_| cast != result) {
                self.editor.graph.replace_uses_if(result, cast, |user| user != caster);
            }
        }
        Some(())
    }

    /// Gives the type that the value had, if it has another now.
    fn refine(&mut self, value: Value) -> Option<Type> {
        let found = &self.facts.values.get(&(self.number, value))?.ty;
        let found = if self.with_bounds { found.clone() } else { found.without_symbols() };
        let ty = &mut self.editor.graph[value].ty;
        // A size with a name says more than its bound.
        let named = |axis: usize, dim: &Dim| match ty.shape().map(|shape| &shape[axis]) {
            Some(own @ Dim::Sum(_)) if dim.as_const().is_none() && own.as_bound().is_none() => own.clone(),
            _ => dim.clone(),
        };
        // A fact has all that the text declares, unless that is disputed.
        let is_disputed = found.element_name().is_some() && found.shape().is_none();
        let both = if is_disputed { found } else { ty.meet(&found)?.map_dims(named) };
        (both != *ty).then(|| std::mem::replace(ty, both))
    }
}
