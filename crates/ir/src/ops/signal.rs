//! The Fourier transform. All its other forms are built on this one.

use std::f64::consts::TAU;

use litemill_tensor::Complex64;
use rustfft::FftPlanner;

use super::Binary;
use super::prelude::*;

op! {
    /// The first `n / 2 + 1` frequencies of the `n` real numbers along the last axis.
    Rfft = "mill.rfft"
}

impl CoreOp for Rfft {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        let mut shape = x.require(|dtype| matches!(dtype, DType::F32 | DType::F64))?.require_axes(&[0])?.shape.to_vec();
        shape[x.rank() - 1] = shape[x.rank() - 1].floor_div(2) + 1;
        Ok(vec![Type::tensor(if x.dtype == DType::F32 { DType::C64 } else { DType::C128 }, shape)])
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        let (last, dtype) = (shape.len() - 1, if x[0].dtype() == DType::F32 { DType::C64 } else { DType::C128 });
        let transform = FftPlanner::new().plan_fft_forward(x[0].shape()[last]);
        let spectra = kernels::map_lanes(&x[0], last, shape[last], |lane: &[Complex64], out| {
            let mut spectrum = lane.to_vec();
            transform.process(&mut spectrum);
            spectrum.resize(shape[last], Complex64::ZERO);
            out.extend(spectrum);
        });
        one(spectra.cast(dtype))
    }

    /// Into products with the matrix of the transform.
    fn decompose<'b>(&self, x: &[Val<'b>]) -> Decomposed<'b> {
        let (x, last) = (x[0], x[0].rank() - 1);
        let (b, length) = (x.builder(), x.dim(last));
        let (times, frequencies) = (b.iota(&length, DType::I64), b.iota(length.floor_div(2) + 1, DType::I64));
        let angles = (times.expand(1) * frequencies).floor_mod(&length).cast(x.dtype()) / length * -TAU;
        let project = |wave: Val<'b>| x.raise_to(2).matmul(wave).reshape(&x.shape_with(last, frequencies.count()));
        one(project(angles.cos()).binary(Binary::Complex, project(angles.sin())))
    }
}
