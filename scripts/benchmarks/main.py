"""The command line of scripts/bench."""

import argparse
import contextlib
import io
import os
import re
import shlex
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from . import analysis, backend, batch, growth, kernels, native, pipelines, quality, verify, viewer, workloads
from .harness import ROOT, Bench, Failed, Skipped, output, processor_time, with_build_tools

SECTIONS: dict[str, tuple[str, Callable[[Bench], None]]] = {
    "pipelines": ("Planning time", pipelines.section),
    "growth": ("Growth", growth.section),
    "models": ("Whole models", analysis.models),
    "sizes": ("Analysis time and sizes", analysis.sizes),
    "quality": ("What is left after fusion", quality.corpus),
    "generated": ("Generated programs", quality.generated),
    "compiled": ("Compiled samples", native.samples),
    "polybench": ("Compiled PolyBench", native.polybench),
    "kernels": ("Kernels", kernels.section),
    "symbolic": ("Symbolic sizes", kernels.symbolic),
    "workloads": ("PyTorch workloads", workloads.beside_pytorch),
    "backend": ("The backend beside Inductor", backend.timings),
    "backend-results": ("The backend on whole models", backend.results),
    "backend-operators": ("The backend on OpInfo samples", backend.operators),
    "product": ("A large product", workloads.product),
    "hard-shapes": ("Hard shapes", workloads.hard_shapes),
    "kernel-checks": ("Kernels that pass", kernels.checks),
    "batch": ("Many files", batch.jobs),
    "memory": ("Memory over many files", batch.memory),
    "verify-passes": ("Verifying MLIR's passes", verify.passes),
    "verify-mutants": ("Verifying mutants", verify.mutants),
    "verify-unrolled": ("Verifying long programs", verify.unrolled),
    "viewer": ("Viewer", viewer.section),
}


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scripts/bench", description="Measures fusescope beside mlir-opt-22, and prints Markdown tables."
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)} (all)")
    add("--binary", type=Path, help="the fusescope to measure (a release build of this checkout)")
    add("--wheel", type=Path, help="the Python package to measure (a release build of this checkout)")
    add("--shared", type=Path, default=ROOT.parent / "shared", help="the folder with corpus/ and tools/ (../shared)")
    add("--keep", type=Path, metavar="DIR", help="keep generated inputs, and every failing case, in this folder")
    add("--record", action="store_true", help="also write the tables into the manual")
    add("--only", default="", metavar="REGEX", help="only the programs whose names match")
    add("--quick", action="store_true", help="fewer files, and only the short pipelines")
    add("--cpu-time", action="store_true", help="time processes by processor time, which a busy machine upsets less")
    add("--runs", type=int, default=5, help="runs of each timed command (5)")
    add("--programs", type=int, default=200, help="generated programs to judge (200)")
    add("--seed", type=int, default=0, help="the first of their seeds (0)")
    return parser


def parse_arguments() -> argparse.Namespace:
    arguments = parser().parse_intermixed_args()
    if unknown := [name for name in arguments.sections if name not in SECTIONS]:
        parser().error(f"no section is called {unknown[0]}; choose from {', '.join(SECTIONS)}")
    if min(arguments.runs, arguments.programs) < 1:
        parser().error("--runs and --programs must be at least 1")
    try:
        re.compile(arguments.only)
    except re.error as error:
        parser().error(f"--only: {error}")
    return arguments


def built_binary() -> Path:
    """Also installs the tools that sections need, and lets the binary find NVRTC."""
    script = 'need_packages time; need_llvm || true; need_python_tools; build_release; echo "$target/release/fusescope"'
    binary, os.environ["LD_LIBRARY_PATH"] = with_build_tools(
        f'{script}; use_nvrtc; echo "$LD_LIBRARY_PATH"'
    ).splitlines()
    return Path(binary)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{os.cpu_count()} cores of {model[1] if model else os.uname().machine}"


def run_section(name: str, bench: Bench, arguments: argparse.Namespace) -> bool:
    title, measure = SECTIONS[name]
    print(f"## {title}\n", flush=True)
    figures = io.StringIO()
    try:
        with contextlib.redirect_stdout(figures):
            measure(bench)
    except Skipped as reason:
        print(f"Not measured: {reason}.\n")
        return True
    except Failed as reason:
        print(f"{figures.getvalue()}Failed: {reason}.\n")
        return False
    print(figures.getvalue(), end="", flush=True)
    if arguments.record:
        record(name, f"{figures.getvalue()}From `{command_line(name, arguments)}` on {machine()}.\n")
    return True


def command_line(name: str, arguments: argparse.Namespace) -> str:
    """The section, with those of the given flags that change figures."""
    words = ["scripts/bench", name]
    for flag in ("only", "quick", "cpu_time", "runs", "programs", "seed"):
        value = getattr(arguments, flag)
        if value != parser().get_default(flag):
            words += [f"--{flag.replace('_', '-')}"] + ([] if value is True else [str(value)])
    return shlex.join(words)


def record(name: str, figures: str) -> None:
    """Replaces what stands between a section's two comments in the manual."""
    page = next(page for page in sorted(ROOT.glob("docs/*.md")) if f"<!-- {name} -->\n" in page.read_text())
    before, rest = page.read_text().split(f"<!-- {name} -->\n")
    after = rest.split(f"<!-- /{name} -->\n")[1]
    draft = page.with_suffix(".new")
    draft.write_text(f"{before}<!-- {name} -->\n\n{figures}\n<!-- /{name} -->\n{after}")
    draft.replace(page)


def main() -> int:
    arguments = parse_arguments()
    try:
        binary = arguments.binary.resolve() if arguments.binary else built_binary()
        version = output([binary, "--version"]).strip()
    except (Failed, OSError) as reason:
        print(f"error: {reason}", file=sys.stderr)
        return 1
    # PoCL's threads then stay on their cores, as PyTorch's do.
    os.environ.setdefault("POCL_AFFINITY", "1")
    print(f"{version} on {machine()}.\n")
    with tempfile.TemporaryDirectory(prefix="fusescope-bench-") as temporary:
        scratch = (arguments.keep or Path(temporary)).resolve()
        scratch.mkdir(parents=True, exist_ok=True)
        bench = Bench(
            binary=binary,
            wheel=arguments.wheel and arguments.wheel.resolve(),
            corpus_root=arguments.shared,
            scratch=scratch,
            runs=arguments.runs,
            programs=arguments.programs,
            first_seed=arguments.seed,
            only=re.compile(arguments.only),
            quick=arguments.quick,
            clock=processor_time if arguments.cpu_time else time.perf_counter,
        )
        passed = [run_section(name, bench, arguments) for name in arguments.sections or SECTIONS]
    return int(not all(passed))
