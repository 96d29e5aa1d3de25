//! Finds the loops that are LSTMs, and makes one builtin of each.
//!
//! Nothing is taken from a name or a position. The gates are told apart by what becomes of them, their weights are
//! gathered from whatever sums and slices lead to them, and the counters are followed through every step.

use litemill_ir::{Block, Op};

use super::linear::no_value;
use super::prelude::*;
use crate::dialect::RESULT_NOTES;

/// How many ops back a gate or a position is followed.
const MAX_DEPTH: usize = 8;
const MAX_STEPS: usize = 1 << 16;

/// What replaces the results of a loop, if it is an LSTM of fixed sizes that starts from zeros.
pub(super) fn fused<'b>(s: &Site<'_, 'b>) -> Option<Vec<Val<'b>>> {
    let found = Loop::at(s)?;
    let cell = (0..s.operands.len()).find_map(|output| found.cell(output))?;
    let (x, axis, position) = found.sequence(cell.gates.iter().find_map(|gate| gate.input)?.0)?;
    let same_input = |gate: &Affine<'b>| gate.input.map(|(step, _)| step) == cell.gates[0].input.map(|(step, _)| step);
    let (count, [batch, width]) = (x.dim(axis).as_size()?, rows(s.operands[cell.output])?);
    let steps = found.steps(count).filter(|_| cell.gates.iter().all(same_input))?;
    let backwards = direction(&found.positions(&steps, position, axis)?)?;

    let x = x.move_axis(axis, 0).reshape(&dims![count, batch, x.count().floor_div(count * batch)]);
    let outputs = emit_lstm(if backwards { x.reverse(&[0]) } else { x }, &cell.gates, width)?;
    let result = |slot: usize| {
        let (next, shape) = (found.next[slot], s.operands[slot].shape());
        if s.b.graph()[s.results[slot].id()].users().len() == 0 {
            return Some(s.operands[slot]);
        }
        if let Some(counter) = &steps[count][slot] {
            return Some(s.b.constant(counter.clone()));
        }
        let is_output = |x| plain(x) == plain(found.next[cell.output]);
        let written = next.of(UpdateSlice).filter(|&[old, new, _]| old == found.state[slot] && is_output(new));
        if is_output(next) || written.is_some_and(|[_, new, _]| new.shape() == shape) {
            return Some(outputs.pick(0, count - 1).reshape(&shape));
        }
        let [_, _, starts] = written.filter(|[_, new, _]| *shape == *new.shape_with(0, count))?;
        let in_order = if direction(&found.positions(&steps, starts, 0)?)? { outputs.reverse(&[0]) } else { outputs };
        Some(in_order.reshape(&shape))
    };
    (0..s.operands.len()).map(result).collect()
}

/// Both `x` and the result have a row for each step.
fn emit_lstm<'b>(x: Val<'b>, gates: &[Affine<'b>], width: usize) -> Option<Val<'b>> {
    let (b, [steps, batch, _]) = (x.builder(), x.dims().ok()?);
    let weights = |x: Val<'b>| x.is_constant().then(|| whole(x));
    // The kernel starts from what the last call left in its variable tensors, so each call fills them first.
    let state = || {
        let mut attrs = Attrs::default();
        attrs.set(RESULT_NOTES, vec![attrs! { is_variable: true }]);
        let (shape, zero) = (dims![&batch, width], b.scalar(DType::F32, 0));
        let types = vec![Type::tensor(DType::F32, shape.iter())];
        b.foreign(foreign(&FILL, attrs, Effect::Read), &[b.dims(&shape), zero], types, &[])[0]
    };
    // With one row, either layout will do, and the layers around it are likely to have the batch first.
    let time_major = batch != Dim::ONE;
    let leading = if time_major { [steps.clone(), batch.clone()] } else { [batch.clone(), steps.clone()] };
    let shape = |last: Dim| [&leading[..], &[last]].concat();
    let (mut operands, none) = (vec![x.reshape(&shape(x.dim(2)))], no_value(b));
    for part in [|gate: &Affine<'b>| gate.input.map(|(_, weights)| weights), |gate: &Affine<'b>| gate.state] {
        operands.extend(gates.iter().map(|gate| weights(part(gate)?.transpose(&[1, 0]))).collect::<Option<Vec<_>>>()?);
    }
    operands.extend([none; 3]);
    operands.extend(gates.iter().map(|gate| weights(gate.bias)).collect::<Option<Vec<_>>>()?);
    operands.extend([none, none, state(), state(), none, none, none, none]);
    let attrs =
        attrs! { fused_activation_function: text("TANH"), cell_clip: 0f32, proj_clip: 0f32, time_major: time_major };
    let outputs =
        emit(b, &UNIDIRECTIONAL_SEQUENCE_LSTM, attrs, &operands, Type::tensor(DType::F32, shape(width.into())));
    Some(outputs.reshape(&dims![steps, batch, width]))
}

/// Whether these are all the positions in falling order, or else in rising order.
fn direction(positions: &[usize]) -> Option<bool> {
    let (all, own) = (0..positions.len(), positions.iter().copied());
    if own.clone().eq(all.clone()) { Some(false) } else { own.eq(all.rev()).then_some(true) }
}

/// The sizes of a tensor of float32 that is seen as a matrix.
fn rows(x: Val) -> Option<[usize; 2]> {
    let shape = x.ty().static_shape().filter(|shape| x.ty().dtype() == Some(DType::F32) && !shape.contains(&0))?;
    shape.split_last().map(|(&last, rest)| [rest.iter().product(), last])
}

/// `x` without the reshapes that keep its rows.
fn plain<'b>(x: Val<'b>) -> Val<'b> {
    let source = |x: &Val<'b>| x.of(Reshape).map(|[source, _]| source).filter(|&source| rows(source) == rows(*x));
    std::iter::successors(Some(x), source).last().unwrap_or(x)
}

