//! Products, linear algebra and Fourier transforms.

use litemill_ir::recipes::complex::conjugate;
use litemill_ir::recipes::convolution::Convolution;
use litemill_ir::recipes::{einsum, fourier, linalg};

use super::prelude::*;
use crate::read_conv_axes;

litemill_ir::keywords! {
    enum Transform { Forward = "FFT", Inverse = "IFFT", RealForward = "RFFT", RealInverse = "IRFFT" }
}

/// Multiplies in the type of the result, unless that is a narrower float. Narrow floats add up in float32.
fn product<'b>(
    n: &Node,
    operands: [Val<'b>; 2],
    multiply: impl FnOnce([Val<'b>; 2]) -> Result<Val<'b>>,
) -> Result<Val<'b>> {
    let result = n.dtype(0)?;
    let wider = operands
        .iter()
        .map(|x| x.dtype())
        .filter(|own| own.is_float() && result.is_float() && own.bits() > result.bits());
    let dtype = match wider.max_by_key(|own| own.bits()).unwrap_or(result) {
        DType::Bool => DType::I32,
        dtype => dtype,
    };
    Ok(multiply(operands.map(|x| x.cast(dtype)))?.cast(result))
}

fn dot_general<'b>(n: &Node<'_, 'b>, operands: [Val<'b>; 2], batch: [Vec<usize>; 2]) -> Result<Val<'b>> {
    let contracted = [n.axes("lhs_contracting_dimensions")?, n.axes("rhs_contracting_dimensions")?];
    batch[0].iter().zip(&batch[1]).for_each(|(&a, &b)| n.b.equate(&operands[0].dim(a), &operands[1].dim(b)));
    product(n, operands, |operands| einsum::dot(operands, [&batch[0], &batch[1]], [&contracted[0], &contracted[1]]))
}

/// Each run of rows, whose lengths are `sizes`, is multiplied by its own slice of `weights`.
fn ragged_dot<'b>(n: &Node<'_, 'b>, x: Val<'b>, weights: Val<'b>, sizes: Val<'b>) -> Result<Val<'b>> {
    let (batch, inner) = (n.axes("lhs_batching_dimensions")?, n.axes("lhs_contracting_dimensions")?);
    let (&[ragged], &[group], 1) =
        (&n.axes("lhs_ragged_dimensions")?[..], &n.axes("rhs_group_dimensions")?[..], sizes.rank())
    else {
        bail!(Unsupported: "only rows can be ragged, and alike in the whole batch")
    };
    // Each row is copied into its group and zeroed in the others, so the groups are one more axis to contract.
    let [first, end] = [true, false].map(|exclusive| sizes.apply(CumSum { axis: 0, exclusive, reverse: false }));
    let rows = n.b.iota(x.dim(ragged), sizes.dtype()).along(ragged, x.rank() + 1);
    let grouped = (rows.greater_equal(first) & rows.less(end)).select(x.expand(x.rank()), 0);
    let contracted = [[inner, vec![x.rank()]].concat(), [n.axes("rhs_contracting_dimensions")?, vec![group]].concat()];
    let theirs = n.axes("rhs_batching_dimensions")?;
    product(n, [grouped, weights], |operands| {
        einsum::dot(operands, [&batch, &theirs], [&contracted[0], &contracted[1]])
    })
}

fn convolution<'b>(n: &Node<'_, 'b>, x: Val<'b>, filter: Val<'b>, padding: Option<Val<'b>>) -> Result<Val<'b>> {
    let (axes, rank) = (read_conv_axes(&n.attr("dimension_numbers")?)?, x.rank().saturating_sub(2));
    let order = |names: [&str; 3]| {
        let each = names.map(|name| {
            axes.get::<Vec<usize>>(name).or_else(|_| axes.get(name).map(|axis| vec![axis])).unwrap_or_default()
        });
        each.concat()
    };
    let convolution = Convolution {
        input: order(["input_batch_dimension", "input_spatial_dimensions", "input_feature_dimension"]),
        filter: order([
            "kernel_spatial_dimensions",
            "kernel_input_feature_dimension",
            "kernel_output_feature_dimension",
        ]),
        output: order(["output_batch_dimension", "output_spatial_dimensions", "output_feature_dimension"]),
        strides: n.steps("window_strides", rank)?,
        padding: padding.map_or_else(|| n.padding(rank), |padding| Ok(padding.to_dims()))?,
        spacing: n.steps("lhs_dilation", rank)?,
        dilations: n.steps("rhs_dilation", rank)?,
        groups: n.attr_or("feature_group_count", 1)?,
        batch_groups: n.attr_or("batch_group_count", 1)?,
    };
    let reversed = convolution.filter.iter().zip(n.attr_or::<Vec<bool>>("window_reversal", Vec::new())?);
    let filter = filter.reverse(&Vec::from_iter(reversed.filter_map(|(&axis, reversed)| reversed.then_some(axis))));
    product(n, [x, filter], |[x, filter]| convolution.apply(x, filter))
}

