//! Identities of elementwise ops.

use litemill_tensor::DType;

use super::prelude::*;

/// `c + x → x + c`, for any op that commutes, so that other rules look on one side only.
pub fn constant_last(y: Val) -> Option<Val> {
    let (op, [a, b]) = y.def::<Binary, 2>()?;
    (op.is_commutative() && a.is_constant() && !b.is_constant()).then(|| b.binary(op, a))
}

/// `x + 0 → x`, `x * 1 → x`, and likewise for `-`, `/`, `max`, `min`, `&` and `|`.
pub fn neutral_operand(y: Val) -> Option<Val> {
    let (op, [x, other]) = y.def::<Binary, 2>()?;
    let neutral = match op {
        Binary::Add | Binary::Sub | Binary::Or => 0.0,
        Binary::And if x.dtype() != DType::Bool => -1.0,
        Binary::Max => f64::NEG_INFINITY,
        Binary::Min => f64::INFINITY,
        _ => 1.0,
    };
    (other.splat()? == neutral).then_some(x)
}

/// `x & x → x`, `x | x → x`
pub fn same_operands(y: Val) -> Option<Val> {
    y.def::<Binary, 2>().filter(|(_, [a, b])| a == b).map(|(_, [x, _])| x)
}

/// `x - c → x + -c`, which is exact, and may be a bias.
pub fn subtract_constant(y: Val) -> Option<Val> {
    let [x, c] = y.of(Binary::Sub)?;
    (c.is_constant() && c.dtype().is_float()).then(|| x + -c)
}

/// `x ** 2 → square(x)`, and likewise for the other exponents that have a cheaper form.
pub fn small_power(y: Val) -> Option<Val> {
    let [x, exponent] = y.of(Binary::Pow)?;
    Some(match exponent.splat()? {
        1.0 => x,
        2.0 => x.square(),
        3.0 => x.square() * x,
        4.0 => x.square().square(),
        0.5 => x.sqrt(),
        -0.5 => x.rsqrt(),
        -1.0 if x.dtype().is_float() => 1.0 / x,
        _ => return None,
    })
}

/// `x * x → square(x)`
pub fn square(y: Val) -> Option<Val> {
    y.of(Binary::Mul).filter(|[a, b]| a == b && a.dtype().is_float()).map(|[x, _]| x.square())
}

/// `1 / sqrt(x) → rsqrt(x)`
pub fn reciprocal_root(y: Val) -> Option<Val> {
    let [one, root] = y.of(Binary::Div)?;
    let [x] = root.of(Unary::Sqrt)?;
    (one.splat()? == 1.0).then(|| x.rsqrt())
}

/// `square(a - b) → squared_difference(a, b)`
pub fn squared_difference(y: Val) -> Option<Val> {
    let [difference] = y.of(Unary::Square)?;
    let [a, b] = unshared(difference)?.of(Binary::Sub)?;
    a.dtype().is_float().then(|| a.binary(Binary::SquaredDifference, b))
}

/// `-(-x) → x`, `!(!x) → x`
pub fn involution(y: Val) -> Option<Val> {
    let (op, [inner]) = y.def::<Unary, 1>()?;
    inner.of(op).map(|[x]| x)
}

/// `real(complex(a, b)) → a`, `imag(complex(a, b)) → b`
pub fn part_of_complex(y: Val) -> Option<Val> {
    let (op, [z]) = y.def::<Unary, 1>()?;
    Some(z.of::<_, 2>(Binary::Complex)?[usize::from(op == Unary::Imag)].broadcast(&z.shape()))
}

/// `cast(cast(x)) → cast(x)`, if the inner one loses nothing.
pub fn merge_casts(y: Val) -> Option<Val> {
    let (Cast { to }, [inner]) = y.def()?;
    let (Cast { to: middle }, [x]) = inner.def()?;
    let (from, wider) = (x.dtype(), middle.size() > x.dtype().size());
    let is_exact = from == DType::Bool
        || wider && (from.is_float() && middle.is_float() || from.is_integer() && middle.is_signed());
    is_exact.then(|| x.cast(to))
}

/// `select(true, a, b) → a`, `select(c, a, a) → a`
pub fn decided_select(y: Val) -> Option<Val> {
    let [condition, a, b] = y.of(Select)?;
    let known = condition.of(Broadcast).map_or(condition, |[value, _]| value).splat();
    Some(if a == b || known? != 0.0 { a } else { b }.broadcast(&y.shape()))
}

/// `select(!c, a, b) → select(c, b, a)`
pub fn negated_select(y: Val) -> Option<Val> {
    let [negated, a, b] = y.of(Select)?;
    negated.of(Unary::Not).map(|[condition]| condition.select(b, a))
}
