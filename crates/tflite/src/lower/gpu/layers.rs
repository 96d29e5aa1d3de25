//! Products and convolutions.

use super::super::prelude::*;
use super::{MAX_RANK, ranks};
use crate::targets::gpu::{can_multiply_channels, fills_channel_groups, is_too_large, is_whole_upsampling};

/// The kernel broadcasts no batch, and its first operand cannot be constant.
pub(super) fn matmul<'b>(s: &Site<'_, 'b>, op: &MatMul, a: Val<'b>, b: Val<'b>) -> Option<Val<'b>> {
    let shape = s.y().shape();
    let (batch, matrix) = (&shape[..shape.len() - 2], |x: Val| x.shape()[x.rank() - 2..].to_vec());
    let is_dense = b.is_stored() && b.rank() == 2 && a.rank() <= MAX_RANK;
    let is_paired = [a, b].iter().all(|x| x.shape()[..x.rank() - 2] == *batch);
    Some(match () {
        _ if a.is_stored() && !b.is_stored() => {
            b.binary(MatMul { transpose_a: !op.transpose_b, transpose_b: !op.transpose_a }, a).transposed_if(true)
        }
        _ if is_dense && is_too_large(&b.ty()) => {
            in_halves(b, usize::from(!op.transpose_b), shape.len() - 1, |half| s.again(&[a, half]))?
        }
        _ if is_dense || is_paired && !(b.is_stored() && op.transpose_b) => return None,
        _ if is_paired => a.binary(MatMul { transpose_b: false, ..op.clone() }, b.transposed_if(true)),
        _ if b.count() == matrix(b).iter().product() => {
            let rows = as_rows(a.transposed_if(op.transpose_a));
            rows.binary(MatMul { transpose_a: false, ..op.clone() }, b.reshape(&matrix(b))).reshape(&shape)
        }
        _ => s.again(&[a, b].map(|x| x.broadcast(&[batch, &matrix(x)].concat()))),
    })
}

/// Applies an op to each half of weights that fit no buffer, and joins the results.
pub(super) fn in_halves<'b>(
    weights: Val<'b>,
    axis: usize,
    joined: usize,
    apply: impl Fn(Val<'b>) -> Val<'b>,
) -> Option<Val<'b>> {
    let size = weights.dim(axis).as_size().filter(|&size| size > 1)?;
    let first = size.next_power_of_two() / 2;
    let halves = [weights.narrow(axis, 0, first), weights.narrow(axis, first, size - first)];
    Some(weights.builder().concat(&halves.map(apply), joined))
}

/// A depthwise convolution repeats its channels first. Any other is done group by group.
pub(super) fn conv<'b>(s: &Site<'_, 'b>, op: &Conv, x: Val<'b>, filter: Val<'b>) -> Result<Val<'b>> {
    let Some(outputs) = filter.dim(3).as_size().filter(|_| filter.dim(2) == Dim::ONE) else {
        return Ok(s.decomposed()?[0]);
    };
    let repeated = x.gather(s.b.iota(outputs, DType::I32).floor_div(Dim::from(outputs / op.groups)), 3);
    Ok(repeated.binary(Conv { groups: outputs, ..op.clone() }, filter))
}

/// Upsamples without padding, to the size that comes naturally, and then crops.
pub(super) fn conv_transpose<'b>(s: &Site<'_, 'b>, op: &ConvTranspose, x: Val<'b>, filter: Val<'b>) -> Val<'b> {
    let (window, mut shape, mut amounts) = (&op.window, s.y().shape().to_vec(), vec![Dim::ZERO; 2 * MAX_RANK]);
    for i in 0..2 {
        let (wanted, stride) = (s.y().dim(i + 1), window.strides[i]);
        let [before, _] = window.amounts(i, &wanted, &filter.dim(i));
        shape[i + 1] = (x.dim(i + 1) - 1) * stride + filter.dim(i).larger(stride);
        (amounts[2 * i + 2], amounts[2 * i + 3]) = (-&before, before + wanted - &shape[i + 1]);
    }
    let unpadded = ConvTranspose { window: Window { padding: Padding::none(2), ..window.clone() }, groups: 1 };
    s.b.emit(unpadded, &[x, filter, s.b.dims(&shape)]).pad_or_crop(&amounts, 0)
}

/// Whether `y` comes from a layer whose usual builtin does not suit the GPU.
pub(super) fn is_unfit(y: Val) -> bool {
    let sizes = |x: Val| x.ty().static_shape().filter(|shape| shape.len() == MAX_RANK);
    let conv = || {
        let (Conv { groups, .. }, [_, filter]) = y.def()?;
        let &[height, width, inputs, outputs] = &sizes(filter)?[..] else { return None };
        let is_right = match inputs {
            1 => outputs == groups || can_multiply_channels(height * width, filter.is_stored()),
            _ => fills_channel_groups(inputs, outputs / groups),
        };
        Some(groups > 1 && !is_right)
    };
    let transposed = || {
        let (ConvTranspose { window, groups }, [x, filter, _]) = y.def()?;
        // These have no builtin.
        if groups > 1 || window.is_dilated() {
            return None;
        }
        let ([x, filter, y], is_padded) = ([sizes(x)?, sizes(filter)?, sizes(y)?], !window.padding.is_none());
        Some(!(0..2).all(|i| is_whole_upsampling(x[i + 1], y[i + 1], filter[i], window.strides[i], is_padded)))
    };
    let dense = || y.def().map(|(MatMul { .. }, [_, weights])| is_too_large(&weights.ty()));
    conv().or_else(transposed).or_else(dense).unwrap_or(false)
}

/// Whether an activation may be fused into what computes `x`.
pub(super) fn can_activate(x: Val) -> bool {
    let is_plain = |x: Val| !is_unfit(x) && x.def::<ConvTranspose, 3>().is_none();
    match x.def::<Binary, 2>() {
        Some((op, [a, b])) => ranks::is_aligned(a, b) && is_plain(a) && is_plain(b) && op != Binary::Mul,
        None => is_plain(x),
    }
}
