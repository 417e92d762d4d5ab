"""Writes the Python that runs a graph: PyTorch's operations, and the launches between them."""

import math
from collections.abc import Iterable
from typing import Any, NoReturn

import torch
from torch.fx.node import map_arg
from torch.utils._sympy.printers import PythonPrinter

from .lowering.indices import Size, Unsupported, size, sizes
from .lowering.nodes import Node, is_part, traced
from .partition import Graph, Lowered, Region

# Larger constants are not written out, which keeps their graph out of the cache.
MOST_ELEMENTS = 1024


def argument_shapes(lowered: Lowered) -> tuple[list[list[int]], list[Size]]:
    """The `Shapes` of a launch, and the sizes that they refer to. Those start with the function's own."""
    known = list(lowered.printed.sizes)
    known += {it: None for array in lowered.printed.arguments for it in array.shape if not isinstance(it, int)}
    arrays = lowered.printed.arguments
    return [[it if isinstance(it, int) else ~known.index(it) for it in array.shape] for array in arrays], known


def listed(items: Iterable[str]) -> str:
    return "(" + "".join(f"{item}, " for item in items) + ")"


def refuse(node: Node) -> NoReturn:
    raise Unsupported(f"{node} is used in a way that has no text")


class Block:
    """The body of a function. A value is dropped after its last use, as it would be in eager mode."""

    def __init__(self, host: "Host", given: Iterable[Node]) -> None:
        self.host = host
        self.defined = set(given)
        self.lines: list[str] = []
        self.last_uses: dict[str, int] = {}
        self.used: list[str] = []

    def add(self, line: str, *made: Node) -> None:
        self.defined.update(made)
        self.last_uses.update(dict.fromkeys([*self.used, *map(self.host.name, made)], len(self.lines)))
        self.lines.append(line)
        self.used = []

    def prepare(self, nodes: Iterable[Node]) -> None:
        """Makes the views and constants among these."""
        pending = [it for it in nodes if it in self.host.graph.inlined and it.op != "get_attr"]
        while pending:
            lacking = [it for it in pending[-1].all_input_nodes if self.lacks(it)]
            if lacking:
                pending += lacking
            elif (node := pending.pop()) not in self.defined:
                self.call(node)

    def lacks(self, node: Node) -> bool:
        return node in self.host.graph.inlined and node.op != "get_attr" and node not in self.defined

    def call(self, node: Node) -> None:
        if node.op != "call_function":
            refuse(node)
        self.prepare(node.all_input_nodes)
        if is_part(node):
            text = f"{self.text(node.args[0])}[{self.text(node.args[1])}]"
        else:
            options = (f"{name}={self.text(value)}" for name, value in node.kwargs.items())
            text = f"{self.text(node.target)}({', '.join([*map(self.text, node.args), *options])})"
        self.add(f"{self.host.name(node)} = {text}", node)

    def text(self, value: Any) -> str:
        if isinstance(value, torch.fx.Node):
            if value in self.host.graph.sizes:
                return self.host.size(size(traced(value)))
            if value.op == "get_attr":
                return self.host.constant(value)
            self.used.append(self.host.name(value))
            return self.host.name(value)
        if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
            return f"[{', '.join(map(self.text, value))}]" if isinstance(value, list) else listed(map(self.text, value))
        if isinstance(value, dict):
            return "{" + ", ".join(f"{self.text(key)}: {self.text(it)}" for key, it in value.items()) + "}"
        if isinstance(value, float) and not math.isfinite(value):
            return f"float('{value}')"
        if value is None or type(value) in (bool, int, float, str, torch.dtype, torch.layout, torch.memory_format):
            return repr(value)
        if isinstance(value, torch.device):
            return f"torch.{value!r}"
        if isinstance(value, torch._ops.OpOverload) and value.namespace in ("aten", "prims"):
            return f"torch.ops.{value}"
        return self.host.held(map_arg(value, refuse))

    def finish(self, header: str) -> list[str]:
        dropped: dict[int, list[str]] = {}
        for name, number in self.last_uses.items():
            dropped.setdefault(number, []).append(name)
        lines = [header]
        for number, line in enumerate(self.lines):
            lines += [f"    {part}" for part in line.split("\n")]
            if number in dropped and number + 1 < len(self.lines):
                lines.append(f"    del {', '.join(dropped[number])}")
        return lines


