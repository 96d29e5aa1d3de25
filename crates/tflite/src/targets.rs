//! Where a file may run, and which operators each of those runtimes does not take.

use litemill_ir::{Attr, Attrs, Dim, Graph, Node, Op, Result, Type, Value, bail, ensure};
use litemill_tensor::DType::{self, BF16, Bool, C64, C128, F16, F32, F64, I8, I32, I64, U8};
use smol_str::SmolStr;

use crate::builtins::{Builtin, CONSTANT};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// LiteRT's stock interpreter.
    Cpu,
    /// The classic GPU delegate. It leaves to the CPU what it does not take.
    Gpu,
    /// LiteRT for microcontrollers, with all of its kernels.
    Micro,
}

/// The names are separated by spaces, and a builtin's is without its dialect.
struct Kernels {
    /// Absent if it has them all.
    builtins: Option<&'static str>,
    stablehlo: &'static str,
    custom: &'static str,
}

const CPU: Kernels = Kernels {
    builtins: None,
    stablehlo: "add and case composite gather maximum minimum multiply pad reduce_window rng_bit_generator scatter \
        shift_left",
    custom: "AudioSpectrogram Mfcc NumericVerify TFLite_Detection_PostProcess",
};

const GPU: Kernels = Kernels {
    builtins: Some(
        "abs add add_n average_pool_2d batch_matmul cast concatenation conv_2d cos cumsum densify depth_to_space \
        depthwise_conv_2d dequantize div elu equal exp floor floor_div floor_mod fully_connected gather gelu greater \
        greater_equal hard_swish leaky_relu less less_equal log logical_and logistic lstm max_pool_2d maximum mean \
        minimum mirror_pad mul neg not_equal one_hot pack pad padv2 pow prelu quantize reduce_max reduce_min \
        reduce_prod relu relu6 relu_0_to_1 relu_n1_to_1 reshape resize_bilinear resize_nearest_neighbor rsqrt select \
        select_v2 sign sin slice softmax space_to_depth split split_v sqrt square squared_difference strided_slice sub \
        sum tanh tile transpose transpose_conv",
    ),
    stablehlo: "",
    custom: "Convolution2DTransposeBias MaxPoolingWithArgmax2D MaxUnpooling2D Resampler",
};

/// Those that the interpreter in the Python package `tflite-micro` finds.
const MICRO: Kernels = Kernels {
    builtins: Some(
        "abs add add_n arg_max arg_min assign_variable average_pool_2d batch_matmul batch_to_space_nd broadcast_args \
        broadcast_to call_once cast ceil concatenation conv_2d cos cumsum depth_to_space depthwise_conv_2d dequantize \
        div dynamic_update_slice elu embedding_lookup equal exp expand_dims fill floor floor_div floor_mod \
        fully_connected gather gather_nd greater greater_equal hard_swish if l2_normalization l2_pool_2d leaky_relu \
        less less_equal log log_softmax logical_and logical_not logical_or logistic max_pool_2d maximum mean minimum \
        mirror_pad mul neg not_equal pack pad padv2 prelu quantize read_variable reduce_all reduce_max reduce_min \
        relu relu6 reshape resize_bilinear resize_nearest_neighbor reverse_v2 round rsqrt select_v2 shape sin slice \
        softmax space_to_batch_nd space_to_depth split split_v sqrt square squared_difference squeeze strided_slice \
        sub sum svdf tanh transpose transpose_conv unidirectional_sequence_lstm unpack var_handle while zeros_like",
    ),
    stablehlo: "",
    custom: "CIRCULAR_BUFFER SignalDelay SignalEnergy SignalFftAutoScale SignalFilterBank SignalFilterBankLog \
        SignalFilterBankSpectralSubtraction SignalFilterBankSquareRoot SignalFramer SignalIrfft SignalOverlapAdd \
        SignalPCAN SignalRfft SignalStacker SignalWindow TFLite_Detection_PostProcess",
};

/// The ops around which the GPU holds int32 and bool.
const GPU_INTEGERS: &str =
    "cast equal gather greater greater_equal less less_equal logical_and not_equal one_hot select select_v2";
const GPU_MAX_RANK: usize = 4;

/// Whether a node of the dialect is an operator in the file, unlike a constant or the end of a region.
pub fn is_operator(op: &Op) -> bool {
    Builtin::named(op.name()).is_some()
}

impl Target {
    pub const ALL: [Target; 3] = [Target::Cpu, Target::Gpu, Target::Micro];

    pub fn name(self) -> &'static str {
        ["cpu", "gpu", "micro"][self as usize]
    }

    /// Why the target would not take a node of the `tfl` dialect.
    pub fn objection(self, graph: &Graph, node: Node) -> Option<String> {
        let Op::Foreign(op) = &graph[node].op else { return None };
        let (dialect, name) = op.name.split_once('.').filter(|_| is_operator(&graph[node].op))?;
        let operator = Operator { graph, node, dialect, name, attrs: &op.attrs };
        let verdict = match self {
            Target::Cpu => operator.is_among(&CPU),
            Target::Gpu => operator.is_among(&GPU).and_then(|()| operator.suits_gpu()),
            Target::Micro => operator.is_among(&MICRO).and_then(|()| operator.suits_micro()),
        };
        verdict.err().map(|error| error.message)
    }
}

struct Operator<'a> {
    graph: &'a Graph,
    node: Node,
    dialect: &'a str,
    name: &'a str,
    attrs: &'a Attrs,
}

