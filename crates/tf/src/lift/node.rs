//! What a lift sees of its node.

use litemill_ir::{Attr, AttrValue, Attrs, Builder, Result, Site, Type, Val, bail, error};
use litemill_tensor::DType;

use super::state::State;
use crate::spec::Spec;

pub struct Node<'a, 'b> {
    pub b: &'b Builder,
    /// Without its dialect: `MatMul`.
    pub name: &'a str,
    pub attrs: &'a Attrs,
    pub operands: &'a [Val<'b>],
    pub site: &'a Site<'a, 'b>,
    pub state: &'a State,
}

impl<'b> Node<'_, 'b> {
    /// An attribute, or its default.
    pub fn attr<T: AttrValue>(&self, name: &str) -> Result<T> {
        match Spec::of(self.name) {
            Some(spec) => spec.attr(self.attrs, name)?.read(name),
            None => self.attrs.get(name),
        }
    }

    /// An attribute that only some of the ops that share a lift have.
    pub fn attr_or<T: AttrValue>(&self, name: &str, otherwise: T) -> Result<T> {
        let found = Spec::of(self.name).map_or(self.attrs.find(name), |spec| spec.attr(self.attrs, name).ok());
        found.map_or(Ok(otherwise), |attr| attr.read(name))
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        self.attr_or(name, false)
    }

    pub fn float(&self, name: &str) -> Result<f64> {
        self.attr(name)
    }

    /// Whether a string attribute is there and has this value.
    pub fn is(&self, name: &str, value: &str) -> bool {
        self.attr::<smol_str::SmolStr>(name).is_ok_and(|text| text == value)
    }

    /// The element type that the graph gives a result.
    pub fn dtype(&self, result: usize) -> Result<DType> {
        match self.site.declared().nth(result) {
            Some(ty) => ty.dtype().ok_or_else(|| error!("a result cannot be {ty}")),
            None => bail!("result {result} is missing"),
        }
    }

    /// A value of the type that the graph gives the first result, where only types are wanted.
    pub fn unknown(&self) -> Result<Val<'b>> {
        let ty = self.site.declared().next().ok_or_else(|| error!("it has no result"))?;
        let stated = self.attrs.get("shape").ok().filter(|_| ty.element_name() != Some("!tf_type.resource"));
        let stated =
            stated.zip(ty.element()).and_then(|(shape, element)| ty.meet(&Type::Tensor(element.clone(), shape)));
        Ok(self.b.unknown(stated.as_ref().unwrap_or(ty).without_symbols()))
    }

    pub fn result_count(&self) -> usize {
        self.site.declared().len()
    }

    /// Inlines the function that an attribute names.
    pub fn call(&self, function: &Attr, arguments: &[Val<'b>]) -> Result<Vec<Val<'b>>> {
        self.site.call(function.function().ok_or_else(|| error!("an attribute does not name a function"))?, arguments)
    }
}

pub type Lift = for<'a, 'b> fn(&Node<'a, 'b>) -> Result<Vec<Val<'b>>>;

/// Some ops, and the lift that they share.
pub type Row = (&'static [&'static str], Lift);
