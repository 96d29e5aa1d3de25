//! The short forms of ops that have regions.

use litemill_ir::{Attr, Attrs, Block, Loc, Op, Place, Result, Type, Value, attrs, ensure};
use litemill_mlir::{Parsed, Parser};

use super::items::{Items, integers};

fn expect_all(p: &mut Parser, tokens: &[&str]) -> Result<()> {
    tokens.iter().try_for_each(|token| p.expect(token))
}

fn bracketed<'c, 't, T>(p: &mut Parser<'c, 't>, read: impl FnOnce(&mut Parser<'c, 't>) -> Result<T>) -> Result<T> {
    let inside = p.expect("(").and_then(|()| read(p))?;
    p.expect(")").map(|()| inside)
}

/// `(%x init: %zero), ... [applies op] across dimensions = [...] : types [reducer (%a: t, %b: t) ... {...}]`
pub fn reduce(p: &mut Parser, items: Items) -> Result<Parsed> {
    let pair = |p: &mut Parser| Ok((p.operand()?, expect_all(p, &["init", ":"]).and_then(|()| p.operand())?));
    let (inputs, initial): (Vec<_>, Vec<_>) = p.several(|p| bracketed(p, pair))?.into_iter().unzip();
    let applied = p.eat_word("applies").then(|| (p.loc(), p.word()));
    expect_all(p, &["across", "dimensions", "="])?;
    let mut attrs = attrs! { dimensions: items.list(integers(p)?) };
    let ((stated, results), operands) = (p.end_generic(&mut attrs)?, [&inputs[..], &initial].concat());
    p.require_types(&operands, &stated)?;
    let region = match applied {
        Some((loc, op)) => applying(p, op, initial[0], loc)?,
        None => {
            p.expect("reducer")?;
            let mut halves = [Vec::new(), Vec::new()];
            for _ in &inputs {
                bracketed(p, |p| {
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
    let (graph, end) = (&mut p.graph, format!("{}.return", op.split('.').next().unwrap_or_default()));
    let (block, ty) = (graph.add_block(), graph[example].ty.clone());
    let arguments = [(); 2].map(|()| graph.add_argument(block, ty.clone()));
    let node =
        graph.add_node(Place::End(block), Op::from_spelling(op, Attrs::default())?, &arguments, [ty], &[], loc.clone());
    let results = graph[node].results().to_vec();
    graph.add_node(Place::End(block), Op::from_spelling(&end, Attrs::default())?, &results, [], &[], loc);
    Ok(block)
}

/// `(%state = %initial, ...) : types [attributes {...}] cond {...} do {...}`
pub fn while_loop(p: &mut Parser) -> Result<Parsed> {
    let (names, operands): (Vec<_>, Vec<_>) = bracketed(p, |p| match p.peek() {
        Some(b'%') => p.several(|p| Ok((p.value_name()?, p.expect("=").and_then(|()| p.operand())?))),
        _ => Ok(Vec::new()),
    })?
    .into_iter()
    .unzip();
    let results: Vec<Type> = if p.eat(":") { p.several(|p| p.ty())? } else { Vec::new() };
    p.require_types(&operands, &results)?;
    let attrs = p.attributes()?;
    let region = |word| p.expect(word).and_then(|()| p.region(names.iter().copied().zip(results.clone()).collect()));
    let regions = ["cond", "do"].into_iter().map(region).collect::<Result<_>>()?;
    Ok(Parsed { attrs, operands, results, regions })
}

/// `(%inputs) inits(%initial) dimension=0 [attributes {...}] {...} : types`
pub fn scan(p: &mut Parser) -> Result<Parsed> {
    let inputs = bracketed(p, Parser::operands)?;
    let initial = p.expect("inits").and_then(|()| bracketed(p, Parser::operands))?;
    expect_all(p, &["dimension", "="])?;
    let counts = litemill_tensor::Tensor::vector([inputs.len() as i32, initial.len() as i32]);
    let mut attrs = attrs! { dimension: p.count()?, operandSegmentSizes: Attr::DenseArray(counts) };
    attrs.extend(p.attributes()?);
    let (regions, operands) = (vec![p.region(Vec::new())?], [inputs, initial].concat());
    let (stated, results) = p.end_generic(&mut attrs)?;
    p.require_types(&operands, &stated).map(|()| Parsed { attrs, operands, results, regions })
}

/// `%witness -> (types) {...}`
pub fn assuming(p: &mut Parser) -> Result<Parsed> {
    let operands = p.operands()?;
    ensure!(operands.len() == 1, "expected one witness");
    let results = if p.eat("->") { p.result_types()? } else { Vec::new() };
    Ok(Parsed { operands, results, regions: vec![p.region(Vec::new())?], attrs: p.optional_dict()? })
}