fn has(names: &str, name: &str) -> bool {
    names.split(' ').any(|own| own == name && !own.is_empty())
}

impl Operator<'_> {
    fn is_among(&self, kernels: &Kernels) -> Result<()> {
        if self.name == "custom" {
            let code: SmolStr = self.attrs.get("custom_code")?;
            ensure!(!code.starts_with("Flex"), "{code} needs TensorFlow's own kernels");
            ensure!(has(kernels.custom, &code), "the custom op '{code}' is not registered");
        } else {
            let names = if self.dialect == "tfl" { kernels.builtins } else { Some(kernels.stablehlo) };
            ensure!(names.is_none_or(|names| has(names, self.name)), "there is no kernel for it");
        }
        Ok(())
    }

    fn suits_gpu(&self) -> Result<()> {
        self.is_static()?;
        for (dtype, ty) in self.activations() {
            let rank = ty.dims().count();
            ensure!(rank <= GPU_MAX_RANK, "a tensor has rank {rank}, and the highest is {GPU_MAX_RANK}");
            let is_taken = match dtype {
                I8 | U8 => ty.quantization().is_some(),
                I32 | Bool => has(GPU_INTEGERS, self.name),
                _ => matches!(dtype, F32 | F16),
            };
            ensure!(is_taken, "it has no kernel for {dtype}");
        }
        let is_set = |name: &str| self.attrs.get(name).unwrap_or(false) || self.attrs.get(name).unwrap_or(0) != 0;
        let rank = |operand: usize| self.operand(operand).map_or(0, |ty| ty.dims().count());
        match self.name {
            "slice" | "strided_slice" if rank(0) < 3 => bail!("its input must have rank 3 or 4"),
            "strided_slice" if ["ellipsis_mask", "new_axis_mask", "shrink_axis_mask"].into_iter().any(is_set) => {
                bail!("it cannot add or drop axes")
            }
            "sum" | "mean" | "reduce_max" | "reduce_min" | "reduce_prod" if !self.is_constant_at(1) => {
                bail!("its axes must be constant")
            }
            "gather" if rank(1) != 1 => bail!("its indices must have rank 1"),
            "softmax" if self.attrs.get::<f64>("beta").is_ok_and(|beta| beta != 1.0) => bail!("its beta must be 1"),
            "mirror_pad" if self.attrs.find("mode") == Some(&Attr::String("SYMMETRIC".into())) => {
                bail!("its mode must be REFLECT")
            }
            "add_n" if self.operand(2).is_some() => bail!("it can add only two tensors"),
            "fully_connected" if self.is_constant_at(0) => bail!("its input cannot be constant"),
            _ if is_set("align_corners") && is_set("half_pixel_centers") => {
                bail!("it cannot both align corners and use half-pixel centers")
            }
            _ => Ok(()),
        }
    }

    fn suits_micro(&self) -> Result<()> {
        self.is_static()?;
        for (dtype, ty) in self.activations() {
            let is_taken = match dtype {
                U8 => ty.quantization().is_none() || has("quantize dequantize", self.name),
                I64 => !has("arg_max arg_min", self.name),
                _ => !matches!(dtype, F16 | BF16 | F64 | C64 | C128 | DType::String),
            };
            ensure!(is_taken, "it has no kernel for {dtype}");
            ensure!(self.name != "broadcast_to" || ty.dims().count() <= 5, "a tensor has a rank above 5");
        }
        let is_mixed = self.operand(0).and_then(Type::dtype) != self.operand(1).and_then(Type::dtype);
        ensure!(self.name != "batch_matmul" || !is_mixed, "its operands must have one type");
        let weights = self.graph[self.node].operands().iter().filter(|&&operand| self.is_constant(operand));
        for ty in weights.map(|&operand| &self.graph[operand].ty) {
            ensure!(ty.dtype() != Some(F16), "it has no kernel for float16 weights");
            let is_hybrid = ty.quantization().is_some() && self.activations().any(|(dtype, _)| dtype == F32);
            let is_lookup = has("dequantize embedding_lookup", self.name);
            ensure!(!is_hybrid || is_lookup, "it has no kernel for quantized weights with float activations");
        }
        Ok(())
    }

    /// A file has 1 for each open size, and a runtime that cannot resize keeps it. For a batch, that is of use.
    fn is_static(&self) -> Result<()> {
        let is_open = |size: &Dim| size.as_const().is_none();
        let has_open_size = self.activations().any(|(_, ty)| ty.dims().skip(1).any(is_open));
        ensure!(!has_open_size, "a size other than the batch is open");
        Ok(())
    }

    /// The tensors that it reads or writes at run time.
    fn activations(&self) -> impl Iterator<Item = (DType, &Type)> {
        let data = &self.graph[self.node];
        let values = data.operands().iter().chain(data.results()).filter(|&&value| !self.is_constant(value));
        values.map(|&value| &self.graph[value].ty).filter_map(|ty| Some((ty.dtype()?, ty)))
    }

    fn operand(&self, position: usize) -> Option<&Type> {
        self.graph[self.node].operands().get(position).map(|&operand| &self.graph[operand].ty)
    }

    fn is_constant_at(&self, position: usize) -> bool {
        self.graph[self.node].operands().get(position).is_some_and(|&operand| self.is_constant(operand))
    }

    fn is_constant(&self, value: Value) -> bool {
        self.graph[value].node().is_some_and(|node| self.graph[node].op.name() == CONSTANT)
    }
}
