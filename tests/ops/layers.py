from itertools import product

import numpy as np
import tensorflow as tf

from .table import Input, R, case, f, given, gradient, i, of, op, weights, z

for a, b in product([False, True], repeat=2):
    op("MatMul", f("3 m" if a else "m 3"), f("n 3" if b else "3 n"), transpose_a=a, transpose_b=b)
    op("MatMul", f("3 b" if a else "b 3"), weights(4, 3) if b else weights(3, 4), transpose_a=a, transpose_b=b)
    op("BatchMatMulV2", f("b 1 3 3"), f("m 3 3"), adj_x=a, adj_y=b)
for dtype in ["int32", "int64", "float16", "float64"]:
    op("MatMul", of(dtype, "b 3"), of(dtype, "3 2"))
op("MatMul", f("2 n"), f("n 3"))
op("MatMul", weights(2, 3), f("3 m"))
op("BatchMatMul", f("b 2 3"), f("b 3 2"))
op("BatchMatMulV2", f("b m 3"), weights(1, 1, 3, 2))
op("BatchMatMulV2", f("b 2 1 2 2 3"), f("3 1 3 2"))
op("BatchMatMulV2", z("b 2 3"), z("2 3"), adj_y=True)
op("BatchMatMulV3", of("int8", "b 2 3"), of("int8", "3 2"), Tout=tf.int32)
op("SparseMatMul", f("b 3"), f("3 2"))
for equation, *sizes in [
    ("btd,dhc->bthc", "b m 4", "4 2 3"),
    ("bthc,bshc->bhts", "b m 2 3", "b h 2 3"),
    ("...ij,...kj->...ik", "b 1 2 3", "m 4 3"),
    ("i,j->ji", "m", "h"),
    ("i,i->", "m", "m"),
    ("abc,cd->b", "2 m 3", "3 2"),
    ("iij->ji", "m m 2"),
    ("ii", "m m"),
    ("a...b->b...", "2 b m 3"),
]:
    case(lambda *xs, equation=equation: tf.einsum(equation, *xs), *map(f, sizes))
case(lambda x: tf.nn.relu(tf.einsum("btd,dhc->bthc", x, weights(4, 2, 3)) + weights(2, 3)), f("b m 4"))
case(lambda x: tf.tensordot(x, weights(4, 3), 1) * weights(3) + 1, f("b m 4"))

IMAGE, VOLUME = f("m h w 4"), f("m 4 h w 2")
for padding, stride, dilation in [("SAME", 1, 1), ("SAME", 2, 1), ("VALID", 3, 1), ("SAME", 1, 2), ("VALID", 1, 2)]:
    window = {"strides": [1, stride, stride, 1], "padding": padding, "dilations": [1, dilation, 1, 1]}
    op("Conv2D", IMAGE, weights(3, 2, 4, 3), **window)
    op("DepthwiseConv2dNative", IMAGE, weights(3, 2, 4, 2), **window | {"dilations": [1] * 4})
    case(gradient(lambda x, w, p=padding, s=stride: tf.nn.conv2d(x, w, s, p)), IMAGE, f("3 2 4 3"))
    case(lambda x, p=padding, d=dilation: tf.nn.convolution(x, weights(3, 4, 2), padding=p, dilations=d), f("m h 4"))
    case(lambda x, p=padding, d=dilation: tf.nn.atrous_conv2d(x, weights(2, 2, 4, 2), d + 1, p), IMAGE)
    case(lambda x, p=padding: tf.nn.depthwise_conv2d(x, weights(2, 2, 4, 1), [1] * 4, p, dilations=[2, 3]), IMAGE)
