//! Ops that combine the elements along axes, or in windows.

use super::linear::padded;
use super::prelude::*;

/// One step of a reduction.
pub(super) fn combine<'b>(kind: Reduction) -> impl FnOnce(Val<'b>, Val<'b>) -> Val<'b> {
    move |so_far, next| match (kind, next.dtype()) {
        (Reduction::Sum | Reduction::Mean, _) => so_far + next,
        (Reduction::Product, _) => so_far * next,
        (Reduction::Max, DType::Bool) => so_far | next,
        (Reduction::Min, DType::Bool) => so_far & next,
        (Reduction::Max, _) => so_far.maximum(next),
        (Reduction::Min, _) => so_far.minimum(next),
        (Reduction::Last, _) => next,
    }
}

/// In a type that neither loses a long sum nor overflows on the way to a mean.
fn accumulable(kind: Reduction, x: Val) -> Val {
    match kind {
        Reduction::Max | Reduction::Min => x,
        Reduction::Mean if x.dtype().is_signed() => x.cast(DType::I64),
        Reduction::Mean if x.dtype().is_unsigned() => x.cast(DType::U64),
        _ if x.dtype().is_float() && x.dtype().bits() < 32 => x.cast(DType::F32),
        _ => x,
    }
}

/// Adds an op that starts from the identity of a reduction and has its step for a region.
fn accumulate<'b>(op: Foreign, kind: Reduction, x: Val<'b>, shape: &[Dim]) -> Result<Val<'b>> {
    let (identity, ty) = (kind.identity(x.dtype()).like(x), Type::tensor(x.dtype(), shape));
    Ok(emit_with_region(op, &[x, identity], vec![ty], combine(kind))?[0])
}

pub(super) fn reduce<'b>(s: &Site<'_, 'b>, op: &Reduce, x: Val<'b>) -> Result<Val<'b>> {
    let kept = Vec::from_iter((0..x.rank()).filter(|axis| !op.axes.contains(axis)).map(|axis| x.dim(axis)));
    let reduce = foreign("reduce", attrs! { dimensions: array(&op.axes) });
    let mut total = accumulate(reduce, op.kind, accumulable(op.kind, x), &kept)?;
    if op.kind == Reduction::Mean {
        total = total / op.axes.iter().map(|&axis| x.dim(axis)).product::<Dim>();
    }
    Ok(total.cast(x.dtype()).reshape(&s.y.shape()))
}

/// The first position of the best element. No NaN beats a number, and no number beats a NaN that comes first.
pub(super) fn arg_reduce<'b>(op: &ArgReduce, x: Val<'b>) -> Val<'b> {
    let (kind, axes) = (if op.largest { Reduction::Max } else { Reduction::Min }, [op.axis]);
    let positions = x.builder().iota(x.dim(op.axis), DType::I32).along(op.axis, x.rank());
    let is_best = if x.dtype().is_float() {
        let numbers = x.equal(x).select(x, kind.identity(x.dtype()));
        x.equal(numbers.reduce(kind, &axes, true)) | x.not_equal(x) & positions.equal(0)
    } else {
        x.equal(x.reduce(kind, &axes, true))
    };
    is_best.select(positions, i32::MAX).reduce(Reduction::Min, &axes, false)
}

pub(super) fn cumsum<'b>(op: &CumSum, x: Val<'b>) -> Result<Val<'b>> {
    let (b, axis, length) = (x.builder(), op.axis, x.dim(op.axis));
    // Moves each element toward the end where the sums are complete, by a distance of at most `room`.
    let shifted = |x: Val<'b>, distance: Dim, room: &Dim| match op.reverse {
        true => x.pad_axis(axis, 0, room, 0).narrow(axis, distance, &length),
        false => x.pad_axis(axis, room, 0, 0).narrow(axis, room - distance, &length),
    };
    let terms = accumulable(Reduction::Sum, if op.exclusive { shifted(x, Dim::ONE, &Dim::ONE) } else { x });
    let sums = match length.as_size() {
        Some(length @ 1..) => {
            let (mut sizes, mut padding) = (vec![1; x.rank()], vec![0; 2 * x.rank()]);
            (sizes[axis], padding[2 * axis + usize::from(op.reverse)]) = (length, length as i64 - 1);
            let attrs = attrs! { window_dimensions: array(sizes), padding: Tensor::new(&[x.rank(), 2], padding) };
            accumulate(foreign("reduce_window", attrs), Reduction::Sum, terms, &x.shape())?
        }
        // A window cannot have a dynamic size. Instead, each step doubles how far back the sums reach.
        _ => {
            let step = |at: &[Val<'b>]| Ok(vec![at[0] * 2, at[1] + shifted(at[1], at[0].to_dim(), &length)]);
            b.while_loop(&[b.dim(1), terms], |at| Ok(at[0].less(&length)), step)?[1]
        }
    };
    Ok(sums.cast(x.dtype()))
}

pub(super) fn pool<'b>(s: &Site<'_, 'b>, op: &Pool, x: Val<'b>) -> Result<Val<'b>> {
    let amounts = op.window.all_amounts(&x.shape(), &Vec::from_iter(op.sizes.iter().map(Dim::from)));
    let slide = |x: Val<'b>, shape: &[Dim]| {
        let (x, padding) = padded(x, &amounts, op.kind.identity(x.dtype()));
        let [sizes, strides, dilations] = [&op.sizes, &op.window.strides, &op.window.dilations]
            .map(|spatial| array([&[1], &spatial[..], &[1]].concat()));
        let attrs =
            attrs! { window_dimensions: sizes, window_strides: strides, window_dilations: dilations, padding: padding };
        accumulate(foreign("reduce_window", attrs), op.kind, x, shape)
    };
    let total = slide(accumulable(op.kind, x), &s.y.shape())?;
    let one_plane = |x: Val| [&[Dim::ONE], &x.shape()[1..x.rank() - 1], &[Dim::ONE]].concat();
    let result = match op.kind {
        Reduction::Mean if amounts.iter().all(|amount| *amount == Dim::ZERO) => {
            total / op.sizes.iter().product::<Dim>()
        }
        // Padding is not counted.
        Reduction::Mean => total / slide(1.like(total).broadcast(&one_plane(x)), &one_plane(s.y))?,
        _ => total,
    };
    Ok(result.cast(x.dtype()))
}
