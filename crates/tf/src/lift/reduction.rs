//! Reductions, running totals, sorting and searching.

use litemill_ir::recipes::complex::conjugate;
use litemill_ir::recipes::order::{flip, running_totals, search, top_k};

use super::prelude::*;

fn reduce<'b>(n: &Node<'_, 'b>, kind: Reduction, x: Val<'b>, axes: Val<'b>) -> Result<Val<'b>> {
    // Over axes that only the data decides, the rank is known only if they stay, or if a reshape follows.
    let (graph, node) = n.site.source();
    let mut users =
        graph[node].results().iter().flat_map(|&result| graph[result].users().map(move |user| (result, &graph[user])));
    let is_reshaped = users.all(|(result, user)| user.op.name() == "tf.Reshape" && user.operands()[1..] != [result]);
    if axes.is_constant() || !(n.flag("keep_dims")? || is_reshaped) {
        return Ok(x.reduce(kind, &axes_of(x, axes)?, n.flag("keep_dims")?));
    }
    let kept = super::creation::unbroadcast_shape(axes).unwrap_or_else(|| {
        let named =
            axes.flatten().floor_mod(Dim::from(x.rank().max(1))).expand(1).equal(n.b.iota(x.rank(), axes.dtype()));
        named.reduce(Reduction::Max, &[0], false).select(n.b.dim(1), n.b.dims(&x.shape())).to_sizes()
    });
    ensure!(kept.len() == x.rank(), "the axes do not suit {}", x.ty());
    Ok(kept.iter().enumerate().fold(x, |x, (axis, kept)| match kept {
        Dim::Const(1) => x.reduce(kind, &[axis], true),
        _ if kept.as_const().is_some() || *kept == x.dim(axis) => x,
        _ => {
            // The axis is split in two, one of them of size 1.
            let mut shape = x.shape_with(axis, kept);
            shape.insert(axis, x.dim(axis).floor_div(kept.larger(1)));
            x.reshape(&shape).reduce(kind, &[axis], false)
        }
    }))
}

fn arg_reduce<'b>(n: &Node<'_, 'b>, largest: bool, x: Val<'b>, axis: Val<'b>) -> Result<Val<'b>> {
    Ok(x.apply(ArgReduce { largest, axis: axis_of(x, axis)? }).cast(n.dtype(0)?))
}

fn scan<'b>(
    n: &Node<'_, 'b>,
    x: Val<'b>,
    axis: Val<'b>,
    unit: f64,
    combine: fn(Val<'b>, Val<'b>) -> Val<'b>,
) -> Result<Val<'b>> {
    let axis = axis_of(x, axis)?;
    let turned = if n.flag("reverse")? { vec![axis] } else { Vec::new() };
    let start =
        x.reverse(&turned).pad_axis(axis, usize::from(n.flag("exclusive")?), 0, unit).narrow(axis, 0, x.dim(axis));
    Ok(running_totals(&[start], axis, &[unit.like(x)], |a, b| Ok(vec![combine(a[0], b[0])]))?[0].reverse(&turned))
}

fn log_add_exp<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    let (high, low) = (a.maximum(b), a.minimum(b));
    low.equal(f64::NEG_INFINITY).select(high, high + (low - high).exp().apply(Special::Log1p))
}

lifts!(match op {
    Sum => |n, [x, axes]| reduce(n, Reduction::Sum, x, axes)?,
    Mean => |n, [x, axes]| reduce(n, Reduction::Mean, x, axes)?,
    Prod => |n, [x, axes]| reduce(n, Reduction::Product, x, axes)?,
    Max | Any => |n, [x, axes]| reduce(n, Reduction::Max, x, axes)?,
    Min | All => |n, [x, axes]| reduce(n, Reduction::Min, x, axes)?,
    EuclideanNorm =>
        |n, [x, axes]| reduce(n, Reduction::Sum, x * conjugate(x), axes)?.cast(x.dtype().real()).sqrt().cast(x.dtype()),
    ArgMax => |n, [x, axis]| arg_reduce(n, true, x, axis)?,
    ArgMin => |n, [x, axis]| arg_reduce(n, false, x, axis)?,

    Cumsum => |n, [x, axis]| {
        x.apply(CumSum { axis: axis_of(x, axis)?, exclusive: n.flag("exclusive")?, reverse: n.flag("reverse")? })
    },
    Cumprod => |n, [x, axis]| scan(n, x, axis, 1.0, |a, b| a * b)?,
    CumulativeLogsumexp => |n, [x, axis]| scan(n, x, axis, f64::NEG_INFINITY, log_add_exp)?,

    TopKV2 => |n, [x, k]| {
        let [values, positions] = top_k(x, as_size(k))?;
        [values, positions.cast(n.dtype(1)?)]
    },
    TopK => |n, [x]| top_k(x, n.attr::<usize>("k")?)?,
    ApproxTopK => |n, [x]| {
        let (axis, last) = (x.axis(n.attr("reduction_dimension")?)?, x.axis(-1)?);
        ensure!(n.flag("aggregate_to_topk")?, Unsupported: "only the form that aggregates to the top k is supported");
        let turn = |x| if n.flag("is_max_k").unwrap_or(true) { x } else { flip(x) };
        let [values, positions] = top_k(turn(x).move_axis(axis, last), n.attr::<usize>("k")?)?;
        [turn(values), positions].map(|result| result.move_axis(last, axis))
    },
    NthElement => |n, [x, index]| {
        let turn = |x| if n.flag("reverse").unwrap_or(false) { x } else { flip(x) };
        turn(top_k(turn(x), index.to_dim() + 1)?[0].pick(x.axis(-1)?, index.to_dim()))
    },
    InTopKV2 => |_, [scores, targets, k]| {
        let [_, classes] = scores.dims()?;
        let is_class = targets.greater_equal(0) & targets.less(&classes);
        let own = scores.binary(Gather { axis: 1, batch_dims: 1 }, is_class.select(targets, 0));
        let finite = scores.abs().less(f64::INFINITY).reduce(Reduction::Min, &[1], false);
        is_class & finite & scores.greater(own.expand(1)).cast(DType::I32).sum(&[1]).less(k.cast(DType::I32))
    },

    LowerBound => |n, [sorted, values]| search(sorted, values, Compare::Less)?.cast(n.dtype(0)?),
    UpperBound => |n, [sorted, values]| search(sorted, values, Compare::LessEqual)?.cast(n.dtype(0)?),
    Bucketize => |n, [x]| {
        let boundaries = n.b.constant(Tensor::vector(n.attr::<Vec<f32>>("boundaries")?));
        // NaN is below no boundary, so it goes in the last bucket.
        let values = x.cast(if x.dtype() == DType::F64 { DType::F64 } else { DType::F32 });
        let found = search(boundaries.cast(values.dtype()), values, Compare::LessEqual)?;
        values.equal(values).select(found, boundaries.count())
    },
});
