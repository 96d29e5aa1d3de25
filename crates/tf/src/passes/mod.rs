//! Passes that change the structure of a module and leave its ops in TensorFlow's dialects.

mod control_flow;
mod executor;
mod shape_constants;
mod tpu;

use litemill_ir::{Attr, Attrs, Block, Effect, Foreign, Function, Graph, Loc, Module, Node, Op, Place, Result};
use litemill_ir::{Type, Value};

pub use control_flow::{control_flow_to_functions, control_flow_to_regions};
pub use executor::{
    break_up_islands, enter_executor, leave_executor, split_into_island_per_op, update_control_dependencies,
};
pub use shape_constants::duplicate_shape_constants;
pub use tpu::fuse_tpu_compile_and_execute;

/// Runs a pass on a module and on each module within it.
fn each_module(module: &mut Module, pass: &impl Fn(&mut Module) -> Result<()>) -> Result<()> {
    module.modules.iter_mut().try_for_each(|inner| each_module(inner, pass))?;
    pass(module)
}

/// Runs a pass on each function that has a body.
fn each_function(module: &mut Module, pass: impl Fn(&mut Function) -> Result<()>) -> Result<()> {
    each_module(module, &|module| module.functions.iter_mut().filter(|own| !own.is_declaration()).try_for_each(&pass))
}

/// The nodes of a block and of all regions in it, each after those of its regions.
fn inside_out(graph: &Graph, block: Block) -> Vec<Node> {
    let with_inner =
        |node: Node| graph[node].regions().iter().flat_map(|&region| inside_out(graph, region)).chain([node]);
    graph.nodes(block).flat_map(with_inner).collect()
}

fn foreign(name: &str, attrs: Attrs) -> Op {
    Foreign { name: name.into(), attrs, effect: Effect::Write }.into()
}

/// Adds an op that has no regions, and gives its results.
fn add(graph: &mut Graph, place: Place, op: Op, operands: &[Value], results: Vec<Type>, loc: &Loc) -> Vec<Value> {
    let node = graph.add_node(place, op, operands, results, &[], loc.clone());
    graph[node].results().to_vec()
}

fn attr<'g>(graph: &'g Graph, node: Node, name: &str) -> Option<&'g Attr> {
    if let Op::Foreign(op) = &graph[node].op { op.attrs.find(name) } else { None }
}

fn types_of(graph: &Graph, values: &[Value]) -> Vec<Type> {
    values.iter().map(|&value| graph[value].ty.clone()).collect()
}

/// The node that computes a value, if its op has this name.
fn made_by(graph: &Graph, value: Value, name: &str) -> Option<Node> {
    graph[value].node().filter(|&node| graph[node].op.name() == name)
}

fn is_constant(graph: &Graph, node: Node) -> bool {
    let data = &graph[node];
    matches!(data.op.name(), "tf.Const" | "arith.constant" | "mill.const")
        && (data.operands().len(), data.results().len(), data.regions().len()) == (0, 1, 0)
}

/// The attribute that says how many operands each of an op's lists has.
const SEGMENTS: &str = "operandSegmentSizes";

fn segments(sizes: &[usize]) -> Attr {
    let sizes = Vec::from_iter(sizes.iter().map(|&size| size as i32));
    Attr::DenseArray(litemill_tensor::Tensor::new(&[sizes.len()], sizes))
}
