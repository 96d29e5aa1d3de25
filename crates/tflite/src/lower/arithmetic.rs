//! Elementwise ops.

use super::integers;
use super::prelude::*;

/// How many ops back [`looks_constant`] looks.
const MAX_DEPTH: usize = 8;

pub(super) fn no_activation() -> Attrs {
    attrs! { fused_activation_function: text("NONE") }
}

pub(super) fn unary<'b>(s: &Site<'_, 'b>, op: Unary, x: Val<'b>) -> Result<Val<'b>> {
    let builtin = match (op, x.dtype()) {
        (Unary::Square, dtype) if dtype.is_integer() => return Ok(x * x),
        (Unary::Not, dtype) if dtype.is_integer() => return Ok((-1).like(x) - x),
        (Unary::Abs, DType::I64) => return Ok(x.maximum(-x)),
        (Unary::Sign, DType::I64) => return Ok(x.minimum(1).maximum(-1)),
        (Unary::Neg, _) => &NEG,
        (Unary::Abs, _) => &ABS,
        (Unary::Sign, _) => &SIGN,
        (Unary::Square, _) => &SQUARE,
        (Unary::Floor, _) => &FLOOR,
        (Unary::Ceil, _) => &CEIL,
        (Unary::Round, _) => &ROUND,
        (Unary::Exp, _) => &EXP,
        (Unary::Log, _) => &LOG,
        (Unary::Sqrt, _) => &SQRT,
        (Unary::Rsqrt, _) => &RSQRT,
        (Unary::Sin, _) => &SIN,
        (Unary::Cos, _) => &COS,
        (Unary::Tanh, _) => &TANH,
        (Unary::Sigmoid, _) => &LOGISTIC,
        (Unary::Not, _) => &LOGICAL_NOT,
        (Unary::Real, _) => &REAL,
        (Unary::Imag, _) => &IMAG,
    };
    s.builtin(builtin, Attrs::default(), &[x])
}

/// The builtins that can apply an activation to their result.
pub(super) fn fusing(op: Binary) -> Option<&'static Builtin> {
    match op {
        Binary::Add => Some(&ADD),
        Binary::Sub => Some(&SUB),
        Binary::Mul => Some(&MUL),
        Binary::Div => Some(&DIV),
        _ => None,
    }
}

pub(super) fn binary<'b>(s: &Site<'_, 'b>, op: Binary, a: Val<'b>, b: Val<'b>) -> Result<Val<'b>> {
    let (dtype, shape) = (a.dtype(), s.y().shape());
    if let Some(exact) = dtype.is_integer().then(|| integers::binary(op, a, b)).flatten() {
        return Ok(exact);
    }
    let is_guarded = dtype.is_float() && s.is_for_runtime();
    let may_be_infinite = op == Binary::Div && dtype == DType::F32 && !b.is_constant();
    if is_guarded && may_be_infinite && shape.len() <= s.max_rank(&DIV) && is_returned(s.y()) {
        // Without XNNPACK, the kernel clamps an infinity to the last finite float. That would show in a result.
        let quotient = s.elementwise(&DIV, no_activation())?;
        let infinity = quotient.less(0).select(f64::NEG_INFINITY.like(a), f64::INFINITY);
        return Ok((b.equal(0) & quotient.equal(quotient)).select(infinity, quotient));
    }
    if let Some(builtin) = fusing(op) {
        return s.elementwise(builtin, no_activation());
    }
    let builtin = match op {
        // The builtin fails on a divisor of zero, where the answer is an infinity.
        Binary::FloorDiv if is_guarded || dtype.is_float() && dtype != DType::F32 => return Ok((a / b).floor()),
        Binary::FloorDiv if dtype.is_float() && shape.len() <= s.max_rank(&FLOOR_DIV) => {
            return Ok(emit(s.b, &FLOOR_DIV, Attrs::default(), &[a, b], s.y().ty()));
        }
        Binary::Xor if dtype == DType::Bool => return Ok(a.not_equal(b)),
        Binary::Max if dtype == DType::Bool => return Ok(a | b),
        Binary::Atan2 if a.shape() != b.shape() => return Ok(s.again(&[a.broadcast(&shape), b.broadcast(&shape)])),
        Binary::Max | Binary::Min
            if is_guarded && [a, b].iter().any(|&x| x.shape() != shape && looks_constant(x, MAX_DEPTH)) =>
        {
            let spread = |x: Val<'b>| if looks_constant(x, MAX_DEPTH) { x.broadcast(&shape) } else { x };
            return Ok(s.again(&[spread(a), spread(b)]));
        }
        // The kernels drop a NaN on one side or the other. A bound that is a constant is too common to slow down.
        Binary::Max | Binary::Min if is_guarded && ![a, b].into_iter().any(is_never_nan) => {
            return Ok((if op == Binary::Max { a.greater(b) } else { a.less(b) } | a.not_equal(a)).select(a, b));
        }
        Binary::Complex => {
            ensure!(s.is_for_runtime(), "the dialect has no op that makes complex numbers");
            let pairs = s.b.stack(&[a.broadcast(&shape), b.broadcast(&shape)], shape.len());
            return Ok(emit(s.b, &BITCAST, Attrs::default(), &[pairs], s.y().ty()));
        }
        Binary::FloorDiv => &FLOOR_DIV,
        Binary::FloorMod => &FLOOR_MOD,
        Binary::Max => &MAXIMUM,
        Binary::Min => &MINIMUM,
        Binary::Pow => &POW,
        Binary::Atan2 => &ATAN2,
        Binary::SquaredDifference => &SQUARED_DIFFERENCE,
        Binary::And => &LOGICAL_AND,
        Binary::Or => &LOGICAL_OR,
        Binary::Xor => &BITWISE_XOR,
        _ => return s.widened(),
    };
    s.elementwise(builtin, Attrs::default())
}

