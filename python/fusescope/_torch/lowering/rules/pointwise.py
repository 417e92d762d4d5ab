"""Operations on each element. As in PyTorch, 16-bit floats are computed in `f32`, and rounded once an operation."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import torch

from ..call import Call, Rule, rule
from ..function import Nest, Point, View
from ..indices import Size, Unsupported
from ..scalars import Dtype, Scalar, is_float, widened


def promoted(*operands: Any) -> Dtype:
    def stand_in(operand: Any) -> Any:
        if isinstance(operand, View):
            return torch.empty([1] * min(operand.rank, 1), dtype=operand.dtype, device="meta")
        return operand if isinstance(operand, int | float) else 1

    return torch.result_type(*map(stand_in, operands))


def apply(call: Call, element: Callable[..., Scalar], operands: tuple[Any, ...], common: Dtype, rounds: bool) -> View:
    """Arithmetic takes numbers and tensors of rank 0 at their full precision, unless it `rounds` them to `common`."""
    splits, read = call.together(operands)

    def convert(nest: Nest, operand: Any, value: Any) -> Scalar | None:
        first = common if rounds or (isinstance(operand, View) and operand.rank) else widened(common)
        if value is None:
            return None
        return (value.to(first) if isinstance(value, Scalar) else nest.constant(value, first)).to(widened(common))

    def compute(nest: Nest, point: Point) -> Scalar:
        values = (convert(nest, *pair) for pair in zip(operands, read(nest, point), strict=True))
        return element(*values).to(call.result.dtype)

    return call.compute(splits, compute)


def arithmetic(call: Call, element: Callable[..., Scalar], *operands: Any) -> View:
    return apply(call, element, operands, call.result.dtype, rounds=False)


def define(names: str, element: Callable[..., Scalar], common: Callable[..., Dtype] | None = None) -> Rule:
    """`common` gives the type of the operands where that is not the result's."""

    @rule(names)
    def lower(call: Call, *operands: Any) -> View:
        return apply(call, element, operands, common(*operands) if common else call.result.dtype, rounds=bool(common))

    return lower


def function(name: str) -> Callable[..., Scalar]:
    return lambda x, *others: x.math(name, *others)


def rounding(name: str) -> Callable[[Scalar], Scalar]:
    return lambda x: x.math(name) if is_float(x.dtype) else x


def sigmoid(x: Scalar) -> Scalar:
    return 1 / ((-x).math("exp") + 1)


def remainder(x: Scalar, y: Scalar) -> Scalar:
    rest = x.arith(y, "remf", "remsi", "remui")
    return (rest.compare("ne", 0) & ((rest < 0) ^ (y < 0))).select(rest + y, rest)


def floor_divide(x: Scalar, y: Scalar) -> Scalar:
    """For floats, Python's algorithm, which is PyTorch's."""
    if not is_float(x.dtype):
        return x.arith(y, "", "floordivsi", "divui")
    rest = x.arith(y, "remf")
    ratio = (x - rest) / y
    ratio = (rest.compare("ne", 0) & ((rest < 0) ^ (y < 0))).select(ratio - 1, ratio)
    floor = ratio.math("floor")
    floor = ratio.equals(0).select(x.like(0).math("copysign", x / y), (ratio - floor > 0.5).select(floor + 1, floor))
    return y.equals(0).select(x / y, floor)


def truncated_divide(x: Scalar, y: Scalar) -> Scalar:
    return (x / y).math("trunc") if is_float(x.dtype) else x.arith(y, "", "divsi", "divui")


for name in "acos acosh asin asinh atan atan2 atanh copysign cos cosh erf erfc exp exp2 expm1".split():  # noqa: SIM905
    define(name, function(name))
for name in ("log", "log10", "log1p", "log2", "rsqrt", "sin", "sinh", "sqrt", "tan", "tanh"):
    define(name, function(name))
for name in ("ceil", "floor", "trunc"):
    define(name, rounding(name))
for name in ("eq", "ne", "lt", "le", "gt", "ge"):
    define(name, functools.partial(lambda predicate, x, y: x.compare(predicate, y), name), promoted)
for name, method in {"and": "__and__", "or": "__or__", "xor": "__xor__", "not": "__invert__"}.items():
    define(f"bitwise_{name}", operation := getattr(Scalar, method))
    define(f"logical_{name}", operation, lambda *_: torch.bool)

