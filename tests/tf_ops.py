"""Runs text of the tf dialect in TensorFlow, one op at a time."""

import inspect

import numpy as np
import tensorflow as tf
from jax.extend.mlir import ir
from jax.interpreters.mlir import make_ir_context
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.python.framework import op_def_registry

NAMES = {"i1": "bool", "bf16": "bfloat16", "complex<f32>": "complex64", "complex<f64>": "complex128"}
KINDS = {"f": "float", "i": "int", "ui": "uint"}


def run(text, arrays):
    """The results of the first function."""
    context = make_ir_context()
    context.allow_unregistered_dialects = True
    module = ir.Module.parse(text, context)
    return [y.numpy() for y in region(module.body.operations[0].regions[0], map(tf.constant, arrays), {})]


def region(body, arguments, values):
    [block] = body.blocks
    *ops, last = (op.operation for op in block.operations)
    values.update(zip(block.arguments, arguments, strict=True))
    for op in ops:
        results = tf.nest.flatten(apply(op, [values[x] for x in op.operands], values))
        for result, y in zip(op.results, results, strict=True):
            assert y.dtype == dtype(result) and y.shape.is_compatible_with(shape(result)), f"{op} gives {y}"
            values[result] = y
    return [values[x] for x in last.operands]


def dtype(value):
    name = str(value.type.element_type)
    kind = name.rstrip("0123456789")
    return tf.as_dtype(NAMES.get(name) or KINDS[kind] + name[len(kind) :])


def shape(value):
    return [size if size >= 0 else None for size in value.type.shape] if value.type.has_rank else None


def python(attr):
    return [python(item) for item in attr] if isinstance(attr, ir.ArrayAttr) else attr.value


def apply(op, operands, values):
    name = op.name.removeprefix("tf.")
    if name == "Const":
        value = op.attributes["value"]
        return tf.constant(np.array(value) if len(value) else [], dtype(op.result), value.type.shape)
    if name == "IfRegion":
        return region(op.regions[0 if operands[0] else 1], [], values)
    if name == "WhileRegion":
        while region(op.regions[0], operands, values)[0]:
            operands = region(op.regions[1], operands, values)
        return operands
    if name == "XlaDynamicUpdateSlice":
        return tf.function(xla.dynamic_update_slice, jit_compile=True)(*operands)

    function, definition, arguments = getattr(tf.raw_ops, name), op_def_registry.get(name), {}
    for key, arg in zip(inspect.signature(function).parameters, definition.input_arg, strict=False):
        count = len(op.operands) - len(definition.input_arg) + 1 if arg.number_attr else 1
        arguments[key], operands = operands[:count] if arg.number_attr else operands[0], operands[count:]
    # The text leaves out the attributes that follow from the types.
    given = {arg.type_attr for arg in definition.input_arg}
    for arg, result in zip(definition.output_arg, op.results, strict=False):
        arguments |= {arg.type_attr: dtype(result)} if arg.type_attr and arg.type_attr not in given else {}
    arguments |= {attr.name: python(op.attributes[attr.name]) for attr in definition.attr if attr.name in op.attributes}
    return function(**arguments)
