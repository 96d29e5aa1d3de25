//! Constants, and ops that rearrange elements in a regular way.

use litemill_ir::recipes::indexing::{as_positions, clamped_slice};

use super::prelude::*;

/// A tensor of `rank` axes, of which `axes` are those of `x` and the rest have size 1.
pub fn placed<'b>(x: Val<'b>, axes: &[usize], rank: usize) -> Result<Val<'b>> {
    let order = Transpose { perm: axes.to_vec() }.inverse();
    let is_valid = axes.len() == x.rank()
        && order.is_sorted_by(|&a, &b| axes[a] < axes[b])
        && axes.iter().all(|&axis| axis < rank);
    ensure!(is_valid, "{axes:?} do not place the axes of {} among {rank}", x.ty());
    let size = |axis| axes.iter().position(|&own| own == axis).map_or(Dim::ONE, |own| x.dim(own));
    // A broadcast adds leading axes by itself.
    let first = axes.iter().copied().min().unwrap_or(rank);
    Ok(x.transpose(&order).reshape(&Vec::from_iter((first..rank).map(size))))
}

pub fn constant<'b>(n: &Node<'_, 'b>) -> Result<Val<'b>> {
    let dtype = n.declared(0)?.dtype().map_or_else(|| n.dtype(0), Ok)?;
    Ok(match n.attr("value")? {
        Attr::Tensor(value) => n.b.constant(value.cast(dtype)),
        Attr::Int(value, _) => n.b.scalar(dtype, value),
        Attr::Float(value, _) => n.b.scalar(dtype, value.0),
        Attr::Bool(value) => n.b.scalar(dtype, value),
        _ => bail!(Unknown: "its data was left out of the file; print the module with its large constants"),
    })
}

fn iota<'b>(n: &Node<'_, 'b>, shape: &[Dim]) -> Result<Val<'b>> {
    let axis = n.attr("iota_dimension")?;
    let size = shape.get(axis).ok_or_else(|| error!("{shape:?} has no axis {axis}"))?;
    Ok(n.b.iota(size, n.dtype(0)?).along(axis, shape.len()).broadcast(shape))
}

fn slice<'b>(x: Val<'b>, starts: &[Dim], limits: &[Dim], steps: &[usize]) -> Result<Val<'b>> {
    ensure!([starts.len(), limits.len(), steps.len()] == [x.rank(); 3], "it needs a range for each axis of {}", x.ty());
    ensure!(!steps.contains(&0), "a stride cannot be 0");
    let sizes = Vec::from_iter((0..x.rank()).map(|axis| (&limits[axis] - &starts[axis]).ceil_div(steps[axis])));
    Ok(x.strided_slice(starts, &sizes, steps))
}

/// Puts `value` before, after and between the elements of each axis.
pub fn pad<'b>(x: Val<'b>, value: Val<'b>, [low, high, interior]: [Vec<Dim>; 3]) -> Result<Val<'b>> {
    ensure!([low.len(), high.len(), interior.len()] == [x.rank(); 3], "it needs amounts for each axis of {}", x.ty());
    let spread = interior.iter().enumerate().fold(x, |x, (axis, gap)| x.spread_with(axis, gap + 1, value));
    Ok(spread.pad_or_crop(&Vec::from_iter(low.into_iter().zip(high).flat_map(<[Dim; 2]>::from)), value))
}

fn starts(indices: &[Val]) -> Vec<Dim> {
    indices.iter().map(|&index| as_positions(index).to_dim()).collect()
}

