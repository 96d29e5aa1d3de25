//! Checks that a module is well formed: run on what is parsed, and in tests after every pass.

mod blocks;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::infer::{Facts, RegionType};
use crate::ops::{Const, Terminator};
use crate::{Attr, BLOCKS, Block, Dim, FUNCTION_TYPE, Foreign, Function, Graph, Infer, Module, Node, Op, Result, Type};
use crate::{Value, ensure, error};

/// How many functions are worth a thread.
const MIN_FUNCTIONS: usize = 256;

pub fn verify(module: &Module) -> Result<()> {
    verify_structure(module).and_then(|()| verify_returns(module))
}

/// All that must hold before a module is looked into.
pub fn verify_structure(module: &Module) -> Result<()> {
    let mut functions = FxHashMap::default();
    for function in &module.functions {
        if functions.insert(function.name.as_str(), function).is_some() {
            return Err(error!("two functions are named '{}'", function.name).at(&function.loc));
        }
    }
    let mistake = module.functions.par_iter().with_min_len(MIN_FUNCTIONS).find_map_first(|function| {
        let (graph, visible) = (&function.graph, vec![false; function.graph.value_count()]);
        let mut verifier = Verifier { module, functions: &functions, graph, visible, owner: None };
        verifier.block(Graph::ENTRY).and_then(|()| interface(function)).err().map(|error| error.at(&function.loc))
    });
    mistake.map_or_else(|| module.modules.iter().try_for_each(verify_structure), Err)
}

/// Checks that each function returns what it declares. MLIR reports a mistake in an op before one of these.
pub fn verify_returns(module: &Module) -> Result<()> {
    for Function { attrs, graph, .. } in &module.functions {
        if let Some((declared, last)) = attrs.find(FUNCTION_TYPE).zip(graph[Graph::ENTRY].last()) {
            let (declared, last): (Vec<Type>, _) = (declared.read(FUNCTION_TYPE)?, &graph[last]);
            same_types(graph, last.operands(), declared.iter(), "the function returns")
                .map_err(|error| error.at(&last.loc))?;
        }
    }
    module.modules.iter().try_for_each(verify_returns)
}

fn interface(function: &Function) -> Result<()> {
    let (name, graph) = (&function.name, &function.graph);
    if let Some(last) = graph[Graph::ENTRY].last().filter(|&last| graph[last].op.name() != Terminator::Return.keyword())
    {
        return Err(error!("the function '{name}' does not end in a return").at(&graph[last].loc));
    }
    if let Some(signature) = &function.signature {
        let counts = (function.input_types().len(), function.output_types().len());
        let named = (signature.inputs.len(), signature.outputs.len());
        ensure!(counts == named, "'{name}' has {counts:?} inputs and outputs, but names for {named:?}");
    }
    Ok(())
}

/// Types with symbols need only be compatible, since each function has symbols of its own.
fn same_types<'t>(
    graph: &Graph,
    values: &[Value],
    declared: impl ExactSizeIterator<Item = &'t Type>,
    what: &str,
) -> Result<()> {
    ensure!(values.len() == declared.len(), "{what} {} values, but {} are declared", values.len(), declared.len());
    values.iter().map(|&value| &graph[value].ty).zip(declared).try_for_each(|(own, declared)| {
        let has_symbols = || own.dims().chain(declared.dims()).any(|dim| matches!(dim, Dim::Sum(_)));
        let is_same = own == declared || has_symbols() && own.is_compatible(declared);
        ensure!(is_same, "{what} {own}, but {declared} is declared");
        Ok(())
    })
}

struct Verifier<'a> {
    module: &'a Module,
    functions: &'a FxHashMap<&'a str, &'a Function>,
    graph: &'a Graph,
    visible: Vec<bool>,
    /// The node whose region is being checked.
    owner: Option<Node>,
}

