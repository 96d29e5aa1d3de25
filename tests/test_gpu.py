"""`--target gpu`, on the real accelerator."""

import re

import accelerator
import litert
import numpy as np
import pytest
import tensorflow as tf
from flat import Flat
from ops.table import CASES, SIZES, f, flags, i, weights
from oracle import Refused, assert_same, check_calls, convert, convert_graph, litemill, trace
from test_ops import feeds

GPU = ("--target", "gpu")
needs_vulkan = pytest.mark.skipif(
    not accelerator.DRIVER,
    reason="no Vulkan driver: install micromamba and run tests/run, or name lavapipe's manifest in VK_DRIVER_FILES",
)


def draw(inputs):
    rng = np.random.default_rng(0)
    return [x.make(rng, {}) for x in inputs]


def build(folder, function, feed):
    """The file, one call to it, and TensorFlow's answer."""
    traced = trace(function, [tf.TensorSpec.from_tensor(tf.constant(x)) for x in feed])
    [call], [want] = convert_graph(traced, [feed], folder / "model.tflite", *GPU)
    return folder / "model.tflite", call, want


def check(file, call, want):
    """Holds the CPU and the GPU, in float32, against the answer. Gives whether the GPU ran every op."""
    check_calls(file, [call], [want])
    got, is_whole = accelerator.run(file, call[1], want)
    for name in want:
        assert_same(got[name], want[name], name)
    return is_whole


def dense(x, width):
    return x @ (weights(x.shape[-1], width) / np.float32(x.shape[-1] ** 0.5)) + weights(width)


def normalized(x, axes):
    mean, variance = tf.nn.moments(x, axes, keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + 1e-5)


def squeeze_excite(x):
    x = (x - weights(3)) / np.float32([0.7, 1.3, 2.1])
    x = tf.nn.relu6(tf.nn.conv2d(x, weights(3, 3, 3, 6) / 5, 2, "SAME") + weights(6))
    x = tf.nn.silu(tf.nn.depthwise_conv2d(x, weights(3, 3, 6, 1) / 3, [1] * 4, [[0, 0], [2, 1], [2, 1], [0, 0]]))
    x *= tf.sigmoid(dense(tf.reduce_mean(x, [1, 2]), 6))[:, None, None]
    return tf.nn.softmax(dense(tf.reduce_mean(tf.nn.max_pool2d(x, 3, 2, "SAME"), [1, 2]), 5))


def group_norm(x):
    groups = tf.reshape(x, [*x.shape[:3], 4, -1])
    return tf.nn.relu(tf.reshape(normalized(groups, [1, 2, 4]), x.shape) * weights(12) + weights(1, 12))


def attention(tokens, mask):
    x = normalized(tf.gather(weights(3000, 8), tokens) + weights(6, 8), [2])
    q, k, v = tf.unstack(tf.transpose(tf.reshape(dense(x, 24), [2, 6, 3, 2, 4]), [2, 0, 3, 1, 4]))
    scores = tf.matmul(q, k, transpose_b=True) / 2 + (1 - tf.cast(mask[:, None, None], "float32")) * tf.float32.min
    scores = tf.where(np.tri(6, dtype=bool), scores, -np.inf)
    return tf.nn.gelu(dense(tf.reshape(tf.transpose(tf.nn.softmax(scores) @ v, [0, 2, 1, 3]), x.shape), 8))


def decoder(x):
    x = tf.nn.relu(tf.nn.conv2d_transpose(x, weights(3, 3, 5, 4) / 3, [1, 10, 6, 5], 2) + weights(5))
    return tf.concat([tf.image.resize(x, [13, 12]), tf.image.resize(x, [13, 12], "nearest")], 3)


MASK = np.int32([[1, 1, 1, 0, 0, 0], [1, 0, 1, 1, 1, 1]])
NETWORKS = {
    "squeeze_excite": (squeeze_excite, draw([f("2 9 9 3")])),
    "group_norm": (group_norm, draw([f("2 5 3 12")])),
    "layer_norm": (lambda x: dense(normalized(x, [2]) * weights(7), 3), draw([f("2 5 7")])),
    "attention": (attention, [*draw([i("2 6", 0, 3000)]), MASK]),
    "decoder": (decoder, draw([f("1 5 3 4")])),
}

