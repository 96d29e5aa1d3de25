"""Times a loop that fills a tensor list, in blocks and with the plain lowering, which copies the list on each step."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from measure import build, latencies

WIDTH = 256


def convert(litemill: Path, folder: Path, length: int | None, in_order: bool) -> Path:
    """A recurrence over rows. Writing where an input says, though that is in order too, rules out blocks."""

    def recur(rows: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
        states, state = tf.TensorArray(tf.float32, len(rows)), tf.zeros([WIDTH])
        for step in tf.range(len(rows)):
            state = tf.tanh(state + rows[step])
            states = states.write(step if in_order else places[step], state)
        return states.stack()

    specs = [tf.TensorSpec([length, WIDTH]), tf.TensorSpec([length], tf.int32)]
    tf.saved_model.save(tf.Module(), str(folder), tf.function(recur).get_concrete_function(*specs))
    subprocess.run([litemill, "convert", folder, "-o", folder / "model.tflite"], check=True, capture_output=True)
    return folder / "model.tflite"


def main() -> None:
    litemill = build()
    print("| Steps | Length | Blocks, µs a step | Plain, µs a step | Speed-up |\n|--:|---|--:|--:|--:|")
    for steps in (20, 200, 3200):
        for length in (steps, None):
            with tempfile.TemporaryDirectory() as scratch:
                files = [convert(litemill, Path(scratch, str(order)), length, order) for order in (True, False)]
                feed = {"rows": np.ones((steps, WIDTH), np.float32), "places": np.arange(steps, dtype=np.int32)}
                calls = [
                    partial(Interpreter(str(file), num_threads=1).get_signature_runner(), **feed) for file in files
                ]
                blocks, plain = (seconds / steps * 1e6 for seconds in latencies(calls, 7))
            print(f"| {steps} | {'fixed' if length else 'open'} | {blocks:.1f} | {plain:.1f} | {plain / blocks:.1f}× |")


if __name__ == "__main__":
    main()
