//! Applies the rules until none matches.

use litemill_ir::{Builder, Graph, Module, Node, Result, rebuild};

use crate::{each_entry, rules};

/// Every rule makes the graph smaller or moves an op one way, so only a fault in one could reach this many a node.
const MAX_REWRITES_PER_NODE: usize = 100;

pub fn simplify(module: &Module) -> Result<Module> {
    each_entry(module, |function| {
        let b = rebuild(module, function, &())?;
        simplify_in_place(&b);
        Ok(b.finish())
    })
}

pub fn simplify_in_place(b: &Builder) {
    b.merge_duplicates();
    let mut stack = b.graph().walk(Graph::ENTRY);
    stack.reverse();
    stack.iter().for_each(|&node| b.erase_if_dead(node));
    let mut budget = stack.len() * MAX_REWRITES_PER_NODE;
    // Nodes are met in order, so a rule sees operands that are as simple as they will get. What it adds is met next.
    while let Some(node) = stack.pop().filter(|_| budget > 0) {
        let mark = b.graph().node_count();
        if b.graph()[node].block().is_some() && b.graph().is_used(node) && rewrite(b, node) {
            let added = Vec::from_iter(b.graph().nodes_since(mark).rev());
            added.iter().for_each(|&node| b.erase_if_dead(node));
            stack.extend(added);
            budget -= 1;
        }
    }
}

fn rewrite(b: &Builder, node: Node) -> bool {
    let candidates = rules::for_op(&b.graph()[node].op);
    if candidates.is_empty() {
        return false;
    }
    let old = b.results(node)[0];
    b.move_before(node);
    let mut mark = b.graph().node_count();
    for rule in candidates {
        // A match that would change the type is no match, which spares each rule from checking how it broadcasts.
        if let Ok(Some(new)) = b.attempt(|| Ok(rule(old).filter(|&new| new != old && b.can_replace(old, new)))) {
            b.replace(old, new);
            b.erase_if_dead(node);
            return true;
        }
        b.erase_since(mark);
        mark = b.graph().node_count();
    }
    false
}
