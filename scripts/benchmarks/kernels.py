"""Kernels on the best device present: their speed, and whether they pass `run`."""

import json
import re
import statistics
import subprocess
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
# Those of the memory-bound workloads, and of the matmul. A card's are several times its cache.
SMALL = (1024, 512, 1), (256, 256, 256)
PROCESSOR_SIZES = (4096, 2048, 1), (1024, 1024, 1024)
CARD_SIZES = (16384, 8192, 1), (4096, 4096, 4096)

Report = dict[str, Any]
Sizes = tuple[int, int, int]


def workload(bench: Bench, name: str, form: str, sizes: Sizes, element: str = "f32") -> Path:
    rows, columns, depth = sizes
    template = Template((ROOT / f"codegen/workloads/{name}.{form}.mlir").read_text())
    text = template.substitute(rows=rows, columns=columns, depth=depth, inner_rows=rows - 2, inner_columns=columns - 2)
    if element == "bf16":
        text = re.sub(r"(0x[0-9A-F]{4})0000", r"\1", text).replace("f32", element)
    return bench.write(f"kernels/{name}-{form}-{element}-{rows}x{columns}.mlir", text)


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


def median_of_runs(bench: Bench, path: Path, *flags: str) -> Report:
    """By the share of copy bandwidth. Each run has its own pages of memory, and some of those are slower."""
    runs = [timed(bench, path, *flags, *["--no-check"] * (run > 0)) for run in range(bench.runs)]
    return sorted(runs, key=lambda run: run["floor_ms"] / run["fused_ms"])[len(runs) // 2]


def targets(bench: Bench) -> list[Report]:
    """Fails if a card is there and cannot be used, since the figures would then be a processor's."""
    found = [json.loads(line) for line in output([bench.binary, "devices", "--format=json"]).splitlines()]
    if idle := [it["advice"] for it in found if it["unusable"]]:
        raise Failed(idle[0])
    return found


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
    has_card = any(not device["is_cpu"] for target in targets(bench) for device in target["devices"])
    wide, cube = SMALL if bench.quick else CARD_SIZES if has_card else PROCESSOR_SIZES
    cases = {name: wide if name in MEMORY_BOUND else cube for name in (*MEMORY_BOUND, "matmul") if bench.wants(name)}
    paths = {name: workload(bench, name, "linalg", sizes) for name, sizes in cases.items()}
    if has_card:
        paths |= {f"{name}, bf16": workload(bench, name, "linalg", sizes, "bf16") for name, sizes in cases.items()}
    # At a card's sizes the interpreter would take many minutes. `kernel-checks` checks the same programs.
    flags = ["--no-check"] if has_card else []
    found = {name: median_of_runs(bench, path, *flags) for name, path in paths.items()}
    if bench.wants("chain"):
        length = CHAIN_LENGTH >> 4 if bench.quick else CHAIN_LENGTH << 3 * has_card
        found["chain"] = median_of_runs(bench, workload(bench, "chain", "affine", (1, length, 1)), *flags)
    if not found:
        raise Skipped("no workload matches --only")
    header = ["workload", "kernels", "fused (ms)", "unfused (ms)", "gain", "of copy bandwidth"]
    table(header, [row(name, report) for name, report in found.items()])
    first = next(iter(found.values()))
    print(f"On {first['device']} ({first['target']}), at {wide[0]}×{wide[1]}; the matmul at {cube[0]}³.")
    if all(name in found for name in MEMORY_BOUND):
        gains = (found[name]["unfused_ms"] / found[name]["fused_ms"] for name in MEMORY_BOUND)
        print(f"The four memory-bound workloads gain {statistics.geometric_mean(gains):.2f}× as a geometric mean.")
    if "matmul" in found:
        shapes = PLAIN_SHAPES[: 1 + first["shape"].startswith("threads=1,")]
        plain = min(timed(bench, paths["matmul"], "--shape", shape, *flags)["fused_ms"] for shape in shapes)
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
    for target in (it["target"] for it in targets(bench)):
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
    if all(cells[1] == "no device" for cells in rows):
        failures.append("no target has a device")
    if failures:
        raise Failed("; ".join(failures))
