//! The types of values.

use std::fmt;
use std::sync::Arc;

use litemill_tensor::{DType, Tensor};
use smol_str::SmolStr;

use crate::{Dim, Result, bail};

pub type Shape = Arc<[Dim]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// The shape is absent if not even the rank is known.
    Tensor(ElementType, Option<Shape>),
    /// A list of tensors: the type of each, and how many there are. A list that was never written has no shape yet.
    List(DType, Option<Shape>, Dim),
    /// Names a variable or a table.
    Handle,
    /// A type that is not a tensor in MLIR: `f32`, `none`, `!tf_executor.control`.
    Bare(ElementType),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ElementType {
    Plain(DType),
    /// A type that means nothing to the core, as MLIR spells it.
    Opaque(SmolStr),
}

impl Type {
    pub fn tensor(dtype: DType, shape: impl IntoIterator<Item = impl Into<Dim>>) -> Type {
        Type::Tensor(ElementType::Plain(dtype), Some(shape.into_iter().map(Into::into).collect()))
    }

    pub fn scalar(dtype: DType) -> Type {
        Type::tensor(dtype, [0; 0])
    }

    pub fn unranked(dtype: DType) -> Type {
        Type::Tensor(ElementType::Plain(dtype), None)
    }

    pub fn of(tensor: &Tensor) -> Type {
        Type::tensor(tensor.dtype(), tensor.shape())
    }

    /// The element type of a tensor.
    pub fn dtype(&self) -> Option<DType> {
        if let Type::Tensor(ElementType::Plain(dtype), _) = self { Some(*dtype) } else { None }
    }

    /// The shape of a tensor.
    pub fn shape(&self) -> Option<&Shape> {
        if let Type::Tensor(_, shape) = self { shape.as_ref() } else { None }
    }

    pub fn static_shape(&self) -> Option<Vec<usize>> {
        self.shape()?.iter().map(Dim::as_size).collect()
    }

    /// The parts of a tensor type that core ops can work with.
    pub fn ranked(&self) -> Result<(DType, &Shape)> {
        match self {
            Type::Tensor(ElementType::Plain(dtype), Some(shape)) => Ok((*dtype, shape)),
            Type::Tensor(ElementType::Plain(_), None) => bail!("the rank of an operand is not known"),
            other => bail!("expected a tensor, but found {other}"),
        }
    }

    /// Changes each size, which comes with its axis. The length of a list is its axis 0, before those of its elements.
    pub fn map_dims(&self, mut change: impl FnMut(usize, &Dim) -> Dim) -> Type {
        let mut all = |first: usize, shape: &[Dim]| (first..).zip(shape).map(|(i, dim)| change(i, dim)).collect();
        match self {
            Type::Tensor(element, Some(shape)) => Type::Tensor(element.clone(), Some(all(0, shape))),
            Type::List(dtype, shape, length) => {
                Type::List(*dtype, shape.as_ref().map(|shape| all(1, shape)), change(0, length))
            }
            other => other.clone(),
        }
    }

    /// Every size, in the order of [`Type::map_dims`].
    pub fn dims(&self) -> impl Iterator<Item = &Dim> {
        let (length, shape) = match self {
            Type::Tensor(_, shape) => (None, shape.as_deref()),
            Type::List(_, shape, length) => (Some(length), shape.as_deref()),
            _ => (None, None),
        };
        length.into_iter().chain(shape.into_iter().flatten())
    }

    /// The most precise type that describes values of both types.
    pub fn join(&self, other: &Type) -> Result<Type> {
        let dim = |a: &Dim, b: &Dim| if a == b { a.clone() } else { Dim::Unknown };
        let shape = |a: &Shape, b: &Shape| {
            (a.len() == b.len()).then(|| a.iter().zip(b.iter()).map(|(a, b)| dim(a, b)).collect::<Shape>())
        };
        let joined = match (self, other) {
            _ if self == other => Some(self.clone()),
            // What a refused op returns: nothing more is known, and the refusal is the error to report.
            (unknown @ Type::Tensor(_, None), _) | (_, unknown @ Type::Tensor(_, None)) => Some(unknown.clone()),
            (Type::Tensor(x, Some(a)), Type::Tensor(y, Some(b))) if x == y => {
                shape(a, b).map(|shape| Type::Tensor(x.clone(), Some(shape)))
            }
            (Type::List(x, a, m), Type::List(y, b, n)) if x == y => match (a, b) {
                (Some(a), Some(b)) => shape(a, b).map(|shape| Type::List(*x, Some(shape), dim(m, n))),
                (written, None) | (None, written) => Some(Type::List(*x, written.clone(), dim(m, n))),
            },
            _ => None,
        };
        joined.ok_or_else(|| crate::error!("a value is {self} on one path and {other} on another"))
    }

    /// Whether one value could have both types.
    pub fn is_compatible(&self, other: &Type) -> bool {
        let dim = |a: &Dim, b: &Dim| a.as_const().zip(b.as_const()).is_none_or(|(a, b)| a == b);
        let shape = |a: &Option<Shape>, b: &Option<Shape>| match (a, b) {
            (Some(a), Some(b)) => a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| dim(a, b)),
            _ => true,
        };
        match (self, other) {
            (Type::Tensor(x, a), Type::Tensor(y, b)) => x == y && shape(a, b),
            (Type::List(x, a, m), Type::List(y, b, n)) => x == y && shape(a, b) && dim(m, n),
            _ => self == other,
        }
    }
}

/// As messages show it: `float32[b, 3]`.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Tensor(element, Some(shape)) => write!(f, "{element}{shape:?}"),
            Type::Tensor(element, None) => write!(f, "{element}[...]"),
            Type::List(dtype, shape, _) => {
                write!(f, "a list of {}", Type::Tensor(ElementType::Plain(*dtype), shape.clone()))
            }
            Type::Handle => f.write_str("a handle"),
            Type::Bare(element) => write!(f, "{element}"),
        }
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ElementType::Plain(dtype) => write!(f, "{dtype}"),
            ElementType::Opaque(spelling) => f.write_str(spelling),
        }
    }
}
