//! Shapes, and ops that rearrange or pick elements.

use super::prelude::*;

/// The options hold the shape, unless an operand that is a vector does.
fn reshape<'b>(n: &Node<'_, 'b>, x: Val<'b>, shape: Option<Val<'b>>) -> Result<Val<'b>> {
    let stated =
        || match n.attrs.find("new_shape").map_or(Ok(Vec::new()), |sizes| sizes.read::<Vec<Dim>>("new_shape"))? {
            // How old converters wrote the shape of a scalar.
            sizes if sizes == [Dim::ZERO] => Ok(n.b.dims(&[])),
            sizes => Ok(n.b.dims(&sizes)),
        };
    let shape: Result<_> = shape.filter(|shape| shape.rank() == 1 && shape.dtype().is_index()).map_or_else(stated, Ok);
    Ok(x.binary(Reshape, shape?))
}

/// Sizes that are sliced from a vector of unknown length are as many as the file says. If it is stale, a run fails.
fn counted<'b>(n: &Node, y: Val<'b>) -> Result<Val<'b>> {
    let is_sizes = y.dtype() == DType::I32 && y.rank() == 1 && n.purpose != Purpose::Rewrite;
    Ok(match n.declared()?.static_shape().as_deref() {
        Some(&[count]) if is_sizes && y.dim(0).as_const().is_none() => y.reshape(&dims![count]),
        _ => y,
    })
}

fn gather<'b>(n: &Node<'_, 'b>, x: Val<'b>, indices: Val<'b>) -> Values<'b> {
    n.tf("GatherV2", n.attrs.clone(), &[x, indices, n.b.dim(n.attr::<i64>("axis")?)])
}

/// The rows of `values` for the keys that are found, zeros for the others, and which were found.
fn look_up<'b>(wanted: Val<'b>, keys: Val<'b>, values: Val<'b>) -> Result<[Val<'b>; 2]> {
    let place = litemill_ir::recipes::order::search(keys, wanted, Compare::Less)?.minimum(keys.count() - 1);
    let is_found = keys.gather(place, 0).equal(wanted);
    Ok([is_found.along(0, values.rank()).select(values.gather(place, 0), 0), is_found.cast(DType::U8)])
}

lifts!(match op {
    shape | rank | broadcast_args | range | fill | zeros_like | one_hot => |n, [..]| n.namesake()?,
    reshape => |n, [x, ref shape @ ..]| reshape(n, x, given(shape.first()))?,
    squeeze | expand_dims | broadcast_to | tile | transpose | reverse_v2 | reverse_sequence =>
        |n, [..]| n.namesake()?,
    pack | unpack | split | split_v | mirror_pad | space_to_depth | depth_to_space => |n, [..]| n.namesake()?,
    space_to_batch_nd => |n, [..]| n.same_as("SpaceToBatchND")?,
    batch_to_space_nd => |n, [..]| n.same_as("BatchToSpaceND")?,
    concatenation => |n, [first, ..]| n.fused(n.b.concat(n.operands, first.axis(n.attr("axis")?)?))?,
    pad | padv2 => |_, [x, amounts, ref value @ ..]| match given(value.first()) {
        Some(value) => x.pad(&amounts.to_sizes(), value.reshape(&[])),
        None => x.pad(&amounts.to_sizes(), 0),
    },
    slice => |n, [_, _, _]| counted(n, n.namesake()?[0])?,
    strided_slice => |n, [x, begin, end, strides]| {
        let end = if n.flag("offset") { begin + end } else { end };
        counted(n, n.tf("StridedSlice", n.attrs.clone(), &[x, begin, end, strides])?[0])?
    },
    dilate => |_, [x, steps, value]| {
        steps
            .to_sizes()
            .into_iter()
            .enumerate()
            .fold(x, |x, (axis, step)| x.spread_with(axis, step, value.reshape(&[])))
    },
    matrix_diag | matrix_set_diag => |n, [..]| n.namesake()?,

    gather => |n, [x, indices]| gather(n, x, indices)?,
    gather_nd | scatter_nd | sparse_to_dense | r#where => |n, [..]| n.namesake()?,
    embedding_lookup => |_, [rows, table]| table.gather(rows, 0),
    hashtable_lookup => |_, [wanted, keys, values]| look_up(wanted, keys, values)?,
    dynamic_update_slice => |n, [x, update, starts]| n.b.emit(UpdateSlice, &[x, update, starts]),
});
