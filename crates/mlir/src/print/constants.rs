//! Writes numbers, and the elements of constants.

use litemill_tensor::{DType, Scalar, Tensor};

use super::{BUFFER_BYTES, Printer};
use crate::spelling;

/// A constant with more elements is written in hexadecimal.
const MAX_LISTED: usize = 100;
/// How much of a view is computed at a time.
const PIECE_BYTES: usize = 1 << 20;

impl Printer<'_> {
    pub(super) fn elements(&mut self, tensor: &Tensor) {
        if tensor.is_empty() {
            return;
        }
        let (dtype, stored) = (tensor.dtype(), tensor.compact());
        if dtype == DType::String {
            let strings = stored.string_values();
            if strings.iter().all(|string| *string == strings[0]) {
                return self.string(&strings[0]);
            }
            let strings = tensor.string_values();
            return self.nested(tensor.shape(), 0, &|p, position| p.string(&strings[position]));
        }
        if is_splat(&stored) {
            self.element_of(&stored, 0);
        } else if tensor.len() <= MAX_LISTED || dtype == DType::Bool {
            self.nested(tensor.shape(), 0, &|p, position| p.element_of(tensor, position));
        } else {
            self.text("\"0x");
            for piece in tensor.pieces(PIECE_BYTES) {
                for bytes in piece.to_bytes().chunks(BUFFER_BYTES) {
                    self.hex(bytes);
                    self.flush_if_full();
                }
            }
            self.text("\"");
        }
    }

    fn nested(&mut self, shape: &[usize], outer: usize, element: &impl Fn(&mut Self, usize)) {
        match shape {
            [] => element(self, outer),
            [size, inner @ ..] => self.list(["[", "]"], 0..*size, |p, i| p.nested(inner, outer * size + i, element)),
        }
    }

    /// A NaN is written from its own bits, which a number may not keep.
    fn element_of(&mut self, tensor: &Tensor, position: usize) {
        let (value, dtype) = (tensor.get(position), tensor.dtype());
        if !is_nan(value) {
            return self.number(value, dtype);
        }
        let bytes = tensor.to_bytes();
        let parts = bytes[position * dtype.size()..][..dtype.size()].chunks(dtype.real().size());
        let brackets = if dtype.is_complex() { ["(", ")"] } else { ["", ""] };
        self.list(brackets, parts, |p, part| p.text(&spelling::as_bits(part)));
    }

    pub(super) fn number(&mut self, value: Scalar, dtype: DType) {
        match value {
            Scalar::Int(value) if dtype == DType::Bool => self.text(if value != 0 { "true" } else { "false" }),
            Scalar::Int(value) => self.integer(value),
            Scalar::UInt(value) => self.integer(value),
            Scalar::Float(value) => self.float(value, dtype),
            Scalar::Complex(value) => {
                self.list(["(", ")"], [value.re, value.im], |p, part| p.float(part, dtype.real()))
            }
        }
    }

    /// MLIR wants a point in every float, and has only bits for those that are not finite.
    pub(super) fn float(&mut self, value: f64, dtype: DType) {
        if !value.is_finite() {
            return self.text(&spelling::bits(value, dtype));
        }
        let (mut short, mut long) = (zmij::Buffer::new(), zmij::Buffer::new());
        // MLIR reads a float32 as a float64 and rounds again, which the shortest digits do not always survive.
        let survives = |digits: &&str| digits.parse::<f64>().is_ok_and(|read| read as f32 == value as f32);
        let digits = (dtype != DType::F64).then(|| short.format_finite(value as f32)).filter(survives);
        let digits = digits.unwrap_or_else(|| long.format_finite(value));
        let (mantissa, exponent) = digits.split_at(digits.find('e').unwrap_or(digits.len()));
        [mantissa, if mantissa.contains('.') { "" } else { ".0" }, exponent]
            .into_iter()
            .for_each(|part| self.text(part));
    }
}

fn is_nan(value: Scalar) -> bool {
    match value {
        Scalar::Float(value) => value.is_nan(),
        Scalar::Complex(value) => value.is_nan(),
        _ => false,
    }
}

fn is_splat(tensor: &Tensor) -> bool {
    let has_one_pattern = |bytes: &[u8]| bytes.chunks(tensor.dtype().size()).all(|each| bytes.starts_with(each));
    tensor.splat().is_some_and(|value| !is_nan(value) || has_one_pattern(&tensor.to_bytes()))
}
