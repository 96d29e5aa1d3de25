//! The list of a signature's tensors. Each is a value of the source, and most have a counterpart in the lift.

use litemill_ir::{Dim, Graph, Op, Quantization, Type, Value};

use super::attributes::elements;
use super::sizes::Sizes;
use super::{Role, Size, Tensor};

pub struct Tensors<'a> {
    lifted: &'a Graph,
    counterparts: Vec<Option<Value>>,
    pub all: Vec<Tensor>,
    pub sizes: Sizes,
}

impl<'a> Tensors<'a> {
    pub fn new(lifted: &'a Graph, sizes: Sizes) -> Self {
        Tensors { lifted, counterparts: Vec::new(), all: Vec::new(), sizes }
    }

    /// The core op that computes a lifted value.
    pub fn maker(&self, lifted: Option<Value>) -> Option<&'a Op> {
        self.lifted[lifted?].node().map(|node| &self.lifted[node].op)
    }

    /// Which of some tensors has this counterpart.
    pub fn find(&self, lifted: Option<Value>, among: &[usize]) -> Option<usize> {
        among.iter().copied().find(|&other| lifted.is_some() && self.counterparts[other] == lifted)
    }

    pub fn add_stored(
        &mut self,
        name: String,
        declared: &Type,
        value: Option<&litemill_tensor::Tensor>,
        is_weight: bool,
    ) -> usize {
        let role = if is_weight && format_of(declared).is_some() { Role::Parameter } else { Role::Constant };
        let tensor = Tensor { values: value.map(elements), ..self.describe(name, role, declared) };
        self.push(tensor, None)
    }

    /// Notes what a stored tensor is in the call that is being listed.
    pub fn set_counterpart(&mut self, tensor: usize, lifted: Option<Value>) {
        self.counterparts[tensor] = lifted;
    }

    pub fn add_computed(&mut self, name: String, declared: &Type, lifted: Option<Value>, operands: &[usize]) -> usize {
        let is_fixed = |&operand: &usize| self.all[operand].role != Role::Activation;
        let (role, values) = match self.maker(lifted) {
            Some(Op::Const(op)) => (Role::Derived, Some(elements(&op.value))),
            Some(Op::Dims(_)) => (Role::Derived, None),
            Some(Op::Dequantize(_)) if operands.iter().all(is_fixed) => (Role::Derived, None),
            _ => (Role::Activation, None),
        };
        // The lift knows the shape best, but takes a quantized tensor for its integers.
        let ty = match (lifted.map(|lifted| &self.lifted[lifted].ty), declared.quantization()) {
            (Some(ty), Some(own)) if ty.shape().is_some() => ty.quantized(own),
            (Some(ty), None) if ty.shape().is_some() => ty.clone(),
            _ => declared.clone(),
        };
        let same_as = self.find(lifted, operands).map(|other| self.all[other].same_as.unwrap_or(other));
        let tensor = Tensor { values, same_as, ..self.describe(name, role, &ty) };
        self.push(tensor, lifted)
    }

    fn push(&mut self, tensor: Tensor, lifted: Option<Value>) -> usize {
        self.counterparts.push(lifted);
        self.all.push(tensor);
        self.all.len() - 1
    }

    fn describe(&mut self, name: String, role: Role, ty: &Type) -> Tensor {
        let (ty, fixed) = (ty.map_dims(|_, size| self.sizes.refine(size)), self.sizes.fix(ty));
        let size = |size: &Dim| size.as_const().map_or_else(|| Size::Open(size.to_string()), Size::Fixed);
        let mut count = |count: Dim| ty.shape().map_or(0, |_| self.sizes.count(&count));
        Tensor {
            name,
            role,
            r#type: ty.to_string(),
            format: format_of(&ty),
            shape: ty.shape().map(|shape| shape.iter().map(size).collect()),
            elements: count(fixed.dims().product()),
            bytes: count(fixed.bytes()),
            values: None,
            same_as: None,
        }
    }
}

/// How a tensor stores real numbers, if it holds them.
fn format_of(ty: &Type) -> Option<String> {
    match ty.quantization().map(AsRef::as_ref) {
        Some(Quantization { storage, axis: Some(_), .. }) => Some(format!("{storage} per channel")),
        Some(Quantization { storage, .. }) => Some(format!("{storage} per tensor")),
        None => ty.dtype().filter(|dtype| dtype.is_float() || dtype.is_complex()).map(|dtype| dtype.to_string()),
    }
}
