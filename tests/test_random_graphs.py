"""Seeded graphs of many ops, which find the rewrites that hold alone but not together.

`RANDOM_GRAPHS=5000 pytest tests/test_random_graphs.py` runs more of them.
"""

import os

import numpy as np
import pytest
import tensorflow as tf
from oracle import check_graph, trace

STEPS = []


def step(function):
    STEPS.append(function)
    return function


class Program:
    """Records steps while running them on an example, so that each suits the shapes before it."""

    def __init__(self, rng, examples):
        self.rng, self.values, self.steps = rng, list(map(tf.constant, examples)), []

    def choose(self, *options):
        return options[self.rng.integers(len(options))]

    def axis(self, x):
        return int(self.rng.integers(-x.ndim, x.ndim))

    def weights(self, *shape):
        return (self.rng.normal(size=shape) / np.sqrt(np.prod(shape[:-1]))).astype("float32")

    def constant_for(self, x):
        """A constant that broadcasts with `x`, often a special one, and sometimes of a higher rank."""
        sizes = [self.choose(1, size) for size in x.shape[self.rng.integers(x.ndim + 1) :]]
        shape = self.choose(sizes, sizes, [], x.shape[-1:], [1] * (x.ndim + 1))
        special = np.full(shape, self.choose(0, 1, 2, 0.5, -1, 6, 3))
        return self.choose(special, self.rng.uniform(0.5, 2, shape), self.rng.uniform(-2, -0.5, shape)).astype(
            "float32"
        )

    def grow(self):
        first = len(self.values) - 1 - min(int(self.rng.geometric(0.75)) - 1, len(self.values) - 1)
        second = int(self.rng.integers(len(self.values)))
        x, y = self.values[first], self.values[second]
        try:
            function = self.choose(*STEPS)(self, x)
            result = function(x, y)
        except (tf.errors.OpError, ValueError, IndexError):
            return
        if 0 < result.ndim <= 6 and 0 < np.prod(result.shape) < 4000 and np.abs(result).max() < 100:
            self.values.append(result)
            self.steps.append((function, first, second))

    def replay(self, *inputs):
        values = list(inputs)
        for function, first, second in self.steps:
            values.append(function(values[first], values[second]))
        return values


@step
def unary(p, x):
    hard_swish = lambda x: x * tf.nn.relu6(x + 3) / 6  # noqa: E731
    leaky = lambda x, slope=p.choose(0.2, 1.5, -0.5): tf.maximum(x, x * slope)  # noqa: B008, E731
    smooth = [tf.tanh, tf.sigmoid, tf.square, tf.negative, tf.nn.gelu, tf.nn.softmax, tf.nn.elu, tf.nn.softplus]
    function = p.choose(tf.nn.relu, tf.nn.relu, tf.nn.relu6, tf.abs, hard_swish, leaky, *smooth)
    return lambda x, _: function(x)


@step
@step
@step
def with_constant(p, x):
    c, function = p.constant_for(x), p.choose(tf.add, tf.add, tf.subtract, tf.multiply, tf.maximum, tf.minimum)
    divide = [lambda x, _: x / c] * bool(c.all())
    return p.choose(lambda x, _: function(x, c), lambda x, _: function(c, x), lambda x, _: x * c, *divide)


@step
@step
def binary(p, x):
    return p.choose(tf.add, tf.subtract, tf.multiply, tf.maximum, lambda x, y: tf.where(x > y, x, y))


@step
@step
def transpose(p, x):
    perm = p.rng.permutation(x.ndim)
    return p.choose(lambda x, _: tf.transpose(x, perm), lambda x, y: tf.transpose(x, perm) + tf.transpose(y, perm))


@step
@step
def reshape(p, x):
    axis, parts = p.axis(x) % x.ndim, p.choose(2, 3)
    return p.choose(
        lambda x, _: tf.expand_dims(x, axis),
        lambda x, _: tf.squeeze(x, axis),
        lambda x, _: tf.reshape(x, tf.concat([tf.shape(x)[:axis], [-1]], 0)),
        lambda x, _: tf.reshape(x, tf.concat([[-1], tf.shape(x)[axis + 1 :]], 0)),
        lambda x, _: tf.reshape(x, tf.concat([tf.shape(x)[:axis], [parts, -1], tf.shape(x)[axis + 1 :]], 0)),
        lambda x, y: tf.reshape(x, tf.shape(y)),
    )


@step
@step
def cut(p, x):
    bound = lambda: p.choose(None, None, 0, 1, 2, -1, -2, 9)  # noqa: E731
    part = p.choose(slice(bound(), bound(), p.choose(1, 1, 2, -1, -2)), slice(1, None), 0, -1, None)
    index = (*[slice(None)] * (p.axis(x) % x.ndim), part)
    return lambda x, _: x[index]


