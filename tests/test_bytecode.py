"""MLIR bytecode, portable artifacts and the files of jax.export, held against jaxlib.

Run as a script, this writes the samples that the tests of damaged files start from.
"""

import io
import re
from pathlib import Path
from subprocess import run

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax._src.interpreters.mlir import make_ir_context
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo
from oracle import LITEMILL, ROOT, Refused, litemill

TO_ARTIFACT = Path(LITEMILL).parent / "examples/to_artifact"
OPS = (ROOT / "tests/bytecode/ops.mlir").read_text()
NEWEST = stablehlo.get_current_version()
VERSIONS = [f"0.{minor}.0" for minor in range(9, 21)] + [f"1.{n}.0" for n in range(int(NEWEST.split(".")[1]) + 1)]


def function(arguments, body):
    return f"func.func @main({arguments}) {{\n{body}\nreturn\n}}\nfunc.func private @other() {{ return }}"


X = "%x: tensor<2x2xf32>"
UNARY = ": (tensor<2x2xf32>) -> tensor<2x2xf32>"
ACCURACY = "#stablehlo.result_accuracy<atol = 1.0e-5, ulps = 3, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>"
ALGORITHM = """<lhs_precision_type = tf32, rhs_precision_type = tf32, accumulation_type = f32, lhs_component_count = 1,
    rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false>"""
BATCHED = """#stablehlo.gather<collapsed_slice_dims = [1], operand_batching_dims = [0],
    start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 1>"""

# Each with the version that we write it for.
LATER = {
    "per_axis": ("1.0.0", function("%q: tensor<3x2x!quant.uniform<i4:f16:1, {0.5:-1, 2.0}>>", "")),
    "composite": (
        "1.0.0",
        function(
            "",
            """stablehlo.composite "a.b" {decomposition = @other, version = 2 : i32,
            composite_attributes = {f = 0.5 : f16, i = -3 : i32, list = [-1 : i8, "s", {t = f32}]}} : () -> ()""",
        ),
    ),
    "batched_gather": (
        "1.1.0",
        function(
            f"{X}, %i: tensor<2x1xi32>",
            f""""stablehlo.gather"(%x, %i) {{slice_sizes = array<i64: 1, 1>, dimension_numbers = {BATCHED}}}
            : (tensor<2x2xf32>, tensor<2x1xi32>) -> tensor<2xf32>""",
        ),
    ),
    "int2": ("1.2.0", function("", "stablehlo.constant dense<[1, -2]> : tensor<2xi2>")),
    "typed_call": (
        "1.3.0",
        function("", "stablehlo.custom_call @f() {api_version = 4 : i32, backend_config = {n = 1}} : () -> ()"),
    ),
    "tan": ("1.4.0", function(X, f"stablehlo.tan %x {UNARY}")),
    "collective": (
        "1.5.0",
        function(
            X,
            f""""stablehlo.all_gather"(%x) {{all_gather_dim = 0, replica_groups = dense<0> : tensor<1x1xi64>,
            channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>, use_global_device_ids}} {UNARY}""",
        ),
    ),
    "algorithm": (
        "1.6.0",
        function(
            X,
            f"""stablehlo.dot_general %x, %x, contracting_dims = [1] x [0], algorithm = {ALGORITHM}
            : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>""",
        ),
    ),
    "small_floats": ("1.8.0", function("%a: tensor<f8E3M4>, %b: tensor<f4E2M1FN>, %c: tensor<f8E8M0FNU>", "")),
    "accuracy": (
        "1.10.0",
        function(X, f"stablehlo.exponential %x {UNARY}\nstablehlo.log %x {{result_accuracy = {ACCURACY}}} {UNARY}"),
    ),
}

