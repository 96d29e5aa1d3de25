//! Convolutions and pools, in any data format.

use smol_str::SmolStr;

use super::prelude::*;

fn is_channels_first(n: &Node) -> Result<bool> {
    match n.attr_or("data_format", SmolStr::from("NHWC"))?.as_str() {
        "NCHW" | "NCDHW" | "CHANNELS_FIRST" => Ok(true),
        "NHWC" | "NDHWC" | "CHANNELS_LAST" => Ok(false),
        other => bail!(Unsupported: "the data format {other} is not supported"),
    }
}

pub fn channel_axis(n: &Node, x: Val) -> Result<usize> {
    x.axis(if is_channels_first(n)? { 1 } else { -1 })
}

pub fn to_channels_last<'b>(n: &Node, x: Val<'b>) -> Result<Val<'b>> {
    Ok(x.move_axis(channel_axis(n, x)?, x.axis(-1)?))
}

pub fn from_channels_last<'b>(n: &Node, x: Val<'b>) -> Result<Val<'b>> {
    Ok(x.move_axis(x.axis(-1)?, channel_axis(n, x)?))
}

/// Puts one item for each axis of the node's data in the order of [`to_channels_last`].
pub fn reorder<T>(n: &Node, mut items: Vec<T>) -> Result<Vec<T>> {
    if is_channels_first(n)? && items.len() > 1 {
        items[1..].rotate_left(1);
    }
    Ok(items)
}

/// Takes the spatial items of a list, whose items for the batch and the channels must be `neutral`.
pub fn spatial<T: PartialEq + Clone + std::fmt::Debug>(
    n: &Node,
    what: &str,
    items: Vec<T>,
    neutral: T,
) -> Result<Vec<T>> {
    match &reorder(n, items.clone())?[..] {
        [batch, spatial @ .., channels] if *batch == neutral && *channels == neutral => Ok(spatial.to_vec()),
        _ => bail!(Unsupported: "the {what} {items:?} must leave the batch and the channels alone"),
    }
}

/// The window that a node's attributes describe, with these strides.
pub fn window(n: &Node, strides: Vec<usize>) -> Result<Window> {
    let given = [n.attr_or("dilations", Vec::new())?, n.attr_or("rates", Vec::new())?].concat();
    ensure!(!strides.contains(&0) && !given.contains(&0), "the strides {strides:?} or dilations {given:?} include 0");
    let strides = spatial(n, "strides", strides, 1)?;
    let dilations = if given.is_empty() { vec![1; strides.len()] } else { spatial(n, "dilations", given, 1)? };
    let padding = match n.attr::<SmolStr>("padding")?.as_str() {
        "SAME" => Padding::Same,
        "VALID" => Padding::none(strides.len()),
        "EXPLICIT" => {
            let pairs = n.attr::<Vec<usize>>("explicit_paddings")?.as_chunks().0.to_vec();
            Padding::Explicit(spatial(n, "paddings", pairs, [0, 0])?)
        }
        other => bail!(Unsupported: "the padding {other} is not supported"),
    };
    Ok(Window { strides, dilations, padding })
}

/// How many groups make a filter fit `channels`. If they are not known, the filter decides.
pub fn groups(channels: &Dim, filter: Val) -> Result<usize> {
    let per_group = filter.dim(filter.axis(-2)?);
    Ok(channels.as_const().and_then(|_| channels.floor_div(per_group).as_size()).unwrap_or(1).max(1))
}

fn conv<'b>(n: &Node, x: Val<'b>, filter: Val<'b>) -> Result<Val<'b>> {
    let x = to_channels_last(n, x)?;
    let op = Conv { window: window(n, n.attr("strides")?)?, groups: groups(&x.dim(x.axis(-1)?), filter)? };
    from_channels_last(n, x.binary(op, filter))
}

