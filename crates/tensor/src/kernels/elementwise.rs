//! Kernels that treat each position alone.

use std::cmp::Reverse;

use super::machine::{fill_rows, vectorized};
use crate::memory::Dense;
use crate::strides::{Axis, Sizes, Strides, Walk, row_major};
use crate::{DType, Element, Tensor, inlined};

/// How many elements are computed at once. The copies of broadcast operands stay in the first cache.
const CHUNK: usize = 2048;

/// The function of an elementwise kernel. Its loop takes a copy, so that what it captures stays in registers.
pub trait Shared: Copy + Sync {}

impl<F: Copy + Sync> Shared for F {}

pub fn map<T: Element, R: Element>(x: &Tensor, f: impl Fn(T) -> R + Shared) -> Tensor {
    zip_all([x], inlined!(|[x]: [T; 1]| f(x)))
}

/// Applies a real function to floats, and rounds to their type.
pub fn map_real(x: &Tensor, f: impl Fn(f64) -> f64 + Shared) -> Tensor {
    match x.dtype() {
        DType::F64 => map(x, f),
        dtype => map(x, inlined!(|x: f32| f(x.into()) as f32)).cast(dtype),
    }
}

/// Combines two tensors, broadcasting them.
pub fn zip<T: Element, R: Element>(a: &Tensor, b: &Tensor, f: impl Fn(T, T) -> R + Shared) -> Tensor {
    zip_all([a, b], inlined!(|[a, b]: [T; 2]| f(a, b)))
}

/// Combines any number of tensors, broadcasting them.
pub fn zip_all<T: Element, R: Element, const N: usize>(x: [&Tensor; N], f: impl Fn([T; N]) -> R + Shared) -> Tensor {
    zip_chunks(x, &|x: [&[T]; N], out: &mut [R]| {
        vectorized!({
            let (f, x) = (f, x.map(|x| &x[..out.len()]));
            for (i, out) in out.iter_mut().enumerate() {
                *out = f(std::array::from_fn(|operand| x[operand][i]));
            }
        })
    })
}

/// The shape that two compatible shapes broadcast to.
pub fn broadcast_shape(a: &[usize], b: &[usize]) -> Vec<usize> {
    let rank = a.len().max(b.len());
    let size = |shape: &[usize], axis: usize| (axis + shape.len()).checked_sub(rank).map_or(1, |own| shape[own]);
    (0..rank).map(|axis| if size(a, axis) == 1 { size(b, axis) } else { size(a, axis) }).collect()
}

fn common_shape(x: &[&Tensor]) -> Vec<usize> {
    x.iter().fold(Vec::new(), |shape, x| if shape == x.shape() { shape } else { broadcast_shape(&shape, x.shape()) })
}

type Kernel<'a, T, R, const N: usize> = dyn Fn([&[T]; N], &mut [R]) + Sync + 'a;

/// Computes only what is stored, and in the order that it is stored in: broadcasts and transposes stay views.
fn zip_chunks<T: Element, R: Element, const N: usize>(x: [&Tensor; N], kernel: &Kernel<T, R, N>) -> Tensor {
    let (full, stored) = (common_shape(&x), x.map(Tensor::compact));
    let shape = common_shape(&stored.each_ref());
    let mut order = Sizes::from_iter(0..shape.len());
    if let Some(largest) = stored.iter().find(|x| x.shape() == shape) {
        order.sort_by_key(|&axis| Reverse(largest.0.data.strides[axis].unsigned_abs()));
    }
    if order.iter().filter(|&&axis| shape[axis] > 1).is_sorted() {
        return zip_in_order(&stored, &shape, kernel).broadcast(&full);
    }
    let turned = stored.map(|x| x.broadcast(&shape).transpose(&order));
    let result = zip_in_order(&turned.each_ref().map(Tensor::compact), turned[0].shape(), kernel);
    let mut back = order.clone();
    back.sort_by_key(|&axis| order[axis]);
    result.transpose(&back).broadcast(&full)
}

fn zip_in_order<T: Element, R: Element, const N: usize>(
    x: &[Tensor; N],
    shape: &[usize],
    kernel: &Kernel<T, R, N>,
) -> Tensor {
    let operands = x.each_ref().map(|x| Operand::<T>::new(x, shape));
    // Chunks of whole periods all see the same copy of a bias.
    let period = operands.iter().map(|x| x.period).filter(|&period| period <= CHUNK).fold(1, usize::max);
    let chunk = CHUNK / period * period;
    Tensor::build(shape, |out| {
        fill_rows(out, chunk, out.len(), &|first, out| {
            let mut copies = [(); N].map(|_| Excerpt { phase: 0, values: Vec::new() });
            for (index, out) in (first..).zip(out.chunks_mut(chunk)) {
                let mut operands = operands.iter();
                let read = |copy| operands.next().map_or(&[][..], |x| x.read(index * chunk, out.len(), copy));
                kernel(copies.each_mut().map(read), out);
            }
        })
    })
}

/// A walk over a row-major array as it broadcasts to `shape`.
pub(super) fn broadcast_walk(own: &[usize], shape: &[usize]) -> Walk<1> {
    let kept = row_major(own).into_iter().zip(own).map(|(stride, &size)| if size == 1 { 0 } else { stride });
    Walk::new(shape, [&Strides::from_iter(std::iter::repeat_n(0, shape.len() - own.len()).chain(kept))])
}

/// A tensor that is read as if it had been broadcast.
struct Operand<T> {
    values: Dense<T>,
    rows: Walk<1>,
    row: Axis<1>,
    /// After how many positions it repeats.
    period: usize,
}

/// The elements that an operand was last asked for, if they had to be copied.
struct Excerpt<T> {
    phase: usize,
    values: Vec<T>,
}

impl<T: Element> Operand<T> {
    fn new(x: &Tensor, shape: &[usize]) -> Operand<T> {
        let mut rows = broadcast_walk(x.shape(), shape);
        let period = rows.axes.iter().skip_while(|axis| axis.strides == [0]).map(|axis| axis.size).product();
        Operand { values: x.dense(), row: rows.take_row(), rows, period }
    }

    fn read<'a>(&'a self, start: usize, count: usize, copy: &'a mut Excerpt<T>) -> &'a [T] {
        let (phase, width) = (start % self.period, self.row.size);
        if self.values.len() == self.period && phase + count <= self.period {
            return &self.values[phase..][..count];
        }
        if copy.phase != phase || copy.values.len() < count {
            copy.phase = phase;
            copy.values.clear();
            copy.values.reserve(count);
            let mut skipped = start % width;
            self.rows.for_each_in([0], start / width..(start + count).div_ceil(width), |[at]| {
                let taken = (width - skipped).min(count - copy.values.len());
                match self.row.strides {
                    [0] => copy.values.extend(std::iter::repeat_n(self.values[at], taken)),
                    _ => copy.values.extend_from_slice(&self.values[at + skipped..][..taken]),
                }
                skipped = 0;
            });
        }
        &copy.values[..count]
    }
}
