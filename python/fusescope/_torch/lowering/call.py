"""What a rule is given, and the table of rules."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

import torch

from .function import Function, Nest, Point, Reduction, View, unsplit
from .indices import Size, Split, Unsupported, common_split, product, regroup, resplit, same
from .layout import Layout, hint
from .scalars import Dtype, Scalar, limits

# It takes a `Call`, then the operation's arguments with views for tensors, and gives a view for each result.
Rule: TypeAlias = Callable[..., Any]
AnyRule = TypeVar("AnyRule", bound=Rule)

MOST_TERMS_IN_A_ROW = 4096

# By an ATen name, with or without its overload.
RULES: dict[str, Rule] = {}
# These have no nest. Each reader works their elements out, and PyTorch makes them where it needs them.
INLINED: set[Rule] = set()


def rule(names: str, *, inlined: bool = False) -> Callable[[AnyRule], AnyRule]:
    def register(function: AnyRule) -> AnyRule:
        RULES.update(dict.fromkeys(names.split(), function))
        INLINED.update([function] if inlined else [])
        return function

    return register


@dataclass(frozen=True)
class Call:
    function: Function
    # Of the first result.
    result: Layout
    # Those of all results.
    dtypes: Sequence[Dtype]

    def hint(self, value: Size) -> int:
        return hint(value, self.function.hints)

    def compute(
        self, splits: Sequence[Split], element: Callable[[Nest, Point], Scalar], reduction: Reduction | None = None
    ) -> View:
        """Arrays of the result's rank are laid out as it is, so that their nests have the same loops."""
        order = self.result.order if len(splits) == len(self.result.order) else None
        return self.function.compute(splits, element, order, reduction)

    def in_row_major(self) -> "Call":
        """For steps whose arrays have other dimensions than the result, though as many."""
        return replace(self, result=replace(self.result, order=tuple(range(len(self.result.order)))))

    def expanded(self, view: View, shape: Sequence[Size]) -> View:
        extra = len(shape) - view.rank
        splits = unsplit(shape[:extra])
        for split, own, wanted in zip(view.splits, view.shape, shape[extra:], strict=True):
            if split and not same(own, wanted) and self.hint(own) == 1:
                raise Unsupported("it broadcasts a symbolic size")
            splits += [split] if split else unsplit([wanted])

        def read(nest: Nest, point: Point) -> Scalar:
            return view.read(nest, [at if split else [] for at, split in zip(point[extra:], view.splits, strict=True)])

        return View(splits, view.dtype, read)

    def together(self, operands: Sequence[Any]) -> tuple[list[Split], Callable[[Nest, Point], list[Any]]]:
        """The loops of the operands' broadcast, and their elements at a point. What is no view passes through."""
        views = [it for it in operands if isinstance(it, View)]
        rank = max((view.rank for view in views), default=0)
        columns = zip(*([1] * (rank - view.rank) + view.shape for view in views), strict=True)
        shape = [max((it for it in column if it != 1), key=self.hint, default=1) for column in columns]
        wide = {view: self.expanded(view, shape) for view in views}
        splits = [common_split(shape[at], (view.splits[at] for view in wide.values())) for at in range(rank)]
        return splits, lambda nest, point: [
            wide[it].read(nest, point) if isinstance(it, View) else it for it in operands
        ]

    def map(self, element: Callable[..., Scalar], *operands: Any) -> View:
        splits, read = self.together(operands)
        return self.compute(splits, lambda nest, point: element(*read(nest, point)))

    def reduce(
        self, kind: str, dtype: Dtype, over: Collection[int], element: Callable[..., Scalar], *operands: Any
    ) -> View:
        """The reduced dimensions stay, with an extent of 1."""
        splits, read = self.together(operands)
        reduced = sorted(over)

        def term(nest: Nest, point: Point) -> Scalar:
            inner = dict(zip(reduced, point[len(splits) :], strict=True))
            return element(*read(nest, [inner.get(at, point[at]) for at in range(len(splits))])).to(dtype)

        kept = [() if at in over else split for at, split in enumerate(splits)]
        return self.compute(kept, term, reduction(kind, dtype, [splits[at] for at in reduced]))

    def accurate_sum(self, dtype: Dtype, over: Collection[int], element: Callable[..., Scalar], *operands: Any) -> View:
        """PyTorch adds in a cascade. A thread that adds millions of `f32` in a row would be off by whole percents."""
        splits = self.together(operands)[0]
        terms = product(extent for at in over for extent in splits[at])
        is_short = isinstance(terms, int) and terms <= MOST_TERMS_IN_A_ROW
        if is_short or dtype != torch.float32 or not self.function.widens_long_sums:
            return self.reduce("sum", dtype, over, element, *operands)
        total = self.reduce("sum", torch.float64, over, lambda *values: element(*values).to(dtype), *operands)
        return self.map(lambda it: it.to(dtype), total)

    def converted(self, view: View, position: int = 0) -> View:
        dtype = self.dtypes[position]
        return view if view.dtype == dtype else self.map(lambda x: x.to(dtype), view)


def reduction(kind: str, dtype: Dtype, splits: Sequence[Split]) -> Reduction:
    least, most = limits(dtype)
    kinds: dict[str, tuple[float, Callable[[Scalar, Scalar], Scalar]]] = {
        "sum": (0, Scalar.__add__),
        "product": (1, Scalar.__mul__),
        "max": (least, Scalar.maximum),
        "min": (most, Scalar.minimum),
    }
    return Reduction(splits, *kinds[kind])


def reshaped(view: View, shape: Sequence[Size]) -> View:
    def read(nest: Nest, point: Point) -> Scalar:
        return view.read(nest, regroup([digit for position in point for digit in position], view.shape))

    order = [at for at in view.whole[1] if view.splits[at]] if view.whole else []
    whole = view.whole and order == sorted(order) and (view.whole[0], range(len(shape)))
    return View(resplit(tuple(it for split in view.splits for it in split), shape), view.dtype, read, whole or None)


def dimension(view: View, number: int) -> int:
    return number % max(view.rank, 1)


def dimensions(view: View, numbers: int | Sequence[int] | None) -> list[int]:
    """To a reduction, none means all."""
    if isinstance(numbers, int):
        numbers = [numbers]
    return [at for at in range(view.rank) if not numbers or at in (dimension(view, it) for it in numbers)]


def replaced(values: Sequence[Any], at: int, *new: Any) -> list[Any]:
    return [*values[:at], *new, *values[at + 1 :]]
