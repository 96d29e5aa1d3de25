import numpy as np
import tensorflow as tf

from .table import EVERY_TYPE, R, among, case, f, flags, given, i, of, op, z

for dtype in EVERY_TYPE:
    x = of(dtype, "b n 2")
    case(lambda x: [tf.transpose(x, [2, 0, 1]), x[:, 1:], x[:, ::-2], tf.concat([x, x], 1), tf.reverse(x, [0, 2])], x)
    case(
        lambda x: [
            tf.broadcast_to(x, [2, *tf.unstack(tf.shape(x))]),
            tf.zeros_like(x),
            tf.pad(x, [[0, 0], [1, 0], [0, 2]]),
            x[..., None],
        ],
        x,
    )
    case(lambda x, at: [tf.gather(x, at, axis=1), tf.gather_nd(x, at[None, :2])], of(dtype, "3 4 2"), i("2", 0, 3))
    case(lambda x, new: tf.tensor_scatter_nd_update(x, [[2], [0]], new), of(dtype, "3 m"), of(dtype, "2 m"))
    case(lambda x, n: tf.fill([n, 2], x), of(dtype, ""), i("", 0, 4))
words = among("3 2", [b"a", b"", b"xyz"], "S")
case(lambda x, at: [x[1:], tf.reshape(x, [-1]), tf.gather(x, at), tf.gather(x, at, axis=1)], words, i("m", 0, 2))
case(lambda x, c: [tf.transpose(x), tf.tile(x, [2, 1]), x[::-1], tf.where(c, "yes", "no")], words, flags("m"))

op("Reshape", f("b 6"), [-1, 3, 2])
op("Reshape", f("4 6"), given([-1, 8], "int32"))
case(lambda x: tf.reshape(x, [tf.shape(x)[0], tf.shape(x)[1] * 2, 2]), f("b n 4"))
case(lambda x: tf.reshape(x, [-1, tf.shape(x, tf.int64)[1]]), f("b m 2"))
op("ExpandDims", f("b n"), -1)
op("ExpandDims", f("b n"), 1)
op("Squeeze", f("b 1 n 1"), axis=[-1, 1])
op("Squeeze", f("1 3 1"))
op("BroadcastTo", f("3 1"), given([2, 3, 4], "int32"))
case(lambda a, b: tf.broadcast_to(a, tf.broadcast_dynamic_shape(tf.shape(a), tf.shape(b))), f("b 1"), f("m 1 n"))
op("BroadcastTo", f("2 2 2 1 1 1 2 1 1"), [2, 2, 2, 1, 2, 1, 2, 1, 2])
op("BroadcastArgs", given([2, 1, 0], "int64"), given([5, 1], "int64"))
op("BroadcastGradientArgs", given([2, 1, 3], "int32"), given([4, 1], "int32"))
op("Tile", i("b 2"), given([2, 3], "int32"))
op("Transpose", f("b 2 3 2 n 2 2"), [0, 2, 4, 6, 1, 3, 5])
op("Transpose", f("b 2 1 3 2 2"), [3, 4, 0, 1, 2, 5])
op("ConjugateTranspose", z("b 3"), [1, 0])
op("ReverseV2", f("b 3 n"), [-1, 1])
op("Reverse", f("b 3"), [False, True])
op("Roll", f("b 5"), [2, -1], [1, 0])
op("Roll", f("n 3"), i(), 0)
case(lambda a, b: [tf.concat([a, b, a], -2), R.Concat(concat_dim=1, values=[b, a])], f("b n 2"), f("b m 2"))
case(lambda x: tf.concat([x, x * 2], 4), f("b 2 1 2 2 1 2"))
case(lambda a, b: [tf.stack([a, b], axis) for axis in (0, -1, 1)], f("b 3"), f("b 3"))
op("Unpack", f("b 3 2"), num=3, axis=-2)
op("Split", -1, f("b 6"), num_split=3)
op("SplitV", f("b h"), [1, -1, 2], 1, num_split=3)
op("SplitV", f("2 6"), given([0, 4, -1], "int32"), -1, num_split=3)
op("Pad", f("b 3"), given([[1, 0], [2, 3]], "int32"))
op("PadV2", f("b 2 2 n 2 2"), [[0, 0], [1, 0], [0, 0], [0, 1], [0, 0], [1, 1]], f())
for mode in ["REFLECT", "SYMMETRIC"]:
    op("MirrorPad", f("b h 3"), [[0, 0], [2, 1], [0, 2]], mode=mode)
op("MirrorPad", f("h 4"), given([[2, 1], [0, 3]], "int32"), mode="REFLECT")
op("SpaceToBatchND", f("b 5 4 3"), [2, 3], [[1, 0], [1, 1]])
op("BatchToSpaceND", f("12 m 2 3"), [2, 3], [[1, 0], [0, 2]])
op("SpaceToBatch", f("b 4 2 1"), [[0, 0], [1, 1]], block_size=2)
op("BatchToSpace", f("8 2 2 m"), [[0, 1], [0, 0]], block_size=2)
op("SpaceToDepth", f("b 4 6 m"), block_size=2)
op("DepthToSpace", f("b m 2 18"), block_size=3)

S = np.s_
for index in [
    S[1:],
    S[:-1],
    S[-3:-1],
    S[::2],
    S[::-1],
    S[4:1:-2],
    S[-1::-3],
    S[:99],
    S[3:2],
    S[-99:2],
    S[1::3],
    S[:0:-1],
]:
    case(lambda x, index=index: x[index], f("n 2"))
