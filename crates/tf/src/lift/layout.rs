//! Reshaping, transposing, joining, splitting and padding.

use litemill_ir::recipes::complex::conjugate;

use super::convolution::{from_channels_last, to_channels_last};
use super::prelude::*;

fn permutation(x: Val, perm: Val) -> Result<Vec<usize>> {
    perm.to_ints("the permutation")?.into_iter().map(|index| x.axis(index)).collect()
}

fn squeeze<'b>(n: &Node<'_, 'b>, x: Val<'b>) -> Result<Val<'b>> {
    let shape = x.shape();
    let named =
        n.attr::<Vec<i64>>("squeeze_dims")?.into_iter().map(|index| x.axis(index)).collect::<Result<Vec<_>>>()?;
    let mut kept = Vec::new();
    for (axis, size) in shape.iter().enumerate() {
        match (named.contains(&axis), size.equals(1)) {
            (true, Some(false)) => bail!("axis {axis} of {shape:?} is not 1"),
            (false, None) if named.is_empty() => {
                bail!(Unknown: "the rank of its result depends on {shape:?}; give it axes, or use --input-shape")
            }
            (true, _) => (),
            (false, is_one) => kept.extend((!named.is_empty() || is_one == Some(false)).then(|| size.clone())),
        }
    }
    Ok(x.reshape(&kept))
}

fn split<'b>(x: Val<'b>, axis: usize, sizes: &[Dim]) -> Vec<Val<'b>> {
    (0..sizes.len()).map(|i| x.narrow(axis, sizes[..i].iter().sum::<Dim>(), &sizes[i])).collect()
}

/// A size of -1 takes what the others leave.
fn part_sizes(sizes: &[Dim], whole: &Dim) -> Result<Vec<Dim>> {
    let (open, missing) = (sizes.iter().filter(|size| size.bounds().1 < 0).count(), whole - sizes.iter().sum::<Dim>());
    ensure!(open <= 1, "more than one of the sizes {sizes:?} is negative");
    let parts = Vec::from_iter(sizes.iter().map(|size| size.wrap_index(&missing)));
    let fit = parts.iter().all(|part| part.bounds().1 >= 0) && whole.equals(parts.iter().sum::<Dim>()) != Some(false);
    ensure!(fit, "parts of the sizes {sizes:?} do not make an axis of size {whole}");
    Ok(parts)
}

fn concat<'b>(parts: &[Val<'b>], axis: Val<'b>) -> Result<Val<'b>> {
    let first = *parts.first().ok_or_else(|| error!("there is nothing to concatenate"))?;
    Ok(axis.builder().concat(parts, axis_of(first, axis)?))
}

/// With `skip` 1 the edge is not repeated.
pub fn mirror_pad<'b>(x: Val<'b>, amounts: &[Dim], skip: usize) -> Result<Val<'b>> {
    ensure!(amounts.len() == 2 * x.rank(), "padding {} takes two amounts for each axis", x.ty());
    Ok(amounts.chunks(2).enumerate().filter(|(_, pair)| pair != &[Dim::ZERO; 2]).fold(x, |x, (axis, pair)| {
        let before = x.narrow(axis, skip, &pair[0]).reverse(&[axis]);
        let after = x.narrow(axis, x.dim(axis) - skip - &pair[1], &pair[1]).reverse(&[axis]);
        x.builder().concat(&[before, x, after], axis)
    }))
}

/// `x` with all axes after the first made into one.
pub fn as_matrix(x: Val) -> Val {
    x.reshape(&[x.dim(0), x.shape().iter().skip(1).product()])
}

fn block_of(x: Val, block: Val) -> Result<Vec<usize>> {
    ensure!(
        (block.count() + 1).at_most(Dim::from(x.rank())) != Some(false),
        "{} has too few axes for the block",
        x.ty()
    );
    block
        .to_ints("the block shape")?
        .into_iter()
        .map(|size| size.try_into().map_err(|_| error!("a block cannot be {size}")))
        .collect()
}

fn roll<'b>(x: Val<'b>, shifts: Val<'b>, axes: Val<'b>) -> Result<Val<'b>> {
    axes.to_ints("the axes")?.into_iter().zip(shifts.to_dims()).try_fold(x, |x, (index, shift)| {
        let (axis, shape) = (x.axis(index)?, x.shape());
        let (size, moved) = (&shape[axis], shift.floor_mod(shape[axis].larger(1)));
        let parts = [x.narrow(axis, size - &moved, &moved), x.narrow(axis, 0, size - &moved)];
        Ok(x.builder().concat(&parts, axis).reshape(&shape))
    })
}

