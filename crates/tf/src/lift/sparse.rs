//! Sparse tensors, each of which comes as its indices, its values and its dense shape, and ragged ones.

use litemill_ir::recipes::order::{flip, search, top_k};

use super::indexing::{Update, compress, scatter};
use super::prelude::*;
use super::segments::by_segment;

/// How far apart neighbours along each axis are, in row-major order.
fn strides<'b>(shape: Val<'b>) -> Val<'b> {
    let (b, sizes) = (shape.builder(), shape.to_sizes());
    let sizes = Vec::from_iter(sizes.iter().map(|size| b.dim(size).cast(DType::I64)));
    let after = |axis: usize| sizes[axis + 1..].iter().fold(b.scalar(DType::I64, 1), |product, &size| product * size);
    b.stack(&Vec::from_iter((0..sizes.len()).map(after)), 0)
}

/// The row-major position of each entry.
fn positions<'b>(indices: Val<'b>, shape: Val<'b>) -> Val<'b> {
    (indices * strides(shape)).sum(&[1])
}

fn coordinates<'b>(positions: Val<'b>, shape: Val<'b>) -> Val<'b> {
    positions.expand(1).floor_div(strides(shape).maximum(1)).floor_mod(shape.maximum(1))
}

/// The order that sorts keys, keeping equal ones as they are.
fn ascending(keys: Val) -> Result<Val> {
    Ok(top_k(flip(keys), keys.count())?[1])
}

fn sorted<'b>(indices: Val<'b>, values: Val<'b>, shape: Val<'b>) -> Result<[Val<'b>; 2]> {
    let order = ascending(positions(indices, shape))?;
    Ok([indices.gather(order, 0), values.gather(order, 0)])
}

/// Entries grouped by their keys, in the order of the keys.
struct Groups<'b> {
    /// An entry of each group.
    firsts: Val<'b>,
    /// The group of each entry.
    ids: Val<'b>,
}

impl<'b> Groups<'b> {
    fn by(keys: Val<'b>) -> Result<Groups<'b>> {
        let order = ascending(keys)?;
        let keys_in_order = keys.gather(order, 0);
        let is_first = keys_in_order.not_equal(keys_in_order.pad_axis(0, 1, 0, -1).narrow(0, 0, keys.count()));
        Ok(Groups {
            firsts: compress(order, is_first),
            ids: search(compress(keys_in_order, is_first), keys, Compare::Less)?,
        })
    }

    fn reduce(&self, kind: Reduction, values: Val<'b>) -> Result<Val<'b>> {
        by_segment(kind, values, self.ids, &self.firsts.count())
    }
}

/// The indices that either of two sparse tensors has, and the values of each there.
fn union<'b>([left, a, right, b]: [Val<'b>; 4], shape: Val<'b>) -> Result<[Val<'b>; 3]> {
    let indices = left.builder().concat(&[left, right], 0);
    let groups = Groups::by(positions(indices, shape))?;
    let [a, b] = [a.pad_axis(0, 0, b.count(), 0), b.pad_axis(0, a.count(), 0, 0)]
        .map(|values| groups.reduce(Reduction::Sum, values));
    Ok([indices.gather(groups.firsts, 0), a?, b?])
}

/// The indices, the values and the shape that are left after reducing over some axes.
fn reduce<'b>(n: &Node<'_, 'b>, [indices, values, shape, axes]: [Val<'b>; 4]) -> Result<[Val<'b>; 3]> {
    let (rank, kind) = (shape.to_sizes().len(), if n.name.contains("Max") { Reduction::Max } else { Reduction::Sum });
    let axes = axes_of(n.b.dim(0).raise_to(rank), axes)?;
    let is_kept = n.b.constant(Tensor::vector((0..rank).map(|axis| i64::from(!axes.contains(&axis)))));
    let (indices, shape) = (indices * is_kept, (shape - 1) * is_kept + 1);
    let groups = Groups::by(positions(indices, shape))?;
    let keep_dims = n.flag("keep_dims")?;
    let kept = n
        .b
        .constant(Tensor::vector((0..rank).filter(|axis| keep_dims || !axes.contains(axis)).map(|axis| axis as i32)));
    Ok([indices.gather(groups.firsts, 0).gather(kept, 1), groups.reduce(kind, values)?, shape.gather(kept, 0)])
}

fn fill_empty_rows<'b>([indices, values, shape, default]: [Val<'b>; 4]) -> Result<[Val<'b>; 4]> {
    let (b, rows) = (indices.builder(), indices.pick(1, 0));
    let is_empty =
        by_segment(Reduction::Sum, b.dim(1).broadcast(&rows.shape()), rows, &as_size(shape.pick(0, 0)))?.equal(0);
    let added = is_empty.apply(NonZero).pad_axis(1, 0, indices.dim(1) - 1, 0);
    let all = b.concat(&[indices, added], 0);
    let order = ascending(all.pick(1, 0))?;
    let filled = b.concat(&[values, default.broadcast(&[added.dim(0)])], 0).gather(order, 0);
    Ok([all.gather(order, 0), filled, is_empty, ascending(order)?.narrow(0, 0, rows.count()).cast(DType::I64)])
}

/// For a dense operand that broadcasts to a sparse one: its element at each entry.
fn at_entries<'b>(dense: Val<'b>, indices: Val<'b>, shape: Val<'b>) -> Val<'b> {
    let dense = dense.raise_to(shape.to_sizes().len());
    dense.binary(GatherNd, indices.minimum(super::creation::shape_of(dense, DType::I64) - 1))
}