explicit = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 2, 0, 1, 1, 0, 0]}
op("Conv2D", IMAGE, f("3 3 4 2"), strides=[1, 2, 1, 1], **explicit)
op("Conv2D", f("m 5 5 4"), weights(2, 2, 2, 6), strides=[1] * 4, padding="SAME")
op("Conv2D", f("m h w 4").to("float16"), weights(2, 2, 4, 2).astype("float16"), strides=[1] * 4, padding="SAME")
op("Conv", f("2 m h w 4"), weights(2, 2, 4, 3), strides=[1] * 4, padding="VALID", batch_dims=2)
case(gradient(lambda x, w: R.Conv2D(input=x, filter=w, strides=[1, 2, 1, 1], **explicit)), IMAGE, f("3 3 4 2"))
for padding in ["SAME", "VALID"]:
    op("Conv3D", VOLUME, weights(2, 3, 2, 2, 3), strides=[1, 1, 2, 3, 1], padding=padding)
    case(gradient(lambda x, w, p=padding: tf.nn.conv3d(x, w, [1, 2, 1, 2, 1], p)), VOLUME, f("2 3 2 2 3"))
    case(gradient(lambda x, w, p=padding: tf.nn.depthwise_conv2d(x, w, [1, 2, 2, 1], p)), IMAGE, f("3 2 4 2"))
    for size, stride in [(3, 2), (2, 3), (1, 2), (3, 1)]:
        window = {"ksize": [1, size, 2, 1], "strides": [1, stride, 2, 1], "padding": padding}
        op("MaxPool", IMAGE, **window)
        op("AvgPool", IMAGE, **window)
        case(gradient(lambda x, window=window: R.MaxPool(input=x, **window)), i("m h w 2", 0, 3).to("float32"))
        case(gradient(lambda x, window=window: R.AvgPool(value=x, **window)), IMAGE)
        op("ExtractImagePatches", IMAGE, [1, size, 2, 1], [1, stride, 2, 1], [1, 2, 1, 1], padding)
        transposed = lambda x, k=size, s=stride, p=padding: tf.nn.conv2d_transpose(  # noqa: E731
            x,
            weights(k, 2, 3, 4),
            tf.shape(x) * [1, s, 1, 0] + [0, (k - 1) * (p == "VALID"), p == "VALID", 3],
            [s, 1],
            p,
        )
        case(lambda x, transposed=transposed: tf.nn.relu(transposed(x) * weights(3) + 1), IMAGE)
    for name in ["MaxPool3D", "AvgPool3D"]:
        window = {"ksize": [1, 2, 3, 2, 1], "strides": [1, 2, 2, 1, 1], "padding": padding}
        op(name, VOLUME, **window)
        case(gradient(lambda x, name=name, window=window: getattr(R, name)(input=x, **window)), VOLUME)
    op("ExtractVolumePatches", VOLUME, [1, 2, 2, 1, 1], [1, 1, 2, 2, 1], padding)
    op("Dilation2D", IMAGE, weights(2, 3, 4), [1, 2, 1, 1], [1, 2, 1, 1], padding)
    op("MaxPoolWithArgmax", IMAGE, [1, 2, 3, 1], [1, 2, 2, 1], padding, include_batch_in_index=padding == "SAME")
op("MaxPool", IMAGE, ksize=[1, 3, 3, 1], strides=[1, 2, 2, 1], **explicit)
op("MaxPool", IMAGE, ksize=[1, 1, 1, 2], strides=[1, 1, 1, 2], padding="VALID")
op("MaxPool", of("uint8", "m h w 2"), ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="SAME")
case(gradient(lambda x: R.MaxPoolV2(input=x, ksize=[1, 2, 2, 1], strides=[1, 1, 2, 1], padding="SAME")), IMAGE)

for name in ["Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign", "Softmax", "LogSoftmax"]:
    op(name, f("b 2 9", -8, 8))
    case(
        gradient(lambda x, name=name: getattr(R, name)(**{"logits" if "max" in name else "features": x})),
        f("b 9", -8, 8),
    )
for name in ["EluGrad", "SeluGrad", "InvGrad"]:
    op(name, f("b 9", -1, 2), f("b 9", -1, 2))
case(lambda x: [tf.clip_by_value(y, -1, 1) for y in (x, x * x - 2, x @ weights(9, 4))], f("b 9"))
op("Relu", i("n"))
op("Relu6", i("n").to("int64"))
op("LeakyRelu", f("n"), alpha=1.5)
op("Softplus", given([-30, -100, 90, 400]))
op("Softplus", f("9", -30, -29))
op("Softmax", f("b 1 2 1 2 2 m"))
for function in [tf.sigmoid, tf.tanh, tf.sqrt, tf.math.rsqrt, tf.math.reciprocal, tf.nn.gelu, tf.nn.silu, tf.abs]:
    case(gradient(function), f("b 4", 0.1, 3))
for approximate in [False, True]:
    case(lambda x, approximate=approximate: tf.nn.gelu(x, approximate), f("b 9"))
for data_format in ["NHWC", "NCHW"]:
    op("BiasAdd", f("b 3 m 3"), f("3"), data_format=data_format)
    op("BiasAddGrad", f("b 3 m 2"), data_format=data_format)
    for training, name in product([False, True], ["FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"]):

        def normalize(x, scale, offset, name=name, attrs={"data_format": data_format, "is_training": training}):  # noqa: B006
            moments = {"mean": weights(3), "variance": weights(3) ** 2, "exponential_avg_factor": 0.25}
            return getattr(R, name)(x=x, scale=scale, offset=offset, **moments, **attrs)[:3]

        case(normalize, f("m 3 h 3"), f("3"), f("3"))
        case(gradient(lambda *xs, normalize=normalize: normalize(*xs)[0]), f("m 3 h 3"), f("3"), f("3"))
