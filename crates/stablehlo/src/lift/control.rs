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

/// The values with each tuple replaced by its parts.
fn flattened(values: Vec<Val<'_>>) -> Vec<Val<'_>> {
    values.into_iter().flat_map(|x| parts(x).map_or(vec![x], flattened)).collect()
}

/// Undoes [`flattened`], for values of these types.
fn nested<'a, 'b>(
    b: &'b Builder,
    types: impl Iterator<Item = &'a Type>,
    leaves: &mut dyn Iterator<Item = Val<'b>>,
) -> Vec<Val<'b>> {
    let value = |ty: &Type| match ty {
        Type::Tuple(inner) => Some(tuple(b, &nested(b, inner.iter(), leaves))),
        _ => leaves.next(),
    };
    types.filter_map(value).collect()
}

fn as_results<'b>(n: &Node<'_, 'b>, leaves: &[Val<'b>]) -> Vec<Val<'b>> {
    nested(n.b, n.site.declared(), &mut leaves.iter().copied())
}

/// The regions from `first` on. An index that names none takes the last.
fn case<'b>(n: &Node<'_, 'b>, index: Val<'b>, first: usize) -> Values<'b> {
    let ((graph, node), run) = (n.site.source(), || n.site.region(first, &[]).map(flattened));
    if first + 1 >= graph[node].regions().len() {
        return run();
    }
    n.b.branch(index.equal(first as i32), run, || case(n, index, first + 1))
}

lifts!(match op {
    r#if => |n, [condition]| {
        let side = |index| move || n.site.region(index, &[]).map(flattened);
        as_results(n, &n.b.branch(condition, side(0), side(1))?)
    },
    case => |n, [index]| as_results(n, &case(n, index, 0)?),
    r#while => |n, [ref initial @ ..]| {
        let run = |index, state: &[_]| n.site.region(index, &as_results(n, state)).map(flattened);
        let test = |state: &[_]| run(0, state)?.pop().ok_or_else(|| error!("the test has no result"));
        as_results(n, &n.b.while_loop(&flattened(initial.to_vec()), test, |state| run(1, state))?)
    },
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
