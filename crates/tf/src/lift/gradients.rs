//! The ops that TensorFlow's own gradients are made of, as a saved training step has them.

use super::convolution::{channel_axis, counts, from_channels_last, groups, reorder, to_channels_last, window};
use super::image::resize_op;
use super::indexing::{Update, scatter_rows};
use super::nn::{SELU_ALPHA, SELU_SCALE, other_axes, sums_across_channels};
use super::patches::Patches;
use super::prelude::*;

/// The gradient of a filter of this shape: for each of its positions, the input there times the output's gradient.
fn filter_gradient<'b>(n: &Node, x: Val<'b>, shape: &[Dim], y: Val<'b>, groups: Option<usize>) -> Result<Val<'b>> {
    let (b, x, y) = (x.builder(), to_channels_last(n, x)?, to_channels_last(n, y)?);
    let (channels, outputs) = (x.dim(x.axis(-1)?), y.dim(y.axis(-1)?));
    let groups = groups.map_or_else(|| self::groups(&channels, b.zeros(x.dtype(), shape)), Ok)?;
    let patches = Patches::new(window(n, n.attr("strides")?)?, &x.shape(), &shape[..shape.len().saturating_sub(2)])?;
    let places: Dim = y.shape()[..y.rank() - 1].iter().product();
    let by_group = |x: Val<'b>, channels: &Dim| x.reshape(&dims![&places, groups, channels.floor_div(groups)]);
    let y = by_group(y, &outputs);
    let each = patches.taps(x, 0).into_iter().map(|tap| match channels.floor_div(groups) {
        Dim::Const(1) => (by_group(tap, &channels) * y).sum(&[0]).expand(0),
        _ => by_group(tap, &channels).transpose(&[1, 2, 0]).matmul(y.transpose(&[1, 0, 2])).transpose(&[1, 0, 2]),
    });
    Ok(b.concat(&Vec::from_iter(each), 0).reshape(shape))
}

fn max_pool_gradient<'b>(n: &Node, x: Val<'b>, y: Val<'b>, sizes: Vec<usize>, strides: Vec<usize>) -> Result<Val<'b>> {
    let (x, y) = (to_channels_last(n, x)?, to_channels_last(n, y)?);
    let patches = Patches::of_pool(n, &x.shape(), sizes, strides)?;
    let (largest, mut wins) = patches.winners(x);
    if x.rank() == 5 {
        // Over three axes TensorFlow credits all that come close to the largest, not only the first.
        wins = Vec::from_iter(patches.taps(x, f64::NEG_INFINITY).iter().map(|&tap| (largest - tap).less(1e-5)));
    }
    from_channels_last(n, patches.gather_back(&Vec::from_iter(wins.iter().map(|wins| wins.select(y, 0)))))
}

/// The adjoint of a gather along an axis of this size.
fn scatter_along<'b>(y: Val<'b>, axis: usize, sources: Val<'b>, size: &Dim) -> Result<Val<'b>> {
    let rows = y.move_axis(axis, 0);
    let zeros = y.builder().zeros(y.dtype(), &rows.shape_with(0, size));
    Ok(scatter_rows(zeros, sources, rows, Update::Combine(Reduction::Sum))?.move_axis(0, axis))
}

fn resize_gradient<'b>(op: &Resize, y: Val<'b>, original: &[Dim]) -> Result<Val<'b>> {
    (1..3).zip(original).try_fold(y, |y, (axis, size)| {
        let mut parts = Vec::new();
        for (pixels, weights) in op.taps(y.builder(), size, &y.dim(axis)) {
            parts.push(scatter_along(y * weights.cast(y.dtype()).along(axis, 4), axis, pixels, size)?);
        }
        Ok(parts.into_iter().reduce(|sum, part| sum + part).unwrap_or(y))
    })
}

fn batch_norm_gradient<'b>(n: &Node<'_, 'b>, [y, x, scale, mean, variance]: [Val<'b>; 5]) -> Result<[Val<'b>; 5]> {
    let (axis, dtype, wide) = (channel_axis(n, x)?, x.dtype(), scale.dtype());
    let (axes, x, y) = (other_axes(x, axis), x.cast(wide), y.cast(wide));
    let spread = |vector: Val<'b>| vector.along(axis, x.rank());
    let inverse = (variance + n.float("epsilon")?).rsqrt();
    let normal = (x - spread(mean)) * spread(inverse);
    let average = |x: Val<'b>| x.reduce(Reduction::Mean, &axes, true);
    let centred = if n.flag("is_training")? { y - average(y) - normal * average(y * normal) } else { y };
    let unused = n.b.zeros(wide, &[Dim::ZERO]);
    Ok([(centred * spread(scale * inverse)).cast(dtype), (y * normal).sum(&axes), y.sum(&axes), unused, unused])
}

