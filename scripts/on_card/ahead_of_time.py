"""Compiles the kernels of Triton modules for a card that is not there, and prints a line of JSON for each.

Its arguments are a target, `first` or `all` of the configurations, and folders that each hold a module with arrays of
constant sizes.
"""

import hashlib
import importlib
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from .modules import FLOATS, Module, torch

triton: Any = importlib.import_module("triton")
GPUTarget: Any = importlib.import_module("triton.backends.compiler").GPUTarget

TARGETS = {"sm_80": ("cuda", 80, 32), "sm_90": ("cuda", 90, 32), "gfx942": ("hip", "gfx942", 64)}
# The most that a work-group may have. `triton.autotune` passes over a configuration that needs more.
SHARED_BYTES = {"sm_80": 163 << 10, "sm_90": 227 << 10, "gfx942": 64 << 10}
MATRIX_INSTRUCTIONS = ("wgmma", "mma.sync", "v_mfma")


class Driver:
    """With this in place of a real one, Triton specialises a kernel for its arguments as it does on a card."""

    def __init__(self, target: str) -> None:
        self.target = GPUTarget(*TARGETS[target])

    def get_current_target(self) -> Any:
        return self.target

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, _device: int) -> int:
        return 0

    def get_benchmarker(self) -> None:
        return None


def spilled_bytes(assembly: dict[str, Any]) -> int:
    if "amdgcn" in assembly:
        return 4 * sum(map(int, re.findall(r"\.vgpr_spill_count:\s*(\d+)", assembly["amdgcn"])))
    # Spills go to the stack, and so do the tables of libdevice's sine and cosine.
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        Path(file.name).write_bytes(assembly["cubin"])
        usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True)
    return max(map(int, re.findall(r"STACK:(\d+)", usage)))


def placeholder(position: int, buffer: dict[str, Any]) -> Any:
    """It has no memory, but an aligned address of its own."""
    shape, element = buffer["shape"], buffer["element"]
    size = buffer["bytes"] // max(torch.Size(shape).numel(), 1)
    dtype = torch.bool if element == "i1" else FLOATS.get(element) or getattr(torch, f"int{8 * size}")
    start, count = (position << 40) // dtype.itemsize, torch.Size(shape).numel()
    return torch.empty(start + count, dtype=dtype, device="meta")[start:].view(shape)


def main(target: str, which: str, folders: list[Path]) -> None:
    seen: set[bytes] = set()

    def compile_only(tuner: Any, *arguments: Any, grid: Any, warmup: bool, **options: Any) -> None:
        # A model's layers repeat their kernels under other names.
        letters = re.sub(r"#.*|[A-Za-z_]\w*(?<!_ptr)(?=_ptr)|(?<=[A-Za-z_])\d+", "", tuner.fn.src)
        if (digest := hashlib.sha256(letters.encode()).digest()) in seen:
            return
        seen.add(digest)
        for position, configuration in enumerate(tuner.configs[: 1 if which == "first" else None]):
            kernel = tuner.fn.run(*arguments, grid=grid, warmup=True, **options, **configuration.all_kwargs())
            text = kernel.asm.get("amdgcn") or kernel.asm["ptx"]
            line = {
                "folder": folder.name,
                "kernel": kernel.name,
                "configuration": position,
                "fits": kernel.metadata.shared <= SHARED_BYTES[target],
                "spilled_bytes": spilled_bytes(kernel.asm),
                "matrix_instructions": [it for it in MATRIX_INSTRUCTIONS if it in text],
            }
            print(json.dumps(line), flush=True)

    triton.runtime.driver.set_active(Driver(target))
    triton.runtime.autotuner.Autotuner.run = compile_only
    for folder in folders:
        module = Module.load(folder)
        given = {at: placeholder(at, it) for at, it in module.parameters("buffers").items()}
        module.function(*(given.get(at, 2) for at in range(max([*given, *module.parameters("scalars")]) + 1)))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], [Path(it) for it in sys.argv[3:]])
