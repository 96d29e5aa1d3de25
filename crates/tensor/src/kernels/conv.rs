//! Convolutions, with filters laid out as `[window..., inputs of a group, outputs]`.

use fearless_simd::{Level, Simd, dispatch};

use super::finish::{Finish, Finisher};
use super::lanes::{LANES, Lanes, Summand, Vector};
use super::matmul::{Rows, matmul, multiply};
use super::movement::pad;
use super::window::{Slider, Tap, Window, shape_of, slide};
use crate::strides::{Walk, row_major};
use crate::{Number, Tensor, with_number};

pub fn conv(x: &Tensor, filter: &Tensor, axes: &[Window], groups: usize, finish: &Finish) -> Tensor {
    let (inputs, outputs) = (filter.shape()[axes.len()], filter.shape()[axes.len() + 1]);
    let shape = shape_of(x.shape()[0], axes.iter().map(|axis| axis.output), outputs);
    if shape.contains(&0) {
        return Tensor::scalar(x.dtype(), 0).broadcast(&shape);
    }
    if inputs == 1 && groups > 1 {
        // Each channel is repeated for every output that it has.
        let pixels = &x.shape()[..=axes.len()];
        let repeated = x.reshape(&[x.shape(), &[1]].concat()).broadcast(&[x.shape(), &[outputs / groups]].concat());
        let x = repeated.reshape(&[pixels, &[outputs]].concat());
        return with_number!(x.dtype(), T => depthwise::<T>(&x, filter, axes, finish)).cast(x.dtype());
    }
    // A wide dilation would otherwise take far more padding than there is input.
    let (mut axes, mut filter) = (axes.to_vec(), filter.clone());
    for (i, axis) in axes.iter_mut().enumerate() {
        filter = filter.slice(i, axis.trim(), axis.size, 1);
    }
    let padded = pad_for(x, &axes);
    let (patches, filter) = (patches(&padded, &axes, groups), split_groups(&filter, groups));
    let grouped = [groups, patches.starts.len() / groups, outputs / groups];
    multiply(&patches, &filter, &grouped, finish).transpose(&[1, 0, 2]).reshape(&shape)
}

/// `[..., channels]` as `[groups, all other axes, channels of a group]`.
fn split_groups(x: &Tensor, groups: usize) -> Tensor {
    let (outer, channels) = (&x.shape()[..x.rank() - 1], x.shape()[x.rank() - 1]);
    x.reshape(&[outer.iter().product(), groups, channels / groups]).transpose(&[1, 0, 2])
}

/// Adds the zeros that windows reach into.
fn pad_for(x: &Tensor, axes: &[Window]) -> Tensor {
    let amounts = axes.iter().map(|axis| {
        let reach = (axis.output - 1) * axis.stride + (axis.size - 1) * axis.dilation + 1;
        [axis.before, reach.saturating_sub(axis.before + axis.input)]
    });
    pad(x, &Tensor::scalar(x.dtype(), 0), std::iter::once([0, 0]).chain(amounts))
}

/// What each window covers of a padded tensor, as the rows of a matrix, for one group after another.
fn patches<'a>(padded: &'a Tensor, axes: &[Window], groups: usize) -> Rows<'a> {
    let (strides, inputs) = (row_major(padded.shape()), padded.shape()[axes.len() + 1] / groups);
    let offsets = |walk: &Walk<1>| {
        let mut offsets = Vec::with_capacity(walk.len());
        walk.for_each([0], |[offset]| offsets.push(offset));
        offsets
    };
    let along = |count: fn(&Window) -> (usize, usize)| {
        let spatial = axes.iter().map(count).zip(&strides[1..]);
        spatial.map(|((size, step), stride)| (size, stride.wrapping_mul(step as isize)))
    };
    let walk = |axes: Vec<(usize, isize)>| {
        let (shape, strides): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        Walk::new(&shape, [&strides])
    };
    let leading = [(groups, inputs as isize), (padded.shape()[0], strides[0])];
    let starts = walk(leading.into_iter().chain(along(|axis| (axis.output, axis.stride))).collect());
    let mut runs = walk(along(|axis| (axis.size, axis.dilation)).chain([(inputs, 1)]).collect());
    let run = if runs.axes.last().is_some_and(|axis| axis.strides == [1]) { runs.take_row().size } else { 1 };
    Rows { values: padded, starts: offsets(&starts), runs: offsets(&runs), run }
}

