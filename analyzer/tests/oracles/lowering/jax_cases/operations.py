"""Each StableHLO operation, with the attributes and values at its edges. A case is a function and its arguments."""

import jax
import jax.numpy as jnp
import numpy as np
from data import EXTREMES, edges, floats, integers, pairs
from jax import lax

CASES = {}


def case(name, function, *arguments):
    CASES[name] = function, arguments


def each(names):
    return lambda *operands: [getattr(lax, name)(*operands) for name in names.split()]


def conversions(*types):
    return lambda x: [lax.convert_element_type(x, to) for to in types]


case("exact_floats", each("abs ceil floor neg sign is_finite round square"), EXTREMES)
case("round_even", lambda x: lax.round(x, lax.RoundingMethod.TO_NEAREST_EVEN), EXTREMES)
case("powers", each("cbrt exp expm1 log log1p logistic rsqrt sqrt tanh"), EXTREMES)
case("angles", each("sin cos tan asin acos atan sinh cosh asinh atanh erf erfc erf_inv"), floats(4, 9))
case("beyond_one", each("acosh lgamma digamma"), floats(30) * 4 + 5)
case("reflected_gamma", each("lgamma digamma"), np.float32([-3.3, -2.5, -0.7, -0.1, 0.1, 0.4]))
case("erf_inv_tails", lax.erf_inv, np.float32([-1, -0.9999, 0, 0.999, 0.99999, 1, 2]))
case("float_pairs", each("add sub mul div rem max min atan2 pow eq ne lt le gt ge"), *pairs(EXTREMES))
case("next_after", lambda a, b: lax.nextafter(a, b) - a, *pairs(EXTREMES[2:-3]))
case("doubles", each("add mul div atan2"), floats(5, dtype=np.float64), floats(5, seed=1, dtype=np.float64))
for dtype in (np.int8, np.uint8, np.int32, np.uint32, np.int64, np.uint64):
    name, values = dtype.__name__, edges(dtype)
    case(f"{name}_bits", each("neg sign bitwise_not population_count clz"), values)
    case(f"{name}_pairs", each("add sub mul div rem max min eq ne lt le gt ge"), *pairs(values))
    shifts = "shift_left shift_right_logical shift_right_arithmetic"
    case(f"{name}_logic", each(f"bitwise_and bitwise_or bitwise_xor {shifts}"), *pairs(values))
    case(f"{name}_conversions", conversions(bool, np.int16, np.uint16, np.int64, np.float32), values)
case("integer_abs", lax.abs, edges(np.int32))
case("truths", each("bitwise_and bitwise_or bitwise_xor max min eq lt ge"), *pairs([False, True]))
case("truth_conversions", conversions(np.int32, np.uint8, np.float32), np.array([False, True]))
case("to_integers", conversions(bool, np.int8, np.uint8, np.int32, np.uint32, np.int64), EXTREMES)
NARROW = np.float16, jnp.bfloat16, jnp.float8_e4m3fn, jnp.float8_e5m2
case("to_floats", conversions(*NARROW, np.float64), np.concatenate([EXTREMES, floats(99) * 500, floats(98) / 30]))
for dtype in NARROW:
    name = np.dtype(dtype).name
    case(f"{name}_pairs", each("add mul max lt"), floats(40, dtype=dtype), floats(40, seed=1, dtype=dtype))
for dtype in NARROW[2:]:
    case(f"every_{np.dtype(dtype).name}", conversions(np.float32), np.arange(256, dtype=np.uint8).view(dtype))
case("bitcast", lambda x: lax.bitcast_convert_type(x, np.int32), EXTREMES)
case("reduce_precision", lambda x: [lax.reduce_precision(x, *bits) for bits in [(5, 10), (8, 7), (4, 0)]], EXTREMES)
case("select", lambda p, x, y: [lax.select(p, x, y), lax.select(p[0], x, y)], floats(6) > 0, floats(6), -floats(6))
case("clamp", lambda x, y: [lax.clamp(y[0], x, y[1]), lax.clamp(-abs(x) / 2, x, x * x)], floats(9), floats(2))

