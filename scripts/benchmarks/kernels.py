"""Kernels on the best device present: their speed, and whether they pass `run`."""

import importlib.util
import json
import re
import statistics
import subprocess
import sys
from pathlib import Path
from string import Template
from typing import Any

from .harness import ROOT, Bench, Failed, Skipped, output, progress, ratio, table

MEMORY_BOUND = ("gate", "softmax", "rms_norm", "blur")
SYMBOLIC = ("gate", "softmax", "rms_norm")
FORMS = ("affine", "linalg")
MODELS = ("mnist-mlp", "lenet-weights", "mlp-torch-fp32", "softmax-torch-2d")
CHAIN_LENGTH = 1 << 24
# Without tiles or vectors: in groups of threads, and in strips. The faster one is the baseline.
PLAIN_SHAPES = ("card,tile=1x1x1,vector=4", "cpu,tile=1x1x1,vector=4")
NO_DEVICE = 3

Report = dict[str, Any]
Sizes = tuple[int, int, int]


def workload(bench: Bench, name: str, form: str, sizes: Sizes) -> Path:
    rows, columns, depth = sizes
    template = Template((ROOT / f"codegen/workloads/{name}.{form}.mlir").read_text())
    text = template.substitute(rows=rows, columns=columns, depth=depth, inner_rows=rows - 2, inner_columns=columns - 2)
    return bench.write(f"kernels/{name}-{form}-{rows}x{columns}.mlir", text)


