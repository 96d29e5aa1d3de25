//! The ops that the GPU needs in another form than the CPU does.

use super::prelude::*;

/// What replaces the node's results, unless the usual rule will do.
pub(super) fn lower<'b>(_s: &Site<'_, 'b>) -> Result<Option<Vec<Val<'b>>>> {
    Ok(None)
}
