//! Functions for float32, without branches or tables so that they vectorize.
//!
//! Most compute in float64, with a relative error below 1e-8: rounded to float32, a result is within one ULP.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LOG2_E};

/// The series of `(e^x - 1) / x`.
const EXP_SERIES: [f64; 8] = [1., 1. / 2., 1. / 6., 1. / 24., 1. / 120., 1. / 720., 1. / 5040., 1. / 40320.];

/// The coefficients start with the constant one. Even and odd powers are summed apart, which halves the latency.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut sums = coefficients;
    for i in (0..N - 2).rev() {
        sums[i] = sums[i + 2].mul_add(x * x, sums[i]);
    }
    sums[1].mul_add(x, sums[0])
}

/// `e^x` as `power * (1 + rest)`, where `power` is a power of two, or zero or infinity at the ends of the range.
#[inline(always)]
fn split_exp(x: f64) -> (f64, f64) {
    /// Adding it rounds to an integer, and leaves that integer as a biased exponent in the lowest bits.
    const ROUNDER: f64 = (3u64 << 51) as f64 + 1023.0;
    let x = x.clamp(-1023.0 * LN_2, 1024.0 * LN_2);
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let small = (rounded - ROUNDER).mul_add(-LN_2, x);
    (f64::from_bits(rounded.to_bits() << 52), small * polynomial(small, EXP_SERIES))
}

#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let (power, rest) = split_exp(x);
    power * (1.0 + rest)
}

#[inline(always)]
pub fn expm1(x: f64) -> f64 {
    let (power, rest) = split_exp(x.clamp(-100.0, 100.0));
    power.mul_add(rest, power - 1.0).copysign(x)
}

/// `e^-|x|` in float32 throughout, which is twice as fast, to within one ULP.
#[inline(always)]
pub(super) fn decay(x: f32) -> f32 {
    /// The power of two is made this many times too large at first, so that it is never subnormal.
    const HEADROOM: u32 = 64;
    const ROUNDER: f32 = ((3 << 22) + 127 + HEADROOM) as f32;
    const LN_2_REST: f32 = (LN_2 - LN_2 as f32 as f64) as f32;
    let x = (-x.abs()).clamp(-105.0, 0.0);
    let rounded = x.mul_add(LOG2_E as f32, ROUNDER);
    let small = (ROUNDER - rounded).mul_add(LN_2_REST, (ROUNDER - rounded).mul_add(LN_2 as f32, x));
    let series = EXP_SERIES[..6].iter().rev().fold(EXP_SERIES[6] as f32, |sum, &c| sum.mul_add(small, c as f32));
    series.mul_add(small, 1.0) * f32::from_bits(rounded.to_bits() << 23) * f32::from_bits((127 - HEADROOM) << 23)
}

/// Within three ULP.
#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    let small = decay(x);
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

#[inline(always)]
pub fn tanh(x: f64) -> f64 {
    let grown = expm1(2.0 * x);
    grown / (grown + 2.0)
}

#[inline(always)]
pub fn erfc(x: f64) -> f64 {
    /// A least-squares fit of `erfc(z) e^(z²) / t` in `t = 3 / (3 + z)`, up to where float32 underflows.
    const FIT: [f64; 10] = [
        0.188_036_614_252,
        0.188_670_800_628,
        0.171_539_925_625,
        0.191_671_284_025,
        -0.000_744_484_173,
        0.401_672_297_323,
        -0.439_382_209_820,
        0.534_684_350_804,
        -0.291_829_665_613,
        0.055_681_087_538,
    ];
    let t = 3.0 / (3.0 + x.abs());
    let tail = t * polynomial(t, FIT) * exp(-x * x);
    if x < 0.0 { 2.0 - tail } else { tail }
}

#[inline(always)]
pub fn erf(x: f64) -> f64 {
    const SERIES: [f64; 7] = [1., -1. / 3., 1. / 10., -1. / 42., 1. / 216., -1. / 1320., 1. / 9360.];
    let (near, far) = (x * FRAC_2_SQRT_PI * polynomial(x * x, SERIES), (1.0 - erfc(x.abs())).copysign(x));
    if x.abs() < 0.5 { near } else { far }
}
