//! One island for each op, which is the form that a GraphDef has, with the control edges that its effects need.

use litemill_ir::{Attr, Block, Effect, Function, Graph, Module, Node, Place, Result, Type, Value, attrs, error};
use rustc_hash::{FxHashMap, FxHashSet};

use super::order::Order;
use super::resources::{Resources, runs_functions};
use super::{ISLAND, add_island, checked_region, control_of, forward_results, graphs_in, is_control};
use super::{only_graph, only_islands};
use crate::passes::control_flow::IS_STATELESS;
use crate::passes::{add, attr, each_function, foreign, types_of};

/// Splits the one island of each function's graph. Every effect reaches the fetch. Effects must be marked.
pub fn split_into_island_per_op(module: &mut Module) -> Result<()> {
    each_function(module, |function| {
        let (node, graph) = (only_graph(function)?, &mut function.graph);
        let region = checked_region(graph, node)?;
        let island = match graph.body(region)[..] {
            [] => return Ok(()),
            [island] if graph[island].op.name() == ISLAND => island,
            _ => return Err(error!("the graph must hold one island and nothing else").at(&graph[node].loc)),
        };
        graph[region].last().into_iter().for_each(|fetch| set_controls(graph, fetch, []));
        fill_if_empty(graph, island);
        split(graph, island);
        forward_results(graph, island);
        graph.erase(island);
        connect(function, region)
    })
}

/// Replaces the control edges of each function's graph with those that the marked effects of its ops need.
pub fn update_control_dependencies(module: &mut Module) -> Result<()> {
    each_function(module, |function| connect(function, checked_region(&function.graph, only_graph(function)?)?))
}

fn connect(function: &mut Function, region: Block) -> Result<()> {
    let (resources, graph) = (Resources::of(function), &mut function.graph);
    let islands = only_islands(graph, region)?;
    let wrapped = |&island: &Node| match ops_of(graph, island)[..] {
        [node] => Ok(node),
        ref all => Err(error!("an island must hold one op, not {}", all.len()).at(&graph[island].loc)),
    };
    let nodes = islands.iter().map(wrapped).collect::<Result<Vec<_>>>()?;
    let Order { waits, last } = Order::of(graph, &nodes, &resources)?;
    let controls = Vec::from_iter(islands.iter().map(|&island| control_of(graph, island)));
    for (node, waits) in islands.into_iter().chain(graph[region].last()).zip(waits.into_iter().chain([last])) {
        set_controls(graph, node, waits.into_iter().map(|position| controls[position]));
    }
    Ok(())
}

/// Splits each island of any graph, and keeps the order that there was between islands. Effects must be marked.
pub fn break_up_islands(module: &mut Module) -> Result<()> {
    each_function(module, |function| {
        let (resources, graph) = (Resources::of(function), &mut function.graph);
        for node in graphs_in(graph) {
            let (region, mut broken) = (checked_region(graph, node)?, Vec::new());
            for island in graph.body(region) {
                if graph[island].op.name() == ISLAND {
                    broken.extend(break_up(graph, island, &resources)?.map(|end| (island, end)));
                }
            }
            retire(graph, region, &broken);
            fetch_stateful_control_flow(graph, region);
        }
        Ok(())
    })
}

/// Gives the token that says that all the island's ops are done, unless the island only wraps one. It stays, empty.
fn break_up(graph: &mut Graph, island: Node, resources: &Resources) -> Result<Option<Value>> {
    fill_if_empty(graph, island);
    let (body, nodes) = (graph[island].regions()[0], ops_of(graph, island));
    if nodes.is_empty() || matches!(nodes[..], [node] if graph[node].results() == graph.yielded(body)) {
        return Ok(None);
    }
    let order = Order::of(graph, &nodes, resources)?;
    let positions: FxHashMap<Node, usize> = nodes.iter().copied().zip(0..).collect();
    let (mut is_source, mut is_sink) = (Vec::new(), vec![true; nodes.len()]);
    for (&node, waits) in nodes.iter().zip(&order.waits) {
        let own = Vec::from_iter(makers(graph, node).filter_map(|maker| positions.get(&maker).copied()));
        is_source.push(own.is_empty() && waits.is_empty());
        let finished = own.iter().filter(|&&maker| !may_outlast_results(graph, nodes[maker]));
        finished.chain(waits).for_each(|&earlier| is_sink[earlier] = false);
    }
    // An island also waits for what it only passes on.
    let passed_on = graph.yielded(body).iter().filter_map(|&value| graph[value].node());
    let siblings = passed_on.filter(|&node| graph[node].block() == graph[island].block());
    let tokens = siblings.flat_map(|node| graph[node].results()).filter(|&&value| is_control(graph, value));
    let start = join(graph, island, graph[island].operands().iter().chain(tokens).copied().collect());

    let islands = split(graph, island);
    let controls = Vec::from_iter(islands.iter().map(|&own| control_of(graph, own)));
    for ((&own, waits), is_source) in islands.iter().zip(&order.waits).zip(is_source) {
        set_controls(graph, own, waits.iter().map(|&other| controls[other]).chain(start.filter(|_| is_source)));
    }
    let sinks = controls.into_iter().zip(is_sink).filter_map(|(control, is_sink)| is_sink.then_some(control));
    Ok(join(graph, island, sinks.collect()))
}

