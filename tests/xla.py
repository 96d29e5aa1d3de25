"""Runs StableHLO in jaxlib, the way that JAX runs its own exports: refined to the shapes of the inputs, then in XLA."""

import jax
import numpy as np
from jax.extend.backend import get_backend
from jax.extend.mlir import deserialize_portable_artifact, ir, refine_polymorphic_shapes
from jax.extend.mlir.passmanager import PassManager
from jax.interpreters import mlir
from jaxlib.mlir.dialects import mhlo, stablehlo
from jaxlib.xla_client import DeviceList

stablehlo.register_stablehlo_passes()
mhlo.register_mhlo_passes()


def parse(path):
    """Reads and verifies text or a portable artifact."""
    context, data = mlir.make_ir_context(), path.read_bytes()
    return deserialize_portable_artifact(data, context) if path.suffix == ".mlirbc" else ir.Module.parse(data, context)


def run(path, feed, signature="main"):
    """The outputs of a function by name, for its inputs by name."""
    module = parse(path)
    with module.context, ir.Location.unknown(), jax.enable_x64():
        apply(module, "hlo-legalize-to-stablehlo")
        # XLA runs `main`, and takes no module in which another function is still dynamic.
        for function in list(module.body):
            if function.name.value != signature:
                function.erase()
        [function] = module.body
        function.attributes["sym_name"] = ir.StringAttr.get("main")
        arrays = [jax.device_put(feed[name]) for name in names(function, "input", len(function.arguments))]
        outputs = names(function, "output", len(function.type.results))
        if not all(argument.type.has_static_shape for argument in function.arguments):
            module = refined(module, arrays)
        # XLA itself has no quantized types.
        apply(module, "func.func(stablehlo-legalize-quant-to-math,chlo-legalize-to-stablehlo)")
        program = get_backend("cpu").compile_and_load(module, DeviceList((jax.devices("cpu")[0],)))
        return dict(zip(outputs, map(np.asarray, program.execute(arrays)), strict=True))


def names(function, side, count):
    if f"mill.{side}s" in function.attributes:
        return [name.value for name in function.attributes[f"mill.{side}s"]]
    return [f"{side}_{k}" for k in range(count)]


def apply(module, passes):
    PassManager.parse(f"builtin.module({passes})").run(module.operation)


def refined(module, arrays):
    types = ",".join(str(ir.RankedTensorType.get(x.shape, mlir.dtype_to_ir_type(x.dtype))) for x in arrays)
    apply(module, f"stablehlo-refine-arguments{{types='{types}'}}")
    static = refine_polymorphic_shapes(mlir.module_to_bytecode(module), True, True)
    return ir.Module.parse(static)
