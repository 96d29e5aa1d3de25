//! Ops that rearrange elements in a regular way.

use litemill_ir::{MAX_SIZE, Symbol};

use super::prelude::*;
use crate::releases::Release;

/// A constant that only repeats a smaller one is stored whole up to this size, and broadcast at run time beyond it.
const MAX_REPEATED_BYTES: usize = 16 << 10;

pub(super) fn compress<'b>(s: &Site<'_, 'b>, value: &Tensor) -> Option<Val<'b>> {
    let stored = value.compact();
    let worth_it = value.byte_len() - stored.byte_len() > MAX_REPEATED_BYTES;
    // Text spells one number only once.
    let worth_it = worth_it && (s.is_for_runtime() || stored.len() > 1);
    let (runtime, shape) = (s.runtime(), || s.b.dims(&s.y().shape()));
    // A fill is many times faster than a broadcast.
    let (builtin, operands) = match () {
        () if !worth_it => return None,
        () if stored.len() == 1 && runtime.takes(&FILL, value.dtype()) => {
            (&FILL, [shape(), s.b.constant(stored.reshape(&[]))])
        }
        () if runtime.takes(&BROADCAST_TO, value.dtype()) && value.rank() <= s.max_rank(&BROADCAST_TO) => {
            (&BROADCAST_TO, [s.b.constant(stored), shape()])
        }
        () => return None,
    };
    Some(emit(s.b, builtin, Attrs::default(), &operands, s.y().ty()))
}

/// A shape as a constant, if one -1 is enough.
pub(super) fn constant_shape<'b>(b: &'b Builder, shape: &[Dim]) -> Option<Val<'b>> {
    let dynamic = shape.iter().filter(|size| size.as_const().is_none()).count();
    let open = |size: &Dim| Dim::Const(size.as_const().unwrap_or(-1));
    (dynamic == 0 || dynamic == 1 && !shape.contains(&Dim::ZERO))
        .then(|| b.dims(&Vec::from_iter(shape.iter().map(open))))
}

pub(super) fn reshape<'b>(s: &Site<'_, 'b>, mut x: Val<'b>, shape: Val<'b>) -> Val<'b> {
    while let Some([inner, _]) = x.of(Reshape) {
        x = inner;
    }
    let shape = constant_shape(s.b, &s.y().shape()).unwrap_or_else(|| int32(shape).flatten());
    emit(s.b, &RESHAPE, Attrs::default(), &[x, shape], s.y().ty())
}

pub(super) fn broadcast<'b>(s: &Site<'_, 'b>, x: Val<'b>, shape: Val<'b>) -> Result<Val<'b>> {
    let (full, sizes) = (s.y().shape(), int32(shape).flatten());
    if x.count() == Dim::ONE && s.runtime().takes(&FILL, x.dtype()) {
        return s.builtin(&FILL, Attrs::default(), &[sizes, x.reshape(&[])]);
    }
    if full.len() <= s.max_rank(&BROADCAST_TO) {
        return s.builtin(&BROADCAST_TO, Attrs::default(), &[x, sizes]);
    }
    let x = x.raise_to(full.len());
    let Some(axis) = (0..full.len()).find(|&axis| x.dim(axis) != full[axis]) else { return Ok(x) };
    Ok(on_middle_axis(x, axis, |x| x.broadcast(&x.shape_with(1, &full[axis]))).broadcast(&full))
}

pub(super) fn transpose<'b>(s: &Site<'_, 'b>, op: &Transpose, x: Val<'b>) -> Result<Val<'b>> {
    if x.rank() <= s.max_rank(&TRANSPOSE) {
        return s.builtin(&TRANSPOSE, Attrs::default(), &[x, axes(s.b, &op.perm)]);
    }
    // Axes that move together become one. If there are still too many, the first that is out of place goes alone.
    let shape = x.shape();
    let moving = Vec::from_iter(op.perm.iter().copied().filter(|&axis| shape[axis] != Dim::ONE));
    let runs = Vec::from_iter(moving.chunk_by(|&a, &b| a < b && shape[a + 1..b].iter().all(|size| *size == Dim::ONE)));
    if runs.len() > s.max_rank(&TRANSPOSE) {
        let place = (0..x.rank()).find(|&place| op.perm[place] != place).unwrap_or_default();
        let axis = op.perm[place];
        let rest = op
            .perm
            .iter()
            .map(|&own| if own == axis { place } else { own + usize::from((place..axis).contains(&own)) });
        return Ok(x.move_axis(axis, place).transpose(&Vec::from_iter(rest)));
    }
    let mut sorted = runs.clone();
    sorted.sort_unstable();
    let merged = Vec::from_iter(sorted.iter().map(|run| run.iter().map(|&axis| &shape[axis]).product()));
    let perm = Vec::from_iter(runs.iter().filter_map(|run| sorted.iter().position(|own| own == run)));
    Ok(x.reshape(&merged).transpose(&perm).reshape(&s.y().shape()))
}

pub(super) fn masks(end_mask: i32) -> Attrs {
    attrs! { begin_mask: 0, end_mask: end_mask, ellipsis_mask: 0, new_axis_mask: 0, shrink_axis_mask: 0 }
}

