//! Recurrent layers, which keep their state in variable tensors from one call to the next.

use litemill_ir::{Quantization, Value};

use super::layers::dense;
use super::prelude::*;
use super::quantized::{Grid, grid, quantize, real};
use crate::dialect::is_variable;

/// The step of the 16 bits that an integer LSTM has before each gate.
const GATE_SCALE: f64 = 1.0 / 4096.0;

/// Whether an op fills a variable tensor for this one alone, so that nothing ever reads what is left in it.
fn is_scratch(n: &Node, state: usize) -> bool {
    let (graph, node) = n.site.source();
    let is_own = |&value: &Value| is_variable(graph, value) && graph[value].users().len() == 1;
    graph[node].operands().get(state).is_some_and(is_own) && n.operands[state].ty() != Type::Handle
}

/// The real numbers in the variable tensor that is an operand.
fn recall<'b>(n: &Node<'_, 'b>, state: usize) -> Result<Val<'b>> {
    if is_scratch(n, state) {
        return real(n, state, n.operands[state]);
    }
    let handle = n.operands.get(state).filter(|x| x.ty() == Type::Handle);
    let handle = handle.ok_or_else(|| error!("operand {state} must be a variable tensor"))?;
    real(n, state, n.tf("ReadVariableOp", Attrs::default(), &[*handle])?[0])
}

fn onto<'b>(n: &Node, x: Val<'b>, grid: &Grid) -> Val<'b> {
    quantize(n, x, grid).dequantize(grid)
}

/// As the variable tensor would give it back.
fn rounded<'b>(n: &Node<'_, 'b>, state: usize, x: Val<'b>) -> Val<'b> {
    grid(n, state).map_or(x, |grid| onto(n, x, grid))
}

fn remember<'b>(n: &Node<'_, 'b>, state: usize, x: Val<'b>) -> Result<()> {
    if is_scratch(n, state) {
        return Ok(());
    }
    let stored = grid(n, state).map_or(x, |grid| quantize(n, x, grid));
    n.tf("AssignVariableOp", Attrs::default(), &[n.operands[state], stored]).map(drop)
}

/// One step: from its input and the states, to the new states. The first is also the output.
type Cell<'a, 'b> = &'a dyn Fn(Val<'b>, &[Val<'b>]) -> Values<'b>;

/// Runs a cell over the input, which is one step if it is a matrix. `states` are positions of operands.
fn scan<'b>(n: &Node<'_, 'b>, states: &[usize], backwards: bool, cell: Cell<'_, 'b>) -> Result<Val<'b>> {
    let (b, input) = (n.b, n.operands[0]);
    let time = usize::from(n.attrs.find("time_major") == Some(&Attr::Bool(false)));
    let x = if input.rank() == 2 { input.expand(0) } else { input.move_axis(time, 0) };
    let [steps, batch, _] = x.dims()?;
    let held = states.iter().map(|&state| recall(n, state)).collect::<Result<Vec<_>>>()?;
    let initial = Vec::from_iter(held.iter().map(|x| x.reshape(&dims![&batch, x.count().floor_div(batch.larger(1))])));
    let outputs = b.zeros(DType::F32, &dims![&steps, &batch, initial[0].dim(1)]);
    let step = |count: Val<'b>, carried: &[Val<'b>]| {
        let at = if backwards { b.dim(&steps - 1) - count } else { count };
        let next = cell(x.gather(at, 0), &carried[1..])?;
        let outputs = b.emit(UpdateSlice, &[carried[0], next[0].expand(0), b.stack(&[at, b.dim(0), b.dim(0)], 0)]);
        Ok([vec![outputs], next].concat())
    };
    let first = [vec![outputs], initial].concat();
    let last = if steps == Dim::ONE { step(b.dim(0), &first) } else { b.for_loop(b.dim(&steps), &first, step) }?;
    for ((&state, new), old) in states.iter().zip(&last[1..]).zip(held) {
        remember(n, state, new.reshape(&old.shape()))?;
    }
    Ok(if input.rank() == 2 { last[0].squeeze(0) } else { last[0].move_axis(0, time) })
}

/// The operands from `first` are the weights of the input and of the state, the bias, and the state.
fn rnn<'b>(n: &Node<'_, 'b>, first: usize, backwards: bool) -> Result<Val<'b>> {
    scan(n, &[first + 3], backwards, &|x, state| {
        Ok(vec![n.activate(dense(n, x, first)? + dense(n, state[0], first + 1)? + n.operands[first + 2])?])
    })
}