/// What to solve: `op(a) x = rhs`, or `x op(a) = rhs`, where `op` may transpose and conjugate.
pub struct Triangular {
    pub left: bool,
    pub lower: bool,
    pub unit: bool,
    pub transpose: bool,
    pub conjugate: bool,
}

impl Triangular {
    pub fn solve<'b>(&self, a: Val<'b>, rhs: Val<'b>) -> Result<Val<'b>> {
        // A system on the right is the transpose of one on the left.
        let (turned, dtype) = (self.transpose == self.left, if a.dtype().size() < 4 { DType::F32 } else { a.dtype() });
        let a = if self.conjugate { conjugate(a) } else { a }.transposed_if(turned).cast(dtype);
        let solution =
            linalg::solve_triangular(a, rhs.transposed_if(!self.left).cast(dtype), self.lower != turned, self.unit)?;
        Ok(solution.transposed_if(!self.left).cast(rhs.dtype()))
    }
}

pub fn cholesky(a: Val, lower: bool) -> Result<Val> {
    Ok(linalg::cholesky(a.transposed_if(!lower))?.transposed_if(!lower))
}

fn fft<'b>(n: &Node<'_, 'b>, x: Val<'b>) -> Result<Val<'b>> {
    let lengths: Vec<Dim> = n.attr("fft_length")?;
    let (first, last) = (x.axis(-(lengths.len() as i64))?, x.axis(-1)?);
    let length = lengths.last().ok_or_else(|| error!("it needs a length"))?;
    if x.count() == Dim::ZERO {
        return Ok(n.b.zeros(n.dtype(0)?, &n.shape(0)?));
    }
    match n.attr("fft_type")? {
        Transform::Forward => fourier::along(x, first..last + 1, fourier::forward),
        Transform::Inverse => fourier::along(x, first..last + 1, fourier::inverse),
        Transform::RealForward => fourier::along(fourier::real_forward(x)?, first..last, fourier::forward),
        Transform::RealInverse => fourier::real_inverse(fourier::along(x, first..last, fourier::inverse)?, length),
    }
}

lifts!(match op {
    dot => |n, [a, b]| product(n, [a, b], |operands| einsum::dot(operands, [&[], &[]], [&[a.axis(-1)?], &[0]]))?,
    dot_general =>
        |n, [a, b]| dot_general(n, [a, b], [n.axes("lhs_batching_dimensions")?, n.axes("rhs_batching_dimensions")?])?,
    ragged_dot => |n, [x, weights, sizes]| ragged_dot(n, x, weights, sizes)?,
    einsum | unary_einsum => |n, [ref operands @ ..]| einsum::einsum(&n.attr::<SmolStr>("einsum_config")?, operands)?,
    convolution => |n, [x, filter]| convolution(n, x, filter, None)?,
    dynamic_conv => |n, [x, filter, padding]| convolution(n, x, filter, Some(padding))?,
    cholesky => |n, [a]| cholesky(a, n.flag("lower")?)?,
    triangular_solve => |n, [a, rhs]| {
        let (left, lower, unit) = (n.attr("left_side")?, n.attr("lower")?, n.attr("unit_diagonal")?);
        let (transpose, conjugate) = (!n.is("transpose_a", "NO_TRANSPOSE"), n.is("transpose_a", "ADJOINT"));
        Triangular { left, lower, unit, transpose, conjugate }.solve(a, rhs)?
    },
    fft => |n, [x]| fft(n, x)?,
});
