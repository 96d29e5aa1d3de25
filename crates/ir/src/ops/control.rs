//! Branches and loops. Their regions use the values around them freely.

use super::prelude::*;
use crate::infer::RegionType;

fn require_condition(ty: &Type) -> Result<()> {
    ensure!(*ty == Type::scalar(DType::Bool) || ty.shape().is_none(), "a condition must be one boolean, not {ty}");
    Ok(())
}

fn join_all(a: &[Type], b: &[Type]) -> Result<Vec<Type>> {
    ensure!(a.len() == b.len(), "there are {} values on one path and {} on another", a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a.join(b)).collect()
}

op! {
    /// Runs its first region if its operand is true, else its second.
    If = "mill.if"
}

impl CoreOp for If {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let ([condition], [yes, no]) = (cx.operands, cx.regions) else { bail!("expected one operand and two regions") };
        require_condition(condition)?;
        ensure!(yes.arguments.is_empty() && no.arguments.is_empty(), "a branch takes no arguments");
        join_all(&yes.results, &no.results)
    }
}

op! {
    /// Passes its operands through its second region for as long as its first says so.
    While = "mill.while"
}

impl CoreOp for While {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [test @ RegionType { results: condition, .. }, body] = cx.regions else { bail!("expected two regions") };
        let [condition] = &condition[..] else { bail!("a loop's first region must yield one condition") };
        require_condition(condition)?;
        join_all(&test.arguments, cx.operands)?;
        join_all(&join_all(&body.arguments, cx.operands)?, &body.results)
    }
}

op_family! {
    /// Ends a block, whose results are its operands.
    Terminator {
        Return = "func.return",
        Yield = "mill.yield",
    }
}

impl CoreOp for Terminator {
    fn infer(&self, _: &Infer) -> Result<Vec<Type>> {
        Ok(Vec::new())
    }

    fn effect(&self) -> Effect {
        Effect::Write
    }
}
