//! Random numbers. A stateful op has TensorFlow's distribution; a stateless one has its very numbers.

use std::f64::consts::{SQRT_2, TAU};

use litemill_ir::recipes::order::{search, top_k};
use litemill_ir::recipes::random::*;
use litemill_ir::recipes::special::inverse_erf;

use super::prelude::*;
use super::state::{read, write};

fn draw<'b>(n: &Node<'_, 'b>, shape: &[Dim], normal: bool) -> Val<'b> {
    n.b.emit(Random { normal }, &[n.b.dims(shape)])
}

/// The key and the counter, of one and two uint64, that TensorFlow makes of a seed.
fn key_and_counter<'b>(seed: Val<'b>) -> [Val<'b>; 2] {
    let (b, [[a, c], [d, e]]) = (seed.builder(), [0, 1].map(|i| halves(seed.cast(DType::I64).pick(0, i))));
    let mixed = philox([a, c, d, e], [0x3ec8_f720, 0x0246_1e29].map(|word| b.dim(word)));
    let joined =
        |words: &[Val<'b>]| b.stack(words, 0).reshape(&dims![words.len() / 2, 2]).apply(Bitcast { to: DType::U64 });
    [joined(&mixed[..2]), joined(&[b.dim(0), b.dim(0), mixed[2], mixed[3]])]
}

fn require_philox(method: Val) -> Result<()> {
    const PHILOX: i64 = 1;
    const AUTOMATIC: i64 = 3;
    ensure!(matches!(method.to_int("the algorithm")?, PHILOX | AUTOMATIC), Unsupported: "only the Philox algorithm is supported");
    Ok(())
}

/// At least `count` random words, a multiple of four.
fn words<'b>(count: &Dim, source: &[Val<'b>]) -> Result<Val<'b>> {
    let [key, counter] = match *source {
        [seed] => key_and_counter(seed),
        [key, counter, method] => require_philox(method).map(|()| [key, counter])?,
        _ => bail!("it needs a seed, or a key and a counter"),
    };
    Ok(philox_words(key.apply(Bitcast { to: DType::I64 }).pick(0, 0), counter, count))
}

/// A float32 in `[0, 1)` from the low 23 bits of a word.
fn unit(word: Val) -> Val {
    (word & 0x7f_ffff).cast(DType::F32) / (1 << 23)
}

fn stateless<'b>(
    n: &Node<'_, 'b>,
    shape: Val<'b>,
    source: &[Val<'b>],
    make: impl Fn(Val<'b>) -> Val<'b>,
) -> Result<Val<'b>> {
    let (shape, dtype) = (shape.to_sizes(), n.dtype(0)?);
    ensure!(
        matches!(dtype, DType::F32 | DType::I32),
        "stateless random numbers can only be float32 or int32, not {dtype}"
    );
    let count: Dim = shape.iter().product();
    Ok(make(words(&count, source)?).narrow(0, 0, count).reshape(&shape))
}

/// Box and Muller's method, on pairs of words.
fn normals(words: Val) -> Val {
    let pairs = unit(words).reshape(&dims![words.count().floor_div(2), 2]);
    let (radius, angle) = ((pairs.pick(1, 0).maximum(1e-7).log() * -2).sqrt(), pairs.pick(1, 1) * TAU);
    words.builder().stack(&[angle.sin() * radius, angle.cos() * radius], 1).flatten()
}

lifts!(match op {
    RandomUniform => |n, [shape]| narrowed(draw(n, &shape.to_sizes(), false), n.dtype(0)?),
    RandomStandardNormal => |n, [shape]| draw(n, &shape.to_sizes(), true).cast(n.dtype(0)?),
    TruncatedNormal => |n, [shape]| {
        // The share of a normal distribution that lies within two deviations.
        const WITHIN: f64 = 0.954_499_736_103_641_6;
        let x = (draw(n, &shape.to_sizes(), false) * 2 - 1) * WITHIN;
        (inverse_erf(x, 1.0 - x.square()) * SQRT_2).clamp(-2.0, 2.0).cast(n.dtype(0)?)
    },
    RandomUniformInt => |_, [shape, low, high]| integers(&shape.to_sizes(), low, high),
    RandomShuffle => |n, [x]| match x.shape().first() {
        Some(rows) => x.gather(top_k(draw(n, std::slice::from_ref(rows), false), rows)?[1], 0),
        None => x,
    },
    Multinomial => |n, [logits, samples]| {
        let ([batch, classes], shares) = (logits.dims()?, logits.cast(DType::F32).apply(Softmax { log: false }));
        let totals = shares.apply(CumSum { axis: 1, exclusive: false, reverse: false });
        let points = draw(n, &[batch, as_size(samples)], false) * totals.narrow(1, &classes - 1, 1);
        search(totals, points, Compare::LessEqual)?.minimum(classes - 1).cast(n.dtype(0)?)
    },

    RngReadAndSkip => |n, [generator, method, count]| {
        require_philox(method)?;
        // TensorFlow sets this many blocks aside for each number.
        const BLOCKS: i32 = 256;
        let old = read(n, generator)?;
        let [low, high] = advanced(old, count.cast(DType::I64) * BLOCKS);
        write(n, generator, n.b.emit(UpdateSlice, &[old, n.b.stack(&[low, high], 0), n.b.dims(&dims![0])]))?;
        old.narrow(0, 0, 3)
    },
    StatelessRandomGetKeyCounter => |_, [seed]| key_and_counter(seed),
    StatelessRandomGetAlg => |n, []| n.b.dim(1),
    StatelessRandomUniform | StatelessRandomUniformV2 =>
        |n, [shape, ref source @ ..]| stateless(n, shape, source, unit)?,
    StatelessRandomNormal | StatelessRandomNormalV2 =>
        |n, [shape, ref source @ ..]| stateless(n, shape, source, normals)?,
    StatelessRandomUniformInt | StatelessRandomUniformIntV2 => |n, [shape, ref source @ .., low, high]| {
        let [low, high] = [low, high].map(|bound| bound.cast(DType::I64));
        stateless(n, shape, source, |words| (unsigned(words).floor_mod(high - low) + low).cast(DType::I32))?
    },
});
