"""Writes crates/tflite/src/releases.tsv: for each builtin's code, the first release that has each of its versions.

It asks the function that TensorFlow's converter fills `min_runtime_version` with, and so needs Linux on x86-64.
"""

import ctypes
from pathlib import Path

import tensorflow as tf
from ai_edge_litert.schema_py_generated import BuiltinOperator

TABLE = Path(__file__).parent.parent / "crates/tflite/src/releases.tsv"
FUNCTION = "_ZN6tflite30FindMinimumRuntimeVersionForOpB5cxx11ENS_15BuiltinOperatorEi"
MAX_VERSION = 32


class String(ctypes.Structure):
    """A `std::string`, which a function returns through its first argument."""

    _fields_ = (("data", ctypes.c_char_p), ("length", ctypes.c_size_t), ("room", ctypes.c_char * 16))


def main() -> None:
    find = getattr(ctypes.CDLL(str(Path(tf.__file__).with_name("libtensorflow_cc.so.2"))), FUNCTION)

    def release(code: int, version: int) -> str:
        text = String()
        find(ctypes.byref(text), code, version)
        return str(text.data.decode() or "-")

    codes = sorted(code for name, code in vars(BuiltinOperator).items() if name.isupper())
    rows = ((code, "\t".join(release(code, n) for n in range(1, MAX_VERSION)).rstrip("-\t")) for code in codes)
    TABLE.write_text("".join(f"{code}\t{row}\n" for code, row in rows if row))


if __name__ == "__main__":
    main()
