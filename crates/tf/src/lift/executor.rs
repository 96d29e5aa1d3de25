//! The ops that say where, and after what, the ops in their regions run. Here all run in order, on one device.

use litemill_ir::{ElementType, Type};

use super::prelude::*;

/// The first of what a region or a function gives, and then control edges, which carry nothing.
fn with_edges<'b>(n: &Node<'_, 'b>, values: Vec<Val<'b>>) -> Vec<Val<'b>> {
    let edge = || n.b.unknown(Type::Bare(ElementType::Opaque("!tf_executor.control".into())));
    values.into_iter().chain(std::iter::repeat_with(edge)).take(n.result_count()).collect()
}

lifts!(match op {
    graph | island | launch | cluster => |n, [..]| with_edges(n, n.site.region(0, &[])?),
    ControlTrigger => |n, [..]| with_edges(n, Vec::new()),
    launch_func | cluster_func => |n, [ref arguments @ ..]| n.call(&n.attr("func")?, arguments)?,
});
