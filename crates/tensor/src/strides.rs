//! Arithmetic on strides, which count elements and may be zero or negative.

use std::ops::Range;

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

    pub fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.size).product()
    }

    /// Calls `visit` with each view's offset at every position.
    #[inline(always)]
    pub fn for_each(&self, start: [usize; N], visit: impl FnMut([usize; N])) {
        self.for_each_in(start, 0..self.len(), visit);
    }

    /// The same, at some of the positions.
    #[inline(always)]
    pub fn for_each_in(&self, start: [usize; N], mut positions: Range<usize>, mut visit: impl FnMut([usize; N])) {
        let advance = |offsets: [usize; N], count: usize, axis: &Axis<N>| {
            std::array::from_fn(|view| step(offsets[view], count, axis.strides[view]))
        };
        let inner = self.axes.last().copied().unwrap_or(Axis { size: 1, strides: [0; N] });
        while !positions.is_empty() {
            let (mut offsets, mut rest) = (start, positions.start);
            for axis in self.axes.iter().rev() {
                (offsets, rest) = (advance(offsets, rest % axis.size, axis), rest / axis.size);
            }
            let count = positions.len().min(inner.size - positions.start % inner.size);
            for _ in 0..count {
                visit(offsets);
                offsets = advance(offsets, 1, &inner);
            }
            positions.start += count;
        }
    }
}

/// The offset `count` strides past `start`.
#[inline]
pub fn step(start: usize, count: usize, stride: isize) -> usize {
    start.wrapping_add_signed(count as isize * stride)
}
