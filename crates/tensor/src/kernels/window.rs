//! Convolutions and pools over any number of spatial axes, laid out as `[batch, spatial..., channels]`.

use super::matmul::add_scaled;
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

/// Flat spatial positions that meet: in the output, in the window and in the input.
#[derive(Clone, Copy)]
struct Tap {
    output: usize,
    window: usize,
    input: usize,
}

/// Visits each tap that falls inside the input. Starting from a batch index makes the positions count batches too.
fn for_each_tap(axes: &[Window], at: Tap, visit: &mut impl FnMut(Tap)) {
    let Some((axis, inner)) = axes.split_first() else { return visit(at) };
    for output in 0..axis.output {
        for k in 0..axis.size {
            let input = (output * axis.stride + k * axis.dilation).wrapping_sub(axis.before);
            if input < axis.input {
                let (output, window) = (at.output * axis.output + output, at.window * axis.size + k);
                for_each_tap(inner, Tap { output, window, input: at.input * axis.input + input }, visit);
            }
        }
    }
}

fn for_each_batched_tap(batch: usize, axes: &[Window], mut visit: impl FnMut(Tap)) {
    (0..batch).for_each(|n| for_each_tap(axes, Tap { output: n, window: 0, input: n }, &mut visit));
}

fn shape_of(batch: usize, spatial: impl Iterator<Item = usize>, channels: usize) -> Vec<usize> {
    std::iter::once(batch).chain(spatial).chain([channels]).collect()
}

/// Convolves with a filter `[window..., inputs of a group, outputs]`.
pub fn conv<T: Number>(x: &Tensor, filter: &Tensor, axes: &[Window], groups: usize) -> Tensor {
    let (batch, inputs, outputs) = (x.shape()[0], x.shape()[axes.len() + 1], filter.shape()[axes.len() + 1]);
    let (group_inputs, group_outputs) = (inputs / groups, outputs / groups);
    let shape = shape_of(batch, axes.iter().map(|axis| axis.output), outputs);
    let (x, filter) = (x.values::<T>(), filter.values::<T>());
    let mut out = vec![T::ZERO; shape.iter().product()];
    for_each_batched_tap(batch, axes, |tap| {
        for (channel, &value) in x[tap.input * inputs..][..inputs].iter().enumerate() {
            let first = channel / group_inputs * group_outputs;
            let weights = &filter[(tap.window * group_inputs + channel % group_inputs) * outputs + first..];
            add_scaled(&mut out[tap.output * outputs + first..][..group_outputs], value, weights);
        }
    });
    Tensor::new(&shape, out)
}

/// The adjoint of the [`conv`] that the other arguments describe: from its outputs back to its inputs.
pub fn conv_transpose<T: Number>(y: &Tensor, filter: &Tensor, axes: &[Window], groups: usize) -> Tensor {
    let (batch, group_inputs, outputs) = (y.shape()[0], filter.shape()[axes.len()], filter.shape()[axes.len() + 1]);
    let (inputs, group_outputs) = (group_inputs * groups, outputs / groups);
    let shape = shape_of(batch, axes.iter().map(|axis| axis.input), inputs);
    let (y, filter) = (y.values::<T>(), filter.values::<T>());
    let mut out = vec![T::ZERO; shape.iter().product()];
    for_each_batched_tap(batch, axes, |tap| {
        for (channel, sum) in out[tap.input * inputs..][..inputs].iter_mut().enumerate() {
            let first = channel / group_inputs * group_outputs;
            let weights =
                &filter[(tap.window * group_inputs + channel % group_inputs) * outputs + first..][..group_outputs];
            *sum =
                weights.iter().zip(&y[tap.output * outputs + first..]).fold(*sum, |sum, (&w, &y)| sum.plus(w.times(y)));
        }
    });
    Tensor::new(&shape, out)
}

/// Folds each window with `combine`, leaving padding out. `finish` also gets the number of elements folded.
pub fn pool<T: Number>(
    x: &Tensor,
    axes: &[Window],
    initial: T,
    combine: impl Fn(T, T) -> T,
    finish: impl Fn(T, usize) -> T,
) -> Tensor {
    let (batch, channels) = (x.shape()[0], x.shape()[axes.len() + 1]);
    let shape = shape_of(batch, axes.iter().map(|axis| axis.output), channels);
    let mut counts = vec![0; shape[..=axes.len()].iter().product()];
    let mut out = vec![initial; counts.len() * channels];
    let x = x.values::<T>();
    for_each_batched_tap(batch, axes, |tap| {
        counts[tap.output] += 1;
        for (folded, &value) in out[tap.output * channels..][..channels].iter_mut().zip(&x[tap.input * channels..]) {
            *folded = combine(*folded, value);
        }
    });
    Tensor::new(&shape, out.iter().enumerate().map(|(i, &folded)| finish(folded, counts[i / channels])).collect())
}
