"""`--runtime-version`, on the real old releases."""

import litert
import numpy as np
import pytest
import runtimes
import tensorflow as tf
from flat import Flat
from ops.table import CASES, SIZES, weights
from oracle import Refused, assert_same, convert, convert_graph, litemill, trace
from tensorflow.compiler.tf2xla.python import xla
from test_ops import feeds, valid


def check(folder, function, all_feeds, flag, package, specs=None):
    traced = trace(function, specs or [tf.TensorSpec.from_tensor(tf.constant(x)) for x in all_feeds[0]])
    all_feeds, file = valid(traced, all_feeds), folder / "model.tflite"
    _, expected = convert_graph(traced, all_feeds, file, f"--runtime-version={flag}")
    for xnnpack in (True, False):
        for feed, want in zip(all_feeds, expected, strict=True):
            # In 2.14, an interpreter with XNNPACK cannot always be resized a second time.
            [got] = runtimes.invoke(package, file, [feed], xnnpack=xnnpack)
            for y, wanted in zip(got, want.values(), strict=True):
                assert_same(y, wanted)
    return file


def oldest(file):
    """The release that a file says it needs."""
    model = litert.read(file)
    [entry] = [entry for entry in model.metadata if entry.name == b"min_runtime_version"]
    return tuple(map(int, bytes(model.buffers[entry.buffer].data).split(b".")[:2]))


# The Python API of 2.14 cannot be given uint16, and NumPy's files cannot hold bfloat16.
SAMPLE = [name for name in list(CASES)[4::13] if all(x.dtype not in ("uint16", "bfloat16") for x in CASES[name].inputs)]


@pytest.mark.parametrize("package", ["2.14", "1.2"])
@pytest.mark.parametrize("name", SAMPLE)
def test_ops_with_open_sizes(name, package, tmp_path):
    specs = [x.spec() for x in CASES[name].inputs]
    try:
        check(tmp_path, CASES[name].function, feeds(name, SIZES[:2]), package, package, specs)
    except Refused as refusal:
        # Only a cast to bfloat16 is too new.
        assert package == "2.14" and "lacks its version 7; it needs --runtime-version 2.17" in str(refusal)


def test_high_ranks(tmp_path):
    def function(x, y):
        return [tf.nn.gelu(x), tf.exp(x), x + y, tf.maximum(x, y), tf.transpose(x), tf.reduce_sum(x, 1), x[:, 1:]]

    for package in ("2.14", "1.2"):
        check(tmp_path, function, [[weights(2, 3, 2, 1, 2, 2, 3), weights(2, 1, 2, 2, 1)]], package, package)


def test_slices_that_turn_out_empty(tmp_path):
    all_feeds, specs = [[weights(1, 2)], [weights(4, 2)]], [tf.TensorSpec([None, 2])]
    check(tmp_path, lambda x: [x[1:], x[:-1], x[-3:-1]], all_feeds, "1.2", "1.2", specs)


def newer_ops(x):
    image = x[None, :, :, None]
    larger = tf.nn.relu(tf.nn.conv2d_transpose(image, weights(2, 2, 2, 1), [1, 8, 12, 2], 2) + weights(2))
    grouped = tf.nn.conv2d(larger, weights(2, 2, 1, 4), 1, "SAME")
    updated = xla.dynamic_update_slice(x, x[:2, :2], tf.cast(x[0, :2] * 3, "int32"))
    deep = tf.transpose(tf.reshape(x, [2, 2, 1, 3, 2]))[1:]
    tiled, angles = tf.tile(x, [2, 1]), tf.atan2(x, x[::-1])
    return [tf.nn.gelu(x), tf.sign(x), angles, tiled, tf.cumsum(x, 1), x @ weights(6, 3), grouped, updated, deep]


@pytest.mark.parametrize("minor", [2, 4, 8, 10])
def test_newer_builtins_are_made_of_older_ones(minor, tmp_path):
    function = tf.function(newer_ops, jit_compile=True, autograph=False)
    file = check(tmp_path, function, [[weights(4, 6)]], f"2.{minor}", "2.14")
    assert oldest(file) <= (2, minor)
    assert ("GELU" in litert.op_names(file)) == (minor >= 9)


def one_op(folder, name, feed, version=1):
    flat = Flat()
    flat.op(name, [flat.input(x) for x in feed], [flat.output(feed[0].shape, feed[0].dtype)], version=version)
    return flat.save(folder)


def test_a_file_loses_the_versions_that_the_release_lacks(tmp_path):
    old, feed = one_op(tmp_path, "LOG", [np.ones(3, "float32")], version=2), [np.exp(weights(3))]
    with pytest.raises(AssertionError, match="version '2'"):
        runtimes.invoke("2.14", old, [feed], xnnpack=True)
    new = convert(old, tmp_path / "new.tflite", "--runtime-version=2.14")
    assert_same(runtimes.invoke("2.14", new, [feed], xnnpack=True)[0][0], weights(3))


def test_a_refusal_names_the_release_that_would_do(tmp_path):
    model, out = one_op(tmp_path, "BITWISE_XOR", [np.arange(3, dtype="int32")] * 2), tmp_path / "out.tflite"
    with pytest.raises(Refused, match="bitwise_xor at .*Lite 2.12 lacks it; it needs --runtime-version 2.13\n"):
        convert(model, out, "--runtime-version=2.12.1")
    with pytest.raises(Refused, match="or litert-2.1 if you mean"):
        convert(model, out, "--runtime-version=2.1")
    assert not out.exists()
    for release in ("2.13", "1.2", "1.2.0", "litert-2.1"):
        assert litert.op_names(convert(model, out, f"--runtime-version={release}")) == ["BITWISE_XOR"]
    for release in ("2", "new", "0.9", "litert-"):
        assert litemill("convert", model, "-o", out, f"--runtime-version={release}").returncode == 2
