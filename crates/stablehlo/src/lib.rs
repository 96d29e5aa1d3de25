//! StableHLO, with its other spellings `mhlo` and `chlo`.

mod conv_axes;

pub use conv_axes::{read_conv_axes, spell_conv_axes};
