//! Elementwise arithmetic, logic and comparison.

use litemill_ir::recipes::complex::{angle, conjugate};
use litemill_ir::recipes::numbers::{count_ones, remainder};

use super::lists;
use super::prelude::*;

/// Applies a rounding, which leaves integers as they are.
fn rounded(x: Val, rounding: Unary) -> Val {
    if x.dtype().is_integer() { x } else { x.apply(rounding) }
}

/// `value`, but zero wherever `guard` is.
fn unless_zero<'b>(guard: Val<'b>, value: Val<'b>) -> Val<'b> {
    guard.not_equal(0).select(value, 0)
}

/// Without `incompatible_shape_error`, shapes that do not broadcast are just not equal.
fn equality<'b>(n: &Node<'_, 'b>, compare: Compare, a: Val<'b>, b: Val<'b>) -> Result<Val<'b>> {
    if !n.attr::<bool>("incompatible_shape_error")? {
        if broadcast_shapes(&a.shape(), &b.shape()).is_err() {
            return Ok(n.b.scalar(DType::Bool, compare == Compare::NotEqual));
        }
        let (left, right) = (a.shape(), b.shape());
        let sure = left.iter().rev().zip(right.iter().rev()).all(|(a, b)| a == b || *a == Dim::ONE || *b == Dim::ONE);
        ensure!(
            sure,
            Unknown: "the rank of its result depends on whether {left:?} and {right:?} broadcast; fix them with --input-shape"
        );
    }
    Ok(a.binary(compare, b))
}

fn is_infinite(x: Val) -> Val {
    x.abs().equal(f64::INFINITY)
}

lifts!(match op {
    Add | AddV2 => |_, [a, b]| a + b,
    AddN | AccumulateNV2 => |_, [first, ref rest @ ..]| {
        rest.iter().try_fold(first, |sum, &x| if lists::is_list(x) { lists::add(sum, x) } else { Ok(sum + x) })?
    },
    Sub => |_, [a, b]| a - b,
    Mul => |_, [a, b]| a * b,
    Div | RealDiv => |_, [a, b]| a / b,
    TruncateDiv => |_, [a, b]| if a.dtype().is_float() { (a / b).abs().floor() * (a / b).sign() } else { a / b },
    FloorDiv => |_, [a, b]| a.floor_div(b),
    FloorMod => |_, [a, b]| a.floor_mod(b),
    Mod | TruncateMod => |_, [a, b]| remainder(a, b),
    Maximum => |_, [a, b]| a.maximum(b),
    Minimum => |_, [a, b]| a.minimum(b),
    ClipByValue => |_, [x, low, high]| x.minimum(high).maximum(low),
    Pow => |_, [a, b]| a.pow(b),
    SquaredDifference => |_, [a, b]| a.binary(Binary::SquaredDifference, b),
    DivNoNan => |_, [a, b]| unless_zero(b, a / b),
    MulNoNan => |_, [a, b]| unless_zero(b, a * b),
    Xdivy => |_, [a, b]| unless_zero(a, a / b),
    Xlogy => |_, [a, b]| unless_zero(a, a * b.log()),
    Xlog1py => |_, [a, b]| unless_zero(a, a * b.apply(Special::Log1p)),

    Neg => |_, [x]| -x,
    Abs => |_, [x]| x.abs(),
    Sign => |_, [x]| x.sign(),
    Square => |_, [x]| x.square(),
    Sqrt => |_, [x]| x.sqrt(),
    Rsqrt => |_, [x]| x.rsqrt(),
    Reciprocal | Inv => |_, [x]| 1.0 / x,
    Floor => |_, [x]| rounded(x, Unary::Floor),
    Ceil => |_, [x]| rounded(x, Unary::Ceil),
    Round | Rint => |_, [x]| rounded(x, Unary::Round),
    Exp => |_, [x]| x.exp(),
    Expm1 => |_, [x]| x.apply(Special::Expm1),
    Log => |_, [x]| x.log(),
    Log1p => |_, [x]| x.apply(Special::Log1p),
    Erf => |_, [x]| x.apply(Special::Erf),
    Erfc => |_, [x]| x.apply(Special::Erfc),
    Sin => |_, [x]| x.sin(),
    Cos => |_, [x]| x.cos(),
    Tanh => |_, [x]| x.tanh(),
    Sigmoid => |_, [x]| x.sigmoid(),
    Atan2 => |_, [a, b]| a.binary(Binary::Atan2, b),
    IsNan => |_, [x]| x.not_equal(x),
    IsInf => |_, [x]| is_infinite(x),
    IsFinite => |_, [x]| x.abs().less(f64::INFINITY),

    Complex => |_, [re, im]| re.binary(Binary::Complex, im),
    Real => |_, [z]| z.apply(Unary::Real),
    Imag => |_, [z]| z.apply(Unary::Imag),
    Conj => |_, [z]| conjugate(z),
    ComplexAbs => |_, [z]| z.abs(),
    Angle => |_, [z]| angle(z),

    Equal => |n, [a, b]| equality(n, Compare::Equal, a, b)?,
    NotEqual => |n, [a, b]| equality(n, Compare::NotEqual, a, b)?,
    ApproximateEqual => |n, [a, b]| (a - b).abs().less(n.float("tolerance")?),
    Less => |_, [a, b]| a.less(b),
    LessEqual => |_, [a, b]| a.less_equal(b),
    Greater => |_, [a, b]| a.greater(b),
    GreaterEqual => |_, [a, b]| a.greater_equal(b),
    SelectV2 => |_, [condition, a, b]| condition.select(a, b),
    Select => |_, [condition, a, b]| match condition.rank() {
        1 if a.rank() > 1 => condition.along(0, a.rank()).select(a, b),
        _ => condition.select(a, b),
    },

    LogicalAnd | BitwiseAnd => |_, [a, b]| a & b,
    LogicalOr | BitwiseOr => |_, [a, b]| a | b,
    LogicalNot | Invert => |_, [x]| !x,
    BitwiseXor => |_, [a, b]| a.binary(Binary::Xor, b),
    LeftShift => |_, [a, b]| a.binary(Binary::ShiftLeft, b),
    RightShift => |_, [a, b]| a.binary(Binary::ShiftRight, b),
    PopulationCount => |_, [x]| count_ones(x).cast(DType::U8),

    Cast => |n, [x]| {
        // It may change only what the type tells of a shape, or of what a resource or a list holds.
        if x.ty().dtype() == n.dtype(0).ok() {
            return Ok(vec![x]);
        }
        let narrows = n.dtype(0)?.is_float() && x.dtype().is_float() && n.dtype(0)?.size() < x.dtype().size();
        ensure!(!(narrows && n.flag("Truncate")?), Unsupported: "a cast that truncates instead of rounding is not supported");
        x.cast(n.dtype(0)?)
    },
    Bitcast => |n, [x]| x.apply(Bitcast { to: n.dtype(0)? }),
});
