//! Moves work from the steps of a loop to before it.
//!
//! A recurrent layer multiplies one row of its input by its weights in each step. All rows at once are one product,
//! which reads the weights once.

use litemill_ir::ops::{Binary, Gather, MatMul, Reshape, Slice};
use litemill_ir::{Block, Builder, Effect, Graph, Module, Node, Op, Place, Result, Val, rebuild};

use super::counters::{constant, counters, is_invariant, limits};
use crate::each_entry;

pub fn hoist_out_of_loops(module: &Module) -> Result<Module> {
    each_entry(module, |function| {
        let b = rebuild(module, function, &())?;
        let nodes = b.graph().walk(Graph::ENTRY);
        // What leaves an inner loop may then leave the outer one.
        for node in nodes.into_iter().rev().filter(|&node| matches!(b.graph()[node].op, Op::While(_))) {
            b.edit(|graph| merge_counters(graph, node));
            let regions = b.graph()[node].regions().to_vec();
            regions.iter().for_each(|&region| b.edit(|graph| move_invariants(graph, node, region)));
            // A loop that may end early would not need every row.
            if limits(&b.graph(), node).is_some() {
                let steps = b.graph().body(regions[1]);
                steps.into_iter().for_each(|step| _ = project_all_rows(&b, node, regions[1], step));
            }
        }
        Ok(b.finish())
    })
}

/// TensorFlow counts steps beside the program's own counter.
fn merge_counters(graph: &mut Graph, node: Node) {
    let (counters, start) = (counters(graph, node), graph[node].operands().to_vec());
    for &slot in &counters {
        let same = |other: usize| {
            start[other] == start[slot]
                || constant(graph, start[slot]).is_some_and(|own| constant(graph, start[other]) == Some(own))
        };
        let Some(&first) = counters.iter().find(|&&other| other < slot && same(other)) else { continue };
        let groups =
            graph[node].regions().iter().map(|&region| graph[region].arguments()).chain([graph[node].results()]);
        Vec::from_iter(groups.map(|group| (group[slot], group[first])))
            .into_iter()
            .for_each(|(old, new)| graph.replace_uses(old, new));
    }
}

/// Only ops that no values make fail, since the loop may be there to not run them.
fn move_invariants(graph: &mut Graph, node: Node, block: Block) {
    for step in graph.body(block) {
        let data = &graph[step];
        let is_safe = match &data.op {
            Op::Binary(Binary::Div | Binary::FloorDiv | Binary::FloorMod | Binary::Pow) => false,
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select(_) | Op::Cast(_) | Op::Activation(_) => true,
            op => matches!(op, Op::Const(_) | Op::Dims(_) | Op::Transpose(_) | Op::Clamp(_) | Op::MatMul(_)),
        };
        if is_safe && data.op.effect() == Effect::None && data.operands().iter().all(|&x| is_invariant(graph, block, x))
        {
            graph.move_node(step, Place::Before(node));
        }
    }
}

/// `x[i] @ w + b → (x @ w + b)[i]`
fn project_all_rows(b: &Builder, node: Node, body: Block, step: Node) -> Option<()> {
    let is_outside = |x: Val| is_invariant(&b.graph(), body, x.id());
    let product = *b.results(step).first()?;
    let (op, [row, weights]) = product.def::<MatMul, 2>().filter(|(op, _)| !op.transpose_a)?;
    b.move_before(step);
    let [rows, index] = row_of(row).filter(|&[rows, _]| is_outside(rows) && !rows.is_stored())?;
    (is_outside(weights) && weights.rank() == 2).then_some(())?;
    let user = b.graph()[product.id()].users().next().filter(|_| product.has_one_use());
    let biased = user.and_then(|user| b.results(user).pop()).and_then(|y| Some((y, y.of(Binary::Add)?)));
    let biased = biased.filter(|&(y, [_, bias])| is_outside(bias) && y.ty() == product.ty());
    let replacement = b.attempt(|| {
        b.move_before(node);
        let all = rows.binary(op, weights);
        let all = biased.map_or(all, |(_, [_, bias])| all + bias);
        b.move_before(step);
        Ok(all.gather(index, 0))
    });
    b.replace(biased.map_or(product, |(y, _)| y), replacement.ok()?);
    Some(())
}

/// The tensor that `row` is one position of on the first axis, and that position.
fn row_of(row: Val) -> Option<[Val; 2]> {
    if let Some(gathered) = row.of(Gather { axis: 0, batch_dims: 0 }) {
        return Some(gathered).filter(|[_, index]| index.rank() == 0);
    }
    let [one, _] = row.of(Reshape)?;
    let (_, [rows, starts, _]) = one.def::<Slice, 3>()?;
    let is_row = *one.shape() == rows.shape_with(0, 1) && rows.shape()[1..] == *row.shape();
    Some([rows, row.builder().dim(starts.known().filter(|_| is_row)?.swap_remove(0))])
}
