"""What the backend has done with each graph."""

import copy
from collections import deque
from typing import TypedDict


class Reason(TypedDict):
    """Why some calls of one operation are PyTorch's."""

    operation: str
    reason: str
    count: int


class Compilation(TypedDict):
    """One graph. Its backward graph is added when that first runs."""

    # Ours, in one call.
    kernels: int
    # How often each operation is in them. Views are left out, since they are no work.
    operations: dict[str, int]
    # The contractions that PyTorch's library computes, and why.
    library_calls: int
    library: list[Reason]
    # All else that stays with PyTorch.
    fallbacks: list[Reason]
    # Whether nothing had to be planned, since the cache on disk had it.
    cached: bool


_recent: deque[Compilation] = deque(maxlen=1024)


def empty() -> Compilation:
    return Compilation(kernels=0, operations={}, library_calls=0, library=[], fallbacks=[], cached=True)


def publish(compilation: Compilation) -> None:
    _recent.append(compilation)


def add_reason(reasons: list[Reason], operation: str, reason: str, count: int = 1) -> None:
    for earlier in reasons:
        if (earlier["operation"], earlier["reason"]) == (operation, reason):
            earlier["count"] += count
            return
    reasons.append(Reason(operation=operation, reason=reason, count=count))


def add(whole: Compilation, part: Compilation) -> None:
    whole["kernels"] += part["kernels"]
    whole["library_calls"] += part["library_calls"]
    whole["cached"] &= part["cached"]
    for operation, count in part["operations"].items():
        whole["operations"][operation] = whole["operations"].get(operation, 0) + count
    for reasons, more in ((whole["library"], part["library"]), (whole["fallbacks"], part["fallbacks"])):
        for reason in more:
            add_reason(reasons, **reason)


def compilations() -> list[Compilation]:
    """The last 1,024, oldest first. A model with graph breaks has several."""
    return copy.deepcopy(list(_recent))


def last_compilation() -> Compilation | None:
    """What became of the last graph that `torch.compile` gave the backend, if there was one."""
    return copy.deepcopy(_recent[-1]) if _recent else None
