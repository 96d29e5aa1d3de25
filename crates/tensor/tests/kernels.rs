//! Each fast kernel against a plain loop in float64, on seeded shapes and layouts.

use fastrand::Rng;
use litemill_tensor::kernels::{self, Finish, Window};
use litemill_tensor::{Bytes, DType, Number, Tensor};

fn each_seed(count: u64, check: impl Fn(&mut Rng)) {
    for seed in 0..count {
        println!("seed {seed}");
        check(&mut Rng::with_seed(seed));
    }
}

/// Mostly small, sometimes 0, and sometimes up to `most`.
fn size(rng: &mut Rng, most: usize) -> usize {
    match rng.u8(..20) {
        0 => 0,
        1..10 => rng.usize(1..=most.min(4)),
        _ => rng.usize(1..=most),
    }
}

/// Small integers, whose sums are exact in any order, in a view that may be anything but plain.
fn random(rng: &mut Rng, shape: &[usize]) -> Tensor {
    let count = shape.iter().product();
    let mut numbers = |count: usize| Vec::from_iter((0..count).map(|_| f32::from(rng.i8(-3..=3))));
    let (plain, factors) = (Tensor::new(shape, numbers(count)), numbers(shape.last().copied().unwrap_or(1)));
    if shape.is_empty() {
        return plain;
    }
    let axis = rng.usize(..shape.len());
    match rng.u8(..8) {
        0 => {
            let shifted = Bytes::from([&[0], &plain.to_bytes()[..]].concat()).slice(1..);
            Tensor::from_bytes(DType::F32, shape, shifted).unwrap()
        }
        1 | 2 => {
            let mut order = Vec::from_iter(0..shape.len());
            rng.shuffle(&mut order);
            let mut stored = shape.to_vec();
            order.iter().zip(shape).for_each(|(&axis, &size)| stored[axis] = size);
            plain.reshape(&stored).transpose(&order)
        }
        3 => plain.reverse(axis),
        4 => plain.slice(axis, 0, shape[axis].min(1), 1).broadcast(shape),
        5 => plain.scale(&Tensor::vector(factors)),
        _ => plain,
    }
}

fn any_dtype(rng: &mut Rng) -> DType {
    [DType::F64, DType::I32].get(rng.usize(..8)).copied().unwrap_or(DType::F32)
}

fn indices(shape: &[usize]) -> Vec<Vec<usize>> {
    let extend = |all: Vec<Vec<usize>>, &size: &usize| {
        all.iter().flat_map(|index| (0..size).map(move |i| [&index[..], &[i]].concat())).collect()
    };
    shape.iter().fold(vec![Vec::new()], extend)
}

fn flat(index: &[usize], shape: &[usize]) -> usize {
    index.iter().zip(shape).fold(0, |flat, (i, size)| flat * size + i)
}

fn doubles(x: &Tensor) -> Vec<f64> {
    (0..x.len()).map(|i| x.get(i).to()).collect()
}

#[track_caller]
fn assert_holds(got: &Tensor, shape: &[usize], want: impl IntoIterator<Item = f64>) {
    assert_eq!((got.shape(), doubles(got)), (shape, Vec::from_iter(want)));
}

fn random_finish(rng: &mut Rng, channels: usize) -> Finish {
    Finish { bias: rng.bool().then(|| random(rng, &[channels])), bounds: rng.bool().then_some([-7.0, 20.0]) }
}

fn finished(sums: Vec<f64>, finish: &Finish) -> impl Iterator<Item = f64> {
    let [low, high] = finish.bounds.unwrap_or([f64::MIN, f64::MAX]);
    let bias = finish.bias.as_ref().map_or(vec![0.0], doubles);
    sums.into_iter().zip(bias.into_iter().cycle()).map(move |(sum, bias)| (sum + bias).clamp(low, high))
}

#[test]
fn matrix_products() {
    each_seed(300, |rng| {
        let limits = [[20, 40, 40], [8, 900, 40], [14, 300, 300], [200, 30, 20], [3, 60, 2200]][rng.usize(..5)];
        let ([m, k, n], dtype) = (limits.map(|most| size(rng, most)), any_dtype(rng));
        let batch = Vec::from_iter((0..rng.usize(..3)).map(|_| size(rng, 2)));
        let [a, b] = [[m, k], [k, n]].map(|matrix| {
            let own =
                Vec::from_iter(batch[rng.usize(..=batch.len())..].iter().map(|&s| if rng.bool() { s } else { 1 }));
            random(rng, &[&own[..], &matrix].concat()).cast(dtype)
        });
        let batch = kernels::broadcast_shape(&a.shape()[..a.rank() - 2], &b.shape()[..b.rank() - 2]);
        let with = |matrix: [usize; 2]| [&batch[..], &matrix].concat();
        let (left, right) = (doubles(&a.broadcast(&with([m, k]))), doubles(&b.broadcast(&with([k, n]))));
        let sum = |i: usize| (0..k).map(|j| left[i / n * k + j] * right[(i / n / m * k + j) * n + i % n]).sum();
        let (sums, finish) = ((0..with([m, n]).iter().product()).map(sum).collect(), random_finish(rng, n));
        assert_holds(&kernels::matmul(&a, &b, &finish), &with([m, n]), finished(sums, &finish));
    });
}

