//! Matrix products.

use super::elementwise::{broadcast_shape, walk_both};
use crate::{Number, Tensor};

/// `[..., m, k]` times `[..., k, n]`, broadcasting the leading axes.
pub fn matmul<T: Number>(a: &Tensor, b: &Tensor) -> Tensor {
    let (Some((batch_a, &[m, k])), Some((batch_b, &[_, n]))) =
        (a.shape().split_last_chunk(), b.shape().split_last_chunk())
    else {
        unreachable!("the operands of a matrix product have two axes or more")
    };
    let batch = broadcast_shape(batch_a, batch_b);
    let (left, right) = (a.values::<T>(), b.values::<T>());
    let mut out = Vec::new();
    walk_both(batch_a, batch_b, &batch).for_each([0, 0], |[i, j]| {
        for row in 0..m {
            let start = out.len();
            out.resize(start + n, T::ZERO);
            for inner in 0..k {
                add_scaled(&mut out[start..], left[(i * m + row) * k + inner], &right[(j * k + inner) * n..]);
            }
        }
    });
    Tensor::new(&[&batch[..], &[m, n]].concat(), out)
}

#[inline]
pub(super) fn add_scaled<T: Number>(sums: &mut [T], factor: T, row: &[T]) {
    for (sum, &x) in sums.iter_mut().zip(row) {
        *sum = sum.plus(factor.times(x));
    }
}