lifts!(match op {
    ReluGrad => |_, [g, x]| x.greater(0).select(g, 0),
    Relu6Grad => |_, [g, x]| (x.greater(0) & x.less(6)).select(g, 0),
    LeakyReluGrad => |n, [g, x]| x.greater(0).select(g, g * n.float("alpha")?),
    EluGrad => |_, [g, y]| y.less(0).select(g * (y + 1), g),
    SeluGrad => |_, [g, y]| y.less(0).select(g * (y + SELU_SCALE * SELU_ALPHA), g * SELU_SCALE),
    SoftplusGrad => |_, [g, x]| g * x.sigmoid(),
    SoftsignGrad => |_, [g, x]| g / (x.abs() + 1).square(),
    SigmoidGrad => |_, [y, g]| g * y * (1.0 - y),
    TanhGrad => |_, [y, g]| g * (1.0 - y.square()),
    SqrtGrad => |_, [y, g]| g.not_equal(0).select(g * 0.5 / y, 0),
    RsqrtGrad => |_, [y, g]| g.not_equal(0).select(g * -0.5 * y.square() * y, 0),
    ReciprocalGrad | InvGrad => |_, [y, g]| g.not_equal(0).select(-g * y.square(), 0),
    BiasAddGrad => |n, [g]| g.sum(&other_axes(g, channel_axis(n, g)?)),

    Conv2DBackpropFilter | Conv3DBackpropFilterV2 =>
        |n, [x, shape, g]| filter_gradient(n, x, &shape.to_sizes(), g, None)?,
    DepthwiseConv2dNativeBackpropFilter => |n, [x, shape, g]| {
        let shape = shape.to_sizes();
        filter_gradient(n, x, &shape, g, Some(shape.get(2).and_then(Dim::as_size).unwrap_or(1).max(1)))?
    },
    MaxPoolGrad | MaxPool3DGrad => |n, [x, _, g]| max_pool_gradient(n, x, g, n.attr("ksize")?, n.attr("strides")?)?,
    MaxPoolGradV2 => |n, [x, _, g, sizes, strides]| {
        max_pool_gradient(n, x, g, counts(sizes, "the window sizes")?, counts(strides, "the strides")?)?
    },
    AvgPoolGrad | AvgPool3DGrad => |n, [shape, g]| {
        let shape = reorder(n, shape.to_sizes())?;
        let patches = Patches::of_pool(n, &shape, n.attr("ksize")?, n.attr("strides")?)?;
        let inside = patches.taps(1.like(g).broadcast(&shape), 0);
        let share = to_channels_last(n, g)? / inside[1..].iter().fold(inside[0], |count, &tap| count + tap);
        from_channels_last(n, patches.gather_back(&vec![share; inside.len()]))?
    },

    FusedBatchNormGrad | FusedBatchNormGradV2 | FusedBatchNormGradV3 =>
        |n, [g, x, scale, mean, variance, ..]| batch_norm_gradient(n, [g, x, scale, mean, variance])?,
    LRNGrad => |n, [g, x, y]| {
        let (alpha, beta) = (n.float("alpha")?, n.float("beta")?);
        let norm = sums_across_channels(n, x.square())? * alpha + n.float("bias")?;
        g * norm.pow(-beta) - x * sums_across_channels(n, g * y / norm)? * (2.0 * alpha * beta)
    },
    MirrorPadGrad => |n, [g, amounts]| {
        let amounts = amounts.to_sizes();
        amounts.chunks_exact(2).enumerate().filter(|(_, pair)| pair != &[Dim::ZERO; 2]).try_fold(
            g,
            |g, (axis, pair)| {
                let size = g.dim(axis) - &pair[0] - &pair[1];
                let sources =
                    super::layout::mirror_pad(n.b.iota(&size, DType::I32), pair, n.is("mode", "REFLECT").into())?;
                scatter_along(g, axis, sources, &size)
            },
        )?
    },
    ResizeBilinearGrad => |n, [g, x]| resize_gradient(&resize_op(n, false)?, g, &x.dims::<4>()?[1..3])?.cast(x.dtype()),
    ResizeNearestNeighborGrad => |n, [g, size]| resize_gradient(&resize_op(n, true)?, g, &size.to_sizes())?,
});
