//! Ops that rearrange elements in a regular way.

use super::prelude::*;

op! {
    /// `reshape(x, shape)`. One size may be -1: whatever keeps the number of elements.
    Reshape = "mill.reshape"
}

impl CoreOp for Reshape {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x, _] = cx.tensors()?;
        let wanted = cx.integers(1)?;
        let mismatch = || error!("cannot reshape {:?} to {wanted:?}", x.shape);
        let count: Dim = x.shape.iter().product();
        let open = wanted.iter().position(|size| *size == Dim::Const(-1));
        let fixed = || wanted.iter().enumerate().filter(|&(axis, _)| Some(axis) != open).map(|(_, size)| size);
        ensure!(fixed().all(|size| size.bounds().1 >= 0), "{}", mismatch());

        // Beside a -1, the other sizes are what they say. Otherwise any that may be negative may be the -1.
        let mut shape = if open.is_some() { wanted.clone() } else { wanted.iter().map(size_or_unknown).collect() };
        let open = open.or_else(|| shape.iter().position(|size| *size == Dim::Unknown));
        let Some(open) = open else {
            ensure!(count.equals(shape.iter().product::<Dim>()) != Some(false), "{}", mismatch());
            return x.result(shape);
        };
        shape[open] = Dim::ONE;
        let rest: Dim = shape.iter().product();
        shape[open] = match count.exact_div(&rest) {
            Some(size) => size,
            None if rest == Dim::ZERO && wanted[open] == Dim::Const(-1) => {
                // As in TensorFlow, the empty axes on both sides are left out of the count.
                let filled = |shape: &[Dim]| shape.iter().filter(|&size| *size != Dim::ZERO).product::<Dim>();
                ensure!(count.equals(0) != Some(false), "{}", mismatch());
                filled(x.shape).floor_div(filled(&shape))
            }
            None if count.as_const().is_some() && rest.as_size().is_some_and(|rest| rest > 0) => return Err(mismatch()),
            None if rest.as_const().is_some() => count.floor_div(rest),
            None => Dim::Unknown,
        };
        x.result(shape)
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        one(x[0].reshape(shape))
    }

    fn moved(&self, _: usize) -> Range<usize> {
        0..1
    }

    fn is_identity_if_type_is_kept(&self) -> bool {
        true
    }
}

fn size_or_unknown(size: &Dim) -> Dim {
    if size.is_size() { size.clone() } else { Dim::Unknown }
}

op! {
    /// `broadcast(x, shape)` repeats axes of size 1 and adds leading ones.
    Broadcast = "mill.broadcast"
}

impl CoreOp for Broadcast {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x, _] = cx.tensors()?;
        let shape = cx.sizes(1)?;
        let fits = |(from, to): (&Dim, &Dim)| from.equals(to) != Some(false) || from.equals(1) != Some(false);
        let valid = x.rank() <= shape.len() && x.shape.iter().rev().zip(shape.iter().rev()).all(fits);
        ensure!(valid, "cannot broadcast {:?} to {shape:?}", x.shape);
        x.result(shape)
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        one(x[0].broadcast(shape))
    }

    fn moved(&self, _: usize) -> Range<usize> {
        0..1
    }

    fn is_identity_if_type_is_kept(&self) -> bool {
        true
    }
}

op! {
    /// Axis `i` of the result is axis `perm[i]` of the operand.
    Transpose = "mill.transpose" { perm: Vec<usize> }
}

impl Transpose {
    pub fn inverse(&self) -> Vec<usize> {
        let mut inverse: Vec<usize> = (0..self.perm.len()).collect();
        inverse.sort_by_key(|&axis| self.perm[axis]);
        inverse
    }
}

impl CoreOp for Transpose {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        x.require_rank(self.perm.len())?.require_axes(&self.perm)?.result(self.perm.iter().map(|&axis| &x.shape[axis]))
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        one(x[0].transpose(&self.perm))
    }

    fn moved(&self, _: usize) -> Range<usize> {
        0..1
    }

    fn is_identity_if_type_is_kept(&self) -> bool {
        self.perm.is_sorted()
    }
}

