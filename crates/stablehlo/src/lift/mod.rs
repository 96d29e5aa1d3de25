//! The meaning of each op of StableHLO, in core ops. `mhlo` and `chlo` share the tables.

mod arithmetic;
mod bits;
mod calls;
mod checks;
mod combiner;
mod composites;
mod control;
mod division;
mod indexing;
mod interface;
mod layout;
mod linear;
mod node;
mod random;
mod reduction;
mod shapes;
mod sorting;
mod special;
mod windows;

use std::sync::LazyLock;

use litemill_ir::{Dim, Op, Result, Site, Translate, Type, Val, ensure, error};
use rustc_hash::FxHashMap;

pub use interface::flatten_interfaces;
use node::{Lift, Node, Row};

/// Each family with its title in the manual.
const FAMILIES: &[(&str, &[Row])] = &[
    ("Arithmetic and logic", arithmetic::LIFTS),
    ("Bits", bits::LIFTS),
    ("Special functions", special::LIFTS),
    ("Layout", layout::LIFTS),
    ("Gathering and scattering", indexing::LIFTS),
    ("Reductions and normalization", reduction::LIFTS),
    ("Windows", windows::LIFTS),
    ("Sorting", sorting::LIFTS),
    ("Products, linear algebra and Fourier transforms", linear::LIFTS),
    ("Random numbers", random::LIFTS),
    ("Control flow, tuples and tokens", control::LIFTS),
    ("Calls", calls::LIFTS),
];

const COLLECTIVES: [&str; 8] =
    ["all_gather", "all_reduce", "all_to_all", "collective_", "cross-replica-sum", "reduce_scatter", "send", "recv"];

type Table = FxHashMap<&'static str, Lift>;

fn table(rows: impl IntoIterator<Item = &'static Row>) -> Table {
    rows.into_iter().flat_map(|&(names, lift)| names.iter().map(move |&name| (name, lift))).collect()
}

static OPS: LazyLock<Table> = LazyLock::new(|| table(FAMILIES.iter().flat_map(|(_, rows)| *rows)));
static SHAPES: LazyLock<Table> = LazyLock::new(|| table(shapes::LIFTS));
static CHECKS: LazyLock<Table> = LazyLock::new(|| table(checks::LIFTS));

/// The ops that can be lifted, by family.
pub fn supported_ops() -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
    let names =
        |rows: &[Row]| rows.iter().flat_map(|(names, _)| *names).map(|name| name.trim_start_matches("r#")).collect();
    FAMILIES.iter().map(move |(title, rows)| (*title, names(rows)))
}

/// Whether an op, named without its dialect, has a lift that needs nothing but its own operands and regions.
pub fn is_computation(op: &str) -> bool {
    let mut others = [control::LIFTS, calls::LIFTS].into_iter().flatten();
    OPS.contains_key(op) && !others.any(|(names, _)| names.contains(&op))
}

/// Lifts StableHLO's ops during a rebuild.
#[derive(Clone, Copy, Default)]
pub struct Lifter {
    /// Whether assertions and the checks of test programs become ops, which only the evaluator has.
    pub checks: bool,
}

impl Translate for Lifter {
    fn translate<'b>(&self, site: &Site<'_, 'b>) -> Option<Result<Vec<Val<'b>>>> {
        let Op::Foreign(op) = site.op else { return None };
        let node = Node { b: site.b, name: &op.name, attrs: &op.attrs, operands: site.operands, site, lifter: *self };
        if op.name == "func.call" {
            return division::lift(&node).map(Ok);
        }
        if COLLECTIVES.iter().any(|name| node.short_name().starts_with(name)) && op.name.contains("hlo.") {
            return Some(Err(
                error!(Unsupported: "it exchanges data between devices; export the model for one device"),
            ));
        }
        let lift = find(&op.name)?;
        Some(lift_quantized(&node, lift).and_then(|results| conform(&node, results)))
    }
}

pub fn is_lifted(name: &str) -> bool {
    find(name).is_some()
}

