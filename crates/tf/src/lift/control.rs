//! Calls, branches and loops, and the ops that only pass values on.

use litemill_ir::Attr;

use super::prelude::*;

/// TensorFlow takes a number for true if it is not zero, and a tensor of higher rank if it is not empty.
fn truth(x: Val) -> Val {
    match x.ty().shape().map(|shape| shape.len()) {
        None => x,
        Some(0) => x.cast(DType::Bool),
        Some(_) => x.builder().dim(x.count()).greater(0),
    }
}

fn condition(mut results: Vec<Val>) -> Result<Val> {
    results.pop().map(truth).ok_or_else(|| error!("the loop's condition has no result"))
}

/// Runs the branch that `index` names, or the last if it names none.
fn case<'b>(
    index: Val<'b>,
    first: usize,
    count: usize,
    branch: &dyn Fn(usize) -> Result<Vec<Val<'b>>>,
) -> Result<Vec<Val<'b>>> {
    ensure!(first < count, "there are no branches");
    match first + 1 == count {
        true => branch(first),
        false => index.builder().branch(
            index.equal(first as i32),
            || branch(first),
            || case(index, first + 1, count, branch),
        ),
    }
}

lifts! {
    Identity | IdentityN | RefIdentity | Snapshot | StopGradient | PreventGradient | DeepCopy | GuaranteeConst
        | CheckNumerics | CheckNumericsV2 | DebugGradientIdentity | XlaSharding | XlaOptimizationBarrier
        | PlaceholderWithDefault => |_, [ref all @ ..]| all.to_vec();
    NoOp | Assert | PrintV2 | ControlTrigger => |_, [..]| ();
    Print => |_, [x, ..]| x;
    ToBool => |_, [x]| truth(x);

    PartitionedCall | StatefulPartitionedCall => |n, [ref arguments @ ..]| n.call(&n.attr("f")?, arguments)?;

    If | StatelessIf => |n, [test, ref arguments @ ..]| {
        let side = |name| n.call(&n.attr(name)?, arguments);
        n.b.branch(truth(test), || side("then_branch"), || side("else_branch"))?
    };
    IfRegion => |n, [test]| n.b.branch(truth(test), || n.site.region(0, &[]), || n.site.region(1, &[]))?;
    Case | StatelessCase => |n, [index, ref arguments @ ..]| {
        let branches: Vec<Attr> = n.attr("branches")?;
        case(index, 0, branches.len(), &|i| n.call(&branches[i], arguments))?
    };
    CaseRegion => |n, [index]| {
        let (graph, node) = n.site.source();
        case(index, 0, graph[node].regions().len(), &|i| n.site.region(i, &[]))?
    };
    While | StatelessWhile => |n, [ref initial @ ..]| {
        let (test, body) = (n.attr("cond")?, n.attr("body")?);
        n.b.while_loop(initial, |state| condition(n.call(&test, state)?), |state| n.call(&body, state))?
    };
    WhileRegion => |n, [ref initial @ ..]| {
        n.b.while_loop(initial, |state| condition(n.site.region(0, state)?), |state| n.site.region(1, state))?
    };
}
