"""What the benchmarks share: the release binary, and ways to time a command and a model."""

import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ai_edge_litert.interpreter import Interpreter

ROOT = Path(__file__).parent.parent


def build() -> Path:
    subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=ROOT, check=True)
    return ROOT / "target/release/litemill"


def latencies(files: Sequence[Path], feed: dict[str, Any], rounds: int = 15) -> list[float]:
    """The median seconds of a call to each file, on one thread. They take turns, so that noise hits all alike."""
    runners = [Interpreter(str(file), num_threads=1).get_signature_runner("serving_default") for file in files]
    times: list[list[float]] = [[] for _ in files]
    for _ in range(rounds):
        for runner, own in zip(runners, times, strict=True):
            start = time.perf_counter()
            runner(**feed)
            own.append(time.perf_counter() - start)
    return [statistics.median(own[1:]) for own in times]
