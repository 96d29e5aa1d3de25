//! Resizing images, and Fourier transforms.

use super::prelude::*;

pub(super) fn resize<'b>(s: &Site<'_, 'b>, op: &Resize, x: Val<'b>, size: Val<'b>) -> Result<Val<'b>> {
    let builtin = if op.nearest { &RESIZE_NEAREST_NEIGHBOR } else { &RESIZE_BILINEAR };
    if op.nearest && x.dtype().is_index() {
        return Ok(s.decomposed()?[0]);
    }
    s.builtin(
        builtin,
        attrs! { align_corners: op.align_corners, half_pixel_centers: op.half_pixel_centers },
        &[x, int32(size)],
    )
}

pub(super) fn rfft<'b>(s: &Site<'_, 'b>, x: Val<'b>) -> Result<Val<'b>> {
    let (last, length) = (x.rank() - 1, x.dim(x.rank() - 1));
    if !s.runtime().takes(&RFFT2D, x.dtype())
        || !length.as_size().is_some_and(|length| length > 1 && length.is_power_of_two())
    {
        return Ok(s.decomposed()?[0]);
    }
    let ty = Type::tensor(DType::C64, x.shape()[..last].iter().chain(&[Dim::ONE, s.y().dim(last)]));
    Ok(emit(s.b, &RFFT2D, Attrs::default(), &[x.expand(last), s.b.dims(&dims![1, length])], ty).squeeze(last))
}
