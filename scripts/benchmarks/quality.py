"""Nests and scratch memory left by fusescope and by mlir-opt, and whether each result is right."""

import csv
import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from . import judge, mlir
from .harness import PEER, PEER_FUSION, Bench, Failed, output, progress, require, table, unrecorded

BATCH = 25
# Integer arguments count up from these, so symbolic sizes are tried at 0 too.
GENERATED_FLAGS = (["--int", "5"], ["--int", "0"])
FAILED = "failed"


@dataclass
class Result:
    text: str
    shape: mlir.Shape
    verdict: str = judge.SAME

    @property
    def wrong(self) -> bool:
        return self.verdict not in (judge.SAME, judge.UNJUDGED)


@dataclass
class Case:
    name: str
    source: str
    original: Result
    ours: Result
    peer: Result

    @property
    def loses(self) -> bool:
        ours, peer = self.ours.shape, self.peer.shape
        return ours.nests > peer.nests or ours.scratch_bytes > peer.scratch_bytes


def result_of(text: str) -> Result:
    normal = mlir.normalized(text)
    return Result(normal, mlir.shape(normal))


def attempt(fuse: Callable[[str], str], source: str, original: Result) -> Result:
    try:
        return result_of(fuse(source))
    except Failed as cause:
        return Result(original.text, original.shape, f"{FAILED}: {cause}")


def fused_both_ways(bench: Bench, named: tuple[str, str]) -> Case:
    name, source = named
    original = result_of(source)
    peer = partial(output, [*PEER_FUSION, "--allow-unregistered-dialect"])
    return Case(name, source, original, attempt(bench.fuse, source, original), attempt(peer, source, original))


def judge_batch(bench: Bench, flag_sets: Sequence[Sequence[str]], results: list[tuple[Result, Result]]) -> None:
    pairs = [(original.text, result.text) for original, result in results]
    for flags in flag_sets:
        verdicts = judge.verdicts(bench.shared("tools/equiv"), pairs, flags)
        for (_, result), verdict in zip(results, verdicts, strict=True):
            if not result.wrong and verdict != judge.SAME:
                result.verdict = verdict


def evaluate(
    bench: Bench, sources: list[tuple[str, str]], flag_sets: Sequence[Sequence[str]] = ((),), batch: int = BATCH
) -> list[Case]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        cases = list(pool.map(partial(fused_both_ways, bench), sources))
        results = [(case.original, result) for case in cases for result in (case.ours, case.peer)]
        changed = [(original, result) for original, result in results if result.text != original.text]
        batches = [changed[start : start + batch] for start in range(0, len(changed), batch)]
        list(pool.map(partial(judge_batch, bench, flag_sets), batches))
    return cases


def totals(name: str, cases: list[Case]) -> list[object]:
    """Nests and bytes are summed over the programs that mlir-opt does not get wrong."""
    fair = [case for case in cases if not case.peer.wrong]
    shapes = [
        [case.original.shape for case in fair],
        [case.ours.shape for case in fair],
        [case.peer.shape for case in fair],
    ]
    return [
        name,
        len(cases),
        f"{sum(case.ours.wrong for case in cases)} / {len(cases) - len(fair)}",
        sum(case.ours.verdict == judge.UNJUDGED for case in cases),
        " / ".join(str(sum(shape.nests for shape in column)) for column in shapes),
        " / ".join(f"{sum(shape.scratch_bytes for shape in column):,}" for column in shapes),
    ]


def report(bench: Bench, sets: dict[str, list[Case]]) -> None:
    header = ["set", "programs", "wrong: ours / mlir-opt", "ours not judged"]
    header += [f"{what}: before / ours / mlir-opt" for what in ("nests", "scratch bytes")]
    table(header, [totals(name, cases) for name, cases in sets.items()])
    notable = [
        case for cases in sets.values() for case in cases if case.ours.wrong or (case.loses and not case.peer.wrong)
    ]
    excused = [
        case.name
        for cases in sets.values()
        for case in cases
        if case.peer.wrong and case.ours.shape.nests > case.peer.shape.nests
    ]
    with unrecorded():
        if notable:
            print("Programs on which fusescope leaves more than mlir-opt, or is wrong:\n")
            table(
                ["program", "nests: ours / mlir-opt", "scratch bytes: ours / mlir-opt", "ours", "mlir-opt"],
                map(row, notable),
            )
        if excused:
            print(f"mlir-opt leaves fewer nests, with a wrong result, on {', '.join(excused)}.\n")
    for case in notable:
        for suffix, text in (("", case.source), (".ours", case.ours.text), (".peer", case.peer.text)):
            bench.write(f"cases/{re.sub(r'[^A-Za-z0-9_-]+', '-', case.name)}{suffix}.mlir", text)
    if wrong := sum(case.ours.wrong for case in notable):
        raise Failed(f"{wrong} of our results are wrong")


def row(case: Case) -> list[str]:
    ours, peer = case.ours.shape, case.peer.shape
    figures = [f"{ours.nests} / {peer.nests}", f"{ours.scratch_bytes} / {peer.scratch_bytes}"]
    return [case.name, *figures, case.ours.verdict, case.peer.verdict]


def llvm_chunks(bench: Bench) -> Iterator[tuple[str, str]]:
    for path in sorted(bench.shared("corpus/llvm/affine").glob("loop-fusion*.mlir")):
        for number, chunk in enumerate(re.split(r"^// -----.*$", path.read_text(), flags=re.MULTILINE)):
            if function := re.search(r"^\s*func\.func (@\w+)", chunk, re.MULTILINE):
                yield f"{path.stem} {number} {function[1]}", chunk


def corpus(bench: Bench) -> None:
    require(PEER, "clang-22")
    progress("traps, PolyBench and LLVM's tests")
    sets = {
        "traps": evaluate(bench, bench.files("traps")),
        "PolyBench": evaluate(bench, bench.files("corpus/polybench")),
        # Many of these cannot be compiled, and each would spoil a batch.
        "LLVM's `loop-fusion*.mlir`": evaluate(
            bench, [chunk for chunk in llvm_chunks(bench) if bench.wants(chunk[0])], batch=1
        ),
    }
    with bench.shared("traps/ANSWERS.tsv").open() as answers:
        goals = {f"traps/{answer['name']}": int(answer["nests"]) for answer in csv.DictReader(answers, delimiter="\t")}
    short = [
        case.name for case in sets["traps"] if case.ours.wrong or mlir.public_nests(case.ours.text) > goals[case.name]
    ]
    others = f" The others: {', '.join(short)}." if short else ""
    count = len(sets["traps"])
    print(f"{count - len(short)} of the {count} traps reach their model-labelled nest count.{others}\n")
    report(bench, sets)


def generated(bench: Bench) -> None:
    require(PEER, "clang-22")
    progress(f"{bench.programs} generated programs")
    seeds = range(bench.first_seed, bench.first_seed + bench.programs)
    sources = [(f"seed {seed}", output([bench.binary, "samples", "--random", str(seed)])) for seed in seeds]
    report(bench, {"generated": evaluate(bench, sources, GENERATED_FLAGS)})
