"""StableHLO that JAX does not write: rare ops, other spellings, composites, quantized types and test programs."""

import json
import re

import jax
import litert
import numpy as np
import pytest
import xla
from jax import lax, nn
from oracle import ROOT, Refused, assert_same, check_calls, convert, litemill, run
from stablehlo.functions import weights
from test_jax import check, check_text

PROGRAMS = (ROOT / "tests/stablehlo/programs.mlir").read_text().split("// -----")


def save(folder, text):
    (folder / "model.mlir").write_text(text)
    return folder / "model.mlir"


def check_against(model, feed, wanted):
    file = convert(model, model.with_name("model.tflite"))
    call = ("serving_default", {f"input_{i}": x for i, x in enumerate(feed)})
    check_calls(file, [call], [{f"output_{i}": y for i, y in enumerate(wanted)}])
    for got, want in zip(run(model, feed), wanted, strict=True):
        assert_same(got, want)
    return file


@pytest.mark.parametrize("text", PROGRAMS, ids=lambda text: re.search(r"@(\w+)", text)[1])
def test_programs_agree_with_xla(text, tmp_path):
    model, rng = save(tmp_path, re.sub(r"func.func @\w+", "func.func @main", text)), np.random.default_rng(0)
    module = xla.parse(model)
    types = [argument.type for argument in module.body.operations[0].arguments]
    feed = [rng.standard_normal(ty.shape, "float32") if str(ty.element_type) == "f32" else np.int32(4) for ty in types]
    feed = [np.asarray(x) for x in feed]
    check_against(model, feed, list(xla.run(model, {f"input_{i}": x for i, x in enumerate(feed)}).values()))


def test_resources_and_chlo(tmp_path):
    model = save(
        tmp_path,
        """func.func @main(%x: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x2xi32>) {
          %w = stablehlo.constant dense_resource<torch_weights> : tensor<2xf32>
          %0 = chlo.broadcast_subtract %x, %w {broadcast_dimensions = array<i64: 0>}
            : (tensor<2x3xf32>, tensor<2xf32>) -> tensor<2x3xf32>
          %1 = chlo.erfc %0 : tensor<2x3xf32> -> tensor<2x3xf32>
          %values, %positions = chlo.top_k(%0, k = 2) : tensor<2x3xf32> -> (tensor<2x2xf32>, tensor<2x2xi32>)
          return %1, %positions : tensor<2x3xf32>, tensor<2x2xi32>
        }
        {-# dialect_resources: {
          builtin: { unused: "0x0400000000000000", torch_weights: "0x040000000000803F000000C0" }
        } #-}""",
    )
    check(model, lambda x: (lax.erfc(x - np.float32([[1], [-2]])), lax.top_k(x, 2)[1]), [[weights(2, 3)]])


def test_shape_dialects_keep_a_broadcast_dynamic(tmp_path):
    model = save(
        tmp_path,
        """func.func @main(%a: tensor<?x?xf32>, %b: tensor<?xf32>) -> (tensor<?x?xf32>, tensor<?xf32>) {
          %sa = shape.shape_of %a : tensor<?x?xf32> -> tensor<2xindex>
          %sb = shape.shape_of %b : tensor<?xf32> -> tensor<1xindex>
          %witness = shape.cstr_broadcastable %sa, %sb : tensor<2xindex>, tensor<1xindex>
          %sum = shape.assuming %witness -> (tensor<?x?xf32>) {
            %s = shape.broadcast %sa, %sb : tensor<2xindex>, tensor<1xindex> -> tensor<2xindex>
            %x = stablehlo.dynamic_broadcast_in_dim %a, %s, dims = [0, 1]
              : (tensor<?x?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
            %y = stablehlo.dynamic_broadcast_in_dim %b, %s, dims = [1]
              : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
            %z = stablehlo.add %x, %y : tensor<?x?xf32>
            shape.assuming_yield %z : tensor<?x?xf32>
          }
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %rows = tensor.dim %sum, %c0 : tensor<?x?xf32>
          %all = shape.shape_of %sum : tensor<?x?xf32> -> tensor<2xindex>
          %columns = tensor.extract %all[%c1] : tensor<2xindex>
          %count = arith.muli %rows, %columns : index
          %narrow = arith.index_cast %count : index to i32
          %shape = tensor.from_elements %narrow : tensor<1xi32>
          %flat = stablehlo.dynamic_reshape %sum, %shape : (tensor<?x?xf32>, tensor<1xi32>) -> tensor<?xf32>
          return %sum, %flat : tensor<?x?xf32>, tensor<?xf32>
        }""",
    )
    feeds = [[weights(2, 3), weights(3)], [weights(4, 1), weights(5)], [weights(1, 2), weights(1)]]
    check(model, lambda a, b: (a + b, (a + b).ravel()), feeds)


