"""Builds .tflite files operator by operator, for what TensorFlow's converter does not write."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


def make(table, **fields):
    made = getattr(schema, f"{table}T")()
    for name, value in fields.items():
        assert hasattr(made, name), name
        setattr(made, name, value)
    return made


def scales(scale, zero=0, axis=0):
    scale = np.atleast_1d(scale).astype(np.float32)
    return make("QuantizationParameters", scale=scale, zeroPoint=np.full(len(scale), zero), quantizedDimension=axis)


def nibbles(values):
    low, high = (np.append(values, [0] * (values.size % 2)).astype(np.int64).reshape(-1, 2) & 15).T
    return (low | high << 4).astype(np.uint8)


class Flat:
    """A model whose last subgraph is being built."""

    def __init__(self):
        self.model = make("Model", version=3, operatorCodes=[], subgraphs=[], buffers=[make("Buffer")], metadata=[])
        self.feed = []
        self.subgraph()

    def subgraph(self):
        self.graph = make("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.graph)

    def buffer(self, data):
        self.model.buffers.append(make("Buffer", data=np.frombuffer(bytes(data), np.uint8)))
        return len(self.model.buffers) - 1

    def tensor(self, shape, dtype="float32", **fields):
        name, code = f"t{len(self.graph.tensors)}", getattr(schema.TensorType, str(dtype).upper())
        self.graph.tensors.append(make("Tensor", shape=list(shape), type=code, name=name, **fields))
        return len(self.graph.tensors) - 1

    def constant(self, value, shape=None, dtype=None, **fields):
        shape = value.shape if shape is None else shape
        return self.tensor(shape, dtype or value.dtype, buffer=self.buffer(value.tobytes()), **fields)

    def input(self, value, **fields):
        self.feed += [value] * (len(self.model.subgraphs) == 1)
        self.graph.inputs.append(self.tensor(value.shape, value.dtype, **fields))
        return self.graph.inputs[-1]

    def output(self, shape, dtype="float32", **fields):
        self.graph.outputs.append(self.tensor(shape, dtype, **fields))
        return self.graph.outputs[-1]

    def op(self, name, /, inputs, outputs, table=None, version=1, **options):
        """A name that is no builtin's is a custom op's. Arrays among the inputs become constants."""
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        custom = None if hasattr(schema.BuiltinOperator, name) else name
        self.model.operatorCodes.append(
            make(
                "OperatorCode",
                builtinCode=code,
                deprecatedBuiltinCode=min(code, 127),
                customCode=custom,
                version=version,
            )
        )
        inputs = [self.constant(x) if isinstance(x, np.ndarray) else x for x in inputs]
        op = make("Operator", opcodeIndex=len(self.model.operatorCodes) - 1, inputs=inputs, outputs=outputs)
        if table:
            union = "" if hasattr(schema.BuiltinOptions, f"{table}Options") else "2"
            kind = getattr(getattr(schema, f"BuiltinOptions{union}"), f"{table}Options")
            setattr(op, f"builtinOptions{union}Type", kind)
            setattr(op, f"builtinOptions{union}", make(f"{table}Options", **options))
        self.graph.operators.append(op)
        return op

    def bytes(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def save(self, folder):
        (folder / "model.tflite").write_bytes(self.bytes())
        return folder / "model.tflite"
