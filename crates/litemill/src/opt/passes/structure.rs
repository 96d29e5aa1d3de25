//! Passes on control flow, executor graphs and devices, and the cost of each op.

use super::Pass;

pub const PASSES: &[Pass] = &[];
