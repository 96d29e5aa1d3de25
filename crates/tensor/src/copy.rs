//! The strided copy behind every tensor that becomes bytes, with a vectorized path for transposes.

use fearless_simd::{Level, dispatch, prelude::*, u32x8};

use crate::kernels::machine::vectorized;
use crate::strides::{Axis, Walk, row_major, step};
use crate::tensor::View;

type Word = [u8; 4];

/// The side of the square that is transposed in registers.
const TILE: usize = 8;
/// Source rows that are read side by side: as many as fill a cache line of the destination.
const BAND: usize = 16;
/// How many source rows ahead to ask for. Rows are too far apart for the processor to foresee them.
const LOOKAHEAD: isize = 2 * BAND as isize;

/// Copies the elements of `view`, each `width` bytes, into `out` in row-major order.
pub fn gather(view: &View, shape: &[usize], width: usize, out: &mut [u8]) {
    let mut walk = Walk::new(shape, [&view.strides, &row_major(shape)]);
    let row = walk.take_row();
    let along_source = walk.axes.iter().position(|axis| axis.strides[0] == 1 && axis.size >= TILE);
    match (width, along_source) {
        (4, Some(axis)) if row.strides[0] != 1 && row.size >= TILE => {
            let column = walk.axes.remove(axis);
            let (source, out) = (view.bytes.as_chunks().0, out.as_chunks_mut().0);
            let level = Level::new();
            walk.for_each([view.offset, 0], |start| {
                dispatch!(level, simd => transpose(simd, source, out, start, column, row));
            });
        }
        (1, _) => copy_rows::<1>(view, &walk, row, out),
        (2, _) => copy_rows::<2>(view, &walk, row, out),
        (4, _) => copy_rows::<4>(view, &walk, row, out),
        (8, _) => copy_rows::<8>(view, &walk, row, out),
        _ => copy_rows::<16>(view, &walk, row, out),
    }
}

fn copy_rows<const WIDTH: usize>(view: &View, walk: &Walk<2>, row: Axis<2>, out: &mut [u8]) {
    let (source, out) = (view.bytes.as_chunks::<WIDTH>().0, out.as_chunks_mut::<WIDTH>().0);
    walk.for_each([view.offset, 0], |[from, to]| {
        let out = &mut out[to..][..row.size];
        match row.strides[0] {
            1 => out.copy_from_slice(&source[from..][..row.size]),
            stride => out.iter_mut().enumerate().for_each(|(i, element)| *element = source[step(from, i, stride)]),
        }
    });
}

/// Copies a matrix whose `column` axis is contiguous in the source, and whose `row` axis is in the destination.
#[inline(always)]
fn transpose<S: Simd>(simd: S, source: &[Word], out: &mut [Word], start: [usize; 2], column: Axis<2>, row: Axis<2>) {
    for band in (0..row.size).step_by(BAND) {
        for i in (0..column.size).step_by(TILE) {
            for j in (band..row.size.min(band + BAND)).step_by(TILE) {
                // A last tile that would stick out overlaps its neighbour instead.
                let (i, j) = (i.min(column.size - TILE), j.min(row.size - TILE));
                let mut tile = [u32x8::splat(simd, 0); TILE];
                for (k, vector) in tile.iter_mut().enumerate() {
                    let words = &source[step(start[0] + i, j + k, row.strides[0])..][..TILE];
                    prefetch(words.as_ptr().wrapping_offset(LOOKAHEAD * row.strides[0]));
                    *vector = u32x8::load_array(simd, bytemuck::pod_read_unaligned(words.as_flattened()));
                }
                // Three perfect shuffles of eight vectors transpose them.
                for _ in 0..TILE.ilog2() {
                    let before = tile;
                    for k in 0..TILE / 2 {
                        (tile[2 * k], tile[2 * k + 1]) = before[k].interleave(before[k + TILE / 2]);
                    }
                }
                for (k, vector) in tile.iter().enumerate() {
                    let words = &mut out[step(start[1] + j, i + k, column.strides[1])..][..TILE];
                    words.as_flattened_mut().copy_from_slice(bytemuck::bytes_of(&vector.to_array()));
                }
            }
        }
    }
}

#[inline(always)]
fn prefetch(_address: *const Word) {
    // SAFETY: every x86-64 processor has this instruction, and it does nothing at an address that is not valid.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_address.cast())
    };
}

/// Multiplies the row-major float32 elements of `out` by those of `factors`.
pub fn multiply(factors: &View, shape: &[usize], out: &mut [u8]) {
    let mut walk = Walk::new(shape, [&factors.strides, &row_major(shape)]);
    let row = walk.take_row();
    let (source, out) = (factors.bytes.as_chunks::<4>().0, out.as_chunks_mut::<4>().0);
    let scale = |x: &mut Word, by: Word| *x = (f32::from_le_bytes(*x) * f32::from_le_bytes(by)).to_le_bytes();
    walk.for_each([factors.offset, 0], |[from, to]| {
        let out = out[to..][..row.size].iter_mut();
        match row.strides[0] {
            0 => {
                let by = source[from];
                out.for_each(|x| scale(x, by));
            }
            1 => vectorized!(out.zip(&source[from..]).for_each(|(x, &by)| scale(x, by))),
            stride => out.enumerate().for_each(|(i, x)| scale(x, source[step(from, i, stride)])),
        }
    });
}
