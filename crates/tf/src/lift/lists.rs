//! Tensor lists, and TF1's tensor arrays, whose list travels as their "flow" value.

use litemill_ir::{Shape, Type};

use super::indexing::{Update, scatter_rows};
use super::list::{Dense, List, list_type};
use super::prelude::*;

/// The shape that an operand declares for the elements, if it gives their rank.
fn hinted(shape: Val) -> Option<Vec<Dim>> {
    let sizes = shape.ty().static_shape().filter(|own| own.len() == 1).map(|_| shape.to_dims())?;
    Some(sizes.into_iter().map(|size| if size.is_size() { size } else { Dim::Unknown }).collect())
}

fn hinted_by_attr(n: &Node, name: &str) -> Option<Vec<Dim>> {
    n.attr::<Option<Shape>>(name).ok()?.map(|shape| shape.to_vec())
}

fn is_whole(shape: &[Dim]) -> bool {
    !shape.contains(&Dim::Unknown)
}

/// The same, if it leaves nothing out.
fn declared(shape: Val) -> Option<Vec<Dim>> {
    hinted(shape).filter(|shape| is_whole(shape))
}

fn declared_by_attr(n: &Node, name: &str) -> Option<Vec<Dim>> {
    hinted_by_attr(n, name).filter(|shape| is_whole(shape))
}

/// The type of the elements is an attribute in a graph, and part of the result's type in MLIR.
fn new<'b>(n: &Node, length: Val<'b>, attribute: &str, element: Option<Vec<Dim>>) -> Val<'b> {
    let held = n.site.declared().next().and_then(|list| list.element()?.held().first());
    let stated = held.filter(|ty| ty.static_shape().is_some()).map(|ty| Vec::from_iter(ty.dims().cloned()));
    let element = element.clone().filter(|shape| is_whole(shape)).or(stated).or(element);
    let unwritten = List::Unwritten(length);
    match n.attr(attribute).ok().or_else(|| held?.dtype()).zip(element) {
        Some((dtype, shape)) if is_whole(&shape) => List::Dense(unwritten.dense(dtype, &shape)).bundle(),
        hint => unwritten.bundle_as(list_type(hint.map(|(dtype, shape)| Type::tensor(dtype, shape).without_symbols()))),
    }
}

/// A list to read. If it was never written, its elements are zeros of the declared shape.
fn readable<'b>(list: Val<'b>, dtype: DType, element: Option<Vec<Dim>>) -> Result<Dense<'b>> {
    match (List::of(list)?, element) {
        (List::Dense(dense), _) => Ok(dense),
        (unwritten, Some(shape)) => Ok(unwritten.dense(dtype, &shape)),
        _ => bail!("the list is read before anything gives its elements a shape"),
    }
}

/// What is stored for an element. One that is itself a list, as gradients keep them, is stored as its rows.
fn stored<'b>(n: &Node, item: Val<'b>) -> Result<Val<'b>> {
    match List::of(item) {
        Ok(_) if n.state.is_for_types => Ok(item.builder().unknown(item.ty())),
        Err(_) => Ok(item),
        Ok(List::Dense(inner)) if !inner.is_ragged() || inner.buffer.dim(0) == Dim::ONE => Ok(inner.stack(None)),
        Ok(_) => bail!("a list within a list must have elements of one known shape"),
    }
}

/// An element of a list, as the node's last result.
fn get<'b>(n: &Node, list: Val<'b>, index: Val<'b>, element: Option<Vec<Dim>>) -> Result<Val<'b>> {
    match n.dtype(n.result_count().saturating_sub(1)) {
        Ok(dtype) => Ok(readable(list, dtype, element)?.get(index)),
        Err(_) => Ok(List::of_rows(readable(list, DType::F32, None)?.get(index))?.bundle()),
    }
}

fn set<'b>(n: &Node, list: Val<'b>, index: Val<'b>, item: Val<'b>, may_grow: bool) -> Result<Val<'b>> {
    let (list, index) = (List::of(list)?, as_size(index));
    let list = if may_grow { list.resize(list.length().larger(&index + 1)) } else { list };
    Ok(list.set(index, stored(n, item)?)?.bundle())
}

fn scatter<'b>(list: List<'b>, indices: Val<'b>, rows: Val<'b>, may_grow: bool) -> Result<Val<'b>> {
    let needed = super::segments::count_of(indices);
    let is_all = indices.def::<Iota, 1>().is_some()
        || indices.constant().is_some_and(|at| at == Tensor::vector(0..at.len() as i32));
    if is_all && (list.length() == indices.count() || list.length() == Dim::ZERO) {
        return Ok(List::of_rows(rows)?.bundle());
    }
    let list = if may_grow { list.resize(list.length().larger(needed)) } else { list };
    let dense = list.dense(rows.dtype(), &rows.shape()[rows.axis(0)? + 1..]);
    ensure!(!dense.is_ragged(), "scattering into a list whose elements may differ in shape is not supported");
    Ok(List::of_rows(scatter_rows(dense.buffer, indices, rows, Update::Combine(Reduction::Last))?)?.bundle())
}

