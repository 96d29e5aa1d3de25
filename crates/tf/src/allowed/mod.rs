//! What the `tf` dialect, and those that come with it, allow of their ops.

mod control;
mod executor;
mod saved_model;

use std::sync::LazyLock;

use litemill_ir::allowed::{Held, Kind, Table, Use, listed, require_same_count};
use litemill_ir::{Dim, ElementType, Result, Type, ensure};
use litemill_tensor::DType;

pub use executor::check_executor;
pub use saved_model::check_saved_model;

static TABLE: LazyLock<Table> =
    LazyLock::new(|| Table::new(&[include_str!("declared.txt"), include_str!("written.txt")], kind));

/// Checks a node of the `tf` dialect, but for what only its lift can tell.
pub fn check(op: &Use) -> Result<Held> {
    // A variable of TF1 that was read from a graph does not say what it holds.
    if op.operands().any(|ty| ty.element_name() == Some("!tf_type.resourceref")) {
        return Ok(Held::Not);
    }
    let held = TABLE.check(op)?;
    let operands = || Vec::from_iter(op.operands());
    match op.short_name() {
        "Identity" => {
            let is_reference = |ty: &Type| matches!(ty, Type::Tensor(element, _) if element.is_reference());
            let is_valid = op.operands().all(is_reference) || !op.results().any(is_reference);
            ensure!(is_valid, "it cannot make a reference of {}", listed(op.operands()));
        }
        "Reshape" => {
            require_same_count(op)?;
            // Beside a size of 0, the dialect takes -1 for anything.
            if op.constant(1).is_some_and(|sizes| [0, -1].iter().all(|own| sizes.values::<i64>().contains(own))) {
                return Ok(Held::Not);
            }
        }
        "ShapeN" => ensure!(op.operands().len() == op.results().len(), "it needs a result for each operand"),
        "Concat" => differ_on_one_axis(&operands()[1..])?,
        "ConcatV2" => differ_on_one_axis(&operands()[..op.operands().len() - 1])?,
        "ConcatOffset" => ensure!(op.operands().len() == op.results().len() + 1, "it needs a result for each shape"),
        "Squeeze" => check_squeezed_axes(op)?,
        "StridedSlice" | "StridedSliceGrad" => {
            let mask: i64 = op.op.attrs.get("ellipsis_mask").unwrap_or(0);
            ensure!(mask.count_ones() <= 1, "the mask {mask:#b} has more than one ellipsis");
        }
        "DynamicStitch" => check_stitched_places(op)?,
        "VariableShape" => check_variable_shape(op)?,
        "VarHandleOp" => op.results().try_for_each(|ty| check_handle(op, ty))?,
        _ => control::check(op)?,
    }
    Ok(held)
}

/// A reference of TF1 stands for the value that it refers to.
pub(crate) fn kind(element: &ElementType) -> Kind<'_> {
    let Kind::Named(name) = Kind::of(element) else { return Kind::of(element) };
    let name = name.strip_suffix("ref").unwrap_or(name);
    match name {
        "half" => Kind::Plain(DType::F16),
        "f32" => Kind::Plain(DType::F32),
        "f64" => Kind::Plain(DType::F64),
        _ => DType::ALL.iter().copied().find(|dtype| dtype.name() == name).map_or(Kind::Named(name), Kind::Plain),
    }
}

/// Whether a cast that changes no value leads from one type to the other.
fn is_castable(from: &Type, to: &Type) -> bool {
    let (Type::Tensor(a, _), Type::Tensor(b, _)) = (from, to) else { return from == to };
    let holds_alike = match (a.held(), b.held()) {
        ([ours], [theirs]) if kind(a) == Kind::Named("resource") => is_castable(ours, theirs),
        _ => true,
    };
    kind(a) == kind(b) && from.has_shape_like(to) && holds_alike
}

/// The dialect does not look at which axis that is.
fn differ_on_one_axis(parts: &[&Type]) -> Result<()> {
    let shapes = Vec::from_iter(parts.iter().filter_map(|ty| ty.shape()));
    let rank = shapes.first().map_or(0, |shape| shape.len());
    let differs = |&axis: &usize| {
        let mut sizes = shapes.iter().filter_map(|shape| shape[axis].as_const());
        sizes.next().is_some_and(|first| sizes.any(|size| size != first))
    };
    let agree = shapes.iter().all(|shape| shape.len() == rank) && (0..rank).filter(differs).count() <= 1;
    ensure!(agree, "the parts may differ on one axis, but are {}", listed(parts.iter().copied()));
    Ok(())
}

/// Nor does it ask that their sizes be 1.
fn check_squeezed_axes(op: &Use) -> Result<()> {
    let axes: Vec<i64> = op.op.attrs.get("squeeze_dims").unwrap_or_default();
    for (ty, rank) in op.operands().filter_map(|ty| Some((ty, ty.shape()?.len() as i64))) {
        ensure!(axes.iter().all(|axis| (-rank..rank).contains(axis)), "{axes:?} are not axes of {ty}");
    }
    Ok(())
}

/// TensorFlow's kernel leaves a row that no index names as it is, but the dialect wants each named.
fn check_stitched_places(op: &Use) -> Result<()> {
    let constants = Vec::from_iter((0..op.operands().len() / 2).map(|index| op.constant(index)));
    let mut places = Vec::from_iter(constants.iter().flatten().flat_map(|own| own.values::<i64>().into_owned()));
    places.sort_unstable();
    places.dedup();
    let is_whole = constants.contains(&None) || places.iter().copied().eq(0..places.len() as i64);
    ensure!(is_whole && places.iter().all(|&place| place >= 0), "the indices {places:?} do not count up from 0");
    Ok(())
}

fn check_variable_shape(op: &Use) -> Result<()> {
    for (handle, result) in op.operands().zip(op.results()) {
        let Type::Tensor(element, _) = handle else { continue };
        let is_one = handle.dims().product::<Dim>().equals(1) != Some(false) && element.held().len() <= 1;
        ensure!(is_one, "its operand is {handle}, but must be one variable");
        for (held, shape) in element.held().iter().filter_map(|held| Some((held, held.shape()?))) {
            let fits = result.dims().all(|size| size.equals(shape.len()) != Some(false));
            ensure!(fits, "{result} cannot be the shape of {held}");
        }
    }
    Ok(())
}

/// A node that was read from a graph says what the variable holds in its attributes instead.
fn check_handle(op: &Use, ty: &Type) -> Result<()> {
    let is_typed = matches!(ty, Type::Tensor(element, _) if element.held().len() == 1);
    let is_read = ["dtype", "variable"].iter().any(|name| op.op.attrs.find(name).is_some());
    ensure!(is_typed || is_read, "its result is {ty}, but must name the one type it holds");
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_row_parses_and_names_ops() {
        for op in super::TABLE.ops().unwrap() {
            assert!(crate::lift::is_lifted(op) || op == "LegacyCall", "{op}");
        }
    }
}
