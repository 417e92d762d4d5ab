"""Operations that need no nest: views, and tensors that hold a constant or a count."""

import itertools
from collections.abc import Sequence
from typing import Any

import sympy
import torch

from ..call import Call, dimension, replaced, reshaped, rule
from ..function import Nest, Point, View, splat, unsplit
from ..indices import Digit, Index, Size, Unsupported, linear, size
from ..scalars import Scalar, is_float


@rule("view reshape _unsafe_view _reshape_alias squeeze unsqueeze", inlined=True)
def reshape(call: Call, view: View, *_: Any) -> View:
    return reshaped(view, call.result.shape)


@rule("view.dtype")
def reinterpret(call: Call, view: View, dtype: Any) -> View:
    raise Unsupported("it reads memory as another type")


@rule("alias detach lift_fresh", inlined=True)
def alias(call: Call, view: View) -> View:
    return view


def permuted(view: View, order: Sequence[int]) -> View:
    order = [dimension(view, it) for it in order]

    def read(nest: Nest, point: Point) -> Scalar:
        return view.read(nest, [point[order.index(it)] for it in range(view.rank)])

    return View([view.splits[it] for it in order], view.dtype, read)


@rule("permute", inlined=True)
def permute(call: Call, view: View, order: Sequence[int]) -> View:
    return permuted(view, order)


@rule("t transpose", inlined=True)
def transpose(call: Call, view: View, first: int = 0, second: int = -1) -> View:
    swap = {dimension(view, first): second, dimension(view, second): first}
    return permuted(view, [swap.get(it, it) for it in range(view.rank)])


@rule("expand", inlined=True)
def expand(call: Call, view: View, shape: Any, implicit: bool = False) -> View:
    return call.expanded(view, call.result.shape)


def from_start(call: Call, index: Size | None, extent: Size) -> Size:
    """Tracing has guarded the sign of a symbolic index."""
    if index is None or call.hint(index) >= 0:
        return index or 0
    start = size(index + extent)
    return max(start, 0) if isinstance(start, int) else size(sympy.Max(start, 0))


def sliced(view: View, at: int, start: Size, length: Size, step: Size = 1) -> View:
    if (start, length, step) == (0, view.shape[at], 1):
        return view

    def read(nest: Nest, point: Point) -> Scalar:
        return view.read(nest, replaced(point, at, [Digit(linear(point[at]) * step + start, view.shape[at])]))

    return View(replaced(view.splits, at, *unsplit([length])), view.dtype, read)


def selected(view: View, at: int, index: Size) -> View:
    position = [Digit(Index(offset=index), view.shape[at])]
    return View(
        replaced(view.splits, at), view.dtype, lambda nest, point: view.read(nest, [*point[:at], position, *point[at:]])
    )


@rule("slice", inlined=True)
def slice_(call: Call, view: View, dim: int = 0, start: Size = None, end: Size = None, step: Size = 1) -> View:
    at = dimension(view, dim)
    return sliced(view, at, from_start(call, start, view.shape[at]), call.result.shape[at], step)


@rule("select", inlined=True)
def select(call: Call, view: View, dim: int, index: Size) -> View:
    at = dimension(view, dim)
    return selected(view, at, size(index + view.shape[at]) if call.hint(index) < 0 else index)


@rule("unbind", inlined=True)
def unbind(call: Call, view: View, dim: int = 0) -> list[View]:
    return [selected(view, dimension(view, dim), index) for index in range(len(call.dtypes))]


@rule("split_with_sizes split.Tensor", inlined=True)
def split(call: Call, view: View, lengths: Any, dim: int = 0) -> list[View]:
    at, count = dimension(view, dim), len(call.dtypes)
    if not isinstance(lengths, Sequence):
        lengths = [*[lengths] * (count - 1), size(view.shape[at] - lengths * (count - 1))]
    starts = itertools.accumulate(lengths, initial=0)
    return [sliced(view, at, size(start), length) for start, length in zip(starts, lengths, strict=False)]


@rule("diagonal", inlined=True)
def diagonal(call: Call, view: View, offset: int = 0, dim1: int = 0, dim2: int = 1) -> View:
    shifts = {dimension(view, dim1): max(-offset, 0), dimension(view, dim2): max(offset, 0)}

    def read(nest: Nest, point: Point) -> Scalar:
        others, along = iter(point), linear(point[-1])
        inner = [
            [Digit(along + shifts[at], view.shape[at])] if at in shifts else next(others) for at in range(view.rank)
        ]
        return view.read(nest, inner)

    return View(unsplit(call.result.shape), view.dtype, read)


@rule("full", inlined=True)
def full(call: Call, shape: Any, value: float, **_: Any) -> View:
    return splat(call.result.shape, value, call.result.dtype)


@rule("scalar_tensor", inlined=True)
def scalar_tensor(call: Call, value: float, **_: Any) -> View:
    return full(call, [], value)


rule("zeros", inlined=True)(lambda call, shape, **_: full(call, shape, 0))
rule("ones", inlined=True)(lambda call, shape, **_: full(call, shape, 1))
# PyTorch could not make these without their operand, so they belong to the kernels that compute it.
rule("zeros_like new_zeros zero")(lambda call, view, shape=None, **_: full(call, shape, 0))
rule("ones_like new_ones")(lambda call, view, shape=None, **_: full(call, shape, 1))
rule("full_like fill.Scalar")(lambda call, view, value, **_: full(call, None, value))
rule("new_full")(lambda call, view, shape, value, **_: full(call, shape, value))


@rule("arange", inlined=True)
def arange(call: Call, *bounds: Size, **_: Any) -> View:
    start, step = (bounds[0] if len(bounds) > 1 else 0), (bounds[2] if len(bounds) > 2 else 1)
    dtype, has_fractions = call.result.dtype, any(isinstance(it, float) for it in (start, step))
    if has_fractions and not is_float(dtype):
        raise Unsupported("it counts integers in fractions")

    def read(nest: Nest, point: Point) -> Scalar:
        if has_fractions:
            return (nest.index(linear(point[0])).to(torch.float64) * step + start).to(dtype)
        return nest.index(linear(point[0]) * step + start).to(dtype)

    return View(unsplit(call.result.shape), dtype, read)