MARGINS = [[0, 0], [1, 1], [1, 1], [0, 0]]
# In its plainest form, the accelerator would decline each of these or compute it wrongly.
FAULTS = {
    "constant_with_a_batch": (lambda x: x - weights(2, 3, 5), f("2 3 5")),
    "constant_vector": (lambda x: tf.nn.relu(x + weights(5)), f("5")),
    "constant_with_a_larger_batch": (lambda x: weights(2, 1, 3, 1) - x, f("1 4 1 5")),
    "integer_vector": (lambda x: x * np.int32([3, 1, 4]), i("2 3")),
    "computed_scalar": (lambda x: x - tf.reduce_max(x), f("3 5")),
    "scalar_result": (lambda x: tf.tensordot(x, tf.sin(x), 1), f("3")),
    "spare_lanes": (lambda x: tf.reduce_sum(tf.math.log(x), 1), f("2 3", 1, 2)),
    "spare_lanes_of_a_scalar": (lambda x, y: tf.reshape(x / y, [1, 1]) @ weights(1, 3), f(), f()),
    "extreme_of_a_sum": (lambda x, y: tf.reduce_max(x + y, 0), f("6 8"), f("6 8")),
    "result_that_is_read": (lambda x: [y := dense(x, 3), y + 2], f("4 12")),
    "same_operand_twice": (lambda x: tf.matmul(x, x), f("3 3")),
    "nan": (lambda x: tf.math.is_nan(tf.sqrt(x)), f("2 4")),
    "power": (lambda x, n: x ** tf.cast(n, "float32"), f("3 8"), i("3 8", -2, 4)),
    "steep_slope": (lambda x: tf.nn.leaky_relu(x, 2), f("2 5")),
    "softmax_of_a_vector": (lambda x: [tf.nn.softmax(x), tf.nn.log_softmax(x)], f("7")),
    "cumsum": (lambda x, n: [tf.cumsum(x, 0, True, True), tf.cumsum(n, 1)], f("5 3"), i("2 7")),
    "arg_min": (lambda x: tf.argmin(x, 1, "int32"), f("3 5")),
    "arg_max_below_zero": (lambda x: tf.argmax(x, 1, "int32"), f("3 5", -2, -1)),
    "wrapping_cast": (lambda x: tf.cast(tf.cast(x, "uint8"), "float32"), i("2 4", -999, 999)),
    "select": (lambda c, x, y: tf.where(c, x, y), flags("3 1"), f("2 3 5"), f("5")),
    "padded_batch": (lambda x: tf.pad(x, [[1, 2]] * 4), f("1 2 3 2")),
    "padded_matrix": (lambda x, n: [tf.pad(x, [[1, 2]] * 2), tf.pad(n, [[1, 2]] * 2)], f("2 3"), i("2 3")),
    "pad_before_a_pool": (lambda x: tf.nn.max_pool2d(tf.pad(x, MARGINS), 2, 1, "VALID"), f("1 4 4 4")),
    "pad_before_a_layer": (
        lambda x: tf.nn.conv2d(tf.pad(x, MARGINS, constant_values=3), weights(3, 3, 4, 4), 1, "VALID"),
        f("1 4 4 4"),
    ),
    "channels_added_after_a_layer": (lambda x: x @ weights(4, 1) + weights(4), f("2 4")),
    "channels_added_before_a_layer": (
        lambda x: tf.nn.conv2d(x * weights(4), weights(3, 3, 4, 2), 1, "SAME"),
        f("1 4 4 1"),
    ),
    "reversed_channels": (lambda x: x[:, ::-1], f("3 7")),
    "batched_gather": (lambda x, n: tf.gather(x, n, axis=2, batch_dims=1), f("2 3 4 2"), i("2 5", 0, 4)),
    "broadcast_product": (lambda x, y: [x @ y, weights(2, 5) @ y], f("2 1 3 5"), f("4 5 2")),
    "narrow_groups": (lambda x: tf.nn.relu(tf.nn.conv2d(x, weights(2, 2, 3, 6), 1, "SAME") + 1), f("1 4 4 6")),
    "multiplied_pixels": (lambda x: tf.nn.depthwise_conv2d(x, weights(1, 1, 3, 2), [1] * 4, "SAME"), f("1 4 4 3")),
    "large_repeated_constant": (lambda x: tf.concat([x, tf.ones([1, 9000])], 1), f("1 4")),
}


@needs_vulkan
@pytest.mark.parametrize("name", NETWORKS)
def test_networks_run_wholly_in_both_precisions(name, tmp_path):
    file, call, want = build(tmp_path, *NETWORKS[name])
    assert check(file, call, want)
    got, is_whole = accelerator.run(file, call[1], want, half=True)
    assert is_whole
    for key, y in want.items():
        np.testing.assert_allclose(got[key], y, 0, 0.01 * np.abs(y).max())