/// The operands from `first` are four weights each of the input and of the output, three of the cell, four biases, and
/// the projection with its bias. The gates are in the order input, forget, update, output.
fn lstm<'b>(n: &Node<'_, 'b>, first: usize, states: [usize; 2], norms: &[Val<'b>], backwards: bool) -> Result<Val<'b>> {
    ensure!(
        !n.is("kernel_type", "BASIC") && !n.flag("diagonal_recurrent_tensors"),
        Unsupported: "its kind of cell is not supported"
    );
    let (operand, is_integer) = (|index: usize| given(n.operands.get(first + index)), grid(n, 0).is_some());
    let extras: Vec<Attrs> = n.attr("intermediates").unwrap_or_default();
    let grids = extras.iter().map(|extra| extra.get("tensor_type")).collect::<Result<Vec<Type>>>()?;
    let gates = Grid::new(Quantization::per_tensor(DType::I16, GATE_SCALE, 0));
    ensure!(!is_integer || grids.len() == 5, "an integer LSTM must have 5 intermediate tensors");
    let activate = |x: Val<'b>| if is_integer { Ok(x.tanh()) } else { n.activate(x) };
    let clip = |x: Val<'b>, name| n.attr(name).map(|limit: f64| if limit > 0.0 { x.clamp(-limit, limit) } else { x });
    let outputs = scan(n, &states, backwards, &|x, state| {
        let gate = |gate: usize, peephole: Option<usize>, cell: Val<'b>| -> Result<Val<'b>> {
            // An integer kernel holds each partial sum in 16 bits, on a grid of the model's if it normalizes them.
            let held = |sum, grid: Option<&Grid>| grid.filter(|_| is_integer).map_or(sum, |grid| onto(n, sum, grid));
            let (norm, biased) = (given(norms.get(gate)), |sum| operand(11 + gate).map_or(sum, |bias| sum + bias));
            let (grid, own) =
                (norm.map_or(Some(&gates), |_| grids.get(gate)?.quantization()), dense(n, x, first + gate)?);
            let own = held(if norm.is_some() { own } else { biased(own) }, grid);
            let sum = held(own + dense(n, state[0], first + 4 + gate)?, grid);
            let sum = peephole.and_then(operand).map_or(sum, |weights| held(sum + cell * weights, grid));
            Ok(norm.map_or(sum, |weights| held(biased(normalize(sum, is_integer) * weights), Some(&gates))))
        };
        let forget = gate(1, Some(9), state[1])?.sigmoid();
        let input = if operand(0).is_some() { gate(0, Some(8), state[1])?.sigmoid() } else { 1.0 - forget };
        let cell = clip(forget * state[1] + input * activate(gate(2, None, state[1])?)?, "cell_clip")?;
        let cell = rounded(n, states[1], cell);
        let mut output = gate(3, Some(10), cell)?.sigmoid() * activate(cell)?;
        if operand(15).is_some() {
            // The kernel takes the zero point of what it projects with the opposite sign.
            let opposite = |own: &Grid| {
                Grid::new(Quantization {
                    zero_points: vec![own.zero_points[0].saturating_neg()],
                    ..Quantization::clone(own)
                })
            };
            let hidden = grids.get(4).and_then(Type::quantization).filter(|_| is_integer).map(opposite);
            output = hidden.map_or(output, |grid| onto(n, output, &grid));
            let projected = dense(n, output, first + 15)?;
            output = clip(operand(16).map_or(projected, |bias| projected + bias), "proj_clip")?;
        }
        Ok(vec![rounded(n, states[0], output), cell])
    })?;
    // The kernel copies the integers of its state, even to a result that has another scale.
    let grids =
        grid(n, states[0]).zip(n.declared()?.quantization()).filter(|(own, result)| own.storage == result.storage);
    Ok(grids.map_or(outputs, |(own, result)| quantize(n, outputs, own).dequantize(result)))
}

fn normalize(x: Val, is_integer: bool) -> Val {
    let centered = x - x.reduce(Reduction::Mean, &[1], true);
    centered * (centered.square().reduce(Reduction::Mean, &[1], true) + if is_integer { 1e-20 } else { 1e-8 }).rsqrt()
}

/// `rest` are the operands for a second input.
fn both_ways<'b>(n: &Node<'_, 'b>, rest: &[Val<'b>], run: impl Fn(bool) -> Result<Val<'b>>) -> Values<'b> {
    ensure!(given(rest.first()).is_none(), Unsupported: "an auxiliary input is not supported");
    let both = vec![run(false)?, run(true)?];
    Ok(if n.flag("merge_outputs") { vec![n.b.concat(&both, 2)] } else { both })
}

/// Each filter remembers its last few results, and weighs them. Then each `rank` filters are summed.
fn svdf<'b>(n: &Node<'_, 'b>, x: Val<'b>, weights: Val<'b>, bias: Option<Val<'b>>) -> Result<Val<'b>> {
    let ([filters, memory], batch, rank) = (weights.dims()?, x.dim(0), n.attr::<usize>("rank")?.max(1));
    let (old, newest) = (recall(n, 4)?, rounded(n, 4, dense(n, x, 1)?));
    let kept = old.reshape(&dims![&batch, &filters, &memory]).narrow(2, 1, &memory - 1);
    let state = n.b.concat(&[kept, newest.expand(2)], 2);
    remember(n, 4, state.reshape(&old.shape()))?;
    let sums = (state * weights).reshape(&dims![batch, filters.floor_div(rank), memory * rank]).sum(&[2]);
    let sums = bias.map_or(sums, |bias| sums + bias);
    // The integer kernel leaves the activation to the range of its result.
    if grid(n, 0).is_some() { Ok(sums) } else { n.activate(sums) }
}

lifts!(match op {
    rnn | unidirectional_sequence_rnn => |n, [_, _, _, _, _]| rnn(n, 1, false)?,
    bidirectional_sequence_rnn => |n, [_, _, _, _, _, _, _, _, _, ref rest @ ..]| {
        both_ways(n, rest, |backwards| rnn(n, if backwards { 5 } else { 1 }, backwards))?
    },
    lstm | unidirectional_sequence_lstm =>
        |n, [_, ref rest @ ..]| lstm(n, 1, [18, 19], rest.get(19..).unwrap_or_default(), false)?,
    bidirectional_sequence_lstm =>
        |n, [_, ref rest @ ..]| both_ways(n, rest.get(38..).unwrap_or_default(), |backwards| {
            if backwards { lstm(n, 18, [37, 38], &[], true) } else { lstm(n, 1, [35, 36], &[], false) }
        })?,
    svdf => |n, [x, _, weights, bias, _]| svdf(n, x, weights, given(Some(&bias)))?,
});
