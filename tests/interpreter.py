"""Runs .tflite files in whichever runtime this Python has. `runtimes.py` starts it, and sends it a line for each file.

A line has the model's path and the number of calls. Their inputs and outputs are .npz files beside the model. Each
file runs in a process of its own, since a kernel may abort.
"""

import importlib
import importlib.util
import json
import os
import signal
import sys
import traceback

import numpy as np

MODULES = ["tflite_micro.python.tflite_micro.runtime", "tflite_runtime.interpreter", "ai_edge_litert.interpreter"]
runtime = importlib.import_module(next(name for name in MODULES if importlib.util.find_spec(name.split(".")[0])))


def on_micro(path, feeds, outputs, arena):
    interpreter = runtime.Interpreter.from_file(path, arena_size=arena)
    interpreter.print_allocations()
    for feed in feeds:
        for index, value in enumerate(feed):
            interpreter.set_input(value, index)
        interpreter.invoke()
        yield [interpreter.get_output(index).copy() for index in range(outputs)]


def on_litert(path, feeds, xnnpack):
    kernels = runtime.OpResolverType.AUTO if xnnpack else runtime.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = runtime.Interpreter(path, num_threads=1, experimental_op_resolver_type=kernels)
    for feed in feeds:
        inputs = list(zip(interpreter.get_input_details(), feed, strict=True))
        changed = [(details, value) for details, value in inputs if tuple(details["shape"]) != value.shape]
        for details, value in changed:
            interpreter.resize_tensor_input(details["index"], value.shape)
        if changed or feed is feeds[0]:
            interpreter.allocate_tensors()
        for details, value in inputs:
            interpreter.set_tensor(details["index"], value)
        interpreter.invoke()
        yield [interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()]


def serve(path, calls, options):
    feeds = [list(np.load(f"{path}.in{call}.npz").values()) for call in range(calls)]
    run = on_micro if "micro" in runtime.__name__ else on_litert
    for call, results in enumerate(run(path, feeds, **options)):
        np.savez(f"{path}.out{call}.npz", *(y.astype("S") if y.dtype == object else y for y in results))


for line in sys.stdin:
    job = json.loads(line)
    if not os.fork():
        log = os.open(f"{job['path']}.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        os.dup2(log, 1)
        os.dup2(log, 2)
        signal.alarm(60)
        try:
            serve(**job)
        except Exception:
            traceback.print_exc(limit=0)
            os._exit(1)
        os._exit(0)
    print(os.wait()[1], flush=True)
