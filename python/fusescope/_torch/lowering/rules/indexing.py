"""Operations that move elements: by their positions, or by indices that are data."""

from collections.abc import Sequence
from typing import Any

import torch

from ..call import Call, dimension, replaced, reshaped, rule
from ..function import Nest, Point, View
from ..indices import Digit, Index, Position, Size, Unsupported, common_split, linear, size
from ..scalars import Scalar
from .views import from_start

# Each part of a concatenation is a branch inside that of the one before.
MOST_PARTS = 32


@rule("cat")
def concatenate(call: Call, views: Sequence[View | None], dim: int = 0) -> View:
    """An empty tensor comes as `None`."""
    parts = [view for view in views if view]
    if len(parts) > MOST_PARTS:
        raise Unsupported(f"it has more than {MOST_PARTS} parts")
    at, shape = dimension(parts[0], dim), call.result.shape

    def element(nest: Nest, point: Point, parts: Sequence[View] = parts, start: Size = 0) -> Scalar:
        place, extent = linear(point[at]) - start, parts[0].shape[at]

        def first() -> Scalar:
            return parts[0].read(nest, replaced(point, at, [Digit(place, extent)])).to(call.result.dtype)

        if len(parts) == 1:
            return first()
        return nest.branch(nest.index(place) < extent, first, lambda: element(nest, point, parts[1:], start + extent))

    splits = [common_split(extent, (part.splits[other] for part in parts)) for other, extent in enumerate(shape)]
    return call.compute(replaced(splits, at, (shape[at],)), element)


@rule("slice_scatter")
def slice_scatter(
    call: Call, view: View, part: View, dim: int = 0, start: Size = None, end: Size = None, step: Size = 1
) -> View:
    at = dimension(view, dim)
    start, length = from_start(call, start, view.shape[at]), part.shape[at]

    def element(nest: Nest, point: Point) -> Scalar:
        offset = linear(point[at]) - start
        place, between = (offset, Index()) if step == 1 else divmod(offset, step)
        inside = nest.within([(offset, size((length - 1) * step + 1)), (between, 1)])

        def new() -> Scalar:
            return part.read(nest, replaced(point, at, [Digit(place, length)])).to(view.dtype)

        return new() if inside is None else nest.branch(inside, new, lambda: view.read(nest, point))

    return call.compute(view.splits, element)


@rule("select_scatter")
def select_scatter(call: Call, view: View, part: View, dim: int, index: Size) -> View:
    at = dimension(view, dim)
    return slice_scatter(call, view, reshaped(part, replaced(view.shape, at, 1)), at, index)


@rule("flip")
def flip(call: Call, view: View, dims: Sequence[int]) -> View:
    flipped = {dimension(view, it) for it in dims}

    def element(nest: Nest, point: Point) -> Scalar:
        backwards = ([Digit(value * -1 + (extent - 1), extent) for value, extent in position] for position in point)
        return view.read(nest, [it if at in flipped else point[at] for at, it in enumerate(backwards)])

    return call.compute(view.splits, element)


@rule("repeat")
def repeat(call: Call, view: View, repeats: Sequence[Size]) -> View:
    shape = [1] * (len(repeats) - view.rank) + view.shape
    apart = reshaped(view, [it for extent in shape for it in (1, extent)])
    copies = call.expanded(apart, [it for pair in zip(repeats, shape, strict=True) for it in pair])
    return call.map(lambda x: x, reshaped(copies, call.result.shape))


def define_triangle(name: str, predicate: str) -> None:
    @rule(name)
    def triangle(call: Call, view: View, diagonal: Size = 0) -> View:
        def element(nest: Nest, point: Point) -> Scalar:
            is_kept = nest.index(linear(point[-1]) - linear(point[-2])).compare(predicate, diagonal)
            return is_kept.select(view.read(nest, point), 0)

        return call.compute(view.splits, element)


define_triangle("tril", "le")
define_triangle("triu", "ge")


def checked(call: Call, indices: View, extent: Size, wraps: bool) -> View:
    """Indices that cannot leave their dimension. If one had to be clamped, the call fails as PyTorch's does."""
    if indices.dtype not in (torch.int32, torch.int64):
        raise Unsupported("the size of its result depends on a mask")

    def wanted(nest: Nest, point: Point) -> Scalar:
        index = indices.read(nest, point).to(torch.int64)
        return (index < 0).select(index + extent, index) if wraps else index

    call.function.require(indices.splits, lambda *at: (wanted(*at) >= 0) & (wanted(*at) < extent))
    return View(indices.splits, torch.int64, lambda *at: wanted(*at).minimum(size(extent - 1)).maximum(0))


def position(index: Scalar, extent: Size) -> Position:
    return [Digit(index.as_index(), extent)]


@rule("index.Tensor _unsafe_index.Tensor")
def index(call: Call, view: View, indices: Sequence[View | None], wraps: bool = True) -> View:
    given = {at: checked(call, it, view.shape[at], wraps) for at, it in enumerate(indices) if it}
    splits, read = call.together(list(given.values()))
    others = [at for at in range(view.rank) if at not in given]
    # Neighbouring indices leave their dimensions in their place, and others put them first.
    start = min(given) if max(given) - min(given) < len(given) else 0
    end = start + len(splits)

    def element(nest: Nest, point: Point) -> Scalar:
        found = dict(zip(others, [*point[:start], *point[end:]], strict=True))
        for at, value in zip(given, read(nest, point[start:end]), strict=True):
            found[at] = position(value, view.shape[at])
        return view.read(nest, [found[at] for at in range(view.rank)])

    kept = [view.splits[at] for at in others]
    return call.compute([*kept[:start], *splits, *kept[start:]], element)


@rule("embedding")
def embedding(call: Call, weight: View, indices: View, *_: Any) -> View:
    return index(call, weight, [indices], wraps=False)


def at_least_a_vector(view: View) -> View:
    return view if view.rank else reshaped(view, [1])


@rule("index_select")
def index_select(call: Call, view: View, dim: int, indices: View) -> View:
    chosen = index(call, at_least_a_vector(view), [*[None] * dimension(view, dim), at_least_a_vector(indices)], False)
    return chosen if view.rank else reshaped(chosen, [])


@rule("gather")
def gather(call: Call, view: View, dim: int, indices: View, sparse_grad: bool = False) -> View:
    source = at_least_a_vector(view)
    at = dimension(source, dim)
    safe = checked(call, at_least_a_vector(indices), source.shape[at], wraps=False)

    def element(nest: Nest, point: Point) -> Scalar:
        rows = zip(point, safe.shape, source.shape, strict=True)
        inner = [place if used == own else [Digit(linear(place), own)] for place, used, own in rows]
        return source.read(nest, replaced(inner, at, position(safe.read(nest, point), source.shape[at])))

    chosen = call.compute(safe.splits, element)
    return chosen if indices.rank else reshaped(chosen, [])


@rule("scatter.value")
def scatter_value(call: Call, view: View, dim: int, indices: View, value: float) -> View:
    """Only the form of a one-hot row, which the gradient of a loss has."""
    at = dimension(view, dim)
    if not view.rank or indices.shape != replaced(view.shape, at, 1):
        raise Unsupported("its writes may collide")
    splits, read = call.together([view, checked(call, indices, view.shape[at], wraps=False)])

    def element(nest: Nest, point: Point) -> Scalar:
        old, chosen = read(nest, point)
        return nest.index(linear(point[at])).to(torch.int64).equals(chosen).select(value, old)

    return call.compute(splits, element)
