"""Reads .tflite files. LiteRT is the oracle for the trip through text, for optimizing and for `litemill run`."""

import zipfile

import litert
import numpy as np
import pytest
import tensorflow as tf
from flat import Flat, make, nibbles, scales
from flatbuffers import flexbuffers
from oracle import Refused, assert_same, convert, litemill

RANDOM = np.random.default_rng(0)
raw = tf.raw_ops


def floats(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def ints(*values):
    return np.array(values, np.int32)


def evaluate(model, feed):
    np.savez(model.with_name("feed.npz"), *feed)
    done = litemill("run", model, "--inputs", model.with_name("feed.npz"), "-o", model.with_name("out.npz"))
    assert done.returncode == 0, done.stderr
    return list(np.load(model.with_name("out.npz")).values())


def rewritten(model):
    """The model after a trip through text, and optimized."""
    text = convert(model, model.with_name("model.mlir"), "--dialect", "tfl")
    return convert(text, model.with_name("same.tflite")), convert(model, model.with_name("optimized.tflite"))


def check(model, feed, steps=0):
    """`run` may be off by `steps` in a quantized result. Two calls show that state is kept."""
    same, optimized = rewritten(model)
    assert litert.op_names(same) == litert.op_names(model)
    assert len(litert.op_names(optimized)) <= len(litert.op_names(model))
    for xnnpack in (True, False):
        wanted = litert.invoke(model, [feed] * 2, xnnpack)
        for file, compare in [(same, np.testing.assert_array_equal), (optimized, assert_same)]:
            for found, expected in zip(litert.invoke(file, [feed] * 2, xnnpack), wanted, strict=True):
                for index, (x, y) in enumerate(zip(found, expected, strict=True)):
                    compare(x, y, f"{file.name}: output {index}")
    for index, (x, y) in enumerate(zip(evaluate(model, feed), wanted[0], strict=True)):
        if steps:
            assert (x.dtype, x.shape) == (y.dtype, y.shape) and np.abs(x.astype(int) - y).max() <= steps, index
        else:
            assert_same(x, y, f"run: output {index}")
    return optimized


def converted(folder, function, feed, dynamic=False, **settings):
    """The file that TensorFlow makes, and the feed in the order of its inputs."""
    shapes = [[None, *x.shape[1:]] if dynamic and x.ndim else x.shape for x in feed]
    specs = [tf.TensorSpec(shape, x.dtype, f"x{i}") for i, (shape, x) in enumerate(zip(shapes, feed, strict=True))]
    converter = tf.lite.TFLiteConverter.from_concrete_functions([tf.function(function).get_concrete_function(*specs)])
    vars(converter).update(settings)
    (folder / "model.tflite").write_bytes(converter.convert())
    graph = litert.read(folder / "model.tflite").subgraphs[0]
    return folder / "model.tflite", [feed[int(graph.tensors[index].name[1:])] for index in graph.inputs]


FILTER, DEPTHWISE, DENSE, VOLUME = floats(3, 3, 4, 6), floats(3, 3, 4, 2), floats(4, 300), floats(2, 2, 2, 4, 3)
WIDE = floats(3, 3, 4, 32)


def arithmetic(x, y, i):
    names = "abs sign square floor ceil round exp sin cos tanh sigmoid negative".split()
    pairs = "add subtract multiply divide maximum minimum atan2 squared_difference floormod floordiv".split()
    tests = "equal not_equal less less_equal greater greater_equal".split()
    return [
        *(getattr(tf.math, name)(x * 3) for name in names),
        *(getattr(tf.math, name)(x, y) for name in pairs + tests),
        *(getattr(tf.math, name)(x + 2) for name in ["log", "sqrt", "rsqrt"]),
        *(
            getattr(tf.nn, name)(x * 7)
            for name in ["relu", "relu6", "elu", "gelu", "leaky_relu", "softmax", "log_softmax"]
        ),
        *((x + 2) ** y, tf.add_n([x, y, x]), tf.where(x > y, x, y), tf.where(x > 0, x, 2.0)),
        *((x > 0) & (y > 0), (x > 0) | (y > 0), ~tf.cast(i, tf.bool), i ^ 5, tf.bitwise.right_shift(i, 1)),
        *(tf.maximum(tf.minimum(y, 1.0), -1.0), tf.maximum(tf.minimum(y, 1.0), 0.0), y * tf.nn.relu6(y + 3) * (1 / 6)),
        *(tf.bitcast(x, tf.int32), tf.nn.l2_normalize(x, -1), raw.Bucketize(input=x, boundaries=[-0.5, 0.25])),
    ]


def reductions(x, i, boxes):
    segments = [getattr(tf.math, f"unsorted_segment_{name}") for name in ["sum", "prod", "max", "min"]]
    spectrum = tf.signal.rfft2d(boxes)
    return [
        *(getattr(tf, f"reduce_{name}")(x, -1) for name in ["sum", "mean", "prod", "max", "min"]),
        *(tf.reduce_any(x > 0, 0), tf.reduce_all(x > 0, 1, True), tf.argmax(x, 1), tf.argmin(x, 0, tf.int32)),
        *(tf.cumsum(x, 1, True, True), *tf.math.top_k(x, 2), *tf.unique(i), tf.math.segment_sum(x, i)),
        *(segment(x, i, 3) for segment in segments),
        *(tf.math.real(spectrum), tf.math.imag(spectrum), tf.abs(spectrum)),
        *tf.image.non_max_suppression_with_scores(boxes, tf.abs(x[:, 0]), 3, 0.1, soft_nms_sigma=0.5),
        *raw.NonMaxSuppressionV4(
            boxes=boxes,
            scores=x[:, 1],
            max_output_size=4,
            iou_threshold=0.1,
            score_threshold=0.0,
            pad_to_max_output_size=True,
        ),
    ]


def movement(x, i):
    count, amounts = tf.shape(x)[0], [[0, 0], [1, 2], [2, 1], [0, 0]]
    blocks = tf.space_to_batch(x, [2, 2], [[1, 1], [0, 0]])
    return [
        *(tf.reshape(x, [count, -1]), tf.expand_dims(x, 1), tf.squeeze(x[:, :1], 1), tf.transpose(x, [0, 3, 1, 2])),
        *(
            tf.tile(x, [1, 2, 1, 1]),
            tf.reverse(x, [1]),
            tf.stack([x, -x], 2),
            *tf.unstack(x, axis=3),
            tf.concat([x, x], -1),
        ),
        *(
            *tf.split(x, 2, 3),
            *tf.split(x, [1, 3], 2),
            tf.slice(x, [0, 1, 0, 1], [-1, 2, 3, -1]),
            x[..., ::-2, tf.newaxis, 1],
        ),
        *(tf.pad(x, amounts), tf.pad(x, amounts, constant_values=3), tf.pad(x, amounts, "REFLECT")),
        *(
            tf.nn.space_to_depth(x, 2),
            tf.nn.depth_to_space(x, 2),
            blocks,
            tf.batch_to_space(-blocks, [2, 2], [[0, 1], [0, 0]]),
        ),
        *(tf.gather(x, i, axis=2), tf.gather_nd(x, i[:, None]), tf.where(x > 0), tf.one_hot(i, 3), tf.range(count)),
        *(tf.fill([count, 2], 1.5), tf.zeros_like(x), tf.scatter_nd(i[:, None], x, [3, 4, 4, 4])),
        *(tf.linalg.diag(x), tf.linalg.set_diag(x, x[..., 0]), tf.reverse_sequence(x, i + 2, 1, 0)),
        tf.broadcast_to(x[:, :1], tf.broadcast_dynamic_shape(tf.shape(x), [4, 1, 1])),
        raw.SparseToDense(
            sparse_indices=i, output_shape=[4], sparse_values=2.0, default_value=1.0, validate_indices=False
        ),
    ]


def layers(x):
    return [
        tf.nn.relu6(tf.nn.conv2d(x, FILTER, 2, "SAME") + FILTER[0, 0, 0]),
        tf.nn.conv2d(x, FILTER, 1, "VALID", dilations=2),
        tf.nn.depthwise_conv2d(x, DEPTHWISE, [1, 1, 1, 1], "SAME"),
        tf.nn.conv2d_transpose(x, FILTER.transpose(0, 1, 3, 2), [2, 12, 12, 6], 2),
        tf.reshape(x, [-1, 4]) @ DENSE + DENSE[0],
        tf.matmul(x, x, transpose_b=True),
        tf.nn.avg_pool2d(x, 2, 1, "SAME"),
        tf.nn.max_pool2d(x, 3, 2, "SAME"),
        tf.image.resize(x, [9, 4], "nearest"),
        *(x + x[:1], x * x, tf.reduce_mean(x, [1, 2]), tf.nn.softmax(x), tf.sigmoid(x), tf.tanh(x)),
    ]


def float_layers(x):
    return [
        tf.nn.conv3d(x[None], VOLUME, [1, 1, 2, 1, 1], "SAME"),
        tf.nn.conv3d_transpose(x[None, ..., :3], VOLUME, [1, 4, 12, 12, 4], 2),
        tf.nn.conv2d(x, FILTER[:, :, :2], 1, "SAME"),
        tf.image.resize(x, [9, 4]),
        tf.nn.local_response_normalization(x, 1, 2.0, 0.5, 0.75),
    ]


def control(x, count):
    _, y = tf.while_loop(lambda i, _: i < count, lambda i, y: (i + 1, tf.sin(y) + x), (0, x))
    return tf.cond(count > 2, lambda: y * 2, lambda: x - y)


CONVERTED = {
    arithmetic: ([floats(3, 4), floats(3, 4) * 4, ints(0, 6, -3)], False),
    reductions: ([floats(4, 5), ints(0, 1, 1, 2), np.sort(floats(4, 4))], False),
    movement: ([floats(2, 4, 4, 4), ints(1, 0)], True),
    layers: ([floats(2, 6, 6, 4)], False),
    float_layers: ([floats(2, 6, 6, 4)], False),
    control: ([floats(2, 3), np.array(3, np.int32)], True),
}


@pytest.mark.parametrize("function", CONVERTED)
def test_builtins_that_tensorflow_writes(tmp_path, function):
    check(*converted(tmp_path, function, *CONVERTED[function]))


@pytest.mark.parametrize("dtype", [tf.int8, tf.int16])
def test_quantized_kernels_stay_and_run_within_a_step(tmp_path, dtype):
    wide = tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
    model, _ = converted(
        tmp_path,
        # The kernels of the last three interpolate in tables, which is coarser than a step of 16 bits.
        layers if dtype == tf.int8 else lambda x: layers(x)[:-3],
        [floats(2, 6, 6, 4)],
        optimizations=[tf.lite.Optimize.DEFAULT],
        representative_dataset=lambda: ([floats(2, 6, 6, 4)] for _ in range(4)),
        target_spec=tf.lite.TargetSpec([wide if dtype == tf.int16 else tf.lite.OpsSet.TFLITE_BUILTINS_INT8]),
        inference_input_type=dtype,
        inference_output_type=dtype,
    )
    optimized = check(model, [(floats(2, 6, 6, 4) * dtype.max).astype(dtype.as_numpy_dtype)], steps=1)
    assert sorted(litert.op_names(optimized)) == sorted(litert.op_names(model))


@pytest.mark.parametrize("types", [[], [tf.float16]], ids=["hybrid", "float16"])
def test_small_weights_stay_small(tmp_path, types):
    model, feed = converted(
        tmp_path,
        lambda x: [tf.nn.conv2d(x, WIDE, 1, "SAME"), tf.reshape(x, [-1, 4]) @ DENSE],
        [floats(2, 6, 6, 4)],
        optimizations=[tf.lite.Optimize.DEFAULT],
        target_spec=tf.lite.TargetSpec(supported_types=types),
    )
    assert check(model, feed).stat().st_size < 1.1 * model.stat().st_size


class Counter(tf.Module):
    def __init__(self):
        self.total = tf.Variable([1.0, 2.0])
        self.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], np.int64([3, 5])), -1)

    @tf.function(input_signature=[tf.TensorSpec([2], name="x")])
    def add(self, x):
        return {"total": self.total.assign_add(x) + 0}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "words")])
    def find(self, words):
        return {"numbers": self.table.lookup(words), "size": self.table.size(), "total": self.total * 2}


