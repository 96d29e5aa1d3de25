"""Holds the types that `litemill opt` infers against those of TensorFlow's own pass."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from jaxlib.mlir import ir

TAG = "_value"
VERSIONS = "{bad_consumers = [], min_consumer = 0 : i32, producer = 2000 : i32}"
# An op's name, and the type of one of its results or arguments.
Typed = tuple[str, str]


def parse(generic: str) -> Any:
    """Every op is unknown to this context, so none is verified."""
    context = ir.Context()
    context.allow_unregistered_dialects = True
    # An unknown op would hide its properties, so those of a function become attributes.
    pattern = r'(?ms)^( *)"func\.func"\(\) <\{([^\n]*)\}> (\(\{\n.*?^\1\}\))(?: \{([^\n]*)\})? : \(\) -> \(\)'
    generic = re.sub(
        pattern, lambda m: f'"func.func"() {m[3]} {{{", ".join(filter(None, [m[2], m[4]]))}}} : () -> ()', generic
    )
    return ir.Module.parse(generic.replace('"func.', '"funk.'), context)


def ops(op: Any) -> Iterator[Any]:
    for inner in (inner.operation for region in op.regions for block in region.blocks for inner in block.operations):
        yield inner
        yield from ops(inner)


def values(op: Any) -> list[Any]:
    return [*op.results, *(value for region in op.regions for block in region.blocks for value in block.arguments)]


def yielded(op: Any) -> list[Any]:
    return list(list(op.regions[0].blocks[0].operations)[-1].operands)


def is_public(op: Any) -> bool:
    return op.name == "funk.func" and "sym_visibility" not in op.attributes


def erase_shapes(some: Any) -> None:
    for value in some:
        if isinstance(value.type, ir.RankedTensorType):
            value.set_type(ir.UnrankedTensorType.get(value.type.element_type, ir.Location.unknown()))


def edited(generic: str, edit: Callable[[int, Any], None]) -> str:
    """The text after an edit of each op, given with its number. Functions and islands take their bodies' types."""
    module = parse(generic)
    with module.context:
        module.operation.attributes["tf.versions"] = ir.Attribute.parse(VERSIONS)
        everything = list(ops(module.operation))
        for number, op in enumerate(everything):
            edit(number, op)
        for op in [op for name in ("island", "graph") for op in everything if op.name == f"tf_executor.{name}"]:
            for result, value in zip(op.results, yielded(op), strict=False):
                result.set_type(value.type)
        for op in everything:
            if op.name == "funk.func" and len(op.regions[0].blocks) == 1:
                types = [[x.type for x in group] for group in (values(op), yielded(op))]
                op.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(*types))
    return str(module.operation.get_asm(print_generic_op_form=True)).replace('"funk.', '"func.')


def tagged(generic: str, erase: bool) -> str:
    """Numbers each op, since passes add and remove casts. With `erase`, results lose their shapes."""

    def tag(number: int, op: Any) -> None:
        op.attributes[TAG] = ir.StringAttr.get(str(number))
        if erase and op.name.startswith("tf.") and op.name not in ("tf.Const", "tf.VarHandleOp"):
            erase_shapes(op.results)

    return edited(generic, tag)


def without_input_shapes(generic: str) -> str:
    return edited(generic, lambda _, op: erase_shapes(values(op) if op.name == "funk.func" else []))


def types(generic: str) -> dict[tuple[str, int], Typed]:
    module = parse(generic)
    numbered = [op for op in ops(module.operation) if TAG in op.attributes]
    return {(str(op.attributes[TAG]), i): (op.name, str(x.type)) for op in numbered for i, x in enumerate(values(op))}


def facts(spelling: str) -> dict[tuple[int, object], int]:
    """The ranks and sizes that a type states, and those of what it holds."""
    found: dict[tuple[int, object], int] = {}
    for depth, shape in enumerate(re.findall(r"tensor<((?:[\d?*]+x)*)", spelling)):
        sizes = shape.split("x")[:-1]
        if sizes != ["*"]:
            found[depth, "rank"] = len(sizes)
            found |= {(depth, axis): int(size) for axis, size in enumerate(sizes) if size != "?"}
    return found


def verdicts(given: str, theirs: str, ours: str, is_lifted: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    """For each value that either refines, how ours compares, and the three types. All three texts are generic."""
    before, their_types, our_types = types(given), types(theirs), types(ours)
    for key in before.keys() & their_types.keys() & our_types.keys():
        (op, start), (_, their), (_, our) = before[key], their_types[key], our_types[key]
        a, b, known = facts(their).items(), facts(our).items(), facts(start).items()
        if any(dict(b).get(place, size) != size for place, size in a):
            verdict = "contradicts"
        elif not b >= a:
            verdict = "worse" if is_lifted(op) else "worse, not lifted"
        elif b > a:
            verdict = "better" if a > known else "only ours refines"
        elif a > known:
            verdict = "same" if is_lifted(op) else "same, not lifted"
        else:
            continue
        yield verdict, f"{op}: {start} is {their}, ours {our}"
