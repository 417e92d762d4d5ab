"""The part of backend.py that runs under PyTorch. It prints a line of JSON for each answer."""

import copy
import json
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from pytorch import WORKLOADS, Output
from torch.utils._pytree import tree_leaves

# OpenMP's threads spin for 0.2 s after their work, on the cores that the next contender needs.
SETTLE_SECONDS = 0.25
TURN_SECONDS = 0.25
# An error is a share of the largest expected magnitude.
TOLERANCES = {torch.float32: 1e-4, torch.bfloat16: 2e-2}
CONTRACTION = re.compile(r"mm\.|\.mv|convolution|attention")


def stock(name: str) -> tuple[Any, tuple[Any, ...]]:
    import transformers as hub

    if name == "distilgpt2":
        model = hub.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
        return Output(model, "logits"), (torch.randint(0, 50257, (1, 64)),)
    if name == "vit":
        model = hub.AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")
        return Output(model, "logits"), (torch.randn(1, 3, 224, 224),)
    model = hub.AutoModel.from_pretrained("openai/whisper-tiny").encoder
    return Output(model, "last_hidden_state"), (torch.randn(1, 80, 3000),)


def workload(name: str) -> tuple[Any, tuple[Any, ...]]:
    # The workloads share one `forward`, which Dynamo would soon give up on, or compile for all sizes.
    torch._dynamo.reset()
    torch.manual_seed(0)
    module, inputs = WORKLOADS[name]() if name in WORKLOADS else stock(name)
    return module.eval(), inputs


def error(got: Any, expected: Any) -> float:
    worst = 0.0
    for ours, theirs in zip(tree_leaves(got), tree_leaves(expected), strict=True):
        share = float((ours.float() - theirs.float()).abs().max() / theirs.float().abs().max())
        if not share <= TOLERANCES[theirs.dtype]:
            raise AssertionError(f"a result is off by {share:.1e} of its largest magnitude")
        worst = max(worst, share)
    return worst


def tally(since: int) -> dict[str, int]:
    """Every fallback counts against us, whatever kind of operation it is."""
    import fusescope

    graphs = fusescope.compilations()[since:]
    return {
        "kernels": sum(it["kernels"] for it in graphs),
        "library_calls": sum(it["library_calls"] for it in graphs),
        "ours": sum(count for it in graphs for name, count in it["operations"].items() if not CONTRACTION.search(name)),
        "theirs": sum(reason["count"] for it in graphs for reason in it["fallbacks"]),
    }


def training(model: Any, forward: Any, x: Any) -> list[Any]:
    """The loss and the gradients of each of ten steps."""
    optimizer, seen = torch.optim.SGD(model.parameters(), lr=0.1), []
    for _ in range(10):
        optimizer.zero_grad()
        (loss := forward(x).square().mean()).backward()
        seen.append((loss.detach(), [it.grad.clone() for it in model.parameters()]))
        optimizer.step()
    return seen


def results(*names: str) -> Iterator[object]:
    import fusescope

    for name in names:
        since, (module, inputs) = len(fusescope.compilations()), workload(name.removesuffix("_training"))
        fast = torch.compile(module, backend="fusescope")
        if name.endswith("_training"):
            twin = copy.deepcopy(module)
            worst = error(training(module, fast, *inputs), training(twin, twin, *inputs))
        else:
            with torch.no_grad():
                worst = error(fast(*inputs), module(*inputs))
        yield {"error": worst} | tally(since)


def in_turns(contenders: Sequence[Callable[..., object]], inputs: Sequence[Any], turns: int) -> list[float]:
    """Each one's median milliseconds for a call."""
    medians: list[list[float]] = [[] for _ in contenders]
    for _ in range(turns):
        for contender, own in zip(contenders, medians, strict=True):
            time.sleep(SETTLE_SECONDS)
            contender(*inputs)
            calls, deadline = list[float](), time.perf_counter() + TURN_SECONDS
            while (start := time.perf_counter()) < deadline or len(calls) < 3:
                contender(*inputs)
                calls.append(time.perf_counter() - start)
            own.append(statistics.median(calls))
    return [statistics.median(own) * 1e3 for own in medians]


@torch.no_grad()  # type: ignore[untyped-decorator]
def compared(function: Any, inputs: Sequence[Any], turns: int) -> list[float]:
    contenders = [torch.compile(function, backend="fusescope"), torch.compile(function), function]
    for contender in contenders:
        error(contender(*inputs), function(*inputs))
    return in_turns(contenders, inputs, turns)


def times(turns: str, *names: str) -> Iterator[object]:
    yield compared(lambda x: x + 1, [torch.ones(16)], int(turns))
    for name in names:
        yield compared(*workload(name), int(turns))


def first_call(backend: str, name: str) -> Iterator[object]:
    """With the imports that the backend needs."""
    module, inputs = workload(name)
    start = time.perf_counter()
    with torch.no_grad():
        torch.compile(module, backend=backend)(*inputs)
    yield time.perf_counter() - start


def operators(pattern: str, most: str) -> Iterator[object]:
    from tests.operators import NAMES, judge

    return (judge(name, int(most)) for name in NAMES if re.search(pattern, name))


if __name__ == "__main__":
    jobs: dict[str, Callable[..., Iterator[object]]] = {
        "results": results,
        "times": times,
        "first-call": first_call,
        "operators": operators,
    }
    for answer in jobs[sys.argv[1]](*sys.argv[2:]):
        print(json.dumps(answer), flush=True)
