//! Ops that combine the elements along axes.

use super::prelude::*;

crate::keywords! {
    /// How several elements become one. On booleans, `Max` is "any" and `Min` is "all".
    pub enum Reduction {
        Sum = "sum",
        Mean = "mean",
        Product = "product",
        Max = "max",
        Min = "min",
        /// The last one wins: for a scatter that overwrites.
        Last = "last",
    }
}

impl Reduction {
    pub(super) fn accepts(self, dtype: DType) -> bool {
        match self {
            Reduction::Sum | Reduction::Mean | Reduction::Product => is_number(dtype),
            Reduction::Max | Reduction::Min => is_ordered(dtype),
            Reduction::Last => true,
        }
    }

    /// The result for no elements, which changes no other.
    pub fn identity(self, dtype: DType) -> Scalar {
        match self {
            Reduction::Sum | Reduction::Mean | Reduction::Last => Scalar::Int(0),
            Reduction::Product => Scalar::Int(1),
            Reduction::Max => Scalar::lowest(dtype),
            Reduction::Min => Scalar::highest(dtype),
        }
    }

    pub(super) fn step<T: Number>(self, so_far: T, next: T) -> T {
        match self {
            Reduction::Sum | Reduction::Mean => so_far.plus(next),
            Reduction::Product => so_far.times(next),
            Reduction::Max => so_far.larger(next),
            Reduction::Min => so_far.smaller(next),
            Reduction::Last => next,
        }
    }

    pub(super) fn finish<T: Number>(self, total: T, count: usize) -> T {
        if self == Reduction::Mean { total.over(Scalar::UInt(count as u64).to()) } else { total }
    }
}

op! {
    Reduce = "mill.reduce" {
        kind: Reduction,
        axes: Vec<usize>,
        /// Whether the axes stay, with size 1.
        keep_dims: bool,
    }
}

impl CoreOp for Reduce {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        ensure!(self.kind != Reduction::Last, "to reduce to the last element, take a slice");
        x.require(|dtype| self.kind.accepts(dtype))?.require_axes(&self.axes)?;
        let kept = |(axis, size): (usize, &Dim)| match self.axes.contains(&axis) {
            true => self.keep_dims.then_some(Dim::ONE),
            false => Some(size.clone()),
        };
        x.result(x.shape.iter().enumerate().filter_map(kept))
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        let (kind, dtype) = (self.kind, x[0].dtype());
        let (x, axes, identity) = (&x[0], &self.axes[..], kind.identity(dtype));
        // Long sums lose too much in float32.
        let wide = if dtype.is_float() { DType::F64 } else { dtype };
        let mut reduced = match (kind, dtype) {
            (Reduction::Sum | Reduction::Mean, DType::F32) => kernels::fold::<f32, _>(x, axes, 0.0, f64::plus),
            (Reduction::Max, DType::F32) => kernels::fold::<f32, _>(x, axes, identity.to(), f32::larger),
            _ => with_number!(wide, T => kernels::fold::<T, T>(x, axes, identity.to(), |a, b| kind.step(a, b))),
        };
        if kind == Reduction::Mean {
            let count = axes.iter().map(|&axis| x.shape()[axis]).product();
            reduced = with_number!(wide, T => kernels::map(&reduced, |total: T| kind.finish(total, count)));
        }
        one(reduced.cast(dtype).reshape(shape))
    }

    fn is_identity_if_type_is_kept(&self) -> bool {
        true
    }
}

op! {
    /// The int32 position of the first largest, or smallest, element along an axis.
    ArgReduce = "mill.arg_reduce" { largest: bool, axis: usize }
}

impl CoreOp for ArgReduce {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        let mut shape = x.require(is_ordered)?.require_axes(&[self.axis])?.shape.to_vec();
        ensure!(shape.remove(self.axis) != Dim::ZERO, Unsupported: "axis {} of {} is empty", self.axis, x.ty());
        Ok(vec![Type::tensor(DType::I32, shape)])
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        one(with_number!(x[0].dtype(), T => kernels::reduce(&x[0], &[self.axis], |lane: &[T]| {
            let beats = |a: T, b: T| if self.largest { b.less(a) } else { a.less(b) };
            (0..lane.len()).fold(0, |best, i| if beats(lane[i], lane[best]) { i } else { best }) as i32
        })))
    }
}

op! {
    /// Running sums along an axis. An exclusive one leaves out each element's own.
    CumSum = "mill.cumsum" { axis: usize, exclusive: bool, reverse: bool }
}

impl CoreOp for CumSum {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        x.require(is_number)?.require_axes(&[self.axis])?.result(x.shape)
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        let turn = |x: &Tensor| if self.reverse { x.reverse(self.axis) } else { x.clone() };
        let sums = with_number!(x[0].dtype(), T => {
            kernels::map_lanes(&turn(&x[0]), self.axis, shape[self.axis], |lane: &[T], out| {
                out.extend(lane.iter().scan(T::ZERO, |sum, &x| {
                    let before = std::mem::replace(sum, sum.plus(x));
                    Some(if self.exclusive { before } else { *sum })
                }));
            })
        });
        one(turn(&sums).cast(x[0].dtype()))
    }
}