case("iota", lambda x: [lax.broadcasted_iota(np.int32, (2, 3), 0), x + lax.iota(np.float32, 3)], floats(3))
case("broadcast_in_dim", lambda x: lax.broadcast_in_dim(x, (2, 3, 4, 5), (1, 2, 3)), floats(3, 1, 5))
case("reshape", lambda x: [x.reshape(4, 6), x.transpose(2, 0, 1).reshape(2, 12), x[1].reshape(-1)], floats(2, 3, 4))
case("reverse", lambda x: lax.rev(x, (0, 2)), floats(2, 3, 4))
case("slice", lambda x: [x[1:6:2, 2:9:3], x[3:3]], floats(7, 9))
case(
    "pad",
    lambda x, y: [lax.pad(x, y, [(1, 2, 0), (2, 0, 2)]), lax.pad(x, y, [(-1, 1, 1), (0, -2, 0)])],
    floats(3, 4),
    floats(),
)
case("concatenate", lambda x, y: jnp.concatenate([x, y, x], 1), floats(2, 3), floats(2, 1))
for name, starts in [("inside", [1, 2]), ("outside", [4, -20])]:
    starts = np.int32(starts)
    case(f"dynamic_slice_{name}", lambda x, at: lax.dynamic_slice(x, at, (2, 3)), floats(5, 6), starts)
    case(
        f"dynamic_update_{name}",
        lambda x, y, at: [lax.dynamic_update_slice(x, y, at), x],
        floats(5, 6),
        floats(2, 3),
        starts,
    )

ROWS = integers(-9, 9, 3, 4)
case("gather_rows", lambda x, at: [x[at], x.at[at].get(mode="fill", fill_value=7)], floats(6, 5), ROWS)
case("gather_points", lambda x, a, b: x[a, :, b], floats(4, 2, 5), integers(0, 4, 6), integers(0, 5, 6))
case("gather_batched", lambda x, at: jnp.take_along_axis(x, at, 1), floats(3, 7), integers(0, 7, 3, 2))
case("gather_windows", jax.vmap(lambda x, at: lax.dynamic_slice(x, at, (2, 2)), (None, 0)), floats(4, 5), ROWS[:, :2])
case(
    "scatter_rows",
    lambda x, at, y: [x.at[at].add(y), x.at[at].max(y), x.at[at].mul(y)],
    floats(6, 5),
    ROWS,
    floats(3, 4, 5),
)
case("scatter_set", lambda x, at, y: x.at[:, at].set(y), floats(2, 6), np.int32([5, 0, 9]), floats(2, 3))
case("scatter_batched", jax.vmap(lambda x, at, y: x.at[at].add(y)), floats(3, 7), ROWS, floats(3, 4))
WINDOWS = lax.ScatterDimensionNumbers((1,), (), (0,))
case(
    "scatter_windows",
    lambda x, at, y: lax.scatter_add(x, at, y, WINDOWS),
    floats(6),
    np.int32([[1], [4], [-1], [3]]),
    floats(4, 3),
)

case("dot", lambda x, y: [x @ y, x[0] @ y, x[0] @ x[1]], floats(3, 4), floats(4, 5))
case(
    "dot_batched",
    lambda x, y: lax.dot_general(x, y, (((3, 0), (0, 2)), ((1,), (3,)))),
    floats(2, 3, 4, 5),
    floats(5, 6, 2, 3),
)
case("dot_widening", lambda x: jnp.dot(x, x.T, preferred_element_type=np.float32), floats(3, 8, dtype=jnp.bfloat16))
case(
    "dot_of_bytes", lambda x: jnp.dot(x, x.T, preferred_element_type=np.int32), integers(-128, 128, 3, 8, dtype=np.int8)
)
case("dot_precise", lambda x: jnp.dot(x, x.T, precision="highest"), floats(3, 8))
for name, shapes, options in [
    ("strided", [(2, 3, 7, 6), (4, 3, 3, 2)], {"window_strides": (2, 1), "padding": "SAME"}),
    (
        "dilated",
        [(1, 2, 5, 9), (3, 2, 2, 3)],
        {"lhs_dilation": (2, 1), "rhs_dilation": (1, 2), "padding": [(1, 2), (-1, 0)]},
    ),
    ("channels_last", [(2, 5, 6, 3), (2, 3, 3, 4)], {"dimension_numbers": ("NHWC", "HWIO", "NHWC")}),
    ("grouped", [(2, 4, 5, 5), (6, 2, 2, 2)], {"feature_group_count": 2}),
    ("depthwise", [(2, 4, 5, 5), (4, 1, 3, 3)], {"feature_group_count": 4}),
    ("batch_grouped", [(4, 3, 5, 5), (6, 3, 2, 2)], {"batch_group_count": 2}),
    ("of_a_line", [(2, 3, 9), (4, 3, 3)], {"window_strides": (3,)}),
]:
    options = {"window_strides": (1, 1), "padding": "VALID"} | options
    case(
        f"convolution_{name}",
        lambda x, y, options=options: lax.conv_general_dilated(x, y, **options),
        *(floats(*shape) for shape in shapes),
    )