lifts!(match op {
    constant => |n, []| constant(n)?,
    constant_like => |n, [x]| constant(n)?.broadcast(&x.shape()),
    iota => |n, []| iota(n, &n.shape(0)?)?,
    dynamic_iota => |n, [shape]| iota(n, &shape.to_sizes())?,
    get_dimension_size => |n, [x]| n.b.dim(x.dim(n.attr("dimension")?)),
    set_dimension_size => |n, [x, size]| {
        let (axis, size) = (n.attr("dimension")?, size.to_sizes().pop().unwrap_or(Dim::Unknown));
        x.pad_axis(axis, 0, (&size - x.dim(axis)).larger(0), 0).narrow(axis, 0, size)
    },

    reshape => |n, [x]| match n.declared(0)?.dims().filter(|size| size.as_const().is_none()).count() {
        _ if n.is_vectorized() && n.shape(0)?.is_empty() => x,
        0 => x.reshape(&n.shape(0)?),
        _ => x.binary(
            Reshape,
            n.b.dims(&Vec::from_iter(n.declared(0)?.dims().map(|size| size.as_const().unwrap_or(-1).into())))
        ),
    },
    dynamic_reshape => |_, [x, shape]| x.reshape(&shape.to_sizes()),
    broadcast => |n, [x]| x.broadcast(&[&n.attr::<Vec<Dim>>("broadcast_sizes")?[..], &x.shape()].concat()),
    broadcast_in_dim => |n, [x]| {
        let (axes, declared) = (n.axes("broadcast_dimensions")?, n.declared(0)?);
        // A size that is only bounded is the operand's own.
        let size = |(axis, size): (usize, &Dim)| match axes.iter().position(|&own| own == axis) {
            Some(own) if size.as_const().is_none() => x.dim(own),
            _ => size.clone(),
        };
        match Vec::from_iter(declared.dims().enumerate().map(size)) {
            shape if shape.is_empty() => x,
            shape => placed(x, &axes, shape.len())?.broadcast(&shape),
        }
    },
    dynamic_broadcast_in_dim => |n, [x, shape]| {
        let shape = shape.to_sizes();
        placed(x, &n.axes("broadcast_dimensions")?, shape.len())?.broadcast(&shape)
    },
    transpose => |n, [x]| x.transpose(&n.axes("permutation")?),
    reverse => |n, [x]| x.reverse(&n.axes("dimensions")?),
    concatenate => |n, [ref parts @ ..]| n.b.concat(parts, n.attr("dimension")?),

    slice => |n, [x]| slice(
        x,
        &n.attr::<Vec<Dim>>("start_indices")?,
        &n.attr::<Vec<Dim>>("limit_indices")?,
        &n.axes("strides")?
    )?,
    real_dynamic_slice => |n, [x, starts, limits, strides]| match strides.is_constant() {
        true => {
            let steps = Vec::from_iter(strides.to_ints("the strides")?.into_iter().map(|step| step.max(0) as usize));
            slice(x, &starts.to_sizes(), &limits.to_sizes(), &steps)?
        }
        false => {
            let ranges = starts.to_sizes().into_iter().zip(limits.to_sizes()).zip(strides.to_sizes());
            ranges.enumerate().fold(x, |x, (axis, ((start, limit), step))| {
                x.gather(n.b.iota((limit - &start).ceil_div(&step), DType::I32) * step + start, axis)
            })
        }
    },
    dynamic_slice => |n, [x, ref indices @ ..]| clamped_slice(x, &starts(indices), &n.attr::<Vec<Dim>>("slice_sizes")?),
    dynamic_update_slice => |n, [x, update, ref indices @ ..]| {
        let clamp = |(axis, start): (usize, Dim)| start.smaller(x.dim(axis) - update.dim(axis)).larger(0);
        let wide = indices.iter().any(|index| as_positions(*index).dtype() == DType::I64);
        let starts = starts(indices).into_iter().enumerate().map(|pair| if wide { clamp(pair) } else { pair.1 });
        n.b.emit(UpdateSlice, &[x, update, n.b.dims(&Vec::from_iter(starts))])
    },
    pad => |n, [x, value]| pad(
        x,
        value,
        [n.attr("edge_padding_low")?, n.attr("edge_padding_high")?, n.attr("interior_padding")?]
    )?,
    dynamic_pad =>
        |_, [x, value, low, high, interior]| pad(x, value, [low.to_dims(), high.to_dims(), interior.to_sizes()])?,
});
