//! Kernels that treat each position alone.

use crate::strides::{Walk, row_major, step};
use crate::{Element, Tensor};

pub fn map<T: Element, R: Element>(x: &Tensor, f: impl Fn(T) -> R) -> Tensor {
    let stored = x.compact();
    Tensor::new(stored.shape(), stored.values().iter().map(|&x| f(x)).collect()).broadcast(x.shape())
}

/// The shape that two compatible shapes broadcast to.
pub fn broadcast_shape(a: &[usize], b: &[usize]) -> Vec<usize> {
    let rank = a.len().max(b.len());
    let size = |shape: &[usize], axis: usize| (axis + shape.len()).checked_sub(rank).map_or(1, |own| shape[own]);
    (0..rank).map(|axis| if size(a, axis) == 1 { size(b, axis) } else { size(a, axis) }).collect()
}

/// Combines two tensors, broadcasting them.
pub fn zip<T: Element, R: Element>(a: &Tensor, b: &Tensor, f: impl Fn(T, T) -> R) -> Tensor {
    let full = broadcast_shape(a.shape(), b.shape());
    let (a, b) = (a.compact(), b.compact());
    let shape = broadcast_shape(a.shape(), b.shape());
    let mut walk = walk_both(a.shape(), b.shape(), &shape);
    let row = walk.take_row();
    let (a, b) = (a.values::<T>(), b.values::<T>());
    let mut out = Vec::with_capacity(shape.iter().product());
    if !shape.contains(&0) {
        walk.for_each([0, 0], |[i, j]| match row.strides {
            [1, 1] => out.extend(a[i..][..row.size].iter().zip(&b[j..]).map(|(&a, &b)| f(a, b))),
            [s, t] => out.extend((0..row.size).map(|k| f(a[step(i, k, s)], b[step(j, k, t)]))),
        });
    }
    Tensor::new(&shape, out).broadcast(&full)
}

/// A walk over two row-major arrays as they broadcast to `shape`.
pub(super) fn walk_both(a: &[usize], b: &[usize], shape: &[usize]) -> Walk<2> {
    let strides = |own: &[usize]| -> Vec<isize> {
        let kept = row_major(own).into_iter().zip(own).map(|(stride, &size)| if size == 1 { 0 } else { stride });
        std::iter::repeat_n(0, shape.len() - own.len()).chain(kept).collect()
    };
    Walk::new(shape, [&strides(a), &strides(b)])
}
