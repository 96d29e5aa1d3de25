//! The short forms of ops. Those of MLIR's own dialects are here, and each other dialect brings a [`Syntax`].

mod control;
mod symbols;
mod values;
mod wrapper;

use litemill_ir::{Node, Result};

use crate::{Parsed, Parser, Printer};
pub use wrapper::Wrapper;

/// Reads what follows an op's name, if the op has a short form. It is told how many results are named.
pub type Read = fn(&mut Parser, &str, usize) -> Option<Result<Parsed>>;

/// A short form must read as exactly what its generic form is.
pub struct Syntax {
    /// What the names of its ops start with, before the dot.
    pub dialects: &'static [&'static str],
    pub read: Read,
    /// Writes what follows an op's name. It gives up, before it writes an attribute or a region, on an op that has no
    /// short form or that does not fit it.
    pub write: fn(&mut Printer, Node) -> Option<()>,
    /// What the names of an op's results start with. The first is for all the results that the others leave.
    pub result_names: fn(&str) -> &'static [&'static str],
    /// The properties of an op whose short form does not tell them from its other attributes. Those of other ops are
    /// learned from the text.
    pub properties: fn(&str) -> Option<&'static [&'static str]>,
}

impl Syntax {
    /// For dialects that are always written in the generic form.
    pub const fn reading(dialects: &'static [&'static str], read: Read) -> Syntax {
        Syntax { dialects, read, write: |_, _| None, result_names: |_| &[], properties: |_| None }
    }
}

static BUILTIN: [Syntax; 4] = [symbols::SYNTAX, values::ARITH, values::TENSOR, control::SYNTAX];

pub(crate) fn find<'s>(others: &'s [Syntax], op: &str) -> Option<&'s Syntax> {
    let dialect = &op[..op.bytes().position(|byte| byte == b'.')?];
    others.iter().chain(&BUILTIN).find(|syntax| syntax.dialects.contains(&dialect))
}

/// The name of an op that may be written without its dialect.
pub(crate) fn full_name(op: &str) -> Option<&'static str> {
    Some(match op {
        "return" => "func.return",
        "call" => "func.call",
        "call_indirect" => "func.call_indirect",
        "constant" => "func.constant",
        "module" => "builtin.module",
        "unrealized_conversion_cast" => "builtin.unrealized_conversion_cast",
        _ => return None,
    })
}

/// `{attributes} value : type`
pub fn constant(p: &mut Parser) -> Result<Parsed> {
    let mut attrs = p.optional_dict()?;
    let (value, ty) = p.typed_attr()?;
    attrs.set("value", value);
    Ok(Parsed { attrs, results: vec![ty], ..Parsed::default() })
}

/// Writes a terminator whose attributes come before its operands.
pub fn write_return(p: &mut Printer, node: Node) -> Option<()> {
    has_only_operands(p, node)?;
    p.other_attrs(node, &[]);
    p.typed_operands(node);
    Some(())
}

/// Gives up on a node that has results, regions or successors.
pub fn has_only_operands(p: &Printer, node: Node) -> Option<()> {
    is_flat(p, node).filter(|()| p.graph[node].results().is_empty())
}

/// Gives up on a node that has regions or successors.
pub fn is_flat(p: &Printer, node: Node) -> Option<()> {
    (p.graph[node].regions().is_empty() && p.attr_of(node, litemill_ir::SUCCESSORS).is_none()).then_some(())
}
