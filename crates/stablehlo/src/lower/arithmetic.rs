//! Ops that treat each position alone.

use super::prelude::*;

pub(super) fn unary<'b>(s: &Site<'_, 'b>, op: Unary, x: Val<'b>) -> Val<'b> {
    let name = match op {
        Unary::Abs if x.dtype().is_unsigned() => return x,
        Unary::Sign if x.dtype().is_unsigned() => return x.minimum(1),
        Unary::Square => return x * x,
        Unary::Neg => "negate",
        Unary::Abs => "abs",
        Unary::Sign => "sign",
        Unary::Floor => "floor",
        Unary::Ceil => "ceil",
        Unary::Round => "round_nearest_even",
        Unary::Exp => "exponential",
        Unary::Log => "log",
        Unary::Sqrt => "sqrt",
        Unary::Rsqrt => "rsqrt",
        Unary::Sin => "sine",
        Unary::Cos => "cosine",
        Unary::Tanh => "tanh",
        Unary::Sigmoid => "logistic",
        Unary::Not => "not",
        Unary::Real => "real",
        Unary::Imag => "imag",
    };
    s.same(name, attrs! {})
}

pub(super) fn binary<'b>(s: &Site<'_, 'b>, op: Binary, a: Val<'b>, b: Val<'b>) -> Val<'b> {
    let dtype = a.dtype();
    // StableHLO rounds toward zero, which is one step too high where the remainder and the divisor differ in sign.
    let remainder = || s.elementwise("remainder", attrs! {});
    let overshoots = |rest: Val<'b>| rest.sign().equal(0.0 - b.sign());
    let shift = |name| {
        let distance = b.minimum(dtype.bits() as i32 - 1).maximum(0);
        s.emit(name, attrs! {}, &[a, distance].map(|x| x.broadcast(&s.y.shape())))
    };
    let name = match op {
        Binary::FloorDiv if dtype.is_float() => return (a / b).floor(),
        Binary::FloorDiv if dtype.is_signed() => return overshoots(remainder()).select(a / b - 1, a / b),
        Binary::FloorMod if !dtype.is_unsigned() => {
            let rest = remainder();
            return overshoots(rest).select(rest + b, rest);
        }
        Binary::SquaredDifference => return (a - b).square(),
        Binary::ShiftLeft => return shift("shift_left"),
        Binary::ShiftRight if dtype.is_signed() => return shift("shift_right_arithmetic"),
        Binary::ShiftRight => return shift("shift_right_logical"),
        Binary::Add => "add",
        Binary::Sub => "subtract",
        Binary::Mul => "multiply",
        Binary::Div | Binary::FloorDiv => "divide",
        Binary::FloorMod => "remainder",
        Binary::Max => "maximum",
        Binary::Min => "minimum",
        Binary::Pow => "power",
        Binary::Atan2 => "atan2",
        Binary::And => "and",
        Binary::Or => "or",
        Binary::Xor => "xor",
        Binary::Complex => "complex",
    };
    s.elementwise(name, attrs! {})
}

pub(super) fn compare<'b>(s: &Site<'_, 'b>, op: Compare, dtype: DType) -> Val<'b> {
    let direction = match op {
        Compare::Equal => "EQ",
        Compare::NotEqual => "NE",
        Compare::Less => "LT",
        Compare::LessEqual => "LE",
        Compare::Greater => "GT",
        Compare::GreaterEqual => "GE",
    };
    let order = match dtype {
        _ if dtype.is_signed() => "SIGNED",
        _ if dtype.real().is_float() => "FLOAT",
        _ => "UNSIGNED",
    };
    let (direction, order) = (keyword("comparison_direction", direction), keyword("comparison_type", order));
    s.elementwise("compare", attrs! { comparison_direction: direction, compare_type: order })
}

/// StableHLO cannot read a complex number as a real one, nor the other way round.
pub(super) fn bitcast<'b>(s: &Site<'_, 'b>, x: Val<'b>, to: DType) -> Val<'b> {
    let (from, shape) = (x.dtype(), s.y.shape());
    let reread = |x: Val<'b>, to: DType, shape: &[Dim]| {
        let ratio = Dim::from(to.bits().div_ceil(x.dtype().bits()));
        let grouped = if ratio == Dim::ONE { x } else { x.reshape(&[shape, &[ratio]].concat()) };
        grouped.apply(Bitcast { to }).reshape(shape)
    };
    if from.is_complex() {
        reread(s.b.stack(&[Unary::Real, Unary::Imag].map(|part| x.apply(part)), x.rank()), to, &shape)
    } else if to.is_complex() {
        let parts = reread(x, to.real(), &[&shape[..], &[2.into()]].concat());
        parts.pick(shape.len(), 0).binary(Binary::Complex, parts.pick(shape.len(), 1))
    } else if x.rank() != shape.len() && fixed(&shape).is_none() {
        regroup_bits(x, to).unwrap_or_else(|| s.same("bitcast_convert", attrs! {}))
    } else {
        s.same("bitcast_convert", attrs! {})
    }
}

/// A bitcast to another width by shifts, since refinement cannot find the shape of the op itself.
fn regroup_bits(x: Val, to: DType) -> Option<Val> {
    let (source, target) = (DType::integer(x.dtype().bits(), false)?, DType::integer(to.bits(), false)?);
    let [narrow, wide] = if source.bits() < target.bits() { [source, target] } else { [target, source] };
    let offsets = x.builder().iota(wide.bits() / narrow.bits(), wide) * narrow.bits() as i32;
    let bits = x.apply(Bitcast { to: source });
    let regrouped = match source == wide {
        true => bits.expand(x.rank()).binary(Binary::ShiftRight, offsets).cast(narrow),
        false => bits.cast(wide).binary(Binary::ShiftLeft, offsets).sum(&[x.rank() - 1]),
    };
    Some(regrouped.apply(Bitcast { to }))
}

pub(super) fn random<'b>(s: &Site<'_, 'b>, op: &Random) -> Val<'b> {
    let distribution = keyword("rng_distribution", if op.normal { "NORMAL" } else { "UNIFORM" });
    let rng = Foreign { effect: Effect::Read, ..foreign("rng", attrs! { rng_distribution: distribution }) };
    let shape = s.b.dims_as(&s.y.shape(), &[s.y.rank()], DType::I64);
    s.b.foreign(rng, &[0.like(s.y), 1.like(s.y), shape], vec![s.y.ty()], &[])[0]
}
