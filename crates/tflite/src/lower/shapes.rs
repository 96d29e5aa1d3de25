//! Computes sizes at run time, from the shapes of tensors.

use super::prelude::*;

pub(super) fn iota<'b>(op: &Iota, count: Val<'b>) -> Val<'b> {
    let (b, size) = (count.builder(), count.to_sizes());
    emit(b, &RANGE, Attrs::default(), &[b.dim(0), int32(count), b.dim(1)], Type::tensor(DType::I32, size))
        .cast(op.dtype)
}

/// Every number is a vector of one element here, so that the results can simply be concatenated.
pub(super) fn dims<'b>(s: &Site<'_, 'b>, op: &Dims) -> Result<Val<'b>> {
    let b = s.b;
    let read = |x: Val<'b>, source| match source {
        Source::Axis(axis) => part(shape_of(x, x.rank()), axis),
        Source::Element(position) => part(x.flatten(), position),
    };
    let whole_shape = s.operands.iter().find(|x| s.y().known().is_some_and(|values| *x.shape() == *values));
    let joined = match whole_shape {
        Some(&x) => shape_of(x, x.rank()),
        None => {
            let runs = op.values.chunk_by(|a, b| a.as_const().is_some() && b.as_const().is_some());
            let parts = runs.map(|run| match run[0] {
                Dim::Const(_) => Ok(b.dims_as(run, &[run.len()], op.dtype)),
                _ => op.compute(&run[0], &[1], s.operands, &read),
            });
            b.concat(&parts.collect::<Result<Vec<_>>>()?, 0)
        }
    };
    Ok(joined.reshape(&s.y().shape()).cast(op.dtype))
}

/// A strided slice, which the runtime evaluates as soon as shapes are known, so that what follows is not dynamic.
fn part(vector: Val, position: usize) -> Val {
    let b = vector.builder();
    if vector.count() == Dim::ONE {
        return vector;
    }
    let operands = [vector, axes(b, &[position]), axes(b, &[position + 1]), axes(b, &[1])];
    emit(b, &STRIDED_SLICE, super::layout::masks(0), &operands, Type::tensor(vector.dtype(), [1]))
}
