"""The `torch.compile` backend, from Python: its time beside Inductor's, and its results beside eager mode's."""

import json
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import torch_peer
from .harness import ROOT, Bench, Failed, output, progress, ratio, table, with_build_tools
from .workloads import GROUPS

TIMED = {"memory-bound": GROUPS["memory-bound"], "models": f"{GROUPS['models']} llama"}
STOCK = ["distilgpt2", "vit", "whisper_encoder"]
COMPILED = "minilm"


def installed(bench: Bench) -> Path:
    """A folder with the wheel's contents."""
    folder = bench.scratch / "wheel"
    if not folder.exists():
        wheel = bench.wheel or with_build_tools("need_python_tools; build_wheel").strip()
        with_build_tools("need_pytorch")
        output([torch_peer.python(), "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder, wheel])
    return folder


@contextmanager
def fresh_caches() -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory(prefix="fusescope-caches-") as folder:
        yield {name: f"{folder}/{name}" for name in ("FUSESCOPE_CACHE", "POCL_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR")}


def own_cache(bench: Bench) -> dict[str, str]:
    return {"FUSESCOPE_CACHE": str(bench.scratch / "cache")}


def ask(bench: Bench, caches: dict[str, str], *arguments: str) -> list[Any]:
    """The lines of JSON that one process of backend_worker.py prints."""
    progress(" ".join(arguments))
    path = f"{installed(bench)}:{bench.shared('workloads')}:{ROOT / 'python'}"
    command = [str(torch_peer.python()), "-P", str(Path(__file__).with_name("backend_worker.py")), *arguments]
    environment = torch_peer.environment() | caches | {"PYTHONPATH": path}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise Failed(f"{arguments[0]}: {done.stderr.strip()[-400:]}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def timings(bench: Bench) -> None:
    rows, summary, first_calls = [], [], []
    with fresh_caches() as caches:
        for backend in ("fusescope", "inductor") if bench.wants(COMPILED) else ():
            seconds = [ask(bench, caches, "first-call", backend, COMPILED)[0] for _ in range(2)]
            first_calls.append([backend, *(f"{it:.1f}" for it in seconds)])
        names = [name for group in TIMED.values() for name in group.split() if bench.wants(name)]
        call, *found = ask(bench, caches, "times", str(bench.runs), *names)
    times = dict(zip(names, found, strict=True))
    for group, members in TIMED.items():
        shares = {name: times[name][0] / times[name][1] for name in members.split() if name in times}
        rows += [[name, *(f"{it:.2f}" for it in times[name]), ratio(share, 1)] for name, share in shares.items()]
        if shares:
            summary.append(
                [group, ratio(statistics.geometric_mean(shares.values()), 1), ratio(max(shares.values()), 1)]
            )
    table(["group", "our time against Inductor's, geometric mean", "worst"], summary)
    table(["workload", "ours (ms)", "Inductor (ms)", "eager (ms)", "against Inductor"], rows)
    table(["first call of MiniLM", "with empty caches (s)", "in the next process (s)"], first_calls)
    table(
        ["a whole call that adds 1 to 16 numbers", "ours", "Inductor", "eager"],
        [["µs", *(f"{it * 1e3:.0f}" for it in call)]],
    )


def results(bench: Bench) -> None:
    """A result that differs from eager mode's fails the section."""
    names = list(filter(bench.wants, [*" ".join(GROUPS.values()).split(), "llama", *STOCK, "block_training"]))
    found = ask(bench, own_cache(bench), "results", *names)
    header = ["workload", "largest error", "kernels", "library calls", "other operations in our kernels"]
    rows = [
        [name, f"{it['error']:.0e}", it["kernels"], it["library_calls"], f"{it['ours']} of {it['ours'] + it['theirs']}"]
        for name, it in zip(names, found, strict=True)
    ]
    table(header, rows)


def operators(bench: Bench) -> None:
    found = ask(bench, own_cache(bench), "operators", bench.only.pattern, "4" if bench.quick else "200")
    wrong = [it["name"] for it in found if it["wrong"]]
    others = [it["name"] for it in found if it["left"] or not it["kernels"]]
    samples = sum(it["samples"] for it in found)
    table(
        ["operations", "samples", "wrong", "in our kernels"],
        [[len(found), samples, len(wrong), len(found) - len(others)]],
    )
    print(f"Partly or wholly PyTorch's: {', '.join(f'`{it}`' for it in others) or 'none'}.\n")
    if wrong:
        raise Failed(f"wrong results from {', '.join(wrong)}")
