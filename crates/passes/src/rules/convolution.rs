//! Folds padding and dilation, which TensorFlow writes as ops of their own, into convolutions.

use super::prelude::*;

fn sizes(dims: &[Dim]) -> Option<Vec<[usize; 2]>> {
    dims.chunks(2).map(|pair| Some([pair[0].as_size()?, pair[1].as_size()?])).collect()
}

/// `conv(pad(x, 0)) → conv(x)` with more padding.
pub fn pad_into_conv(y: Val) -> Option<Val> {
    let (mut op, [padded, filter]) = y.def::<Conv, 2>()?;
    let [x, _, amounts] = padded.of(Pad).filter(|[_, value, _]| value.splat() == Some(0.0))?;
    let [[0, 0], ref more @ .., [0, 0]] = sizes(&amounts.known()?)?[..] else { return None };
    let Padding::Explicit(own) = &mut op.window.padding else { return None };
    own.iter_mut().flatten().zip(more.iter().flatten()).for_each(|(own, more)| *own += more);
    Some(x.binary(op, filter))
}

/// `batch_to_space(conv(space_to_batch(x))) → conv(x)` with dilation. A 1-D convolution has an axis added around it.
pub fn dilated_conv(y: Val) -> Option<Val> {
    let (BatchToSpace { mut block }, [outer, crops]) = y.def()?;
    let without_height = |tall: Val, flat: Val| {
        tall.rank() == 4 && tall.dim(1) == Dim::ONE && *flat.shape() == [0, 2, 3].map(|i| tall.dim(i))
    };
    let convolved = outer.of(Reshape).map_or(outer, |[tall, _]| if without_height(tall, outer) { tall } else { outer });
    let (mut op, [inner, filter]) = convolved.def::<Conv, 2>()?;
    let dealt = if convolved == outer {
        inner
    } else {
        inner.of(Reshape).filter(|&[flat, _]| without_height(inner, flat)).map(|[flat, _]| flat)?
    };
    let (_, [x, padding]) = dealt.def::<SpaceToBatch, 2>().filter(|(op, _)| op.block == block)?;

    let net = Vec::from_iter(padding.known()?.iter().zip(crops.known()?).map(|(padding, crop)| padding - crop));
    let mut amounts = sizes(&net)?;
    if convolved != outer {
        block.insert(0, 1);
        amounts.insert(0, [0, 0]);
    }
    let is_plain =
        op.window.padding.is_none() && !op.window.is_dilated() && op.window.strides.iter().all(|&stride| stride == 1);
    op.window =
        Some(Window { dilations: block, padding: Padding::Explicit(amounts), ..op.window }).filter(|_| is_plain)?;
    Some(if convolved == outer { x.binary(op, filter) } else { x.expand(1).binary(op, filter).squeeze(1) })
}
