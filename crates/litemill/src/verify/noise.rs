//! How much a model's outputs change when it merely rounds differently.
//!
//! A tie in an argmax, a number on the edge of a `floor`, or a difference of nearly equal sums can turn the last bit of
//! a float into a large change. Two models that differ by no more than that are both right.

use fastrand::Rng;
use litemill_ir::ops::{Binary, Reduction, Unary};
use litemill_ir::{Node, Op};
use litemill_tensor::{DType, Tensor, kernels};

use super::Recording;
use super::compare::{Difference, Leeway, precision};
use super::runner::{self, Runner};

/// How many times its own noise a model may differ from another.
pub const MARGIN: f64 = 4.0;
/// An output that is noisier than this hides mistakes too.
pub const MAX_TELLING: f64 = 0.01;
/// A tie stays as it is in one run of two.
const RUNS: u64 = 12;
/// The disturbance of float32, in roundings. It stands for those of a long sum, or of a kernel's approximation.
const ROUNDINGS: f64 = 16.0;

/// The largest error of each output of each call, over several disturbed runs.
pub fn measure(recording: &Recording) -> Vec<Vec<f64>> {
    let mut noise = Vec::from_iter(recording.calls.iter().map(|call| vec![0.0; call.outputs.len()]));
    for seed in 0..RUNS {
        let (mut runner, mut rng) = (Runner::new(recording.module), Rng::with_seed(seed));
        for (call, noise) in recording.calls.iter().zip(&mut noise) {
            let Some(function) = runner::function(recording.module, &call.signature) else { continue };
            let inputs = call.inputs.iter().map(|(name, x)| (name.clone(), disturbed(x, &mut rng))).collect();
            let mut disturb = |node: Node, _: &[Tensor], results: &mut [Tensor]| {
                results
                    .iter_mut()
                    .filter(|_| rounds(&function.graph[node].op))
                    .for_each(|y| *y = disturbed(y, &mut rng));
                Ok(())
            };
            let Ok(outputs) = runner.call(&call.signature, &inputs, Some(&mut disturb)) else { break };
            for ((own, (_, wanted)), (_, found)) in noise.iter_mut().zip(&call.outputs).zip(&outputs) {
                *own = Difference::of(found, wanted, Leeway::Overflows).error.max(*own);
            }
        }
    }
    noise
}

fn rounds(op: &Op) -> bool {
    match op {
        Op::Unary(Unary::Neg | Unary::Abs) | Op::Binary(Binary::Max | Binary::Min) | Op::Clamp(_) | Op::TopK(_) => {
            false
        }
        Op::Const(_) | Op::Read(_) | Op::Random(_) | Op::Bitcast(_) | Op::Unique(_) => false,
        Op::Reduce(op) => !matches!(op.kind, Reduction::Max | Reduction::Min),
        Op::Pool(op) => op.kind != Reduction::Max,
        _ => op.core().is_some_and(|core| core.moved(usize::MAX).is_empty()),
    }
}

/// Small whole numbers stay, since they are most likely exact.
fn disturbed(x: &Tensor, rng: &mut Rng) -> Tensor {
    let size = match x.dtype() {
        DType::F32 | DType::F64 | DType::C64 | DType::C128 => ROUNDINGS * precision(DType::F32),
        dtype if dtype.is_float() => precision(dtype),
        _ => return x.clone(),
    };
    let factors = Tensor::new(x.shape(), (0..x.len()).map(|_| 1.0 + size * (2.0 * rng.f64() - 1.0)).collect());
    match x.dtype().is_complex() {
        true => kernels::zip(x, &factors, |z: litemill_tensor::Complex64, factor| z * factor),
        false => {
            kernels::zip(x, &factors, |x: f64, factor| if x.fract() == 0.0 && x.abs() < 256.0 { x } else { x * factor })
        }
    }
    .cast(x.dtype())
}
