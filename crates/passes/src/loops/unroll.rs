//! Does several steps of a counted loop in each turn.
//!
//! A turn costs LiteRT a few microseconds: it runs the test, copies the variables, and enters the delegate. That is
//! more than the arithmetic of a small recurrent layer.

use litemill_ir::ops::Gather;
use litemill_ir::{Dim, Graph, Module, Node, Op, Result, Site, Translate, Val, dims, error, rebuild};
use litemill_tensor::DType;

use super::counters::{constant, counters, limits};
use crate::each_entry;

const MAX_STEPS_PER_TURN: usize = 8;

/// A body with more ops, or with more elements in its constants, has enough work to hide the cost of a turn.
const MAX_OPS: usize = 80;
const MAX_WEIGHTS: usize = 1 << 19;

pub fn unroll_loops(module: &Module) -> Result<Module> {
    each_entry(module, |function| Ok(rebuild(module, function, &Unroller)?.finish()))
}

struct Unroller;

impl Translate for Unroller {
    fn translate<'b>(&self, site: &Site<'_, 'b>) -> Option<Result<Vec<Val<'b>>>> {
        if let (Op::Gather(Gather { axis: 0, batch_dims: 0 }), &[rows, index]) = (site.op, site.operands) {
            return row_of_turn(rows, index).map(|row| Ok(vec![row]));
        }
        let (graph, node) = site.source();
        let limits = matches!(site.op, Op::While(_)).then(|| limits(graph, node))?.filter(|_| is_light(graph, node))?;
        let steps = |&(slot, limit): &(usize, _)| {
            Some(constant(graph, limit)? - constant(graph, graph[node].operands()[slot])?)
        };
        let count = limits.iter().map(steps).collect::<Option<Vec<_>>>().and_then(|each| each.into_iter().min());
        Some(unrolled(site, count.map(|count| count.max(0) as usize)))
    }
}

/// A row at a fixed distance from a counter that is bounded by a turn. One op gathers all the rows of the turn, and
/// the delegate, which has no gather, then cuts them apart.
fn row_of_turn<'b>(rows: Val<'b>, index: Val<'b>) -> Option<Val<'b>> {
    let [index] = <[Dim; 1]>::try_from(index.known().filter(|_| index.rank() == 0 && rows.rank() == 3)?).ok()?;
    let distance: Dim = index.terms().into_iter().filter(|term| term.atoms.is_empty()).sum();
    let (first, width, b) = (&index - &distance, rows.dim(2).as_size()?, rows.builder());
    let fits = first.is_size() && (&first + MAX_STEPS_PER_TURN).at_most(rows.dim(0).as_size()?) == Some(true);
    let distance = distance.as_size().filter(|&own| own < MAX_STEPS_PER_TURN && fits && first != Dim::ZERO)?;
    let turn = rows.gather(b.iota(MAX_STEPS_PER_TURN, DType::I32) + b.dim(first), 0).move_axis(0, 1);
    Some(turn.reshape(&dims![rows.dim(1), MAX_STEPS_PER_TURN * width]).narrow(1, distance * width, width))
}

fn is_light(graph: &Graph, node: Node) -> bool {
    let body = graph.walk(graph[node].regions()[1]);
    let ops = body.iter().map(|&step| &graph[step]).filter(|step| !matches!(step.op, Op::Const(_)));
    let weights = |step: &Node| {
        let weights = graph[*step].operands().get(1).filter(|_| matches!(graph[*step].op, Op::MatMul(_)))?;
        Some(graph[*weights].ty.static_shape().map_or(MAX_WEIGHTS, |shape| shape.iter().product()))
    };
    let is_layer = (1..MAX_WEIGHTS).contains(&body.iter().filter_map(weights).sum());
    is_layer
        && ops.clone().count() <= MAX_OPS
        && ops.into_iter().all(|step| step.regions().is_empty() && !matches!(step.op, Op::Conv(_)))
}

/// `count` is the number of steps, if it is known.
fn unrolled<'b>(site: &Site<'_, 'b>, count: Option<usize>) -> Result<Vec<Val<'b>>> {
    let run = |state: &[Val<'b>], steps: usize| (0..steps).try_fold(state.to_vec(), |state, _| site.region(1, &state));
    if let Some(count) = count.filter(|&count| count <= 2 * MAX_STEPS_PER_TURN) {
        return run(site.operands, count);
    }
    let (graph, node) = site.source();
    let counters = counters(graph, node);
    // The last step of a turn must still pass the test.
    let test = |state: &[Val<'b>]| {
        let mut last = state.to_vec();
        counters.iter().for_each(|&slot| last[slot] = last[slot] + (MAX_STEPS_PER_TURN as i32 - 1));
        site.region(0, &last)?.pop().ok_or_else(|| error!("the test has no result"))
    };
    // Known bounds on the counters let the rules join the rows that a turn writes.
    let turn = |state: &[Val<'b>]| {
        let mut bounded = state.to_vec();
        for (&slot, count) in counters.iter().flat_map(|slot| Some(slot).zip(count)) {
            let Some(first) = site.operands[slot].splat().map(|first| first as i64) else { continue };
            let last = first + (count - MAX_STEPS_PER_TURN) as i64;
            bounded[slot] = site.b.dim(state[slot].to_dim().larger(first).smaller(last));
        }
        let mut next = run(&bounded, MAX_STEPS_PER_TURN)?;
        counters.iter().for_each(|&slot| next[slot] = state[slot] + MAX_STEPS_PER_TURN as i32);
        Ok(next)
    };
    let mut state = site.b.while_loop(site.operands, test, turn)?;
    let Some(count) = count else { return site.repeat(&state) };
    let rest = count % MAX_STEPS_PER_TURN;
    counters.iter().for_each(|&slot| state[slot] = site.operands[slot] + (count - rest) as i32);
    run(&state, rest)
}
