//! What the `tfl` dialect allows of its ops, and what LiteRT's kernels allow besides.

use std::sync::LazyLock;

use litemill_ir::allowed::{Held, Kind, Table, Use, require_alike, require_same_count};
use litemill_ir::{Dim, ElementType, Result, Type, Value, ensure};
use litemill_tensor::DType;

use crate::builtins::{BROADCAST_TO, YIELD};

static DIALECT: LazyLock<Table> = LazyLock::new(|| Table::new(&[include_str!("dialect.txt")], kind));
static RUNTIME: LazyLock<Table> = LazyLock::new(|| Table::new(&[include_str!("runtime.txt")], kind));

/// Checks a node of the `tfl` dialect, but for what only its lift can tell.
pub fn check(op: &Use) -> Result<Held> {
    let held = DIALECT.check(op)?;
    // The table has counted them.
    let (operands, results) = (Vec::from_iter(op.operands()), Vec::from_iter(op.results()));
    match op.short_name() {
        "reshape" => {
            let sizes = op.constant(1).map(|sizes| sizes.values::<i64>()).unwrap_or_default();
            ensure!(sizes.iter().filter(|&&size| size < 0).count() <= 1, "more than one of {sizes:?} is negative");
            require_same_count(op)?;
        }
        "prelu" => {
            let (x, slope) = (operands[0], operands[1]);
            let fits = x.shape().zip(slope.shape()).is_none_or(|(x, slope)| x.len() == slope.len() + 1);
            ensure!(fits, "the slopes for {x} must have one axis fewer, but are {slope}");
        }
        "fully_connected" => check_rows(op, operands[0], operands[1], results[0])?,
        "transpose_conv" => check_stated_shape(op, operands[0], results[0])?,
        "transpose" => check_moved_scales(op, operands[0], results[0])?,
        "concatenation" => operands.iter().try_for_each(|part| check_same_scale(part, results[0]))?,
        "gather" => check_gathered_strings(operands[0])?,
        "strided_slice" => check_expanded_rank(op, operands[0])?,
        "while" => check_loop(op)?,
        "if" => op.region_types(YIELD).map(drop)?,
        _ => (),
    }
    Ok(held)
}

/// Checks that a kernel takes a node.
pub fn check_for_runtime(op: &Use) -> Result<Held> {
    let highest = match op.short_name() {
        "add" | "sub" | "mul" => 6,
        "div" | "maximum" | "minimum" | "select_v2" => 5,
        "floor_div" | "floor_mod" | "pow" | "squared_difference" => 4,
        "equal" | "not_equal" | "less" | "less_equal" | "greater" | "greater_equal" => 4,
        _ => usize::MAX,
    };
    if let Some(large) = op.operands().find(|ty| ty.dims().count() > highest) {
        let is_same = op.operands().all(|ty| ty.static_shape().is_some() && ty.shape() == large.shape());
        ensure!(
            is_same || is_broadcast_already(op),
            "its kernel broadcasts at most {highest} axes, and may have to for {large}"
        );
    }
    RUNTIME.check(op)
}

/// Whether each operand is a broadcast, and all are to one shape.
fn is_broadcast_already(op: &Use) -> bool {
    let shape_of = |&operand: &Value| {
        let source = &op.graph[op.graph[operand].node()?];
        source.operands().get(1).filter(|_| source.op.name() == BROADCAST_TO.name)
    };
    let mut shapes = op.graph[op.node].operands().iter().map(shape_of);
    shapes.next().flatten().is_some_and(|first| shapes.all(|shape| shape == Some(first)))
}

/// Types of the `quant` dialect that have no scale yet are quantized all the same, and so is TensorFlow's `quint8`.
fn kind(element: &ElementType) -> Kind<'_> {
    let storage = || {
        let word = element.name()?.split(['<', ':', '>']).nth(1)?.trim();
        DType::integer(word.trim_start_matches(['u', 'i']).parse().ok()?, !word.starts_with('u'))
    };
    match Kind::of(element) {
        Kind::Named("any" | "uniform") => Kind::Quantized(storage()),
        Kind::Named("calibrated") => Kind::Plain(DType::F32),
        Kind::Named("quint8") => Kind::Quantized(Some(DType::U8)),
        other => other,
    }
}

