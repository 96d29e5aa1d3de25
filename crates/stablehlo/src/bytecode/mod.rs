//! StableHLO as MLIR bytecode.
//!
//! A *portable artifact* holds the dialect `vhlo`, in which each op has a version and never changes. Plain bytecode
//! holds the dialects as they were when it was written. Both are read; only an artifact is written.

mod codes;
mod decode;
mod encode;
mod fields;
mod ops;
mod structures;

pub use decode::read_bytecode;
pub use encode::write_artifact;

const VHLO: &str = "vhlo";

/// A release of StableHLO: the `n` of 1.n.0. All that is older than 1.0.0 counts as that.
type Release = u8;
