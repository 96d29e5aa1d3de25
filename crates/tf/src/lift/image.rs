//! Resizing and cropping. Each is done an axis at a time.

use std::f64::consts::PI;

use smol_str::SmolStr;

use super::prelude::*;

pub fn resize_op(n: &Node, nearest: bool) -> Result<Resize> {
    Ok(Resize { nearest, align_corners: n.flag("align_corners")?, half_pixel_centers: n.flag("half_pixel_centers")? })
}

/// Applies `along` to the height and then the width, with the new size of each.
fn resample<'b>(x: Val<'b>, size: Val<'b>, along: impl Fn(Val<'b>, usize, &Dim) -> Result<Val<'b>>) -> Result<Val<'b>> {
    let sizes = size.to_sizes();
    ensure!(x.rank() == 4 && sizes.len() == 2, "it needs a batch of images, a height and a width");
    (1..).zip(&sizes).try_fold(x.cast(DType::F32), |x, (axis, size)| along(x, axis, size))
}

/// Mixes the pixels along an axis by a matrix `[new size, old size]`.
fn mix<'b>(x: Val<'b>, axis: usize, weights: Val<'b>) -> Val<'b> {
    x.move_axis(axis, 3).binary(MatMul { transpose_a: false, transpose_b: true }, weights).move_axis(3, axis)
}

/// Keys's cubic at a distance, with the sharpness `a`.
fn cubic(distance: Val, a: f64) -> Val {
    let (near, far) =
        (distance.polynomial(&[1.0, 0.0, -a - 3.0, a + 2.0]), distance.polynomial(&[-4.0 * a, 8.0 * a, -5.0 * a, a]));
    distance.less(1).select(near, distance.less(2).select(far, 0))
}

fn bicubic<'b>(op: &Resize, x: Val<'b>, axis: usize, size: &Dim) -> Val<'b> {
    // TensorFlow looks the weights up in a table of this many steps.
    const STEPS: i32 = 1024;
    let (b, last) = (x.builder(), x.dim(axis) - 1);
    let at = op.positions(b, &x.dim(axis), size).expand(1);
    let (offsets, past) = (b.iota(4, DType::F32) - 1, ((at - at.floor()) * STEPS).apply(Unary::Round) / STEPS);
    let pixels = (at.floor() + offsets).cast(DType::I32);
    let inside = pixels.minimum(last).maximum(0);
    let mut weights = cubic((offsets - past).abs(), if op.half_pixel_centers { -0.5 } else { -0.75 });
    if op.half_pixel_centers {
        weights = pixels.equal(inside).select(weights, 0);
        weights = weights / weights.reduce(Reduction::Sum, &[1], true);
    }
    let tap = |k: usize| x.gather(inside.pick(1, k), axis) * weights.pick(1, k).along(axis, 4);
    tap(0) + tap(1) + tap(2) + tap(3)
}

/// Each new pixel is the mean of what it covers. The last old pixel goes on forever.
fn area<'b>(op: &Resize, x: Val<'b>, axis: usize, size: &Dim) -> Val<'b> {
    let (b, old) = (x.builder(), x.dim(axis));
    let (scale, pixels, steps) =
        (op.scale(b, &old, size), b.iota(&old, DType::F32), b.iota(size, DType::F32).expand(1));
    let ends = pixels.less(old - 1).select(pixels + 1, f64::from(f32::MAX));
    mix(x, axis, (((steps + 1) * scale).minimum(ends) - (steps * scale).maximum(pixels)).relu() / scale)
}

fn kernel<'b>(name: &str, distance: Val<'b>) -> Result<Val<'b>> {
    let lanczos = |radius: f64| {
        let angle = distance * PI;
        let wave = angle.sin() * (angle / radius).sin() * radius / angle.square();
        distance.greater(radius).select(0.like(distance), distance.greater(1e-3).select(wave, 1))
    };
    Ok(match name {
        "lanczos1" => lanczos(1.0),
        "lanczos3" => lanczos(3.0),
        "lanczos5" => lanczos(5.0),
        "gaussian" => distance.less(1.5).select((distance.square() * -2).exp(), 0),
        "box" => distance.less(0.5).cast(DType::F32) + distance.equal(0.5).cast(DType::F32) * 0.5,
        "triangle" => (1.0 - distance).relu(),
        "keyscubic" => cubic(distance, -0.5),
        "mitchellcubic" => {
            let far = distance.less(2).select(distance.polynomial(&[16.0 / 9.0, -10.0 / 3.0, 2.0, -7.0 / 18.0]), 0);
            distance.less(1).select(distance.polynomial(&[8.0 / 9.0, 0.0, -2.0, 7.0 / 6.0]), far)
        }
        other => bail!("there is no kernel '{other}'"),
    })
}

