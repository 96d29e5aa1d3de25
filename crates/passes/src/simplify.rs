//! Applies the rules until none matches.

use litemill_ir::{Builder, Graph, Module, Node, Result, Val, rebuild};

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
    if rules::for_op(&b.graph()[node].op).is_empty() {
        return false;
    }
    let old = b.results(node)[0];
    b.move_before(node);
    let Some(new) = better(old) else { return false };
    b.replace(old, new);
    b.erase_if_dead(node);
    true
}

/// What the first rule that matches makes of a value.
pub fn better(old: Val) -> Option<Val> {
    let b = old.builder();
    let candidates = rules::for_op(&b.graph()[old.node()?].op);
    candidates.iter().find_map(|rule| {
        let mark = b.graph().node_count();
        // A match that would change the type is no match, which spares each rule from checking how it broadcasts.
        let new = b.attempt(|| Ok(rule(old).filter(|&new| new != old && b.can_replace(old, new)))).ok().flatten();
        if new.is_none() {
            b.erase_since(mark);
        }
        new
    })
}
