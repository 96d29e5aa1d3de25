//! Matrix products, convolutions and Fourier transforms.

use super::prelude::*;
use crate::spell_conv_axes;

pub(super) fn matmul<'b>(s: &Site<'_, 'b>, op: &MatMul, a: Val<'b>, b: Val<'b>) -> Val<'b> {
    // Against one matrix, the leading axes of `a` are only more rows.
    let batch = if b.rank() == 2 { 0 } else { s.y.rank() - 2 };
    let spread = |x: Val<'b>| x.broadcast(&[&s.y.shape()[..batch], &x.shape()[x.rank() - 2..]].concat());
    let [a, b] = if batch == 0 { [a, b] } else { [a, b].map(spread) };
    let numbers = attrs! {
        lhs_batching_dimensions: list(0..batch),
        rhs_batching_dimensions: list(0..batch),
        lhs_contracting_dimensions: [a.rank() - 1 - usize::from(op.transpose_a)],
        rhs_contracting_dimensions: [b.rank() - 2 + usize::from(op.transpose_b)],
    };
    s.emit("dot_general", attrs! { dot_dimension_numbers: record("dot", numbers) }, &[a, b])
}

pub(super) fn conv<'b>(s: &Site<'_, 'b>, op: &Conv, x: Val<'b>, filter: Val<'b>) -> Result<Val<'b>> {
    let rank = op.window.rank();
    let axes = attrs! {
        input_batch_dimension: 0usize,
        input_spatial_dimensions: list(1..=rank),
        input_feature_dimension: rank + 1,
        kernel_spatial_dimensions: list(0..rank),
        kernel_input_feature_dimension: rank,
        kernel_output_feature_dimension: rank + 1,
        output_batch_dimension: 0usize,
        output_spatial_dimensions: list(1..=rank),
        output_feature_dimension: rank + 1,
    };
    let (x, padding) = padded(x, &op.window.all_amounts(&x.shape(), &filter.shape()), 0);
    let attrs = attrs! {
        dimension_numbers: spell_conv_axes("stablehlo", &axes)?,
        window_strides: array(&op.window.strides),
        rhs_dilation: array(&op.window.dilations),
        padding: padding.slice(0, 1, rank, 1),
        feature_group_count: op.groups,
        batch_group_count: 1usize,
    };
    Ok(s.emit("convolution", attrs, &[x, filter]))
}

/// The input of a window and its padding for each axis. Amounts that are not constants are applied beforehand.
pub(super) fn padded<'b>(x: Val<'b>, amounts: &[Dim], value: impl Operand<'b>) -> (Val<'b>, Tensor) {
    let (x, left) = match amounts.iter().map(Dim::as_const).collect() {
        Some(amounts) => (x, amounts),
        None => (x.pad(amounts, value), vec![0; amounts.len()]),
    };
    (x, Tensor::new(&[x.rank(), 2], left))
}

pub(super) fn rfft<'b>(s: &Site<'_, 'b>, x: Val<'b>) -> Result<Vec<Val<'b>>> {
    let Some(length @ 1..) = x.dim(x.rank() - 1).as_size() else { return s.decomposed() };
    Ok(vec![s.same("fft", attrs! { fft_type: keyword("fft_type", "RFFT"), fft_length: array([length]) })])
}