/// A dense layer takes its input and its result for matrices of any shapes that have the elements.
fn check_rows(op: &Use, x: &Type, weights: &Type, y: &Type) -> Result<()> {
    let count = |ty: &Type| ty.shape()?.iter().product::<Dim>().as_size();
    let (Some(inputs), Some(&[units @ (1..), depth @ (1..)])) = (count(x), weights.static_shape().as_deref()) else {
        return Ok(());
    };
    ensure!(inputs % depth == 0, "{x} does not make rows of {depth} for the weights {weights}");
    let is_shuffled = op.op.attrs.get::<smol_str::SmolStr>("weights_format").is_ok_and(|format| format != "DEFAULT");
    let (rows, outputs) = (inputs / depth, count(y).filter(|_| !is_shuffled));
    let fits = outputs.is_none_or(|outputs| Some(outputs) == rows.checked_mul(units));
    ensure!(fits, "its result is {y}, but must hold {rows} rows of {units}");
    Ok(())
}

fn check_stated_shape(op: &Use, stated: &Type, y: &Type) -> Result<()> {
    let (Some(&[rank]), Some(shape)) = (stated.static_shape().as_deref(), y.shape()) else { return Ok(()) };
    ensure!(shape.len() == rank, "its result is {y}, but operand 0 has {rank} sizes");
    let sizes = op.constant(0).map(|sizes| sizes.values::<i64>()).unwrap_or_default();
    let fits = sizes.iter().zip(shape.iter()).all(|(&size, own)| size < 0 || own.equals(size) != Some(false));
    ensure!(fits, "its result is {y}, but operand 0 holds {sizes:?}");
    Ok(())
}

fn check_moved_scales(op: &Use, x: &Type, y: &Type) -> Result<()> {
    let axis = |ty: &Type| ty.quantization()?.axis;
    let (Some(from), Some(to), Some(perm)) = (axis(x), axis(y), op.constant(1)) else { return Ok(()) };
    let perm = perm.values::<i64>();
    let is_moved = perm.get(to).is_some_and(|source| source.rem_euclid(perm.len() as i64) == from as i64);
    ensure!(is_moved, "{perm:?} does not move the scales on axis {from} to axis {to}");
    Ok(())
}

/// Only the kernel for `uint8` rescales.
fn check_same_scale(part: &Type, y: &Type) -> Result<()> {
    let (Some(a), Some(b)) = (part.quantization(), y.quantization()) else { return Ok(()) };
    let is_same = a.axis.is_some() || (&a.scales, &a.zero_points) == (&b.scales, &b.zero_points);
    ensure!(is_same || a.storage == DType::U8, "a part is {part}, but must be quantized as the result, {y}, is");
    Ok(())
}

fn check_gathered_strings(x: &Type) -> Result<()> {
    ensure!(x.dtype() != Some(DType::String) || x.dims().count() <= 1, "strings come only from a vector, not from {x}");
    Ok(())
}

fn check_expanded_rank(op: &Use, x: &Type) -> Result<()> {
    let added = op.op.attrs.get::<i64>("new_axis_mask").unwrap_or(0).count_ones() as usize;
    ensure!(added == 0 || x.dims().count() + added <= 6, "with {added} new axes, {x} would have more than 6");
    Ok(())
}

fn check_loop(op: &Use) -> Result<()> {
    let parts = op.region_types(YIELD)?;
    require_alike(("its operands", op.operands()), ("its results", op.results()), |_, _| true)?;
    let (test, body) = (("the test's arguments", &parts[0].arguments), ("the body's", &parts[1].arguments));
    require_alike(test, body, Type::has_shape_like)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_parses_and_names_builtins() {
        for op in DIALECT.ops().unwrap().chain(RUNTIME.ops().unwrap()) {
            assert!(crate::builtins::Builtin::named(&format!("tfl.{op}")).is_some(), "{op}");
        }
    }
}
