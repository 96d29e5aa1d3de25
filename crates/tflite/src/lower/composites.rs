//! Builtins that stand for several core ops. Delegates run the parts faster, so only other tools are given these.

use litemill_ir::{Op, Real};

use super::arithmetic::no_activation;
use super::prelude::*;

/// The least norm that `L2_NORMALIZATION` divides by.
const MIN_NORM: f64 = 1e-6;

pub(super) fn recognized<'b>(s: &Site<'_, 'b>) -> Option<Val<'b>> {
    let &y = s.results.first().filter(|y| !s.is_for_runtime() && y.ty().dtype() == Some(DType::F32))?;
    let in_blocks = |builtin, block: &[usize], x: Val<'b>, margins: Val<'b>| {
        (block.len() + 2 == x.rank() && x.rank() <= 4).then(|| {
            let operands = [x, axes(s.b, block), s.b.dims_as(&margins.to_sizes(), &[block.len(), 2], DType::I32)];
            emit(s.b, builtin, Attrs::default(), &operands, y.ty())
        })
    };
    let (builtin, attrs, operands) = match (s.op, s.operands) {
        (Op::Clamp(Clamp { low: Real(0.0), high: Real(1.0) }), &[x]) => (&RELU_0_TO_1, Attrs::default(), vec![x]),
        (Op::SpaceToBatch(op), &[x, padding]) => return in_blocks(&SPACE_TO_BATCH_ND, &op.block, x, padding),
        (Op::BatchToSpace(op), &[x, crops]) => return in_blocks(&BATCH_TO_SPACE_ND, &op.block, x, crops),
        (Op::Binary(Binary::Add), &[a, b]) => (&PRELU, Attrs::default(), prelu(a, b).or_else(|| prelu(b, a))?.into()),
        (Op::Binary(Binary::Mul), &[a, b]) => {
            let scaled = |x, factor: Val<'b>| is_norm(root(factor, Unary::Rsqrt)?, x).then_some(x);
            (&L2_NORMALIZATION, no_activation(), vec![scaled(a, b).or_else(|| scaled(b, a))?])
        }
        (Op::Binary(Binary::Div), &[x, norm]) if is_norm(root(norm, Unary::Sqrt)?, x) => {
            (&L2_NORMALIZATION, no_activation(), vec![x])
        }
        _ => return None,
    };
    (operands[0].ty() == y.ty()).then(|| emit(s.b, builtin, attrs, &operands, y.ty()))
}

/// `x`, if `y` is `max(x, low)`.
fn at_least(y: Val, low: f64) -> Option<Val> {
    let (op, [x]) = y.def::<Clamp, 1>()?;
    (op.low.0 as f32 == low as f32 && op.high.0 == f64::INFINITY).then_some(x)
}

/// `x` and its slope, if the parts are `relu(x)` and `relu(-x) * -slope`.
fn prelu<'b>(above: Val<'b>, below: Val<'b>) -> Option<[Val<'b>; 2]> {
    let (x, [depth, factor]) = (at_least(above, 0.0)?, below.of(Binary::Mul)?);
    let [same] = at_least(depth, 0.0)?.of(Unary::Neg)?;
    (same == x && factor.is_constant() && x.rank() <= 4 && factor.rank() + 1 == x.rank()).then(|| [x, -factor])
}

/// What `op` takes the root of, if the root is kept from falling below [`MIN_NORM`].
fn root(y: Val, op: Unary) -> Option<Val> {
    match at_least(y, MIN_NORM).filter(|_| op == Unary::Sqrt) {
        Some(root) => root.of(op).map(|[sum]| sum),
        None => at_least(y.of::<_, 1>(op)?[0], MIN_NORM * MIN_NORM),
    }
}

/// Whether `sum` adds up the squares along the last axis of `x`.
fn is_norm(sum: Val, x: Val) -> bool {
    let along_last = Reduce { kind: Reduction::Sum, axes: vec![x.rank().wrapping_sub(1)], keep_dims: true };
    x.rank() <= 4 && sum.of(along_last).and_then(|[squares]| squares.of(Unary::Square)).is_some_and(|[same]| same == x)
}
