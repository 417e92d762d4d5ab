"""From an ATen graph to a program."""

import dataclasses
import functools
import json
import logging
import re
from collections.abc import Callable
from typing import Any

import torch

from .. import _compilation, _native
from .._compilation import Compilation, add_reason
from .._files import Entry
from . import library
from .host import Host, argument_shapes
from .lowering.indices import Unsupported
from .lowering.nodes import Node, gives_elements, is_part, name, tensors
from .options import BackendOptions
from .partition import Graph, Lowered, Region
from .program import Kernels, Program, load, load_kernels
from .targets import Declined, Launch

# After so many refusals of single operations, the next one gives its whole region to PyTorch.
MOST_RETRIES = 4

warn_once = functools.cache(logging.getLogger("fusescope").warning)


class Compiler:
    def __init__(self, module: Any, options: BackendOptions) -> None:
        self.graph, self.options = Graph(module.graph.nodes), options
        self.is_cached, self.retries = True, 0
        self.compiled: dict[tuple[Node, ...], tuple[Lowered, Kernels]] = {}
        # Held so that loading the program finds them.
        self.launches: list[Launch] = []

    def program(self) -> tuple[Program, list[Any]]:
        """With the objects that its source refers to."""
        self.choose()
        while not all([self.compile(it) for it in self.graph.steps() if isinstance(it, Region) and it.results]):
            pass
        host, regions, compilation = Host(self.graph), list[Kernels](), _compilation.empty()
        output = self.graph.nodes[-1]
        for step in self.graph.steps()[:-1]:
            if not isinstance(step, Region):
                host.main.call(step)
            elif step.results:
                lowered, kernels = self.compiled[*step.nodes, *step.results]
                host.launch(len(regions), step, lowered)
                regions.append(kernels)
                compilation["kernels"] += sum("variant_of" not in it for it in kernels["code"]["manifest"]["kernels"])
        self.tally(compilation)
        return Program(source=host.source(output), regions=regions, compilation=compilation), host.objects

    def choose(self) -> None:
        """Gives PyTorch what kernels could compute, but should not."""
        graph = self.graph
        mutates = any(
            isinstance(it.target, torch._ops.OpOverload) and it.target._schema.is_mutable for it in graph.nodes
        )
        for node in graph.nodes:
            if mutates and (graph.is_ours(node) or node in graph.inlined) and node.op != "get_attr":
                graph.refuse(node, "its graph changes a tensor in place, in a way that tracing could not undo")
            elif graph.is_ours(node) and not is_part(node):
                reason = self.why_no_device(node) or self.why_library(node)
                if reason:
                    graph.refuse(node, reason)

    def why_no_device(self, node: Node) -> str | None:
        try:
            self.options.hardware(tensors(node)[0].device)
        except (_native.Error, ImportError, Unsupported, Declined) as error:
            warn_once(f"fusescope leaves the work to PyTorch: {error}")
            return str(error)
        return None

    def why_library(self, node: Node) -> str | None:
        try:
            return library.why_library(node, self.graph, self.options, self.in_kernels)
        except Exception as error:
            return f"it could not be priced: {error!r}"

    def in_kernels(self, module: Any) -> Callable[[list[Any]], Any]:
        compiler = Compiler(module, dataclasses.replace(self.options, contractions="kernels"))
        return load(*compiler.program(), _compilation.empty())

    def compile(self, region: Region) -> bool:
        """If it fails, some of its nodes have gone to PyTorch."""
        if (*region.nodes, *region.results) in self.compiled:
            return True
        lowered = None
        try:
            lowered = self.graph.lower(region)
            kernels = self.kernels(region, lowered)
            self.launches.append(load_kernels(kernels))
        except Exception as error:
            place = re.match(r"(\d+):\d+: (.*)", str(error), re.DOTALL)
            culprit = lowered and place and lowered.printed.origins.get(int(place[1]))
            self.retries += 1
            is_alone = culprit in region.nodes and self.retries <= MOST_RETRIES
            for node in [culprit] if is_alone else region.nodes:
                self.graph.refuse(node, place[2] if place else str(error) or repr(error))
            return False
        self.compiled[*region.nodes, *region.results] = lowered, kernels
        return True

    def kernels(self, region: Region, lowered: Lowered) -> Kernels:
        device, options = region.device, self.options
        target = options.target_for(device)
        request = (
            lowered.printed.text,
            options.settings(device, lowered.params),
            target.backend,
            None,
            options.allows_tf32(device),
        )

        def emit() -> dict[str, Any]:
            self.is_cached = False
            (_, source), (_, manifest), *_ = _native.emit(*request)
            return target.prepare(source.decode(), json.loads(manifest))

        code, shapes = Entry("kernels", request).get(emit), argument_shapes(lowered)[0]
        return Kernels(backend=target.backend, device=str(device), code=code, shapes=shapes, checks=lowered.checks)

    def tally(self, compilation: Compilation) -> None:
        compilation["cached"] = self.is_cached
        for node in (it for it in self.graph.nodes if gives_elements(it) and not is_part(it)):
            if self.graph.is_ours(node):
                compilation["operations"][name(node)] = compilation["operations"].get(name(node), 0) + 1
            elif node in self.graph.reasons:
                is_call = library.kind_of(node) is not None
                compilation["library_calls"] += is_call
                add_reason(compilation["library" if is_call else "fallbacks"], name(node), self.graph.reasons[node])
