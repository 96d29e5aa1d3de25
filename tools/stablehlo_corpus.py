"""Holds litemill against the test files of StableHLO and LiteRT, which are unpacked in $LITEMILL_CORPUS.

run         `litemill run` passes the checks of each program
litert      each program in float32, int32 and bool gives its expected result in LiteRT, with its inputs as arguments
quantized   each uniform-quantized function agrees in LiteRT with `litemill run`, within one step
"""

import argparse
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import litert
import numpy as np
from command import litemill
from jax._src.interpreters.mlir import make_ir_context
from jaxlib.mlir import ir

Array = np.typing.NDArray[Any]
# How it went, and why if not well.
Verdict = tuple[str, str]


def run(text: str, folder: Path) -> Verdict:
    if "check." not in text or "interpreter.run_parallel" in text:
        return "skipped", ""
    (folder / "model.mlir").write_text(text)
    error = litemill("run", folder / "model.mlir")
    return ("failed" if error else "passed"), error


def constants(module: ir.Module, name: str) -> list[Array]:
    """What a function returns that only returns constants."""
    bodies = [op.regions[0].blocks[0] for op in module.body if ir.StringAttr(op.attributes["sym_name"]).value == name]
    values = [ir.DenseElementsAttr(x.owner.attributes["value"]) for body in bodies for x in list(body)[-1].operands]
    return [np.array(value).reshape(ir.ShapedType(value.type).shape) for value in values]


def with_arguments(text: str) -> str:
    """The program, with the results of its call to @inputs as arguments."""
    call = re.search(r"call @inputs\(\) : \(\) -> \(?(.*?)\)?\n", text)
    if not call:
        return text
    types = call[1]
    names = ", ".join(f"%input{i}" for i in range(len(types.split(", "))))
    arguments = ", ".join(f"{name}: {ty}" for name, ty in zip(names.split(", "), types.split(", "), strict=True))
    given = f"func.func private @given({arguments}) -> ({types}) {{ return {names} : {types} }}\n"
    text = text.replace(call[0], f"call @given({names}) : ({types}) -> ({types})\n")
    return text.replace("func.func public @main()", f"{given}func.func public @main({arguments})")


def in_litert(folder: Path, inputs: list[Array], agrees: Callable[[list[Array]], bool]) -> Verdict:
    file = folder / "model.tflite"
    if error := litemill("convert", folder / "model.mlir", "-o", file):
        return "refused", error
    for xnnpack in (True, False):
        try:
            [outputs] = litert.run(
                file, [("serving_default", {f"input_{i}": x for i, x in enumerate(inputs)})], xnnpack
            )
        except (AssertionError, RuntimeError, ValueError) as error:
            return "unrunnable", str(error)
        if not agrees([outputs[f"output_{i}"] for i in range(len(outputs))]):
            return "wrong", f"{xnnpack=}"
    return "passed", ""


def is_close(found: Array, wanted: Array) -> bool:
    if (found.shape, found.dtype) != (wanted.shape, wanted.dtype) or wanted.dtype.kind != "f":
        return found.dtype == wanted.dtype and np.array_equal(found, wanted)
    largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    return np.allclose(found, wanted, rtol=0, atol=1e-4 * largest, equal_nan=True)


def convert(text: str, folder: Path) -> Verdict:
    ends = "".join(re.findall(r"func.func private @(?:inputs|expected)\(.*", text))
    if "@expected" not in ends or set(re.findall(r"tensor<(?:\d+x)*([^>]+)", ends)) - {"f32", "i32", "i1"}:
        return "skipped", ""
    with make_ir_context():
        module = ir.Module.parse(re.sub(r".*@check\..*", "", text))
        inputs, wanted = constants(module, "inputs"), constants(module, "expected")
    (folder / "model.mlir").write_text(with_arguments(text))
    return in_litert(folder, inputs, lambda found: len(found) == len(wanted) and all(map(is_close, found, wanted)))


def quantized(text: str, folder: Path) -> Verdict:
    model, file, feed, results = (folder / name for name in ["model.mlir", "model.tflite", "feed.npz", "out.npz"])
    model.write_text(re.sub(r"func.func @\w+", "func.func @main", text))
    if error := litemill("convert", model, "-o", file):
        return "refused", error
    random, graph = np.random.default_rng(0), litert.read(file).subgraphs[0]

    def draw(tensor: Any) -> Array:
        shape, dtype = tuple(tensor.shape), np.dtype(litert.TYPE_NAMES[tensor.type].lower())
        if tensor.quantization:
            limits, middle = np.iinfo(dtype), tensor.quantization.zeroPoint[0]
            return np.asarray(np.clip(random.integers(-6, 7, shape) + middle, limits.min, limits.max), dtype)
        if "dynamic_reshape" in text and dtype.kind == "i":
            return np.array([*[1] * (shape[0] - 1), np.prod(graph.tensors[graph.inputs[0]].shape)], dtype)
        return np.asarray(
            random.standard_normal(shape) * 5 if dtype.kind == "f" else random.integers(0, 2, shape), dtype
        )

    inputs = [draw(graph.tensors[index]) for index in graph.inputs]
    np.savez(feed, *inputs)
    if error := litemill("run", model, "--inputs", feed, "-o", results):
        return "failed", error

    def agrees(found: Array, wanted: Array) -> bool:
        return (
            is_close(found, wanted) if wanted.dtype.kind == "f" else bool(np.all(abs(found.astype(int) - wanted) <= 1))
        )

    wanted = list(np.load(results).values())
    return in_litert(folder, inputs, lambda found: all(map(agrees, found, wanted)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    suites = {
        "run": (run, ["stablehlo/testdata/**/*.mlir", "stablehlo/interpret/**/*.mlir"]),
        "litert": (convert, ["stablehlo/testdata/*.mlir"]),
        "quantized": (quantized, ["mlir/hlo2tfl/uniform-quantized-stablehlo-to-tfl.mlir"]),
    }
    parser.add_argument("suite", choices=suites)
    parser.add_argument("pattern", nargs="?", default="", help="take only the programs whose names match")
    options = parser.parse_args()
    (check, patterns), corpus = suites[options.suite], Path(os.environ["LITEMILL_CORPUS"])
    for pattern in patterns:
        counts: Counter[str] = Counter()
        for path in sorted(corpus.glob(pattern)):
            separator = r"\n(?=func.func)" if check is quantized else r"\n// -----\n"
            parts = [part for part in re.split(separator, path.read_text()) if "func.func" in part]
            for part in parts:
                name = path.stem + (re.findall(r"func.func\D*?(@\w+)", part)[0] if len(parts) > 1 else "")
                if re.search(options.pattern, name):
                    with tempfile.TemporaryDirectory() as folder:
                        verdict, reason = check(part, Path(folder))
                    counts[verdict] += 1
                    if reason:
                        print(f"{verdict} {name}: {reason.replace(f'error: {folder}/model.mlir: ', '')[:200]}")
        print(pattern, dict(counts))


if __name__ == "__main__":
    main()
