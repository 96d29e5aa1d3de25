"""Sets litemill beside TensorFlow's converter, and beside copying the weights. It needs GNU time.

With no arguments it builds a few Keras applications, with random weights. Otherwise it takes SavedModel folders.
Where a cell has two figures, litemill's comes first.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from measure import build, latencies

APPLICATIONS = ["MobileNetV2", "EfficientNetB0", "ResNet50", "ConvNeXtTiny"]
SEQUENCE_LENGTH = 128

# It prints its own time, so that importing TensorFlow does not count against it.
TENSORFLOW = """
import pathlib, sys, time, tensorflow as tf
start = time.perf_counter()
pathlib.Path(sys.argv[2]).write_bytes(tf.lite.TFLiteConverter.from_saved_model(sys.argv[1]).convert())
print(time.perf_counter() - start)
"""


@dataclass
class Run:
    seconds: float
    peak_megabytes: float
    printed: str


def run(command: list[Any], output: Path, repeats: int) -> Run:
    """Times a command that writes `output`, which is removed before each run."""
    times = []
    for _ in range(repeats):
        output.unlink(missing_ok=True)
        start = time.perf_counter()
        done = subprocess.run(["time", "--format=%M", *command], capture_output=True, text=True, check=True)
        times.append(time.perf_counter() - start)
    return Run(statistics.median(times), int(done.stderr.split()[-1]) / 1000, done.stdout)


def export(application: str, scratch: Path) -> Path:
    import keras

    getattr(keras.applications, application)(weights=None).export(str(scratch / application), verbose=False)
    return scratch / application


def feed_for(file: Path) -> dict[str, Any]:
    """Ones, with a batch of one and any other open size taken for the length of a sequence."""
    inputs = Interpreter(str(file)).get_signature_runner("serving_default").get_input_details()
    return {
        name: np.ones([n if n >= 0 else SEQUENCE_LENGTH if axis else 1 for axis, n in sizes], details["dtype"])
        for name, details in inputs.items()
        for sizes in [enumerate(details["shape_signature"])]
    }


def main() -> None:
    litemill = build()
    print("| Model | MB | `cp`, s | litemill, s | TensorFlow, s | Speed-up | Peak MB | Latency, ms |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    speedups = []
    with tempfile.TemporaryDirectory() as folder:
        copied, our_file, their_file = (Path(folder, name) for name in ["copy", "ours.tflite", "theirs.tflite"])
        for model in [*map(Path, sys.argv[1:])] or [export(name, Path(folder)) for name in APPLICATIONS]:
            weights = max(model.glob("variables/*"), key=lambda file: file.stat().st_size)
            copy = run(["cp", "--reflink=never", weights, copied], copied, 5)
            ours = run([litemill, "convert", model, "-o", our_file], our_file, 5)
            theirs = run([sys.executable, "-c", TENSORFLOW, model, their_file], their_file, 1)
            their_seconds = float(theirs.printed.split()[-1])
            speedups.append(their_seconds / ours.seconds)
            our_latency, their_latency = latencies([our_file, their_file], feed_for(our_file))
            print(
                f"| {model.parent.name if model.name == 'model' else model.name} | {our_file.stat().st_size / 1e6:.0f} "
                f"| {copy.seconds:.3f} | {ours.seconds:.3f} | {their_seconds:.1f} | {speedups[-1]:.0f}× "
                f"| {ours.peak_megabytes:.0f} / {theirs.peak_megabytes:.0f} "
                f"| {our_latency * 1000:.1f} / {their_latency * 1000:.1f} |",
                flush=True,
            )
    print(f"\nGeometric mean of the speed-ups: {statistics.geometric_mean(speedups):.0f}×")


if __name__ == "__main__":
    main()