@needs_vulkan
@pytest.mark.parametrize("name", FAULTS)
def test_faults_are_avoided(name, tmp_path):
    function, *inputs = FAULTS[name]
    assert check(*build(tmp_path, function, draw(inputs)))


def is_plain(case):
    return case.inputs and all(x.dtype in ("float32", "int32", "bool") for x in case.inputs)


@needs_vulkan
@pytest.mark.parametrize("name", [name for name in CASES if is_plain(CASES[name])][::9])
def test_an_op_is_refused_or_right(name, tmp_path):
    try:
        file, call, want = build(tmp_path, CASES[name].function, feeds(name, SIZES[:1])[0])
    except Refused as refusal:
        assert re.search(r" at .*: on the target gpu, .*; it runs with --target cpu", str(refusal))
        return
    if not check(file, call, want):
        assert "before the GPU starts" in summary(file, tmp_path)


def summary(model, folder):
    done = litemill("convert", model, "-o", folder / "again.tflite", *GPU)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_a_chain_above_rank_4_is_reshaped_only_at_its_ends(tmp_path):
    file, _, _ = build(tmp_path, *NETWORKS["group_norm"])
    assert litert.op_names(file).count("RESHAPE") == 2


def test_weights_that_fit_no_buffer_are_split(tmp_path):
    rows, width = 2**15, 1025
    graph = tmp_path / "large.mlir"
    graph.write_text(f"""
        func.func @main(%i: tensor<3xi32>) -> tensor<3x{width}xf32> {{
          %table = "tf.Const"() {{value = dense<0.5> : tensor<{rows}x{width}xf32>}} : () -> tensor<{rows}x{width}xf32>
          %y = "tf.Gather"(%table, %i) : (tensor<{rows}x{width}xf32>, tensor<3xi32>) -> tensor<3x{width}xf32>
          return %y : tensor<3x{width}xf32>
        }}""")
    file = convert(graph, tmp_path / "model.tflite", *GPU, "--no-verify")
    assert litert.op_names(file) == ["GATHER", "GATHER", "CONCATENATION"]


def test_indices_that_the_gpu_lacks_are_prepared_first(tmp_path):
    def embed(x, tokens):
        return tf.tanh(x) * tf.gather(weights(9, 4), tokens + 1)

    file, call, want = build(tmp_path, embed, draw([f("3 4"), i("3", 0, 8).to("int64")]))
    check_calls(file, [call], [want])
    assert litert.op_names(file)[:2] == ["ADD", "CAST"]
    assert "the CPU runs 2 ops before the GPU starts" in summary(file, tmp_path)


@needs_vulkan
def test_a_litert_file_is_repaired(tmp_path):
    model, [x] = Flat(), draw([f("3 5")])
    model.op("SUB", [model.input(x), weights(3, 5)], [model.output([3, 5])], "Sub")
    file = convert(model.save(tmp_path), tmp_path / "repaired.tflite", *GPU)
    got, is_whole = accelerator.run(file, {"t0": x}, {"t1": x})
    assert is_whole
    assert_same(got["t1"], x - weights(3, 5))


@pytest.mark.parametrize(
    ("function", "spec", "message"),
    [
        (
            lambda x: tf.math.top_k(x, 2, name="best")[0],
            f("3 5"),
            "topk_v2 at node 'best': on the target gpu, there is no kernel for it",
        ),
        (lambda x: x * 2, f("2 2 2 2 2"), "a tensor has rank 5, and the highest is 4"),
        (lambda x: tf.argmax(x, 1), f("3 5"), "it has no kernel for int64"),
        (lambda x: x[x > 0], f("5"), "sizes are fixed, but the data decides one here"),
    ],
)
def test_a_refusal_says_where_and_why(function, spec, message, tmp_path):
    with pytest.raises(Refused, match=f"{message}; it runs with --target cpu"):
        build(tmp_path, function, draw([spec]))


def test_an_open_size_asks_for_a_shape(tmp_path):
    traced, [x] = trace(tf.tanh, [tf.TensorSpec([None, None])]), draw([f("1 5")])
    with pytest.raises(Refused, match="--input-shape"):
        convert_graph(traced, [[x]], tmp_path / "model.tflite", *GPU)
    convert_graph(traced, [[x]], tmp_path / "model.tflite", *GPU, "--input-shape", "x0=1,5")
