//! Deciding an op's results while building, when its operands allow.

use litemill_tensor::{Tensor, kernels};

use super::{Builder, Val};
use crate::{Effect, Op, Result, Type, eval};

/// Folding may make a constant this large out of smaller ones. Past it, the file would grow for little gain.
const FREE_ELEMENTS: usize = 1 << 18;

impl Builder {
    pub(super) fn fold<'b>(&'b self, op: &Op, x: &[Val<'b>], types: &[Type]) -> Result<Option<Vec<Val<'b>>>> {
        let Some(core) = op.core().filter(|core| core.effect() == Effect::None) else { return Ok(None) };
        let (Some(first), Some(ty)) = (x.first(), types.first()) else { return Ok(None) };
        if core.is_identity_if_type_is_kept() && first.ty() == *ty {
            return Ok(Some(vec![*first]));
        }
        if !self.eager {
            let known = self.fold_quantized(op, x, ty);
            if known.is_some() || matches!(op, Op::Quantize(_) | Op::Dequantize(_)) {
                return Ok(known.map(|known| vec![known]));
            }
        }
        let constants: Option<Vec<Tensor>> = x.iter().map(|operand| operand.constant()).collect();
        if let Some(constants) = constants.filter(|constants| self.eager || is_cheap(op, constants, ty)) {
            if let (Op::Binary(op), [a, b], false) = (op, &constants[..], self.eager)
                && let Some(product) = op.deferred(a, b)
            {
                return Ok(Some(vec![self.constant(product)]));
            }
            match eval::run_kernel(core, &constants, types) {
                Ok(results) => return Ok(Some(results.into_iter().map(|result| self.constant(result)).collect())),
                Err(error) if self.eager => return Err(error),
                // It may sit on a path that never runs. If it does run, it fails then.
                Err(_) => return Ok(None),
            }
        }
        Ok(match types {
            [ty] => self.fold_empty(ty).or_else(|| self.fold_symbolic(op, x, ty)).map(|known| vec![known]),
            _ => None,
        })
    }

    fn fold_empty(&self, ty: &Type) -> Option<Val<'_>> {
        let shape = ty.static_shape().filter(|shape| shape.contains(&0))?;
        Some(self.constant(Tensor::scalar(ty.dtype()?, 0).broadcast(&shape)))
    }
}

/// Whether folding needs no more memory than the constants already take. A broadcast constant takes next to none.
fn is_cheap(op: &Op, x: &[Tensor], result: &Type) -> bool {
    let stored: Vec<Tensor> = x.iter().map(Tensor::compact).collect();
    let needed = match op {
        Op::Broadcast(_) | Op::Transpose(_) | Op::Slice(_) | Op::Reverse(_) => 0,
        Op::Unary(_) | Op::Special(_) | Op::Cast(_) | Op::Binary(_) | Op::Compare(_) => {
            stored.iter().fold(Vec::new(), |shape, x| kernels::broadcast_shape(&shape, x.shape())).iter().product()
        }
        Op::Reshape(_) if stored[0].len() == 1 => 0,
        _ => x
            .iter()
            .map(Tensor::len)
            .chain(result.static_shape().map(|shape| shape.iter().product()))
            .max()
            .unwrap_or(0),
    };
    needed <= FREE_ELEMENTS.max(stored.iter().map(Tensor::len).sum())
}
