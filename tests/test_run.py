"""How `litemill run` takes and gives arrays."""

import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf
from oracle import litemill

MODEL = """func.func @main(%a: tensor<?x3xf32>, %b: tensor<i32>, %c: tensor<2xbf16>, %d: tensor<2x!tf_type.string>)
    -> (tensor<?x3xf32>, tensor<i32>, tensor<2xbf16>, tensor<2x!tf_type.string>)
    attributes {mill.inputs = ["a", "b", "c", "d"], mill.outputs = ["w", "x", "y", "z/é"]} {
  return %a, %b, %c, %d : tensor<?x3xf32>, tensor<i32>, tensor<2xbf16>, tensor<2x!tf_type.string>
}"""
FEED = {
    "a": np.float32([[1, 2, 3], [4, 5, 6]]),
    "b": np.int32(7),
    "c": np.float32([1.5, -2]),
    "d": np.array([b"ab", b""]),
}


@pytest.fixture
def run(tmp_path):
    (tmp_path / "model.mlir").write_text(MODEL)
    return lambda out="out.npz": litemill("run", "model.mlir", "--inputs", "feed.npz", "-o", out, cwd=tmp_path)


@pytest.mark.parametrize(
    "save",
    [
        lambda file: np.savez(file, **dict(reversed(FEED.items()))),
        lambda file: np.savez(file, *FEED.values()),
        lambda file: np.savez_compressed(file, **FEED),
        lambda file: np.savez(file, **FEED | {"a": np.asfortranarray(FEED["a"], "float64"), "b": 7, "d": ["ab", ""]}),
        lambda file: np.savez(file, **FEED | {"c": FEED["c"].astype(ml_dtypes.bfloat16)}),
    ],
)
def test_arrays_as_people_save_them(save, run, tmp_path):
    save(tmp_path / "feed.npz")
    assert run().stdout.splitlines()[:2] == ["w: float32[2, 3] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]", "x: int32[] = [7]"]
    results = np.load(tmp_path / "out.npz")
    assert list(results) == ["w", "x", "y", "z/é"]
    for got, want in zip(results.values(), FEED.values(), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"a": np.zeros((2, 4))},
            "takes (a: float32[?, 3], b: int32[], c: bfloat16[2], d: string[2]), but the arrays are (a: float64[2, 4]",
        ),
        ({"b": 2**40}, "b: int64[]"),
        ({"b": 1.5}, "b: float64[]"),
        ({"e": 1}, "e: int64[]"),
        ({"a": FEED["a"].astype(">f4")}, "the array 'a': it is big-endian"),
        ({"a": np.array([None])}, "the array 'a'"),
    ],
)
def test_arrays_that_do_not_fit_are_named(change, message, run, tmp_path):
    np.savez(tmp_path / "feed.npz", **FEED | change)
    done = run()
    assert done.returncode == 1 and done.stderr.startswith("error: feed.npz: ") and message in done.stderr
    assert not (tmp_path / "out.npz").exists()


def test_a_feed_is_neither_replaced_nor_read_when_cut_short(run, tmp_path):
    np.savez(tmp_path / "feed.npz", **FEED)
    whole = (tmp_path / "feed.npz").read_bytes()
    assert run("feed.npz").returncode == 2 and (tmp_path / "feed.npz").read_bytes() == whole
    (tmp_path / "feed.npz").write_bytes(whole[:300])
    assert "feed.npz: this is not an .npz file" in run().stderr


def test_a_series_of_calls_keeps_state_and_the_models_own_names(tmp_path):
    module = tf.Module()
    module.total = tf.Variable(0.0)
    add = tf.function(lambda x: module.total.assign_add(tf.reduce_sum(x)), input_signature=[tf.TensorSpec([None])])
    tf.saved_model.save(module, str(tmp_path / "model"), signatures=add)
    np.savez(tmp_path / "a.npz", x=[1.0, 2.0])
    np.savez(tmp_path / "b.npz", x=[10.0])
    done = litemill(
        "run", "model", "--inputs=a.npz", "-o", "first.npz", "--inputs=b.npz", "-o", "second.npz", cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert [np.load(tmp_path / name)["output_0"] for name in ("first.npz", "second.npz")] == [3, 13]
