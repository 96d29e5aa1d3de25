//! Replaces calls by the bodies of their functions.

use litemill_ir::{Attr, Dialects, Graph, MAX_NODES, Module, Node, Op, Result, ensure};

use super::calls::CallGraph;
use super::editor::Editor;
use super::remove_unused_functions;

/// Where an op runs. One that does not say runs where its call does.
const DEVICE: &str = "device";

/// Calls within a cycle stay. Private functions that are no longer called go.
pub fn inline(module: &mut Module, dialects: Dialects) -> Result<()> {
    let calls = CallGraph::of(module);
    let mut total: usize = module.functions.iter().map(|function| function.graph.node_count()).sum();
    let limit = MAX_NODES.max(2 * total);
    // A function is whole before it is copied, since those that it calls have been copied into it by then.
    for &number in calls.callers_first.iter().rev() {
        let callee = std::mem::take(&mut module.functions[number]);
        for &(caller, node) in &calls.users[number] {
            let graph = &mut module.functions[caller].graph;
            if graph[node].block().is_none() || dialects.callee(&graph[node].op) != Some(&callee.name) {
                continue;
            }
            total += callee.graph.node_count();
            ensure!(total < limit, "the module has more than {limit} ops once calls are inlined");
            let device = device(&graph[node].op).cloned();
            let copies = Editor { graph, dialects }.inline_function(node, &callee);
            if let Some((copies, device)) = copies.zip(device) {
                copies.into_iter().for_each(|copy| place(graph, copy, &device));
            }
        }
        module.functions[number] = callee;
    }
    remove_unused_functions(module);
    Ok(())
}

fn device(op: &Op) -> Option<&Attr> {
    let Op::Foreign(op) = op else { return None };
    op.attrs.find(DEVICE).filter(|device| !matches!(device, Attr::String(name) if name.is_empty()))
}

fn place(graph: &mut Graph, node: Node, on: &Attr) {
    if let (None, Op::Foreign(op)) = (device(&graph[node].op).cloned(), &mut graph[node].op) {
        op.attrs.set(DEVICE, on.clone());
    }
}
