"""The operations that PyTorch's own decompositions reduce to those that have rules."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import get_decompositions
from torch.utils._pytree import tree_leaves

from .lowering.scalars import TYPES

aten = torch.ops.aten

NAMES = """
    _adaptive_avg_pool2d _fused_rms_norm _fused_rms_norm_backward _log_softmax_backward_data
    _native_batch_norm_legit.no_stats _native_batch_norm_legit_functional _prelu_kernel _softmax_backward_data
    addcdiv addcmul addr aminmax binary_cross_entropy binary_cross_entropy_backward binary_cross_entropy_with_logits
    celu count_nonzero deg2rad elu elu_backward expand_copy eye frac gelu_backward glu glu_backward hardshrink
    hardsigmoid hardsigmoid_backward hardswish hardswish_backward hardtanh hardtanh_backward heaviside huber_loss
    huber_loss_backward isneginf isposinf leaky_relu leaky_relu_backward lerp log_sigmoid_backward log_sigmoid_forward
    logaddexp logit mish mish_backward mse_loss mse_loss_backward nan_to_num nansum native_batch_norm_backward
    native_dropout_backward native_group_norm native_group_norm_backward native_layer_norm_backward nll_loss2d_backward
    nll_loss2d_forward nll_loss_backward nll_loss_forward permute_copy pixel_shuffle pixel_unshuffle rad2deg
    reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d roll select_backward sinc slice_backward
    smooth_l1_loss smooth_l1_loss_backward softplus softplus_backward softshrink squeeze_copy stack t_copy threshold
    trace transpose_copy unsqueeze_copy view_copy xlogy
"""


def where_useful(decompose: Callable[..., Any]) -> Callable[..., Any]:
    """What no kernel could take stays whole, so that PyTorch runs what it would have run."""

    def guarded(*arguments: Any, **options: Any) -> Any:
        for tensor in (it for it in tree_leaves((arguments, options)) if isinstance(it, torch.Tensor)):
            is_empty = any(isinstance(extent, int) and extent == 0 for extent in tensor.shape)
            if is_empty or tensor.dtype not in TYPES or tensor.layout != torch.strided:
                return NotImplemented
        return decompose(*arguments, **options)

    return guarded


def dropout(tensor: Any, probability: float, train: bool | None) -> Any:
    """PyTorch draws the mask as it would have. That no longer waits for the tensor, so it cuts no kernel in two."""
    if not tensor.is_cpu or not tensor.is_contiguous() or train is False or not 0 < probability < 1:
        return NotImplemented
    mask = aten.bernoulli.p(torch.empty(tensor.shape, dtype=torch.bool, device=tensor.device), 1 - probability)
    return tensor * mask * (1 / (1 - probability)), mask


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    found = get_decompositions([functools.reduce(getattr, name.split("."), aten) for name in NAMES.split()])
    return {it: where_useful(decompose) for it, decompose in (found | {aten.native_dropout.default: dropout}).items()}
