//! What LiteRT's GPU accelerator takes and computes rightly, as measured on release 2.3.
//!
//! It holds every tensor as batch, height, width and channels. It takes the first axis of an activation for the batch
//! but aligns a constant by its last axes, and many of its faults come of that.

mod forms;
mod neighbours;
mod prefix;

use litemill_ir::{Result, Type, Value, bail, ensure};
use litemill_tensor::DType::{self, Bool, F16, F32, I8, I32, U8};
use rustc_hash::FxHashSet;

pub use forms::{can_multiply_channels, fills_channel_groups, has_spare_lanes, is_whole_upsampling};
pub use neighbours::{is_read_result, need_for_copy};
pub use prefix::prefix;

use super::{Kernels, Operator, has};
use crate::builtins::Builtin;

pub(super) const GPU: Kernels = Kernels {
    builtins: Some(
        "abs add add_n arg_max atan2 average_pool_2d batch_matmul cast ceil concatenation conv_2d cos cumsum densify \
        depth_to_space depthwise_conv_2d dequantize div dynamic_update_slice elu embedding_lookup equal exp floor \
        floor_div floor_mod fully_connected gather gelu greater greater_equal hard_swish leaky_relu less less_equal log \
        logical_and logical_not logical_or logistic lstm max_pool_2d maximum mean minimum mirror_pad mul neg not_equal \
        one_hot pack pad padv2 pow prelu quantize reduce_all reduce_any reduce_max reduce_min reduce_prod relu relu6 \
        relu_n1_to_1 reshape resize_bilinear resize_nearest_neighbor reverse_v2 round rsqrt select select_v2 sign sin \
        slice softmax space_to_depth split split_v sqrt square squared_difference strided_slice sub sum tanh tile \
        transpose transpose_conv",
    ),
    stablehlo: "",
    custom: "Convolution2DTransposeBias MaxPoolingWithArgmax2D MaxUnpooling2D Resampler",
};

/// The ops whose two operands broadcast.
const PAIRWISE: &str = "add atan2 div equal floor_div floor_mod greater greater_equal less less_equal logical_and \
    logical_or maximum minimum mul not_equal pow squared_difference sub";
const MOVES: &str = "cast concatenation gather reshape reverse_v2 select select_v2 slice transpose";
const ON_BOOL: &str = "reduce_all reduce_any logical_not";
const ON_INT32: &str = "abs arg_max dynamic_update_slice embedding_lookup neg one_hot reduce_max reduce_min \
    reduce_prod sign strided_slice sum tile";

pub const MAX_RANK: usize = 4;
/// As many floats as fill the largest buffer that every device has, which is 128 MiB.
const MAX_ELEMENTS: usize = 1 << 25;

/// An operand, as far as broadcasting goes.
pub struct Input {
    shape: Vec<usize>,
    dtype: DType,
    is_constant: bool,
}

impl Input {
    pub fn new(ty: &Type, is_constant: bool) -> Option<Input> {
        // A file has 1 for an open size.
        let shape = ty.shape()?.iter().map(|size| size.as_size().unwrap_or(1)).collect();
        let dtype = ty.quantization().map(|grid| grid.expressed).or(ty.dtype())?;
        Some(Input { shape, dtype, is_constant })
    }
}

/// Whether it pairs the elements of two operands as broadcasting does.
pub fn is_broadcast_rightly(a: &Input, b: &Input) -> bool {
    let rank = a.shape.len().max(b.shape.len());
    let (constant, other) = match (a.is_constant, b.is_constant) {
        (true, false) => (a, b),
        (false, true) => (b, a),
        _ => return a.shape.is_empty() == b.shape.is_empty(),
    };
    let is_single = constant.shape.iter().all(|&size| size == 1);
    let batch = if constant.shape.len() == rank { constant.shape.first().copied().unwrap_or(1) } else { 1 };
    other.shape.len() == rank
        && (batch == 1 || rank == MAX_RANK && other.shape[0] == batch)
        && match constant.dtype {
            Bool if is_single => other.shape == constant.shape,
            dtype => is_single || dtype.is_float() || constant.shape.len() == rank,
        }
}

/// Whether a select with a result of this shape can choose from it.
pub fn is_branch(input: &Input, shape: &[usize]) -> bool {
    input.shape == shape || input.is_constant && input.shape.is_empty()
}

pub fn is_too_large(ty: &Type) -> bool {
    ty.static_shape().is_some_and(|shape| shape.into_iter().fold(1, usize::saturating_mul) > MAX_ELEMENTS)
}

/// Whether a kernel has tensors of this type that are not quantized.
fn takes(name: &str, dtype: DType) -> bool {
    match dtype {
        I8 | U8 => has("cast reshape", name),
        Bool => [MOVES, PAIRWISE, ON_BOOL].iter().any(|names| has(names, name)),
        I32 => [MOVES, PAIRWISE, ON_INT32].iter().any(|names| has(names, name)) && !has("pow squared_difference", name),
        _ => matches!(dtype, F32 | F16),
    }
}

/// Whether a builtin lacks a type that int32 can stand in for.
pub fn needs_widening(builtin: &Builtin, dtype: DType) -> bool {
    matches!(dtype, Bool | I8 | U8) && !takes(builtin.name.trim_start_matches("tfl."), dtype)
}

/// Whether an op can read one tensor as two of its operands.
pub fn may_repeat_operand(op: &str) -> bool {
    has("add concatenation mul", op.trim_start_matches("tfl."))
}

impl Operator<'_> {
    pub(super) fn suits_gpu(&self) -> Result<()> {
        self.is_static()?;
        let name = self.name;
        for (dtype, ty) in self.activations() {
            let rank = ty.dims().count();
            ensure!(rank <= MAX_RANK, "a tensor has rank {rank}, and the highest is {MAX_RANK}");
            ensure!(ty.dims().all(|size| size.as_size() != Some(0)), "a tensor is empty");
            let is_taken = takes(name, dtype) || matches!(dtype, I8 | U8) && ty.quantization().is_some();
            ensure!(is_taken, "it has no kernel for {dtype}");
        }
        let operands = self.graph[self.node].operands();
        let is_weights = has("dequantize densify", name);
        ensure!(is_weights || !operands.iter().all(|&x| self.is_constant(x)), "all of its operands are constant");
        if let (true, Some(a), Some(b)) = (has(PAIRWISE, name), self.input(0), self.input(1)) {
            ensure!(is_broadcast_rightly(&a, &b), "it would not broadcast {:?} and {:?} rightly", a.shape, b.shape);
        }
        let mut seen = FxHashSet::default();
        let is_distinct = operands.iter().all(|&x| self.is_constant(x) || seen.insert(x));
        ensure!(is_distinct || may_repeat_operand(name), "it cannot take the same tensor twice");
        let is_lost = |&y: &Value| self.graph[y].ty.dtype() == Some(F32) && is_read_result(self.graph, y);
        ensure!(!self.graph[self.node].results().iter().any(is_lost), "an output that another op reads may be lost");
        if let Some(reason) = need_for_copy(self.graph, self.node) {
            bail!("{reason}");
        }
        let mut tensors = operands.iter().chain(self.graph[self.node].results());
        ensure!(!tensors.any(|&x| is_too_large(&self.graph[x].ty)), "a tensor has more than {MAX_ELEMENTS} elements");
        self.suits_gpu_layer()?;
        self.suits_gpu_axes()
    }

    fn input(&self, position: usize) -> Option<Input> {
        Input::new(self.operand(position)?, self.is_constant_at(position))
    }
}
