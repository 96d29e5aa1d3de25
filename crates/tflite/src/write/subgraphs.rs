//! Flattens functions and regions into subgraphs, which see nothing of one another.

use indexmap::IndexSet;
use litemill_ir::{Block, Foreign, Function, Graph, Module, Node, Op, Result, Value, bail, error};
use litemill_tensor::Tensor;
use rustc_hash::FxBuildHasher;

use crate::builtins::{BLANK, Builtin, CONSTANT, NO_VALUE, WHILE};

type Values = IndexSet<Value, FxBuildHasher>;

pub struct Subgraph<'m> {
    pub function: &'m Function,
    /// Whether this is the function's own body, and not a region in it.
    pub is_body: bool,
    /// The value that each tensor holds.
    pub tensors: Vec<Value>,
    pub inputs: Vec<i32>,
    pub outputs: Vec<i32>,
    pub operators: Vec<Operator<'m>>,
}

pub struct Operator<'m> {
    pub builtin: &'static Builtin,
    pub op: &'m Foreign,
    pub node: Node,
    pub inputs: Vec<i32>,
    pub outputs: Vec<i32>,
    /// The subgraph of each region.
    pub regions: Vec<usize>,
}

/// The value of a tensor that is a constant.
pub fn constant(graph: &Graph, value: Value) -> Option<Tensor> {
    match &graph[graph[value].node()?].op {
        Op::Foreign(op) if op.name == CONSTANT => op.attrs.get("value").ok(),
        _ => None,
    }
}

/// The bodies of the functions, in their order, and then all regions.
pub fn collect(module: &Module) -> Result<Vec<Subgraph<'_>>> {
    let mut queue = Vec::from_iter(module.functions.iter().map(|function| Pending {
        function,
        block: Graph::ENTRY,
        captures: Vec::new(),
        returns_captures: false,
    }));
    let mut subgraphs = Vec::new();
    while let Some(next) = queue.get(subgraphs.len()).cloned() {
        subgraphs.push(next.flatten(&mut queue)?);
    }
    Ok(subgraphs)
}

#[derive(Clone)]
struct Pending<'m> {
    function: &'m Function,
    block: Block,
    /// Values from outside, which become more inputs.
    captures: Vec<Value>,
    /// A loop's body must hand them on.
    returns_captures: bool,
}

impl<'m> Pending<'m> {
    fn flatten(&self, queue: &mut Vec<Pending<'m>>) -> Result<Subgraph<'m>> {
        let (function, graph) = (self.function, &self.function.graph);
        let mut tensors = Values::default();
        let is_omitted = |value: Value| graph[value].node().is_some_and(|node| graph[node].op.name() == NO_VALUE);
        let mut index = |value| if is_omitted(value) { -1 } else { tensors.insert_full(value).0 as i32 };
        let mut indices = |groups: [&[Value]; 2]| Vec::from_iter(groups.concat().into_iter().map(&mut index));
        let inputs = indices([graph[self.block].arguments(), &self.captures]);
        let (mut operators, mut passed_on) = (Vec::new(), Vec::new());
        for node in graph.nodes(self.block).filter(|&node| Some(node) != graph[self.block].last()) {
            let data = &graph[node];
            let Op::Foreign(op) = &data.op else { bail!("{} was not lowered", data.op.name()) };
            if [CONSTANT, BLANK, NO_VALUE].contains(&op.name.as_str()) {
                continue;
            }
            let builtin =
                Builtin::named(&op.name).ok_or_else(|| error!("{} cannot be written", op.name).at(&data.loc))?;
            let (captures, is_loop) = (captures(graph, node), *builtin == WHILE);
            let regions = data.regions().iter().enumerate().map(|(index, &block)| {
                queue.push(Pending {
                    function,
                    block,
                    captures: captures.clone(),
                    returns_captures: is_loop && index == 1,
                });
                queue.len() - 1
            });
            let (regions, inputs) = (regions.collect(), indices([data.operands(), &captures]));
            if is_loop {
                passed_on.push((operators.len(), captures));
            }
            operators.push(Operator { builtin, op, node, inputs, outputs: indices([data.results(), &[]]), regions });
        }
        let outputs = indices([graph.yielded(self.block), if self.returns_captures { &self.captures } else { &[] }]);
        // A loop has an output for each input. Nothing reads those of its captures.
        let mut tensors = Vec::from_iter(tensors);
        for (operator, captures) in passed_on {
            operators[operator].outputs.extend((tensors.len() as i32..).take(captures.len()));
            tensors.extend(captures);
        }
        Ok(Subgraph { function, is_body: self.block == Graph::ENTRY, tensors, inputs, outputs, operators })
    }
}

/// What a node's regions use from outside them. A constant is not among that: each subgraph has its own.
fn captures(graph: &Graph, node: Node) -> Vec<Value> {
    let inner = Vec::from_iter(graph[node].regions().iter().flat_map(|&region| graph.walk(region)));
    let blocks = inner.iter().chain([&node]).flat_map(|&node| graph[node].regions());
    let defined: Values = blocks
        .flat_map(|&block| graph[block].arguments())
        .chain(inner.iter().flat_map(|&node| graph[node].results()))
        .copied()
        .collect();
    let used = inner.iter().flat_map(|&node| graph[node].operands()).copied();
    used.filter(|value| !defined.contains(value) && constant(graph, *value).is_none())
        .collect::<Values>()
        .into_iter()
        .collect()
}
