"""Whole-process `fuse` on long generated pipelines."""

import random
from collections.abc import Callable, Iterator

from . import mlir
from .harness import PEER, PEER_FUSION, Bench, Command, duration, progress, ratio, require, table

SIZES = (200, 2000)
SIDE = 256
TYPE = f"memref<{SIDE}x{SIDE}xf32>"

# A buffer, and the offsets from the row and the column that are written.
Read = tuple[str, int, int]


def nest(written: str, reads: list[Read], border: int) -> Iterator[str]:
    yield f"  affine.for %i = {border} to {SIDE - border} {{"
    yield f"    affine.for %j = {border} to {SIDE - border} {{"
    total = "%half"
    for k, (buffer, down, right) in enumerate(reads):
        yield f"      %v{k} = affine.load {buffer}[%i + {down}, %j + {right}] : {TYPE}"
        yield f"      %s{k} = arith.{'addf' if k else 'mulf'} {total}, %v{k} : f32"
        total = f"%s{k}"
    yield f"      affine.store {total}, {written}[%i, %j] : {TYPE}"
    yield "    }\n  }"


def pipeline(stages: list[list[Read]], border: int = 0) -> str:
    """Stage k writes %t{k}, and the last one writes %out."""
    temporaries = [f"%t{k}" for k in range(len(stages) - 1)]
    lines = [f"func.func @pipeline(%in: {TYPE}, %out: {TYPE}) {{", "  %half = arith.constant 0.5 : f32"]
    lines += [f"  {name} = memref.alloc() : {TYPE}" for name in temporaries]
    for written, reads in zip([*temporaries, "%out"], stages, strict=True):
        lines += nest(written, reads, border)
    lines += [f"  memref.dealloc {name} : {TYPE}" for name in temporaries]
    return "\n".join([*lines, "  return", "}", ""])


def before(stage: int) -> str:
    return f"%t{stage - 1}" if stage > 0 else "%in"


def chain(count: int) -> str:
    return pipeline([[(before(k), 0, 0)] for k in range(count)])


def dag(count: int) -> str:
    """Each stage reads the one before it, and one of the eight before that."""
    draw = random.Random(1)
    return pipeline([[(before(k), 0, 0), (before(k - draw.randint(1, 8)), 0, 0)] for k in range(count)])


def stencils(count: int) -> str:
    """Five-point stencils over the interior."""
    cross = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]
    return pipeline([[(before(k), *offset) for offset in cross] for k in range(count)], border=1)


PIPELINES: dict[str, Callable[[int], str]] = {"chain": chain, "dag": dag, "stencils": stencils}


def section(bench: Bench) -> None:
    require(PEER)
    rows = []
    for name, generate in PIPELINES.items():
        smallest = None
        for count in SIZES[:1] if bench.quick else SIZES:
            if not bench.wants(f"{name}-{count}"):
                continue
            progress(f"{name} of {count} nests")
            path = bench.write(f"{name}-{count}.mlir", generate(count))
            results = [path.with_suffix(".ours"), path.with_suffix(".peer")]
            ours: Command = [bench.binary, "fuse", path, "-o", results[0]]
            peer: Command = [*PEER_FUSION, path, "-o", results[1]]
            our_time, peer_time = bench.seconds(ours, peer)
            growth = ratio(our_time, smallest) if smallest else ""
            smallest = smallest or our_time
            times = [duration(our_time), duration(peer_time), ratio(our_time, peer_time), growth]
            groups = [mlir.shape(mlir.normalized(result.read_text())).nests for result in results]
            rows.append([name, count, *times, f"{bench.megabytes(ours):.0f} MB", *groups])
    header = ["pipeline", "nests", "fusescope", "mlir-opt", "against mlir-opt", f"against {SIZES[0]} nests"]
    table([*header, "peak memory", "nests left", "left by mlir-opt"], rows)
