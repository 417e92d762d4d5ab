"""One MLIR function in the making: its arrays, the nests that compute them, and its text."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import sympy
import torch

from .indices import Digit, Index, Loop, Position, Size, Split, linear, product, regroup, size
from .layout import Hints, Layout, hint
from .scalars import TYPES, Body, Dtype, Scalar, in_loops, literal

Point: TypeAlias = Sequence[Position]


@dataclass(eq=False)
class Array:
    """An SSA value of a tensor type: an argument, or the result of some lines."""

    name: str
    shape: Sequence[Size]
    dtype: Dtype
    lines: list[str] = field(default_factory=list)
    needs: list["Array"] = field(default_factory=list)
    # What in the graph it stands for.
    origin: Any = None
    # It is an argument, or a view of one.
    is_given: bool = False

    @property
    def type(self) -> str:
        extents = "".join(f"{it if isinstance(it, int) else '?'}x" for it in self.shape)
        return f"tensor<{extents}{TYPES[self.dtype]}>"


class Nest(Body):
    def __init__(self, name_of: Callable[[Size], str]) -> None:
        super().__init__(name_of)
        self.loops: list[Loop] = []
        # The name of the element, for each array and its subscripts.
        self.inputs: dict[tuple[Array, str], str] = {}
        self.needs: list[Array] = []
        # The loops whose extents an operand gives.
        self.bounded: set[Loop | None] = set()

    def position(self, split: Split) -> Position:
        start = len(self.loops)
        self.loops += [Loop(number, it) for number, it in enumerate((it for it in split if it != 1), start)]
        return [Digit(Index.of(loop), loop.extent) for loop in self.loops[start:]]

    def load(self, array: Array, subscripts: Sequence[Index]) -> Scalar:
        self.needs.append(array)
        texts, loops = [in_loops(it) for it in subscripts], [it.as_loop() for it in subscripts]
        # In an indexing map, a bare loop claims to run through the whole dimension.
        is_partial = any(loop and loop.extent != extent for loop, extent in zip(loops, array.shape, strict=True))
        if None in texts or is_partial or self.is_guarded:
            names = ", ".join(self.index(it).name for it in subscripts)
            return self.emit(f"tensor.extract {array.name}[{names}] : {array.type}", array.dtype)
        self.bounded.update(loops)
        key = array, ", ".join(filter(None, texts))
        return Scalar(self, self.inputs.setdefault(key, f"%in{len(self.inputs)}"), array.dtype)


@dataclass(frozen=True, eq=False)
class View:
    """A tensor of the graph, as a way to read its elements."""

    splits: Sequence[Split]
    dtype: Dtype
    read: Callable[[Nest, Point], Scalar]
    # If it is all of an array: that array, and the dimensions in the order in which it holds them.
    whole: tuple[Array, Sequence[int]] | None = None

    @property
    def shape(self) -> list[Size]:
        return [product(split) for split in self.splits]

    @property
    def rank(self) -> int:
        return len(self.splits)

    @staticmethod
    def of(array: Array, splits: Sequence[Split], order: Sequence[int], is_whole: bool = False) -> "View":
        def read(nest: Nest, point: Point) -> Scalar:
            return nest.load(array, [linear(part) for it in order for part in regroup(point[it], splits[it])])

        return View(splits, array.dtype, read, (array, order) if is_whole else None)


@dataclass(frozen=True)
class Reduction:
    splits: Sequence[Split]
    start: float
    combine: Callable[[Scalar, Scalar], Scalar]


def unsplit(shape: Sequence[Size]) -> list[Split]:
    return [(extent,) if extent != 1 else () for extent in shape]


@dataclass(frozen=True)
class Printed:
    text: str
    # Its tensor arguments. One `index` for each of `sizes` follows them.
    arguments: Sequence[Array]
    sizes: Sequence[Size]
    # For each line, counted from 1, the origin of its array.
    origins: dict[int, Any]


class Function:
    """Only what the results need is printed."""

    def __init__(self, hints: Hints) -> None:
        self.hints = hints
        self.arrays: list[Array] = []
        # Symbols, and expressions that are not affine in them. The caller works those out.
        self.sizes: dict[Size, str] = {}
        self.derived: dict[Size, str] = {}
        self.preamble: list[str] = []
        # Booleans of rank 0. If one is false, PyTorch would have raised an error.
        self.checks: list[View] = []
        # For a processor, whose threads take long shares of a sum, and on which `f64` is cheap.
        self.widens_long_sums = False
        self.origin: Any = None
        self.stem = "t"

    def add(self, shape: Sequence[Size], dtype: Dtype, stem: str | None = None) -> Array:
        self.arrays.append(Array(f"%{stem or self.stem}.{len(self.arrays)}", shape, dtype, origin=self.origin))
        return self.arrays[-1]

    def name_of(self, value: Size) -> str:
        if value not in self.derived:
            hint(value, self.hints)
            parts = sympy.expand(value).as_coefficients_dict()
            if not all(factor.is_Integer for factor in map(sympy.sympify, parts.values())):
                parts = {value: 1}
            offset = parts.pop(1, 0)
            names = [self.sizes.setdefault(it, f"%n{len(self.sizes)}") for it in parts]
            if offset == 0 and list(parts.values()) == [1]:
                return names[0]
            symbols = [f"s{number}" for number in range(len(parts))]
            terms = [f"{symbol} * {factor}" for symbol, factor in zip(symbols, parts.values(), strict=True)]
            expression = f"affine_map<()[{', '.join(symbols)}] -> ({' + '.join([*terms, str(offset)])})>"
            self.derived[value] = f"%m{len(self.derived)}"
            self.preamble.append(f"{self.derived[value]} = affine.apply {expression}()[{', '.join(names)}]")
        return self.derived[value]

    def argument(self, layout: Layout, origin: Any, stem: str) -> View:
        stored, splits = layout.stored(), unsplit(layout.shape)
        span = size(1 + sum((layout.shape[it] - 1) * layout.strides[it] for it in stored))
        array = declared = self.add(
            [layout.shape[it] for it in stored] if layout.is_packed() else [span], layout.dtype, stem
        )
        declared.origin = origin
        if not all(isinstance(extent, int) for extent in array.shape):
            # Each `?` of an argument would be a symbol of its own. A slice says which are equal.
            array = self.add(declared.shape, layout.dtype, stem)
            extents = ", ".join(str(it) if isinstance(it, int) else self.name_of(it) for it in array.shape)
            zeros, ones = (", ".join(digit * len(array.shape)) for digit in "01")
            part = f"{declared.name}[{zeros}] [{extents}] [{ones}] : {array.type} to {array.type}"
            array.lines, array.needs = [f"{array.name} = tensor.extract_slice {part}"], [declared]
        array.is_given = True
        if layout.is_packed():
            return View.of(array, splits, stored, is_whole=layout.is_dense())

        def read(nest: Nest, point: Point) -> Scalar:
            return nest.load(array, [sum((linear(point[it]) * layout.strides[it] for it in stored), Index())])

        return View(splits, layout.dtype, read)

    def compute(
        self,
        splits: Sequence[Split],
        element: Callable[[Nest, Point], Scalar],
        order: Sequence[int] | None = None,
        reduction: Reduction | None = None,
    ) -> View:
        """One nest. With a reduction, its positions follow the result's in the point that `element` gets."""
        splits = [tuple(it for it in split if it != 1) for split in splits]
        order = range(len(splits)) if order is None else order
        nest = Nest(self.name_of)
        positions = {dimension: nest.position(splits[dimension]) for dimension in order}
        parallel = list(nest.loops)
        inner = [nest.position(split) for split in (reduction.splits if reduction else ())]
        value = element(nest, [*(positions[it] for it in range(len(splits))), *inner])
        reduced = nest.loops[len(parallel) :]
        window = [loop for loop in reduced if loop not in nest.bounded]
        array = self.add([loop.extent for loop in parallel], value.dtype)
        array.needs, start = nest.needs, self.empty(array, array)
        if reduction and reduced:
            value = reduction.combine(Scalar(nest, "%out", value.dtype), value)
            array.lines += [
                f"{array.name}.unit = arith.constant {literal(reduction.start, value.dtype)}",
                f"{array.name}.start = linalg.fill ins({array.name}.unit : {TYPES[value.dtype]})"
                f" outs({start} : {array.type}) -> {array.type}",
            ]
            start = f"{array.name}.start"
        operands = [(it.name, it, subscripts, name) for (it, subscripts), name in nest.inputs.items()]
        if window:
            # Only an operand can give a loop its extent.
            shaped = Array(f"{array.name}.window", [loop.extent for loop in window], value.dtype)
            operands.append((self.empty(shaped, array), shaped, dimensions(window), "%unused"))
        results = (*(it[2] for it in operands), dimensions(parallel))
        maps = ", ".join(f"affine_map<({dimensions(nest.loops)}) -> ({it})>" for it in results)
        kinds = ", ".join(['"parallel"'] * len(parallel) + ['"reduction"'] * len(reduced))
        inputs = f" ins({', '.join(it[0] for it in operands)} : {', '.join(it[1].type for it in operands)})"
        elements = [f"{name}: {TYPES[it.dtype]}" for _, it, _, name in operands] + [f"%out: {TYPES[value.dtype]}"]
        array.lines += [
            f"{array.name} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
            f"{inputs if operands else ''} outs({start} : {array.type}) {{",
            f"^bb0({', '.join(elements)}):",
            *(f"  {line}" for line in (*nest.counters, *nest.lines)),
            f"  linalg.yield {value.name} : {TYPES[value.dtype]}",
            f"}} -> {array.type}",
        ]
        return View.of(array, splits, order, is_whole=True)

    def empty(self, shaped: Array, owner: Array) -> str:
        extents = ", ".join(self.name_of(it) for it in shaped.shape if not isinstance(it, int))
        owner.lines.append(f"{shaped.name}.empty = tensor.empty({extents}) : {shaped.type}")
        return f"{shaped.name}.empty"

    def require(self, splits: Sequence[Split], holds: Callable[[Nest, Point], Scalar]) -> None:
        self.checks.append(self.compute([], holds, reduction=Reduction(splits, True, Scalar.__and__)))

    def stored(self, view: View, order: Sequence[int], taken: Sequence[Array] = ()) -> Array:
        """An array of its own that holds the view, with its dimensions in this order."""
        if view.whole and view.whole[0] not in taken and not view.whole[0].is_given:
            has, wanted = ([it for it in each if view.splits[it]] for each in (view.whole[1], order))
            if has == wanted:
                return view.whole[0]
        return self.stored(self.compute(view.splits, view.read, order), order)

    def print(
        self,
        name: str,
        results: Sequence[Array],
        effects: Sequence[Array] = (),
        locate: Callable[[Any], str] | None = None,
    ) -> Printed:
        needed = {*results, *effects}
        for array in reversed(self.arrays):
            if array in needed:
                needed.update(array.needs)
        arguments = [it for it in self.arrays if it in needed and not it.lines]
        parameters = [f"{it.name}: {it.type}" for it in arguments] + [f"{it}: index" for it in self.sizes.values()]
        types = ", ".join(it.type for it in results)
        lines, origins = [f"func.func @{name}({', '.join(parameters)}) -> ({types}) {{"], dict[int, Any]()
        lines += [f"  {line}" for line in self.preamble]
        for array in (it for it in self.arrays if it in needed and it.lines):
            location = locate(array.origin) if locate else ""
            origins.update(
                zip(range(len(lines) + 1, len(lines) + 1 + len(array.lines)), itertools.repeat(array.origin))
            )
            for line in filter(None, array.lines):
                is_nest = line is array.lines[-1] or "linalg.fill" in line
                lines.append(f"  {line}{location if is_nest else ''}")
        lines += [f"  return {', '.join(it.name for it in results)}{' : ' if results else ''}{types}", "}", ""]
        return Printed("\n".join(lines), arguments, list(self.sizes), origins)


def dimensions(loops: Sequence[Loop]) -> str:
    return ", ".join(f"d{loop.number}" for loop in loops)


def splat(shape: Sequence[Size], value: float | Size, dtype: Dtype) -> View:
    if dtype == torch.bool and isinstance(value, int | float):
        value = bool(value)
    return View(unsplit(shape), dtype, lambda nest, _: nest.constant(value, dtype))
