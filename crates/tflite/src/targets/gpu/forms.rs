//! The options and shapes that single kernels of the GPU decline or get wrong.

use litemill_ir::{Attr, Result, Type, bail, ensure};
use litemill_tensor::Tensor;

use super::{Input, is_branch};
use crate::targets::{Operator, has};

/// How many channels it packs into one vector.
pub(super) const LANES: usize = 4;

/// Whether a grouped convolution, with so many channels in each group, keeps its groups apart.
pub fn fills_channel_groups(inputs: usize, outputs: usize) -> bool {
    inputs.is_multiple_of(LANES) && outputs.is_multiple_of(LANES)
}

/// Whether an axis is the channels, and leaves some of their last vector unused.
pub fn has_spare_lanes(ty: &Type, axis: usize) -> bool {
    let last = ty.dims().enumerate().skip(1).last();
    last.is_some_and(|(own, size)| own == axis && size.as_size().is_some_and(|size| !size.is_multiple_of(LANES)))
}

/// Whether a depthwise convolution can make several channels of each.
pub fn can_multiply_channels(filter_area: usize, is_constant: bool) -> bool {
    filter_area > 1 && is_constant
}

/// Whether an axis of a transposed convolution has the one size that the kernel expects.
pub fn is_whole_upsampling(input: usize, output: usize, filter: usize, stride: usize, is_padded: bool) -> bool {
    let overhang = if is_padded { 0 } else { filter.saturating_sub(stride) };
    // It pads as a convolution of the input would, not of the output.
    let is_centered = !is_padded || input.is_multiple_of(stride);
    is_centered && output == input.saturating_mul(stride).saturating_add(overhang)
}

