//! Finds means, softmaxes and average pools in the sums that frameworks expand them into.

use litemill_tensor::DType;

use super::prelude::*;

/// The operand of a reduction along the last axis that keeps that axis.
fn along_last(y: Val, kind: Reduction) -> Option<Val> {
    let (op, [x]) = y.of(Reshape).map_or(y, |[inner, _]| inner).def::<Reduce, 1>()?;
    let last = x.rank().checked_sub(1)?;
    let is_kept = *y.raise_to(x.rank()).shape() == x.shape_with(last, 1);
    (op.kind == kind && op.axes == [last] && is_kept).then_some(x)
}

/// `x`, if this is `x - max(x)`.
fn unshifted(shifted: Val) -> Option<Val> {
    let [x, largest] = shifted.of(Binary::Sub)?;
    along_last(largest, Reduction::Max).filter(|&same| same == x && x.dtype().is_float())
}

/// `exp(x - max(x)) / sum(exp(x - max(x))) → softmax(x)`
pub fn softmax(y: Val) -> Option<Val> {
    let [powers, total] = y.of(Binary::Div)?;
    let [shifted] = along_last(total, Reduction::Sum).filter(|&same| same == powers)?.of(Unary::Exp)?;
    Some(unshifted(shifted)?.apply(Softmax { log: false }))
}

/// `x - max(x) - log(sum(exp(x - max(x)))) → log_softmax(x)`
pub fn log_softmax(y: Val) -> Option<Val> {
    let [shifted, logarithm] = y.of(Binary::Sub)?;
    let [total] = logarithm.of(Unary::Log)?;
    along_last(total, Reduction::Sum)?.of(Unary::Exp).filter(|&[same]| same == shifted)?;
    Some(unshifted(shifted)?.apply(Softmax { log: true }))
}

/// `sum(x) / count → mean(x)`
pub fn mean(y: Val) -> Option<Val> {
    let [total, divisor] = y.of(Binary::Div)?;
    let (op, [x]) = unshared(total)?.def::<Reduce, 1>().filter(|(op, _)| op.kind == Reduction::Sum)?;
    let count: Dim = op.axes.iter().map(|&axis| x.dim(axis)).product();
    let is_count = match count.as_const() {
        Some(count) => divisor.splat() == Some(count as f64),
        None => divisor.def().is_some_and(|(Cast { .. }, [size])| size.known() == Some(vec![count])),
    };
    (is_count && x.dtype().is_float()).then(|| x.apply(Reduce { kind: Reduction::Mean, ..op }))
}

/// `sum_pool(x) / count → mean_pool(x)`, whether or not the padding is counted.
pub fn average_pool(y: Val) -> Option<Val> {
    let [total, divisor] = y.of(Binary::Div)?;
    let (op, [x]) = unshared(total)?.def::<Pool, 1>().filter(|(op, _)| op.kind == Reduction::Sum)?;
    if divisor.splat() == Some(op.sizes.iter().product::<usize>() as f64) {
        return Some(op.padded_mean(x));
    }
    let image = [&[Dim::ONE], &x.shape()[1..x.rank() - 1], &[Dim::ONE]].concat();
    let counts = (y.builder().zeros(DType::F32, &image) + 1).apply(op.clone()).cast(x.dtype());
    (counts.equal(divisor).splat() == Some(1.0)).then(|| x.apply(Pool { kind: Reduction::Mean, ..op }))
}
