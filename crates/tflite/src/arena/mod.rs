//! The arena of LiteRT for microcontrollers: the one block of memory that holds all of a model's tensors and records.
//!
//! Tensors are placed as the interpreter's planner places them. The sizes of its records were measured on a 64-bit
//! host, and rounded up. With 32-bit pointers they are smaller.

mod order;

use std::cmp::Reverse;

use litemill_ir::{Attr, Module, Result, Type};

use crate::builtins::*;
use crate::dialect::is_variable;
use crate::write::subgraphs::{Operator, Subgraph, collect, constant};
pub use order::order_operators;

const ALIGNMENT: usize = 16;

/// No arena is near this size, and sums of such sizes do not overflow.
const MAX_TENSOR_BYTES: usize = 1 << 40;

const INTERPRETER_BYTES: usize = 768;
const SUBGRAPH_BYTES: usize = 64;
const TENSOR_BYTES: usize = 24;
/// For each input and output of the model, and for those of an operator while it is prepared.
const FULL_TENSOR_BYTES: usize = 112;
const OPERATOR_BYTES: usize = 64;
/// The planner's notes on each tensor and on each buffer. They lie where the tensors will.
const LIFETIME_BYTES: usize = 32;
const PLACE_BYTES: usize = 40;

/// Sizes in bytes. Of two arenas, the one that uses less is the smaller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Arena {
    /// While the model runs.
    pub used: usize,
    /// Also while the interpreter plans, which may take more if the tensors are small.
    pub needed: usize,
}

/// Estimates the arena for a module of the `tfl` dialect.
pub fn arena_size(module: &Module) -> Result<Arena> {
    let subgraphs = collect(module)?;
    let mut plan = Plan { module, subgraphs: &subgraphs, buffers: Vec::new(), scratch: Vec::new(), time: 0 };
    plan.buffers.extend(subgraphs.iter().map(|subgraph| vec![None; subgraph.tensors.len()]));
    subgraphs.first().inspect(|_| plan.visit(0));
    let is_planned = |subgraph: &Subgraph, tensor: usize| {
        let (graph, value) = (&subgraph.function.graph, subgraph.tensors[tensor]);
        constant(graph, value).is_none() && !is_variable(graph, value)
    };
    let tensors = subgraphs.iter().zip(&plan.buffers).flat_map(|(subgraph, buffers)| {
        buffers.iter().enumerate().filter_map(move |(tensor, buffer)| buffer.filter(|_| is_planned(subgraph, tensor)))
    });
    let buffers = Vec::from_iter(tensors.chain(plan.scratch.iter().copied()));
    let count = subgraphs.iter().map(|subgraph| subgraph.tensors.len()).sum::<usize>() + plan.scratch.len();
    let operators = subgraphs.iter().flat_map(|subgraph| &subgraph.operators);
    let widest =
        operators.map(|own| own.inputs.iter().chain(&own.outputs).filter(|&&tensor| tensor >= 0).count()).max();
    let planning = (count * LIFETIME_BYTES + buffers.len() * PLACE_BYTES).max(widest.unwrap_or(0) * FULL_TENSOR_BYTES);
    let (head, planning) = (place(buffers), planning + subgraphs.len() * SUBGRAPH_BYTES);
    let ends = subgraphs.first().map_or(0, |main| main.inputs.len() + main.outputs.len());
    let tail = INTERPRETER_BYTES + ends * FULL_TENSOR_BYTES + subgraphs.iter().map(records).sum::<usize>();
    Ok(Arena { used: head + tail, needed: (head.max(planning) + tail).next_multiple_of(ALIGNMENT) })
}

/// A size that is open is 1 in the file.
fn elements(ty: &Type) -> usize {
    ty.dims().fold(1, |count, size| size.as_size().unwrap_or(1).saturating_mul(count).min(MAX_TENSOR_BYTES))
}

fn aligned_bytes(ty: &Type) -> usize {
    (elements(ty) * ty.dtype().map_or(4, |dtype| dtype.size())).next_multiple_of(ALIGNMENT)
}

fn type_of<'m>(subgraph: &Subgraph<'m>, tensor: Option<&i32>) -> Option<&'m Type> {
    Some(&subgraph.function.graph[*subgraph.tensors.get(usize::try_from(*tensor?).ok()?)?].ty)
}

#[derive(Clone, Copy)]
struct Buffer {
    bytes: usize,
    first: usize,
    last: usize,
}

struct Plan<'a, 'm> {
    module: &'m Module,
    subgraphs: &'a [Subgraph<'m>],
    /// For each tensor of each subgraph.
    buffers: Vec<Vec<Option<Buffer>>>,
    scratch: Vec<Buffer>,
    time: usize,
}

impl Plan<'_, '_> {
    fn touch(&mut self, index: usize, tensors: &[i32]) {
        for tensor in tensors {
            let Some(ty) = type_of(&self.subgraphs[index], Some(tensor)) else { continue };
            let new = Buffer { bytes: aligned_bytes(ty), first: self.time, last: self.time };
            self.buffers[index][*tensor as usize].get_or_insert(new).last = self.time;
        }
    }

    /// An operator's own tensors live for as long as the subgraphs that it calls run.
    fn visit(&mut self, index: usize) {
        let subgraph = &self.subgraphs[index];
        self.touch(index, &subgraph.inputs);
        for operator in &subgraph.operators {
            self.time += 1;
            self.touch(index, &operator.outputs);
            let (first, last) = (self.time, self.time);
            self.scratch.extend(scratch(subgraph, operator).into_iter().map(|bytes| Buffer { bytes, first, last }));
            let named = operator.op.attrs.iter().filter_map(|(_, attr)| Attr::function(attr));
            let called = named.filter_map(|name| self.module.functions.iter().position(|own| own.name == *name));
            let called = Vec::from_iter(called.filter(|&callee| index == 0 && callee != 0));
            for &inner in operator.regions.iter().chain(&called) {
                self.time += 1;
                self.visit(inner);
            }
            self.touch(index, &operator.inputs);
            self.touch(index, &operator.outputs);
        }
        self.touch(index, &subgraph.outputs);
    }
}