/// The operands of an op that does not broadcast, in both orders.
fn pairs<'b>(y: Val<'b>, op: Binary) -> impl Iterator<Item = [Val<'b>; 2]> {
    let operands = plain(y).of(op).filter(|both: &[Val; 2]| both.iter().all(|&x| rows(x) == rows(y)));
    operands.into_iter().flat_map(|[a, b]| [[a, b], [b, a]])
}

fn under(y: Val, op: Unary) -> Option<Val> {
    plain(y).of(op).map(|[x]| x)
}

/// `step · input + output · state + bias`, with constant weights.
#[derive(Clone, Copy)]
struct Affine<'b> {
    /// The step's part of the sequence, and its weights.
    input: Option<(Val<'b>, Val<'b>)>,
    state: Option<Val<'b>>,
    bias: Val<'b>,
}

impl<'b> Affine<'b> {
    fn plus(self, other: Self) -> Option<Self> {
        let is_once = self.input.and(other.input).is_none() && self.state.and(other.state).is_none();
        let (input, state) = (self.input.or(other.input), self.state.or(other.state));
        is_once.then(|| Affine { input, state, bias: self.bias + other.bias })
    }

    /// `x` is what is computed, and `output` is that of the step before.
    fn of(x: Val<'b>, output: Val<'b>, depth: usize) -> Option<Self> {
        let (b, x, depth, [batch, width]) = (x.builder(), plain(x), depth.checked_sub(1)?, rows(x)?);
        let zero = Affine { input: None, state: None, bias: b.zeros(DType::F32, &dims![width]) };
        (batch == rows(output)?[0]).then_some(())?;
        if let Some([left, right]) = x.of(Binary::Add) {
            let term = |x: Val<'b>| match x.constant() {
                Some(bias) => (bias.len() == 1 || rows(x) == Some([1, width]))
                    .then(|| Affine { bias: b.constant(bias).flatten().broadcast(&dims![width]), ..zero }),
                None => Affine::of(x, output, depth).filter(|own| own.bias.count() == width.into()),
            };
            return term(left)?.plus(term(right)?);
        }
        if let Some((Slice { steps }, [all, starts, _])) = x.def() {
            let start = starts.known()?.last()?.as_size().filter(|_| steps.last() == Some(&1))?;
            let (all, cut) = (Affine::of(all, output, depth)?, |x: Val<'b>| x.narrow(x.rank() - 1, start, width));
            let input = all.input.map(|(step, weights)| (step, cut(weights)));
            return Some(Affine { input, state: all.state.map(cut), bias: cut(all.bias) });
        }
        let (op, [left, weights]) =
            x.def::<MatMul, 2>().filter(|(op, [_, right])| !op.transpose_a && right.rank() == 2)?;
        let (weights, left) = (b.constant(weights.constant()?).transposed_if(op.transpose_b), plain(left));
        let joined = left.def_any().filter(|(Concat { axis }, _)| axis + 1 == left.rank());
        let (mut sum, mut start) = (zero, 0);
        for part in joined.map_or(vec![left], |(_, parts)| parts).into_iter().map(plain) {
            let size = rows(part)?[1];
            let own = weights.narrow(0, start, size);
            let (input, state) = if part == output { (None, Some(own)) } else { (Some((part, own)), None) };
            (sum, start) = (sum.plus(Affine { input, state, ..zero })?, start + size);
        }
        Some(sum)
    }
}

struct Cell<'b> {
    /// Which of the loop's variables holds the output.
    output: usize,
    /// Those of the input, of forgetting, of the update and of the output.
    gates: Vec<Affine<'b>>,
}

/// The loop's variables that only count, at one step.
type Counters = Vec<Option<Tensor>>;

struct Loop<'a, 'b> {
    initial: &'a [Val<'b>],
    /// What the test is given, and what it answers.
    test: (Vec<Val<'b>>, Val<'b>),
    body: Block,
    /// What the body is given, and what it hands on.
    state: Vec<Val<'b>>,
    next: Vec<Val<'b>>,
}

