"""Decides which contractions go to PyTorch's library."""

import functools
import math
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from .. import _native
from .._files import Entry
from .lowering.indices import size
from .lowering.layout import hint
from .lowering.nodes import Node, is_part, short_name, tensors, traced
from .options import BackendOptions
from .partition import Graph, Region

PRODUCTS = {"mm": 0, "bmm": 0, "mv": 0, "dot": 0, "addmm": 1, "baddbmm": 1, "addmv": 1}
# Cutting a region in two costs a launch and a wait, and on a processor two pools of threads then take turns.
HANDOVER_SECONDS = {"cpu": 300e-6, "cuda": 10e-6}
# What cuBLAS and cuDNN are taken to reach of a card's peak.
CARD_SHARE = 0.75
PROBE_SECONDS = 0.1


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


def probe(kind: str, dtype: Any) -> tuple[Callable[[], object], float]:
    """A call of a usual size, and its operations."""
    ones = functools.partial(torch.ones, dtype=dtype, device="cpu")
    if kind == "convolution":
        return functools.partial(functional.conv2d, ones(1, 64, 30, 30), ones(64, 64, 3, 3)), 2 * 28 * 28 * 64 * 64 * 9
    if kind == "attention":
        return functools.partial(functional.scaled_dot_product_attention, *[ones(1, 4, 256, 64)] * 3), 16 * 256**2 * 64
    return functools.partial(torch.mm, ones(384, 384), ones(384, 384)), 2 * 384**3


def measured_rate(kind: str, dtype: Any) -> float:
    call, count = probe(kind, dtype)
    best, deadline = math.inf, time.perf_counter() + PROBE_SECONDS
    while (start := time.perf_counter()) < deadline or best == math.inf:
        call()
        best = min(best, time.perf_counter() - start)
    return count / best


def library_rate(kind: str, dtype: Any, device: Any, options: BackendOptions) -> float:
    """Operations a second. Processors' libraries differ severalfold, so each is measured once."""
    hardware = options.hardware(device)
    if hardware["is_cpu"]:
        key = kind, dtype, torch.__version__, hardware["name"], torch.get_num_threads()
        return float(Entry("rates", key).get(lambda: measured_rate(kind, dtype)))
    tensor_rate = hardware.get("tensor_operations") or 8 * hardware["f32_operations"]
    single = tensor_rate / 2 if options.allows_tf32(device) else hardware["f32_operations"]
    return float(CARD_SHARE * {2: tensor_rate, 4: single}.get(dtype.itemsize, hardware["f64_operations"]))


@functools.lru_cache(maxsize=256)
def predicted(text: str, settings: str, backend: str, tf32: bool) -> float | None:
    return _native.predict(text, settings, backend, tf32)


def why_library(node: Node, graph: Graph, options: BackendOptions) -> str | None:
    """For a contraction that kernels could compute."""
    result, kind = tensors(node)[0], kind_of(node)
    if kind is None or options.contractions == "kernels" or not result.is_floating_point():
        return None
    if options.contractions == "library":
        return "the options ask for the library"
    device, parts = result.device, list(filter(is_part, node.users))
    lowered = graph.lower(Region(device, [node, *parts], parts if isinstance(traced(node), tuple | list) else [node]))
    settings, backend = options.settings(device, lowered.params), options.target_for(device).backend
    ours = predicted(lowered.printed.text, settings, backend, options.allows_tf32(device))
    # The library's result is written and read once more, since nothing fuses with it.
    moved = [result, result, result, *(it for source in node.all_input_nodes for it in tensors(source))]
    traffic = sum(hint(size(it.numel()), graph.hints) * it.element_size() for it in moved)
    hardware = options.hardware(device)
    handover = HANDOVER_SECONDS["cpu" if hardware["is_cpu"] else "cuda"]
    memory = traffic / hardware["cache_bandwidth" if traffic < hardware["cache_bytes"] else "memory_bandwidth"]
    if ours is None or ours <= handover + memory:
        return None
    theirs = handover + memory + operations(node, graph) / library_rate(kind, result.dtype, device, options)
    return (
        f"the library is predicted to take {theirs * 1e3:.3g} ms, and a kernel {ours * 1e3:.3g}"
        if theirs < ours
        else None
    )