def test_signatures_share_variables_and_tables(tmp_path):
    counter, model = Counter(), tmp_path / "model.tflite"
    tf.saved_model.save(counter, tmp_path / "saved", {"add": counter.add, "find": counter.find})
    model.write_bytes(tf.lite.TFLiteConverter.from_saved_model(str(tmp_path / "saved")).convert())
    calls = [("add", {"x": floats(2)}), ("find", {"words": np.array([b"b", b"z"])})] * 2
    # A rewrite of one's own would send the model through the core like this.
    core = convert(convert(model, tmp_path / "core.mlir", "--dialect", "mill"), tmp_path / "core.tflite")
    for file in [*rewritten(model), core]:
        for found, wanted in zip(*(litert.run(own, calls, xnnpack=False) for own in (file, model)), strict=True):
            assert found.keys() == wanted.keys()
            for name in wanted:
                assert_same(found[name], wanted[name], name)
    alone = litert.read(convert(model, tmp_path / "add.tflite", "--signature", "add"))
    assert [signature.signatureKey for signature in alone.signatureDefs] == [b"add"]


def lstm_weights(coupled=False):
    """For 3 inputs and 4 cells, which are projected to 2 outputs."""
    shapes = [(4, 3)] * 4 + [(4, 2)] * 4 + [(4,)] * 7 + [(2, 4), (2,)]
    return [-1 if coupled and i in (0, 4, 8, 11) else floats(*shape) for i, shape in enumerate(shapes)]


