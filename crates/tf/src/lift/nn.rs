//! Activations, normalization and losses.

use litemill_ir::Real;

use super::convolution::channel_axis;
use super::prelude::*;

pub const SELU_ALPHA: f64 = 1.673_263_242_354_377_3;
pub const SELU_SCALE: f64 = 1.050_700_987_355_480_5;

/// Every axis but that of the channels.
pub fn other_axes(x: Val, channels: usize) -> Vec<usize> {
    (0..x.rank()).filter(|&axis| axis != channels).collect()
}

fn batch_norm<'b>(n: &Node<'_, 'b>, [x, scale, offset, mean, variance]: [Val<'b>; 5]) -> Result<Vec<Val<'b>>> {
    let (axis, wide) = (channel_axis(n, x)?, x.cast(scale.dtype()));
    let spread = |vector: Val<'b>| vector.along(axis, x.rank());
    let (mut used, mut running) = ([mean, variance], [mean, variance]);
    if n.flag("is_training")? {
        let axes = other_axes(x, axis);
        let own_mean = wide.reduce(Reduction::Mean, &axes, false);
        used = [own_mean, (wide - spread(own_mean)).square().reduce(Reduction::Mean, &axes, false)];
        let count: Dim = axes.iter().map(|&axis| x.dim(axis)).product();
        let unbiased = used[1] * (count.clone().like(wide) / (count - 1).larger(1));
        let weight = n.float("exponential_avg_factor")?;
        let blend = |old: Val<'b>, new: Val<'b>| if weight == 1.0 { new } else { old * (1.0 - weight) + new * weight };
        running = [blend(mean, own_mean), blend(variance, unbiased)];
    }
    let factor = scale * (used[1] + n.float("epsilon")?).rsqrt();
    let y = match n.flag("is_training")? {
        true => (wide - spread(used[0])) * spread(factor) + spread(offset),
        false => wide * spread(factor) + spread(offset - mean * factor),
    };
    let results = [y.cast(x.dtype()), running[0], running[1], used[0], used[1], 0.like(scale)];
    Ok(results.into_iter().take(n.result_count()).collect())
}

/// For each channel, the sum of those within the node's radius of it.
pub fn sums_across_channels<'b>(n: &Node, x: Val<'b>) -> Result<Val<'b>> {
    let ([batch, height, width, depth], radius) = (x.dims()?, n.attr::<usize>("depth_radius")?);
    let window = Window { strides: vec![1, 1], dilations: vec![1, 1], padding: Padding::Same };
    let ones = 1.like(x).broadcast(&dims![1, 2 * radius + 1, 1, 1]);
    Ok(x.reshape(&dims![batch, height * width, depth, 1]).binary(Conv { window, groups: 1 }, ones).reshape(&x.shape()))
}

/// The loss and its gradient.
fn cross_entropy<'b>(logits: Val<'b>, labels: Val<'b>) -> Result<[Val<'b>; 2]> {
    let [logits, labels] = together([logits, labels])?;
    logits.dims::<2>()?;
    Ok([-(labels * logits.apply(Softmax { log: true })).sum(&[1]), logits.apply(Softmax { log: false }) - labels])
}

lifts!(match op {
    Relu => |_, [x]| x.relu(),
    Relu6 => |_, [x]| x.clamp(0.0, 6.0),
    LeakyRelu => |n, [x]| x.apply(LeakyRelu { slope: Real(n.float("alpha")?) }),
    Elu => |_, [x]| x.apply(Activation::Elu),
    Selu => |_, [x]| (x.relu() + x.minimum(0).apply(Activation::Elu) * SELU_ALPHA) * SELU_SCALE,
    Softplus => |_, [x]| x.relu() + (-x.abs()).exp().apply(Special::Log1p),
    Softsign => |_, [x]| x / (x.abs() + 1),
    Softmax => |_, [x]| x.apply(Softmax { log: false }),
    LogSoftmax => |_, [x]| x.apply(Softmax { log: true }),

    BiasAdd | BiasAddV1 => |n, [x, bias]| x + bias.along(channel_axis(n, x)?, x.rank()),
    FusedBatchNorm | FusedBatchNormV2 | FusedBatchNormV3 =>
        |n, [x, scale, offset, mean, variance]| batch_norm(n, [x, scale, offset, mean, variance])?,
    BatchNormWithGlobalNormalization => |n, [x, mean, variance, offset, scale]| {
        let factor = (variance + n.float("variance_epsilon")?).rsqrt();
        let factor = if n.flag("scale_after_normalization")? { factor * scale } else { factor };
        x * factor + (offset - mean * factor)
    },
    LRN => |n, [x]| x
        * (sums_across_channels(n, x.square())? * n.float("alpha")? + n.float("bias")?).pow(-n.float("beta")?),

    L2Loss => |_, [x]| x.square().reduce_all(Reduction::Sum) * 0.5,
    SoftmaxCrossEntropyWithLogits => |_, [logits, labels]| cross_entropy(logits, labels)?,
    SparseSoftmaxCrossEntropyWithLogits => |n, [logits, labels]| {
        let chosen = labels.expand(1).equal(n.b.iota(logits.dim(1), labels.dtype())).cast(logits.dtype());
        let loss = -logits.apply(Softmax { log: true }).binary(Gather { axis: 1, batch_dims: 1 }, labels);
        [loss, logits.apply(Softmax { log: false }) - chosen]
    },
});
