//! Finds activations in the arithmetic that frameworks expand them into.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use litemill_ir::Real;

use super::prelude::*;

/// How closely a constant must match: a few roundings of float32.
const TOLERANCE: f64 = 1e-6;

/// How many ops deep a pattern is followed.
const MAX_DEPTH: usize = 6;

/// `max(x, c) → clamp(x, c, inf)`, `min(x, c) → clamp(x, -inf, c)`
pub fn bound_to_clamp(y: Val) -> Option<Val> {
    let (op, [x, bound]) = y.def::<Binary, 2>()?;
    let bound = bound.splat().filter(|bound| x.dtype().is_float() && bound.is_finite())?;
    Some(if op == Binary::Max { x.clamp(bound, f64::INFINITY) } else { x.clamp(f64::NEG_INFINITY, bound) })
}

/// `clamp(clamp(x)) → clamp(x)`
pub fn merge_clamps(y: Val) -> Option<Val> {
    let (Clamp { low, high }, [inner]) = y.def()?;
    let (first, [x]) = inner.def::<Clamp, 1>()?;
    Some(x.clamp(first.low.0.clamp(low.0, high.0), first.high.0.clamp(low.0, high.0)))
}

/// `relu(x) → x`, for an op that gives nothing below zero.
pub fn needless_relu(y: Val) -> Option<Val> {
    let (Clamp { low, high }, [x]) = y.def()?;
    let inner = x.of(Reshape).map_or(x, |[inner, _]| inner);
    let is_sum = |(op, _): &(Reduce, _)| matches!(op.kind, Reduction::Mean | Reduction::Sum);
    let is_positive = matches!(
        parts(inner.def().filter(is_sum).map_or(inner, |(_, [terms])| terms))?.0,
        Op::Unary(Unary::Abs | Unary::Square | Unary::Exp | Unary::Sigmoid) | Op::Binary(Binary::SquaredDifference)
    );
    (is_positive && x.dtype().is_float() && low.0 <= 0.0 && high.0 == f64::INFINITY).then_some(x)
}

/// `max(x, x * a) → leaky_relu(x, a)`, for `0 < a < 1`.
pub fn leaky_relu(y: Val) -> Option<Val> {
    let [a, b] = y.of(Binary::Max)?;
    [(a, b), (b, a)].into_iter().find_map(|(x, scaled)| {
        let [_, slope] = scaled.of(Binary::Mul).filter(|&[same, _]| same == x)?;
        slope.splat().filter(|&slope| slope > 0.0 && slope < 1.0).map(|slope| x.apply(LeakyRelu { slope: Real(slope) }))
    })
}

/// `1 / (1 + exp(-x)) → sigmoid(x)`
pub fn sigmoid(y: Val) -> Option<Val> {
    let [_, sum] = y.of(Binary::Div).filter(|[one, _]| one.splat() == Some(1.0))?;
    let [power, _] = sum.of(Binary::Add).filter(|[_, one]| one.splat() == Some(1.0))?;
    power.of(Unary::Exp).and_then(|[negated]| negated.of(Unary::Neg)).map(|[x]| x.sigmoid())
}

/// `select(x > 0, x, x * a) → leaky_relu(x, a)`, and likewise for `elu`.
pub fn rectifier(y: Val) -> Option<Val> {
    let [is_positive, x, below] = y.of(Select)?;
    let tests = |test: Val| matches!(test.def(), Some((Compare::Greater | Compare::GreaterEqual, [same, zero])) if same == x && zero.splat() == Some(0.0));
    if !tests(is_positive) || !x.dtype().is_float() {
        return None;
    }
    if let Some([_, slope]) = below.of(Binary::Mul).filter(|&[same, _]| same == x) {
        return slope
            .splat()
            .filter(|&slope| slope > 0.0 && slope < 1.0)
            .map(|slope| x.apply(LeakyRelu { slope: Real(slope) }));
    }
    // What it is where it is not chosen does not matter.
    let [argument] = below.of(Special::Expm1)?;
    (argument.of(Select).filter(|&[test, _, _]| tests(test)).map_or(argument, |[_, _, x]| x) == x)
        .then(|| x.apply(Activation::Elu))
}

/// `x * gate(x) → gelu(x)` or `hard_swish(x)`, however the constants are grouped.
pub fn gated_activation(y: Val) -> Option<Val> {
    let mut factors = Vec::new();
    let scale = collect_factors(y, &mut factors, MAX_DEPTH);
    let [a, b] = factors[..] else { return None };
    [(a, b), (b, a)].into_iter().find_map(|(x, gate)| {
        let (activation, height) = x.dtype().is_float().then(|| recognize_gate(gate, x))??;
        is_close(&[scale * height], &[1.0]).then(|| x.apply(activation))
    })
}

