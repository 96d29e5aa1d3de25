//! Turns the part of a graph between some inputs and some outputs into ops of the `tf` dialect.

use litemill_ir::ops::Terminator;
use litemill_ir::{Attr, Attrs, Block, Effect, ElementType, Foreign, Graph, Loc, Place, Result, Type, Value, attrs};
use litemill_ir::{ensure, error};
use litemill_tensor::DType;
use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use super::nesting::{Nesting, Role};
use super::nodes::{Nodes, Port};
use crate::spec::Spec;

const MAX_NESTING: usize = 200;

/// Which part of a graph to take.
#[derive(Default)]
pub struct Cut {
    pub inputs: Vec<(Port, Type)>,
    pub outputs: Vec<Port>,
    /// Nodes to run for their effects.
    pub targets: Vec<usize>,
}

/// What stands for a node that gets its meaning from outside the graph: a variable's handle or an asset's path.
pub type Bindings = FxHashMap<usize, (Foreign, Type)>;

impl Cut {
    pub fn roots(&self) -> Vec<usize> {
        self.targets.iter().copied().chain(self.outputs.iter().map(|port| port.node)).collect()
    }

    pub fn feeds(&self, node: usize) -> bool {
        self.inputs.iter().any(|(port, _)| port.node == node)
    }

    pub fn needs(&self, nodes: &Nodes, node: usize) -> Result<Vec<usize>> {
        Ok(if self.feeds(node) { Vec::new() } else { nodes.inputs(node)?.nodes() })
    }
}

pub fn import(nodes: &Nodes, cut: &Cut, bindings: &Bindings) -> Result<Graph> {
    let nesting = Nesting::find(nodes, cut)?;
    let mut graph = Graph::default();
    let mut entry = Scope::new(Graph::ENTRY);
    for (port, ty) in &cut.inputs {
        let outputs = entry.outputs.entry(port.node).or_default();
        outputs.resize(outputs.len().max(port.output + 1), None);
        outputs[port.output] = Some(graph.add_argument(Graph::ENTRY, ty.clone()));
    }
    let mut importer = Importer { nodes, nesting: &nesting, bindings, graph, scopes: vec![entry], pending: 0 };
    importer.run(&cut.roots())?;
    let results = cut.outputs.iter().map(|&port| importer.read(port)).collect::<Result<Vec<_>>>()?;
    importer.graph.add_node(Place::End(Graph::ENTRY), Terminator::Return.into(), &results, [], &[], Loc::Unknown);
    Ok(importer.graph)
}

struct Importer<'a> {
    nodes: &'a Nodes<'a>,
    nesting: &'a Nesting,
    bindings: &'a Bindings,
    graph: Graph,
    /// The blocks being filled, outermost first. A node goes in the one at its own depth.
    scopes: Vec<Scope>,
    /// How many branches and loops are begun and not finished.
    pending: usize,
}

struct Scope {
    block: Block,
    outputs: FxHashMap<usize, Vec<Option<Value>>>,
}

impl Scope {
    fn new(block: Block) -> Scope {
        Scope { block, outputs: FxHashMap::default() }
    }
}

pub fn tf_op(name: &str, attrs: Attrs, effect: Effect) -> Foreign {
    Foreign { name: format_smolstr!("tf.{name}"), attrs, effect }
}

