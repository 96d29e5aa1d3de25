//! Ops on the bits of numbers.

use litemill_ir::recipes::numbers::count_ones;
use litemill_tensor::Scalar;

use super::prelude::*;

/// The same bits as an integer.
fn as_integer(x: Val, signed: bool) -> Val {
    let to = DType::integer(x.dtype().bits(), signed);
    to.map_or_else(
        || x.builder().fail(error!(Unsupported: "no integer is as wide as {}", x.dtype())),
        |to| x.apply(Bitcast { to }),
    )
}

/// Integers that are in the order of the numbers, in which -0 is below 0, and NaN is at the end that its sign says.
pub fn total_order(x: Val) -> Val {
    if !x.dtype().is_float() {
        return x;
    }
    let bits = as_integer(if x.dtype() == DType::F64 { x } else { x.cast(DType::F32) }, true);
    bits.less(0).select(Scalar::highest(bits.dtype()).like(bits) - bits, bits)
}

/// A core shift clamps its distance, where this one shifts everything out.
fn shift<'b>(distance: Val<'b>, beyond: Val<'b>, shifted: Val<'b>) -> Val<'b> {
    let source = distance.of(Broadcast).map_or(distance, |[source, _]| source);
    let is_within = source.greater_equal(0) & source.less_equal(shifted.dtype().bits() as i32 - 1);
    if is_within.splat() == Some(1.0) { shifted } else { is_within.select(shifted, beyond) }
}

fn shift_right<'b>(x: Val<'b>, distance: Val<'b>, signed: bool) -> Val<'b> {
    let shifted = |by: Val<'b>| {
        as_integer(x, signed).binary(Binary::ShiftRight, as_integer(by, signed)).apply(Bitcast { to: x.dtype() })
    };
    shift(distance, if signed { shifted((x.dtype().bits() as i32 - 1).like(x)) } else { 0.like(x) }, shifted(distance))
}

/// Rounds to fewer bits of fraction, halves to even, and sends what fewer bits of exponent cannot hold to 0 or infinity.
fn reduce_precision(x: Val, exponent_bits: u32, fraction_bits: u32) -> Result<Val> {
    ensure!(x.dtype().is_float() && exponent_bits > 0, "it needs a float and an exponent of a bit or more");
    let (own_exponent, _) = x.dtype().float_layout().unwrap_or_default();
    let wide = if x.dtype() == DType::F64 { x } else { x.cast(DType::F32) };
    let dropped = wide.dtype().float_layout().unwrap_or_default().1.saturating_sub(fraction_bits);
    let (bits, unit) = (as_integer(wide, true), 1i64 << dropped);
    let nudged = bits + Scalar::Int(unit / 2 - 1) + (bits.binary(Binary::ShiftRight, dropped as i32) & 1);
    let mut y = if dropped > 0 {
        (nudged - nudged.floor_mod(Scalar::Int(unit))).apply(Bitcast { to: wide.dtype() })
    } else {
        wide
    };
    if exponent_bits < own_exponent {
        let highest = (1 << (exponent_bits - 1)) - 1;
        let infinity = y.less(0).select(f64::NEG_INFINITY.like(y), f64::INFINITY);
        y = y
            .abs()
            .greater_equal(2f64.powi(highest + 1))
            .select(infinity, y.abs().less(2f64.powi(1 - highest)).select(y * 0.0, y));
    }
    // Without a fraction, NaN cannot be told from infinity.
    Ok(x.equal(x).select(y.cast(x.dtype()), if fraction_bits > 0 { x } else { f64::INFINITY.like(x) }))
}

fn next_after<'b>(x: Val<'b>, toward: Val<'b>) -> Val<'b> {
    let (bits, to) = (as_integer(x, true), x.dtype());
    let smallest = toward.less(0).select(Scalar::lowest(bits.dtype()).like(bits) + 1, 1);
    // Told by the bits, since a device may take a subnormal number for zero.
    let is_zero = bits.equal(0) | bits.equal(Scalar::lowest(bits.dtype()));
    let next =
        is_zero.select(smallest, x.less(toward).equal(bits.less(0)).select(bits - 1, bits + 1)).apply(Bitcast { to });
    (x.less(toward) | x.greater(toward)).select(next, x.equal(toward).select(toward, f64::NAN))
}

lifts!(match op {
    bitcast_convert => |n, [x]| x.apply(Bitcast { to: n.declared(0)?.ranked()?.0 }),
    shift_left | broadcast_shift_left => |_, [x, by]| shift(by, 0.like(x), x.binary(Binary::ShiftLeft, by)),
    shift_right_logical | broadcast_shift_right_logical => |_, [x, by]| shift_right(x, by, false),
    shift_right_arithmetic | broadcast_shift_right_arithmetic => |_, [x, by]| shift_right(x, by, true),
    popcnt => |_, [x]| count_ones(x).cast(x.dtype()),
    count_leading_zeros => |n, [x]| {
        let bits = as_integer(x, true).expand(x.rank());
        let leading = bits.binary(Binary::ShiftRight, n.b.iota(x.dtype().bits(), bits.dtype()));
        leading.equal(0).cast(DType::I32).sum(&[x.rank()]).cast(x.dtype())
    },
    reduce_precision => |n, [x]| {
        let [exponent, fraction] = ["exponent_bits", "mantissa_bits"].map(|name| n.attr::<usize>(name));
        reduce_precision(x, exponent? as u32, fraction? as u32)?
    },
    next_after | broadcast_next_after => |_, [x, toward]| next_after(x, toward),
});