def test_tuples_and_tokens_leave_the_interface(tmp_path):
    model = save(
        tmp_path,
        """func.func @main(%t: !stablehlo.token, %pair: tuple<tensor<2xf32>, tensor<?xf32, #stablehlo.bounds<4>>>)
            -> (!stablehlo.token, tuple<tensor<?xf32, #stablehlo.bounds<4>>, tuple<tensor<2xf32>>>) {
          %a = stablehlo.get_tuple_element %pair[0]
            : (tuple<tensor<2xf32>, tensor<?xf32, #stablehlo.bounds<4>>>) -> tensor<2xf32>
          %b = stablehlo.get_tuple_element %pair[1]
            : (tuple<tensor<2xf32>, tensor<?xf32, #stablehlo.bounds<4>>>) -> tensor<?xf32, #stablehlo.bounds<4>>
          %c = stablehlo.negate %b : tensor<?xf32, #stablehlo.bounds<4>>
          %inner = stablehlo.tuple %a : tuple<tensor<2xf32>>
          %outer = stablehlo.tuple %c, %inner : tuple<tensor<?xf32, #stablehlo.bounds<4>>, tuple<tensor<2xf32>>>
          return %t, %outer : !stablehlo.token, tuple<tensor<?xf32, #stablehlo.bounds<4>>, tuple<tensor<2xf32>>>
        }""",
    )
    check(model, lambda a, b: (-b, a), [[weights(2), weights(3)]])


def pooled(x):
    return lax.reduce_window(x, 0.0, lax.add, (1, 1, 3, 3), (1, 1, 2, 2), [(0, 0), (0, 0), (1, 1), (1, 1)])


def resized(method, side):
    return lambda x, **_: jax.image.resize(x, (1, 2, side, side), method)


POOL = {"kernel_size": np.array([3, 3]), "stride": np.array([2, 2]), "padding": np.array([1, 1]), "ceil_mode": False}
LARGER, SMALLER = ({"size": np.array([side, side]), "is_nchw_op": True} for side in (12, 3))


@pytest.mark.parametrize(
    ("name", "attributes", "meaning", "builtin"),
    [
        ("aten.gelu.default", {"approximate": "none"}, lambda x, **_: x * jax.scipy.stats.norm.cdf(x), "GELU"),
        ("tfl.gelu", {"approximate": True}, lambda x, **_: nn.gelu(x), "GELU"),
        ("aten.hardswish.default", {}, lambda x: nn.hard_swish(x), "HARD_SWISH"),
        (
            "aten.avg_pool2d.default",
            POOL | {"count_include_pad": True},
            lambda x, **_: pooled(x) / 9,
            "AVERAGE_POOL_2D",
        ),
        (
            "aten.avg_pool2d.default",
            POOL | {"count_include_pad": False},
            lambda x, **_: pooled(x) / pooled(x * 0 + 1),
            None,
        ),
        ("odml.upsample_bilinear2d", LARGER | {"align_corners": False}, resized("linear", 12), "RESIZE_BILINEAR"),
        ("odml.upsample_bilinear2d", SMALLER | {"align_corners": False}, resized("linear", 3), None),
        ("tfl.resize_nearest_neighbor", LARGER, resized("nearest", 12), "RESIZE_NEAREST_NEIGHBOR"),
        ("odml.anything_else", {"k": 2}, lambda x, **_: lax.sin(x), "SIN"),
    ],
)
def test_composites_are_taken_by_name_or_inlined(name, attributes, meaning, builtin, tmp_path):
    attributes = {
        key: tuple(value.tolist()) if isinstance(value, np.ndarray) else value for key, value in attributes.items()
    }
    file = check_text(tmp_path, lambda x: lax.composite(meaning, name)(x, **attributes), [[weights(1, 2, 6, 6)]])
    assert builtin is None or builtin in litert.op_names(file)


