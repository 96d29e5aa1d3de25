//! Small dense linear algebra, on matrices in the last two axes.

use super::complex::conjugate;
use super::prelude::*;

/// The axes before the last two, and those two.
pub fn matrix_shape(x: Val) -> Result<(Vec<Dim>, [Dim; 2])> {
    let shape = x.shape();
    let (batch, sides) = shape.split_last_chunk().ok_or_else(|| error!("{} is not a matrix", x.ty()))?;
    Ok((batch.to_vec(), sides.clone()))
}

/// The row and the column of each element, ready to broadcast.
pub fn grid<'b>(b: &'b Builder, [rows, columns]: &[Dim; 2]) -> [Val<'b>; 2] {
    [b.iota(rows, DType::I32).expand(1), b.iota(columns, DType::I32)]
}

/// Gauss–Jordan elimination with row swaps. Gives the solution of `a x = b`, and the pivots, each negated by a swap.
pub fn eliminate<'b>(a: Val<'b>, rhs: Val<'b>) -> Result<[Val<'b>; 2]> {
    let (b, (batch, [size, _])) = (a.builder(), matrix_shape(a)?);
    let (count, width) = (batch.iter().product::<Dim>(), matrix_shape(rhs)?.1[1].clone());
    let both = b.concat(&[a.reshape(&dims![&count, &size, &size]), rhs.reshape(&dims![&count, &size, &width])], 2);
    let rows = b.iota(&size, DType::I32);
    let step = |k: Val<'b>, state: &[Val<'b>]| {
        let (swapped, best) = swap_in_pivot(state[0], k);
        let pivot = swapped.gather(k, 1).gather(k, 1).expand(1);
        let unit = (swapped.gather(k, 1) / pivot.not_equal(0).select(pivot, 1)).expand(1);
        let cleared = rows.equal(k).expand(1).select(unit, swapped - swapped.gather(k, 2).expand(2) * unit);
        Ok(vec![cleared, rows.equal(k).select(best.equal(k).select(pivot, -pivot), state[1])])
    };
    let end = b.for_loop(b.dim(&size), &[both, b.zeros(a.dtype(), &dims![count, &size])], step)?;
    Ok([end[0].narrow(2, &size, width).reshape(&rhs.shape()), end[1].reshape(&[batch, vec![size]].concat())])
}

/// The lower factor, from the lower half of `a`.
pub fn cholesky<'b>(a: Val<'b>) -> Result<Val<'b>> {
    let (b, last, (_, [size, _])) = (a.builder(), a.axis(-1)?, matrix_shape(a)?);
    let rows = b.iota(&size, DType::I32);
    let step = |k: Val<'b>, state: &[Val<'b>]| {
        let known = conjugate(state[0].gather(k, last - 1)).expand(last - 1);
        let rest = a.gather(k, last) - (state[0] * known).sum(&[last]);
        let column = rows.greater_equal(k).select(rest * rest.gather(k, last - 1).rsqrt().expand(last - 1), 0);
        Ok(vec![rows.equal(k).select(column.expand(last), state[0])])
    };
    Ok(b.for_loop(b.dim(size), &[a.full_like(0)], step)?[0])
}

/// Solves `a x = rhs` by substitution. Only one half of `a` is read, and with `unit` not even its diagonal.
pub fn solve_triangular<'b>(a: Val<'b>, rhs: Val<'b>, lower: bool, unit: bool) -> Result<Val<'b>> {
    let (b, (batch, [size, _]), (own, sides)) = (a.builder(), matrix_shape(a)?, matrix_shape(rhs)?);
    let rhs = rhs.broadcast(&[&broadcast_shapes(&batch, &own)?[..], &sides].concat());
    let (a, last, rows) = (a.raise_to(rhs.rank()), rhs.axis(-1)?, b.iota(&size, DType::I32).expand(1));
    let step = |count: Val<'b>, state: &[Val<'b>]| {
        let k = if lower { count } else { -count + (&size - 1) };
        let (column, row) = (a.gather(k.expand(0), last), state[0].gather(k.expand(0), last - 1));
        let solved = if unit { row } else { row / column.gather(k.expand(0), last - 1) };
        let is_open = if lower { rows.greater(k) } else { rows.less(k) };
        Ok(vec![is_open.select(state[0] - column * solved, rows.equal(k).select(solved, state[0]))])
    };
    Ok(b.for_loop(b.dim(&size), &[rhs], step)?[0])
}

/// Both factors of `P a = L U` in one matrix, and for each step the int32 row that was swapped into its place.
pub fn lu<'b>(a: Val<'b>) -> Result<[Val<'b>; 2]> {
    let (b, (batch, [height, width])) = (a.builder(), matrix_shape(a)?);
    let (count, steps) = (batch.iter().product::<Dim>(), height.smaller(&width));
    let [rows, columns] = [&height, &width].map(|size| b.iota(size, DType::I32));
    let step = |k: Val<'b>, state: &[Val<'b>]| {
        let (swapped, best) = swap_in_pivot(state[0], k);
        let (row, column) = (swapped.gather(k.expand(0), 1), swapped.gather(k.expand(0), 2));
        let pivot = row.gather(k.expand(0), 2);
        let factors = column / pivot.not_equal(0).select(pivot, 1);
        let below = columns.equal(k).select(factors, columns.less(k).select(swapped, swapped - factors * row));
        let swaps = b.iota(&steps, DType::I32).equal(k).select(best, state[1]);
        Ok(vec![rows.greater(k).expand(1).select(below, swapped), swaps])
    };
    let initial = [a.reshape(&dims![&count, height, width]), b.zeros(DType::I32, &dims![&count, &steps])];
    let end = b.for_loop(b.dim(&steps), &initial, step)?;
    Ok([end[0].reshape(&a.shape()), end[1].reshape(&[batch, vec![steps]].concat())])
}

/// In each of a stack of matrices, swaps row `k` with the one from there on whose element `k` is largest, and gives that.
fn swap_in_pivot<'b>(stack: Val<'b>, k: Val<'b>) -> (Val<'b>, Val<'b>) {
    let rows = stack.builder().iota(stack.dim(1), DType::I32);
    let best = rows
        .greater_equal(k)
        .select(stack.gather(k, 2).abs(), -1)
        .apply(ArgReduce { largest: true, axis: 1 })
        .expand(1);
    let order = rows.equal(k).select(best, rows.equal(best).select(k, rows));
    (stack.binary(Gather { axis: 1, batch_dims: 1 }, order), best)
}
