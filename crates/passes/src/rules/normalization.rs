//! Brings a layer norm to its fewest passes over the data, with its scale and offset last, where a layer can take them.

use litemill_tensor::DType;

use super::layers::is_moderate;
use super::prelude::*;

/// The reduction that `y` is, with its operand, if it is a mean.
fn mean(y: Val) -> Option<(Reduce, Val)> {
    y.def().filter(|(op, _): &(Reduce, _)| op.kind == Reduction::Mean).map(|(op, [x])| (op, x))
}

/// `mean(d²) - mean(d)² → mean(d²)`, where `d` is `x - mean(x)`, whose mean is 0.
pub fn variance_of_centred(y: Val) -> Option<Val> {
    let [moment, correction] = y.of(Binary::Sub).filter(|_| y.dtype().size() >= 4)?;
    let ((op, squares), [residue]) = (mean(moment)?, correction.of(Unary::Square)?);
    let (same, centred) = mean(residue)?;
    let [x, centre] = centred.of(Binary::Sub)?;
    let is_centred = mean(centre)? == (Reduce { keep_dims: true, ..op.clone() }, x);
    (is_centred && op == same && squares.of(Unary::Square)? == [centred]).then_some(moment)
}

/// The other operand of a product, if one is `factor`.
fn cofactor<'b>(product: Val<'b>, factor: Val<'b>) -> Option<Val<'b>> {
    let [a, b] = unshared(product)?.of(Binary::Mul)?;
    if b == factor { Some(a) } else { (a == factor).then_some(b) }
}

/// `x * s + (b - mean(x) * s) → (x - mean(x)) * s + b`, as batch norms are written to suit constant statistics.
pub fn centre_first(y: Val) -> Option<Val> {
    let [scaled, shift] = y.of(Binary::Add)?;
    let [offset, scaled_centre] = unshared(shift)?.of(Binary::Sub)?;
    let factors = scaled.of::<_, 2>(Binary::Mul)?;
    let (scale, centre) = factors.into_iter().find_map(|scale| Some((scale, cofactor(scaled_centre, scale)?)))?;
    let x = cofactor(scaled, scale).filter(|&x| mean(centre).is_some_and(|(_, same)| same == x))?;
    // Otherwise the shift is small beside the data, and the two forms are as fast.
    (shift.count() == y.count()).then(|| (x - centre) * scale + offset)
}

/// `x * (r * c) → (x * r) * c`, where `r * c` would be as large as `x`, though `r` and the constant are not.
pub fn scale_last(y: Val) -> Option<Val> {
    let [x, scale] = y.of(Binary::Mul).filter(|_| matches!(y.dtype(), DType::F32 | DType::F64))?;
    let [factor, c] = unshared(scale)?.of(Binary::Mul).filter(|&[_, c]| is_moderate(c))?;
    (scale.count() == y.count() && factor.count() != y.count()).then(|| x * factor * c)
}
