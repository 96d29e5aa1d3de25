//! State that outlives a call: variables, and the generator of random numbers.

use smol_str::SmolStr;

use super::prelude::*;

op! {
    /// Names a variable, for foreign ops that pass handles around. Core ops name theirs directly.
    Handle = "mill.handle" { name: SmolStr }
}

impl CoreOp for Handle {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [] = cx.tensors()?;
        Ok(vec![Type::Handle])
    }
}

op! {
    Read = "mill.read" { variable: SmolStr, ty: Type }
}

impl CoreOp for Read {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [] = cx.tensors()?;
        Ok(vec![self.ty.clone()])
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }
}

op! {
    Write = "mill.write" { variable: SmolStr }
}

impl CoreOp for Write {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [_] = cx.tensors()?;
        Ok(Vec::new())
    }

    fn effect(&self) -> Effect {
        Effect::Write
    }
}

op! {
    /// `random(shape)`: float32 numbers, uniform in `[0, 1)` or standard normal.
    Random = "mill.random" { normal: bool }
}

impl Random {
    pub fn draw(&self, shape: &[usize], random: &mut fastrand::Rng) -> Tensor {
        let mut one = |_| match self.normal {
            true => (-2.0 * (1.0 - random.f32()).ln()).sqrt() * (random.f32() * std::f32::consts::TAU).cos(),
            false => random.f32(),
        };
        Tensor::new(shape, (0..shape.iter().product::<usize>()).map(&mut one).collect())
    }
}

impl CoreOp for Random {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [_] = cx.tensors()?;
        Ok(vec![Type::tensor(DType::F32, cx.sizes(0)?)])
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }
}
