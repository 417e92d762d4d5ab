"""The graphs that need none of AOTAutograd's work at run time. They are called directly, and cached whole."""

import sys
from collections.abc import Sequence
from typing import Any

import torch
from torch._functorch._aot_autograd.schemas import OutputType

from .options import BackendOptions

# Functions of these packages mean the same in every process with this PyTorch.
PACKAGES = ("torch", "_operator", "builtins", "math")


def is_static(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(is_static, value))
    if isinstance(value, torch.Tensor):
        is_plain = value.layout == torch.strided and not value.is_nested
        return is_plain and is_static((*value.shape, *value.stride(), value.storage_offset()))
    return not isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool)


def is_fixed(node: Any) -> bool:
    """Whether its text says all that it does."""
    if node.op == "call_function":
        if isinstance(node.target, torch._ops.OperatorBase | torch._ops.OpOverloadPacket):
            return str(node.target).startswith("aten.")
        module = str(getattr(node.target, "__module__", None))
        is_named = getattr(sys.modules.get(module), getattr(node.target, "__name__", ""), None) is node.target
        return is_named and module.split(".")[0] in PACKAGES and not module.startswith("torch._dynamo")
    return node.op in ("placeholder", "call_method", "output")


def key(module: Any, inputs: Sequence[Any], options: BackendOptions) -> object | None:
    """All that decides what a graph of Dynamo's compiles to, if it may take the shortcut."""
    if any(type(it) not in (torch.Tensor, torch.nn.Parameter) for it in inputs) or not is_static(inputs):
        return None
    if torch._C._is_any_autocast_enabled() or torch._C._are_functorch_transforms_active():
        return None
    if torch.is_grad_enabled() and any(it.requires_grad for it in inputs):
        return None
    if not all(is_fixed(it) and is_static(it.meta.get("example_value")) for it in module.graph.nodes):
        return None
    described = [
        (it.dtype, it.device, it.shape, it.stride(), it.storage_offset(), it.requires_grad, it.is_conj(), it.is_neg())
        for it in inputs
    ]
    backends = torch.backends
    switches = (
        *(torch.__version__, torch.version.git_version, torch.get_default_dtype(), torch.get_default_device()),
        *(torch.is_grad_enabled(), torch.is_inference_mode_enabled(), torch.are_deterministic_algorithms_enabled()),
        *(backends.mkldnn.enabled, backends.cudnn.enabled, backends.cuda.matmul.fp32_precision),
        *(backends.cuda.flash_sdp_enabled(), backends.cuda.math_sdp_enabled(), backends.cuda.cudnn_sdp_enabled()),
        *(backends.cuda.mem_efficient_sdp_enabled(), backends.cuda.fp16_bf16_reduction_math_sdp_allowed()),
    )
    machines = [options.hardware(device) for device in sorted({it.device for it in inputs}, key=str)]
    return module.code, described, switches, machines, options


def is_direct(outer: Any, inner: Any) -> bool:
    """Whether the graph that AOTAutograd is compiling for inference takes and gives just what Dynamo's does."""
    facts = torch._guards.TracingContext.get().fw_metadata

    def counts(module: Any) -> tuple[int, int]:
        return len(module.graph.find_nodes(op="placeholder")), len(module.graph.output_node().args[0])

    return (
        counts(outer) == counts(inner)
        and not any(it.mutates_data or it.mutates_metadata for it in facts.input_info)
        and all(it.output_type == OutputType.non_alias and not it.requires_grad for it in facts.output_info)
        and not facts.tokens
        and facts.grad_enabled_mutation is None
        and all(is_static(it.meta.get("val")) for it in inner.graph.nodes)
    )