fn scale_and_translate<'b>(
    n: &Node,
    x: Val<'b>,
    axis: usize,
    size: &Dim,
    [scale, shift]: [Val<'b>; 2],
) -> Result<Val<'b>> {
    let (b, step, old) = (x.builder(), 1.0 / scale, x.dim(axis));
    let at = (b.iota(size, DType::F32).expand(1) + 0.5) * step - step * shift;
    let sharpness = 1.0 / if n.flag("antialias")? { step.maximum(1) } else { 1.like(step) };
    let weights = kernel(
        &n.attr::<SmolStr>("kernel_type")?.to_lowercase(),
        ((b.iota(&old, DType::F32) + 0.5 - at) * sharpness).abs(),
    )?;
    let total = weights.reduce(Reduction::Sum, &[1], true);
    let is_used =
        at.greater_equal(0) & at.less_equal(old) & total.abs().greater_equal(1000.0 * f64::from(f32::MIN_POSITIVE));
    Ok(mix(x, axis, is_used.select(weights / total, 0)))
}

fn crop_and_resize<'b>(n: &Node, image: Val<'b>, boxes: Val<'b>, owners: Val<'b>, size: Val<'b>) -> Result<Val<'b>> {
    let (b, [batch, height, width, depth], sizes) = (image.builder(), image.dims()?, size.to_sizes());
    ensure!(sizes.len() == 2, "it needs a height and a width");
    // For an axis: whether each sample is inside the image, and its pixels with their weights, as `[box, y, x]`.
    let axis = |axis: usize, old: &Dim| {
        let ([from, to], gaps) = ([axis, axis + 2].map(|i| boxes.narrow(1, i, 1)), &sizes[axis] - 1);
        let spaced = from * (old - 1) + b.iota(&sizes[axis], DType::F32) * ((to - from) * (old - 1) / gaps.larger(1));
        let at = b.dim(gaps).greater(0).select(spaced, (from + to) * 0.5 * (old - 1)).expand(2 - axis);
        let pixel = |at: Val<'b>| at.cast(DType::I32).minimum(old - 1).maximum(0);
        let taps = match n.is("method", "nearest") {
            true => vec![(pixel((at + 0.5).floor()), 1.like(at))],
            false => vec![(pixel(at.floor()), 1.0 - (at - at.floor())), (pixel(at.ceil()), at - at.floor())],
        };
        (at.greater_equal(0) & at.less_equal(old - 1), taps)
    };
    let ((tall, rows), (wide, columns)) = (axis(0, &height), axis(1, &width));
    let pixels = image.cast(DType::F32).reshape(&[batch * &height * &width, depth]);
    let corners = rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column))).map(|(row, column)| {
        pixels.gather((owners.along(0, 3) * &height + row.0) * &width + column.0, 0)
            * (row.1 * column.1).raise_to(3).expand(3)
    });
    let sampled = corners.reduce(|sum, corner| sum + corner).unwrap_or(image);
    Ok((tall & wide).expand(3).select(sampled, n.float("extrapolation_value")?))
}

lifts!(match op {
    ResizeBilinear => |n, [x, size]| x.cast(DType::F32).binary(resize_op(n, false)?, size),
    ResizeNearestNeighbor => |n, [x, size]| x.binary(resize_op(n, true)?, size),
    ResizeBicubic =>
        |n, [x, size]| resample(x, size, |x, axis, size| Ok(bicubic(&resize_op(n, false)?, x, axis, size)))?,
    ResizeArea => |n, [x, size]| resample(x, size, |x, axis, size| Ok(area(&resize_op(n, false)?, x, axis, size)))?,
    ScaleAndTranslate => |n, [x, size, scale, shift]| {
        resample(x, size, |x, axis, size| {
            scale_and_translate(n, x, axis, size, [scale, shift].map(|pair| pair.pick(0, axis - 1)))
        })?
    },
    CropAndResize => |n, [image, boxes, owners, size]| crop_and_resize(n, image, boxes, owners, size)?,
});
