//! Constants, ranges, and questions about shapes.

use litemill_ir::{Attr, Shape, Type};

use super::lists;
use super::prelude::*;

pub fn shape_of(x: Val, dtype: DType) -> Val {
    x.builder().dims_as(&x.shape(), &[x.rank()], dtype)
}

fn range<'b>(start: Val<'b>, limit: Val<'b>, step: Val<'b>) -> Result<Val<'b>> {
    ensure!(step.splat() != Some(0.0), "the step of a range cannot be 0");
    let count = match step.constant().filter(|step| step.dtype().is_index()).map(|step| step.get(0).to::<i64>()) {
        // Constants may be too large for the symbols that sizes are made of, though their difference is not.
        Some(by) if start.known().is_some() && limit.known().is_some() || start.dtype() == DType::I32 => {
            ((limit.to_dim() - start.to_dim()) * by.signum()).ceil_div(by.abs()).larger(0)
        }
        _ => {
            let (span, stride) = ((limit - start).abs(), step.abs());
            let count = if step.dtype().is_float() { (span / stride).ceil() } else { (span + stride - 1) / stride };
            count.cast(DType::I32).to_sizes().pop().unwrap_or(Dim::Unknown)
        }
    };
    let steps = start.builder().iota(count, start.dtype());
    Ok(if (start.splat(), step.splat()) == (Some(0.0), Some(1.0)) { steps } else { steps * step + start })
}

/// The axes that a gradient is summed over to undo broadcasting `own` against `other`: those where `own` is 1.
fn broadcast_axes<'b>(own: Val<'b>, other: Val<'b>) -> Result<Val<'b>> {
    let (sizes, others) = (own.to_sizes(), other.to_sizes());
    let rank = broadcast_shapes(&sizes, &others)?.len();
    let size =
        |shape: &[Dim], axis: usize| (axis + shape.len()).checked_sub(rank).map_or(Dim::ONE, |i| shape[i].clone());
    let mut axes = Vec::new();
    for axis in (0..rank).filter(|_| sizes != others) {
        match (size(&sizes, axis), size(&others, axis)) {
            (Dim::Const(1), _) => axes.push(Dim::from(axis)),
            (Dim::Const(_), _) | (_, Dim::Const(1)) => (),
            (a, b) if a == b => (),
            _ => return Ok(dynamic_axes(own, rank)),
        }
    }
    Ok(own.builder().dims_as(&axes, &[axes.len()], own.dtype()))
}

fn dynamic_axes(own: Val, rank: usize) -> Val {
    let padded = own.pad_axis(0, Dim::from(rank) - own.count(), 0, 1);
    padded.equal(1).apply(NonZero).flatten().cast(own.dtype())
}

/// The shape that reducing over `axes` leaves, if they are the result of [`dynamic_axes`].
pub fn unbroadcast_shape(axes: Val) -> Option<Vec<Dim>> {
    let positions = axes.def().map_or(axes, |(Cast { .. }, [positions])| positions);
    let [ones] = positions.of::<_, 2>(Reshape)?[0].of(NonZero)?;
    ones.of(Compare::Equal).filter(|[shape, one]| shape.rank() == 1 && one.splat() == Some(1.0))?[0].known()
}

lifts!(match op {
    Const | HostConst => |n, []| match n.attr("value")? {
        Attr::Tensor(value) => n.b.constant(value),
        _ => bail!(Unsupported: "a constant of this type is not supported"),
    },
    Placeholder | PlaceholderV2 =>
        |_, []| Err::<Val, _>(error!(Unknown: "it needs a value, but is not among the inputs"))?,
    Fill => |_, [shape, value]| value.reshape(&[]).broadcast(&shape.to_sizes()),
    Empty => |n, [shape]| n.b.zeros(n.dtype(0)?, &shape.to_sizes()),
    ZerosLike => |_, [x]| if lists::is_list(x) { lists::zeros_like(x)? } else { x.full_like(0) },
    OnesLike => |_, [x]| x.full_like(1),
    Range => |_, [start, limit, step]| range(start, limit, step)?,
    LinSpace => |n, [start, stop, count]| {
        let count = as_size(count);
        let (steps, last) = (n.b.iota(&count, start.dtype()), (&count - 1).larger(1));
        steps.equal(&last).select(stop, steps * ((stop - start) / last) + start)
    },
    OneHot => |n, [indices, depth, on, off]| {
        let index = n.attr("axis")?;
        ensure!(index >= -1, "the axis cannot be {index}");
        let axis = indices.expand(0).axis(index)?;
        let indices = if indices.dtype().is_index() { indices } else { indices.cast(DType::I32) };
        let classes = n.b.iota(as_size(depth), indices.dtype());
        indices.expand(axis).equal(classes.along(axis, indices.rank() + 1)).select(on, off)
    },

    Shape => |n, [x]| shape_of(x, n.dtype(0)?),
    ShapeN => |n, [ref all @ ..]| all.iter().map(|&x| Ok(shape_of(x, n.dtype(0)?))).collect::<Result<Vec<_>>>()?,
    Size => |n, [x]| n.b.dims_as(&[x.count()], &[], n.dtype(0)?),
    Rank => |n, [x]| n.b.dim(x.rank()),
    EnsureShape => |n, [x]| {
        let promised: Option<Shape> = n.attr("shape")?;
        let ty = Type::Tensor(litemill_ir::ElementType::Plain(x.dtype()), promised.clone());
        ensure!(ty.is_compatible(&x.ty()), "it requires {ty}, but is given {}", x.ty());
        let better = |(own, promised): (&Dim, &Dim)| promised.as_const().map_or(own.clone(), Dim::Const);
        promised.map_or(x, |promised| x.reshape(&Vec::from_iter(x.shape().iter().zip(promised.iter()).map(better))))
    },
    BroadcastArgs => |n, [a, b]| {
        let shape = broadcast_shapes(&a.to_sizes(), &b.to_sizes())?;
        n.b.dims_as(&shape, &[shape.len()], a.dtype())
    },
    BroadcastGradientArgs => |_, [a, b]| [broadcast_axes(a, b)?, broadcast_axes(b, a)?],
    ConcatOffset => |n, [axis, ref shapes @ ..]| {
        let (index, mut offset) = (axis.to_int("the axis")?, Dim::ZERO);
        let offsets = shapes.iter().map(|shape| {
            let sizes = shape.to_sizes();
            let axis = n.b.zeros(DType::I32, &vec![Dim::ONE; sizes.len()]).axis(index)?;
            let starts = Vec::from_iter((0..sizes.len()).map(|i| if i == axis { offset.clone() } else { Dim::ZERO }));
            offset = &offset + &sizes[axis];
            Ok(n.b.dims_as(&starts, &[starts.len()], shape.dtype()))
        });
        offsets.collect::<Result<Vec<_>>>()?
    },
});
