"""Sets `litemill run` beside LiteRT with XNNPACK, at equal threads.

It takes folders that each hold a SavedModel, `model`, and its inputs, `feed0.npz`. LiteRT runs what litemill converts.
First use is loading, preparing and one call; for litemill that is the whole process, from the SavedModel on.
Where a cell has two figures, litemill's comes first.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from measure import build

THREADS = [1, 2]
ROUNDS = 3
CALLS = 5


@dataclass
class Seconds:
    first_use: float
    call: float


def time_litemill(litemill: Path, case: Path, threads: int) -> Seconds:
    command = [str(litemill), "run", str(case / "model"), "--inputs", str(case / "feed0.npz"), f"--threads={threads}"]
    start = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    first_use = time.perf_counter() - start
    printed = subprocess.run([*command, f"--repeat={CALLS}"], capture_output=True, text=True, check=True).stdout
    return Seconds(first_use, float(printed.split()[-2]))


def time_litert(file: Path, case: Path, threads: int) -> Seconds:
    feed = dict(np.load(case / "feed0.npz"))
    marks = [time.perf_counter()]
    runner = Interpreter(str(file), num_threads=threads).get_signature_runner("serving_default")
    for _ in range(1 + CALLS):
        runner(**feed)
        marks.append(time.perf_counter())
    first_use, *calls = np.diff(marks)
    return Seconds(first_use, min(calls))


def compare(litemill: Path, file: Path, case: Path, threads: int) -> list[tuple[float, float]]:
    """The best times of both, for first use and for a call. They take turns, so that noise hits both alike."""
    rounds = [(time_litemill(litemill, case, threads), time_litert(file, case, threads)) for _ in range(ROUNDS)]
    ours, theirs = np.min([[astuple(seconds) for seconds in both] for both in rounds], axis=0)
    return list(zip(ours, theirs, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--litemill", type=Path, help="the binary to time; by default, a release build")
    options = parser.parse_args()
    litemill = options.litemill or build()
    titles = [f"{what} on {threads}, ms" for threads in THREADS for what in ["First use", "Call"]]
    print(f"| Model | {' | '.join(titles)} |\n|---|{'--:|' * len(titles)}")
    ratios = []
    for case in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "model.tflite")
            subprocess.run([litemill, "convert", case / "model", "-o", file], capture_output=True, check=True)
            pairs = [pair for threads in THREADS for pair in compare(litemill, file, case, threads)]
        ratios.append([ours / theirs for ours, theirs in pairs])
        cells = (f"{ours * 1000:.1f} / {theirs * 1000:.1f}" for ours, theirs in pairs)
        print(f"| {case.name} | {' | '.join(cells)} |", flush=True)
    means = (f"{statistics.geometric_mean(column):.2f}×" for column in zip(*ratios, strict=True))
    print(f"| Geometric mean of the ratios | {' | '.join(means)} |")


if __name__ == "__main__":
    main()
