//! The steps of a conversion, which work on core ops.

use litemill_ir::{Module, Result, error};

use super::{Pass, Run};
use crate::source;

pub const PASSES: &[Pass] = &[
    Pass {
        name: "lift",
        aliases: &[],
        about: "turn all ops into core ops, inline all calls, and make constants of unwritten variables",
        run: Run::Anew(source::lift),
    },
    Pass {
        name: "simplify",
        aliases: &[],
        about: "fold and merge core ops, and apply the rewrite rules",
        run: Run::Anew(litemill_passes::simplify),
    },
    Pass {
        name: "split-complex",
        aliases: &[],
        about: "make core ops compute with real and imaginary parts",
        run: Run::Anew(litemill_passes::split_complex),
    },
    Pass {
        name: "shrink-buffers",
        aliases: &[],
        about: "fill the buffers of a core loop in blocks, or keep one row",
        run: Run::Anew(litemill_passes::shrink_loop_buffers),
    },
    Pass { name: "lower", aliases: &[], about: "turn all core ops into tfl ops", run: Run::Anew(lower) },
];

fn lower(module: &Module) -> Result<Module> {
    let lowered = litemill_tflite::lower(module, Default::default())?;
    match lowered.refusals.iter().flatten().next() {
        Some(refusal) => Err(error!("{}: {}", refusal.op, refusal.reason).at(&refusal.loc)),
        None => Ok(lowered.module),
    }
}
