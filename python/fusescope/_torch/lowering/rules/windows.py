"""Padding, convolution and pooling."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..call import Call, reduction, reshaped, rule
from ..function import Nest, Point, View, unsplit
from ..indices import Digit, Index, Position, Size, Split, Unsupported, linear, product, quotient, regroup, size
from ..scalars import Scalar, is_float, limits, widened


def padded(call: Call, view: View, before: Sequence[Size], extents: Sequence[Size], value: float) -> View:
    """Gives the last dimensions these extents, with so many elements before the view's own."""
    kept = view.rank - len(extents)
    if not any(before) and list(extents) == view.shape[kept:]:
        return view

    def element(nest: Nest, point: Point) -> Scalar:
        places = [(linear(at) - low, own) for at, low, own in zip(point[kept:], before, view.shape[kept:], strict=True)]
        inside, source = nest.within(places), [*point[:kept], *([Digit(*place)] for place in places)]
        if inside is None:
            return view.read(nest, source)
        return nest.branch(inside, lambda: view.read(nest, source), lambda: nest.constant(value, view.dtype))

    return call.compute([*view.splits[:kept], *unsplit(extents)], element)


@rule("constant_pad_nd")
def pad(call: Call, view: View, amounts: Sequence[Size], value: float = 0) -> View:
    return padded(call, view, amounts[-2::-2], call.result.shape[view.rank - len(amounts) // 2 :], value)


@dataclass(frozen=True)
class Window:
    """It slides over the last dimensions. Each field has a number for each of them."""

    extents: Sequence[Size]
    strides: Sequence[Size]
    padding: Sequence[Size]
    dilations: Sequence[Size]

    @staticmethod
    def of(rank: int, *fields: Any) -> "Window":
        lists = (it if isinstance(it, Sequence) else [it] for it in fields)
        return Window(*(list(it) * (rank if len(it) == 1 else 1) for it in lists))

    @property
    def rank(self) -> int:
        return len(self.extents)

    @property
    def splits(self) -> list[Split]:
        return unsplit(self.extents)

    def source(self, call: Call, view: View, value: float) -> View:
        """The view with all the padding that a window reaches."""
        if not any(self.padding) and not self.overhangs(call, view):
            return view
        return padded(call, view, self.padding, self.reach(call), value)

    def reach(self, call: Call) -> list[Size]:
        rows = zip(call.result.shape[-self.rank :], self.extents, self.strides, self.dilations, strict=True)
        return [size((count - 1) * stride + (extent - 1) * dilation + 1) for count, extent, stride, dilation in rows]

    def overhangs(self, call: Call, view: View) -> bool:
        """Only a pool that rounds its count up does, and it has constant sizes."""
        pairs = zip(self.reach(call), view.shape[-self.rank :], strict=True)
        return any(isinstance(room := size(own - reach), int) and room < 0 for reach, own in pairs)

    def places(self, results: Point, offsets: Point) -> list[Index]:
        rows = zip(results, offsets, self.strides, self.dilations, strict=True)
        return [linear(at) * stride + linear(offset) * dilation for at, offset, stride, dilation in rows]

    def positions(self, source: View, results: Point, offsets: Point) -> list[Position]:
        return [[Digit(*it)] for it in zip(self.places(results, offsets), source.shape[-self.rank :], strict=True)]

    def read(self, source: View, nest: Nest, point: Point) -> Scalar:
        """The element of a pool's window, at a point that ends in the offsets."""
        outer, results = point[: -2 * self.rank], point[-2 * self.rank : -self.rank]
        return source.read(nest, [*outer, *self.positions(source, results, point[-self.rank :])])

    def pool_splits(self, call: Call, view: View) -> list[Split]:
        return [*view.splits[: -self.rank], *unsplit(call.result.shape[-self.rank :])]


@rule("convolution")
def convolution(
    call: Call,
    view: View,
    weight: View,
    bias: View | None,
    stride: Sequence[Size],
    padding: Sequence[Size],
    dilation: Sequence[Size],
    transposed: bool,
    output_padding: Sequence[Size],
    groups: Size,
) -> View:
    filters, channels, *extents = weight.shape
    if transposed or view.rank != weight.rank or (each := quotient(filters, groups)) is None:
        raise Unsupported("it is transposed, or its groups are symbolic")
    window, wide = Window.of(len(extents), extents, stride, padding, dilation), widened(view.dtype)
    source = window.source(call, view, 0)

    def term(nest: Nest, point: Point) -> Scalar:
        (batch, output, *results), (channel, *offsets) = point[: view.rank], point[view.rank :]
        group = regroup(output, [groups, each])[0]
        x = source.read(nest, [batch, [*group, *channel], *window.positions(source, results, offsets)])
        return x.to(wide) * weight.read(nest, [output, channel, *offsets]).to(wide)

    splits = [view.splits[0], (groups, each), *unsplit(call.result.shape[2:])]
    sums = call.compute(splits, term, reduction("sum", wide, [(channels,), *window.splits]))
    if bias is None:
        return call.converted(sums)
    bias = reshaped(bias, [filters, *[1] * window.rank])
    return call.map(lambda total, bias: (total + bias.to(wide)).to(call.result.dtype), sums, bias)


def pool_window(view: View, rank: int, extents: Any, stride: Any, padding: Any, dilation: Any, ceil: bool) -> Window:
    if not is_float(view.dtype) or (ceil and not isinstance(product(view.shape[-rank:]), int)):
        raise Unsupported("it pools integers, or rounds a symbolic size up")
    return Window.of(rank, extents, stride or extents, padding, dilation)


def define_pools(rank: int) -> None:
    @rule(f"max_pool{rank}d_with_indices")
    def maximum(
        call: Call, view: View, extents: Any, stride: Any = (), padding: Any = 0, dilation: Any = 1, ceil: bool = False
    ) -> tuple[View, View]:
        window, wide = pool_window(view, rank, extents, stride, padding, dilation, ceil), widened(view.dtype)
        source, splits = window.source(call, view, -math.inf), window.pool_splits(call, view)
        most = call.compute(
            splits, lambda nest, point: window.read(source, nest, point).to(wide), reduction("max", wide, window.splits)
        )

        def candidate(nest: Nest, point: Point) -> Scalar:
            """The first of equal elements wins, but the last NaN, whose place is therefore negated."""
            x = window.read(source, nest, point).to(wide)
            places = window.places(point[-2 * rank : -rank], point[-rank:])
            bounds = [(at - low, own) for at, low, own in zip(places, window.padding, view.shape[-rank:], strict=True)]
            place, inside = nest.index(linear([Digit(*it) for it in bounds])).to(torch.int64), nest.within(bounds)
            wins = x.equals(most.read(nest, point[:-rank])) | x.is_nan()
            wins = wins if inside is None else wins & inside
            return wins.select(x.is_nan().select(-place, place), limits(torch.int64)[1])

        return call.converted(most), call.map(
            abs, call.compute(splits, candidate, reduction("min", torch.int64, window.splits))
        )

    @rule(f"avg_pool{rank}d")
    def average(
        call: Call,
        view: View,
        extents: Any,
        stride: Any = (),
        padding: Any = 0,
        ceil: bool = False,
        counts_padding: bool = True,
        divisor: int | None = None,
    ) -> View:
        window, wide = pool_window(view, rank, extents, stride, padding, 1, ceil), widened(view.dtype)
        source, splits = window.source(call, view, 0), window.pool_splits(call, view)
        sums = call.compute(
            splits, lambda nest, point: window.read(source, nest, point).to(wide), reduction("sum", wide, window.splits)
        )

        def element(nest: Nest, point: Point) -> Scalar:
            total = sums.read(nest, point)
            if divisor or not (ceil or (any(window.padding) and not counts_padding)):
                return (total / (divisor or product(window.extents))).to(call.result.dtype)
            starts, count = window.places(point[-rank:], [[]] * rank), total.like(1)
            for start, extent, low, own in zip(starts, window.extents, window.padding, view.shape[-rank:], strict=True):
                first, end = (0, size(own + 2 * low)) if counts_padding else (low, size(own + low))
                count *= (nest.index(start + extent).minimum(end) - nest.index(start).maximum(first)).to(wide)
            return (total / count).to(call.result.dtype)

        return call.compute(splits, element)


define_pools(2)
define_pools(3)
