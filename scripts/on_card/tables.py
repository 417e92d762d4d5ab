"""The Markdown that a run writes for the performance page."""

from typing import Any

from benchmarks.harness import table

from .cases import ATTENTION, MEMORY_BOUND, PRODUCT, Mode

# For each stage, what became of each of its jobs.
Results = dict[str, dict[str, dict[str, Any]]]

PEERS, NATIVE = "times of Triton and the peers", "times of `run`"
COLUMNS = {
    "triton": "our Triton",
    "fused_ms": "our `run`",
    "eager": "eager",
    "compiled": "`torch.compile`",
    "library": "cuBLAS or SDPA",
    "copy": "copy",
}


def times_of(results: Results, case: str) -> dict[str, float]:
    found = results.get(PEERS, {}).get(case, {}) | results.get(NATIVE, {}).get(case, {})
    return {key: found[key] for key in COLUMNS if key in found}


def goals(results: Results, mode: Mode) -> list[list[str]]:
    """The speed of our Triton kernels as a share of a peer's. A miss is no failure of the run."""
    bound = [case for case in mode.cases() if case.split("-")[0] in MEMORY_BOUND]
    wanted = [(case, peer, share) for case in bound for peer, share in (("copy", 0.85), ("compiled", 1))]
    wanted += [(f"{PRODUCT}-{mode.narrow}", "library", 0.8), (f"{ATTENTION}-{mode.narrow}", "library", 0.7)]
    rows = []
    for case, peer, goal in wanted:
        times = times_of(results, case)
        share = times[peer] / times["triton"] if "triton" in times else None
        verdict = ["", "not measured"] if share is None else [f"{share:.0%}", "met" if share >= goal else "missed"]
        rows.append([case, COLUMNS[peer], f"{goal:.0%}", *verdict])
    return rows


def print_tables(results: Results, mode: Mode) -> None:
    rows = []
    for stage, jobs in results.items():
        failed, exact = ([name for name, it in jobs.items() if it.get(key)] for key in ("error", "exact"))
        rows.append([stage, f"{len(jobs) - len(failed)} of {len(jobs)}", ", ".join(exact), ", ".join(failed)])
    table(["stage", "passed", "only with `--exact`", "failed"], rows)
    times = {case: times_of(results, case) for case in mode.cases()}
    table(
        ["workload (ms)", *COLUMNS.values()],
        [[case, *(f"{it[key]:.3f}" if key in it else "" for key in COLUMNS)] for case, it in times.items()],
    )
    table(["workload", "our Triton's speed against", "goal", "measured", ""], goals(results, mode))
