//! The short forms of ops that have regions.

use litemill_ir::{Block, Loc, Result, Type, Value, attrs, ensure};
use litemill_mlir::spelling::segments;
use litemill_mlir::{Parsed, Parser};

use super::items::Items;

/// `(%x init: %zero), ... [applies op] across dimensions = [...] : types [reducer (%a: t, %b: t) ... {...}]`
pub fn reduce(p: &mut Parser, items: Items) -> Result<Parsed> {
    let pair = |p: &mut Parser| Ok((p.operand()?, p.expect_all(&["init", ":"]).and_then(|()| p.operand())?));
    let (inputs, initial): (Vec<_>, Vec<_>) = p.several(|p| p.bracketed(pair))?.into_iter().unzip();
    let applied = p.eat_word("applies").then(|| (p.loc(), p.word()));
    p.expect_all(&["across", "dimensions", "="])?;
    let mut attrs = attrs! { dimensions: items.list(p.integers()?) };
    let ((stated, results), operands) = (p.end_generic(&mut attrs)?, [&inputs[..], &initial].concat());
    p.require_types(&operands, &stated)?;
    let region = match applied {
        Some((loc, op)) => applying(p, op, initial[0], loc)?,
        None => {
            p.expect("reducer")?;
            let mut halves = [Vec::new(), Vec::new()];
            for _ in &inputs {
                p.bracketed(|p| {
                    halves[0].push(p.argument()?.0);
                    p.expect(",")?;
                    halves[1].push(p.argument()?.0);
                    Ok(())
                })?;
            }
            p.region(halves.concat())?
        }
    };
    Ok(Parsed { attrs, operands, results, regions: vec![region] })
}

/// The region that only applies an op to two values like `example`.
fn applying(p: &mut Parser, op: &str, example: Value, loc: Loc) -> Result<Block> {
    let end = format!("{}.return", op.split('.').next().unwrap_or_default());
    let (block, ty) = (p.graph.add_block(), p.graph[example].ty.clone());
    let arguments = [(); 2].map(|()| p.graph.add_argument(block, ty.clone()));
    let node = p.append(block, op, &arguments, vec![ty], loc.clone())?;
    let results = p.graph[node].results().to_vec();
    p.append(block, &end, &results, Vec::new(), loc).map(|_| block)
}

/// `(%state = %initial, ...) : types [attributes {...}] cond {...} do {...}`
pub fn while_loop(p: &mut Parser) -> Result<Parsed> {
    let (names, operands) = p.assignments()?;
    let results: Vec<Type> = if p.eat(":") { p.types()? } else { Vec::new() };
    p.require_types(&operands, &results)?;
    let attrs = p.attributes()?;
    let region = |word| p.expect(word).and_then(|()| p.region(names.iter().copied().zip(results.clone()).collect()));
    let regions = ["cond", "do"].into_iter().map(region).collect::<Result<_>>()?;
    Ok(Parsed { attrs, operands, results, regions })
}

/// `(%inputs) inits(%initial) dimension=0 [attributes {...}] {...} : types`
pub fn scan(p: &mut Parser) -> Result<Parsed> {
    let inputs = p.bracketed(Parser::operands)?;
    let initial = p.expect("inits").and_then(|()| p.bracketed(Parser::operands))?;
    p.expect_all(&["dimension", "="])?;
    let mut attrs = attrs! { dimension: p.count()?, operandSegmentSizes: segments([inputs.len(), initial.len()]) };
    attrs.extend(p.attributes()?);
    let (regions, operands) = (vec![p.region(Vec::new())?], [inputs, initial].concat());
    let (stated, results) = p.end_generic(&mut attrs)?;
    p.require_types(&operands, &stated).map(|()| Parsed { attrs, operands, results, regions })
}

/// `%witness -> (types) {...}`
pub fn assuming(p: &mut Parser) -> Result<Parsed> {
    let operands = p.operands()?;
    ensure!(operands.len() == 1, "expected one witness");
    let results = p.optional_results()?;
    Ok(Parsed {
        operands,
        results,
        regions: vec![p.region_ending_in("shape.assuming_yield", Vec::new())?],
        attrs: p.optional_dict()?,
    })
}
