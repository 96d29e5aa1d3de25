//! Seeded inputs that suit what a function does with them.

use std::ops::Range;

use fastrand::Rng;
use litemill_ir::ops::{Cast, Gather};
use litemill_ir::{Function, Graph, Op, Quantization, Value};
use litemill_tensor::{Bytes, Complex64, DType, Scalar, Tensor};

use super::Named;

/// How many ops an input is followed through.
const MAX_DEPTH: usize = 8;
/// An integer input with no more elements is taken for a count or a size.
const MAX_COUNTS: usize = 4;

/// Each is tried if those before it make the function fail or give NaN.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Varied,
    /// Floats between 0 and 1, and integers that are 0 or 1.
    Unit,
    /// Floats between 1 and 2, and integers that are 1.
    Ones,
    /// Small floats, and integers that are 0.
    Zeros,
}

impl Style {
    pub const ALL: [Style; 4] = [Style::Varied, Style::Unit, Style::Ones, Style::Zeros];
}

pub fn draw(function: &Function, shapes: &[Vec<usize>], style: Style, seed: u64) -> Named {
    let (graph, mut rng) = (&function.graph, Rng::with_seed(seed));
    let names = function.signature.iter().flat_map(|signature| signature.inputs.clone());
    let tensor = |(&input, shape): (&Value, &Vec<usize>)| {
        let (dtype, count) = (graph[input].ty.dtype().unwrap_or(DType::F32), shape.iter().product());
        let (low, width) = [(-2.0, 4.0), (0.02, 0.96), (1.0, 1.0), (0.01, 0.1)][style as usize];
        let mut real = || low + width * rng.f32();
        match dtype {
            DType::String => strings(graph, shape, &mut rng),
            _ if dtype.is_complex() => {
                Tensor::new(shape, (0..count).map(|_| Complex64::new(real().into(), real().into())).collect())
            }
            _ if dtype.is_float() => Tensor::new(shape, (0..count).map(|_| real()).collect()),
            _ => {
                let range = [integers(graph, input, dtype, count), 0..2, 1..2, 0..1][style as usize].clone();
                Tensor::new(shape, (0..count).map(|_| rng.i64(range.clone())).collect())
            }
        }
        .cast(dtype)
    };
    names.zip(graph[Graph::ENTRY].arguments().iter().zip(shapes).map(tensor)).collect()
}

/// Words that the function's tables know, and some that they do not.
fn strings(graph: &Graph, shape: &[usize], rng: &mut Rng) -> Tensor {
    let keys = graph
        .nodes_since(0)
        .filter_map(|node| if let Op::Lookup(op) = &graph[node].op { Some(op.keys.string_values()) } else { None });
    let words = Vec::from_iter(keys.flatten().chain(["", "a", "word"].map(Bytes::from)));
    Tensor::strings(
        shape,
        (0..shape.iter().product()).map(|_: usize| words[rng.usize(..words.len())].clone()).collect(),
    )
}

fn integers(graph: &Graph, input: Value, dtype: DType, count: usize) -> Range<i64> {
    let mut uses = Uses::default();
    uses.follow(graph, input, MAX_DEPTH);
    let [lowest, highest] = graph[input].ty.quantization().map_or(Quantization::full_range(dtype), |own| own.range);
    match uses.rows {
        Some(rows) => 0..rows.min(Scalar::highest(dtype).to::<f64>() as i64).max(1),
        None if dtype.bits() <= 8 || graph[input].ty.quantization().is_some() => lowest..highest + 1,
        None if count <= MAX_COUNTS => 1..4,
        // Most often this is a mask.
        None if uses.is_made_real => 0..2,
        None => 0..8,
    }
}

#[derive(Default)]
struct Uses {
    /// The shortest axis that it indexes.
    rows: Option<i64>,
    is_made_real: bool,
}

impl Uses {
    fn follow(&mut self, graph: &Graph, value: Value, depth: usize) {
        for data in graph[value].users().map(|user| &graph[user]).filter(|_| depth > 0) {
            match (&data.op, data.operands()) {
                (Op::Gather(Gather { axis, .. }), &[table, indices]) if indices == value => {
                    let rows = graph[table].ty.dims().nth(*axis).and_then(|size| size.as_const()).unwrap_or(2);
                    self.rows = Some(self.rows.map_or(rows, |own| own.min(rows)));
                }
                (Op::Cast(Cast { to }), _) if to.is_float() => self.is_made_real = true,
                (Op::Dims(_), _) => (),
                _ => {
                    let is_integer = |result: &&Value| graph[**result].ty.dtype().is_some_and(DType::is_integer);
                    data.results().iter().filter(is_integer).for_each(|&result| self.follow(graph, result, depth - 1));
                }
            }
        }
    }
}