/// A depthwise filter as the filter of a convolution, and its number of groups.
pub fn depthwise_filter(filter: Val<'_>) -> Result<(Val<'_>, usize)> {
    let [height, width, channels, multiplier] = filter.dims()?;
    let groups = channels.as_size().ok_or_else(|| error!(Unknown: "the channels of the filter must be known"))?;
    Ok((filter.reshape(&dims![height, width, 1, channels * multiplier]), groups))
}

/// The gradient of a convolution's input, which is the transposed convolution.
fn input_gradient<'b>(n: &Node, shape: Val<'b>, filter: Val<'b>, groups: Option<usize>, y: Val<'b>) -> Result<Val<'b>> {
    let (b, y, window) = (y.builder(), to_channels_last(n, y)?, window(n, n.attr("strides")?)?);
    let shape = match shape.to_sizes() {
        spatial if spatial.len() == window.rank() => {
            [vec![y.dim(0)], spatial, vec![filter.dim(filter.axis(-2)?) * groups.unwrap_or(1)]].concat()
        }
        whole => reorder(n, whole)?,
    };
    let groups = groups.map_or_else(|| self::groups(shape.last().unwrap_or(&Dim::Unknown), filter), Ok)?;
    from_channels_last(n, b.emit(ConvTranspose { window, groups }, &[y, filter, b.dims(&shape)]))
}

fn pool<'b>(n: &Node, kind: Reduction, x: Val<'b>, sizes: Vec<usize>, strides: Vec<usize>) -> Result<Val<'b>> {
    let x = to_channels_last(n, x)?;
    let pooled = match (&reorder(n, sizes.clone())?[..], x.dims()) {
        (&[1, 1, 1, depth @ (2..)], Ok([batch, height, width, channels]))
            if kind == Reduction::Max && sizes == strides =>
        {
            x.reshape(&dims![batch, height, width, channels.floor_div(depth), depth]).reduce(kind, &[4], false)
        }
        _ => x.apply(Pool { kind, sizes: spatial(n, "window sizes", sizes, 1)?, window: window(n, strides)? }),
    };
    from_channels_last(n, pooled)
}

pub fn counts(values: Val, what: &str) -> Result<Vec<usize>> {
    values
        .to_ints(what)?
        .into_iter()
        .map(|value| Ok(u16::try_from(value).map_err(|_| error!("{what} cannot be {value}"))?.into()))
        .collect()
}

lifts!(match op {
    Conv2D | Conv3D => |n, [x, filter]| conv(n, x, filter)?,
    Conv => |n, [x, filter]| {
        let (shape, batch) = (x.shape(), n.attr::<usize>("batch_dims")?.min(x.rank()));
        let y = conv(n, x.reshape(&[&[shape[..batch].iter().product()], &shape[batch..]].concat()), filter)?;
        y.reshape(&[&shape[..batch], y.shape().get(1..).unwrap_or_default()].concat())
    },
    DepthwiseConv2dNative => |n, [x, filter]| {
        let ((filter, groups), window) = (depthwise_filter(filter)?, window(n, n.attr("strides")?)?);
        from_channels_last(n, to_channels_last(n, x)?.binary(Conv { window, groups }, filter))?
    },
    Conv2DBackpropInput | Conv3DBackpropInputV2 => |n, [shape, filter, y]| input_gradient(n, shape, filter, None, y)?,
    DepthwiseConv2dNativeBackpropInput => |n, [shape, filter, y]| {
        let (filter, groups) = depthwise_filter(filter)?;
        input_gradient(n, shape, filter, Some(groups), y)?
    },

    MaxPool | MaxPool3D => |n, [x]| pool(n, Reduction::Max, x, n.attr("ksize")?, n.attr("strides")?)?,
    MaxPoolV2 => |n, [x, sizes, strides]| {
        pool(n, Reduction::Max, x, counts(sizes, "the window sizes")?, counts(strides, "the strides")?)?
    },
    AvgPool | AvgPool3D => |n, [x]| pool(n, Reduction::Mean, x, n.attr("ksize")?, n.attr("strides")?)?,
});
