"""`litemill opt` must take each op that TensorFlow's own verifier takes, and refuse nearly all of the others."""

import random
import re
from dataclasses import dataclass, replace

import tensorflow as tf
from oracle import litemill

ELEMENTS = ["f32", "f16", "f64", "i1", "i8", "i32", "i64", "ui8", "complex<f32>", "!tf_type.string", "!tf_type.f32ref"]

# An operand is a type, or a constant. Each line is valid.
SEEDS = """
AddV2 | 2x3xf32 3xf32 | 2x3xf32 |
Less | 4x1xi32 5xi32 | 4x5xi1 |
Equal | 4x1xi32 5xi32 | 4x5xi1 | incompatible_shape_error = true
Tanh | 2x3xf32 | 2x3xf32 |
Identity | 2x3xf32 | 2x3xf32 |
Cast | 2x3xf32 | 2x3xi32 | Truncate = false
Select | 4xi1 4x3xf32 4x3xf32 | 4x3xf32 |
SelectV2 | 3xi1 4x3xf32 4x1xf32 | 4x3xf32 |
Sum | 2x3xf32 [1] | 2xf32 | keep_dims = false
All | 2x3xi1 [1] | 2xi1 | keep_dims = false
Cumsum | 2x3xf32 1 | 2x3xf32 | exclusive = false
TopKV2 | 2x5xf32 2 | 2x2xf32 2x2xi32 | sorted = true
Fill | [2,3] f32 | 2x3xf32 |
OneHot | 4xi32 3 f32 f32 | 4x3xf32 | axis = 1
Shape | 2x3xf32 | 2xi32 |
Reshape | 2x6xf32 [3,4] | 3x4xf32 |
Transpose | 2x3x4xf32 [2,0,1] | 4x2x3xf32 |
Tile | 2x3xf32 [2,1] | 4x3xf32 |
Squeeze | 2x1x3xf32 | 2x3xf32 | squeeze_dims = [1]
ConcatV2 | 2x3xf32 2x4xf32 1 | 2x7xf32 |
Pack | 2x3xf32 2x3xf32 | 2x2x3xf32 | axis = 1
Unpack | 2x3xf32 | 3xf32 3xf32 | axis = 0
Split | 1 2x6xf32 | 2x3xf32 2x3xf32 |
SplitV | 2x6xf32 [2,4] 1 | 2x2xf32 2x4xf32 |
Pad | 2x3xf32 2x2xi32 | 4x5xf32 |
Slice | 4x6xf32 [1,2] [2,3] | 2x3xf32 |
StridedSlice | 4x6xf32 [1,2] [3,5] [1,1] | 2x3xf32 | begin_mask = 0; ellipsis_mask = 0
GatherV2 | 4x6xf32 3xi32 1 | 4x3xf32 | batch_dims = 0
UnsortedSegmentSum | 4x6xf32 4xi32 3 | 3x6xf32 |
MatMul | 2x3xf32 3x4xf32 | 2x4xf32 | transpose_a = false
BatchMatMulV2 | 5x2x3xf32 1x3x4xf32 | 5x2x4xf32 | adj_x = false
Conv2D | 1x8x8x3xf32 3x3x3x4xf32 | 1x6x6x4xf32 | strides = [1, 1, 1, 1]; padding = "VALID"
AvgPool | 1x8x8x3xf32 | 1x4x4x3xf32 | ksize = [1, 2, 2, 1]; strides = [1, 2, 2, 1]; padding = "SAME"
BiasAdd | 2x5x3xf32 3xf32 | 2x5x3xf32 | data_format = "NHWC"
Softmax | 2x3xf32 | 2x3xf32 |
LeakyRelu | 2x3xf32 | 2x3xf32 | alpha = 0.5 : f32
"""


