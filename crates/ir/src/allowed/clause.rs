//! One statement of a row.

use smol_str::SmolStr;

use super::attribute::{Attribute, word};
use super::signature::Signature;
use super::{Held, Kind, Use, listed, number};
use crate::{ElementType, Result, Type, bail, broadcast_shapes, ensure, error};

pub enum Clause {
    /// One of them must fit.
    Signatures(Vec<Signature>),
    Attribute(Attribute),
    AtLeast {
        operand: usize,
        least: i64,
    },
    Never {
        operand: usize,
        value: i64,
    },
    Ranked(usize),
    /// All but so many axes at the end.
    Broadcasts {
        skipped: usize,
    },
    Regions(usize),
    Lifts(Held),
    Guard {
        attribute: SmolStr,
        word: SmolStr,
        is: bool,
    },
    IfConstant(usize),
}

impl Clause {
    pub fn parse(text: &str) -> Result<Clause> {
        let operand = |text: &str| number(text.trim_start_matches('#'));
        Ok(match Vec::from_iter(text.split_whitespace())[..] {
            ref words if text.contains("->") => {
                let each = words.split(|&word| word == "or").map(|words| Signature::parse(&words.join(" ")));
                Clause::Signatures(each.collect::<Result<_>>()?)
            }
            [name, "=", ref values @ ..] => Clause::Attribute(Attribute::parse(name, &values.join(" "))?),
            [index, ">=", least] => Clause::AtLeast { operand: operand(index)?, least: number(least)? },
            [index, "!=", value] => Clause::Never { operand: operand(index)?, value: number(value)? },
            [index, "is", "ranked"] => Clause::Ranked(operand(index)?),
            ["broadcasts"] => Clause::Broadcasts { skipped: 0 },
            ["broadcasts", "matrices"] => Clause::Broadcasts { skipped: 2 },
            ["if", index, "is", "constant"] => Clause::IfConstant(operand(index)?),
            ["regions", count] => Clause::Regions(number(count)?),
            ["lifts"] => Clause::Lifts(Held::ToOperands),
            ["lifts", "exactly"] => Clause::Lifts(Held::ToResults),
            [guard @ ("if" | "unless"), attribute, "is", word] => {
                Clause::Guard { attribute: attribute.into(), word: word.into(), is: guard == "if" }
            }
            _ => bail!("this is no clause"),
        })
    }

    /// Whether the clauses after it apply.
    pub fn lets_through(&self, op: &Use) -> bool {
        match self {
            Clause::Guard { attribute, word: own, is } => {
                (op.op.attrs.find(attribute).and_then(word) == Some(own)) == *is
            }
            Clause::IfConstant(operand) => op.constant(*operand).is_some(),
            _ => true,
        }
    }

    pub fn check(&self, op: &Use, kind: fn(&ElementType) -> Kind<'_>) -> Result<Held> {
        let values = |operand: usize| op.constant(operand).map(|value| value.values::<i64>()).unwrap_or_default();
        match *self {
            Clause::Signatures(ref all) => one_of(all, op, kind)?,
            Clause::Attribute(ref attribute) => attribute.check(op)?,
            Clause::AtLeast { operand, least } => {
                let values = values(operand);
                let is_valid = values.iter().all(|&own| own >= least);
                ensure!(is_valid, "operand {operand} holds {values:?}, but none may be below {least}");
            }
            Clause::Never { operand, value } => {
                let values = values(operand);
                ensure!(!values.contains(&value), "operand {operand} holds {values:?}, but none may be {value}");
            }
            Clause::Ranked(operand) => {
                let is_ranked = op.operands().nth(operand).is_none_or(|ty| ty.shape().is_some());
                ensure!(is_ranked, "operand {operand} must have a rank");
            }
            Clause::Broadcasts { skipped } => broadcasts(op, skipped)?,
            Clause::Regions(count) => {
                ensure!(op.regions().len() == count, "it must have {count} regions, not {}", op.regions().len());
            }
            Clause::Lifts(held) => return Ok(held),
            Clause::Guard { .. } | Clause::IfConstant(_) => (),
        }
        Ok(Held::Not)
    }
}

fn one_of(signatures: &[Signature], op: &Use, kind: fn(&ElementType) -> Kind<'_>) -> Result<()> {
    if let [only] = signatures {
        return only.check(op, kind);
    }
    let mut reasons = Vec::new();
    for signature in signatures {
        let Err(reason) = signature.check(op, kind) else { return Ok(()) };
        reasons.extend((!reasons.contains(&reason.message)).then_some(reason.message));
    }
    Err(error!("none of its forms takes {}: {}", listed(op.operands()), reasons.join("; or ")))
}

/// As in MLIR, a result may have more axes in front.
fn broadcasts(op: &Use, skipped: usize) -> Result<()> {
    let sizes = |ty: &Type| ty.without_symbols().shape().map(|all| all[..all.len().saturating_sub(skipped)].to_vec());
    let mut shapes = op.operands().filter_map(sizes);
    let shape = shapes.try_fold(Vec::new(), |so_far, shape| broadcast_shapes(&so_far, &shape))?;
    let is_open = op.operands().any(|ty| ty.shape().is_none());
    for (ty, own) in op.results().filter_map(|ty| Some((ty, sizes(ty)?))) {
        let mut pairs = shape.iter().rev().zip(own.iter().rev()).filter_map(|(a, b)| a.as_const().zip(b.as_const()));
        let fits = shape.len() <= own.len() && pairs.all(|(a, b)| a == b || a == 1 && is_open);
        ensure!(fits, "the operands broadcast to {shape:?}, but the result is {ty}");
    }
    Ok(())
}
