//! What TensorFlow declares about each of its ops. Files leave it out, and cannot be read without it.
//!
//! `tools/tf_op_table.py` writes the table.

use std::sync::{LazyLock, OnceLock};

use litemill_ir::{Attr, Attrs, ElementType, Result, Type, error};

use crate::read::element_type;

const MAX_OUTPUTS: usize = 1 << 16;

pub struct Spec {
    pub stateful: bool,
    /// Whether the first input is a TF1 variable itself, not its value.
    pub takes_reference: bool,
    pub outputs: Vec<Output>,
    defaults: Attrs,
}

/// A named group of an op's results.
pub struct Output {
    pub name: &'static str,
    pub is_reference: bool,
    /// A type's number, or `$` and the attribute that holds a type or a list of them.
    source: &'static str,
    /// The attribute that says how many there are.
    count: Option<&'static str>,
}

struct Row {
    name: &'static str,
    rest: &'static str,
    parsed: OnceLock<Option<Spec>>,
}

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let rows = include_str!("ops.tsv").lines().filter_map(|line| line.split_once('\t'));
    rows.map(|(name, rest)| Row { name, rest, parsed: OnceLock::new() }).collect()
});

impl Spec {
    pub fn of(op: &str) -> Option<&'static Spec> {
        let row = &ROWS[ROWS.binary_search_by_key(&op, |row| row.name).ok()?];
        row.parsed.get_or_init(|| Spec::parse(row.rest)).as_ref()
    }

    fn parse(row: &'static str) -> Option<Spec> {
        let [flags, outputs, defaults] = row.split('\t').collect::<Vec<_>>().try_into().ok()?;
        let outputs = outputs.split(' ').filter_map(|output| output.split_once(':')).map(|(name, ty)| {
            let (source, count) = ty.split_once('*').map_or((ty, None), |(source, count)| (source, Some(count)));
            Output { name, is_reference: source.starts_with('&'), source: source.trim_start_matches('&'), count }
        });
        let defaults = litemill_mlir::parse_attrs(defaults).ok()?;
        Some(Spec {
            stateful: flags.contains('s'),
            takes_reference: flags.contains('r'),
            outputs: outputs.collect(),
            defaults,
        })
    }

    /// A node's attribute, or the default that the file left out.
    pub fn attr<'a>(&'a self, given: &'a Attrs, name: &str) -> Result<&'a Attr> {
        given.find(name).or_else(|| self.defaults.find(name)).ok_or_else(|| error!("the attribute '{name}' is missing"))
    }

    /// The element types of one group of a node's results.
    pub fn types(&self, output: &Output, given: &Attrs) -> Result<Vec<ElementType>> {
        let types: Vec<Type> = match output.source.strip_prefix('$') {
            Some(name) => match self.attr(given, name)? {
                list @ Attr::Array(_) => list.read(name)?,
                one => vec![one.read(name)?],
            },
            None => vec![Type::Bare(element_type(output.source.parse().unwrap_or_default()))],
        };
        let count = output.count.map_or(Ok(1), |name| self.attr(given, name)?.read::<usize>(name))?;
        litemill_ir::ensure!(count <= MAX_OUTPUTS, "a node cannot have more than {MAX_OUTPUTS} outputs");
        let elements =
            types.into_iter().filter_map(|ty| if let Type::Bare(element) = ty { Some(element) } else { None });
        Ok(elements.flat_map(|element| std::iter::repeat_n(element, count)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_found_and_parses() {
        for row in ROWS.iter() {
            assert!(Spec::of(row.name).is_some(), "{}", row.name);
        }
    }
}
