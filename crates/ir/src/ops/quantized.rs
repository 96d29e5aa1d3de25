//! Between real numbers and the integers that stand for them.
//!
//! An op on quantized tensors is a float op between these two. A target that has an integer kernel fuses the three.

use std::sync::Arc;

use super::Unary;
use super::prelude::*;
use crate::{Attr, AttrValue, ElementType, Quantization};

impl AttrValue for Arc<Quantization> {
    fn to_attr(&self) -> Attr {
        Attr::Type(Type::Bare(ElementType::Quantized(self.clone())))
    }

    fn from_attr(attr: &Attr) -> Option<Self> {
        if let Attr::Type(Type::Bare(ElementType::Quantized(own))) = attr { Some(own.clone()) } else { None }
    }
}

/// The scales and the zero points, as real numbers that broadcast to a tensor of this rank.
fn parameters(quantization: &Quantization, rank: usize) -> [Tensor; 2] {
    let scales = Tensor::vector(quantization.scales.iter().map(|scale| scale.0));
    let axes = quantization.axis.unwrap_or(rank)..rank;
    let shape = Vec::from_iter(axes.clone().map(|axis| if axis == axes.start { scales.len() } else { 1 }));
    [scales, Tensor::vector(quantization.zero_points.iter().copied())]
        .map(|values| values.cast(quantization.expressed).reshape(&shape))
}

op! {
    /// Rounds to the nearest integer that may be stored.
    Quantize = "mill.quantize" { to: Arc<Quantization> }
}

impl Quantize {
    /// In float32, the highest 32-bit integer would round up and out of its range.
    fn bounds(&self) -> [f64; 2] {
        self.to.range.map(|end| if end >= 1 << 24 { end & !0xff } else { end } as f64)
    }
}

impl CoreOp for Quantize {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        self.to.check(x.require(|dtype| dtype == self.to.expressed)?.shape)?;
        Ok(vec![x.ty().quantized(&self.to)])
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        let ([scales, zero_points], [low, high]) =
            (parameters(&self.to, x[0].rank()), self.bounds().map(|end| end as f32));
        let round =
            move |[x, scale, zero_point]: [f32; 3]| (x / scale + zero_point).round_ties_even().within(low, high);
        one(kernels::zip_all([single(x)?, &scales, &zero_points], round).cast(self.to.storage))
    }

    fn decompose<'b>(&self, x: &[Val<'b>]) -> Decomposed<'b> {
        let [scales, zero_points] = parameters(&self.to, x[0].rank()).map(|values| x[0].builder().constant(values));
        let [low, high] = self.bounds();
        one((x[0] / scales + zero_points).apply(Unary::Round).clamp(low, high).cast(self.to.storage))
    }
}

op! {
    /// Its operand may also be plain integers, as a constant is.
    Dequantize = "mill.dequantize" { from: Arc<Quantization> }
}

impl CoreOp for Dequantize {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        self.from.check(x.require(|dtype| dtype == self.from.storage)?.shape)?;
        Ok(vec![Type::tensor(self.from.expressed, x.shape)])
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        let [scales, zero_points] = parameters(&self.from, x[0].rank());
        let restore = |[x, scale, zero_point]: [f32; 3]| (x - zero_point) * scale;
        (self.from.expressed == DType::F32).then(|| Ok(vec![kernels::zip_all([&x[0], &scales, &zero_points], restore)]))
    }

    fn decompose<'b>(&self, x: &[Val<'b>]) -> Decomposed<'b> {
        let [scales, zero_points] = parameters(&self.from, x[0].rank()).map(|values| x[0].builder().constant(values));
        one((x[0].cast(self.from.expressed) - zero_points) * scales)
    }
}
