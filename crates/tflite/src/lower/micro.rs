//! The ops that a microcontroller needs in another form than the CPU does.

use litemill_ir::{Graph, Op, Quantization};

use super::prelude::*;
use super::{lstm, quantized};
use crate::targets::MAX_JOINED;

/// What replaces the node's results, unless the usual rule will do.
pub(super) fn lower<'b>(s: &Site<'_, 'b>) -> Result<Option<Vec<Val<'b>>>> {
    let one = match (s.op, s.operands) {
        (Op::While(_), _) => return Ok(lstm::fused(s)),
        (Op::Iota(op), _) => s.y().count().as_size().map(|n| s.b.constant(Tensor::vector(0..n as i64).cast(op.dtype))),
        // Only DEQUANTIZE reads bytes.
        (Op::Cast(op), &[x]) if x.dtype() == DType::U8 => {
            Some(quantized::dequantize(s, &Quantization::per_tensor(DType::U8, 1.0, 0).into(), x)?.cast(op.to))
        }
        (Op::Gather(_) | Op::GatherNd(_), &[x, indices]) if indices.dtype() == DType::I64 => {
            Some(s.again(&[x, narrowed(indices).unwrap_or_else(|| int32(indices))]))
        }
        (Op::Concat(op), parts) if parts.len() > MAX_JOINED => {
            Some(s.again(&Vec::from_iter(parts.chunks(MAX_JOINED).map(|some| s.b.concat(some, op.axis)))))
        }
        (Op::Conv(op), &[x, filter]) if op.window.rank() == 3 => by_planes(op, x, filter, &s.y().shape()),
        (Op::Cast(op), &[x]) => narrowed(x).map(|x| x.cast(op.to)),
        (Op::Compare(_), &[a, b]) => narrowed(a).zip(narrowed(b)).map(|(a, b)| s.again(&[a, b])),
        _ => None,
    };
    Ok(one.map(|one| vec![one]))
}

/// A convolution over three axes is a sum of those over two, one for each plane of the filter.
fn by_planes<'b>(op: &Conv, x: Val<'b>, filter: Val<'b>, shape: &[Dim]) -> Option<Val<'b>> {
    let Window { strides, dilations, .. } = &op.window;
    let x = x.pad(&op.window.all_amounts(&x.shape(), &filter.shape()), 0);
    let window = Window { strides: strides[1..].into(), dilations: dilations[1..].into(), padding: Padding::none(2) };
    let plane = |depth: usize| {
        let starts = dims![0, depth * dilations[0], 0, 0, 0];
        let planes = x.strided_slice(&starts, &x.shape_with(1, &shape[1]), &[1, strides[0], 1, 1, 1]);
        let images = planes.reshape(&[&[&shape[0] * &shape[1]], &x.shape()[2..]].concat());
        images.binary(Conv { window: window.clone(), groups: op.groups }, filter.pick(0, depth))
    };
    (0..filter.dim(0).as_size()?).map(plane).reduce(|sum, plane| sum + plane).map(|sum| sum.reshape(shape))
}

/// The same numbers as int32, if they are int64 for no need. No kernel casts that type.
fn narrowed(x: Val) -> Option<Val> {
    let fits = |value: Tensor| value.compact().values::<i64>().iter().all(|&n| i32::try_from(n).is_ok());
    (x.dtype() == DType::I64).then_some(())?;
    if let Some([source, _]) = x.of(Reshape) {
        return Some(narrowed(source)?.reshape(&x.shape()));
    }
    let source = x.def().map(|(Cast { .. }, [source])| source).filter(|x| x.dtype() == DType::I32);
    source.or_else(|| x.constant().is_some_and(fits).then(|| int32(x)))
}

/// Stores as floats the quantized weights that no integer kernel took. They would fill the arena on each call.
pub(super) fn expand_weights(b: &Builder) {
    let nodes = b.graph().walk(Graph::ENTRY);
    for node in nodes.into_iter().filter(|&node| b.graph()[node].op.name() == DEQUANTIZE.name) {
        let (&[x], &[y]) = (&b.operands(node)[..], &b.results(node)[..]) else { continue };
        let (Some(stored), Some(from)) = (quantized::value_of(x), x.ty().quantization().cloned()) else { continue };
        b.move_before(node);
        if let Some(real) = b.constant(stored).dequantize(&from).stored() {
            b.replace(y, constant(b, real, y.ty()));
        }
    }
}
