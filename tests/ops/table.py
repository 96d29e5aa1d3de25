"""The notation of the op tables.

A case is a function and its inputs. An input's shape is a string of sizes, in which a letter is a size that varies:
`f("b 3")` is a float32 matrix with any number of rows.
"""

import inspect
import traceback
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tensorflow as tf

R = tf.raw_ops
CASES = {}

# What the letters stand for, from one feed to the next. In the last, the tensors are empty.
SIZES = [
    {"b": 2, "n": 5, "m": 3, "h": 7, "w": 6},
    {"b": 3, "n": 4, "m": 6, "h": 10, "w": 9},
    {"b": 1, "n": 1, "m": 1, "h": 5, "w": 5},
    {"b": 0, "n": 0, "m": 2, "h": 6, "w": 5},
]

FLOATS = ["float32", "float16", "float64"]
SIGNED = ["int8", "int16", "int32", "int64"]
INTEGERS = [*SIGNED, "uint8", "uint16", "uint32"]
NUMBERS = FLOATS + INTEGERS
EVERY_TYPE = [*NUMBERS, "uint64", "bool", "complex64"]


@dataclass
class Input:
    sizes: str
    dtype: str
    draw: object

    def to(self, dtype):
        return replace(self, dtype=dtype)

    def make(self, rng, letters):
        shape = [letters.get(size) if size.isalpha() else int(size) for size in self.sizes.split()]
        return np.asarray(self.draw(rng, shape)).astype(self.dtype)

    def spec(self):
        shape = [None if size.isalpha() else int(size) for size in self.sizes.split()]
        return tf.TensorSpec(shape, tf.string if self.dtype == "S" else self.dtype)


def f(sizes="", low=-3, high=3):
    return Input(sizes, "float32", lambda rng, shape: rng.uniform(low, high, shape))


def i(sizes="", low=-9, high=10):
    return Input(sizes, "int32", lambda rng, shape: rng.integers(low, high, shape))


def flags(sizes=""):
    return i(sizes, 0, 2).to("bool")


def z(sizes=""):
    return Input(sizes, "complex64", lambda rng, shape: rng.normal(size=shape) + 1j * rng.normal(size=shape))


def of(dtype, sizes, low=-9, high=10):
    """Small numbers of any type."""
    if dtype == "complex64":
        return z(sizes)
    if dtype == "bool":
        return flags(sizes)
    return (f if "float" in dtype else i)(sizes, max(low, 0) if dtype[0] == "u" else low, high).to(dtype)


def wide(dtype, sizes):
    """Integers from the whole range of their type."""
    limits = np.iinfo(dtype)
    return Input(sizes, dtype, lambda rng, shape: rng.integers(limits.min, limits.max, shape, dtype, True))


def among(sizes, values, dtype="float32"):
    return Input(sizes, dtype, lambda rng, shape: rng.choice(np.array(values, dtype), shape))


def given(values, dtype="float32"):
    values = np.array(values, dtype)
    return Input(" ".join(map(str, values.shape)), dtype, lambda rng, shape: values)


def weights(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("float32")


@dataclass
class Case:
    function: object
    inputs: tuple


def case(function, *inputs):
    frame, line = next(
        entry for entry in traceback.walk_stack(inspect.currentframe()) if entry[0].f_code.co_name == "<module>"
    )
    place = f"{Path(frame.f_code.co_filename).stem}:{line}"
    name = next(name for k in range(999) if (name := f"{place}.{k}") not in CASES)
    CASES[name] = Case(function, inputs)


def op(name, *operands, **attrs):
    """A case of one raw op. An operand is an input or a constant."""
    raw = getattr(R, name)
    parameters = [parameter for parameter in inspect.signature(raw).parameters if parameter not in attrs]

    def function(*inputs):
        rest = iter(inputs)
        values = [next(rest) if isinstance(operand, Input) else operand for operand in operands]
        return raw(**dict(zip(parameters, values, strict=False)), **attrs)

    case(function, *(operand for operand in operands if isinstance(operand, Input)))


def gradient(function):
    """The gradients of a weighted sum of a function's result."""

    def differentiated(*xs):
        with tf.GradientTape() as tape:
            tape.watch([x for x in xs if x.dtype.is_floating])
            y = function(*xs)
            total = y * tf.reshape(tf.sin(tf.cast(tf.range(tf.size(y)), y.dtype)), tf.shape(y))
        return [tf.convert_to_tensor(g) for g in tape.gradient(total, [x for x in xs if x.dtype.is_floating])]

    return differentiated