fn depthwise<T: Summand>(x: &Tensor, filter: &Tensor, axes: &[Window], finish: &Finish) -> Tensor {
    let (filter, finisher) = (&*filter.dense::<T>(), &Finisher::new(finish));
    slide(x, axes, |x: &[T], mut slider, pixels| {
        dispatch!(Level::new(), simd => for out in pixels {
            let (taps, shift) = slider.advance();
            let pixel = Pixel { x: &x[shift.min(x.len())..], filter, taps, finisher };
            let done = pixel.fill::<_, 3>(simd, out, 0);
            let done = pixel.fill::<_, 2>(simd, out, done);
            pixel.fill::<_, 1>(simd, out, done);
        })
    })
}

/// What one position of a depthwise convolution is made of.
struct Pixel<'a, T> {
    x: &'a [T],
    filter: &'a [T],
    taps: &'a [Tap],
    finisher: &'a Finisher<T>,
}

impl<T: Summand> Pixel<'_, T> {
    /// Computes `N` vectors of channels at a time from `first` on, and tells where it stopped.
    #[inline(always)]
    fn fill<S: Simd, const N: usize>(&self, simd: S, out: &mut [T], mut first: usize) -> usize {
        // A single vector may stick out. It then reads on into the next position, and its surplus sums are dropped.
        while first + if N == 1 { 1 } else { N * LANES } <= out.len() {
            let (mut sums, x, filter) = ([Vector::<S, T>::repeat(simd, T::ZERO); N], self.x, self.filter);
            for tap in self.taps {
                let (mut x, mut weights) = (&x[tap.input + first..], &filter[tap.window + first..]);
                if N > 1 {
                    (x, weights) = (&x[..N * LANES], &weights[..N * LANES]);
                }
                for (i, sum) in sums.iter_mut().enumerate() {
                    let x = Vector::<S, T>::load(simd, &x[i * LANES..]);
                    // Loads set the pace here, so it costs nothing to round twice, as XLA does.
                    *sum = sum.plus(x.times(Vector::<S, T>::load(simd, &weights[i * LANES..])));
                }
            }
            for sum in sums {
                self.finisher.apply(simd, sum, first).store(&mut out[first..]);
                first += LANES;
            }
        }
        first
    }
}

/// The adjoint of the [`conv`] that the other arguments describe: from its outputs back to its inputs.
pub fn conv_transpose(y: &Tensor, filter: &Tensor, axes: &[Window], groups: usize) -> Tensor {
    with_number!(y.dtype(), T => {
        let [y, filter] = [y, filter].map(|x| x.cast(<T as crate::Element>::DTYPE));
        spread::<T>(&y, &filter, axes, groups)
    })
    .cast(y.dtype())
}

/// Multiplies each position by the whole filter, and adds the products where the window lay.
fn spread<T: Number>(y: &Tensor, filter: &Tensor, axes: &[Window], groups: usize) -> Tensor {
    let inputs = filter.shape()[axes.len()];
    let shape = shape_of(y.shape()[0], axes.iter().map(|axis| axis.input), inputs * groups);
    let (rows, filter) = (split_groups(y, groups), split_groups(filter, groups).transpose(&[0, 2, 1]));
    Tensor::build::<T>(&shape, |out| {
        out.fill(T::ZERO);
        if out.is_empty() || y.is_empty() {
            return;
        }
        let (positions, width) = (rows.shape()[1], filter.shape()[2]);
        let products = matmul(&rows, &filter, &Finish::default()).dense::<T>();
        for (group, products) in products.chunks(positions * width).enumerate() {
            let mut slider = Slider::new(axes, 0, inputs);
            for products in products.chunks(width) {
                let (taps, shift) = slider.advance();
                for tap in taps {
                    let sums = &mut out[(tap.input + shift) * groups + group * inputs..][..inputs];
                    sums.iter_mut().zip(&products[tap.window..]).for_each(|(sum, &x)| *sum = sum.plus(x));
                }
            }
        }
    })
}
