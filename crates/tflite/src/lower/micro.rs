//! The ops that a microcontroller needs in another form than the CPU does.

use litemill_ir::{Graph, Op, Quantization};

use super::prelude::*;
use super::{integers, lstm, quantized};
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
        (Op::Binary(Binary::ShiftRight), &[x, by]) if x.dtype() == DType::I32 || x.dtype().size() < 4 => {
            // In two steps, since 2^31 is not an int32.
            let by = int32(by).minimum(8 * x.dtype().size() as i32 - 1).maximum(0);
            let divisors = [by.minimum(30), by - by.minimum(30)].map(|by| integers::power_of_two(by, DType::I32));
            Some(divisors.into_iter().fold(int32(x), Val::floor_div).cast(x.dtype()))
        }
        (Op::Concat(op), parts) if parts.len() > MAX_JOINED => {
            Some(s.again(&Vec::from_iter(parts.chunks(MAX_JOINED).map(|some| s.b.concat(some, op.axis)))))
        }
        (Op::Cast(op), &[x]) => narrowed(x).map(|x| x.cast(op.to)),
        (Op::Compare(_), &[a, b]) => narrowed(a).zip(narrowed(b)).map(|(a, b)| s.again(&[a, b])),
        _ => None,
    };
    Ok(one.map(|one| vec![one]))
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

/// Improves a function whose ops are all builtins.
pub(super) fn finish(b: &Builder) {
    let nodes = b.graph().walk(Graph::ENTRY);
    for node in nodes {
        let (&[x], &[y]) = (&b.operands(node)[..], &b.results(node)[..]) else { continue };
        b.move_before(node);
        if let Some(new) = expanded_weights(x, y).or_else(|| direct_cast(x, y)) {
            b.replace(y, new);
        }
    }
}

/// Quantized weights that no integer kernel took are stored as floats. They would fill the arena on each call.
fn expanded_weights<'b>(x: Val<'b>, y: Val<'b>) -> Option<Val<'b>> {
    let (b, stored) = (x.builder(), quantized::value_of(x).filter(|_| is(y, DEQUANTIZE.name))?);
    Some(constant(b, b.constant(stored).dequantize(x.ty().quantization()?).stored()?, y.ty()))
}

/// Skips a type that has no kernels, between two casts, if it holds each number of the first exactly.
fn direct_cast<'b>(x: Val<'b>, y: Val<'b>) -> Option<Val<'b>> {
    let source = *x.builder().operands(x.node().filter(|_| is(x, CAST.name) && is(y, CAST.name))?).first()?;
    let holds_all = x.dtype() == DType::F64 || x.dtype() == DType::I64 && !source.dtype().is_float();
    let is_same = y.dtype() == DType::F32 || x.dtype() == DType::I64 || source.dtype().is_float();
    (holds_all && is_same && source.dtype().size() <= 4).then(|| {
        if source.ty() == y.ty() { source } else { emit(x.builder(), &CAST, Attrs::default(), &[source], y.ty()) }
    })
}