define("round.default", rounding("roundeven"))
define("abs", abs)
define("neg", operator.neg)
define("mul", operator.mul)
define("reciprocal", lambda x: 1 / x)
define("sign sgn", lambda x: x if x.dtype == torch.bool else (x > 0).to(x.dtype) - (x < 0).to(x.dtype))
define("maximum max.other clamp_min", Scalar.maximum)
define("minimum min.other clamp_max", Scalar.minimum)
define("fmax", lambda x, y: x.arith(y, "maxnumf", "maxsi", "maxui", "ori"))
define("fmin", lambda x, y: x.arith(y, "minnumf", "minsi", "minui", "andi"))
define("isnan", Scalar.is_nan, lambda x: x.dtype)
define("isinf", lambda x: abs(x).equals(math.inf) if is_float(x.dtype) else x.is_nan(), lambda x: x.dtype)
define("relu", lambda x: x.maximum(0))
define("sigmoid", sigmoid)
define("silu", lambda x: x / ((-x).math("exp") + 1))
define("sigmoid_backward", lambda gradient, y: gradient * (1 - y) * y)
define("tanh_backward", lambda gradient, y: gradient * (1 - y * y))
define("silu_backward", lambda gradient, x: gradient * sigmoid(x) * (x * (1 - sigmoid(x)) + 1))
define("threshold_backward", lambda gradient, x, threshold: (x <= threshold).select(0, gradient))


def scaled(value: Scalar, factor: Size | float) -> Scalar:
    return value if factor == 1 else value * factor


@rule("add.Tensor add.Scalar")
def add(call: Call, left: Any, right: Any, alpha: float = 1) -> View:
    return arithmetic(call, lambda x, y: x + scaled(y, alpha), left, right)


@rule("sub.Tensor sub.Scalar")
def sub(call: Call, left: Any, right: Any, alpha: float = 1) -> View:
    return arithmetic(call, lambda x, y: x - scaled(y, alpha), left, right)


rule("rsub")(lambda call, left, right, alpha=1: sub(call, right, left, alpha))


def dividing(call: Call, element: Callable[..., Scalar], left: Any, right: Any) -> View:
    dtype = call.result.dtype
    if not is_float(dtype) and (isinstance(right, View) or not isinstance(right, int) or right in (0, -1)):
        raise Unsupported("an integer division might trap")
    if widened(dtype) != dtype:
        raise Unsupported("PyTorch rounds each of its steps to 16 bits")
    return arithmetic(call, element, left, right)


@rule("div")
def div(call: Call, left: Any, right: Any, rounding_mode: str | None = None) -> View:
    if rounding_mode is None:
        return arithmetic(call, operator.truediv, left, right)
    return dividing(call, floor_divide if rounding_mode == "floor" else truncated_divide, left, right)


rule("floor_divide")(lambda call, left, right: dividing(call, floor_divide, left, right))
rule("remainder")(lambda call, left, right: dividing(call, remainder, left, right))
rule("fmod")(lambda call, left, right: dividing(call, lambda x, y: x.arith(y, "remf", "remsi", "remui"), left, right))

# PyTorch's own shortcuts, which differ from `pow` at -0 and at -∞.
POWERS: dict[float, Callable[[Scalar], Scalar]] = {
    0: lambda x: x.like(1),
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    0.5: function("sqrt"),
    -0.5: function("rsqrt"),
    -1: lambda x: 1 / x,
    -2: lambda x: 1 / (x * x),
}


def raised(x: Scalar, exponent: float) -> Scalar:
    return POWERS[exponent](x) if exponent in POWERS else x.math("powf", exponent)


@rule("pow")
def power(call: Call, base: Any, exponent: Any) -> View:
    if isinstance(exponent, int | float) and exponent in POWERS:
        return arithmetic(call, POWERS[exponent], base)
    return apply(call, function("powf"), (base, exponent), call.result.dtype, rounds=True)


@rule("clamp")
def clamp(call: Call, view: View, min: Any = None, max: Any = None) -> View:
    def element(x: Scalar, least: Scalar | None, most: Scalar | None) -> Scalar:
        x = x if least is None else x.maximum(least)
        return x if most is None else x.minimum(most)

    return arithmetic(call, element, view, min, max)


@rule("gelu")
def gelu(call: Call, view: View, approximate: str = "none") -> View:
    def element(x: Scalar) -> Scalar:
        if approximate == "tanh":
            return x * 0.5 * (((x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)).math("tanh") + 1)
        return x * 0.5 * ((x * math.sqrt(0.5)).math("erf") + 1)

    return arithmetic(call, element, view)


@rule("where.self")
def where(call: Call, condition: View, chosen: Any, otherwise: Any) -> View:
    def element(test: Scalar, *sides: Any) -> Scalar:
        dtype = call.result.dtype
        values = (it.to(dtype) if isinstance(it, Scalar) else test.body.constant(it, dtype) for it in sides)
        return test.to(torch.bool).select(*values)

    return call.map(element, condition, chosen, otherwise)


rule("masked_fill")(lambda call, view, mask, value: where(call, mask, value, view))


@rule("clone lift_fresh_copy _to_copy convert_element_type")
def convert(call: Call, view: View, dtype: Dtype = None, **_: Any) -> View:
    return call.map(lambda x: x.to(call.result.dtype), view)


@rule("copy fill.Tensor")
def copy(call: Call, destination: View, source: View, non_blocking: bool = False) -> View:
    return convert(call, call.expanded(source, destination.shape))
