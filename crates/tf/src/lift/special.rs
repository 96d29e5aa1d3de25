//! Special functions.

use std::f64::consts::SQRT_2;

use litemill_ir::recipes::special::*;

use super::prelude::*;

lifts!(match op {
    Tan => |_, [x]| x.apply(Special::Tan),
    Atan => |_, [x]| x.apply(Special::Atan),
    Asin => |_, [x]| x.apply(Special::Asin),
    Acos => |_, [x]| x.apply(Special::Acos),
    Sinh => |_, [x]| x.apply(Special::Sinh),
    Cosh => |_, [x]| x.apply(Special::Cosh),
    Asinh => |_, [x]| x.apply(Special::Asinh),
    Acosh => |_, [x]| x.apply(Special::Acosh),
    Atanh => |_, [x]| x.apply(Special::Atanh),
    Lgamma => |_, [x]| x.apply(Special::Lgamma),
    Digamma => |_, [x]| digamma(x),
    Zeta => |_, [s, q]| zeta(s, q),
    Polygamma => |_, [order, x]| polygamma(order, x),
    Igamma => |_, [a, x]| incomplete_gamma(a, x)?[0],
    Igammac => |_, [a, x]| incomplete_gamma(a, x)?[1],
    Betainc => |_, [a, b, x]| incomplete_beta(a, b, x)?,
    Erfinv => |_, [x]| inverse_erf(x, (1.0 - x) * (x + 1)),
    Ndtri => |_, [p]| {
        let half = inverse_erf(p * 2 - 1, p * (1.0 - p) * 4);
        half.abs().equal(f64::INFINITY).select(half, half * SQRT_2)
    },
    BesselI0e => |_, [x]| scaled_bessel(x, 0),
    BesselI1e => |_, [x]| scaled_bessel(x, 1),
    BesselI0 => |_, [x]| scaled_bessel(x, 0) * x.abs().exp(),
    BesselI1 => |_, [x]| scaled_bessel(x, 1) * x.abs().exp(),
});
