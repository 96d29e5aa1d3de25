//! The inner loops of a matrix product: rows of the left matrix times a block of the right one, a tile at a time.

use std::ops::Range;

use fearless_simd::Simd;

use super::finish::Finisher;
use super::lanes::{LANES, Lanes, Summand, Vector};
use crate::inlined;

/// The sums of a tile, a vector for each of this many rows, fill twelve of AVX2's sixteen registers.
pub const TILE_ROWS: usize = 6;
/// A row that has too few others beside it takes a flat tile, of this many vectors.
const FLAT_VECTORS: usize = 4;
pub const WIDEST_TILE: usize = FLAT_VECTORS * LANES;

/// A part of the right matrix, and what to do with it.
pub struct Block<'a, T> {
    /// Row-major. A tile that sticks out reads on into the next row, or past the last, and drops its surplus sums.
    pub elements: &'a [T],
    pub columns: Range<usize>,
    pub left: &'a [T],
    /// Where the elements that it multiplies lie in each row of the left matrix.
    pub runs: &'a [Range<usize>],
    /// Whether there are no sums to add to yet.
    pub is_first: bool,
    pub finisher: &'a Finisher<T>,
    pub first_channel: usize,
}

impl<T: Summand> Block<'_, T> {
    /// Adds to each row of `out` its product with the row of the left matrix that starts at `starts`.
    #[inline(always)]
    pub fn add_to<S: Simd>(&self, simd: S, starts: &[usize], out: &mut [&mut [T]]) {
        for (starts, out) in starts.chunks(TILE_ROWS).zip(out.chunks_mut(TILE_ROWS)) {
            if starts.len() <= TILE_ROWS / 3 {
                for (&start, out) in starts.iter().zip(out.chunks_mut(1)) {
                    for column in self.columns.clone().step_by(WIDEST_TILE) {
                        self.settle(simd, &self.tile::<S, 1, FLAT_VECTORS>(simd, &[start], column), out, column);
                    }
                }
                continue;
            }
            let starts = std::array::from_fn(|row| starts[row.min(starts.len() - 1)]);
            for column in self.columns.clone().step_by(LANES) {
                self.settle(simd, &self.tile::<S, TILE_ROWS, 1>(simd, &starts, column), out, column);
            }
        }
    }

    #[inline(always)]
    fn settle<S: Simd, const N: usize>(&self, simd: S, sums: &[[Vector<S, T>; N]], out: &mut [&mut [T]], first: usize) {
        for (sums, out) in sums.iter().zip(out) {
            for (&sums, column) in sums.iter().zip((first..self.columns.end).step_by(LANES)) {
                let out = &mut out[column..];
                let total = if self.is_first { sums } else { Vector::<S, T>::load(simd, out).plus(sums) };
                self.finisher.apply(simd, total, self.first_channel + column).store(out);
            }
        }
    }

    /// Multiplies `M` rows by `N` vectors of columns. Compiled apart, it has the registers to itself.
    #[inline(never)]
    fn tile<S: Simd, const M: usize, const N: usize>(
        &self,
        simd: S,
        starts: &[usize; M],
        column: usize,
    ) -> [[Vector<S, T>; N]; M] {
        simd.vectorize(inlined!(|| {
            let Block { elements, left, runs, ref columns, .. } = *self;
            let (mut at, width) = (column - columns.start, columns.end - columns.start);
            let mut sums = [[Vector::<S, T>::repeat(simd, T::ZERO); N]; M];
            for run in runs {
                let length = run.end - run.start;
                let rows: [&[T]; M] = std::array::from_fn(|row| &left[starts[row] + run.start..][..length]);
                for i in 0..length {
                    for (j, factors) in elements[at..at + N * LANES].as_chunks().0.iter().enumerate() {
                        let factors = Vector::<S, T>::from_elements(simd, factors);
                        for (sums, row) in sums.iter_mut().zip(&rows) {
                            // SAFETY: each row was cut to `length`. A check here makes the compiler spill the sums.
                            let x = unsafe { *row.get_unchecked(i) };
                            sums[j] = sums[j].plus_product(Vector::<S, T>::repeat(simd, x), factors);
                        }
                    }
                    at += width;
                }
            }
            sums
        }))
    }
}
