//! Removes the roundings that stand between quantized ops which a target does as one.

use std::sync::Arc;

use litemill_ir::Quantization;

use super::prelude::*;

/// How many ops a chain is followed.
const MAX_DEPTH: usize = 8;

/// `quantize(dequantize(x)) → x`
pub fn requantize(y: Val) -> Option<Val> {
    let (Quantize { to }, [real]) = y.def()?;
    real.of(Dequantize { from: to.clone() }).map(|[x]| x).filter(|x| x.ty().quantization() == Some(&to))
}

/// The real numbers that `y` is a rounding of, and how they were rounded.
fn unrounded(y: Val<'_>) -> Option<(Val<'_>, Arc<Quantization>)> {
    let (Dequantize { from }, [stored]) = y.def()?;
    stored.of(Quantize { to: from.clone() }).map(|[x]| (x, from))
}

/// `dequantize(quantize(x)) → x`, if `x` only rearranges numbers that were quantized alike.
pub fn needless_rounding(y: Val) -> Option<Val> {
    fn is_rounded(x: Val, grid: &Arc<Quantization>, depth: usize) -> bool {
        parts(x).is_some_and(|(op, operands)| match (&op, op.core().map(|core| core.moved(operands.len()))) {
            (Op::Dequantize(Dequantize { from }), _) => from == grid,
            (_, Some(moved)) if !moved.is_empty() && depth > 0 => {
                operands[moved].iter().all(|&x| is_rounded(x, grid, depth - 1))
            }
            _ => false,
        })
    }
    unrounded(y).filter(|(x, grid)| grid.axis.is_none() && is_rounded(*x, grid, MAX_DEPTH)).map(|(x, _)| x)
}

/// `quantize(round32(round32(layer) + bias)) → quantize(layer + bias)`, where `round32` is to 32-bit sums.
///
/// Their steps are the products of the operands' steps, so they round nothing. At worst each is half a final step.
pub fn accumulator(y: Val) -> Option<Val> {
    fn stripped(y: Val, step: f64, depth: usize) -> Option<Val> {
        let is_fine =
            |grid: &Quantization| grid.storage.bits() == 32 && grid.scales.iter().all(|scale| scale.0 <= step);
        if let Some((x, _)) = unrounded(y).filter(|(_, grid)| is_fine(grid) && depth > 0) {
            return Some(stripped(x, step, depth - 1).unwrap_or(x));
        }
        let (op, mut operands) = parts(y).filter(|_| depth > 0)?;
        let index = operands.iter().position(|x| !x.is_stored())?;
        operands[index] = match op {
            Op::Binary(Binary::Add) | Op::Clamp(_) | Op::Reshape(_) | Op::Transpose(_) => {
                stripped(operands[index], step, depth - 1)?
            }
            _ => return None,
        };
        again(y, &operands)
    }
    let (Quantize { to }, [x]) = y.def().filter(|(Quantize { to }, _)| to.storage.bits() < 32)?;
    Some(stripped(x, to.scales.iter().map(|scale| scale.0).reduce(f64::min)?, MAX_DEPTH)?.quantize(&to))
}
