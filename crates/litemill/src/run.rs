//! Evaluates a model without converting it.

use std::fmt;
use std::path::Path;
use std::time::{Duration, Instant};

use litemill_ir::{Context, Evaluator, Graph, Module, Op, Type, error, refusals};
use litemill_tensor::{DType, Tensor};
use litemill_tf::{DEFAULT_SIGNATURE, Model, Selection};
use litemill_tflite::Purpose;
use smol_str::SmolStr;

use crate::arrays::{self, Array};
use crate::error::{Printable, count};
use crate::{Error, feeds, output, source};

/// How many elements of each output are shown.
const MAX_SHOWN: usize = 6;

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub outputs: Vec<(SmolStr, Tensor)>,
    /// How many checks a test program has. All of them held.
    pub checks: usize,
    /// The time of the fastest repeated call.
    pub best: Option<Duration>,
}

/// Runs a model's default signature on the arrays in `inputs`, and saves its results in `out`.
///
/// A file of StableHLO's tests may have several programs. Then each function that takes nothing is run.
/// Each is called `repeats` more times, to time it.
pub fn run(
    model: &Path,
    inputs: Option<&Path>,
    out: Option<&Path>,
    selection: &Selection,
    repeats: usize,
) -> Result<Outcome, Error> {
    out.into_iter().try_for_each(|out| output::refuse_to_replace(out, [Some(model), inputs].into_iter().flatten()))?;
    let (arrays, mut outcome) = (inputs.map(arrays::read).transpose()?.unwrap_or_default(), Outcome::default());
    for Model { module, checksums } in source::read_parts(model, selection)? {
        checksums.verify()?;
        for name in chosen(&module, inputs.is_some()).context(model.display())? {
            call(model, only(&module, &name), (inputs.unwrap_or(model), &arrays), repeats, &mut outcome)?;
        }
    }
    if let Some(out) = out {
        output::write_atomically(out, |file| arrays::write(file, &outcome.outputs).context(out.display()))?;
    }
    Ok(outcome)
}

pub(crate) fn chosen(module: &Module, has_inputs: bool) -> litemill_ir::Result<Vec<SmolStr>> {
    let names = Vec::from_iter(module.entries().map(|(function, _)| function.name.clone()));
    let tests = module
        .entries()
        .filter(|(function, _)| !has_inputs && function.input_types().len() + function.output_types().len() == 0);
    match Vec::from_iter(tests.map(|(function, _)| function.name.clone())) {
        _ if names.iter().any(|name| name == DEFAULT_SIGNATURE) => Ok(vec![DEFAULT_SIGNATURE.into()]),
        _ if names.len() == 1 => Ok(names),
        tests if !tests.is_empty() => Ok(tests),
        _ => Err(error!("choose one with --signature: {}", names.join(", "))),
    }
}

fn only(module: &Module, name: &str) -> Module {
    let mut module = module.clone();
    module.functions.iter_mut().filter(|function| function.name != name).for_each(|function| function.signature = None);
    module
}

fn call(
    path: &Path,
    mut module: Module,
    (feed, arrays): (&Path, &[Array]),
    repeats: usize,
    outcome: &mut Outcome,
) -> Result<(), Error> {
    let mut inputs = Vec::new();
    for function in module.functions.iter_mut().filter(|function| function.signature.is_some()) {
        inputs = feeds::inputs(function, arrays).map_err(|error| match feed == path {
            true => error!("{}: {error}; give it some with --inputs", path.display()),
            false => error!("{}: {error}", feed.display()),
        })?;
        for (argument, input) in function.graph[Graph::ENTRY].arguments().to_vec().into_iter().zip(&inputs) {
            if let Type::Tensor(_, shape) = &mut function.graph[argument].ty {
                *shape = Type::of(input).shape().cloned();
            }
        }
    }
    let module = source::lift_for(&module, Purpose::Run).context(path.display())?;
    let mut checks = 0;
    for (function, _) in module.entries() {
        let (graph, refusals) = (&function.graph, refusals(&function.graph));
        if !refusals.is_empty() {
            return Err(Error::Refused { model: path.into(), refusals, convertible: Vec::new() });
        }
        checks += graph.nodes_since(0).filter(|&node| matches!(graph[node].op, Op::Expect(_))).count();
    }
    // Checks are about the program as it is written.
    let module = if checks > 0 { module } else { litemill_passes::simplify(&module).context(path.display())? };
    for (function, signature) in module.entries() {
        let evaluate = || Evaluator::new(&module).call(function, inputs.clone()).context(path.display());
        outcome.outputs = feeds::output_names(signature).into_iter().zip(evaluate()?).collect();
        for _ in 0..repeats {
            let start = Instant::now();
            evaluate()?;
            outcome.best = outcome.best.into_iter().chain([start.elapsed()]).min();
        }
    }
    outcome.checks += checks;
    Ok(())
}

pub(crate) fn show(value: &Tensor, position: usize) -> String {
    match value.dtype() {
        DType::String => format!("\"{}\"", value.string_values()[position].escape_ascii()),
        DType::Bool => (value.get(position).to::<u8>() != 0).to_string(),
        _ => value.get(position).to_string(),
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, value) in &self.outputs {
            let element = |position| show(value, position);
            let shown =
                (0..value.len().min(MAX_SHOWN)).map(element).chain((value.len() > MAX_SHOWN).then(|| "...".into()));
            writeln!(f, "{}: {} = [{}]", Printable(name), Type::of(value), Vec::from_iter(shown).join(", "))?;
        }
        self.best.iter().try_for_each(|best| writeln!(f, "fastest call: {:.6} s", best.as_secs_f64()))?;
        if self.checks > 0 { writeln!(f, "{} passed", count(self.checks, "check")) } else { Ok(()) }
    }
}
