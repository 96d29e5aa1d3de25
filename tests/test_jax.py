"""What JAX exports, in LiteRT and in `litemill run`, against JAX's own results."""

import zlib

import jax
import jax.numpy as jnp
import litert
import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf
from jax import lax, nn
from jax.experimental import jax2tf
from ops.table import SIZES
from oracle import Refused, assert_same, check_calls, check_saved_model, convert, litemill, run
from stablehlo.functions import FUNCTIONS, weights


def export(function, *specs, platforms=("cpu",)):
    return jax.export.export(jax.jit(function, keep_unused=True), platforms=platforms)(*specs)


def check(model, function, feeds):
    """Converts a file, and holds LiteRT and the evaluator against the function on each list of arrays."""
    file = convert(model, model.with_name("model.tflite"))
    results = [jax.tree.leaves(jax.jit(function)(*feed)) for feed in feeds]
    calls = [("serving_default", {f"input_{i}": x for i, x in enumerate(feed)}) for feed in feeds]
    check_calls(file, calls, [{f"output_{i}": y for i, y in enumerate(ys)} for ys in results])
    for feed, wanted in zip(feeds, results, strict=True):
        for index, (got, want) in enumerate(zip(run(model, feed), wanted, strict=True)):
            assert_same(got, want, f"output {index} of the evaluator")
    return file


def check_text(folder, function, feeds, specs=None):
    (folder / "model.mlir").write_text(export(function, *specs or feeds[0]).mlir_module())
    return check(folder / "model.mlir", function, feeds)


def draw(name, sizes):
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    return [[x.make(rng, letters) for x in FUNCTIONS[name][1]] for letters in sizes]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_fixed_sizes(name, tmp_path):
    check_text(tmp_path, FUNCTIONS[name][0], draw(name, SIZES[:1] * 3))


@pytest.mark.parametrize(
    "name", [name for name, (_, xs) in FUNCTIONS.items() if any(None in x.spec().shape for x in xs)]
)
def test_symbolic_sizes(name, tmp_path):
    function, inputs = FUNCTIONS[name]
    scope = jax.export.SymbolicScope([f"{size} >= 5" for size in "hw" if any(size in x.sizes for x in inputs)])
    shapes = [jax.export.symbolic_shape(x.sizes.replace(" ", ","), scope=scope) for x in inputs]
    specs = [jax.ShapeDtypeStruct(shape, x.dtype) for shape, x in zip(shapes, inputs, strict=True)]
    (tmp_path / "model.jax").write_bytes(export(function, *specs).serialize())
    check(tmp_path / "model.jax", function, draw(name, SIZES[:3]))


def mean_pool(x, counts_padding):
    total = lambda x: lax.reduce_window(x, 0.0, lax.add, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")  # noqa: E731
    return total(x) / (9 if counts_padding else total(jnp.ones((1, 6, 6, 1))))


def resized(method):
    return lambda x: jax.image.resize(x, (x.shape[0], 12, 18, 4), method)


def normalized_conv(x):
    y = lax.conv_general_dilated(x, weights(3, 3, 4, 2), (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
    return nn.relu6((y + weights(2) - 0.5) * lax.rsqrt(weights(2) ** 2 + 0.1) + 1)


@pytest.mark.parametrize("batch", ["2", "b"])
@pytest.mark.parametrize(
    ("function", "builtins"),
    [
        (nn.softmax, "SOFTMAX"),
        (nn.log_softmax, "LOG_SOFTMAX"),
        (nn.gelu, "GELU"),
        (lambda x: nn.gelu(x, approximate=False), "GELU"),
        (nn.sigmoid, "LOGISTIC"),
        (nn.hard_swish, "HARD_SWISH"),
        (nn.leaky_relu, "LEAKY_RELU"),
        (nn.elu, "ELU"),
        (lambda x: x.mean((1, 2)), "MEAN"),
        (lambda x: x * lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6), "SQUARE MEAN ADD RSQRT MUL"),
        (lambda x: mean_pool(x, False), "AVERAGE_POOL_2D"),
        (lambda x: mean_pool(x, True), "PAD AVERAGE_POOL_2D"),
        (resized("linear"), "RESIZE_BILINEAR"),
        (resized("nearest"), "RESIZE_NEAREST_NEIGHBOR"),
        (normalized_conv, "CONV_2D"),
        (lambda x: lax.conv_transpose(x, weights(3, 3, 4, 2), (2, 2), "SAME"), "TRANSPOSE_CONV"),
    ],
)
def test_expanded_forms_are_recognized(function, builtins, batch, tmp_path):
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape(f"{batch}, 6, 6, 4"), "float32")
    found = litert.op_names(check_text(tmp_path, function, [[weights(2, 6, 6, 4) * 3]], [spec]))
    of_shapes = {"SHAPE", "STRIDED_SLICE", "CONCATENATION", "RESHAPE"} if builtins == "TRANSPOSE_CONV" else set()
    assert [name for name in found if name not in of_shapes] == builtins.split()


def test_a_strided_network_of_open_size_computes_no_sizes(tmp_path):
    def network(x):
        for _ in range(2):
            x = lax.conv_general_dilated(
                x, weights(3, 3, 2, 2), (2, 2), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
            )
            x = lax.reduce_window(nn.relu(x + weights(2)), -np.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "SAME")
        return x

    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, h, w, 2"), "float32")
    file = check_text(tmp_path, network, [[weights(1, 21, 16, 2)], [weights(2, 9, 35, 2)]], [spec])
    assert litert.op_names(file) == ["CONV_2D", "MAX_POOL_2D"] * 2


@pytest.mark.parametrize("form", ["text", "generic", "windows", "artifact", "export"])
def test_every_form_of_a_function_for_several_platforms(form, tmp_path):
    def function(x):
        return lax.scan(lambda total, row: (total + row, jnp.sort(row)), x[0], nn.softmax(x))

    exported = export(
        function, jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 3"), "float32"), platforms=["tpu", "cpu"]
    )
    with jax._src.interpreters.mlir.make_ir_context():
        module = jax._src.lib.mlir.ir.Module.parse(exported.mlir_module())
        generic = module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True)
    model = tmp_path / "Modèle 1.MLIR"
    forms = {
        "text": exported.mlir_module().encode(),
        "generic": generic.encode(),
        "windows": exported.mlir_module().replace("\n", "\r\n").encode("utf-8-sig"),
        "artifact": exported.mlir_module_serialized,
        "export": exported.serialize(),
    }
    model.write_bytes(forms[form])
    check(model, function, [[weights(2, 3)], [weights(5, 3)]])


