//! Dense layers, convolutions, pools and resizing.

use super::prelude::*;
use super::quantized::{dynamic, grid, layer, round};
use crate::dialect::is_from_file;

/// The window over the axes that have these letters in the names of the attributes.
fn window(n: &Node, letters: &str) -> Result<Window> {
    let dilation = |letter| {
        let name = format!("dilation_{letter}_factor");
        n.attrs.find(&name).map_or(Ok(1), |factor| factor.read(&name))
    };
    Ok(Window {
        strides: letters.chars().map(|letter| n.attr(&format!("stride_{letter}"))).collect::<Result<_>>()?,
        dilations: letters.chars().map(dilation).collect::<Result<_>>()?,
        padding: if n.is("padding", "SAME") { Padding::Same } else { Padding::none(letters.len()) },
    })
}

/// `x` as a hybrid kernel for products sees it.
fn by_rows<'b>(n: &Node<'_, 'b>, x: Val<'b>, weights: usize) -> Result<Val<'b>> {
    dynamic(n, x, weights, &[x.axis(-1)?], n.flag("asymmetric_quantize_inputs"))
}

/// `x` times the transpose of the matrix that is an operand.
pub fn dense<'b>(n: &Node<'_, 'b>, x: Val<'b>, weights: usize) -> Result<Val<'b>> {
    Ok(by_rows(n, x, weights)?.matmul(n.operands[weights].transpose(&[1, 0])))
}

fn fully_connected<'b>(n: &Node<'_, 'b>, weights: Val<'b>) -> Result<Val<'b>> {
    ensure!(n.is("weights_format", "DEFAULT"), Unsupported: "shuffled weights are not supported");
    let [_, depth] = weights.dims()?;
    // Text may say with the type of the result alone that the axes stay. In a file, that type may be stale.
    let declared = n.declared()?.shape().filter(|_| !is_from_file(n.site.module())).map(|shape| shape.len());
    n.fused(layer(n, [0, 1, 2], |x, weights| {
        let has_rows =
            x.shape().last() == Some(&depth) && (x.rank() == 2 || x.rank() > 2 && Some(x.rank()) == declared);
        let is_kept = n.flag("keep_num_dims") || has_rows;
        let x = if is_kept { x } else { x.reshape(&dims![x.count().floor_div(depth.larger(1)), &depth]) };
        Ok(by_rows(n, x, 1)?.matmul(weights.transpose(&[1, 0])))
    })?)
}

/// `arrange` puts the filter in the layout of the core.
fn conv<'b>(n: &Node<'_, 'b>, letters: &str, arrange: impl Fn(Val<'b>) -> Result<Val<'b>>) -> Result<Val<'b>> {
    let is_asymmetric = grid(n, 1).is_some_and(|own| own.axis.is_some());
    n.fused(layer(n, [0, 1, 2], |x, filter| {
        let (filter, x) = (arrange(filter)?, dynamic(n, x, 1, &[1, 2, 3], is_asymmetric)?);
        let groups = x.dim(x.axis(-1)?).floor_div(filter.dim(filter.axis(-2)?).larger(1)).as_size();
        let stated = || filter.dim(3).floor_div(n.attr::<usize>("depth_multiplier").ok()?.max(1)).as_size();
        Ok(x.binary(Conv { window: window(n, letters)?, groups: groups.or_else(stated).unwrap_or(1) }, filter))
    })?)
}

fn conv_transpose<'b>(n: &Node<'_, 'b>, shape: Val<'b>, letters: &str, perm: &[usize]) -> Result<Val<'b>> {
    n.fused(layer(n, [2, 1, 3], |x, filter| {
        let (op, x) = (ConvTranspose { window: window(n, letters)?, groups: 1 }, dynamic(n, x, 1, &[1, 2, 3], true)?);
        Ok(n.b.emit(op, &[x, filter.transpose(perm), shape]))
    })?)
}

fn pool<'b>(n: &Node, kind: Reduction, x: Val<'b>) -> Result<Val<'b>> {
    Ok(x.apply(Pool { kind, sizes: vec![n.attr("filter_height")?, n.attr("filter_width")?], window: window(n, "hw")? }))
}

/// The kernel rounds the mean of the stored integers. Halves are common, and must not be lost to float32.
fn average_pool<'b>(n: &Node<'_, 'b>, x: Val<'b>) -> Result<Val<'b>> {
    let Some(grid) = n.declared()?.quantization().filter(|_| n.purpose == Purpose::Run) else {
        return pool(n, Reduction::Mean, x);
    };
    let mean = pool(n, Reduction::Mean, n.site.operands[0].cast(DType::F32))?;
    Ok(round(mean * (1.0 + 3e-7)).cast(grid.storage).dequantize(grid))
}

fn resize<'b>(n: &Node, x: Val<'b>, size: Val<'b>, nearest: bool) -> Val<'b> {
    x.binary(
        Resize { nearest, align_corners: n.flag("align_corners"), half_pixel_centers: n.flag("half_pixel_centers") },
        size.flatten(),
    )
}

lifts!(match op {
    fully_connected => |n, [_, weights, ..]| fully_connected(n, weights)?,
    batch_matmul => |n, [a, b]| {
        let op = MatMul { transpose_a: n.flag("adj_x"), transpose_b: n.flag("adj_y") };
        let depth = a.axis(if op.transpose_a { -2 } else { -1 })?;
        dynamic(n, a, 1, &[depth], n.flag("asymmetric_quantize_inputs"))?.binary(op, b)
    },
    conv_2d => |n, [_, _, ..]| conv(n, "hw", |filter| Ok(filter.transpose(&[1, 2, 3, 0])))?,
    depthwise_conv_2d => |n, [_, _, ..]| conv(n, "hw", |filter| {
        let [_, height, width, outputs] = filter.dims()?;
        Ok(filter.reshape(&dims![height, width, 1, outputs]))
    })?,
    conv_3d => |n, [_, _, ..]| conv(n, "dhw", Ok)?,
    transpose_conv => |n, [shape, _, _, ..]| conv_transpose(n, shape, "hw", &[1, 2, 0, 3])?,
    conv_3d_transpose => |n, [shape, _, _, ..]| conv_transpose(n, shape, "dhw", &[0, 1, 2, 3, 4])?,

    average_pool_2d => |n, [x]| n.fused(average_pool(n, x)?)?,
    max_pool_2d => |n, [x]| n.fused(pool(n, Reduction::Max, x)?)?,
    l2_pool_2d => |n, [x]| n.fused(pool(n, Reduction::Mean, x.square())?.sqrt())?,
    resize_bilinear => |n, [x, size]| resize(n, x, size, false),
    resize_nearest_neighbor => |n, [x, size]| resize(n, x, size, true),
});
