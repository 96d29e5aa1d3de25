"""Sets litemill beside Google's converters, and beside copying the weights. It needs GNU time.

With no arguments it builds a few Keras applications, with random weights. Otherwise it takes SavedModel folders,
or StableHLO text, for which it needs the package litert-converter.
Where a slash parts two figures, litemill's comes first.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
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
LITERT_CONVERTER = """
import pathlib, sys, time
from litert_converter import converter_api_ext as api
from litert_converter.mlir import ir, passmanager
start = time.perf_counter()
with ir.Context() as context, ir.Location.unknown():
    api.prepare_mlir_context(context)
    context.allow_unregistered_dialects = True
    module = ir.Module.parse(pathlib.Path(sys.argv[1]).read_text())
    api.run_convert_to_tfl_passes(module, passmanager.PassManager(), api.ConvertToTFLConfig())
    api.export_flatbuffer_to_file(module.operation, sys.argv[2])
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


def prepare(file: Path) -> Callable[[], object]:
    """A call on one thread with ones: a batch of one, and any other open size taken for the length of a sequence."""
    interpreter = Interpreter(str(file), num_threads=1)
    feed = {
        details["index"]: np.ones(
            [n if n >= 0 else SEQUENCE_LENGTH if axis else 1 for axis, n in sizes], details["dtype"]
        )
        for details in interpreter.get_input_details()
        for sizes in [enumerate(details["shape_signature"])]
    }
    for index, array in feed.items():
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()

    def call() -> None:
        for index, array in feed.items():
            interpreter.set_tensor(index, array)
        interpreter.invoke()

    return call


def main() -> None:
    litemill = build()
    print("| Model | MB | `cp`, s | Unverified, s | Verified, s | Google, s | Speed-ups | Peak MB | Latency, ms |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    speedups = []
    with tempfile.TemporaryDirectory() as folder:
        copied, our_file, their_file = (Path(folder, name) for name in ["copy", "ours.tflite", "theirs.tflite"])
        for model in [*map(Path, sys.argv[1:])] or [export(name, Path(folder)) for name in APPLICATIONS]:
            weights = max([*model.glob("variables/*")] or [model], key=lambda file: file.stat().st_size)
            copy = run(["cp", "--reflink=never", weights, copied], copied, 5)
            command = [litemill, "convert", model, "-o", our_file]
            ours, verified = (run(command + flags, our_file, 5) for flags in [["--no-verify"], []])
            peer = TENSORFLOW if model.is_dir() else LITERT_CONVERTER
            theirs = run([sys.executable, "-c", peer, model, their_file], their_file, 1)
            their_seconds = float(theirs.printed.split()[-1])
            speedups.append([their_seconds / own.seconds for own in (ours, verified)])
            our_latency, their_latency = latencies([prepare(our_file), prepare(their_file)])
            print(
                f"| {model.parent.name if model.stem == 'model' else model.stem} | {our_file.stat().st_size / 1e6:.0f} "
                f"| {copy.seconds:.3f} | {ours.seconds:.3f} | {verified.seconds:.3f} | {their_seconds:.2f} "
                f"| {speedups[-1][0]:.0f}×, {speedups[-1][1]:.0f}× "
                f"| {ours.peak_megabytes:.0f} / {theirs.peak_megabytes:.0f} "
                f"| {our_latency * 1000:.1f} / {their_latency * 1000:.1f} |",
                flush=True,
            )
    means = (statistics.geometric_mean(column) for column in zip(*speedups, strict=True))
    print("\nGeometric means of the speed-ups: {:.0f}× unverified, {:.0f}× verified".format(*means))


if __name__ == "__main__":
    main()
