//! A few elements side by side, for the kernels whose sums must stay in registers.

use fearless_simd::{f32x16, prelude::*};

use crate::{Complex64, Number};

pub const LANES: usize = 16;

/// A number that products are summed in. Float32 takes vectors; the others take the same steps an element at a time.
pub trait Summand: Number {
    type Vector<S: Simd>: Lanes<S, Self>;
}

pub type Vector<S, T> = <T as Summand>::Vector<S>;

impl Summand for f32 {
    type Vector<S: Simd> = f32x16<S>;
}

macro_rules! plain_summands {
    ($($type:ty),*) => {$(
        impl Summand for $type {
            type Vector<S: Simd> = [$type; LANES];
        }
    )*};
}

plain_summands!(i64, u64, f64, Complex64);

pub trait Lanes<S, T: Number>: Copy {
    fn repeat(simd: S, value: T) -> Self;
    fn from_elements(simd: S, values: &[T; LANES]) -> Self;
    fn write_to(self, out: &mut [T; LANES]);
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    /// `self + a * b`. Float32 rounds once, on every processor.
    fn plus_product(self, a: Self, b: Self) -> Self;
    /// See [`Number::within`].
    fn within(self, low: Self, high: Self) -> Self;

    /// The first elements, and zeros if they run out.
    #[inline(always)]
    fn load(simd: S, values: &[T]) -> Self {
        match values.first_chunk() {
            Some(whole) => Self::from_elements(simd, whole),
            None => Self::from_elements(simd, &padded(values)),
        }
    }

    /// Writes as many elements as there is room for.
    #[inline(always)]
    fn store(self, out: &mut [T]) {
        if let Some(whole) = out.first_chunk_mut() {
            return self.write_to(whole);
        }
        let mut whole = [T::ZERO; LANES];
        self.write_to(&mut whole);
        out.copy_from_slice(&whole[..out.len()]);
    }
}

#[cold]
#[inline(never)]
fn padded<T: Number>(values: &[T]) -> [T; LANES] {
    let mut whole = [T::ZERO; LANES];
    whole[..values.len()].copy_from_slice(values);
    whole
}

impl<S: Simd> Lanes<S, f32> for f32x16<S> {
    #[inline(always)]
    fn repeat(simd: S, value: f32) -> Self {
        Self::splat(simd, value)
    }

    #[inline(always)]
    fn from_elements(simd: S, values: &[f32; LANES]) -> Self {
        Self::load_array_ref(simd, values)
    }

    #[inline(always)]
    fn write_to(self, out: &mut [f32; LANES]) {
        self.store_array(out);
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }

    #[inline(always)]
    fn plus_product(self, a: Self, b: Self) -> Self {
        a.mul_add_precise(b, self)
    }

    #[inline(always)]
    fn within(self, low: Self, high: Self) -> Self {
        let below = high.simd_lt(self).select(high, self);
        below.simd_lt(low).select(low, below)
    }
}

impl<S, T: Number> Lanes<S, T> for [T; LANES] {
    fn repeat(_: S, value: T) -> Self {
        [value; LANES]
    }

    fn from_elements(_: S, values: &[T; LANES]) -> Self {
        *values
    }

    fn write_to(self, out: &mut [T; LANES]) {
        *out = self;
    }

    fn plus(self, other: Self) -> Self {
        std::array::from_fn(|i| self[i].plus(other[i]))
    }

    fn times(self, other: Self) -> Self {
        std::array::from_fn(|i| self[i].times(other[i]))
    }

    fn plus_product(self, a: Self, b: Self) -> Self {
        std::array::from_fn(|i| self[i].plus(a[i].times(b[i])))
    }

    fn within(self, low: Self, high: Self) -> Self {
        std::array::from_fn(|i| self[i].within(low[i], high[i]))
    }
}
