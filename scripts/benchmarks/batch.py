"""`analyze` over many files: speed with more jobs, and memory that stays flat."""

import hashlib
import time
from pathlib import Path

from .harness import ROOT, Bench, Command, Failed, duration, output, progress, ratio, table

FILES = 10_000
COPIES = (100, 1000)


def folder_of(bench: Bench, name: str, texts: list[str], count: int) -> Path:
    paths = [bench.write(f"batch/{name}/{k:05}.mlir", texts[k % len(texts)]) for k in range(count)]
    return paths[0].parent


def analyze(bench: Bench, folder: Path, jobs: int) -> Command:
    return [bench.binary, "analyze", folder, "--format", "json", "--jobs", str(jobs)]


def timed_digest(bench: Bench, command: Command) -> tuple[float, str]:
    with (bench.scratch / "batch/reports.jsonl").open("w+b") as reports:
        start = time.perf_counter()
        output(command, stdout=reports.fileno())
        seconds = time.perf_counter() - start
        reports.seek(0)
        return seconds, hashlib.file_digest(reports, "sha256").hexdigest()


def section(bench: Bench) -> None:
    samples = {path.stem: path.read_text() for path in sorted((ROOT / "samples").glob("*.mlir"))}
    small = [samples[name] for name in ("pointwise", "blur", "needs_shift", "must_not_fuse")]
    progress(f"{FILES} files")
    many, fewer = (folder_of(bench, f"samples-{count}", small, count) for count in (FILES, FILES // 10))
    (one, one_digest), (two, two_digest) = (timed_digest(bench, analyze(bench, many, jobs)) for jobs in (1, 2))
    if one_digest != two_digest:
        raise Failed("one job and two jobs printed different bytes")
    table(["files", "one job", "two jobs", "gain"], [[FILES, duration(one), duration(two), ratio(one, two)]])

    runs = [("four samples in turn", FILES // 10, fewer, 2), ("four samples in turn", FILES, many, 2)]
    runs += [("jacobi", count, folder_of(bench, f"jacobi-{count}", [samples["jacobi"]], count), 1) for count in COPIES]
    rows = [[what, count, jobs, f"{bench.megabytes(analyze(bench, path, jobs)):.1f} MB"] for what, count, path, jobs in runs]
    table(["input", "files", "jobs", "peak memory"], rows)
