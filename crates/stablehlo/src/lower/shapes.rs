//! Computes and checks sizes at run time.
//!
//! Given the shapes of the inputs, StableHLO's refinement folds `get_dimension_size` and simple integer arithmetic on
//! it. Each dynamic op then has constant sizes and turns into its static twin, and each assertion is decided.

use litemill_ir::{Graph, Op};
use rustc_hash::FxHashSet;

use super::prelude::*;

const ASSERTION: &str = "stablehlo.custom_call";

pub(super) fn dims<'b>(s: &Site<'_, 'b>, op: &Dims) -> Result<Val<'b>> {
    let b = s.b;
    let read = |x: Val<'b>, source| match source {
        Source::Axis(axis) => emit(b, "get_dimension_size", attrs! { dimension: axis }, &[x], Type::scalar(DType::I32)),
        Source::Element(_) if x.rank() == 0 => x,
        Source::Element(position) => x.flatten().pick(0, position),
    };
    let values = op.values.iter().map(|value| op.compute(value, &[], s.operands, &read));
    Ok(match &values.collect::<Result<Vec<_>>>()?[..] {
        [only] => only.reshape(&s.y.shape()),
        values => b.stack(values, 0).reshape(&s.y.shape()),
    })
}

/// An assertion in the form that JAX uses, which a portable artifact can hold, unlike the `shape` dialect's.
pub(super) fn assert(message: SmolStr, operands: &[Val]) -> Result<()> {
    let b = operands[0].builder();
    ensure!(all_fold(operands.to_vec()), "StableHLO can only assert things about shapes");
    let attrs =
        attrs! { call_target_name: SmolStr::from("shape_assertion"), error_message: message, has_side_effect: true };
    b.foreign(Foreign { name: ASSERTION.into(), attrs, effect: Effect::Write }, operands, Vec::new(), &[]);
    Ok(())
}

/// Asserts of each size that may not broadcast that it does.
pub(super) fn assert_broadcasts(b: &Builder, from: &[Dim], to: &[Dim]) -> Result<()> {
    for (from, to) in from.iter().zip(to).filter(|&(from, to)| from != to && *from != Dim::ONE) {
        let (from, to) = (b.dim(from), b.dim(to));
        assert("an axis of size {0} does not broadcast to {1}".into(), &[from.equal(to) | from.equal(1), from, to])?;
    }
    Ok(())
}

/// Leaves one assertion of each condition in each block.
pub(super) fn merge_assertions(b: &Builder) {
    b.edit(|graph| {
        let mut seen = FxHashSet::default();
        for node in graph.walk(Graph::ENTRY) {
            if graph[node].op.name() == ASSERTION && !seen.insert((graph[node].block(), graph[node].operands()[0])) {
                graph.erase(node);
            }
        }
    });
}

/// Whether nothing but `x` itself tells this size of it.
pub(super) fn is_own_size(x: Val, size: &Dim) -> bool {
    size.as_symbol().and_then(|symbol| x.builder().origin(symbol)).is_some_and(|(origin, _)| origin == x)
}

/// Whether refinement will find this integer from the shapes of tensors.
pub(super) fn follows_shapes(b: &Builder, dim: &Dim) -> bool {
    let mut symbols = Vec::new();
    dim.collect_symbols(&mut symbols);
    all_fold(symbols.iter().flat_map(|symbol| b.origin(symbol)).filter_map(elements_read).collect())
}

/// Whether refinement will find the elements of these tensors.
fn all_fold(mut pending: Vec<Val>) -> bool {
    let mut seen = FxHashSet::default();
    while let Some(x) = pending.pop() {
        let Some(node) = x.node().filter(|_| x.dtype().is_integer() || x.dtype() == DType::Bool) else { return false };
        let b = x.builder();
        match &b.graph()[node].op {
            _ if !seen.insert(node) => (),
            Op::Dims(op) => {
                pending.extend(b.operands(node).into_iter().zip(op.sources.clone()).flat_map(elements_read))
            }
            op if folds(op) && x.ty().static_shape().is_some() => pending.extend(b.operands(node)),
            _ => return false,
        }
    }
    true
}

fn elements_read((x, source): (Val, Source)) -> Option<Val> {
    matches!(source, Source::Element(_)).then_some(x)
}

/// Whether an op on integers becomes ops that refinement folds.
fn folds(op: &Op) -> bool {
    use Binary::*;
    matches!(
        op,
        Op::Const(_)
            | Op::Binary(Add | Sub | Mul | Div | FloorDiv | FloorMod | Max | Min | And | Or)
            | Op::Clamp(_)
            | Op::Compare(_)
            | Op::Select(_)
            | Op::Cast(_)
            | Op::Reshape(_)
            | Op::Concat(_)
            | Op::Slice(_)
    )
}
