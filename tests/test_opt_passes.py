"""The passes that keep ops in their dialect, on the MLIR that TensorFlow writes for the cases in `ops/`.

`OPT_STRIDE=1 pytest tests/test_opt_passes.py` runs all of the cases.
"""

import os

import pytest
import tensorflow as tf
import tf_shapes
from ops.table import CASES, SIZES
from oracle import assert_same, litemill, run, trace
from test_ops import feeds, valid

each_case = pytest.mark.parametrize("name", list(CASES)[:: int(os.environ.get("OPT_STRIDE", 4))])


def opt(text, *flags):
    done = litemill("opt", *flags, input=text)
    assert done.returncode == 0, done.stderr
    return done.stdout


def erased(traced):
    return tf_shapes.tagged(opt(tf.mlir.experimental.convert_function(traced, ""), "--generic"), erase=True)


def assert_describes(generic, results):
    """The types that the public function returns are those of these tensors."""
    module = tf_shapes.parse(generic)
    [main] = [op for op in tf_shapes.ops(module.operation) if tf_shapes.is_public(op)]
    for value, result in zip(tf_shapes.yielded(main), results, strict=True):
        true = {(0, "rank"): result.ndim} | {(0, axis): size for axis, size in enumerate(result.shape)}
        assert tf_shapes.facts(str(value.type)).items() <= true.items(), f"{value.type} for {result.shape}"


@each_case
def test_types_and_values(name, tmp_path):
    traced = trace(CASES[name].function, [x.spec() for x in CASES[name].inputs])
    text, all_feeds = erased(traced), valid(traced, feeds(name, SIZES))
    ours = opt(text, "--infer-shapes", "--generic")
    theirs = opt(tf.mlir.experimental.run_pass_pipeline(text, "tf-shape-inference"), "--generic")
    assert not [seen for verdict, seen in tf_shapes.verdicts(text, theirs, ours, bool) if verdict == "contradicts"]
    for feed in all_feeds:
        assert_describes(ours, traced(*map(tf.constant, feed)))

    flat = tf.mlir.experimental.run_pass_pipeline(ours, "func.func(tf-executor-to-functional-conversion)")
    model = tmp_path / "model.mlir"
    model.write_text(opt(flat, "--passes=inline,canonicalize,cse,infer-shapes"))
    tf.mlir.experimental.run_pass_pipeline(model.read_text(), "")
    for got, want in zip(run(model, all_feeds[0]), traced(*map(tf.constant, all_feeds[0])), strict=True):
        assert_same(got, want)


@each_case
def test_inputs_without_ranks(name):
    """What holds for every rank must hold for the one that TensorFlow is given."""
    traced = trace(CASES[name].function, [x.spec() for x in CASES[name].inputs])
    ours = opt(tf_shapes.without_input_shapes(erased(traced)), "--infer-shapes", "--generic")
    assert_describes(ours, traced(*map(tf.constant, feeds(name, SIZES[:1])[0])))
