//! Matrix products and Einstein sums.

use litemill_ir::recipes::complex::conjugate;
use litemill_ir::recipes::einsum::einsum;
use smol_str::SmolStr;

use super::prelude::*;

lifts!(match op {
    MatMul | SparseMatMul => |n, [a, b]| {
        let [a, b] = [a, b].map(|x| x.dims::<2>().and_then(|_| Ok(x.cast(n.dtype(0)?))));
        a?.binary(MatMul { transpose_a: n.flag("transpose_a")?, transpose_b: n.flag("transpose_b")? }, b?)
    },
    BatchMatMul | BatchMatMulV2 | BatchMatMulV3 => |n, [a, b]| {
        let (transpose_a, transpose_b, dtype) = (n.flag("adj_x")?, n.flag("adj_y")?, n.dtype(0)?);
        let [a, b] = [(a, transpose_a), (b, transpose_b)].map(|(x, adjoint)| if adjoint { conjugate(x) } else { x });
        a.cast(dtype).binary(MatMul { transpose_a, transpose_b }, b.cast(dtype))
    },
    Einsum | XlaEinsum => |n, [ref operands @ ..]| einsum(&n.attr::<SmolStr>("equation")?, operands)?,
});
