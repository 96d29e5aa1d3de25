//! The ops that the GPU needs in another form than the CPU does.
//!
//! The accelerator declines some forms, and takes others only to compute them wrongly. `targets/gpu.rs` lists both.

mod arithmetic;
mod graph;
mod layers;
mod movement;
mod ranks;

use litemill_ir::Op;

pub(super) use graph::{copy, finish, fold_constants};

use super::prelude::*;
use crate::targets::gpu::{MAX_RANK, has_spare_lanes};

/// What replaces the node's results, unless the usual rule will do.
pub(super) fn lower<'b>(s: &Site<'_, 'b>) -> Result<Option<Vec<Val<'b>>>> {
    // No other form would help an open or empty tensor.
    let is_static = |x: &Val| x.ty().static_shape().is_some();
    if s.results.len() != 1 || !s.operands.iter().chain(s.results).all(is_static) || s.y().count() == Dim::ZERO {
        return Ok(None);
    }
    Ok(ranks::merged(s).map_or_else(|| rewritten(s), |y| Ok(Some(y)))?.map(|y| vec![y]))
}

fn rewritten<'b>(s: &Site<'_, 'b>) -> Result<Option<Val<'b>>> {
    Ok(match (s.op, s.operands) {
        // It would not run an op that spreads a constant.
        (Op::Const(_), []) => Some(whole(s.y())),
        (Op::Binary(op), &[a, b]) => {
            ranks::aligned(s).map_or_else(|| arithmetic::binary(s, *op, a, b), |y| Ok(Some(y)))?
        }
        (Op::Compare(op), &[a, b]) => ranks::aligned(s).or_else(|| arithmetic::compare(*op, a, b)),
        (Op::Select(_), &[condition, a, b]) => ranks::select(s, condition, [a, b]),
        (Op::Cast(op), &[x]) => arithmetic::cast(x, op.to),
        (Op::Clamp(op), &[x]) if !layers::can_activate(x) => Some(super::arithmetic::clamp(s, op)?),
        // The kernel takes the larger of `x` and `slope * x`.
        (Op::LeakyRelu(op), _) if !(0.0..=1.0).contains(&op.slope.0) => Some(s.decomposed()?[0]),
        (Op::Softmax(op), _) if op.log => Some(s.decomposed()?[0]),
        (Op::Softmax(_), &[x]) if x.rank() == 1 => Some(s.again(&[x.expand(0)]).flatten()),
        (Op::ArgReduce(op), &[x]) if x.rank() > MAX_RANK || has_spare_lanes(&x.ty(), op.axis) => {
            Some(as_three_axes(x, op.axis).apply(ArgReduce { axis: 1, ..op.clone() }).reshape(&s.y().shape()))
        }
        (Op::ArgReduce(op), &[x]) if !op.largest => arithmetic::arg_min(op, x),
        (Op::CumSum(op), &[x]) => arithmetic::cumsum(op, x),

        (Op::Broadcast(_), &[x, _]) => movement::broadcast(s, x)?,
        (Op::Pad(_), &[x, value, amounts]) => movement::pad(x, value, &amounts.to_sizes()),
        (Op::Reverse(op), &[x]) => movement::reverse(op, x),
        (Op::Gather(op), &[x, indices]) => movement::gather(s, op, x, indices),
        (Op::GatherNd(_), &[x, indices]) => Some(movement::gather_nd(s, x, indices)),
        (Op::UpdateSlice(_), &[x, update, starts]) => Some(movement::update_slice(x, update, starts)),

        (Op::MatMul(op), &[a, b]) => layers::matmul(s, op, a, b),
        (Op::ConvTranspose(op), &[x, filter, _]) if layers::is_unfit(s.y()) => {
            Some(layers::conv_transpose(s, op, x, filter))
        }
        (Op::Conv(op), &[x, filter]) if layers::is_unfit(s.y()) => Some(layers::conv(s, op, x, filter)?),
        _ => None,
    })
}
