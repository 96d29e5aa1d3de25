"""What litemill writes as StableHLO, run by XLA and held against TensorFlow.

Each way to lower a core op has a case here. Of the tables in `ops/`, only a sample runs unless ALL_OPS is set.
"""

import os
import re

import numpy as np
import pytest
import tensorflow as tf
import xla
from ops.table import CASES, SIZES, R, among, f, flags, gradient, i, weights, wide, z
from oracle import Refused, assert_same, convert, convert_graph, trace
from test_ops import feeds, valid
from test_saved_models import rand, save, spec

IMAGE = f("b h w 2")


def each(names):
    return lambda *xs: [getattr(R, name)(**dict(zip("xy", xs, strict=False))) for name in names.split()]


def activations(x):
    return [g(x) for g in (tf.nn.relu6, tf.nn.elu, tf.nn.gelu, tf.nn.leaky_relu, tf.nn.softmax, tf.nn.log_softmax)]


def bitcasts(x, c):
    return [tf.bitcast(x, "float32"), tf.bitcast(x, "int8"), tf.bitcast(x, "int64"), tf.bitcast(c, "int16")]


def layouts(x, k):
    rows = tf.shape(x)[0]
    return [
        tf.concat([tf.transpose(x)[::-1], tf.transpose(x)], 0),
        x[1::2],
        x[k],
        tf.slice(x, [0, k], [rows, 2]),
        tf.pad(x, [[rows, 1], [0, 2]], constant_values=7),
        tf.reshape(x, [-1, tf.shape(x)[1] // 3]),
        tf.range(rows * 2 - 3),
        tf.tile(weights(1, 3), [4, 1]),
    ]


def gathers(x, k):
    return [tf.gather(x, k, axis=1), tf.gather(x, k, axis=2, batch_dims=1), tf.gather_nd(tf.transpose(x, [1, 2, 0]), k)]


def scatters(x, k, updates):
    kinds = (tf.tensor_scatter_nd_update, tf.tensor_scatter_nd_add, tf.tensor_scatter_nd_min)
    return [scatter(x, k, updates) for scatter in kinds]


def reductions(x):
    folds = [g(x, 0, keepdims=True) for g in (tf.reduce_sum, tf.reduce_prod, tf.reduce_max, tf.reduce_min)]
    return [*folds, tf.reduce_mean(x, 1), tf.reduce_any(x > 1, 0), tf.reduce_all(x > -1, 0)]


def pools(x):
    return [pool(x, 3, 2, padding) for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d) for padding in ("SAME", "VALID")]


def convolutions(x):
    grouped = tf.nn.depthwise_conv2d(x, weights(2, 3, 2, 2), [1] * 4, "SAME", dilations=[2, 1])
    return [tf.nn.conv2d(x, weights(3, 2, 2, 3), 2, "SAME"), grouped]


def control(x, steps):
    step = lambda k, y: [k + 1, tf.cond(k % 2 == 0, lambda: y * x, lambda: y + 1)]  # noqa: E731
    return tf.while_loop(lambda k, y: k < steps, step, [0, x]), tf.scan(tf.add, x)


LOWERINGS = {
    "unary": (each("Neg Abs Sign Square Floor Ceil Rint Exp Expm1 Sin Cos Tan Tanh Sigmoid Erf Asinh"), f("n")),
    "roots": (each("Log Log1p Sqrt Rsqrt"), f("n", 0.1, 9)),
    "binary": (each("AddV2 Sub Mul RealDiv Maximum Minimum Pow SquaredDifference"), f("n 1", 0.1, 3), f("m")),
    "angles": (tf.atan2, f("n"), f("n")),
    "floats round down": (each("FloorDiv FloorMod"), f("n 1"), f("m")),
    "integers round down": (each("FloorDiv FloorMod TruncateDiv"), i("h 1"), among("w", [-4, -1, 2, 3], "int32")),
    "bits": (each("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift"), wide("int8", "h w"), i("w", -3).to("int8")),
    "unsigned": (each("FloorDiv FloorMod RightShift Less"), wide("uint8", "h w"), i("w", 1).to("uint8")),
    "compare": (each("Equal NotEqual Less LessEqual Greater GreaterEqual"), *[among("h w", [0, 1, np.nan])] * 2),
    "select": (lambda c, x: [tf.where(~c, x, 2), tf.cast(x, "int32"), tf.cast(c, "float16")], flags("n 1"), f("m")),
    "bitcast": (bitcasts, wide("int32", "n 2"), z("n")),
    "complex": (lambda a, b: [a * b, tf.signal.rfft(tf.math.real(a))], z("h 6"), z("6")),
    "activations": (activations, f("n 4")),
    "float16": (lambda x: [*activations(x), tf.reduce_sum(x)], f("h 4").to("float16")),
    "layouts": (layouts, f("h 6"), i("", 0, 4)),
    "open reshape": (lambda x, y: tf.reshape(tf.tile(x, [6]), [-1, tf.size(y) // 2]), f("n"), f("m 2")),
    "gathers": (gathers, f("b h w"), i("b 2", 0, 5)),
    "scatters": (scatters, f("h 2"), i("w 1", 0, 3), f("w 2")),
    "ties": (lambda x: [*tf.math.top_k(x, 3), tf.argmax(x, 1), tf.argmin(x, 1)], among("b w", [0, 1, -np.inf])),
    "reductions": (reductions, f("n 3")),
    "mean of integers": (lambda x: tf.reduce_mean(x, 0), wide("int8", "h 3")),
    "running sums": (lambda x: [tf.cumsum(x), tf.cumsum(x, exclusive=True, reverse=True)], f("n 2")),
    "products": (lambda a, b: [a @ weights(3, 2), tf.matmul(a, b, False, True)], f("b 1 n 3"), f("m 2 3")),
    "pools": (pools, IMAGE),
    "convolutions": (convolutions, IMAGE),
    "transposed": (gradient(lambda x: tf.nn.conv2d(x, weights(3, 3, 2, 2), 2, "SAME")), IMAGE),
    "resize": (lambda x: [tf.image.resize(x, [4, 9]), tf.space_to_batch(x[:, :4, :4], [2, 2], [[0, 0]] * 2)], IMAGE),
    "control": (control, f("h"), i("", 2, 6)),
}


def check(out, function, inputs, all_feeds, dynamic, *flags):
    specs = [x.spec() for x in inputs] if dynamic else [tf.TensorSpec.from_tensor(tf.constant(x)) for x in all_feeds[0]]
    traced = trace(function, specs)
    calls, expected = convert_graph(traced, valid(traced, all_feeds if dynamic else all_feeds[:1]), out, *flags)
    for (_, feed), want in zip(calls, expected, strict=True):
        got = xla.run(out, feed)
        assert list(got) == list(want)
        for name in want:
            assert_same(got[name], want[name], f"{name} for {[x.shape for x in feed.values()]}")


@pytest.mark.parametrize("name", LOWERINGS)
@pytest.mark.parametrize(
    ("file", "dialect", "sizes"),
    [("x.mlir", "stablehlo", None), ("x.mlirbc", "stablehlo", SIZES[1::2]), ("x.mlir", "mhlo", SIZES[:1])],
    ids=["static text", "dynamic artifact", "dynamic mhlo"],
)
def test_lowering(name, file, dialect, sizes, tmp_path):
    (function, *inputs), rng = LOWERINGS[name], np.random.default_rng(0)
    all_feeds = [[x.make(rng, letters) for x in inputs] for letters in sizes or SIZES[:1]]
    check(tmp_path / file, function, inputs, all_feeds, bool(sizes), f"--dialect={dialect}")
    text = xla.parse(tmp_path / file).operation.get_asm(print_generic_op_form=True)
    assert set(re.findall(r'"(\w+)\.\w+"\(', text)) == {dialect, "builtin", "func"}


@pytest.mark.parametrize("name", list(CASES)[:: 1 if "ALL_OPS" in os.environ else 60])
@pytest.mark.parametrize("dynamic", [False, True])
def test_tables(name, dynamic, tmp_path):
    try:
        check(tmp_path / "x.mlir", CASES[name].function, CASES[name].inputs, feeds(name, SIZES), dynamic)
    except Refused as refusal:
        if not any(reason in str(refusal) for reason in ("XLA needs sizes", "has no strings")):
            raise
        pytest.skip(str(refusal))


def converted(tmp_path, held=(), **signatures):
    return convert(save(tmp_path, list(held), **signatures), tmp_path / "x.mlir")


def test_a_broadcast_is_checked(tmp_path):
    file = converted(tmp_path, serving_default=(lambda x, y: {"sum": x + y}, spec(None), spec(None)))
    x, y = rand(3), rand(1)
    assert_same(xla.run(file, {"x": x, "y": y})["sum"], x + y)
    assert_same(xla.run(file, {"x": y, "y": x})["sum"], x + y)
    with pytest.raises(Exception, match=r"\(2\) is not compatible with .*\(3\)"):
        xla.run(file, {"x": x, "y": rand(2)})
    assert file.read_text().count("shape_assertion") == 2


def test_the_default_signature_is_main(tmp_path):
    both = lambda zed, alpha: {"b": zed - alpha, "a": alpha}  # noqa: E731
    file = converted(tmp_path, first=(lambda x: {"y": -x}, spec(None)), serving_default=(both, spec(2), spec(None)))
    assert re.findall(r"func @(\w+)", file.read_text()) == ["main", "first"]
    assert 'mill.inputs = ["zed", "alpha"], mill.outputs = ["a", "b"]' in file.read_text()
    x, y = rand(2), rand(2)
    assert_same(xla.run(file, {"zed": x, "alpha": y})["b"], x - y)
    assert_same(xla.run(file, {"x": x}, "first")["y"], -x)


def test_state_goes_in_and_comes_out(tmp_path):
    total, tests = tf.Variable(rand(2), name="total"), tf.Variable(0, name="tests")

    def step(x):
        before = total.read_value()
        tf.cond(x[0] > 0, lambda: total.assign_add(x), lambda: total.read_value())
        tf.while_loop(lambda k: tests.assign_add(1) % 3 > 0, lambda k: [k + total.assign(total * 0.5)[0]], [0.0])
        return {"before": before, "after": total + tf.cast(tests, "float32")}

    file = converted(tmp_path, [total, tests], serving_default=(step, spec(2)))
    loaded, state = tf.saved_model.load(str(tmp_path / "model")), xla.run(file, {}, "mill.initial_state")
    assert len(state) == 2
    for x in np.array([[1, 2], [-1, 3], [4, 5]], "float32"):
        got = xla.run(file, {"x": x, **state})
        assert list(got) == ["after", "before", *state]
        state = {name: got[name] for name in state}
        for name, want in loaded.signatures["serving_default"](x=tf.constant(x)).items():
            assert_same(got[name], want, name)


def test_random_numbers(tmp_path):
    def draw(x):
        uniform, other, normal = (g(tf.shape(x)) for g in (tf.random.uniform, tf.random.uniform, tf.random.normal))
        return {"uniform": uniform, "other": other, "normal": normal, "shuffled": tf.random.shuffle(x)}

    file, x = converted(tmp_path, serving_default=(draw, spec(None))), np.arange(10_000, dtype="float32")
    got = xla.run(file, {"x": x})
    assert 0 <= got["uniform"].min() and got["uniform"].max() < 1
    moments = [got["uniform"].mean(), got["uniform"].var(), got["normal"].mean(), got["normal"].std()]
    np.testing.assert_allclose(moments, [1 / 2, 1 / 12, 0, 1], atol=0.05)
    assert abs(np.corrcoef([got["uniform"], got["other"], got["shuffled"], x]) - np.eye(4)).max() < 0.06
    assert_same(np.sort(got["shuffled"]), x)


def growing(x):
    return tf.while_loop(lambda y: y[0] < 9, lambda y: [tf.concat([y, y], 0) + 1], [x], [tf.TensorShape([None])])[0]


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: tf.where(x > 0, name="found") + 1, "node 'found': the size of its result depends on values"),
        (lambda x: tf.range(x[0], name="steps") * 2, "node 'steps': the size of its result depends on values"),
        (lambda x: tf.cond(x[0] > 0, lambda: x, lambda: x[1:]), "node 'cond': a size may differ between the branches"),
        (growing, "node 'while': a size may change"),
        (lambda x: tf.constant("text", name="words"), "node 'words': StableHLO has no strings"),
    ],
)
def test_refusals_name_their_node(function, reason, tmp_path):
    with pytest.raises(Refused, match=f"cannot convert 1 node\n.* {reason}.*\n.*with: --signature fine\n"):
        converted(tmp_path, serving_default=(function, spec(3)), fine=(lambda x: -x, spec(3)))
    assert not (tmp_path / "x.mlir").exists()


def from_core(tmp_path, arguments, body, *flags):
    """Converts core ops that no TensorFlow op leads to. The body computes `%y`, a vector of floats."""
    text = f"func.func @main({arguments}) -> tensor<?xf32> {{\n{body}\nreturn %y : tensor<?xf32>\n}}"
    (tmp_path / "core.mlir").write_text(text)
    return convert(tmp_path / "core.mlir", tmp_path / "x.mlirbc", *flags)


def test_cube_roots_and_assertions(tmp_path):
    body = """%n = "mill.dims"(%x) {sources = [0], values = ["d0"], shape = [], dtype = i32}
        : (tensor<?xf32>) -> tensor<i32>
    %three = "mill.const"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
    %enough = "mill.greater_equal"(%n, %three) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "mill.assert"(%enough, %n) {message = "{0} are too few"} : (tensor<i1>, tensor<i32>) -> ()
    %y = "mill.cbrt"(%x) : (tensor<?xf32>) -> tensor<?xf32>"""
    file, x = from_core(tmp_path, "%x: tensor<?xf32>", body), rand(5)
    assert_same(xla.run(file, {"input_0": x})["output_0"], np.cbrt(x))
    with pytest.raises(Exception, match="2 are too few"):
        xla.run(file, {"input_0": x[:2]})


def test_padding_whose_split_depends_on_values(tmp_path):
    body = """%amounts = "mill.dims"(%k) {sources = [-1], shape = [1, 2], dtype = i32,
        values = ["min(max(d0, 0), 3)", "3 - min(max(d0, 0), 3)"]} : (tensor<i32>) -> tensor<1x2xi32>
    %y = "mill.pad"(%x, %fill, %amounts) : (tensor<?xf32>, tensor<f32>, tensor<1x2xi32>) -> tensor<?xf32>"""
    file, x = from_core(tmp_path, "%x: tensor<?xf32>, %fill: tensor<f32>, %k: tensor<i32>", body), rand(4)
    got = xla.run(file, {"input_0": x, "input_1": np.float32(7), "input_2": np.int32(1)})
    assert_same(got["output_0"], np.pad(x, (1, 2), constant_values=7))


def test_quantized_types_are_kept(tmp_path):
    quantized = "!quant.uniform<i8:f32, 0.5:3>"
    body = f"""%q = "mill.quantize"(%x) {{to = {quantized}}} : (tensor<?xf32>) -> tensor<?x{quantized}>
    %r = "mill.reverse"(%q) {{axes = [0]}} : (tensor<?x{quantized}>) -> tensor<?xi8>
    %y = "mill.dequantize"(%r) {{from = {quantized}}} : (tensor<?xi8>) -> tensor<?xf32>"""
    # jaxlib cannot refine a module that has quantized types.
    file = from_core(tmp_path, "%x: tensor<?xf32>", body, "--input-shape=input_0=4")
    x = np.array([1.3, -99, 0.1, 70], "float32")
    assert b"uniform_quantize" in file.read_bytes()
    assert_same(xla.run(file, {"input_0": x})["output_0"], np.array([62, 0, -65.5, 1.5], "float32"))
