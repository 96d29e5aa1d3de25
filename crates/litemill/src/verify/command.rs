//! Compares models that are in files, with each other or with recorded outputs.

use std::path::Path;

use litemill_ir::{Context, Module, error};
use litemill_tf::{Model, Selection};

use super::compare::{Difference, Leeway};
use super::runner::{Runner, Stop};
use super::{Call, Mismatch, Named, Recording, Verdict, require_lifted};
use crate::feeds::Feed;
use crate::{Error, InputShape, arrays, feeds, inputs, run, source};

/// What a model is held against.
#[derive(Clone, Copy, Debug)]
pub enum Against<'p> {
    /// Another model, on the arrays of an `.npz` file, or else on drawn ones.
    Model { other: &'p Path, inputs: Option<&'p Path> },
    /// The outputs that its framework gave for some inputs.
    Recorded { inputs: Option<&'p Path>, outputs: &'p Path },
}

/// Floats may differ by `tolerance` of an output's largest element. A comparison that cannot be made is an error.
pub fn verify(
    model: &Path,
    against: Against,
    (selection, shapes): (&Selection, &[InputShape]),
    tolerance: Option<f64>,
) -> Result<Verdict, Error> {
    let module = load(model, selection, shapes)?;
    let (verdict, other) = match against {
        Against::Model { other, inputs } => {
            let recording = match inputs {
                Some(_) => Recording { module: &module, calls: vec![call(&module, model, inputs)?], is_drawn: false },
                None => Recording::draw(&module, 0).context(model.display())?,
            };
            (recording.check(&load(other, &Selection::default(), &[])?, tolerance), other)
        }
        Against::Recorded { inputs, outputs } => {
            (check_recorded(&call(&module, model, inputs)?.outputs, outputs, tolerance)?, outputs)
        }
    };
    match verdict {
        Ok(verdict @ Verdict::NotVerified(_)) => Err(error!("{}: {verdict}", other.display()).into()),
        Ok(verdict) => Ok(verdict),
        Err(mismatch) => {
            Err(Error::Mismatch { subject: format!("{} differs from {}", other.display(), model.display()), mismatch })
        }
    }
}

fn load(path: &Path, selection: &Selection, shapes: &[InputShape]) -> Result<Module, Error> {
    let Model { mut module, checksums } = source::read(path, selection)?;
    checksums.verify()?;
    inputs::apply(&mut module, shapes).context(path.display())?;
    litemill_passes::merge_twin_signatures(&mut module);
    let module = source::lift(&module).context(path.display())?;
    require_lifted(&module).context(path.display())?;
    Ok(module)
}

/// Calls the default signature on the arrays of a file.
fn call(module: &Module, model: &Path, feed: Option<&Path>) -> Result<Call, Error> {
    let signature = run::chosen(module, true).context(model.display())?.remove(0);
    let function =
        super::runner::function(module, &signature).ok_or_else(|| error!("there is no signature '{signature}'"))?;
    let feed =
        feed.map_or_else(|| Feed::of(function, &[]).context(model.display()), |file| Feed::read(function, file))?;
    let names = function.signature.iter().flat_map(|signature| signature.inputs.clone());
    let inputs = names.zip(feed.inputs).collect();
    let outputs = Runner::new(module).call(&signature, &inputs, None).map_err(|stop| match stop {
        Stop::Failed(error) => error!("{}: {error}", model.display()),
        stop => error!("{}: {stop}", model.display()),
    })?;
    Ok(Call { signature, inputs, outputs })
}

fn check_recorded(found: &Named, file: &Path, tolerance: Option<f64>) -> Result<Result<Verdict, Mismatch>, Error> {
    let (arrays, mut largest_error) = (arrays::read(file)?, 0.0);
    let mismatch = |difference| Ok(Err(Mismatch { difference, origin: None }));
    if arrays.len() != found.len() {
        return mismatch(format!("the model has {} outputs, not {}", found.len(), arrays.len()));
    }
    for (index, (name, found)) in found.iter().enumerate() {
        let Some(array) = feeds::find(&arrays, name, index) else {
            return mismatch(format!("there is no array for '{name}'"));
        };
        let wanted = feeds::converted(array, found.dtype()).unwrap_or(array.value.clone());
        let difference = Difference::of(found, &wanted, Leeway::None);
        if difference.error > tolerance.unwrap_or(difference.tolerance) {
            return mismatch(format!("the model's output '{name}' {}", difference.describe()));
        }
        largest_error = difference.error.max(largest_error);
    }
    Ok(Ok(Verdict::Verified { calls: 1, largest_error }))
}
