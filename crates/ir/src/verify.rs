//! Checks that a module is well formed: run on what is parsed, and in tests after every pass.

use crate::infer::{Facts, RegionType};
use crate::ops::{Const, Terminator};
use crate::{Block, Dim, Graph, Infer, Module, Node, Op, Result, Value, ensure};

pub fn verify(module: &Module) -> Result<()> {
    for (index, function) in module.functions.iter().enumerate() {
        let (name, graph) = (&function.name, &function.graph);
        ensure!(module.functions[..index].iter().all(|other| other.name != *name), "two functions are named '{name}'");
        let returns = graph[Graph::ENTRY].last().is_none_or(|last| graph[last].op == Terminator::Return.into());
        ensure!(returns, "the function '{name}' does not end in a return");
        if let Some(signature) = &function.signature {
            let counts = (function.input_types().len(), function.output_types().len());
            let named = (signature.inputs.len(), signature.outputs.len());
            ensure!(counts == named, "'{name}' has {counts:?} inputs and outputs, but names for {named:?}");
        }
        Verifier { module, graph, visible: vec![false; graph.value_count()] }.block(Graph::ENTRY)?;
    }
    Ok(())
}

struct Verifier<'a> {
    module: &'a Module,
    graph: &'a Graph,
    visible: Vec<bool>,
}

impl Verifier<'_> {
    fn show(&mut self, values: &[Value], visible: bool) {
        values.iter().for_each(|value| self.visible[value.index()] = visible);
    }

    fn block(&mut self, block: Block) -> Result<()> {
        let graph = self.graph;
        self.show(graph[block].arguments(), true);
        for node in graph.nodes(block) {
            self.node(node, graph[block].last() == Some(node)).map_err(|error| error.at(&graph[node].loc))?;
            self.show(graph[node].results(), true);
        }
        self.show(graph[block].arguments(), false);
        graph.nodes(block).for_each(|node| self.show(graph[node].results(), false));
        Ok(())
    }

    fn node(&mut self, node: Node, is_last: bool) -> Result<()> {
        let (graph, data) = (self.graph, &self.graph[node]);
        let name = data.op.name();
        let defined = data.operands().iter().all(|operand| self.visible[operand.index()]);
        ensure!(defined, "an operand of {name} is not defined before it");
        data.regions().iter().try_for_each(|&region| self.block(region))?;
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
