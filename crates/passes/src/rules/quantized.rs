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

/// `dequantize(quantize(sum of products)) → sum of products`, in 32 bits whose steps are the products of the steps.
pub fn accumulator(y: Val) -> Option<Val> {
    let (x, grid) = unrounded(y).filter(|(_, grid)| grid.storage.bits() == 32)?;
    let own = steps(x, MAX_DEPTH)?;
    let pairs = own.iter().cycle().zip(grid.scales.iter().cycle()).take(own.len().max(grid.scales.len()));
    pairs.map(|(own, step)| own / step.0).all(is_whole).then_some(x)
}

/// But for a few roundings of float32.
fn is_whole(x: f64) -> bool {
    (x - x.round()).abs() <= 1e-6 * x.abs()
}

/// What each element is a multiple of: one step, or one for each channel.
fn steps(x: Val, depth: usize) -> Option<Vec<f64>> {
    let (op, operands) = parts(x).filter(|_| depth > 0)?;
    let of = |index: usize| steps(operands[index], depth - 1);
    let divide = |steps: &Vec<f64>, numbers: &[f64]| {
        numbers.iter().zip(steps.iter().cycle()).all(|(number, step)| is_whole(number / step))
    };
    match op {
        Op::Dequantize(Dequantize { from }) => Some(from.scales.iter().map(|scale| scale.0).collect()),
        Op::MatMul(_) | Op::Conv(_) | Op::ConvTranspose(_) => {
            let [step] = of(0)?[..] else { return None };
            Some(of(1)?.iter().map(|weight| weight * step).collect())
        }
        Op::Binary(Binary::Add) => {
            let bias = operands[1].constant()?.compact();
            of(0).filter(|steps| bias.len().is_multiple_of(steps.len()) || bias.len() == 1).filter(|steps| {
                divide(steps, &Vec::from_iter(bias.values().iter().copied().cycle().take(bias.len().max(steps.len()))))
            })
        }
        Op::Clamp(Clamp { low, high }) if [low.0, high.0] == [0.0, f64::INFINITY] => of(0),
        Op::Pad(_) if operands[1].splat() == Some(0.0) => of(0),
        Op::Reshape(_) | Op::Transpose(_) => of(0),
        _ => None,
    }
}
