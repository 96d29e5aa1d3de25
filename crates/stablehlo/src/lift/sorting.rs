//! Sorting, and taking the largest.

use litemill_ir::recipes::order::{self, flip, sorting_network};

use super::bits::total_order;
use super::combiner::Combiner;
use super::prelude::*;

/// How many ops of a comparator are followed to see that it compares keys.
const MAX_KEY_OPS: usize = 1000;

fn picked<'b>(x: Val<'b>, positions: Val<'b>) -> Val<'b> {
    let axis = x.rank().saturating_sub(1);
    x.binary(Gather { axis, batch_dims: axis }, positions)
}

fn as_number(x: Val) -> Val {
    if x.dtype() == DType::Bool { x.cast(DType::I32) } else { x }
}

/// The `k` largest along the last axis, and their positions. NaN is ordered by its bits.
pub fn top_k<'b>(x: Val<'b>, k: impl Into<Dim>) -> Result<[Val<'b>; 2]> {
    let [keys, positions] = order::top_k(as_number(total_order(x)), k)?;
    Ok([if x.dtype().is_integer() { keys } else { picked(x, positions) }, positions])
}

/// The first `count` of the sorted elements along an axis.
pub fn sort<'b>(comparator: Combiner<'_, 'b>, inputs: &[Val<'b>], axis: i64, count: Option<Dim>) -> Values<'b> {
    let first = inputs.first().ok_or_else(|| error!("there is nothing to sort"))?;
    let (axis, last) = (first.axis(axis)?, first.axis(-1)?);
    let (count, lanes) =
        (count.unwrap_or(first.dim(axis)), Vec::from_iter(inputs.iter().map(|x| x.move_axis(axis, last))));
    let pairs = |a: &dyn Fn(Val<'b>) -> Val<'b>, b: &dyn Fn(Val<'b>) -> Val<'b>| {
        Vec::from_iter(lanes.iter().flat_map(|&x| [a(x), b(x)]))
    };
    let keys = match comparator.inspect(compares_keys) {
        Some(descends) => comparator
            .test(&pairs(&|x| x, &|x| x))
            .map(|test| test.def::<Compare, 2>().map(|(_, [key, _])| (key, descends)))?,
        None => None,
    };
    let positions = match keys {
        Some((key, descends)) => {
            let key = as_number(key).broadcast(&lanes[0].shape());
            order::top_k(if descends { key } else { flip(key) }, count)?[1]
        }
        None => {
            let precedes = |a, b| comparator.test(&pairs(&|x| picked(x, a), &|x| picked(x, b)));
            sorting_network(first.builder(), &lanes[0].shape(), precedes)?.narrow(last, 0, count)
        }
    };
    Ok(lanes.iter().map(|&x| picked(x, positions).move_axis(last, axis)).collect())
}

/// If a comparator is `key(a) < key(b)` or the like, whether it puts the largest key first.
fn compares_keys<'b>(arguments: &[Val<'b>], results: &[Val<'b>]) -> Option<bool> {
    let (op, [left, right]) = results.first()?.def::<Compare, 2>()?;
    let is_greater = matches!(op, Compare::Greater | Compare::GreaterEqual);
    let mirrored = |a, b| mirrors(a, b, arguments, &mut { MAX_KEY_OPS });
    let is_swapped = [mirrored(left, right), mirrored(right, left)].iter().position(|&holds| holds)? == 1;
    (!matches!(op, Compare::Equal | Compare::NotEqual)).then_some(is_greater != is_swapped)
}

/// Whether `a` is computed from the first argument of each pair just as `b` is from the second.
fn mirrors<'b>(a: Val<'b>, b: Val<'b>, arguments: &[Val<'b>], budget: &mut usize) -> bool {
    let (builder, Some(first), Some(second), 1..) = (a.builder(), a.node(), b.node(), *budget) else {
        return arguments.chunks(2).any(|pair| pair == [a, b]);
    };
    *budget -= 1;
    let is_same =
        builder.graph()[first].op == builder.graph()[second].op && builder.graph()[first].regions().is_empty();
    let (left, right) = (builder.operands(first), builder.operands(second));
    is_same
        && builder.results(first) == [a]
        && left.len() == right.len()
        && left.into_iter().zip(right).all(|(a, b)| mirrors(a, b, arguments, budget))
}

lifts!(match op {
    sort => |n, [ref inputs @ ..]| sort(Combiner::Region(n, 0), inputs, n.attr_or("dimension", -1)?, None)?,
    top_k | topk => |n, [x]| {
        ensure!(n.attr_or("largest", true)?, Unsupported: "only the largest can be taken");
        top_k(x, n.attr::<usize>("k")?)?
    },
});
