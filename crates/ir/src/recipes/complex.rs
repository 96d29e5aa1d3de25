//! Complex numbers by their parts.

use std::ops::Mul;

use super::prelude::*;
use crate::Op;

/// The real part and the imaginary one.
pub type Parts<'b> = [Val<'b>; 2];

pub fn parts(z: Val<'_>) -> Parts<'_> {
    [z.apply(Unary::Real), z.apply(Unary::Imag)]
}

pub fn conjugate(z: Val) -> Val {
    if z.dtype().is_complex() { parts(z)[0].binary(Binary::Complex, -parts(z)[1]) } else { z }
}

/// Scaled, so that the squares neither overflow nor vanish.
pub fn magnitude(z: Parts<'_>) -> Val<'_> {
    let [re, im] = z.map(Val::abs);
    let (large, small) = (re.maximum(im), re.minimum(im));
    large * ((small / large.maximum(f64::from(f32::MIN_POSITIVE))).square() + 1.0).sqrt()
}

pub fn angle(z: Val) -> Val {
    parts(z)[1].binary(Binary::Atan2, parts(z)[0])
}

/// Any product that is linear in each operand.
pub fn product<'b>([a, b]: Parts<'b>, [c, d]: Parts<'b>, times: impl Fn(Val<'b>, Val<'b>) -> Val<'b>) -> Parts<'b> {
    [times(a, c) - times(b, d), times(a, d) + times(b, c)]
}

pub fn quotient<'b>(z: Parts<'b>, [c, d]: Parts<'b>) -> Parts<'b> {
    // Scaled first, so that the squares neither overflow nor vanish.
    let size = c.abs().maximum(d.abs());
    let [c, d] = [c / size, d / size];
    product(z, [c, -d], Val::mul).map(|part| part / ((c.square() + d.square()) * size))
}

fn exp([re, im]: Parts<'_>) -> Parts<'_> {
    [re.exp() * im.cos(), re.exp() * im.sin()]
}

fn log(z @ [re, im]: Parts<'_>) -> Parts<'_> {
    [magnitude(z).log(), im.binary(Binary::Atan2, re)]
}

pub fn power<'b>(z: Parts<'b>, exponent: Parts<'b>) -> Parts<'b> {
    let ([re, im], is_zero) = (exp(product(exponent, log(z), Val::mul)), z[0].equal(0) & z[1].equal(0));
    [is_zero.select((exponent[0].equal(0) & exponent[1].equal(0)).cast(re.dtype()), re), (!is_zero).select(im, 0)]
}

fn sqrt(z @ [re, im]: Parts<'_>) -> Parts<'_> {
    let large = (magnitude(z) * 0.5 + re.abs() * 0.5).sqrt();
    let small = large.greater(0).select(im.abs() / (large * 2), 0);
    let (real, imaginary) = (re.less(0).select(small, large), re.less(0).select(large, small));
    [real, im.less(0).select(-imaginary, imaginary)]
}

fn tanh([re, im]: Parts<'_>) -> Parts<'_> {
    let (t, u) = (re.tanh(), im.apply(Special::Tan));
    quotient([t, u], [1.like(t), t * u])
}

/// The function of one complex number that an op is, if there is a formula for it.
pub fn function<'b>(op: &Op, z @ [re, im]: Parts<'b>) -> Option<Parts<'b>> {
    let [sinh, cosh] = [Special::Sinh, Special::Cosh].map(|op| move || im.apply(op));
    let reciprocal = |z| quotient([1.like(re), 0.like(re)], z);
    Some(match op {
        Op::Unary(Unary::Sign) => z.map(|part| magnitude(z).not_equal(0).select(part / magnitude(z), 0)),
        Op::Unary(Unary::Exp) => exp(z),
        Op::Unary(Unary::Log) => log(z),
        Op::Unary(Unary::Sqrt) => sqrt(z),
        Op::Unary(Unary::Rsqrt) => reciprocal(sqrt(z)),
        Op::Unary(Unary::Sin) => [re.sin() * cosh(), re.cos() * sinh()],
        Op::Unary(Unary::Cos) => [re.cos() * cosh(), -re.sin() * sinh()],
        Op::Unary(Unary::Tanh) => tanh(z),
        Op::Unary(Unary::Sigmoid) => {
            let [re, im] = exp([-re, -im]);
            reciprocal([re + 1, im])
        }
        Op::Special(Special::Tan) => {
            let [im, re] = tanh([im, re]);
            [re, im]
        }
        Op::Special(Special::Expm1) => [re.apply(Special::Expm1) * im.cos() - (im * 0.5).sin().square() * 2, exp(z)[1]],
        Op::Special(Special::Log1p) => {
            let ([far, angle], near) = (log([re + 1, im]), (re * (re + 2) + im.square()).apply(Special::Log1p) * 0.5);
            [magnitude(z).less(0.5).select(near, far), angle]
        }
        _ => return None,
    })
}
