//! Ops that check what a program computes, and stop the evaluator if it is wrong. No target has them.

use litemill_tensor::Complex64;
use smol_str::SmolStr;

use super::prelude::*;
use crate::Real;

op! {
    /// `assert(condition, values...)`. In the message, `{0}` stands for the first value.
    Assert = "mill.assert" { message: SmolStr }
}

impl Assert {
    pub fn explain(&self, values: impl IntoIterator<Item = Dim>) -> crate::Error {
        let fill = |text: String, (i, value): (usize, Dim)| text.replace(&format!("{{{i}}}"), &value.to_string());
        crate::Error::new(values.into_iter().enumerate().fold(self.message.to_string(), fill))
    }
}

impl CoreOp for Assert {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let operands = cx.all_tensors()?;
        ensure!(operands.first().is_some_and(|x| x.dtype == DType::Bool), "it needs a condition");
        operands.into_iter().try_for_each(|x| x.require_rank(0).map(drop)).map(|()| Vec::new())
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        let mut numbers = x.iter().map(|x| x.get(0).to::<i64>());
        Some(if numbers.next()? != 0 { Ok(Vec::new()) } else { Err(self.explain(numbers.map(Dim::from))) })
    }

    fn effect(&self) -> Effect {
        Effect::Write
    }
}

op! {
    /// `expect(found, wanted)`. NaN equals NaN, and the parts of complex numbers are compared apart.
    Expect = "mill.expect" {
        /// Floats agree if they differ by less than this.
        tolerance: Real,
        /// Or if the steps from one to the other, in their own type, are within these bounds.
        steps: [usize; 2],
    }
}

impl CoreOp for Expect {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [found, wanted] = cx.tensors()?;
        cx.unify_all(found.require_dtype_of(wanted)?.shape, wanted.shape, "the found and the expected shape")?;
        wanted.require(|dtype| dtype != DType::String).map(|_| Vec::new())
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        let real = x[0].dtype().real();
        let is_close = |a: f64, b: f64| {
            (a - b).abs() < self.tolerance.0
                || (self.steps[0] as f64..=self.steps[1] as f64).contains(&steps(a, b, real))
        };
        let differs = |&i: &usize| {
            let [a, b] = [0, 1].map(|side| x[side].get(i));
            let [c, d] = [a, b].map(Scalar::to::<Complex64>);
            !if real.is_float() {
                is_close(c.re, d.re) && (real == x[0].dtype() || is_close(c.im, d.im))
            } else {
                a == b
            }
        };
        let wrong = Vec::from_iter((0..x[0].len()).filter(differs));
        let Some(&first) = wrong.first() else { return Some(Ok(Vec::new())) };
        let ([found, wanted], place) = ([0, 1].map(|side| x[side].get(first)), x[0].coordinates(first));
        Some(Err(error!("{} of {} elements differ; {place:?} is {found}, not {wanted}", wrong.len(), x[0].len())))
    }

    fn effect(&self) -> Effect {
        Effect::Write
    }
}

op! {
    /// Records its operand each time that it runs.
    Probe = "mill.probe" { name: SmolStr }
}

impl CoreOp for Probe {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        cx.tensors().map(|[_]| Vec::new())
    }

    fn effect(&self) -> Effect {
        Effect::Write
    }
}

op! {
    /// One of the tensors that a probe has recorded.
    Recall = "mill.recall" { probe: SmolStr, index: usize, ty: Type }
}

impl CoreOp for Recall {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        cx.tensors().map(|[]| vec![self.ty.clone()])
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }
}

/// How many numbers of a float type lie from one to another.
fn steps(a: f64, b: f64, dtype: DType) -> f64 {
    let rank = |x: f64| {
        let bytes = Tensor::scalar(dtype, x.abs()).to_bytes();
        bytes.iter().rev().fold(0, |rank, &byte| rank << 8 | i128::from(byte)) * x.signum() as i128
    };
    match () {
        () if a == b || a.is_nan() && b.is_nan() => 0.0,
        () if a.is_finite() && b.is_finite() => rank(a).abs_diff(rank(b)) as f64,
        () => f64::INFINITY,
    }
}
