//! Fuses the op that compiles a TPU program with those that run it, one for each core.

use litemill_ir::{Graph, Module, Node, Place, Result, Value, attrs, bail, ensure, error};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::{SEGMENTS, add, attr, each_function, foreign, made_by, segments, types_of};

const COMPILE: &str = "tf._TPUCompileMlir";
const EXECUTE: &str = "tf.TPUExecute";
const BOUNDS: &str = "tf.SetStaticDimensionBounds";

pub fn fuse_tpu_compile_and_execute(module: &mut Module) -> Result<()> {
    each_function(module, |function| {
        let graph = &mut function.graph;
        let (nodes, mut executes) = (graph.walk(Graph::ENTRY), FxHashMap::<Node, Vec<Node>>::default());
        for &node in nodes.iter().filter(|&&node| graph[node].op.name() == EXECUTE) {
            let compile = graph[node].operands().last().and_then(|&key| made_by(graph, key, COMPILE));
            let missing = || error!("the program of {EXECUTE} must come from {COMPILE}").at(&graph[node].loc);
            executes.entry(compile.ok_or_else(missing)?).or_default().push(node);
        }
        for (compile, executes) in nodes.iter().filter_map(|node| executes.get_key_value(node)) {
            fuse(graph, *compile, executes).map_err(|error| error.at(&graph[*compile].loc))?;
        }
        Ok(())
    })
}

fn fuse(graph: &mut Graph, compile: Node, executes: &[Node]) -> Result<()> {
    let (status, programs) = match graph[compile].results() {
        [status, programs @ ..] if !programs.is_empty() => (*status, programs.to_vec()),
        _ => bail!("{COMPILE} must give a status and a program"),
    };
    let mut checks = Vec::from_iter(graph[status].users());
    checks.dedup();
    let is_check = |&node: &Node| graph[node].op.name() == "tf.TPUCompileSucceededAssert" && !graph.is_used(node);
    ensure!(checks.iter().all(is_check), "the fused op has no status, which more than an assertion uses here");
    let (first, used) = (executes[0], execute_with_results(graph, executes)?);
    let (mut arguments, mut limits, mut positions) = (whole_arguments(graph, executes)?, Vec::new(), Vec::new());
    let mut bounds = Vec::new();
    for (position, argument) in (0i32..).zip(&mut arguments) {
        if let Some(node) = made_by(graph, *argument, BOUNDS)
            && let (&[input, limit], [_]) = (graph[node].operands(), graph[node].results())
        {
            *argument = input;
            limits.push(limit);
            positions.push(position);
            bounds.push(node);
        }
    }
    let hosts = host_side(graph, compile, executes, &programs)?;

    let (source, producer) = (graph[compile].op.attrs(), attr(graph, used, "_producer_name").cloned());
    let mut attrs = attrs! { operands_with_static_shape: positions, producer_name: SmolStr::from("default") };
    attrs.set(SEGMENTS, segments(&[arguments.len(), limits.len()]));
    producer.into_iter().for_each(|name| attrs.set("producer_name", name));
    for key in ["metadata", "mlir_module"] {
        source.find(key).into_iter().for_each(|value| attrs.set(key, value.clone()));
    }
    let (op, loc) = (foreign("tf.TPUCompileMlirAndExecute", attrs), graph[used].loc.clone());
    let types = types_of(graph, &[&programs[..1], graph[used].results()].concat());
    let results = add(graph, Place::Before(first), op, &[arguments, limits].concat(), types, &loc);
    hosts.into_iter().for_each(|host| graph.move_node(host, Place::Before(first)));

    let inputs = Vec::from_iter(executes.iter().chain([&compile]).flat_map(|&node| graph[node].operands()).copied());
    programs.into_iter().for_each(|program| graph.replace_uses(program, results[0]));
    graph.replace_node(used, &results[1..]);
    executes.iter().chain(&checks).chain([&compile]).for_each(|&node| graph.erase(node));
    for node in bounds {
        if let (&[input, _], &[bounded]) = (graph[node].operands(), graph[node].results())
            && graph[input].ty == graph[bounded].ty
        {
            graph.replace_uses(bounded, input);
        }
    }
    erase_unused_preparation(graph, inputs);
    Ok(())
}

/// The fused op gives the results of one core.
fn execute_with_results(graph: &Graph, executes: &[Node]) -> Result<Node> {
    let in_one_block = executes.iter().all(|&node| graph[node].block() == graph[executes[0]].block());
    ensure!(in_one_block, "the ops that run this program must be in one block");
    match Vec::from_iter(executes.iter().filter(|&&node| graph.is_used(node)))[..] {
        [] => Ok(executes[0]),
        [&node] => Ok(node),
        [_, &second, ..] => Err(error!("the results of more than one core are used").at(&graph[second].loc)),
    }
}

/// The arguments before they were split among the cores, which the fused op does itself.
fn whole_arguments(graph: &Graph, executes: &[Node]) -> Result<Vec<Value>> {
    let count = graph[executes[0]].operands().len();
    let are_alike = executes.iter().all(|&node| graph[node].operands().len() == count);
    ensure!(are_alike, "the cores of this program take different numbers of arguments");
    let unsplit = |value: Value| graph[made_by(graph, value, "tf.Split")?].operands().get(1).copied();
    let whole = |position: usize| {
        let mut parts = Vec::from_iter(executes.iter().map(|&node| graph[node].operands()[position]));
        while parts.iter().any(|&part| part != parts[0]) {
            let wholes = parts.into_iter().map(unsplit).collect::<Option<_>>();
            parts = wholes.ok_or_else(|| error!("argument {position} differs between cores, but not by tf.Split"))?;
        }
        Ok(parts[0])
    };
    (0..count - 1).map(whole).collect()
}

/// The nodes before the first execute that need the program's key, and so must follow the fused op that gives it.
/// They talk to the running program, so they never finished before it began.
fn host_side(graph: &Graph, compile: Node, executes: &[Node], programs: &[Value]) -> Result<Vec<Node>> {
    if programs.iter().map(|&program| graph[program].users().len()).sum::<usize>() == executes.len() {
        return Ok(Vec::new());
    }
    let is_beside = graph[compile].block() == graph[executes[0]].block();
    ensure!(is_beside, "other ops use this program, which runs in another block");
    let between = std::iter::successors(graph[executes[0]].previous(), |&node| graph[node].previous());
    let mut nodes = Vec::from_iter(between.take_while(|&node| node != compile));
    let mut dependent = FxHashSet::from_iter(programs.iter().copied());
    nodes.reverse();
    nodes.retain(|&node| {
        let captured = graph.captures(graph[node].regions());
        let depends = graph[node].operands().iter().chain(&captured).any(|value| dependent.contains(value));
        dependent.extend(graph[node].results().iter().filter(|_| depends));
        depends
    });
    let arguments = graph[executes[0]].operands().iter().rev().skip(1);
    ensure!(!arguments.into_iter().any(|value| dependent.contains(value)), "an argument needs the program's key");
    Ok(nodes)
}

/// Erases the shapes, parts, axes and bounds that only the erased ops took.
fn erase_unused_preparation(graph: &mut Graph, mut values: Vec<Value>) {
    while let Some(value) = values.pop() {
        let maker =
            ["tf.Shape", "tf.Split", "tf.Const", BOUNDS].into_iter().find_map(|name| made_by(graph, value, name));
        if let Some(node) = maker.filter(|&node| !graph.is_used(node)) {
            values.extend(graph[node].operands());
            graph.erase(node);
        }
    }
}
