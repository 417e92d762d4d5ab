"""Runs and times commands, and prints Markdown."""

import re
import resource
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PEER = "mlir-opt-22"
PEER_FUSION = [PEER, "--affine-loop-fusion"]
TIMEOUT_SECONDS = 600

Command = Sequence[str | Path]


class Skipped(Exception):
    """A section needs something that this machine lacks."""


class Failed(Exception):
    """A command did not exit with status 0."""


@dataclass(frozen=True)
class Bench:
    binary: Path
    wheel: Path | None
    corpus_root: Path
    scratch: Path
    runs: int
    programs: int
    first_seed: int
    only: re.Pattern[str]
    quick: bool
    clock: Callable[[], float]

    def wants(self, case: str) -> bool:
        return bool(self.only.search(case))

    def shared(self, relative: str) -> Path:
        path = self.corpus_root / relative
        if not path.exists():
            raise Skipped(f"{path} is missing; see --shared")
        return path

    def files(self, folder: str) -> list[tuple[str, str]]:
        """The name and the text of each wanted program under a folder of the corpus."""
        named = {f"{path.parent.name}/{path.stem}": path for path in sorted(self.shared(folder).rglob("*.mlir"))}
        return [(name, named[name].read_text()) for name in filter(self.wants, named)]

    def write(self, name: str, text: str) -> Path:
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def fuse(self, text: str) -> str:
        return output([self.binary, "fuse", "-"], text)

    def seconds(self, *commands: Command) -> list[float]:
        """The least time of each whole process. They take turns, so that a busy spell hits them alike."""
        times: list[list[float]] = [[] for _ in commands]
        for _ in range(self.runs):
            for command, taken in zip(commands, times, strict=True):
                # A slow command is steady enough after fewer runs.
                if sum(taken) < 2 * self.runs:
                    start = self.clock()
                    output(command, stdout=subprocess.DEVNULL)
                    taken.append(self.clock() - start)
        return [min(taken) for taken in times]

    def megabytes(self, command: Command) -> float:
        """Peak resident memory. A child of this process would count Python's own, so GNU time starts it."""
        require("time")
        log = self.scratch / "peak.txt"
        output(["time", "--format=%M", "--output", log, *command], stdout=subprocess.DEVNULL)
        return int(log.read_text()) * 1024 / 1e6


def require(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            raise Skipped(f"{program} is not installed")


def output(command: Command, text: str = "", stdout: int = subprocess.PIPE) -> str:
    try:
        done = subprocess.run(
            command, input=text, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        raise Failed(str(error)) from error
    if done.returncode:
        cause = next((line for line in done.stderr.splitlines() if "error" in line), done.stderr.strip()[:200])
        raise Failed(f"{Path(command[0]).name} exited with {done.returncode}: {cause}")
    return done.stdout


def processor_time() -> float:
    """Seconds that finished child processes have spent on a processor."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def with_build_tools(script: str) -> str:
    """Runs shell code in the checkout after setup.sh. A build takes long, so its progress stays on the terminal."""
    prelude = "set -e; source scripts/setup.sh; need_build_tools; need_devices"
    done = subprocess.run(["bash", "-c", f"{prelude}; {script}"], cwd=ROOT, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise Failed(f"`{script}` exited with {done.returncode}")
    return done.stdout


def progress(message: str) -> None:
    print(f"… {message}", file=sys.stderr, flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for cells in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(str(cell).replace("|", "\\|") for cell in cells), "|")
    print(flush=True)


def unrecorded() -> AbstractContextManager[object]:
    """What is printed inside goes to the terminal, and not into the manual."""
    return redirect_stdout(sys.stderr)


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} µs"


def ratio(numerator: float, denominator: float) -> str:
    return f"{numerator / denominator:.2f}×"
