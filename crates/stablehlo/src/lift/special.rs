//! Special functions, most of them `chlo`'s.

use litemill_ir::recipes::numbers::widened;
use litemill_ir::recipes::special::*;

use super::prelude::*;

lifts!(match op {
    exponential_minus_one => |_, [x]| x.apply(Special::Expm1),
    log_plus_one => |_, [x]| x.apply(Special::Log1p),
    cbrt => |_, [x]| x.apply(Special::Cbrt),
    tan => |_, [x]| x.apply(Special::Tan),
    asin => |_, [x]| x.apply(Special::Asin),
    acos => |_, [x]| x.apply(Special::Acos),
    atan => |_, [x]| x.apply(Special::Atan),
    sinh => |_, [x]| x.apply(Special::Sinh),
    cosh => |_, [x]| x.apply(Special::Cosh),
    asinh => |_, [x]| x.apply(Special::Asinh),
    acosh => |_, [x]| x.apply(Special::Acosh),
    atanh => |_, [x]| x.apply(Special::Atanh),
    erf => |_, [x]| x.apply(Special::Erf),
    erfc => |_, [x]| x.apply(Special::Erfc),
    lgamma => |_, [x]| x.apply(Special::Lgamma),
    erf_inv => |_, [x]| widened(x, |x| inverse_erf(x, (1.0 - x) * (x + 1))),
    digamma => |_, [x]| widened(x, digamma),
    bessel_i1e => |_, [x]| widened(x, |x| scaled_bessel(x, 1)),
    zeta | broadcast_zeta => |_, [s, q]| widened(q, |q| zeta(s.cast(q.dtype()), q)),
    polygamma | broadcast_polygamma => |_, [order, x]| widened(x, |x| polygamma(order.cast(x.dtype()), x)),
});