def test_recurrent_layers(tmp_path):
    m, tanh = Flat(), {"fusedActivationFunction": 4}
    step, steps = m.input(floats(2, 3)), m.input(floats(2, 5, 3))

    def states(*sizes, batch=2):
        return [m.tensor([batch, size], isVariable=True) for size in sizes]

    def rnn(batch=2):
        return [floats(4, 3), floats(4, 4), floats(4), *states(4, batch=batch)]

    m.op("RNN", [step, *rnn()], [m.output([2, 4])], "RNN", **tanh)
    m.op("UNIDIRECTIONAL_SEQUENCE_RNN", [steps, *rnn(5)], [m.output([2, 5, 4])], "SequenceRNN", timeMajor=True, **tanh)
    both = [m.output([2, 5, 4]), m.output([2, 5, 4])]
    m.op("BIDIRECTIONAL_SEQUENCE_RNN", [steps, *rnn(), *rnn(), -1, -1, -1], both, "BidirectionalSequenceRNN", **tanh)
    norms = [floats(4) for _ in range(4)]
    m.op("LSTM", [step, *lstm_weights(), *states(2, 4), *norms], [m.output([2, 2])], "LSTM", cellClip=0.5, **tanh)
    inputs = [steps, *lstm_weights(True), *states(2, 4)]
    m.op(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        inputs,
        [m.output([2, 5, 2])],
        "UnidirectionalSequenceLSTM",
        projClip=0.7,
        **tanh,
    )
    inputs = [steps, *lstm_weights(), *lstm_weights(), *states(2, 4, 2, 4, batch=5), *[-1] * 9]
    m.op(
        "BIDIRECTIONAL_SEQUENCE_LSTM",
        inputs,
        [m.output([2, 5, 4])],
        "BidirectionalSequenceLSTM",
        mergeOutputs=True,
        **tanh,
    )
    m.op("SVDF", [step, floats(4, 3), floats(4, 5), floats(2), *states(20)], [m.output([2, 2])], "SVDF", rank=2)
    model = m.save(tmp_path)
    check(model, m.feed)
    # Through the core, the state is in variables, which the second call shows.
    core = convert(convert(model, tmp_path / "core.mlir", "--dialect", "mill"), tmp_path / "core.tflite")
    for found, wanted in zip(*(litert.invoke(file, [m.feed] * 2)[1] for file in (core, model)), strict=True):
        assert_same(found, wanted)


