//! Passes that change a module of any dialect, and leave its ops in that dialect.

mod symbols;

pub use symbols::{remove_unused_functions, retain_reached};