/// Constant bounds, negative if from the end, that Python's rules turn into this slice whatever the sizes are.
fn constant_bounds(start: &Dim, size: &Dim, step: usize, whole: &Dim) -> Option<[i64; 2]> {
    // Large sizes suggest the candidates, and the symbols then confirm one.
    let sample = |dim: &Dim| dim.substitute(&|symbol: &Symbol| Dim::Const(symbol.max.min(1 << 20))).as_const();
    let (first, length, step) = (sample(start)?, sample(whole)?, i64::try_from(step).ok()?);
    let readings = |index: i64| [Dim::from(index).clamp_index(whole), Dim::from(index).wrap_index(whole)];
    let begin = [first, first - length].into_iter().find(|&begin| readings(begin).contains(start))?;
    let last = first + (sample(size)? - 1) * step;
    let mut ends = [MAX_SIZE].into_iter().chain((last + 1..=last + step.min(8)).flat_map(|end| [end, end - length]));
    let gives_size = |end: &Dim| [(end - start).larger(0), end - start].iter().any(|span| span.ceil_div(step) == *size);
    Some([begin, ends.find(|&end| readings(end).iter().any(gives_size))?])
}

pub(super) fn slice<'b>(s: &Site<'_, 'b>, op: &Slice, x: Val<'b>, starts: &[Dim]) -> Result<Val<'b>> {
    let (b, whole, sizes, rank) = (s.b, x.shape(), s.y().shape(), x.rank());
    if rank > s.max_rank(&SLICE).min(s.max_rank(&STRIDED_SLICE)) {
        let cut = |x: Val<'b>, i: usize| {
            on_middle_axis(x, i, |x| {
                x.strided_slice(&dims![0, &starts[i], 0], &x.shape_with(1, &sizes[i]), &[1, op.steps[i], 1])
            })
        };
        return Ok((0..rank).filter(|&axis| sizes[axis] != whole[axis]).fold(x, cut));
    }
    let reaches_end = |i: usize| (&whole[i] - &starts[i]).ceil_div(op.steps[i]) == sizes[i];
    // XNNPACK leaves a slice alone if its bounds are computed.
    let may_be_emptied = |i: usize| sizes[i] != whole[i] && sizes[i].at_most(0) != Some(false);
    let is_hidden = s.runtime().release.is_some_and(Release::mistakes_empty_slices) && (0..rank).any(may_be_emptied);
    let open = |i: usize| {
        if sizes[i].as_const().is_none() && reaches_end(i) && !is_hidden { Dim::Const(-1) } else { sizes[i].clone() }
    };
    let open_sizes = Vec::from_iter((0..rank).map(open));
    let bounds: Option<Vec<_>> = (0..rank)
        .map(|i| constant_bounds(&starts[i], &sizes[i], op.steps[i], &whole[i]).filter(|_| !is_hidden))
        .collect();
    // XNNPACK takes no size of -1, but does take a mask that says the same.
    let stated = if s.is_for_runtime() { &sizes[..] } else { &open_sizes };
    let is_constant = starts.iter().chain(stated).all(|dim| dim.as_const().is_some());
    if op.steps.iter().all(|&step| step == 1) && (is_constant || bounds.is_none()) {
        return s.builtin(&SLICE, Attrs::default(), &[x, b.dims(starts), b.dims(&open_sizes)]);
    }
    // An end that the mask overrides is never read.
    let end = |i: usize| if reaches_end(i) { Dim::ZERO } else { &starts[i] + &sizes[i] * op.steps[i] };
    let (begins, ends): (Vec<Dim>, Vec<Dim>) = match &bounds {
        Some(bounds) => bounds.iter().map(|&[begin, end]| (begin.into(), (end % MAX_SIZE).into())).unzip(),
        None => (starts.to_vec(), (0..rank).map(end).collect()),
    };
    let is_open = |&i: &usize| bounds.as_ref().map_or_else(|| reaches_end(i), |bounds| bounds[i][1] == MAX_SIZE);
    let end_mask = (0..rank).filter(is_open).map(|axis| 1 << axis).sum();
    s.builtin(&STRIDED_SLICE, masks(end_mask), &[x, b.dims(&begins), b.dims(&ends), axes(b, &op.steps)])
}

pub(super) fn concat<'b>(s: &Site<'_, 'b>, op: &Concat) -> Result<Val<'b>> {
    if s.y().rank() > s.max_rank(&CONCATENATION) {
        return Ok(s
            .b
            .concat(&Vec::from_iter(s.operands.iter().map(|&x| as_three_axes(x, op.axis))), 1)
            .reshape(&s.y().shape()));
    }
    s.builtin(&CONCATENATION, attrs! { axis: op.axis as i32, fused_activation_function: text("NONE") }, s.operands)
}

pub(super) fn pad<'b>(s: &Site<'_, 'b>, x: Val<'b>, value: Val<'b>, amounts: Val<'b>) -> Result<Val<'b>> {
    let sizes = amounts.to_sizes();
    if x.rank() > s.max_rank(&PAD) {
        let padded = sizes.chunks(2).enumerate().filter(|(_, pair)| pair != &[Dim::ZERO; 2]);
        return Ok(
            padded.fold(x, |x, (axis, pair)| on_middle_axis(x, axis, |x| x.pad_axis(1, &pair[0], &pair[1], value)))
        );
    }
    let amounts = s.b.dims_as(&sizes, &[x.rank(), 2], DType::I32);
    match value.splat().map(f64::to_bits) {
        Some(0) => s.builtin(&PAD, Attrs::default(), &[x, amounts]),
        _ => s.builtin(&PADV2, Attrs::default(), &[x, amounts, value]),
    }
}

pub(super) fn reverse<'b>(s: &Site<'_, 'b>, op: &Reverse, x: Val<'b>) -> Result<Val<'b>> {
    match op.axes[..] {
        [axis] if x.rank() > s.max_rank(&REVERSE_V2) => Ok(on_middle_axis(x, axis, |x| x.reverse(&[1]))),
        [axis] => s.builtin(&REVERSE_V2, Attrs::default(), &[x, axes(s.b, &[axis])]),
        _ => Ok(op.axes.iter().fold(x, |x, &axis| x.reverse(&[axis]))),
    }
}
