//! Ops that go through the core untouched, on their way back to the dialect that they came from.

use smol_str::SmolStr;

use super::prelude::*;
use crate::Attrs;

op! {
    /// A foreign op of which only the types of the results are known, and whether it has any effect.
    Opaque = "mill.opaque" { op: SmolStr, settings: Attrs, results: Vec<Type>, stateful: bool }
}

impl CoreOp for Opaque {
    fn infer(&self, _: &Infer) -> Result<Vec<Type>> {
        Ok(self.results.clone())
    }

    fn effect(&self) -> Effect {
        if self.stateful { Effect::Write } else { Effect::None }
    }
}