/// Puts each buffer, from the largest down, in the first gap that it fits for all of its life. Gives the room for all.
fn place(mut buffers: Vec<Buffer>) -> usize {
    buffers.reverse();
    buffers.sort_by_key(|buffer| Reverse(buffer.bytes));
    let mut placed: Vec<(usize, Buffer)> = Vec::new();
    for buffer in buffers.into_iter().filter(|buffer| buffer.bytes > 0) {
        let mut offset = 0;
        for (start, other) in
            placed.iter().filter(|(_, other)| other.first <= buffer.last && buffer.first <= other.last)
        {
            if offset + buffer.bytes <= *start {
                break;
            }
            offset = offset.max(start + other.bytes);
        }
        placed.insert(placed.partition_point(|&(start, _)| start <= offset), (offset, buffer));
    }
    placed.iter().map(|(start, buffer)| start + buffer.bytes).max().unwrap_or(0)
}

/// The buffers that a kernel needs only while it runs.
fn scratch(subgraph: &Subgraph, operator: &Operator) -> Vec<usize> {
    let (input, output) =
        (|at: usize| type_of(subgraph, operator.inputs.get(at)), type_of(subgraph, operator.outputs.first()));
    let (count, builtin) = (|ty: Option<&Type>| ty.map_or(0, elements), operator.builtin);
    let sums = output.filter(|ty| ty.quantization().is_some()).map_or(0, |ty| 4 * aligned_bytes(ty));
    let axes = |at: usize| 4 * input(at).map_or(0, |ty| ty.dims().count());
    let mut all = match builtin {
        _ if *builtin == UNIDIRECTIONAL_SEQUENCE_LSTM => vec![input(19).map_or(0, aligned_bytes); 4],
        _ if [&MEAN, &SUM, &REDUCE_MAX, &REDUCE_MIN, &REDUCE_ALL].contains(&builtin) => {
            vec![sums, axes(0), 4 * count(input(1))]
        }
        _ if *builtin == TRANSPOSE_CONV => vec![sums, if sums > 0 { 8 * count(input(3)) } else { 0 }],
        _ if *builtin == SVDF => {
            vec![4 * count(input(4)) / input(2).and_then(|ty| ty.dims().last()?.as_size()).unwrap_or(1).max(1), sums]
        }
        _ if *builtin == MIRROR_PAD => vec![axes(0); 2],
        _ if *builtin == ADD_N => vec![8 * operator.inputs.len()],
        // What a custom op needs is not known. Those that come with the interpreter keep about this much.
        _ if *builtin == CUSTOM => {
            vec![2 * (0..operator.inputs.len()).filter_map(input).map(aligned_bytes).sum::<usize>()]
        }
        _ => Vec::new(),
    };
    // Weights of four bits are unpacked.
    all.extend(input(1).filter(|ty| ty.dtype().is_some_and(|dtype| dtype.bits() < 8)).map(elements));
    all.into_iter().filter(|&bytes| bytes > 0).map(|bytes| bytes.next_multiple_of(ALIGNMENT)).collect()
}

/// What the interpreter keeps of a subgraph for good.
fn records(subgraph: &Subgraph) -> usize {
    let graph = &subgraph.function.graph;
    let variables = subgraph.tensors.iter().filter(|&&value| is_variable(graph, value));
    let operators = subgraph
        .operators
        .iter()
        .map(|operator| OPERATOR_BYTES + kernel_bytes(subgraph, operator) + 8 * scratch(subgraph, operator).len());
    let variables = variables.map(|&value| aligned_bytes(&graph[value].ty));
    SUBGRAPH_BYTES + subgraph.tensors.len() * TENSOR_BYTES + variables.chain(operators).sum::<usize>()
}

/// An operator's options, and what its kernel prepares.
fn kernel_bytes(subgraph: &Subgraph, operator: &Operator) -> usize {
    let (input, output) =
        (|at: usize| type_of(subgraph, operator.inputs.get(at)), type_of(subgraph, operator.outputs.first()));
    let bytes = |ty: Option<&Type>| ty.map_or(0, aligned_bytes);
    let channels = output.and_then(|ty| ty.dims().last()?.as_size()).unwrap_or(0).min(MAX_TENSOR_BYTES);
    let multipliers = 2 * (4 * channels).next_multiple_of(ALIGNMENT);
    let is_per_channel = input(1).and_then(Type::quantization).is_some_and(|grid| grid.axis.is_some());
    let is_int16 = input(0).and_then(Type::dtype) == Some(litemill_tensor::DType::I16);
    match operator.builtin.name.trim_start_matches("tfl.") {
        "conv_2d" | "depthwise_conv_2d" => 112 + multipliers,
        "transpose_conv" => 176 + multipliers,
        "fully_connected" => 112 + if is_per_channel { multipliers } else { 0 },
        // It keeps room to transpose both operands.
        "batch_matmul" => 256 + bytes(input(0)) + bytes(input(1)),
        "unidirectional_sequence_lstm" => 896,
        "softmax" if is_int16 => 2240,
        "assign_variable" => 64 + bytes(input(1)),
        "concatenation" => 64 + 8 * operator.inputs.len(),
        "custom" => 256 + 2 * (bytes(input(0)) + bytes(output)),
        "reshape" | "fill" | "cast" | "slice" | "transpose" | "shape" => 48,
        _ => 128,
    }
}
