"""`verify`: beside LLVM on MLIR's own passes, on mutants, and on very long programs."""

import json
import random
import re
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from . import judge, mlir
from .harness import PEER, TIMEOUT_SECONDS, Bench, Command, Failed, duration, output, progress, require, table

PASSES = {
    "fusion": "affine-loop-fusion",
    "tiling": "affine-loop-tile{tile-size=4}",
    "unrolling": "affine-loop-unroll",
    "scalar replacement": "affine-scalrep",
}
FOLDERS = {"traps": "traps", "PolyBench": "corpus/polybench/const", "symbolic PolyBench": "corpus/polybench/symbolic"}
# What is known of a program is the least that is known of one of its functions.
ALL_SIZES, THESE_SIZES, UNKNOWN, DIFFERS = RESULTS = ("all sizes", "these sizes", "unknown", "differs")
PROOFS = (ALL_SIZES, THESE_SIZES)
# How many programs share one compilation, and how many mutants one process.
COMPILED_TOGETHER = 10
VERIFIED_TOGETHER = 500
MUTANTS = 10_000
GENERATED = 1000
SEPARATOR = "// -----\n"
RECOMPILED = 300
FULLY = "affine-loop-unroll{unroll-factor=-1}"
UNROLLED = {
    "const/gemm": [FULLY] * 3,
    "const/2mm": [FULLY] * 3,
    "const/3mm": [FULLY] * 3,
    "symbolic/gemm": ["affine-loop-unroll{unroll-factor=10000}"],
    "symbolic/jacobi1d": ["affine-loop-unroll{unroll-factor=7000}"],
}
OPERATIONS = [("addf", "subf", "mulf", "divf", "maximumf", "minimumf"), ("addi", "subi", "muli")]


def transformed(text: str, *passes: str) -> str:
    pipeline = f"--pass-pipeline=builtin.module(func.func({','.join(passes)}))"
    return output([PEER, "--mlir-print-local-scope", pipeline], text)


