//! From a model's own ops to those of a target, gathering all that is refused on the way.

use std::path::Path;

use litemill_ir::{Context, Function, Loc, Module, Refusal, refusals};
use litemill_tflite::{Target, arena_size, order_operators};

use super::{Dialect, Options};
use crate::{Error, inputs, source};

pub type Pass = fn(&Module) -> litemill_ir::Result<Module>;

pub fn signature_names(module: &Module) -> Vec<String> {
    module.functions.iter().flat_map(Function::names).map(ToString::to_string).collect()
}

/// The ops of the `.tflite` file that a model converts to.
pub fn to_tfl(path: &Path, module: Module) -> Result<Module, Error> {
    let mut refused = Refused::default();
    let lifted = lift(path, module, &mut refused)?;
    Ok(compile(path, &lifted, (Dialect::Tfl, &Options::default()), refused)?.0)
}

pub fn lift(path: &Path, mut module: Module, refused: &mut Refused) -> Result<Module, Error> {
    litemill_passes::merge_twin_signatures(&mut module);
    refused.set_aside(&mut module, inputs::refusals);
    let mut module = source::lift(&module).context(path.display())?;
    refused.set_aside(&mut module, |function| refusals(&function.graph));
    Ok(module)
}

/// Optimizes and lowers. Also gives the nodes whose float64 arithmetic became float32.
pub fn compile(
    path: &Path,
    source: &Module,
    (dialect, options): (Dialect, &Options),
    mut refused: Refused,
) -> Result<(Module, Vec<Loc>), Error> {
    if dialect == Dialect::Tf {
        return Ok((source.clone(), Vec::new()));
    }
    let optimized = options.passes.iter().fold(litemill_passes::optimize(source), |module, pass| pass(&module?));
    let mut module = optimized.context(path.display())?;
    refused.set_aside(&mut module, |function| refusals(&function.graph));
    let (mut module, refusals, narrowed) = match dialect {
        Dialect::Tf | Dialect::Mill => (module, Vec::new(), Vec::new()),
        Dialect::Tfl => {
            if options.runtime.target == Target::Cpu {
                module = litemill_passes::tune_for_cpu(module).context(path.display())?;
            }
            let lowered = litemill_tflite::lower(&module, options.runtime).context(path.display())?;
            let is_ordered = options.runtime.target == Target::Micro && lowered.refusals.iter().all(Vec::is_empty);
            let module = if is_ordered { in_best_order(lowered.module) } else { lowered.module };
            (module, lowered.refusals, lowered.narrowed)
        }
        Dialect::Stablehlo | Dialect::Mhlo => {
            let lowered = litemill_stablehlo::lower(&module).context(path.display())?;
            (lowered.module, lowered.refusals, Vec::new())
        }
    };
    let mut each = refusals.into_iter();
    refused.set_aside(&mut module, |_| each.next().unwrap_or_default());
    if !refused.is_empty() {
        return Err(Error::Refused { model: path.into(), refusals: refused.0, convertible: signature_names(&module) });
    }
    if matches!(dialect, Dialect::Stablehlo | Dialect::Mhlo) {
        litemill_stablehlo::publish(&mut module);
    }
    if dialect == Dialect::Mhlo {
        module.functions.iter_mut().for_each(|function| litemill_stablehlo::respell_as_mhlo(&mut function.graph));
    }
    Ok((module, narrowed))
}

/// The order with the least live memory is not always the one that the planner packs best.
pub fn in_best_order(module: Module) -> Module {
    let mut ordered = module.clone();
    order_operators(&mut ordered);
    if arena_size(&ordered).ok() < arena_size(&module).ok() { ordered } else { module }
}

#[derive(Default)]
pub struct Refused(Vec<Refusal>);

impl Refused {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes out the functions that have refusals. The others go on, to learn whether they would convert alone.
    fn set_aside(&mut self, module: &mut Module, mut refusals: impl FnMut(&Function) -> Vec<Refusal>) {
        module.functions.retain(|function| {
            let before = self.0.len();
            self.0.extend(refusals(function));
            self.0.len() == before
        });
    }
}