# What only plain bytecode can hold.
PLAIN = {
    "chlo": function(
        X,
        f"""chlo.erf %x : tensor<2x2xf32> -> tensor<2x2xf32>
        chlo.top_k(%x, k = 1) : tensor<2x2xf32> -> (tensor<2x1xf32>, tensor<2x1xi32>)
        "chlo.constant_like"(%x) {{value = 1.5 : f32}} {UNARY}
        chlo.broadcast_compare %x, %x {{comparison_direction = #chlo<comparison_direction GE>}}
            : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xi1>""",
    ),
    "mhlo": function(
        f"{X}, %state: tensor<2xui64>",
        f""""mhlo.transpose"(%x) {{permutation = dense<[1, 0]> : tensor<2xi64>}} {UNARY}
        mhlo.compare EQ, %x, %x : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xi1>
        mhlo.custom_call @f(%x) {{has_side_effect = true}} {UNARY}
        mhlo.copy %x : tensor<2x2xf32>
        mhlo.topk(%x, k = 1, largest = false) : tensor<2x2xf32> -> (tensor<2x1xf32>, tensor<2x1xi32>)
        "mhlo.rng_bit_generator"(%state) {{rng_algorithm = #mhlo.rng_algorithm<PHILOX>}}
            : (tensor<2xui64>) -> (tensor<2xui64>, tensor<2xui32>)""",
    ),
}


def new_context():
    context = make_ir_context()
    # Nothing else loads the dialect of quantized types.
    stablehlo.deserialize_portable_artifact(context, stablehlo.serialize_portable_artifact_str("module {}", NEWEST))
    return context


@pytest.fixture(autouse=True)
def context():
    with new_context(), ir.Location.unknown():
        yield


def plain(text, version=None):
    file = io.BytesIO()
    ir.Module.parse(text).operation.write_bytecode(file, version)
    return file.getvalue()


def generic(module):
    """The text by which modules are compared. A public function need not say so."""
    text = module.operation.get_asm(print_generic_op_form=True)
    return text.replace(', sym_visibility = "public"', "")


def deserialized(artifact):
    return generic(stablehlo.deserialize_portable_artifact(ir.Context.current, artifact))


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "model").write_bytes(data)
        done = litemill("opt", tmp_path / "model")
        if done.returncode == 1:
            raise Refused(done.stderr)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return read


@pytest.mark.parametrize("version", VERSIONS)
def test_reads_an_artifact_of_each_version(read, version):
    artifact = stablehlo.serialize_portable_artifact_str(OPS, version)
    text = read(artifact)
    assert generic(ir.Module.parse(text)) == deserialized(artifact)
    assert 'loc("scope/call")' in text


@pytest.mark.parametrize("name", LATER)
def test_reads_what_later_versions_brought(read, name):
    for version in (LATER[name][0], NEWEST):
        artifact = stablehlo.serialize_portable_artifact_str(LATER[name][1], version)
        assert generic(ir.Module.parse(read(artifact))) == deserialized(artifact)


@pytest.mark.parametrize("version", range(7))
def test_reads_plain_bytecode_in_each_container(read, version):
    assert generic(ir.Module.parse(read(plain(OPS, version)))) == generic(ir.Module.parse(OPS))


@pytest.mark.parametrize("name", [*LATER, *PLAIN])
def test_reads_plain_bytecode(read, name):
    text = PLAIN.get(name) or LATER[name][1]
    assert generic(ir.Module.parse(read(plain(text)))) == generic(ir.Module.parse(text))


RESOURCE = function("", "stablehlo.constant dense_resource<weights> : tensor<2xi16>")
BLOB = '{-# dialect_resources: {builtin: {weights: "0x400000000100FEFF"}} #-}'


def test_reads_a_resource(read):
    assert "dense<[1, -2]> : tensor<2xi16>" in read(plain(RESOURCE + BLOB))
    with pytest.raises(Refused, match=r"at byte \d+: the elements of a constant were left out"):
        read(plain(RESOURCE))


