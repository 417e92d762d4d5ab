"""Sums, extremes and their positions, moments, and short running sums."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch

from ..call import Call, Rule, dimension, dimensions, reduction, replaced, reshaped, rule
from ..function import Nest, Point, View
from ..indices import Digit, Size, Unsupported, linear, product
from ..scalars import Dtype, Scalar, limits, widened
from .pointwise import raised

Dims: TypeAlias = int | Sequence[int] | None
# A running sum of n elements takes n² steps here, which pays only where it spares a trip to PyTorch.
MOST_SCAN_STEPS = 1 << 18


def shaped(call: Call, view: View, position: int = 0) -> View:
    return reshaped(call.converted(view, position), call.result.shape)


def count(view: View, over: Sequence[int]) -> Size:
    return product(view.shape[it] for it in over)


def define(names: str, kind: str, working: Dtype = None) -> Rule:
    @rule(names)
    def lower(call: Call, view: View, dim: Dims = None, keepdim: bool = False, dtype: Dtype = None) -> View:
        # To `any` and `all` alone, an empty list means no dimension.
        own, over = working or call.result.dtype, [] if dim == [] and working else dimensions(view, dim)
        reduce = call.accurate_sum if kind == "sum" else functools.partial(call.reduce, kind)
        return shaped(call, reduce(widened(own), over, lambda x: x.to(own), view))

    return lower


define("sum", "sum")
define("prod", "product")
define("amax max.default", "max")
define("amin min.default", "min")
define("any", "max", torch.bool)
define("all", "min", torch.bool)


def average(call: Call, view: View, over: Sequence[int], dtype: Dtype) -> View:
    return call.map(lambda total: total / count(view, over), call.accurate_sum(dtype, over, lambda x: x, view))


def moments(call: Call, view: View, over: Sequence[int], finish: Callable[[Scalar], Scalar]) -> tuple[View, View]:
    """The mean, and what `finish` makes of the sum of the squared distances from it."""
    dtype = widened(view.dtype)
    mean = average(call, view, over, dtype)
    squares = call.accurate_sum(dtype, over, lambda x, mean: (x.to(dtype) - mean) * (x.to(dtype) - mean), view, mean)
    return mean, call.map(finish, squares)


@rule("mean")
def mean(call: Call, view: View, dim: Dims = None, keepdim: bool = False, dtype: Dtype = None) -> View:
    return shaped(call, average(call, view, dimensions(view, dim), widened(call.result.dtype)))


def define_spread(name: str, takes_root: bool) -> None:
    @rule(f"{name}_mean.correction")
    def both(call: Call, view: View, dim: Dims = None, correction: Any = None, keepdim: bool = False) -> list[View]:
        over = dimensions(view, dim)

        def finish(squares: Scalar) -> Scalar:
            freedom = squares.like(count(view, over)) - (1 if correction is None else correction)
            variance = squares / freedom.maximum(0)
            return variance.math("sqrt") if takes_root else variance

        return [shaped(call, it) for it in reversed(moments(call, view, over, finish))]

    rule(f"{name}.correction")(lambda *arguments, **options: both(*arguments, **options)[0])


define_spread("var", takes_root=False)
define_spread("std", takes_root=True)


@rule("linalg_vector_norm")
def norm(call: Call, view: View, ord: float = 2, dim: Dims = None, keepdim: bool = False, dtype: Dtype = None) -> View:
    wide, over = widened(call.result.dtype), dimensions(view, dim)
    if ord == 0:
        return shaped(call, call.accurate_sum(wide, over, lambda x: x.compare("ne", 0), view))
    if math.isinf(ord) or count(view, over) == 1:
        return shaped(call, call.reduce("max" if ord > 0 else "min", wide, over, lambda x: abs(x.to(wide)), view))
    total = call.accurate_sum(wide, over, lambda x: raised(abs(x.to(wide)), ord), view)
    return shaped(call, call.map(lambda it: raised(it, 1 / ord), total))


@rule("logsumexp")
def logsumexp(call: Call, view: View, dim: Dims, keepdim: bool = False) -> View:
    wide, over = widened(call.result.dtype), dimensions(view, dim)
    most = call.reduce("max", wide, over, lambda x: x, view)
    shift = call.map(lambda it: abs(it).equals(math.inf).select(0, it), most)
    total = call.accurate_sum(wide, over, lambda x, shift: (x.to(wide) - shift).math("exp"), view, shift)
    return shaped(call, call.map(lambda total, shift: total.math("log") + shift, total, shift))


def define_extreme(kind: str) -> None:
    @rule(f"{kind}.dim")
    def both(call: Call, view: View, dim: int | None = None, keepdim: bool = False) -> list[View]:
        """The first of equal elements wins, and a NaN wins over all."""
        over, wide = dimensions(view, dim), widened(view.dtype)
        best = call.reduce(kind, wide, over, lambda x: x, view)

        def place(nest: Nest, point: Point) -> Scalar:
            return nest.index(linear([digit for at in over for digit in point[at]])).to(torch.int64)

        def candidate(x: Scalar, best: Scalar, place: Scalar) -> Scalar:
            return (x.to(wide).equals(best) | x.is_nan()).select(place, limits(torch.int64)[1])

        first = call.reduce("min", torch.int64, over, candidate, view, best, View(view.splits, torch.int64, place))
        values = call.map(lambda it: it.to(view.dtype), best) if wide != view.dtype else best
        return [reshaped(it, call.result.shape) for it in (values, first)]

    rule(f"arg{kind}")(lambda *arguments, **options: both(*arguments, **options)[1])


define_extreme("max")
define_extreme("min")


@rule("cumsum")
def cumsum(call: Call, view: View, dim: int, dtype: Dtype = None) -> View:
    if not view.rank:
        return call.converted(view)
    at, own = dimension(view, dim), call.result.dtype
    steps = product([*view.shape, view.shape[at]])
    if not isinstance(steps, int) or steps > MOST_SCAN_STEPS:
        raise Unsupported("a long running sum is sequential")
    wide = widened(own)

    def term(nest: Nest, point: Point) -> Scalar:
        earlier = linear(point[-1])
        value = view.read(nest, replaced(point[:-1], at, [Digit(earlier, view.shape[at])])).to(own).to(wide)
        return (nest.index(earlier) <= nest.index(linear(point[at]))).select(value, 0)

    return call.converted(call.compute(view.splits, term, reduction("sum", wide, [(view.shape[at],)])))
