"""The jobs that need PyTorch. It prints a line of JSON for each, and ends at the first that raises an error.

After a fault a card serves its process no more, so the rest go to a new one.
"""

import json
import shutil
import statistics
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.harness import output

from .cases import CARD, MODES, Mode
from .modules import Module, default_device, read, torch, write
from .tools import BINARY, BUNDLE
from .workloads import library_call, split, workload

# As `run` has them.
TOLERANCES = {"f64": 1e-9, "f32": 1e-4, "f16": 5e-3, "bf16": 4e-2}
# More than any card's last cache.
FLUSH_BYTES = 256 << 20
ROUNDS = 15


def error(got: Any, expected: Any) -> float:
    """As `run` measures it: relative to the expected value, or to the array's median size if that is larger."""
    if got.shape != expected.shape or not expected.is_floating_point():
        return 0 if torch.equal(got, expected) else float("inf")
    got, expected = got.flatten().double(), expected.flatten().double()
    sizes = expected[:: 1 + expected.numel() // 1_000_003].abs()
    usual = sizes[sizes.isfinite() & (sizes > 0)].median().nan_to_num(1e-30)
    errors = ((got - expected).abs() / expected.abs().clamp(min=usual)).nan_to_num(float("inf"))
    errors[(got == expected) | (got.isnan() & expected.isnan())] = 0
    return float(errors.max()) if errors.numel() else 0


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def milliseconds(contenders: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Medians. They take turns, each with an empty cache, and the first round is not counted."""
    is_card = default_device() == "cuda"
    flush = torch.empty(FLUSH_BYTES if is_card else 1, dtype=torch.uint8, device=default_device())

    def once(contender: Callable[[], object]) -> float:
        # Python is slow to queue its kernels, so the card is kept busy meanwhile.
        for _ in range(16):
            flush.zero_()
        if not is_card:
            before = time.perf_counter()
            contender()
            return (time.perf_counter() - before) * 1e3
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        contender()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end))

    rounds = [{name: once(it) for name, it in contenders.items()} for _ in range(1 + (ROUNDS if is_card else 1))]
    return {name: statistics.median(times[name] for times in rounds[1:]) for name in contenders}


@dataclass(frozen=True)
class Worker:
    mode: Mode
    scratch: Path
    machine: str

    def emitted(self, source: Path, name: str, *flags: str) -> Module:
        folder = self.scratch / "triton" / name
        output([BINARY, "emit", source, "--target=triton", "--machine", self.machine, "-o", folder, *flags])
        return Module.load(folder)

    def check_program(self, name: str) -> dict[str, Any]:
        """An ill-conditioned program may need --exact."""
        folder, worst = BUNDLE / "programs" / name, 0.0
        text = (folder / "main.mlir").read_text()
        tolerance = max((it for element, it in TOLERANCES.items() if element in text), default=0)
        for flags in ([], ["--exact"]):
            function = (folder / "function.txt").read_text()
            module = self.emitted(folder / "main.mlir", name + "".join(flags), "--func", function, *flags)
            got = module.outputs(module.arguments(folder / "inputs", default_device()))
            expected = {key: read(folder / f"expected/{key}.npy", "").view(it.dtype) for key, it in got.items()}
            worst = max((error(got[key].cpu(), expected[key]) for key in got), default=0)
            if worst <= tolerance:
                return {"exact": bool(flags)}
        return {"error": f"an error of {worst:.1e}, where {tolerance:.1e} is allowed"}

    def source(self, case: str) -> Path:
        return BUNDLE / "workloads" / self.mode.name / f"{case}.mlir"

    def inputs(self, case: str) -> tuple[Callable[..., Any], list[Any]]:
        name, dtype = split(case)
        function, inputs = workload(name, self.mode)
        torch.manual_seed(0)
        return function, [it.seeded(dtype, default_device()) for it in inputs]

    def compiled(self, function: Callable[..., Any]) -> Any:
        torch.compiler.reset()
        return torch.compile(function, backend="inductor" if self.mode == CARD else "aot_eager")

    def check_workload(self, case: str) -> dict[str, Any]:
        """Against PyTorch in a wider type, allowing for eager's own error. It also fills the compilers' caches."""
        (function, inputs), dtype = self.inputs(case), split(case)[1]
        with torch.device(default_device()):
            wide = torch.float64 if dtype == torch.float32 else torch.float32
            expected = as_tuple(function(*(it.to(wide) if it.is_floating_point() else it for it in inputs)))
            own = max(map(error, as_tuple(function(*inputs)), expected))
            self.compiled(function)(*inputs)
        torch.cuda.empty_cache()
        limit, folder = max(TOLERANCES[case.split("-")[1]], 4 * own), self.scratch / "arrays" / case
        folder.mkdir(parents=True, exist_ok=True)
        for position, tensor in enumerate(inputs):
            write(folder / f"arg{position}.npy", tensor)
        flags = [f"--target={self.mode.target}", f"--machine={self.machine}", "--no-check", "--inputs", str(folder)]
        done = subprocess.run([BINARY, "run", self.source(case), *flags, "--outputs", folder], capture_output=True)
        causes = [f"{self.mode.target}: {done.stderr.decode(errors='replace')[-500:]}"] if done.returncode else []
        files = [] if causes else [folder / f"result{position}.npy" for position in range(len(expected))]
        results = {self.mode.target: [read(it, "").view(dtype).to(default_device()) for it in files]}
        shutil.rmtree(folder)
        results["Triton"] = list(as_tuple(self.emitted(self.source(case), case).function(*inputs)))
        worst = {key: max(map(error, got, expected), default=0) for key, got in results.items()}
        causes += [f"{key}: an error of {it:.1e}, of {limit:.1e} allowed" for key, it in worst.items() if it > limit]
        return {"error": "; ".join(causes)} if causes else {}

    def time_workload(self, case: str) -> dict[str, Any]:
        function, inputs = self.inputs(case)
        ours, compiled = self.emitted(self.source(case), case).function, self.compiled(function)
        moved = sum(it.nbytes for it in (*inputs, *as_tuple(ours(*inputs))))
        original, copy = (torch.empty(moved // 2, dtype=torch.uint8, device=default_device()) for _ in range(2))

        def on_device(call: Callable[..., Any]) -> Any:
            with torch.device(default_device()):
                return call(*inputs)

        contenders: dict[str, Callable[[], object]] = {
            "triton": lambda: ours(*inputs),
            "eager": lambda: on_device(function),
            "compiled": lambda: on_device(compiled),
            "copy": lambda: copy.copy_(original),
        }
        if library := library_call(split(case)[0]):
            contenders["library"] = lambda: library(*inputs)
        return milliseconds(contenders)


def main(mode: str, scratch: str, machine: str, job: str, *names: str) -> None:
    torch.set_grad_enabled(False)
    # Our f32 is IEEE's, so the peers' must be too.
    torch.backends.cudnn.allow_tf32 = False
    work = getattr(Worker(MODES[mode], Path(scratch), machine), job)
    for name in names:
        try:
            result = work(name)
        except Exception:
            print("\n" + json.dumps({"name": name, "error": traceback.format_exc()[-1500:]}), flush=True)
            return
        print("\n" + json.dumps({"name": name} | result), flush=True)
        torch.cuda.empty_cache()


if __name__ == "__main__":
    main(*sys.argv[1:])
