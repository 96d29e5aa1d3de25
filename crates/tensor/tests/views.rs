//! Random chains of views against a model that moves every element by its index.

use std::hash::{BuildHasher, RandomState};

use fastrand::Rng;
use litemill_tensor::{Bytes, DType, Tensor, kernels};

struct Model {
    shape: Vec<usize>,
    values: Vec<f32>,
}

impl Model {
    fn at(&self, index: &[usize]) -> f32 {
        self.values[index.iter().zip(&self.shape).fold(0, |flat, (i, size)| flat * size + i)]
    }

    fn tabulate(shape: &[usize], value: impl Fn(Vec<usize>) -> f32) -> Model {
        let index =
            |flat: usize| (0..shape.len()).map(move |i| flat / shape[i + 1..].iter().product::<usize>() % shape[i]);
        let values = (0..shape.iter().product()).map(|flat| value(index(flat).collect())).collect();
        Model { shape: shape.to_vec(), values }
    }
}

fn random_step(rng: &mut Rng, tensor: &Tensor, model: &Model) -> (Tensor, Model) {
    let (rank, mut shape) = (model.shape.len(), model.shape.clone());
    let axis = rng.usize(..rank);
    match rng.u8(..5) {
        0 => {
            let mut perm: Vec<usize> = (0..rank).collect();
            rng.shuffle(&mut perm);
            let shape: Vec<usize> = perm.iter().map(|&i| shape[i]).collect();
            let source = |index: Vec<usize>| -> Vec<usize> {
                (0..rank).map(|i| index[perm.iter().position(|&p| p == i).unwrap()]).collect()
            };
            (tensor.transpose(&perm), Model::tabulate(&shape, |index| model.at(&source(index))))
        }
        1 => {
            let (start, step) = (rng.usize(..shape[axis].min(3)), rng.usize(1..3));
            let last = shape[axis] - 1;
            shape[axis] = (shape[axis] - start).div_ceil(step);
            let sliced = Model::tabulate(&shape, |mut index| {
                index[axis] = last - (start + index[axis] * step);
                model.at(&index)
            });
            (tensor.reverse(axis).slice(axis, start, shape[axis], step as isize), sliced)
        }
        2 => {
            let merged = shape.remove(axis);
            let part = (1..=merged).filter(|part| merged % part == 0).nth(1).unwrap_or(1);
            shape.insert(axis, merged / part);
            shape[rng.usize(..rank)] *= part;
            (tensor.reshape(&shape), Model { shape, values: model.values.clone() })
        }
        3 if rank < 4 => {
            shape.insert(0, 2);
            (tensor.broadcast(&shape), Model::tabulate(&shape, |index| model.at(&index[1..])))
        }
        _ => {
            let factors: Vec<f32> = (0..shape[axis]).map(|_| [0.5, 2.0, -1.0][rng.usize(..3)]).collect();
            let factor_shape: Vec<usize> = (axis..rank).map(|i| if i == axis { shape[i] } else { 1 }).collect();
            let scaled = Model::tabulate(&shape, |index| model.at(&index) * factors[index[axis]]);
            (tensor.scale(&Tensor::new(&factor_shape, factors)), scaled)
        }
    }
}

#[test]
fn chains_of_views_give_the_bytes_of_eager_copies() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let shape: Vec<usize> = (0..rng.usize(1..4)).map(|_| [1, 3, 8, 12, 19][rng.usize(..5)]).collect();
        let mut model = Model::tabulate(&shape, |index| index.iter().fold(1, |flat, i| flat * 20 + i) as f32);
        // A checkpoint does not align its tensors.
        let misaligned = Bytes::from([&[0], bytemuck::cast_slice::<f32, u8>(&model.values)].concat()).slice(1..);
        let mut tensor = Tensor::from_bytes(DType::F32, &shape, misaligned).unwrap();
        for _ in 0..4 {
            (tensor, model) = random_step(&mut rng, &tensor, &model);
            let eager = Tensor::new(&model.shape, model.values.clone());
            assert_eq!(*tensor.values::<f32>(), model.values, "seed {seed}");
            let pieces: Vec<u8> = tensor.pieces(700).iter().flat_map(|piece| piece.to_bytes()).collect();
            assert_eq!(pieces, eager.to_bytes(), "seed {seed}");
            let hasher = RandomState::new();
            assert!(tensor == eager && hasher.hash_one(&tensor) == hasher.hash_one(&eager), "seed {seed}");
        }
    }
}

#[test]
fn tensors_that_differ_in_one_bit_are_not_equal() {
    let mut values = vec![0f32; 100_000];
    let zeros = Tensor::vector(values.clone());
    values[99_998] = -0.0;
    assert!(zeros != Tensor::vector(values.clone()));
    assert_eq!(Tensor::vector(values).splat(), None);
}

#[test]
fn a_giant_splat_is_never_expanded() {
    let giant = |value: i32| Tensor::scalar(DType::I32, value).broadcast(&[1 << 30, 1 << 20]);
    assert!(kernels::zip(&giant(2), &giant(3), |a: f64, b: f64| a * b).cast(DType::I32) == giant(6));
}

#[test]
fn strings_move_like_numbers() {
    let strings = |all: &[&'static str]| Tensor::strings(&[all.len()], all.iter().map(|&s| s.into()).collect());
    let joined = kernels::concat(&[strings(&["a", "bc"]).reverse(0), strings(&["d"])], 0);
    assert_eq!(kernels::take(&joined, 1, [2, 0], &[2]), strings(&["d", "bc"]));
}
