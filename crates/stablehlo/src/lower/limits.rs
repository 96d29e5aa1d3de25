//! Finds what XLA could not run: strings, and sizes that do not follow from the shapes of the inputs.

use litemill_ir::{Function, Loc, Module, Op, Refusal, Site, Translate, rebuild};

use super::prelude::*;
use super::shapes::{follows_shapes, is_own_size};

const NO_STRINGS: &str = "StableHLO has no strings";
const DATA_DECIDES: &str = "the size of its result depends on values";

pub(super) fn refusals(module: &Module, function: &Function) -> Result<Vec<Refusal>> {
    let names = function.signature.iter().flat_map(|signature| &signature.inputs);
    let strings = names.zip(function.input_types()).filter(|(_, ty)| is_string(ty));
    let refuse =
        |name: &SmolStr| Refusal { op: "the input".into(), reason: NO_STRINGS.into(), loc: Loc::Name(name.clone()) };
    let inputs = Vec::from_iter(strings.map(|(name, _)| refuse(name)));
    Ok(if inputs.is_empty() { litemill_ir::refusals(&rebuild(module, function, &Limits)?.finish()) } else { inputs })
}

pub(super) fn is_numbers(ty: &Type) -> bool {
    ty.ranked().is_ok() && !is_string(ty)
}

fn is_string(ty: &Type) -> bool {
    ty.dtype() == Some(DType::String)
}

struct Limits;

impl Translate for Limits {
    fn translate<'b>(&self, site: &Site<'_, 'b>) -> Option<Result<Vec<Val<'b>>>> {
        Some(site.repeat(site.operands).and_then(|results| check(site, &results).map(|()| results)))
    }
}

fn check(site: &Site, results: &[Val]) -> Result<()> {
    ensure!(!results.iter().any(|y| is_string(&y.ty())), "{NO_STRINGS}");
    let all_follow = |sizes: &[Dim]| sizes.iter().all(|size| follows_shapes(site.b, size));
    for &y in results {
        let has_own_size = y.shape().iter().any(|size| is_own_size(y, size));
        // A branch or a loop may only pass a value along.
        let is_new = y.node().is_some_and(|node| site.b.graph()[node].op == *site.op);
        let cause = match site.op {
            Op::While(_) if has_own_size && is_new => "a size may change from one step of the loop to the next",
            Op::If(_) if has_own_size && is_new => "a size may differ between the branches",
            Op::Reshape(_) if has_own_size && !all_follow(&site.operands[1].to_dims()) => DATA_DECIDES,
            Op::NonZero(_) | Op::Unique(_) if has_own_size => DATA_DECIDES,
            _ if !all_follow(&y.shape()) => DATA_DECIDES,
            _ => continue,
        };
        bail!("{cause}, but XLA needs sizes that follow from the shapes of the inputs");
    }
    Ok(())
}