def test_rare_builtins(tmp_path):
    m = Flat()
    x, rows = m.input(floats(1, 4, 4, 2)), m.input(ints(2, 0, 7))
    window = {"strideW": 2, "strideH": 1, "filterWidth": 2, "filterHeight": 3}
    m.op("L2_POOL_2D", [x], [m.output([1, 4, 2, 2])], "Pool2D", **window)
    m.op("FAKE_QUANT", [x], [m.output([1, 4, 4, 2])], "FakeQuant", min=-0.7, max=0.9, numBits=4)
    m.op("PRELU", [x, floats(2)], [m.output([1, 4, 4, 2])])
    m.op("RANK", [x], [m.output([], "int32")])
    m.op("RESHAPE", [x], [m.output([8, 4])], "Reshape", newShape=[-1, 4])
    m.op("SOFTMAX", [x], [m.output([1, 4, 4, 2])])
    m.op("SQUEEZE", [x], [m.output([4, 4, 2])], "Squeeze")
    m.op("STRIDED_SLICE", [rows, ints(1), ints(2), ints(1)], [m.output([2], "int32")], "StridedSlice", offset=True)
    m.op("DILATE", [x, ints(1, 2, 1, 3), floats()], [m.output([1, 7, 4, 4])])
    m.op("DYNAMIC_UPDATE_SLICE", [x, floats(1, 2, 2, 1), ints(0, 3, 1, 1)], [m.output([1, 4, 4, 2])])
    m.op("EMBEDDING_LOOKUP", [rows, floats(8, 2)], [m.output([3, 2])])
    m.op("HASHTABLE_LOOKUP", [rows, ints(0, 1, 7), floats(3, 2)], [m.output([3, 2]), m.output([3], "uint8")])
    check(m.save(tmp_path), m.feed)