impl Operator<'_> {
    /// The sizes of an operand, if it has so many.
    fn sizes<const N: usize>(&self, position: usize) -> Option<[usize; N]> {
        self.input(position)?.shape.try_into().ok()
    }

    pub(super) fn result_sizes(&self) -> Vec<usize> {
        let result = self.graph[self.node].results().first().and_then(|&y| Input::new(&self.graph[y].ty, false));
        result.map_or_else(Vec::new, |result| result.shape)
    }

    /// The elements of an operand that is constant.
    fn integers(&self, position: usize) -> Vec<i64> {
        let source = self.graph[self.node].operands().get(position).and_then(|&operand| self.graph[operand].node());
        let value = source.and_then(|node| self.graph[node].op.attrs().get::<Tensor>("value").ok());
        value.filter(|value| value.dtype().is_index()).map_or_else(Vec::new, |value| value.values().to_vec())
    }

    fn is_set(&self, name: &str) -> bool {
        self.attrs.get(name).unwrap_or(false) || self.attrs.get(name).unwrap_or(0) != 0
    }

    pub(super) fn says(&self, name: &str, word: &'static str) -> bool {
        self.attrs.find(name) == Some(&Attr::String(word.into()))
    }

    pub(super) fn suits_gpu_layer(&self) -> Result<()> {
        let shape = |position: usize| self.input(position).map_or_else(Vec::new, |input| input.shape);
        match self.name {
            "fully_connected" | "batch_matmul" | "conv_2d" | "depthwise_conv_2d" | "dynamic_update_slice"
                if self.is_constant_at(0) =>
            {
                bail!("its input cannot be constant")
            }
            "transpose_conv" if self.is_constant_at(2) => bail!("its input cannot be constant"),
            "fully_connected" | "softmax" if shape(0).len() < 2 => bail!("it would take a vector for a batch"),
            "fully_connected" if shape(0).last() != shape(1).last() => bail!("it would not flatten its input rightly"),
            "batch_matmul" if !(self.is_constant_at(1) && shape(1).len() == 2) => {
                let [a, b] = [0, 1].map(shape);
                ensure!(a.iter().rev().skip(2).eq(b.iter().rev().skip(2)), "it would not broadcast the batch rightly");
            }
            "conv_2d"
                if let (Some([.., channels]), Some([outputs, _, _, inputs])) = (self.sizes::<4>(0), self.sizes(1)) =>
            {
                let groups = channels.checked_div(inputs).unwrap_or(1);
                let is_right = groups <= 1 || fills_channel_groups(inputs, outputs / groups);
                ensure!(is_right, "the channels of a group must be a multiple of {LANES}");
            }
            "depthwise_conv_2d" if let Some([_, height, width, outputs]) = self.sizes(1) => {
                let can_multiply = can_multiply_channels(height.saturating_mul(width), self.is_constant_at(1));
                let is_right = can_multiply || shape(0).last() == Some(&outputs);
                ensure!(is_right, "a filter that multiplies the channels must be constant, and larger than 1 by 1");
            }
            "transpose_conv" if let (Some(filter), Some(x)) = (self.sizes::<4>(1), self.sizes::<4>(2)) => {
                let is_activated =
                    ["RELU", "RELU6", "RELU_N1_TO_1"].iter().any(|own| self.says("fused_activation_function", own));
                ensure!(!is_activated, "it cannot apply an activation");
                for ((axis, stride), &size) in
                    (1..).zip(["stride_h", "stride_w"]).zip(self.result_sizes().iter().skip(1))
                {
                    let (stride, is_padded) = (self.attrs.get(stride)?, self.says("padding", "SAME"));
                    let is_right = is_whole_upsampling(x[axis], size, filter[axis], stride, is_padded);
                    ensure!(is_right, "it would not upsample {} to {size} rightly", x[axis]);
                }
            }
            "softmax" if self.attrs.get::<f64>("beta").is_ok_and(|beta| beta != 1.0) => bail!("its beta must be 1"),
            "leaky_relu" if self.attrs.get::<f64>("alpha").is_ok_and(|alpha| !(0.0..=1.0).contains(&alpha)) => {
                bail!("its slope must be between 0 and 1")
            }
            "add_n" if self.operand(2).is_some() => bail!("it can add only two tensors"),
            _ if self.is_set("align_corners") && self.is_set("half_pixel_centers") => {
                bail!("it cannot both align corners and use half-pixel centers")
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn suits_gpu_axes(&self) -> Result<()> {
        let rank = |position: usize| self.operand(position).map_or(0, |ty| ty.dims().count());
        let has_axis =
            |axis: usize| self.integers(1).iter().any(|&own| [own, own + rank(0) as i64].contains(&(axis as i64)));
        let settings = 1..self.graph[self.node].operands().len();
        let is_fixed = "arg_max cumsum mean mirror_pad pad padv2 reduce_all reduce_any reduce_max reduce_min \
            reduce_prod reverse_v2 slice strided_slice sum tile transpose";
        match self.name {
            name if has(is_fixed, name) && !settings.into_iter().all(|position| self.is_constant_at(position)) => {
                bail!("only its first operand may be computed")
            }
            "strided_slice"
                if ["ellipsis_mask", "new_axis_mask", "shrink_axis_mask"].iter().any(|mask| self.is_set(mask)) =>
            {
                bail!("it cannot add or drop axes")
            }
            "strided_slice" if self.integers(3).iter().any(|&step| step < 0) => bail!("it cannot step backwards"),
            "pad" | "padv2" if rank(0) < 3 || self.integers(1).iter().take(2).any(|&amount| amount != 0) => {
                bail!("it pads only tensors of rank 3 or 4, and not their first axis")
            }
            "mirror_pad" if self.says("mode", "SYMMETRIC") => bail!("its mode must be REFLECT"),
            "reverse_v2" if rank(0) > 1 && has_axis(rank(0) - 1) => bail!("it would not reverse the last axis rightly"),
            "arg_max"
                if (0..rank(0)).any(|i| has_axis(i) && self.operand(0).is_some_and(|x| has_spare_lanes(x, i))) =>
            {
                bail!("it may choose an index past the last channel")
            }
            "cumsum" if has_axis(0) || self.is_set("exclusive") || self.is_set("reverse") => {
                bail!("it sums only forwards, inclusively, and not along the first axis")
            }
            "gather" if rank(1) != 1 || self.is_set("batch_dims") => bail!("its indices must be one vector"),
            "select_v2" if !(1..3).filter_map(|i| self.input(i)).all(|x| is_branch(&x, &self.result_sizes())) => {
                bail!("only its condition may broadcast")
            }
            _ => Ok(()),
        }
    }
}
