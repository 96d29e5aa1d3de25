//! Shrinks the buffers that a loop fills a row at a time, as a tensor list becomes. LiteRT copies each on every step.
//!
//! If only one row is read afterwards, the loop carries only that row. Otherwise a long buffer is filled in blocks: an
//! inner loop writes a short one, which an outer loop copies into place.

use std::cell::RefCell;

use litemill_ir::ops::{Dims, Source, UpdateSlice};
use litemill_ir::{Dim, Effect, Graph, Module, Node, Op, Result, Site, Translate, Val, Value, error, rebuild};
use rustc_hash::FxHashMap;

use super::counters::counts_up;
use crate::each_entry;

/// A buffer with fewer rows is cheaper to copy whole than to cut into blocks.
const MIN_BLOCKED_ROWS: usize = 128;

/// The rows of a block, where the length of the buffer is not known.
const DEFAULT_BLOCK_ROWS: usize = 48;

pub fn shrink_loop_buffers(module: &Module) -> Result<Module> {
    each_entry(module, |function| Ok(rebuild(module, function, &Shrinker::default())?.finish()))
}

/// A variable of a loop that the body does nothing with but overwrite one row of.
#[derive(Clone, Copy)]
struct Buffer {
    slot: usize,
    update: Node,
    /// The variable of the loop that says which row, if one does.
    counter: Option<usize>,
}

#[derive(Default)]
struct Shrinker {
    /// What to build in the place of nodes that are still to come.
    plans: RefCell<FxHashMap<Node, Plan>>,
}

#[derive(Clone)]
enum Plan {
    /// Keep the update only if it is to row `wanted` of `rows`.
    KeepRow { wanted: Dim, rows: Dim },
    /// Update a block whose first row is this one of the whole.
    Shift(Value),
    /// The operand already is the row that this slice takes.
    TakeWhole,
}

impl Translate for Shrinker {
    fn translate<'b>(&self, site: &Site<'_, 'b>) -> Option<Result<Vec<Val<'b>>>> {
        let (b, x) = (site.b, site.operands);
        if matches!(site.op, Op::While(_)) {
            return Some(self.rebuild_loop(site));
        }
        let plan = self.plans.borrow().get(&site.source().1)?.clone();
        Some(Ok(vec![match plan {
            Plan::TakeWhole => x[0],
            Plan::KeepRow { wanted, rows } => {
                b.dim(x[2].to_dims()[0].clone()).minimum(rows - 1).maximum(0).equal(wanted).select(x[1], x[0])
            }
            Plan::Shift(first) => {
                let mut starts = x[2].to_dims();
                starts[0] = &starts[0] - b.val(first).to_dim();
                b.emit(UpdateSlice, &[x[0], x[1], b.dims(&starts)])
            }
        }]))
    }
}

