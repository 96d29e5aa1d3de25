//! Rearranging values, in the notation of NumPy.

use litemill_tensor::DType;

use super::{Builder, Operand, Val};
use crate::ops::{Broadcast, Concat, Gather, MatMul, Pad, Reshape, Reverse, Slice, Transpose};
use crate::{Dim, error};

impl<'b> Val<'b> {
    /// The shape after `change`, which is called only if `axis` is below `limit`.
    fn changed_shape(self, axis: usize, limit: usize, change: impl FnOnce(&mut Vec<Dim>)) -> Vec<Dim> {
        let mut shape = self.shape().to_vec();
        if axis < limit {
            change(&mut shape);
        } else {
            self.builder().fail(error!("{} has no axis {axis}", self.ty()));
        }
        shape
    }

    /// The shape with another size on one axis.
    pub fn shape_with(self, axis: usize, size: impl Into<Dim>) -> Vec<Dim> {
        self.changed_shape(axis, self.rank(), |shape| shape[axis] = size.into())
    }

    pub fn reshape(self, shape: &[Dim]) -> Val<'b> {
        if *self.shape() == *shape { self } else { self.binary(Reshape, self.builder().dims(shape)) }
    }

    pub fn flatten(self) -> Val<'b> {
        self.reshape(&[self.count()])
    }

    /// Adds an axis of size 1.
    pub fn expand(self, axis: usize) -> Val<'b> {
        self.reshape(&self.changed_shape(axis, self.rank() + 1, |shape| shape.insert(axis, Dim::ONE)))
    }

    /// Removes an axis of size 1.
    pub fn squeeze(self, axis: usize) -> Val<'b> {
        self.reshape(&self.changed_shape(axis, self.rank(), |shape| drop(shape.remove(axis))))
    }

    /// Adds leading axes of size 1 until there are `rank`.
    pub fn raise_to(self, rank: usize) -> Val<'b> {
        self.reshape(&[&vec![Dim::ONE; rank.saturating_sub(self.rank())][..], &self.shape()].concat())
    }

    /// Lays a vector along one of `rank` axes, ready to broadcast.
    pub fn along(self, axis: usize, rank: usize) -> Val<'b> {
        self.reshape(&Vec::from_iter((axis..rank).map(|i| if i == axis { self.count() } else { Dim::ONE })))
    }

    pub fn broadcast(self, shape: &[Dim]) -> Val<'b> {
        if *self.shape() == *shape { self } else { self.binary(Broadcast, self.builder().dims(shape)) }
    }

    pub fn transpose(self, perm: &[usize]) -> Val<'b> {
        self.apply(Transpose { perm: perm.to_vec() })
    }

    /// Swaps the last two axes, if told to.
    pub fn transposed_if(self, swap: bool) -> Val<'b> {
        if swap { self.transpose(&MatMul::swap_last(self.rank())) } else { self }
    }

    /// Moves one axis, keeping the order of the others.
    pub fn move_axis(self, from: usize, to: usize) -> Val<'b> {
        let mut perm: Vec<usize> = (0..self.rank()).filter(|&axis| axis != from).collect();
        perm.insert(to.min(perm.len()), from);
        self.transpose(&perm)
    }

    pub fn reverse(self, axes: &[usize]) -> Val<'b> {
        self.apply(Reverse { axes: axes.to_vec() })
    }

    pub fn strided_slice(self, starts: &[Dim], sizes: &[Dim], steps: &[usize]) -> Val<'b> {
        let b = self.builder();
        b.emit(Slice { steps: steps.to_vec() }, &[self, b.dims(starts), b.dims(sizes)])
    }

    pub fn slice(self, starts: &[Dim], sizes: &[Dim]) -> Val<'b> {
        self.strided_slice(starts, sizes, &vec![1; self.rank()])
    }

    /// Slices one axis.
    pub fn narrow(self, axis: usize, start: impl Into<Dim>, size: impl Into<Dim>) -> Val<'b> {
        let start = start.into();
        let starts: Vec<Dim> = (0..self.rank()).map(|i| if i == axis { start.clone() } else { Dim::ZERO }).collect();
        self.slice(&starts, &self.shape_with(axis, size))
    }

    /// Indexes one axis, which leaves the shape.
    pub fn pick(self, axis: usize, index: impl Into<Dim>) -> Val<'b> {
        self.narrow(axis, index, 1).squeeze(axis)
    }

    /// `amounts` holds what goes before and after the first axis, then the second, and so on.
    pub fn pad(self, amounts: &[Dim], value: impl Operand<'b>) -> Val<'b> {
        let amounts = self.builder().dims_as(amounts, &[amounts.len() / 2, 2], DType::I32);
        self.builder().emit(Pad, &[self, value.like(self), amounts])
    }

    pub fn pad_axis(
        self,
        axis: usize,
        before: impl Into<Dim>,
        after: impl Into<Dim>,
        value: impl Operand<'b>,
    ) -> Val<'b> {
        let pair = [before.into(), after.into()];
        self.pad(
            &Vec::from_iter((0..self.rank()).flat_map(|i| if i == axis { pair.clone() } else { [Dim::ZERO; 2] })),
            value,
        )
    }

    /// The same, but an amount that is negative crops.
    pub fn pad_or_crop(self, amounts: &[Dim], value: impl Operand<'b>) -> Val<'b> {
        let padded = self.pad(&Vec::from_iter(amounts.iter().map(|amount| amount.larger(0))), value);
        let sizes = Vec::from_iter(
            self.shape().iter().zip(amounts.chunks(2)).map(|(size, pair)| size + pair.iter().sum::<Dim>()),
        );
        padded.slice(&Vec::from_iter(amounts.iter().step_by(2).map(|before| (-before).larger(0))), &sizes)
    }

    /// Puts `step - 1` zeros between neighbours along an axis.
    pub fn spread(self, axis: usize, step: usize) -> Val<'b> {
        self.spread_with(axis, step, 0)
    }

    pub fn spread_with(self, axis: usize, step: impl Into<Dim>, value: impl Operand<'b>) -> Val<'b> {
        let step = step.into();
        if step.at_most(1) == Some(true) {
            return self;
        }
        let length = self.dim(axis) * &step;
        let spaced =
            self.expand(axis + 1).pad_axis(axis + 1, 0, &step - 1, value).reshape(&self.shape_with(axis, &length));
        spaced.narrow(axis, 0, (length - step + 1).larger(0))
    }

    pub fn gather(self, indices: Val<'b>, axis: usize) -> Val<'b> {
        self.binary(Gather { axis, batch_dims: 0 }, indices)
    }

    /// Repeats each axis as a whole.
    pub fn tile(self, times: &[Dim]) -> Val<'b> {
        let shape = self.shape();
        if times.len() != shape.len() {
            return self.builder().fail(error!("cannot tile {} by {times:?}", self.ty()));
        }
        let (mut from, mut to) = (Vec::new(), Vec::new());
        for (size, times) in shape.iter().zip(times) {
            if *times != Dim::ONE && *size != Dim::ONE {
                from.push(Dim::ONE);
                to.push(times.clone());
            }
            from.push(size.clone());
            to.push(if *size == Dim::ONE { times.clone() } else { size.clone() });
        }
        self.reshape(&from).broadcast(&to).reshape(&Vec::from_iter(shape.iter().zip(times).map(|(a, b)| a * b)))
    }
}

impl Builder {
    pub fn concat<'b>(&'b self, parts: &[Val<'b>], axis: usize) -> Val<'b> {
        self.emit(Concat { axis }, parts)
    }

    pub fn stack<'b>(&'b self, parts: &[Val<'b>], axis: usize) -> Val<'b> {
        self.concat(&Vec::from_iter(parts.iter().map(|part| part.expand(axis))), axis)
    }
}
