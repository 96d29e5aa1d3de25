//! Resizing images.

use super::prelude::*;
use crate::{Builder, Operand};

op! {
    /// `resize(x, [height, width])` for `x` laid out as `[batch, height, width, channels]`. Bilinear unless `nearest`.
    Resize = "mill.resize" { nearest: bool, align_corners: bool, half_pixel_centers: bool }
}

impl Resize {
    /// How many input pixels one output pixel spans, as float32.
    pub fn scale<'b>(&self, b: &'b Builder, input: &Dim, output: &Dim) -> Val<'b> {
        let corners = if self.align_corners { (output - 1).larger(0).smaller(1) } else { Dim::ZERO };
        b.dim(input - &corners).cast(DType::F32) / (output - corners)
    }

    /// Where in the input each output pixel is, as float32.
    pub fn positions<'b>(&self, b: &'b Builder, input: &Dim, output: &Dim) -> Val<'b> {
        let (steps, scale) = (b.iota(output, DType::F32), self.scale(b, input, output));
        match (self.half_pixel_centers, self.nearest) {
            (true, true) => (steps + 0.5) * scale,
            (true, false) => (steps + 0.5) * scale - 0.5,
            (false, _) => steps * scale,
        }
    }

    /// The input pixels that each output pixel is made of, with their float32 weights.
    pub fn taps<'b>(&self, b: &'b Builder, input: &Dim, output: &Dim) -> Vec<(Val<'b>, Val<'b>)> {
        let at = self.positions(b, input, output);
        let pixel = |at: Val<'b>| at.cast(DType::I32).minimum(input - 1).maximum(0);
        if self.nearest {
            return vec![(pixel((if self.align_corners { at + 0.5 } else { at }).floor()), 1.like(at))];
        }
        let past = at - at.floor();
        vec![(pixel(at.floor()), 1.0 - past), (pixel(at.ceil()), past)]
    }
}

impl CoreOp for Resize {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x, _] = cx.tensors()?;
        x.require_rank(4)?.require(|dtype| dtype.is_float() || self.nearest)?;
        ensure!(!(self.align_corners && self.half_pixel_centers), "corners and centres cannot both be aligned");
        let [height, width] = &cx.sizes(1)?[..] else { bail!("the new size must be a height and a width") };
        x.result([&x.shape[0], height, width, &x.shape[3]])
    }

    fn decompose<'b>(&self, x: &[Val<'b>]) -> Decomposed<'b> {
        let along = |x: Val<'b>, (axis, size): (usize, Dim)| {
            let parts =
                self.taps(x.builder(), &x.dim(axis), &size).into_iter().map(|(pixels, weights)| match self.nearest {
                    true => x.gather(pixels, axis),
                    false => x.gather(pixels, axis) * weights.cast(x.dtype()).along(axis, 4),
                });
            parts.reduce(|sum, part| sum + part).unwrap_or(x)
        };
        one((1..).zip(x[1].to_sizes()).fold(x[0], along))
    }
}
