//! The short forms in which StableHLO and the dialects around it are printed.
//!
//! Nearly all follow one pattern: operands and `key = value` items, then attributes, then types. So one reader takes
//! them all, and a table says which attribute each key stands for.

mod items;
mod regions;

use litemill_ir::{Attr, Attrs, ElementType, Result, Type, attrs};
use litemill_mlir::{Parsed, Parser};
use litemill_tensor::DType;

use items::Items;

const DIALECTS: [&str; 10] =
    ["stablehlo", "mhlo", "chlo", "check", "interpreter", "arith", "shape", "tensor", "sdy", "builtin"];

/// Reads what follows the name of an op that has `results` results.
pub fn syntax(p: &mut Parser, name: &str, results: usize) -> Option<Result<Parsed>> {
    let (dialect, op) = name.split_once('.').filter(|(dialect, _)| DIALECTS.contains(dialect))?;
    let items = Items { dialect, op };
    Some(match op {
        "constant" if p.peek() == Some(b'(') => p.generic_op(Attrs::default()),
        "constant" => constant(p),
        "return" | "assuming_yield" => p.terminator(),
        "custom_call" => p.symbol().and_then(|target| p.generic_op(attrs! { call_target_name: target })),
        "reduce" => regions::reduce(p, items),
        "while" => regions::while_loop(p),
        "scan" => regions::scan(p),
        "assuming" => regions::assuming(p),
        _ => common(p, items, results),
    })
}

fn constant(p: &mut Parser) -> Result<Parsed> {
    let mut attrs = p.optional_dict()?;
    let (value, ty) = p.typed_attr()?;
    attrs.set("value", value);
    Ok(Parsed { attrs, results: vec![ty], ..Parsed::default() })
}

fn common(p: &mut Parser, items: Items, count: usize) -> Result<Parsed> {
    let mut parsed = Parsed::default();
    items.read(p, &mut parsed)?;
    parsed.attrs.extend(p.optional_dict()?);
    let mut types = Vec::new();
    if p.eat(":") {
        if p.peek() == Some(b'(') {
            let (stated, results) = p.function_type()?;
            return p.require_types(&parsed.operands, &stated).map(|()| Parsed { results, ..parsed });
        }
        types = p.several(|p| p.ty())?;
    }
    let bare = |name: &str| vec![Type::Bare(ElementType::Opaque(name.into()))];
    parsed.results = match (items.dialect, items.op, &types[..]) {
        _ if p.eat("->") => p.result_types()?,
        _ if p.eat_word("to") => p.several(|p| p.ty())?,
        ("shape", "cstr_broadcastable" | "cstr_eq" | "cstr_require" | "assuming_all" | "const_witness", _) => {
            bare("!shape.witness")
        }
        ("tensor", "dim", _) => bare("index"),
        ("tensor", "extract", [Type::Tensor(element, _)]) => vec![Type::Bare(element.clone())],
        ("arith", "cmpi", [Type::Tensor(_, shape)]) => {
            vec![Type::Tensor(ElementType::Plain(DType::Bool), shape.clone())]
        }
        ("arith", "cmpi", _) => vec![Type::Bare(ElementType::Plain(DType::Bool))],
        // Types that the operands and the results share are given once, and the results' come last.
        _ => types.split_off(types.len().saturating_sub(count)),
    };
    if items.dialect == "check" {
        parsed.attrs.extend(p.optional_dict()?);
    }
    Ok(parsed)
}

fn keyword(dialect: &str, kind: &str, word: &str) -> Attr {
    Attr::Keyword(format!("{dialect}.{kind}").into(), word.into())
}
