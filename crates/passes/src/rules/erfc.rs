//! Finds `erfc` in the sixty ops that JAX writes for it, as part of GELU.

use litemill_tensor::{DType, Tensor};
use rustc_hash::FxHashMap;

use super::prelude::*;

const MAX_OPS: usize = 100;
/// The error that is allowed, as a share of the value, and outright.
const TOLERANCE: [f64; 2] = [1e-5, 1e-30];

/// `select(|x| < 1, polynomial, exp(-x²) * rational function) → erfc(x)`
///
/// Its coefficients differ between releases, so it is told by its values. It may only do arithmetic on `x` and choose
/// between ranges, and so cannot part from `erfc` between samples that are this close.
pub fn expanded_erfc(y: Val) -> Option<Val> {
    let [is_near, _, _] = y.of(Select).filter(|_| y.dtype() == DType::F32)?;
    let [size, _] = is_near.of(Compare::Less).filter(|[_, one]| one.splat() == Some(1.0))?;
    let [x] = size.of(Unary::Abs)?;
    let dense = (-12_000..=12_000).map(|i| i as f32 / 1000.0);
    let sparse = (-30..18).flat_map(|power| [10f32.powi(power), -10f32.powi(power)]);
    let samples = y.builder().constant(Tensor::vector(dense.chain(sparse)));
    let (found, expected) = (sampled(y, &mut FxHashMap::from_iter([(x.id(), samples)]))?, samples.apply(Special::Erfc));
    let is_close = (found - expected).abs().less_equal(expected * TOLERANCE[0] + TOLERANCE[1]);
    (is_close.splat() == Some(1.0)).then(|| x.apply(Special::Erfc))
}

/// The values of `y` where its one variable has those in `known`.
fn sampled<'b>(y: Val<'b>, known: &mut FxHashMap<litemill_ir::Value, Val<'b>>) -> Option<Val<'b>> {
    if let Some(&value) = known.get(&y.id()) {
        return Some(value);
    }
    if let Some(number) = y.of(Broadcast).map_or(y, |[source, _]| source).splat() {
        return Some(y.builder().scalar(y.dtype(), number));
    }
    let (op, operands) = parts(y).filter(|_| known.len() < MAX_OPS)?;
    let is_allowed = matches!(
        op,
        Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Div)
            | Op::Unary(Unary::Neg | Unary::Abs | Unary::Square | Unary::Exp)
            | Op::Compare(Compare::Less)
            | Op::Select(_)
    );
    // Marked first, so that the limit also bounds the depth.
    known.insert(y.id(), Some(y).filter(|_| is_allowed)?);
    let value = again(y, &operands.into_iter().map(|x| sampled(x, known)).collect::<Option<Vec<_>>>()?)?;
    known.insert(y.id(), value);
    Some(value)
}