def test_stablehlo_builtins(tmp_path):
    m = Flat()
    x, lowest = m.input(floats(4, 4)), np.float32([-9]).reshape(())
    m.op("STABLEHLO_MULTIPLY", [x, x], [m.output([4, 4])])
    padding = {"edgePaddingLow": [1, 0], "edgePaddingHigh": [0, -1], "interiorPadding": [0, 1]}
    m.op("STABLEHLO_PAD", [x, lowest], [m.output([5, 6])], "StablehloPad", **padding)
    axes = {
        "offsetDims": [1],
        "collapsedSliceDims": [0],
        "startIndexMap": [0],
        "indexVectorDim": 1,
        "sliceSizes": [1, 4],
    }
    m.op("STABLEHLO_GATHER", [x, ints([3], [1])], [m.output([2, 4])], "StablehloGather", **axes)
    window = {"windowDimensions": [2, 2], "windowStrides": [2, 1], "baseDilations": [1, 1], "windowDilations": [1, 1]}
    window |= {"padding": [0] * 4, "bodySubgraphIndex": 1}
    m.op("STABLEHLO_REDUCE_WINDOW", [x, lowest], [m.output([2, 3])], "StablehloReduceWindow", **window)
    call = {"name": "tfl.gelu", "compositeAttributes": list(flexbuffers.Dumps({})), "decompositionSubgraphIndex": 2}
    m.op("STABLEHLO_COMPOSITE", [x], [m.output([4, 4])], "StableHLOComposite", **call)
    m.subgraph()
    m.op("STABLEHLO_MAXIMUM", [m.input(lowest), m.input(lowest)], [m.output([])])
    m.subgraph()
    m.op("GELU", [m.input(floats(4, 4))], [m.output([4, 4])], "Gelu", approximate=True)
    check(m.save(tmp_path), m.feed)


