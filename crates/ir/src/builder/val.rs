//! A value together with its builder: what is known about it, and what made it.

use litemill_tensor::{DType, Tensor};

use super::Builder;
use crate::ops::Const;
use crate::{Dim, Node, OpKind, Result, Shape, Type, Value, error};

/// Questions that have no answer, such as the shape of a handle, record an error and give a harmless one.
#[derive(Clone, Copy)]
pub struct Val<'b> {
    builder: &'b Builder,
    id: Value,
}

impl PartialEq for Val<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl<'b> Val<'b> {
    pub(super) fn new(builder: &'b Builder, id: Value) -> Val<'b> {
        Val { builder, id }
    }

    pub fn builder(self) -> &'b Builder {
        self.builder
    }

    pub fn id(self) -> Value {
        self.id
    }

    pub fn ty(self) -> Type {
        self.builder.graph()[self.id].ty.clone()
    }

    pub fn dtype(self) -> DType {
        let dtype = self.builder.graph()[self.id].ty.dtype();
        dtype.unwrap_or_else(|| {
            self.builder.fail(error!("expected a tensor, but found {}", self.ty()));
            DType::F32
        })
    }

    pub fn shape(self) -> Shape {
        let shape = self.builder.graph()[self.id].ty.ranked().map(|(_, shape)| shape.clone());
        shape.map_err(|error| self.builder.fail(error)).unwrap_or_default()
    }

    pub fn rank(self) -> usize {
        self.shape().len()
    }

    /// The size of an axis.
    pub fn dim(self, axis: usize) -> Dim {
        self.shape().get(axis).cloned().unwrap_or_else(|| {
            self.builder.fail(error!("{} has no axis {axis}", self.ty()));
            Dim::ONE
        })
    }

    /// The sizes of a tensor that must have rank `N`.
    pub fn dims<const N: usize>(self) -> Result<[Dim; N]> {
        self.shape().to_vec().try_into().map_err(|_| error!("expected an operand of rank {N}, but found {}", self.ty()))
    }

    /// The number of elements.
    pub fn count(self) -> Dim {
        self.shape().iter().product()
    }

    /// The axis that an index names. A negative one counts from the end.
    pub fn axis(self, index: i64) -> Result<usize> {
        let rank = self.rank() as i64;
        crate::ensure!((-rank..rank).contains(&index), "{} has no axis {index}", self.ty());
        Ok(index.rem_euclid(rank) as usize)
    }

    pub fn node(self) -> Option<Node> {
        self.builder.graph()[self.id].node()
    }

    /// Whether only one operand of one node is this value, so that replacing that node frees it.
    pub fn has_one_use(self) -> bool {
        self.builder.graph()[self.id].users().len() == 1
    }

    /// The op that computes the value, with its operands, if it is a `T`.
    pub fn def_any<T: OpKind>(self) -> Option<(T, Vec<Val<'b>>)> {
        let node = self.node()?;
        let op = T::of(&self.builder.graph()[node].op)?.clone();
        Some((op, self.builder.operands(node)))
    }

    /// The same, for an op that has `N` operands.
    pub fn def<T: OpKind, const N: usize>(self) -> Option<(T, [Val<'b>; N])> {
        let graph = self.builder.graph();
        let node = &graph[graph[self.id].node()?];
        let op = T::of(&node.op)?;
        Some((op.clone(), <[Value; N]>::try_from(node.operands()).ok()?.map(|id| self.builder.val(id))))
    }

    /// The operands, if exactly this op computes the value.
    pub fn of<T: OpKind + PartialEq, const N: usize>(self, op: T) -> Option<[Val<'b>; N]> {
        self.def::<T, N>().and_then(|(found, operands)| (found == op).then_some(operands))
    }

    pub fn constant(self) -> Option<Tensor> {
        self.def().map(|(Const { value }, [])| value)
    }

    pub fn is_constant(self) -> bool {
        self.constant().is_some()
    }

    /// The real number that every element is, if the value is such a constant.
    pub fn splat(self) -> Option<f64> {
        let value = self.constant().or_else(|| self.quantized_constant()?.0.splat().and_then(|_| self.stored()))?;
        value.splat().filter(|_| !value.dtype().is_complex()).map(|value| value.to())
    }

    /// The elements of an operand that must be a constant of integers. `what` names it in the error.
    pub fn to_ints(self, what: &str) -> Result<Vec<i64>> {
        let value = self.constant().filter(|value| value.dtype().is_integer() && value.len() <= 1 << 16);
        value
            .map(|value| value.values().into_owned())
            .ok_or_else(|| error!(Unknown: "{what} must be constant integers"))
    }

    pub fn to_int(self, what: &str) -> Result<i64> {
        match self.to_ints(what).as_deref() {
            Ok(&[only]) => Ok(only),
            _ => Err(error!(Unknown: "{what} must be one constant integer")),
        }
    }
}
