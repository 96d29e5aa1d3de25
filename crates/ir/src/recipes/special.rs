//! Special functions, from formulas that are good to about the precision of float32.

use std::f64::consts::{LN_2, PI, TAU};

use super::numbers::together;
use super::prelude::*;

fn log1p(x: Val) -> Val {
    x.apply(Special::Log1p)
}

/// How far the gamma functions shift their argument, to where Stirling's series is accurate.
const SHIFT: i32 = 6;

/// `sin(πx)` and `cos(πx)` up to a common sign, with `x` reduced exactly first.
fn half_turns(x: Val<'_>) -> [Val<'_>; 2] {
    let angle = (x - x.apply(Unary::Round)) * PI;
    [angle.sin(), angle.cos()]
}

pub fn log_gamma(x: Val) -> Val {
    let is_reflected = x.less(0.5);
    let z = is_reflected.select(1.0 - x, x);
    let is_small = z.less(SHIFT);
    let rising = (1..SHIFT).fold(z, |product, k| product * (z + k));
    let w = is_small.select(z + SHIFT, z);
    let series = (1.0 / w.square()).polynomial(&[1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0]) / w;
    let stirling = (w - 0.5) * (w.log() - 1) + series + (TAU.ln() - 1.0) / 2.0;
    let direct = is_small.select(stirling - rising.log(), stirling);
    let sine = half_turns(x)[0].abs();
    sine.not_equal(0)
        .binary(Binary::Or, !is_reflected)
        .select(is_reflected.select(PI.ln() - sine.log() - direct, direct), f64::INFINITY)
}

pub fn digamma(x: Val) -> Val {
    let is_reflected = x.less_equal(0);
    let z = is_reflected.select(1.0 - x, x);
    let w = z + SHIFT;
    let series = (1.0 / w.square()).polynomial(&[0.0, 1.0 / 12.0, -1.0 / 120.0, 1.0 / 252.0]);
    let direct = (0..SHIFT).fold(w.log() - 0.5 / w - series, |sum, k| sum - 1.0 / (z + k));
    let [sine, cosine] = half_turns(x);
    is_reflected.select(sine.not_equal(0).select(direct - cosine / sine * PI, f64::NAN), direct)
}

/// Hurwitz's zeta function, by the Euler–Maclaurin formula.
pub fn zeta<'b>(s: Val<'b>, q: Val<'b>) -> Val<'b> {
    const TERMS: i32 = 9;
    const BERNOULLI_OVER_FACTORIAL: [f64; 5] =
        [1.0 / 12.0, -1.0 / 720.0, 1.0 / 30240.0, -1.0 / 1_209_600.0, 1.0 / 47_900_160.0];
    let w = q + TERMS;
    let (mut tail, mut factor) = (w / (s - 1) + 0.5, s / w);
    for (coefficient, k) in BERNOULLI_OVER_FACTORIAL.into_iter().zip((1..).step_by(2)) {
        tail = tail + factor * coefficient;
        factor = factor * (s + k) * (s + k + 1) / w.square();
    }
    let sum = (0..TERMS).fold(tail * w.pow(-s), |sum, k| sum + (q + k).pow(-s));
    s.greater(1).select(sum, s.not_equal(1).select(f64::NAN.like(s), f64::INFINITY))
}

/// The inverse of `erf` at `x`, given `1 - x²`, by Giles's polynomials. `tail` must be precise where it is small.
pub fn inverse_erf<'b>(x: Val<'b>, tail: Val<'b>) -> Val<'b> {
    const CENTRAL: [f64; 9] = [
        1.501_409_41,
        0.246_640_727,
        -4.177_681_64e-3,
        -1.253_725_03e-3,
        2.185_808_7e-4,
        -4.391_506_54e-6,
        -3.523_387_7e-6,
        3.432_739_39e-7,
        2.810_226_36e-8,
    ];
    const OUTER: [f64; 9] = [
        2.832_976_82,
        1.001_674_06,
        9.438_870_47e-3,
        -7.622_461_3e-3,
        5.739_507_73e-3,
        -3.673_428_44e-3,
        1.349_343_22e-3,
        1.009_505_58e-4,
        -2.002_142_57e-4,
    ];
    let w = -tail.log();
    // Past the polynomials' range, erfc(y) = exp(-y²) / (y √π) (1 - 1/2y² + ...) is solved by iteration.
    let refine = |y: Val<'b>, _| {
        (w + LN_2 - (y * PI.sqrt()).log() + log1p((1.0 / y.square()).polynomial(&[0.0, -0.5, 0.75]))).sqrt()
    };
    let outer = w.less(15).select((w.sqrt() - 3).polynomial(&OUTER), (0..3).fold(w.sqrt(), refine));
    let factor = w.less(5).select((w - 2.5).polynomial(&CENTRAL), outer);
    tail.not_equal(0).select(factor * x, x.greater(0).select(f64::INFINITY.like(x), f64::NEG_INFINITY))
}

