"""Splits a graph into regions, which become kernels, and the nodes that PyTorch runs between them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from .lowering.function import Printed
from .lowering.indices import size
from .lowering.layout import hint
from .lowering.nodes import Lowering, Node, is_inlined, is_part, symbol_values, tensors, traced, why_unsupported


@dataclass(eq=False)
class Region:
    device: Any
    nodes: list[Node] = field(default_factory=list)
    # Those that something outside reads, as they are or through views.
    results: list[Node] = field(default_factory=list)


@dataclass(frozen=True)
class Lowered:
    """Its results are the region's, and then its checks."""

    printed: Printed
    checks: int
    # The value that each symbolic size has now, by its name.
    params: dict[str, int]


def devices(node: Node) -> set[Any]:
    return {it.device for source in (node, *node.all_input_nodes) for it in tensors(source)}


class Graph:
    """A view belongs to no region. Whoever reads it, a kernel or PyTorch, goes to its base, so aliases stay aliases."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes = list(nodes)
        self.symbols = symbol_values(self.nodes)
        self.hints = {symbol: value for symbol, (_, _, value) in self.symbols.items()}
        # Integers that follow from the inputs' sizes.
        self.sizes: set[Node] = set()
        self.inlined: set[Node] = set()
        # The nodes that stay with PyTorch, and why.
        self.reasons: dict[Node, str] = {}
        for node in self.nodes:
            self.classify(node)

    def classify(self, node: Node) -> None:
        value = traced(node)
        if node.op in ("placeholder", "output") or (node.op == "get_attr" and not is_inlined(node)):
            return
        if isinstance(value, torch.SymInt) and getattr(size(value), "free_symbols", set()) <= self.hints.keys():
            self.sizes.add(node)
        elif is_part(node) and node.args[0] in self.reasons:
            self.reasons[node] = self.reasons[node.args[0]]
        elif is_part(node) and node.args[0].op != "call_function":
            self.reasons[node] = "it takes a part of an input"
        elif not is_part(node) and (reason := why_unsupported(node, self.hints)):
            self.reasons[node] = reason
        elif is_inlined(node):
            self.inlined.add(node)
        elif len(devices(node)) > 1:
            self.refuse(node, "its tensors are on several devices")

    def refuse(self, node: Node, reason: str) -> None:
        self.inlined -= {node, *filter(is_part, node.users)}
        self.reasons.update(dict.fromkeys([node, *filter(is_part, node.users)], reason))

    def is_ours(self, node: Node) -> bool:
        return node.op == "call_function" and not any(node in it for it in (self.sizes, self.inlined, self.reasons))

    def bases(self, node: Node) -> Iterator[Node]:
        """What it reads, through any views."""
        pending, seen = list(node.all_input_nodes), set()
        while pending:
            if (source := pending.pop()) not in seen and source not in self.sizes:
                seen.add(source)
                if source in self.inlined:
                    pending += source.all_input_nodes
                else:
                    yield source

    def steps(self) -> list[Region | Node]:
        """PyTorch's nodes keep their order, and so their random numbers. Each goes before the open region if it can."""
        steps: list[Region | Node] = []
        owners: dict[Node, Region] = {}
        current: Region | None = None
        for node in self.nodes:
            if self.is_ours(node):
                if is_part(node):
                    continue
                (device,) = devices(node)
                if current is None or current.device != device:
                    steps.append(current := Region(device))
                current.nodes += [node, *filter(is_part, node.users)]
                owners.update(dict.fromkeys([node, *filter(is_part, node.users)], current))
            elif node in self.reasons or node.op == "output":
                is_movable = node.op != "output" and (is_part(node) or not has_effects(node))
                if current and is_movable and not any(owners.get(it) is current for it in self.bases(node)):
                    steps.insert(-1, node)
                else:
                    steps.append(node)
                    current = None
            else:
                continue
            for base in self.bases(node):
                if (owner := owners.get(base)) and owner is not owners.get(node) and base not in owner.results:
                    owner.results.append(base)
        return steps

    def lower(self, region: Region) -> Lowered:
        lowering = Lowering(self.hints, self.inlined)
        function = lowering.function
        function.widens_long_sums = region.device.type == "cpu"
        for node in region.nodes:
            lowering.lower(node)
        checks = [function.stored(it, []) for it in function.checks]
        printed = function.print("region", [*lowering.results(region.results), *checks])
        return Lowered(printed, len(checks), {name: hint(it, self.hints) for it, name in function.sizes.items()})


def has_effects(node: Node) -> bool:
    """Beyond its results and the random number generator, as far as we know."""
    if isinstance(node.target, torch._ops.OpOverload):
        return node.target.namespace not in ("aten", "prims")
    return isinstance(node.target, torch._ops.OperatorBase)
