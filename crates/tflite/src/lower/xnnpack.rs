//! Ops that XNNPACK, the delegate for CPUs, runs much faster in another form.

use litemill_ir::Op;

use super::prelude::*;

/// The windows of its depthwise kernels. Beyond them, each channel is a convolution of its own, and 8 times slower.
const KERNEL_TAPS: [usize; 2] = [9, 25];

/// What adding a part costs, in taps.
const SUM_TAPS: usize = 4;

/// A larger window has so many parts that little is gained.
const MAX_SIDE: usize = 15;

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

/// Evenly spaced positions in a window that are symmetric about its middle, so that they pad an image as it does.
#[derive(Clone, Copy)]
struct Taps {
    count: usize,
    step: usize,
}

impl Taps {
    /// A run of `count` in the middle of a side, and the pairs around it.
    fn from_middle(side: usize, count: usize) -> Vec<Taps> {
        let pairs = (count / 2 + 1..=side / 2).map(|distance| Taps { count: 2, step: 2 * distance });
        std::iter::once(Taps { count, step: 1 }).chain(pairs).collect()
    }

    /// The ways to cut an odd side.
    fn cuts(side: usize) -> impl Iterator<Item = Vec<Taps>> {
        let by_parity = (side > 1).then(|| [side / 2, side / 2 + 1].map(|count| Taps { count, step: 2 }).to_vec());
        (1..=side).step_by(2).map(move |count| Taps::from_middle(side, count)).chain(by_parity)
    }

    fn first(self, side: usize) -> usize {
        (side - 1 - (self.count - 1) * self.step) / 2
    }
}

/// The cheapest parts of a window that each have a kernel.
fn parts(height: usize, width: usize) -> Option<Vec<[Taps; 2]>> {
    let cost = |parts: &Vec<[Taps; 2]>| {
        let kernel =
            |[rows, columns]: &[Taps; 2]| KERNEL_TAPS.into_iter().find(|&own| own >= rows.count * columns.count);
        parts.iter().map(|part| Some(kernel(part)? + SUM_TAPS)).sum::<Option<usize>>()
    };
    let cheapest = |all: Vec<Vec<[Taps; 2]>>| all.into_iter().filter(|own| cost(own).is_some()).min_by_key(cost);
    let across =
        |rows: Taps| cheapest(Taps::cuts(width).map(|cut| cut.iter().map(|&own| [rows, own]).collect()).collect());
    cheapest(
        Taps::cuts(height)
            .filter_map(|cut| Some(cut.into_iter().map(across).collect::<Option<Vec<_>>>()?.concat()))
            .collect(),
    )
}

/// A depthwise convolution with a large window, as a sum of some that each take a part of it.
fn wide_depthwise<'b>(y: Val<'b>, bias: Option<Val<'b>>) -> Option<Val<'b>> {
    let (op, [x, filter]) = y.def::<Conv, 2>().filter(|(op, [_, filter])| op.groups > 1 && filter.is_constant())?;
    let [height, width, 1, channels] = filter.ty().static_shape()?[..] else { return None };
    let same = Window { padding: Padding::Same, ..op.window.clone() };
    let amounts = |window: &Window| window.all_amounts(&x.shape(), &filter.shape());
    let is_centred = same.strides == [1, 1] && amounts(&same) == amounts(&op.window);
    let is_odd = [height, width].iter().all(|side| side % 2 == 1 && *side <= MAX_SIDE);
    (channels == op.groups && height * width > KERNEL_TAPS[1] && is_centred && is_odd).then_some(())?;
    let mut each = parts(height, width)?.into_iter().map(|[rows, columns]| {
        let (starts, steps) = (dims![rows.first(height), columns.first(width), 0, 0], [rows.step, columns.step, 1, 1]);
        let dilations = same.dilations.iter().zip(steps).map(|(dilation, step)| dilation * step).collect();
        let taken = filter.strided_slice(&starts, &dims![rows.count, columns.count, 1, channels], &steps);
        x.binary(Conv { window: Window { dilations, ..same.clone() }, ..op }, taken)
    });
    let first = each.next()?;
    Some(each.fold(bias.map_or(first, |bias| first + bias), |sum, part| sum + part))
}
