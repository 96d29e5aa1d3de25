"""Writes crates/tf/src/allowed/declared.txt: what the installed TensorFlow declares about each op that has a lift.

Types and attributes come from the op's definition. The header of the MLIR dialect says which ops and attributes the
dialect knows, and what must agree. The notation is that of crates/ir/src/allowed.
"""

import re
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

ROOT = Path(__file__).parent.parent
HEADER = Path(tf.sysconfig.get_include()) / "tensorflow/compiler/mlir/tensorflow/ir/tf_all_ops.h.inc"

# The dialect defines these anew, and otherwise.
REDEFINED = {"Case", "If", "While", "Const", "PartitionedCall", "StatefulPartitionedCall", "VarHandleOp"}

ELEMENTS = {"bool": "bool", "string": "string", "bfloat16": "bf16", "complex64": "c64", "complex128": "c128"}
FAMILIES = {
    "float": {"f16", "bf16", "f32", "f64"},
    "complex": {"c64", "c128"},
    "int": {"i8", "i16", "i32", "i64"},
    "uint": {"u8", "u16", "u32", "u64"},
    "$qint": {"!qint8", "!qint16", "!qint32", "!quint8", "!quint16"},
}
NUMBER = "float|complex|int|uint|$qint"
SAME_TYPE = r"SameOperandsAndResult(Element)?Type|OperandsSameAsResultsTypeOrRef"
SAME_SHAPE = r"SameOperandsAndResult(Type|Shape)|OperandsSameAsResultsTypeOrRef"
KINDS = {("int", "Integer"): "i64", ("bool", "Bool"): "bool", ("float", "Float"): "f32"} | {
    ("string", "String"): "string",
    ("list(int)", "Array"): "i64s",
}


def element(code: int) -> str:
    name = tf.as_dtype(code).name
    number = re.fullmatch(r"(int|uint|float)(\d+)", name)
    return ELEMENTS.get(name) or (name[0] + number[2] if number else f"!{name}")


def elements(op: Any, arg: Any) -> str:
    allowed = [code for attr in op.attr if attr.name == arg.type_attr for code in attr.allowed_values.list.type]
    names = {element(code) for code in ([arg.type] if arg.type else allowed)}
    families = [family for family, members in FAMILIES.items() if members <= names]
    rest = names.difference(*(FAMILIES[family] for family in families))
    return "|".join(families + sorted(rest)).replace(NUMBER, "$number") or "tensor"


def signature(op: Any, traits: str) -> str:
    letter, shape = "T:" * bool(re.search(SAME_TYPE, traits)), "[..s]" * bool(re.search(SAME_SHAPE, traits))

    def side(args: Any, segments: str) -> str:
        if f"AttrSized{segments}Segments" in traits:
            return "tensor*"
        return " ".join(
            letter + elements(op, arg) + shape + "*" * bool(arg.number_attr or arg.type_list_attr) for arg in args
        )

    first, *rest = f"{side(op.input_arg, 'Operand')} -> {side(op.output_arg, 'Result')}".split()
    return " ".join([first, *(re.sub(r"^T:[^[*]*", "T", word) for word in rest)])


def attributes(op: Any, properties: str) -> list[str]:
    clauses = []
    for attr in op.attr:
        # What follows from the operands, such as `T` or `N`, is no property.
        found = re.search(rf"using {attr.name}Ty = [\w:]*?(\w+)Attr;.*?return ::llvm::(\w+)<", properties, re.DOTALL)
        if found:
            kind = KINDS.get((attr.type, found[1]), "any")
            if kind == "string" and attr.allowed_values.list.s:
                words = [word.decode() for word in attr.allowed_values.list.s]
                kind = "|".join(word if word.isupper() else f'"{word}"' for word in words)
            elif kind in ("i64", "i64s") and attr.has_minimum:
                kind += f" {attr.minimum}.."
            is_required = found[2] == "cast" and not attr.HasField("default_value")
            if is_required or kind != "any":
                clauses.append(f"{attr.name}{'' if is_required else '?'} = {kind}")
    return clauses


def lifted_ops() -> list[str]:
    manual = (ROOT / "docs/ops.md").read_text().split("## TensorFlow")[1].split("## ")[0]
    return sorted(op for row in re.findall(r"^\|.*\| (.*) \|$", manual, re.MULTILINE) for op in row.split(", "))


def main() -> None:
    header = HEADER.read_text()
    traits = dict(re.findall(r"^class (\w+)Op : public (.*)", header, re.MULTILINE))
    adaptors = dict(re.findall(r"^class (\w+)OpGenericAdaptorBase \{(.*?)^\};", header, re.MULTILINE | re.DOTALL))
    rows = defaultdict(list)
    for name in lifted_ops():
        op, key = op_def_registry.get(name), name.removesuffix("Op")
        if op and key in traits and name not in REDEFINED:
            broadcasts = ["broadcasts"] * ("ResultsBroadcastableShape" in traits[key])
            rows["; ".join([signature(op, traits[key]), *broadcasts, *attributes(op, adaptors[key])])].append(name)
    lines = ["// `tools/tf_allowed_table.py` writes this file."]
    lines += [f"$qint = {'|'.join(sorted(FAMILIES['$qint']))}", f"$number = {NUMBER}"]
    for clauses, names in rows.items():
        row = f"{' '.join(names)}: {clauses}"
        lines += textwrap.wrap(row, 120, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False)
    (ROOT / "crates/tf/src/allowed/declared.txt").write_text("".join(line + "\n" for line in lines))


if __name__ == "__main__":
    main()
