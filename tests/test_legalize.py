"""The passes of `opt` that go by way of the core, from text that TensorFlow writes to the tools of each target."""

import os
import re

import litert
import numpy as np
import pytest
import tensorflow as tf
import tf_ops
import xla
from ops.table import CASES, SIZES
from oracle import assert_same, convert, litemill, trace
from tensorflow.compiler.mlir.lite.python.wrap_converter import wrapped_mlir_to_flat_buffer
from test_ops import feeds

# The conversion tests have every case. `STEP=1` brings them all here too.
each_case = pytest.mark.parametrize("name", list(CASES)[:: int(os.environ.get("STEP", "13"))])
each_sizing = pytest.mark.parametrize("is_static", [True, False], ids=["static", "dynamic"])


def opt(text, *passes):
    done = litemill("opt", "-", "--generic", "--passes", ",".join(passes), input=text)
    assert done.returncode == 0, done.stderr
    assert "mill." not in done.stdout
    return done.stdout


def dialects(text):
    return set(re.findall(r'"(\w+)\.\w+"\(', text)) - {"builtin", "func"}


def as_text(function, specs, arrays):
    """The function in the tf dialect, as `main`, and its answers."""
    traced = trace(function, specs)
    text = tf.mlir.experimental.convert_function(traced, "tf-standard-pipeline")
    results = traced(*map(tf.constant, arrays))
    if not all(y.shape.is_compatible_with(stated.shape) for y, stated in zip(results, traced.outputs, strict=True)):
        pytest.skip("TensorFlow declares a wrong shape")
    return re.sub(r"@[^(]+", "@main", text, count=1), [y.numpy() for y in results]


def legalized(name, is_static, dialect, *passes):
    """A case after the passes, with its inputs and TensorFlow's answers."""
    [arrays] = feeds(name, SIZES[:1])
    specs = [tf.TensorSpec.from_tensor(tf.constant(x)) for x in arrays] if is_static else None
    source, want = as_text(CASES[name].function, specs or [x.spec() for x in CASES[name].inputs], arrays)
    return whole(opt(source, *passes), dialect), arrays, want


def whole(text, dialect):
    if dialects(text) - {dialect}:
        pytest.skip("some ops stay")
    return text


def assert_all_same(got, want):
    for index, (y, expected) in enumerate(zip(got, want, strict=True)):
        assert_same(y, expected, f"result {index}")


@each_case
@each_sizing
@pytest.mark.parametrize("dialect", ["stablehlo", "mhlo"])
def test_to_hlo(name, is_static, dialect, tmp_path):
    text, arrays, want = legalized(name, is_static, dialect, f"legalize-to-{dialect}")
    file = tmp_path / "model.mlir"
    file.write_text(text)
    assert xla.parse(file).operation.verify()
    # XLA runs only what has fixed sizes throughout.
    if "?" not in text:
        assert_all_same(xla.run(file, {f"input_{k}": x for k, x in enumerate(arrays)}).values(), want)


@each_case
@each_sizing
def test_to_tfl(name, is_static, tmp_path):
    text, arrays, want = legalized(name, is_static, "tfl", "legalize-to-tfl", "optimize-tfl")
    # LiteRT's exporter takes a loop or a branch only once another pass has made functions of its regions.
    assert "tfl.yield" in text or wrapped_mlir_to_flat_buffer(text)
    (tmp_path / "model.mlir").write_text(text)
    file = convert(tmp_path / "model.mlir", tmp_path / "model.tflite")
    assert_all_same(litert.invoke(file, [arrays], xnnpack=False)[0], want)


@each_case
@each_sizing
def test_to_tf(name, is_static):
    hlo, arrays, want = legalized(name, is_static, "stablehlo", "legalize-to-stablehlo")
    text = whole(opt(hlo, "legalize-to-tf"), "tf")
    assert "@main" in tf.mlir.experimental.run_pass_pipeline(text, "")
    assert_all_same(tf_ops.run(text, arrays), want)


def test_litert_runs_the_file_that_its_own_exporter_makes_of_the_text(tmp_path):
    rng = np.random.default_rng(0)
    kernel, weights, x = (rng.normal(size=shape).astype("f") for shape in [(3, 3, 2, 4), (64, 5), (2, 8, 8, 2)])

    def model(x):
        features = tf.nn.max_pool2d(tf.nn.relu6(tf.nn.conv2d(x, kernel, 1, "SAME") * 0.5 + 0.1), 2, 2, "VALID")
        return tf.nn.softmax(tf.reshape(features[:, :, ::-1], [-1, 64]) @ weights)[:, ::2]

    source, want = as_text(model, [tf.TensorSpec.from_tensor(tf.constant(x))], [x])
    (tmp_path / "model.tflite").write_bytes(wrapped_mlir_to_flat_buffer(opt(source, "legalize-to-tfl", "optimize-tfl")))
    assert litert.op_names(tmp_path / "model.tflite")[:2] == ["CONV_2D", "MAX_POOL_2D"]
    assert_all_same(litert.invoke(tmp_path / "model.tflite", [[x]])[0], want)


def growing(x):
    def step(i, rows):
        return i + 1, rows.write(i, tf.cond(x[i, 0] > 0, lambda: x[i], lambda: -x[i]))

    start = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    return tf.while_loop(lambda i, _: i < tf.shape(x)[0] - 1, step, [0, start])[1].stack()


def ragged(x):
    start = tf.TensorArray(tf.float32, 3, infer_shape=False)
    return tf.while_loop(lambda i, _: i < 3, lambda i, rows: (i + 1, rows.write(i, x[:i])), [0, start])[1].concat()


def either(x):
    rows = tf.TensorArray(tf.float32, tf.shape(x)[0]).unstack(x)
    return tf.cond(x[0, 0] > 0, lambda: rows.write(1, x[0] * 2), lambda: rows.write(2, -x[1])).gather([2, 1])


@pytest.mark.parametrize("rows", [5, None])
@pytest.mark.parametrize(
    "function", [lambda x: tf.scan(tf.add, x), lambda x: tf.map_fn(tf.nn.softmax, x), growing, ragged, either]
)
def test_tensor_lists(function, rows):
    x = np.random.default_rng(0).normal(size=(5, 3)).astype("f")
    source, want = as_text(function, [tf.TensorSpec([rows, 3])], [x])
    assert "TensorList" in source
    text = opt(source, "decompose-tensor-lists")
    assert "tf_type.variant" not in text and "TensorList" not in text and dialects(text) == {"tf"}
    # TensorFlow turns the functional branches that stay into regions.
    text = tf.mlir.experimental.run_pass_pipeline(text, "tf-functional-control-flow-to-regions,inline")
    assert_all_same(tf_ops.run(opt(text, "decompose-tensor-lists"), [x]), want)
