"""`--target micro` and C++ output, on the real interpreter of LiteRT for microcontrollers."""

import re
import subprocess

import jax
import jax.numpy as jnp
import keras
import litert
import numpy as np
import pytest
import runtimes
import tensorflow as tf
import tf_keras
from flat import Flat
from ops.table import CASES, SIZES, weights
from oracle import Refused, assert_same, convert, convert_graph, litemill, trace
from test_ops import feeds, valid

FUSED = "UNIDIRECTIONAL_SEQUENCE_LSTM"
RELU = {"fusedActivationFunction": 1}


def floats(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


def for_micro(model, out, *flags):
    """Gives the arena that the summary estimates."""
    done = litemill("convert", model, "-o", out, "--target=micro", *flags)
    assert done.returncode == 0 and "; verified" in done.stdout, done.stdout + done.stderr
    return int(re.search(r"an arena of about (\d+) bytes", done.stdout)[1])


def check(file, all_feeds, expected, arena=64 << 20):
    """All calls go to one interpreter, whose arena is no larger than that."""
    for got, want in zip(runtimes.on_micro(file, all_feeds, arena), expected, strict=True):
        for y, wanted in zip(got, want, strict=True):
            assert_same(y, wanted)


def check_function(folder, function, *all_feeds):
    traced = trace(function, [tf.TensorSpec(x.shape, x.dtype) for x in all_feeds[0]])
    all_feeds, file = valid(traced, list(all_feeds)), folder / "model.tflite"
    _, expected = convert_graph(traced, all_feeds, file, "--target=micro")
    arena = for_micro(file, folder / "again.tflite")
    check(file, all_feeds, [want.values() for want in expected])
    check(folder / "again.tflite", all_feeds, [want.values() for want in expected], arena)
    return litert.op_names(file)


def check_keras(folder, model, *shape):
    if isinstance(model, keras.Model):
        model.export(folder / "model", verbose=False)
    else:
        tf.saved_model.save(model, str(folder / "model"))
    file, all_feeds = folder / "model.tflite", [[floats(*shape, seed=seed)] for seed in range(3)]
    arena, expected = for_micro(folder / "model", file), [[model(x)] for [x] in all_feeds]
    check(file, all_feeds, expected, arena)
    # The interpreter does not count what it needed only to plan.
    assert 0 <= arena - runtimes.micro_arena(file) < 6000
    for xnnpack in (True, False):
        for [got], [want] in zip(litert.invoke(file, all_feeds, xnnpack), expected, strict=True):
            assert_same(got, want)
    return litert.op_names(file)


@pytest.mark.parametrize("name", list(CASES)[::9])
def test_an_op_runs_right_or_is_refused(name, tmp_path):
    try:
        check_function(tmp_path, CASES[name].function, *feeds(name, [SIZES[0]] * 2))
    except Refused as refusal:
        assert re.search(r" at node '.*: on the target micro, .*--target cpu", str(refusal))


WIDE = np.random.default_rng(0).integers(-(2**31), 2**31, (3, 5), "int32")
SMALL = np.array([[-7, 3, 2, -1, 5]], "int32")
EDGES = np.array([-2.5, -2, -1, -0.0, 0, 0.5, 1, 3], "float32")
SUBSTITUTED = {
    "gelu": (lambda x: [tf.nn.gelu(x), tf.nn.gelu(x, True), tf.sign(x), tf.clip_by_value(x, -1, 1)], EDGES),
    "pow": (lambda x: [x**3, tf.abs(x) ** 1.5, tf.pow(x[:, None], tf.abs(x))], EDGES),
    "atan2": (lambda x: tf.atan2(x[:, None], x), EDGES),
    "tile": (lambda x: [tf.tile(x, [2, 3]), x + tf.range(5), tf.tile(x > 0, [2, 1])], SMALL),
    "moves": (lambda x: [tf.transpose(x), tf.gather(x, [4, 0], axis=1), tf.where(x > 0, x, x[::-1])], WIDE),
    "division": (lambda x, y: [x // y, x % y, -x, tf.abs(x), tf.bitwise.right_shift(x, y * 7)], WIDE, SMALL),
    "totals": (lambda x: [tf.reduce_sum(x, 1), tf.reduce_max(x), tf.cumsum(x, 1), tf.argmin(x, 1, "int32")], WIDE),
    "products": (lambda x: [tf.reduce_prod(x, 1), tf.reduce_any(x > 1, 0)], floats(3, 5)),
    "top_k": (lambda x: list(tf.math.top_k(x, 4)), np.array([[1, -np.inf, 3, 3, -np.inf]], "float32")),
    "scatter": (lambda x: tf.tensor_scatter_nd_add(x, [[1], [1]], x[:2]), floats(3, 5)),
    "join": (lambda x: tf.stack([x * n for n in range(2, 25)]), floats(2)),
    "conv3d": (lambda x: tf.nn.conv3d(x, weights(3, 2, 2, 2, 3), [1, 2, 1, 2, 1], "SAME"), floats(2, 5, 4, 4, 2)),
    "bytes": (lambda x: tf.cast(x, "float32") / 255, np.array([0, 7, 128, 255], "uint8")),
    "wide casts": (lambda x, y: tf.cast(x / y, "float32"), WIDE, SMALL),
    "loop": (lambda x: tf.while_loop(lambda y: tf.reduce_sum(y) < 99, lambda y: [y * 2 + 1], [x * x]), floats(4)),
    "branch": (lambda x: tf.cond(x[0] > 0, lambda: tf.exp(x), lambda: x[::-1]), floats(4)),
}


@pytest.mark.parametrize("name", SUBSTITUTED)
def test_what_micro_lacks_is_made_of_what_it_has(name, tmp_path):
    function, *feed = SUBSTITUTED[name]
    check_function(tmp_path, function, feed, [-x for x in feed] if name == "branch" else feed)


def test_a_keyword_spotter_from_its_samples(tmp_path):
    def spot(samples):
        spectrum = tf.abs(tf.signal.stft(samples, 64, 32))
        x = tf.math.log(spectrum @ np.abs(weights(33, 10)) + 1e-3)[..., None]
        x = tf.nn.relu(tf.nn.conv2d(x, weights(4, 3, 1, 8) / 9, 2, "SAME") + weights(8))
        x = tf.nn.relu(tf.nn.depthwise_conv2d(x, weights(3, 3, 8, 1) / 3, [1] * 4, "SAME"))
        return tf.nn.softmax(tf.reduce_mean(x, [1, 2]) @ weights(8, 4))

    check_function(tmp_path, spot, [floats(1, 640)], [floats(1, 640, seed=1)])


def test_a_small_cnn(tmp_path):
    keras.utils.set_random_seed(0)
    x, layers = keras.Input((16, 16, 3)), keras.layers
    y = layers.MaxPooling2D()(layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(8, 3)(x))))
    y = layers.Flatten()(y + layers.SeparableConv2D(8, 3, padding="same", activation="gelu")(y))
    check_keras(tmp_path, keras.Model(x, layers.Dense(5, "softmax")(y)), 1, 16, 16, 3)


LAYERS = {
    "stacked": (keras, None, 2, lambda own, x: own.LSTM(5)(own.LSTM(4, return_sequences=True)(x))),
    "both ways": (tf_keras, 2, 2, lambda own, x: own.Bidirectional(own.LSTM(4, return_sequences=True))(x)),
    "relu": (keras, None, 0, lambda own, x: own.LSTM(4, activation="relu")(x)),
    "last memory": (keras, None, 0, lambda own, x: own.LSTM(4, return_state=True)(x)[2]),
}


@pytest.mark.parametrize("name", LAYERS)
def test_keras_lstms_start_from_zeros_on_every_call(name, tmp_path):
    library, batch, fused, apply = LAYERS[name]
    library.utils.set_random_seed(0)
    x = library.Input((7, 3), batch_size=batch)
    ops = check_keras(tmp_path, library.Model(x, apply(library.layers, x)), batch or 1, 7, 3)
    assert (ops.count(FUSED), "WHILE" in ops) == (fused, not fused)


@pytest.mark.parametrize(
    ("change", "is_fused"),
    [({}, True), ({"reverse": True}, True), ({"start": 0.5}, False), ({"peep": 1}, False), ({"steps": 5}, False)],
)
def test_a_scan_is_fused_only_if_it_is_an_lstm(tmp_path, change, is_fused):
    def step(state, x):
        h, c = state
        i, g, f, o = jnp.split(jnp.concatenate([x, h], 1) @ weights(7, 16) + weights(16), 4, -1)
        c = jax.nn.sigmoid(f + 1) * c + jnp.tanh(g) * jax.nn.sigmoid(i + c if "peep" in change else i)
        h = jax.nn.sigmoid(o) * jnp.tanh(c)
        return (h, c), h

    def model(x):
        first = (jnp.zeros((2, 4)), jnp.full((2, 4), change.get("start", 0.0)))
        if "steps" in change:
            return jax.lax.fori_loop(0, change["steps"], lambda t, state: step(state, jnp.asarray(x)[t])[0], first)[:1]
        (last, _), outputs = jax.lax.scan(step, first, x, reverse="reverse" in change)
        return last, outputs

    all_feeds, file = [[floats(7, 2, 3, seed=seed)] for seed in range(2)], tmp_path / "model.tflite"
    (tmp_path / "model.mlir").write_text(jax.jit(model).lower(*all_feeds[0]).as_text())
    check(file, all_feeds, [model(x) for [x] in all_feeds], for_micro(tmp_path / "model.mlir", file))
    assert (FUSED in litert.op_names(file)) == is_fused
    again = convert(file, tmp_path / "again.tflite")
    check(again, all_feeds, [model(x) for [x] in all_feeds])
    assert litert.op_names(again).count(FUSED) == is_fused


class Counter(tf.Module):
    def __init__(self):
        self.total = tf.Variable([1.0, 2.0])

    def add(self, x):
        before = self.total * 2
        return before + self.total.assign_add(x)


def test_variables_keep_their_order_and_one_signature_is_chosen(tmp_path):
    module, spec, file = Counter(), [tf.TensorSpec([2])], tmp_path / "model.tflite"
    signatures = {"add": tf.function(module.add, spec), "other": tf.function(lambda x: x * 3, spec)}
    tf.saved_model.save(module, str(tmp_path / "model"), signatures)
    with pytest.raises(Refused, match="runs one signature.*--signature add"):
        convert(tmp_path / "model", file, "--target=micro")
    all_feeds = [[floats(2, seed=seed)] for seed in range(3)]
    arena = for_micro(tmp_path / "model", file, "--signature=add")
    check(file, all_feeds, [[module.add(x)] for [x] in all_feeds], arena)


def test_a_refusal_names_the_cause_alone(tmp_path):
    with pytest.raises(Refused, match="cannot convert 1 node\n.*Where.*the data decides.*--target cpu"):
        check_function(tmp_path, lambda x: tf.exp(tf.boolean_mask(x, x > 0)) + 1, [floats(4)])


def branches(folder):
    """Each of four branches widens the input and narrows it again. The file widens them all first."""
    flat, x = Flat(), floats(64, 4)
    start, wide, narrow = flat.input(x), [], []
    for branch in range(4):
        wide.append(flat.tensor([64, 128]))
        flat.op("FULLY_CONNECTED", [start, floats(128, 4, seed=branch), -1], wide[-1:], "FullyConnected", 1, **RELU)
    for branch in range(4):
        narrow.append(flat.tensor([64, 2]))
        flat.op("FULLY_CONNECTED", [wide[branch], floats(2, 128, seed=branch), -1], narrow[-1:], "FullyConnected")
    flat.op("CONCATENATION", narrow, [flat.output([64, 8])], "Concatenation", axis=1)
    return flat.save(folder), [x]


def test_ops_are_ordered_for_the_smallest_arena(tmp_path):
    (old, feed), new = branches(tmp_path), tmp_path / "new.tflite"
    check(new, [feed], litert.invoke(old, [feed]), for_micro(old, new))
    one_wide_tensor = 64 * 128 * 4
    assert runtimes.micro_arena(old) > 4 * one_wide_tensor
    assert runtimes.micro_arena(new) < 1.25 * one_wide_tensor


@pytest.mark.parametrize("kind", ["int8", "dynamic", "float16"])
def test_files_from_tensorflow_get_what_micro_lacks(kind, tmp_path):
    def model(x):
        x = tf.nn.relu(tf.nn.conv2d(x, weights(3, 3, 8, 16) / 9, 1, "SAME"))
        return tf.nn.gelu(tf.tile(x, [1, 2, 1, 1])) if kind != "int8" else tf.nn.max_pool(x, 2, 2, "VALID")

    traced, feed = trace(model, [tf.TensorSpec([None, 6, 6, 8])]), [floats(1, 6, 6, 8)]
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = (lambda: [feed]) if kind == "int8" else None
    converter.target_spec.supported_types = [tf.float16] * (kind == "float16")
    old, new = tmp_path / "old.tflite", tmp_path / "new.tflite"
    old.write_bytes(converter.convert())
    [[got]] = runtimes.on_micro(new, [feed], for_micro(old, new))
    if kind == "int8":
        assert_same(got, runtimes.on_micro(old, [feed])[0][0])
        assert runtimes.micro_arena(new) <= runtimes.micro_arena(old)
    else:
        # The weights are those of the file, and each was rounded by up to 1/254 of the largest.
        np.testing.assert_allclose(got, model(*feed), atol=0.03)
        assert "DEQUANTIZE" not in litert.op_names(new)


PROGRAM = """
#include <cstdint>
#include <cstdio>
#include "3 small-nets.h"
#include "3 small-nets.h"

enum TfLiteStatus { kTfLiteOk = 0, kTfLiteError = 1 };

template <unsigned int room>
struct MicroMutableOpResolver {
  unsigned int count = 0;
  TfLiteStatus Add() { return ++count <= room ? kTfLiteOk : kTfLiteError; }
  TfLiteStatus AddConcatenation() { return Add(); }
  TfLiteStatus AddFullyConnected(int = 0) { return Add(); }
};

int main() {
  MicroMutableOpResolver<model_3_small_nets_op_count> resolver;
  MicroMutableOpResolver<1> too_small;
  if (!model_3_small_nets_add_ops(resolver) || resolver.count != 2 || model_3_small_nets_add_ops(too_small)) return 1;
  if (reinterpret_cast<std::uintptr_t>(model_3_small_nets_data) % 16 != 0) return 2;
  std::fwrite(model_3_small_nets_data, 1, model_3_small_nets_data_size, stdout);
  std::fprintf(stderr, "%lu", model_3_small_nets_arena_size);
}
"""


def test_the_array_compiles_and_runs(tmp_path):
    model, feed = branches(tmp_path)
    flat = Flat()
    flat.model = litert.read(model)
    flat.model.subgraphs[0].tensors[0].name = "x */\n#error \u202e??/\\"
    array = convert(flat.save(tmp_path), tmp_path / "3 small-nets.CPP")
    (tmp_path / "main.cc").write_text(PROGRAM)
    flags = ["-std=c++11", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run(["g++", *flags, "main.cc", array.name, "-o", "main"], cwd=tmp_path, check=True)
    done = subprocess.run([tmp_path / "main"], capture_output=True, check=True)
    (tmp_path / "array.tflite").write_bytes(done.stdout)
    check(tmp_path / "array.tflite", [feed], litert.invoke(model, [feed]), int(done.stderr))


def test_only_our_own_header_is_replaced(tmp_path):
    (model, _), array, header = branches(tmp_path), tmp_path / "net.cc", tmp_path / "net.h"
    header.write_text("int mine;")
    done = litemill("convert", model, "-o", array)
    assert done.returncode == 2 and "did not write this header" in done.stderr
    assert header.read_text() == "int mine;" and not array.exists()
    header.unlink()
    convert(model, array)
    assert "net_add_ops" in header.read_text()
    convert(model, array, "--target=cpu")
    assert "net_add_ops" not in header.read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.tflite", "net.cc", "net.h"]
