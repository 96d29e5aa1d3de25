//! Functions that devices lack. They fold exactly, and decompose to within a few float32 roundings.

use std::f64::consts::FRAC_2_SQRT_PI;

use super::prelude::*;

op_family! {
    Special {
        Erf = "mill.erf",
        Erfc = "mill.erfc",
        Log1p = "mill.log1p",
        Expm1 = "mill.expm1",
    }
}

impl CoreOp for Special {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        x.require(DType::is_float)?.result(x.shape)
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        let function: fn(f64) -> f64 = match self {
            Special::Erf => libm::erf,
            Special::Erfc => libm::erfc,
            Special::Log1p => libm::log1p,
            Special::Expm1 => libm::expm1,
        };
        one(kernels::map(&x[0], function).cast(x[0].dtype()))
    }

    fn decompose<'b>(&self, x: &[Val<'b>]) -> Decomposed<'b> {
        let x = x[0];
        let near_zero = || x.abs().less(0.5);
        one(match self {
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
        })
    }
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
