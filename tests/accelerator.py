"""Runs .tflite files on LiteRT's GPU accelerator, over software Vulkan, in a child process."""

import os
from pathlib import Path

import litert
import numpy as np
from ai_edge_litert.compiled_model import CompiledModel, GpuOptions, HardwareAccelerator, Options

DRIVERS = Path(__file__).parent.parent / ".vulkan/share/vulkan/icd.d"
DRIVER = os.environ.get("VK_DRIVER_FILES") or next(DRIVERS.glob("lvp_icd.*.json"), None)
_environment = None


def _run(path, call, half):
    global _environment
    os.environ.update(VK_DRIVER_FILES=str(DRIVER), LP_NUM_THREADS="1")
    options = Options(HardwareAccelerator.GPU | HardwareAccelerator.CPU, gpu_options=GpuOptions(enforce_f32=not half))
    model = CompiledModel.from_file(str(path), environment=_environment, options=options)
    _environment = model.environment
    (feed, want), signature = call, model.get_signature_by_index(0)
    inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
    for name, buffer in zip(signature["inputs"], inputs, strict=True):
        buffer.write(np.ascontiguousarray(feed[name]))
    model.run_by_index(0, inputs, outputs)
    got = {
        name: np.array(buffer.read(want[name].size, want[name].dtype.type)).reshape(want[name].shape)
        for name, buffer in zip(signature["outputs"], outputs, strict=True)
    }
    return got, model.is_fully_accelerated()


def run(path, feed, want, half=False):
    """The outputs, shaped as those of `want`, and whether the GPU ran every op. Its own default is `half`."""
    return litert.in_worker(_run, path, (feed, {name: np.asarray(y) for name, y in want.items()}), half)
