//! Executor graphs, whose islands run as soon as their data and their control edges allow.

mod islands;
mod order;
mod resources;

use litemill_ir::{Block, ElementType, Function, Graph, Loc, Module, Node, Place, Result, Type, Value};
use litemill_ir::{attrs, bail, ensure, error};

use super::{add, each_function, foreign, inside_out, types_of};
pub use islands::{break_up_islands, split_into_island_per_op, update_control_dependencies};

const GRAPH: &str = "tf_executor.graph";
const FETCH: &str = "tf_executor.fetch";
const ISLAND: &str = "tf_executor.island";
const YIELD: &str = "tf_executor.yield";
const CONTROL: &str = "!tf_executor.control";

/// Puts the ops of each graph in its place. The order of a block keeps all that control edges say.
pub fn leave_executor(module: &mut Module) -> Result<()> {
    each_function(module, |Function { graph, .. }| {
        for node in graphs_in(graph) {
            let region = checked_region(graph, node)?;
            for island in only_islands(graph, region)? {
                let body = graph[island].regions()[0];
                graph.body(body).into_iter().for_each(|inner| graph.move_node(inner, Place::Before(node)));
                forward_results(graph, island);
            }
            let fetched = graph.yielded(region).to_vec();
            graph.replace_node(node, &fetched);
        }
        Ok(())
    })
}

/// Makes the body of each function a graph of one island, unless it is a graph already.
pub fn enter_executor(module: &mut Module) -> Result<()> {
    each_function(module, |function| {
        let is_left = function.has_blocks() || only_graph(function).is_ok();
        let graph = &mut function.graph;
        let Some(last) = graph[Graph::ENTRY].last().filter(|_| !is_left) else { return Ok(()) };
        let (region, returned, loc) = (graph.add_block(), graph[last].operands().to_vec(), &function.loc);
        let island = add_island(graph, Place::End(region), &graph.body(Graph::ENTRY), &returned, loc);
        let fetched = graph[island].results()[..returned.len().max(1)].to_vec();
        add(graph, Place::End(region), foreign(FETCH, attrs! {}), &fetched, Vec::new(), loc);
        let types = types_of(graph, &returned);
        let node = graph.add_node(Place::Before(last), foreign(GRAPH, attrs! {}), &[], types, &[region], loc.clone());
        let results = graph[node].results().to_vec();
        graph.set_operands(last, &results);
        Ok(())
    })
}

/// Moves nodes to a new island, which yields `results`.
fn add_island(graph: &mut Graph, place: Place, nodes: &[Node], results: &[Value], loc: &Loc) -> Node {
    let body = graph.add_block();
    nodes.iter().for_each(|&node| graph.move_node(node, Place::End(body)));
    add(graph, Place::End(body), foreign(YIELD, attrs! {}), results, Vec::new(), loc);
    let types = types_of(graph, results).into_iter().chain([Type::Bare(ElementType::Opaque(CONTROL.into()))]);
    graph.add_node(place, foreign(ISLAND, attrs! {}), &[], types, &[body], loc.clone())
}

/// Gives the users of an island's data what it yields instead.
fn forward_results(graph: &mut Graph, island: Node) {
    let yielded = graph.yielded(graph[island].regions()[0]).to_vec();
    for (result, value) in graph[island].results().to_vec().into_iter().zip(yielded) {
        graph.replace_uses(result, value);
    }
}

fn is_control(graph: &Graph, value: Value) -> bool {
    matches!(&graph[value].ty, Type::Bare(element) if element.name() == Some(CONTROL))
}

fn graphs_in(graph: &Graph) -> Vec<Node> {
    inside_out(graph, Graph::ENTRY).into_iter().filter(|&node| graph[node].op.name() == GRAPH).collect()
}

/// The graph that is all of a function's body.
fn only_graph(function: &Function) -> Result<Node> {
    match function.graph.body(Graph::ENTRY)[..] {
        [node] if function.graph[node].op.name() == GRAPH => Ok(node),
        _ => Err(error!("the body of '{}' must be one {GRAPH} and nothing else", function.name).at(&function.loc)),
    }
}

/// The nodes of a graph's region, which must have none of TF1's control flow.
fn only_islands(graph: &Graph, region: Block) -> Result<Vec<Node>> {
    let nodes = graph.body(region);
    match nodes.iter().map(|&node| &graph[node]).find(|data| data.op.name() != ISLAND) {
        Some(other) => Err(error!("the graph must hold only islands, not {}", other.op.name()).at(&other.loc)),
        None => Ok(nodes),
    }
}

/// The region of a graph, once it and its islands are known to have the form that these passes rely on.
fn checked_region(graph: &Graph, node: Node) -> Result<Block> {
    let region = check_results(graph, node, FETCH).map_err(|error| error.at(&graph[node].loc))?;
    for island in graph.nodes(region).filter(|&inner| graph[inner].op.name() == ISLAND) {
        check_island(graph, island).map_err(|error| error.at(&graph[island].loc))?;
    }
    Ok(region)
}

fn check_island(graph: &Graph, island: Node) -> Result<()> {
    let (body, data) = (check_results(graph, island, YIELD)?, &graph[island]);
    let controls = data.results().iter().filter(|&&result| is_control(graph, result)).count();
    ensure!(controls == 1, "an island must give one control token, not {controls}");
    ensure!(data.operands().iter().all(|&operand| is_control(graph, operand)), "an island takes only control tokens");
    let is_sibling = |user: Node| graph[user].block() == data.block();
    ensure!(graph[control_of(graph, island)].users().all(is_sibling), "a control token is used within an island");
    ensure!(graph.yielded(body).len() + 1 == data.results().len(), "an island cannot yield a control token");
    Ok(())
}

/// A graph or an island gives the data that its one region ends with. Control tokens come after the data.
fn check_results(graph: &Graph, node: Node, terminator: &str) -> Result<Block> {
    let name = graph[node].op.name();
    let &[region] = graph[node].regions() else { bail!("{name} must have one region") };
    ensure!(graph[region].arguments().is_empty(), "the region of {name} takes no arguments");
    let ends = graph[region].last().is_some_and(|last| graph[last].op.name() == terminator);
    ensure!(ends, "the region of {name} must end in {terminator}");
    let data = |values: &[Value]| {
        let count = values.iter().take_while(|&&value| !is_control(graph, value)).count();
        ensure!(values[count..].iter().all(|&value| is_control(graph, value)), "data follows a control token");
        Ok(Type::Tuple(types_of(graph, &values[..count]).into()))
    };
    let (given, declared) = (data(graph.yielded(region))?, data(graph[node].results())?);
    ensure!(given == declared, "{name} gives {declared}, but its region ends with {given}");
    let gives_control = graph[node].results().iter().any(|&result| is_control(graph, result));
    ensure!(name == ISLAND || !gives_control, "{name} cannot give a control token");
    Ok(region)
}

/// The token that says that an island is done.
fn control_of(graph: &Graph, island: Node) -> Value {
    *graph[island].results().last().expect("the island was checked")
}
