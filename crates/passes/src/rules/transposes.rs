//! Pushes transposes toward the outputs until they meet and cancel, which is how a channels-first model loses its own.

use super::prelude::*;

/// `transpose(transpose(x)) → transpose(x)`
pub fn merge_transposes(y: Val) -> Option<Val> {
    let (Transpose { perm }, [inner]) = y.def()?;
    let (first, [x]) = inner.def::<Transpose, 1>()?;
    Some(x.transpose(&Vec::from_iter(perm.iter().map(|&axis| first.perm[axis]))))
}

/// `transpose(x) → reshape(x)`, if it moves only axes of size 1.
pub fn transpose_as_reshape(y: Val) -> Option<Val> {
    let (Transpose { perm }, [x]) = y.def()?;
    let keeps_order = perm.iter().filter(|&&axis| x.dim(axis) != Dim::ONE).is_sorted();
    // With more sizes unknown, the reshape would need them computed.
    (keeps_order && y.shape().iter().filter(|size| size.as_const().is_none()).count() <= 1)
        .then(|| x.reshape(&y.shape()))
}

/// `a @ transpose(b) → a @ b`, with the product told to transpose.
pub fn transpose_into_matmul(y: Val) -> Option<Val> {
    let (op, [a, b]) = y.def::<MatMul, 2>()?;
    let [b] = b.of(Transpose { perm: MatMul::swap_last(b.rank()) })?;
    Some(a.binary(MatMul { transpose_b: !op.transpose_b, ..op }, b))
}

/// A transpose of one operand that nothing else uses, and every operand with it undone at no cost.
fn undo<'b>(operands: &[Val<'b>], rank: usize) -> Option<(Transpose, Vec<Val<'b>>)> {
    let is_freed =
        |x: Val| x.builder().graph()[x.id()].users().len() == operands.iter().filter(|&&other| other == x).count();
    let (op, _) = operands.iter().find_map(|x| x.def::<Transpose, 1>().filter(|_| x.rank() == rank && is_freed(*x)))?;
    let undone = operands.iter().map(|&x| match x.of(op.clone()) {
        Some([inner]) => Some(inner),
        None if x.rank() == 0 => Some(x),
        None => {
            let is_vector = x.shape().iter().filter(|&size| *size != Dim::ONE).count() <= 1;
            (x.is_constant() || is_vector).then(|| x.raise_to(rank).transpose(&op.inverse()))
        }
    });
    let undone = undone.collect::<Option<_>>()?;
    Some((op, undone))
}

/// `transpose(a) + transpose(b) → transpose(a + b)`, for any elementwise op.
pub fn sink_transpose(y: Val) -> Option<Val> {
    let (transpose, operands) = undo(&parts(y)?.1, y.rank())?;
    Some(again(y, &operands)?.apply(transpose))
}

/// `concat(transpose(a), transpose(b)) → transpose(concat(a, b))`
pub fn sink_transpose_past_concat(y: Val) -> Option<Val> {
    let (Concat { axis }, pieces) = y.def_any()?;
    let (transpose, pieces) = undo(&pieces, y.rank())?;
    Some(y.builder().concat(&pieces, transpose.perm[axis]).apply(transpose))
}

/// `pad(transpose(x)) → transpose(pad(x))`
pub fn sink_transpose_past_pad(y: Val) -> Option<Val> {
    let [x, value, amounts] = y.of(Pad)?;
    let ((transpose, inner), amounts) = (undo(&[x], y.rank())?, amounts.known()?);
    let amounts = Vec::from_iter(transpose.inverse().into_iter().flat_map(|axis| amounts[2 * axis..][..2].to_vec()));
    Some(inner[0].pad(&amounts, value).apply(transpose))
}

/// `reduce(transpose(x)) → transpose(reduce(x))`
pub fn sink_transpose_past_reduce(y: Val) -> Option<Val> {
    let (Reduce { kind, axes, keep_dims }, [x]) = y.def()?;
    let (Transpose { perm }, [inner]) = x.def()?;
    let axes = Vec::from_iter(axes.iter().map(|&axis| perm[axis]));
    let gone = if keep_dims { &[][..] } else { &axes };
    let kept = perm
        .iter()
        .filter(|axis| !gone.contains(axis))
        .map(|axis| axis - gone.iter().filter(|&gone| gone < axis).count());
    Some(inner.reduce(kind, &axes, keep_dims).transpose(&Vec::from_iter(kept)))
}
