//! Ops that read, write or find elements by their positions.

use std::cmp::Ordering;

use super::Reduction;
use super::prelude::*;

fn position(index: i64, size: usize) -> Result<usize> {
    usize::try_from(index).ok().filter(|&i| i < size).ok_or_else(|| error!("the index {index} is not in 0..{size}"))
}

op! {
    /// `gather(x, indices)` picks along `axis`. The first `batch_dims` axes of the two operands go together.
    Gather = "mill.gather" { axis: usize, batch_dims: usize }
}

impl CoreOp for Gather {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x, indices] = cx.tensors()?;
        x.require_axes(&[self.axis])?;
        indices.require(DType::is_index)?;
        let Gather { axis, batch_dims } = *self;
        ensure!(
            batch_dims <= axis.min(indices.rank()),
            "{batch_dims} batch axes are too many for a gather on axis {axis}"
        );
        let batch = cx.unify_all(&x.shape[..batch_dims], &indices.shape[..batch_dims], "the batch axes")?;
        x.result([&batch, &x.shape[batch_dims..axis], &indices.shape[batch_dims..], &x.shape[axis + 1..]].concat())
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        let (sizes, indices) = (x[0].shape(), x[1].values::<i64>());
        let count = |sizes: &[usize]| sizes.iter().product::<usize>();
        let (outer, picks) = (count(&sizes[self.batch_dims..self.axis]), count(&x[1].shape()[self.batch_dims..]));
        let rows = (0..count(&sizes[..self.axis])).flat_map(|lane| {
            let size = sizes[self.axis];
            indices[lane / outer * picks..][..picks].iter().map(move |&index| Ok(lane * size + position(index, size)?))
        });
        attempt(|| Ok(kernels::take(&x[0], count(&sizes[self.axis + 1..]), rows.collect::<Result<Vec<_>>>()?, shape)))
    }

    fn moved(&self, _: usize) -> Range<usize> {
        0..1
    }
}

/// The shape of the parts of `x` that `indices` name: each row of their last axis indexes the leading axes of `x`.
fn indexed_shape(x: Ranked, indices: Ranked) -> Result<Vec<Dim>> {
    indices.require(DType::is_index)?;
    let depth = indices.shape.last().and_then(Dim::as_size).filter(|&depth| depth <= x.rank());
    let depth = depth.ok_or_else(|| error!("the last axis of {} cannot index {}", indices.ty(), x.ty()))?;
    Ok([&indices.shape[..indices.rank() - 1], &x.shape[depth..]].concat())
}

/// The length of the rows that `indices` see `x` as, and the rows that they name.
fn indexed_rows(x: &Tensor, indices: &Tensor) -> Result<(usize, Vec<usize>)> {
    let (leading, depth) = (&indices.shape()[..indices.rank() - 1], indices.shape()[indices.rank() - 1]);
    let values = indices.values::<i64>();
    let rows = (0..leading.iter().product()).map(|i: usize| {
        let coordinates = values[i * depth..][..depth].iter().zip(x.shape());
        coordinates.into_iter().try_fold(0, |row, (&index, &size)| Ok(row * size + position(index, size)?))
    });
    Ok((x.shape()[depth..].iter().product(), rows.collect::<Result<_>>()?))
}

op! {
    /// `gather_nd(x, indices)`: each row of the last axis of `indices` picks along the leading axes of `x`.
    GatherNd = "mill.gather_nd"
}

impl CoreOp for GatherNd {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x, indices] = cx.tensors()?;
        x.result(indexed_shape(x, indices)?)
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        attempt(|| indexed_rows(&x[0], &x[1]).map(|(length, rows)| kernels::take(&x[0], length, rows, shape)))
    }

    fn moved(&self, _: usize) -> Range<usize> {
        0..1
    }
}

op! {
    /// `scatter(x, updates, indices)` combines each update, in order, with the part that [`GatherNd`] would pick.
    Scatter = "mill.scatter" { combine: Reduction }
}

