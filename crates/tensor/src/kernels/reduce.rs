//! Kernels that work along axes.

use crate::{Element, Tensor};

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