def test_what_pytorch_writes_as_bytecode(tmp_path):
    """Its weights are ops of `arith`, and only a composite's marks say which GELU is meant."""

    def mark(value, is_input, attributes):
        fields = {"name": "aten.gelu.default", "pos": 0, "id": "1f", "is_input": is_input, "attr": attributes}
        text = json.dumps(fields).replace('"', r"\22")
        return f'stablehlo.custom_call @mark_tensor({value}) {{backend_config = "{text}"}} : (!t) -> !t'

    text = f"""!t = tensor<3xf32>
    func.func @main(%x: !t) -> !t {{
      %w = arith.constant dense<[1.0, -2.0, 3.0]> : !t
      %0 = stablehlo.multiply %x, %w : !t
      %1 = {mark("%0", True, None)}
      %2 = chlo.erf %1 : !t -> !t
      %3 = {mark("%2", False, {"approximate": "tanh"})}
      return %3 : !t
    }}"""
    module = xla.parse(save(tmp_path, text))
    with (tmp_path / "model.mlirbc").open("wb") as file:
        module.operation.write_bytecode(file)
    check(tmp_path / "model.mlirbc", lambda x: nn.gelu(x * np.float32([1, -2, 3])), [[weights(3)]])


def test_an_index_wraps_as_it_is_narrowed(tmp_path):
    model = save(
        tmp_path,
        """func.func @main(%x: tensor<4xf32>, %i: tensor<i64>) -> tensor<1xf32> {
          %0 = stablehlo.convert %i : (tensor<i64>) -> tensor<i32>
          %1 = stablehlo.dynamic_slice %x, %0, sizes = [1] : (tensor<4xf32>, tensor<i32>) -> tensor<1xf32>
          return %1 : tensor<1xf32>
        }""",
    )
    check_against(model, [weights(4), np.array(2**32 + 1)], [weights(4)[1:2]])


def quantized(shape, scale, zero_point=0, storage="i8", axis=None):
    parameters = f":{axis}, {{{', '.join(map(str, scale))}}}" if axis is not None else f", {scale}:{zero_point}"
    return f"tensor<{''.join(f'{size}x' for size in shape)}!quant.uniform<{storage}:f32{parameters}>>"


def dense(array):
    return f"dense<{array.tolist()}> : tensor<{'x'.join(map(str, array.shape))}xi{8 * array.itemsize}>"


def check_quantized(folder, text, feed, want):
    """Gives the builtins, once LiteRT and the evaluator are within one step of the expected integers."""
    file = convert(save(folder, text), folder / "model.tflite")
    call = ("serving_default", {f"input_{i}": x for i, x in enumerate(feed)})
    results = [litert.run(file, [call], xnnpack)[0]["output_0"] for xnnpack in (True, False)]
    for got in results + run(folder / "model.mlir", feed):
        assert got.dtype == np.int8 and got.shape == want.shape and np.abs(got.astype(int) - want).max() <= 1
    return litert.op_names(file)


