"""Parsing and printing MLIR text, beside MLIR's own parser and printer in jaxlib.

Parsing includes the checks of structure on our side, and those of each op too on MLIR's.
Ours prints to the null device, and MLIR to a string.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from jax._src.interpreters.mlir import make_ir_context
from jaxlib.mlir import ir
from measure import build

OPS = 200_000
WEIGHT_BYTES = 40 << 20
MATRIX, VECTOR = "tensor<16x16xf32>", "tensor<16xf32>"
PRODUCT = f"({MATRIX}, {MATRIX}) -> {MATRIX}"


def layers(count: int, name: str) -> Iterator[str]:
    """A function of `count` ops: dense layers, each with a bias and an activation."""
    yield f"func.func @{name}(%x0: {MATRIX}, %w: {MATRIX}) -> {MATRIX} {{"
    for i in range(count // 8):
        yield f"%c{i} = stablehlo.constant dense<{i}.5> : {VECTOR}"
        yield f"%b{i} = stablehlo.broadcast_in_dim %c{i}, dims = [1] : ({VECTOR}) -> {MATRIX}"
        yield f"%t{i} = stablehlo.transpose %w, dims = [1, 0] : ({MATRIX}) -> {MATRIX}"
        yield f"%d{i} = stablehlo.dot_general %x{i}, %t{i}, contracting_dims = [1] x [0] : {PRODUCT}"
        yield f"%s{i} = stablehlo.add %d{i}, %b{i} : {MATRIX}"
        yield f"%h{i} = stablehlo.tanh %s{i} : {MATRIX}"
        yield f"%m{i} = stablehlo.multiply %h{i}, %s{i} : {MATRIX}"
        yield f"%x{i + 1} = stablehlo.maximum %m{i}, %x{i} : {MATRIX}"
    yield f"return %x{count // 8} : {MATRIX}\n}}"


def ops(functions: int = 1, generic: bool = False, located: bool = False) -> str:
    """The module as MLIR prints it."""
    lines = [line for number in range(functions) for line in layers(OPS // functions, f"f{number}")]
    if located:
        lines = [f'{line} loc("model/layer_{i}")' if line[0] == "%" else line for i, line in enumerate(lines)]
    module = ir.Module.parse("\n".join(lines), make_ir_context())
    return str(module.operation.get_asm(print_generic_op_form=generic, enable_debug_info=located))


def weights(spell: Callable[[np.ndarray], str]) -> str:
    rng, lines, size = np.random.default_rng(0), [], 0
    while size < WEIGHT_BYTES:
        elements = spell(rng.standard_normal((512, 512), np.float32))
        lines.append(f"%{size} = stablehlo.constant dense<{elements}> : tensor<512x512xf32>")
        size += len(elements)
    return "\n".join(["func.func @main() {", *lines, "return\n}"])


def decimal(matrix: np.ndarray) -> str:
    return "[" + ", ".join("[" + ", ".join(f"{x:.6e}" for x in row) + "]" for row in matrix.tolist()) + "]"


CASES: dict[str, Callable[[], str]] = {
    "short": ops,
    "generic": lambda: ops(generic=True),
    "short, locations": lambda: ops(located=True),
    "generic, locations": lambda: ops(generic=True, located=True),
    "short, 25,000 functions": lambda: ops(functions=25_000),
    "generic, 25,000 functions": lambda: ops(functions=25_000, generic=True),
    "weights, hexadecimal": lambda: weights(lambda matrix: f'"0x{matrix.tobytes().hex().upper()}"'),
    "weights, decimal": lambda: weights(decimal),
}


def ours(binary: Path, file: Path, generic: bool) -> tuple[float, float]:
    command = [str(binary), "opt", str(file), "--timing", "--no-verify", *(["--generic"] if generic else [])]
    log = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True).stderr
    seconds = {line.split()[0]: float(line.split()[1]) for line in log.splitlines()}
    return seconds["parse"] + seconds.get("verify", 0), seconds["print"]


def theirs(text: str, generic: bool, located: bool) -> tuple[float, float]:
    context, start = make_ir_context(), time.perf_counter()
    module = ir.Module.parse(text, context)
    parsed = time.perf_counter()
    module.operation.get_asm(print_generic_op_form=generic, enable_debug_info=located, assume_verified=True)
    return parsed - start, time.perf_counter() - parsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="a build to time in place of the release build")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    binary = options.binary or build()
    print("| Module | MB | Parse | MLIR's | Faster | Print | MLIR's | Faster |\n|---|" + "--:|" * 7)
    with tempfile.TemporaryDirectory() as folder:
        for name, make in CASES.items():
            text, file, generic = make(), Path(folder) / "module.mlir", "generic" in name
            file.write_text(text)
            rounds = [
                (ours(binary, file, generic), theirs(text, generic, "locations" in name)) for _ in range(options.rounds)
            ]
            cells = (f"{a:.3f} s | {b:.3f} s | {b / a:.1f}×" for a, b in np.min(rounds, axis=0).T)
            print(f"| {name} | {len(text) / 1e6:.0f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
