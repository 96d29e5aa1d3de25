//! Quantized constants. They stay integers behind a [`Dequantize`], which moves past whatever rearranges them.

use std::sync::Arc;

use litemill_tensor::Tensor;

use super::{Builder, Val};
use crate::ops::{Dequantize, Quantize};
use crate::{Op, Quantization, Type, eval};

impl<'b> Val<'b> {
    pub fn quantize(self, to: &Arc<Quantization>) -> Val<'b> {
        self.apply(Quantize { to: to.clone() })
    }

    pub fn dequantize(self, from: &Arc<Quantization>) -> Val<'b> {
        self.apply(Dequantize { from: from.clone() })
    }

    /// The integers that stand for a constant, as a constant.
    pub fn quantized_now(self, to: &Arc<Quantization>) -> Option<Val<'b>> {
        let stored = eval::run_kernel(&Quantize { to: to.clone() }, &[self.stored()?], &[]).ok()?.pop()?;
        Some(self.builder().constant(stored))
    }

    /// The stored integers and their meaning, if the value is a quantized constant.
    pub fn quantized_constant(self) -> Option<(Tensor, Arc<Quantization>)> {
        let (Dequantize { from }, [stored]) = self.def()?;
        Some((stored.constant()?, from))
    }

    /// Whether the value is a constant, quantized or not.
    pub fn is_stored(self) -> bool {
        self.is_constant() || self.quantized_constant().is_some()
    }

    /// The real numbers of a constant, quantized or not.
    pub fn stored(self) -> Option<Tensor> {
        let Some((stored, from)) = self.quantized_constant() else { return self.constant() };
        eval::run_kernel(&Dequantize { from }, &[stored], &[]).ok()?.pop()
    }
}

impl Builder {
    pub(super) fn fold_quantized<'b>(&'b self, op: &Op, x: &[Val<'b>], ty: &Type) -> Option<Val<'b>> {
        if let Op::Dequantize(Dequantize { from }) = op {
            let quantized = x[0].def().and_then(|(Quantize { to }, [real])| real.quantized_now(&to));
            // A bias of 32 bits is no smaller than floats, and is found again from the scales of its layer.
            let is_bias = x[0].is_constant() && from.storage.bits() == 32;
            return match is_bias {
                true => Some(self.constant(eval::run_kernel(op.core()?, &[x[0].constant()?], &[]).ok()?.pop()?)),
                false => quantized.map(|stored| stored.dequantize(from)),
            };
        }
        if !matches!(op, Op::Reshape(_) | Op::Transpose(_) | Op::Slice(_) | Op::Reverse(_)) {
            return None;
        }
        let (stored, from) = x[0].quantized_constant()?;
        let rest = x[1..].iter().map(|x| x.constant()).collect::<Option<Vec<_>>>()?;
        let moved = |data| op.core()?.eval(&[&[data], &rest[..]].concat(), &ty.static_shape()?)?.ok()?.pop();
        let to = match from.axis {
            Some(axis) => {
                // The op moves each element's place along the axis just as well, and so shows where the axis goes.
                let shape =
                    Vec::from_iter((axis..stored.rank()).map(|i| if i == axis { from.scales.len() } else { 1 }));
                let places = Tensor::new(&shape, (0..from.scales.len() as u32).collect());
                Arc::new(picked(&from, &moved(places.broadcast(stored.shape()))?)?)
            }
            None => from,
        };
        Some(self.constant(moved(stored)?).dequantize(&to))
    }
}

/// The quantization in which each element has the parameters at its place, if those vary along one axis at most.
fn picked(from: &Quantization, places: &Tensor) -> Option<Quantization> {
    let first_of = |places: &Tensor, axis: usize| places.slice(axis, 0, 1, 1);
    let mut places = Some(places.compact()).filter(|places| !places.is_empty())?;
    for axis in 0..places.rank() {
        if first_of(&places, axis).broadcast(places.shape()) == places {
            places = first_of(&places, axis);
        }
    }
    let axis = places.shape().iter().position(|&size| size > 1);
    axis.is_none_or(|axis| places.shape()[axis] == places.len()).then(|| {
        let own = |&place: &u32| (from.scales[place as usize], from.zero_points[place as usize]);
        let (scales, zero_points) = places.values().iter().map(own).unzip();
        Quantization { axis, scales, zero_points, ..*from }
    })
}
