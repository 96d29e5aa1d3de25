//! Local rewrites. A rule looks at what computes a value, and may build a better way to.
//!
//! A rule must hold for every shape, axis and type that it matches. It may reassociate floats to fold them into
//! weights, but may not turn a finite result into an infinite one, or lose precision outright.

mod activations;
mod arithmetic;
mod attention;
mod broadcasts;
mod convolution;
mod erfc;
mod layers;
mod layout;
mod normalization;
mod quantized;
mod resizing;
mod statistics;
mod transposes;

use litemill_ir::ops::{Binary, Unary};
use litemill_ir::{Op, Val};

pub type Rule = for<'b> fn(Val<'b>) -> Option<Val<'b>>;

/// The rules that may match an op, in the order to try them.
pub fn for_op(op: &Op) -> &'static [Rule] {
    use {
        activations::*, arithmetic::*, attention::*, broadcasts::*, convolution::*, erfc::*, layers::*, layout::*,
        normalization::*, quantized::*, resizing::*, statistics::*, transposes::*,
    };
    macro_rules! elementwise {
        ($($rule:ident),*) => { &[$($rule,)* drop_broadcast, sink_transpose, sink_reshape, sink_like_reshapes, drop_leading_ones] };
    }
    match op {
        Op::Binary(Binary::Complex) => &[],
        Op::Binary(Binary::Add) => {
            elementwise![constant_last, neutral_operand, merge_biases, bias_first, centre_first, join_masks]
        }
        Op::Binary(Binary::Sub) => {
            elementwise![neutral_operand, subtract_constant, log_softmax, variance_of_centred, join_masks]
        }
        Op::Binary(Binary::Mul) => {
            elementwise![
                constant_last,
                neutral_operand,
                gated_activation,
                scale_into_layer,
                square,
                scale_last,
                scale_into_queries,
                join_masks
            ]
        }
        Op::Binary(Binary::Div) => elementwise![
            neutral_operand,
            gated_activation,
            scale_into_layer,
            scale_into_queries,
            reciprocal_root,
            sigmoid,
            softmax,
            mean,
            average_pool
        ],
        Op::Binary(Binary::Max | Binary::Min) => {
            elementwise![constant_last, neutral_operand, bound_to_clamp, leaky_relu]
        }
        Op::Binary(Binary::And | Binary::Or) => elementwise![constant_last, neutral_operand, same_operands],
        Op::Binary(Binary::Pow) => elementwise![small_power],
        Op::Unary(Unary::Square) => elementwise![squared_difference],
        Op::Unary(Unary::Neg | Unary::Not) => elementwise![involution],
        Op::Unary(Unary::Real | Unary::Imag) => &[part_of_complex],
        Op::Cast(_) => elementwise![merge_casts],
        Op::Clamp(_) => elementwise![merge_clamps, needless_relu],
        Op::Select(_) => elementwise![decided_select, rectifier, expanded_erfc, negated_select],
        Op::Binary(_) | Op::Compare(_) | Op::Unary(_) | Op::Special(_) | Op::Activation(_) | Op::LeakyRelu(_) => {
            elementwise![]
        }
        Op::Reshape(_) => &[moved_fill, merge_reshapes, dense_keeping_axes, reduce_keeping_axes, squeeze_broadcast],
        Op::Transpose(_) => &[moved_fill, merge_transposes, transpose_as_reshape],
        Op::Broadcast(_) => &[broadcast_as_reshape, merge_broadcasts],
        Op::Slice(_) => &[moved_fill, merge_slices, slice_of_concat],
        Op::Concat(_) => &[drop_empty_parts, sink_transpose_past_concat],
        Op::UpdateSlice(_) => &[merge_updates],
        Op::Pad(_) => &[sink_transpose_past_pad],
        Op::Reverse(_) => &[merge_reverses],
        Op::Reduce(_) => &[reduce_of_ones, sink_transpose_past_reduce, sink_broadcast_past_reduce],
        Op::Gather(_) => &[gather_as_slice, nearest_resize],
        Op::GatherNd(_) => &[gather_rows],
        Op::Resize(_) => &[merge_resizes],
        Op::Quantize(_) => &[requantize],
        Op::Dequantize(_) => &[needless_rounding, accumulator],
        Op::MatMul(_) => {
            &[matrix_weights, transpose_into_matmul, linear_resize, broadcast_into_matmul, input_into_layer]
        }
        Op::Conv(_) => &[pad_into_conv, input_into_layer],
        Op::BatchToSpace(_) => &[dilated_conv],
        _ => &[],
    }
}

/// What every family uses.
mod prelude {
    pub use litemill_ir::ops::*;
    pub use litemill_ir::{Dim, Op, Val};

    /// The op that computes a value, with its operands.
    pub fn parts(y: Val<'_>) -> Option<(Op, Vec<Val<'_>>)> {
        let (b, node) = (y.builder(), y.node()?);
        let op = b.graph()[node].op.clone();
        Some((op, b.operands(node)))
    }

    /// The same op as computes `y`, on other operands.
    pub fn again<'b>(y: Val<'b>, operands: &[Val<'b>]) -> Option<Val<'b>> {
        Some(y.builder().emit(parts(y)?.0, operands))
    }

    /// The value, if replacing its user would free it.
    pub fn unshared(x: Val) -> Option<Val> {
        x.has_one_use().then_some(x)
    }
}