lifts!(match op {
    SparseToDense => |n, [indices, shape, values, default]| {
        let indices = if indices.rank() == 2 { indices } else { indices.flatten().expand(1) };
        // Unless indices are validated one may come twice, and then the last value wins.
        let can_add = n.flag("validate_indices")? && default.splat() == Some(0.0) && values.dtype() != DType::Bool;
        let update = Update::Combine(if can_add { Reduction::Sum } else { Reduction::Last });
        scatter(default.broadcast(&shape.to_sizes()), indices, values.broadcast(&[indices.dim(0)]), update)
    },
    SparseTensorDenseAdd =>
        |_, [indices, values, _, dense]| scatter(dense, indices, values, Update::Combine(Reduction::Sum)),
    SparseTensorDenseMatMul => |n, [indices, values, shape, dense]| {
        let (row, dense) =
            (usize::from(n.flag("adjoint_a")?), if n.flag("adjoint_b")? { dense.transpose(&[1, 0]) } else { dense });
        let products = dense.gather(indices.pick(1, 1 - row), 0) * values.expand(1);
        by_segment(Reduction::Sum, products, indices.pick(1, row), &as_size(shape.pick(0, row)))?
    },
    SparseDenseCwiseAdd => |_, [indices, values, shape, dense]| values + at_entries(dense, indices, shape),
    SparseDenseCwiseMul => |_, [indices, values, shape, dense]| values * at_entries(dense, indices, shape),
    SparseDenseCwiseDiv => |_, [indices, values, shape, dense]| values / at_entries(dense, indices, shape),

    SparseAdd => |_, [left, a, shape, right, b, _, threshold]| {
        let [indices, sum, others] = union([left, a, right, b], shape)?;
        // Only a sum of two entries can be dropped for being small.
        let [_, in_left, in_right] = union([left, a.full_like(1), right, b.full_like(1)], shape)?;
        let stays = (in_left * in_right).equal(0) | (sum + others).abs().greater_equal(threshold);
        [compress(indices, stays), compress(sum + others, stays), shape]
    },
    SparseSparseMaximum | SparseSparseMinimum => |n, [left, a, shape, right, b, _]| {
        let [indices, a, b] = union([left, a, right, b], shape)?;
        [indices, if n.name.contains("Max") { a.maximum(b) } else { a.minimum(b) }]
    },
    SparseReduceSumSparse | SparseReduceMaxSparse =>
        |n, [indices, values, shape, axes]| reduce(n, [indices, values, shape, axes])?,
    SparseReduceSum | SparseReduceMax => |n, [indices, values, shape, axes]| {
        let [indices, values, shape] = reduce(n, [indices, values, shape, axes])?;
        scatter(n.b.zeros(values.dtype(), &shape.to_sizes()), indices, values, Update::Combine(Reduction::Sum))
    },
    SparseSoftmax => |_, [indices, values, shape]| {
        let groups = Groups::by(positions(indices, shape) - indices.pick(1, indices.dim(1) - 1))?;
        let powers = (values - groups.reduce(Reduction::Max, values)?.gather(groups.ids, 0)).exp();
        sorted(indices, powers / groups.reduce(Reduction::Sum, powers)?.gather(groups.ids, 0), shape)?[1]
    },

    SparseReorder => |_, [indices, values, shape]| sorted(indices, values, shape)?,
    SparseReshape => |_, [indices, shape, wanted]| {
        let missing =
            shape.reduce_all(Reduction::Product).floor_div(wanted.abs().reduce_all(Reduction::Product).maximum(1));
        let new = wanted.less(0).select(missing, wanted);
        [coordinates(positions(indices, shape), new), new]
    },
    SparseSlice => |_, [indices, values, shape, start, size]| {
        let inside = (indices.greater_equal(start) & indices.less(start + size)).reduce(Reduction::Min, &[1], false);
        [compress(indices - start, inside), compress(values, inside), (shape - start).minimum(size).maximum(0)]
    },
    SparseConcat => |n, [ref all @ ..]| {
        ensure!(!all.is_empty() && all.len() % 3 == 0, "it needs indices, values and a shape for each part");
        let (indices, values, shapes) =
            (&all[..all.len() / 3], &all[all.len() / 3..][..all.len() / 3], &all[all.len() / 3 * 2..]);
        let axis = n.b.dim(0).raise_to(shapes[0].to_sizes().len()).axis(n.attr("concat_dim")?)?;
        let along = n.b.iota(shapes[0].count(), DType::I32).equal(axis as i32).cast(DType::I64);
        let before = |part: usize| shapes[..part].iter().fold(along.full_like(0), |sum, &shape| sum + shape * along);
        let moved = Vec::from_iter(indices.iter().enumerate().map(|(part, &indices)| indices + before(part)));
        let shape = shapes[0] * (1.0 - along) + before(shapes.len());
        let [indices, values] = sorted(n.b.concat(&moved, 0), n.b.concat(values, 0), shape)?;
        [indices, values, shape]
    },
    SparseFillEmptyRows => |_, [indices, values, shape, default]| fill_empty_rows([indices, values, shape, default])?,

    RaggedRange => |n, [start, limit, step]| {
        let [start, limit, step] = together([start, limit, step].map(|x| x.raise_to(1)))?;
        let lengths =
            if step.dtype().is_float() { ((limit - start) / step).ceil() } else { -(start - limit).floor_div(step) };
        let splits = lengths.cast(DType::I32).maximum(0).pad_axis(0, 1, 0, 0).apply(CumSum {
            axis: 0,
            exclusive: false,
            reverse: false,
        });
        let places = n.b.iota(as_size(splits.pick(0, start.count())), DType::I32);
        let rows = search(splits, places, Compare::LessEqual)? - 1;
        [
            splits.cast(n.dtype(0)?),
            start.gather(rows, 0) + (places - splits.gather(rows, 0)).cast(step.dtype()) * step.gather(rows, 0),
        ]
    },
});
