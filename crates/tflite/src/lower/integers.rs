//! Exact integer arithmetic out of the few kernels that there are: no AND, no left shift, no 64-bit division.

use super::prelude::*;

/// The op in other terms, if it needs them in this type.
pub(super) fn binary<'b>(op: Binary, a: Val<'b>, b: Val<'b>) -> Option<Val<'b>> {
    use Binary::*;
    use DType::{I32, I64, U32, U64};
    let (dtype, bits) = (a.dtype(), 8 * a.dtype().size() as i32);
    let retyped = |to: DType| a.apply(Bitcast { to }).binary(op, b.apply(Bitcast { to })).apply(Bitcast { to: dtype });
    let distance = || match dtype {
        U64 => b.cast(I64).less(0).select(63.like(b.cast(I64)), b.cast(I64)).minimum(63).cast(I32),
        _ => b.minimum(bits - 1).maximum(0).cast(I32),
    };
    Some(match (op, dtype) {
        (And | Or | Xor, I64 | U64 | U32) => retyped(I32),
        (And, I32) => and(a, b),
        (Or, I32) => a.binary(Xor, b).binary(Xor, a & b),
        (And | Or, _) => a.cast(I32).binary(op, b.cast(I32)).cast(dtype),
        (ShiftLeft, _) => a * power_of_two(distance(), dtype),
        (ShiftRight, I64) => {
            // In two steps, since 2^63 is not an int64.
            let first = distance().minimum(62);
            a.floor_div(power_of_two(first, I64)).floor_div(power_of_two(distance() - first, I64))
        }
        (ShiftRight, U32) => a.cast(I64).floor_div(power_of_two(distance(), I64)).cast(U32),
        (ShiftRight, U64) => {
            // As if it were signed, and then without the ones that came in.
            let (signed, by) = (a.cast(I64), distance());
            let top = (signed.less(0) & by.greater(0)).select(power_of_two((-by + 64).minimum(63), I64), 0);
            (signed.binary(ShiftRight, by.cast(I64)) + top).cast(U64)
        }
        (ShiftRight, _) => shift_right(a.cast(I32), distance()).cast(dtype),
        (Div | FloorDiv, I64) => {
            let rest = a.floor_mod(b);
            let is_below = rest.not_equal(0) & a.less(0).not_equal(b.less(0));
            let toward_zero = divide_exactly(a - is_below.select(rest - b, rest), b);
            if op == Div { toward_zero } else { toward_zero - is_below.cast(I64) }
        }
        (SquaredDifference, I64) => (a - b).square(),
        (Pow, I64) => power(a, b),
        _ => return None,
    })
}

/// The builtin, for a distance that is in range.
fn shift_right<'b>(x: Val<'b>, distance: Val<'b>) -> Val<'b> {
    let shape = (x + distance).shape();
    let flat = shape.len() > RIGHT_SHIFT.max_rank;
    let operands = [x, distance].map(|x| if flat { x.broadcast(&shape).flatten() } else { x });
    emit(x.builder(), &RIGHT_SHIFT, Attrs::default(), &operands, (operands[0] + operands[1]).ty()).reshape(&shape)
}

/// `a + b` is `(a ^ b) + 2 * (a & b)`. Halving first keeps the sum from overflowing.
fn and<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    let is_low_mask = |x: Val| {
        x.splat().is_some_and(|mask| {
            (mask as u32).checked_add(1).is_some_and(|n| mask >= 0.0 && n.is_power_of_two() && n < 1 << 31)
        })
    };
    if let Some((x, mask)) = [(a, b), (b, a)].into_iter().find(|&(_, mask)| is_low_mask(mask)) {
        return x.floor_mod(mask + 1);
    }
    let [half_a, half_b] = [a, b].map(|x| shift_right(x, 1.like(x)));
    half_a + half_b - half_a.binary(Binary::Xor, half_b) + a.floor_mod(2) * b.floor_mod(2)
}

pub(super) fn power_of_two(exponent: Val, dtype: DType) -> Val {
    let table = Tensor::vector((0..8 * dtype.size()).map(|bit| 1u64 << bit)).cast(dtype);
    exponent.builder().constant(table).gather(exponent, 0)
}

/// Divides an int64 by one of its divisors. Each estimate in float32 settles about 21 more bits of the quotient.
fn divide_exactly<'b>(multiple: Val<'b>, divisor: Val<'b>) -> Val<'b> {
    const BELOW_2_TO_63: f64 = 9.223_371e18;
    let rough = divisor.cast(DType::F32);
    let estimate = |rest: Val<'b>| (rest.cast(DType::F32) / rough).apply(Unary::Round);
    let first = estimate(multiple).clamp(-BELOW_2_TO_63, BELOW_2_TO_63).cast(DType::I64);
    (0..3).fold(first, |quotient, _| quotient + estimate(multiple - quotient * divisor).cast(DType::I64))
}

/// By squaring. Past 63 any base but -1, 0 or 1 has overflowed, and for those only the parity matters.
pub(super) fn power<'b>(base: Val<'b>, exponent: Val<'b>) -> Val<'b> {
    let small = exponent.minimum(exponent.floor_mod(2) + 64).cast(DType::I32);
    let bit = |place: i32| small.floor_div(1 << place).floor_mod(2).equal(1).select(base, 1);
    (0..6).rev().fold(bit(6), |so_far, place| so_far.square() * bit(place))
}
