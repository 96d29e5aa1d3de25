//! Branches, loops, tuples and tokens.
//!
//! A tuple exists only while lifting, as a node that nothing will need. A token is a constant, since a block's order
//! is already the order of its effects.

use litemill_ir::{Attrs, Effect, Foreign};

use super::prelude::*;

const TUPLE: &str = "stablehlo.tuple";

fn tuple<'b>(b: &'b Builder, parts: &[Val<'b>]) -> Val<'b> {
    let op = Foreign { name: TUPLE.into(), attrs: Attrs::default(), effect: Effect::None };
    b.foreign(op, parts, vec![Type::Tuple(parts.iter().map(|part| part.ty()).collect())], &[])[0]
}

fn parts(x: Val<'_>) -> Option<Vec<Val<'_>>> {
    x.def_any::<Foreign>().filter(|(op, _)| op.name == TUPLE).map(|(_, parts)| parts)
}

pub fn token(b: &Builder) -> Val<'_> {
    b.scalar(DType::Bool, true)
}

/// The regions from `first` on. An index that names none takes the last.
fn case<'b>(n: &Node<'_, 'b>, index: Val<'b>, first: usize) -> Values<'b> {
    let ((graph, node), run) = (n.site.source(), || n.site.region(first, &[]));
    if first + 1 >= graph[node].regions().len() {
        return run();
    }
    n.b.branch(index.equal(first as i32), run, || case(n, index, first + 1))
}

lifts!(match op {
    r#if => |n, [condition]| n.b.branch(condition, || n.site.region(0, &[]), || n.site.region(1, &[]))?,
    case => |n, [index]| case(n, index, 0)?,
    r#while => |n, [ref initial @ ..]| n.site.while_loop(initial)?,
    tuple => |n, [ref parts @ ..]| tuple(n.b, parts),
    get_tuple_element => |n, [x]| {
        let index: usize = n.attr("index")?;
        parts(x)
            .and_then(|parts| parts.get(index).copied())
            .ok_or_else(|| error!("{} has no element {index}", x.ty()))?
    },
    optimization_barrier | copy => |_, [ref operands @ ..]| operands.to_vec(),
    after_all | create_token => |n, [..]| token(n.b),
    replica_id | partition_id => |n, []| n.b.scalar(DType::U32, 0),
});
