//! Ops that XNNPACK, the delegate for CPUs, runs much faster in another form.

use litemill_ir::Op;

use super::prelude::*;

/// The largest window of its depthwise kernels. Beyond it, each channel is a convolution of its own, and 8 times slower.
const MAX_TAPS: usize = 25;

/// With more parts, their sums cost what is gained.
const MAX_PARTS: usize = 8;

pub(super) fn lower<'b>(s: &Site<'_, 'b>) -> Option<Val<'b>> {
    let &y = s.results.first().filter(|y| s.is_for_runtime() && y.ty().dtype() == Some(DType::F32))?;
    match (s.op, s.operands) {
        (Op::Clamp(_), &[x]) if x.has_one_use() => Some(s.again(&[with_bias(x)?])),
        _ => with_bias(y),
    }
}

fn with_bias(y: Val) -> Option<Val> {
    match y.of(Binary::Add) {
        Some([conv, bias]) if conv.has_one_use() && bias.is_constant() => wide_depthwise(conv, Some(bias)),
        _ => wide_depthwise(y, None),
    }
}

/// A depthwise convolution with a large window, as a sum of some that each take a few of its rows.
fn wide_depthwise<'b>(y: Val<'b>, bias: Option<Val<'b>>) -> Option<Val<'b>> {
    let (op, [x, filter]) = y.def::<Conv, 2>().filter(|(op, [_, filter])| op.groups > 1 && filter.is_constant())?;
    let [height, width, 1, channels] = filter.ty().static_shape()?[..] else { return None };
    let (rows, window) = (MAX_TAPS / width.max(1), &op.window);
    let applies = channels == op.groups && height * width > MAX_TAPS && rows > 0 && height <= rows * MAX_PARTS;
    // The rows in the middle, and then pairs of rows ever farther apart, each pad the image as the whole window does.
    let centred = Window { padding: Padding::Same, ..window.clone() }.all_amounts(&x.shape(), &filter.shape());
    let is_centred = centred == window.all_amounts(&x.shape(), &filter.shape()) && window.strides[0] == 1;
    (applies && is_centred && height % 2 == 1 && rows >= 2).then_some(())?;
    let part = |first: usize, count: usize, step: usize| {
        let dilations = vec![window.dilations[0] * step, window.dilations[1]];
        let taken = filter.strided_slice(&dims![first, 0, 0, 0], &filter.shape_with(0, count), &[step, 1, 1, 1]);
        x.binary(Conv { window: Window { dilations, padding: Padding::Same, ..window.clone() }, ..op }, taken)
    };
    let (middle, reach) = (height / 2, (rows - 1) / 2);
    let first = part(middle - reach, 2 * reach + 1, 1);
    let pairs = (reach + 1..=middle).map(|distance| part(middle - distance, 2, 2 * distance));
    Some(pairs.fold(bias.map_or(first, |bias| first + bias), |sum, pair| sum + pair))
}
