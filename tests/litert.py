"""Runs .tflite files in the stock LiteRT interpreter, in a child process, since a bad file can abort it."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

BUILTIN_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
TYPE_NAMES = {code: name for name, code in vars(schema.TensorType).items() if name.isupper()}
_worker = None


def _quiet():
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _load(path, xnnpack):
    kernels = OpResolverType.AUTO if xnnpack else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    return Interpreter(str(path), num_threads=1, experimental_op_resolver_type=kernels)


def _invoke(path, feeds, xnnpack):
    interpreter, results = _load(path, xnnpack), []
    for feed in feeds:
        inputs = [details["index"] for details in interpreter.get_input_details()]
        if not results:
            for index, value in zip(inputs, feed, strict=True):
                interpreter.resize_tensor_input(index, value.shape)
            interpreter.allocate_tensors()
        for index, value in zip(inputs, feed, strict=True):
            interpreter.set_tensor(index, value)
        interpreter.invoke()
        results.append([interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()])
    return results


def _run(path, calls, xnnpack):
    interpreter = _load(path, xnnpack)
    runners = {signature: interpreter.get_signature_runner(signature) for signature, _ in calls}
    results = []
    for signature, feed in calls:
        try:
            results.append(runners[signature](**feed))
        except (RuntimeError, ValueError) as error:
            shapes = [value.shape for value in feed.values()]
            raise AssertionError(f"LiteRT failed on {shapes} with xnnpack={xnnpack}: {error}") from None
    return results


def in_worker(task, path, calls, mode):
    global _worker
    _worker = _worker or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _quiet)
    try:
        return _worker.submit(task, path, calls, mode).result(timeout=120)
    except BrokenProcessPool:
        _worker = None
        raise AssertionError(f"LiteRT crashed in {task.__module__}.{task.__name__}(..., {mode})") from None


def run(path, calls, xnnpack=True):
    """The outputs of each (signature, feed), called in order on one interpreter."""
    return in_worker(_run, path, calls, xnnpack)


def invoke(path, feeds, xnnpack=True):
    """The same for the first subgraph, with inputs and outputs as lists. All feeds have the same shapes."""
    return in_worker(_invoke, path, feeds, xnnpack)


def read(path):
    return schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)


def op_names(path):
    """The builtins of the first subgraph, in order."""
    model = read(path)
    return [BUILTIN_NAMES[model.operatorCodes[op.opcodeIndex].builtinCode] for op in model.subgraphs[0].operators]
