//! Kernels that work along axes.

use super::machine::{fill_rows, vectorized};
use super::math::decay;
use crate::{Element, Number, Tensor};

/// How many partial results a lane is folded into, side by side.
const PARTS: usize = 16;

/// Folds the elements along `axes` in the type `W`, in no promised order. Those axes leave the shape.
pub fn fold<T: Element, W: Number>(
    x: &Tensor,
    axes: &[usize],
    identity: W,
    combine: impl Fn(W, W) -> W + Sync,
) -> Tensor {
    // The axes after the last folded one are computed side by side, so they need not move.
    let end = axes.iter().max().map_or(0, |last| last + 1);
    let (outer, inner) = (Vec::from_iter((0..end).filter(|axis| !axes.contains(axis))), Vec::from_iter(end..x.rank()));
    let folded = Vec::from_iter((0..end).filter(|axis| axes.contains(axis)));
    let sizes = |axes: &[usize]| Vec::from_iter(axes.iter().map(|&axis| x.shape()[axis]));
    let [length, width] = [&folded, &inner].map(|axes| sizes(axes).iter().product::<usize>());
    let values = x.transpose(&[&outer[..], &folded, &inner].concat()).dense::<T>();
    Tensor::build(&sizes(&[outer, inner].concat()), |out| {
        fill_rows(out, width, values.len(), &|first, out| {
            vectorized!({
                for (index, out) in (first..).zip(out.chunks_exact_mut(width)) {
                    let lanes = &values[index * length * width..][..length * width];
                    if let [out] = out {
                        *out = fold_lane(lanes, identity, &combine);
                    } else {
                        out.fill(identity);
                        for row in lanes.chunks_exact(width) {
                            fold_row(out, row, &combine);
                        }
                    }
                }
            })
        })
    })
}

#[inline(always)]
fn fold_row<T: Element, W: Number>(totals: &mut [W], row: &[T], combine: impl Fn(W, W) -> W) {
    for (total, x) in totals.iter_mut().zip(row) {
        *total = combine(*total, if T::DTYPE == W::DTYPE { bytemuck::cast(*x) } else { x.to_scalar().to() });
    }
}

#[inline(always)]
fn fold_lane<T: Element, W: Number>(lane: &[T], identity: W, combine: impl Fn(W, W) -> W) -> W {
    let (mut parts, (rows, rest)) = ([identity; PARTS], lane.as_chunks::<PARTS>());
    for row in rows {
        fold_row(&mut parts, row, &combine);
    }
    let total = if rows.is_empty() { identity } else { parts.into_iter().fold(identity, &combine) };
    rest.iter().fold(total, |total, x| combine(total, x.to_scalar().to()))
}

/// The softmax of float32 along the last axis, or its logarithm.
pub fn softmax(x: &Tensor, log: bool) -> Tensor {
    let (values, width) = (x.dense::<f32>(), x.shape()[x.rank() - 1]);
    Tensor::build::<f32>(x.shape(), |out| {
        fill_rows(out, width, 4 * out.len(), &|first, out| {
            vectorized!({
                for (out, lane) in out.chunks_exact_mut(width).zip(values[first * width..].chunks_exact(width)) {
                    let top = fold_lane(lane, f32::NEG_INFINITY, f32::larger);
                    for (out, &x) in out.iter_mut().zip(lane) {
                        *out = decay(x - top);
                    }
                    let total = fold_lane(out, 0.0, f64::plus);
                    if log {
                        let total = libm::log(total);
                        out.iter_mut().zip(lane).for_each(|(out, &x)| *out = (f64::from(x - top) - total) as f32);
                    } else {
                        out.iter_mut().for_each(|power| *power /= total as f32);
                    }
                }
            })
        })
    })
}

/// Sums up the elements along `axes` with `f`. Those axes leave the shape.
pub fn reduce<T: Element, R: Element>(x: &Tensor, axes: &[usize], f: impl Fn(&[T]) -> R) -> Tensor {
    let kept: Vec<usize> = (0..x.rank()).filter(|axis| !axes.contains(axis)).collect();
    let shape: Vec<usize> = kept.iter().map(|&axis| x.shape()[axis]).collect();
    let length: usize = axes.iter().map(|&axis| x.shape()[axis]).product();
    let lanes = x.transpose(&[&kept, axes].concat());
    let values = lanes.values::<T>();
    Tensor::new(&shape, (0..shape.iter().product()).map(|lane: usize| f(&values[lane * length..][..length])).collect())
}

/// Replaces each lane along `axis` by the `length` elements that `f` appends for it.
pub fn map_lanes<T: Element, R: Element>(
    x: &Tensor,
    axis: usize,
    length: usize,
    mut f: impl FnMut(&[T], &mut Vec<R>),
) -> Tensor {
    let last = x.rank() - 1;
    let mut swap: Vec<usize> = (0..=last).collect();
    swap.swap(axis, last);
    let lanes = x.transpose(&swap);
    let (values, size) = (lanes.values::<T>(), x.shape()[axis]);
    let mut out = Vec::new();
    for lane in 0..lanes.shape()[..last].iter().product() {
        f(&values[lane * size..][..size], &mut out);
    }
    Tensor::new(&[&lanes.shape()[..last], &[length]].concat(), out).transpose(&swap)
}
