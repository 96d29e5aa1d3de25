//! Generators of random bits, on words that are held as int32.

use super::prelude::*;

/// Narrows numbers in `[0, 1)` without rounding any up to 1.
pub fn narrowed(unit: Val, dtype: DType) -> Val {
    let steps = match dtype {
        DType::F16 => 1 << 10,
        DType::BF16 => 1 << 7,
        _ => return unit.cast(dtype),
    };
    ((unit * steps).floor() / steps).cast(dtype)
}

/// Integers from `low` up to `high`. Three draws make 63 random bits, so that any range is covered evenly.
pub fn integers<'b>(shape: &[Dim], low: Val<'b>, high: Val<'b>) -> Val<'b> {
    let sizes = low.builder().dims(&[&dims![3], shape].concat());
    let draws = (sizes.apply(Random { normal: false }) * (1 << 21)).cast(DType::I64);
    let bits = (draws.pick(0, 0) * (1 << 21) + draws.pick(0, 1)) * (1 << 21) + draws.pick(0, 2);
    (bits.floor_mod(high.cast(DType::I64) - low.cast(DType::I64)) + low.cast(DType::I64)).cast(low.dtype())
}

/// The two halves of a 64-bit number, low first, as int32.
pub fn halves(x: Val<'_>) -> [Val<'_>; 2] {
    [0, 1].map(|half| x.apply(Bitcast { to: DType::I32 }).pick(x.rank(), half))
}

pub fn unsigned(word: Val) -> Val {
    word.apply(Bitcast { to: DType::U32 }).cast(DType::I64)
}

/// Philox 4×32 with ten rounds.
pub fn philox<'b>(mut counter: [Val<'b>; 4], mut key: [Val<'b>; 2]) -> [Val<'b>; 4] {
    const MULTIPLIERS: [u32; 2] = [0xd251_1f53, 0xcd9e_8d57];
    const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];
    for _ in 0..10 {
        let [[low0, high0], [low1, high1]] =
            [0, 1].map(|i| halves(unsigned(counter[2 * i]) * f64::from(MULTIPLIERS[i])));
        let mix = |a: Val<'b>, b: Val<'b>, c: Val<'b>| a.binary(Binary::Xor, b).binary(Binary::Xor, c);
        counter = [mix(high1, counter[1], key[0]), low1, mix(high0, counter[3], key[1]), low0];
        key = [0, 1].map(|i| (key[i].cast(DType::I64) + f64::from(KEY_STEPS[i])).cast(DType::I32));
    }
    counter
}

/// The two int64 halves of a counter, some steps on.
pub fn advanced<'b>(counter: Val<'b>, steps: Val<'b>) -> [Val<'b>; 2] {
    let [low, high] = [0, 1].map(|i| counter.apply(Bitcast { to: DType::I64 }).pick(0, i));
    [steps + low, (low.less(0) & (steps + low).greater_equal(0)).cast(DType::I64) + high]
}

/// At least `count` words, a multiple of four, from a 64-bit key and a counter of two 64-bit halves.
pub fn philox_words<'b>(key: Val<'b>, counter: Val<'b>, count: &Dim) -> Val<'b> {
    let b = key.builder();
    let [[a, c], [d, e]] = advanced(counter, b.iota(count.ceil_div(4), DType::I64)).map(halves);
    b.stack(&philox([a, c, d, e], halves(key)), 1).flatten()
}

/// Threefry 2×32 with twenty rounds.
pub fn threefry<'b>(counter: [Val<'b>; 2], key: [Val<'b>; 2]) -> [Val<'b>; 2] {
    const ROTATIONS: [[i32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    const PARITY: i32 = 0x1bd1_1bda;
    let keys = [key[0], key[1], key[0].binary(Binary::Xor, key[1]).binary(Binary::Xor, PARITY)];
    let rotated = |x: Val<'b>, by: i32| {
        x.binary(Binary::ShiftLeft, by) + (x.binary(Binary::ShiftRight, 32 - by) & ((1 << by) - 1))
    };
    (0..5).fold([counter[0] + keys[0], counter[1] + keys[1]], |state, group| {
        let mix = |[x, y]: [Val<'b>; 2], by| [x + y, rotated(y, by).binary(Binary::Xor, x + y)];
        let [x, y] = ROTATIONS[group % 2].into_iter().fold(state, mix);
        [x + keys[(group + 1) % 3], y + (keys[(group + 2) % 3] + (group as i32 + 1))]
    })
}