@pytest.mark.parametrize("name", ["ops", *LATER])
def test_writes_for_the_oldest_version_that_will_do(tmp_path, name):
    version, text = LATER.get(name, ("1.0.0", OPS))
    (tmp_path / "in").write_bytes(plain(text))
    run([TO_ARTIFACT, tmp_path / "in", tmp_path / "out"], check=True)
    ours, theirs = (tmp_path / "out").read_bytes(), stablehlo.serialize_portable_artifact_str(text, version)
    assert ours[5:].startswith(f"StableHLO_v{version}\0".encode())
    assert deserialized(ours) == deserialized(theirs)
    versioned_ops = (re.findall(r'"vhlo\.\w+"', generic(ir.Module.parse(artifact))) for artifact in (ours, theirs))
    assert next(versioned_ops) == next(versioned_ops)


def exported():
    def model(unused, x, key, y):
        return jax.lax.platform_dependent(x, cpu=jnp.sin, default=jnp.cos) + y["used"]

    (b,) = jax.export.symbolic_shape("b")
    spec = jax.ShapeDtypeStruct
    y = {"idle": spec((b, 5), jnp.bfloat16), "used": spec((), np.float32)}
    inputs = spec((3,), np.bool_), spec((b,), np.float32), jax.random.key(0), y
    return bytes(jax.export.export(jax.jit(model), platforms=["tpu", "cpu"])(*inputs).serialize())


def test_an_export_takes_all_its_inputs_and_no_platform(read):
    module = ir.Module.parse(read(exported()))
    main = module.body.operations[0]
    inputs = ["tensor<3xi1>", "tensor<?xf32>", "tensor<2xui32>", "tensor<?x5xbf16>", "tensor<f32>"]
    assert [str(argument.type) for argument in main.arguments] == inputs
    assert str(main.entry_block.operations[0].attributes["value"]) == "dense<1> : tensor<i32>"


def test_an_export_computes_the_same(read):
    x, y = np.float32([1, 2]), np.float32([30, 50])
    export = jax.export.export(jax.jit(lambda a, unused, b: a - b), platforms=["cuda", "cpu"])(x, x, y)
    module = ir.Module.parse(read(export.serialize()))
    (got,) = stablehlo.eval_module(module, [ir.DenseElementsAttr.get(array) for array in (x, x * 0, y)])
    assert np.array(got).tolist() == [-29, -48]


def test_an_export_with_shardings_is_read_without_them(read):
    sharding = jax.NamedSharding(jax.sharding.Mesh(jax.devices()[:1], "x"), jax.P("x"))
    model = jax.jit(lambda x: jax.lax.with_sharding_constraint(-x, sharding) + 1, in_shardings=sharding)
    data = jax.export.export(model)(np.float32([1, 2])).serialize()
    assert b"sharding_constraint" in data
    module = ir.Module.parse(read(data))
    ops = module.body.operations[0].entry_block.operations
    assert {op.operation.name.split(".")[0] for op in ops} == {"stablehlo", "func"}


def test_unknown_properties_are_not_dropped(read):
    with pytest.raises(Refused, match=r"mhlo.trace: the properties of this op cannot be decoded"):
        read(plain(function(X, 'mhlo.trace %x, "tag" : tensor<2x2xf32>')))


def test_an_op_from_the_future_is_named(read):
    artifact = stablehlo.serialize_portable_artifact_str(OPS, NEWEST).replace(b"add_v1", b"add_v9")
    with pytest.raises(Refused, match=r"at byte \d+: vhlo.add_v9: this op is newer"):
        read(artifact)


if __name__ == "__main__":
    samples = ROOT / "crates/stablehlo/tests/samples"
    jax.config.update("jax_traceback_in_locations_limit", 0)
    with new_context():
        (samples / "oldest.mlirbc").write_bytes(stablehlo.serialize_portable_artifact_str(OPS, VERSIONS[0]))
        (samples / "newest.mlirbc").write_bytes(stablehlo.serialize_portable_artifact_str(OPS, NEWEST))
        (samples / "plain.mlirbc").write_bytes(plain(OPS))
        (samples / "resource.mlirbc").write_bytes(plain(RESOURCE + BLOB))
        (samples / "model.jax").write_bytes(exported())
