"""Compiles one workload in PyTorch, then prints its milliseconds, eager and compiled, for each line of input.

Arguments: the folder that holds pytorch.py, and a workload's name; or `product` and a size, for NumPy's BLAS.
"""

import importlib
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

# As `run --bench` has them.
FEWEST_ROUNDS, MOST_ROUNDS = 3, 31
PATIENCE_SECONDS = 2

Contender = Callable[[], object]


def medians(contenders: Sequence[Contender]) -> list[float]:
    """They take turns, and the first round is not counted."""
    rounds: list[list[float]] = []
    deadline = time.perf_counter() + PATIENCE_SECONDS
    while len(rounds) <= FEWEST_ROUNDS or (len(rounds) <= MOST_ROUNDS and time.perf_counter() < deadline):
        rounds.append([0.0] * len(contenders))
        for position in sorted(range(len(contenders)), reverse=len(rounds) % 2 == 0):
            start = time.perf_counter()
            contenders[position]()
            rounds[-1][position] = (time.perf_counter() - start) * 1e3
    return [statistics.median(column) for column in zip(*rounds[1:], strict=True)]


def workload(folder: str, name: str) -> list[Contender]:
    sys.path.insert(0, folder)
    torch: Any = importlib.import_module("torch")
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    module, inputs = importlib.import_module("pytorch").WORKLOADS[name]()
    compiled = torch.compile(module.eval())
    return [lambda: module(*inputs), lambda: compiled(*inputs)]


def product(size: int) -> list[Contender]:
    numpy: Any = importlib.import_module("numpy")
    left, right, result = (numpy.random.rand(size, size).astype("float32") for _ in range(3))
    return [lambda: numpy.matmul(left, right, out=result)]


def main(source: str, name: str) -> None:
    contenders = product(int(name)) if source == "product" else workload(source, name)
    for contender in contenders:
        contender()
    print("ready", flush=True)
    for _ in sys.stdin:
        print(*medians(contenders), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
