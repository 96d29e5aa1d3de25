//! What LiteRT for microcontrollers takes.

use litemill_ir::{Result, Type, ensure};
use litemill_tensor::DType::{self, BF16, C64, C128, F16, F32, F64, I64, U8};

use super::{Kernels, Operator, has};

/// Those that the interpreter in the Python package `tflite-micro` finds.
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

impl Operator<'_> {
    pub(super) fn suits_micro(&self) -> Result<()> {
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
}
