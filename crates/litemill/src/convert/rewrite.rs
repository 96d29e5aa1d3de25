//! From LiteRT to LiteRT: a model whose source is lost is optimized, and keeps all that is not its arithmetic.

use litemill_ir::{Module, Result, refusals};
use litemill_tflite::{Image, Purpose, Runtime};

use crate::source;

/// The optimized model, or the same if that would have more operators or cannot be lowered.
pub fn optimize(module: Module, runtime: Runtime) -> Result<Module> {
    let before = Image::new(&module)?.operators;
    let is_better = |new: &Module| Image::new(new).is_ok_and(|image| image.operators <= before);
    Ok(optimized(&module, runtime).filter(is_better).unwrap_or(module))
}

fn optimized(module: &Module, runtime: Runtime) -> Option<Module> {
    let is_whole = |module: &Module| module.functions.iter().all(|function| refusals(&function.graph).is_empty());
    let core = source::lift_for(module, Purpose::Rewrite).ok().filter(is_whole)?;
    let lowered = litemill_tflite::lower(&litemill_passes::optimize(&core).ok().filter(is_whole)?, runtime).ok()?;
    let is_exact = lowered.refusals.iter().all(Vec::is_empty) && lowered.narrowed.is_empty();
    // Only ops that were kept call these.
    let private = module.functions.iter().filter(|function| function.signature.is_none()).cloned();
    let functions = lowered.module.functions.into_iter().chain(private).collect();
    is_exact.then(|| Module { attrs: module.attrs.clone(), functions, ..Module::default() })
}
