//! Convolutions, pools, resizing and Fourier transforms.

use litemill_ir::ops::*;
use litemill_ir::{Attrs, Dim, Op, Val, attrs};
use litemill_tensor::DType;
use smol_str::SmolStr;

use super::Site;

/// Nothing, if the op must be decomposed.
pub(super) fn lower<'b>(s: &Site<'_, 'b>) -> Option<Val<'b>> {
    match (s.op, s.operands) {
        (Op::Conv(op), &[x, filter]) if x.dtype().is_float() => conv(s, op, x, filter),
        (Op::Pool(op), &[x]) if x.dtype().is_float() => pool(s, op, x),
        (Op::Resize(op), &[x, size]) if op.nearest || x.dtype() == DType::F32 => {
            let attrs = attrs! { align_corners: op.align_corners, half_pixel_centers: op.half_pixel_centers };
            let name = if op.nearest { "ResizeNearestNeighbor" } else { "ResizeBilinear" };
            Some(s.emit(name, attrs, &[x, size.cast(DType::I32)]))
        }
        (Op::Rfft(_), &[x]) => Some(s.emit("RFFT", attrs! {}, &[x, s.b.dims(&[x.dim(x.rank() - 1)])])),
        _ => None,
    }
}

/// One number for each axis, with 1 for the batch and for the channels.
fn on_all_axes(spatial: &[usize]) -> Vec<usize> {
    [&[1], spatial, &[1]].concat()
}

/// The input, padded with `value` unless the op can pad it so, and the attributes of the window that is left.
fn windowed<'b>(x: Val<'b>, window: &Window, sizes: &[Dim], value: f64) -> (Val<'b>, Attrs) {
    let (x, padding) = match window.padding {
        Padding::Same => (x, "SAME"),
        Padding::Explicit(_) => (x.pad(&window.all_amounts(&x.shape(), sizes), value), "VALID"),
    };
    (x, attrs! { strides: on_all_axes(&window.strides), padding: SmolStr::from(padding) })
}

fn conv<'b>(s: &Site<'_, 'b>, op: &Conv, x: Val<'b>, filter: Val<'b>) -> Option<Val<'b>> {
    let name = match op.window.rank() {
        2 => "Conv2D",
        3 if op.groups == 1 => "Conv3D",
        _ => return None,
    };
    let (x, mut attrs) = windowed(x, &op.window, &filter.shape(), 0.0);
    attrs.set("dilations", on_all_axes(&op.window.dilations));
    Some(s.emit(name, attrs, &[x, filter]))
}

fn pool<'b>(s: &Site<'_, 'b>, op: &Pool, x: Val<'b>) -> Option<Val<'b>> {
    let (window, sizes) = (&op.window, Vec::from_iter(op.sizes.iter().map(Dim::from)));
    let is_named = window.padding == Padding::Same || window.padding.is_none();
    let name = match (op.kind, window.rank()) {
        _ if window.is_dilated() => return None,
        (Reduction::Max, 2) => "MaxPool",
        (Reduction::Mean, 2) if is_named => "AvgPool",
        (Reduction::Mean, 3) if is_named => "AvgPool3D",
        (Reduction::Max, 3) => "MaxPool3D",
        _ => return None,
    };
    let (x, mut attrs) = windowed(x, window, &sizes, f64::NEG_INFINITY);
    attrs.set("ksize", on_all_axes(&op.sizes));
    Some(s.emit(name, attrs, &[x]))
}
