//! Sorting, searching and running totals.

use super::prelude::*;

pub fn top_k<'b>(x: Val<'b>, k: impl Into<Dim>) -> Result<[Val<'b>; 2]> {
    let found = x.builder().emit_all(TopK, &[x, x.builder().dim(k)])?;
    Ok([found[0], found[1]])
}

/// Reverses the order of numbers without overflow.
pub fn flip(x: Val) -> Val {
    if x.dtype().is_float() { -x } else { !x }
}

/// How many of each row of `sorted` come before each value of that row of `values`, by binary search.
pub fn search<'b>(sorted: Val<'b>, values: Val<'b>, comes_before: Compare) -> Result<Val<'b>> {
    let (b, axis) = (sorted.builder(), sorted.axis(-1)?);
    let size = sorted.dim(axis);
    let advance = |count: Val<'b>, step: Val<'b>| {
        let next = count + step;
        let probe = sorted.binary(Gather { axis, batch_dims: axis }, next.minimum(&size) - 1);
        (next.less_equal(&size) & probe.binary(comes_before, values)).select(next, count)
    };
    let none = b.zeros(DType::I32, &values.shape());
    if let Some(size) = size.as_size() {
        let steps = (0..usize::BITS - size.leading_zeros()).rev();
        return Ok(steps.fold(none, |count, bit| advance(count, b.dim(1usize << bit))));
    }
    let step = b.while_loop(&[b.dim(1)], |step| Ok(step[0].less_equal(&size)), |step| Ok(vec![step[0] * 2]))?[0];
    let halve = |state: &[Val<'b>]| Ok(vec![state[0] / 2, advance(state[1], state[0])]);
    Ok(b.while_loop(&[step / 2, none], |state| Ok(state[0].greater(0)), halve)?[1])
}

/// The int32 positions that sort the last axis of a tensor of `shape`, stably. `precedes` compares the elements at two
/// tensors of such positions.
///
/// It is a bitonic network in which every pair is put in rising order, so the length need not be a power of two.
pub fn sorting_network<'b>(
    b: &'b Builder,
    shape: &[Dim],
    precedes: impl Fn(Val<'b>, Val<'b>) -> Result<Val<'b>>,
) -> Result<Val<'b>> {
    let (size, batch) = shape.split_last().ok_or_else(|| error!("a scalar cannot be sorted"))?;
    let places = b.iota(size, DType::I32);
    // Runs of length `run` are sorted. A merge first pairs mirror images, and then places `gap` apart.
    let stage = |state: &[Val<'b>]| {
        let (run, gap, own) = (state[0], state[1], state[2]);
        let partners = places.binary(Binary::Xor, gap.equal(run).select(run * 2 - 1, gap));
        let other = own.gather(partners.less(size).select(partners, places), batch.len());
        let is_other_first = precedes(other, own)? | (!precedes(own, other)? & other.less(own));
        let order = is_other_first.equal(places.less(partners)).select(other, own);
        let is_merged = gap.equal(1);
        Ok(vec![is_merged.select(run * 2, run), is_merged.select(run * 2, gap / 2), order])
    };
    Ok(b.while_loop(&[b.dim(1), b.dim(1), places.broadcast(shape)], |state| Ok(state[0].less(size)), stage)?[2])
}

/// Running totals by doubling: after each round, every element covers twice as many of those before it.
/// `combine` takes the earlier totals first, and `units` change nothing.
pub fn running_totals<'b>(
    x: &[Val<'b>],
    axis: usize,
    units: &[Val<'b>],
    combine: impl Fn(&[Val<'b>], &[Val<'b>]) -> Result<Vec<Val<'b>>>,
) -> Result<Vec<Val<'b>>> {
    let (b, size) = (x[0].builder(), x[0].dim(axis));
    let round = |totals: &[Val<'b>], by: Dim| {
        let shift = |(x, &unit): (&Val<'b>, _)| x.pad_axis(axis, &by, 0, unit).narrow(axis, 0, &size);
        combine(&Vec::from_iter(totals.iter().zip(units).map(shift)), totals)
    };
    if let Some(size) = size.as_size() {
        let mut distances = (0..).map(|round| 1usize << round).take_while(|&by| by < size);
        return distances.try_fold(x.to_vec(), |totals, by| round(&totals, by.into()));
    }
    let step =
        |state: &[Val<'b>]| Ok([vec![state[0] * 2], round(&state[1..], state[0].to_sizes().remove(0))?].concat());
    Ok(b.while_loop(&[&[b.dim(1)], x].concat(), |state| Ok(state[0].less(&size)), step)?.split_off(1))
}
