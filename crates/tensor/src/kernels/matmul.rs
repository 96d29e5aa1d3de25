//! Matrix products, which convolutions are too.
//!
//! The right matrix is copied once, a block at a time, into the second cache: that settles its strides, its alignment
//! and its pending scale. The left one is read where it lies, a few rows at a time, which stay in the first cache.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::elementwise::{broadcast_shape, broadcast_walk};
use super::finish::{Finish, Finisher};
use super::lanes::{LANES, Summand};
use super::machine::shares;
use super::tiles::{Block, TILE_ROWS, WIDEST_TILE};
use crate::memory::Buffer;
use crate::{Tensor, with_number};

/// The elements of a block of the right matrix.
const BLOCK_LEN: usize = 48 << 10;
const BLOCK_COLUMNS: usize = 256;
/// With a single tile of rows, reading the right matrix is all the work, and whole rows are read fastest.
const STREAMED_COLUMNS: usize = 2048;
/// A tile's rows of the left matrix must leave room in the first cache.
const MAX_DEPTH: usize = 768;

/// `[..., m, k]` times `[..., k, n]`, broadcasting the leading axes.
pub fn matmul(a: &Tensor, b: &Tensor, finish: &Finish) -> Tensor {
    let (Some((batch_a, &[m, k])), Some((batch_b, &[_, n]))) =
        (a.shape().split_last_chunk(), b.shape().split_last_chunk())
    else {
        unreachable!("the operands of a matrix product have two axes or more")
    };
    let batch = broadcast_shape(batch_a, batch_b);
    let mut starts = Vec::new();
    broadcast_walk(batch_a, &batch).for_each([0], |[i]| starts.extend((i * m..(i + 1) * m).map(|row| row * k)));
    // One right matrix serves the rows of all the left ones at once.
    let b =
        if batch_b.iter().all(|&size| size == 1) { b.clone() } else { b.broadcast(&[&batch[..], &[k, n]].concat()) };
    multiply(&Rows { values: a, starts, runs: vec![0], run: k }, &b, &[&batch[..], &[m, n]].concat(), finish)
}

/// The rows of a left matrix, each made of runs of a tensor's elements.
pub(super) struct Rows<'a> {
    pub values: &'a Tensor,
    pub starts: Vec<usize>,
    /// How far past the start of its row each run lies.
    pub runs: Vec<usize>,
    /// The length of a run.
    pub run: usize,
}

impl Rows<'_> {
    /// Where some of a row's elements lie, past its start.
    fn locate(&self, part: &Range<usize>) -> Vec<Range<usize>> {
        let cut = |index: usize| {
            let within = |end: usize| self.runs[index] + end.saturating_sub(index * self.run).min(self.run);
            within(part.start)..within(part.end)
        };
        (part.start / self.run.max(1)..part.end.div_ceil(self.run.max(1))).map(cut).collect()
    }
}

/// Deals the rows out evenly, in order, to the matrices in the last two axes of `right`, and multiplies them.
pub(super) fn multiply(left: &Rows, right: &Tensor, shape: &[usize], finish: &Finish) -> Tensor {
    with_number!(right.dtype(), T => Tensor::build::<T>(shape, |out| {
        if !out.is_empty() {
            multiply_into(out, left, &right.cast(<T as crate::Element>::DTYPE), finish);
        }
    }))
    .cast(right.dtype())
}

/// A rectangle of the result, which one thread computes.
struct Task<'a, T> {
    starts: &'a [usize],
    right: Tensor,
    first_channel: usize,
    out: Vec<&'a mut [T]>,
}

/// The size, in multiples of `unit`, that cuts `whole` most evenly into parts of about `limit` at most.
fn even_part(whole: usize, limit: usize, unit: usize) -> usize {
    whole.div_ceil(whole.div_ceil(limit)).next_multiple_of(unit)
}

fn matrices(x: &Tensor) -> Vec<Tensor> {
    match x.shape() {
        [_, _] | [] => vec![x.clone()],
        [count, rest @ ..] => (0..*count).flat_map(|i| matrices(&x.slice(0, i, 1, 1).reshape(rest))).collect(),
    }
}

fn multiply_into<T: Summand>(out: &mut [T], left: &Rows, right: &Tensor, finish: &Finish) {
    let (matrices, values) = (matrices(right), left.values.dense::<T>());
    let (m, k, n) = (left.starts.len() / matrices.len(), matrices[0].shape()[0], matrices[0].shape()[1]);
    let widest = if m <= TILE_ROWS { STREAMED_COLUMNS } else { BLOCK_COLUMNS };
    // The depth decides how sums are grouped, so it must not depend on the threads.
    let depth = even_part(k.max(1), (BLOCK_LEN / even_part(n, widest, LANES)).min(MAX_DEPTH), 8);

    let shares = shares((out.len() + matrices.len() * n * TILE_ROWS).saturating_mul(k) / LANES);
    // Each cut between rows copies the right matrix again, and each one between columns reads the left one again.
    let cuts = shares.div_ceil(matrices.len());
    let (down, across) = if m > 2 * n { (cuts, 1) } else { (1, cuts) };
    let (height, width) = (m.div_ceil(down).next_multiple_of(TILE_ROWS), n.div_ceil(across).next_multiple_of(LANES));
    let block = [depth, even_part(width, widest, LANES)];

    let finisher = Finisher::new(finish);
    let mut tasks = Vec::new();
    for (index, (starts, out)) in left.starts.chunks(m).zip(out.chunks_mut(m * n)).enumerate() {
        for (starts, out) in starts.chunks(height).zip(out.chunks_mut(height * n)) {
            let mut rows = Vec::from_iter(out.chunks_mut(n));
            for first_column in (0..n).step_by(width) {
                let width = width.min(n - first_column);
                let out = rows.iter_mut().filter_map(|row| row.split_off_mut(..width)).collect();
                let right = matrices[index].slice(1, first_column, width, 1);
                tasks.push(Task { starts, right, first_channel: finisher.channel(index * n + first_column), out });
            }
        }
    }
    let run = |task: Task<T>| task.run(left, &values, block, &finisher);
    if shares > 1 { tasks.into_par_iter().for_each(run) } else { tasks.into_iter().for_each(run) }
}

/// Consecutive parts of `0..whole`: one, if it is empty.
fn parts(whole: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..whole.max(1)).step_by(size).map(move |first| first..whole.min(first + size))
}

impl<T: Summand> Task<'_, T> {
    fn run(mut self, left: &Rows, values: &[T], [depth, width]: [usize; 2], finisher: &Finisher<T>) {
        let (k, n, mut buffer) = (self.right.shape()[0], self.right.shape()[1], None);
        for (columns, rows) in parts(n, width).flat_map(|columns| std::iter::repeat(columns).zip(parts(k, depth))) {
            let source = self.right.slice(1, columns.start, columns.len(), 1).slice(0, rows.start, rows.len(), 1);
            let elements = source.as_slice().filter(|_| columns.len() % WIDEST_TILE == 0).unwrap_or_else(|| {
                let buffer = buffer.get_or_insert_with(|| Buffer::new((depth * width + WIDEST_TILE) * size_of::<T>()));
                source.copy_to(bytemuck::cast_slice_mut(&mut buffer.elements::<T>()[..source.len()]));
                buffer.elements()
            });
            let block = Block {
                elements,
                columns,
                left: values,
                runs: &left.locate(&rows),
                is_first: rows.start == 0,
                finisher: if rows.end == k { finisher } else { &Finisher::NONE },
                first_channel: self.first_channel,
            };
            dispatch!(Level::new(), simd => block.add_to(simd, self.starts, &mut self.out));
        }
    }
}
