//! Finds resizes in the gathers and the products that frameworks expand them into, an axis at a time.

use litemill_tensor::DType;

use super::prelude::*;

/// How closely a weight must match: a few roundings of a position in float32.
const TOLERANCE: f64 = 1e-5;

fn modes(nearest: bool) -> [Resize; 3] {
    [(false, true), (false, false), (true, false)].map(|(align_corners, half_pixel_centers)| Resize {
        nearest,
        align_corners,
        half_pixel_centers,
    })
}

fn resized<'b>(x: Val<'b>, op: Resize, axis: usize, size: Dim) -> Val<'b> {
    x.binary(op, x.builder().dims(&x.shape_with(axis, size)[1..3]))
}

fn is_image(x: Val, axis: usize) -> bool {
    x.rank() == 4 && (1..3).contains(&axis) && x.dtype() == DType::F32
}

/// `gather(x, nearest pixels) → resize(x)`
pub fn nearest_resize(y: Val) -> Option<Val> {
    let (Gather { axis, batch_dims: 0 }, [x, pixels]) = y.def()? else { return None };
    pixels.constant().filter(|pixels| pixels.rank() == 1 && is_image(x, axis))?;
    let (from, to) = (x.dim(axis), y.dim(axis));
    let is_same =
        |op: &Resize| op.taps(y.builder(), &from, &to)[0].0.equal(pixels.cast(DType::I32)).splat() == Some(1.0);
    // Unless the ratio is whole, a pixel that lies halfway depends on how a kernel rounds.
    let op = modes(true).into_iter().find(is_same).filter(|_| to.floor_mod(&from) == Dim::ZERO)?;
    Some(resized(x, op, axis, to))
}

/// `transpose(x) @ weights of linear interpolation → transpose(resize(x))`
pub fn linear_resize(y: Val) -> Option<Val> {
    let [turned, weights] = y.of(MatMul::PLAIN)?;
    let (transpose, [x]) = turned.def::<Transpose, 1>()?;
    let axis = *transpose.perm.last()?;
    weights.constant().filter(|weights| weights.rank() == 2 && !weights.is_empty() && is_image(x, axis))?;
    let (b, from, to) = (y.builder(), weights.dim(0), weights.dim(1));
    weights.pick(1, 0).narrow(0, 2, &from - 2).splat().filter(|&far| far == 0.0)?;
    let is_same = |op: &Resize| {
        let parts = op
            .taps(b, &from, &to)
            .into_iter()
            .map(|(pixels, share)| b.iota(&from, DType::I32).expand(1).equal(pixels).select(share, 0));
        parts.fold(weights, |rest, part| rest - part).abs().less(TOLERANCE).splat() == Some(1.0)
    };
    Some(resized(x, modes(false).into_iter().find(is_same)?, axis, to).apply(transpose))
}

/// `resize(resize(x)) → resize(x)`, where each leaves the other's axis as it is.
pub fn merge_resizes(y: Val) -> Option<Val> {
    let (op, [inner, size]) = y.def::<Resize, 2>()?;
    let [x, _] = unshared(inner)?.of(op.clone())?;
    (1..3).all(|axis| [x.dim(axis), y.dim(axis)].contains(&inner.dim(axis))).then(|| x.binary(op, size))
}
