//! The meaning of each builtin, in core ops. One that means what an op of TensorFlow does is lifted as that op.

mod constants;
mod custom;
mod elementwise;
mod keep;
mod layers;
mod movement;
mod node;
mod quantized;
mod recurrent;
mod state;

use std::borrow::Cow;
use std::sync::LazyLock;

use litemill_ir::{Attr, Attrs, Op, Result, Site, Translate, Val, error};
use litemill_tensor::Bytes;
use rustc_hash::FxHashMap;

use crate::builtins::Builtin;
use crate::spelling::as_in_file;
pub use keep::is_plain;
use node::{Lift, Node, Row};
pub use state::{initializer, variables};

const FAMILIES: &[&[Row]] = &[
    constants::LIFTS,
    elementwise::LIFTS,
    movement::LIFTS,
    layers::LIFTS,
    recurrent::LIFTS,
    state::LIFTS,
    custom::LIFTS,
];

static BY_NAME: LazyLock<FxHashMap<&str, Lift>> = LazyLock::new(|| {
    let rows = FAMILIES.iter().copied().flatten();
    rows.flat_map(|&(names, lift)| names.iter().map(move |name| (name.trim_start_matches("r#"), lift))).collect()
});

/// What the core ops are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A quantized op is the op on real numbers, which passes and targets understand.
    Convert,
    /// It also rounds where and how LiteRT's kernel does.
    Run,
    /// For LiteRT again. An op that might not come back as the same kernel stays as it is.
    Rewrite,
}

/// Lifts LiteRT's ops during a rebuild that also lifts TensorFlow's and StableHLO's.
#[derive(Clone, Copy)]
pub struct Lifter {
    pub purpose: Purpose,
    /// Reads the attributes of the TensorFlow node that a Flex op holds.
    pub read_flex: fn(Bytes) -> Result<Attrs>,
}

impl Translate for Lifter {
    fn translate<'b>(&self, site: &Site<'_, 'b>) -> Option<Result<Vec<Val<'b>>>> {
        let Op::Foreign(op) = site.op else { return None };
        let name = op.name.strip_prefix("tfl.");
        let attrs = &*name.map_or(Cow::Borrowed(&op.attrs), |name| as_in_file(name, &op.attrs));
        let (operands, Lifter { purpose, read_flex }) = (site.operands, *self);
        let node = Node { b: site.b, name: name.unwrap_or(&op.name), attrs, operands, site, purpose, read_flex };
        let is_builtin = || name.is_some() || Builtin::named(&op.name).is_some();
        match (attrs.find("decomposition"), attrs.find("composite_attributes")) {
            _ if purpose == Purpose::Rewrite && is_builtin() => Some(keep::rewrite(&node)),
            // Its attributes are packed for delegates. The runtime itself calls the function.
            (Some(Attr::Function(callee)), Some(Attr::String(_))) => Some(site.call(callee, operands)),
            _ => BY_NAME.contains_key(name?).then(|| lift(&node)),
        }
    }
}

pub fn is_lifted(op: &str) -> bool {
    BY_NAME.contains_key(op)
}

fn lift<'b>(n: &Node<'_, 'b>) -> Result<Vec<Val<'b>>> {
    let lift = *BY_NAME.get(n.name).ok_or_else(|| error!(Unsupported: "this op is not supported"))?;
    let is_in =
        |rows: &[Row]| rows.iter().flat_map(|(names, _)| *names).any(|own| own.trim_start_matches("r#") == n.name);
    if is_in(constants::LIFTS) || is_in(state::LIFTS) { lift(n) } else { quantized::lift(n, lift) }
}

/// What every family uses.
mod prelude {
    pub use litemill_ir::ops::*;
    pub use litemill_ir::{Attr, Attrs, Dim, Result, Type, Val, attrs, bail, dims, ensure, error, lifts};
    pub use litemill_tensor::{DType, Tensor};
    pub use smol_str::SmolStr;

    pub use super::Purpose;
    pub use super::node::{Node, Row};

    pub type Values<'b> = Result<Vec<Val<'b>>>;

    /// An operand, unless it is left out.
    pub fn given<'b>(operand: Option<&Val<'b>>) -> Option<Val<'b>> {
        operand.copied().filter(|x| x.ty() != crate::dialect::NONE)
    }
}