def test_int4_blockwise_and_sparse_weights(tmp_path):
    m, small = Flat(), RANDOM.integers(-8, 8, (4, 32))
    x, rows = m.input(floats(2, 32)), m.input(ints(3, 1))
    table = m.constant(nibbles(small), (4, 32), "int4", quantization=scales([0.5, 0.25, 1, 2]))
    m.op("EMBEDDING_LOOKUP", [rows, table], [m.output([2, 32])], version=4)
    blocks = make(
        "BlockwiseQuantization", scales=m.constant(np.float16([[0.5], [2], [1], [4]])), zeroPoints=-1, blockSize=32
    )
    grid = make("QuantizationParameters", detailsType=2, details=blocks)
    table = m.constant(nibbles(small), (4, 32), "int4", quantization=grid)
    m.op("EMBEDDING_LOOKUP", [rows, table], [m.output([2, 32])], version=4)

    rows_of_blocks = {"arraySegmentsType": 1, "arraySegments": make("Int32Vector", values=[0, 2, 2, 3, 4])}
    columns = {"arrayIndicesType": 3, "arrayIndices": make("Uint8Vector", values=[0, 5, 7, 2])}
    levels = [{"denseSize": 4}, {"format": 1, **rows_of_blocks, **columns}, {"denseSize": 4}]
    levels = [make("DimensionMetadata", **level) for level in levels]
    layout = make("SparsityParameters", traversalOrder=[0, 1, 2], blockMap=[1], dimMetadata=levels)
    dense = m.tensor([4, 32])
    m.op("DENSIFY", [m.constant(floats(16), (4, 32), sparsity=layout)], [dense])
    m.op("FULLY_CONNECTED", [x, dense, -1], [m.output([2, 4])], "FullyConnected")
    check(m.save(tmp_path), m.feed)


def test_a_gather_from_int4_is_folded(tmp_path):
    m, small = Flat(), RANDOM.integers(-8, 8, (5, 6))
    table, picked = (
        m.constant(nibbles(small), (5, 6), "int4", quantization=scales(0.5)),
        m.tensor([2, 6], "int4", quantization=scales(0.5)),
    )
    m.op("GATHER", [table, ints(4, 1)], [picked], "Gather", version=7)
    m.op("DEQUANTIZE", [picked], [m.output([2, 6])], version=6)
    optimized = convert(m.save(tmp_path), tmp_path / "optimized.tflite")
    assert litert.op_names(optimized) == ["DEQUANTIZE"]
    assert_same(litert.invoke(optimized, [[]], xnnpack=False)[0][0], np.float32(small[[4, 1]] * 0.5))


