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

/// The scales and the zero points, as real numbers that broadcast to `x`.
fn parameters<'b>(quantization: &Quantization, x: Val<'b>) -> [Val<'b>; 2] {
    let scales = Tensor::vector(quantization.scales.iter().map(|scale| scale.0));
    [scales, Tensor::vector(quantization.zero_points.iter().copied())].map(|values| {
        let values = x.builder().constant(values.cast(quantization.expressed));
        quantization.axis.map_or_else(|| values.reshape(&[]), |axis| values.along(axis, x.rank()))
    })
}

op! {
    /// Rounds to the nearest integer that may be stored.
    Quantize = "mill.quantize" { to: Arc<Quantization> }
}

impl CoreOp for Quantize {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        self.to.check(x.require(|dtype| dtype == self.to.expressed)?.shape)?;
        Ok(vec![x.ty().quantized(&self.to)])
    }

    fn decompose<'b>(&self, x: &[Val<'b>]) -> Decomposed<'b> {
        let [scales, zero_points] = parameters(&self.to, x[0]);
        // In float32, the highest 32-bit integer would round up and out of its range.
        let [low, high] = self.to.range.map(|end| if end >= 1 << 24 { end & !0xff } else { end } as f64);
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

    fn decompose<'b>(&self, x: &[Val<'b>]) -> Decomposed<'b> {
        let [scales, zero_points] = parameters(&self.from, x[0]);
        one((x[0].cast(self.from.expressed) - zero_points) * scales)
    }
}
