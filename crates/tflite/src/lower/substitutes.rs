//! What stands in for a kernel that LiteRT has today, and a microcontroller or an old release lacks.

use std::f64::consts::{FRAC_PI_2, PI};

use litemill_ir::recipes::order::running_totals;
use litemill_ir::{CoreOp, Op};

use super::integers;
use super::prelude::*;

/// A search for more of the largest elements would be too many ops.
const MAX_TOP_K: usize = 64;

/// The node's results from other kernels, if there is a way.
pub(super) fn find<'b>(s: &Site<'_, 'b>) -> Option<Vec<Val<'b>>> {
    let (dtype, y) = (s.dtype(), s.y());
    let is_small = dtype == DType::Bool || dtype.is_integer() && dtype.size() <= 2;
    let is_int32 = dtype == DType::I32;
    let one = match (s.op, s.operands) {
        (Op::Broadcast(_), &[x, _]) => {
            let (x, shape) = (x.raise_to(y.rank()), y.shape());
            let zeros = |size: &Dim| whole(s.b.zeros(DType::I32, std::slice::from_ref(size)));
            let axes = (0..shape.len()).filter(|&axis| x.dim(axis) != shape[axis]);
            let is_sure = axes.clone().all(|axis| x.dim(axis) == Dim::ONE) && x.count() != Dim::ONE;
            is_sure.then(|| axes.fold(x, |x, axis| x.gather(zeros(&shape[axis]), axis)))?
        }
        (Op::Reverse(op), &[x]) => {
            let from_end = |x: Val<'b>, &axis: &usize| {
                x.gather(s.b.dim(x.dim(axis) - 1) - s.b.iota(x.dim(axis), DType::I32), axis)
            };
            op.axes.iter().fold(x, from_end)
        }
        (Op::UpdateSlice(_), &[x, update, starts]) => update_slice(x, update, &starts.to_dims()),
        (Op::Select(_), &[test, yes, no]) if is_int32 => no + (yes - no) * int32(test),
        (Op::Select(_), &[test, yes, no]) if dtype == DType::Bool => (test & yes) | (!test & no),
        (Op::Transpose(_) | Op::Gather(_) | Op::GatherNd(_), _) if is_small || is_int32 => moved_as_floats(s, is_small),
        (Op::Unary(op @ (Unary::Real | Unary::Imag)), &[z]) => {
            let z = z.def().map_or(Some(z), |(Rfft, [x])| Rfft.decompose(&[x])?.ok()?.pop())?;
            z.of::<_, 2>(Binary::Complex)?[usize::from(*op == Unary::Imag)].broadcast(&y.shape())
        }
        (Op::Unary(Unary::Neg), &[x]) if is_int32 => whole(0.like(x)) - x,
        (Op::Unary(Unary::Abs), &[x]) if is_int32 => x.maximum(-x),
        (Op::Unary(Unary::Sign), &[x]) if is_int32 => x.minimum(1).maximum(-1),
        (Op::Unary(Unary::Sign), &[x]) => x.greater(0).select(1.like(x), x.less(0).select((-1).like(x), x)),
        (Op::Binary(Binary::FloorDiv), &[a, b]) if is_int32 => {
            let rest = a - a / b * b;
            a / b - int32(rest.not_equal(0) & rest.less(0).not_equal(b.less(0)))
        }
        (Op::Binary(Binary::FloorMod), &[a, b]) if is_int32 => a - a.floor_div(b) * b,
        (Op::Binary(Binary::Pow), &[a, b]) if is_int32 => integers::power(a, b),
        (Op::Binary(Binary::Pow), &[a, b]) => power(a, b).broadcast(&y.shape()),
        (Op::Binary(Binary::Atan2), &[a, b]) => angle(a, b),
        (Op::Reduce(op), &[x]) if dtype == DType::Bool => {
            x.cast(DType::F32).reduce(op.kind, &op.axes, op.keep_dims).greater(0)
        }
        (Op::Reduce(op), &[x]) if dtype != DType::I64 => {
            op.axes.iter().try_fold(x, |x, &axis| by_halves(op.kind, x, axis))?.reshape(&y.shape())
        }
        (Op::ArgReduce(op), &[x]) if is_int32 => {
            let best = x.reduce(if op.largest { Reduction::Max } else { Reduction::Min }, &[op.axis], true);
            first_true(x.equal(best), op.axis)
        }
        (Op::CumSum(op), &[x]) if dtype != DType::I64 => {
            let turned = |x: Val<'b>| if op.reverse { x.reverse(&[op.axis]) } else { x };
            let sums = running_totals(&[turned(x)], op.axis, &[0.like(x)], |a, b| Ok(vec![a[0] + b[0]])).ok()?[0];
            let shifted = || sums.pad_axis(op.axis, 1, 0, 0).narrow(op.axis, 0, x.dim(op.axis));
            turned(if op.exclusive { shifted() } else { sums })
        }
        (Op::TopK(_), &[x, _]) if dtype != DType::I64 && !is_small => return top_k(x, y.shape().last()?.as_size()?),
        (op, _) => return op.core()?.decompose(s.operands)?.ok(),
    };
    Some(vec![one])
}

