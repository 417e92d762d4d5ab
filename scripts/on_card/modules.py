"""Calls the Triton modules that `emit` writes, on the arrays that `run --save-inputs` writes.

As a program, it takes folders that hold a module and `inputs/`. It writes `outputs/` into each, or `error.txt`.
"""

import importlib
import importlib.util
import json
import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

numpy: Any = importlib.import_module("numpy")
torch: Any = importlib.import_module("torch")

FLOATS = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "f8E4M3FN": torch.float8_e4m3fn,
    "f8E5M2": torch.float8_e5m2,
}
# NumPy lacks these.
STORED_AS = {torch.bfloat16: torch.uint16, torch.float8_e4m3fn: torch.uint8, torch.float8_e5m2: torch.uint8}


def default_device() -> str:
    return "cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda"


def read(path: Path, element: str) -> Any:
    """Only the shape and the bits of the file count."""
    array = numpy.load(path)
    bits = torch.from_numpy(array.view(f"i{array.itemsize}"))
    return bits.view(torch.bool if element == "i1" else FLOATS.get(element, bits.dtype))


def write(path: Path, tensor: Any) -> None:
    path.parent.mkdir(exist_ok=True)
    numpy.save(path, tensor.cpu().contiguous().view(STORED_AS.get(tensor.dtype, tensor.dtype)).numpy())


@dataclass(frozen=True)
class Module:
    manifest: dict[str, Any]
    function: Callable[..., Any]

    @staticmethod
    def load(folder: Path) -> "Module":
        (source,) = folder.glob("*.py")
        specification: Any = importlib.util.spec_from_file_location(source.stem, source)
        module = importlib.util.module_from_spec(specification)
        specification.loader.exec_module(module)
        return Module(json.loads(source.with_suffix(".json").read_text()), getattr(module, source.stem))

    def parameters(self, kind: str) -> dict[int, dict[str, Any]]:
        """The `buffers` or `scalars` that are arguments, by their positions."""
        return {it["argument"]: it for it in self.manifest[kind] if it["kind"] == "argument"}

    def arguments(self, folder: Path, device: str) -> list[Any]:
        given = {
            at: read(folder / f"arg{at}.npy", it["element"]).to(device) for at, it in self.parameters("buffers").items()
        }
        given |= {at: read(folder / f"arg{at}.npy", it["type"]).item() for at, it in self.parameters("scalars").items()}
        return [given.get(position) for position in range(max(given, default=-1) + 1)]

    def outputs(self, arguments: list[Any]) -> dict[str, Any]:
        """Runs it, and names its memrefs and results as `run --outputs` does."""
        returned = self.function(*arguments)
        results = returned if isinstance(returned, tuple) else () if returned is None else (returned,)
        memrefs = {f"arg{at}": arguments[at] for at, it in self.parameters("buffers").items() if it["memref"]}
        return memrefs | {f"result{at}": result for at, result in enumerate(results)}


def main(folders: list[Path]) -> None:
    numpy.seterr(all="ignore")
    for folder in folders:
        try:
            module = Module.load(folder)
            for name, tensor in module.outputs(module.arguments(folder / "inputs", default_device())).items():
                write(folder / "outputs" / f"{name}.npy", tensor)
        except Exception:
            (folder / "error.txt").write_text(traceback.format_exc())


if __name__ == "__main__":
    main([Path(it) for it in sys.argv[1:]])