case("reduce", lambda x: [x.sum((0, 2)), x.max(1), x.min(), x.prod(2), (x > 0).any(0), (x > 0).all(0)], floats(2, 3, 4))
case("reduce_pairs", lambda x, y: [x.argmax(1), x.argmin(0), y.argmax()], integers(0, 3, 4, 5), EXTREMES)
case("reduce_window", lambda x: lax.reduce_window(x, -np.inf, lax.max, (1, 3, 2), (1, 2, 2), "SAME"), floats(2, 7, 6))
case(
    "reduce_window_dilated",
    lambda x: lax.reduce_window(x, 0.0, lax.add, (2, 2), (1, 2), [(1, 0), (0, 2)], (2, 1), (1, 3)),
    floats(4, 7),
)
case("cumulative", lambda x: [lax.cumsum(x, 1), lax.cumprod(x, 0), lax.cummax(x, 1, reverse=True)], floats(3, 7))
case(
    "select_and_scatter",
    jax.grad(lambda x: (lax.reduce_window(x, -np.inf, lax.max, (3, 2), (2, 1), "SAME") ** 2).sum()),
    integers(1, 4, 6, 5, dtype=np.float32),
)
case("top_k", lambda x, y: [*lax.top_k(x, 3), *lax.top_k(y, 4)], floats(2, 9), integers(0, 4, 9))
case(
    "sort",
    lambda x, y: [jnp.sort(x, 0), jnp.argsort(y), jnp.argsort(y, descending=True)],
    floats(6, 3),
    integers(0, 4, 2, 9),
)
case("sort_extremes", jnp.sort, EXTREMES[::-1])
case(
    "sort_by_two_keys",
    lambda *keys: lax.sort(keys, num_keys=2),
    integers(0, 3, 12),
    integers(0, 3, 12, seed=1),
    floats(12),
)

case("while_counted", lambda x: lax.fori_loop(2, 7, lambda i, x: x * 0.5 + i, x), floats(4))
for name, end in [("given", 5), ("empty", -3)]:
    case(
        f"while_{name}",
        lambda x, n: lax.fori_loop(np.int32(1), n, lambda i, x: x * 0.5 + i, x),
        floats(4),
        np.int32(end),
    )
case(
    "while_stepped", lambda x: lax.while_loop(lambda s: s[0] < 10, lambda s: (s[0] + 3, s[1] * 1.5), (0, x)), floats(4)
)
case(
    "while_swapping",
    lambda x, y: lax.fori_loop(0, 3, lambda i, s: (s[1], s[0][::-1] + s[1]), (x, y)),
    floats(4),
    floats(4, seed=1),
)
case("scan_backward", lambda x: lax.scan(lambda h, x: (h * 0.5 + x, h), x[0], x, reverse=True), floats(5, 3))
BRANCHES = [jnp.sin, lambda x: x[::-1], lambda x: x + x.sum()]
for number in (0, 1, 5):
    case(f"case_{number}", lambda n, x: lax.switch(n, BRANCHES, x), np.int32(number), floats(4))
case("optimization_barrier", lambda x: lax.optimization_barrier((x + 1, x))[0] * x, floats(4))
case("composite", lambda x: lax.composite(lambda x: x * x + 1, "squares.plus_one")(x) - x, floats(4))
MESH = jax.make_mesh((1,), ("rows",), axis_types=(jax.sharding.AxisType.Auto,))
case("sharding", lambda x: lax.with_sharding_constraint(x * 2, jax.NamedSharding(MESH, jax.P("rows"))) + 1, floats(4))
