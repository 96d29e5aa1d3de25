import inspect

import numpy as np
import tensorflow as tf

from .table import NUMBERS, Input, R, among, case, f, flags, given, i, of, op, z

for name in ["Sum", "Mean", "Prod", "Max", "Min", "EuclideanNorm"]:
    op(name, f("b 3 m"), [-1, 1])
    op(name, f("b 3 m"), 1, keep_dims=True)
    op(name, f("m 2 1 2 2 1 2"), [0, 3, 6])
    op(name, f("b 3"), np.array([], "int32"))
    op(name, f("m 3 2"), given([0, -1], "int32"), keep_dims=True)
    op(name, f("2 0"), 1)
for dtype in NUMBERS:
    for name in ["Sum", "Max", "Mean", "ArgMax", "ArgMin", "Cumsum"]:
        op(name, of(dtype, "b 5"), 1)
op("Sum", f("2 n"), 1)
op("Sum", z("b 3"), 0)
op("Prod", i("b 3").to("int64"), 1)
for name in ["All", "Any"]:
    op(name, flags("b n 2"), [1])
op("ArgMax", i("m 4 2", 0, 2), -3, output_type=tf.int32)
op("ArgMax", flags("b 4"), 1)
for name in ["Cumsum", "Cumprod", "CumulativeLogsumexp"]:
    for exclusive, reverse in [(False, False), (True, False), (False, True)]:
        op(name, f("2 n 2"), -2, exclusive=exclusive, reverse=reverse)

for dtype in ["float32", "int32", "int64", "uint8", "int16", "float16"]:
    op("TopKV2", of(dtype, "b 2 h", 0, 4), 3)
op("TopKV2", f("b h"), i("", 0, 5), index_type=tf.int64)
case(lambda x: [tf.sort(x), tf.argsort(x, 0, "DESCENDING", stable=True)], f("m n"))
case(lambda x: tf.argsort(x, stable=True), i("h", 0, 3))
for reverse in [False, True]:
    op("NthElement", f("b h"), 2, reverse=reverse)
op("InTopKV2", i("b 5", 0, 4).to("float32"), i("b", 0, 5), 2)
ascending = Input("b h", "int32", lambda rng, shape: np.sort(rng.integers(0, 9, shape)))
op("LowerBound", ascending, i("b m", -1, 10))
op("UpperBound", ascending.to("float32"), i("b m", -1, 10).to("float32"), out_type=tf.int64)
op("Bucketize", among("b 9", [-5, 0, 0.5, 1, 7]), boundaries=[0.0, 1.0, 2.5])
op("Bucketize", i("n"), boundaries=[-2.5, 3.0])

ids = Input("n", "int32", lambda rng, shape: np.sort(rng.integers(0, 5, shape)))
for name in ["Sum", "Mean", "Prod", "Max", "Min"]:
    op(f"Segment{name}", f("n 2"), ids)
    op(f"Segment{name}", i("n"), ids.to("int64"))
for name in ["Sum", "Prod", "Max", "Min"]:
    op(f"UnsortedSegment{name}", f("b 3 2"), i("b 3", -1, 4), 5)
    op(f"UnsortedSegment{name}", i("n"), i("n", 0, 3), i("", 3, 6))
for name in ["Sum", "Mean", "SqrtN"]:
    op(f"SparseSegment{name}", f("4 m"), i("n", 0, 4), ids)
    op(f"SparseSegment{name}WithNumSegments", f("4 m"), i("n", 0, 4), ids, 7)
    op(f"SparseSegment{name}Grad", f("5 m"), i("4", 0, 4), [0, 0, 2, 4], 4)
for dtype in ["int32", "int64", "float32", "uint8"]:
    op("Unique", i("n", 0, 4).to(dtype))
op("UniqueWithCounts", i("h", 0, 4), out_idx=tf.int64)
op("UniqueV2", i("h 2", 0, 2), [0])
op("UniqueWithCountsV2", i("2 h", 0, 2), [1])
op("Unique", among("h", [b"a", b"b", b"cd"], "S"))
op("Bincount", i("n", 0, 6), 4, f("n"))
op("Bincount", i("n", 0, 6), i("", 1, 8), np.zeros(0, "int32"))
op("DenseBincount", i("b 5", 0, 6), 4, np.zeros(0, "float32"), binary_output=True)
op("DenseBincount", i("b 5", 0, 6), 4, f("b 5"))
op("HistogramFixedWidth", f("b 20"), [-2.0, 2.0], 5)


def sparse(x):
    """The parts of a sparse tensor that holds the positive elements."""
    at = tf.where(x > 0)
    return at, tf.gather_nd(x, at), tf.shape(x, tf.int64)


def sparse_op(name, operands, *inputs, **attrs):
    raw = getattr(R, name)
    keys = [key for key in inspect.signature(raw).parameters if key not in attrs]
    case(lambda *xs: raw(**dict(zip(keys, operands(*xs), strict=False)), **attrs), *inputs)


sparse_op("SparseToDense", lambda x, other: [sparse(x)[0], sparse(x)[2], sparse(x)[1], other], f("b 4"), f())
op("SparseToDense", i("n", 0, 4), [4], i("n"), 0, validate_indices=False)
sparse_op("SparseTensorDenseAdd", lambda a, b: [*sparse(a), b], f("m 4"), f("m 4"))
sparse_op("SparseTensorDenseMatMul", lambda a, b: [*sparse(a), b], f("m 4"), f("4 2"))
sparse_op("SparseTensorDenseMatMul", lambda a, b: [*sparse(a), b], f("4 m"), f("2 4"), adjoint_a=True, adjoint_b=True)
for name in ["Add", "Mul", "Div"]:
    sparse_op(f"SparseDenseCwise{name}", lambda a, b: [*sparse(a), b], f("m 4"), f("m 1"))
sparse_op("SparseAdd", lambda a, b: [*sparse(a), *sparse(b), 0.0], f("m 4"), f("m 4"))
sparse_op("SparseAdd", lambda a, b: [*sparse(a), *sparse(b), 3.0], f("m 9"), f("m 9"))
for name in ["SparseSparseMaximum", "SparseSparseMinimum"]:
    sparse_op(name, lambda a, b: [*sparse(a), *sparse(b)], f("m 4"), f("m 4"))
for name in ["SparseReduceSum", "SparseReduceMax", "SparseReduceSumSparse", "SparseReduceMaxSparse"]:
    sparse_op(name, lambda x: [*sparse(x), [-2]], f("m 3 4"))
    sparse_op(name, lambda x: [*sparse(x), [0, 2]], f("m 3 4"), keep_dims=True)
sparse_op("SparseSoftmax", sparse, f("m 2 4"))
sparse_op("SparseReorder", lambda x: [sparse(x)[0][::-1], *sparse(x)[1:]], f("m 4"))
sparse_op("SparseReshape", lambda x: [sparse(x)[0], sparse(x)[2], tf.constant([2, -1, 3], tf.int64)], f("m 6"))
sparse_op("SparseSlice", lambda x: [*sparse(x), [1, 1], [9, 2]], f("m 4"))
sparse_op("SparseConcat", lambda a, b: zip(sparse(a), sparse(b), strict=True), f("m 4"), f("m 2"), concat_dim=-1)
sparse_op("SparseFillEmptyRows", lambda x: [*sparse(x), 9.0], f("h 2", -3, 1))
op("RaggedRange", i("m", 0, 3), i("m", 0, 9), 2)
