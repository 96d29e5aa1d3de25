//! The dialects that compute shapes around StableHLO: `arith`, `shape` and `tensor`. A scalar is a tensor of rank 0.

use litemill_ir::broadcast_shapes;
use litemill_ir::recipes::numbers::remainder;

use super::control::token;
use super::prelude::*;

fn sizes<'b>(n: &Node<'_, 'b>, sizes: &[Dim]) -> Val<'b> {
    n.b.dims_as(sizes, &[sizes.len()], DType::I64)
}

fn broadcast(shapes: &[Val]) -> Result<Vec<Dim>> {
    shapes.iter().try_fold(Vec::new(), |all, shape| broadcast_shapes(&all, &shape.to_sizes()))
}

fn comparison(n: &Node) -> Result<Compare> {
    use Compare::*;
    let signed = [Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual];
    signed
        .get(n.attr::<usize>("predicate")?)
        .copied()
        .ok_or_else(|| error!(Unsupported: "only signed comparisons are supported"))
}

lifts!(match op {
    constant => |n, []| super::layout::constant(n)?,
    addi | addf | add => |_, [a, b]| a + b,
    subi | subf => |_, [a, b]| a - b,
    muli | mulf | mul => |_, [a, b]| a * b,
    divsi | divf => |_, [a, b]| a / b,
    floordivsi => |_, [a, b]| a.floor_div(b),
    remsi => |_, [a, b]| remainder(a, b),
    maxsi => |_, [a, b]| a.maximum(b),
    minsi => |_, [a, b]| a.minimum(b),
    andi => |_, [a, b]| a & b,
    ori => |_, [a, b]| a | b,
    cmpi => |n, [a, b]| a.binary(comparison(n)?, b),
    select => |_, [condition, a, b]| condition.select(a, b),
    index_cast | extsi | trunci | sitofp | fptosi | extf | truncf => |n, [x]| x.cast(n.dtype(0)?),
    cast | to_extent_tensor | from_extent_tensor | size_to_index | index_to_size | sharding_constraint | reshard =>
        |_, [x]| x,
    unrealized_conversion_cast =>
        |n, [x]| n.dtype(0).map_or(x, |dtype| if x.dtype().is_index() { x.cast(dtype) } else { x }),

    shape_of => |n, [x]| sizes(n, &x.shape()),
    const_shape => |n, []| n.b.constant(n.attr("shape")?),
    broadcast => |n, [ref shapes @ ..]| sizes(n, &broadcast(shapes)?),
    num_elements => |_, [shape]| shape.reduce_all(Reduction::Product),
    dim => |n, [x, axis]| n.b.dims_as(&[x.dim(x.axis(axis.to_int("the axis")?)?)], &[], DType::I64),
    extract | get_extent => |_, [x, ref indices @ ..]| indices.iter().fold(x, |x, index| x.pick(0, index.to_dim())),
    from_elements => |n, [ref elements @ ..]| n.b.stack(elements, 0).reshape(&n.shape(0)?),

    // The ops that a constraint guards check their shapes themselves.
    cstr_broadcastable => |n, [ref shapes @ ..]| broadcast(shapes).map(|_| token(n.b))?,
    cstr_eq | cstr_require | const_witness | assuming_all => |n, [..]| token(n.b),
    assuming => |n, [_]| n.site.region(0, &[])?,
});
