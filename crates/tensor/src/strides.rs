//! Arithmetic on strides, which count elements and may be zero or negative.

use smallvec::SmallVec;

pub type Sizes = SmallVec<[usize; 4]>;
pub type Strides = SmallVec<[isize; 4]>;

pub fn row_major(shape: &[usize]) -> Strides {
    let mut strides: Strides = SmallVec::from_elem(0, shape.len());
    let mut step = 1isize;
    for (stride, &size) in strides.iter_mut().zip(shape).rev() {
        *stride = step;
        step = step.wrapping_mul(size as isize);
    }
    strides
}

/// The strides that show the same elements in the same order under the shape `to`, if there are any.
pub fn reshaped(shape: &[usize], strides: &[isize], to: &[usize]) -> Option<Strides> {
    if to.contains(&0) {
        return Some(row_major(to));
    }
    let mut runs = Walk::new(shape, [strides]).axes;
    let mut result: Strides = SmallVec::from_elem(0, to.len());
    for (stride, &size) in result.iter_mut().zip(to).rev().filter(|(_, size)| **size != 1) {
        let run = runs.last_mut().filter(|run| run.size % size == 0)?;
        *stride = run.strides[0];
        run.size /= size;
        run.strides[0] *= size as isize;
        if run.size == 1 {
            runs.pop();
        }
    }
    Some(result)
}

#[derive(Clone, Copy)]
pub struct Axis<const N: usize> {
    pub size: usize,
    pub strides: [isize; N],
}

/// A row-major walk over `N` views of one shape, with as few axes as describe it.
pub struct Walk<const N: usize> {
    pub axes: SmallVec<[Axis<N>; 4]>,
}

impl<const N: usize> Walk<N> {
    pub fn new(shape: &[usize], strides: [&[isize]; N]) -> Self {
        let mut axes = SmallVec::<[Axis<N>; 4]>::new();
        for (i, &size) in shape.iter().enumerate().filter(|(_, size)| **size != 1) {
            let strides = strides.map(|of_view| of_view[i]);
            match axes.last_mut() {
                Some(outer) if outer.strides == strides.map(|stride| stride.wrapping_mul(size as isize)) => {
                    *outer = Axis { size: outer.size * size, strides }
                }
                _ => axes.push(Axis { size, strides }),
            }
        }
        Walk { axes }
    }

    /// Takes the innermost axis out of the walk, for the caller's own loop.
    pub fn take_row(&mut self) -> Axis<N> {
        self.axes.pop().unwrap_or(Axis { size: 1, strides: [1; N] })
    }

    /// Calls `visit` with each view's offset at every position.
    pub fn for_each(&self, start: [usize; N], mut visit: impl FnMut([usize; N])) {
        let mut index: Sizes = SmallVec::from_elem(0, self.axes.len());
        let mut offsets = start;
        for _ in 0..self.axes.iter().map(|axis| axis.size).product() {
            visit(offsets);
            for (position, axis) in index.iter_mut().zip(&self.axes).rev() {
                *position = if *position + 1 == axis.size { 0 } else { *position + 1 };
                let steps = if *position == 0 { 1 - axis.size as isize } else { 1 };
                for (offset, stride) in offsets.iter_mut().zip(axis.strides) {
                    *offset = offset.wrapping_add_signed(steps * stride);
                }
                if *position != 0 {
                    break;
                }
            }
        }
    }
}

/// The offset `count` strides past `start`.
#[inline]
pub fn step(start: usize, count: usize, stride: isize) -> usize {
    start.wrapping_add_signed(count as isize * stride)
}
