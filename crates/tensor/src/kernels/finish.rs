//! What a layer does to its sums while they are still in registers.

use fearless_simd::Simd;

use super::lanes::{LANES, Lanes, Summand, Vector};
use crate::{Scalar, Tensor};

/// Adds a bias to a product and then clamps it. In float32 the result is what doing so afterwards would give.
#[derive(Clone, Default)]
pub struct Finish {
    /// An element for each channel. The matrices of a product take their channels from it in turn.
    pub bias: Option<Tensor>,
    pub bounds: Option<[f64; 2]>,
}

pub struct Finisher<T> {
    bias: Option<Vec<T>>,
    bounds: Option<[T; 2]>,
}

impl<T: Summand> Finisher<T> {
    pub const NONE: Finisher<T> = Finisher { bias: None, bounds: None };

    pub fn new(finish: &Finish) -> Finisher<T> {
        let bias = finish.bias.as_ref().map(|bias| [&bias.values()[..], &[T::ZERO; LANES]].concat());
        Finisher { bias, bounds: finish.bounds.map(|bounds| bounds.map(|bound| Scalar::Float(bound).to())) }
    }

    /// The channel of the column that has this many before it, in its own matrix and in earlier ones.
    pub fn channel(&self, columns: usize) -> usize {
        self.bias.as_ref().map_or(0, |bias| columns % (bias.len() - LANES))
    }

    /// Finishes the channels from `first` on.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, simd: S, mut sums: Vector<S, T>, first: usize) -> Vector<S, T> {
        if let Some(bias) = &self.bias {
            sums = sums.plus(Vector::<S, T>::load(simd, &bias[first..first + LANES]));
        }
        if let Some([low, high]) = self.bounds {
            sums = sums.within(Vector::<S, T>::repeat(simd, low), Vector::<S, T>::repeat(simd, high));
        }
        sums
    }
}
