//! A record of what each node became in a rebuild. It gives foreign ops the types and the costs of their lifts.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::{Block, Error, Function, Result, Site, Translate, Type, Val, Value};

/// One block, as it was rebuilt. Its values and nodes are those of the new graph.
pub struct Visit {
    /// Absent for a region, which is in the function of its node.
    pub function: Option<Function>,
    pub block: Block,
    /// With their types at the time, before the inputs were refined.
    pub arguments: Vec<(Value, Type)>,
    /// One for each node but the last.
    pub steps: Vec<Step>,
    pub yielded: Vec<Value>,
}

pub struct Step {
    /// The indices of the nodes that were added, those of `visits` included. Some may be erased since.
    pub built: Range<usize>,
    pub operands: Vec<Value>,
    pub results: Vec<Value>,
    /// Why the node could not be built.
    pub refusal: Option<Error>,
    /// The regions and functions that were inlined, in order. A loop's are there once for each attempt at its types.
    pub visits: Vec<Visit>,
}

/// The last rebuild of each function, by its name.
#[derive(Default)]
pub struct Traces(Mutex<FxHashMap<SmolStr, Visit>>);

impl Traces {
    pub fn lock(&self) -> MutexGuard<'_, FxHashMap<SmolStr, Visit>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Changes nothing, and asks for the record.
impl Translate for &Traces {
    fn translate<'b>(&self, _: &Site<'_, 'b>) -> Option<Result<Vec<Val<'b>>>> {
        None
    }

    fn traces(&self) -> Option<&Traces> {
        Some(self)
    }
}
