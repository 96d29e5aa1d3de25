//! Kernels that move elements without reading them, and so serve every type.

use super::machine::fill_rows;
use crate::{DType, Tensor};

/// Joins one or more tensors along `axis`.
pub fn concat(parts: &[Tensor], axis: usize) -> Tensor {
    let mut shape = parts[0].shape().to_vec();
    shape[axis] = parts.iter().map(|part| part.shape()[axis]).sum();
    let rows: usize = shape[..axis].iter().product();
    if parts[0].dtype() == DType::String {
        let strings: Vec<_> = parts.iter().map(Tensor::string_values).collect();
        let joined = (0..rows).flat_map(|row| strings.iter().flat_map(move |part| nth_row(part, row, rows)));
        return Tensor::strings(&shape, joined.cloned().collect());
    }
    let bytes: Vec<_> = parts.iter().map(Tensor::to_bytes).collect();
    parts[0].fill_like(&shape, |out| {
        let widths = Vec::from_iter(bytes.iter().map(|part| part.len() / rows.max(1)));
        fill_rows(out, widths.iter().sum(), out.len() / 4, &|mut row, mut out| {
            while !out.is_empty() {
                for (part, &width) in bytes.iter().zip(&widths) {
                    let run = out.split_off_mut(..width).expect("the parts fill the result");
                    run.copy_from_slice(&part[row * width..][..width]);
                }
                row += 1;
            }
        })
    })
}

/// Surrounds `x` with a scalar, by the amounts `[before, after]` of one axis after another.
pub fn pad(x: &Tensor, value: &Tensor, amounts: impl IntoIterator<Item = [usize; 2]>) -> Tensor {
    amounts.into_iter().enumerate().filter(|(_, pair)| *pair != [0, 0]).fold(x.clone(), |inner, (axis, pair)| {
        let [before, after] = pair.map(|size| {
            let mut shape = inner.shape().to_vec();
            shape[axis] = size;
            value.broadcast(&shape)
        });
        concat(&[before, inner, after], axis)
    })
}

fn nth_row<T>(all: &[T], row: usize, rows: usize) -> &[T] {
    let length = all.len() / rows;
    &all[row * length..][..length]
}

/// Sees `x` as rows of `length` elements, and lays the chosen rows out as `shape`.
pub fn take(x: &Tensor, length: usize, rows: impl IntoIterator<Item = usize>, shape: &[usize]) -> Tensor {
    let (bytes, width) = (x.to_bytes(), length * x.dtype().size());
    x.fill_like(shape, |out| {
        for (out, row) in out.chunks_exact_mut(width.max(1)).zip(rows) {
            out.copy_from_slice(&bytes[row * width..][..width]);
        }
    })
}

/// Reads the same bits as another type, lowest first, if they fill the shape.
pub fn reinterpret(x: &Tensor, to: DType, shape: &[usize]) -> Option<Tensor> {
    let (bytes, [from, into]) = (x.to_bytes(), [x.dtype(), to].map(|dtype| dtype.bits().min(8)));
    if from == into {
        return Tensor::from_bytes(to, shape, bytes);
    }
    let bit = |place: usize| bytes[place / from] >> (place % from) & 1;
    let byte = |index: usize| (0..into).map(|i| bit(index * into + i) << i).sum::<u8>();
    Tensor::from_bytes(to, shape, (0..bytes.len() * from / into).map(byte).collect())
}
