"""A compiled graph as plain data, which the cache can hold, and the function that is made of it."""

import json
import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypedDict

import torch

from .._compilation import Compilation, add_reason
from .targets import TARGETS, Blank, Declined, Launch, Shapes


class Kernels(TypedDict):
    """Those of one region."""

    backend: str
    device: str
    code: dict[str, Any]
    shapes: Shapes
    # So many booleans follow the results. If one is false, an index was out of range.
    checks: int


class Program(TypedDict):
    source: str
    regions: list[Kernels]
    compilation: Compilation


# Equal layers in graphs of their own share what is loaded.
_loaded: weakref.WeakValueDictionary[str, Launch] = weakref.WeakValueDictionary()


def load_kernels(kernels: Kernels) -> Launch:
    key = json.dumps(kernels)
    if (launch := _loaded.get(key)) is None:
        launch = TARGETS[kernels["backend"]].load(kernels["code"], kernels["shapes"], torch.device(kernels["device"]))
        _loaded[key] = launch = with_checks(launch, kernels["checks"]) if kernels["checks"] else launch
    return launch


def with_checks(launch: Launch, count: int) -> Launch:
    flags = [((), (), torch.bool)] * count

    def checked(inputs: Sequence[Any], blanks: Sequence[Blank], sizes: Sequence[int]) -> list[Any]:
        results = launch(inputs, [*blanks, *flags], sizes)
        for holds in results[-count:]:
            if not holds.is_cpu:
                torch._assert_async(holds, "an index is out of range")
            elif not holds:
                raise Declined("an index is out of range")
        return results[:-count]

    return checked


def restrided(tensor: Any, shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> Any:
    """Tracing sometimes predicts other strides than an operation gives, and later views count on the prediction."""
    if all(extent < 2 or own == wanted for extent, own, wanted in zip(shape, tensor.stride(), strides, strict=True)):
        return tensor
    return torch.empty_strided(shape, strides, dtype=dtype, device=tensor.device).copy_(tensor)


def laid_out(tensor: Any, shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> Any:
    if tensor.shape != shape or tensor.dtype is not dtype:
        raise Declined("a tensor has another shape or type than tracing predicted")
    return tensor if tensor.stride() == strides else restrided(tensor, shape, strides, dtype)


def load(program: Program, objects: Sequence[Any], compilation: Compilation) -> Callable[[list[Any]], Any]:
    """Calls that PyTorch has to take over are added to `compilation`."""

    def declined(error: Exception) -> bool:
        add_reason(compilation["fallbacks"], "a call", str(error) or repr(error))
        return True

    names: dict[str, Any] = {"torch": torch, "math": math, "laid_out": laid_out, "restrided": restrided}
    names |= {"objects": objects, "launches": list(map(load_kernels, program["regions"])), "declined": declined}
    exec(compile(program["source"], "<fusescope>", "exec"), names)
    run: Callable[[list[Any]], Any] = names["run"]
    return run