op! {
    /// `slice(x, starts, sizes)` takes, on each axis, `size` elements from `start` on, `step` apart.
    Slice = "mill.slice" { steps: Vec<usize> }
}

impl CoreOp for Slice {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x, _, _] = cx.tensors()?;
        let (starts, sizes) = (cx.integers(1)?, cx.sizes(2)?);
        let ranks = [starts.len(), sizes.len(), self.steps.len()];
        ensure!(ranks == [x.rank(); 3], "a slice of {} needs a start, a size and a step for each axis", x.ty());
        for (axis, &step) in self.steps.iter().enumerate() {
            let (start, size, whole) = (&starts[axis], &sizes[axis], &x.shape[axis]);
            let end = if *size == Dim::ZERO { start.clone() } else { start + (size - 1) * step + 1 };
            let inside = step > 0 && start.bounds().1 >= 0 && end.at_most(whole) != Some(false);
            ensure!(inside, "{size} elements from {start} on, {step} apart, do not fit an axis of size {whole}");
        }
        x.result(sizes)
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        let starts = x[1].values::<i64>();
        let cut =
            |part: Tensor, axis: usize| part.slice(axis, starts[axis] as usize, shape[axis], self.steps[axis] as isize);
        one((0..shape.len()).fold(x[0].clone(), cut))
    }

    fn moved(&self, _: usize) -> Range<usize> {
        0..1
    }

    fn is_identity_if_type_is_kept(&self) -> bool {
        true
    }
}

op! {
    Concat = "mill.concat" { axis: usize }
}

impl CoreOp for Concat {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let parts = cx.all_tensors()?;
        let first =
            parts.first().ok_or_else(|| error!("there is nothing to concatenate"))?.require_axes(&[self.axis])?;
        let mut shape = first.shape.to_vec();
        for part in &parts[1..] {
            part.require_dtype_of(first)?.require_rank(first.rank())?;
            for (axis, size) in part.shape.iter().enumerate() {
                shape[axis] = match axis == self.axis {
                    true => &shape[axis] + size,
                    false => cx.unify(&shape[axis], size, "the other axes of concatenated tensors")?,
                };
            }
        }
        first.result(shape)
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        one(kernels::concat(x, self.axis))
    }

    fn moved(&self, count: usize) -> Range<usize> {
        0..count
    }

    fn is_identity_if_type_is_kept(&self) -> bool {
        true
    }
}

op! {
    /// `pad(x, value, amounts)`, where `amounts` has a row `[before, after]` for each axis.
    Pad = "mill.pad"
}

impl CoreOp for Pad {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x, value, _] = cx.tensors()?;
        value.require_dtype_of(x)?.require_rank(0)?;
        let amounts = cx.sizes(2)?;
        ensure!(amounts.len() == 2 * x.rank(), "padding {} takes two amounts for each axis, not {amounts:?}", x.ty());
        x.result(x.shape.iter().zip(amounts.chunks(2)).map(|(size, pair)| size + &pair[0] + &pair[1]))
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        one(kernels::pad(&x[0], &x[1], x[2].values::<i64>().as_chunks().0.iter().map(|pair| pair.map(|n| n as usize))))
    }

    fn moved(&self, _: usize) -> Range<usize> {
        0..2
    }

    fn is_identity_if_type_is_kept(&self) -> bool {
        true
    }
}

op! {
    Reverse = "mill.reverse" { axes: Vec<usize> }
}

impl CoreOp for Reverse {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        x.require_axes(&self.axes)?.result(x.shape)
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        one(self.axes.iter().fold(x[0].clone(), |x, &axis| x.reverse(axis)))
    }

    fn moved(&self, _: usize) -> Range<usize> {
        0..1
    }

    fn is_identity_if_type_is_kept(&self) -> bool {
        self.axes.is_empty()
    }
}
