//! The types of values.

use std::fmt;
use std::sync::Arc;

use litemill_tensor::{DType, Tensor};
use smol_str::SmolStr;

use crate::{Dim, Quantization, Result, bail};

pub type Shape = Arc<[Dim]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// The shape is absent if not even the rank is known.
    Tensor(ElementType, Option<Shape>),
    /// Names a variable or a table.
    Handle,
    Tuple(Arc<[Type]>),
    /// A type that is not a tensor in MLIR: `f32`, `none`, `!tf_executor.control`.
    Bare(ElementType),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ElementType {
    Plain(DType),
    /// To core ops, these are the integers that are stored.
    Quantized(Arc<Quantization>),
    /// A resource or a variant that says what it holds: `!tf_type.resource<tensor<f32>>`. The name is its spelling.
    Holding(SmolStr, Arc<[Type]>),
    /// A type that means nothing to the core, as MLIR spells it.
    Opaque(SmolStr),
}

impl ElementType {
    /// What is stored.
    pub fn dtype(&self) -> Option<DType> {
        match self {
            ElementType::Plain(dtype) => Some(*dtype),
            ElementType::Quantized(quantization) => Some(quantization.storage),
            ElementType::Holding(..) | ElementType::Opaque(_) => None,
        }
    }

    /// The spelling of a type that is no number, without what it holds.
    pub fn name(&self) -> Option<&str> {
        if let ElementType::Holding(name, _) | ElementType::Opaque(name) = self { Some(name) } else { None }
    }

    /// Whether it stands for a variable of TF1: `!tf_type.f32ref`.
    pub fn is_reference(&self) -> bool {
        self.name().is_some_and(|name| name.ends_with("ref"))
    }

    /// What a resource or a variant is known to hold.
    pub fn held(&self) -> &[Type] {
        match self {
            // That is what TensorFlow writes when it does not know.
            ElementType::Holding(name, held) if held[..] == [Type::Tensor(ElementType::Opaque(name.clone()), None)] => {
                &[]
            }
            ElementType::Holding(_, held) => held,
            _ => &[],
        }
    }

