//! The passes that can be asked for by name.

mod core;
mod general;
mod legalize;
mod structure;

use litemill_ir::{Error, Module, Result};

pub struct Pass {
    pub name: &'static str,
    /// What TensorFlow's and LiteRT's tools call the same pass.
    pub aliases: &'static [&'static str],
    pub about: &'static str,
    pub(super) run: Run,
}

pub(super) enum Run {
    InPlace(fn(&mut Module) -> Result<()>),
    Anew(fn(&Module) -> Result<Module>),
    /// Changes nothing, and says something about some places.
    Remarks(fn(&Module) -> Result<Vec<Error>>),
}

impl Pass {
    pub fn all() -> impl Iterator<Item = &'static Pass> {
        [general::PASSES, structure::PASSES, legalize::PASSES, core::PASSES].into_iter().flatten()
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }

    pub fn named(name: &str) -> Option<&'static Pass> {
        Pass::all().find(|pass| pass.names().any(|own| own == name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_stands_for_two_passes() {
        let names = Vec::from_iter(Pass::all().flat_map(Pass::names));
        assert_eq!(names.len(), rustc_hash::FxHashSet::from_iter(&names).len());
    }
}
