"""Gets the MLIR of a PyTorch module or function, with its modules' names and its source lines."""

import contextlib
import re
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from .. import _native
from .._extras import require
from .decompositions import decompositions
from .lowering.function import Array, View, unsplit
from .lowering.indices import Unsupported
from .lowering.nodes import Lowering, Node, gives_elements, is_empty, is_part, name, traced
from .partition import Graph

FRAME = re.compile(r'^\s*File "(.*)", line (\d+)', re.MULTILINE)
NOT_THE_USERS = (Path(torch.__file__).parent, Path(__file__).parents[1])
# What Dynamo adds to the name of an input.
PLUMBING = re.compile(r"^[lg]_(model_|self_|options_)?|(modules|parameters|buffers)_")
MOST_GRAPHS = 256
# torch-mlir's constants with more elements are left out of the text.
MOST_ELEMENTS = 64


def quoted(text: str) -> str:
    plain = (chr(it) if 32 <= it < 127 and it not in b'"\\' else f"\\{it:02X}" for it in text.encode(errors="replace"))
    return f'"{"".join(plain)}"'


def dotted(access: str) -> str:
    """`L['model']._modules['layers'][0].up` becomes `layers.0.up`."""
    parts = re.findall(r"\w+", re.sub(r"^(getattr\()*[LG]\[.*?\]", "", access))
    return ".".join(it for it in parts if it not in ("_modules", "_parameters", "_buffers"))


def location(node: Node) -> str:
    frames = [
        it for it in FRAME.findall(node.stack_trace or "") if not any(map(Path(it[0]).is_relative_to, NOT_THE_USERS))
    ]
    modules = [dotted(access) for access, _ in (node.meta.get("nn_module_stack") or {}).values()]
    parts = [f"{quoted(file)}:{line}:1" for file, line in frames[-1:]] + [quoted(it) for it in modules[-1:] if it]
    return f" loc(fused[{', '.join(parts)}])" if parts else ""


class Writer:
    """A whole graph as one function. An operation without a rule is an opaque one of the `torch` dialect."""

    def __init__(self, module: Any) -> None:
        self.graph = Graph(module.graph.nodes)
        self.lowering = Lowering(self.graph.hints, self.graph.inlined, is_named=True)
        self.opaque: list[Array] = []

    def arrays(self, nodes: Any) -> list[Array]:
        """Of those that are tensors of a type that MLIR has here."""
        found = []
        for node in nodes:
            with contextlib.suppress(Unsupported):
                if isinstance(view := self.lowering.value(node), View):
                    found += [view.whole[0]] if view.whole else self.lowering.results([node])
        return found

    def write_opaque(self, node: Node) -> None:
        function, value = self.lowering.function, traced(node)
        operands = self.arrays(self.graph.bases(node))
        function.origin, function.stem = node, self.lowering.stem(node)
        call, views, made = function.add([], torch.bool), list[View | None](), []
        for tensor in value if isinstance(value, list | tuple) else [value]:
            views.append(None)
            with contextlib.suppress(Unsupported):
                if isinstance(tensor, torch.Tensor) and not is_empty(tensor):
                    layout = self.lowering.layout(tensor)
                    order = [it for it in layout.order if layout.shape[it] != 1]
                    made.append(function.add([layout.shape[it] for it in order], layout.dtype))
                    made[-1].needs, made[-1].lines = [call], [""]
                    views[-1] = View.of(made[-1], unsplit(layout.shape), order, is_whole=True)
        results = f"{', '.join(it.name for it in made)} = " if made else ""
        types = f"({', '.join(it.type for it in operands)}) -> ({', '.join(it.type for it in made)})"
        operation = quoted(f"torch.{name(node).removesuffix('.default')}")
        call.lines, call.needs = [f"{results}{operation}({', '.join(it.name for it in operands)}) : {types}"], operands
        self.opaque.append(call)
        self.lowering.values[node] = views if isinstance(value, list | tuple) else views[0]

    def text(self, function_name: str) -> str:
        graph, lowering = self.graph, self.lowering
        for node in graph.nodes:
            if node.op == "placeholder":
                self.arrays([node])
            elif graph.is_ours(node) or (is_part(node) and isinstance(lowering.values.get(node.args[0]), list)):
                lowering.lower(node)
            elif node in graph.reasons and gives_elements(node):
                self.write_opaque(node)
        results = [it for it in tree_leaves(graph.nodes[-1].args[0]) if isinstance(it, torch.fx.Node)]
        return lowering.function.print(function_name, self.arrays(results), self.opaque, location).text


