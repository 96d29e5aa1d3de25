//! Ops that combine the elements along axes.

use super::prelude::*;

pub(super) fn reduce<'b>(s: &Site<'_, 'b>, op: &Reduce, x: Val<'b>) -> Result<Val<'b>> {
    let (shape, count) = (s.y().shape(), op.axes.iter().map(|&axis| x.dim(axis)).product::<Dim>());
    let builtin = match (op.kind, x.dtype()) {
        (Reduction::Mean, dtype) if count == Dim::ZERO && dtype.is_float() => {
            return Ok(f64::NAN.like(x).broadcast(&shape));
        }
        _ if count == Dim::ZERO => return Ok(op.kind.identity(x.dtype()).like(x).broadcast(&shape)),
        (Reduction::Mean, dtype) if dtype.is_index() => {
            return Ok(x.reduce(Reduction::Sum, &op.axes, op.keep_dims) / count);
        }
        (Reduction::Max, DType::Bool) => &REDUCE_ANY,
        (Reduction::Min, DType::Bool) => &REDUCE_ALL,
        (Reduction::Max, _) => &REDUCE_MAX,
        (Reduction::Min, _) => &REDUCE_MIN,
        (Reduction::Product, _) => &REDUCE_PROD,
        (Reduction::Mean, _) => &MEAN,
        (Reduction::Sum | Reduction::Last, _) => &SUM,
    };
    if x.rank() > s.max_rank(builtin) {
        let along = |x, &axis: &usize| on_middle_axis(x, axis, |x| x.reduce(op.kind, &[1], true));
        return if builtin.takes(x.dtype()) { Ok(op.axes.iter().fold(x, along).reshape(&shape)) } else { s.widened() };
    }
    s.builtin(builtin, attrs! { keep_dims: op.keep_dims }, &[x, axes(s.b, &op.axes)])
}

pub(super) fn arg_reduce<'b>(s: &Site<'_, 'b>, op: &ArgReduce, x: Val<'b>) -> Result<Val<'b>> {
    if x.dtype() == DType::I64 {
        let best = x.reduce(if op.largest { Reduction::Max } else { Reduction::Min }, &[op.axis], true);
        return Ok(x.equal(best).apply(ArgReduce { largest: true, axis: op.axis }));
    }
    s.builtin(if op.largest { &ARG_MAX } else { &ARG_MIN }, Attrs::default(), &[x, s.b.dim(op.axis)])
}

pub(super) fn cumsum<'b>(s: &Site<'_, 'b>, op: &CumSum, x: Val<'b>) -> Result<Val<'b>> {
    s.builtin(&CUMSUM, attrs! { exclusive: op.exclusive, reverse: op.reverse }, &[x, s.b.dim(op.axis)])
}

pub(super) fn softmax<'b>(s: &Site<'_, 'b>, op: &Softmax, x: Val<'b>) -> Result<Val<'b>> {
    match () {
        _ if x.rank() > s.max_rank(&SOFTMAX) => Ok(s.again(&[as_rows(x)]).reshape(&x.shape())),
        _ if op.log => s.builtin(&LOG_SOFTMAX, Attrs::default(), &[x]),
        _ => s.builtin(&SOFTMAX, attrs! { beta: 1.0f32 }, &[x]),
    }
}
