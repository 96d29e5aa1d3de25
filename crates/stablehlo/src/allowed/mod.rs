//! What StableHLO and MHLO allow of their ops. Their specification is strict, so nearly all are held to their lifts.

use std::sync::LazyLock;

use litemill_ir::allowed::{Held, Kind, Table, Use, listed, require_alike};
use litemill_ir::{Attr, Result, Type, bail, ensure};
use litemill_tensor::DType;

use crate::lift::is_computation;

static TABLE: LazyLock<Table> = LazyLock::new(|| Table::new(&[include_str!("table.txt")], Kind::of));

/// Checks a node of `stablehlo`, `mhlo` or `chlo`, but for what only its lift can tell.
pub fn check(op: &Use) -> Result<Held> {
    let is_plain = |ty: &Type| ty.dtype().is_some() && ty.quantization().is_none();
    let is_plain = op.operands().chain(op.results()).all(is_plain);
    // MHLO also computes on MLIR's `index`, and on buffers.
    if op.operands().all(|ty| ty.dtype().is_some()) && !op.op.name.starts_with("chlo.") {
        TABLE.check(op)?;
    }
    let regions = || op.region_types(if op.op.name.starts_with("mhlo.") { "mhlo.return" } else { "stablehlo.return" });
    match op.short_name() {
        "constant" => {
            let Some(Attr::Tensor(value)) = op.op.attrs.find("value") else { return Ok(Held::Not) };
            let fits = |ty: &Type| ty.dims().zip(value.shape()).all(|(size, &own)| size.equals(own) != Some(false));
            let is_like = |ty: &Type| ty.shape().is_none_or(|shape| shape.len() == value.rank()) && fits(ty);
            ensure!(op.results().all(is_like), "it gives {}, not {}", Type::of(value), listed(op.results()));
        }
        "if" | "case" => {
            for (index, branch) in regions()?.iter().enumerate() {
                ensure!(branch.arguments.is_empty(), "branch {index} takes {}", listed(&branch.arguments));
                let results = (&*format!("those of branch {index}"), &branch.results);
                require_alike(("its results", op.results()), results, is_like)?;
            }
        }
        "while" => {
            let [test, body] = &regions()?[..] else { bail!("it must have 2 regions") };
            let carried = [
                ("the test's arguments", &test.arguments),
                ("the body's arguments", &body.arguments),
                ("the body's results", &body.results),
                ("its results", &Vec::from_iter(op.results().cloned())),
            ];
            carried.into_iter().try_for_each(|each| require_alike(("its operands", op.operands()), each, is_like))?;
            let is_condition = matches!(&test.results[..], [only] if only.is_compatible(&Type::scalar(DType::Bool)));
            ensure!(is_condition, "its test must give one boolean, not {}", listed(&test.results));
        }
        // StableHLO does not check its window, and exports have strides to spare.
        "dynamic_conv" => (),
        name if is_plain && is_computation(name) => return Ok(Held::ToResults),
        _ => (),
    }
    Ok(Held::Not)
}

fn is_like(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Tuple(a), Type::Tuple(b)) => a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| is_like(a, b)),
        _ => a.is_compatible(b),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_row_parses_and_names_ops() {
        for op in super::TABLE.ops().unwrap() {
            assert!(crate::lift::is_lifted(&format!("stablehlo.{op}")), "{op}");
        }
    }
}
