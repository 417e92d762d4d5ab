"""Where kernels run: OpenCL on the processor's own memory, and Triton on a card."""

import functools
import hashlib
import json
import linecache
import os
import sys
import threading
import types
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch

from .. import _native
from .._extras import require
from .._settings import described
from .sharing import share

# A tensor's shape, strides and type.
Blank: TypeAlias = tuple[tuple[int, ...], tuple[int, ...], Any]
# It takes the inputs, the results to make, and the sizes.
Launch: TypeAlias = Callable[[Sequence[Any], Sequence[Blank], Sequence[int]], list[Any]]
# For each argument of a function, its extents. One below 0 is the size at the position `~extent`.
Shapes: TypeAlias = Sequence[Sequence[int]]

CPU = torch.device("cpu")
CARDS = ("h100", "a100", "rtx4090", "mi300x")


class Declined(Exception):
    """This call is not for the kernels."""


_opening = threading.Lock()


@functools.cache
def opened() -> tuple[_native.Processor, int]:
    # PoCL reads these as it starts. Its threads would take every core, or inherit the one that OpenMP binds this to.
    wanted = {name: str(torch.get_num_threads()) for name in ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT")}
    if os.environ.get("OMP_PROC_BIND", "false").lower() != "false":
        wanted["POCL_AFFINITY"] = "1"
    added = {name: value for name, value in wanted.items() if name not in os.environ}
    os.environ.update(added)
    try:
        return _native.Processor(), os.getpid()
    finally:
        for name in added.keys() - {"POCL_AFFINITY"}:
            del os.environ[name]


def processor() -> _native.Processor:
    with _opening:
        device, owner = opened()
    if owner != os.getpid():
        raise Declined("a forked process lacks the threads of its OpenCL driver")
    return device


def extent(entry: int, sizes: Sequence[int]) -> int:
    return entry if entry >= 0 else sizes[~entry]


class OpenCl:
    backend = "opencl"

    def hardware(self, device: Any) -> dict[str, Any]:
        return dict(json.loads(processor().hardware()))

    def prepare(self, source: str, manifest: dict[str, Any]) -> dict[str, Any]:
        if any(it["kind"] == "constant" or (it["kind"] == "argument" and it["written"]) for it in manifest["buffers"]):
            raise _native.Error("its kernels need constants, or write their inputs")
        results = [it["buffer"] for it in manifest["results"]]
        if sorted(results) != sorted(it["name"] for it in manifest["buffers"] if it["kind"] == "result"):
            raise _native.Error("its results share their memory")
        source, functions = share(source, manifest)
        return {"source": source, "manifest": manifest, "functions": functions}

    def load(self, kernels: dict[str, Any], shapes: Shapes, device: Any) -> Launch:
        manifest, run, owner = kernels["manifest"], processor().run, os.getpid()
        loaded = processor().load(json.dumps(manifest), kernels["source"], kernels["functions"])
        results = {it["buffer"]: len(shapes) + at for at, it in enumerate(manifest["results"])}
        owned = [it for it in manifest["buffers"] if it["kind"] != "temporary"]
        places = [it["argument"] if it["kind"] == "argument" else results[it["name"]] for it in owned]
        scalars = [
            shapes[it["argument"]][it["dimension"]] if it["kind"] == "extent" else ~(it["argument"] - len(shapes))
            for it in manifest["scalars"]
            if it["kind"] != "step"
        ]

        def launch(inputs: Sequence[Any], blanks: Sequence[Blank], sizes: Sequence[int]) -> list[Any]:
            if os.getpid() != owner:
                processor()
            made = [torch.empty_strided(shape, strides, dtype=dtype, device=CPU) for shape, strides, dtype in blanks]
            tensors = (*inputs, *made)
            run(loaded, [tensors[at].data_ptr() for at in places], [extent(it, sizes) for it in scalars])
            return made

        return launch


class Triton:
    backend = "triton"

    def hardware(self, device: Any) -> dict[str, Any]:
        """A card that has no description is taken for the middle one."""
        require("triton", "triton")
        name = torch.cuda.get_device_name(device).lower().replace(" ", "") if device.type == "cuda" else ""
        return described(next((it for it in CARDS if it in name.replace("h200", "h100")), "a100"))

    def prepare(self, source: str, manifest: dict[str, Any]) -> dict[str, Any]:
        return {"source": source, "manifest": manifest}

    def load(self, kernels: dict[str, Any], shapes: Shapes, device: Any) -> Launch:
        manifest = kernels["manifest"]
        function = getattr(imported(kernels["source"]), manifest["source"].removesuffix(".py"))
        taken = max(
            (it["argument"] + 1 for it in manifest["buffers"] + manifest["scalars"] if "argument" in it), default=0
        )
        fault: list[str] = []

        def as_array(tensor: Any, shape: Sequence[int]) -> Any:
            strides = torch._prims_common.make_contiguous_strides_for(shape)
            array = tensor.detach().as_strided(shape, strides)
            return array.view(torch.int8) if array.dtype == torch.uint8 else array

        def launch(inputs: Sequence[Any], blanks: Sequence[Blank], sizes: Sequence[int]) -> list[Any]:
            if fault:
                raise Declined(fault[0])
            arrays = [
                as_array(it, [extent(entry, sizes) for entry in shape])
                for it, shape in zip(inputs, shapes, strict=True)
            ]
            try:
                with torch.cuda.device(device if device.type == "cuda" else -1):
                    made = function(*[*arrays, *sizes][:taken])
            except Exception as error:
                # Triton compiles in a kernel's first call, and would fail as slowly in each.
                fault.extend([] if isinstance(error, torch.OutOfMemoryError) else [f"Triton failed: {error}"])
                raise
            pairs = zip(made if isinstance(made, tuple) else (made,), blanks, strict=True)
            return [
                torch.empty(0, dtype=dtype, device=device).set_(it.untyped_storage(), 0, shape, strides)
                for it, (shape, strides, dtype) in pairs
            ]

        return launch


def imported(source: str) -> types.ModuleType:
    """Triton reads a kernel's text back through `inspect`, which finds it in the cache of lines."""
    module = types.ModuleType(f"fusescope_kernels_{hashlib.sha256(source.encode()).hexdigest()[:24]}")
    module.__file__ = f"{module.__name__}.py"
    linecache.cache[module.__file__] = len(source), None, source.splitlines(keepends=True), module.__file__
    sys.modules[module.__name__] = module
    exec(compile(source, module.__file__, "exec"), module.__dict__)
    return module


Target: TypeAlias = OpenCl | Triton
TARGETS: dict[str, Target] = {"opencl": OpenCl(), "triton": Triton()}
