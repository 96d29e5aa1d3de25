import numpy as np
import tensorflow as tf

from .table import EVERY_TYPE, FLOATS, INTEGERS, NUMBERS, SIGNED, R, among, case, f, flags, given, i, of, op, wide, z

for name in ["Neg", "Abs", "Sign", "Square", "Floor", "Ceil", "Round", "Rint", "Exp", "Expm1", "Sin", "Cos", "Tanh"]:
    op(name, f("b 4"))
for name in [
    "Sigmoid",
    "Erf",
    "Erfc",
    "Atan",
    "Sinh",
    "Cosh",
    "Asinh",
    "BesselI0e",
    "BesselI1e",
    "BesselI0",
    "BesselI1",
]:
    op(name, f("b 40", -6, 6))
for name in ["Sqrt", "Rsqrt", "Log", "Log1p", "Reciprocal", "Inv", "Lgamma", "Digamma"]:
    op(name, f("b 40", 0.01, 20))
for name in ["Tan", "Asin", "Acos", "Atanh", "Erfinv"]:
    op(name, f("b 40", -0.999, 0.999))
for name in ["Expm1", "Log1p", "Erf", "Sinh", "Asinh", "Atanh", "Asin", "Erfinv"]:
    op(name, f("9", -1e-6, 1e-6))
for name in ["Neg", "Abs", "Sign", "Square"]:
    for dtype in [*SIGNED, *FLOATS]:
        op(name, of(dtype, "n"))
for name in ["IsNan", "IsInf", "IsFinite"]:
    op(name, given([0, np.nan, np.inf, -np.inf, 3e38]))
op("Round", given([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5]))
op("Acosh", given([1, 1.001, 2, 50, 1e25]))
op("Asinh", given([-1e25, 1e12]))
op("Erfc", f("20", 5, 6))
op("Lgamma", given([-3.5, -0.2, 0, -2, 1, 2, 1e4]))
op("Digamma", given([-3.5, -0.2, 0.5, 1e4]))
op("Ndtri", given([0, 1e-30, 1e-12, 1e-7, 1e-3, 0.3, 0.5, 0.999, 1]))
op("Erfinv", given([-1, 1, 0]))
op("Zeta", f("n", 1.5, 6), f("b 1", 0.5, 9))
op("Polygamma", given([[0], [1], [2], [3]]), f("n", 0.5, 9))
op("Igamma", f("b 20", 0.1, 20), f("20", 0, 30))
op("Igammac", f("b 20", 0.1, 20), f("20", 0, 30))
op("Betainc", f("b 9", 0.2, 9), f("b 9", 0.2, 9), f("b 9", 0, 1))

for name in ["Add", "AddV2", "Sub", "Mul", "Maximum", "Minimum", "SquaredDifference", "Atan2", "RealDiv", "Div"]:
    op(name, f("b 1 3"), f("m 1"))
for name in ["FloorDiv", "FloorMod", "Mod", "TruncateMod", "TruncateDiv"]:
    op(name, f("b 9", -20, 20), among("9", [-2.5, -1, 0.5, 3]))
    for dtype in ["int32", "int64"]:
        op(name, wide(dtype, "b 9"), among("9", [-7, -2, 1, 3, 1000003], dtype))
for dtype in NUMBERS:
    for name in ["AddV2", "Sub", "Mul", "Maximum", "Minimum", "Less", "Equal"]:
        op(name, of(dtype, "b 3"), of(dtype, "3"))
    op("Div", of(dtype, "b 3"), of(dtype, "3", 1, 5))
for dtype in [*INTEGERS, "uint64"]:
    for name in ["AddV2", "Sub", "Mul", "BitwiseAnd", "BitwiseOr", "BitwiseXor"]:
        op(name, wide(dtype, "b 5"), wide(dtype, "5"))
    op("Invert", wide(dtype, "n"))
for dtype in INTEGERS:
    op("LeftShift", wide(dtype, "b 20"), of(dtype, "20", -2, 70))
    op("RightShift", wide(dtype, "b 20"), of(dtype, "20", -2, 70))
    op("PopulationCount", wide(dtype, "n"))
