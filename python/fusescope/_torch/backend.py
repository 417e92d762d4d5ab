"""`torch.compile(backend="fusescope")`."""

import contextlib
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.exc import RestartAnalysis
from torch.utils._python_dispatch import _disable_current_modes

from .. import _compilation
from .._compilation import Compilation, add_reason
from .._files import Entry
from . import shortcut
from .options import BackendOptions
from .program import Program, load

Boxed = Callable[[list[Any]], Any]

log = logging.getLogger("fusescope")


def compile_graph(
    module: Any, inputs: Sequence[Any], *, options: Mapping[str, Any] | None = None, mode: str | None = None
) -> Callable[..., Any]:
    """A wrong option is an error. After any other failure PyTorch runs the graph. A `mode` is Inductor's affair."""
    chosen, compilation = BackendOptions.of(options or {}), _compilation.empty()
    try:
        compiled = from_cache_or_traced(module, inputs, chosen, compilation)
    except RestartAnalysis:
        raise
    except Exception as error:
        compilation = _compilation.empty()
        give_up(compilation, error)
        compiled = module.forward
    _compilation.publish(compilation)
    return compiled


def give_up(compilation: Compilation, error: Exception) -> None:
    log.warning("fusescope leaves a graph to PyTorch: %r", error, exc_info=log.isEnabledFor(logging.DEBUG))
    add_reason(compilation["fallbacks"], "the graph", repr(error))
    compilation["cached"] = False


def unboxed(run: Boxed) -> Callable[..., Any]:
    return lambda *inputs: run(list(inputs))


def from_cache_or_traced(
    module: Any, inputs: Sequence[Any], options: BackendOptions, compilation: Compilation
) -> Callable[..., Any]:
    entry = None
    # Where no kernel can run, each operation is about to get that as its reason.
    with contextlib.suppress(Exception):
        key = shortcut.key(module, inputs, options)
        entry = None if key is None else Entry("graphs", key)
    if entry and (program := entry.read()):
        with _disable_current_modes():
            run = load(program, [], compilation)
        _compilation.add(compilation, program["compilation"] | {"cached": True})
        return unboxed(run)
    return traced(module, inputs, options, compilation, entry)


def traced(
    module: Any, inputs: Sequence[Any], options: BackendOptions, compilation: Compilation, entry: Entry | None
) -> Callable[..., Any]:
    # A graph from the cache spares these imports.
    from torch._dynamo.backends.common import aot_autograd
    from torch._functorch.partitioners import min_cut_rematerialization_partition

    from .compiler import Compiler
    from .decompositions import decompositions

    direct: list[Boxed] = []

    def compile_part(part: Any, store: Callable[[Program, Boxed, bool], None] | None = None) -> Boxed:
        """The backward part comes at its first call, when nothing else could catch a failure."""
        try:
            with _disable_current_modes():
                compiler = Compiler(part, options)
                program, objects = compiler.program()
                run = load(program, objects, compilation)
        except Exception as error:
            give_up(compilation, error)
            return torch._functorch.aot_autograd.make_boxed_func(part.forward)  # type: ignore[no-any-return]
        _compilation.add(compilation, program["compilation"])
        if store:
            # A region that failed may compile next time.
            store(program, run, not objects and not compiler.retries)
        run._boxed_call = True  # type: ignore[attr-defined]
        return run

    def compile_for_inference(part: Any, _: Any) -> Boxed:
        def store(program: Program, run: Boxed, is_lasting: bool) -> None:
            direct.append(run)
            if entry and is_lasting:
                entry.write(program)

        return compile_part(part, store if entry and shortcut.is_direct(module, part) else None)

    through_autograd = aot_autograd(
        fw_compiler=lambda part, _: compile_part(part),
        inference_compiler=compile_for_inference,
        partition_fn=min_cut_rematerialization_partition,
        decompositions=decompositions(),
    )
    # We write no input, and with donated buffers a backward pass could not retain its graph.
    with torch._functorch.config.patch(donated_buffer=False):
        compiled: Callable[..., Any] = through_autograd(module, inputs)
    return unboxed(direct[0]) if direct else compiled
