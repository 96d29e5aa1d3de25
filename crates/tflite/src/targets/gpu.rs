//! What the GPU takes.

use litemill_ir::{Attr, Result, bail, ensure};
use litemill_tensor::DType::{Bool, F16, F32, I8, I32, U8};

use super::{Kernels, Operator, has};

pub(super) const GPU: Kernels = Kernels {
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

/// The ops around which the GPU holds int32 and bool.
const GPU_INTEGERS: &str =
    "cast equal gather greater greater_equal less less_equal logical_and not_equal one_hot select select_v2";
const GPU_MAX_RANK: usize = 4;

impl Operator<'_> {
    pub(super) fn suits_gpu(&self) -> Result<()> {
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
}