/// `exp(-|x|) I(x)` for the modified Bessel function of order 0 or 1, by the polynomials of Abramowitz and Stegun.
pub fn scaled_bessel(x: Val, order: usize) -> Val {
    const NEAR: [[f64; 7]; 2] = [
        [1.0, 3.515_622_9, 3.089_942_4, 1.206_749_2, 0.265_973_2, 0.036_076_8, 0.004_581_3],
        [0.5, 0.878_905_94, 0.514_988_69, 0.150_849_34, 0.026_587_33, 0.003_015_32, 0.000_324_11],
    ];
    const FAR: [[f64; 9]; 2] = [
        [
            0.398_942_28,
            0.013_285_92,
            0.002_253_19,
            -0.001_575_65,
            0.009_162_81,
            -0.020_577_06,
            0.026_355_37,
            -0.016_476_33,
            0.003_923_77,
        ],
        [
            0.398_942_28,
            -0.039_880_24,
            -0.003_620_18,
            0.001_638_01,
            -0.010_315_55,
            0.022_829_67,
            -0.028_953_12,
            0.017_876_54,
            -0.004_200_59,
        ],
    ];
    let size = x.abs();
    let (near, far) = (
        (x / 3.75).square().polynomial(&NEAR[order]) * (-size).exp(),
        (3.75 / size).polynomial(&FAR[order]) * size.rsqrt(),
    );
    if order == 0 { size.less(3.75).select(near, far) } else { size.less(3.75).select(near * x, far * x.sign()) }
}

/// `1 / (b₁ + a₂ / (b₂ + ...))` by Lentz's method. `term` gives the numerator and the denominator of a step, from 1 on.
fn continued_fraction<'b>(first: Val<'b>, term: impl Fn(Val<'b>) -> [Val<'b>; 2]) -> Result<Val<'b>> {
    const MAX_STEPS: i32 = 2000;
    let away_from_zero = |x: Val<'b>| x.abs().greater(1e-30).select(x, 1e-30);
    let start = 1.0 / away_from_zero(first);
    let initial = [1.like(first), start, first.full_like(1e30), start, first.full_like(2)];
    let is_moving = |state: &[Val<'b>]| {
        Ok(state[0].less(MAX_STEPS) & (state[4] - 1).abs().greater(3e-7).reduce_all(Reduction::Max))
    };
    let step = |state: &[Val<'b>]| {
        let [a, b] = term(state[0]);
        let (d, c) = (1.0 / away_from_zero(a * state[1] + b), away_from_zero(a / state[2] + b));
        Ok(vec![state[0] + 1, d, c, state[3] * d * c, d * c])
    };
    Ok(first.builder().while_loop(&initial, is_moving, step)?[3])
}

/// The regularized lower and upper incomplete gamma functions.
pub fn incomplete_gamma<'b>(a: Val<'b>, x: Val<'b>) -> Result<[Val<'b>; 2]> {
    let [a, x] = together([a, x])?;
    let (is_low, scale) = (x.less(a + 1), (a * x.log() - x - log_gamma(a)).exp());
    // Each of the two fractions converges fast on its own side.
    let lower = |k: Val<'b>| [k.floor_mod(2).equal(1).select(-(a + (k - 1) / 2), k / 2) * x, a + k];
    let upper = |k: Val<'b>| [k * (a - k), x + 1 - a + k * 2];
    let term = |k| [0, 1].map(|i| is_low.select(lower(k)[i], upper(k)[i]));
    let part = continued_fraction(is_low.select(a, x + 1 - a), term)? * x.not_equal(0).select(scale, 0);
    let valid = |value: Val<'b>| (a.greater(0) & x.greater_equal(0)).select(value, f64::NAN);
    Ok([valid(is_low.select(part, 1.0 - part)), valid(is_low.select(1.0 - part, part))])
}

pub fn incomplete_beta<'b>(a: Val<'b>, b: Val<'b>, x: Val<'b>) -> Result<Val<'b>> {
    let [a, b, x] = together([a, b, x])?;
    let is_low = x.less((a + 1) / (a + b + 2));
    let (p, q, z) = (is_low.select(a, b), is_low.select(b, a), is_low.select(x, 1.0 - x));
    let term = |k: Val<'b>| {
        let m = (k / 2).floor();
        let numerator = k.floor_mod(2).equal(1).select(-(p + m) * (p + q + m), m * (q - m));
        [numerator * z / ((p + k - 1) * (p + k)), 1.like(z)]
    };
    let scale = (p * z.log() + q * log1p(-z) + log_gamma(p + q) - log_gamma(p) - log_gamma(q)).exp() / p;
    let part = continued_fraction(z.full_like(1), term)? * z.not_equal(0).select(scale, 0);
    Ok(is_low.select(part, 1.0 - part))
}

pub fn polygamma<'b>(order: Val<'b>, x: Val<'b>) -> Val<'b> {
    let sign = order.floor_mod(2) * 2 - 1;
    order.equal(0).select(digamma(x), sign * log_gamma(order + 1).exp() * zeta(order + 1, x))
}
