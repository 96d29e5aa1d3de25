//! Holds one model against another by evaluating both.
//!
//! Calls to the first are recorded and then repeated on the second. Where their outputs are not plainly close, the
//! first is run again with its roundings disturbed, to learn how much it would differ from itself.

mod command;
mod compare;
mod locate;
mod noise;
mod runner;
mod samples;
mod sizes;

use std::fmt;

use litemill_ir::{Function, Module, refusals};
use litemill_tensor::Tensor;
use smol_str::SmolStr;

pub use command::{Against, verify};
use compare::{Difference, Leeway};
use runner::{Runner, Stop};
use samples::Style;

use crate::error::{Printable, count};

/// How often other inputs are drawn when rounding decides the outputs, as it does at a tie.
const MAX_DRAWS: u64 = 3;

/// What came of a comparison that found no mismatch.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// The largest error is a share of its output's largest element.
    Verified {
        calls: usize,
        largest_error: f64,
    },
    NotVerified(String),
}

/// Says which output differs, and where the difference starts.
#[derive(Clone, Debug)]
pub struct Mismatch {
    pub difference: String,
    pub origin: Option<String>,
}

type Named = Vec<(SmolStr, Tensor)>;

struct Call {
    signature: SmolStr,
    inputs: Named,
    outputs: Named,
}

/// Calls that were made to a model of core ops, in order.
pub struct Recording<'m> {
    module: &'m Module,
    calls: Vec<Call>,
    /// Whether other inputs may be drawn in place of these.
    is_drawn: bool,
}

impl<'m> Recording<'m> {
    /// Calls each signature on drawn inputs: at two sizes if it has open ones, and again if the model has state.
    pub fn draw(module: &'m Module, seed: u64) -> Result<Self, String> {
        require_lifted(module)?;
        let mut recording = Recording { module, calls: Vec::new(), is_drawn: true };
        let (mut runner, has_state) = (Runner::new(module), !module.variables.is_empty());
        let mut untried = Vec::from_iter(module.entries().map(|(function, _)| sizes::candidates(function).into_iter()));
        for round in 0..if has_state { 3 } else { 2 } {
            for ((function, _), untried) in module.entries().zip(&mut untried) {
                let earlier = recording.calls.iter().find(|call| call.signature == function.name);
                let same = earlier.map(|call| Vec::from_iter(call.inputs.iter().map(|(_, x)| x.shape().to_vec())));
                let mut shapes =
                    untried.take(if round < 2 { usize::MAX } else { 0 }).chain(same.clone().filter(|_| has_state));
                match recording.add_call(&mut runner, function, &mut shapes, seed * 3 + round) {
                    // One size is a check too, if no other works or fits in the budget.
                    Err(stop) if same.is_none() => return Err(stop.to_string()),
                    _ => (),
                }
            }
        }
        Ok(recording)
    }

    /// Records a call with the first of these shapes for which some inputs give results that say anything.
    fn add_call(
        &mut self,
        runner: &mut Runner<'m>,
        function: &Function,
        shapes: &mut dyn Iterator<Item = Vec<Vec<usize>>>,
        seed: u64,
    ) -> Result<(), Stop> {
        let mut first_stop = None;
        for shapes in shapes {
            let mut best = None;
            for style in Style::ALL {
                let inputs = samples::draw(function, &shapes, style, seed);
                let outcome = runner.call(&function.name, &inputs, None);
                let call = outcome.map(|outputs| Call { signature: function.name.clone(), inputs, outputs });
                match call {
                    Ok(call) if compare::is_telling(&call.outputs, true) => {
                        self.calls.push(call);
                        return Ok(());
                    }
                    Ok(call) if compare::is_telling(&call.outputs, false) => best = best.or(Some(call)),
                    Ok(_) => drop(first_stop.get_or_insert(Stop::Unsuited)),
                    Err(Stop::Budget) => return Err(Stop::Budget),
                    Err(stop) => drop(first_stop.get_or_insert(stop)),
                }
                runner.restore(&self.calls)?;
            }
            if let Some(call) = best {
                self.calls.push(call);
                return runner.restore(&self.calls);
            }
        }
        Err(first_stop.unwrap_or(Stop::Budget))
    }

