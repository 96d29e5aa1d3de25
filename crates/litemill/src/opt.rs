//! Runs chosen passes on MLIR text.

use std::path::Path;

use litemill_ir::{Context, Module, Result, bail, verify};

use crate::{Error, source};

pub struct Pass {
    pub name: &'static str,
    pub about: &'static str,
    pub run: fn(&Module) -> Result<Module>,
}

pub const PASSES: &[Pass] = &[
    Pass {
        name: "lift",
        about: "turn tf and stablehlo ops into core ops, and unwritten variables into constants",
        run: source::lift,
    },
    Pass {
        name: "fold",
        about: "inline calls, infer shapes, fold constants and remove dead code",
        run: litemill_passes::fold,
    },
    Pass { name: "cse", about: "fold, and merge ops that compute the same", run: litemill_passes::merge_duplicates },
    Pass { name: "simplify", about: "fold, merge, and apply the rewrite rules", run: litemill_passes::simplify },
    Pass { name: "split-complex", about: "compute with real and imaginary parts", run: litemill_passes::split_complex },
    Pass {
        name: "shrink-buffers",
        about: "fill a loop's buffers in blocks, or keep one row",
        run: litemill_passes::shrink_loop_buffers,
    },
    Pass { name: "lower", about: "turn core ops into tfl ops", run: lower },
];

fn lower(module: &Module) -> Result<Module> {
    let lowered = litemill_tflite::lower(module)?;
    match lowered.refusals.iter().flatten().next() {
        Some(refusal) => bail!("{} at {}: {}", refusal.op, refusal.loc, refusal.reason),
        None => Ok(lowered.module),
    }
}

/// Parses text, which messages call `path`, and verifies it after each pass.
pub fn opt(path: &Path, contents: Vec<u8>, passes: &[impl AsRef<str>]) -> Result<Module, Error> {
    let find = |name: &str| {
        let known = || Vec::from_iter(PASSES.iter().map(|pass| pass.name)).join(", ");
        PASSES
            .iter()
            .find(|pass| pass.name == name)
            .ok_or_else(|| Error::Usage(format!("there is no pass '{name}'; the passes are: {}", known())))
    };
    let passes = passes.iter().map(|name| find(name.as_ref())).collect::<Result<Vec<_>, _>>()?;
    let mut module = source::read_verbatim(path, &contents.into())?;
    for pass in passes {
        module = (pass.run)(&module).context(path.display())?;
        verify(&module).context(format_args!("{}: after the pass '{}'", path.display(), pass.name))?;
    }
    Ok(module)
}
