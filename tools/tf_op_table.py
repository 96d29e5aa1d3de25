"""Writes crates/tf/src/ops.tsv: the outputs and default attributes of each op of the installed TensorFlow."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session

TABLE = Path(__file__).parent.parent / "crates/tf/src/ops.tsv"
MLIR_TYPES = {"float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64", "bool": "i1"} | {
    "complex64": "complex<f32>",
    "complex128": "complex<f64>",
}


def mlir_type(code: int) -> str:
    dtype = tf.as_dtype(code)
    if dtype.is_integer:
        return f"{'ui' if dtype.is_unsigned else 'i'}{8 * dtype.size}"
    return MLIR_TYPES.get(dtype.name, f"!tf_type.{dtype.name}")


def mlir_value(kind: str, value: Any) -> str | None:
    """An attribute as MLIR writes it, unless it is of a kind that no lift reads."""
    match kind:
        case "b" | "i":
            return str(value).lower()
        case "f":
            return f"0x{np.float32(value).view(np.uint32):08X} : f32"
        case "s":
            return '"' + "".join(chr(c) if 32 <= c < 127 and c not in b'"\\' else f"\\{c:02X}" for c in value) + '"'
        case "type":
            return mlir_type(value) if value else None
        case "shape":
            sizes = "x".join("?" if axis.size < 0 else str(axis.size) for axis in value.dim)
            return f"#tf_type.shape<{'*' if value.unknown_rank else sizes}>"
        case "list":
            items = [mlir_value(field.name, item) for field, values in value.ListFields() for item in values]
            return f"[{', '.join(filter(None, items))}]"
    return None


def output(arg: Any) -> str:
    """`name:type`, where the type is fixed or is `$attribute`; `*N` repeats it, and `&` marks a reference."""
    attribute = arg.type_attr or arg.type_list_attr
    repeat = f"*{arg.number_attr}" if arg.number_attr else ""
    return f"{arg.name}:{'&' * arg.is_ref}{f'${attribute}' if attribute else arg.type}{repeat}"


def row(op: Any) -> str:
    flags = "s" * op.is_stateful + "r" * any(arg.is_ref for arg in op.input_arg[:1])
    given = [(attr.name, *attr.default_value.ListFields()[0]) for attr in op.attr if attr.default_value.ListFields()]
    defaults = [f"{name} = {text}" for name, field, value in given if (text := mlir_value(field.name, value))]
    return "\t".join([op.name, flags, " ".join(map(output, op.output_arg)), "{" + ", ".join(defaults) + "}"])


def main() -> None:
    ops = op_def_pb2.OpList.FromString(pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList())).op
    TABLE.write_text("".join(row(op) + "\n" for op in sorted(ops, key=lambda op: op.name) if op.name[0] != "_"))


if __name__ == "__main__":
    main()
