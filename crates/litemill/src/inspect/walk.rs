//! Lists a signature's own ops, by going through its graph beside the trace of its lift.

use indexmap::IndexMap;
use litemill_ir::{Attr, Block, Dim, Function, Graph, Module, Node, Op, Step, Type, Value, Visit};
use litemill_tflite::{is_from_file, is_operator};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::attributes::settings;
use super::costs::Costs;
use super::sizes::Sizes;
use super::tensors::Tensors;
use super::{Operation, Port, Region, Role, Signature, name_at, totals};

/// Describes the function that was lifted to `lifted`.
pub fn describe(module: &Module, lifted: &Function, visit: &Visit) -> Option<Signature> {
    let (function, names, graph) = (visit.function.as_ref()?, lifted.signature.as_ref()?, &lifted.graph);
    let (tensors, costs) = (Tensors::new(graph, Sizes::new(graph, &visit.arguments)), Costs::new(graph));
    let mut walk = Walk { module, ops: Vec::new(), tensors, costs, stored: <_>::default(), listed: <_>::default() };
    let body = walk.region(Body { function, block: Graph::ENTRY, visit: Some(visit) }, &mut Scope::default(), &[]);

    let Tensors { all: mut tensors, sizes, .. } = walk.tensors;
    body.arguments.iter().zip(&names.inputs).for_each(|(&input, name)| tensors[input].name = name.to_string());
    let port = |(name, &i): (&SmolStr, &usize)| Port { name: name.to_string(), r#type: tensors[i].r#type.clone() };
    let formula = sizes.refine(&walk.costs.multiply_adds);
    Some(totals::add_up(Signature {
        names: lifted.names().map(ToString::to_string).collect(),
        inputs: names.inputs.iter().zip(&body.arguments).map(port).collect(),
        outputs: names.outputs.iter().zip(&body.results).map(port).collect(),
        assumed: sizes.assumed,
        multiply_adds_formula: matches!(formula, Dim::Sum(_)).then(|| formula.to_string()),
        ops: walk.ops,
        tensors,
        body,
        ..Signature::default()
    }))
}

/// The tensor that each value of one call is.
type Scope = FxHashMap<Value, usize>;

/// A block of the source. One that the lift did not build has only its declared types, and no cost.
#[derive(Clone, Copy)]
struct Body<'a> {
    function: &'a Function,
    block: Block,
    visit: Option<&'a Visit>,
}

/// A node of the source, and what it became.
#[derive(Clone, Copy)]
struct Place<'a> {
    function: &'a Function,
    node: Node,
    step: Option<&'a Step>,
}

struct Walk<'a> {
    module: &'a Module,
    ops: Vec<Operation>,
    tensors: Tensors<'a>,
    costs: Costs<'a>,
    /// The tensors that the model stores, which are listed once however often they are inlined.
    stored: FxHashMap<Stored<'a>, usize>,
    /// The functions that attributes name, which are listed once unless the lift called them.
    listed: FxHashSet<&'a str>,
}