fn find(name: &str) -> Option<Lift> {
    let (dialect, op) = name.split_once('.')?;
    let table = match dialect {
        "stablehlo" | "mhlo" | "chlo" => &OPS,
        "arith" | "shape" | "tensor" | "sdy" | "builtin" => &SHAPES,
        "check" | "interpreter" => &CHECKS,
        "tf" if op == "XlaCallModule" => &OPS,
        _ => return None,
    };
    table.get(op).or_else(|| table.get(format!("r#{op}").as_str())).copied()
}

/// The specification defines an op on quantized tensors as the same op on the real numbers that they stand for.
fn lift_quantized<'b>(n: &Node<'_, 'b>, lift: Lift) -> Result<Vec<Val<'b>>> {
    let passes_along = [control::LIFTS, calls::LIFTS, checks::LIFTS, bits::LIFTS];
    let is_quantized = |ty: &Type| ty.quantization().is_some();
    if !n.declared_operands().chain(n.site.declared()).any(is_quantized)
        || passes_along
            .iter()
            .flat_map(|rows| *rows)
            .any(|(names, _)| names.iter().any(|own| own.trim_start_matches("r#") == n.short_name()))
    {
        return lift(n);
    }
    // The region of a reduction already has real numbers.
    let real = |(&x, ty): (&Val<'b>, &Type)| {
        ty.quantization().filter(|_| x.dtype().is_integer()).map_or(x, |own| x.dequantize(own))
    };
    let operands = Vec::from_iter(n.operands.iter().zip(n.declared_operands()).map(real));
    let is_stored = operands != n.operands || !n.declared_operands().any(is_quantized);
    let stored = |(y, ty): (Val<'b>, &Type)| match ty.quantization().filter(|_| is_stored && y.dtype().is_float()) {
        Some(own) => y.cast(own.expressed).quantize(own),
        None => y,
    };
    Ok(lift(&Node { operands: &operands, ..*n })?.into_iter().zip(n.site.declared()).map(stored).collect())
}

/// Checks results against their declared types, and gives them any sizes that only those tell.
fn conform<'b>(n: &Node<'_, 'b>, mut results: Vec<Val<'b>>) -> Result<Vec<Val<'b>>> {
    n.b.check()?;
    for (y, declared) in results.iter_mut().zip(n.site.declared()).filter(|_| !n.is_vectorized()) {
        let (Some(_), found) = (declared.dtype(), y.ty()) else { continue };
        ensure!(found.is_compatible(declared) || declared.quantization().is_some(), "it gives {found}, not {declared}");
        *y = with_sizes_of(*y, declared);
    }
    Ok(results)
}

fn with_sizes_of<'b>(x: Val<'b>, declared: &Type) -> Val<'b> {
    let settle = |(own, stated): (&Dim, &Dim)| match stated.as_const() {
        Some(_) if own != stated => {
            x.builder().equate(own, stated);
            stated.clone()
        }
        _ => own.clone(),
    };
    declared.shape().map_or(x, |sizes| x.reshape(&Vec::from_iter(x.shape().iter().zip(sizes.iter()).map(settle))))
}

/// What every family uses.
mod prelude {
    pub use litemill_ir::ops::*;
    pub use litemill_ir::{Attr, Builder, Dim, Operand, Result, Type, Val, bail, dims, ensure, error, lifts};
    pub use litemill_tensor::{DType, Tensor};
    pub use smol_str::SmolStr;

    pub use super::node::{Node, Row};

    pub type Values<'b> = Result<Vec<Val<'b>>>;

    /// The first and the second half of some operands.
    pub fn halves<'a, 'b>(operands: &'a [Val<'b>]) -> Result<(&'a [Val<'b>], &'a [Val<'b>])> {
        ensure!(!operands.is_empty() && operands.len().is_multiple_of(2), "it cannot have {} operands", operands.len());
        Ok(operands.split_at(operands.len() / 2))
    }
}