class Host:
    """The source defines `run`, which takes a list of the inputs and empties it. `program.py` has the names it uses."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.numbers = {node: number for number, node in enumerate(graph.nodes)}
        # What has no text. The source finds them in `objects`.
        self.objects: list[Any] = []
        self.constants: dict[Node, str] = {}
        self.definitions: list[str] = []
        inputs = [it for it in graph.nodes if it.op == "placeholder"]
        self.main = Block(self, inputs)
        symbols = (f"\n{symbol} = {self.name(node)}{suffix}" for symbol, (node, suffix, _) in graph.symbols.items())
        self.main.add(f"{listed(map(self.name, inputs))} = inputs\ninputs.clear(){''.join(symbols)}", *inputs)

    def name(self, node: Node) -> str:
        return f"v{self.numbers[node]}"

    def size(self, value: Size) -> str:
        return str(value) if isinstance(value, int) else f"({PythonPrinter().doprint(value)})"

    def held(self, value: Any) -> str:
        self.objects.append(value)
        return f"objects[{len(self.objects) - 1}]"

    def constant(self, node: Node) -> str:
        if node not in self.constants:
            value = traced(node)
            is_plain = type(value) is torch.Tensor and value.layout == torch.strided and not value.is_meta
            if is_plain and value.numel() <= MOST_ELEMENTS and value.is_contiguous() and not value.is_complex():
                elements, device = (self.main.text(it) for it in (value.tolist(), value.device))
                made = f"torch.tensor({elements}, dtype={value.dtype}, device={device}).view({tuple(value.shape)})"
                self.definitions.append(f"{self.name(node)} = {made}")
                self.constants[node] = self.name(node)
            else:
                self.constants[node] = self.held(value)
        return self.constants[node]

    def layout(self, tensor: Any) -> str:
        shape, strides = (listed(map(self.size, sizes(it))) for it in (tensor.shape, tensor.stride()))
        return f"{shape}, {strides}, {tensor.dtype}"

    def launch(self, number: int, region: Region, lowered: Lowered) -> None:
        """If the kernels cannot take a call, PyTorch computes the region. It has no effects, so that is safe."""
        inside, main = set(region.nodes), self.main
        bases = {it: None for node in region.nodes for it in self.graph.bases(node) if it not in inside}
        given = [it for it in bases if it.op != "get_attr"]
        results = listed(map(self.name, region.results))
        eager, parameters = Block(self, given), ", ".join([*map(self.name, given), *map(str, self.graph.symbols)])
        for node in region.nodes:
            eager.call(node)
        eager.add(
            f"return {listed(f'restrided({eager.text(it)}, {self.layout(traced(it))})' for it in region.results)}"
        )
        self.definitions += eager.finish(f"def region{number}({parameters}):")

        def argument(node: Node) -> str:
            if isinstance(traced(node), torch.Tensor):
                return f"laid_out({main.text(node)}, {self.layout(traced(node))})"
            return f"torch.full((), {main.text(node)}, dtype=torch.float64, device={main.text(region.device)})"

        inputs = listed(argument(it.origin) for it in lowered.printed.arguments)
        blanks = listed(f"({self.layout(traced(it))})" for it in region.results)
        main.used += map(self.name, given)
        call = (
            f"{results} = launches[{number}]({inputs}, {blanks}, {listed(map(self.size, argument_shapes(lowered)[1]))})"
        )
        # Outside the handler, so that PyTorch's own errors come alone.
        lines = [
            "try:",
            f"    {call}",
            "    failed = False",
            "except Exception as error:",
            "    failed = declined(error)",
        ]
        main.add("\n".join([*lines, "if failed:", f"    {results} = region{number}({parameters})"]), *region.results)

    def source(self, output: Node) -> str:
        self.main.prepare(output.all_input_nodes)
        self.main.add(f"return {self.main.text(output.args[0])}")
        return "\n".join([*self.definitions, *self.main.finish("def run(inputs):"), ""])
