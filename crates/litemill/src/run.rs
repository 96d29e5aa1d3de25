//! Evaluates a model without converting it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use litemill_ir::{Context, Evaluator, Graph, Module, Op, Type, error, refusals};
use litemill_tensor::{DType, Tensor};
use litemill_tf::{DEFAULT_SIGNATURE, Model, Selection};
use litemill_tflite::Purpose;
use smol_str::SmolStr;

use crate::error::{Printable, count};
use crate::feeds::Feed;
use crate::{Error, arrays, output, source};

/// How many elements of each output are shown.
const MAX_SHOWN: usize = 6;

/// Calls to make to a model, one after another.
#[derive(Clone, Debug, Default)]
pub struct Calls {
    /// An `.npz` file for each call. A model that takes nothing needs none.
    pub inputs: Vec<PathBuf>,
    /// Where to save the results of the last calls.
    pub outputs: Vec<PathBuf>,
    pub selection: Selection,
    /// How many more times to make the last call, to time it.
    pub repeats: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Those of each call.
    pub outputs: Vec<Vec<(SmolStr, Tensor)>>,
    /// How many checks a test program has. All of them held.
    pub checks: usize,
    /// The time of the fastest repeated call.
    pub best: Option<Duration>,
}

/// Calls a model's default signature. Its variables keep their values from one call to the next.
///
/// A file of StableHLO's tests may have several programs. Then each function that takes nothing is run.
pub fn run(model: &Path, calls: &Calls) -> Result<Outcome, Error> {
    if calls.outputs.len() > calls.inputs.len().max(1) {
        return Err(Error::Usage("there are more files for outputs than for inputs".into()));
    }
    let sources = || calls.inputs.iter().map(PathBuf::as_path).chain([model]);
    calls.outputs.iter().try_for_each(|out| output::refuse_to_replace(out, sources()))?;
    let mut outcome = Outcome::default();
    for Model { module, checksums } in source::read_parts(model, &calls.selection)? {
        checksums.verify()?;
        for name in chosen(&module, !calls.inputs.is_empty()).context(model.display())? {
            call(model, only(&module, &name), calls, &mut outcome)?;
        }
    }
    for (out, results) in calls.outputs.iter().rev().zip(outcome.outputs.iter().rev()) {
        output::write_atomically(out, |file| arrays::write(file, results).context(out.display()))?;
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

fn call(path: &Path, mut module: Module, calls: &Calls, outcome: &mut Outcome) -> Result<(), Error> {
    let mut feeds = Vec::new();
    for function in module.functions.iter_mut().filter(|function| function.signature.is_some()) {
        feeds = calls.inputs.iter().map(|file| Feed::read(function, file)).collect::<Result<_, _>>()?;
        if feeds.is_empty() {
            feeds.push(
                Feed::of(function, &[])
                    .map_err(|error| error!("{}: {error}; give it some with --inputs", path.display()))?,
            );
        }
        // The sizes that all calls share are fixed, so that arithmetic on them folds.
        for (index, argument) in function.graph[Graph::ENTRY].arguments().to_vec().into_iter().enumerate() {
            let mut types = feeds.iter().map(|feed| Type::of(&feed.inputs[index]));
            let common = types
                .try_fold(Type::of(&feeds[0].inputs[index]), |common, ty| common.join(&ty))
                .context(path.display())?;
            if let Type::Tensor(_, shape) = &mut function.graph[argument].ty {
                *shape = common.shape().cloned();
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
        let mut evaluator = Evaluator::new(&module);
        let mut evaluate = |feed: &Feed| evaluator.call(function, feed.inputs.clone()).context(path.display());
        for feed in &feeds {
            outcome.outputs.push(feed.output_names(signature).into_iter().zip(evaluate(feed)?).collect());
        }
        for feed in std::iter::repeat_n(feeds.last(), calls.repeats).flatten() {
            let start = Instant::now();
            evaluate(feed)?;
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
        for (name, value) in self.outputs.iter().flatten() {
            let element = |position| show(value, position);
            let shown =
                (0..value.len().min(MAX_SHOWN)).map(element).chain((value.len() > MAX_SHOWN).then(|| "...".into()));
            writeln!(f, "{}: {} = [{}]", Printable(name), Type::of(value), Vec::from_iter(shown).join(", "))?;
        }
        self.best.iter().try_for_each(|best| writeln!(f, "fastest call: {:.6} s", best.as_secs_f64()))?;
        if self.checks > 0 { writeln!(f, "{} passed", count(self.checks, "check")) } else { Ok(()) }
    }
}
