//! Which release of LiteRT a model needs. `tools/litert_releases.py` writes the table.

use std::fmt;
use std::str::FromStr;

use litemill_ir::{Attrs, Graph, MAX_RANK, Module, Node, Result, Type, error};
use litemill_tensor::DType;

use crate::builtins::Builtin;
use crate::dialect::version;

/// The name of the metadata, and its size.
pub const MIN_RUNTIME_VERSION: (&str, usize) = ("min_runtime_version", 16);

/// The first release of all.
const OLDEST: &str = "1.5.0";

/// The releases of LiteRT's own package, each with the last of TensorFlow Lite that it has all of.
const LITERT: [(Release, Release); 9] = [
    (Release(1, 0), Release(2, 17)),
    (Release(1, 1), Release(2, 18)),
    (Release(1, 2), Release(2, 19)),
    (Release(1, 3), Release(2, 19)),
    (Release(1, 4), Release(2, 19)),
    (Release(2, 0), Release(2, 19)),
    (Release(2, 1), Release(2, 20)),
    (Release(2, 2), Release(2, 20)),
    (Release(2, 3), Release(2, 22)),
];

/// The oldest release that the ranks of the builtins' rows were measured on.
const MEASURED: Release = Release(2, 14);

/// Up to this release, the rows' ranks are also the highest that work.
const LAST_WITH_LOW_RANKS: Release = Release(2, 20);

/// A release by the numbers of TensorFlow Lite: `2.14`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(pub u32, pub u32);

/// Also reads the numbers of LiteRT's own package, after `litert-` or if TensorFlow Lite never had them. Where both
/// had a number, TensorFlow Lite's release is the older, so a file for it runs on either.
impl FromStr for Release {
    type Err = litemill_ir::Error;

    fn from_str(text: &str) -> Result<Release> {
        let own = text.strip_prefix("litert-");
        let numbers = Release::numbered(own.unwrap_or(text)).filter(|&numbers| numbers >= LITERT[0].0);
        let numbers = numbers.ok_or_else(|| error!("expected a release such as 2.14, 1.2 or litert-2.1"))?;
        let is_litert = own.is_some() || Some(numbers) < Release::numbered(OLDEST);
        Ok(LITERT.iter().rfind(|&&(own, _)| is_litert && own <= numbers).map_or(numbers, |&(_, same)| same))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

impl Release {
    fn numbered(text: &str) -> Option<Release> {
        match Vec::from_iter(text.split('.').map(|number| number.parse().ok()))[..] {
            [Some(major), Some(minor)] | [Some(major), Some(minor), Some(_)] => Some(Release(major, minor)),
            _ => None,
        }
    }

    /// The first to have a version of a builtin from its start: what came in 2.14.4 is not in 2.14.
    fn first_with(builtin: &Builtin, version: i32) -> Option<Release> {
        let text = release(builtin.code, version)?;
        let Release(major, minor) = Release::numbered(text)?;
        Some(Release(major, minor + u32::from(major > 1 && !text.ends_with(".0"))))
    }

    /// The first to have a builtin for data of this type and rank.
    fn first_for(builtin: &Builtin, dtype: DType, rank: usize) -> Option<Release> {
        let operands = vec![Type::tensor(dtype, vec![1; rank]); builtin.data + 1];
        Release::first_with(builtin, builtin.version(&Attrs::default(), &operands))
    }

    pub(crate) fn takes(self, builtin: &Builtin, dtype: DType) -> bool {
        Release::first_for(builtin, dtype, 1) <= Some(self)
    }

    /// Kernels gained ranks without a new version, so those before the oldest that was measured are held to 4.
    pub(crate) fn max_rank(self, builtin: &Builtin) -> usize {
        if self < MEASURED && builtin.max_rank < MAX_RANK { builtin.max_rank.min(4) } else { builtin.max_rank }
    }

    /// Whether its XNNPACK takes over slices of open sizes, and then fails or gives elements where there should be none.
    pub(crate) fn mistakes_empty_slices(self) -> bool {
        MEASURED < self && self <= LAST_WITH_LOW_RANKS
    }

    /// Why it would not run a node of the `tfl` dialect.
    pub(crate) fn objection(self, graph: &Graph, node: Node) -> Option<String> {
        let builtin = Builtin::named(graph[node].op.name())?;
        let version = version(builtin, graph, node);
        let rank = graph[node].results().iter().map(|&result| graph[result].ty.dims().count()).max().unwrap_or(0);
        let (what, first) = match Release::first_with(builtin, version).filter(|&first| first > self) {
            Some(first) if Release::first_with(builtin, 1) == Some(first) => ("it".into(), first),
            Some(first) => (format!("its version {version}"), first),
            None if rank > builtin.max_rank && self <= LAST_WITH_LOW_RANKS => {
                return Some(format!(
                    "TensorFlow Lite {self} may lack it for rank {rank}; leave out --runtime-version"
                ));
            }
            None => return None,
        };
        let is_ambiguous = LITERT.iter().any(|&(own, same)| own == self && same >= first);
        let hint =
            if is_ambiguous { format!(", or litert-{self} if you mean LiteRT's own package") } else { String::new() };
        Some(format!("TensorFlow Lite {self} lacks {what}; it needs --runtime-version {first}{hint}"))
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
