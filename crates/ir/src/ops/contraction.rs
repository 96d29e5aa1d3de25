//! Matrix products.

use super::prelude::*;

op! {
    /// Multiplies the matrices in the last two axes, after transposing those that it is told to. Other axes broadcast.
    MatMul = "mill.matmul" { transpose_a: bool, transpose_b: bool }
}

impl MatMul {
    pub const PLAIN: MatMul = MatMul { transpose_a: false, transpose_b: false };

    /// The permutation that swaps the last two of `rank` axes.
    pub fn swap_last(rank: usize) -> Vec<usize> {
        (0..rank.saturating_sub(2)).chain((rank.saturating_sub(2)..rank).rev()).collect()
    }

    pub(crate) fn finished(&self, x: &[Tensor], finish: &kernels::Finish) -> Tensor {
        let turn = |x: &Tensor, yes: bool| if yes { x.transpose(&MatMul::swap_last(x.rank())) } else { x.clone() };
        kernels::matmul(&turn(&x[0], self.transpose_a), &turn(&x[1], self.transpose_b), finish)
    }
}

impl CoreOp for MatMul {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [a, b] = cx.tensors()?;
        b.require_dtype_of(a)?.require(is_number)?;
        let (Some((batch_a, [a0, a1])), Some((batch_b, [b0, b1]))) =
            (a.shape.split_last_chunk(), b.shape.split_last_chunk())
        else {
            bail!("a matrix product needs two axes or more, but the operands are {:?} and {:?}", a.shape, b.shape)
        };
        let (rows, inner_a) = if self.transpose_a { (a1, a0) } else { (a0, a1) };
        let (inner_b, columns) = if self.transpose_b { (b1, b0) } else { (b0, b1) };
        cx.unify(inner_a, inner_b, "the inner sizes of a matrix product")?;
        a.result(broadcast_shapes(batch_a, batch_b)?.iter().chain([rows, columns]))
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        one(self.finished(x, &kernels::Finish::default()))
    }
}
