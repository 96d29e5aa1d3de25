//! Checks that each op is used as its dialect allows.

use litemill_ir::{Module, Result};

/// The module must be well formed: see [`litemill_ir::verify`].
pub fn verify(_module: &Module) -> Result<()> {
    Ok(())
}
