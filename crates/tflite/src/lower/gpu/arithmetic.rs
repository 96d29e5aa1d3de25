//! Arithmetic that the GPU lacks or does otherwise.

use super::super::arithmetic::no_activation;
use super::super::prelude::*;
use super::layers::is_unfit;

/// The largest finite float16, in which the GPU computes unless it is told otherwise.
const MAX_HALF: f64 = 65504.0;

/// The operands are aligned.
pub(super) fn binary<'b>(s: &Site<'_, 'b>, op: Binary, a: Val<'b>, b: Val<'b>) -> Result<Option<Val<'b>>> {
    if a.dtype() != DType::F32 {
        return Ok((op == Binary::SquaredDifference).then(|| (a - b).square()));
    }
    let is_huge = |x: Val| x.splat().is_some_and(|x| x.is_finite() && x.abs() > MAX_HALF);
    Ok(match op {
        // As a bias, it would be fused into the layer.
        Binary::Add if is_unfit(a) || is_unfit(b) => Some(s.elementwise(&ADD, no_activation())?),
        // The usual guard relies on comparing NaNs.
        Binary::Div => Some(s.elementwise(&DIV, no_activation())?),
        // This is how masks are made. In float16 the factor is infinite, and must still leave a zero as it is.
        Binary::Mul if is_huge(a) || is_huge(b) => {
            let x = if is_huge(a) { b } else { a };
            Some(x.equal(0).select(0.like(x), s.elementwise(&MUL, no_activation())?))
        }
        Binary::Pow => power(s, a, b),
        _ => None,
    })
}

/// The kernel goes through a logarithm, so it fails on a negative base, and on zero to the power of zero.
fn power<'b>(s: &Site<'_, 'b>, base: Val<'b>, exponent: Val<'b>) -> Option<Val<'b>> {
    let all = |x: Val, holds: fn(&f64) -> bool| x.constant().is_some_and(|x| x.compact().values().iter().all(holds));
    if all(base, |&x| x > 0.0) || all(exponent, |x| x.fract() != 0.0) {
        return None;
    }
    let choose = |condition: Val<'b>, a: Val<'b>, b: Val<'b>| match condition.splat() {
        Some(holds) => {
            if holds == 0.0 {
                b
            } else {
                a
            }
        }
        None => condition.select(a, b),
    };
    let safe = choose(exponent.floor().equal(exponent), base.abs(), base);
    let size = emit(s.b, &POW, Attrs::default(), &[safe, exponent], s.y().ty());
    let signed = choose(exponent.floor_mod(2).equal(1), base.less(0).select(-size, size), size);
    Some(choose(exponent.equal(0), 1.like(base), signed).broadcast(&s.y().shape()))
}

/// To the kernel of `!=`, a NaN differs from nothing.
pub(super) fn compare<'b>(op: Compare, a: Val<'b>, b: Val<'b>) -> Option<Val<'b>> {
    (op == Compare::NotEqual && a.dtype().is_float()).then(|| !a.equal(b))
}

/// The kernel saturates an integer that does not fit a byte, where it should wrap.
pub(super) fn cast(x: Val, to: DType) -> Option<Val> {
    let offset = if to == DType::I8 { 128 } else { 0 };
    (x.dtype().is_integer() && matches!(to, DType::I8 | DType::U8))
        .then(|| ((int32(x) + offset).floor_mod(256) - offset).cast(DType::F32).cast(to))
}

pub(super) fn arg_min<'b>(op: &ArgReduce, x: Val<'b>) -> Option<Val<'b>> {
    let mirrored = match x.dtype() {
        DType::F32 => -x,
        DType::I32 => (-1).like(x) - x,
        _ => return None,
    };
    Some(mirrored.apply(ArgReduce { largest: true, axis: op.axis }))
}

/// The kernel has only floats, ignores its options, and may skip the first axis.
pub(super) fn cumsum<'b>(op: &CumSum, x: Val<'b>) -> Option<Val<'b>> {
    let (axis, length) = (op.axis, x.dim(op.axis).as_size()?);
    let shifted = |x: Val<'b>, by: usize| x.pad_axis(axis, by, 0, 0).narrow(axis, 0, length);
    Some(match () {
        _ if op.reverse => x.reverse(&[axis]).apply(CumSum { reverse: false, ..op.clone() }).reverse(&[axis]),
        _ if op.exclusive => shifted(x, 1).apply(CumSum { exclusive: false, ..op.clone() }),
        _ if x.dtype().is_integer() => {
            (0..length.next_power_of_two().ilog2()).fold(x, |sums, step| sums + shifted(sums, 1 << step))
        }
        _ if axis == 0 || x.rank() > super::MAX_RANK => {
            on_middle_axis(x, axis, |x| x.apply(CumSum { axis: 1, ..op.clone() }))
        }
        _ => return None,
    })
}
