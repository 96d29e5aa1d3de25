//! Passes that work on ops of any dialect, and leave them in it.

use litemill_ir::{Graph, Module, Result};
use litemill_passes::in_place;

use super::{Pass, Run};
use crate::source::{DIALECTS, supposing};

pub const PASSES: &[Pass] = &[
    Pass {
        name: "infer-shapes",
        aliases: &["tf-shape-inference"],
        about: "make types as precise as can be, through calls, loops, lists and resources",
        run: Run::InPlace(infer_shapes),
    },
    Pass {
        name: "fold",
        aliases: &[],
        about: "replace results by constants, and drop unused ops",
        run: Run::InPlace(|module| in_place::fold(module, DIALECTS, &supposing(module))),
    },
    Pass {
        name: "canonicalize",
        aliases: &[],
        about: "fold, and drop ops that change nothing, branches that are not taken and repeated constants",
        run: Run::InPlace(|module| in_place::canonicalize(module, DIALECTS, &supposing(module))),
    },
    Pass {
        name: "cse",
        aliases: &[],
        about: "merge ops that compute the same, and drop unused ones",
        run: Run::InPlace(|module| {
            in_place::merge_duplicates(module, DIALECTS);
            Ok(())
        }),
    },
    Pass {
        name: "inline",
        aliases: &[],
        about: "replace calls by the bodies of their functions",
        run: Run::InPlace(|module| in_place::inline(module, DIALECTS)),
    },
    Pass {
        name: "tfl-runtime-verify",
        aliases: &[],
        about: "check that LiteRT has kernels for the types and ranks of tfl ops",
        run: Run::Remarks(|module| crate::opt::verify::verify_for_runtime(module).map(|()| Vec::new())),
    },
];

fn infer_shapes(module: &mut Module) -> Result<()> {
    let with_bounds = module.functions.iter().any(|function| has_bounds(&function.graph));
    let infer = |module: &mut Module| in_place::infer_shapes(module, DIALECTS, &supposing(module), with_bounds);
    infer(module)?;
    if litemill_tf::refine_holders(module) { infer(module) } else { Ok(()) }
}

/// Whether a type has a bound, or an op sets one.
fn has_bounds(graph: &Graph) -> bool {
    const SETTERS: [&str; 3] = [".SetStaticDimensionBounds", ".XlaSetDynamicDimensionSize", ".set_dimension_size"];
    graph.nodes_since(0).map(|node| &graph[node]).any(|node| {
        SETTERS.iter().any(|name| node.op.name().ends_with(name))
            || node.operands().iter().any(|&operand| graph[operand].ty.dims().any(|dim| dim.as_bound().is_some()))
    })
}
