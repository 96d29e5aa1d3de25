//! XLA's general convolution and gather, as older exports from JAX have them.

use litemill_ir::recipes::convolution::Convolution;
use litemill_ir::recipes::indexing::{Windows, clamped_slice};
use litemill_ir::{Attr, Type};
use prost::Message;

use super::convolution::counts;
use super::prelude::*;
use crate::read::{ConvolutionAxes, GatherAxes};

fn axes<M: Message + Default>(n: &Node) -> Result<M> {
    let Attr::String(bytes) = n.attr("dimension_numbers")? else { bail!("the dimension numbers are not a string") };
    M::decode(bytes).map_err(|_| error!("the dimension numbers are damaged"))
}

fn order(groups: &[&[u32]]) -> Vec<usize> {
    groups.concat().into_iter().map(|axis| axis as usize).collect()
}

fn conv<'b>(n: &Node, [x, filter, strides, padding, spacing, dilations, groups]: [Val<'b>; 7]) -> Result<Val<'b>> {
    let (axes, dtype): (ConvolutionAxes, _) = (axes(n)?, n.dtype(0)?);
    let convolution = Convolution {
        input: order(&[&[axes.input_batch], &axes.input_spatial, &[axes.input_feature]]),
        filter: order(&[&axes.kernel_spatial, &[axes.kernel_input, axes.kernel_output]]),
        output: order(&[&[axes.output_batch], &axes.output_spatial, &[axes.output_feature]]),
        strides: counts(strides, "the strides")?,
        padding: padding.to_dims(),
        spacing: counts(spacing, "the dilations")?,
        dilations: counts(dilations, "the dilations")?,
        groups: counts(groups, "the groups")?.pop().unwrap_or(1),
        batch_groups: n.attr_or("batch_group_count", 1)?,
    };
    convolution.apply(x.cast(dtype), filter.cast(dtype))
}

fn gather<'b>(n: &Node, x: Val<'b>, starts: Val<'b>, sizes: &[Dim]) -> Result<Val<'b>> {
    let axes: GatherAxes = axes(n)?;
    ensure!(axes.batching.is_empty(), Unsupported: "batching axes are not supported");
    let windows = Windows {
        offsets: order(&[&axes.offsets]),
        collapsed: order(&[&axes.collapsed]),
        indexed: order(&[&axes.start_index_map]),
        vector: axes.index_vector as usize,
        ..Windows::default()
    };
    windows.gather(x, starts, sizes)
}

/// `x` is promised to be no larger than `bounds`.
fn bounded<'b>(n: &Node<'_, 'b>, x: Val<'b>, bounds: Val<'b>) -> Result<Val<'b>> {
    if !n.state.is_for_types {
        return Ok(x);
    }
    let promised = Type::tensor(x.dtype(), bounds.to_ints("the bounds")?.into_iter().map(Dim::up_to));
    Ok(n.b.unknown(
        promised.meet(&x.ty()).ok_or_else(|| error!("{} cannot have {} bounds", x.ty(), promised.dims().count()))?,
    ))
}

lifts!(match op {
    SetStaticDimensionBounds => |n, [x, bounds]| bounded(n, x, bounds)?,
    XlaSetDynamicDimensionSize => |_, [x, axis, size]| {
        let axis = axis_of(x, axis)?;
        x.narrow(axis, 0, as_size(size).smaller(x.dim(axis)))
    },
    XlaConv | XlaConvV2 => |n, [x, filter, strides, padding, spacing, dilations, groups]| {
        conv(n, [x, filter, strides, padding, spacing, dilations, groups])?
    },
    XlaGather => |n, [x, starts, sizes]| gather(n, x, starts, &sizes.to_sizes())?,
    XlaDynamicSlice => |_, [x, starts, sizes]| clamped_slice(x, &starts.to_dims(), &sizes.to_sizes()),
    XlaDynamicUpdateSlice => |n, [x, update, starts]| n.b.emit(UpdateSlice, &[x, update, starts]),
});
