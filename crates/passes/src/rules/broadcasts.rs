//! Leaves broadcasting to the ops that do it by themselves, and else puts it off, so that less is computed.

use super::prelude::*;

/// What `x` repeats. Constants that repeat count too.
fn source(x: Val) -> Option<Val> {
    let Some(value) = x.constant() else { return x.of(Broadcast).map(|[source, _]| source) };
    let stored = value.compact();
    (stored.len() < value.len()).then(|| x.builder().constant(stored))
}

/// The op that computes `y`, with each operand changed if `change` has an answer. At least one must have.
fn with_changed<'b>(y: Val<'b>, change: impl Fn(Val<'b>) -> Option<Val<'b>>) -> Option<Val<'b>> {
    let (_, operands) = parts(y)?;
    let changed = Vec::from_iter(operands.iter().map(|&x| change(x).unwrap_or(x)));
    if changed == operands { None } else { again(y, &changed) }
}

/// `broadcast(a) + b → a + b`, or else `broadcast(a + b)` if that sum is smaller.
pub fn drop_broadcast(y: Val) -> Option<Val> {
    Some(with_changed(y, source)?.broadcast(&y.shape()))
}

/// `reshape(a, [1, ...]) + b → a + b`, where the reshape only adds or takes away leading axes of size 1.
pub fn drop_leading_ones<'b>(y: Val<'b>) -> Option<Val<'b>> {
    with_changed(y, |x| {
        let [inner, _] = x.of(Reshape)?;
        let rank = x.rank().max(inner.rank());
        let padded = |x: Val| [&vec![Dim::ONE; rank - x.rank()], &x.shape()[..]].concat();
        (padded(inner) == padded(x)).then_some(inner)
    })
}

/// `a @ broadcast(b) → a @ b`, where only whole matrices are repeated.
pub fn broadcast_into_matmul<'b>(y: Val<'b>) -> Option<Val<'b>> {
    let matrices = |x: Val<'b>| source(x).filter(|source| source.shape().ends_with(&x.shape()[x.rank() - 2..]));
    Some(with_changed(y, matrices)?.broadcast(&y.shape()))
}

/// `reduce(broadcast(x)) → broadcast(reduce(x))`, over axes that are not repeated.
pub fn sink_broadcast_past_reduce(y: Val) -> Option<Val> {
    let (Reduce { kind, axes, keep_dims }, [wide]) = y.def()?;
    let [x, _] = wide.of(Broadcast)?;
    let own = |&axis: &usize| axis.checked_sub(wide.rank() - x.rank()).filter(|&own| x.dim(own) == wide.dim(axis));
    Some(x.reduce(kind, &axes.iter().map(own).collect::<Option<Vec<_>>>()?, keep_dims).broadcast(&y.shape()))
}

/// `reshape(broadcast(reshape(x))) →` the same without the axes that are 1 throughout. Lower ranks have faster kernels.
pub fn squeeze_broadcast(y: Val) -> Option<Val> {
    let [wide, shape] = y.of(Reshape)?;
    let [narrow, _] = unshared(wide)?.of(Broadcast).filter(|_| wide.ty().static_shape().is_some())?;
    let [x, _] = unshared(narrow)?.of(Reshape).filter(|_| narrow.ty().static_shape().is_some())?;
    let added = wide.rank() - narrow.rank();
    let axes = Vec::from_iter((0..wide.rank()).filter(|&axis| wide.dim(axis) != Dim::ONE));
    let from = Vec::from_iter(axes.iter().filter_map(|axis| Some(narrow.dim(axis.checked_sub(added)?))));
    let to = Vec::from_iter(axes.iter().map(|&axis| wide.dim(axis)));
    (axes.len() < wide.rank()).then(|| x.reshape(&from).broadcast(&to).binary(Reshape, shape))
}