fn is_returned(y: Val) -> bool {
    let graph = y.builder().graph();
    graph[y.id()].users().any(|user| graph[user].op == Terminator::Return.into())
}

fn is_never_nan<'b>(x: Val<'b>) -> bool {
    let source = |x: &Val<'b>| x.of(Broadcast).or_else(|| x.of(Reshape)).map(|[source, _]| source);
    let x = std::iter::successors(Some(x), source).last().unwrap_or(x);
    x.def::<Dequantize, 1>().is_some()
        || x.constant().is_some_and(|value| !value.compact().values::<f64>().iter().any(|x| x.is_nan()))
}

/// Whether XNNPACK may find that `x` is one number, as `y * 0` is. It takes a maximum with that for a clamp, and forgets
/// to broadcast.
fn looks_constant(x: Val, depth: usize) -> bool {
    let is_vacuous = x.def::<Binary, 2>().is_some_and(|(op, [a, b])| {
        matches!(op, Binary::Sub | Binary::Div) && a == b
            || matches!(op, Binary::Mul | Binary::Div) && [a, b].iter().any(|x| x.splat() == Some(0.0))
    });
    let operands = x.node().filter(|_| depth > 0).map(|node| x.builder().operands(node)).unwrap_or_default();
    is_vacuous
        || operands
            .into_iter()
            .take(2)
            .any(|operand| operand.ty().dtype() == x.ty().dtype() && looks_constant(operand, depth - 1))
}

pub(super) fn compare<'b>(s: &Site<'_, 'b>, op: Compare) -> Result<Val<'b>> {
    let builtin = match op {
        Compare::Equal => &EQUAL,
        Compare::NotEqual => &NOT_EQUAL,
        Compare::Less => &LESS,
        Compare::LessEqual => &LESS_EQUAL,
        Compare::Greater => &GREATER,
        Compare::GreaterEqual => &GREATER_EQUAL,
    };
    s.elementwise(builtin, Attrs::default())
}

pub(super) fn cast<'b>(s: &Site<'_, 'b>, x: Val<'b>, to: DType) -> Result<Val<'b>> {
    let from = x.dtype();
    Ok(match (from, to) {
        (DType::U64, _) if to.is_integer() => x.apply(Bitcast { to: DType::I64 }).cast(to),
        (_, DType::U64) if from.is_integer() || from == DType::Bool => x.cast(DType::I64).apply(Bitcast { to }),
        _ if !CAST.takes(from) || !CAST.takes(to) => bail!("LiteRT cannot cast {from} to {to}"),
        _ => emit(s.b, &CAST, Attrs::default(), &[x], s.y().ty()),
    })
}

pub(super) fn activation<'b>(s: &Site<'_, 'b>, op: Activation) -> Result<Val<'b>> {
    let (builtin, attrs) = match op {
        Activation::Gelu | Activation::GeluTanh => (&GELU, attrs! { approximate: op == Activation::GeluTanh }),
        Activation::HardSwish => (&HARD_SWISH, Attrs::default()),
        Activation::Elu => (&ELU, Attrs::default()),
    };
    s.builtin(builtin, attrs, s.operands)
}

/// The builtin for a clamp, and the name by which another op fuses it.
pub(super) fn relu(op: &Clamp) -> Option<(&'static Builtin, &'static str)> {
    match (op.low.0, op.high.0) {
        (0.0, f64::INFINITY) => Some((&RELU, "RELU")),
        (0.0, 6.0) => Some((&RELU6, "RELU6")),
        (-1.0, 1.0) => Some((&RELU_N1_TO_1, "RELU_N1_TO_1")),
        _ => None,
    }
}

pub(super) fn clamp<'b>(s: &Site<'_, 'b>, op: &Clamp) -> Result<Val<'b>> {
    match relu(op).filter(|_| s.dtype().is_float()) {
        Some((builtin, _)) => s.builtin(builtin, Attrs::default(), s.operands),
        None => Ok(s.decomposed()?[0]),
    }
}