def conv(groups=1, spacing=1):
    op = f"""stablehlo.convolution(%x, %w) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
        window = {{pad = [[{spacing}, 1], [{spacing}, 1]], lhs_dilate = [{spacing}, {spacing}]}}
        {{batch_group_count = 1 : i64, feature_group_count = {groups} : i64}}"""
    arguments = ((1, 1), [(spacing, 1)] * 2, (spacing,) * 2, None, ("NHWC", "HWIO", "NHWC"), groups)
    return op, lambda x, w: np.asarray(lax.conv_general_dilated(x, w, *arguments)), (3, 3, 4 // groups, 4)


LAYERS = {
    "FULLY_CONNECTED": ("stablehlo.dot_general %x, %w, contracting_dims = [3] x [0]", np.matmul, (4, 4)),
    "CONV_2D": conv(),
    "DEPTHWISE_CONV_2D": conv(groups=4),
    "TRANSPOSE_CONV": conv(spacing=2),
}


@pytest.mark.parametrize("per_axis", [False, True])
@pytest.mark.parametrize("builtin", LAYERS)
def test_a_quantized_layer_with_bias_and_activation_is_one_integer_kernel(builtin, per_axis, tmp_path):
    (op, product, shape), rng = LAYERS[builtin], np.random.default_rng(0)
    x, w = rng.integers(-128, 128, (2, 5, 5, 4), "int8"), rng.integers(-127, 128, shape, "int8")
    bias, scales = rng.integers(-3000, 3000, 4, "int32"), np.array([0.01, 0.02, 0.005, 0.013] if per_axis else [0.01])
    real = np.maximum((product(x.astype("float32") - 3, w.astype("float32")) + bias) * scales * 0.05, 0)

    def sums(shape, factor=0.05, storage="i32"):
        own = (scales * factor).tolist()
        return quantized(shape, own, 0, storage, len(shape) - 1) if per_axis else quantized(shape, own[0], 0, storage)

    operand, filters, result = quantized(x.shape, 0.05, 3), sums(shape, 1, "i8"), quantized(real.shape, 0.2, -100)
    text = f"""func.func @main(%x: {operand}) -> {result} {{
      %w = stablehlo.constant() {{value = {dense(w)}}} : () -> {filters}
      %b = stablehlo.constant() {{value = {dense(bias)}}} : () -> {sums([4])}
      %zero = stablehlo.constant() {{value = dense<0> : tensor<4xi32>}} : () -> {sums([4])}
      %0 = {op} : ({operand}, {filters}) -> {sums(real.shape)}
      %1 = stablehlo.broadcast_in_dim %b, dims = [3] : ({sums([4])}) -> {sums(real.shape)}
      %2 = stablehlo.add %0, %1 : {sums(real.shape)}
      %3 = stablehlo.broadcast_in_dim %zero, dims = [3] : ({sums([4])}) -> {sums(real.shape)}
      %4 = stablehlo.maximum %2, %3 : {sums(real.shape)}
      %5 = stablehlo.uniform_quantize %4 : ({sums(real.shape)}) -> {result}
      return %5 : {result}
    }}"""
    assert check_quantized(tmp_path, text, [x], np.clip(np.round(real / 0.2) - 100, -128, 127)) == [builtin]


def test_quantized_data_is_moved_as_integers(tmp_path):
    def q(*shape):
        return quantized(shape, 0.3, -5)

    text = f"""func.func @main(%x: {q(2, 3)}, %i: tensor<i32>, %rows: tensor<5x1xi32>) -> {q(5, 4, 2)} {{
      %fill = stablehlo.constant() {{value = dense<9> : tensor<i8>}} : () -> {q()}
      %0 = stablehlo.broadcast_in_dim %x, dims = [2, 0] : ({q(2, 3)}) -> {q(3, 4, 2)}
      %1 = stablehlo.pad %0, %fill, low = [1, 0, 0], high = [0, 1, 0], interior = [1, 0, 2]
        : ({q(3, 4, 2)}, {q()}) -> {q(6, 5, 4)}
      %2 = stablehlo.slice %1 [0:6, 0:5, 0:4:3] : ({q(6, 5, 4)}) -> {q(6, 5, 2)}
      %3 = stablehlo.dynamic_slice %2, %i, %i, %i, sizes = [5, 4, 2]
        : ({q(6, 5, 2)}, tensor<i32>, tensor<i32>, tensor<i32>) -> {q(5, 4, 2)}
      %4 = "stablehlo.gather"(%3, %rows) {{slice_sizes = array<i64: 1, 4, 2>, dimension_numbers = #stablehlo.gather<
        offset_dims = [1, 2], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1,>}}
        : ({q(5, 4, 2)}, tensor<5x1xi32>) -> {q(5, 4, 2)}
      return %4 : {q(5, 4, 2)}
    }}"""
    x, rows = np.int8([[1, -128, 30], [127, 50, -60]]), np.int32([[4], [0], [1], [9], [2]])
    padded = lax.pad(np.broadcast_to(x.T[:, None], (3, 4, 2)), np.int8(9), [(1, 0, 1), (0, 1, 0), (0, 0, 2)])
    want = np.asarray(padded)[1:, 1:, ::3][[4, 0, 1, 4, 2]]
    assert "DEQUANTIZE" not in check_quantized(tmp_path, text, [x, np.array(7, "int32"), rows], want)


@pytest.mark.parametrize("distribution", ["UNIFORM", "NORMAL"])
def test_rng_has_its_distribution(distribution, tmp_path):
    model = save(
        tmp_path,
        f"""func.func @main(%a: tensor<f32>, %b: tensor<f32>) -> tensor<9000xf32> {{
          %shape = stablehlo.constant dense<9000> : tensor<1xi64>
          %0 = stablehlo.rng %a, %b, %shape, distribution = {distribution}
            : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<9000xf32>
          return %0 : tensor<9000xf32>
        }}""",
    )
    feed = {"input_0": np.array(1, "float32"), "input_1": np.array(3, "float32")}
    [drawn] = litert.run(convert(model, tmp_path / "model.tflite"), [("serving_default", feed)])
    for x in [drawn["output_0"], *run(model, feed.values())]:
        np.testing.assert_allclose([x.mean(), x.std()], [2, 3**-0.5] if distribution == "UNIFORM" else [1, 3], rtol=0.2)


@pytest.mark.parametrize(
    ("op", "reason"),
    [
        ('"stablehlo.all_gather"(%x) {all_gather_dim = 0} : (tensor<2xf32>) -> tensor<2xf32>', "between devices"),
        ("stablehlo.custom_call @my_kernel(%x) : (tensor<2xf32>) -> tensor<2xf32>", "the custom call 'my_kernel'"),
        ("stablehlo.constant dense_resource<__elided__> : tensor<2xf32>", "its data was left out"),
        ("stablehlo.slice %x [0:1] : (tensor<2xf32>) -> tensor<2xf32>", r"it gives float32\[1\], not float32\[2\]"),
        ("stablehlo.transpose %x, dims = [1] : (tensor<2xf32>) -> tensor<2xf32>", "not distinct axes"),
    ],
)
def test_refusals_name_the_line_and_the_cause(op, reason, tmp_path):
    model = save(
        tmp_path, f"func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {{\n%0 = {op}\nreturn %0 : tensor<2xf32>\n}}"
    )
    with pytest.raises(Refused, match=f"line 2, column 1: .*{reason}"):
        convert(model, tmp_path / "model.tflite")


@pytest.mark.parametrize(
    ("check", "holds"),
    [
        ("check.expect_eq_const %x, dense<[1.0, 0x7FC00000]> : tensor<2xf32>", True),
        ("check.expect_eq %x, %near : tensor<2xf32>", False),
        ("check.expect_almost_eq %x, %near : tensor<2xf32>", True),
        ("check.expect_almost_eq_const %x, dense<[1.001, 0x7FC00000]> : tensor<2xf32>", False),
        ("check.expect_almost_eq_const %x, dense<[1.001, 0x7FC00000]> : tensor<2xf32> {tolerance = 0.01 : f64}", True),
        ("check.expect_close %x, %near, max_ulp_difference = 2 : tensor<2xf32>, tensor<2xf32>", True),
        ("check.expect_close %x, %near, max_ulp_difference = 1 : tensor<2xf32>, tensor<2xf32>", False),
        ("stablehlo.custom_call @check.expect_close(%x, %near) : (tensor<2xf32>, tensor<2xf32>) -> ()", True),
        ("stablehlo.custom_call @check.expect_eq(%x, %near) : (tensor<2xf32>, tensor<2xf32>) -> ()", False),
        ('check.expect_serialized_eq %x, probe_id = "seen", iter = 0 : tensor<2xf32>', True),
        ('check.expect_serialized_eq %near, probe_id = "seen" : tensor<2xf32>', False),
    ],
)
def test_run_honours_checks_in_every_part_of_a_file(check, holds, tmp_path):
    text = f"""func.func @first() {{ return }}
// -----
func.func @second() {{
  %0 = stablehlo.constant dense<[1.0, 0x7FC00000]> : tensor<2xf32>
  %x = interpreter.probe %0, probe_id = "seen" : tensor<2xf32>
  %near = stablehlo.constant dense<[0x3F800002, 0x7FC00000]> : tensor<2xf32>
  {check}
  return
}}"""
    done = litemill("run", save(tmp_path, text))
    assert (done.returncode, done.stdout) == ((0, "1 check passed\n") if holds else (1, ""))
    assert holds or "line 7, column 3: 1 of 2 elements differ; [0] is 1.0, not 1.00" in done.stderr
