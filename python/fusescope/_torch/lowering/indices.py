"""Sizes and subscripts, which may be symbolic.

A position along a dimension is a list of digits. A reshape then only regroups loops, and subscripts stay affine.
"""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import sympy
import torch

# An int, or a SymPy expression. Comparing a SymInt would add a guard, so none is kept.
Size: TypeAlias = Any
# The extents of the loops that run through one dimension, outermost first.
Split: TypeAlias = tuple[Size, ...]


class Unsupported(Exception):
    """Why an operation stays with PyTorch."""


def size(value: Any) -> Size:
    if isinstance(value, torch.SymInt):
        value = value.node.expr
    return int(value) if isinstance(value, sympy.Integer) else value


def sizes(values: Iterable[Any]) -> tuple[Size, ...]:
    return tuple(map(size, values))


def product(factors: Iterable[Size]) -> Size:
    return size(math.prod(factors))


def same(first: Size, second: Size) -> bool:
    return bool(first == second) or (not isinstance(first - second, int) and sympy.expand(first - second) == 0)


@functools.lru_cache(maxsize=4096)
def quotient(dividend: Size, divisor: Size) -> Size | None:
    """If it is whole for all sizes."""
    if isinstance(dividend, int) and isinstance(divisor, int):
        return None if dividend % divisor else dividend // divisor
    ratio = sympy.cancel(sympy.sympify(dividend) / divisor)
    return size(ratio) if sympy.denom(sympy.together(ratio)) == 1 else None


@dataclass(frozen=True)
class Loop:
    number: int
    extent: Size


@dataclass(frozen=True)
class Division:
    dividend: "Index"
    divisor: Size
    is_remainder: bool


@dataclass(frozen=True)
class Loaded:
    """An `index` that a body has computed from data."""

    name: str


Term: TypeAlias = Loop | Division | Loaded


@dataclass(frozen=True)
class Index:
    """A sum of terms, each with its factor."""

    terms: tuple[tuple[Term, Size], ...] = ()
    offset: Size = 0

    @staticmethod
    def of(term: Term) -> "Index":
        return Index(((term, 1),))

    def __add__(self, other: "Index | Size") -> "Index":
        if not isinstance(other, Index):
            return Index(self.terms, size(self.offset + other))
        factors = dict(self.terms)
        for term, factor in other.terms:
            factors[term] = size(factors.get(term, 0) + factor)
        return Index(tuple(it for it in factors.items() if it[1] != 0), size(self.offset + other.offset))

    def __sub__(self, other: "Index | Size") -> "Index":
        return self + other * -1

    def __mul__(self, factor: Size) -> "Index":
        terms = tuple((term, size(own * factor)) for term, own in self.terms if factor != 0)
        return Index(terms, size(self.offset * factor))

    def __divmod__(self, divisor: Size) -> tuple["Index", "Index"]:
        whole, rest = Index(), Index()
        for term, factor in self.terms:
            if (ratio := quotient(factor, divisor)) is None:
                rest += Index.of(term) * factor
            else:
                whole += Index.of(term) * ratio
        if isinstance(self.offset, int) and isinstance(divisor, int):
            whole, rest = whole + self.offset // divisor, rest + self.offset % divisor
        else:
            rest += self.offset
        if rest.stays_below(divisor):
            return whole, rest
        return whole + Index.of(Division(rest, divisor, False)), Index.of(Division(rest, divisor, True))

    def stays_below(self, limit: Size) -> bool:
        """Whether it is known to lie from 0 to below the limit."""
        least = most = self.offset
        for term, factor in self.terms:
            if not isinstance(term, Loop) or not isinstance(factor, int):
                return False
            reach = factor * (term.extent - 1)
            least, most = (least, most + reach) if factor > 0 else (least + reach, most)
        return all(isinstance(it := size(room), int) and it >= 0 for room in (least, limit - 1 - most))

    def as_loop(self) -> Loop | None:
        match self:
            case Index(((Loop() as loop, 1),), 0):
                return loop
        return None


class Digit(NamedTuple):
    value: Index
    extent: Size


Position: TypeAlias = Sequence[Digit]


def linear(position: Position) -> Index:
    total = Index()
    for digit in position:
        total = total * digit.extent + digit.value
    return total


def regroup(position: Position, extents: Sequence[Size]) -> list[Position]:
    """The same element of a row-major array with these extents."""
    pending = [digit for digit in position if digit.extent != 1]
    groups: list[Position] = []
    for wanted in reversed(extents[1:]):
        group: list[Digit] = []
        while wanted != 1:
            if not pending:
                raise Unsupported("its sizes are not known to be equal")
            digit = pending.pop()
            if (rest := quotient(wanted, digit.extent)) is not None:
                group.insert(0, digit)
                wanted = rest
            elif (rest := quotient(digit.extent, wanted)) is not None or not pending:
                high, low = divmod(digit.value, wanted)
                group.insert(0, Digit(low, wanted))
                pending.append(Digit(high, sympy.floor(digit.extent / wanted) if rest is None else rest))
                wanted = 1
            else:
                outer = pending.pop()
                pending.append(Digit(linear([outer, digit]), size(outer.extent * digit.extent)))
        groups.insert(0, group)
    return [pending, *groups] if extents else []


def resplit(split: Split, extents: Sequence[Size]) -> list[Split]:
    """The loops for each of these extents, such that none crosses a boundary of `split`, where that can be."""
    digits = [Digit(Index.of(Loop(number, extent)), extent) for number, extent in enumerate(split)]
    groups = [tuple(digit.extent for digit in group) for group in regroup(digits, extents)]
    return [own if same(product(own), extent) else (extent,) for own, extent in zip(groups, extents, strict=True)]


def common_split(extent: Size, splits: Iterable[Split]) -> Split:
    """Loops that suit each of the splits of this extent. Those of other extents, as of a broadcast, are ignored."""
    common: Split = (extent,) if extent != 1 else ()
    for split in splits:
        if len(split) > 1 and split != common and same(product(split), extent):
            common = tuple(part for parts in resplit(common, split) for part in parts)
    return common