    /// Makes the same calls to another model. Floats may differ by `tolerance` of an output's largest element.
    pub fn check(&self, other: &Module, tolerance: Option<f64>) -> Result<Verdict, Mismatch> {
        if let Err(reason) = require_lifted(other) {
            return Ok(Verdict::NotVerified(reason));
        }
        let mut verdict = self.check_once(other, tolerance)?;
        for seed in (1..MAX_DRAWS).filter(|_| self.is_drawn) {
            if matches!(verdict, Verdict::NotVerified(_))
                && let Ok(again) = Recording::draw(self.module, seed)
            {
                verdict = again.check_once(other, tolerance)?;
            }
        }
        Ok(verdict)
    }

    fn check_once(&self, other: &Module, tolerance: Option<f64>) -> Result<Verdict, Mismatch> {
        let (mut runner, mut largest_error, mut noise) = (Runner::new(other), 0.0, None);
        for (index, call) in self.calls.iter().enumerate() {
            let outputs = match runner.call(&call.signature, &call.inputs, None) {
                Ok(outputs) => outputs,
                Err(Stop::Failed(error)) => {
                    return Err(self.mismatch(other, index, None, format!("it stops: {error}")));
                }
                Err(stop) => return Ok(Verdict::NotVerified(stop.to_string())),
            };
            let pairs =
                compare::paired(&call.outputs, &outputs).map_err(|difference| Mismatch { difference, origin: None })?;
            for (position, ((name, wanted), found)) in call.outputs.iter().zip(pairs).enumerate() {
                let ty = runner::function(self.module, &call.signature)
                    .and_then(|function| function.output_types().nth(position));
                let difference = Difference::of(&found, wanted, ty.map_or(Leeway::None, Leeway::of));
                if difference.error > tolerance.unwrap_or(difference.tolerance) {
                    let own = noise.get_or_insert_with(|| noise::measure(self))[index][position];
                    if difference.error > tolerance.unwrap_or(difference.tolerance) + noise::MARGIN * own {
                        return Err(self.mismatch(
                            other,
                            index,
                            Some(position),
                            format!("'{name}' {}", difference.describe()),
                        ));
                    }
                    if own > noise::MAX_TELLING {
                        return Ok(Verdict::NotVerified(format!("rounding alone changes the output '{name}'")));
                    }
                }
                largest_error = difference.error.max(largest_error);
            }
        }
        Ok(Verdict::Verified { calls: self.calls.len(), largest_error })
    }

    fn mismatch(&self, other: &Module, index: usize, output: Option<usize>, what: String) -> Mismatch {
        let Call { signature, inputs, .. } = &self.calls[index];
        let shapes = Vec::from_iter(inputs.iter().map(|(name, x)| format!("{name}: {:?}", x.shape())));
        let call = format!("in call {} of {}, {signature}({})", index + 1, self.calls.len(), shapes.join(", "));
        Mismatch { difference: format!("{call}, {what}"), origin: locate::first_divergence(self, other, index, output) }
    }
}

fn require_lifted(module: &Module) -> Result<(), String> {
    let first = module.functions.iter().flat_map(|function| refusals(&function.graph)).next();
    first.map_or(Ok(()), |refusal| Err(format!("{} at {} cannot be evaluated", refusal.op, refusal.loc)))
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Verdict::Verified { calls, largest_error: 0.0 } => {
                write!(f, "verified in {}, with no error", count(*calls, "call"))
            }
            Verdict::Verified { calls, largest_error } => {
                write!(f, "verified in {}, with an error of {largest_error:.0e}", count(*calls, "call"))
            }
            Verdict::NotVerified(reason) => write!(f, "not verified: {}", Printable(reason)),
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Printable(&self.difference))?;
        self.origin.iter().try_for_each(|origin| write!(f, "\n  {}", Printable(origin)))
    }
}
