//! Calls, branches and loops must agree with their functions and regions.

use litemill_ir::allowed::{Use, listed, require_alike};
use litemill_ir::{Attr, Attrs, RegionType, Result, Type, ensure};
use litemill_tensor::DType;

use super::is_castable;

const YIELD: &str = "tf.Yield";

/// The node has passed its rows of the table.
pub fn check(op: &Use) -> Result<()> {
    let attrs = &op.op.attrs;
    let callees = |names: &[&str]| names.iter().map(|name| op.callee(&attrs.get(name)?)).collect::<Result<Vec<_>>>();
    match op.short_name() {
        "PartitionedCall" | "StatefulPartitionedCall" | "LegacyCall" => check_call(op, attrs),
        "BatchFunction" | "XlaCallModule" => {
            attrs.functions().into_iter().try_for_each(|name| op.callee(&Attr::Function(name.clone())).map(drop))
        }
        "If" => check_branches(op, &callees(&["then_branch", "else_branch"])?),
        "Case" => {
            let branches = attrs.get::<Vec<Attr>>("branches")?;
            check_branches(op, &branches.iter().map(|name| op.callee(name)).collect::<Result<Vec<_>>>()?)
        }
        "IfRegion" | "CaseRegion" => check_branches(op, &op.region_types(YIELD)?),
        "While" => {
            let parts = callees(&["cond", "body"])?;
            ensure!(parts[0].results.len() == 1, "its test must give one value, not {}", listed(&parts[0].results));
            check_loop(op, &parts[0], &parts[1])
        }
        "WhileRegion" => {
            let parts = op.region_types(YIELD)?;
            check_test_region(op, &parts[0])?;
            check_loop(op, &parts[0], &parts[1])
        }
        _ => Ok(()),
    }
}

/// Only the arguments are counted.
fn check_call(op: &Use, attrs: &Attrs) -> Result<()> {
    let Some(callee) = attrs.find("f").filter(|callee| callee.function().is_some()) else { return Ok(()) };
    let arguments = op.callee(callee)?.arguments;
    require_alike(("its operands", op.operands()), ("the function's arguments", &arguments), |_, _| true)
}

fn check_branches(op: &Use, branches: &[RegionType]) -> Result<()> {
    ensure!(!branches.is_empty(), "it has no branches");
    for (index, branch) in branches.iter().enumerate() {
        let arguments = (&*format!("the arguments of branch {index}"), &branch.arguments);
        require_alike(("its inputs", op.operands().skip(1)), arguments, is_castable)?;
        require_alike(("those of branch 0", &branches[0].arguments), arguments, is_castable)?;
        let results = (&*format!("those of branch {index}"), &branch.results);
        require_alike(("its results", op.results()), results, is_castable)?;
    }
    Ok(())
}

/// After the condition, it may pass on its arguments.
fn check_test_region(op: &Use, test: &RegionType) -> Result<()> {
    let region = op.regions()[0];
    let is_condition = test.results.first().is_some_and(|ty| ty.is_compatible(&Type::scalar(DType::Bool)));
    ensure!(is_condition, "its test must yield one boolean, not {}", listed(&test.results));
    let rest = &op.graph.yielded(region)[1..];
    let is_forwarded = rest.is_empty() || rest == op.graph[region].arguments();
    ensure!(is_forwarded, "after the condition, its test may yield only its own {} arguments", test.arguments.len());
    Ok(())
}

fn check_loop(op: &Use, test: &RegionType, body: &RegionType) -> Result<()> {
    let (initial, last) = (Vec::from_iter(op.operands().cloned()), Vec::from_iter(op.results().cloned()));
    let (initial, next, last) =
        (("its operands", &initial), ("the body's results", &body.results), ("its results", &last));
    let carried = [("the test's arguments", &test.arguments), ("the body's arguments", &body.arguments), last];
    // With `shape_invariant`, a value may change its shape from one turn to the next.
    let may_change = op.op.attrs.find("shape_invariant").is_some();
    let flows = |from: &Type, to: &Type| match (from, to) {
        (Type::Tensor(a, _), Type::Tensor(b, _)) if may_change => super::kind(a) == super::kind(b),
        _ => is_castable(from, to),
    };
    for (index, &each) in carried.iter().enumerate() {
        require_alike(initial, each, flows)?;
        require_alike(next, each, flows)?;
        carried[..index].iter().try_for_each(|&earlier| require_alike(earlier, each, is_castable))?;
    }
    Ok(())
}
