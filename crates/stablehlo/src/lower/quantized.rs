//! Quantized tensors. To core ops they are the integers that are stored, but StableHLO tells the two apart.

use litemill_ir::{Node, Op, Value};

use super::prelude::*;

/// Whether an op that computes on integers is given a quantized tensor.
pub(super) fn needs_integers(op: &Op, operands: &[Val]) -> bool {
    !matches!(op, Op::Dequantize(_) | Op::Bitcast(_) | Op::Dims(_))
        && operands.iter().any(|x| x.ty().quantization().is_some())
}

pub(super) fn stored(x: Val) -> Val {
    x.apply(Bitcast { to: x.dtype() })
}

pub(super) fn dequantize<'b>(s: &Site<'_, 'b>, op: &Dequantize, x: Val<'b>) -> Val<'b> {
    let ty = x.ty().quantized(&op.from);
    let quantized = if x.ty() == ty { x } else { emit(s.b, "bitcast_convert", attrs! {}, &[stored(x)], ty) };
    s.emit("uniform_dequantize", attrs! {}, &[quantized])
}

/// Each result of a branch or a loop must be quantized alike on all its paths.
pub(super) fn require_agreement(b: &Builder, node: Node) -> Result<()> {
    let (graph, is_loop) = (b.graph(), matches!(b.graph()[node].op, Op::While(_)));
    let (regions, of) = (graph[node].regions(), |&value: &Value| graph[value].ty.quantization());
    let paths = [if is_loop { graph[node].operands() } else { graph.yielded(regions[0]) }, graph.yielded(regions[1])];
    ensure!(paths[0].iter().map(of).eq(paths[1].iter().map(of)), "a value is not quantized alike on all paths");
    Ok(())
}
