//! Identities of the ops that rearrange elements.

use super::prelude::*;

/// `reshape(reshape(x)) → reshape(x)`
pub fn merge_reshapes(y: Val) -> Option<Val> {
    let [inner, shape] = y.of(Reshape)?;
    let [x, _] = inner.of(Reshape).filter(|[x, _]| inner.has_one_use() || x.shape() == y.shape())?;
    // A -1 is worked out from the operand's sizes when some are 0, so sizes that are known are spelled out.
    Some(if y.shape().iter().all(|size| x.shape().contains(size) || size.as_const().is_some()) {
        x.reshape(&y.shape())
    } else {
        x.binary(Reshape, shape)
    })
}

/// `reshape(reduce(x)) → reduce(x)`, where the reshape only puts back or takes away the reduced axes.
pub fn reduce_keeping_axes(y: Val) -> Option<Val> {
    let [inner, _] = y.of(Reshape)?;
    let (op, [x]) = unshared(inner)?.def::<Reduce, 1>()?;
    Some(x.apply(Reduce { keep_dims: !op.keep_dims, ..op })).filter(|other| other.shape() == y.shape())
}

/// `reduce(x) → reshape(x)`, over axes of size 1.
pub fn reduce_of_ones(y: Val) -> Option<Val> {
    let (Reduce { axes, .. }, [x]) = y.def()?;
    axes.iter().all(|&axis| x.dim(axis) == Dim::ONE).then(|| x.reshape(&y.shape()))
}

/// `broadcast(x) → reshape(x)`, if it only adds axes of size 1.
pub fn broadcast_as_reshape(y: Val) -> Option<Val> {
    let [x, _] = y.of(Broadcast)?;
    Some(x.raise_to(y.rank()))
}

/// `reshape(broadcast(c)) → broadcast(c)`, for one number and any op that rearranges one tensor.
pub fn moved_fill(y: Val) -> Option<Val> {
    let [number, _] = parts(y)?.1[0].of(Broadcast).filter(|[number, _]| number.count() == Dim::ONE)?;
    Some(number.reshape(&[]).broadcast(&y.shape()))
}

/// `broadcast(broadcast(x)) → broadcast(x)`
pub fn merge_broadcasts(y: Val) -> Option<Val> {
    let [inner, shape] = y.of(Broadcast)?;
    inner.of(Broadcast).map(|[x, _]| x.binary(Broadcast, shape))
}

/// `slice(slice(x)) → slice(x)`
pub fn merge_slices(y: Val) -> Option<Val> {
    let (outer, [inner, starts, _]) = y.def::<Slice, 3>()?;
    let (first, [x, first_starts, _]) = inner.def::<Slice, 3>()?;
    let constants = |starts: Val| starts.to_ints("").ok();
    let (starts, first_starts) = (constants(starts)?, constants(first_starts)?);
    let merged = Vec::from_iter((0..x.rank()).map(|i| Dim::from(starts[i]) * first.steps[i] + first_starts[i]));
    Some(x.strided_slice(&merged, &y.shape(), &Vec::from_iter((0..x.rank()).map(|i| outer.steps[i] * first.steps[i]))))
}

/// `slice(concat(a, b)) → slice(a)`, if it lies within one part.
pub fn slice_of_concat(y: Val) -> Option<Val> {
    let (Slice { steps }, [joined, starts, _]) = y.def()?;
    let ((Concat { axis }, pieces), mut starts) = (joined.def_any()?, starts.known()?);
    for piece in pieces {
        let end = &starts[axis] + (y.dim(axis) - 1) * steps[axis] + 1;
        if starts[axis].is_size() && end.at_most(piece.dim(axis)) == Some(true) {
            return Some(piece.strided_slice(&starts, &y.shape(), &steps));
        }
        starts[axis] = &starts[axis] - piece.dim(axis);
    }
    None
}

/// `update(update(x, a, i), b, i + len(a)) → update(x, concat(a, b), i)`, for whole rows that are proved to fit.
pub fn merge_updates(y: Val) -> Option<Val> {
    let [inner, later, next] = y.of(UpdateSlice)?;
    let [x, earlier, starts] = unshared(inner)?.of(UpdateSlice).filter(|_| y.rank() > 0)?;
    let (first, next) = (starts.known()?.swap_remove(0), next.known()?.swap_remove(0));
    let is_rows = |part: &Val| part.shape()[1..] == x.shape()[1..];
    let fits = first.is_size() && (&next + later.dim(0)).at_most(x.dim(0)) == Some(true);
    (fits && &first + earlier.dim(0) == next && [earlier, later].iter().all(is_rows)).then_some(())?;
    let mut rows = earlier.def_any().filter(|(Concat { axis }, _)| *axis == 0).map_or(vec![earlier], |(_, rows)| rows);
    rows.push(later);
    again(y, &[x, y.builder().concat(&rows, 0), starts])
}

/// `concat(a, empty) → concat(a)`
pub fn drop_empty_parts(y: Val) -> Option<Val> {
    let (Concat { axis }, pieces) = y.def_any()?;
    let filled = Vec::from_iter(pieces.iter().copied().filter(|piece| piece.dim(axis) != Dim::ZERO));
    (filled.len() < pieces.len()).then(|| y.builder().concat(&filled, axis))
}

/// `reverse(reverse(x)) → reverse(x)`, and an axis of size 1 is not reversed.
pub fn merge_reverses(y: Val) -> Option<Val> {
    let (Reverse { axes }, [inner]) = y.def()?;
    let (first, x) = inner.def().map_or((Vec::new(), inner), |(Reverse { axes }, [x])| (axes, x));
    let net = Vec::from_iter((0..x.rank()).filter(|i| axes.contains(i) != first.contains(i) && x.dim(*i) != Dim::ONE));
    (x != inner || net.len() < axes.len()).then(|| x.reverse(&net))
}

/// `gather(x, i) → slice(x)`, for one constant index, or for a vector of them that counts up.
pub fn gather_as_slice(y: Val) -> Option<Val> {
    let (Gather { axis, batch_dims: 0 }, [x, index]) = y.def()? else { return None };
    let places = index.to_ints("").ok().filter(|places| places.len() == 1 || index.rank() == 1)?;
    let (&first, count) = (places.first()?, places.len());
    let is_run = places.iter().zip(0..).all(|(place, step)| place.checked_sub(first) == Some(step));
    is_run.then(|| x.narrow(axis, first, count).reshape(&y.shape()))
}

/// `gather_nd(x, i) → gather(x, i)`, for constant indices into the first axis alone.
pub fn gather_rows(y: Val) -> Option<Val> {
    let [x, indices] = y.of(GatherNd)?;
    let last = indices.rank() - 1;
    (indices.is_constant() && indices.dim(last) == Dim::ONE).then(|| x.gather(indices.squeeze(last), 0))
}

/// `reshape(a) + reshape(b) → reshape(a + b)`, for any elementwise op on tensors that were alike and are alike.
pub fn sink_like_reshapes(y: Val) -> Option<Val> {
    let [first, second] = parts(y)?.1[..] else { return None };
    let ([a, shape], [b, _]) = (unshared(first)?.of(Reshape)?, unshared(second)?.of(Reshape)?);
    (a.shape() == b.shape() && first.shape() == second.shape()).then_some(())?;
    Some(again(y, &[a, b])?.binary(Reshape, shape))
}
