//! Constants, which may be sparse, and operands that are left out.

use super::keep::opaque;
use super::prelude::*;
use crate::builtins::NO_VALUE;
use crate::dialect::{NONE, notes};

/// How many elements a sparse tensor may have, and how many more for each that it stores.
const FREE_ELEMENTS: usize = 1 << 24;
const MAX_EXPANSION: usize = 1 << 10;

fn constant(n: &Node) -> Result<Tensor> {
    let ((graph, node), value, ty) = (n.site.source(), n.attr::<Tensor>("value")?, n.declared()?);
    let Some(sparsity) = notes(graph, graph[node].results()[0]).remove("sparsity") else {
        // Text may give quantized numbers as signless integers, which are read as signed.
        return Ok(ty
            .quantization()
            .filter(|_| value.dtype().is_integer())
            .map_or(value.clone(), |own| value.cast(own.storage)));
    };
    let shape = ty.static_shape().filter(|shape| {
        Tensor::size_of(DType::U8, shape).is_some_and(|count| count <= FREE_ELEMENTS + MAX_EXPANSION * value.len())
    });
    let dense =
        densify(&value, &shape.ok_or_else(|| error!("a sparse tensor cannot be {ty}"))?, &sparsity.read("sparsity")?);
    dense.ok_or_else(|| error!("its sparse layout is damaged"))
}

/// The stored elements are the leaves of a tree, which has a level for each axis and then for each axis of a block.
fn densify(stored: &Tensor, shape: &[usize], sparsity: &Attrs) -> Option<Tensor> {
    let [order, blocked] = ["traversal_order", "block_map"].map(|name| sparsity.get::<Vec<usize>>(name).ok());
    let (order, blocked, levels) = (order?, blocked?, sparsity.get::<Vec<Attrs>>("dim_metadata").ok()?);
    (order.len() == levels.len() && order.len() == shape.len() + blocked.len()).then_some(())?;
    let mut sizes = shape.to_vec();
    let mut strides = Vec::from_iter((0..shape.len()).map(|axis| shape[axis + 1..].iter().product::<usize>()));
    for axis in blocked {
        let size: usize = levels[order.iter().position(|&own| own == sizes.len())?].get("dense_size").ok()?;
        sizes.push(size);
        strides.push(*strides[..shape.len()].get(axis)?);
        (sizes[axis], strides[axis]) = (sizes[axis].checked_div(size)?, strides[axis].checked_mul(size)?);
    }
    let (count, mut places) = (shape.iter().product::<usize>(), vec![0]);
    for (&axis, level) in order.iter().zip(&levels) {
        let (size, stride) = (*sizes.get(axis).filter(|&&size| size <= count)?, strides[axis]);
        let numbers = |name| match level.get::<Attrs>(name).ok()?.remove("values")? {
            Attr::DenseArray(values) => Some(values.values::<u32>().into_owned()),
            _ => None,
        };
        let compressed = match level.get::<SmolStr>("format").ok()? == "DENSE" {
            true => None,
            false => Some((numbers("segments")?, numbers("indices")?)),
        };
        let mut next = Vec::new();
        for (parent, place) in places.into_iter().enumerate() {
            let children = match &compressed {
                Some((ends, indices)) => {
                    indices.get(*ends.get(parent)? as usize..*ends.get(parent + 1)? as usize)?.to_vec()
                }
                None => (0..size as u32).collect(),
            };
            (next.len() + children.len() <= count && children.iter().all(|&child| (child as usize) < size))
                .then_some(())?;
            next.extend(children.into_iter().map(|child| place + child as usize * stride));
        }
        places = next;
    }
    let (bytes, width) = (stored.to_bytes(), stored.dtype().size());
    let mut dense = vec![0; count * width];
    for (index, place) in places.into_iter().enumerate() {
        dense.get_mut(place * width..)?.get_mut(..width)?.copy_from_slice(bytes.get(index * width..)?.get(..width)?);
    }
    Tensor::from_bytes(stored.dtype(), shape, dense.into())
}

lifts!(match op {
    pseudo_const | pseudo_qconst => |n, []| n.b.constant(constant(n)?),
    densify => |_, [x]| x,
    no_value => |n, []| opaque(n.b, NO_VALUE, Attrs::default(), &[], vec![NONE], false)?,
});
