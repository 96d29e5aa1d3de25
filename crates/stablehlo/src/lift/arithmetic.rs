//! Elementwise arithmetic, logic and comparison.

use litemill_ir::recipes::complex::{conjugate, parts};
use litemill_ir::recipes::numbers::{self, widened};

use super::bits::total_order;
use super::prelude::*;

litemill_ir::keywords! {
    enum Direction { Equal = "EQ", NotEqual = "NE", Less = "LT", LessEqual = "LE", Greater = "GT", GreaterEqual = "GE" }
}

/// The two operands of an elementwise op. They have one shape, unless the op is one of `chlo`'s that broadcast.
fn aligned<'b>(n: &Node<'_, 'b>, a: Val<'b>, b: Val<'b>) -> Result<[Val<'b>; 2]> {
    if !n.name.starts_with("chlo.") && !n.is_vectorized() {
        let is_same =
            a.rank() == b.rank() && a.shape().iter().zip(b.shape().iter()).all(|(a, b)| a.equals(b) != Some(false));
        ensure!(is_same, "the operands must have one shape, but are {} and {}", a.ty(), b.ty());
        a.shape().iter().zip(b.shape().iter()).filter(|(a, b)| a != b).for_each(|(a, b)| n.b.equate(a, b));
    }
    let (axes, rank) = (n.axes("broadcast_dimensions")?, a.rank().max(b.rank()));
    let place =
        |x: Val<'b>| if x.rank() < rank && !axes.is_empty() { super::layout::placed(x, &axes, rank) } else { Ok(x) };
    Ok([place(a)?, place(b)?])
}

fn binary<'b>(
    n: &Node<'_, 'b>,
    a: Val<'b>,
    b: Val<'b>,
    apply: impl FnOnce(Val<'b>, Val<'b>) -> Val<'b>,
) -> Result<Val<'b>> {
    aligned(n, a, b).map(|[a, b]| apply(a, b))
}

/// Complex numbers are ordered by their real parts, and then by their imaginary ones.
fn compare<'b>(op: Compare, a: Val<'b>, b: Val<'b>) -> Val<'b> {
    if !a.dtype().is_complex() || matches!(op, Compare::Equal | Compare::NotEqual) {
        return a.binary(op, b);
    }
    let ([a, c], [b, d]) = (parts(a), parts(b));
    a.equal(b).select(c.binary(op, d), a.binary(op, b))
}

fn extreme<'b>(op: Binary, a: Val<'b>, b: Val<'b>) -> Val<'b> {
    match (a.dtype(), op) {
        (DType::Bool, Binary::Max) => a | b,
        (DType::Bool, _) => a & b,
        (DType::C64 | DType::C128, Binary::Max) => compare(Compare::Greater, a, b).select(a, b),
        (DType::C64 | DType::C128, _) => compare(Compare::Less, a, b).select(a, b),
        _ => a.binary(op, b),
    }
}

/// What a broadcast repeats, which a test of it may well decide.
fn repeated(x: Val) -> Val {
    x.of(Broadcast).map_or(x, |[source, _]| source)
}

/// Divides integers as XLA does, where a divisor of zero gives `at_zero` and is no error.
fn dividing<'b>(b: Val<'b>, at_zero: Val<'b>, divide: impl FnOnce(Val<'b>) -> Val<'b>) -> Val<'b> {
    if !b.dtype().is_integer() || repeated(b).equal(0).splat() == Some(0.0) || b.def_any::<Dims>().is_some() {
        return divide(b);
    }
    b.equal(0).select(at_zero, divide(b.equal(0).select(1.like(b), b)))
}

/// An integer to a negative power is 0, unless it is 1 or -1.
fn power<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    if !a.dtype().is_signed() || repeated(b).less(0).splat() == Some(0.0) {
        return a.pow(b);
    }
    let is_inverse = b.less(0);
    (is_inverse & a.abs().not_equal(1)).select(0.like(a), a.pow(is_inverse.select(b.floor_mod(2), b)))
}

/// A constant operand decides, or changes nothing. JAX's arithmetic on sizes is full of such tests.
fn logical<'b>(op: Binary, a: Val<'b>, b: Val<'b>) -> Val<'b> {
    let known = [(a, b), (b, a)].into_iter().find(|(x, other)| x.splat().is_some() && x.ty() == other.ty());
    match known.filter(|_| a.dtype() == DType::Bool) {
        Some((x, other)) if (x.splat() == Some(0.0)) == (op == Binary::And) => x.broadcast(&other.shape()),
        Some((_, other)) => other,
        None => a.binary(op, b),
    }
}

fn round_away_from_zero(x: Val) -> Val {
    widened(x, |x| {
        let whole = x.abs().floor();
        let rounded = (x.abs() - whole).greater_equal(0.5).select(whole + 1, whole);
        x.less(0).select(-rounded, x.greater(0).select(rounded, x))
    })
}

