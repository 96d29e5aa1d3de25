//! How kernels use the processor: its vectors and its threads. Neither changes a result.

use rayon::prelude::*;

/// Work is counted in elements read, or in vectors multiplied. This much takes as long as waking a thread does.
const MIN_SHARE: usize = 1 << 16;
/// More shares than threads even out a thread that starts late.
const SHARES_PER_THREAD: usize = 2;

/// A closure that becomes part of its caller, however large it is, and so of a vectorized loop.
#[macro_export]
macro_rules! inlined {
    (|| $body:expr) => {
        ::std::convert::identity(#[inline(always)] move || $body)
    };
    (|$($argument:tt $(: $type:ty)?),*| $body:expr) => {
        ::std::convert::identity(#[inline(always)] move |$($argument $(: $type)?),*| $body)
    };
}

/// Evaluates an expression compiled for wide vectors, if the processor has them. Only what is inlined into it gains.
macro_rules! vectorized {
    ($work:expr) => {
        $crate::kernels::machine::with_vectors(
            #[inline(always)]
            || $work,
        )
    };
}
pub(crate) use vectorized;

#[inline(always)]
pub fn with_vectors<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = fearless_simd::Level::new().as_avx2() {
        return fearless_simd::Simd::vectorize(avx2, work);
    }
    work()
}

/// How many shares this much work is worth cutting into.
pub fn shares(work: usize) -> usize {
    let most = work / MIN_SHARE;
    if most < 2 || rayon::current_num_threads() == 1 {
        return 1;
    }
    // An odd share would leave threads idle at the end.
    (1 << most.ilog2()).min(SHARES_PER_THREAD * rayon::current_num_threads())
}

/// Fills `out`, which is rows of `width` elements, a share at a time. `fill` is told the number of its first row.
pub fn fill_rows<T: Send>(out: &mut [T], width: usize, work: usize, fill: &(dyn Fn(usize, &mut [T]) + Sync)) {
    match shares(work) {
        _ if out.is_empty() => {}
        1 => fill(0, out),
        shares => {
            let rows = out.len().div_ceil(width).div_ceil(shares);
            out.par_chunks_mut(rows * width).enumerate().for_each(|(share, out)| fill(share * rows, out));
        }
    }
}
