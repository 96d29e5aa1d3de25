//! Passes on control flow, executor graphs and devices, and the cost of each op.

use super::{Pass, Run};

pub const PASSES: &[Pass] = &[Pass {
    name: "symbol-dce",
    aliases: &[],
    about: "drop the private functions that nothing reaches",
    run: Run::InPlace(|module| {
        litemill_passes::in_place::remove_unused_functions(module);
        Ok(())
    }),
}];
