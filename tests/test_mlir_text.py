"""What `litemill opt` prints must mean to TensorFlow's parser, and to jaxlib's, what its input does."""

import numpy as np
import pytest
import tensorflow as tf
from jax._src.interpreters.mlir import make_ir_context
from jaxlib.mlir import ir
from oracle import ROOT, litemill

FILES = ROOT / "crates/litemill/tests/files"


def tensorflow_reads(text):
    # Whether an island is printed on one line depends on the locations in it.
    return tf.mlir.experimental.run_pass_pipeline(text, "strip-debuginfo")


def jaxlib_reads(text):
    return str(ir.Module.parse(text, make_ir_context()))


def check(text, read=tensorflow_reads):
    for flags in [], ["--generic"]:
        done = litemill("opt", "-", *flags, input=text)
        assert done.returncode == 0, done.stderr
        assert read(done.stdout) == read(text)


class Model(tf.Module):
    def __init__(self):
        self.weights = tf.Variable(np.random.default_rng(0).standard_normal((12, 12), np.float32))
        self.calls = tf.Variable(0, dtype=tf.int64)

    @tf.function(input_signature=[tf.TensorSpec([None, 12]), tf.TensorSpec([], tf.string)])
    def __call__(self, x, name):
        self.calls.assign_add(1)
        rows = tf.TensorArray(tf.float32, size=3)
        for i in tf.range(3):
            x = tf.nn.relu(x @ self.weights) if tf.reduce_sum(x) > 0 else x * float("nan")
            rows = rows.write(i, x)
        return {"rows": rows.stack(), "name": tf.strings.join([name, 'é "\n'])}


def test_a_function():
    model = Model()
    check(tf.mlir.experimental.convert_function(model.__call__.get_concrete_function(), ""))


def test_a_saved_model(tmp_path):
    model = Model()
    tf.saved_model.save(model, tmp_path, signatures=model.__call__.get_concrete_function())
    check(tf.mlir.experimental.convert_saved_model(str(tmp_path), ""))
    check(tf.mlir.experimental.convert_saved_model_v1(str(tmp_path), "", "serve", True, False))


def test_a_graph_with_the_control_flow_of_tf1():
    tf.compat.v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            x = tf.compat.v1.placeholder(tf.float32, [None])
            step = lambda i, x: (i + 1, tf.cond(i > 1, lambda: x * 2, lambda: -x))  # noqa: E731
            tf.while_loop(lambda i, _: i < 4, step, [0, x], parallel_iterations=3)
    finally:
        tf.compat.v1.enable_control_flow_v2()
    text = tf.mlir.experimental.convert_graph_def(graph.as_graph_def(), "")
    assert "tf_executor.NextIteration.Sink" in text
    check(text)


@pytest.mark.parametrize(
    ("name", "read"), [("executor", tensorflow_reads), ("module", tensorflow_reads), ("blocks", jaxlib_reads)]
)
def test_rare_forms(name, read):
    check((FILES / f"text-{name}.mlir").read_text(), read)
