//! The dialects `arith`, `math`, `quant` and `tensor`, whose ops compute values.

use litemill_ir::{Attr, Attrs, ElementType, Node, Result, Type, bail};
use litemill_tensor::DType;
use smol_str::format_smolstr;

use super::{Syntax, constant, is_flat};
use crate::{Parsed, Parser, Printer, spelling};

pub const ARITH: Syntax = Syntax {
    dialects: &["arith", "math", "quant"],
    read: |p, name, _| Some(if name == CONSTANT { constant(p) } else { elementwise(p, name) }),
    write: write_constant,
    result_names: |name| if name == CONSTANT { &["cst_"] } else { &[] },
    properties: |name| (name == CONSTANT).then_some(&["value"]),
};

pub const TENSOR: Syntax = Syntax::reading(&["tensor"], |p, name, _| {
    Some(match name.strip_prefix("tensor.")? {
        "cast" | "bitcast" => elementwise(p, name),
        "yield" => p.terminator(),
        op @ ("dim" | "rank" | "extract" | "insert" | "from_elements" | "splat" | "empty" | "reshape") => tensor(p, op),
        _ => return None,
    })
});

const CONSTANT: &str = "arith.constant";

/// The generic form numbers them.
const INTEGER_PREDICATES: &str = "eq ne slt sle sgt sge ult ule ugt uge";
const FLOAT_PREDICATES: &str = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true";

fn write_constant(p: &mut Printer, node: Node) -> Option<()> {
    let data = &p.graph[node];
    let (CONSTANT, [], &[result]) = (data.op.name(), data.operands(), data.results()) else { return None };
    let value = is_flat(p, node).and(p.attr_of(node, "value"))?;
    spelling::type_of(value).filter(|ty| *ty == p.graph[result].ty)?;
    p.other_attrs(node, &["value"]);
    p.list([" ", ""], [value], Printer::attr);
    Some(())
}

/// `[predicate,] %operands [flags] {attributes} : types [to type]`
fn elementwise(p: &mut Parser, name: &str) -> Result<Parsed> {
    let mut attrs = Attrs::default();
    let is_comparison = name.starts_with("arith.cmp");
    if is_comparison {
        let (known, word) = (if name.ends_with('f') { FLOAT_PREDICATES } else { INTEGER_PREDICATES }, p.name()?);
        let Some(number) = known.split(' ').position(|own| own == word) else {
            bail!("there is no predicate '{word}'")
        };
        attrs.set("predicate", number);
        p.expect(",")?;
    }
    let operands = p.several(Parser::operand)?;
    for (word, attribute) in [("fastmath", "fastmath"), ("overflow", "overflowFlags")] {
        if p.eat_word(word) {
            attrs
                .set(attribute, Attr::Opaque(format_smolstr!("#arith.{word}{}", p.spanned(|c| c.skip_brackets("<"))?)));
        }
    }
    attrs.extend(p.optional_dict()?);
    let mut ty = p.expect(":").and_then(|()| p.ty())?;
    // A choice may give the type of its condition first.
    if p.eat(",") {
        ty = p.ty()?;
    }
    p.require_all(&operands[usize::from(name == "arith.select")..], &ty)?;
    let result = match ty {
        _ if p.eat_word("to") => p.ty()?,
        Type::Tensor(_, shape) if is_comparison => Type::Tensor(ElementType::Plain(DType::Bool), shape),
        _ if is_comparison => Type::Bare(ElementType::Plain(DType::Bool)),
        same => same,
    };
    Ok(Parsed { attrs, operands, results: vec![result], ..Parsed::default() })
}

/// `%operands [into %tensor] [(%sizes) | [%indices]] {attributes} : type`
fn tensor(p: &mut Parser, op: &str) -> Result<Parsed> {
    let (mut attrs, mut operands) = (p.optional_dict()?, p.operands()?);
    if p.eat_word("into") {
        operands.push(p.operand()?);
    }
    operands.extend([p.optional_operands(["(", ")"])?, p.optional_operands(["[", "]"])?].concat());
    attrs.extend(p.optional_dict()?);
    p.expect(":")?;
    let results = match op {
        "reshape" => p.signature(&operands)?,
        _ => vec![match (op, p.ty()?) {
            ("dim" | "rank", _) => spelling::bare("index"),
            ("extract", Type::Tensor(element, _)) => Type::Bare(element),
            (_, ty) => ty,
        }],
    };
    Ok(Parsed { attrs, operands, results, ..Parsed::default() })
}
