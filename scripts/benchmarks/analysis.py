"""How long `analyze` takes on real models, and that sizes do not matter to it."""

from . import mlir
from .harness import PEER, Bench, Command, duration, ratio, require, table

MODELS = ("linalg/resnet50", "mixed/deepseek-r1-decode")
SAMPLE_SIZES = {
    "pointwise": [4096],
    "blur": [37, 53],
    "harris": [37, 53],
    "jacobi": [37, 53],
    "softmax": [48, 80],
    "layer_norm": [48, 80],
    "matmul_bias_relu": [24, 40, 56],
}
FACTOR = 10**6
COPIES = 50


def models(bench: Bench) -> None:
    require(PEER)
    rows = []
    for model in filter(bench.wants, MODELS):
        path = bench.shared(f"corpus/models/{model}.mlir")
        analyze: Command = [bench.binary, "analyze", path, "--format", "json"]
        # The lightest command that parses and lowers the whole file.
        read: Command = [bench.binary, "remarks", "maps", path]
        peer: Command = [PEER, "--allow-unregistered-dialect", path]
        times = bench.seconds(read, peer, analyze, [bench.binary, "fuse", path])
        rows.append([path.stem, *map(duration, times), f"{bench.megabytes(analyze):.0f} MB"])
    table(["model", "read", "read by mlir-opt", "`analyze`", "`fuse`", "peak memory of `analyze`"], rows)


def sizes(bench: Bench) -> None:
    rows = []
    for name in filter(bench.wants, SAMPLE_SIZES):
        extents = SAMPLE_SIZES[name]
        commands: list[Command] = []
        for factor in (1, FACTOR):
            text = mlir.sample(name, {extent: extent * factor for extent in extents})
            # Many copies, or starting the process would be most of the time.
            paths = [bench.write(f"sizes/{name}-{factor}/{copy}.mlir", text) for copy in range(COPIES)]
            commands.append([bench.binary, "analyze", "--jobs", "1", "--format", "json", *paths])
        small, large = bench.seconds(*commands)
        rows.append([name, duration(small / COPIES), duration(large / COPIES), ratio(large, small)])
    table(["sample", "as it is", "each size × 10⁶", "ratio"], rows)
