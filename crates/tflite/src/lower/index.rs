//! Ops that read, write or find elements by their positions.

use super::prelude::*;

pub(super) fn gather<'b>(s: &Site<'_, 'b>, op: &Gather, x: Val<'b>, indices: Val<'b>) -> Result<Val<'b>> {
    if x.dtype() == DType::String && x.rank() > 1 {
        // The kernel picks strings only from a vector.
        return s.widened();
    }
    s.builtin(&GATHER, attrs! { axis: op.axis as i32, batch_dims: op.batch_dims as i32 }, &[x, indices])
}

/// How many axes each row of `indices` indexes.
pub(super) fn depth(indices: Val) -> usize {
    indices.dim(indices.rank() - 1).as_size().unwrap_or_default()
}

pub(super) fn gather_nd<'b>(s: &Site<'_, 'b>, x: Val<'b>, indices: Val<'b>) -> Result<Val<'b>> {
    if depth(indices) == 0 {
        Ok(x.broadcast(&s.y().shape()))
    } else {
        s.builtin(&GATHER_ND, Attrs::default(), &[x, indices])
    }
}

pub(super) fn scatter<'b>(
    s: &Site<'_, 'b>,
    op: &Scatter,
    x: Val<'b>,
    updates: Val<'b>,
    indices: Val<'b>,
) -> Result<Val<'b>> {
    // Every scatter is done on a matrix, with one number for each row that is updated.
    let (b, shape, depth) = (s.b, x.shape(), depth(indices));
    let (rows, width): (Dim, Dim) = (shape[..depth].iter().product(), shape[depth..].iter().product());
    let count: Dim = indices.shape()[..indices.rank() - 1].iter().product();
    let strides = b.dims(&Vec::from_iter((0..depth).map(|axis| shape[axis + 1..depth].iter().product())));
    let targets = match depth {
        1 => int32(indices).reshape(&dims![&count]),
        _ => (int32(indices).reshape(&dims![&count, depth]) * strides).sum(&[1]),
    };
    let (old, new) = (x.reshape(&dims![&rows, &width]), updates.reshape(&dims![&count, width]));

    let (builtin, combine) = match op.combine {
        Reduction::Last => {
            let own = b.iota(&rows, DType::I32);
            let last = b
                .emit(Scatter { combine: Reduction::Max }, &[own, b.iota(count, DType::I32) + rows, targets.expand(1)]);
            return Ok(b.concat(&[old, new], 0).gather(last, 0).reshape(&shape));
        }
        Reduction::Sum | Reduction::Mean => (&SCATTER_ND, Binary::Add),
        Reduction::Product => (&UNSORTED_SEGMENT_PROD, Binary::Mul),
        Reduction::Max => (&UNSORTED_SEGMENT_MAX, Binary::Max),
        Reduction::Min => (&UNSORTED_SEGMENT_MIN, Binary::Min),
    };
    let gathered = if s.runtime().takes(builtin, x.dtype()) {
        let operands = if combine == Binary::Add {
            [targets.expand(1), new, b.dims(&old.shape())]
        } else {
            [new, targets, b.dim(rows)]
        };
        emit(b, builtin, Attrs::default(), &operands, old.ty())
    } else if builtin.takes(x.dtype()) || x.dtype() == DType::I64 {
        let is_target = targets.expand(1).equal(b.iota(rows, DType::I32)).expand(2);
        is_target.select(new.expand(1), op.combine.identity(x.dtype())).reduce(op.combine, &[0], false)
    } else {
        return s.widened();
    };
    let gathered = gathered.reshape(&shape);
    let is_neutral = x.of(Broadcast).map_or(x, |[value, _]| value).splat() == Some(op.combine.identity(x.dtype()).to());
    Ok(match combine {
        // The kernel starts from the last finite float, which must not replace an infinity.
        Binary::Max | Binary::Min if x.dtype().is_float() && !x.splat().is_some_and(f64::is_finite) => {
            let start = f64::from(if combine == Binary::Max { f32::MIN } else { f32::MAX });
            gathered.equal(start).select(x, x.binary(combine, gathered))
        }
        _ if is_neutral => gathered,
        _ => x.binary(combine, gathered),
    })
}

pub(super) fn update_slice<'b>(s: &Site<'_, 'b>, x: Val<'b>, update: Val<'b>, starts: Val<'b>) -> Result<Val<'b>> {
    ensure!(
        x.rank() <= s.max_rank(&DYNAMIC_UPDATE_SLICE),
        "LiteRT cannot update a slice of a tensor of rank {}",
        x.rank()
    );
    if x.shape() == update.shape() {
        return Ok(update);
    }
    s.builtin(&DYNAMIC_UPDATE_SLICE, Attrs::default(), &[x, update, s.b.dims(&starts.to_dims())])
}

pub(super) fn non_zero<'b>(s: &Site<'_, 'b>, x: Val<'b>) -> Result<Val<'b>> {
    if x.rank() == 0 { Ok(s.again(&[x.expand(0)]).narrow(1, 0, 0)) } else { s.builtin(&WHERE, Attrs::default(), &[x]) }
}
