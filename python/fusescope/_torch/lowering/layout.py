"""Where a tensor's elements lie in its memory."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import sympy
import torch

from .indices import Size, Unsupported, same, size, sizes
from .scalars import TYPES, Dtype

# The values that symbols had when the graph was traced.
Hints: TypeAlias = Mapping[Size, int]


def hint(value: Size, hints: Hints) -> int:
    if isinstance(value, int):
        return value
    if not value.free_symbols <= hints.keys():
        raise Unsupported("its sizes depend on data")
    return int(value.xreplace({symbol: sympy.Integer(hints[symbol]) for symbol in value.free_symbols}))


@dataclass(frozen=True)
class Layout:
    shape: tuple[Size, ...]
    strides: tuple[Size, ...]
    dtype: Dtype
    # The dimensions, from the one with the longest stride.
    order: tuple[int, ...]

    @staticmethod
    def of(tensor: Any, hints: Hints) -> "Layout":
        if tensor.dtype not in TYPES:
            raise Unsupported(f"no kernel takes {tensor.dtype}")
        if tensor.layout != torch.strided or tensor.is_nested or tensor.is_neg():
            raise Unsupported("a tensor is sparse, nested or lazily negated")
        shape, strides = sizes(tensor.shape), sizes(tensor.stride())
        for extent in shape:
            hint(extent, hints)
        order = sorted(range(len(shape)), key=lambda dimension: -hint(strides[dimension], hints))
        return Layout(shape, strides, tensor.dtype, tuple(order))

    def stored(self) -> list[int]:
        """The dimensions along which the address changes, in order."""
        return [it for it in self.order if self.shape[it] != 1 and self.strides[it] != 0]

    def is_packed(self) -> bool:
        """Whether the stored dimensions make a row-major array."""
        expected = 1
        for dimension in reversed(self.stored()):
            if not same(unless_empty(self.strides[dimension]), expected):
                return False
            expected = size(expected * self.shape[dimension])
        return True

    def is_dense(self) -> bool:
        return self.is_packed() and len(self.stored()) == sum(extent != 1 for extent in self.shape)


def unless_empty(stride: Size) -> Size:
    """PyTorch's strides take an extent of 0 as 1."""
    if isinstance(stride, int):
        return stride
    return stride.replace(lambda it: it.func.__name__ == "Max" and it.args[0] == 1, lambda it: it.func(*it.args[1:]))