@contextlib.contextmanager
def undone(model: Any) -> Iterator[None]:
    """Running a model may draw random numbers, and update its running statistics."""
    buffers = [(it, it.clone()) for it in model.buffers()] if isinstance(model, torch.nn.Module) else []
    cards = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
    with torch.random.fork_rng(cards), torch.no_grad():
        try:
            yield
        finally:
            for buffer, before in buffers:
                if not buffer.is_meta and not torch.equal(buffer, before):
                    buffer.copy_(before)


def through_dynamo(model: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> str:
    """Each graph is a function. The model runs once, which takes Dynamo past whatever it cannot trace."""
    functions: list[str] = []

    def backend(outer: Any, inputs: Any) -> Any:
        def write(inner: Any, _: Any) -> Any:
            sources, placeholders = (it.graph.find_nodes(op="placeholder") for it in (outer, inner))
            for source, node in zip(sources, placeholders, strict=False) if len(sources) == len(placeholders) else ():
                node.meta["stem"] = PLUMBING.sub("", source.name).strip("_")
            with _disable_current_modes():
                functions.append(Writer(inner).text(f"main{len(functions) + 1}" if functions else "main"))
            return torch._functorch.aot_autograd.make_boxed_func(inner.forward)

        return aot_autograd(fw_compiler=write, decompositions=decompositions())(outer, inputs)

    def call(model: Any, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
        return model(*inputs, **options)

    # Dynamo keeps what it has compiled with a function's code, and limits how much.
    entry = types.FunctionType(call.__code__.replace(), call.__globals__)
    model = model.module() if isinstance(model, torch.export.ExportedProgram) else getattr(model, "_orig_mod", model)
    with undone(model):
        copies = tree_map_only(torch.Tensor, torch.clone, (arguments, options))
        torch.compile(entry, backend=backend, dynamic=False, isolate_recompiles=True, recompile_limit=MOST_GRAPHS)(
            model, *copies
        )
    if not functions:
        raise _native.Error("torch.compile finds no operation on tensors in it")
    return "\n".join(functions)


class Exportable(torch.nn.Module):  # type: ignore[misc]
    """The exporter takes only modules, and no results but tensors."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, *arguments: Any, **options: Any) -> tuple[Any, ...]:
        return tuple(it for it in tree_leaves(self.model(*arguments, **options)) if isinstance(it, torch.Tensor))


def through_torch_mlir(model: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> str:
    """What torch-mlir's own pipeline makes of it."""
    importer, wrapper = require("torch_mlir.fx", "torch-mlir"), Exportable(model)
    # torch-mlir finds no value for a buffer that is left out of the state dict.
    transient = {part: part._non_persistent_buffers_set for part in wrapper.modules()}
    try:
        for part in transient:
            part._non_persistent_buffers_set = set()
        with torch.no_grad():
            module = importer.export_and_import(wrapper, *arguments, output_type="linalg-on-tensors", **options)
    finally:
        for part, names in transient.items():
            part._non_persistent_buffers_set = names
    return str(
        module.operation.get_asm(enable_debug_info=True, large_elements_limit=MOST_ELEMENTS, large_resource_limit=0)
    )


IMPORTERS: dict[str, Callable[[Any, tuple[Any, ...], dict[str, Any]], str]] = {
    "fusescope": through_dynamo,
    "torch-mlir": through_torch_mlir,
}
