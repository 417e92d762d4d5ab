"""Run times of the original, of mlir-opt's fusion and of ours, each compiled by clang -O3."""

import re
import statistics
from pathlib import Path

from . import mlir
from .harness import PEER, PEER_FUSION, Bench, duration, output, progress, ratio, require, table

TOOLS = (PEER, "mlir-translate-22", "clang-22")
LOWERING = [
    "--llvm-request-c-wrappers",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-math-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
SAMPLES = {"blur": {37: 4096, 53: 4100}, "harris": {37: 4096, 53: 4100}, "softmax": {48: 4096, 80: 4100}}
C_TYPES = {"i32": "int32_t", "i64": "int64_t", "index": "int64_t", "f32": "float", "f64": "double"}
# PolyBench's constant sizes are all below this.
CONSTANT_EXTENT = 128
# In these, the first argument counts time steps.
TIME_STEPPED = re.compile(r"adi|fdtd|heat|jacobi_2d|seidel")
TIME_STEPS = 4
LONG_ENOUGH_SECONDS = 0.02
LARGEST_SIZE = 3300


def call_header(text: str) -> str:
    """C that calls the last function which is, or else the only one that could be, the kernel."""
    functions = re.findall(r"func\.func @(\w+)\((.*?)\) \{", mlir.normalized(text))
    name, parameters = next((found for found in functions if "kernel" in found[0]), functions[0])
    types: list[str] = []
    arguments: list[str] = []
    buffers: list[str] = []
    for type_ in re.findall(r"%\w+: (memref<[^>]*>|\w+)", parameters):
        if type_.startswith("memref"):
            *extents, element = type_.removeprefix("memref<").removesuffix(">").split("x")
            sizes = ", ".join([*extents, "0"]).replace("?", "n")
            arguments.append(f"&buffers[{len(buffers)}].memref")
            buffers.append(
                f"add_buffer('{element[0]}', {int(element[1:]) // 8}, {len(extents)}, (int64_t[]){{{sizes}}});"
            )
        elif type_.startswith("f"):
            arguments.append("1.25")
        else:
            arguments.append(str(TIME_STEPS) if not types and TIME_STEPPED.search(name) else "n")
        types.append(C_TYPES.get(type_, "Memref *"))
    return (
        f"void _mlir_ciface_{name}({', '.join(types)});\n"
        f"static void prepare(int64_t n) {{ {' '.join(buffers)} }}\n"
        f"static void call(int64_t n) {{ _mlir_ciface_{name}({', '.join(arguments)}); }}\n"
    )


def compiled(bench: Bench, name: str, text: str) -> list[Path]:
    """The original, mlir-opt's and ours. Equal programs share one executable."""
    folder = bench.write(f"native/{name}/call.h", call_header(text)).parent
    programs: dict[str, Path] = {}
    variants = {"original": text, "peer": output(PEER_FUSION, text), "ours": bench.fuse(text)}
    normal = {variant: mlir.normalized(source) for variant, source in variants.items()}
    for variant, source in normal.items():
        if source not in programs:
            programs[source] = bench.write(f"native/{name}/{variant}.mlir", source).with_suffix("")
            ir = output(["mlir-translate-22", "--mlir-to-llvmir"], output([PEER, *LOWERING], source))
            driver = Path(__file__).with_name("driver.c")
            # Where a loop happens to lie would otherwise change its time by more than fusion does.
            flags = ["-O3", "-falign-loops=64", "-w", "-lm"]
            output(["clang-22", "-I", folder, driver, "-x", "ir", "-", *flags, "-o", programs[source]], ir)
    return [programs[source] for source in normal.values()]


def seconds(program: Path, size: int) -> float:
    return float(output([program, str(size)]))


def least_seconds(bench: Bench, programs: list[Path], size: int) -> list[float]:
    rounds = [{program: seconds(program, size) for program in set(programs)} for _ in range(bench.runs)]
    return [min(times[program] for times in rounds) for program in programs]


def samples(bench: Bench) -> None:
    require(*TOOLS)
    rows = []
    for name in filter(bench.wants, SAMPLES):
        sizes = SAMPLES[name]
        progress(f"compiled {name}")
        original, peer, ours = least_seconds(bench, compiled(bench, name, mlir.sample(name, sizes)), 0)
        size = "×".join(map(str, sizes.values()))
        rows.append([name, size, *map(duration, (original, peer, ours)), ratio(original, ours), ratio(peer, ours)])
    table(["sample", "size", "original", "mlir-opt", "fusescope", "gain over original", "gain over mlir-opt"], rows)


def large_size(original: Path) -> int:
    """Grows the size until one call takes long enough. No power of two, where rows would collide in the cache."""
    size = 51
    while size * 2 < LARGEST_SIZE and seconds(original, size) < LONG_ENOUGH_SECONDS:
        size *= 2
    return size


def polybench(bench: Bench) -> None:
    require(*TOOLS)
    rows, shares = [], []
    files = bench.files("corpus/polybench")
    for name, text in files:
        if bench.fuse(text) == text:
            continue
        progress(f"compiled {name}")
        programs = compiled(bench, name, text)
        if programs[0] == programs[2]:
            continue
        constant = name.startswith("const/")
        size = CONSTANT_EXTENT if constant else large_size(programs[0])
        original, peer, ours = least_seconds(bench, programs, size)
        shares.append(ours / original)
        rows.append(
            [name, "its own" if constant else size, *map(duration, (original, peer, ours)), ratio(ours, original)]
        )
    table(["kernel", "size", "original", "mlir-opt", "fusescope", "time against original"], rows)
    print(f"The other {len(files) - len(rows)} files are left as they are.", end=" ")
    print(f"Geometric mean {statistics.geometric_mean(shares or [1]):.2f}×, worst {max(shares, default=1):.2f}×.\n")