#[derive(PartialEq, Eq, Hash)]
enum Stored<'a> {
    Variable(&'a str),
    /// A node of a function. Functions in different modules may have one name, but hardly one tensor too.
    Constant(&'a str, Node, Option<litemill_tensor::Tensor>),
}

impl<'a> Walk<'a> {
    /// An argument that only passes on one of `operands`, as a loop does its weights, is that tensor.
    fn region(&mut self, body: Body<'a>, scope: &mut Scope, operands: &[usize]) -> Region {
        let (graph, mut region) = (&body.function.graph, Region::default());
        for (position, &argument) in graph[body.block].arguments().iter().enumerate() {
            let lifted = body.visit.map(|visit| visit.arguments[position].0);
            let tensor = self.tensors.find(lifted, operands).unwrap_or_else(|| {
                let own = self.tensors.add_computed(format!("argument {position}"), &graph[argument].ty, lifted, &[]);
                *region.arguments.push_mut(own)
            });
            scope.insert(argument, tensor);
        }
        region.results = self.inline(body, scope, &mut region.ops);
        region
    }

    fn inline(
        &mut self,
        Body { function, block, visit }: Body<'a>,
        scope: &mut Scope,
        ops: &mut Vec<usize>,
    ) -> Vec<usize> {
        let graph = &function.graph;
        let look_up = |scope: &Scope, all: &[Value]| Vec::from_iter(all.iter().filter_map(|x| scope.get(x).copied()));
        for (position, node) in graph.nodes(block).filter(|&node| Some(node) != graph[block].last()).enumerate() {
            let place = Place { function, node, step: visit.map(|visit| &visit.steps[position]) };
            let inputs = look_up(scope, graph[node].operands());
            let outputs = if let Some(tensor) = self.stored_tensor(place, &inputs) {
                vec![tensor]
            } else if let Some(callee) = self.callee(place, &inputs) {
                let arguments = callee.function.graph[Graph::ENTRY].arguments().iter().copied();
                self.inline(callee, &mut arguments.rev().zip(inputs.into_iter().rev()).collect(), ops)
            } else if graph[node].op.name() == "tf.NoOp" {
                Vec::new()
            } else {
                ops.push(self.ops.len());
                self.operation(place, inputs, scope)
            };
            scope.extend(graph[node].results().iter().copied().zip(outputs));
        }
        look_up(scope, graph.yielded(block))
    }

    /// The function that a node does nothing but call. In a `.tflite` file, even such a node is an operator.
    fn callee(&self, place: Place<'a>, inputs: &[usize]) -> Option<Body<'a>> {
        let step = place.step.filter(|_| !is_from_file(self.module))?;
        let [visit] = &step.visits[..] else { return None };
        let is_call = visit.yielded == step.results && visit.arguments.len() <= inputs.len();
        Some(Body { function: visit.function.as_ref().filter(|_| is_call)?, block: Graph::ENTRY, visit: Some(visit) })
    }

    /// What a node gives if it only names data: a constant, a variable, or the value of one that never changes.
    fn stored_tensor(&mut self, Place { function, node, step }: Place<'a>, inputs: &[usize]) -> Option<usize> {
        let data = &function.graph[node];
        let &[result] = data.results() else { return None };
        let (lifted, declared) = (step.map(|step| step.results[0]), &function.graph[result].ty);
        let value = data.op.attrs().get::<litemill_tensor::Tensor>("value").ok();
        let is_blank = data.op.name().starts_with("tfl.") && !is_operator(&data.op);
        let (key, ty, value, is_weight) = match (inputs, self.tensors.maker(lifted)) {
            (&[handle], Some(Op::Const(_))) if data.op.name() == "tf.ReadVariableOp" => {
                return Some(handle).filter(|&handle| self.tensors.all[handle].role < Role::Derived);
            }
            ([], Some(Op::Handle(handle))) if let Some(own) = self.module.variable(&handle.name) => {
                (Stored::Variable(&own.name), Type::of(&own.initial), Some(own.initial.clone()), true)
            }
            ([], _) if value.is_some() || is_blank => {
                let ty =
                    value.as_ref().filter(|_| declared.static_shape().is_none()).map_or(declared.clone(), Type::of);
                let is_weight =
                    value.as_ref().is_some_and(|value| value.rank() > 0 && value.compact().len() == value.len());
                (Stored::Constant(&function.name, node, value.clone()), ty, value, is_weight)
            }
            _ => return None,
        };
        let add = || self.tensors.add_stored(name_at(&data.loc), &ty, value.as_ref(), is_weight);
        let tensor = *self.stored.entry(key).or_insert_with(add);
        self.tensors.set_counterpart(tensor, lifted);
        Some(tensor)
    }

    /// Lists an op and then those of its regions, and gives its outputs.
    fn operation(&mut self, place: Place<'a>, inputs: Vec<usize>, scope: &mut Scope) -> Vec<usize> {
        let (graph, data, id) = (&place.function.graph, &place.function.graph[place.node], self.ops.len());
        self.ops.push(Operation::default());
        let (name, attributes) = (name_at(&data.loc), settings(&data.op.attrs()));
        let mut op = Operation { op: data.op.name().into(), name, inputs, attributes, ..Operation::default() };
        for body in self.bodies(place) {
            let scope = if body.block == Graph::ENTRY { &mut Scope::default() } else { &mut *scope };
            op.regions.push(self.region(body, scope, &op.inputs));
        }
        for (position, &result) in data.results().iter().enumerate() {
            let name = if position == 0 { op.name.clone() } else { format!("{}:{position}", op.name) };
            let lifted = place.step.map(|step| step.results[position]);
            op.outputs.push(self.tensors.add_computed(name, &graph[result].ty, lifted, &op.inputs));
        }
        if let Some(step) = place.step {
            let ends = totals::sum(op.inputs.iter().chain(&op.outputs).map(|&tensor| self.tensors.all[tensor].bytes));
            self.costs.charge(&mut op, step, ends, &mut self.tensors.sizes);
        }
        self.ops[id] = op;
        self.ops[id].outputs.clone()
    }

    /// The regions of a node and the functions that it runs, each with its last visit.
    fn bodies(&mut self, Place { function, node, step }: Place<'a>) -> Vec<Body<'a>> {
        let (data, module) = (&function.graph[node], self.module);
        let regions = data.regions().iter().map(|&block| Body { function, block, visit: None });
        let attrs = data.op.attrs();
        let named = attrs.iter().filter_map(|(_, attr)| match attr {
            Attr::Function(name) if is_from_file(module) => module.function(name),
            _ => None,
        });
        let named = named.filter(|function| self.listed.insert(&function.name));
        let named = named.map(|function| Body { function, block: Graph::ENTRY, visit: None });
        let visited = step.iter().flat_map(|step| &step.visits).map(|visit| Body {
            function: visit.function.as_ref().unwrap_or(function),
            block: visit.block,
            visit: Some(visit).filter(|visit| !self.costs.was_trial(visit)),
        });
        let bodies = regions.chain(named).chain(visited).map(|body| ((&body.function.name, body.block), body));
        IndexMap::<_, _>::from_iter(bodies).into_values().collect()
    }
}