/// Erases broken islands. What used the data of one now waits for its end, as it did for the whole island.
fn retire(graph: &mut Graph, region: Block, broken: &[(Node, Value)]) {
    let ends = FxHashMap::from_iter(broken.iter().copied());
    let awaited = |node| (node, Vec::from_iter(makers(graph, node).filter_map(|maker| ends.get(&maker).copied())));
    let awaited = Vec::from_iter(graph.nodes(region).filter(|node| !ends.contains_key(node)).map(awaited));
    for &(island, end) in broken {
        forward_results(graph, island);
        graph.replace_uses(control_of(graph, island), end);
        graph.erase(island);
    }
    for (node, ends) in awaited {
        let mut met = FxHashSet::from_iter(makers(graph, node));
        let unmet = ends.into_iter().filter(|&end| graph[end].node().is_some_and(|island| met.insert(island)));
        graph.set_operands(node, &Vec::from_iter(graph[node].operands().iter().copied().chain(unmet)));
    }
}

/// The runtime inlines such an op, and then runs its effects only if something waits for its token.
fn may_outlast_results(graph: &Graph, node: Node) -> bool {
    let is_inlined = !graph[node].regions().is_empty() || runs_functions(&graph[node].op);
    is_inlined && graph.has_effect(node, Effect::Read)
}

/// Control flow that is marked as stateful must run, even if nothing waits for it.
fn fetch_stateful_control_flow(graph: &mut Graph, region: Block) {
    let Some(fetch) = graph[region].last() else { return };
    let is_stateful = |&node: &Node| {
        attr(graph, node, IS_STATELESS) == Some(&Attr::Bool(false))
            && matches!(graph[node].op.name(), "tf.If" | "tf.Case" | "tf.While")
    };
    let islands = graph.nodes(region).filter(|&node| graph[node].op.name() == ISLAND);
    let stateful = islands.filter(|&island| ops_of(graph, island).iter().any(is_stateful));
    let unused = stateful.map(|island| control_of(graph, island)).filter(|&token| graph[token].users().len() == 0);
    graph.set_operands(fetch, &Vec::from_iter(graph[fetch].operands().iter().copied().chain(unused)));
}

/// Moves each op of an island to one of its own, just before it.
fn split(graph: &mut Graph, island: Node) -> Vec<Node> {
    let nodes = ops_of(graph, island);
    let wrap = |node: Node| {
        let (results, loc) = (graph[node].results().to_vec(), graph[node].loc.clone());
        let own = add_island(graph, Place::Before(island), &[node], &results, &loc);
        for (&inner, outer) in results.iter().zip(graph[own].results().to_vec()) {
            graph.replace_uses(inner, outer);
        }
        graph[graph[own].regions()[0]].last().into_iter().for_each(|last| graph.set_operands(last, &results));
        own
    };
    nodes.into_iter().map(wrap).collect()
}

/// A node of a GraphDef must have an op. None passes on what is no tensor.
fn fill_if_empty(graph: &mut Graph, island: Node) {
    let body = graph[island].regions()[0];
    let Some(last) = graph[body].last().filter(|&last| graph[last].previous().is_none()) else { return };
    let (values, loc) = (graph[last].operands().to_vec(), graph[island].loc.clone());
    let name = ["tf.NoOp", "tf.Identity", "tf.IdentityN"][values.len().min(2)];
    let types = types_of(graph, &values);
    if types.iter().all(|ty| matches!(ty, Type::Tensor(..))) {
        let results = add(graph, Place::Before(last), foreign(name, attrs! {}), &values, types, &loc);
        graph.set_operands(last, &results);
    }
}

/// One token for several, from a new island before `island`.
fn join(graph: &mut Graph, island: Node, mut tokens: Vec<Value>) -> Option<Value> {
    let mut seen = FxHashSet::default();
    tokens.retain(|&token| seen.insert(token));
    if tokens.len() < 2 {
        return tokens.pop();
    }
    let joined = add_island(graph, Place::Before(island), &[], &[], &graph[island].loc.clone());
    fill_if_empty(graph, joined);
    graph.set_operands(joined, &tokens);
    Some(control_of(graph, joined))
}

fn set_controls(graph: &mut Graph, node: Node, tokens: impl IntoIterator<Item = Value>) {
    let data = graph[node].operands().iter().copied().filter(|&operand| !is_control(graph, operand));
    graph.set_operands(node, &Vec::from_iter(data.chain(tokens)));
}

fn ops_of(graph: &Graph, island: Node) -> Vec<Node> {
    graph.body(graph[island].regions()[0])
}

/// The nodes whose results a node or its regions use.
fn makers(graph: &Graph, node: Node) -> impl Iterator<Item = Node> {
    let used = graph[node].operands().iter().copied().chain(graph.captures(graph[node].regions()));
    used.filter_map(|value| graph[value].node())
}