impl<'a, 'b> Loop<'a, 'b> {
    fn at(s: &Site<'a, 'b>) -> Option<Self> {
        let graph = s.b.graph();
        let (Op::While(_), &[test, body]) = (s.op, graph[s.node].regions()) else { return None };
        let all = |values: &[_]| Vec::from_iter(values.iter().map(|&value| s.b.val(value)));
        let (state, next) = (all(graph[body].arguments()), all(graph.yielded(body)));
        let test = (all(graph[test].arguments()), all(graph.yielded(test)).pop()?);
        (!graph.has_effect(s.node, Effect::Read)).then_some(Loop { initial: s.operands, test, body, state, next })
    }

    /// Matches `c = σ(f) · c + σ(i) · tanh(g)` and `h = σ(o) · tanh(c)`, where `h` is this variable.
    fn cell(&self, output: usize) -> Option<Cell<'b>> {
        let gated = |y| pairs(y, Binary::Mul).filter_map(|[gate, x]| Some((under(gate, Unary::Sigmoid)?, x)));
        let squashed = |y| gated(y).find_map(|(gate, x)| Some((gate, under(x, Unary::Tanh)?)));
        let (o, memory) = squashed(self.next[output])?;
        let slot = self.next.iter().position(|&next| plain(next) == plain(memory))?;
        let [i, f, g] = pairs(memory, Binary::Add).find_map(|[kept, added]| {
            let ((f, _), (i, g)) = (gated(kept).find(|&(_, x)| plain(x) == self.state[slot])?, squashed(added)?);
            Some([i, f, g])
        })?;
        let starts_empty = |&slot: &usize| {
            let first = self.initial[slot];
            first.of(Broadcast).map_or(first, |[x, _]| x).splat() == Some(0.0) && rows(first) == rows(memory)
        };
        [output, slot].iter().all(starts_empty).then_some(())?;
        let gates = [i, f, g, o].into_iter().map(|gate| Affine::of(gate, self.state[output], MAX_DEPTH));
        Some(Cell { output, gates: gates.collect::<Option<_>>()? })
    }

    /// The tensor from outside that `step` is a part of, the axis that it is taken from, and where on it.
    fn sequence(&self, step: Val<'b>) -> Option<(Val<'b>, usize, Val<'b>)> {
        let (x, axis, position) = match (step.def::<Gather, 2>(), step.def::<Slice, 3>()) {
            (Some((op, [x, index])), _) if op.batch_dims == 0 && index.count() == Dim::ONE => (x, op.axis, index),
            (_, Some((_, [x, starts, _]))) => {
                let axis = (0..x.rank()).find(|&axis| x.dim(axis) != step.dim(axis))?;
                (*step.shape() == *x.shape_with(axis, 1)).then_some((x, axis, starts))?
            }
            _ => return None,
        };
        let block = x.node().and_then(|node| x.builder().graph()[node].block());
        let is_outside = block != Some(self.body) && !self.state.contains(&x);
        (is_outside && rows(x).is_some() && axis + 1 < x.rank()).then_some((x, axis, position))
    }

    /// The counters before each step and after the last, if there are just `count` steps.
    fn steps(&self, count: usize) -> Option<Vec<Counters>> {
        let is_counter = |x: &Tensor| x.dtype().is_index() && x.len() == 1;
        let mut all = vec![Vec::from_iter(self.initial.iter().map(|x| x.constant().filter(is_counter)))];
        for step in 0..=count.min(MAX_STEPS) {
            let goes_on = value(self.test.1, &self.test.0, &all[step], MAX_DEPTH)?.get(0).to::<i64>() != 0;
            if !goes_on {
                return (step == count).then_some(all);
            }
            let next = |(&next, own): (_, &Option<_>)| {
                own.as_ref().and_then(|_| value(next, &self.state, &all[step], MAX_DEPTH))
            };
            all.push(self.next.iter().zip(&all[step]).map(next).collect());
        }
        None
    }

    /// At each step, the index that `x` is, or its element for one axis.
    fn positions(&self, steps: &[Counters], x: Val<'b>, axis: usize) -> Option<Vec<usize>> {
        let at = |counters: &Counters| {
            let all = value(x, &self.state, counters, MAX_DEPTH)?;
            usize::try_from(*all.values::<i64>().get(if all.len() == 1 { 0 } else { axis })?).ok()
        };
        steps[..steps.len() - 1].iter().map(at).collect()
    }
}

/// Evaluates what depends only on the counters, which are among a region's `arguments`.
fn value<'b>(x: Val<'b>, arguments: &[Val<'b>], counters: &Counters, depth: usize) -> Option<Tensor> {
    if let Some(slot) = arguments.iter().position(|&own| own == x) {
        return counters[slot].clone();
    }
    let (b, node, depth) = (x.builder(), x.node()?, depth.checked_sub(1)?);
    let (op, shape) = (b.graph()[node].op.clone(), x.ty().static_shape()?);
    (b.results(node).len() == 1 && shape.iter().product::<usize>() <= litemill_ir::MAX_RANK).then_some(())?;
    let operands = b.operands(node).into_iter().map(|x| value(x, arguments, counters, depth));
    op.core()?.eval(&operands.collect::<Option<Vec<_>>>()?, &shape)?.ok()?.pop()
}
