//! What a lift sees of its node.

use litemill_ir::{Attr, AttrValue, Attrs, Builder, ElementType, Result, Site, Type, Val, error};
use litemill_tensor::DType;

use super::Lifter;

#[derive(Clone, Copy)]
pub struct Node<'a, 'b> {
    pub b: &'b Builder,
    /// With its dialect, or what a custom call or a composite is named.
    pub name: &'a str,
    pub attrs: &'a Attrs,
    pub operands: &'a [Val<'b>],
    pub site: &'a Site<'a, 'b>,
    pub lifter: Lifter,
}

pub type Lift = for<'a, 'b> fn(&Node<'a, 'b>) -> Result<Vec<Val<'b>>>;

/// Some ops, and the lift that they share.
pub type Row = (&'static [&'static str], Lift);

/// The type that an op computes in: for a quantized tensor, that of the real numbers.
pub fn computed_dtype(ty: &Type) -> Result<DType> {
    match ty {
        Type::Tensor(ElementType::Quantized(quantization), _) => Some(quantization.expressed),
        Type::Tensor(element, _) | Type::Bare(element) => litemill_mlir::spelling::stored(element),
        _ => None,
    }
    .ok_or_else(|| error!(Unsupported: "expected a tensor of numbers, but found {ty}"))
}

impl<'a, 'b> Node<'a, 'b> {
    pub fn short_name(&self) -> &'a str {
        self.name.split_once('.').map_or(self.name, |(_, op)| op)
    }

    /// An attribute, or a field of one that is a record, such as the dimension numbers.
    pub fn find(&self, name: &str) -> Option<&'a Attr> {
        let field = |(_, attr): (_, &'a Attr)| match attr {
            Attr::Record(_, fields) | Attr::Dict(fields) => fields.find(name),
            _ => None,
        };
        self.attrs.find(name).or_else(|| self.attrs.iter().find_map(field))
    }

    pub fn attr<T: AttrValue>(&self, name: &str) -> Result<T> {
        self.find(name).ok_or_else(|| error!("the attribute '{name}' is missing"))?.read(name)
    }

    pub fn attr_or<T: AttrValue>(&self, name: &str, otherwise: T) -> Result<T> {
        self.find(name).map_or(Ok(otherwise), |attr| attr.read(name))
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        self.attr_or(name, false)
    }

    /// A list of axes. One that is left out is empty.
    pub fn axes(&self, name: &str) -> Result<Vec<usize>> {
        let is_unread = |(name, attr): &(&smol_str::SmolStr, &Attr)| {
            name.ends_with("dimension_numbers") && matches!(attr, Attr::Opaque(text) if !text.contains(".conv<"))
        };
        self.attrs
            .iter()
            .find(is_unread)
            .map_or(Ok(()), |(name, _)| Err(error!(Unsupported: "the attribute '{name}' cannot be read")))?;
        self.attr_or(name, Vec::new())
    }

    /// A list of `count` strides or dilations. Those that are left out are 1.
    pub fn steps(&self, name: &str, count: usize) -> Result<Vec<usize>> {
        Ok(Some(self.axes(name)?).filter(|steps| !steps.is_empty()).unwrap_or_else(|| vec![1; count]))
    }

    /// Two amounts of padding for each of `count` axes.
    pub fn padding(&self, count: usize) -> Result<Vec<litemill_ir::Dim>> {
        let amounts: Vec<_> = self.attr_or("padding", Vec::new())?;
        Ok(if amounts.is_empty() { vec![litemill_ir::Dim::ZERO; 2 * count] } else { amounts })
    }

    /// Whether an attribute is there and is this keyword or string.
    pub fn is(&self, name: &str, value: &str) -> bool {
        match self.find(name) {
            Some(Attr::Keyword(_, word)) => word == value,
            Some(Attr::String(text)) => text == value,
            _ => false,
        }
    }

    pub fn declared(&self, result: usize) -> Result<&'a Type> {
        self.site.declared().nth(result).ok_or_else(|| error!("result {result} is missing"))
    }

    pub fn dtype(&self, result: usize) -> Result<DType> {
        computed_dtype(self.declared(result)?)
    }

    /// The shape of a result, which the op has no other way to tell.
    pub fn shape(&self, result: usize) -> Result<Vec<litemill_ir::Dim>> {
        let ty = self.declared(result)?;
        ty.static_shape()
            .map(|_| ty.dims().cloned().collect())
            .ok_or_else(|| error!(Unknown: "its result cannot be {ty}"))
    }

    pub fn declared_operands(&self) -> impl Iterator<Item = &'a Type> + use<'a> {
        let (graph, node) = self.site.source();
        graph[node].operands().iter().map(|&operand| &graph[operand].ty)
    }

    /// Whether the op is in a region that is written for scalars, and is applied to whole tensors at once.
    pub fn is_vectorized(&self) -> bool {
        let is_scalar = |ty: &Type| ty.shape().is_some_and(|shape| shape.is_empty());
        self.operands
            .iter()
            .zip(self.declared_operands())
            .any(|(x, ty)| is_scalar(ty) && x.ty().dims().next().is_some())
    }

    /// The same node, as an op of another name.
    pub fn lift_as(&self, name: &str, operands: &[Val<'b>]) -> Option<Result<Vec<Val<'b>>>> {
        Some(super::find(name)?(&Node { name, operands, ..*self }))
    }
}
