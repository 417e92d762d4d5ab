"""The functions of pytorch.py at other sizes, and with their weights as arguments."""

import importlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .cases import ATTENTION, PRODUCT, Mode
from .modules import FLOATS, torch

originals: Any = importlib.import_module("pytorch")
functional: Any = torch.nn.functional


@dataclass(frozen=True)
class Input:
    shape: tuple[int, ...]
    scale: float = 1
    is_positive: bool = False
    classes: int = 0

    def empty(self, dtype: Any, device: str) -> Any:
        return torch.empty(self.shape, dtype=torch.int64 if self.classes else dtype, device=device)

    def seeded(self, dtype: Any, device: str) -> Any:
        tensor = self.empty(dtype, device)
        if self.classes:
            return tensor.random_(self.classes)
        return tensor.uniform_(0.5, 1.5) if self.is_positive else tensor.normal_(0, self.scale)


def weight(*shape: int) -> Input:
    return Input(shape, scale=1 / math.sqrt(math.prod(shape[1:])))


def block(mode: Mode) -> tuple[Callable[..., Any], list[Input]]:
    with torch.device("meta"):
        module = originals.Block(mode.heads * mode.depth // 2, mode.heads // 2)
    shapes = {name: it.shape for name, it in module.named_parameters()}

    def function(x: Any, *weights: Any) -> Any:
        return torch.func.functional_call(module, dict(zip(shapes, weights, strict=True)), (x,))

    return function, [
        Input((4, mode.tokens // 4, module.out_proj.in_features)),
        *(weight(*it) for it in shapes.values()),
    ]


def workload(name: str, mode: Mode) -> tuple[Callable[..., Any], list[Input]]:
    rows, columns, side = mode.rows, mode.columns, mode.side
    matrix, row, column = Input((rows, columns)), Input((columns,)), Input((rows, 1))
    heads, groups = (Input((1, count, mode.tokens, mode.depth)) for count in (mode.heads, mode.heads // 4))
    angles, channels, pixels = Input((mode.tokens, mode.depth)), mode.depth, side // 64 + 6
    if name == "block":
        return block(mode)
    if name == "softmax":
        return lambda x: x.softmax(-1), [matrix]
    if name == PRODUCT:
        inputs = [Input((side, side)), weight(side, side), Input((side,))]
        return lambda x, w, bias: functional.gelu(functional.linear(x, w, bias)), inputs
    return originals.WORKLOADS[name]()[0].function, {
        "rms_norm": [matrix, matrix, row],
        "swiglu": [matrix],
        "rope": [Input((8, *heads.shape[1:])), Input((8, *groups.shape[1:])), angles, angles],
        "gelu_bias": [matrix, row],
        "cross_entropy": [Input((rows // 4, columns * 4)), Input((rows // 4,), classes=columns * 4)],
        "adam": [*[Input((rows * columns // 2,))] * 3, Input((rows * columns // 2,), is_positive=True)],
        "layer_norm_backward": [matrix, matrix, row, column, Input(column.shape, is_positive=True)],
        "norm_linear_gelu": [Input((4, rows, 256)), weight(side // 4, 256), Input((side // 4,))],
        "conv_relu_conv": [Input((mode.heads, channels, pixels, pixels)), *[weight(channels, channels, 3, 3)] * 2],
        "decode_mlp": [Input((1, side)), weight(3 * side, side), weight(3 * side, side), weight(side, 3 * side)],
        ATTENTION: [heads] * 3,
        "grouped_attention": [heads, groups, groups],
    }[name]


def split(case: str) -> tuple[str, Any]:
    """Its workload's name, and its type."""
    name, element = case.split("-")
    return name, FLOATS[element]


def library_call(name: str) -> Callable[..., Any] | None:
    """cuBLAS without the epilogue, or PyTorch's own attention."""
    if name == PRODUCT:
        return lambda x, w, _bias: functional.linear(x, w)
    if name.endswith("attention"):
        shares = name != ATTENTION
        return lambda q, k, v: functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=shares)
    return None