op("FloorDiv", wide("int64", "40"), wide("int64", "40"))
op("BitwiseAnd", wide("int32", "n"), 255)
op("Pow", f("b 3", 0.1, 3), f("3"))
for dtype in ["int32", "int64"]:
    op("Pow", of(dtype, "b 9", -5, 6), of(dtype, "9", 0, 12))
    op("SquaredDifference", of(dtype, "n"), of(dtype, "n"))
for exponent in [1.0, 2.0, 3.0, 4.0, 0.5, -0.5, -1.0, 0.0, 2.5]:
    op("Pow", f("n", 0.1, 3), exponent)
for name in ["DivNoNan", "MulNoNan"]:
    op(name, f("b 4"), given([0, 1, -2, 0]))
for name in ["Xdivy", "Xlogy", "Xlog1py"]:
    op(name, given([0, 1, 0]), given([0, 2, -1]))
op("ClipByValue", f("b 3"), -1.0, f("", 0, 1))
case(lambda a, b: [tf.add_n([a, b, a]), R.AccumulateNV2(inputs=[a, b], shape=None)], f("b 2"), f("b 2"))

for name in ["Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"]:
    op(name, among("b 1", [0, 1, np.nan]), among("n", [0, 1, 2]))
    op(name, i("b 2 1 1 2 2", 0, 3), i("1 1 2 2 2 1", 0, 3))
for dtype in ["bool", "complex64", "uint64"]:
    op("NotEqual", of(dtype, "n"), of(dtype, "n"))
op("Equal", among("b 2", [b"a", b"bc"], "S"), "a")
op("Equal", i("2"), i("3"), incompatible_shape_error=False)
op("NotEqual", i("2 3"), i("3"), incompatible_shape_error=False)
op("ApproximateEqual", f("n"), f("n"), tolerance=2.0)
for name in ["LogicalAnd", "LogicalOr"]:
    op(name, flags("b 1"), flags("n"))
op("LogicalNot", flags("n"))
for dtype in EVERY_TYPE:
    op("SelectV2", flags("b 1"), of(dtype, "3"), of(dtype, "b 3"))
for dtype in [*NUMBERS, "bool"]:
    case(lambda x: [tf.cast(x, to) for to in EVERY_TYPE if "uint64" not in (to, x.dtype)] + [x], of(dtype, "n", 0, 100))
op("Cast", z("n"), DstT=tf.float32)
op("Cast", wide("int64", "n"), DstT=tf.uint8)
op("Cast", f("9", -9, 9), DstT=tf.int32)
case(lambda x: tf.cast(tf.cast(x, tf.bfloat16), tf.float32), f("n"))
case(lambda x: tf.cast(tf.cast(x, tf.uint64), tf.int32), i("n"))
op("Select", flags("b"), f("b 3"), f("b 3"))
op("Select", flags(), f("b 3"), f("b 3"))
op("SelectV2", flags("b 1 2 1 2 1 2"), f("2 1 2 1 2 1"), f())
op("Bitcast", f("n"), type=tf.int32)
op("Bitcast", wide("int32", "n"), type=tf.uint8)
op("Bitcast", wide("int16", "n 4"), type=tf.int64)
op("Mul", f("b 2 2 1 1 1 2"), f("1 1 m 2 2 2"))
op("Sub", f("2 2 1 1 2 2 1 1 2"), f("1 2 2 1 1 2 2 1"))

for name in ["Real", "Imag", "Conj", "ComplexAbs", "Angle", "Neg", "Square", "Exp", "Log", "Reciprocal"]:
    op(name, z("b 3"))
for name in ["AddV2", "Sub", "Mul", "RealDiv"]:
    op(name, z("b 3"), z("3"))
op("Complex", f("b 1"), f("3"))
case(lambda x: tf.exp(tf.cast(x, tf.bfloat16) * 2) > 0, f("n"))
for vacuous in [lambda x: tf.tanh(x * 0), lambda x: x - x, lambda x: x / x, lambda x: 0 / x + 1]:
    case(lambda a, b, vacuous=vacuous: [tf.maximum(vacuous(b), a), tf.minimum(a, vacuous(b))], f("m 1 3"), f("h 1"))