impl Importer<'_> {
    fn outputs(&self, node: usize) -> Option<&Vec<Option<Value>>> {
        self.scopes.get(self.nesting.depth(node))?.outputs.get(&node)
    }

    fn define(&mut self, node: usize, values: &[Value]) {
        self.scopes[self.nesting.depth(node)].outputs.insert(node, values.iter().copied().map(Some).collect());
    }

    /// Imports nodes, after all that they need.
    fn run(&mut self, roots: &[usize]) -> Result<()> {
        let ends_construct =
            |node| self.nesting.conditional_of.contains_key(&node) || self.nesting.loop_of.contains_key(&node);
        let needs = |node| {
            Ok(if self.outputs(node).is_some() || ends_construct(node) {
                Vec::new()
            } else {
                self.nodes.inputs(node)?.nodes()
            })
        };
        for node in self.nodes.order(roots, needs)? {
            if self.outputs(node).is_none() {
                self.node(node).map_err(|error| error.at(&self.nodes.loc(node)))?;
            }
        }
        Ok(())
    }

    fn value(&mut self, port: Port) -> Result<Value> {
        if self.outputs(port.node).is_none() {
            self.run(&[port.node])?;
        }
        let outputs = self.outputs(port.node).map_or(&[][..], Vec::as_slice);
        // An op that TensorFlow does not have is refused whichever output is used.
        let is_custom = !self.nodes.op(port.node).is_empty() && self.nodes.details(port.node)?.outputs.is_none();
        let found = outputs.get(port.output).or(outputs.first().filter(|_| is_custom)).copied().flatten();
        found.ok_or_else(|| error!("output {} is used, but is not there", port.output).at(&self.nodes.loc(port.node)))
    }

    /// The same, but what names a TF1 variable gives that variable's value.
    fn read(&mut self, port: Port) -> Result<Value> {
        let value = self.value(port)?;
        match &self.graph[value].ty {
            Type::Tensor(ElementType::Opaque(text), _) if text == REFERENCE => {
                let element = self.nodes.details(port.node)?.types().next().cloned();
                let ty = Type::Tensor(element.unwrap_or(ElementType::Plain(DType::F32)), None);
                let op = tf_op("ReadVariableOp", Attrs::default(), Effect::Read);
                Ok(self.add(op, &[value], vec![ty], &[], port.node)[0])
            }
            _ => Ok(value),
        }
    }

    /// Adds an op to the innermost block.
    fn add(
        &mut self,
        op: Foreign,
        operands: &[Value],
        types: Vec<Type>,
        regions: &[Block],
        source: usize,
    ) -> Vec<Value> {
        let place = Place::End(self.scopes[self.scopes.len() - 1].block);
        let node = self.graph.add_node(place, op.into(), operands, types, regions, self.nodes.loc(source));
        self.graph[node].results().to_vec()
    }

    fn node(&mut self, node: usize) -> Result<()> {
        let depth = self.nesting.depth(node);
        ensure!(depth < self.scopes.len(), "it is inside a branch or a loop, but is needed outside");
        // What is needed from within a region still goes in its own block, in front of the op that has the region.
        let inner = self.scopes.split_off(depth + 1);
        self.pending += 1;
        ensure!(self.pending <= MAX_NESTING, "more than {MAX_NESTING} branches and loops wait on one another");
        match (self.nesting.conditional_of.get(&node), self.nesting.loop_of.get(&node)) {
            (Some(&group), _) => self.conditional(group)?,
            (_, Some(frame)) => self.while_loop(frame)?,
            _ => {
                let results = self.single(node)?;
                self.define(node, &results);
            }
        }
        self.pending -= 1;
        self.scopes.extend(inner);
        Ok(())
    }

    fn single(&mut self, node: usize) -> Result<Vec<Value>> {
        let (nodes, name) = (self.nodes, self.nodes.op(node));
        if let Some((op, ty)) = self.bindings.get(&node) {
            return Ok(self.add(op.clone(), &[], vec![ty.clone()], &[], node));
        }
        let (spec, details) = (Spec::of(name), nodes.details(node)?);
        let mut operands = Vec::new();
        for (index, port) in nodes.inputs(node)?.data.into_iter().enumerate() {
            let as_it_is = index == 0 && spec.is_some_and(|spec| spec.takes_reference);
            operands.push(if as_it_is { self.value(port)? } else { self.read(port)? });
        }
        if Role::of(name) != Role::Plain {
            return Ok(vec![*operands.first().ok_or_else(|| error!("input 0 is missing"))?; 2]);
        }
        let mut types: Vec<Type> = match &details.outputs {
            Some(_) => details.types().map(|element| Type::Tensor(element.clone(), None)).collect(),
            None => vec![Type::Tensor(ElementType::Opaque("!tf_type.variant".into()), None)],
        };
        if let (Some(first), Some(true)) =
            (types.first_mut(), spec.and_then(|spec| spec.outputs.first()).map(|o| o.is_reference))
        {
            *first = reference_type();
        }
        let op = match spec {
            _ if nodes.is_call(node) => {
                tf_op("StatefulPartitionedCall", attrs! { f: Attr::Function(name.into()) }, Effect::Write)
            }
            Some(Spec { stateful: false, takes_reference: false, .. }) => {
                tf_op(name, details.attrs.clone(), Effect::None)
            }
            _ => tf_op(name, details.attrs.clone(), Effect::Write),
        };
        Ok(self.add(op, &operands, types, &[], node))
    }

    /// Makes a region whose arguments stand for some nodes, and which yields some ports.
    fn region(&mut self, arguments: &[(usize, Type)], results: &[Port], source: usize) -> Result<Block> {
        let block = self.graph.add_block();
        self.scopes.push(Scope::new(block));
        for (node, ty) in arguments {
            let argument = self.graph.add_argument(block, ty.clone());
            self.define(*node, &[argument]);
        }
        let results = results.iter().map(|&port| self.value(port)).collect::<Result<Vec<_>>>()?;
        self.add(tf_op("Yield", Attrs::default(), Effect::Write), &results, Vec::new(), &[], source);
        self.scopes.pop();
        Ok(block)
    }

    fn unranked_like(&self, value: Value) -> Type {
        match &self.graph[value].ty {
            Type::Tensor(element, _) => Type::Tensor(element.clone(), None),
            other => other.clone(),
        }
    }

    fn conditional(&mut self, group: usize) -> Result<()> {
        let conditional = &self.nesting.conditionals[group];
        let first = conditional.merges[0].0;
        let predicate = self.read(conditional.predicate)?;
        let side = |taken: usize| Vec::from_iter(conditional.merges.iter().map(|(_, sides)| sides[taken]));
        let regions = [self.region(&[], &side(1), first)?, self.region(&[], &side(0), first)?];
        let types = self.graph.yielded(regions[0]).iter().map(|&value| self.unranked_like(value)).collect();
        let op = tf_op("IfRegion", attrs! { is_stateless: false }, Effect::Write);
        let results = self.add(op, &[predicate], types, &regions, first);
        conditional.merges.iter().zip(results).for_each(|((merge, _), result)| self.define(*merge, &[result]));
        Ok(())
    }

    fn while_loop(&mut self, frame: &SmolStr) -> Result<()> {
        let own = &self.nesting.loops[frame];
        let condition = own.condition.ok_or_else(|| error!("the loop '{frame}' has no LoopCond"))?;
        let initial = own.variables.iter().map(|(_, [first, _])| self.value(*first)).collect::<Result<Vec<_>>>()?;
        let types: Vec<Type> = initial.iter().map(|&value| self.unranked_like(value)).collect();
        let arguments: Vec<_> = own.variables.iter().map(|(merge, _)| *merge).zip(types.clone()).collect();
        let next: Vec<Port> = own.variables.iter().map(|(_, [_, next])| *next).collect();
        let test = self.region(&arguments, &[condition], condition.node)?;
        let regions = [test, self.region(&arguments, &next, condition.node)?];
        let op = tf_op("WhileRegion", attrs! { is_stateless: false }, Effect::Write);
        let results = self.add(op, &initial, types, &regions, condition.node);
        for &exit in &own.exits {
            let merge = self.nodes.input(self.nodes.input(exit, 0)?.node, 0)?.node;
            let variable = own.variables.iter().position(|(own, _)| *own == merge);
            self.define(exit, &[results[variable.ok_or_else(|| error!("an Exit does not follow a loop's variable"))?]]);
        }
        Ok(())
    }
}

const REFERENCE: &str = "!tf_type.resourceref";

/// The type of a TF1 variable itself.
pub fn reference_type() -> Type {
    Type::Tensor(ElementType::Opaque(REFERENCE.into()), None)
}
