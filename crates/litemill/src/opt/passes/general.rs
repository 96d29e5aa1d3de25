//! Passes that work on ops of any dialect, and leave them in it.

use super::{Pass, Run};

pub const PASSES: &[Pass] = &[
    Pass { name: "fold", aliases: &[], about: "fold constants", run: Run::Anew(litemill_passes::fold) },
    Pass {
        name: "cse",
        aliases: &[],
        about: "merge ops that compute the same",
        run: Run::Anew(litemill_passes::merge_duplicates),
    },
];
