//! What a lift sees of its node.

use litemill_ir::{AttrValue, Builder, Site};
use litemill_tensor::Bytes;

use super::prelude::*;

#[derive(Clone, Copy)]
pub struct Node<'a, 'b> {
    pub b: &'b Builder,
    /// Without its dialect: `conv_2d`.
    pub name: &'a str,
    pub attrs: &'a Attrs,
    /// The real numbers of those that are quantized. The site has them as they are stored.
    pub operands: &'a [Val<'b>],
    pub site: &'a Site<'a, 'b>,
    pub purpose: Purpose,
    pub read_flex: fn(Bytes) -> Result<Attrs>,
}

pub type Lift = for<'a, 'b> fn(&Node<'a, 'b>) -> Values<'b>;

/// Some ops, and the lift that they share.
pub type Row = (&'static [&'static str], Lift);

impl<'a, 'b> Node<'a, 'b> {
    pub fn attr<T: AttrValue>(&self, name: &str) -> Result<T> {
        self.attrs.get(name)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.attrs.find(name) == Some(&Attr::Bool(true))
    }

    /// Whether a string attribute is there and has this value.
    pub fn is(&self, name: &str, value: &str) -> bool {
        matches!(self.attrs.find(name), Some(Attr::String(text)) if text == value)
    }

    pub fn declared(&self) -> Result<&'a Type> {
        self.site.declared().next().ok_or_else(|| error!("it has no result"))
    }

    /// What the first result is stored as.
    pub fn dtype(&self) -> Result<DType> {
        self.declared()?.dtype().ok_or_else(|| error!("its result is not a tensor of numbers"))
    }

    pub fn declared_operands(&self) -> impl Iterator<Item = &'a Type> + use<'a> {
        let (graph, node) = self.site.source();
        graph[node].operands().iter().map(|&operand| &graph[operand].ty)
    }

    /// An op of TensorFlow, in this node's place.
    pub fn tf(&self, op: &str, attrs: Attrs, operands: &[Val<'b>]) -> Values<'b> {
        self.site.delegate(smol_str::format_smolstr!("tf.{op}"), attrs, operands)
    }

    /// The op of TensorFlow that has the same operands and attributes.
    pub fn same_as(&self, op: &str) -> Values<'b> {
        self.tf(op, self.attrs.clone(), self.operands)
    }

    /// The same, if its name is this op's in camel case.
    pub fn namesake(&self) -> Values<'b> {
        self.same_as(&String::from_iter(self.name.split('_').map(|word| word[..1].to_uppercase() + &word[1..])))
    }

    /// Applies the activation of a recurrent layer.
    pub fn activate(&self, x: Val<'b>) -> Result<Val<'b>> {
        Ok(match self.attr::<SmolStr>(ACTIVATION)?.as_str() {
            "NONE" => x,
            "RELU" => x.relu(),
            "RELU6" => x.clamp(0.0, 6.0),
            "RELU_N1_TO_1" => x.clamp(-1.0, 1.0),
            "TANH" => x.tanh(),
            other => bail!(Unsupported: "the activation {other} is not supported"),
        })
    }

    /// Applies that of any other op, whose kernel can only clamp.
    pub fn fused(&self, x: Val<'b>) -> Result<Val<'b>> {
        ensure!(!self.is(ACTIVATION, "TANH"), Unsupported: "LiteRT cannot fuse TANH into it");
        self.activate(x)
    }
}

const ACTIVATION: &str = "fused_activation_function";
