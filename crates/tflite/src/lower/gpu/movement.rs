//! Moving elements with the few kernels that the GPU has for it.

use super::super::prelude::*;
use super::MAX_RANK;
use super::layers::in_halves;
use crate::targets::gpu::is_too_large;

pub(super) fn broadcast<'b>(s: &Site<'_, 'b>, x: Val<'b>) -> Result<Option<Val<'b>>> {
    let shape = s.y().shape();
    if shape.len() > MAX_RANK {
        return Ok(None);
    }
    if x.count() == s.y().count() {
        return Ok(Some(x.reshape(&shape)));
    }
    if x.dtype() != DType::F32 && !x.dtype().is_index() {
        return s.widened().map(Some);
    }
    let x = x.raise_to(shape.len());
    let times = Vec::from_iter(shape.iter().zip(x.shape().iter()).map(|(full, own)| full.floor_div(own)));
    Ok(Some(emit(s.b, &TILE, Attrs::default(), &[x, s.b.dims(&times)], s.y().ty())))
}

/// The kernel pads the inner axes of an image with a finite float that is constant. The rest is concatenation.
pub(super) fn pad<'b>(x: Val<'b>, value: Val<'b>, amounts: &[Dim]) -> Option<Val<'b>> {
    let has_kernel = x.dtype().is_float() && value.splat().is_some_and(f64::is_finite);
    if has_kernel && x.rank() < MAX_RANK {
        let added = MAX_RANK - x.rank();
        let padded = x.raise_to(MAX_RANK).pad(&[&vec![Dim::ZERO; 2 * added], amounts].concat(), value);
        return Some(padded.reshape(&padded.shape()[added..]));
    }
    if has_kernel && (x.rank() > MAX_RANK || amounts[..2] == [Dim::ZERO; 2]) {
        return None;
    }
    Some(amounts.chunks(2).enumerate().fold(x, |x, (axis, pair)| {
        let margin = |size: &Dim| value.reshape(&[]).broadcast(&x.shape_with(axis, size));
        let parts = [margin(&pair[0]), x, margin(&pair[1])];
        x.builder().concat(&Vec::from_iter(parts.into_iter().filter(|part| part.dim(axis) != Dim::ZERO)), axis)
    }))
}

/// The kernel does not reverse channels rightly.
pub(super) fn reverse<'b>(op: &Reverse, x: Val<'b>) -> Option<Val<'b>> {
    let &[axis] = &op.axes[..] else { return None };
    (axis > 0 && axis + 1 == x.rank()).then(|| on_middle_axis(x, axis, |x| x.reverse(&[1])))
}

/// The kernel takes a vector of int32, and no batch.
pub(super) fn gather<'b>(s: &Site<'_, 'b>, op: &Gather, x: Val<'b>, indices: Val<'b>) -> Option<Val<'b>> {
    let picked = if op.batch_dims > 0 {
        // The batch joins the axis that is picked from, and each index is offset by its own row.
        let (shape, [first, axis]) = (x.shape(), [op.batch_dims, op.axis]);
        let [batch, between, inner] =
            [&shape[..first], &shape[first..axis], &shape[axis + 1..]].map(|sizes| sizes.iter().product::<Dim>());
        let rows = &batch * &between;
        let offsets = (s.b.iota(&rows, DType::I32) * &shape[axis]).reshape(&dims![&batch, between, 1]);
        let indices = int32(indices).reshape(&dims![&batch, 1, indices.count().floor_div(&batch)]) + offsets;
        x.reshape(&[rows * &shape[axis], inner]).gather(indices.flatten(), 0)
    } else if x.rank() > MAX_RANK {
        as_three_axes(x, op.axis).gather(indices, 1)
    } else if indices.rank() != 1 || indices.dtype() != DType::I32 {
        x.gather(int32(indices).flatten(), op.axis)
    } else if is_too_large(&x.ty()) && op.axis + 1 < x.rank() {
        in_halves(x, x.rank() - 1, x.rank() - 1, |half| half.gather(indices, op.axis))?
    } else {
        return None;
    };
    Some(picked.reshape(&s.y().shape()))
}

pub(super) fn gather_nd<'b>(s: &Site<'_, 'b>, x: Val<'b>, indices: Val<'b>) -> Val<'b> {
    let (shape, depth) = (x.shape(), super::super::index::depth(indices));
    if depth == 0 {
        return x.broadcast(&s.y().shape());
    }
    let strides = s.b.dims(&Vec::from_iter((0..depth).map(|axis| shape[axis + 1..depth].iter().product())));
    let table = x.reshape(&[shape[..depth].iter().product(), shape[depth..].iter().product()]);
    table.gather((as_rows(int32(indices)) * strides).sum(&[1]), 0).reshape(&s.y().shape())
}

/// Spreads the update over each axis that it does not fill, and takes it where it belongs.
pub(super) fn update_slice<'b>(x: Val<'b>, update: Val<'b>, starts: Val<'b>) -> Val<'b> {
    let (b, starts) = (x.builder(), starts.to_dims());
    let (mut spread, mut inside) = (update, None);
    for axis in (0..x.rank()).filter(|&axis| update.dim(axis) != x.dim(axis)) {
        let start = b.dim(starts[axis].smaller(x.dim(axis) - update.dim(axis)).larger(0));
        let wanted = b.iota(x.dim(axis), DType::I32) - start;
        let nearest = wanted.minimum(update.dim(axis) - 1).maximum(0);
        let here = wanted.equal(nearest).along(axis, x.rank());
        (spread, inside) = (spread.gather(nearest, axis), Some(inside.map_or(here, |so_far| so_far & here)));
    }
    inside.map_or(update, |inside| inside.select(spread, x))
}
