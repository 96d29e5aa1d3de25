//! How integers stand for real numbers.

use std::fmt;

use litemill_tensor::{DType, Scalar};

use crate::{Dim, Real, Result, ensure};

/// `real = scale * (stored - zero_point)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Quantization {
    pub storage: DType,
    /// The type of the real numbers.
    pub expressed: DType,
    /// The lowest and the highest integer that may be stored.
    pub range: [i64; 2],
    /// The axis that has a scale and a zero point for each position. Without one, the tensor has one of each.
    pub axis: Option<usize>,
    pub scales: Vec<Real>,
    pub zero_points: Vec<i64>,
}

impl Quantization {
    /// For float32, with one scale and the whole range of the storage.
    pub fn per_tensor(storage: DType, scale: f64, zero_point: i64) -> Quantization {
        let (range, scales) = (Quantization::full_range(storage), vec![Real(scale)]);
        Quantization { storage, expressed: DType::F32, range, axis: None, scales, zero_points: vec![zero_point] }
    }

    pub fn full_range(storage: DType) -> [i64; 2] {
        [Scalar::lowest(storage).to(), Scalar::highest(storage).to()]
    }

    /// Checks that it makes sense, and for a tensor of this shape.
    pub fn check(&self, shape: &[Dim]) -> Result<()> {
        let (count, [low, high]) = (self.scales.len(), self.range);
        let is_storage = self.storage.is_integer() && self.storage.bits() <= 32;
        ensure!(is_storage && self.expressed.is_float(), "{} cannot stand for {}", self.storage, self.expressed);
        let [lowest, highest] = Quantization::full_range(self.storage);
        ensure!(lowest <= low && low < high && high <= highest, "{low}:{high} is not a range of {}", self.storage);
        ensure!(self.scales.iter().all(|scale| scale.0 > 0.0 && scale.0.is_finite()), "a scale must be above 0");
        let size = self.axis.map_or(Some(&Dim::ONE), |axis| shape.get(axis));
        let fits = count == self.zero_points.len() && size.is_some_and(|size| size.equals(count) != Some(false));
        ensure!(fits, "{count} scales do not suit the shape {shape:?}");
        Ok(())
    }
}

/// As messages show it: `int8(0.5, -3)`.
impl fmt::Display for Quantization {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.axis, &self.scales[..], &self.zero_points[..]) {
            (None, [scale], [zero_point]) => write!(f, "{}({}, {zero_point})", self.storage, scale.0 as f32),
            (axis, ..) => write!(f, "{}(along axis {})", self.storage, axis.unwrap_or_default()),
        }
    }
}