impl Verifier<'_> {
    fn show(&mut self, values: &[Value], visible: bool) {
        values.iter().for_each(|value| self.visible[value.index()] = visible);
    }

    /// Shows or hides all that a block defines.
    fn show_block(&mut self, block: Block, visible: bool) {
        let graph = self.graph;
        self.show(graph[block].arguments(), visible);
        graph.nodes(block).for_each(|node| self.show(graph[node].results(), visible));
    }

    fn block(&mut self, block: Block) -> Result<()> {
        let graph = self.graph;
        self.show(graph[block].arguments(), true);
        for node in graph.nodes(block) {
            self.node(node, graph[block].last() == Some(node)).map_err(|error| error.at(&graph[node].loc))?;
            self.show(graph[node].results(), true);
        }
        if block != Graph::ENTRY {
            self.show_block(block, false);
        }
        Ok(())
    }

    fn call(&self, node: Node, call: &Foreign) -> Result<()> {
        let Some(Attr::Function(name)) = call.attrs.find("callee") else {
            return Err(error!("a call must name a function"));
        };
        let callee = self.functions.get(name.as_str()).ok_or_else(|| error!("there is no function '{name}'"))?;
        same_types(self.graph, self.graph[node].operands(), callee.input_types(), "the call passes")?;
        match callee.attrs.find(FUNCTION_TYPE) {
            // The callee is at fault, and will be reported.
            Some(_) => Ok(()),
            None => same_types(self.graph, self.graph[node].results(), callee.output_types(), "the call gives"),
        }
    }

    fn node(&mut self, node: Node, is_last: bool) -> Result<()> {
        let (graph, data) = (self.graph, &self.graph[node]);
        let name = data.op.name();
        let defined = data.operands().iter().all(|operand| self.visible[operand.index()]);
        ensure!(defined, "an operand of {name} is not defined before it");
        match &data.op {
            Op::Foreign(_) if name == BLOCKS => return self.blocks(node),
            // The functions of a module within a function are not known.
            Op::Foreign(_) if name == "builtin.module" => return Ok(()),
            Op::Foreign(call) if name == "func.call" => self.call(node, call)?,
            _ => (),
        }
        let outer = self.owner.replace(node);
        data.regions().iter().try_for_each(|&region| self.block(region))?;
        self.owner = outer;
        let Some(core) = data.op.core() else { return Ok(()) };

        ensure!(is_last || !matches!(data.op, Op::Terminator(_)), "{name} must end its block");
        ensure!(data.regions().is_empty() || matches!(data.op, Op::If(_) | Op::While(_)), "{name} has no regions");
        let yields =
            |&region: &Block| graph[region].last().is_some_and(|last| graph[last].op == Terminator::Yield.into());
        ensure!(data.regions().iter().all(yields), "each region of {name} must end in mill.yield");
        if let Op::Read(crate::ops::Read { variable, .. }) | Op::Write(crate::ops::Write { variable }) = &data.op {
            ensure!(self.module.variable(variable).is_some(), "there is no variable '{variable}'");
        }

        let operands = Vec::from_iter(data.operands().iter().map(|&operand| graph[operand].ty.without_symbols()));
        let regions: Vec<_> = data.regions().iter().map(|&region| RegionType::of(graph, region)).collect();
        let facts = Constants { graph, operands: data.operands() };
        let inferred = core.infer(&Infer { operands: &operands, regions: &regions, facts: &facts })?;
        ensure!(inferred.len() == data.results().len(), "{name} has {} results", inferred.len());
        for (inferred, declared) in inferred.iter().zip(data.results().iter().map(|&result| &graph[result].ty)) {
            ensure!(inferred.is_compatible(declared), "{name} gives {inferred}, not {declared}");
        }
        Ok(())
    }
}

struct Constants<'a> {
    graph: &'a Graph,
    operands: &'a [Value],
}

impl Facts for Constants<'_> {
    fn integers(&self, operand: usize, count: usize, _: bool) -> Vec<Dim> {
        match self.graph[self.operands[operand]].node().map(|node| &self.graph[node].op) {
            Some(Op::Const(Const { value })) => value.values::<i64>().iter().map(Dim::from).collect(),
            _ => vec![Dim::Unknown; count],
        }
    }
}
