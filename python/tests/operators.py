"""Runs PyTorch's own `OpInfo` samples through the backend."""

import itertools
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db

import fusescope

from .harness import compiled

NAMES = """
    abs add addcdiv addcmul addmm all amax amin any argmax argmin argsort atan2 baddbmm bmm
    cat ceil clamp clone cos cumprod
    cumsum div.no_rounding_mode dot eq erf exp expm1 flip floor gather ge gt index_add index_select isnan le lerp
    linalg.vector_norm log log1p log_softmax logical_and logical_not logsumexp lt masked_fill matmul
    max.reduction_with_dim maximum mean minimum mm mul mv ne neg pow prod reciprocal remainder repeat roll round rsqrt
    scatter_add sigmoid sign sin softmax sort sqrt stack std sub sum tanh topk tril var where
    nn.functional.avg_pool2d nn.functional.batch_norm nn.functional.conv1d nn.functional.conv2d
    nn.functional.cross_entropy nn.functional.elu nn.functional.embedding nn.functional.gelu nn.functional.group_norm
    nn.functional.layer_norm nn.functional.leaky_relu nn.functional.linear nn.functional.max_pool2d
    nn.functional.mse_loss nn.functional.pad.constant nn.functional.relu nn.functional.rms_norm nn.functional.silu
    nn.functional.softplus
""".split()  # noqa: SIM905
# Samples that are compiled as one graph.
BATCH = 16


def judge(name: str, most: int, dtype: Any = torch.float32) -> dict[str, Any]:
    """At most so many samples, spread over all that there are. Empty tensors do not count as left to PyTorch."""
    (info,) = (it for it in op_db if it.full_name == name)

    def samples() -> list[Any]:
        torch.manual_seed(0)
        every = [(it.input, it.args, it.kwargs) for it in info.sample_inputs("cpu", dtype)]
        return every[:: -(-len(every) // most)]

    def run(batch: Any) -> list[Any]:
        return [operation(first, *others, **options) for first, others, options in batch]

    # Some samples are changed in place.
    operation, ours, theirs, wrong = info.op, samples(), samples(), []
    since = len(fusescope.compilations())
    for start in range(0, len(ours), BATCH):
        torch._dynamo.reset()
        pairs = zip(compiled(run)(ours[start : start + BATCH]), run(theirs[start : start + BATCH]), strict=True)
        for number, pair in zip(itertools.count(start), pairs):
            try:
                torch.testing.assert_close(*pair, equal_nan=True, **tolerances(pair[1]))
            except AssertionError as difference:
                wrong.append(f"sample {number}: {difference}")
    graphs = fusescope.compilations()[since:]
    reasons = (reason for it in graphs for reason in it["fallbacks"] + it["library"])
    left = sorted({f"{it['operation']}: {it['reason']}" for it in reasons if it["reason"] != "a tensor is empty"})
    return {
        "name": name,
        "samples": len(ours),
        "wrong": wrong,
        "kernels": sum(it["kernels"] for it in graphs),
        "left": left,
    }


def tolerances(expected: Any) -> dict[str, float]:
    """The samples are as large as 9, so a sum of products that cancels is off by more than the usual 1e-5."""
    return {"rtol": 2e-5, "atol": 1e-4} if getattr(expected, "dtype", None) == torch.float32 else {}
