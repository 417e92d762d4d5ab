"""Matrix products and attention."""

import math
from typing import Any

import sympy

from ..call import Call, dimensions, reduction, replaced, reshaped, rule
from ..function import Nest, Point, View
from ..indices import Size, Unsupported, common_split, linear, quotient, regroup
from ..scalars import Scalar, widened
from .norms import exponentials
from .pointwise import scaled
from .views import transpose


def matrix_product(call: Call, left: View, right: View) -> View:
    """Over the last two dimensions. The sums are not yet rounded to 16 bits."""
    wide = widened(left.dtype)
    batch = [common_split(left.shape[at], (left.splits[at], right.splits[at])) for at in range(left.rank - 2)]
    depth = common_split(left.shape[-1], (left.splits[-1], right.splits[-2]))

    def term(nest: Nest, point: Point) -> Scalar:
        *outer, row, column, inner = point
        return left.read(nest, [*outer, row, inner]).to(wide) * right.read(nest, [*outer, inner, column]).to(wide)

    return call.function.compute(
        [*batch, left.splits[-2], right.splits[-1]], term, None, reduction("sum", wide, [depth])
    )


def vector_product(call: Call, left: View, right: View) -> View:
    wide = widened(left.dtype)
    total = call.accurate_sum(wide, dimensions(left, -1), lambda x, y: x.to(wide) * y.to(wide), left, right)
    return reshaped(total, left.shape[:-1])


def any_product(call: Call, left: View, right: View) -> View:
    return (vector_product if right.rank == 1 else matrix_product)(call, left, right)


@rule("mm.default bmm.default mv dot")
def multiply(call: Call, left: View, right: View) -> View:
    return call.converted(any_product(call, left, right))


@rule("addmm.default baddbmm.default addmv")
def multiply_add(call: Call, bias: View, left: View, right: View, beta: float = 1, alpha: float = 1) -> View:
    if alpha == 0:
        raise Unsupported("PyTorch may skip a product whose factor is 0")

    def element(total: Scalar, bias: Scalar) -> Scalar:
        total = scaled(total, alpha)
        return (total if beta == 0 else total + scaled(bias.to(total.dtype), beta)).to(call.result.dtype)

    return call.map(element, any_product(call, left, right), bias)


def for_each_head(view: View, heads: Size) -> View:
    """Each head of keys or values serves a group of neighbouring heads of queries."""
    own = view.shape[1]
    if (group := quotient(heads, own)) is None:
        raise Unsupported("its heads are not known to form groups")
    split = tuple(it for it in (*view.splits[1], group) if it != 1)
    return View(
        replaced(view.splits, 1, split),
        view.dtype,
        lambda nest, point: view.read(nest, replaced(point, 1, regroup(point[1], [own, group])[0])),
    )


@rule("_scaled_dot_product_flash_attention_for_cpu")
def attention(
    call: Call,
    query: View,
    key: View,
    value: View,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    attn_mask: View | None = None,
    scale: float | None = None,
) -> Any:
    if dropout_p or query.rank != 4 or not key.shape[0] == value.shape[0] == query.shape[0]:
        raise Unsupported("it has dropout, or broadcasts its batch")
    inner = call.in_row_major()
    key, value = (for_each_head(it, query.shape[1]) for it in (key, value))
    products, width = matrix_product(inner, query, transpose(inner, key, -2, -1)), query.shape[-1]
    splits, read = inner.together([products, attn_mask])

    def score(nest: Nest, point: Point) -> Scalar:
        x, mask = read(nest, point)
        if scale is None and isinstance(width, sympy.Expr):
            x *= x.like(width).math("rsqrt")
        else:
            x *= 1 / math.sqrt(width) if scale is None else scale
        if is_causal:
            x = (nest.index(linear(point[3])) <= nest.index(linear(point[2]))).select(x, -math.inf)
        return x if mask is None else x + mask.to(x.dtype)  # type: ignore[no-any-return]

    shift, weights, total = exponentials(inner, inner.compute(splits, score), -1, is_safe=True)
    shares = inner.map(lambda weight, total: weight / total, weights, total)
    logarithms = inner.map(lambda shift, total: shift + total.math("log"), shift, total)
    return call.converted(matrix_product(inner, shares, value)), reshaped(logarithms, logarithms.shape[:-1])
