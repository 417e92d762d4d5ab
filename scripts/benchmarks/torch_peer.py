"""PyTorch on the processor: installing it, exporting its workloads, and timing them."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .harness import ROOT, Bench, Command, Failed, progress, require, with_build_tools

PREFIX = ROOT / ".torch"
# Its threads spin for a while after their work.
SETTLE_SECONDS = 0.3


def python() -> Path:
    if not (PREFIX / "installed").exists():
        require("micromamba")
        with_build_tools("need_pytorch")
    return PREFIX / "bin/python"


def environment() -> dict[str, str]:
    """Inductor vectorises only with the first two. The next two spare PyTorch page faults that kernels do not have."""
    # OpenBLAS falls back to AVX2 on processors that it does not know.
    info = Path("/proc/cpuinfo")
    widest = {"OPENBLAS_CORETYPE": "SkylakeX"} if info.exists() and "avx512vl" in info.read_text() else {}
    return (
        os.environ
        | widest
        | {
            "LD_PRELOAD": str(PREFIX / "lib/libsleef.so"),
            "TORCHINDUCTOR_VEC_ISA_OK": "1",
            "MALLOC_MMAP_THRESHOLD_": "1000000000",
            "MALLOC_TRIM_THRESHOLD_": "4000000000",
            "OMP_PROC_BIND": "true",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
    )


def exported(bench: Bench, name: str) -> Path:
    """The folder with the workload's MLIR, its inputs and PyTorch's results."""
    folder = bench.scratch / "exported"
    if not (folder / name / "main.mlir").exists():
        progress(f"exporting {name}")
        command: Command = [python(), bench.shared("workloads/export.py"), folder, name]
        done = subprocess.run(command, env=environment(), capture_output=True, text=True)
        if done.returncode:
            raise Failed(f"exporting {name}: {done.stderr.strip()[-200:]}")
    return folder / name


@contextmanager
def timer(source: str, name: str) -> Iterator[Callable[[], list[float]]]:
    """Gives a function that takes one turn of torch_server.py. Between turns that process sleeps."""
    # -P keeps this folder off the path, where its kernels.py would hide a package that transformers looks for.
    command: Command = [python(), "-P", Path(__file__).with_name("torch_server.py"), source, name]
    with subprocess.Popen(command, env=environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as it:

        def answer() -> str:
            if not (line := it.stdout.readline() if it.stdout else ""):
                raise Failed(f"PyTorch could not run {name}")
            time.sleep(SETTLE_SECONDS)
            return line

        def turn() -> list[float]:
            print(file=it.stdin, flush=True)
            return [float(word) for word in answer().split()]

        answer()
        yield turn
