"""JAX functions that between them use each op, and each of its attributes, that JAX exports.

Inputs are in the notation of the op tables. A case whose inputs have letters is also exported with symbolic sizes.
"""

import jax
import jax.numpy as jnp
import jax.scipy as jsp
import numpy as np
from jax import lax, nn
from ops.table import f, flags, i

FUNCTIONS = {}


def case(name, function, *inputs):
    assert name not in FUNCTIONS
    FUNCTIONS[name] = (function, inputs)


def weights(*shape):
    return np.random.default_rng(1).standard_normal(shape).astype(np.float32)


def each(*functions):
    return lambda *xs: [function(*xs) for function in functions]


def with_nan(x):
    return jnp.where(x > 2, np.nan, jnp.round(x))


# Elementwise
case(
    "arithmetic",
    each(jnp.add, jnp.subtract, jnp.multiply, jnp.divide, jnp.fmod, jnp.mod, jnp.arctan2),
    f("b 3"),
    f("3"),
)
case("extremes", lambda a, b: [op(with_nan(a), with_nan(b)) for op in (lax.max, lax.min)], f("n 9"), f("n 9"))
case("division_by_zero", lambda a, b: jnp.round(a) / jnp.abs(jnp.round(b)), f("n 9"), f("n 9"))
case("integer_division", each(lax.div, lax.rem, jnp.floor_divide, jnp.mod), i("n 9"), i("n 9", -2, 3))
case("constant_zero", lambda a: [lax.div(a, np.int32([0, 2, 0])), lax.rem(a, np.int32([0, 2, 0]))], i("3"))
case("integer_power", lambda a, b: [a**b, a**3], i("n 4", -3, 4), i("n 4", 0, 5))
case(
    "rounding",
    lambda x: each(jnp.floor, jnp.ceil, jnp.round, lax.round, jnp.sign, jnp.trunc)(jnp.round(x * 2) / 2),
    f("n 9"),
)
case(
    "smooth",
    each(jnp.exp, jnp.expm1, jnp.sin, jnp.cos, jnp.tanh, jnp.cbrt, jnp.sinh, jnp.cosh, jnp.arctan, jnp.arcsinh),
    f("n"),
)
case("positive", each(jnp.log, jnp.log1p, jnp.sqrt, lax.rsqrt, lax.lgamma, lax.digamma, jnp.arccosh), f("n", 1.1, 9))
case(
    "unit",
    each(jnp.tan, jnp.arcsin, jnp.arccos, jnp.arctanh, lax.erf, lax.erfc, lax.erf_inv, lax.bessel_i1e),
    f("n", -0.9, 0.9),
)
case("zeta", lambda s, q: [lax.zeta(s, q), lax.polygamma(jnp.floor(s), q)], f("n", 1.5, 4), f("n", 0.5, 4))
case("finite", lambda x: each(jnp.isfinite, jnp.isnan, jnp.isinf)(with_nan(x)), f("n 5"))
case("comparisons", each(lax.eq, lax.ne, lax.lt, lax.le, lax.gt, lax.ge), i("n 5", 0, 3), i("n 5", 0, 3))
case("logic", lambda a, b: [a & b, a | b, a ^ b, ~a, jnp.maximum(a, b)], flags("n 3"), flags("n 3"))
case("clamp_select", lambda x, k: [lax.clamp(-1.0, x, 2.0), lax.select_n(k, x, -x, x * 2)], f("n"), i("n", 0, 3))
for dtype in ["int32", "uint8", "uint32"]:
    shifts = each(lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic, lax.bitwise_and, lax.bitwise_or)
    case(f"shifts_{dtype}", shifts, i("n 9", -999, 999).to(dtype), i("n 9", 0, 40).to(dtype))
    case(f"counts_{dtype}", each(lax.population_count, lax.clz), i("n 9", -99, 999).to(dtype))
case("bitcast", lambda x: [lax.bitcast_convert_type(x, t) for t in ("int32", "uint8")], f("n"))
case("reduce_precision", lambda x: [lax.reduce_precision(x**9, e, m) for e, m in [(8, 7), (5, 10), (4, 3)]], f("n 9"))
case("next_after", lambda a, b: lax.bitcast_convert_type(lax.nextafter(a, b), "int32"), f("n 5"), f("n 5"))
case("casts", lambda x: [x.astype(t) for t in ("int32", "bool", "int8", "float16")], f("n"))
complex_functions = each(
    jnp.exp, jnp.log, jnp.sqrt, jnp.tanh, jnp.tan, jnp.abs, jnp.sign, jnp.log1p, jnp.expm1, jnp.conj
)
case(
    "complex",
    lambda a, b: [*complex_functions(lax.complex(a, b)), lax.complex(a, b) ** lax.complex(b, a)],
    f("n"),
    f("n", -1, 1),
)

