//! The dialects `builtin`, `func` and `ml_program`: what has a name, and what refers to one.

use litemill_ir::{Attr, Node, Result, attrs};
use smol_str::SmolStr;

use super::{Syntax, is_flat, write_return};
use crate::print::function_type;
use crate::spelling::{NAME, VISIBILITY};
use crate::{Parsed, Parser, Printer};

pub const SYNTAX: Syntax = Syntax {
    write,
    properties: |name| (name == "func.call").then_some(&["callee"]),
    ..Syntax::reading(&["func", "builtin", "ml_program"], read)
};

fn read(p: &mut Parser, name: &str, _: usize) -> Option<Result<Parsed>> {
    Some(match name {
        "func.return" | "ml_program.return" | "ml_program.output" => p.terminator(),
        "func.call" => p.symbol_attr().and_then(|callee| p.generic_op(name, attrs! { callee: callee })),
        "func.call_indirect" => call_indirect(p),
        "func.constant" => load(p, "value"),
        "func.func" | "ml_program.func" | "ml_program.subgraph" => p.function_like(),
        "builtin.module" => module(p),
        "builtin.unrealized_conversion_cast" => cast(p),
        "ml_program.global" => global(p),
        "ml_program.global_load" | "ml_program.global_load_const" => load(p, "global"),
        "ml_program.global_store" => store(p),
        _ => return None,
    })
}

fn write(p: &mut Printer, node: Node) -> Option<()> {
    match p.graph[node].op.name() {
        "func.return" => write_return(p, node),
        "func.call" => {
            let callee =
                is_flat(p, node).and(p.attr_of(node, "callee")).filter(|attr| matches!(attr, Attr::Function(_)))?;
            p.list([" ", ""], [callee], Printer::attr);
            p.generic_tail(node, &["callee"]);
            Some(())
        }
        _ => None,
    }
}

/// `%function(%arguments) : type`
fn call_indirect(p: &mut Parser) -> Result<Parsed> {
    let (callee, arguments, mut attrs) = (p.operand()?, p.bracketed(Parser::operands)?, Default::default());
    let (inputs, results) = p.end_generic(&mut attrs)?;
    p.require_types(&arguments, &inputs)?;
    p.require_type(callee, &function_type(&inputs, &results))?;
    Ok(Parsed { attrs, operands: [vec![callee], arguments].concat(), results, ..Parsed::default() })
}

/// A module within a function.
fn module(p: &mut Parser) -> Result<Parsed> {
    Ok(Parsed { attrs: p.module_header()?, regions: vec![p.isolated_region(Vec::new())?], ..Parsed::default() })
}

/// `%operands : types to types`
fn cast(p: &mut Parser) -> Result<Parsed> {
    let (operands, results) = (p.typed_operands()?, p.expect("to").and_then(|()| p.types())?);
    Ok(Parsed { attrs: p.optional_dict()?, operands, results, ..Parsed::default() })
}

/// `visibility [mutable] @name[(value)] : type`
fn global(p: &mut Parser) -> Result<Parsed> {
    let (visibility, is_mutable, name) = (SmolStr::new(p.word()), p.eat_word("mutable"), p.symbol()?);
    let value = if p.peek() == Some(b'(') { Some(p.bracketed(|p| p.attr())?) } else { None };
    let mut attrs = attrs! { type: p.expect(":").and_then(|()| p.ty())? };
    attrs.set(NAME, name);
    attrs.set(VISIBILITY, visibility);
    let optional = [("value", value), ("is_mutable", is_mutable.then_some(Attr::Unit))];
    attrs.extend(optional.into_iter().filter_map(|(name, attr)| Some((name.into(), attr?))).collect());
    attrs.extend(p.optional_dict()?);
    Ok(Parsed { attrs, ..Parsed::default() })
}

/// `@name : type`, where the name is this attribute.
fn load(p: &mut Parser, attribute: &str) -> Result<Parsed> {
    let mut attrs = p.optional_dict()?;
    attrs.set(attribute, p.symbol_attr()?);
    let results = vec![p.expect(":").and_then(|()| p.ty())?];
    attrs.extend(p.optional_dict()?);
    Ok(Parsed { attrs, results, ..Parsed::default() })
}

/// `@name = %value : type`
fn store(p: &mut Parser) -> Result<Parsed> {
    let (global, mut parsed) = (p.symbol_attr()?, p.expect("=").and_then(|()| p.terminator())?);
    parsed.attrs.set("global", global);
    Ok(parsed)
}