impl Shrinker {
    fn rebuild_loop<'b>(&self, site: &Site<'_, 'b>) -> Result<Vec<Val<'b>>> {
        let (b, (graph, node), mut initial) = (site.b, site.source(), site.operands.to_vec());
        let mut long = Vec::new();
        for buffer in buffers(graph, node) {
            let rows = initial[buffer.slot].dim(0);
            if let Some((slice, from_end)) = only_row_read(graph, graph[node].results()[buffer.slot]) {
                let wanted = &rows - from_end;
                // The loop may never write that row. If the buffer is empty, the slice would fail too.
                initial[buffer.slot] = initial[buffer.slot].narrow(0, &wanted, 1);
                self.plans
                    .borrow_mut()
                    .extend([(buffer.update, Plan::KeepRow { wanted, rows }), (slice, Plan::TakeWhole)]);
            } else if buffer.counter.is_some() && rows.at_most(MIN_BLOCKED_ROWS - 1) != Some(true) {
                long.push(buffer);
            }
        }
        // The test runs more often in two loops than in one.
        let test_is_pure = graph
            .walk(graph[node].regions()[0])
            .into_iter()
            .rev()
            .skip(1)
            .all(|node| graph[node].op.effect() == Effect::None);
        let Some(&Buffer { slot, counter: Some(counter), .. }) = long.first().filter(|_| test_is_pure) else {
            return site.repeat(&initial);
        };
        let rows = initial[slot].dim(0);
        long.retain(|buffer| buffer.counter == Some(counter) && initial[buffer.slot].dim(0) == rows);
        let size = rows.as_size().map_or_else(|| rows.smaller(DEFAULT_BLOCK_ROWS), |rows| rows.isqrt().into());

        let test = |state: &[Val<'b>]| site.region(0, state)?.pop().ok_or_else(|| error!("the test has no result"));
        b.while_loop(&initial, test, |outer| {
            let first = outer[counter].minimum(&rows - &size).maximum(0);
            // The last block also takes any steps past the end, as the buffer itself did.
            let end = (first + &size).less(&rows).select(first + &size, i32::MAX);
            let mut state = outer.to_vec();
            long.iter().for_each(|buffer| state[buffer.slot] = outer[buffer.slot].narrow(0, first.to_dim(), &size));
            let step = |inner: &[Val<'b>]| {
                self.plans.borrow_mut().extend(long.iter().map(|buffer| (buffer.update, Plan::Shift(first.id()))));
                site.region(1, inner)
            };
            let mut state = b.while_loop(&state, |inner| Ok(test(inner)? & inner[counter].less(end)), step)?;
            for &Buffer { slot, .. } in &long {
                let corner = Vec::from_iter(
                    (0..outer[slot].rank()).map(|axis| if axis == 0 { first.to_dim() } else { Dim::ZERO }),
                );
                state[slot] = b.emit(UpdateSlice, &[outer[slot], state[slot], b.dims(&corner)]);
            }
            Ok(state)
        })
    }
}

fn buffers(graph: &Graph, node: Node) -> Vec<Buffer> {
    let &[test, body] = graph[node].regions() else { return Vec::new() };
    let (arguments, next) = (graph[body].arguments(), graph.yielded(body));
    let buffer = |slot: usize| {
        let update = graph[next[slot]].node().filter(|&update| graph[update].op == UpdateSlice.into())?;
        let &[whole, row, starts] = graph[update].operands() else { return None };
        let uses = [whole, next[slot], graph[test].arguments()[slot]].map(|value| graph[value].users().len());
        let (shape, row_shape) = (graph[whole].ty.shape()?, graph[row].ty.shape()?);
        let is_one_row = row_shape.first() == Some(&Dim::ONE) && row_shape[1..] == shape[1..];
        let counter =
            first_start(graph, starts).and_then(|index| arguments.iter().position(|&argument| argument == index));
        let counter = counter.filter(|&counter| counts_up(graph, arguments[counter], next[counter]));
        (whole == arguments[slot] && uses == [1, 1, 0] && is_one_row).then_some(Buffer { slot, update, counter })
    };
    (0..arguments.len()).filter_map(buffer).collect()
}

/// The scalar that the first of these positions is.
fn first_start(graph: &Graph, starts: Value) -> Option<Value> {
    let node = &graph[graph[starts].node()?];
    let Op::Dims(dims) = &node.op else { return None };
    let source = Dims::source_index(dims.values.first()?.as_symbol()?)?;
    (dims.sources[source] == Source::Element(0)).then(|| node.operands()[source])
}

/// The one slice that reads a value, if it takes a whole row at a fixed distance from the end, and that distance.
fn only_row_read(graph: &Graph, value: Value) -> Option<(Node, i64)> {
    let [slice] = Vec::from_iter(graph[value].users())[..] else { return None };
    // A slice in a branch may be there to spare an empty buffer.
    graph[value].node().filter(|&node| graph[node].block() == graph[slice].block())?;
    let (Op::Slice(_), &[_, starts, _]) = (&graph[slice].op, graph[slice].operands()) else { return None };
    let (shape, taken) = (graph[value].ty.shape()?, graph[graph[slice].results()[0]].ty.shape()?);
    let starts = &graph[graph[starts].node()?];
    let start = match &starts.op {
        Op::Const(constant) => constant.value.get(0).to::<i64>().into(),
        Op::Dims(dims) => {
            let size = |(source, &operand): (&Source, &Value)| match source {
                Source::Axis(axis) => graph[operand].ty.dims().nth(*axis).cloned().unwrap_or(Dim::Unknown),
                Source::Element(_) => Dim::Unknown,
            };
            dims.bind(&Vec::from_iter(dims.sources.iter().zip(starts.operands()).map(size))).swap_remove(0)
        }
        _ => return None,
    };
    (taken[0] == Dim::ONE && taken[1..] == shape[1..]).then_some((slice, (&shape[0] - start).as_const()?))
}
