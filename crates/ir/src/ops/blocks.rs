//! Moving blocks of space into the batch and back, which is how TensorFlow dilates a convolution.

use super::prelude::*;

op! {
    /// `space_to_batch(x, padding)` pads the axes after the first, then deals each `block` of them out over the batch.
    SpaceToBatch = "mill.space_to_batch" { block: Vec<usize> }
}

op! {
    /// `batch_to_space(x, crops)` undoes [`SpaceToBatch`].
    BatchToSpace = "mill.batch_to_space" { block: Vec<usize> }
}

/// Checks the operands, and gives the first with the total amount at the two ends of each spatial axis.
fn operands<'a>(cx: &Infer<'a>, block: &[usize]) -> Result<(Ranked<'a>, Vec<Dim>)> {
    let [x, _] = cx.tensors()?;
    let amounts = cx.sizes(1)?;
    let valid = x.rank() > block.len() && amounts.len() == 2 * block.len() && !block.contains(&0);
    ensure!(valid, "the block {block:?} and the amounts {amounts:?} do not suit {}", x.ty());
    Ok((x, amounts.chunks(2).map(|pair| pair.iter().sum()).collect()))
}

fn divide(size: Dim, by: Dim) -> Result<Dim> {
    ensure!(size.floor_mod(&by).equals(0) != Some(false), "{size} is not a multiple of the block's size, {by}");
    Ok(size.floor_div(by))
}

/// From `[batch, outer 1, block 1, outer 2, block 2, ..., rest]` to `[blocks, batch, outers, rest]`.
fn blocks_first(spatial: usize, rank: usize) -> Vec<usize> {
    let (blocks, outers) = ((1..=spatial).map(|i| 2 * i), (1..=spatial).map(|i| 2 * i - 1));
    blocks.chain([0]).chain(outers).chain(2 * spatial + 1..rank + spatial).collect()
}

impl CoreOp for SpaceToBatch {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let (x, padding) = operands(cx, &self.block)?;
        let mut shape = x.shape.to_vec();
        for (i, &block) in self.block.iter().enumerate() {
            shape[0] = &shape[0] * block;
            shape[i + 1] = divide(&shape[i + 1] + &padding[i], block.into())?;
        }
        x.result(shape)
    }

    fn decompose<'b>(&self, x: &[Val<'b>]) -> Decomposed<'b> {
        let (spatial, rank) = (self.block.len(), x[0].rank());
        let mut amounts = vec![Dim::ZERO; 2 * rank];
        amounts.splice(2..2 + 2 * spatial, x[1].to_sizes());
        let padded = x[0].pad(&amounts, 0);
        let (mut shape, mut split) = (padded.shape().to_vec(), vec![padded.dim(0)]);
        for (i, &block) in self.block.iter().enumerate() {
            shape[0] = &shape[0] * block;
            shape[i + 1] = shape[i + 1].floor_div(block);
            split.extend([shape[i + 1].clone(), block.into()]);
        }
        split.extend_from_slice(&shape[spatial + 1..]);
        one(padded.reshape(&split).transpose(&blocks_first(spatial, rank)).reshape(&shape))
    }
}

impl CoreOp for BatchToSpace {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let (x, crops) = operands(cx, &self.block)?;
        let mut shape = x.shape.to_vec();
        shape[0] = divide(shape[0].clone(), self.block.iter().product())?;
        for (i, &block) in self.block.iter().enumerate() {
            shape[i + 1] = &shape[i + 1] * block - &crops[i];
        }
        x.result(shape)
    }

    fn decompose<'b>(&self, x: &[Val<'b>]) -> Decomposed<'b> {
        let (spatial, mut shape, crops) = (self.block.len(), x[0].shape().to_vec(), x[1].to_sizes());
        shape[0] = shape[0].floor_div(self.block.iter().product::<Dim>());
        let split: Vec<Dim> = self.block.iter().map(Dim::from).chain(shape.iter().cloned()).collect();
        let interleave = super::Transpose { perm: blocks_first(spatial, shape.len()) }.inverse();
        let (mut starts, mut sizes) = (vec![Dim::ZERO; shape.len()], shape.clone());
        for (i, &block) in self.block.iter().enumerate() {
            shape[i + 1] = &shape[i + 1] * block;
            starts[i + 1] = crops[2 * i].clone();
            sizes[i + 1] = &shape[i + 1] - &crops[2 * i] - &crops[2 * i + 1];
        }
        one(x[0].reshape(&split).transpose(&interleave).reshape(&shape).slice(&starts, &sizes))
    }
}
