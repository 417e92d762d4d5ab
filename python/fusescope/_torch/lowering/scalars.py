"""The body of a `linalg.generic`: arithmetic on single elements, with PyTorch's meaning."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch

from .indices import Division, Index, Loaded, Loop, Size, Term, Unsupported

Dtype: TypeAlias = Any
INDEX = "index"
TYPES = {
    torch.bool: "i1",
    torch.uint8: "i8",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float64: "f64",
    INDEX: "index",
}
UNSIGNED = (torch.bool, torch.uint8)


def is_float(dtype: Dtype) -> bool:
    return "f" in TYPES[dtype]


def widened(dtype: Dtype) -> Dtype:
    """What PyTorch computes such elements in."""
    return torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype


def limits(dtype: Dtype) -> tuple[float, float]:
    if is_float(dtype):
        return float("-inf"), float("inf")
    return (False, True) if dtype == torch.bool else (torch.iinfo(dtype).min, torch.iinfo(dtype).max)


def literal(value: float, dtype: Dtype) -> str:
    if dtype == torch.bool:
        return "true" if value else "false"
    if not is_float(dtype):
        if dtype != INDEX and not limits(dtype)[0] <= value <= limits(dtype)[1]:
            raise Unsupported(f"{value} is no {dtype}")
        return f"{int(value)} : {TYPES[dtype]}"
    # Bits, since MLIR has no other spelling for an infinity or a NaN.
    rounded = torch.tensor(float(value), dtype=torch.float64, device="cpu").to(dtype)
    bits = struct.pack(f"{dtype.itemsize}B", *rounded.reshape(1).view(torch.uint8).tolist())
    return f"0x{int.from_bytes(bits, 'little'):0{2 * dtype.itemsize}X} : {TYPES[dtype]}"


@dataclass(frozen=True, eq=False)
class Scalar:
    """A value in a body. The other operand of an operator has its type, or is a number."""

    body: "Body"
    name: str
    dtype: Dtype

    def like(self, value: "Operand") -> "Scalar":
        return value if isinstance(value, Scalar) else self.body.constant(value, self.dtype)

    def apply(self, operation: str, *others: "Operand") -> "Scalar":
        names = ", ".join(it.name for it in (self, *map(self.like, others)))
        return self.body.emit(f"{operation} {names} : {TYPES[self.dtype]}", self.dtype)

    def math(self, function: str, *others: "Operand") -> "Scalar":
        if not is_float(self.dtype):
            raise Unsupported(f"no kernel has {function} of {self.dtype}")
        return self.apply(f"math.{function}", *others)

    def arith(self, other: "Operand", floats: str, signed: str = "", unsigned: str = "", bools: str = "") -> "Scalar":
        integers = (unsigned or signed) if self.dtype == torch.uint8 else signed
        name = floats if is_float(self.dtype) else bools if self.dtype == torch.bool else integers
        if not name:
            raise Unsupported(f"no kernel has it for {self.dtype}")
        return self.apply(f"arith.{name}", other)

    def compare(self, predicate: str, other: "Operand") -> "Scalar":
        if is_float(self.dtype):
            operation = f"cmpf {'u' if predicate == 'ne' else 'o'}{predicate}"
        else:
            operation = f"cmpi {'' if predicate in ('eq', 'ne') else 'u' if self.dtype in UNSIGNED else 's'}{predicate}"
        text = f"arith.{operation}, {self.name}, {self.like(other).name} : {TYPES[self.dtype]}"
        return self.body.emit(text, torch.bool)

    def select(self, chosen: "Operand", otherwise: "Operand") -> "Scalar":
        typed = next(it for it in (chosen, otherwise) if isinstance(it, Scalar))
        names = f"{self.name}, {typed.like(chosen).name}, {typed.like(otherwise).name}"
        return self.body.emit(f"arith.select {names} : {TYPES[typed.dtype]}", typed.dtype)

    def to(self, dtype: Dtype) -> "Scalar":
        source, target = TYPES[self.dtype], TYPES[dtype]
        if source == target:
            return Scalar(self.body, self.name, dtype)
        if dtype == torch.bool:
            return self.compare("ne", 0)
        if torch.float32 not in (self.dtype, dtype) and (widened(dtype) != dtype or widened(self.dtype) != self.dtype):
            return self.to(torch.float32).to(dtype)
        if INDEX in (self.dtype, dtype):
            if torch.int64 not in (self.dtype, dtype):
                return self.to(torch.int64).to(dtype)
            operation = "index_cast"
        elif is_float(self.dtype) and is_float(dtype):
            operation = "extf" if dtype.itemsize > self.dtype.itemsize else "truncf"
        elif is_float(dtype):
            operation = "uitofp" if self.dtype in UNSIGNED else "sitofp"
        elif is_float(self.dtype):
            if dtype.itemsize < 4:
                return self.to(torch.int64 if dtype == torch.uint8 else torch.int32).to(dtype)
            operation = "fptosi"
        elif dtype.itemsize < self.dtype.itemsize:
            operation = "trunci"
        else:
            operation = "extui" if self.dtype in UNSIGNED else "extsi"
        return self.body.emit(f"arith.{operation} {self.name} : {source} to {target}", dtype)

    def as_index(self) -> Index:
        return Index.of(Loaded(self.to(INDEX).name))

    def maximum(self, other: "Operand") -> "Scalar":
        return self.arith(other, "maximumf", "maxsi", "maxui", "ori")

    def minimum(self, other: "Operand") -> "Scalar":
        return self.arith(other, "minimumf", "minsi", "minui", "andi")

    def equals(self, other: "Operand") -> "Scalar":
        return self.compare("eq", other)

    def is_nan(self) -> "Scalar":
        return self.compare("ne", self)

    def __add__(self, other: "Operand") -> "Scalar":
        return self.arith(other, "addf", "addi", bools="ori")

    def __sub__(self, other: "Operand") -> "Scalar":
        return self.arith(other, "subf", "subi")

    def __rsub__(self, other: float) -> "Scalar":
        return self.like(other) - self

    def __mul__(self, other: "Operand") -> "Scalar":
        return self.arith(other, "mulf", "muli", bools="andi")

    def __truediv__(self, other: "Operand") -> "Scalar":
        return self.arith(other, "divf")

    def __rtruediv__(self, other: float) -> "Scalar":
        return self.like(other) / self

    def __neg__(self) -> "Scalar":
        return self.apply("arith.negf") if is_float(self.dtype) else 0 - self

    def __abs__(self) -> "Scalar":
        return self if self.dtype in UNSIGNED else self.apply("math.absf" if is_float(self.dtype) else "math.absi")

    def __and__(self, other: "Operand") -> "Scalar":
        return self.arith(other, "", "andi", bools="andi")

    def __or__(self, other: "Operand") -> "Scalar":
        return self.arith(other, "", "ori", bools="ori")

    def __xor__(self, other: "Operand") -> "Scalar":
        return self.arith(other, "", "xori", bools="xori")

    def __invert__(self) -> "Scalar":
        return self ^ (limits(self.dtype)[1] if self.dtype in UNSIGNED else -1)

    def __lt__(self, other: "Operand") -> "Scalar":
        return self.compare("lt", other)

    def __le__(self, other: "Operand") -> "Scalar":
        return self.compare("le", other)

    def __gt__(self, other: "Operand") -> "Scalar":
        return self.compare("gt", other)

    def __ge__(self, other: "Operand") -> "Scalar":
        return self.compare("ge", other)

    def __bool__(self) -> bool:
        raise TypeError("an element has no value until its kernel runs")


Operand: TypeAlias = Scalar | float


class Body:
    """`name_of` gives a size's value, which is defined outside."""

    def __init__(self, name_of: Callable[[Size], str]) -> None:
        self.name_of = name_of
        # These lines come first, since no branch may hold them.
        self.counters: dict[str, None] = {}
        self.lines: list[str] = []
        self.known: dict[str, str] = {}
        self.count = 0
        self.is_guarded = False

    def fresh(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def emit(self, text: str, dtype: Dtype) -> Scalar:
        if text not in self.known:
            self.known[text] = self.fresh()
            self.lines.append(f"{self.known[text]} = {text}")
        return Scalar(self, self.known[text], dtype)

    def constant(self, value: float | Size, dtype: Dtype) -> Scalar:
        if isinstance(value, int | float):
            return self.emit(f"arith.constant {literal(value, dtype)}", dtype)
        if not getattr(value, "is_integer", False):
            raise Unsupported(f"no kernel takes a {type(value).__name__}")
        return Scalar(self, self.name_of(value), INDEX).to(dtype)

    def index(self, index: Index) -> Scalar:
        if loop := index.as_loop():
            self.counters[f"%i{loop.number} = linalg.index {loop.number} : index"] = None
            return Scalar(self, f"%i{loop.number}", INDEX)
        if not index.terms:
            return self.constant(index.offset, INDEX)
        operands: list[str] = []

        def operand(value: Scalar) -> str:
            operands.append(value.name)
            return f"d{len(operands) - 1}"

        def other(term: Term | None, factor: Size) -> str:
            if term is None:
                return operand(self.constant(factor, INDEX))
            if factor != 1:
                return operand(self.index(Index.of(term)) * self.constant(factor, INDEX))
            if isinstance(term, Division):
                operation = "arith.remsi" if term.is_remainder else "arith.divsi"
                return operand(self.index(term.dividend).apply(operation, self.constant(term.divisor, INDEX)))
            return operand(Scalar(self, term.name, INDEX) if isinstance(term, Loaded) else self.index(Index.of(term)))

        result = affine(index, other)
        dimensions = ", ".join(f"d{number}" for number in range(len(operands)))
        return self.emit(f"affine.apply affine_map<({dimensions}) -> ({result})>({', '.join(operands)})", INDEX)

    def branch(self, condition: Scalar, then: Callable[[], Scalar], otherwise: Callable[[], Scalar]) -> Scalar:
        """Unlike a select, it reads only what the side that is taken reads."""
        outer = self.lines, self.known, self.is_guarded
        sides = []
        for side in (then, otherwise):
            self.lines, self.known, self.is_guarded = [], dict(outer[1]), True
            value = side()
            sides.append([f"  {line}" for line in (*self.lines, f"scf.yield {value.name} : {TYPES[value.dtype]}")])
        self.lines, self.known, self.is_guarded = outer
        name = self.fresh()
        self.lines += [f"{name} = scf.if {condition.name} -> {TYPES[value.dtype]} {{", *sides[0], "} else {"]
        self.lines += [*sides[1], "}"]
        return Scalar(self, name, value.dtype)

    def within(self, bounds: Sequence[tuple[Index, Size]]) -> Scalar | None:
        """Whether each index lies from 0 to below its limit; `None` if that is certain."""
        inside = None
        for index, limit in bounds:
            if not index.stays_below(limit):
                test = (self.index(index) >= 0) & (self.index(index) < self.constant(limit, INDEX))
                inside = test if inside is None else inside & test
        return inside


def affine(index: Index, operand: Callable[[Term | None, Size], str]) -> str:
    """An affine expression. `operand` names a loop, or a term or offset that is not affine, times its factor."""
    parts = []
    for term, factor in index.terms:
        if not isinstance(factor, int):
            parts.append(operand(term, factor))
            continue
        if isinstance(term, Division) and isinstance(term.divisor, int):
            text = f"(({affine(term.dividend, operand)}) {'mod' if term.is_remainder else 'floordiv'} {term.divisor})"
        else:
            text = operand(term, 1)
        parts.append(text if factor == 1 else f"{text} * {factor}")
    if index.offset != 0 or not parts:
        parts.append(str(index.offset) if isinstance(index.offset, int) else operand(None, index.offset))
    return " + ".join(parts)


def in_loops(index: Index) -> str | None:
    """Its text in an indexing map, if it needs nothing but the loops."""

    def loop(term: Term | None, factor: Size) -> str:
        if not isinstance(term, Loop) or factor != 1:
            raise LookupError
        return f"d{term.number}"

    try:
        return affine(index, loop)
    except LookupError:
        return None
