"""Converts with the litemill command, and holds the result in LiteRT against TensorFlow's."""

import os
import subprocess
from pathlib import Path

import litert
import numpy as np
import tensorflow as tf

ROOT = Path(__file__).parent.parent
LITEMILL = os.environ.get("LITEMILL", ROOT / "target/debug/litemill")

# The error allowed in an element: a share of its own size, and a share of the largest element's.
TOLERANCES = {"float16": (4e-3, 2e-3), "bfloat16": (3e-2, 2e-2)}
TOLERANCE = (1e-4, 1e-5)


class Refused(Exception):
    pass


def litemill(*arguments, **options):
    return subprocess.run([LITEMILL, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options)


def convert(model, out, *flags):
    done = litemill("convert", model, "-o", out, *flags)
    assert "would differ" not in done.stderr, done.stderr
    if done.returncode == 1:
        raise Refused(done.stderr)
    assert done.returncode == 0, done.stderr
    return out


def run(model, arrays, *flags):
    """The outputs of `litemill run`, in order."""
    feed, out = model.with_name("feed.npz"), model.with_name("out.npz")
    np.savez(feed, *arrays)
    done = litemill("run", model, "--inputs", feed, "-o", out, *flags)
    assert done.returncode == 0, done.stderr
    return list(np.load(out).values())


def assert_same(got, want, what=""):
    want = np.asarray(want)
    assert got.shape == want.shape, f"{what}: shape {got.shape}, expected {want.shape}"
    if want.dtype.kind in "OS":
        assert got.tolist() == want.tolist(), what
        return
    assert got.dtype == want.dtype, f"{what}: type {got.dtype}, expected {want.dtype}"
    if want.dtype.kind in "biu":
        np.testing.assert_array_equal(got, want, what)
        return
    own, shared = TOLERANCES.get(want.dtype.name, TOLERANCE)
    got, want = (x.astype(np.complex128 if want.dtype.kind == "c" else np.float64) for x in (got, want))
    largest = np.abs(want[np.isfinite(want)]).max(initial=0)
    np.testing.assert_allclose(got, want, own, shared * largest, err_msg=what)


def check_calls(file, calls, expected):
    """Checks each (signature, feed) against its expected outputs, with XNNPACK and without."""
    for xnnpack in (True, False):
        pairs = list(zip(calls, expected, strict=True))
        if xnnpack and "BATCH_MATMUL" in litert.op_names(file):
            # XNNPACK stops with an error at a product of empty matrices.
            pairs = [(call, want) for call, want in pairs if all(x.size for x in call[1].values())]
        results = litert.run(file, [call for call, _ in pairs], xnnpack)
        for ((_, feed), want), got in zip(pairs, results, strict=True):
            assert got.keys() == want.keys()
            for name in want:
                assert_same(got[name], want[name], f"{name} for {[x.shape for x in feed.values()]}, {xnnpack=}")


def trace(function, specs):
    """The function as a graph with inputs x0, x1, ... whose results are a flat list."""
    named = [tf.TensorSpec(spec.shape, spec.dtype, f"x{i}") for i, spec in enumerate(specs)]
    flat = tf.function(lambda *xs: tf.nest.flatten(function(*xs), expand_composites=True), autograph=False)
    return flat.get_concrete_function(*named)


def convert_graph(traced, feeds, out, *flags):
    """Converts a traced function as a frozen graph. Gives a call for each list of arrays, and TensorFlow's answers."""
    graph = out.with_name("graph.pb")
    graph.write_bytes(traced.graph.as_graph_def().SerializeToString())
    inputs, outputs = [f"x{i}" for i in range(len(feeds[0]))], [x.op.name for x in traced.outputs]
    convert(graph, out, *(f"--input={name}" for name in inputs), *(f"--output={name}" for name in outputs), *flags)
    calls = [("serving_default", dict(zip(inputs, feed, strict=True))) for feed in feeds]
    results = [traced(*map(tf.constant, feed)) for feed in feeds]
    return calls, [{name: y.numpy() for name, y in zip(outputs, ys, strict=True)} for ys in results]


def check_graph(folder, traced, feeds):
    file = folder / "model.tflite"
    check_calls(file, *convert_graph(traced, feeds, file))
    return file


def check_saved_model(folder, calls, *flags):
    """Converts a SavedModel, and checks it against the same calls to a fresh load of it."""
    file = convert(folder, folder.with_name("model.tflite"), *flags)
    loaded = tf.saved_model.load(str(folder))
    results = [loaded.signatures[name](**{k: tf.constant(x) for k, x in feed.items()}) for name, feed in calls]
    check_calls(file, calls, [{name: y.numpy() for name, y in result.items()} for result in results])
    return file
