//! Windows that slide over any number of spatial axes, laid out as `[batch, spatial..., channels]`.

use std::ops::Range;
use std::slice::ChunksExactMut;

use super::machine::{fill_rows, vectorized};
use crate::{Number, Tensor};

/// How a window moves along one spatial axis.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub input: usize,
    pub output: usize,
    pub size: usize,
    pub stride: usize,
    pub dilation: usize,
    /// The padding before the first element.
    pub before: usize,
}

/// Flat spatial positions that meet: in the window, and in the input.
#[derive(Clone, Copy)]
pub(super) struct Tap {
    pub window: usize,
    pub input: usize,
}

impl Window {
    const POINT: Window = Window { input: 1, output: 1, size: 1, stride: 1, dilation: 1, before: 0 };

    /// The positions in the window that fall inside the input, for a position in the output.
    #[inline(always)]
    fn inside(&self, output: usize) -> Range<usize> {
        let reach = |end: usize| match end.saturating_sub(output * self.stride) {
            0 => 0,
            far if far > (self.size - 1) * self.dilation => self.size,
            near => near.div_ceil(self.dilation),
        };
        reach(self.before)..reach(self.before + self.input)
    }

    /// Drops the ends of the window that only ever meet padding, and tells how many elements went from the front.
    pub(super) fn trim(&mut self) -> usize {
        let first = self.inside(self.output - 1).start.min(self.before / self.dilation).min(self.size - 1);
        self.size = self.inside(0).end.saturating_sub(first).max(1);
        self.before -= first * self.dilation;
        first
    }

    /// Extends taps on the axes before this one.
    fn extend(&self, outer: &[Tap], output: usize, taps: &mut Vec<Tap>) {
        taps.clear();
        for tap in outer {
            taps.extend(self.inside(output).map(|k| Tap {
                window: tap.window * self.size + k,
                input: tap.input * self.input + output * self.stride + k * self.dilation - self.before,
            }));
        }
    }
}

/// Finds the taps that fall inside the input, for one position of the output after another. Positions count batches.
pub(super) struct Slider<'a> {
    outer_axes: &'a [Window],
    axis: Window,
    /// The position in the output: all axes but the last, and the last.
    line: usize,
    column: usize,
    outer_taps: Vec<Tap>,
    inside: Range<usize>,
    taps: Vec<Tap>,
    shift: usize,
    channels: usize,
}

impl<'a> Slider<'a> {
    /// Starts at a position of an output that is not empty. Its taps count elements, `channels` to a position.
    pub fn new(axes: &'a [Window], first: usize, channels: usize) -> Slider<'a> {
        let (&axis, outer_axes) = axes.split_last().unwrap_or((&Window::POINT, &[]));
        let (line, column) = (first / axis.output, first % axis.output);
        let outer_taps = taps_at(outer_axes, line);
        Slider { outer_axes, axis, line, column, outer_taps, inside: 0..0, taps: Vec::new(), shift: 0, channels }
    }

    /// The next taps, and what to add to their positions in the input: away from the edges, only that changes.
    #[inline(always)]
    pub fn advance(&mut self) -> (&[Tap], usize) {
        if self.column == self.axis.output {
            (self.line, self.column, self.inside) = (self.line + 1, 0, 0..0);
            self.outer_taps = taps_at(self.outer_axes, self.line);
        }
        let inside = self.axis.inside(self.column);
        self.shift = self.shift.wrapping_add(self.axis.stride.wrapping_mul(self.channels));
        if inside != self.inside || inside.is_empty() {
            self.axis.extend(&self.outer_taps, self.column, &mut self.taps);
            for tap in &mut self.taps {
                *tap = Tap { window: tap.window * self.channels, input: tap.input * self.channels };
            }
            (self.inside, self.shift) = (inside, 0);
        }
        self.column += 1;
        (&self.taps, self.shift)
    }
}

fn taps_at(axes: &[Window], position: usize) -> Vec<Tap> {
    let Some((axis, outer)) = axes.split_last() else { return vec![Tap { window: 0, input: position }] };
    let mut taps = Vec::new();
    axis.extend(&taps_at(outer, position / axis.output), position % axis.output, &mut taps);
    taps
}

pub(super) fn shape_of(batch: usize, spatial: impl Iterator<Item = usize>, channels: usize) -> Vec<usize> {
    std::iter::once(batch).chain(spatial).chain([channels]).collect()
}

/// Has `fill` compute the output, a share of its positions at a time, from the elements of `x`.
pub(super) fn slide<T: Number>(
    x: &Tensor,
    axes: &[Window],
    fill: impl Fn(&[T], Slider, ChunksExactMut<T>) + Sync,
) -> Tensor {
    let (values, channels) = (x.dense::<T>(), x.shape()[axes.len() + 1]);
    Tensor::build(&shape_of(x.shape()[0], axes.iter().map(|axis| axis.output), channels), |out| {
        let work = axes.iter().fold(out.len(), |work, axis| work.saturating_mul(axis.size)) / 4;
        fill_rows(out, channels, work, &|first, out| {
            fill(&values, Slider::new(axes, first, channels), out.chunks_exact_mut(channels))
        })
    })
}

/// Folds each window with `combine`, leaving padding out. `finish` also gets the number of elements folded.
pub fn pool<T: Number>(
    x: &Tensor,
    axes: &[Window],
    initial: T,
    combine: impl Fn(T, T) -> T + Sync,
    finish: impl Fn(T, usize) -> T + Sync,
) -> Tensor {
    slide(x, axes, |x: &[T], mut slider, pixels| {
        vectorized!(for out in pixels {
            let (taps, shift) = slider.advance();
            out.fill(initial);
            for tap in taps {
                out.iter_mut().zip(&x[tap.input + shift..]).for_each(|(folded, &x)| *folded = combine(*folded, x));
            }
            out.iter_mut().for_each(|folded| *folded = finish(*folded, taps.len()));
        })
    })
}