@pytest.mark.parametrize("regular", [False, True])
def test_detection(tmp_path, regular):
    m, anchors = Flat(), np.concatenate([floats(30, 2) * 0.3 + 0.5, floats(30, 2) * 0.1 + 0.4], 1)
    inputs = [m.input(floats(1, 30, 4)), m.input(abs(floats(1, 30, 4))), anchors]
    op = m.op("TFLite_Detection_PostProcess", inputs, [m.output([]) for _ in range(4)])
    options = {"max_detections": 6, "max_classes_per_detection": 1, "detections_per_class": 3, "num_classes": 3}
    options |= {"nms_score_threshold": 0.3, "nms_iou_threshold": 0.4, "use_regular_nms": regular}
    op.customOptions = list(
        flexbuffers.Dumps(options | {"y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0})
    )
    check(m.save(tmp_path), m.feed)


def test_flex_ops_are_kept_and_evaluated(tmp_path):
    spec, x = tf.lite.TargetSpec([tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]), floats(3, 3)
    model, feed = converted(tmp_path, lambda x: tf.math.cumprod(x, 1, reverse=True) + 1, [x], target_spec=spec)
    assert_same(evaluate(model, feed)[0], tf.math.cumprod(x, 1, reverse=True) + 1)
    [options] = {
        litert.read(file).subgraphs[0].operators[0].customOptions.tobytes() for file in (model, *rewritten(model))
    }
    assert b"Cumprod" in options


def test_optimizing_keeps_what_is_not_arithmetic(tmp_path):
    m = Flat()
    x = m.input(floats(2, 3), quantization=make("QuantizationParameters", min=[-1.0], max=[1.0]))
    turned, back = m.tensor([3, 2]), m.tensor([2, 3])
    variant = m.tensor([], "variant", variantTensors=[make("VariantSubType", shape=[3], hasRank=True)])
    m.op("TRANSPOSE", [x, ints(1, 0)], [turned])
    m.op("TRANSPOSE", [turned, ints(1, 0)], [back])
    m.op("Mine", [back], [variant], version=3).customOptions = [0, 255, 7]
    m.op("Other", [variant], [m.output([2])])
    m.model.metadata.append(make("Metadata", name="TFLITE_METADATA", buffer=m.buffer(b"\0about")))
    m.model.description, model = "by hand", tmp_path / "model.tflite"
    m.save(tmp_path)
    with zipfile.ZipFile(model, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    for file in rewritten(model):
        read = litert.read(file)
        graph, metadata = (
            read.subgraphs[0],
            {own.name: read.buffers[own.buffer].data.tobytes() for own in read.metadata},
        )
        assert metadata == {b"TFLITE_METADATA": b"\0about", b"min_runtime_version": metadata[b"min_runtime_version"]}
        assert (read.description, read.signatureDefs or []) == (b"by hand", [])
        [x], [y], mine = (
            (graph.tensors[i] for i in graph.inputs),
            (graph.tensors[i] for i in graph.outputs),
            graph.operators[-2],
        )
        assert (x.name, list(x.quantization.max), y.name) == (b"t0", [1.0], b"t6")
        code = read.operatorCodes[mine.opcodeIndex]
        assert (code.customCode, code.version, list(mine.customOptions)) == (b"Mine", 3, [0, 255, 7])
        assert list(graph.tensors[mine.outputs[0]].variantTensors[0].shape) == [3]
        with zipfile.ZipFile(file) as archive:
            assert archive.read("labels.txt") == b"cat\ndog\n"
            assert file.read_bytes()[-6:-2] == archive.start_dir.to_bytes(4, "little")
    assert litert.op_names(file) == ["CUSTOM", "CUSTOM"]
    with pytest.raises(Refused, match="the custom op 'Mine' is not known"):
        convert(model, tmp_path / "out.mlir")


def test_buffers_outside_the_flatbuffer(tmp_path):
    m, weights = Flat(), floats(2, 3)
    m.op("BATCH_MATMUL", [m.input(floats(4, 2)), weights], [m.output([4, 3])], "BatchMatMul")
    m.model.buffers[1], model = make("Buffer", offset=1024, size=weights.nbytes), tmp_path / "model.tflite"
    model.write_bytes(m.bytes().ljust(1024, b"\0") + weights.tobytes())
    written = litert.read(check(model, m.feed))
    assert written.buffers[written.metadata[0].buffer].data.tobytes() == b"1.5.0".ljust(16, b"\0")
    model.write_bytes(model.read_bytes()[:-1])
    with pytest.raises(Refused, match="tensor 2 't2': buffer 1: its 24 bytes at 1024 are beyond the end"):
        convert(model, tmp_path / "out.tflite")


def test_the_oldest_runtime_is_the_one_that_tensorflow_gives(tmp_path):
    model, _ = converted(tmp_path, lambda x: tf.nn.gelu(x @ x), [floats(2, 3, 3)])
    reads = [litert.read(file) for file in (model, *rewritten(model))]
    entries = [(read, own) for read in reads for own in read.metadata if own.name == b"min_runtime_version"]
    assert [read.buffers[own.buffer].data.tobytes() for read, own in entries] == [b"2.9.0".ljust(16, b"\0")] * 3


def test_random_numbers(tmp_path):
    m = Flat()
    m.op("RANDOM_UNIFORM", [ints(4000)], [m.output([4000])], "Random", seed=1, seed2=2)
    m.op("RANDOM_STANDARD_NORMAL", [ints(4000)], [m.output([4000])], "Random", seed=1, seed2=2)
    m.op(
        "MULTINOMIAL",
        [np.float32([[0, 1, 2]]), ints(4000).reshape(())],
        [m.output([1, 4000], "int32")],
        "Random",
        seed=1,
    )
    model = m.save(tmp_path)
    [wanted] = litert.invoke(model, [[]])
    for file in rewritten(model):
        np.testing.assert_equal(litert.invoke(file, [[]])[0], wanted)
    for found, drawn in zip(evaluate(model, []), wanted, strict=True):
        np.testing.assert_allclose([found.mean(), found.std()], [drawn.mean(), drawn.std()], atol=0.1)


def test_a_subgraph_that_runs_itself_is_refused(tmp_path):
    m = Flat()
    m.op("IF", [m.input(np.array([True]))] * 2, [m.output([1], "bool")], "If")
    with pytest.raises(Refused, match="it runs itself"):
        convert(m.save(tmp_path), tmp_path / "out.tflite")
