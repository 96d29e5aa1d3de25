//! Takes work off the scores of attention, which are the largest tensors of a transformer.

use litemill_tensor::DType;

use super::layers::{is_moderate, scaled_layer};
use super::prelude::*;

/// `x * scale`, if the weights of the layer that `x` is a rearrangement of can take the scale.
fn scaled_at_no_cost<'b>(x: Val<'b>, scale: Val<'b>) -> Option<Val<'b>> {
    match parts(unshared(x)?)? {
        (Op::Reshape(_) | Op::Transpose(_), mut operands) if operands[0].def::<Transpose, 1>().is_none() => {
            operands[0] = scaled_at_no_cost(operands[0], scale)?;
            again(x, &operands)
        }
        _ => scaled_layer(x, scale),
    }
}

/// The factor, if `y` is a product or a quotient with one number, and what it scales.
fn by_number(y: Val) -> Option<[Val; 2]> {
    let (op, [x, c]) = y.def::<Binary, 2>().filter(|_| matches!(y.dtype(), DType::F32 | DType::F64))?;
    let c = c
        .splat()
        .filter(|_| c.count() == Dim::ONE && matches!(op, Binary::Mul | Binary::Div))
        .map(|_| c.reshape(&[]))?;
    Some([x, if op == Binary::Div { 1.0 / c } else { c }]).filter(|&[_, factor]| is_moderate(factor))
}

/// `(layer(x) @ k) * c → layer'(x) @ k`, also past reshapes and transposes.
pub fn scale_into_queries(y: Val) -> Option<Val> {
    let [scores, factor] = by_number(y)?;
    let (op, [queries, keys]) = unshared(scores)?.def::<MatMul, 2>()?;
    Some(scaled_at_no_cost(queries, factor)?.binary(op, keys))
}

/// Whether `x` repeats along an axis of `y` that is known to be long, as a mask does for each head.
fn repeats_along(x: Val, y: Val, axis: usize) -> bool {
    let own = (axis + x.rank()).checked_sub(y.rank()).map_or(Dim::ONE, |own| x.dim(own));
    own == Dim::ONE && y.dim(axis).as_size().is_some_and(|size| size >= 4)
}

/// `(x + a) + b → x + (a + b)`, for masks that are much smaller than `x`. Likewise for `-`, and for `*` with a number.
pub fn join_masks(y: Val) -> Option<Val> {
    let (outer, [inner, b]) = y.def::<Binary, 2>().filter(|_| matches!(y.dtype(), DType::F32 | DType::F64))?;
    let (first, [x, a]) = unshared(inner)?.def::<Binary, 2>()?;
    // Two constants may be there to round, and a bias belongs to its layer.
    let is_mask = |mask: Val| !mask.is_constant() && mask.rank() > 0;
    let is_small = (0..y.rank()).any(|axis| repeats_along(a, y, axis) && repeats_along(b, y, axis));
    (is_small && is_scores(x) && (is_mask(a) || is_mask(b))).then_some(())?;
    match (first, outer) {
        (Binary::Add, Binary::Add | Binary::Sub) if is_mask(a) => Some(x + a.binary(outer, b)),
        (Binary::Sub, Binary::Add) if is_mask(a) => Some(x + (b - a)),
        (Binary::Mul | Binary::Div, Binary::Mul) => by_number(inner).map(|[x, factor]| x * (b * factor)),
        _ => None,
    }
}

/// Whether `x` is a product of two activations, or a scaled one.
fn is_scores(x: Val) -> bool {
    let product =
        x.def::<Binary, 2>().filter(|(op, _)| matches!(op, Binary::Mul | Binary::Div)).map_or(x, |(_, [x, _])| x);
    product.def::<MatMul, 2>().is_some_and(|(_, [_, keys])| !keys.is_stored())
}