/// Not every narrow float has an infinity to compare with.
fn widened_to_compare(x: Val) -> Val {
    if x.dtype().is_narrow() { x.cast(DType::F32) } else { x }
}

lifts!(match op {
    add | broadcast_add => |n, [a, b]| binary(n, a, b, |a, b| if a.dtype() == DType::Bool { a | b } else { a + b })?,
    subtract | broadcast_subtract => |n, [a, b]| binary(n, a, b, |a, b| a - b)?,
    multiply | broadcast_multiply =>
        |n, [a, b]| binary(n, a, b, |a, b| if a.dtype() == DType::Bool { a & b } else { a * b })?,
    divide | broadcast_divide => |n, [a, b]| binary(n, a, b, |a, b| dividing(b, (-1).like(b), |b| a / b))?,
    remainder | broadcast_remainder =>
        |n, [a, b]| binary(n, a, b, |a, b| dividing(b, a, |b| numbers::remainder(a, b)))?,
    power | broadcast_power => |n, [a, b]| binary(n, a, b, power)?,
    maximum | broadcast_maximum => |n, [a, b]| binary(n, a, b, |a, b| extreme(Binary::Max, a, b))?,
    minimum | broadcast_minimum => |n, [a, b]| binary(n, a, b, |a, b| extreme(Binary::Min, a, b))?,
    clamp => |_, [low, x, high]| extreme(Binary::Min, extreme(Binary::Max, x, low), high),
    atan2 | broadcast_atan2 => |n, [a, b]| {
        binary(n, a, b, |a, b| match a.dtype().is_complex() {
            true => {
                let i = litemill_tensor::Scalar::Complex(litemill_tensor::Complex64::I).like(a);
                ((b + a * i) / (a.square() + b.square()).sqrt()).log() * -i
            }
            false => a.binary(Binary::Atan2, b),
        })?
    },

    negate => |_, [x]| -x,
    abs => |_, [x]| x.abs(),
    sign => |_, [x]| x.sign(),
    square => |_, [x]| x.square(),
    floor => |_, [x]| x.floor(),
    ceil => |_, [x]| x.ceil(),
    round_nearest_even => |_, [x]| x.apply(Unary::Round),
    round_nearest_afz => |_, [x]| round_away_from_zero(x),
    sqrt => |_, [x]| x.sqrt(),
    rsqrt => |_, [x]| x.rsqrt(),
    exponential => |_, [x]| x.exp(),
    log => |_, [x]| x.log(),
    sine => |_, [x]| x.sin(),
    cosine => |_, [x]| x.cos(),
    tanh => |_, [x]| x.tanh(),
    logistic => |_, [x]| x.sigmoid(),
    convert | uniform_quantize | uniform_dequantize => |n, [x]| {
        // Even on the way to a boolean, an imaginary part is dropped.
        if x.dtype().is_complex() && !n.dtype(0)?.is_complex() { x.apply(Unary::Real) } else { x }.cast(n.dtype(0)?)
    },

    complex | broadcast_complex => |n, [a, b]| binary(n, a, b, |a, b| a.binary(Binary::Complex, b))?,
    real => |_, [z]| if z.dtype().is_complex() { z.apply(Unary::Real) } else { z },
    imag => |_, [z]| if z.dtype().is_complex() { z.apply(Unary::Imag) } else { z.full_like(0) },
    conj => |_, [z]| conjugate(z),

    and | broadcast_and => |n, [a, b]| binary(n, a, b, |a, b| logical(Binary::And, a, b))?,
    or | broadcast_or => |n, [a, b]| binary(n, a, b, |a, b| logical(Binary::Or, a, b))?,
    xor | broadcast_xor => |n, [a, b]| binary(n, a, b, |a, b| a.binary(Binary::Xor, b))?,
    not => |_, [x]| !x,
    select | broadcast_select => |_, [condition, a, b]| condition.select(a, b),
    compare | broadcast_compare => |n, [a, b]| {
        let op = match n.attr("comparison_direction")? {
            Direction::Equal => Compare::Equal,
            Direction::NotEqual => Compare::NotEqual,
            Direction::Less => Compare::Less,
            Direction::LessEqual => Compare::LessEqual,
            Direction::Greater => Compare::Greater,
            Direction::GreaterEqual => Compare::GreaterEqual,
        };
        let key = |x| if n.is("compare_type", "TOTALORDER") { total_order(x) } else { x };
        binary(n, a, b, |a, b| compare(op, key(a), key(b)))?
    },
    is_finite => |_, [x]| widened_to_compare(x).abs().less(f64::INFINITY),
    is_inf => |_, [x]| widened_to_compare(x).abs().equal(f64::INFINITY),
    is_pos_inf => |_, [x]| widened_to_compare(x).equal(f64::INFINITY),
    is_neg_inf => |_, [x]| widened_to_compare(x).equal(f64::NEG_INFINITY),
});
