//! The activations of neural networks. Each is a composite that devices have a kernel for.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use litemill_tensor::inlined;
use litemill_tensor::kernels::{map, map_real, math};

use super::prelude::*;
use super::{Reduction, Special};
use crate::Real;

op_family! {
    Activation {
        Gelu = "mill.gelu",
        /// The approximation of GELU by a hyperbolic tangent.
        GeluTanh = "mill.gelu_tanh",
        HardSwish = "mill.hard_swish",
        Elu = "mill.elu",
    }
}

impl Activation {
    /// The factor of `x³` in [`Activation::GeluTanh`].
    pub const GELU_CUBIC: f64 = 0.044715;
}

impl CoreOp for Activation {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        x.require(DType::is_float)?.result(x.shape)
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        let x = single(x)?;
        one(match self {
            Activation::Gelu => map_real(x, inlined!(|x| x * 0.5 * math::erfc(x * -FRAC_1_SQRT_2))),
            Activation::GeluTanh => {
                let inner = |x: f64| (x + x * x * x * Activation::GELU_CUBIC) * FRAC_2_PI.sqrt();
                map_real(x, inlined!(|x| x / (1.0 + math::exp(-2.0 * inner(x)))))
            }
            Activation::HardSwish => map(x, |x: f32| x * ((x + 3.0).within(0.0, 6.0) / 6.0)),
            Activation::Elu => map_real(x, inlined!(|x| if x < 0.0 { math::expm1(x) } else { x })),
        })
    }

    fn decompose<'b>(&self, x: &[Val<'b>]) -> Decomposed<'b> {
        let x = x[0];
        one(match self {
            Activation::Gelu => x * 0.5 * (x * -FRAC_1_SQRT_2).apply(Special::Erfc),
            Activation::GeluTanh => {
                x * 0.5 * (((x + x.square() * x * Activation::GELU_CUBIC) * FRAC_2_PI.sqrt()).tanh() + 1.0)
            }
            Activation::HardSwish => x * ((x + 3.0).clamp(0.0, 6.0) / 6.0),
            Activation::Elu => x.less(0.0).select(x.apply(Special::Expm1), x),
        })
    }
}

op! {
    /// Keeps each element within bounds, of which one may be infinite: ReLU and its kin.
    Clamp = "mill.clamp" { low: Real, high: Real }
}

impl CoreOp for Clamp {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        ensure!(self.low.0 <= self.high.0, "the bounds {} and {} are out of order", self.low.0, self.high.0);
        x.require(|dtype| dtype.is_float() || dtype.is_integer())?.result(x.shape)
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        let [low, high] = [self.low.0 as f32, self.high.0 as f32];
        one(map(single(x)?, move |x: f32| x.within(low, high)))
    }

    fn decompose<'b>(&self, x: &[Val<'b>]) -> Decomposed<'b> {
        let below = if self.high.0 == f64::INFINITY { x[0] } else { x[0].minimum(self.high.0) };
        one(if self.low.0 == f64::NEG_INFINITY { below } else { below.maximum(self.low.0) })
    }
}

op! {
    /// Multiplies the negative elements by `slope`.
    LeakyRelu = "mill.leaky_relu" { slope: Real }
}

impl CoreOp for LeakyRelu {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        x.require(DType::is_float)?.result(x.shape)
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        let slope = self.slope.0 as f32;
        one(map(single(x)?, move |x: f32| if x > 0.0 { x } else { x * slope }))
    }

    fn decompose<'b>(&self, x: &[Val<'b>]) -> Decomposed<'b> {
        one(x[0].greater(0.0).select(x[0], x[0] * self.slope.0))
    }
}

op! {
    /// The softmax along the last axis, or its logarithm.
    Softmax = "mill.softmax" { log: bool }
}

impl CoreOp for Softmax {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        x.require(DType::is_float)?.require_axes(&[0])?.result(x.shape)
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        one(kernels::softmax(single(x)?, self.log))
    }

    fn decompose<'b>(&self, x: &[Val<'b>]) -> Decomposed<'b> {
        let last = [x[0].rank() - 1];
        let shifted = x[0] - x[0].reduce(Reduction::Max, &last, true);
        let powers = shifted.exp();
        let total = powers.reduce(Reduction::Sum, &last, true);
        one(if self.log { shifted - total.log() } else { powers / total })
    }
}
