//! Checks a region that has several blocks, or whose ops are in no order.

use super::{Verifier, same_types};
use crate::ops::Terminator;
use crate::{Block, Graph, Node, Result, SUCCESSORS, Value, ensure, error};

/// The dialects in whose regions a value must be defined before it is used. Of others, that is not known.
const ORDERED: [&str; 9] = ["func", "scf", "mill", "tf", "tf_executor", "tf_device", "tfl", "mhlo", "stablehlo"];

impl Verifier<'_> {
    pub(super) fn blocks(&mut self, node: Node) -> Result<()> {
        let (graph, blocks) = (self.graph, self.graph[node].regions());
        let dialect = self.owner.and_then(|owner| graph[owner].op.name().split('.').next());
        if let &[only] = blocks
            && dialect.is_some_and(|dialect| !ORDERED.contains(&dialect))
        {
            self.show_block(only, true);
            return self.block(only);
        }
        let edges = blocks.iter().map(|&block| self.successors(node, block)).collect::<Result<Vec<_>>>()?;
        let dominators = dominators(&edges);
        for (number, &block) in blocks.iter().enumerate() {
            // A block that nothing reaches may use any value.
            let seen = match dominators[number] {
                None if number > 0 => Vec::from_iter(0..blocks.len()),
                first => std::iter::successors(first, |&number| dominators[number]).collect(),
            };
            seen.iter().for_each(|&other| self.show_block(blocks[other], true));
            self.block(block)?;
            seen.iter().for_each(|&other| self.show_block(blocks[other], false));
        }
        Ok(())
    }

    /// Checks how a block ends, and gives the numbers of those that may follow it.
    fn successors(&self, holder: Node, block: Block) -> Result<Vec<usize>> {
        let (graph, blocks) = (self.graph, self.graph[holder].regions());
        let last = &graph[graph[block].last().ok_or_else(|| error!("a block is empty"))?];
        let next: Vec<usize> = last.op.attrs().get(SUCCESSORS).unwrap_or_default();
        ensure!(next.iter().all(|number| (1..blocks.len()).contains(number)), "a branch leads to no block");
        let ty = |&value: &Value| &graph[value].ty;
        match (last.op.name(), &next[..]) {
            ("cf.br", &[target]) => same_types(
                graph,
                last.operands(),
                graph[blocks[target]].arguments().iter().map(ty),
                "the branch passes",
            ),
            _ if last.op == Terminator::Return.into() && graph[holder].block() == Some(Graph::ENTRY) => {
                same_types(graph, last.operands(), graph[holder].results().iter().map(ty), "the function returns")
            }
            _ => Ok(()),
        }
        .map_err(|error| error.at(&last.loc))?;
        Ok(next)
    }
}

/// For each block that can be reached from the first, the nearest one that every way to it passes through.
fn dominators(edges: &[Vec<usize>]) -> Vec<Option<usize>> {
    let mut parents = vec![None; edges.len()];
    let line = |parents: &[Option<usize>], from| Vec::from_iter(std::iter::successors(Some(from), |&own| parents[own]));
    let mut is_settled = false;
    while !std::mem::replace(&mut is_settled, true) {
        for (from, targets) in edges.iter().enumerate() {
            for &to in targets.iter().filter(|_| from == 0 || parents[from].is_some()).collect::<Vec<_>>() {
                let common = parents[to].map_or(from, |known| {
                    let (ours, theirs) = (line(&parents, known), line(&parents, from));
                    ours.iter().rev().zip(theirs.iter().rev()).take_while(|(a, b)| a == b).last().map_or(0, |(a, _)| *a)
                });
                is_settled &= parents[to].replace(common) == Some(common);
            }
        }
    }
    parents
}
