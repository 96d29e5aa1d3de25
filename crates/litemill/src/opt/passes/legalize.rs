//! Passes that turn ops into others, by way of the core.

use super::Pass;

pub const PASSES: &[Pass] = &[];
