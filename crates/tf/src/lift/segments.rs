//! Reductions over segments of rows, counting, and distinct values.

use litemill_tensor::Scalar;

use super::indexing::{Update, as_rows, scatter_rows};
use super::prelude::*;

/// TensorFlow puts the kind of a segment reduction in its name.
fn kind_of(n: &Node) -> Reduction {
    let kinds = [("Prod", Reduction::Product), ("Max", Reduction::Max), ("Min", Reduction::Min)];
    kinds.into_iter().find(|(word, _)| n.name.contains(word)).map_or(Reduction::Sum, |(_, kind)| kind)
}

/// One more than the largest id, or 0.
pub fn count_of(ids: Val) -> Dim {
    as_size(ids.flatten().cast(DType::I32).pad_axis(0, 1, 0, -1).reduce_all(Reduction::Max) + 1)
}

/// Reduces the rows of `x` by their ids. Those whose ids are not below `count`, or are negative, are left out.
pub fn by_segment<'b>(kind: Reduction, x: Val<'b>, ids: Val<'b>, count: &Dim) -> Result<Val<'b>> {
    let (rows, ids) = (as_rows(x, ids)?, ids.flatten().cast(DType::I32));
    // An empty segment gets the last finite number, not an infinity.
    let start = match (kind.identity(x.dtype()), x.dtype()) {
        (Scalar::Float(extreme), DType::F16) => Scalar::Float(extreme.signum() * 65504.0),
        (Scalar::Float(extreme), _) => Scalar::Float(extreme.signum() * f64::from(f32::MAX)),
        (other, _) => other,
    };
    let ids = (ids.greater_equal(0) & ids.less(count)).select(ids, count);
    let all = scatter_rows(start.like(x).broadcast(&rows.shape_with(0, count + 1)), ids, rows, Update::Combine(kind))?;
    Ok(all.narrow(0, 0, count))
}

/// How many rows each segment has, in the type of `like` and ready to broadcast against it.
fn sizes<'b>(ids: Val<'b>, count: &Dim, like: Val<'b>) -> Result<Val<'b>> {
    Ok(by_segment(Reduction::Sum, 1.like(like).broadcast(&ids.shape()), ids, count)?.along(0, like.rank()))
}

/// What the sums of a mean, or of a "SqrtN" reduction, are divided by.
fn divisor<'b>(n: &Node, ids: Val<'b>, count: &Dim, like: Val<'b>) -> Result<Val<'b>> {
    Ok(match (n.name.contains("Mean"), n.name.contains("SqrtN")) {
        (true, _) => sizes(ids, count, like)?.maximum(1),
        (_, true) => sizes(ids, count, like)?.maximum(1).sqrt(),
        _ => 1.like(like),
    })
}

fn sorted<'b>(n: &Node, x: Val<'b>, ids: Val<'b>, count: Dim) -> Result<Val<'b>> {
    let reduced = by_segment(kind_of(n), x, ids, &count)?;
    Ok(match kind_of(n) {
        Reduction::Max | Reduction::Min => {
            sizes(ids, &count, 0.like(ids).raise_to(x.rank()))?.greater(0).select(reduced, 0)
        }
        _ => reduced / divisor(n, ids, &count, reduced)?,
    })
}

/// The distinct slices along an axis, in the order that they first appear, and which of them each slice is.
fn unique<'b>(x: Val<'b>, axis: usize) -> Result<[Val<'b>; 2]> {
    let of_vector = |vector: Val<'b>| x.builder().emit_all(Unique, &[vector]).map(|found| [found[0], found[1]]);
    if x.rank() == 1 && x.dtype() != DType::String {
        return of_vector(x);
    }
    let rows = super::layout::as_matrix(x.move_axis(axis, 0));
    let first_equal =
        rows.expand(1).equal(rows).reduce(Reduction::Min, &[2], false).apply(ArgReduce { largest: true, axis: 1 });
    let [firsts, positions] = of_vector(first_equal)?;
    Ok([x.gather(firsts, axis), positions])
}

fn bincount<'b>(values: Val<'b>, count: Dim, weights: Val<'b>, is_binary: bool) -> Result<Val<'b>> {
    let is_unweighted = is_binary || weights.count() == Dim::ZERO;
    ensure!(is_unweighted || weights.rank() == values.rank(), "there must be a weight for each value");
    let totals = by_segment(
        Reduction::Sum,
        if is_unweighted { 1.like(weights).broadcast(&values.shape()) } else { weights },
        values,
        &count,
    )?;
    Ok(if is_binary { totals.minimum(1) } else { totals })
}

lifts!(match op {
    SegmentSum | SegmentMean | SegmentProd | SegmentMax | SegmentMin => |n, [x, ids]| sorted(n, x, ids, count_of(ids))?,
    UnsortedSegmentSum | UnsortedSegmentProd | UnsortedSegmentMax | UnsortedSegmentMin =>
        |n, [x, ids, count]| by_segment(kind_of(n), x, ids, &as_size(count))?,
    SparseSegmentSum | SparseSegmentMean | SparseSegmentSqrtN =>
        |n, [x, rows, ids]| sorted(n, x.gather(rows, 0), ids, count_of(ids))?,
    SparseSegmentSumWithNumSegments | SparseSegmentMeanWithNumSegments | SparseSegmentSqrtNWithNumSegments =>
        |n, [x, rows, ids, count]| sorted(n, x.gather(rows, 0), ids, as_size(count))?,
    SparseSegmentSumGrad | SparseSegmentMeanGrad | SparseSegmentSqrtNGrad => |n, [g, rows, ids, count]| {
        by_segment(Reduction::Sum, (g / divisor(n, ids, &g.dim(0), g)?).gather(ids, 0), rows, &as_size(count))?
    },

    Unique | UniqueV2 | UniqueWithCounts | UniqueWithCountsV2 => |n, [x, ref axis @ ..]| {
        let axis = axis.first().map(|&axis| axes_of(x, axis)).transpose()?.and_then(|mut axes| axes.pop()).unwrap_or(0);
        let [distinct, positions] = unique(x, axis)?;
        let counts = sizes(positions, &distinct.dim(axis), positions)?;
        Vec::from_iter(
            [distinct, positions.cast(n.dtype(1)?), counts.cast(n.dtype(1)?)].into_iter().take(n.result_count()),
        )
    },
    Bincount => |_, [values, count, weights]| bincount(values, as_size(count), weights, false)?,
    DenseBincount => |n, [values, count, weights]| match &values.shape()[..] {
        [rows, _] => {
            let (count, values) = (as_size(count), values.cast(DType::I32));
            let bins = values.less(&count).select(n.b.iota(rows, DType::I32).expand(1) * &count + values, -1);
            bincount(bins, rows * &count, weights, n.flag("binary_output")?)?.reshape(&dims![rows, count])
        }
        _ => bincount(values, as_size(count), weights, n.flag("binary_output")?)?,
    },
    HistogramFixedWidth => |n, [x, range, count]| {
        let (count, [low, high]) = (as_size(count), [0, 1].map(|i| range.pick(0, i).cast(DType::F32)));
        let bins = ((x.cast(DType::F32) - low).relu() / ((high - low) / &count)).minimum(&count - 1).cast(DType::I32);
        sizes(bins, &count, n.b.zeros(n.dtype(0)?, &[Dim::ONE]))?
    },
});
