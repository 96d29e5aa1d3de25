//! The dialects `cf` and `scf`: branches between blocks, and between regions.

use litemill_ir::{Result, Value, attrs};

use super::Syntax;
use crate::{Parsed, Parser, spelling};

pub const SYNTAX: Syntax = Syntax::reading(&["cf", "scf"], |p, name, _| {
    Some(match name {
        "cf.br" => branch(p),
        "cf.cond_br" => choice(p),
        "cf.assert" => assertion(p),
        "scf.yield" => p.terminator(),
        "scf.condition" => condition(p),
        "scf.if" => if_else(p),
        "scf.for" => for_loop(p),
        "scf.while" => while_loop(p),
        "scf.execute_region" => execute_region(p),
        _ => return None,
    })
});

const YIELD: &str = "scf.yield";

/// `^label[(%arguments : types)]`
fn target(p: &mut Parser) -> Result<Vec<Value>> {
    p.successor()?;
    if p.peek() == Some(b'(') { p.bracketed(Parser::typed_operands) } else { Ok(Vec::new()) }
}

fn branch(p: &mut Parser) -> Result<Parsed> {
    Ok(Parsed { operands: target(p)?, attrs: p.optional_dict()?, ..Parsed::default() })
}

fn choice(p: &mut Parser) -> Result<Parsed> {
    let next = |p: &mut Parser| p.expect(",").and_then(|()| target(p));
    let (groups, mut attrs) = ([vec![p.operand()?], next(p)?, next(p)?], p.optional_dict()?);
    attrs.set(spelling::SEGMENTS, spelling::segments(groups.iter().map(Vec::len)));
    Ok(Parsed { attrs, operands: groups.concat(), ..Parsed::default() })
}

fn assertion(p: &mut Parser) -> Result<Parsed> {
    let operands = vec![p.operand()?];
    let mut attrs = attrs! { msg: p.expect(",").and_then(|()| p.string_attr())? };
    attrs.extend(p.optional_dict()?);
    Ok(Parsed { attrs, operands, ..Parsed::default() })
}

/// `(%condition) %state : types`
fn condition(p: &mut Parser) -> Result<Parsed> {
    let (condition, mut parsed) = (p.bracketed(Parser::operand)?, p.terminator()?);
    parsed.operands.insert(0, condition);
    Ok(parsed)
}

/// `%condition [-> types] {...} [else {...}]`
fn if_else(p: &mut Parser) -> Result<Parsed> {
    let (operands, results, yes) = (vec![p.operand()?], p.optional_results()?, p.region_ending_in(YIELD, Vec::new())?);
    let no = if p.eat_word("else") { p.region_ending_in(YIELD, Vec::new())? } else { p.graph.add_block() };
    Ok(Parsed { attrs: p.optional_dict()?, operands, results, regions: vec![yes, no] })
}

/// `%counter = %low to %high step %step [iter_args(%state = %initial, ...) -> types] [: type] {...}`
fn for_loop(p: &mut Parser) -> Result<Parsed> {
    let counter = p.value_name()?;
    let bounds = ["=", "to", "step"].into_iter().map(|before| p.expect(before).and_then(|()| p.operand()));
    let mut operands = bounds.collect::<Result<Vec<_>>>()?;
    let (names, initial) = if p.eat_word("iter_args") { p.assignments()? } else { Default::default() };
    let (results, ty) = (p.optional_results()?, if p.eat(":") { p.ty()? } else { spelling::bare("index") });
    p.require_all(&operands, &ty)?;
    p.require_types(&initial, &results)?;
    operands.extend(initial);
    let arguments = [(counter, ty)].into_iter().chain(names.into_iter().zip(results.clone())).collect();
    Ok(Parsed { regions: vec![p.region_ending_in(YIELD, arguments)?], attrs: p.optional_dict()?, operands, results })
}

/// `[(%state = %initial, ...)] : types -> types {...} do {...}`
fn while_loop(p: &mut Parser) -> Result<Parsed> {
    let (names, operands) = if p.peek() == Some(b'(') { p.assignments()? } else { Default::default() };
    let (inputs, results) = p.expect(":").and_then(|()| p.function_type())?;
    p.require_types(&operands, &inputs)?;
    let test = p.region(names.into_iter().zip(inputs).collect())?;
    let regions = vec![test, p.expect("do").and_then(|()| p.region(Vec::new()))?];
    Ok(Parsed { attrs: p.attributes()?, operands, results, regions })
}

fn execute_region(p: &mut Parser) -> Result<Parsed> {
    let (results, regions) = (p.optional_results()?, vec![p.region(Vec::new())?]);
    Ok(Parsed { attrs: p.optional_dict()?, results, regions, ..Parsed::default() })
}
