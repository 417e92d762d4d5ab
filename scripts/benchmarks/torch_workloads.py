"""Prints the milliseconds of a workload in PyTorch, eager and then compiled, timed as `run --bench` times CUDA."""

import importlib
import statistics
import sys
from collections.abc import Callable
from typing import Any

torch: Any = importlib.import_module("torch")

FLUSH_BYTES = 256 << 20
ROUNDS = 31


def blur(image: Any) -> Any:
    across = (image[:, :-2] + image[:, 1:-1] + image[:, 2:]) * (1 / 3)
    return (across[:-2] + across[1:-1] + across[2:]) * (1 / 3)


def milliseconds(function: Callable[..., Any], arguments: list[Any]) -> float:
    flush = torch.empty(FLUSH_BYTES, dtype=torch.uint8, device="cuda")
    times: list[float] = []
    for _ in range(ROUNDS + 1):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # Python is slow to queue its kernels, so the card is kept busy for longer.
        for _ in range(8):
            flush.zero_()
        start.record()
        function(*arguments)
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end))
    return statistics.median(times[1:])


def main(name: str, rows: int, columns: int, depth: int) -> None:
    matrix, vector = (rows, columns), (columns,)
    workloads: dict[str, tuple[Callable[..., Any], list[tuple[int, ...]]]] = {
        "gate": (lambda x, bias, gate: torch.relu(x + bias) * gate, [matrix, vector, matrix]),
        "softmax": (lambda x: torch.softmax(x, 1), [matrix]),
        "rms_norm": (lambda x, weight: x * torch.rsqrt((x * x).mean(1, True) + 1e-6) * weight, [matrix, vector]),
        "blur": (blur, [matrix]),
        "matmul": (lambda a, b, bias: torch.relu(a @ b + bias), [(rows, depth), (depth, columns), vector]),
    }
    function, shapes = workloads[name]
    arguments = [torch.rand(shape, device="cuda") * 2 - 1 for shape in shapes]
    with torch.no_grad():
        print(milliseconds(function, arguments), milliseconds(torch.compile(function), arguments))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
