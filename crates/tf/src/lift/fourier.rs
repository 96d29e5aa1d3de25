//! Fourier transforms.

use litemill_ir::recipes::fourier::*;

use super::prelude::*;

/// The first of the axes that an op transforms, which its name counts.
fn first_axis(n: &Node, x: Val) -> Result<usize> {
    x.axis(-n.name.chars().find_map(|c| c.to_digit(10)).map_or(1, i64::from))
}

/// Cuts or pads the axes from `first` on to these sizes.
fn fitted<'b>(x: Val<'b>, first: usize, sizes: &[Dim]) -> Result<Val<'b>> {
    ensure!(first + sizes.len() == x.rank(), "it needs a length for each axis that it transforms");
    Ok((first..)
        .zip(sizes)
        .fold(x, |x, (axis, size)| x.pad_axis(axis, 0, (size - x.dim(axis)).larger(0), 0).narrow(axis, 0, size)))
}

lifts!(match op {
    FFT | FFT2D | FFT3D => |n, [z]| along(z, first_axis(n, z)?..z.rank(), forward)?,
    IFFT | IFFT2D | IFFT3D => |n, [z]| along(z, first_axis(n, z)?..z.rank(), inverse)?,
    RFFT | RFFT2D | RFFT3D => |n, [x, lengths]| {
        let first = first_axis(n, x)?;
        along(real_forward(fitted(x, first, &lengths.to_sizes())?)?, first..x.rank() - 1, forward)?
    },
    IRFFT | IRFFT2D | IRFFT3D => |n, [z, lengths]| {
        let (first, mut sizes) = (first_axis(n, z)?, lengths.to_sizes());
        let length = sizes.pop().ok_or_else(|| error!("it needs a length"))?;
        sizes.push(length.floor_div(2) + 1);
        real_inverse(along(fitted(z, first, &sizes)?, first..z.rank() - 1, inverse)?, &length)?
    },
});
