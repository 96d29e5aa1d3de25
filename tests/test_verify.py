"""What verification says about models that are hard to compare, and the command `verify`."""

import numpy as np
import pytest
import tensorflow as tf
from oracle import convert, litemill

WEIGHTS = np.random.default_rng(0).standard_normal((4, 4)).astype("float32")
ROWS = tf.TensorSpec([None, 4], name="x")


def save(folder, function, *specs):
    traced = tf.function(lambda *xs: {"y": function(*xs)}, input_signature=specs or [ROWS], autograph=False)
    tf.saved_model.save(tf.Module(), str(folder), signatures=traced)
    return folder


def summary(folder, function, *specs, flags=()):
    done = litemill("convert", save(folder / "model", function, *specs), "-o", folder / "model.tflite", *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout


def tied(x):
    """The two columns are equal but for rounding, and folding the scale into the weights rounds another way."""
    return tf.argmax(tf.stack([(x @ WEIGHTS) * 0.3, x @ (WEIGHTS * np.float32(0.3))], -1), -1)


def three_halvings(x):
    small = tf.nn.max_pool2d(x, 8, 8, "VALID")
    return x + tf.repeat(tf.repeat(small, 8, 1), 8, 2)


@pytest.mark.parametrize(
    ("function", "specs", "expected"),
    [
        (tf.nn.softmax, [tf.TensorSpec([2, 4])], "verified in 1 call,"),
        (tf.nn.softmax, [], "verified in 2 calls,"),
        (lambda x: tf.math.log(x) @ WEIGHTS, [], "verified in 2 calls,"),
        (lambda x: x + tf.random.normal(tf.shape(x)), [], "verified in 2 calls,"),
        (lambda i: tf.gather(WEIGHTS[:3], i), [tf.TensorSpec([None, None], "int64")], "verified in 2 calls,"),
        (lambda a, b: a // b, [tf.TensorSpec([9, 9], "int32")] * 2, "verified in 1 call,"),
        (three_halvings, [tf.TensorSpec([None, None, None, 1])], "verified in 2 calls,"),
        (lambda x: tf.exp(tf.cast(x, "float16") * 0.37) / 3, [], "verified in 2 calls,"),
        (tied, [tf.TensorSpec([50, 4])], "not verified: rounding alone changes the output 'y'"),
        (lambda x: x @ x, [tf.TensorSpec([5000, 5000])], "not verified: it would take more than the budget"),
        (lambda x: tf.while_loop(lambda x: x == x, lambda x: [x + 1], [x])[0], [tf.TensorSpec([], "int32")], "budget"),
        (lambda x: tf.reshape(x, [7, 11]), [tf.TensorSpec([None])], "not verified: the source stops on every input"),
        (lambda x: tf.sqrt(-1 - x * x), [], "not verified: the source gives only NaN"),
    ],
)
def test_the_summary_says_whether_and_why_not(function, specs, expected, tmp_path):
    assert expected in summary(tmp_path, function, *specs)


def test_it_can_be_skipped(tmp_path):
    assert "not verified: --no-verify" in summary(tmp_path, tf.nn.softmax, flags=["--no-verify"])


def layer(x, scale=1.0):
    return tf.tanh(tf.multiply(tf.sin(x @ WEIGHTS), scale, name="scale"))


def test_two_models_in_any_formats(tmp_path):
    model = save(tmp_path / "model", layer)
    theirs = tmp_path / "theirs.tflite"
    theirs.write_bytes(tf.lite.TFLiteConverter.from_saved_model(str(model)).convert())
    for pair in [(model, theirs), (theirs, convert(model, tmp_path / "model.mlirbc"))]:
        assert litemill("verify", *pair).stdout.startswith("verified in 2 calls")

    other = save(tmp_path / "other", lambda x: layer(x, 1.01))
    done = litemill("verify", other, theirs)
    assert done.returncode == 1 and "the first to diverge is node 'scale'" in done.stderr.replace(
        "PartitionedCall/", ""
    )
    assert litemill("verify", other, theirs, "--tolerance", 0.02).returncode == 0
    np.savez(tmp_path / "zeros.npz", x=np.zeros((3, 4)))
    assert litemill("verify", other, theirs, "--inputs", tmp_path / "zeros.npz").returncode == 0

    done = litemill("verify", model, save(tmp_path / "wider", lambda x: tf.concat([layer(x), x], 1)))
    assert done.returncode == 1 and "'y' is float32[2, 8], not float32[2, 4]" in done.stderr


def test_a_model_against_what_its_framework_gave(tmp_path):
    file, want = convert(save(tmp_path / "model", layer), tmp_path / "model.tflite"), layer(WEIGHTS).numpy()
    np.savez(tmp_path / "feed.npz", x=WEIGHTS)

    def verify(**outputs):
        np.savez(tmp_path / "want.npz", **outputs)
        return litemill("verify", file, "--inputs", tmp_path / "feed.npz", "--expect", tmp_path / "want.npz")

    assert verify(y=want).stdout.startswith("verified in 1 call")
    assert verify(arr_0=want.astype("float64")).returncode == 0
    assert "there is no array for 'y'" in verify(z=want).stderr
    for wrong in [want[2, 1] + 0.01, np.nan, np.inf]:
        changed = want.copy()
        changed[2, 1] = wrong
        done = verify(y=changed)
        assert done.returncode == 1 and "at [2, 1]" in done.stderr
    assert litemill("verify", file).returncode == 2
