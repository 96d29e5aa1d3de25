//! Memory for the results of kernels. The first touch of a page costs more than most kernels do, so pages are reused.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;

use crate::Element;

const CACHE_LINE: usize = 64;
/// The allocator recycles smaller buffers well enough.
const MIN_POOLED_BYTES: usize = 16 << 10;
const MAX_SPARE_BYTES: usize = 128 << 20;
/// How many times too large a reused buffer may be.
const MAX_SLACK: usize = 8;

/// Zeroed words come straight from the system, which maps their pages only when they are touched.
type Words = Vec<u64>;

/// From the oldest to the newest, which is the likeliest to be in a cache.
static SPARE: Mutex<Vec<Words>> = Mutex::new(Vec::new());

fn spare() -> MutexGuard<'static, Vec<Words>> {
    SPARE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Bytes that suit every element type. They hold whatever their last user left.
pub struct Buffer {
    words: Words,
    start: usize,
    len: usize,
}

impl Buffer {
    pub fn new(len: usize) -> Buffer {
        if len < MIN_POOLED_BYTES {
            return Buffer { words: vec![0; len.div_ceil(8)], start: 0, len };
        }
        let fits = |words: &Words| (len + CACHE_LINE..=len.saturating_mul(MAX_SLACK)).contains(&size_of_val(&**words));
        let reused = {
            let mut spare = spare();
            spare.iter().rposition(fits).map(|place| spare.remove(place))
        };
        // Room to grow lets a series of ever larger tensors share a buffer.
        let room = if len < MAX_SPARE_BYTES { len.next_power_of_two() } else { len };
        let words = reused.unwrap_or_else(|| vec![0; (room + CACHE_LINE).div_ceil(8)]);
        Buffer { start: words.as_ptr().addr().wrapping_neg() % CACHE_LINE, words, len }
    }

    pub fn elements<T: Element>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut bytemuck::cast_slice_mut::<_, u8>(&mut self.words)[self.start..][..self.len])
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[self.start..][..self.len]
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if (MIN_POOLED_BYTES..MAX_SPARE_BYTES / 2).contains(&self.len) {
            let mut spare = spare();
            spare.push(std::mem::take(&mut self.words));
            while spare.iter().map(|words| size_of_val(&**words)).sum::<usize>() > MAX_SPARE_BYTES {
                spare.remove(0);
            }
        }
    }
}

/// Aligned elements in row-major order.
pub struct Dense<T>(Bytes, PhantomData<T>);

impl<T: Element> Dense<T> {
    pub fn new(aligned: Bytes) -> Dense<T> {
        Dense(aligned, PhantomData)
    }
}

impl<T: Element> Deref for Dense<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        if self.0.is_empty() { &[] } else { bytemuck::cast_slice(&self.0) }
    }
}
