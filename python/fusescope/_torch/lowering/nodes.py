"""Applies the rules to the nodes of a graph."""

import operator
import re
from collections.abc import Collection, Iterable
from typing import Any, TypeAlias

import sympy
import torch
from torch.fx.node import map_arg

from . import rules as rules  # It fills the table.
from .call import INLINED, RULES, Call, Rule
from .function import Array, Function, View, splat
from .indices import Unsupported, size
from .layout import Hints, Layout

Node: TypeAlias = Any
# What says nothing in the name of a value.
FILLER = re.compile(r"^_*(native_|scaled_dot_product_flash_)?|_(for_cpu|legit.*|with_indices)$")


def traced(node: Node) -> Any:
    """What stood for its value while the graph was traced."""
    if node.op == "get_attr":
        return operator.attrgetter(node.target)(node.graph.owning_module)
    return node.meta.get("val")


def tensors(node: Node) -> list[Any]:
    value = traced(node)
    return [it for it in (value if isinstance(value, list | tuple) else [value]) if isinstance(it, torch.Tensor)]


def is_empty(tensor: Any) -> bool:
    return not tensor.is_nested and any(size(extent) == 0 for extent in tensor.shape)


def gives_elements(node: Node) -> bool:
    return not all(map(is_empty, tensors(node)))


def name(node: Node) -> str:
    """Such as `aten.add.Tensor`."""
    return str(
        node.target if isinstance(node.target, torch._ops.OpOverload) else getattr(node.target, "__name__", node.target)
    )


def short_name(node: Node) -> str:
    return name(node).removeprefix("aten.").removeprefix("prims.").split(".")[0]


def rule_for(node: Node) -> Rule | None:
    if not isinstance(node.target, torch._ops.OpOverload) or node.target.namespace not in ("aten", "prims"):
        return None
    if node.target.namespace == "prims" and short_name(node) != "convert_element_type":
        return None
    return RULES.get(name(node).removeprefix("aten.")) or RULES.get(short_name(node))


def is_part(node: Node) -> bool:
    """Whether it takes one of another's results."""
    return node.target is operator.getitem


def constant(node: Node) -> float | None:
    """The value of a tensor of rank 0 that the graph holds, or of a copy of that."""
    if node.op == "call_function" and short_name(node) == "lift_fresh_copy":
        node = node.args[0]
    is_constant = node.op == "get_attr" and type(traced(node)) is torch.Tensor and traced(node).dim() == 0
    return traced(node).item() if is_constant else None


def is_inlined(node: Node) -> bool:
    return is_inlined(node.args[0]) if is_part(node) else rule_for(node) in INLINED or constant(node) is not None


def symbol_values(nodes: Iterable[Node]) -> dict[Any, tuple[Node, str, int]]:
    """For each symbol that the inputs determine: such an input, what to append to it in Python, and its value now."""
    found: dict[Any, tuple[Node, str, int]] = {}
    for node in (it for it in nodes if it.op == "placeholder"):
        value = traced(node)
        numbers = {"": value}
        if isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_nested:
            numbers = {f".size({at})": it for at, it in enumerate(value.shape)}
            numbers |= {f".stride({at})": it for at, it in enumerate(value.stride())}
        for suffix, number in numbers.items():
            if (
                isinstance(number, torch.SymInt)
                and isinstance(size(number), sympy.Symbol)
                and number.node.hint is not None
            ):
                found.setdefault(size(number), (node, suffix, int(number.node.hint)))
    return found


class Lowering:
    """Writes some nodes as one function. What they read of others becomes its arguments."""

    def __init__(self, hints: Hints, inlined: Collection[Node] = (), is_named: bool = False) -> None:
        self.function = Function(hints)
        self.inlined = inlined
        # Names would tell equal layers apart, which then could not share their kernels.
        self.is_named = is_named
        self.values: dict[Node, Any] = {}

    def layout(self, tensor: Any) -> Layout:
        return Layout.of(tensor, self.function.hints)

    def stem(self, node: Node) -> str:
        """A name in MLIR that starts with a digit has only digits."""
        own = node.meta.get("stem") or FILLER.sub("", short_name(node))
        return re.sub(r"[^A-Za-z0-9_]|^(?=\d)", "_", own) if self.is_named else "t"

    def value(self, node: Node) -> Any:
        if node not in self.values:
            if node in self.inlined:
                self.lower(node)
            else:
                self.values[node] = self.given(node)
        return self.values[node]

    def given(self, node: Node) -> Any:
        value = traced(node)
        if isinstance(value, torch.Tensor):
            return None if is_empty(value) else self.function.argument(self.layout(value), node, self.stem(node))
        if isinstance(value, torch.SymFloat):
            return self.function.argument(Layout((), (), torch.float64, ()), node, self.stem(node))
        if isinstance(value, torch.SymInt | int | float):
            return size(value)
        raise Unsupported(f"no kernel takes a {type(value).__name__}")

    def lower(self, node: Node) -> None:
        if is_part(node):
            self.values[node] = self.value(node.args[0])[node.args[1]]
        elif (number := constant(node)) is not None:
            self.values[node] = splat([], number, self.layout(traced(node)).dtype)
        else:
            self.values[node] = self.applied(node)

    def applied(self, node: Node) -> Any:
        lower, results = rule_for(node), tensors(node)
        if lower is None or not results:
            is_random = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
            raise Unsupported("it may draw random numbers" if is_random else "no kernel is written for it")
        operands = [it for source in node.all_input_nodes for it in tensors(source)]
        if any(map(is_empty, results[:1] if short_name(node) == "cat" else results[:1] + operands)):
            raise Unsupported("a tensor is empty")
        arguments, options = map_arg((node.args, node.kwargs), self.value)
        self.function.origin, self.function.stem = node, self.stem(node)
        call = Call(self.function, self.layout(results[0]), [it.dtype for it in results])
        lowered = lower(call, *arguments, **options)
        views = [lowered] if isinstance(lowered, View) else lowered
        for position in [0] if isinstance(lowered, View) else [user.args[1] for user in node.users]:
            view, layout = views[position], self.layout(results[position])
            if not view or is_empty(results[position]):
                raise Unsupported("a tensor is empty")
            if (view.dtype, list(map(call.hint, view.shape))) != (layout.dtype, list(map(call.hint, layout.shape))):
                raise Unsupported("its result has an unusual type or shape")
            if lower not in INLINED and not (layout.is_dense() and size(results[position].storage_offset()) == 0):
                raise Unsupported("its result is not dense")
        return lowered

    def results(self, nodes: Iterable[Node]) -> list[Array]:
        """For each, an array of its own that is laid out as PyTorch expects."""
        arrays: list[Array] = []
        for node in nodes:
            view = self.value(node)
            self.function.origin = node.args[0] if is_part(node) else node
            arrays.append(self.function.stored(view, self.layout(traced(node)).order, arrays))
        return arrays


def why_unsupported(node: Node, hints: Hints) -> str | None:
    """Tries the node's rule on its own."""
    trial = Lowering(hints)
    try:
        trial.lower(node)
        parts = list(filter(is_part, node.users)) if isinstance(traced(node), list | tuple) else []
        for part in parts:
            trial.lower(part)
        # That reads each element, which is when a view's rule does its work.
        trial.results(parts if isinstance(traced(node), list | tuple) else [node])
    except Unsupported as reason:
        return str(reason)
    except Exception as fault:
        return f"its rule failed with {fault!r}"
    return None
