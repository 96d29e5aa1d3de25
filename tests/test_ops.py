"""Each case of the tables in `ops/`, in TensorFlow and in LiteRT."""

import zlib

import numpy as np
import pytest
import tensorflow as tf
from ops import arithmetic, control, layers, media, reductions, shapes, xla  # noqa: F401
from ops.table import CASES, SIZES
from oracle import ROOT, check_graph, trace

each_case = pytest.mark.parametrize("name", CASES)


def feeds(name, sizes):
    rng = np.random.default_rng(zlib.crc32(name.split(".")[1].encode()))
    return [[x.make(rng, letters) for x in CASES[name].inputs] for letters in sizes]


def valid(traced, feeds):
    """The first feed, and those of the others that TensorFlow takes."""

    def runs(feed):
        try:
            traced(*map(tf.constant, feed))
        except tf.errors.InvalidArgumentError:
            return False
        return True

    return feeds[:1] + list(filter(runs, feeds[1:]))


@each_case
def test_static_shapes(name, tmp_path):
    all_feeds = feeds(name, [SIZES[0]] * 3)
    traced = trace(CASES[name].function, [tf.TensorSpec.from_tensor(tf.constant(x)) for x in all_feeds[0]])
    check_graph(tmp_path, traced, valid(traced, all_feeds))


@each_case
def test_dynamic_shapes(name, tmp_path):
    traced = trace(CASES[name].function, [x.spec() for x in CASES[name].inputs])
    check_graph(tmp_path, traced, valid(traced, feeds(name, SIZES + SIZES[:1])))


@each_case
def test_constants_fold(name, tmp_path):
    [feed] = feeds(name, SIZES[:1])
    traced = trace(lambda: CASES[name].function(*map(tf.constant, feed)), [])
    check_graph(tmp_path, traced, [[]])


def test_the_tables_cover_every_op_that_has_no_state():
    """`test_saved_models.py` has the families that need a whole model."""
    elsewhere = [
        "Variables",
        "Stacks",
        "Tables and assets",
        "Random numbers",
        "Tensor lists and arrays",
        "Calls and control flow",
    ]
    rows = [
        line.split(" | ")
        for line in (ROOT / "docs/ops.md").read_text().split("\n## ")[1].splitlines()
        if line.startswith("| ")
    ]
    listed = {op for family, ops in rows[1:] if family[2:] not in elsewhere for op in ops[:-2].split(", ")}
    graphs = (trace(case.function, [x.spec() for x in case.inputs]).graph for case in CASES.values())
    # Old or rewritten graphs have these, but TensorFlow's own Python no longer makes and runs them.
    retired = {"BatchNormWithGlobalNormalization", "HostConst", "ParallelConcat", "PlaceholderV2", "TopK"}
    # Only MLIR has this one.
    retired.add("SetStaticDimensionBounds")
    definitions = [graph.as_graph_def() for graph in graphs]
    nodes = [
        node
        for graph in definitions
        for nodes in [graph.node, *(f.node_def for f in graph.library.function)]
        for node in nodes
    ]
    assert sorted(listed - {node.op for node in nodes}) == sorted(retired)
