//! Ops that rearrange elements in a regular way.

use super::prelude::*;
use super::shapes::{assert_broadcasts, follows_shapes, is_own_size};

/// A constant that only repeats along an axis is written once.
pub(super) fn constant<'b>(b: &'b Builder, value: &Tensor) -> Val<'b> {
    let (stored, ty) = (value.compact(), Type::of(value));
    if stored.len() <= 1 || stored.len() == value.len() {
        return emit(b, "constant", attrs! { value: *value }, &[], ty);
    }
    emit(b, "broadcast_in_dim", attrs! { broadcast_dimensions: array(0..value.rank()) }, &[constant(b, &stored)], ty)
}

pub(super) fn reshape<'b>(s: &Site<'_, 'b>, x: Val<'b>, shape: Val<'b>) -> Val<'b> {
    if !s.y.shape().iter().any(|size| is_own_size(s.y, size)) {
        return s.sized(["reshape", "dynamic_reshape"], attrs! {}, &[x]);
    }
    // StableHLO has no -1. Where the other sizes leave no room, the empty axes on both sides are not counted.
    let (b, wanted) = (s.b, shape.to_dims());
    let filled = |sizes: &[Dim]| b.dim(sizes.iter().map(|size| size.larger(1)).product::<Dim>());
    let count = b.dim(wanted.iter().product::<Dim>()).equal(0).select(filled(&x.shape()), x.count());
    let sizes = b.dims(&wanted).less(0).select(count / filled(&wanted), b.dims(&wanted));
    s.emit("dynamic_reshape", attrs! {}, &[x, sizes])
}

pub(super) fn broadcast<'b>(s: &Site<'_, 'b>, x: Val<'b>) -> Result<Val<'b>> {
    let (from, to) = (x.shape(), s.y.shape());
    let added = to.len() - from.len();
    let mut attrs = attrs! { broadcast_dimensions: array(added..to.len()) };
    assert_broadcasts(s.b, &from, &to[added..])?;
    if fixed(&from).and(fixed(&to)).is_some() {
        return Ok(s.emit("broadcast_in_dim", attrs, &[x]));
    }
    // IREE needs to be told which axes grow.
    let stays = |&axis: &usize| from[axis] == to[added + axis] || from[axis].equals(1) == Some(false);
    let (kept, others): (Vec<_>, Vec<_>) = (0..from.len()).partition(stays);
    attrs.set("known_nonexpanding_dimensions", array(kept));
    attrs.set("known_expanding_dimensions", array(others.into_iter().filter(|&axis| from[axis] == Dim::ONE)));
    Ok(s.emit("dynamic_broadcast_in_dim", attrs, &[x, s.b.dims(&to)]))
}

pub(super) fn slice<'b>(s: &Site<'_, 'b>, op: &Slice, x: Val<'b>, starts: &[Dim]) -> Val<'b> {
    let (b, sizes) = (s.b, s.y.shape());
    let span = |(size, &step): (&Dim, &usize)| ((size - 1) * step + 1).larger(0);
    let spans = Vec::from_iter(sizes.iter().zip(&op.steps).map(span));
    let is_strided = op.steps.iter().any(|&step| step > 1);
    match (fixed(starts), fixed(&spans)) {
        (Some(starts), Some(spans)) => {
            let limits = array(starts.iter().zip(spans).map(|(start, span)| start + span));
            let attrs = attrs! { start_indices: array(&starts), limit_indices: limits, strides: array(&op.steps) };
            s.emit("slice", attrs, &[x])
        }
        // XLA takes steps only from a start that it knows.
        (None, _) if is_strided => x.slice(starts, &spans).strided_slice(&vec![Dim::ZERO; x.rank()], &sizes, &op.steps),
        (None, Some(sizes)) => {
            let operands = Vec::from_iter([x].into_iter().chain(starts.iter().map(|start| b.dim(start))));
            s.emit("dynamic_slice", attrs! { slice_sizes: array(sizes) }, &operands)
        }
        (_, None) => {
            // Refinement knows the sizes only if it finds them in this very sum, so it must not fold.
            let (starts, steps) = (b.dims(starts), b.dims(&Vec::from_iter(op.steps.iter().map(Dim::from))));
            let limits = emit(b, "add", attrs! {}, &[starts, b.dims(&spans)], starts.ty());
            s.emit("real_dynamic_slice", attrs! {}, &[x, starts, limits, steps])
        }
    }
}

pub(super) fn pad<'b>(s: &Site<'_, 'b>, x: Val<'b>, value: Val<'b>, amounts: &[Dim]) -> Val<'b> {
    let [before, after] = [0, 1].map(|side| Vec::from_iter(amounts.chunks(2).map(|pair| pair[side].clone())));
    if let Some((before, after)) = fixed(&before).zip(fixed(&after)) {
        let (before, after, between) = (array(before), array(after), array(vec![0; x.rank()]));
        let attrs = attrs! { edge_padding_low: before, edge_padding_high: after, interior_padding: between };
        s.emit("pad", attrs, &[x, value])
    } else if amounts.iter().all(|amount| follows_shapes(s.b, amount)) {
        let [before, after, between] = [before, after, vec![Dim::ZERO; x.rank()]].map(|amounts| s.b.dims(&amounts));
        s.emit("dynamic_pad", attrs! {}, &[x, value, before, after, between])
    } else {
        s.b.emit(UpdateSlice, &[value.broadcast(&s.y.shape()), x, s.b.dims(&before)])
    }
}

pub(super) fn update_slice<'b>(s: &Site<'_, 'b>, x: Val<'b>, update: Val<'b>, starts: Val<'b>) -> Val<'b> {
    let starts = starts.to_dims().into_iter().map(|start| s.b.dims_as(&[start], &[], starts.dtype()));
    s.emit("dynamic_update_slice", attrs! {}, &Vec::from_iter([x, update].into_iter().chain(starts)))
}
