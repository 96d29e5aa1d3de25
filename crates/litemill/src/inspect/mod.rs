//! Describes a model in its own ops, with the shapes and the costs that lifting them gives.

mod attributes;
mod costs;
mod memory;
mod page;
mod remarks;
mod report;
mod sizes;
mod tables;
mod tensors;
mod totals;
mod walk;

use std::io::Write;
use std::path::Path;

use litemill_ir::{Context, Graph, Loc, Module, Refusal, Traces, refusals};
use litemill_tf::Selection;
use litemill_tflite::{Purpose, Target, is_from_file, oldest_runtime};

use crate::convert::to_tfl;
use crate::output::refuse_to_replace;
use crate::output::write_atomically;
use crate::{Error, InputShape, inputs, source};
pub(crate) use remarks::cost_remarks;
pub use report::*;

/// Inspects a model, and writes the page that draws it to `html`. Ops that cannot be converted are no error.
pub fn inspect(
    model: &Path,
    html: Option<&Path>,
    selection: &Selection,
    input_shapes: &[InputShape],
) -> Result<Report, Error> {
    html.map_or(Ok(()), |html| check_output(html, model))?;
    let mut module = source::read(model, selection)?.module;
    inputs::apply(&mut module, input_shapes).context(model.display())?;
    litemill_passes::merge_twin_signatures(&mut module);

    let traces = Traces::default();
    let lifted = source::lift_with(&module, Purpose::Convert, &traces).context(model.display())?;
    let signatures = lifted
        .functions
        .iter()
        .filter_map(|function| walk::describe(&module, function, traces.lock().get(&function.name)?));
    let mut report =
        Report { model: model.display().to_string(), signatures: signatures.collect(), ..Report::default() };

    let (file, refused) = match is_from_file(&module) {
        true => (Some(module), lifted.functions.iter().flat_map(|function| refusals(&function.graph)).collect()),
        false => match to_tfl(model, module) {
            Ok(lowered) => (Some(lowered), Vec::new()),
            Err(Error::Refused { refusals, .. }) => (None, refusals),
            Err(error) => return Err(error),
        },
    };
    report.refused = refused.into_iter().map(Problem::from).collect();
    if let Some(file) = file {
        report.oldest_runtime = Some(oldest_runtime(&file));
        report.targets = Target::ALL.into_iter().map(|target| (target.name(), objections(target, &file))).collect();
    }
    if let Some(html) = html {
        let page = page::render(&report)?;
        write_atomically(html, |mut file| file.write_all(page.as_bytes()).context(html.display()))?;
    }
    Ok(report)
}

/// The extension also keeps the page from replacing a file inside a SavedModel.
fn check_output(html: &Path, model: &Path) -> Result<(), Error> {
    refuse_to_replace(html, [model])?;
    match html.extension().is_some_and(|own| own.eq_ignore_ascii_case("html") || own.eq_ignore_ascii_case("htm")) {
        true => Ok(()),
        false => Err(Error::Usage(format!("{}: the page must end in .html", html.display()))),
    }
}

fn objections(target: Target, file: &Module) -> Vec<Problem> {
    let in_graph = |graph: &Graph| {
        let objection = |node| {
            let (reason, data) = (target.objection(graph, node)?, &graph[node]);
            Some(Problem::from(Refusal { op: data.op.name().into(), reason, loc: data.loc.clone() }))
        };
        Vec::from_iter(graph.walk(Graph::ENTRY).into_iter().filter_map(objection))
    };
    file.functions.iter().flat_map(|function| in_graph(&function.graph)).collect()
}

impl From<Refusal> for Problem {
    fn from(Refusal { op, reason, loc }: Refusal) -> Problem {
        Problem { op: op.into(), name: name_at(&loc), reason }
    }
}

fn name_at(loc: &Loc) -> String {
    match loc {
        Loc::Unknown => String::new(),
        Loc::Name(name) => name.to_string(),
        Loc::Line { .. } => loc.to_string(),
    }
}
