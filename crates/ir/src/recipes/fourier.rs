//! Fourier transforms of the last axis: of any length, real or complex, forward or inverse.

use std::f64::consts::PI;

use litemill_tensor::{Complex64, Tensor};

use super::complex::{conjugate, parts};
use super::prelude::*;

/// Up to this length a transform that is no power of two is a product with a matrix.
const MAX_MATRIX_LENGTH: usize = 512;

/// The whole spectrum of a real signal of `length`, from its first half.
fn mirrored<'b>(half: Val<'b>, length: &Dim) -> Val<'b> {
    let last = half.rank().saturating_sub(1);
    let rest = half.narrow(last, 1, (length - 1).floor_div(2)).reverse(&[last]);
    half.builder().concat(&[half, conjugate(rest)], last)
}

fn is_slow_as_matrix(length: &Dim) -> Option<usize> {
    length.as_size().filter(|&length| length > MAX_MATRIX_LENGTH && length < 1 << 24 && !length.is_power_of_two())
}

pub fn real_forward(x: Val) -> Result<Val> {
    let last = x.axis(-1)?;
    Ok(match is_slow_as_matrix(&x.dim(last)) {
        Some(length) => bluestein(x.binary(Binary::Complex, 0), length)?.narrow(last, 0, length / 2 + 1),
        None => x.apply(Rfft),
    })
}

pub fn forward(z: Val) -> Result<Val> {
    let length = z.dim(z.axis(-1)?);
    if let Some(length) = is_slow_as_matrix(&length) {
        return bluestein(z, length);
    }
    let [[a, b], [c, d]] = parts(z).map(|part| parts(mirrored(part.apply(Rfft), &length)));
    Ok((a - d).binary(Binary::Complex, b + c))
}

pub fn inverse(z: Val) -> Result<Val> {
    let [re, im] = parts(forward(conjugate(z))?).map(|part| part / z.dim(z.rank() - 1));
    Ok(re.binary(Binary::Complex, -im))
}

/// A transform of any length as a convolution with a chirp, which is done at a power of two.
fn bluestein(z: Val, length: usize) -> Result<Val> {
    let (b, last, room) = (z.builder(), z.axis(-1)?, (2 * length - 1).next_power_of_two());
    let chirp = |k: usize| Complex64::cis(-PI * (k * k % (2 * length)) as f64 / length as f64);
    let table = |values: Vec<Complex64>| b.constant(Tensor::vector(values).cast(z.dtype()));
    let weights = table((0..length).map(chirp).collect());
    let response = table(
        (0..room)
            .map(|k| k.min(room - k))
            .map(|k| if k < length { chirp(k).conj() } else { Complex64::ZERO })
            .collect(),
    );
    let spectrum = forward((z * weights).pad_axis(last, 0, room - length, 0))? * forward(response)?;
    Ok(inverse(spectrum)?.narrow(last, 0, length) * weights)
}

/// The Hartley transform is its own inverse, and is one real transform away from the Fourier transform.
pub fn real_inverse<'b>(half: Val<'b>, length: &Dim) -> Result<Val<'b>> {
    let hartley = |spectrum: Val<'b>| {
        let [re, im] = parts(mirrored(spectrum, length));
        re - im
    };
    // A real signal's first and middle frequencies are real, whatever the input says.
    let (frequencies, [re, im]) = (half.builder().iota(length.floor_div(2) + 1, DType::I32), parts(half));
    let im = (frequencies * 2).floor_mod(length.larger(1)).not_equal(0).select(im, 0);
    Ok(hartley(real_forward(hartley(re.binary(Binary::Complex, im)))?) / length)
}

/// Applies a transform of the last axis to each of `axes`.
pub fn along<'b>(
    z: Val<'b>,
    axes: std::ops::Range<usize>,
    transform: fn(Val<'b>) -> Result<Val<'b>>,
) -> Result<Val<'b>> {
    let last = z.axis(-1)?;
    axes.into_iter().try_fold(z, |z, axis| Ok(transform(z.move_axis(axis, last))?.move_axis(last, axis)))
}
