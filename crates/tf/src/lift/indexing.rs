//! Reading and writing by index.

use super::prelude::*;

/// Widens indices to a type that core ops take.
pub fn index(indices: Val) -> Val {
    if indices.dtype().is_index() { indices } else { indices.cast(DType::I32) }
}

pub fn batch_dims(n: &Node, indices: Val) -> Result<usize> {
    match n.attr::<i64>("batch_dims")? {
        count @ 0.. => Ok(count as usize),
        from_end => indices.axis(from_end),
    }
}

/// What a scatter does with each update.
#[derive(Clone, Copy)]
pub enum Update {
    Combine(Reduction),
    Subtract,
}

impl Update {
    /// TensorFlow ends the name of each scatter with what it does.
    pub fn of(op: &str) -> Update {
        match op.get(op.len().saturating_sub(3)..) {
            Some("Sub") => Update::Subtract,
            Some("Add") => Update::Combine(Reduction::Sum),
            Some("Mul") => Update::Combine(Reduction::Product),
            Some("Min") => Update::Combine(Reduction::Min),
            Some("Max") => Update::Combine(Reduction::Max),
            _ => Update::Combine(Reduction::Last),
        }
    }
}

pub fn scatter<'b>(x: Val<'b>, indices: Val<'b>, updates: Val<'b>, update: Update) -> Val<'b> {
    let (combine, updates) = match update {
        Update::Combine(combine) => (combine, updates),
        Update::Subtract => (Reduction::Sum, -updates),
    };
    x.builder().emit(Scatter { combine }, &[x, updates, index(indices)])
}

/// Scatters along the first axis. The updates may be one scalar.
pub fn scatter_rows<'b>(x: Val<'b>, rows: Val<'b>, updates: Val<'b>, update: Update) -> Result<Val<'b>> {
    x.axis(0)?;
    Ok(scatter(x, rows.expand(rows.rank()), updates.broadcast(&[&rows.shape(), &x.shape()[1..]].concat()), update))
}

/// The rows of `x` where a vector of booleans is true.
pub fn compress<'b>(x: Val<'b>, keep: Val<'b>) -> Val<'b> {
    x.gather(keep.apply(NonZero).flatten(), 0)
}

/// The shape of `x` after the axes that `indices` has.
pub fn inner_shape(x: Val, indices: Val) -> Result<Vec<Dim>> {
    x.shape()
        .get(indices.rank()..)
        .filter(|_| x.shape().iter().zip(indices.shape().iter()).all(|(a, b)| a.equals(b) != Some(false)))
        .map(<[Dim]>::to_vec)
        .ok_or_else(|| error!("{} does not start with {}", x.ty(), indices.ty()))
}

/// `x` with the axes that `indices` has made into one.
pub fn as_rows<'b>(x: Val<'b>, indices: Val<'b>) -> Result<Val<'b>> {
    Ok(x.reshape(&[vec![indices.count()], inner_shape(x, indices)?].concat()))
}

fn stitch<'b>(indices: &[Val<'b>], data: &[Val<'b>]) -> Result<Val<'b>> {
    let b = indices.first().ok_or_else(|| error!("there is nothing to stitch"))?.builder();
    let rows = b.concat(&indices.iter().zip(data).map(|(&at, &x)| as_rows(x, at)).collect::<Result<Vec<_>>>()?, 0);
    let places = b.concat(&Vec::from_iter(indices.iter().map(|at| at.flatten())), 0);
    let count = super::segments::count_of(places);
    // Scattering row numbers, not rows, keeps sizes symbolic where the indices are constant.
    let none = b.dim(rows.dim(0)).broadcast(&[count]);
    let sources = scatter_rows(none, places, b.iota(rows.dim(0), DType::I32), Update::Combine(Reduction::Last))?;
    Ok(rows.pad_axis(0, 0, 1, 0).gather(sources, 0))
}

lifts!(match op {
    Gather => |_, [x, indices]| x.gather(index(indices), 0),
    GatherV2 => |n, [x, indices, axis]| {
        x.binary(Gather { axis: axis_of(x, axis)?, batch_dims: batch_dims(n, indices)? }, index(indices))
    },
    GatherNd => |n, [x, indices]| {
        ensure!(!n.is("bad_indices_policy", "IGNORE"), Unsupported: "ignoring bad indices is not supported");
        x.binary(GatherNd, index(indices))
    },
    ScatterNd => |n, [indices, updates, shape]| {
        ensure!(!n.is("bad_indices_policy", "IGNORE"), Unsupported: "ignoring bad indices is not supported");
        let combine = if updates.dtype() == DType::Bool { Reduction::Max } else { Reduction::Sum };
        scatter(n.b.zeros(updates.dtype(), &shape.to_sizes()), indices, updates, Update::Combine(combine))
    },
    TensorScatterUpdate
    | TensorScatterAdd
    | TensorScatterSub
    | TensorScatterMin
    | TensorScatterMax
    | ScatterNdNonAliasingAdd => |n, [x, indices, updates]| {
        ensure!(!n.is("bad_indices_policy", "IGNORE"), Unsupported: "ignoring bad indices is not supported");
        scatter(x, indices, updates, Update::of(n.name))
    },
    InplaceUpdate | InplaceAdd | InplaceSub =>
        |n, [x, rows, updates]| scatter_rows(x, rows, updates, Update::of(n.name))?,
    InvertPermutation => |n, [perm]| {
        scatter_rows(perm.full_like(0), perm, n.b.iota(perm.count(), perm.dtype()), Update::Combine(Reduction::Sum))?
    },
    Where => |_, [x]| x.cast(DType::Bool).apply(NonZero),
    UnravelIndex => |n, [flat, shape]| {
        let sizes = shape.to_sizes();
        let coordinate =
            |axis: usize| flat.floor_div(sizes[axis + 1..].iter().product::<Dim>()).floor_mod(&sizes[axis]);
        n.b.stack(&Vec::from_iter((0..sizes.len()).map(coordinate)), 0)
    },

    DynamicPartition => |n, [x, parts]| {
        let rows = as_rows(x, parts)?;
        Vec::from_iter((0..n.result_count()).map(|part| compress(rows, parts.flatten().equal(part as i32))))
    },
    DynamicStitch | ParallelDynamicStitch => |_, [ref all @ ..]| stitch(&all[..all.len() / 2], &all[all.len() / 2..])?,
    ListDiff => |n, [x, removed]| {
        let kept = x.expand(1).not_equal(removed).reduce(Reduction::Min, &[1], false).apply(NonZero).flatten();
        [x.gather(kept, 0), kept.cast(n.dtype(1)?)]
    },
    ReverseSequence => |n, [x, lengths]| {
        let (batch, time) = (x.axis(n.attr("batch_dim")?)?, x.axis(n.attr("seq_dim")?)?);
        let perm = Transpose {
            perm: [batch, time].into_iter().chain((0..x.rank()).filter(|&i| i != batch && i != time)).collect(),
        };
        let (steps, lengths) = (n.b.iota(x.dim(time), DType::I32), lengths.cast(DType::I32).expand(1));
        let sources = steps.less(lengths).select(lengths - 1 - steps, steps);
        x.transpose(&perm.perm).binary(Gather { axis: 1, batch_dims: 1 }, sources).transpose(&perm.inverse())
    },
});
