"""What `litemill inspect` finds, against figures that are worked out here or by others."""

import json
from collections import Counter

import jax
import jax.numpy as jnp
import keras
import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from oracle import convert, litemill


def inspect(model, *flags):
    done = litemill("inspect", model, "--json", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def only_signature(model, *flags):
    [signature] = inspect(model, *flags)["signatures"]
    return signature


def save(folder, function, *specs):
    module = tf.Module()
    module.call = tf.function(function, input_signature=specs)
    tf.saved_model.save(module, folder, signatures=module.call)
    return folder


def tensorflows_file(folder, out, **settings):
    converter = tf.lite.TFLiteConverter.from_saved_model(str(folder), signature_keys=["serving_default"])
    vars(converter).update(settings)
    out.write_bytes(converter.convert())
    return out


def operators(file):
    """How many of each builtin a file has."""
    model = schema.ModelT.InitFromPackedBuf(file.read_bytes(), 0)
    names = {code: name.lower() for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    codes = (model.operatorCodes[op.opcodeIndex] for subgraph in model.subgraphs for op in subgraph.operators or [])
    return Counter(f"tfl.{names[code.builtinCode]}" for code in codes)


def op_counts(signature):
    return {row["op"]: row["count"] for row in signature["op_types"]}


def objections(report, target):
    return [(problem["op"], problem["reason"]) for problem in report["targets"][target]]


# Output positions × output channels × the inputs that each reads. A transposed convolution goes by its input.
LAYERS = [8 * 8 * 8 * (3 * 3 * 3), 6 * 6 * 16 * (3 * 3), 6 * 6 * 16 * (2 * 2 * 4), 12 * 12 * 4 * 10]


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((16, 16, 3), name="image"),
            layers.Conv2D(8, 3, strides=2, padding="same"),
            layers.BatchNormalization(),
            layers.ReLU(),
            layers.DepthwiseConv2D(3, depth_multiplier=2),
            layers.Conv2DTranspose(4, 2, strides=2),
            layers.Flatten(),
            layers.Dense(10),
        ]
    )
    folder = tmp_path_factory.mktemp("network")
    model.export(folder, verbose=False)
    return folder, model


def test_a_saved_model_in_its_own_ops(network):
    folder, model = network
    signature = only_signature(folder, "--input-shape", "image=n,16,16,3")
    assert sorted(signature["names"]) == ["serve", "serving_default"]
    assert [port["type"] for port in signature["outputs"]] == ["float32[n, 10]"]
    assert (signature["parameters"], signature["parameter_bytes"]) == (model.count_params(), 4 * model.count_params())
    products = {op["op"]: op["multiply_adds"] for op in signature["ops"] if op["multiply_adds"]}
    assert list(products) == ["tf.Conv2D", "tf.DepthwiseConv2dNative", "tf.Conv2DBackpropInput", "tf.MatMul"]
    assert list(products.values()) == LAYERS
    assert (signature["assumed"], signature["multiply_adds_formula"]) == ({"n": 1}, f"{sum(LAYERS)}*n")


@pytest.mark.parametrize(("batch", "assumed"), [("5", {}), ("n<=5", {"n": 5})])
def test_counts_follow_the_size_or_its_bound(network, batch, assumed):
    signature = only_signature(network[0], "--signature", "serve", "--input-shape", f"image={batch},16,16,3")
    assert (signature["multiply_adds"], signature["assumed"]) == (5 * sum(LAYERS), assumed)


def test_a_quantized_file_has_exactly_its_operators(network, tmp_path):
    file = tensorflows_file(
        network[0],
        tmp_path / "int8.tflite",
        optimizations=[tf.lite.Optimize.DEFAULT],
        representative_dataset=lambda: [[np.random.default_rng(0).random((1, 16, 16, 3), "float32")]],
    )
    signature = only_signature(file)
    assert op_counts(signature) == operators(file)
    assert [op["multiply_adds"] for op in signature["ops"] if op["multiply_adds"]] == LAYERS
    storage = {(row["role"], row["format"]): row for row in signature["storage"]}
    assert storage["parameter", "int8 per channel"]["bytes"] == 27 * 8 + 9 * 16 + 4 * 16 * 4 + 576 * 10
    assert ("activation", "int8 per tensor") in storage
    # The image, the filter and the result have a byte for each element, and the bias has four.
    [convolution] = (op for op in signature["ops"] if op["op"] == "tfl.conv_2d")
    assert convolution["bytes"] == 16 * 16 * 3 + 27 * 8 + 8 * 8 * 8 + 4 * 8


def test_a_source_has_the_runtime_and_the_objections_of_its_conversion(tmp_path):
    folder = save(tmp_path / "model", lambda x: tf.nn.gelu(x), tf.TensorSpec([1, 8]))
    source, file = inspect(folder), inspect(convert(folder, tmp_path / "model.tflite"))
    assert source["oldest_runtime"] == file["oldest_runtime"] == "2.9.0"
    for report in source, file:
        assert objections(report, "micro") == [("tfl.gelu", "there is no kernel for it")]
        assert objections(report, "cpu") == objections(report, "gpu") == []


