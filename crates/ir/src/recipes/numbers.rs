//! Elementwise arithmetic that has no op of its own.

use super::prelude::*;

/// The remainder that has the sign of the dividend.
pub fn remainder<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    if a.dtype().is_float() { a.abs().floor_mod(b.abs()) * a.sign() } else { a - a / b * b }
}

/// Broadcasts values to their common shape.
pub fn together<const N: usize>(values: [Val<'_>; N]) -> Result<[Val<'_>; N]> {
    let shape = values.iter().try_fold(Vec::new(), |shape, value| broadcast_shapes(&shape, &value.shape()))?;
    Ok(values.map(|value| value.broadcast(&shape)))
}

/// How many bits of each integer are set, as int32.
pub fn count_ones(x: Val) -> Val {
    let places = x.builder().iota(x.dtype().bits(), x.dtype());
    (x.expand(x.rank()).binary(Binary::ShiftRight, places) & 1).cast(DType::I32).sum(&[x.rank()])
}

/// Applies a formula in float32 at least, since its steps would lose too much in a narrower float.
pub fn widened<'b>(x: Val<'b>, formula: impl FnOnce(Val<'b>) -> Val<'b>) -> Val<'b> {
    if x.dtype().size() < 4 { formula(x.cast(DType::F32)).cast(x.dtype()) } else { formula(x) }
}
