"""The rewrites that make a model faster on a CPU: each gives TensorFlow's numbers, and the ops that it promises."""

import litert
import numpy as np
import pytest
import tensorflow as tf
from ops.table import weights
from oracle import check_graph, trace


def check(folder, function, shapes, *sizes):
    """`None` in a shape is each of `sizes` in turn. Gives the builtins of the main graph."""
    rng = np.random.default_rng(0)
    fill = lambda shape, size: rng.normal(size=[size if own is None else own for own in shape])  # noqa: E731
    feeds = [[fill(shape, size).astype("float32") for shape in shapes] for size in sizes or [1]]
    return litert.op_names(check_graph(folder, trace(function, list(map(tf.TensorSpec, shapes))), feeds))


@pytest.mark.parametrize(
    ("window", "options", "parts"),
    [
        ((7, 7), {}, 3),
        ((9, 5), {}, 2),
        ((3, 11), {"dilations": [2, 1]}, 3),
        ((13, 13), {}, 9),
        ((5, 5), {}, 1),
        ((6, 6), {}, 1),
        ((7, 7), {"strides": [1, 2, 2, 1]}, 1),
        ((7, 7), {"padding": "VALID"}, 1),
    ],
)
def test_wide_depthwise_windows(window, options, parts, tmp_path):
    options = {"strides": [1] * 4, "padding": "SAME"} | options
    layer = lambda x: tf.nn.relu(tf.nn.depthwise_conv2d(x, weights(*window, 3, 1), **options) + weights(3))  # noqa: E731
    ops = check(tmp_path, layer, [[1, None, 8, 3]], 7, 12)
    assert ops.count("DEPTHWISE_CONV_2D") == parts


@pytest.mark.parametrize("offset", [0, 300])
def test_a_layer_norm_makes_few_passes(offset, tmp_path):
    def norm(x):
        x = x + offset
        mean = tf.reduce_mean(x, -1, keepdims=True)
        spread = tf.reduce_mean(tf.square(x - mean), -1, keepdims=True)
        variance = spread - tf.square(tf.reduce_mean(x - mean, -1, keepdims=True))
        scale = tf.math.rsqrt(tf.maximum(variance, 0) + 1e-6) * weights(16)
        return (x * scale + (weights(16) / 4 - mean * scale) if not offset else (x - mean) * scale) @ weights(16, 4)

    ops = check(tmp_path, norm, [[None, 5, 16]], 1, 3)
    assert [op for op in ops if op != "ADD"] == ["MEAN", "SUB", "SQUARE", "MEAN", "RSQRT", "MUL", "FULLY_CONNECTED"]


def test_scores_get_one_mask_and_no_scale(tmp_path):
    def attention(x, padding, causal):
        heads = [tf.transpose(tf.reshape(x @ weights(8, 8 + k)[:, :8], [-1, 5, 4, 2]), [0, 2, 1, 3]) for k in (0, 1)]
        scores = tf.matmul(*heads, transpose_b=True) / 3 - causal + padding + 1e-9
        return tf.nn.softmax(scores)

    ops = check(tmp_path, attention, [[None, 5, 8], [None, 1, 1, 5], [1, 1, 5, 5]], 1, 2)
    assert not {"DIV", "MUL"} & set(ops) and ops.count("ADD") == 2


def recurrent(x, first=0, limit=None, stop=None):
    """Gives every state, and the last."""
    count = tf.shape(x)[0] if x.shape[0] is None else x.shape[0]

    def step(t, state, states):
        state = tf.tanh(tf.gather(x, t) @ weights(3, 4) + state @ weights(4, 4) / 3 + weights(4))
        return t + 1, state, states.write(t, state)

    def test(t, state, _):
        return t < (count if limit is None else limit) if stop is None else (t < count) & (tf.reduce_max(state) < stop)

    start = (first, tf.zeros([2, 4]), tf.TensorArray(tf.float32, count, element_shape=[2, 4]))
    _, last, states = tf.while_loop(test, step, start)
    return states.stack(), last


@pytest.mark.parametrize(
    ("steps", "options", "loops"),
    [(3, {}, 0), (16, {}, 0), (17, {}, 1), (24, {}, 1), (30, {"first": 3}, 1), (30, {"limit": 21}, 1), (150, {}, 1)],
)
def test_counted_loops(steps, options, loops, tmp_path):
    ops = check(tmp_path, lambda x: recurrent(x, **options), [[steps, 2, 3]])
    assert ops.count("WHILE") == loops


@pytest.mark.parametrize("options", [{}, {"first": 1}, {"stop": 0.9999}])
def test_loops_of_any_length(options, tmp_path):
    check(tmp_path, lambda x: recurrent(x, **options), [[None, 2, 3]], 1, 7, 8, 9, 16, 50, 113)


def test_the_input_is_projected_before_the_loop(tmp_path):
    assert check(tmp_path, recurrent, [[24, 2, 3]]) == ["FULLY_CONNECTED", "WHILE"]