@step
@step
def enlarge(p, x):
    axis, amounts, times = p.axis(x), p.rng.integers(0, 2, (x.ndim, 2)), p.rng.integers(1, 3, x.ndim)
    value, picks = p.choose(0.0, 0.0, 1.5), p.rng.integers(0, x.shape[axis], p.choose((), (1,), (3,)))
    return p.choose(
        lambda x, y: tf.concat([x, y], axis),
        lambda x, _: tf.concat([x, x * 2], axis),
        lambda x, y: tf.stack([x, y], axis),
        lambda x, _: tf.pad(x, amounts, constant_values=value),
        lambda x, _: tf.tile(x, times),
        lambda x, y: tf.broadcast_to(x, tf.broadcast_dynamic_shape(tf.shape(x), tf.shape(y))),
        lambda x, _: tf.gather(x, picks, axis=axis),
        lambda x, y: tf.ones_like(x) * y,
    )


@step
def reduce(p, x):
    function = p.choose(tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min)
    axes, keep = sorted({p.axis(x) % x.ndim, p.axis(x) % x.ndim}), p.choose(False, True)
    return p.choose(lambda x, _: function(x, axes, keep), lambda x, _: tf.cumsum(x, axes[0], reverse=keep))


@step
@step
def dense(p, x):
    w, flip = p.weights(x.shape[-1], p.choose(1, 3, 4)), p.choose(False, True)
    return p.choose(
        lambda x, _: tf.matmul(x, w.T if flip else w, transpose_b=flip),
        lambda x, _: tf.tensordot(x, w, 1),
        lambda x, y: tf.matmul(x, y, transpose_b=flip) / 4,
    )


@step
@step
def window(p, x):
    channels, spatial, padding = x.shape[-1], x.ndim - 2, p.choose("SAME", "VALID")
    sizes, stride = p.rng.integers(1, 4, max(spatial, 0)).tolist(), p.choose(1, 1, 2)
    w, dilation = p.weights(*sizes, channels, p.choose(1, 2, 4)), p.choose(1, 2) if stride == 1 else 1
    kind = p.choose("MAX", "AVG")
    if not 1 <= spatial <= 3:
        raise ValueError
    return p.choose(
        lambda x, _: tf.nn.convolution(x, w, stride, padding, dilations=dilation),
        lambda x, _: tf.nn.depthwise_conv2d(x, w, [1, stride, stride, 1], padding),
        lambda x, _: tf.nn.pool(x, [2] * spatial, kind, [stride] * spatial, padding),
    )


@step
def control(p, x):
    count = p.choose(0, 1, 3)
    return p.choose(
        lambda x, y: tf.cond(tf.size(x) > tf.size(y), lambda: x + 1, lambda: tf.tanh(x)),
        lambda x, _: tf.while_loop(lambda k, _: k < count, lambda k, y: [k + 1, tf.tanh(y + x)], [0, x])[1],
        lambda x, _: tf.scan(lambda total, row: total * 0.5 + row, x),
    )


def is_stable(traced, feed):
    """Whether TensorFlow takes the feed, gives nothing empty, and does not magnify rounding past the tolerance."""
    try:
        plain, nudged = (traced(*(tf.constant(x * np.float32(scale)) for x in feed)) for scale in (1, 1 + 3e-7))
    except tf.errors.OpError:
        return False
    pairs = [(a.numpy(), b.numpy()) for a, b in zip(plain, nudged, strict=True)]
    return all(a.size and np.abs(a - b).max() <= 3e-6 * np.abs(a).max() for a, b in pairs)


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_GRAPHS", 300))))
def test_random_graph(seed, tmp_path):
    rng = np.random.default_rng(seed)
    while True:
        shape = rng.choice([1, 2, 3, 4, 6], rng.choice([2, 3, 4, 4, 5]))
        shapes = [shape, np.where(rng.random(len(shape)) < 0.2, 1, shape)]
        program = Program(rng, [rng.normal(size=shape).astype("float32") for shape in shapes])
        length = rng.integers(3, 14)
        while len(program.steps) < length:
            program.grow()

        is_open = rng.random(len(shape)) < rng.choice([0, 0.4, 0.7])
        is_open[-1] = False
        specs = [tf.TensorSpec([None if free else n for free, n in zip(is_open, s, strict=True)]) for s in shapes]
        others = [np.where(is_open & (s > 1), s + 2, s) for s in shapes]
        feeds = [[rng.normal(size=shape).astype("float32") for shape in sizes] for sizes in (shapes, others)]
        try:
            every_value = trace(program.replay, specs)
        except (ValueError, TypeError):
            continue
        if feeds := [feed for feed in feeds if is_stable(every_value, feed)]:
            break
    kept = sorted({-1, -int(rng.integers(1, length + 1))})
    check_graph(tmp_path, trace(lambda *xs, p=program: [p.replay(*xs)[k] for k in kept], specs), feeds)  # noqa: B023
