//! Operations that give another view of the same bytes. Arguments must suit the shape.

use std::sync::Arc;

use crate::kernels::zip;
use crate::strides::{self, Sizes};
use crate::tensor::{Parts, View};
use crate::{DType, Tensor};

/// Rows that a piece is cut in multiples of, so that a transposing copy reads whole cache lines.
const PIECE_ROWS: usize = 64;

impl Tensor {
    fn try_review(&self, shape: &[usize], change: impl Fn(&mut View) -> Option<()>) -> Option<Tensor> {
        let mut parts = Parts { shape: shape.into(), ..Parts::clone(&self.0) };
        std::iter::once(&mut parts.data).chain(&mut parts.scale).try_for_each(change)?;
        Some(Tensor(Arc::new(parts)))
    }

    fn review(&self, shape: &[usize], change: impl Fn(&mut View)) -> Tensor {
        let mut parts = Parts { shape: shape.into(), ..Parts::clone(&self.0) };
        std::iter::once(&mut parts.data).chain(&mut parts.scale).for_each(change);
        Tensor(Arc::new(parts))
    }

    /// Copies only if no strides can show the new shape.
    pub fn reshape(&self, shape: &[usize]) -> Tensor {
        self.reshape_in_place(shape)
            .unwrap_or_else(|| Tensor::wrap(self.dtype(), shape, self.to_bytes(), self.0.pool.clone()))
    }

    pub fn reshape_in_place(&self, shape: &[usize]) -> Option<Tensor> {
        assert_eq!(self.len(), shape.iter().product::<usize>(), "a reshape keeps the number of elements");
        self.try_review(shape, |view| {
            view.strides = strides::reshaped(self.shape(), &view.strides, shape)?;
            Some(())
        })
    }

    /// Axis `i` of the result is axis `perm[i]` of this tensor.
    pub fn transpose(&self, perm: &[usize]) -> Tensor {
        let shape: Sizes = perm.iter().map(|&axis| self.shape()[axis]).collect();
        self.review(&shape, |view| view.strides = perm.iter().map(|&axis| view.strides[axis]).collect())
    }

    /// Repeats axes of size 1 and adds leading ones, as NumPy does.
    pub fn broadcast(&self, shape: &[usize]) -> Tensor {
        if shape == self.shape() {
            return self.clone();
        }
        let added = shape.len() - self.rank();
        self.review(shape, |view| {
            let own = view.strides.iter().zip(self.shape()).map(|(&stride, &size)| if size == 1 { 0 } else { stride });
            view.strides = std::iter::repeat_n(0, added).chain(own).collect();
        })
    }

    /// Undoes broadcasting: each axis that only repeats gets size 1.
    pub fn compact(&self) -> Tensor {
        let Parts { shape, data, scale, .. } = &*self.0;
        let repeats = |axis: usize| std::iter::once(data).chain(scale).all(|view| view.strides[axis] == 0);
        let stored: Sizes = (0..shape.len()).map(|i| if repeats(i) { shape[i].min(1) } else { shape[i] }).collect();
        if stored == *shape { self.clone() } else { self.review(&stored, |_| ()) }
    }

    /// `count` positions along `axis`, `step` apart, from `start` on.
    pub fn slice(&self, axis: usize, start: usize, count: usize, step: isize) -> Tensor {
        let mut shape = Sizes::from(self.shape());
        shape[axis] = count;
        self.review(&shape, |view| {
            view.offset = strides::step(view.offset, start, view.strides[axis]);
            view.strides[axis] *= if count > 1 { step } else { 1 };
        })
    }

    pub fn reverse(&self, axis: usize) -> Tensor {
        let size = self.shape()[axis];
        self.slice(axis, size.saturating_sub(1), size, -1)
    }

    /// Multiplies by a smaller float32 tensor that broadcasts to this one, when the bytes are asked for.
    pub fn scale(&self, factor: &Tensor) -> Tensor {
        assert!(self.dtype() == DType::F32 && factor.dtype() == DType::F32, "only float32 can be scaled");
        let pending = self.0.scale.clone().map(|data| Parts { data, scale: None, ..Parts::clone(&self.0) });
        let factor = match pending {
            Some(pending) => zip(&Tensor(Arc::new(pending)).compact(), factor, |a: f32, b: f32| a * b),
            None => Tensor::new(factor.shape(), factor.values::<f32>().into_owned()),
        };
        let scale = Some(factor.broadcast(self.shape()).0.data.clone());
        Tensor(Arc::new(Parts { scale, ..Parts::clone(&self.0) }))
    }

    /// Cuts the tensor into views of about `bytes` each, whose bytes in order are its own.
    pub fn pieces(&self, bytes: usize) -> Vec<Tensor> {
        let axis = self.shape().iter().position(|&size| size > 1);
        let Some(axis) = axis.filter(|_| self.byte_len() > bytes) else { return vec![self.clone()] };
        let size = self.shape()[axis];
        let fitting = bytes / (self.byte_len() / size);
        let rows = if fitting == 0 { 1 } else { (fitting / PIECE_ROWS).max(1) * PIECE_ROWS };
        let cuts = (0..size).step_by(rows).map(|start| self.slice(axis, start, rows.min(size - start), 1));
        if fitting == 0 { cuts.flat_map(|row| row.pieces(bytes)).collect() } else { cuts.collect() }
    }
}