@dataclass(frozen=True)
class Op:
    name: str
    operands: tuple
    results: tuple
    attributes: tuple

    def text(self):
        arguments, lines, types = [], [], []
        for index, operand in enumerate(self.operands):
            if re.match(r"\[|-?\d+$", operand):
                types.append(f"tensor<{operand.count(',') + 1}xi32>" if operand[0] == "[" else "tensor<i32>")
                lines.append(f'%a{index} = "tf.Const"() {{value = dense<{operand}> : {types[-1]}}} : () -> {types[-1]}')
            else:
                types.append(f"tensor<{operand}>")
                arguments.append(f"%a{index}: {types[-1]}")
        values = ", ".join(f"%a{index}" for index in range(len(types)))
        signature = f"({', '.join(types)}) -> ({', '.join(f'tensor<{result}>' for result in self.results)})"
        lines.append(
            f'%y:{len(self.results)} = "tf.{self.name}"({values}) {{{", ".join(self.attributes)}}} : {signature}'
        )
        return "\n".join([f"func.func @main({', '.join(arguments)}) {{", *lines, "func.return", "}"])


def seeds():
    for line in SEEDS.strip().splitlines():
        name, operands, results, attributes = (part.strip() for part in line.split("|"))
        yield Op(name, tuple(operands.split()), tuple(results.split()), tuple(filter(None, attributes.split("; "))))


def with_another_number(text, rng):
    found = rng.choice(list(re.finditer(r"(?<![\w.])\d+(?![\w.])", text)) or [None])
    return text[: found.start()] + str(rng.choice([-2, -1, 0, 1, 2, 3, 7])) + text[found.end() :] if found else text


def with_another_type(text, rng):
    if re.match(r"\[|-?\d+$", text):
        return rng.choice([with_another_number(text, rng), with_another_number(text, rng), "2xi32", "i32", "*xi64"])
    shape, element = re.fullmatch(r"((?:[\d?*]+x)*)(.*)", text).groups()
    sizes = [] if "*" in shape else shape.split("x")[:-1]
    axis = rng.randrange(len(sizes) + 1)
    before, after = sizes[:axis], sizes[axis + 1 :]
    changed = [[*before, rng.choice("157?"), *after], [*before, *after], ["2", *sizes], ["*"]]
    return rng.choice([shape + rng.choice(ELEMENTS), *("x".join([*sizes, element]) for sizes in changed)])


def mutate(op, rng):
    field = rng.choice(["operands", "operands", "results", *["attributes"] * bool(op.attributes)])
    items = list(getattr(op, field))
    index = rng.randrange(len(items))
    if field != "attributes":
        items[index] = with_another_type(items[index], rng)
    elif rng.random() < 0.25:
        del items[index]
    else:
        items[index] = rng.choice([with_another_number(items[index], rng), items[index].split("=")[0] + '= "x"'])
    return replace(op, **{field: tuple(items)})


def tensorflow_takes(text):
    try:
        tf.mlir.experimental.run_pass_pipeline(text, "")
    except tf.errors.OpError:
        return False
    return True


def our_errors(texts):
    """For each text, its error if it has one."""
    run = litemill("opt", "-", "--split-input-file", input="\n// -----\n".join(texts))
    assert run.returncode in (0, 1), run.stderr
    owners = [index for index, text in enumerate(texts) for _ in range(text.count("\n") + 2)]
    errors = {owners[int(line) - 1]: error for line, error in re.findall(r":(\d+):\d+: error: (.*)", run.stderr)}
    return [errors.get(index) for index in range(len(texts))]


def test_the_seeds_are_valid():
    texts = [op.text() for op in seeds()]
    assert [text for text in texts if not tensorflow_takes(text)] == []
    assert our_errors(texts) == [None] * len(texts)


def test_verdicts_on_mutations_are_those_of_tensorflow():
    rng = random.Random(0)
    texts = list(dict.fromkeys(mutate(op, rng).text() for op in seeds() for _ in range(40)))
    verdicts = [(text, tensorflow_takes(text), error) for text, error in zip(texts, our_errors(texts), strict=True)]
    assert [(text, error) for text, is_taken, error in verdicts if is_taken and error] == []
    errors = [error for _, is_taken, error in verdicts if not is_taken]
    assert len(texts) / 4 < len(errors) < len(texts) * 3 / 4
    assert errors.count(None) <= 0.05 * len(errors)