/// Splits a product into a number and its other factors. A factor that others use too stays whole.
fn collect_factors<'b>(y: Val<'b>, factors: &mut Vec<Val<'b>>, depth: usize) -> f64 {
    let is_open = depth == MAX_DEPTH || depth > 0 && y.has_one_use();
    match (y.splat(), y.def().filter(|_| is_open)) {
        (Some(number), _) => number,
        (_, Some((Binary::Mul, [a, b]))) => {
            collect_factors(a, factors, depth - 1) * collect_factors(b, factors, depth - 1)
        }
        (_, Some((Binary::Div, [a, b]))) if b.splat().is_some() => {
            collect_factors(a, factors, depth - 1) / b.splat().unwrap_or(1.0)
        }
        _ => {
            factors.push(y);
            1.0
        }
    }
}

/// The activation whose gate this is, and the value that the gate rises to.
fn recognize_gate(gate: Val, x: Val) -> Option<(Activation, f64)> {
    let is =
        |argument: Val, expected: Cubic| cubic(argument, x, MAX_DEPTH).is_some_and(|found| is_close(&found, &expected));
    if let Some([argument]) = gate.of(Special::Erfc) {
        return is(argument, [0.0, -FRAC_1_SQRT_2, 0.0, 0.0]).then_some((Activation::Gelu, 2.0));
    }
    if let Some((Clamp { low: Real(0.0), high: Real(high) }, [argument])) = gate.def() {
        return is(argument, [high / 2.0, high / 6.0, 0.0, 0.0]).then_some((Activation::HardSwish, high));
    }
    let [curve, offset] = gate.of(Binary::Add)?;
    let mut factors = Vec::new();
    let half = collect_factors(curve, &mut factors, MAX_DEPTH);
    let [curve] = factors[..] else { return None };
    let slope = FRAC_2_PI.sqrt();
    let activation = match (curve.of(Special::Erf), curve.of(Unary::Tanh)) {
        (Some([argument]), _) if is(argument, [0.0, FRAC_1_SQRT_2, 0.0, 0.0]) => Activation::Gelu,
        (_, Some([argument])) if is(argument, [0.0, slope, 0.0, slope * Activation::GELU_CUBIC]) => {
            Activation::GeluTanh
        }
        _ => return None,
    };
    is_close(&[offset.splat()?], &[half]).then_some((activation, 2.0 * half))
}

/// The coefficients of a polynomial, from the constant one up.
type Cubic = [f64; 4];

/// `y` as a polynomial in `x`.
fn cubic(y: Val, x: Val, depth: usize) -> Option<Cubic> {
    if y == x {
        return Some([0.0, 1.0, 0.0, 0.0]);
    }
    if let Some(number) = y.splat() {
        return Some([number, 0.0, 0.0, 0.0]);
    }
    let (op, operands) = parts(y).filter(|(op, _)| depth > 0 && matches!(op, Op::Unary(_) | Op::Binary(_)))?;
    let p = operands.iter().map(|&operand| cubic(operand, x, depth - 1)).collect::<Option<Vec<_>>>()?;
    let times = |a: Cubic, b: Cubic| {
        let term = |power: usize| (0..4).filter_map(|i| Some(a[i] * b.get(power.checked_sub(i)?)?)).sum::<f64>();
        (4..7).all(|power| term(power) == 0.0).then(|| std::array::from_fn(term))
    };
    match (op, &p[..]) {
        (Op::Unary(Unary::Neg), &[a]) => Some(a.map(|c| -c)),
        (Op::Unary(Unary::Square), &[a]) => times(a, a),
        (Op::Binary(Binary::Add), &[a, b]) => Some(std::array::from_fn(|i| a[i] + b[i])),
        (Op::Binary(Binary::Mul), &[a, b]) => times(a, b),
        (Op::Binary(Binary::Div), &[a, [divisor, 0.0, 0.0, 0.0]]) => Some(a.map(|c| c / divisor)),
        _ => None,
    }
}

fn is_close(found: &[f64], expected: &[f64]) -> bool {
    found
        .iter()
        .zip(expected)
        .all(|(found, expected)| expected.is_finite() && (found - expected).abs() <= TOLERANCE * expected.abs())
}
