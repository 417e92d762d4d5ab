"""Real models as kernels: beside PyTorch, fused against unfused, and the model of time against the clock."""

import statistics
from pathlib import Path
from string import Template

from . import torch_peer
from .harness import Bench, Skipped, output, progress, ratio, table
from .kernels import Report, timed

GROUPS = {
    "memory-bound": "rms_norm rms_norm_bf16 swiglu rope gelu_bias cross_entropy adam layer_norm_backward",
    "contractions": "norm_linear_gelu conv_relu_conv decode_mlp",
    "attention": "causal_attention grouped_attention",
    "models": "block minilm resnet18",
}
# Unfused, it takes minutes and gigabytes on a processor.
TOO_LARGE = "attention_big"
# Shorter kernels measure the clock.
SHORTEST_MS = 0.1
HEADER = ["program", "kernels", "fused (ms)", "unfused (ms)", "gain", "predicted (ms)", "kernels within 2×"]
PRODUCT_SIZE = 1024
PRODUCT = Template("""func.func @product(%a: $type, %b: $type) -> $type {
  %zeros = arith.constant dense<0.0> : $type
  %c = linalg.matmul ins(%a, %b : $type, $type) outs(%zeros : $type) -> $type
  return %c : $type
}
""")


def median_gain(runs: list[Report]) -> Report:
    return sorted(runs, key=lambda run: run["unfused_ms"] / run["fused_ms"])[len(runs) // 2]


def predictions(report: Report) -> list[bool]:
    """For each kernel that is long enough, whether it was predicted within a factor of 2."""
    kernels = [kernel for kernel in report["per_kernel"] if kernel["ms"] > SHORTEST_MS and kernel["predicted_ms"]]
    return [0.5 <= kernel["predicted_ms"] / kernel["ms"] <= 2 for kernel in kernels]


def row(name: str, report: Report) -> list[str]:
    fused, unfused, hits = report["fused_ms"], report["unfused_ms"], predictions(report)
    predicted = sum(kernel["predicted_ms"] or 0 for kernel in report["per_kernel"])
    times = [f"{fused:.2f}", f"{unfused:.2f}", ratio(unfused, fused), f"{predicted:.2f}"]
    return [name, f"{report['kernels']} of {report['unfused_kernels']}", *times, f"{sum(hits)} of {len(hits)}"]


def print_gains(found: dict[str, Report]) -> None:
    if not found:
        raise Skipped("no program matches --only")
    table(HEADER, [row(name, report) for name, report in found.items()])
    hits = [hit for report in found.values() for hit in predictions(report)]
    first = next(iter(found.values()))
    print(f"On {first['device']} ({first['target']}). {sum(hits)} of the {len(hits)} kernels over 100 µs", end=" ")
    print("are predicted within 2×.\n")


def in_turns(bench: Bench, peer: tuple[str, str], path: Path, *flags: str) -> tuple[list[Report], list[float]]:
    """Our runs, and the median milliseconds of ours and of each of the peer's contenders."""
    progress(f"{peer[1]} in the peer")
    with torch_peer.timer(*peer) as turn:
        turns = [(timed(bench, path, "--target", "opencl", *flags), turn()) for _ in range(bench.runs)]
    columns = zip(*([ours["fused_ms"], *theirs] for ours, theirs in turns), strict=True)
    return [ours for ours, _ in turns], [statistics.median(column) for column in columns]


def beside_pytorch(bench: Bench) -> None:
    """Each is checked against PyTorch's results."""
    output([bench.binary, "devices", "--measure", "--target", "opencl"])
    found, rows, summary = {}, [], []
    for group, names in GROUPS.items():
        shares = []
        for name in filter(bench.wants, names.split()):
            folder = torch_peer.exported(bench, name)
            flags = ["--inputs", str(folder / "inputs"), "--expect", str(folder / "expected")]
            runs, times = in_turns(bench, (str(bench.shared("workloads")), name), folder / "main.mlir", *flags)
            found[name] = median_gain(runs)
            shares.append(times[0] / times[2])
            rows.append([name, *(f"{time:.2f}" for time in times), ratio(times[0], times[2])])
        summary += [[group, ratio(statistics.geometric_mean(shares), 1), ratio(max(shares), 1)]] if shares else []
    table(["group", "our time against `torch.compile`, geometric mean", "worst"], summary)
    table(["program", "ours (ms)", "eager (ms)", "`torch.compile` (ms)", "against `torch.compile`"], rows)
    print_gains(found)


def product(bench: Bench) -> None:
    path = bench.write("product.mlir", PRODUCT.substitute(type=f"tensor<{PRODUCT_SIZE}x{PRODUCT_SIZE}xf32>"))
    _, times = in_turns(bench, ("product", str(PRODUCT_SIZE)), path, "--no-check")
    rates = [f"{2 * PRODUCT_SIZE**3 / time / 1e6:.0f}" for time in times]
    table(
        ["size", "ours (GFLOP/s)", "OpenBLAS (GFLOP/s)", "share"],
        [[f"{PRODUCT_SIZE}³", *rates, f"{times[1] / times[0]:.0%}"]],
    )


def hard_shapes(bench: Bench) -> None:
    output([bench.binary, "devices", "--measure"])
    paths = [it for it in sorted(bench.shared("cases/slower").glob("*.mlir")) if it.stem != TOO_LARGE]
    wanted = [path for path in paths if bench.wants(path.stem)]
    print_gains({it.stem: median_gain([timed(bench, it, "--no-check") for _ in range(bench.runs)]) for it in wanted})
