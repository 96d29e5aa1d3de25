//! Random numbers. `rng` has the stated distribution, and `rng_bit_generator` has XLA's very bits.

use litemill_ir::recipes::random::{advanced, halves, integers, narrowed, philox_words, threefry};

use super::prelude::*;

/// Two int32 words as one int64.
fn joined<'b>(words: [Val<'b>; 2]) -> Val<'b> {
    words[0].builder().stack(&words, words[0].rank()).apply(Bitcast { to: DType::I64 })
}

/// XLA fills the two halves of one axis with the two words of each draw: the first even axis, else the longest.
fn threefry_words<'b>(shape: &[Dim], draw: impl FnOnce(&Dim) -> [Val<'b>; 2]) -> Result<(Val<'b>, Dim)> {
    let sizes = shape.iter().map(Dim::as_size).collect::<Option<Vec<_>>>().filter(|sizes| !sizes.is_empty());
    let sizes =
        sizes.or(shape.is_empty().then(|| vec![1])).ok_or_else(|| error!(Unknown: "Threefry needs a fixed shape"))?;
    let longest = (0..sizes.len()).rev().max_by_key(|&axis| sizes[axis]).unwrap_or_default();
    let axis = sizes.iter().position(|size| size % 2 == 0).unwrap_or(longest);
    let [outer, inner] = [&sizes[..axis], &sizes[axis + 1..]].map(|run| run.iter().product::<Dim>());
    let half = dims![&outer, sizes[axis].div_ceil(2), &inner];
    let count: Dim = half.iter().product();
    let words = draw(&count).map(|words| words.reshape(&half));
    let both = words[0].builder().stack(&words, 2).reshape(&[outer, &half[1] * 2, inner]);
    Ok((both.narrow(1, 0, sizes[axis]), count))
}

/// The next state, and the bits.
pub fn generate<'b>(n: &Node<'_, 'b>, state: Val<'b>, shape: &[Dim]) -> Result<[Val<'b>; 2]> {
    let (b, dtype, count) = (n.b, n.dtype(1)?, shape.iter().product::<Dim>());
    let (words, length) = (state.apply(Bitcast { to: DType::I64 }), state.count().as_size().unwrap_or_default());
    ensure!(
        state.dtype() == DType::U64 && (2..=3).contains(&length),
        "the state must be 2 or 3 of uint64, not {}",
        state.ty()
    );
    let (key, is_wide) = (words.pick(0, 0), dtype.bits() == 64);
    let (bits, counter) = if n.is("rng_algorithm", "THREE_FRY") {
        let draw = |count: &Dim| threefry(halves(b.iota(count, DType::I64) + words.pick(0, 1)), halves(key));
        let (bits, used) = if is_wide { (joined(draw(&count)), count) } else { threefry_words(shape, draw)? };
        (bits, [words.pick(0, 1) + used, words.pick(0, length - 1)])
    } else {
        // A state of two has its key for the high half of the counter.
        let (counter, needed) =
            (b.stack(&[words.pick(0, 1), words.pick(0, 2 % length)], 0), count * (1 + i32::from(is_wide)));
        let bits = philox_words(key, counter, &needed).narrow(0, 0, &needed);
        let bits =
            if is_wide { bits.reshape(&dims![needed.floor_div(2), 2]).apply(Bitcast { to: DType::I64 }) } else { bits };
        (bits, advanced(counter, needed.ceil_div(4).like(key)))
    };
    let integer =
        DType::integer(dtype.bits(), true).ok_or_else(|| error!(Unsupported: "the bits cannot be {dtype}"))?;
    let next = b.stack(&[key, counter[0], counter[1]][..length], 0).apply(Bitcast { to: DType::U64 });
    Ok([next, bits.reshape(shape).cast(integer).apply(Bitcast { to: dtype })])
}

lifts!(match op {
    rng => |n, [a, b, shape]| {
        let (normal, dtype) = (n.is("rng_distribution", "NORMAL"), a.dtype());
        let draws = n.b.emit(Random { normal }, &[n.b.dims(&shape.to_sizes())]);
        match () {
            () if normal => draws.cast(dtype) * b + a,
            () if dtype.is_float() => narrowed(draws, dtype) * (b - a) + a,
            () => integers(&shape.to_sizes(), a, b),
        }
    },
    rng_bit_generator => |n, [state]| generate(n, state, &n.shape(1)?)?,
});
