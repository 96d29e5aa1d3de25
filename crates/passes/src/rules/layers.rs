//! Folds what follows a dense or convolutional layer, such as a batch norm, into its weights and its bias.

use litemill_tensor::DType;

use super::prelude::*;

/// Past this, scaled weights or their products with activations might overflow where the original would not.
const MAX_SCALE: f64 = 1e12;

const MAX_COPIED: usize = 1024;

/// A larger offset may be there to cancel one in the input, which must happen before the products are rounded.
const MAX_OFFSET: f64 = 4.0;

/// With more weights than this, an op on the input costs nothing beside the layer, and is not worth a pass over them.
const MAX_REREAD: usize = 1 << 20;

/// A product with weights, and perhaps a bias, that nothing else looks into.
struct Layer<'b> {
    product: Val<'b>,
    bias: Option<Val<'b>>,
}

impl<'b> Layer<'b> {
    fn of(y: Val<'b>) -> Option<Layer<'b>> {
        let (product, bias) = match unshared(y)?.of(Binary::Add) {
            Some([product, bias]) => (unshared(product)?, Some(per_channel(bias, product)?)),
            None => (y, None),
        };
        let (op, operands) = parts(product)?;
        let is_dense_or_conv = !matches!(op, Op::MatMul(_)) || operands[1].rank() == 2;
        let is_layer = matches!(op, Op::MatMul(_) | Op::Conv(_) | Op::ConvTranspose(ConvTranspose { groups: 1, .. }));
        (is_layer && (operands[1].is_stored() || is_dense_or_conv) && y.dtype().is_float())
            .then_some(Layer { product, bias })
    }
}

/// A constant as a vector, if it varies only along the last axis of `y` and does not make `y` larger.
fn per_channel<'b>(c: Val<'b>, y: Val<'b>) -> Option<Val<'b>> {
    let (value, last) = (c.constant()?, y.shape().last()?.clone());
    let fits = value.rank() <= y.rank() && value.shape().iter().rev().skip(1).all(|&size| size == 1);
    (fits && (value.len() == 1 || last == value.len().into())).then(|| c.flatten())
}

pub fn is_moderate(scale: Val) -> bool {
    let limit = if scale.dtype().size() < 4 { 1.0 } else { MAX_SCALE };
    let is_within = |s: &f64| *s == 0.0 || (1.0 / limit..=limit).contains(&s.abs());
    scale.constant().is_some_and(|scale| scale.values().iter().all(is_within))
}

fn is_small_offset(c: Val) -> bool {
    c.constant().is_some_and(|c| c.values::<f64>().iter().all(|c| c.abs() <= MAX_OFFSET))
}

/// Weights that others use too would be stored twice.
fn may_change(weights: Val) -> bool {
    weights.constant().is_some_and(|value| value.len() <= MAX_COPIED || weights.has_one_use())
}

/// `layer(x * s, w) → layer(x, w * s)`, and `layer(x + c, w) → layer(x, w) + layer(c, w)` if nothing is padded.
pub fn input_into_layer(y: Val) -> Option<Val> {
    let (op, operands) = parts(y).filter(|_| matches!(y.dtype(), DType::F32 | DType::F64))?;
    let [input, weights] = operands[..] else { return None };
    let (step, [x, c]) = unshared(input)?.def::<Binary, 2>().filter(|(_, [x, _])| x.shape() == input.shape())?;
    let c = per_channel(c, x).filter(|_| may_change(weights) && weights.count().at_most(MAX_REREAD) == Some(true))?;
    let channels = x.dim(x.rank() - 1);
    // The axis of the weights that goes with the channels, and the least input that has a result.
    let (axis, window) = match &op {
        Op::MatMul(MatMul { transpose_a: false, transpose_b }) if weights.rank() == 2 => {
            (usize::from(*transpose_b), Some(Vec::new()))
        }
        Op::Conv(Conv { window, groups })
            if *groups == 1 || channels == weights.dim(weights.rank() - 1) && channels == (*groups).into() =>
        {
            let extents = (0..window.rank()).map(|axis| window.extent(axis, &weights.dim(axis)));
            (window.rank() + usize::from(*groups > 1), window.padding.is_none().then(|| extents.collect()))
        }
        _ => return None,
    };
    match step {
        Binary::Mul if is_moderate(c) => again(y, &[x, weights * c.along(axis, weights.rank())]),
        Binary::Add if is_small_offset(c) => {
            let bias = again(y, &[c.broadcast(&[vec![Dim::ONE], window?, vec![channels]].concat()), weights])?;
            Some(again(y, &[x, weights])? + bias.flatten())
        }
        _ => None,
    }
}

/// `(layer(x, w) + b) * s → layer(x, w * s) + b * s`, and likewise for `/`.
pub fn scale_into_layer(y: Val) -> Option<Val> {
    let (op, [inner, scale]) = y.def::<Binary, 2>().filter(|(_, [_, scale])| scale.is_constant())?;
    let scale = per_channel(scale, inner).filter(|_| Layer::of(inner).is_some())?;
    scaled_layer(inner, if op == Binary::Div { 1.0 / scale } else { scale })
}

/// `y * scale`, if `y` is a layer whose weights can take the scale, which is a number or a vector.
pub fn scaled_layer<'b>(y: Val<'b>, scale: Val<'b>) -> Option<Val<'b>> {
    let (Layer { product, bias }, scale) = (Layer::of(y)?, scale.flatten());
    let (op, mut operands) = parts(product).filter(|(_, operands)| is_moderate(scale) && may_change(operands[1]))?;
    let channels_come_last = matches!(op, Op::Conv(_) | Op::MatMul(MatMul { transpose_b: false, .. }));
    operands[1] = operands[1] * if channels_come_last { scale } else { scale.expand(1) };
    let scaled = again(product, &operands)?;
    Some(bias.map_or(scaled, |bias| scaled + bias * scale))
}

/// `(layer(x) + b) + c → layer(x) + (b + c)`
pub fn merge_biases(y: Val) -> Option<Val> {
    let [inner, c] = y.of(Binary::Add).filter(|[_, c]| c.is_constant())?;
    let Layer { product, bias } = Layer::of(inner)?;
    Some(product + (bias? + per_channel(c, inner)?))
}

/// `(layer(x) + z) + c → (layer(x) + c) + z`, which makes a bias of the constant, as a recurrent layer needs.
pub fn bias_first(y: Val) -> Option<Val> {
    let [sum, c] = y.of(Binary::Add).filter(|[_, c]| c.is_constant())?;
    let [product, other] = unshared(sum)?.of(Binary::Add).filter(|[_, other]| !other.is_constant())?;
    let is_bare = Layer::of(product)?.bias.is_none() && y.dtype().size() >= 4;
    Some(product + per_channel(c, product).filter(|&c| is_bare && is_small_offset(c))? + other)
}

/// `reshape(layer(x)) + c → reshape(layer(x) + c)`, for a bias, a scale or a clamp, which the layer can then absorb.
pub fn sink_reshape(y: Val) -> Option<Val> {
    let (op, mut operands) = parts(y)?;
    let [inner, shape] = unshared(operands[0])?.of(Reshape)?;
    Layer::of(inner).filter(|_| matches!(op, Op::Clamp(_) | Op::Binary(Binary::Add | Binary::Mul | Binary::Div)))?;
    let (outer, channels) = (operands[0].shape(), inner.dim(inner.rank() - 1));
    if let Some(c) = operands.get_mut(1) {
        let value = c.constant().filter(|value| value.rank() <= outer.len())?;
        // The axes that the channels were split into.
        let tail =
            (0..=outer.len()).rev().map(|axis| &outer[axis..]).find(|tail| tail.iter().product::<Dim>() == channels);
        *c = match tail.filter(|_| value.len() > 1) {
            Some(tail) => c.broadcast(&[&vec![Dim::ONE; outer.len() - tail.len()], tail].concat()).flatten(),
            None => c.reshape(&[]),
        };
    }
    operands[0] = inner;
    Some(again(y, &operands)?.binary(Reshape, shape))
}

/// `reshape(reshape(x) @ w + b) → x @ w + b`, where the reshapes only merge and restore the leading axes.
pub fn dense_keeping_axes(y: Val) -> Option<Val> {
    let [inner, shape] = y.of(Reshape)?;
    let Layer { product, bias } = Layer::of(inner)?;
    let (op @ MatMul { transpose_a: false, .. }, [rows, weights]) = product.def()? else { return None };
    let [x, _] = rows.of(Reshape).filter(|_| weights.rank() == 2)?;
    let x = match y.shape().split_last() {
        _ if x.rank() > 1 && x.shape().last() == rows.shape().last() => x,
        Some((last, outer @ [_, ..])) if Some(last) == inner.shape().last() => {
            x.reshape(&[outer, &[rows.dim(rows.rank() - 1)]].concat())
        }
        _ => return None,
    };
    let product = x.binary(op, weights);
    Some(bias.map_or(product, |bias| product + bias).binary(Reshape, shape))
}

/// `x @ w[1, k, n] → x @ w[k, n]`, which makes it a dense layer.
pub fn matrix_weights(y: Val) -> Option<Val> {
    let (op, [x, weights]) = y.def::<MatMul, 2>()?;
    let shape = weights.shape();
    let (batch, matrix) = shape.split_at(shape.len() - 2);
    let applies = weights.is_stored() && !batch.is_empty() && batch.iter().all(|size| *size == Dim::ONE);
    applies.then(|| x.binary(op, weights.reshape(matrix)).raise_to(y.rank()))
}
