//! Which release of LiteRT a model needs. `tools/litert_releases.py` writes the table.

use std::str::FromStr;

use litemill_ir::{Module, Node, Result, error};

use crate::builtins::Builtin;
use crate::dialect::version;

/// The name of the metadata, and its size.
pub const MIN_RUNTIME_VERSION: (&str, usize) = ("min_runtime_version", 16);

/// The first release of all.
const OLDEST: &str = "1.5.0";

/// A release by the numbers of TensorFlow Lite: `2.14`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(pub u32, pub u32);

impl FromStr for Release {
    type Err = litemill_ir::Error;

    fn from_str(text: &str) -> Result<Release> {
        match Vec::from_iter(text.split('.').map(|number| number.parse().ok()))[..] {
            [Some(major), Some(minor)] | [Some(major), Some(minor), Some(_)] => Ok(Release(major, minor)),
            _ => Err(error!("expected a release such as 2.14")),
        }
    }
}

/// The release that brought a version of a builtin. For a version that is not known, that of the last before it.
fn release(code: i32, version: i32) -> Option<&'static str> {
    let mut rows = include_str!("releases.tsv").lines().filter_map(|row| row.split_once('\t'));
    let (_, releases) = rows.find(|(own, _)| own.parse() == Ok(code))?;
    releases.split('\t').take(version.try_into().ok()?).filter(|&release| release != "-").last()
}

/// The oldest release that has every builtin of a module of the `tfl` dialect, in the version that it needs.
pub fn oldest_runtime(module: &Module) -> String {
    let needs = module.functions.iter().map(|function| &function.graph).flat_map(|graph| {
        let need = |node: Node| Builtin::named(graph[node].op.name()).map(|own| (own.code, version(own, graph, node)));
        graph.nodes_since(0).filter_map(need)
    });
    let releases =
        rustc_hash::FxHashSet::from_iter(needs).into_iter().filter_map(|(code, version)| release(code, version));
    let numbers = |release: &&str| Vec::from_iter(release.split('.').map(|number| number.parse::<u32>().ok()));
    releases.max_by_key(numbers).unwrap_or(OLDEST).into()
}
