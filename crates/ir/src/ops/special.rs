//! Functions that devices lack. They fold exactly, and decompose to within a few float32 roundings.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2};

use litemill_tensor::Complex64;
use litemill_tensor::kernels::{map_real, math};

use super::Binary;
use super::prelude::*;
use crate::Operand;
use crate::recipes::numbers::widened;
use crate::recipes::special::log_gamma;

op_family! {
    Special {
        Erf = "mill.erf",
        Erfc = "mill.erfc",
        Log1p = "mill.log1p",
        Expm1 = "mill.expm1",
        Tan = "mill.tan",
        Asin = "mill.asin",
        Acos = "mill.acos",
        Atan = "mill.atan",
        Sinh = "mill.sinh",
        Cosh = "mill.cosh",
        Asinh = "mill.asinh",
        Acosh = "mill.acosh",
        Atanh = "mill.atanh",
        Cbrt = "mill.cbrt",
        Lgamma = "mill.lgamma",
    }
}

impl CoreOp for Special {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        x.require(|dtype| dtype.is_float() || dtype.is_complex() && self.kernels().1.is_some())?.result(x.shape)
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        let ((real, complex), dtype) = (self.kernels(), x[0].dtype());
        one(match (self, dtype) {
            _ if dtype.is_complex() => kernels::map(&x[0], complex?).cast(dtype),
            (Special::Erf, DType::F32) => map_real(&x[0], math::erf),
            (Special::Erfc, DType::F32) => map_real(&x[0], math::erfc),
            (Special::Expm1, DType::F32) => map_real(&x[0], math::expm1),
            _ => map_real(&x[0], real),
        })
    }

    fn decompose<'b>(&self, x: &[Val<'b>]) -> Decomposed<'b> {
        x[0].dtype().is_float().then(|| Ok(vec![widened(x[0], |x| self.formula(x))]))
    }
}

type Kernel<T> = fn(T) -> T;

impl Special {
    fn kernels(self) -> (Kernel<f64>, Option<Kernel<Complex64>>) {
        match self {
            Special::Erf => (libm::erf, None),
            Special::Erfc => (libm::erfc, None),
            Special::Log1p => (libm::log1p, Some(complex_log1p)),
            Special::Expm1 => (libm::expm1, Some(complex_expm1)),
            Special::Tan => (libm::tan, Some(Complex64::tan)),
            Special::Asin => (libm::asin, Some(Complex64::asin)),
            Special::Acos => (libm::acos, Some(Complex64::acos)),
            Special::Atan => (libm::atan, Some(Complex64::atan)),
            Special::Sinh => (libm::sinh, Some(Complex64::sinh)),
            Special::Cosh => (libm::cosh, Some(Complex64::cosh)),
            Special::Asinh => (libm::asinh, Some(Complex64::asinh)),
            Special::Acosh => (libm::acosh, Some(Complex64::acosh)),
            Special::Atanh => (libm::atanh, Some(Complex64::atanh)),
            Special::Cbrt => (libm::cbrt, Some(Complex64::cbrt)),
            Special::Lgamma => (libm::lgamma, None),
        }
    }

    fn formula(self, x: Val) -> Val {
        let near_zero = || x.abs().less(0.5);
        // `sqrt(1 - x²)`, without cancellation.
        let complement = || ((1.0 - x) * (x + 1)).sqrt();
        // Where squaring `x` would overflow, both inverse hyperbolic functions are `log(2x)`.
        let unless_huge = |small| x.abs().greater(1e9).select(x.abs().log() + LN_2, Val::apply(small, Special::Log1p));
        match self {
            Special::Tan => x.sin() / x.cos(),
            Special::Atan => x.binary(Binary::Atan2, 1),
            Special::Asin => x.binary(Binary::Atan2, complement()),
            Special::Acos => complement().binary(Binary::Atan2, x),
            Special::Sinh => x.tanh() * x.apply(Special::Cosh),
            Special::Cosh => (x - LN_2).exp() + (-x - LN_2).exp(),
            Special::Asinh => unless_huge(x.abs() + x.square() / ((x.square() + 1).sqrt() + 1)) * x.sign(),
            Special::Acosh => x.less(1).select(f64::NAN.like(x), unless_huge(x - 1 + (x - 1).sqrt() * (x + 1).sqrt())),
            Special::Atanh => {
                let inside = (x.apply(Special::Log1p) - (-x).apply(Special::Log1p)) * 0.5;
                x.abs().not_equal(1).select(inside, x.greater(0).select(f64::INFINITY.like(x), f64::NEG_INFINITY))
            }
            Special::Cbrt => x.less(0).select(-(-x).pow(1.0 / 3.0), x.pow(1.0 / 3.0)),
            Special::Lgamma => log_gamma(x),
            Special::Erf => {
                let series = [1.0, -1.0 / 3.0, 1.0 / 10.0, -1.0 / 42.0, 1.0 / 216.0, -1.0 / 1320.0];
                let near = x * x.square().polynomial(&series.map(|c| c * FRAC_2_SQRT_PI));
                near_zero().select(near, x.sign() * (1.0 - upper_tail(x.abs())))
            }
            Special::Erfc => {
                let tail = upper_tail(x.abs());
                x.less(0.0).select(2.0 - tail, tail)
            }
            Special::Log1p => {
                // log(1 + near) + log((1 + x) / (1 + near)): the first by a series, and the second is 0 near zero.
                let near = x.clamp(-1.0 / 16.0, 1.0 / 16.0);
                let s = near / (near + 2.0);
                s * s.square().polynomial(&[2.0, 2.0 / 3.0]) + ((x + 1.0) / (near + 1.0)).log()
            }
            Special::Expm1 => {
                let series: Vec<f64> = (1..9).map(|n| 1.0 / f64::from((1..=n).product::<i32>())).collect();
                near_zero().select(x * x.polynomial(&series), x.exp() - 1.0)
            }
        }
    }
}

fn complex_log1p(z: Complex64) -> Complex64 {
    let size =
        if z.norm() < 0.5 { libm::log1p(z.re * (z.re + 2.0) + z.im * z.im) / 2.0 } else { (z + 1.0).norm().ln() };
    Complex64::new(size, z.im.atan2(z.re + 1.0))
}

fn complex_expm1(z: Complex64) -> Complex64 {
    Complex64::new(libm::expm1(z.re) * z.im.cos() - 2.0 * (z.im / 2.0).sin().powi(2), z.re.exp() * z.im.sin())
}

/// `erfc(z)` for `z >= 0`, by a Chebyshev fit whose relative error is below 1.2e-7.
fn upper_tail(z: Val) -> Val {
    const FIT: [f64; 10] = [
        -1.265_512_23,
        1.000_023_68,
        0.374_091_96,
        0.096_784_18,
        -0.186_288_06,
        0.278_868_07,
        -1.135_203_98,
        1.488_515_87,
        -0.822_152_23,
        0.170_872_77,
    ];
    let t = 2.0 / (z + 2.0);
    t * (t.polynomial(&FIT) - z.square()).exp()
}
