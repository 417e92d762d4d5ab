"""How the time and the memory of each command grow with the size of its input."""

import subprocess
from collections.abc import Callable

from . import pipelines, shapes
from .harness import Bench, Command, duration, progress, table

SHAPES: list[tuple[Callable[[int], str], int, int]] = [
    *((generate, 200, 2000) for generate in pipelines.PIPELINES.values()),
    (shapes.onebuf, 100, 1000),
    (shapes.concat, 100, 1000),
    (shapes.rnn, 50, 500),
    (shapes.fanin, 200, 2000),
    (shapes.fanout, 200, 2000),
    (shapes.unrolled, 340, 3400),
    (shapes.unrolled_acc, 100, 1000),
    (shapes.adam, 300, 3000),
    (shapes.calls, 20, 200),
    (shapes.manycalls, 100, 1000),
    (shapes.calltree, 10, 20),
    (shapes.tiled, 2, 4),
]
COMMANDS = {"analyze": [], "explain": ["0", "1"], "fuse": [], "emit": ["--target", "cuda"]}
# These two are about one function.
CHOOSING = ("explain", "emit")
PATIENCE_SECONDS = 10


def measured(bench: Bench, command: Command) -> str:
    """Its time and its peak memory, or why it has none."""
    try:
        done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        return f"over {PATIENCE_SECONDS} s"
    if done.returncode:
        return "refused" if done.returncode > 0 else "aborted"
    return f"{duration(bench.seconds(command)[0])}, {bench.megabytes(command):.0f} MB"


def section(bench: Bench) -> None:
    rows = []
    for generate, small, large in SHAPES:
        name = generate.__name__
        for size in [small] if bench.quick else [small, large]:
            if not bench.wants(f"{name}-{size}"):
                continue
            progress(f"{name} of size {size}")
            text = generate(size)
            path, cells = bench.write(f"{name}-{size}.mlir", text), []
            for verb, flags in COMMANDS.items():
                choice = ["--func", "main"] if verb in CHOOSING and text.count("func.func") > 1 else []
                cells.append(measured(bench, [bench.binary, verb, path, *flags, *choice]))
            rows.append([name, size, *cells])
    table(["shape", "size", *(f"`{verb}`" for verb in COMMANDS)], rows)