/// Windows over a batch, with each triple of flat positions that meet: in the output, the window and the input.
struct Sliding {
    batch: usize,
    axes: Vec<Window>,
    taps: Vec<[usize; 3]>,
}

impl Sliding {
    fn random(rng: &mut Rng) -> Sliding {
        let (batch, rank) = (size(rng, 2), rng.usize(..=3));
        let axes = Vec::from_iter((0..rank).map(|_| {
            let input = size(rng, [0, 30, 9, 4][rank]);
            let [size, stride, dilation] = [(); 3].map(|_| rng.usize(1..=3));
            let [before, after] = [(); 2].map(|_| rng.usize(..4));
            let output = (before + input + after + stride).saturating_sub((size - 1) * dilation + 1) / stride;
            Window { input, output, size, stride, dilation, before }
        }));
        let along = |field: fn(&Window) -> usize| Vec::from_iter(axes.iter().map(field));
        let (inputs, mut taps) = (along(|axis| axis.input), Vec::new());
        for (output, at) in indices(&[vec![batch], along(|axis| axis.output)].concat()).iter().enumerate() {
            for (window, k) in indices(&along(|axis| axis.size)).iter().enumerate() {
                let place = |(i, axis): (usize, &Window)| {
                    (at[i + 1] * axis.stride + k[i] * axis.dilation)
                        .checked_sub(axis.before)
                        .filter(|&p| p < axis.input)
                };
                if let Some(place) = axes.iter().enumerate().map(place).collect::<Option<Vec<_>>>() {
                    taps.push([output, window, at[0] * inputs.iter().product::<usize>() + flat(&place, &inputs)]);
                }
            }
        }
        Sliding { batch, axes, taps }
    }

    fn shape(&self, field: fn(&Window) -> usize, channels: usize) -> Vec<usize> {
        [self.batch].into_iter().chain(self.axes.iter().map(field)).chain([channels]).collect()
    }
}

#[test]
fn convolutions_and_their_adjoints() {
    each_seed(500, |rng| {
        let (sliding, dtype) = (Sliding::random(rng), any_dtype(rng));
        let (groups, inputs, outputs) = match rng.u8(..4) {
            0 => (rng.usize(1..110), 1, 1),
            1 => (rng.usize(1..5), size(rng, 3), size(rng, 20)),
            2 => (1, size(rng, 120), size(rng, 4)),
            _ => (1, size(rng, 8), size(rng, 40)),
        };
        let sizes = sliding.axes.iter().map(|axis| axis.size).chain([inputs, outputs * groups]).collect();
        let [x, y, filter] = [
            sliding.shape(|axis| axis.input, inputs * groups),
            sliding.shape(|axis| axis.output, outputs * groups),
            sizes,
        ]
        .map(|shape| random(rng, &shape).cast(dtype));
        let ([xs, ys, weights], channels) = ([&x, &y, &filter].map(doubles), indices(&[groups, inputs, outputs]));
        let (mut forward, mut backward) = (vec![0.0; y.len()], vec![0.0; x.len()]);
        for &[output, window, input] in &sliding.taps {
            for [group, i, o] in channels.iter().map(|at| [at[0], at[1], at[2]]) {
                let (from, to) = ((input * groups + group) * inputs + i, (output * groups + group) * outputs + o);
                let weight = weights[((window * inputs + i) * groups + group) * outputs + o];
                forward[to] += xs[from] * weight;
                backward[from] += ys[to] * weight;
            }
        }
        let finish = random_finish(rng, outputs * groups);
        assert_holds(
            &kernels::conv(&x, &filter, &sliding.axes, groups, &finish),
            y.shape(),
            finished(forward, &finish),
        );
        assert_holds(&kernels::conv_transpose(&y, &filter, &sliding.axes, groups), x.shape(), backward);
    });
}

#[test]
fn a_dilation_far_wider_than_the_input_takes_no_memory() {
    let axes = [Window { input: 2, output: 2, size: 3, stride: 1, dilation: 1 << 24, before: 1 << 24 }; 2];
    let [x, filter] = [[1, 2, 2, 1], [3, 3, 1, 1]]
        .map(|shape| Tensor::vector((0..shape.iter().product()).map(|i: usize| i as f32)).reshape(&shape));
    assert_holds(&kernels::conv(&x, &filter, &axes, 1, &Finish::default()), x.shape(), [0.0, 4.0, 8.0, 12.0]);
}