def test_a_saved_model_from_jax2tf_keeps_its_variables_and_open_sizes(tmp_path):
    module = tf.Module()
    module.weights = tf.Variable(weights(4, 3))
    converted = jax2tf.convert(lambda w, x: nn.gelu(x @ w).cumsum(0), polymorphic_shapes=[None, "b, 4"])
    function = tf.function(
        lambda x: {"y": converted(module.weights, x) + 1}, input_signature=[tf.TensorSpec([None, 4])]
    )
    tf.saved_model.save(module, str(tmp_path / "model"), signatures=function)
    check_saved_model(tmp_path / "model", [("serving_default", {"x": weights(rows, 4)}) for rows in (2, 5)])


def test_sizes_that_the_export_rules_out_are_refused_with_its_message(tmp_path):
    model, spec = tmp_path / "model.mlir", jax.ShapeDtypeStruct(jax.export.symbolic_shape("2 * b"), "float32")
    model.write_text(export(lambda x: x.reshape(2, -1), spec).mlir_module())
    with pytest.raises(Refused, match="Division had remainder 1"):
        convert(model, tmp_path / "model.tflite", "--input-shape", "input_0=5")
    np.savez(tmp_path / "feed.npz", weights(5))
    done = litemill("run", model, "--inputs", tmp_path / "feed.npz")
    assert done.returncode == 1 and "Division had remainder 1" in done.stderr


def test_a_routine_without_a_meaning_is_refused_by_name(tmp_path):
    (tmp_path / "model.mlir").write_text(export(jnp.linalg.eigh, weights(3, 3)).mlir_module())
    with pytest.raises(Refused, match="custom_call at node '.*eigh': LAPACK's lapack_ssyevd_ffi is not supported"):
        convert(tmp_path / "model.mlir", tmp_path / "model.tflite")


FLOAT8 = ["e3m4", "e4m3", "e4m3fn", "e4m3fnuz", "e4m3b11fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"]
SMALL_FLOATS = ["float4_e2m1fn", "float6_e2m3fn", "float6_e3m2fn", *(f"float8_{name}" for name in FLOAT8)]


@pytest.mark.parametrize("name", [*SMALL_FLOATS, "bfloat16", "int2", "int4", "uint2", "uint4"])
def test_the_evaluator_rounds_to_each_narrow_type_as_numpy_does(name, tmp_path):
    dtype = getattr(ml_dtypes, name)
    exact = np.arange(2 ** ml_dtypes.finfo(dtype).bits if "float" in name else 0, dtype=f"u{np.dtype(dtype).itemsize}")
    exact = np.unique(exact.view(dtype).astype(np.float32))
    with np.errstate(all="ignore"):
        halves = exact[1:] / 2 + exact[:-1] / 2
        x = np.concatenate([exact, halves, halves * 1.001, halves * 0.999, exact * 1.3, [-0.0]], dtype=np.float32)
        x = x[np.isfinite(x) & (abs(x) > 1e-37) | (x == 0)] if "float" in name else np.arange(-20, 20, dtype=np.int32)
        want = x.astype(dtype).astype(x.dtype)
    spelled = name.replace("bfloat", "bf").replace("float", "f").replace("uint", "ui").replace("int", "i")
    spelled = "".join(part.upper() if index else part for index, part in enumerate(spelled.split("_")))
    wide, narrow = (f"tensor<{len(x)}x{element}>" for element in ["f32" if "float" in name else "i32", spelled])
    (tmp_path / "model.mlir").write_text(f"""func.func @main(%x: {wide}) -> {narrow} {{
      %y = stablehlo.convert %x : ({wide}) -> {narrow}
      return %y : {narrow}
    }}""")
    np.testing.assert_array_equal(run(tmp_path / "model.mlir", [x])[0], want)
