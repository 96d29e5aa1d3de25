//! What TensorFlow calls the core ops that it has as they are.

use litemill_ir::ops::*;
use litemill_ir::{Op, Real};
use litemill_tensor::DType;

/// The op that takes the same operands and needs no attribute. `dtype` is that of the first operand.
pub fn namesake(op: &Op, dtype: DType) -> Option<&'static str> {
    let logical = |boolean, bitwise| if dtype == DType::Bool { boolean } else { bitwise };
    Some(match op {
        Op::Unary(op) => match op {
            Unary::Neg => "Neg",
            Unary::Abs if dtype.is_complex() => "ComplexAbs",
            Unary::Abs => "Abs",
            Unary::Sign => "Sign",
            Unary::Square => "Square",
            Unary::Floor => "Floor",
            Unary::Ceil => "Ceil",
            Unary::Round => "Round",
            Unary::Exp => "Exp",
            Unary::Log => "Log",
            Unary::Sqrt => "Sqrt",
            Unary::Rsqrt => "Rsqrt",
            Unary::Sin => "Sin",
            Unary::Cos => "Cos",
            Unary::Tanh => "Tanh",
            Unary::Sigmoid => "Sigmoid",
            Unary::Not => logical("LogicalNot", "Invert"),
            Unary::Real => "Real",
            Unary::Imag => "Imag",
        },
        Op::Binary(op) => match op {
            Binary::Add => logical("LogicalOr", if dtype == DType::String { "Add" } else { "AddV2" }),
            Binary::Sub => "Sub",
            Binary::Mul => logical("LogicalAnd", "Mul"),
            Binary::Div if dtype.is_integer() => "TruncateDiv",
            Binary::Div => "RealDiv",
            Binary::FloorDiv => "FloorDiv",
            Binary::FloorMod => "FloorMod",
            Binary::Max => logical("LogicalOr", "Maximum"),
            Binary::Min => logical("LogicalAnd", "Minimum"),
            Binary::Pow => "Pow",
            Binary::Atan2 => "Atan2",
            Binary::SquaredDifference => "SquaredDifference",
            Binary::And => logical("LogicalAnd", "BitwiseAnd"),
            Binary::Or => logical("LogicalOr", "BitwiseOr"),
            Binary::Xor if dtype == DType::Bool => return None,
            Binary::Xor => "BitwiseXor",
            Binary::ShiftLeft => "LeftShift",
            Binary::ShiftRight => "RightShift",
            Binary::Complex => "Complex",
        },
        Op::Compare(op) => match op {
            Compare::Equal => "Equal",
            Compare::NotEqual => "NotEqual",
            _ if dtype == DType::Bool => return None,
            Compare::Less => "Less",
            Compare::LessEqual => "LessEqual",
            Compare::Greater => "Greater",
            Compare::GreaterEqual => "GreaterEqual",
        },
        Op::Special(op) => match op {
            Special::Erf => "Erf",
            Special::Erfc => "Erfc",
            Special::Log1p => "Log1p",
            Special::Expm1 => "Expm1",
            Special::Tan => "Tan",
            Special::Asin => "Asin",
            Special::Acos => "Acos",
            Special::Atan => "Atan",
            Special::Sinh => "Sinh",
            Special::Cosh => "Cosh",
            Special::Asinh => "Asinh",
            Special::Acosh => "Acosh",
            Special::Atanh => "Atanh",
            Special::Lgamma => "Lgamma",
            Special::Cbrt => return None,
        },
        Op::Select(_) => "SelectV2",
        Op::Cast(_) => "Cast",
        Op::Bitcast(_) => "Bitcast",
        Op::Activation(Activation::Elu) => "Elu",
        Op::Clamp(Clamp { low: Real(0.0), high: Real(f64::INFINITY) }) => "Relu",
        Op::Clamp(Clamp { low: Real(0.0), high: Real(6.0) }) => "Relu6",
        Op::Softmax(Softmax { log: false }) => "Softmax",
        Op::Softmax(Softmax { log: true }) => "LogSoftmax",
        Op::GatherNd(_) => "GatherNd",
        Op::UpdateSlice(_) => "XlaDynamicUpdateSlice",
        Op::NonZero(_) => "Where",
        _ => return None,
    })
}

pub fn reduction(kind: Reduction, dtype: DType) -> Option<&'static str> {
    Some(match (kind, dtype) {
        (Reduction::Max, DType::Bool) => "Any",
        (Reduction::Min, DType::Bool) => "All",
        (Reduction::Last, _) | (_, DType::Bool) => return None,
        (Reduction::Sum, _) => "Sum",
        (Reduction::Mean, _) => "Mean",
        (Reduction::Product, _) => "Prod",
        (Reduction::Max, _) => "Max",
        (Reduction::Min, _) => "Min",
    })
}

pub fn scatter(combine: Reduction) -> Option<&'static str> {
    Some(match combine {
        Reduction::Last => "TensorScatterUpdate",
        Reduction::Sum => "TensorScatterAdd",
        Reduction::Max => "TensorScatterMax",
        Reduction::Min => "TensorScatterMin",
        Reduction::Mean | Reduction::Product => return None,
    })
}