    fn stores_like(&self, other: &ElementType) -> bool {
        let (ours, theirs) = (self.held(), other.held());
        let holds_like = ours.is_empty()
            || theirs.is_empty()
            || ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| a.is_compatible(b));
        self.dtype() == other.dtype() && self.name() == other.name() && holds_like
    }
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
        if let Type::Tensor(element, _) = self { element.dtype() } else { None }
    }

    pub fn element(&self) -> Option<&ElementType> {
        if let Type::Tensor(element, _) = self { Some(element) } else { None }
    }

    /// The spelling of a tensor's elements, if they are no numbers.
    pub fn element_name(&self) -> Option<&str> {
        self.element()?.name()
    }

    pub fn quantization(&self) -> Option<&Arc<Quantization>> {
        if let Type::Tensor(ElementType::Quantized(quantization), _) = self { Some(quantization) } else { None }
    }

    /// A tensor of the same shape that is quantized so.
    pub fn quantized(&self, quantization: &Arc<Quantization>) -> Type {
        Type::Tensor(ElementType::Quantized(quantization.clone()), self.shape().cloned())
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
        match (self.dtype(), self.shape()) {
            (Some(dtype), Some(shape)) => Ok((dtype, shape)),
            (Some(_), None) => bail!(Unknown: "the rank of an operand is not known"),
            (None, _) => bail!("expected a tensor, but found {self}"),
        }
    }

    /// Changes each size, which comes with its axis.
    pub fn map_dims(&self, mut change: impl FnMut(usize, &Dim) -> Dim) -> Type {
        match self {
            Type::Tensor(element, Some(shape)) => {
                Type::Tensor(element.clone(), Some(shape.iter().enumerate().map(|(i, dim)| change(i, dim)).collect()))
            }
            other => other.clone(),
        }
    }

    /// The same type with only its constant sizes. Symbols mean something only to the builder that made them.
    pub fn without_symbols(&self) -> Type {
        self.map_dims(|_, dim| dim.as_const().map_or(Dim::Unknown, Dim::Const))
    }

    /// The same type without even a rank.
    pub fn without_shape(&self) -> Type {
        if let Type::Tensor(element, _) = self { Type::Tensor(element.clone(), None) } else { self.clone() }
    }

    pub fn dims(&self) -> impl Iterator<Item = &Dim> {
        self.shape().into_iter().flat_map(|shape| shape.iter())
    }

    /// The most precise type that describes values of both types.
    pub fn join(&self, other: &Type) -> Result<Type> {
        match (self, other) {
            _ if self == other => Ok(self.clone()),
            // What a refused op returns: nothing more is known, and the refusal is the error to report.
            (unknown @ Type::Tensor(_, None), _) | (_, unknown @ Type::Tensor(_, None)) => Ok(unknown.clone()),
            (Type::Tensor(x, a), Type::Tensor(y, b)) if x.held() != y.held() && x.name() == y.name() => {
                let element = ElementType::Opaque(x.name().unwrap_or_default().into());
                Type::Tensor(element.clone(), a.clone()).join(&Type::Tensor(element, b.clone()))
            }
            (Type::Tensor(x, Some(a)), Type::Tensor(y, Some(b))) if x.stores_like(y) && a.len() == b.len() => {
                Ok(self.map_dims(|axis, dim| if *dim == b[axis] { dim.clone() } else { Dim::Unknown }))
            }
            _ => bail!("a value is {self} on one path and {other} on another"),
        }
    }

    /// The type of a tensor that has both, unless none can. Its elements are spelled as in this one, which may be a
    /// reference to the other's.
    pub fn meet(&self, other: &Type) -> Option<Type> {
        let (Type::Tensor(x, a), Type::Tensor(y, b)) = (self, other) else { return None };
        let element = match (x.held(), y.held()) {
            _ if x.is_reference() => x.clone(),
            _ if !x.stores_like(y) => return None,
            (_, []) => x.clone(),
            ([], _) => y.clone(),
            (ours, theirs) => {
                let held = ours.iter().zip(theirs).map(|(ours, theirs)| ours.meet(theirs)).collect::<Option<_>>()?;
                ElementType::Holding(x.name()?.into(), held)
            }
        };
        let size = |(ours, theirs): (&Dim, &Dim)| match (ours.as_const(), theirs.as_const()) {
            (Some(ours), Some(theirs)) if ours != theirs => None,
            (None, Some(_)) => Some(theirs.clone()),
            (None, None) if ours.bounds().1.min(crate::MAX_SIZE) >= theirs.bounds().1.min(crate::MAX_SIZE) => {
                Some(if *theirs == Dim::Unknown { ours } else { theirs }.clone())
            }
            _ => Some(ours.clone()),
        };
        let shape = match (a, b) {
            (Some(a), Some(b)) if a.len() != b.len() => return None,
            (Some(a), Some(b)) => Some(a.iter().zip(b.iter()).map(size).collect::<Option<_>>()?),
            _ => a.clone().or(b.clone()),
        };
        Some(Type::Tensor(element, shape))
    }

    /// Whether one shape could be that of both.
    pub fn has_shape_like(&self, other: &Type) -> bool {
        let dim = |(a, b): (&Dim, &Dim)| a.as_const().zip(b.as_const()).is_none_or(|(a, b)| a == b);
        self.shape().zip(other.shape()).is_none_or(|(a, b)| a.len() == b.len() && a.iter().zip(b.iter()).all(dim))
    }

    /// Whether one value could have both types.
    pub fn is_compatible(&self, other: &Type) -> bool {
        match (self, other) {
            (Type::Tensor(x, _), Type::Tensor(y, _)) => x.stores_like(y) && self.has_shape_like(other),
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
            Type::Handle => f.write_str("a handle"),
            Type::Tuple(parts) => write!(f, "({})", Vec::from_iter(parts.iter().map(Type::to_string)).join(", ")),
            Type::Bare(element) => write!(f, "{element}"),
        }
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ElementType::Plain(dtype) => write!(f, "{dtype}"),
            ElementType::Quantized(quantization) => write!(f, "{quantization}"),
            ElementType::Holding(name, held) => write!(f, "{name}{}", Type::Tuple(held.clone())),
            ElementType::Opaque(spelling) => f.write_str(spelling),
        }
    }
}
