//! The float32 kernels of ops against the same ops in float64, over the whole range of numbers.

use std::sync::Arc;

use litemill_ir::ops::*;
use litemill_ir::{Builder, CoreOp, Quantization, Real};
use litemill_tensor::{DType, Tensor};

/// Special values, numbers of every magnitude, and many of those that networks see.
fn numbers() -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(0);
    let special =
        [0.0, 1e-45, f32::MIN_POSITIVE, 0.5, 3.0, 88.72, 88.73, 103.9, 104.0, f32::MAX, f32::INFINITY, f32::NAN];
    let random = (0..30_000).map(|i| match i % 3 {
        0 => f32::from_bits(rng.u32(..)),
        1 => rng.f32() * 110.0,
        _ => rng.f32() * 6.0,
    });
    special.into_iter().chain(random).flat_map(|x| [x, -x]).collect()
}

fn kernel(op: &dyn CoreOp, x: &[Tensor]) -> Tensor {
    op.eval(x, x[0].shape()).unwrap().unwrap().remove(0)
}

fn decomposed(op: &dyn CoreOp, x: &Tensor) -> Tensor {
    let b = Builder::default();
    op.decompose(&[b.constant(x.clone())]).unwrap().unwrap()[0].constant().unwrap()
}

#[track_caller]
fn assert_within(ulps: u32, op: &dyn CoreOp, x: &Tensor, want: &Tensor) {
    let got = kernel(op, std::slice::from_ref(x));
    assert_eq!(got.shape(), want.shape());
    for (i, (got, want)) in got.values::<f32>().iter().zip(want.values::<f32>().iter()).enumerate() {
        let is_near = got.to_bits().abs_diff(want.to_bits()) <= ulps && got.is_finite() == want.is_finite();
        assert!(is_near || got.is_nan() && want.is_nan(), "{}({}) is {got:?}, not {want:?}", op.name(), x.get(i));
    }
}

#[test]
fn functions_are_within_a_few_ulp() {
    let x = Tensor::vector(numbers());
    let ops: [(&dyn CoreOp, u32); 6] = [
        (&Unary::Exp, 1),
        (&Unary::Tanh, 1),
        (&Unary::Sigmoid, 3),
        (&Special::Erf, 1),
        (&Special::Erfc, 1),
        (&Special::Expm1, 1),
    ];
    for (op, ulps) in ops {
        assert_within(ulps, op, &x, &kernel(op, &[x.cast(DType::F64)]));
    }
}

#[test]
fn activations_are_what_they_decompose_into() {
    let x = Tensor::vector(numbers());
    for op in [Activation::Gelu, Activation::Elu] {
        assert_within(1, &op, &x, &decomposed(&op, &x.cast(DType::F64)));
    }
    let clamp = |low, high| Clamp { low: Real(low), high: Real(high) };
    let exact: [&dyn CoreOp; 4] =
        [&Activation::HardSwish, &clamp(0.0, f64::INFINITY), &clamp(-1.0, 0.1), &LeakyRelu { slope: Real(0.3) }];
    for op in exact {
        assert_within(0, op, &x, &decomposed(op, &x));
    }
    // Further down, `tanh + 1` cancels even in float64.
    let x = Tensor::vector(numbers().into_iter().filter(|x| !(-1e3..-4.0).contains(x)));
    assert_within(1, &Activation::GeluTanh, &x, &decomposed(&Activation::GeluTanh, &x.cast(DType::F64)));
}

#[test]
fn squares_and_cubes_are_rounded_once() {
    for exponent in [2, 3] {
        let power =
            |dtype| kernel(&Binary::Pow, &[Tensor::vector(numbers()).cast(dtype), Tensor::scalar(dtype, exponent)]);
        let (got, want) = (power(DType::F32), power(DType::F64).cast(DType::F32));
        let same = |(a, b): (&f32, &f32)| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
        assert!(got.values().iter().zip(want.values().iter()).all(same));
    }
}

#[test]
fn softmax_is_what_it_decomposes_into() {
    let mut rng = fastrand::Rng::with_seed(0);
    for width in [0, 1, 7, 16, 100] {
        // Sixteenths have exact differences.
        let mut x = Vec::from_iter((0..9 * width).map(|_| f32::from(rng.i16(-900..900)) / 16.0));
        for (row, special) in x.chunks_mut(width.max(1)).zip([f32::NAN, f32::INFINITY, f32::NEG_INFINITY]) {
            row[width / 2] = special;
        }
        let x = Tensor::new(&[9, width], x);
        let [plain, log] = [false, true].map(|log| Softmax { log });
        assert_within(3, &plain, &x, &decomposed(&plain, &x.cast(DType::F64)));
        let (got, want) = (kernel(&log, std::slice::from_ref(&x)), decomposed(&log, &x.cast(DType::F64)));
        for (got, want) in got.values::<f64>().iter().zip(want.values::<f64>().iter()) {
            let is_near = (got - want).abs() <= f64::from(f32::EPSILON) * want.abs().max(1.0);
            assert!(is_near || got == want || got.is_nan() && want.is_nan(), "{got} is not {want}");
        }
    }
}

#[test]
fn quantizing_is_what_it_decomposes_into() {
    let x = Tensor::new(&[100, 3, 20], numbers()[..6000].to_vec());
    for storage in [DType::I8, DType::U8, DType::I4, DType::I32] {
        let whole = Quantization::per_tensor(storage, 0.37, 3);
        let (scales, zero_points) = ([0.5, 0.01, 7.0].map(Real).to_vec(), vec![0, 1, 5]);
        for to in [Quantization { axis: Some(1), scales, zero_points, ..whole.clone() }, whole].map(Arc::new) {
            let (quantize, dequantize) = (Quantize { to: to.clone() }, Dequantize { from: to });
            let stored = kernel(&quantize, std::slice::from_ref(&x));
            assert_eq!(stored, decomposed(&quantize, &x));
            assert_within(0, &dequantize, &stored, &decomposed(&dequantize, &stored));
        }
    }
}