lifts!(match op {
    Reshape => |_, [x, shape]| x.binary(Reshape, shape),
    ExpandDims => |_, [x, axis]| x.expand(axis_of(x.expand(0), axis)?),
    Squeeze => |n, [x]| squeeze(n, x)?,
    BroadcastTo => |_, [x, shape]| x.broadcast(&shape.to_sizes()),
    Tile => |_, [x, times]| x.tile(&times.to_sizes()),
    Transpose => |_, [x, perm]| x.transpose(&permutation(x, perm)?),
    ConjugateTranspose => |_, [x, perm]| conjugate(x).transpose(&permutation(x, perm)?),
    ReverseV2 => |_, [x, axes]| x.reverse(&axes_of(x, axes)?),
    Reverse => |_, [x, flags]| {
        let flags = flags.cast(DType::I32).to_ints("the axes")?;
        x.reverse(&Vec::from_iter((0..flags.len()).filter(|&axis| flags[axis] != 0)))
    },
    Roll => |_, [x, shifts, axes]| roll(x, shifts, axes)?,

    ConcatV2 => |_, [ref parts @ .., axis]| concat(parts, axis)?,
    Concat => |_, [axis, ref parts @ ..]| concat(parts, axis)?,
    ParallelConcat => |n, [ref parts @ ..]| n.b.concat(parts, 0),
    Pack => |n, [first, ..]| n.b.stack(n.site.operands, first.expand(0).axis(n.attr("axis")?)?),
    Unpack => |n, [x]| {
        let axis = x.axis(n.attr("axis")?)?;
        ensure!(
            x.dim(axis).equals(n.result_count()) != Some(false),
            "{} does not have {} parts",
            x.ty(),
            n.result_count()
        );
        Vec::from_iter((0..n.result_count()).map(|index| x.pick(axis, index)))
    },
    Split => |n, [axis, x]| {
        let (axis, count) = (axis_of(x, axis)?, n.result_count());
        ensure!(
            x.dim(axis).floor_mod(count).equals(0) != Some(false),
            "{} does not split into {count} equal parts",
            x.ty()
        );
        split(x, axis, &vec![x.dim(axis).floor_div(count); count])
    },
    SplitV => |_, [x, sizes, axis]| {
        let axis = axis_of(x, axis)?;
        split(x, axis, &part_sizes(&sizes.to_dims(), &x.dim(axis))?)
    },

    Pad => |_, [x, amounts]| x.pad(&amounts.to_sizes(), 0),
    PadV2 => |_, [x, amounts, value]| x.pad(&amounts.to_sizes(), value),
    MirrorPad => |n, [x, amounts]| mirror_pad(x, &amounts.to_sizes(), n.is("mode", "REFLECT").into())?,

    SpaceToBatchND => |_, [x, block, padding]| x.binary(SpaceToBatch { block: block_of(x, block)? }, padding),
    BatchToSpaceND => |_, [x, block, crops]| x.binary(BatchToSpace { block: block_of(x, block)? }, crops),
    SpaceToBatch => |n, [x, padding]| x.binary(SpaceToBatch { block: vec![n.attr("block_size")?; 2] }, padding),
    BatchToSpace => |n, [x, crops]| {
        x.binary(BatchToSpace { block: vec![n.attr("block_size")?; 2] }, crops.reshape(&dims![2, 2]))
    },
    SpaceToDepth => |n, [x]| {
        let (x, k) = (to_channels_last(n, x)?, n.attr::<usize>("block_size")?);
        let [batch, height, width, depth] = x.dims()?;
        let (height, width) = (height.floor_div(k), width.floor_div(k));
        let moved = x.reshape(&dims![&batch * &height, k, &width, &depth * k]).transpose(&[0, 2, 1, 3]);
        from_channels_last(n, moved.reshape(&[batch, height, width, depth * k * k]))?
    },
    DepthToSpace => |n, [x]| {
        let (x, k) = (to_channels_last(n, x)?, n.attr::<usize>("block_size")?);
        let [batch, height, width, depth] = x.dims()?;
        let depth = depth.floor_div(k * k);
        let moved = x.reshape(&dims![&batch * &height, &width, k, &depth * k]).transpose(&[0, 2, 1, 3]);
        from_channels_last(n, moved.reshape(&[batch, height * k, width * k, depth]))?
    },
});
