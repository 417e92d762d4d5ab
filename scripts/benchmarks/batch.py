"""`analyze` over many files: speed with more jobs, and memory that stays flat."""

import hashlib
import time
from pathlib import Path

from . import mlir
from .harness import Bench, Command, Failed, duration, output, progress, ratio, table

FILES = 10_000
COPIES = 1000
SMALL = ("pointwise", "blur", "needs_shift", "must_not_fuse")
# Symbolic sizes and a time loop are past the integer shortcuts, so these ask isl.
SOLVED = ("symbolic_sizes", "jacobi")


def folder_of(bench: Bench, name: str, texts: list[str], count: int) -> Path:
    paths = [bench.write(f"batch/{name}/{k:05}.mlir", texts[k % len(texts)]) for k in range(count)]
    return paths[0].parent


def small_samples(bench: Bench, count: int) -> Path:
    return folder_of(bench, f"samples-{count}", [mlir.sample(name, {}) for name in SMALL], count)


def analyze(bench: Bench, folder: Path, jobs: int) -> Command:
    return [bench.binary, "analyze", folder, "--format", "json", "--jobs", str(jobs)]


def timed_digest(bench: Bench, command: Command) -> tuple[float, str]:
    with (bench.scratch / "batch/reports.jsonl").open("w+b") as reports:
        start = time.perf_counter()
        output(command, stdout=reports.fileno())
        seconds = time.perf_counter() - start
        reports.seek(0)
        return seconds, hashlib.file_digest(reports, "sha256").hexdigest()


def jobs(bench: Bench) -> None:
    count = FILES // 10 if bench.quick else FILES
    progress(f"{count} files")
    folder = small_samples(bench, count)
    rounds = [[timed_digest(bench, analyze(bench, folder, jobs)) for jobs in (1, 2)] for _ in range(min(bench.runs, 3))]
    if len({digest for round_ in rounds for _, digest in round_}) > 1:
        raise Failed("one job and two jobs printed different bytes")
    one, two = (min(seconds for seconds, _ in column) for column in zip(*rounds, strict=True))
    table(["files", "one job", "two jobs", "gain"], [[count, duration(one), duration(two), ratio(one, two)]])


def memory(bench: Bench) -> None:
    shares = (100, 10) if bench.quick else (10, 1)
    repeated = "// -----\n".join(mlir.sample(name, {}) for name in SOLVED)
    runs = [("four samples in turn", FILES // share, 2, small_samples(bench, FILES // share)) for share in shares]
    for count in (COPIES // share for share in shares):
        runs.append(("one file again and again", count, 1, folder_of(bench, f"repeated-{count}", [repeated], count)))
    rows = [
        [what, count, jobs, f"{bench.megabytes(analyze(bench, folder, jobs)):.1f} MB"]
        for what, count, jobs, folder in runs
    ]
    table(["input", "files", "jobs", "peak memory"], rows)
