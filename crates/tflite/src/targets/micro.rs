//! What LiteRT for microcontrollers takes, as measured on the interpreter in the Python package `tflite-micro`.

use litemill_ir::{MAX_RANK, Result, Type, ensure};
use litemill_tensor::DType::{self, *};

use super::{Kernels, Operator, has};
use crate::builtins::Builtin;

pub(super) const MICRO: Kernels = Kernels {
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

/// The kernels that have fewer types than LiteRT's, for data that is not quantized.
const TYPES: &[(&str, &[DType])] = &[
    ("batch_matmul cumsum floor_div floor_mod mean neg square sum", &[F32]),
    ("abs", &[F32, I16]),
    ("add div mul squared_difference sub", &[F32, I32]),
    ("arg_max arg_min gather gather_nd reduce_max reduce_min resize_nearest_neighbor", &[F32, I8]),
    ("select_v2 transpose", &[F32, I8, I16]),
    ("fill", &[F32, I32, I8]),
    ("dynamic_update_slice pad padv2", &[F32, I32, I8, I16]),
    ("slice strided_slice", &[F32, I32, I8, I16, Bool]),
    ("cast", &[F32, I32, I8, I16, Bool, U32]),
    ("maximum minimum", &[F32, I32, I8, I16, I64]),
    ("concatenation", &[F32, I32, I8, I16, Bool, I64]),
];

const RANKS: &[(&str, usize)] = &[
    ("strided_slice", 4),
    ("batch_matmul broadcast_to pad padv2 slice transpose", 5),
    ("concatenation dynamic_update_slice reverse_v2", 6),
];

/// The most tensors that one `CONCATENATION` takes.
pub(crate) const MAX_JOINED: usize = 10;

/// The names of the resolver's methods that are not the op's own in camel case.
const METHODS: &[(&str, &str)] = &[
    ("batch_matmul", "BatchMatMul"),
    ("cumsum", "CumSum"),
    ("padv2", "PadV2"),
    ("unidirectional_sequence_lstm", "UnidirectionalSequenceLSTM"),
    ("CIRCULAR_BUFFER", "CircularBuffer"),
    ("TFLite_Detection_PostProcess", "DetectionPostprocess"),
];

/// The method of `MicroMutableOpResolver` that adds a builtin or a custom op.
pub(crate) fn resolver_method(op: &str) -> std::string::String {
    let capitalized = |word: &str| match word.split_at_checked(1) {
        Some((first, rest)) if word != "2d" => first.to_uppercase() + rest,
        _ => word.to_uppercase(),
    };
    let own = METHODS.iter().find(|&&(name, _)| name == op).map_or(op, |(_, method)| method);
    format!("Add{}", std::string::String::from_iter(own.trim_start_matches("Signal").split('_').map(capitalized)))
}

fn has_type(op: &str, dtype: DType) -> bool {
    let is_known = !matches!(dtype, F16 | BF16 | F64 | C64 | C128 | String);
    is_known && TYPES.iter().all(|(names, types)| !has(names, op) || types.contains(&dtype))
}

pub(super) fn takes(builtin: &Builtin, dtype: DType) -> bool {
    let op = builtin.name.trim_start_matches("tfl.");
    MICRO.builtins.is_some_and(|names| has(names, op)) && has_type(op, dtype)
}

pub(super) fn max_rank(builtin: &Builtin) -> usize {
    let op = builtin.name.trim_start_matches("tfl.");
    RANKS.iter().find(|(names, _)| has(names, op)).map_or(MAX_RANK, |&(_, rank)| rank)
}

impl Operator<'_> {
    pub(super) fn suits_micro(&self) -> Result<()> {
        self.is_static()?;
        let Some(builtin) = Builtin::named(self.graph[self.node].op.name()) else { return Ok(()) };
        for (dtype, ty) in self.activations() {
            let is_taken = match dtype {
                U8 => ty.quantization().is_none() || has("quantize dequantize reshape", self.name),
                I64 => !has("arg_max arg_min gather gather_nd dynamic_update_slice", self.name),
                _ => true,
            };
            ensure!(is_taken && has_type(if self.name == "cast" { "cast" } else { "" }, dtype), "{}", lack_of(dtype));
            ensure!(ty.dims().count() <= max_rank(builtin), "a tensor has a rank above {}", max_rank(builtin));
        }
        if let Some(dtype) = self.operand(builtin.data).filter(|ty| ty.quantization().is_none()).and_then(Type::dtype) {
            ensure!(has_type(self.name, dtype), "{}", lack_of(dtype));
        }
        let is_empty = self.activations().any(|(_, ty)| ty.dims().any(|size| size.as_const() == Some(0)));
        ensure!(!is_empty, "a tensor cannot be empty");
        let count = self.graph[self.node].operands().len();
        ensure!(self.name != "concatenation" || count <= MAX_JOINED, "it joins at most {MAX_JOINED} tensors");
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
}

fn lack_of(dtype: DType) -> std::string::String {
    format!("it has no kernel for {dtype}{}", if dtype == I64 { ", where int32 might do" } else { "" })
}