# Layout
case(
    "layout",
    lambda x: [x.T, x[::-1], x.reshape(-1, 2), jnp.tile(x, (2, 1, 1)), jnp.concatenate([x, -x], 1)],
    f("b n 4"),
)
case("slices", lambda x: [x[1:], x[:, 1:4:2], x[-1], x[::2], jnp.roll(x, 1, 0)], f("h 5"))
case("pad", lambda x: [lax.pad(x, 7.0, [(1, 2, 1), (-1, 2, 2)]), lax.pad(x, 0.0, [(0, -1, 0), (-2, -1, 0)])], f("h 5"))
case("iota", lambda x: [x + jnp.arange(x.shape[0])[:, None], jnp.tril(x), jnp.eye(x.shape[0])], f("n m"))
case("sizes", lambda x: x[: x.shape[0] // 2] * (x.shape[0] % 3) / x.shape[1], f("h m"))
case("dynamic_slice", lambda x, k: lax.dynamic_slice(x, (k[0], k[1]), (2, 3)), f("6 5"), i("2"))
case("dynamic_update", lambda x, y, k: lax.dynamic_update_slice(x, y, (k[0], k[1])), f("6 5"), f("2 3"), i("2"))

# Gathers and scatters, with indices out of range
case(
    "take",
    lambda x, k: [x[k], x[:, k], jnp.take(x, k, 0), x[k, k], x.at[k].get(mode="fill", fill_value=7)],
    f("h 5"),
    i("b 3"),
)
case("take_along", lambda x, k: jnp.take_along_axis(x, k, 1, mode="clip"), f("b 5 2"), i("b 3 2"))
case("batched_slices", jax.vmap(lambda x, k: lax.dynamic_slice(x, (k[0], k[1]), (2, 3))), f("b 6 5"), i("b 2"))
case("windows", jax.vmap(lambda x, k: lax.dynamic_slice_in_dim(x, k, 3, 1), (None, 0), 1), f("2 7 3"), i("n"))
for update in ["add", "multiply", "min", "max"]:
    case(f"scatter_{update}", lambda x, k, y, update=update: getattr(x.at[:, k], update)(y), f("b 5"), i("4"), f("b 4"))
case("scatter_set", lambda x, k, y: x.at[jnp.arange(3) * 4 + k].set(y), f("h 2"), i("", 0, 4), f("3 2"))
case("scatter_box", lambda x, k, y: [x.at[k, 1:3].add(y), x.at[1:3, 2].set(y)], f("h 5"), i(), f("2"))
case("scatter_apply", lambda x, k: x.at[k].apply(jnp.sin), f("h"), i("3", 0, 5))
case("scatter_batched", jax.vmap(lambda x, k, y: x.at[k].add(y)), f("b 5"), i("b 3"), f("b 3"))
case("scatter_windows", jax.vmap(lambda x, k, y: lax.dynamic_update_slice(x, y, (k,))), f("b 6"), i("b"), f("b 2"))
case("segments", lambda x, k: jax.ops.segment_sum(x, k, 3), i("n 2"), i("n", -1, 4))

# Reductions
case(
    "reductions",
    lambda x: [x.sum(0), x.prod(1), x.max((0, 2)), x.min(), x.mean(1), x.var(2), (x > 0).any(0)],
    f("b n 3"),
)
case("arg", lambda x: [op(with_nan(x), axis) for op in (jnp.argmax, jnp.argmin) for axis in (0, 1)], f("n 7"))
case("arg_integers", lambda x: [x.argmax(1), (x > 0).argmin(0)], i("n 7", -1, 2))
case("reduce_initial", lambda x: lax.reduce(x, 0.5, lax.max, (0,)), f("h 7", -3, 1))
case("reduce_xor", lambda x: lax.reduce(x, 0, lax.bitwise_xor, (0, 2)), i("n 2 5"))
case(
    "reduce_pairs",
    lambda a, b: lax.reduce((a, b), (0.0, 9), lambda p, q: (p[0] + q[0], lax.min(p[1], q[1])), (1,)),
    f("2 h"),
    i("2 h"),
)
case(
    "running",
    lambda x: [op(x, 0, reverse=r) for op in (lax.cumsum, lax.cummax, lax.cumprod) for r in (False, True)],
    f("n 2"),
)
case("running_log", lambda x: lax.cumlogsumexp(x, 1), f("2 n"))


def window(x, initial, op, sizes, strides, padding, **more):
    return lax.reduce_window(x, initial, op, sizes, strides, padding, **more)


case(
    "max_pool",
    lambda x: [window(x, -np.inf, lax.max, (1, 3, 2, 1), (1, 2, 2, 1), p) for p in ("SAME", "VALID")],
    f("b 7 6 2"),
)
case("open_pool", lambda x: window(x, -np.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME"), f("1 h w 2"))
case("min_pool_first", lambda x: window(x, np.inf, lax.min, (1, 1, 2, 2), (1, 1, 1, 2), "SAME"), f("b 2 5 6"))
case(
    "sum_pools",
    lambda x: [window(x, 0.0, lax.add, s, (1, 2, 1), "SAME") for s in [(1, 3, 1), (1, 1, 2), (2, 2, 2)]],
    f("3 7 4"),
)
case(
    "dilated_window",
    lambda x: window(x, 0, lax.add, (2, 2), (1, 2), [(1, 0), (-1, 2)], base_dilation=(2, 1), window_dilation=(1, 2)),
    i("5 6"),
)
case("scan_from_zero", lambda x: window(x, 0.0, lax.max, (4,), (1,), [(3, 0)]), f("4", -3, -1))
case("large_window", lambda x: window(x, 0, lax.add, (9, 9), (2, 1), "SAME"), i("10 9"))
case("pool_gradient", jax.grad(lambda x: (window(x, -np.inf, lax.max, (3, 2), (2, 1), "SAME") ** 2).sum()), f("7 6"))

# Sorting
case("sort", lambda x: [jnp.sort(with_nan(x), 0), jnp.argsort(with_nan(x)), jnp.argsort(x, descending=True)], f("n 7"))
case("sort_two_keys", lambda a, b, c: lax.sort((a, b, c), 1, num_keys=2), i("2 h", 0, 2), i("2 h", 0, 3), f("2 h"))
case("sort_flags", lambda a, b: lax.sort((a, b), num_keys=1), flags("h"), f("h"))
case("top_k", lambda x: lax.top_k(jnp.round(x) + 0.5, 3), f("b 7"))
case("top_k_open", lambda x: lax.top_k(x, x.shape[0]), f("h"))
case("approx_top_k", lambda x: [*lax.approx_max_k(x, 2), *lax.approx_min_k(x, 2, 0)], f("4 7"))
case("search", lambda x, y: jnp.searchsorted(jnp.sort(x), y), f("9"), f("n"))

# Products
case(
    "dots", lambda a, b: [a @ b, a @ b[:, 0], jnp.einsum("bij,jk->kib", a, b), weights(2, 3) @ b], f("b n 3"), f("3 m")
)
case("attention", lambda q, k: nn.dot_product_attention(q, k, k, is_causal=True), f("b n 2 4"), f("b n 2 4"))
case(
    "integer_dot",
    lambda a, b: jnp.matmul(a, b, preferred_element_type="int32"),
    i("n 3", -99, 99).to("int8"),
    i("3 2").to("int8"),
)
case("ragged_dot", lambda x, k: lax.ragged_dot(x, weights(3, 4, 2), k), f("7 4"), i("3", 0, 3))
LAST, FIRST = ("NHWC", "HWIO", "NHWC"), ("NCHW", "OIHW", "NCHW")
for name, sizes, shape, strides, padding, more in [
    ("same", "b h w 2", (3, 3, 2, 4), (2, 2), "SAME", {"dimension_numbers": LAST}),
    ("valid", "b h w 2", (3, 2, 2, 4), (2, 1), "VALID", {"dimension_numbers": LAST, "rhs_dilation": (1, 2)}),
    (
        "first",
        "b 4 h w",
        (6, 2, 3, 3),
        (1, 2),
        [(1, 1), (2, 0)],
        {"dimension_numbers": FIRST, "feature_group_count": 2},
    ),
    ("cropping", "b 2 h w", (3, 2, 2, 2), (1, 1), [(-1, 2), (1, -2)], {}),
    ("spread", "b 2 h w", (3, 2, 3, 2), (2, 1), [(1, 1), (0, 3)], {"lhs_dilation": (2, 3)}),
    ("batch_groups", "4 2 5 5", (6, 2, 2, 2), (1, 1), "SAME", {"batch_group_count": 2}),
    (
        "spread_groups",
        "b 4 h w",
        (4, 1, 3, 3),
        (1, 1),
        [(1, 2), (1, 2)],
        {"lhs_dilation": (2, 2), "feature_group_count": 4},
    ),
    ("too_large", "b 2 3 5", (3, 2, 5, 2), (1, 1), "VALID", {}),
    ("line", "b 2 h", (3, 2, 3), (2,), "SAME", {}),
    ("volume", "b 2 4 4 h", (3, 2, 2, 2, 2), (1, 2, 1), "SAME", {}),
    ("point", "b 2", (3, 2), (), "VALID", {}),
]:
    arguments = (weights(*shape), strides, padding)
    case(
        f"conv_{name}",
        lambda x, arguments=arguments, more=more: lax.conv_general_dilated(x, *arguments, **more),
        f(sizes),
    )
for padding in ["SAME", "VALID", ((1, 2), (2, 2))]:
    case(
        f"transposed_{padding[0]}",
        lambda x, p=padding: lax.conv_transpose(x, weights(3, 4, 2, 3), (2, 2), p),
        f("b h w 2"),
    )
case(
    "conv_gradient",
    jax.grad(lambda x, k: jnp.sin(lax.conv(x, k, (2, 1), "SAME")).sum(), (0, 1)),
    f("2 2 5 5"),
    f("3 2 3 3", -1, 1),
)


def definite(a):
    return a @ a.mT + 9 * jnp.eye(a.shape[-1])


case("cholesky", lambda a: jnp.linalg.cholesky(definite(a)), f("b 4 4"))
case(
    "solve",
    lambda a, y: [jnp.linalg.solve(definite(a)[:, ::-1], y), jnp.linalg.slogdet(definite(a))[1]],
    f("2 4 4"),
    f("2 4 2"),
)
for left, lower, turned, unit in [
    (True, True, False, False),
    (False, True, True, True),
    (True, False, True, False),
    (False, False, False, False),
]:
    options = {"left_side": left, "lower": lower, "transpose_a": turned, "unit_diagonal": unit}
    case(
        f"triangular_{left}_{lower}",
        lambda a, y, o=options: lax.linalg.triangular_solve(a + 5 * jnp.eye(3), y, **o),
        f("2 3 3", -1, 1),
        f("2 3 3"),
    )
case(
    "fft",
    lambda x: [jnp.fft.rfft(x), jnp.fft.fft2(x), jnp.fft.ifft(x), jnp.fft.irfft2(jnp.fft.rfft2(x) * 2)],
    f("b 5 8"),
)
case("long_fft", jnp.fft.rfft, f("b 16000"))
case("log_sum_exp", lambda x: [jsp.special.logsumexp(x, 1), nn.softplus(x), nn.softmax(x, 0)], f("b n"))

# Forms that are nearly ones which have a builtin
case(
    "near_softmax",
    lambda x: [
        jnp.exp(x - x.max(0)) / jnp.exp(x - x.max(0)).sum(1),
        jnp.exp(x - x.max(1)) / jnp.exp(x - x.max(1)).sum(1),
    ],
    f("3 3"),
)
case(
    "near_activations",
    lambda x: [2 / (1 + jnp.exp(-x)), jnp.where(x > 1, x, x * 0.1), jnp.where(abs(x) < 1, x, lax.erfc(x))],
    f("n 9"),
)
case(
    "near_means",
    lambda x: [x.sum(1) / 7, window(x, 0.0, lax.add, (1, 3, 3, 1), (1, 1, 1, 1), "SAME") / 4],
    f("b 6 6 2"),
)
case(
    "near_resizes",
    lambda x: [jax.image.resize(x, (1, *s, 2), m) for s in [(9, 7), (3, 4)] for m in ("linear", "nearest", "cubic")],
    f("1 6 6 2"),
)

# Control flow
case(
    "cond",
    lambda x, k: [lax.cond(k > 0, jnp.sin, jnp.cos, x), lax.switch(k, [jnp.sin, jnp.abs, jnp.exp], x)],
    f("n"),
    i("", -1, 4),
)
case("while", lambda x: lax.while_loop(lambda s: s[0].sum() < 99, lambda s: (s[0] * 2, s[1] + 1), (x, 0)), f("n", 1, 2))
case("scan", lambda x: lax.scan(lambda h, x: (jnp.tanh(h + x),) * 2, x[0], x, reverse=True), f("n 3"))
case("barrier", lambda x: lax.optimization_barrier((x, x * 2)), f("n"))
case("unused_input", lambda a, b: b + 1, f("n"), f("3"))

# Random numbers, bit for bit
case(
    "threefry", lambda k: [jax.random.bits(jax.random.key(k), (5,)), jax.random.normal(jax.random.key(k), (2, 3))], i()
)
case("random_like", lambda x, k: x + jax.random.uniform(jax.random.key(k), x.shape), f("b 3"), i())
for name in ["RNG_THREE_FRY", "RNG_PHILOX", "RNG_DEFAULT"]:
    for shape, dtype in [((3, 4), "uint32"), ((3, 5), "uint8"), ((), "uint32")]:
        algorithm = getattr(lax.RandomAlgorithm, name)
        case(
            f"{name}_{dtype}_{len(shape)}",
            lambda k, a=(shape, dtype, algorithm): lax.rng_bit_generator(k, *a),
            i("4", 0, 99).to("uint32"),
        )
