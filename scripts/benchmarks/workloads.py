"""Real models as kernels: fused against unfused, and the model of time against the clock."""

from pathlib import Path

from .harness import Bench, Skipped, output, ratio, table
from .kernels import Report, timed

# They take minutes and gigabytes on a processor.
TOO_LARGE = ("llama", "attention_big")
# Shorter kernels measure the clock.
SHORTEST_MS = 0.1
HEADER = ["program", "kernels", "fused (ms)", "unfused (ms)", "gain", "predicted (ms)", "kernels within 2×"]


def median_run(bench: Bench, path: Path, *flags: str) -> Report:
    runs = [timed(bench, path, *flags) for _ in range(bench.runs)]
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


def measure(bench: Bench, programs: dict[str, tuple[Path, list[str]]]) -> None:
    wanted = [name for name in programs if name not in TOO_LARGE and bench.wants(name)]
    if not wanted:
        raise Skipped("no program matches --only")
    output([bench.binary, "devices", "--measure"])
    found = {name: median_run(bench, programs[name][0], *programs[name][1]) for name in wanted}
    table(HEADER, [row(name, report) for name, report in found.items()])
    hits = [hit for report in found.values() for hit in predictions(report)]
    first = found[wanted[0]]
    print(f"On {first['device']} ({first['target']}). {sum(hits)} of the {len(hits)} kernels over 100 µs", end=" ")
    print("are predicted within 2×.\n")


def exported(bench: Bench) -> None:
    """Each is checked against PyTorch's results."""
    if not bench.exported:
        raise Skipped("give --exported the folder that workloads/export.py has written")
    programs = {}
    for path in sorted(bench.exported.glob("*/main.mlir")):
        flags = ["--inputs", str(path.with_name("inputs")), "--expect", str(path.with_name("expected"))]
        programs[path.parent.name] = (path, flags)
    measure(bench, programs)


def hard_shapes(bench: Bench) -> None:
    paths = sorted(bench.shared("cases/slower").glob("*.mlir"))
    measure(bench, {path.stem: (path, ["--no-check"]) for path in paths})