def reports(bench: Bench, path: Path, *flags: str) -> list[Report]:
    """One for each function. A refusal gives a report that has not passed."""
    command = [str(bench.binary), "run", str(path), "--format", "json", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == NO_DEVICE:
        raise Skipped(done.stderr.strip())
    found: list[Report] = [json.loads(line) for line in done.stdout.splitlines()]
    if done.returncode and all(report["passed"] for report in found):
        cause = next((line for line in done.stderr.splitlines() if "error" in line), f"status {done.returncode}")
        found.append({"passed": False, "mismatch": cause})
    return found


def timed(bench: Bench, path: Path, *flags: str) -> Report:
    progress(" ".join([path.stem, *flags]))
    report = reports(bench, path, "--bench", *flags)[0]
    if not report["passed"]:
        raise Failed(f"{path.name}: {report['mismatch']}")
    return report


def torch_times(name: str, sizes: Sizes, report: Report) -> list[str]:
    """PyTorch eager and torch.compile, where the kernels ran on CUDA and this Python has PyTorch."""
    if report["target"] != "cuda" or not importlib.util.find_spec("torch"):
        return []
    script = Path(__file__).with_name("torch_workloads.py")
    return [f"{float(time):.3f}" for time in output([sys.executable, script, name, *map(str, sizes)]).split()]


def row(label: str, report: Report) -> list[str]:
    fused, unfused = report["fused_ms"], report["unfused_ms"]
    kernels = f"{report['kernels']} of {report['unfused_kernels']}"
    return [
        label,
        kernels,
        f"{fused:.3f}",
        f"{unfused:.3f}",
        ratio(unfused, fused),
        f"{report['floor_ms'] / fused:.0%}",
    ]


def section(bench: Bench) -> None:
    wide, cube = ((1024, 512, 1), (256, 256, 256)) if bench.quick else ((4096, 2048, 1), (1024, 1024, 1024))
    cases = {name: wide if name in MEMORY_BOUND else cube for name in (*MEMORY_BOUND, "matmul") if bench.wants(name)}
    paths = {name: workload(bench, name, "linalg", sizes) for name, sizes in cases.items()}
    found = {name: timed(bench, path) for name, path in paths.items()}
    peers = {name: torch_times(name, cases[name], report) for name, report in found.items()}
    if bench.wants("chain"):
        found["chain"] = timed(bench, workload(bench, "chain", "affine", (1, CHAIN_LENGTH >> 4 * bench.quick, 1)))
    if not found:
        raise Skipped("no workload matches --only")
    columns = ["PyTorch eager (ms)", "torch.compile (ms)"] if any(peers.values()) else []
    header = ["workload", "kernels", "fused (ms)", "unfused (ms)", "gain", "of copy bandwidth", *columns]
    table(header, [row(name, report) + (peers.get(name) or [""] * len(columns)) for name, report in found.items()])
    first = next(iter(found.values()))
    print(f"On {first['device']} ({first['target']}), at {wide[0]}×{wide[1]}; the matmul at {cube[0]}³.")
    if all(name in found for name in MEMORY_BOUND):
        gains = (found[name]["unfused_ms"] / found[name]["fused_ms"] for name in MEMORY_BOUND)
        print(f"The four memory-bound workloads gain {statistics.geometric_mean(gains):.2f}× as a geometric mean.")
    if "matmul" in found:
        shapes = PLAIN_SHAPES[: 1 + first["shape"].startswith("threads=1,")]
        plain = min(timed(bench, paths["matmul"], "--shape", shape)["fused_ms"] for shape in shapes)
        print(f"The tiled matmul is {ratio(plain, found['matmul']['fused_ms'])} as fast as one thread per element.")
    print()


def with_symbolic_sizes(text: str) -> str:
    """A linalg workload whose sizes are those of its first argument, `%x`."""
    text = re.sub(r"\$\{(rows|columns)\}x", "?x", text)
    text = text.replace("empty() : tensor<?x?x", "empty(%rows, %columns) : tensor<?x?x")
    text = text.replace("empty() : tensor<?x", "empty(%rows) : tensor<?x")
    sizes = "".join(
        f"  %at_{name} = arith.constant {at} : index\n  %{name} = tensor.dim %x, %at_{name} : tensor<?x?xf32>\n"
        for at, name in enumerate(("rows", "columns"))
    )
    return text.replace("> {\n", "> {\n" + sizes, 1)


def symbolic(bench: Bench) -> None:
    """Each workload with symbolic sizes, in turns with its twin of constant sizes."""
    rows, columns = 4096, 2048
    lines = []
    for name in filter(bench.wants, SYMBOLIC):
        template = with_symbolic_sizes((ROOT / f"codegen/workloads/{name}.linalg.mlir").read_text())
        twin = bench.write(f"kernels/{name}-symbolic.mlir", Template(template).substitute(columns=columns))
        flags = ["--no-check"]
        for argument, shape in re.findall(r"%(\w+): tensor<([?x]+)f32>", template):
            sizes = (rows, columns)[-shape.count("?") :]
            flags += [f"--param={argument}.{at}={size}" for at, size in enumerate(sizes)]
        constant = workload(bench, name, "linalg", (rows, columns, 1))
        turns = [(timed(bench, constant, "--no-check"), timed(bench, twin, *flags)) for _ in range(bench.runs)]
        fixed, free = (statistics.median(run["fused_ms"] for run in runs) for runs in zip(*turns, strict=True))
        lines.append([name, f"{fixed:.3f}", f"{free:.3f}", ratio(free, fixed)])
    table(["workload", "constant (ms)", "symbolic (ms)", "time against constant"], lines)


def outcome(bench: Bench, path: Path, target: str, kernels: int | None) -> str:
    """`passed`, `exact` if it takes that flag, or why it fails."""
    found = reports(bench, path, "--target", target)
    if all(report["passed"] for report in found):
        return "passed" if kernels in (None, found[0]["kernels"]) else f"{found[0]['kernels']} kernels"
    found = reports(bench, path, "--target", target, "--exact")
    return next((str(report["mismatch"]) for report in found if not report["passed"]), "exact")


def checks(bench: Bench) -> None:
    """Runs every program on every backend that has a device."""
    workloads = [workload(bench, name, form, (67, 1031, 45)) for name in (*MEMORY_BOUND, "matmul") for form in FORMS]
    groups = {
        "samples": sorted((ROOT / "samples").glob("*.mlir")),
        "workloads": workloads,
        **{
            f"polybench/{sizes}": sorted((bench.corpus_root / "corpus/polybench" / sizes).glob("*.mlir"))
            for sizes in ("const", "symbolic")
        },
        "models": [path for name in MODELS for path in bench.corpus_root.glob(f"corpus/models/*/{name}.mlir")],
    }
    rows, failures = [], []
    for target in ("cuda", "opencl", "wgsl"):
        try:
            for group, paths in groups.items():
                progress(f"{group} on {target}")
                wanted = [path for path in paths if bench.wants(f"{group}/{path.stem}")]
                kernels = 1 if group == "workloads" else None
                outcomes = {path.stem: outcome(bench, path, target, kernels) for path in wanted}
                exact = [name for name, result in outcomes.items() if result == "exact"]
                refused = [name for name, result in outcomes.items() if "WGSL has no" in result]
                failed = [name for name, it in outcomes.items() if it != "passed" and name not in exact + refused]
                failures += [f"{name} on {target}: {outcomes[name]}" for name in failed]
                passed = f"{len(outcomes) - len(failed) - len(refused)} of {len(outcomes)}"
                rows.append([target, group, passed, ", ".join(exact), ", ".join(refused)])
        except Skipped:
            rows.append([target, "no device", "", "", ""])
    table(["target", "programs", "passed", "only with --exact", "refused: WGSL lacks an f64 function"], rows)
    if failures:
        raise Failed("; ".join(failures))
