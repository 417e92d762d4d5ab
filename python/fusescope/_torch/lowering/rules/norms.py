"""Softmax and the normalisations."""

import math
from collections.abc import Sequence
from typing import Any

from ..call import Call, dimensions, reshaped, rule
from ..function import View
from ..scalars import Dtype, Scalar, widened
from .reductions import count, moments


def exponentials(call: Call, scores: View, dim: int, is_safe: bool) -> tuple[View, View, View]:
    """The shift, the exponentials and their sum. If it `is_safe`, a row of -∞ has the shift 0 and the sum 1."""
    wide, over = widened(scores.dtype), dimensions(scores, dim)
    shift = call.reduce("max", wide, over, lambda x: x, scores)
    if is_safe:
        shift = call.map(lambda it: it.equals(-math.inf).select(0, it), shift)
    weights = call.map(lambda x, shift: (x.to(wide) - shift).math("exp"), scores, shift)
    total = call.reduce("sum", wide, over, lambda x: x, weights)
    return shift, weights, call.map(lambda it: it.equals(0).select(1, it), total) if is_safe else total


@rule("_softmax")
def softmax(call: Call, view: View, dim: int, half_to_float: bool, is_safe: bool = False) -> View:
    _, weights, total = exponentials(call, view, dim, is_safe)
    return call.map(lambda weight, total: (weight / total).to(call.result.dtype), weights, total)


@rule("_safe_softmax")
def safe_softmax(call: Call, view: View, dim: int, dtype: Dtype = None) -> View:
    return softmax(call, call.converted(view), dim, False, is_safe=True)


@rule("_log_softmax")
def log_softmax(call: Call, view: View, dim: int, half_to_float: bool) -> View:
    shift, _, total = exponentials(call, view, dim, is_safe=False)
    logarithm = call.map(lambda it: it.math("log"), total)
    return call.map(lambda x, shift, log: (x.to(log.dtype) - shift - log).to(call.result.dtype), view, shift, logarithm)


def normalised(call: Call, view: View, mean: View, scale: View, weight: View | None, bias: View | None) -> View:
    def element(x: Scalar, mean: Scalar, scale: Scalar, weight: Scalar | None, bias: Scalar | None) -> Scalar:
        wide = scale.dtype
        x = (x.to(wide) - mean.to(wide)) * scale
        x = x if weight is None else x * weight.to(wide)
        return (x if bias is None else x + bias.to(wide)).to(call.result.dtype)

    return call.map(element, view, mean, scale, weight, bias)


@rule("native_layer_norm")
def layer_norm(call: Call, view: View, shape: Sequence[Any], weight: View | None, bias: View | None, eps: float) -> Any:
    over = range(view.rank - len(shape), view.rank)
    mean, scale = moments(call, view, over, lambda squares: (squares / count(view, over) + eps).math("rsqrt"))
    return normalised(call, view, mean, scale, weight, bias), call.converted(mean, 1), call.converted(scale, 2)


@rule("_native_batch_norm_legit_no_training")
def batch_norm(
    call: Call, view: View, weight: Any, bias: Any, mean: View, variance: View, momentum: float, eps: float
) -> Any:
    def by_channel(vector: Any) -> Any:
        return vector and reshaped(vector, [*vector.shape, *[1] * (view.rank - 2)])

    scale = call.map(lambda it: (it.to(widened(view.dtype)) + eps).math("rsqrt"), variance)
    return normalised(call, view, *map(by_channel, (mean, scale, weight, bias))), None, None