/// A convolution over three axes is a sum of those over two, one for each plane of the filter.
pub(super) fn by_planes<'b>(op: &Conv, x: Val<'b>, filter: Val<'b>, shape: &[Dim]) -> Option<Val<'b>> {
    let Window { strides, dilations, .. } = &op.window;
    let x = x.pad(&op.window.all_amounts(&x.shape(), &filter.shape()), 0);
    let window = Window { strides: strides[1..].into(), dilations: dilations[1..].into(), padding: Padding::none(2) };
    let plane = |depth: usize| {
        let starts = dims![0, depth * dilations[0], 0, 0, 0];
        let planes = x.strided_slice(&starts, &x.shape_with(1, &shape[1]), &[1, strides[0], 1, 1, 1]);
        let images = planes.reshape(&[&[&shape[0] * &shape[1]], &x.shape()[2..]].concat());
        images.binary(Conv { window: window.clone(), groups: op.groups }, filter.pick(0, depth))
    };
    (0..filter.dim(0).as_size()?).map(plane).reduce(|sum, plane| sum + plane).map(|sum| sum.reshape(shape))
}

/// A float32 holds half of an int32 exactly.
fn moved_as_floats<'b>(s: &Site<'_, 'b>, is_small: bool) -> Val<'b> {
    let x = s.operands[0];
    let moved = |x: Val<'b>| s.again(&[&[x.cast(DType::F32)], &s.operands[1..]].concat()).cast(x.dtype());
    if is_small || x.constant().is_some_and(|x| x.compact().values::<i64>().iter().all(|n| n.abs() <= 1 << 24)) {
        return moved(x);
    }
    let high = x / (1 << 16);
    moved(high) * (1 << 16) + moved(x - high * (1 << 16))
}

/// Stretches the update to the size of `x`, and chooses between the two.
fn update_slice<'b>(x: Val<'b>, mut update: Val<'b>, starts: &[Dim]) -> Val<'b> {
    let b = x.builder();
    let mut is_inside = b.scalar(DType::Bool, true);
    for (axis, start) in starts.iter().enumerate() {
        let (all, size) = (x.dim(axis), update.dim(axis));
        if all != size {
            let wanted = b.iota(&all, DType::I32) - start.smaller(&all - &size).larger(0);
            let nearest = wanted.minimum(&size - 1).maximum(0);
            is_inside = is_inside & wanted.equal(nearest).along(axis, x.rank());
            update = if size == Dim::ONE { update } else { update.gather(nearest, axis) };
        }
    }
    is_inside.select(update, x)
}

fn power<'b>(base: Val<'b>, exponent: Val<'b>) -> Val<'b> {
    match exponent.splat() {
        Some(0.5) => return base.sqrt(),
        Some(n) if n.fract() == 0.0 && (1.0..=8.0).contains(&n.abs()) => {
            let factor = if n < 0.0 { 1.0 / base } else { base };
            return (1..n.abs() as usize).fold(factor, |product, _| product * factor);
        }
        _ => (),
    }
    let size = (exponent * base.abs().log()).exp();
    let is_real = exponent.floor().equal(exponent) | base.equal(f64::NEG_INFINITY);
    let of_negative = is_real.select(exponent.floor_mod(2).equal(1).select(-size, size), f64::NAN);
    (exponent.equal(0) | base.equal(1)).select(1.like(base), base.less(0).select(of_negative, size))
}

/// Guesses the angle in the first octant, and adds the tangent of what is missing, which cubes the error.
fn angle<'b>(y: Val<'b>, x: Val<'b>) -> Val<'b> {
    let (rise, run) = (y.abs(), x.abs());
    let is_steep = rise.greater(run);
    let slope = is_steep.select(run, rise) / is_steep.select(rise, run);
    let slope = rise.equal(run).select(rise.greater(0).cast(y.dtype()), slope);
    let guess = slope / (slope.square() * 0.28 + 1.0);
    let (sin, cos) = (guess.sin(), guess.cos());
    let small = guess + (slope * cos - sin) / (cos + slope * sin);
    let is_negative = |x: Val<'b>| x.less(0) | (1.0 / x).less(0);
    let acute = is_steep.select(FRAC_PI_2 - small, small);
    let upper = is_negative(x).select(PI - acute, acute);
    is_negative(y).select(-upper, upper)
}

/// Combines the two halves of an axis until one element is left.
fn by_halves(kind: Reduction, mut x: Val, axis: usize) -> Option<Val> {
    let combine = match kind {
        Reduction::Sum => Binary::Add,
        Reduction::Product => Binary::Mul,
        Reduction::Max => Binary::Max,
        Reduction::Min => Binary::Min,
        Reduction::Mean | Reduction::Last => return None,
    };
    while let size @ 2.. = x.dim(axis).as_size()? {
        let (even, half) = (x.pad_axis(axis, 0, size % 2, kind.identity(x.dtype())), size.div_ceil(2));
        x = even.narrow(axis, 0, half).binary(combine, even.narrow(axis, half, half));
    }
    Some(x)
}

fn first_true(x: Val, axis: usize) -> Val {
    x.cast(DType::F32).apply(ArgReduce { largest: true, axis })
}

/// Takes the largest of those that are left, `k` times.
fn top_k(x: Val, k: usize) -> Option<Vec<Val>> {
    let (b, last) = (x.builder(), x.rank().checked_sub(1).filter(|_| (1..=MAX_TOP_K).contains(&k))?);
    let (places, least) = (b.iota(x.dim(last), DType::I32), Reduction::Max.identity(x.dtype()).like(x));
    let (mut is_left, mut found) = (b.scalar(DType::Bool, true), Vec::new());
    for _ in 0..k {
        let left = is_left.select(x, least);
        let largest = left.apply(ArgReduce { largest: true, axis: last }).expand(last);
        // If only the least of all numbers is left, that may have found one that is taken.
        let best = left.binary(Gather { axis: last, batch_dims: last }, largest);
        let place = first_true(is_left & !x.less(best), last).expand(last);
        is_left = is_left & places.not_equal(place);
        found.push(place);
    }
    let places = b.concat(&found, last);
    Some(vec![x.binary(Gather { axis: last, batch_dims: last }, places), places])
}