impl CoreOp for Scatter {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x, updates, indices] = cx.tensors()?;
        ensure!(self.combine != Reduction::Mean, "updates cannot be averaged");
        updates.require_dtype_of(x)?.require(|dtype| self.combine.accepts(dtype))?;
        cx.unify_all(updates.shape, &indexed_shape(x, indices)?, "the shapes of the updates and of what they update")?;
        x.result(x.shape)
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        attempt(|| {
            let (length, rows) = indexed_rows(&x[0], &x[2])?;
            if self.combine == Reduction::Last {
                let count = x[0].len() / length.max(1);
                let mut picks: Vec<usize> = (0..count).collect();
                rows.iter().enumerate().filter(|_| length > 0).for_each(|(i, &row)| picks[row] = count + i);
                let both = kernels::concat(&[0, 1].map(|i| x[i].reshape(&[x[i].len()])), 0);
                return Ok(kernels::take(&both, length, picks, shape));
            }
            let combined = with_number!(x[0].dtype(), T => {
                let mut out = x[0].values::<T>().into_owned();
                for (row, update) in rows.into_iter().zip(x[1].values::<T>().chunks(length.max(1))) {
                    for (old, &new) in out[row * length..].iter_mut().zip(update) {
                        *old = self.combine.step(*old, new);
                    }
                }
                Tensor::new(shape, out)
            });
            Ok(combined.cast(x[0].dtype()))
        })
    }

    fn moved(&self, _: usize) -> Range<usize> {
        if self.combine == Reduction::Last { 0..2 } else { 0..0 }
    }
}

op! {
    /// `update_slice(x, update, starts)` overwrites a box of `x`. The starts are clamped so that it fits.
    UpdateSlice = "mill.update_slice"
}

impl CoreOp for UpdateSlice {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x, update, starts] = cx.tensors()?;
        update.require_dtype_of(x)?.require_rank(x.rank())?;
        let fits = update.shape.iter().zip(x.shape).all(|(part, whole)| part.at_most(whole) != Some(false));
        ensure!(fits, "the update {:?} does not fit in {:?}", update.shape, x.shape);
        ensure!(starts.require(DType::is_index)?.shape == [x.rank().into()], "there must be one start for each axis");
        x.result(x.shape)
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        let starts = x[2].values::<i64>();
        let mut frames = vec![x[0].clone()];
        let starts: Vec<usize> = (0..shape.len())
            .map(|axis| {
                let size = x[1].shape()[axis];
                let start = starts[axis].clamp(0, (shape[axis] - size) as i64) as usize;
                frames.push(frames[axis].slice(axis, start, size, 1));
                start
            })
            .collect();
        one((0..shape.len()).rev().fold(x[1].clone(), |inner, axis| {
            let end = starts[axis] + inner.shape()[axis];
            let [before, after] =
                [0..starts[axis], end..shape[axis]].map(|r| frames[axis].slice(axis, r.start, r.len(), 1));
            kernels::concat(&[before, inner, after], axis)
        }))
    }

    fn moved(&self, _: usize) -> Range<usize> {
        0..2
    }
}

op! {
    /// The coordinates of the true elements, a row for each, as int64.
    NonZero = "mill.non_zero"
}

impl CoreOp for NonZero {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        x.require(|dtype| dtype == DType::Bool)?;
        Ok(vec![Type::tensor(DType::I64, [Dim::Unknown, x.rank().into()])])
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        let (shape, values) = (x[0].shape(), x[0].values::<Bool>());
        let found: Vec<usize> = (0..values.len()).filter(|&i| values[i].into()).collect();
        let coordinates = found.iter().flat_map(|&i| x[0].coordinates(i)).map(|index| index as i64);
        one(Tensor::new(&[found.len(), shape.len()], coordinates.collect()))
    }
}

op! {
    /// `top_k(x, k)`: the `k` largest along the last axis, in order, and their int32 positions. It is stable.
    TopK = "mill.top_k"
}

impl CoreOp for TopK {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x, k] = cx.tensors()?;
        x.require(|dtype| dtype.is_float() || dtype.is_integer())?.require_axes(&[0])?;
        k.require_rank(0)?;
        let mut shape = x.shape.to_vec();
        let whole = std::mem::replace(&mut shape[x.rank() - 1], cx.sizes(1)?.remove(0));
        ensure!(shape[x.rank() - 1].at_most(&whole) != Some(false), "cannot take {} of {whole}", shape[x.rank() - 1]);
        Ok(vec![Type::tensor(x.dtype, &shape), Type::tensor(DType::I32, &shape)])
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        let (last, k) = (shape.len() - 1, shape[shape.len() - 1]);
        let positions = with_number!(x[0].dtype(), T => kernels::map_lanes(&x[0], last, k, |lane: &[T], out| {
            let mut order: Vec<i32> = (0..lane.len() as i32).collect();
            order.sort_by(|&i, &j| total_order(lane[j as usize], lane[i as usize]));
            out.extend_from_slice(&order[..k]);
        }));
        let values = Gather { axis: last, batch_dims: last }.eval(&[x[0].clone(), positions.clone()], shape)?;
        Some(values.map(|values| [values, vec![positions]].concat()))
    }
}

/// NaN comes after every number.
fn total_order<T: Number>(a: T, b: T) -> Ordering {
    (a.is_nan(), b.less(a)).cmp(&(b.is_nan(), a.less(b)))
}
