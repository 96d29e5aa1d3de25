//! Gives tensors the ranks that the GPU reads rightly.

use litemill_ir::Op;

use super::super::prelude::*;
use crate::targets::gpu::{Input, MAX_RANK, is_branch, is_broadcast_rightly};

/// An op above the highest rank, on tensors with some neighbouring axes merged.
///
/// It merges no more than it must, and first those axes that the op's reader has merged. So a chain of ops agrees on
/// one shape, and the reshapes between them cancel.
pub(super) fn merged<'b>(s: &Site<'_, 'b>) -> Option<Val<'b>> {
    let (y, data) = match s.op {
        Op::Binary(_) | Op::Compare(_) | Op::Select(_) => (s.y(), s.operands),
        Op::Unary(_) | Op::Cast(_) | Op::Activation(_) | Op::Clamp(_) | Op::LeakyRelu(_) => (s.y(), s.operands),
        Op::Broadcast(_) | Op::Reduce(_) => (s.y(), s.operands.get(..1)?),
        _ => return None,
    };
    let full = if matches!(s.op, Op::Reduce(_)) { data[0].shape() } else { y.shape() };
    if full.len() <= MAX_RANK {
        return None;
    }
    let data = Vec::from_iter(data.iter().map(|x| x.raise_to(full.len())));
    let mut shapes = Vec::from_iter(data.iter().map(|x| x.shape().to_vec()));
    if let Op::Reduce(op) = s.op {
        shapes.push((0..full.len()).map(|i| if op.axes.contains(&i) { Dim::ONE } else { full[i].clone() }).collect());
    }
    let cuts = cuts(&full, &shapes, &cuts_of_reader(y))?;
    let merge =
        |shape: &[Dim]| Vec::from_iter(cuts.windows(2).map(|run| shape[run[0]..run[1]].iter().product::<Dim>()));
    let data = Vec::from_iter(data.iter().map(|x| x.reshape(&merge(&x.shape()))));
    let result = match s.op {
        Op::Broadcast(_) => data[0].broadcast(&merge(&full)),
        Op::Reduce(op) => {
            let left = merge(&shapes[1]);
            data[0].reduce(op.kind, &Vec::from_iter((0..left.len()).filter(|&i| left[i] != data[0].dim(i))), true)
        }
        _ => s.again(&data),
    };
    Some(result.reshape(&y.shape()))
}

/// The bounds of at most [`MAX_RANK`] runs of axes, along each of which every shape is either `full` or 1.
fn cuts(full: &[Dim], shapes: &[Vec<Dim>], liked: &[Dim]) -> Option<Vec<usize>> {
    let repeats = |axis: usize| Vec::from_iter(shapes.iter().map(|shape| shape[axis] == Dim::ONE));
    let is_needed = |cut: usize| {
        let before = (0..cut).rfind(|&axis| full[axis] != Dim::ONE);
        full[cut] != Dim::ONE && before.is_some_and(|before| repeats(before) != repeats(cut))
    };
    // A first axis of size 1 is worth keeping, since it is the batch.
    let is_liked = |cut: usize| liked.contains(&full[..cut].iter().product()) && (cut == 1 || full[cut] != Dim::ONE);
    let mut inner = Vec::from_iter(1..full.len());
    inner.sort_by_key(|&cut| (is_needed(cut), is_liked(cut), full[cut] != Dim::ONE, cut == 1, cut));
    let mut kept = inner.split_off(full.len() - MAX_RANK);
    kept.extend([0, full.len()]);
    kept.sort_unstable();
    (!inner.into_iter().any(is_needed)).then_some(kept)
}

/// The products of the leading sizes that `y` is reshaped to.
fn cuts_of_reader(y: Val) -> Vec<Dim> {
    let b = y.builder();
    let reader = b.graph()[y.id()].users().find(|&user| b.graph()[user].op.name() == RESHAPE.name);
    let shape = reader.map(|reader| b.results(reader)[0].shape().to_vec()).unwrap_or_default();
    (1..shape.len()).map(|cut| shape[..cut].iter().product()).collect()
}

fn input(x: Val) -> Option<Input> {
    Input::new(&x.ty(), x.is_stored())
}

/// Whether the GPU pairs the elements of two operands as broadcasting does.
pub(super) fn is_aligned(a: Val, b: Val) -> bool {
    input(a).zip(input(b)).is_none_or(|(a, b)| is_broadcast_rightly(&a, &b))
}

/// An op on two operands, with the least change that aligns them.
pub(super) fn aligned<'b>(s: &Site<'_, 'b>) -> Option<Val<'b>> {
    let (&[a, b], shape) = (s.operands, s.y().shape()) else { return None };
    if shape.len() > MAX_RANK {
        let flat = |x: Val<'b>| if x.count() == Dim::ONE { x.flatten() } else { x.broadcast(&shape).flatten() };
        return Some(s.again(&[flat(a), flat(b)]).reshape(&shape));
    }
    if is_aligned(a, b) {
        return None;
    }
    let raised = |rank: usize| [a, b].map(|x| x.raise_to(rank));
    let batch = s.y().shape().iter().rev().nth(MAX_RANK - 1).cloned().unwrap_or(Dim::ONE);
    let batched = || raised(MAX_RANK).map(|x| if x.is_stored() { x } else { x.broadcast(&x.shape_with(0, &batch)) });
    let spread = || [a, b].map(|x| x.broadcast(&shape).raise_to(MAX_RANK));
    let forms = (shape.len()..=MAX_RANK).map(raised).chain([batched(), spread()]);
    forms.into_iter().find(|&[a, b]| is_aligned(a, b)).map(|operands| s.again(&operands).reshape(&shape))
}

/// Only the condition of a select may broadcast, and a branch that is a constant scalar.
pub(super) fn select<'b>(s: &Site<'_, 'b>, condition: Val<'b>, branches: [Val<'b>; 2]) -> Option<Val<'b>> {
    let shape = s.y().shape();
    if shape.len() > MAX_RANK {
        return Some(
            s.again(&Vec::from_iter(s.operands.iter().map(|x| x.broadcast(&shape).flatten()))).reshape(&shape),
        );
    }
    let is_scalar = |x: Val| x.is_constant() && x.count() == Dim::ONE;
    let has_constants = s.operands.iter().any(|&x| x.is_stored() && !is_scalar(x));
    let rank = if has_constants { MAX_RANK } else { shape.len() };
    let sizes = s.y().ty().static_shape()?;
    let [a, b] = branches.map(|x| match input(x) {
        _ if is_scalar(x) => x.reshape(&[]),
        Some(own) if is_branch(&own, &sizes) => x.raise_to(rank),
        _ => x.broadcast(&shape).raise_to(rank),
    });
    let condition = if is_scalar(a) && is_scalar(b) { condition.broadcast(&shape) } else { condition };
    let operands = [condition.raise_to(rank), a, b];
    (operands != s.operands).then(|| s.again(&operands).reshape(&shape))
}
