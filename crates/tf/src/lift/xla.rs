//! XLA's general convolution and gather, as older exports from JAX have them.

use litemill_ir::Attr;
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
    ensure!(n.attr_or("batch_group_count", 1)? == 1, "groups of the batch are not supported");
    let (axes, dtype): (ConvolutionAxes, _) = (axes(n)?, n.dtype(0)?);
    let mut x = x.cast(dtype).transpose(&order(&[&[axes.input_batch], &axes.input_spatial, &[axes.input_feature]]));
    let filter =
        filter.cast(dtype).transpose(&order(&[&axes.kernel_spatial, &[axes.kernel_input, axes.kernel_output]]));
    let (padding, mut amounts) = (padding.to_ints("the padding")?, Vec::new());
    for ((axis, step), &[before, after]) in (1..).zip(counts(spacing, "the dilations")?).zip(padding.as_chunks().0) {
        // Negative padding crops.
        let (spread, [first, last]) = (x.spread(axis, step), [before, after].map(|amount| -&Dim::from(amount.min(0))));
        x = spread.narrow(axis, &first, spread.dim(axis) - &first - last);
        amounts.push([before, after].map(|amount| amount.clamp(0, litemill_ir::MAX_SIZE) as usize));
    }
    let (strides, dilations) = (counts(strides, "the strides")?, counts(dilations, "the dilations")?);
    let window = Window { strides, dilations, padding: Padding::Explicit(amounts) };
    let y = x.binary(Conv { window, groups: counts(groups, "the groups")?.pop().unwrap_or(1) }, filter);
    Ok(y.transpose(
        &Transpose { perm: order(&[&[axes.output_batch], &axes.output_spatial, &[axes.output_feature]]) }.inverse(),
    ))
}

fn gather<'b>(n: &Node, x: Val<'b>, starts: Val<'b>, sizes: &[Dim]) -> Result<Val<'b>> {
    let (b, axes, shape): (_, GatherAxes, _) = (x.builder(), axes(n)?, x.shape());
    ensure!(
        axes.batching.is_empty() && sizes.len() == shape.len(),
        "it needs a size for each axis, and no batching axes"
    );
    let vector = axes.index_vector as usize;
    let starts = if vector == starts.rank() { starts.expand(vector) } else { starts }.cast(DType::I32);

    // The row-major position of each element, with the axes of the batch first and then those of the slice.
    let stride = |axis: usize| shape.iter().skip(axis + 1).product::<Dim>();
    let mut positions = starts.narrow(vector, 0, 0).sum(&[vector]);
    for (index, axis) in order(&[&axes.start_index_map]).into_iter().enumerate() {
        let room = x.dim(axis) - sizes.get(axis).unwrap_or(&Dim::ZERO);
        positions = positions + starts.pick(vector, index).minimum(room).maximum(0) * stride(axis);
    }
    for axis in (0..shape.len()).filter(|&axis| !axes.collapsed.contains(&(axis as u32))) {
        positions = positions.expand(positions.rank()) + b.iota(&sizes[axis], DType::I32) * stride(axis);
    }
    let batch = Vec::from_iter((0..positions.rank() as u32).filter(|axis| !axes.offsets.contains(axis)));
    Ok(x.flatten().gather(positions, 0).transpose(&Transpose { perm: order(&[&batch, &axes.offsets]) }.inverse()))
}

lifts!(match op {
    XlaConv | XlaConvV2 => |n, [x, filter, strides, padding, spacing, dilations, groups]| {
        conv(n, [x, filter, strides, padding, spacing, dilations, groups])?
    },
    XlaGather => |n, [x, starts, sizes]| gather(n, x, starts, &sizes.to_sizes())?,
    XlaDynamicSlice => |_, [x, starts, sizes]| {
        let (shape, sizes) = (x.shape(), sizes.to_sizes());
        let room = shape.iter().zip(&sizes).map(|(whole, size)| whole - size);
        let starts =
            Vec::from_iter(starts.to_dims().iter().zip(room).map(|(start, room)| start.smaller(room).larger(0)));
        x.slice(&starts, &sizes)
    },
    XlaDynamicUpdateSlice => |n, [x, update, starts]| n.b.emit(UpdateSlice, &[x, update, starts]),
});
