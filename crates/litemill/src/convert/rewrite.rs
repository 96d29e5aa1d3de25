//! From LiteRT to LiteRT: a model whose source is lost is optimized, and keeps all that is not its arithmetic.

use std::path::Path;

use litemill_ir::{Context, Dim, Graph, Module, Refusal, refusals};
use litemill_tflite::{Image, Purpose, Runtime, Target, arena_size};

use super::Options;
use super::compile::in_best_order;
use crate::{Error, source};

/// The optimized model, or the same if that runs too and is better: by its arena on a microcontroller, and else by the
/// number of its operators.
pub fn optimize(path: &Path, mut module: Module, options: &Options) -> Result<Module, Error> {
    let (runtime, is_micro) = (options.runtime, options.runtime.target == Target::Micro);
    Image::new(&module).context(path.display())?;
    let new = optimized(&module, runtime);
    if runtime.target != Target::Cpu && options.input_shapes.is_empty() {
        module.functions.iter_mut().for_each(|function| fix_batches(&mut function.graph));
    }
    let unfit = |module: &Module| Vec::from_iter(module.functions.iter().flat_map(|own| runtime.refusals(&own.graph)));
    let checked = |module: Module| Some(unfit(&module)).filter(|all| !all.is_empty()).map_or(Ok(module), Err);
    let (new, old) = (new.and_then(checked), checked(module));
    if let (Err(new), Err(old)) = (&new, &old) {
        let refusals = if new.is_empty() { old } else { new }.clone();
        return Err(Error::Refused { model: path.into(), refusals, convertible: Vec::new() });
    }
    let cost = |module: &Module| {
        let arena = if is_micro { arena_size(module).ok()?.used } else { 0 };
        Some((arena, Image::new(module).ok()?.operators))
    };
    let all = new.into_iter().chain(old).map(|module| if is_micro { in_best_order(module) } else { module });
    let best = all.min_by_key(|module| cost(module).unwrap_or((usize::MAX, 0)));
    Ok(best.unwrap_or_default())
}

/// What the runtime makes of an open batch, which it cannot resize.
fn fix_batches(graph: &mut Graph) {
    for node in graph.walk(Graph::ENTRY) {
        let arguments = graph[node].regions().iter().flat_map(|&region| graph[region].arguments());
        for value in Vec::from_iter(arguments.chain(graph[node].results()).copied()) {
            let is_open_batch = |axis, size: &Dim| axis == 0 && size.as_const().is_none();
            let ty =
                graph[value].ty.map_dims(|axis, size| if is_open_batch(axis, size) { Dim::ONE } else { size.clone() });
            graph[value].ty = ty;
        }
    }
}

/// An error has the nodes that cannot be lowered, if that is the cause.
fn optimized(module: &Module, runtime: Runtime) -> Result<Module, Vec<Refusal>> {
    let mut marked = module.clone();
    marked.functions.iter_mut().for_each(|function| runtime.mark_unfit(&mut function.graph));
    let is_whole = |module: &Module| module.functions.iter().all(|function| refusals(&function.graph).is_empty());
    let core = source::lift_for(&marked, Purpose::Rewrite).ok().filter(is_whole);
    let core = core.and_then(|core| litemill_passes::optimize(&core).ok()).filter(is_whole);
    let lowered = core.and_then(|core| litemill_tflite::lower(&core, runtime).ok()).ok_or_else(Vec::new)?;
    if !lowered.refusals.iter().all(Vec::is_empty) || !lowered.narrowed.is_empty() {
        return Err(lowered.refusals.concat());
    }
    // Only ops that were kept call these.
    let private = module.functions.iter().filter(|function| function.signature.is_none()).cloned();
    let functions = lowered.module.functions.into_iter().chain(private).collect();
    Ok(Module { attrs: module.attrs.clone(), functions, ..Module::default() })
}