def test_peak_memory(tmp_path):
    (tmp_path / "model.mlir").write_text("""func.func @main(%x: tensor<100xf32>) -> tensor<100xf32> {
      %a = stablehlo.tanh %x : tensor<100xf32>
      %b = stablehlo.concatenate %a, %a, %a, dim = 0 : (tensor<100xf32>, tensor<100xf32>, tensor<100xf32>) -> tensor<300xf32>
      %c = stablehlo.convert %b : (tensor<300xf32>) -> tensor<300xf16>
      %d = stablehlo.slice %c [0:100] : (tensor<300xf16>) -> tensor<100xf16>
      %e = stablehlo.convert %d : (tensor<100xf16>) -> tensor<100xf32>
      %f = stablehlo.add %e, %x : tensor<100xf32>
      return %f : tensor<100xf32>
    }""")  # noqa: E501
    signature = only_signature(tmp_path / "model.mlir")
    # While %c is computed, %x waits for the sum, and %a is gone.
    assert (signature["peak_activation_bytes"], signature["peak_op"]) == (400 + 1200 + 600, 2)
    # The slice reads only what it gives, and two integers that say where.
    assert [op["bytes"] for op in signature["ops"]] == [800, 2400, 1800, 400 + 8, 600, 1200]


def test_a_loop_counts_each_turn_in_any_format(tmp_path):
    model = keras.Sequential([keras.Input((24, 5), batch_size=2), keras.layers.LSTM(4)])
    model.export(tmp_path / "model", verbose=False, input_signature=[tf.TensorSpec((2, 24, 5))])
    file = convert(tmp_path / "model", tmp_path / "model.tflite")
    source, converted = only_signature(tmp_path / "model"), only_signature(file)
    assert source["multiply_adds"] == converted["multiply_adds"] == 24 * 2 * (5 + 4) * 4 * 4
    assert source["parameters"] == model.count_params()
    assert op_counts(converted) == operators(file)


def test_jax_with_calls_inlined_and_a_loop_of_unknown_length(tmp_path):
    layer = jax.jit(lambda x: x @ np.arange(9, dtype="float32").reshape(3, 3))

    def function(x):
        x = jax.lax.fori_loop(0, 6, lambda _, x: layer(x), layer(x))
        return jax.lax.while_loop(lambda x: jnp.sum(x) < 1, layer, x)

    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 3"), "float32")
    (tmp_path / "model.jax").write_bytes(jax.export.export(jax.jit(function))(rows).serialize())
    signature = only_signature(tmp_path / "model.jax", "--input-shape", "input_0=b,3")
    assert "func.call" not in op_counts(signature)
    assert [op["runs"] for op in signature["ops"] if op["op"] == "stablehlo.dot_general"] == [1, 6, 1]
    assert [op["open_loop"] for op in signature["ops"] if op["op"] == "stablehlo.while"] == [False, True]
    assert signature["multiply_adds_formula"] == f"{8 * 9}*b"
    assert "The counts assume s0 = 1, one turn of 1 loop." in litemill("inspect", tmp_path / "model.jax").stdout


def test_an_op_that_does_not_lift_is_listed(tmp_path):
    folder = save(tmp_path / "model", lambda x: tf.strings.as_string(x @ x), tf.TensorSpec([4, 4]))
    report = inspect(folder)
    assert [problem["op"] for problem in report["refused"]] == ["tf.AsString"]
    assert (report["oldest_runtime"], report["targets"]) == (None, {})
    assert report["signatures"][0]["multiply_adds"] == 4**3

    flex = tf.lite.TargetSpec([tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS])
    report = inspect(tensorflows_file(folder, tmp_path / "flex.tflite", target_spec=flex))
    assert objections(report, "cpu") == [("tfl.custom", "FlexAsString needs TensorFlow's own kernels")]


@pytest.mark.parametrize(
    ("shape", "dtype", "gpu", "micro"),
    [
        ([None, 3], "float32", None, None),
        ([1, None], "float32", "a size other than the batch is open", "a size other than the batch is open"),
        ([2] * 5, "float32", "a tensor has rank 5, and the highest is 4", None),
        ([3], "int32", None, None),
    ],
)
def test_what_targets_do_not_take(shape, dtype, gpu, micro, tmp_path):
    report = inspect(save(tmp_path, lambda x: x + x, tf.TensorSpec(shape, dtype)))
    for target, reason in {"cpu": None, "gpu": gpu, "micro": micro}.items():
        assert objections(report, target) == ([("tfl.add", reason)] if reason else [])


def test_micro_does_not_take_quantized_weights_alone(network, tmp_path):
    file = tensorflows_file(network[0], tmp_path / "hybrid.tflite", optimizations=[tf.lite.Optimize.DEFAULT])
    reason = "it has no kernel for quantized weights with float activations"
    assert objections(inspect(file), "micro") == [("tfl.fully_connected", reason)]


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_names_cannot_command_the_terminal(flags, tmp_path):
    name = r"\1B[2J\07\7F\C2\9B\E2\80\AE"
    (tmp_path / "model.mlir").write_text(f"""func.func @"{name}"(%x: tensor<?xf32>) -> tensor<?xf32>
        attributes {{mill.inputs = ["{name}"], mill.outputs = ["{name}"]}} {{
      %a = stablehlo.tanh %x : tensor<?xf32> loc("{name}")
      %b = "a.{name}"(%a) : (tensor<?xf32>) -> tensor<?xf32> loc("{name}")
      return %b : tensor<?xf32>
    }}""")
    shown = litemill("inspect", tmp_path / "model.mlir", *flags).stdout
    assert shown.count("[2J") >= 6 and shown.replace("\n", "").isprintable()


def test_the_page_never_replaces_the_model(network, tmp_path):
    model = tmp_path / "model.html"
    model.write_text(text := "func.func @main() { return }")
    for source, page in [(model, model), (network[0], network[0] / "saved_model.pb")]:
        done = litemill("inspect", source, "--html", page)
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert model.read_text() == text
