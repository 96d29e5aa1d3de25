//! The structure of an executor graph.

use litemill_ir::allowed::{Use, require_alike};
use litemill_ir::{BLOCKS, RegionType, Result, Type, bail, error};

use super::is_castable;

/// Checks a node of the `tf_executor` dialect.
pub fn check_executor(op: &Use) -> Result<()> {
    let terminator = match op.short_name() {
        "graph" => "tf_executor.fetch",
        "island" => "tf_executor.yield",
        _ => return Ok(()),
    };
    let nodes = || op.regions().iter().flat_map(|&region| op.graph.nodes(region)).map(|node| &op.graph[node]);
    if nodes().any(|node| node.op.name() == BLOCKS) {
        return Ok(());
    }
    let [RegionType { results, .. }] = &op.region_types(terminator)?[..] else { bail!("it must have one region") };
    let is_stray = |name: &str| !name.starts_with("tf_executor.") || name == "tf_executor.graph";
    if let Some(stray) = nodes().find(|node| op.short_name() == "graph" && is_stray(node.op.name())) {
        return Err(error!("{} must be in an island", stray.op.name()).at(&stray.loc));
    }
    let is_data = |ty: &&Type| !matches!(ty, Type::Bare(element) if element.name() == Some("!tf_executor.control"));
    let (declared, given) = (op.results().filter(is_data), results.iter().filter(is_data));
    let agree = require_alike(("its results", declared), ("those of its region", given), is_castable);
    agree.map_err(|error| nodes().last().map_or(error.clone(), |last| error.at(&last.loc)))
}