/// The handle of a tensor array says only whether the array grows.
fn grows(handle: Val) -> bool {
    handle.splat() != Some(0.0)
}

/// Lists have gradients, which are lists.
pub fn add<'b>(a: Val<'b>, b: Val<'b>) -> Result<Val<'b>> {
    Ok(match (List::of(a)?, List::of(b)?) {
        (List::Dense(a), List::Dense(b)) => List::of_rows(a.stack(None) + b.stack(None))?.bundle(),
        (List::Unwritten(_), _) => b,
        _ => a,
    })
}

pub fn zeros_like(list: Val) -> Result<Val> {
    let mut zeros = List::of(list)?;
    if let List::Dense(dense) = &mut zeros {
        dense.buffer = dense.buffer.full_like(0);
    }
    Ok(zeros.bundle())
}

pub fn is_list(value: Val) -> bool {
    List::of(value).is_ok()
}

lifts!(match op {
    TensorListReserve => |n, [shape, length]| new(n, length, "element_dtype", hinted(shape)),
    EmptyTensorList => |n, [shape, _]| new(n, n.b.dim(0), "element_dtype", hinted(shape)),
    TensorListFromTensor => |_, [x, _]| List::of_rows(x)?.bundle(),
    TensorListSplit => |_, [x, _, lengths]| Dense::split(x, lengths)?.bundle(),
    TensorListScatter => |n, [rows, indices, _]| scatter(List::Unwritten(n.b.dim(0)), indices, rows, true)?,
    TensorListScatterV2 =>
        |_, [rows, indices, _, length]| scatter(List::Unwritten(length.maximum(0)), indices, rows, true)?,
    TensorListScatterIntoExistingList => |_, [list, rows, indices]| scatter(List::of(list)?, indices, rows, true)?,
    TensorListSetItem => |n, [list, index, item]| set(n, list, index, item, n.flag("resize_if_index_out_of_bounds")?)?,
    TensorListPushBack => |n, [list, item]| List::of(list)?.push(stored(n, item)?)?.bundle(),
    TensorListResize => |_, [list, length]| List::of(list)?.resize(as_size(length)).bundle(),
    TensorListGetItem => |n, [list, index, shape]| get(n, list, index, declared(shape))?,
    TensorListPopBack => |n, [list, shape]| {
        let last = (List::of(list)?.length() - 1).larger(0);
        [List::of(list)?.resize(last.clone()).bundle(), get(n, list, n.b.dim(last), declared(shape))?]
    },
    TensorListStack => |n, [list, shape]| readable(list, n.dtype(0)?, declared(shape))?.stack(None),
    TensorListGather => |n, [list, indices, shape]| readable(list, n.dtype(0)?, declared(shape))?.stack(Some(indices)),
    TensorListConcat => |n, [list]| readable(list, n.dtype(0)?, declared_by_attr(n, "element_shape"))?.concat()?,
    TensorListConcatV2 => |n, [list, shape, _]| readable(list, n.dtype(0)?, declared(shape))?.concat()?,
    TensorListLength => |n, [list]| n.b.dim(List::of(list)?.length()),
    TensorListElementShape => |n, [list]| match super::list::Form::of(list) {
        super::list::Form::Dense(element) => {
            let sizes = Vec::from_iter(
                element.dims().map(|size| if *size == Dim::Unknown { Dim::Const(-1) } else { size.clone() }),
            );
            n.b.dims_as(&sizes, &[sizes.len()], n.dtype(0)?)
        }
        _ => n.b.scalar(n.dtype(0)?, -1),
    },

    // A branch that has a gradient keeps what it computed in optional values: lists of one element.
    OptionalFromValue => |n, [x]| List::of_rows(stored(n, x)?.expand(0))?.bundle(),
    OptionalNone => |n, []| List::Unwritten(n.b.dim(1)).bundle(),
    OptionalGetValue => |n, [optional]| get(n, optional, n.b.dim(0), None)?,

    TensorArrayV3 => |n, [length]| {
        [n.b.scalar(DType::Bool, n.flag("dynamic_size")?), new(n, length, "dtype", hinted_by_attr(n, "element_shape"))]
    },
    TensorArrayWriteV3 => |n, [handle, index, item, list]| set(n, list, index, item, grows(handle))?,
    TensorArrayScatterV3 => |_, [handle, indices, rows, list]| scatter(List::of(list)?, indices, rows, grows(handle))?,
    TensorArraySplitV3 => |_, [_, x, lengths, _]| Dense::split(x, lengths)?.bundle(),
    TensorArrayReadV3 => |n, [_, index, list]| readable(list, n.dtype(0)?, None)?.get(index),
    TensorArrayGatherV3 => |n, [_, indices, list]| {
        readable(list, n.dtype(0)?, declared_by_attr(n, "element_shape"))?.stack(Some(indices))
    },
    TensorArrayConcatV3 => |n, [_, list]| readable(list, n.dtype(0)?, None)?.concat()?,
    TensorArraySizeV3 => |n, [_, list]| n.b.dim(List::of(list)?.length()),
    TensorArrayCloseV3 => |_, [_]| (),
});
