"""Facts about a program, read from what mlir-opt prints, so that both fusers are counted by one rule."""

import math
import re
from dataclasses import dataclass

from .harness import PEER, ROOT, output

NEST = re.compile(
    r"( *)(?:%\S+ = )?(?:affine\.(?:for|parallel)|scf\.(?:for|parallel|forall)|linalg\.\w+|memref\.copy) "
)
ALLOCATION = re.compile(r"memref\.alloca?\(.*: memref<((?:(?:\d+|\?)x)*)(?:vector<([\dx]+)x)?[a-z]+(\d*)")
# What `tools/equiv` gives a `?`.
UNKNOWN_EXTENT = 128


@dataclass(frozen=True)
class Shape:
    nests: int
    scratch_bytes: int


def normalized(text: str) -> str:
    """One operation a line, indented by depth, with no aliases."""
    return output([PEER, "--allow-unregistered-dialect", "--mlir-print-local-scope"], text)


def shape(normal_text: str) -> Shape:
    """Counts outermost nests, and the bytes of every allocation."""
    nests = 0
    open_nest: int | None = None
    for line in normal_text.splitlines():
        indent = len(line) - len(line.lstrip())
        if open_nest is None or indent <= open_nest:
            open_nest = indent if NEST.match(line) else None
            nests += open_nest is not None
    return Shape(nests, sum(allocated_bytes(*found) for found in ALLOCATION.findall(normal_text)))


def public_nests(normal_text: str) -> int:
    functions = normal_text.split("func.func ")
    return sum(shape(function).nests for function in functions if not function.startswith("private "))


def allocated_bytes(extents: str, lanes: str, bits: str) -> int:
    sizes = [UNKNOWN_EXTENT if size == "?" else int(size) for size in f"{extents}{lanes}".split("x") if size]
    return math.prod(sizes) * math.ceil(int(bits or 64) / 8)


def sample(name: str, sizes: dict[int, int]) -> str:
    """A sample at other sizes. An extent or bound just below a given size moves with it, as a stencil's does."""

    def resized(number: re.Match[str]) -> str:
        old = int(number[0])
        return next((str(new - (size - old)) for size, new in sizes.items() if 0 <= size - old <= 4), number[0])

    extent_or_bound = r"(?<=[<x])\d+(?=x)|(?<= to )\d+"
    return re.sub(extent_or_bound, resized, (ROOT / "samples" / f"{name}.mlir").read_text())