#[test]
fn pools() {
    each_seed(200, |rng| {
        let (sliding, channels) = (Sliding::random(rng), size(rng, 40));
        let x = random(rng, &sliding.shape(|axis| axis.input, channels));
        let (values, shape) = (doubles(&x), sliding.shape(|axis| axis.output, channels));
        let mut want = vec![0.0; shape.iter().product()];
        for &[output, _, input] in &sliding.taps {
            (0..channels).for_each(|c| want[output * channels + c] += values[input * channels + c] + 1000.0);
        }
        let got = kernels::pool(&x, &sliding.axes, 0.0, f32::plus, |sum, count| sum + 1000.0 * count as f32);
        assert_holds(&got, &shape, want);
    });
}

fn random_shape(rng: &mut Rng) -> Vec<usize> {
    let rank = rng.usize(..=4);
    (0..rank).map(|_| size(rng, [0, 9000, 200, 40, 14][rank])).collect()
}

#[test]
fn elementwise_kernels_broadcast_any_layouts() {
    each_seed(500, |rng| {
        let full = random_shape(rng);
        let x = [(); 3].map(|_| {
            let first = if rng.bool() { 0 } else { rng.usize(..=full.len()) };
            let own = Vec::from_iter(full[first..].iter().map(|&size| if rng.u8(..4) == 0 { 1 } else { size }));
            random(rng, &own)
        });
        let shape = x.iter().fold(Vec::new(), |shape, x| kernels::broadcast_shape(&shape, x.shape()));
        let [a, b, c] = x.each_ref().map(|x| doubles(&x.broadcast(&shape)));
        let got = kernels::zip_all(x.each_ref(), |[a, b, c]: [f32; 3]| a + 32.0 * b + 1024.0 * c);
        assert_holds(&got, &shape, (0..a.len()).map(|i| a[i] + 32.0 * b[i] + 1024.0 * c[i]));
    });
}

#[test]
fn folds() {
    each_seed(300, |rng| {
        let shape = random_shape(rng);
        let (mut axes, kept): (Vec<usize>, Vec<usize>) = (0..shape.len()).partition(|_| rng.bool());
        rng.shuffle(&mut axes);
        let (x, pick) = (random(rng, &shape), |all: &[usize]| Vec::from_iter(kept.iter().map(|&axis| all[axis])));
        let mut want = vec![0.0; pick(&shape).iter().product()];
        indices(&shape).iter().zip(doubles(&x)).for_each(|(at, x)| want[flat(&pick(at), &pick(&shape))] += x);
        assert_holds(&kernels::fold::<f32, f64>(&x, &axes, 0.0, f64::plus), &pick(&shape), want);
    });
}

#[test]
fn an_infinity_or_a_nan_reaches_only_its_own_row_and_column() {
    let ones_with = |shape: [usize; 2], at: usize, value: f32| {
        Tensor::new(&shape, (0..shape[0] * shape[1]).map(|i| if i == at { value } else { 1.0 }).collect())
    };
    let (a, b) = (ones_with([7, 5], 6 * 5, f32::NAN), ones_with([5, 19], 19, f32::INFINITY));
    let got = kernels::matmul(&a, &b, &Finish { bias: None, bounds: Some([0.0, f64::INFINITY]) });
    for (i, x) in doubles(&got).into_iter().enumerate() {
        assert!(if i / 19 == 6 { x.is_nan() } else { x == if i % 19 == 0 { f64::INFINITY } else { 5.0 } }, "{i}: {x}");
    }
}

#[test]
fn threads_change_no_bits() {
    let mut rng = Rng::with_seed(0);
    let mut reals =
        |shape: &[usize]| Tensor::new(shape, (0..shape.iter().product()).map(|_: usize| rng.f32()).collect());
    let (image, wide, filter) = (reals(&[1, 61, 61, 75]), reals(&[825, 700]), reals(&[3, 3, 75, 20]));
    let axes = [Window { input: 61, output: 61, size: 3, stride: 1, dilation: 1, before: 1 }; 2];
    let (channels, none) = (reals(&[3, 3, 1, 75]), Finish::default());
    let [alone, several] = [1, 3].map(|threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let rows = |count| wide.transpose(&[1, 0]).slice(0, 0, count, 1);
            [
                kernels::matmul(&rows(1), &wide, &none),
                kernels::matmul(&rows(13), &wide, &none),
                kernels::conv(&image, &filter, &axes, 1, &none),
                kernels::conv(&image, &channels, &axes, 75, &none),
                kernels::pool(&image, &axes, 0.0, f32::plus, |sum, _| sum),
                kernels::fold::<f32, f32>(&image, &[2], 0.0, f32::plus),
                kernels::softmax(&image, false),
                kernels::zip(&image, &image.slice(2, 0, 1, 1), f32::over),
                kernels::concat(&[image.clone(), image.slice(3, 0, 7, 2)], 3),
            ]
        })
    });
    assert_eq!(alone, several);
}