for index in [S[:, -1], S[..., 0], S[:, None, 2, ..., None], S[..., 1:, ::-1], S[None, :, -2, 1], S[:, 1:-1, 1]]:
    case(lambda x, index=index: x[index], f("b h 3"))
case(lambda x, a, b: [x[a:b], x[a::-1], x[:b:2], x[a // 3]], f("h 2"), i(), i())
case(lambda x: x[:, 1:, :, ::2, :, :1, 1], f("b 3 1 n 2 2 2"))
op("Slice", f("b h"), [0, 2], [-1, 3])
op("Slice", f("4 h"), given([1, 2], "int64"), given([2, -1], "int64"))
masks = {"begin_mask": 1, "end_mask": 1}
op("TensorStridedSliceUpdate", f("b h"), [0, 1], [0, 3], [1, 1], f("b 2"), **masks)
op("TensorStridedSliceUpdate", f("b 7"), [0, 5], [0, 0], [1, -2], f("b 3"), **masks)

case(lambda x: [tf.shape(x), tf.size(x, tf.int64), R.Rank(input=x), *R.ShapeN(input=[x, x[:, 0]])], f("b 3 n"))
case(lambda x: [R.OnesLike(x=x), R.ZerosLike(x=x), tf.ensure_shape(x, [None, 3])], f("b 3"))
case(lambda x: R.ConcatOffset(concat_dim=-1, shape=[tf.shape(x), tf.shape(x) * [1, 2], tf.shape(x)]), f("b n"))
case(lambda x: [tf.size(x, tf.int64) * 10**6, tf.cast(tf.size(x, tf.int64) ** 2 // 3, tf.int32)], f("h 7000"))
case(lambda x: tf.cast(tf.size(x, tf.int64) * (tf.size(x, tf.int64) - 1) // 7, tf.int32), f("h 7000"))
op("Empty", given([2, 3], "int32"), dtype=tf.float32, init=True)
for dtype in ["int32", "int64", "float32"]:
    op("Range", of(dtype, "", -5, 0), of(dtype, "", 1, 20), of(dtype, "", 1, 4))
    op("Range", of(dtype, "", 5, 9), np.array(0, dtype), np.array(-2, dtype))
case(lambda x: tf.range(tf.shape(x)[0], 2 * tf.shape(x)[0] + 1, 2), f("n"))
op("LinSpace", f(), f(), i("", 1, 7))
for axis in [-1, 0, 1]:
    op("OneHot", i("b 2", -1, 5), 4, f(), 0.5, axis=axis)
op("OneHot", of("uint8", "n", 0, 5), i("", 1, 6), True, False)
for name in ["Identity", "Snapshot", "StopGradient", "PreventGradient", "DeepCopy", "GuaranteeConst"]:
    op(name, f("n"))
op("CheckNumerics", f("n"), message="")
op("PlaceholderWithDefault", f("n"), shape=[None])
case(lambda a, b: tf.identity_n([a, b, a]), f("n"), i())

op("Gather", f("4 m"), i("b 2", 0, 4))
op("GatherV2", f("b 4 3"), i("", 0, 3), -1)
op("GatherV2", f("b 4 3"), 2, 1)
op("GatherV2", f("b 2 4 3"), i("b m", 0, 4).to("int64"), 2, batch_dims=1)
op("GatherV2", f("b 2 4"), i("b 2 3", 0, 4), 2, batch_dims=-1)
op("GatherV2", f("4"), i("n", 0, 4).to("int16"), 0)
for depth in [1, 2, 3]:
    op("GatherNd", f("3 4 3"), i(f"b 2 {depth}", 0, 3))
op("ScatterNd", i("n 2", 0, 3), f("n 2"), [3, 4, 2])
op("ScatterNd", i("b 3 1", 0, 4).to("int64"), i("b 3"), given([4], "int64"))
for name in ["Update", "Add", "Sub", "Min", "Max"]:
    op(f"TensorScatter{name}", f("3 3 m"), i("n 2", 0, 3), f("n m"))
    op(f"TensorScatter{name}", i("4").to("int64"), i("n 1", 0, 4), i("n").to("int64"))
op("TensorScatterMax", given([-np.inf, -np.inf, 1]), [[1]], f("1"))
op("ScatterNdNonAliasingAdd", f("3"), i("n 1", 0, 3), f("n"))
for name in ["InplaceUpdate", "InplaceAdd", "InplaceSub"]:
    case(lambda x, v, name=name: getattr(R, name)(x=x + 1, i=[2, 0], v=v), f("3 m"), f("2 m"))
op("InvertPermutation", given([2, 0, 3, 1], "int32"))
op("Where", flags("b 3 2"))
op("Where", among("n", [0, 1.5]))
case(tf.boolean_mask, f("n 2"), flags("n"))
op("UnravelIndex", i("m", 0, 24), [2, 3, 4])
op("DynamicPartition", f("n 2"), i("n", 0, 3), num_partitions=3)
case(lambda a, b: tf.dynamic_stitch([[0, 3], [[2, 1], [3, 4]]], [a, b]), f("2 m"), f("2 2 m"))
case(lambda a, b: R.ParallelDynamicStitch(indices=[[2], [1, 0]], data=[a, b]), f("1 m"), f("2 m"))
op("ListDiff", i("h", 0, 5), i("m", 0, 5))
op("ReverseSequence", f("b 2 4"), i("b", 0, 5), seq_dim=2, batch_dim=0)
case(lambda x, times: tf.repeat(x, times, 0), f("n 2"), i("n", 0, 3))
case(lambda lengths: tf.sequence_mask(lengths), i("m", 0, 5))
