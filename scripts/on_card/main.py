"""The bundle's one command: checks every kernel, times the workloads, and writes the tables."""

import argparse
import contextlib
import io
import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Command, Failed, progress

from .cases import CARD, PRODUCT, REHEARSAL, Mode
from .tables import NATIVE, PEERS, Results, print_tables, times_of
from .tools import BINARY, BUNDLE, finished, printed

# When each part must have ended, in seconds from the start. One that ends early leaves its time to the next.
MEASURED, CHECKED, PEERS_TIMED, ALL_TIMED = 45, 270, 370, 470
# The references of neighbouring workloads take up to this much of the card's memory, on average.
WORKLOAD_BYTES = 13 << 30
SANITIZED = ("samples-softmax", "samples-matmul_bias_relu", "samples-attention", "samples-harris")
SANITIZERS = ("memcheck", "racecheck")

Outcome = dict[str, Any]


@dataclass
class Run:
    mode: Mode
    scratch: Path
    output: Path
    only: re.Pattern[str]
    start: float = field(default_factory=time.time)
    machine: str = "h100"
    results: Results = field(default_factory=dict)

    def by(self, seconds: int) -> float:
        """A rehearsal has no lease to fit in."""
        return self.start + seconds * (1 if self.mode == CARD else 20)

    def attempt(self, stage: str, name: str, job: Callable[[], Outcome]) -> None:
        try:
            outcome = job()
        except (Failed, OSError, ValueError) as reason:
            outcome = {"error": str(reason)}
        self.note(stage, name, outcome)

    def note(self, stage: str, name: str, outcome: Outcome) -> None:
        self.results.setdefault(stage, {})[name] = outcome
        if "error" in outcome:
            progress(f"FAILED in {stage}: {name}: {' '.join(outcome['error'].split())[-200:]}")

    def worker(self, job: str, names: Sequence[str]) -> Command:
        return [sys.executable, "-P", "-m", "on_card.worker", self.mode.name, self.scratch, self.machine, job, *names]

    def in_worker(self, stage: str, job: str, names: Sequence[str], deadline: float) -> None:
        while names and time.time() < deadline:
            done = finished(self.worker(job, names), deadline)
            outcomes = [json.loads(line) for line in done.stdout.splitlines() if line.startswith('{"name"')]
            if len(outcomes) < len(names) and (done.returncode or not outcomes):
                outcomes.append({"error": f"its process ended with {done.returncode}: {done.stderr[-1500:]}"})
            for name, outcome in zip(names, outcomes, strict=False):
                self.note(stage, name, outcome)
            names = names[len(outcomes) :]
        for name in names:
            self.note(stage, name, {"error": "there was no time left"})

    def run_command(self, source: Path, *flags: str | Path) -> Command:
        return [BINARY, "run", source, f"--target={self.mode.target}", "--machine", self.machine, *flags]

    def measure(self) -> Outcome:
        path = self.output / "machine.json"
        printed([BINARY, "devices", "--measure", f"--target={self.mode.target}", "-o", path], self.by(MEASURED))
        self.machine = str(path)
        return {}

    def program_command(self, name: str) -> Command:
        folder = BUNDLE / "programs" / name
        function = (folder / "function.txt").read_text()
        return self.run_command(folder / "main.mlir", "--func", function, "--inputs", folder / "inputs")

    def check_program(self, name: str) -> Outcome:
        """An ill-conditioned program may need --exact."""
        first = finished(self.program_command(name), self.by(CHECKED))
        if first.returncode and "FAILED" not in first.stdout:
            return {"error": first.stderr}
        if first.returncode:
            printed([*self.program_command(name), "--exact"], self.by(CHECKED))
        return {"exact": first.returncode != 0}

    def sanitize(self, tool: str, command: Command) -> Outcome:
        # With its allocator's pool, PyTorch would hide an access that leaves a tensor.
        sanitizer = [
            "env",
            "PYTORCH_NO_CUDA_MEMORY_CACHING=1",
            "compute-sanitizer",
            "--tool",
            tool,
            "--error-exitcode=9",
        ]
        text = printed([*(sanitizer if self.mode == CARD else []), *command], self.by(CHECKED))
        return {"error": text[-1500:]} if '"error":' in text else {}

    def check(self, cases: list[str], memory: int) -> None:
        """All at once, since most of the time goes to compilers."""
        programs = list(filter(self.only.search, sorted(it.name for it in (BUNDLE / "programs").iterdir())))
        cores, deadline = len(os.sched_getaffinity(0)), self.by(CHECKED)
        large, small = max(1, min(cores // 2, memory // WORKLOAD_BYTES)), max(1, cores // 2)
        jobs = [
            partial(self.in_worker, "workloads", "check_workload", cases[at::large], deadline) for at in range(large)
        ]
        stage = "programs in Triton"
        jobs += [partial(self.in_worker, stage, "check_program", programs[at::small], deadline) for at in range(small)]
        sample = [name for name in SANITIZED if name in programs]
        commands = {f"{tool} {name}": (tool, self.program_command(name)) for tool in SANITIZERS for name in sample}
        commands |= {f"memcheck {it} in Triton": ("memcheck", self.worker("check_program", [it])) for it in sample[:1]}
        stage = "compute-sanitizer" if self.mode == CARD else "the sanitizer's commands, without it"
        jobs += [partial(self.attempt, stage, name, partial(self.sanitize, *it)) for name, it in commands.items()]
        stage = f"programs in {self.mode.target}"
        jobs += [partial(self.attempt, stage, name, partial(self.check_program, name)) for name in programs]
        with ThreadPoolExecutor(max(2, cores)) as pool:
            list(pool.map(lambda job: job(), jobs))

    def time_natively(self, cases: list[str]) -> None:
        def timed(case: str) -> Outcome:
            command = self.run_command(BUNDLE / "workloads" / self.mode.name / f"{case}.mlir", "--no-check", "--bench")
            return dict(json.loads(printed([*command, "--format=json"], self.by(ALL_TIMED))))

        for case in cases:
            self.attempt(NATIVE, case, partial(timed, case))

    def add_tensor_rate(self) -> None:
        """Only a library's product shows what the tensor cores can do."""
        if self.machine.endswith(".json") and (times := times_of(self.results, f"{PRODUCT}-bf16")).get("library"):
            machine = json.loads(Path(self.machine).read_text())
            machine["tensor_operations"] = round(2e3 * self.mode.side**3 / times["library"])
            Path(self.machine).write_text(json.dumps(machine, indent=2) + "\n")

    def report(self, device: str) -> None:
        """After each stage, so that a run that is cut short leaves what it has found."""
        tables = io.StringIO()
        with contextlib.redirect_stdout(tables):
            print_tables(self.results, self.mode)
        kind = "`scripts/card`" if self.mode == CARD else "a rehearsal, whose times mean nothing,"
        closing = f"From {kind} on {device}, in {time.time() - self.start:.0f} s.\n"
        (self.output / "card.md").write_text(tables.getvalue() + closing)
        (self.output / "results.json").write_text(json.dumps(self.results, indent=1) + "\n")

    def everything(self, device: dict[str, Any]) -> None:
        cases = list(filter(self.only.search, self.mode.cases()))
        stages: dict[str, Callable[[], object]] = {
            "measuring the machine": lambda: self.attempt("the machine", "measurement", self.measure),
            "checking": lambda: self.check(cases, device["memory"] or 0),
            "timing Triton and the peers": lambda: self.in_worker(PEERS, "time_workload", cases, self.by(PEERS_TIMED)),
            "timing `run`": lambda: self.time_natively(cases),
        }
        for title, stage in stages.items():
            progress(f"{time.time() - self.start:.0f} s: {title}")
            stage()
            self.report(device["name"])
        self.add_tensor_rate()


def main() -> int:
    parser = argparse.ArgumentParser(prog="run", description="Checks and times fusescope's kernels on a card.")
    add = parser.add_argument
    add("--rehearsal", action="store_true", help="without a card: small sizes, on Triton's interpreter and OpenCL")
    add("--only", default="", metavar="REGEX", help="only the programs and workloads whose names match")
    add("-o", "--output", type=Path, default=Path("card-results"), metavar="DIR", help="for the results (card-results)")
    arguments = parser.parse_args()
    mode = REHEARSAL if arguments.rehearsal else CARD
    os.environ["TRITON_INTERPRET"] = "0" if mode == CARD else "1"
    # The binary asks this Python for NVRTC.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    found = map(json.loads, printed([BINARY, "devices", "--format=json"], time.time() + MEASURED).splitlines())
    devices = next(it for it in found if it["target"] == mode.target)
    # Triton needs no NVRTC, so a card that lacks it still has work to do.
    if not (present := devices["devices"] + devices["unusable"]):
        print(f"error: {devices['advice']}", file=sys.stderr)
        return 1
    arguments.output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="fusescope-card-") as scratch:
        run = Run(mode, Path(scratch), arguments.output.resolve(), re.compile(arguments.only))
        run.everything(present[0])
    print((run.output / "card.md").read_text())
    outcomes = [it for stage in run.results.values() for it in stage.values()]
    if failed := sum("error" in it for it in outcomes):
        print(
            f"error: {failed} of {len(outcomes)} jobs failed; {run.output / 'results.json'} says why", file=sys.stderr
        )
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
