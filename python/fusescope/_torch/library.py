"""Decides which contractions go to PyTorch's library."""

import functools
import math
import operator
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from .. import _native
from .._files import Entry
from .lowering.indices import size
from .lowering.layout import hint
from .lowering.nodes import Node, is_part, short_name, tensors, traced
from .options import BackendOptions
from .partition import Graph, Region

PRODUCTS = {"mm": 0, "bmm": 0, "mv": 0, "dot": 0, "addmm": 1, "baddbmm": 1, "addmv": 1}
# A contraction that is predicted to take less on a processor is not worth a measurement.
LEAST_SECONDS = 300e-6
PROBE_SECONDS = 0.1
# What cuBLAS and cuDNN are taken to reach of a card's peak, and what one more call from Python costs there.
CARD_SHARE, CARD_HANDOVER_SECONDS = 0.75, 10e-6

# Gives the function that runs a graph wholly in kernels.
Compile = Callable[[Any], Callable[[list[Any]], Any]]


class Library(NamedTuple):
    """In the seconds of the model of time."""

    operations_a_second: float
    # What it costs to stop our kernels for a call. On a processor, two pools of threads then take turns.
    handover_seconds: float


def kind_of(node: Node) -> str | None:
    name = short_name(node)
    if name in PRODUCTS or name.endswith("mm"):
        return "product"
    return next((kind for kind in ("convolution", "attention") if kind in name), None)


def operations(node: Node, graph: Graph) -> float:
    def shape(source: Node) -> list[int]:
        return [hint(size(extent), graph.hints) for extent in tensors(source)[0].shape]

    results = math.prod(shape(node))
    if short_name(node) in PRODUCTS:
        return 2 * results * shape(node.args[PRODUCTS[short_name(node)]])[-1]
    if kind_of(node) == "convolution":
        return 2 * results * math.prod(shape(node.args[1])[1:])
    is_causal = len(node.args) > 4 and node.args[4]
    return (2 if is_causal else 4) * results * shape(node.args[1])[-2]


def probe(kind: str, dtype: Any) -> tuple[Any, Node]:
    """A graph of one contraction of a usual size, with real tensors as its values."""
    aten, graph = torch.ops.aten, torch.fx.Graph()
    probes: dict[str, Any] = {
        "product": (aten.mm.default, [(384, 384)] * 2, ()),
        "convolution": (
            aten.convolution.default,
            [(1, 128, 28, 28), (128, 128, 3, 3)],
            (None, [1, 1], [1, 1], [1, 1], False, [0, 0], 1),
        ),
        "attention": (aten._scaled_dot_product_flash_attention_for_cpu.default, [(1, 4, 512, 64)] * 3, ()),
    }
    target, shapes, others = probes[kind]
    inputs = [graph.placeholder(f"input{at}") for at in range(len(shapes))]
    for source, shape in zip(inputs, shapes, strict=True):
        source.meta["val"] = torch.ones(shape, dtype=dtype, device="cpu")
    result = node = graph.call_function(target, (*inputs, *others))
    node.meta["val"] = target(*map(traced, inputs), *others)
    if kind == "attention":
        result = graph.call_function(operator.getitem, (node, 0))
        result.meta["val"] = traced(node)[0]
    graph.output((result,))
    return torch.fx.GraphModule({}, graph), node


def timed(call: Callable[[], object]) -> list[float]:
    """The first call, which may compile, is not counted."""
    call()
    times, deadline = list[float](), time.perf_counter() + PROBE_SECONDS
    while (start := time.perf_counter()) < deadline or not times:
        call()
        times.append(time.perf_counter() - start)
    return times


def measured(kind: str, dtype: Any, options: BackendOptions, compile: Compile) -> Library:
    """Our kernel is timed too, which takes out how fast this processor is, how busy, and how far off the model."""
    module, node = probe(kind, dtype)
    graph, run, inputs = Graph(module.graph.nodes), compile(module), list(map(traced, node.all_input_nodes))
    ours, theirs = min(timed(lambda: run(list(inputs)))), min(timed(lambda: module.forward(*inputs)))
    in_turns = statistics.median(timed(lambda: (module.forward(*inputs), run(list(inputs)))))
    scale = (kernel_seconds(node, graph, options) or ours) / ours
    return Library(operations(node, graph) / (theirs * scale), max(in_turns - ours - theirs, 0) * scale)


def library_for(kind: str, tensor: Any, options: BackendOptions, compile: Compile) -> Library:
    """Processors' libraries differ severalfold, so each is measured once."""
    hardware, dtype = options.hardware(tensor.device), tensor.dtype
    if hardware["is_cpu"]:
        key = kind, dtype, torch.__version__, torch.get_num_threads(), hardware, options
        return Library(*Entry("libraries", key).get(lambda: measured(kind, dtype, options, compile)))
    tensor_rate = hardware.get("tensor_operations") or 8 * hardware["f32_operations"]
    single = tensor_rate / 2 if options.allows_tf32(tensor.device) else hardware["f32_operations"]
    peak = {2: tensor_rate, 4: single}.get(dtype.itemsize, hardware["f64_operations"])
    return Library(CARD_SHARE * peak, CARD_HANDOVER_SECONDS)


# Equal layers are priced once.
predict = functools.lru_cache(maxsize=256)(_native.predict)


def kernel_seconds(node: Node, graph: Graph, options: BackendOptions) -> float | None:
    device, parts = tensors(node)[0].device, list(filter(is_part, node.users))
    lowered = graph.lower(Region(device, [node, *parts], parts or [node]))
    settings, backend = options.settings(device, lowered.params), options.target_for(device).backend
    return predict(lowered.printed.text, settings, backend, options.allows_tf32(device))


def why_library(node: Node, graph: Graph, options: BackendOptions, compile: Compile) -> str | None:
    """For a contraction that kernels could compute."""
    result, kind = tensors(node)[0], kind_of(node)
    if kind is None or options.contractions == "kernels" or not result.is_floating_point():
        return None
    if options.contractions == "library":
        return "the options ask for the library"
    ours, hardware = kernel_seconds(node, graph, options), options.hardware(result.device)
    if ours is None or (hardware["is_cpu"] and ours < LEAST_SECONDS):
        return None

    def moving(moved: list[Any]) -> float:
        traffic = sum(hint(size(it.numel()), graph.hints) * it.element_size() for it in moved)
        return float(traffic / hardware["cache_bandwidth" if traffic < hardware["cache_bytes"] else "memory_bandwidth"])

    library = library_for(kind, result, options, compile)
    operands = [it for source in node.all_input_nodes for it in tensors(source)]
    work = max(operations(node, graph) / library.operations_a_second, moving([result, *operands]))
    # Nothing fuses with the library, so its result is read and written once more.
    theirs = library.handover_seconds + work + moving([result, result])
    return f"the library is predicted to take {theirs / ours:.0%} of a kernel's time" if theirs < ours else None
