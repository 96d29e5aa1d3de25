//! The short forms in which StableHLO and the dialects around it are printed.
//!
//! Nearly all follow one pattern: operands and `key = value` items, then attributes, then types. So one reader takes
//! them all, and a table says which attribute each key stands for.

mod items;
mod regions;

use litemill_ir::{Attr, Attrs, ElementType, Result, Type, attrs};
use litemill_mlir::syntax::constant;
use litemill_mlir::{Parsed, Parser, Syntax, spelling};
use litemill_tensor::DType;
use smol_str::format_smolstr;

use items::Items;

pub const SYNTAX: Syntax =
    Syntax::reading(&["stablehlo", "mhlo", "chlo", "check", "interpreter", "shape", "sdy"], read);

fn read(p: &mut Parser, name: &str, results: usize) -> Option<Result<Parsed>> {
    let (dialect, op) = name.split_once('.')?;
    let items = Items { dialect, op };
    Some(match op {
        "constant" if p.peek() == Some(b'(') => p.generic_op(name, Attrs::default()),
        "constant" => constant(p),
        "return" | "assuming_yield" => p.terminator(),
        "custom_call" => p.symbol().and_then(|target| p.generic_op(name, attrs! { call_target_name: target })),
        "reduce" => regions::reduce(p, items),
        "while" => regions::while_loop(p),
        "scan" => regions::scan(p),
        "assuming" => regions::assuming(p),
        "const_size" => const_size(p),
        "mesh" => mesh(p),
        _ => common(p, items, results),
    })
}

fn const_size(p: &mut Parser) -> Result<Parsed> {
    let mut attrs = attrs! { value: p.bare_number()?.typed(spelling::bare("index")) };
    attrs.extend(p.optional_dict()?);
    Ok(Parsed { attrs, results: vec![spelling::bare("!shape.size")], ..Parsed::default() })
}

/// `@name = <axes>`
fn mesh(p: &mut Parser) -> Result<Parsed> {
    let mut attrs =
        attrs! { sym_name: p.symbol()?, mesh: p.expect("=").and_then(|()| items::bracketed(p, "sdy.mesh"))? };
    attrs.extend(p.optional_dict()?);
    Ok(Parsed { attrs, ..Parsed::default() })
}

fn common(p: &mut Parser, items: Items, count: usize) -> Result<Parsed> {
    let mut parsed = Parsed::default();
    items.read(p, &mut parsed)?;
    parsed.attrs.extend(p.optional_dict()?);
    let mut types = Vec::new();
    if p.eat(":") {
        if p.peek() == Some(b'(') {
            return p.signature(&parsed.operands).map(|results| Parsed { results, ..parsed });
        }
        types = p.types()?;
    }
    parsed.results = match (items.dialect, items.op) {
        (_, "minimum_broadcast_shapes") if p.eat("->") => p.types()?,
        _ if p.eat("->") => p.result_types()?,
        _ if p.eat_word("to") => p.types()?,
        ("shape", "cstr_broadcastable" | "cstr_eq" | "cstr_require" | "assuming_all" | "const_witness") => {
            vec![spelling::bare("!shape.witness")]
        }
        ("shape", "is_broadcastable" | "shape_eq") => vec![Type::Bare(ElementType::Plain(DType::Bool))],
        // Types that the operands and the results share are given once, and the results' come last.
        _ if types.len() <= count => types,
        _ => types.split_off(types.len() - count),
    };
    if items.dialect == "check" {
        parsed.attrs.extend(p.optional_dict()?);
    }
    Ok(parsed)
}

fn keyword(dialect: &str, kind: &str, word: &str) -> Attr {
    Attr::Keyword(format_smolstr!("{dialect}.{kind}"), word.into())
}
