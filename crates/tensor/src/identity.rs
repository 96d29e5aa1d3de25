//! Equality and hashing by content, cheap enough to deduplicate gigabytes of weights.

use std::hash::{Hash, Hasher};

use crate::tensor::View;
use crate::{DType, Tensor};

/// How many elements a hash looks at. Tensors that differ only elsewhere are told apart by comparing them.
const SAMPLES: usize = 32;
const COMPARED_AT_ONCE: usize = 1 << 18;

impl Tensor {
    fn is_same_view(&self, other: &Tensor) -> bool {
        let same = |a: &View, b: &View| {
            let strides = a.strides.iter().zip(&b.strides).zip(self.shape()).all(|((a, b), &size)| a == b || size == 1);
            a.bytes.as_ptr() == b.bytes.as_ptr() && a.offset == b.offset && strides
        };
        same(&self.0.data, &other.0.data)
            && match (&self.0.scale, &other.0.scale) {
                (Some(a), Some(b)) => same(a, b),
                (a, b) => a.is_none() && b.is_none(),
            }
    }
}

impl PartialEq for Tensor {
    fn eq(&self, other: &Tensor) -> bool {
        if self.dtype() != other.dtype() || self.shape() != other.shape() {
            return false;
        }
        // An axis that both only repeat need not be walked.
        let (a, b) = (self.compact(), other.compact());
        let shape: Vec<usize> = a.shape().iter().zip(b.shape()).map(|(&a, &b)| a.max(b)).collect();
        let (a, b) = (a.broadcast(&shape), b.broadcast(&shape));
        if a.dtype() == DType::String {
            return a.string_values() == b.string_values();
        }
        let pieces = || a.pieces(COMPARED_AT_ONCE).into_iter().zip(b.pieces(COMPARED_AT_ONCE));
        a.is_same_view(&b) || pieces().all(|(a, b)| a.to_bytes() == b.to_bytes())
    }
}

impl Eq for Tensor {}

impl Hash for Tensor {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.dtype(), self.shape()).hash(state);
        // An odd step does not keep to one column of a matrix.
        for position in (0..self.len()).step_by((self.len() / SAMPLES) | 1) {
            match &self.0.pool {
                Some(pool) => pool[self.get(position).to::<u32>() as usize].hash(state),
                None => self.get(position).to::<f64>().to_bits().hash(state),
            }
        }
    }
}
