//! StableHLO, with its other spellings `mhlo` and `chlo`.

mod allowed;
mod bytecode;
mod conv_axes;
mod dialect;
mod jax_export;
mod lift;
mod lower;
mod syntax;

pub use allowed::check;
pub use bytecode::{read_bytecode, write_artifact};
pub use conv_axes::{read_conv_axes, spell_conv_axes};
pub use dialect::DIALECTS;
pub use jax_export::{choose_platform, is_jax_export, read_jax_export};
pub use lift::{Lifter, flatten_interfaces, supported_ops};
pub use lower::{INITIAL_STATE, Lowered, lower, lower_in_place, publish, respell_as_mhlo};
pub use syntax::SYNTAX;
