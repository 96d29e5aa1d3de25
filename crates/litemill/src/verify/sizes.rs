//! Sizes to try for the axes of a function's inputs that are open.

use litemill_ir::{Dim, Function};

/// The size of a first axis, that of a second, and how much larger each later one is.
///
/// They start small and distinct, which is cheap and tells axes apart. Then come the round numbers that stacks of
/// strided layers need, and last the cases in which the first axis is no batch.
const LADDER: [[usize; 3]; 17] = [
    [2, 5, 1],
    [1, 3, 1],
    [2, 8, 0],
    [1, 12, 0],
    [2, 32, 0],
    [1, 64, 32],
    [1, 96, 0],
    [1, 224, 0],
    [1, 512, 0],
    [1, 1024, 0],
    [2, 2, 0],
    [3, 3, 0],
    [4, 4, 0],
    [12, 12, 0],
    [64, 64, 0],
    [1024, 1, 0],
    [1, 1, 0],
];

/// How large all inputs together may be: at the first size, which may be the only one, and at the others.
const MAX_ELEMENTS: f64 = 1e8;
const MAX_OTHER_ELEMENTS: f64 = 4e6;

/// A shape for each input, in several ways.
pub fn candidates(function: &Function) -> Vec<Vec<Vec<usize>>> {
    let mut all = Vec::new();
    for [first, second, step] in LADDER {
        let mut chosen: Vec<(&Dim, usize)> = Vec::new();
        let mut size = |(axis, dim): (usize, _)| {
            let (low, high) = Dim::bounds(dim);
            let own = (if axis == 0 { first } else { second + (axis - 1) * step } as i64).max(low).min(high) as usize;
            chosen.push((dim, own));
            chosen.iter().find(|(other, _)| *other == dim).map_or(own, |(_, size)| *size)
        };
        let shapes =
            Vec::from_iter(function.input_types().map(|ty| Vec::from_iter(ty.dims().enumerate().map(&mut size))));
        let count = shapes.iter().map(|shape| shape.iter().map(|&size| size as f64).product::<f64>()).sum::<f64>();
        if count <= if all.is_empty() { MAX_ELEMENTS } else { MAX_OTHER_ELEMENTS } && !all.contains(&shapes) {
            all.push(shapes);
        }
    }
    all
}
