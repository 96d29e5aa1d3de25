//! Arithmetic on values, in the notation of NumPy.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use litemill_tensor::DType;

use super::{Builder, Val};
use crate::ops::{Binary, Cast, Clamp, Compare, Iota, MatMul, Reduce, Reduction, Select, Unary};
use crate::{Dim, Op, Real};

/// A value, or a number that takes its type from the value beside it.
pub trait Operand<'b> {
    fn like(self, other: Val<'b>) -> Val<'b>;
}

impl<'b> Operand<'b> for Val<'b> {
    fn like(self, _: Val<'b>) -> Val<'b> {
        self
    }
}

impl<'b> Operand<'b> for &Dim {
    fn like(self, other: Val<'b>) -> Val<'b> {
        other.builder().dims_as(std::slice::from_ref(self), &[], other.dtype())
    }
}

impl<'b> Operand<'b> for Dim {
    fn like(self, other: Val<'b>) -> Val<'b> {
        (&self).like(other)
    }
}

macro_rules! number_operands {
    ($($type:ty),*) => {$(
        impl<'b> Operand<'b> for $type {
            fn like(self, other: Val<'b>) -> Val<'b> {
                other.builder().scalar(other.dtype(), self)
            }
        }
    )*};
}

number_operands!(f64, i32, litemill_tensor::Scalar);

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'b, T: Operand<'b>> $trait<T> for Val<'b> {
            type Output = Val<'b>;
            fn $method(self, other: T) -> Val<'b> {
                self.binary(Binary::$op, other)
            }
        }

        impl<'b> $trait<Val<'b>> for f64 {
            type Output = Val<'b>;
            fn $method(self, other: Val<'b>) -> Val<'b> {
                self.like(other).binary(Binary::$op, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, BitAnd bitand And, BitOr bitor Or);

impl<'b> Neg for Val<'b> {
    type Output = Val<'b>;
    fn neg(self) -> Val<'b> {
        self.apply(Unary::Neg)
    }
}

impl<'b> Not for Val<'b> {
    type Output = Val<'b>;
    fn not(self) -> Val<'b> {
        self.apply(Unary::Not)
    }
}

macro_rules! methods {
    ($($unary:ident = $unary_op:expr),*; $($binary:ident = $binary_op:expr),*) => {
        impl<'b> Val<'b> {
            $(pub fn $unary(self) -> Val<'b> {
                self.apply($unary_op)
            })*

            $(pub fn $binary(self, other: impl Operand<'b>) -> Val<'b> {
                self.binary($binary_op, other)
            })*
        }
    };
}

methods! {
    abs = Unary::Abs, sign = Unary::Sign, square = Unary::Square, floor = Unary::Floor, ceil = Unary::Ceil,
    exp = Unary::Exp, log = Unary::Log, sqrt = Unary::Sqrt, rsqrt = Unary::Rsqrt, sin = Unary::Sin, cos = Unary::Cos,
    tanh = Unary::Tanh, sigmoid = Unary::Sigmoid;
    maximum = Binary::Max, minimum = Binary::Min, pow = Binary::Pow, floor_div = Binary::FloorDiv,
    floor_mod = Binary::FloorMod, equal = Compare::Equal, not_equal = Compare::NotEqual, less = Compare::Less,
    less_equal = Compare::LessEqual, greater = Compare::Greater, greater_equal = Compare::GreaterEqual
}

impl<'b> Val<'b> {
    /// Applies an op that has one operand.
    pub fn apply(self, op: impl Into<Op>) -> Val<'b> {
        self.builder().emit(op, &[self])
    }

    /// Applies an op that has two.
    pub fn binary(self, op: impl Into<Op>, other: impl Operand<'b>) -> Val<'b> {
        self.builder().emit(op, &[self, other.like(self)])
    }

    /// Chooses by this condition.
    pub fn select(self, if_true: Val<'b>, if_false: impl Operand<'b>) -> Val<'b> {
        self.builder().emit(Select, &[self, if_true, if_false.like(if_true)])
    }

    pub fn cast(self, to: DType) -> Val<'b> {
        self.apply(Cast { to })
    }

    pub fn clamp(self, low: f64, high: f64) -> Val<'b> {
        self.apply(Clamp { low: Real(low), high: Real(high) })
    }

    pub fn relu(self) -> Val<'b> {
        self.clamp(0.0, f64::INFINITY)
    }

    /// The coefficients start with the constant one.
    pub fn polynomial(self, coefficients: &[f64]) -> Val<'b> {
        let mut highest_first = coefficients.iter().rev();
        let leading = highest_first.next().map_or(0.0, |c| *c).like(self);
        highest_first.fold(leading, |sum, &coefficient| self * sum + coefficient)
    }

    pub fn reduce(self, kind: Reduction, axes: &[usize], keep_dims: bool) -> Val<'b> {
        let mut axes = axes.to_vec();
        axes.sort_unstable();
        self.apply(Reduce { kind, axes, keep_dims })
    }

    pub fn reduce_all(self, kind: Reduction) -> Val<'b> {
        self.reduce(kind, &Vec::from_iter(0..self.rank()), false)
    }

    pub fn sum(self, axes: &[usize]) -> Val<'b> {
        self.reduce(Reduction::Sum, axes, false)
    }

    pub fn matmul(self, other: Val<'b>) -> Val<'b> {
        self.binary(MatMul::PLAIN, other)
    }

    /// A tensor of this type and shape, filled with one number.
    pub fn full_like(self, value: impl Operand<'b>) -> Val<'b> {
        value.like(self).broadcast(&self.shape())
    }
}

impl Builder {
    /// `0, 1, ... count - 1`.
    pub fn iota(&self, count: impl Into<Dim>, dtype: DType) -> Val<'_> {
        self.emit(Iota { dtype }, &[self.dim(count)])
    }

    pub fn zeros(&self, dtype: DType, shape: &[Dim]) -> Val<'_> {
        self.scalar(dtype, 0).broadcast(shape)
    }
}