def checked(command: Command) -> subprocess.CompletedProcess[str]:
    """Runs a command that exits with 1 when its check fails."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    if done.returncode not in (0, 1) or not done.stdout:
        raise Failed(f"`{command[1]}` exited with {done.returncode}: {done.stderr[:200]}")
    return done


def chunked(bench: Bench, pairs: Sequence[judge.Pair]) -> list[Path]:
    return [bench.write(f"verify/{side}.mlir", SEPARATOR.join(pair[side] for pair in pairs)) for side in (0, 1)]


def results(bench: Bench, files: Sequence[Path]) -> list[str]:
    """One for each chunk."""
    found: dict[int, str] = {}
    for verdict in map(json.loads, checked([bench.binary, "verify", *files, "--format", "json"]).stdout.splitlines()):
        result = verdict["scope"] if verdict["result"] == "proved" else verdict["result"]
        found[verdict["chunk"]] = max(result, found.get(verdict["chunk"], ALL_SIZES), key=RESULTS.index)
    return list(found.values())


def compiled(bench: Bench, pairs: Sequence[judge.Pair], flags: Sequence[str] = ()) -> list[str]:
    batches = (pairs[first : first + COMPILED_TOGETHER] for first in range(0, len(pairs), COMPILED_TOGETHER))
    return [verdict for batch in batches for verdict in judge.verdicts(bench.shared("tools/equiv"), batch, flags)]


def passes(bench: Bench) -> None:
    require(PEER, "clang-22")
    rows: list[tuple[str, str, list[int]]] = []
    for group, folder in FOLDERS.items():
        originals = [mlir.normalized(text) for _, text in bench.files(folder)]
        for name, step in PASSES.items():
            progress(f"{name} of {group}")
            pairs = [(text, after) for text in originals if (after := transformed(text, step)) != text]
            if not pairs:
                continue
            both = zip(compiled(bench, pairs), results(bench, chunked(bench, pairs)), strict=True)
            tally = Counter((llvm == judge.SAME, ours) for llvm, ours in both if llvm != judge.UNJUDGED)
            different = sum(tally[False, result] for result in RESULTS)
            counts = [different, tally[False, DIFFERS], sum(tally[False, proof] for proof in PROOFS)]
            rows.append((group, name, [*counts, tally.total() - different, *(tally[True, it] for it in RESULTS)]))
    totals = [sum(column) for column in zip(*(counts for _, _, counts in rows), strict=True)]
    header = ["programs", "pass", "LLVM: different", "refuted", "proved", "LLVM: same", "proved for all sizes"]
    lines = [[group, name, *counts] for group, name, counts in [*rows, ("all", "", totals)]]
    table([*header, "for these sizes", "unknown", "refuted"], lines)
    if totals and totals[2]:
        raise Failed("a program that LLVM finds different was proved")


def mutant(text: str, draw: random.Random) -> str:
    """One small change, which keeps the text readable. It may keep the results too."""

    def other_operation(found: re.Match[str]) -> str:
        return draw.choice(next(family for family in OPERATIONS if found[0] in family))

    def nudged(found: re.Match[str]) -> str:
        return str(abs(int(found[0]) + draw.choice((-1, 1))))

    changes: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
        (rf"(?<=arith\.)(?:{'|'.join(name for family in OPERATIONS for name in family)})\b", other_operation),
        (r"(arith\.(?:sub|div|add|mul)[fi]|arith\.cmp[fi] \w+,) (%[\w#]+), (%[\w#]+)", r"\1 \3, \2"),
        (r"(?<=arith\.constant )\d(?=\.\d+e)", lambda found: str((int(found[0]) + 1) % 10)),
        (r"(?:(?<= to )|(?<= = )|(?<=d\d [+-] )|(?<=s\d [+-] ))\d+\b", nudged),
        (r"(affine\.(?:load|store) [^\[\n]*\[[^\]\n]+)\]", lambda found: f"{found[1]} {draw.choice('+-')} 1]"),
        (r"(affine\.(?:load|store) [^\[\n]*\[)([^,\]\n]+), ([^,\]\n]+)\]", r"\1\3, \2]"),
        (r" *(?:affine|memref)\.store .*\n", ""),
        (r"( *(?:affine|memref)\.store .*\n)( *%\w+ = (?:affine|memref)\.load .*\n)", r"\2\1"),
    ]
    pattern, change = draw.choice(changes)
    if not (places := list(re.finditer(pattern, text))):
        return text
    found = draw.choice(places)
    new = found.expand(change) if isinstance(change, str) else change(found)
    return text[: found.start()] + new + text[found.end() :]


def right_pairs(bench: Bench) -> Iterator[judge.Pair]:
    """Programs, each with what a compiler has made of it."""
    seeds = range(bench.first_seed, bench.first_seed + GENERATED)
    text = SEPARATOR.join(output([bench.binary, "samples", "--random", str(seed)]) for seed in seeds)
    sides = (output([PEER, "--split-input-file", "--mlir-print-local-scope"], it) for it in (text, bench.fuse(text)))
    yield from zip(*(side.split(SEPARATOR) for side in sides), strict=True)
    for _, text in bench.files(FOLDERS["traps"]) + bench.files(FOLDERS["symbolic PolyBench"]):
        original = mlir.normalized(text)
        yield from ((original, transformed(original, PASSES[name])) for name in ("tiling", "unrolling"))


def mutants(bench: Bench) -> None:
    require(PEER, "clang-22")
    bases = list(right_pairs(bench))
    bases = [pair for pair, it in zip(bases, results(bench, chunked(bench, bases)), strict=True) if it in PROOFS]
    draw, seen = random.Random(bench.first_seed), {hash(pair) for pair in bases}
    tally: Counter[tuple[str, str]] = Counter()
    proved: list[judge.Pair] = []
    kinds = ("gives other results", "leaves a buffer", "gives the same results")
    while (count := sum(tally[kinds[0], it] for it in RESULTS)) < MUTANTS // (10 if bench.quick else 1):
        progress(f"{count} mutants differ")
        drawn = ((before, mutant(after, draw)) for before, after in draw.choices(bases, k=VERIFIED_TOGETHER))
        if not (pairs := [pair for pair in dict.fromkeys(drawn) if hash(pair) not in seen]):
            raise Failed("these programs have too few mutants")
        seen.update(map(hash, pairs))
        files = chunked(bench, pairs)
        ran = re.findall(r"^@\S+?(?: \(chunk (\d+)\))?: (\w+)", checked([bench.binary, "compare", *files]).stdout, re.M)
        runs = Counter((int(chunk or 0), verdict) for chunk, verdict in ran)
        for chunk, (pair, result) in enumerate(zip(pairs, results(bench, files), strict=True)):
            is_same = runs[chunk, "same"] == pair[0].count("func.func ")
            tally[kinds[0 if runs[chunk, "differs"] else 2 if is_same else 1], result] += 1
            proved += [pair] * (result in PROOFS)
    header = ["in `compare`, the mutant", "mutants", "proved for all sizes", "for these sizes", "unknown", "refuted"]
    counts = {kind: [tally[kind, result] for result in RESULTS] for kind in kinds}
    table(header, [[kind, sum(row), *row] for kind, row in counts.items()])
    llvm = Counter(compiled(bench, proved[: RECOMPILED // (10 if bench.quick else 1)], ["--int", "7"]))
    judged = llvm.total() - llvm[judge.UNJUDGED]
    print(
        f"LLVM compiled {judged} of the proved mutants and ran them at other sizes: {llvm[judge.SAME]} are the same.\n"
    )
    if llvm[judge.SAME] < judged or any(tally[kind, proof] for kind in kinds[:2] for proof in PROOFS):
        raise Failed("a mutant that differs was proved")


def measured(bench: Bench, name: str, before: str, after: str) -> list[object]:
    progress(name)
    files, log = chunked(bench, [(before, after)]), bench.scratch / "peak.txt"
    start = time.perf_counter()
    checked(["time", "--quiet", "--format=%M", "--output", log, bench.binary, "verify", *files])
    seconds, megabytes = time.perf_counter() - start, int(log.read_text()) * 1024 / 1e6
    return [name, after.count("\n"), results(bench, files)[0], duration(seconds), f"{megabytes:.0f} MB"]


def with_last_sum_wrong(text: str) -> str:
    return "arith.subf".join(text.rsplit("arith.addf", 1))


def unrolled(bench: Bench) -> None:
    require(PEER, "time")
    programs = dict(bench.files("corpus/polybench"))
    rows = []
    for name in filter(bench.wants, UNROLLED):
        after = transformed(programs[name], *UNROLLED[name])
        rows.append(measured(bench, name, programs[name], after))
        if name.endswith("3mm"):
            rows.append(measured(bench, f"{name}, with one sum wrong", programs[name], with_last_sum_wrong(after)))
    if bench.wants("const/gemm"):
        huge = re.sub(r"(?<= to )\d+|(?<=x)\d+(?=x)", "100000", programs["const/gemm"])
        tiled = transformed(huge, "affine-loop-tile{tile-size=32}")
        rows.append(measured(bench, "const/gemm at 100,000³, tiled", huge, tiled))
        rows.append(measured(bench, "the same, with its sum wrong", huge, with_last_sum_wrong(tiled)))
    table(["program", "lines", "result", "time", "peak memory"], rows)
