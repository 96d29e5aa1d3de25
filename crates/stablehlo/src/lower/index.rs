//! Ops that read, write or order elements by their positions.

use super::prelude::*;
use super::reduce::combine;

pub(super) fn gather<'b>(s: &Site<'_, 'b>, op: &Gather, x: Val<'b>, indices: Val<'b>) -> Val<'b> {
    let (axis, batch) = (op.axis, 0..op.batch_dims);
    let numbers = attrs! {
        offset_dims: list((batch.end..axis).chain(axis + indices.rank() - batch.end..s.y.rank())),
        collapsed_slice_dims: [axis],
        start_index_map: [axis],
        operand_batching_dims: list(batch.clone()),
        start_indices_batching_dims: list(batch.clone()),
        index_vector_dim: indices.rank(),
    };
    gather_slices(s, x, indices, numbers, |own| own == axis || batch.contains(&own))
}

pub(super) fn gather_nd<'b>(s: &Site<'_, 'b>, x: Val<'b>, indices: Val<'b>) -> Val<'b> {
    let (last, depth) = last_axis(indices);
    let numbers = attrs! {
        offset_dims: list(last..s.y.rank()),
        collapsed_slice_dims: list(0..depth),
        start_index_map: list(0..depth),
        index_vector_dim: last,
    };
    gather_slices(s, x, indices, numbers, |axis| axis < depth)
}

/// The axis that holds coordinates, and how many.
fn last_axis(indices: Val) -> (usize, usize) {
    let last = indices.rank() - 1;
    (last, indices.dim(last).as_size().unwrap_or_default())
}

fn gather_slices<'b>(
    s: &Site<'_, 'b>,
    x: Val<'b>,
    indices: Val<'b>,
    numbers: Attrs,
    is_picked: impl Fn(usize) -> bool,
) -> Val<'b> {
    // A slice must fit, even in an empty tensor that nothing is picked from.
    let size = |axis| if is_picked(axis) { x.dim(axis).smaller(1) } else { x.dim(axis) };
    let sizes = Vec::from_iter((0..x.rank()).map(size));
    let mut attrs = attrs! { dimension_numbers: record("gather", numbers) };
    let Some(sizes) = fixed(&sizes) else { return s.emit("dynamic_gather", attrs, &[x, indices, s.b.dims(&sizes)]) };
    attrs.set("slice_sizes", array(sizes));
    s.emit("gather", attrs, &[x, indices])
}

pub(super) fn scatter<'b>(op: &Scatter, x: Val<'b>, updates: Val<'b>, indices: Val<'b>) -> Result<Val<'b>> {
    let (last, depth) = last_axis(indices);
    let numbers = attrs! {
        update_window_dims: list(last..updates.rank()),
        inserted_window_dims: list(0..depth),
        scatter_dims_to_operand_dims: list(0..depth),
        index_vector_dim: last,
    };
    let scatter = foreign("scatter", attrs! { scatter_dimension_numbers: record("scatter", numbers) });
    let updates = if op.combine == Reduction::Last { last_updates(x, updates, indices) } else { updates };
    Ok(emit_with_region(scatter, &[x, indices, updates], vec![x.ty()], combine(op.combine))?[0])
}

/// Replaces each update by the last one to its place, since StableHLO may apply them in any order.
fn last_updates<'b>(x: Val<'b>, updates: Val<'b>, indices: Val<'b>) -> Val<'b> {
    let (b, (last, depth), shape) = (x.builder(), last_axis(indices), updates.shape());
    let count: Dim = shape[..last].iter().product();
    if count.at_most(1) == Some(true) {
        return updates;
    }
    let (places, turns) = (b.zeros(DType::I32, &x.shape()[..depth]), b.iota(&count, DType::I32));
    let latest = b.emit(Scatter { combine: Reduction::Max }, &[places, turns.reshape(&shape[..last]), indices]);
    updates.reshape(&[&[count], &shape[last..]].concat()).gather(latest.binary(GatherNd, indices), 0)
}

pub(super) fn top_k<'b>(s: &Site<'_, 'b>, x: Val<'b>) -> Result<Vec<Val<'b>>> {
    let last = x.rank() - 1;
    let positions = s.b.iota(x.dim(last), DType::I32).broadcast(&x.shape());
    let comes_first = |a: Val<'b>, b: Val<'b>| match a.dtype().is_float() {
        // NaN counts as the largest.
        true => a.greater(b) | a.not_equal(a) & b.equal(b),
        false => a.greater(b),
    };
    let sort = foreign("sort", attrs! { dimension: last, is_stable: true });
    let sorted = emit_with_region(sort, &[x, positions], vec![x.ty(), positions.ty()], comes_first)?;
    Ok(sorted.into_iter().map(|all| all.narrow(last, 0, s.y.dim(last))).collect())
}
