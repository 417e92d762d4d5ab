"""Gets MLIR text out of whatever a user has."""

import os
import sys
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

from . import _native
from ._extras import require

Importer: TypeAlias = Literal["fusescope", "torch-mlir"]
# JAX writes the arrays that a function closes over into its text. Those with more elements are left out.
MOST_ELEMENTS = 64


class Source(NamedTuple):
    name: str
    text: str


def source(program: Any, inputs: Any = None, importer: Importer = "fusescope", keeps_data: bool = False) -> Source:
    """A string is a path, unless it has a brace or a line break."""
    if isinstance(program, str | os.PathLike):
        if inputs is not None:
            raise TypeError("MLIR takes no example inputs")
        if isinstance(program, str) and not os.path.isfile(program) and set(program) & set("{\n"):
            return Source("<text>", program)
        return Source(os.fspath(program), _native.read(program))
    if is_from(program, "jax") and hasattr(program, "compiler_ir"):
        return of_jax(program, keeps_data)
    if not callable(program):
        raise TypeError(f"a {type(program).__name__} is no model, function, lowered JAX function, MLIR text or path")
    arguments, options = spread(inputs)
    if is_from(program, "jax") or any(is_from(it, "jax") for it in (*arguments, *options.values())):
        return of_jax(require("jax", "jax").jit(program).lower(*arguments, **options), keeps_data)
    require("torch", "torch")
    from ._torch import capture

    if importer not in capture.IMPORTERS:
        raise ValueError(f"the importer must be one of {', '.join(capture.IMPORTERS)}")
    name = getattr(program, "__name__", type(program).__name__)
    return Source(name, capture.IMPORTERS[importer](program, arguments, options))


def is_from(value: object, package: str) -> bool:
    """`jaxlib` counts as `jax`."""
    return package in sys.modules and type(value).__module__.startswith(package)


def spread(inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(inputs, Mapping):
        return (), dict(inputs)
    return tuple(inputs) if isinstance(inputs, tuple | list) else () if inputs is None else (inputs,), {}


def of_jax(lowered: Any, keeps_data: bool) -> Source:
    module = lowered.compiler_ir("stablehlo").operation
    text = module.get_asm(enable_debug_info=True, large_elements_limit=None if keeps_data else MOST_ELEMENTS)
    return Source(module.attributes["sym_name"].value, text)