op("BiasAddV1", f("b 3"), f("3"))
op("LRN", IMAGE, depth_radius=1, bias=2.0, alpha=0.3, beta=0.75)
case(gradient(lambda x: tf.nn.lrn(x, 2, 2.0, 0.3, 0.75)), IMAGE)
op("L2Loss", f("b 3"))
op("SoftmaxCrossEntropyWithLogits", f("b 4"), f("b 4", 0, 1))
op("SparseSoftmaxCrossEntropyWithLogits", f("b 4"), i("b", 0, 4))

case(gradient(lambda a, b: a * b - a / (b + 9)), f("b 1 m"), f("h m"))
case(gradient(lambda x: tf.reduce_mean(x, 1) + tf.reduce_max(x, [1]) * tf.reduce_prod(x, -2)), f("m 3 2"))
case(gradient(lambda x: tf.concat([x[:, 1::2], x[:, ::-1], tf.tile(x, [1, 2])], 1)), f("m h"))
case(gradient(lambda x, at: tf.gather(x, at)), f("4 m"), i("h", 0, 4))
case(gradient(lambda x: tf.pad(x, [[1, 2], [0, 1]], "REFLECT")), f("h w"))

for attrs in [{}, {"num_bits": 4, "narrow_range": True}]:
    op("FakeQuantWithMinMaxArgs", f("b 9"), min=-1.1, max=2.0, **attrs)
    case(gradient(lambda x, attrs=attrs: R.FakeQuantWithMinMaxArgs(inputs=x, min=-1.1, max=2.0, **attrs)), f("b 9"))
    for name, size in [("FakeQuantWithMinMaxVars", ""), ("FakeQuantWithMinMaxVarsPerChannel", "9")]:
        ranged = f("m 9"), f(size, -2, 0.5), f(size, 1, 2)
        op(name, *ranged, **attrs)
        case(
            gradient(lambda x, a, b, name=name, attrs=attrs: getattr(R, name)(inputs=x, min=a, max=b, **attrs)), *ranged
        )
    op("QuantizeAndDequantizeV2", f("m 9"), -1.0, 2.0, range_given=True, round_mode="HALF_UP", **attrs)
    op("QuantizeAndDequantizeV4", f("m 3"), [0.0] * 3, [0.0] * 3, axis=1, **attrs)
op("QuantizeAndDequantizeV3", f("m 9", 0, 3), 0.0, 2.0, 6, signed_input=False)

op("MatrixBandPart", f("b m h"), 1, -1)
op("MatrixBandPart", i("m h"), i("", -1, 2), i("", -1, 3))
op("MatrixDiag", f("b m"))
op("MatrixDiagPart", f("b m h"))
op("MatrixSetDiag", f("b 3 4"), f("b 3"))
op("MatrixDiagV2", f("m"), 1, -1, -1, 9.0)
op("MatrixDiagPartV2", f("h w"), -1, 0.0)
op("MatrixSetDiagV2", f("3 4"), f("2 3"), [0, 1])
for align in ["LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT"]:
    op("MatrixDiagV3", f("b 4 3"), [-1, 2], 3, 4, 9.0, align=align)
    op("MatrixDiagPartV3", f("b h w"), [-2, 1], 9.0, align=align)
    op("MatrixSetDiagV3", f("2 3 4"), f("2 4 3"), [-2, 1], align=align)
op("Diag", f("2 m"))
op("DiagPart", f("2 m 2 m"))
op("Cross", f("b 3"), f("b 3"))
square = Input("2 m m", "float32", lambda rng, shape: rng.normal(size=shape) + 6 * np.eye(shape[1])[::-1])
op("MatrixInverse", square)
op("MatrixSolve", square, f("2 m 2"), adjoint=True)
op("MatrixDeterminant", square)
op("LogMatrixDeterminant", square)
case(lambda a: tf.linalg.cholesky(tf.matmul(a, a, transpose_b=True)), square)
case(lambda a, b: tf.linalg.triangular_solve(a[:, ::-1], b, lower=False), square, f("m 2"))

DEEP = f("m 2 1 2 1 2 3", 0.1, 3)
case(lambda x: tf.nn.relu(x @ weights(3, 2) + weights(2)), DEEP)
case(
    lambda x: [g(x) for g in (tf.exp, tf.abs, tf.tanh, tf.nn.relu, tf.nn.gelu, tf.nn.elu, tf.nn.leaky_relu, tf.sqrt)],
    DEEP,
)
case(
    lambda x: [tf.cumsum(x, 3), tf.argmax(x, 1), tf.gather(x, [1, 0], axis=5), tf.math.top_k(x, 2)[0], x[..., 1:]], DEEP
)
