"""Holds litemill against LiteRT on each .tflite file in $LITEMILL_CORPUS that LiteRT runs.

text        the file gives the same bits after a trip through MLIR text
optimized   it gives the same outputs after optimizing: the same integers, and floats within the tests' tolerance
run         `litemill run` agrees with LiteRT's own kernels or with XNNPACK's; the error shown is the smaller
"""

import argparse
import os
import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import command
import litert
import numpy as np

Array = np.typing.NDArray[Any]
# For floats, as a share of the largest element. For integers, in steps.
ALLOWED = {"text": (0.0, 0), "optimized": (1e-5, 0), "run": (1e-4, 1)}


def litemill(*arguments: object) -> None:
    error = command.litemill(*arguments)
    assert not error, error


def draw(tensor: Any, random: np.random.Generator) -> Array:
    shape, name = tuple(tensor.shape if tensor.shape is not None else ()), litert.TYPE_NAMES[tensor.type].lower()
    if name == "string":
        return random.choice([b"a", b"bc", b"def"], shape)
    if "float" in name:
        return np.asarray(random.uniform(0.1, 2, shape), name)
    if tensor.quantization and tensor.quantization.scale is not None:
        return np.asarray(random.integers(np.iinfo(name).min, np.iinfo(name).max, shape), name)
    return np.asarray(random.integers(0, 2, shape), name)


def distance(found: list[Array], wanted: list[Array]) -> tuple[float, int]:
    """The largest error among the floats, and among the integers."""
    share, steps = 0.0, 0
    for x, y in zip(found, wanted, strict=True):
        assert x.shape == y.shape, f"the shape is {x.shape}, not {y.shape}"
        if y.dtype.kind == "f":
            known = np.isfinite(y)
            assert np.array_equal(x[~known], y[~known], equal_nan=True) and np.isfinite(x[known]).all(), "NaN differs"
            share = max(share, np.abs(x[known] - y[known]).max(initial=0) / np.abs(y[known]).max(initial=1e-30))
        elif y.dtype.kind in "biu":
            steps = max(steps, np.abs(x.astype(np.int64) - y).max(initial=0))
        else:
            assert x.tolist() == y.tolist(), "the strings differ"
    return float(share), int(steps)


def check(
    suite: str, model: Path, feeds: list[list[Array]], wanted: dict[bool, Any], folder: Path
) -> tuple[float, int]:
    file = folder / "model.tflite"
    if suite == "run":
        np.savez(folder / "feed.npz", *feeds[0])
        litemill("run", model, "--inputs", folder / "feed.npz", "-o", folder / "out.npz")
        found = list(np.load(folder / "out.npz").values())
        return min(distance(found, calls[0]) for calls in wanted.values())
    if suite == "text":
        litemill("convert", model, "-o", folder / "model.mlir", "--dialect", "tfl")
    litemill("convert", folder / "model.mlir" if suite == "text" else model, "-o", file)
    pairs = (zip(litert.invoke(file, feeds, xnnpack), calls, strict=True) for xnnpack, calls in wanted.items())
    shares, steps = zip(*(distance(*pair) for calls in pairs for pair in calls), strict=True)
    return max(shares), max(steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", help="take only the files whose names match")
    pattern, counts = parser.parse_args().pattern, Counter[str]()
    for model in sorted(Path(os.environ["LITEMILL_CORPUS"]).glob("**/*.tflite")):
        if not re.search(pattern, model.stem):
            continue
        graph, random, wanted = litert.read(model).subgraphs[0], np.random.default_rng(0), {}
        inputs = [] if graph.inputs is None else graph.inputs
        feeds = [[draw(graph.tensors[index], random) for index in inputs] for _ in range(2)]
        for xnnpack in (True, False):
            try:
                wanted[xnnpack] = litert.invoke(model, feeds, xnnpack)
            except (AssertionError, RuntimeError, ValueError):
                continue
        counts["run by LiteRT" if wanted else "not run by LiteRT"] += 1
        for suite, allowed in ALLOWED.items() if wanted else ():
            try:
                with tempfile.TemporaryDirectory() as folder:
                    share, steps = check(suite, model, feeds, wanted, Path(folder))
                assert share <= allowed[0] and steps <= allowed[1], f"off by {share:.1e} and {steps} steps"
                counts[f"{suite}: passed"] += 1
            except (AssertionError, RuntimeError, ValueError) as error:
                counts[f"{suite}: failed"] += 1
                print(f"{suite} {model.stem}: {str(error).replace(str(model), '')[:300]}")
    print(dict(sorted(counts.items())))


if __name__ == "__main__":
    main()
