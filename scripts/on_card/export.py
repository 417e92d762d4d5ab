"""Writes the MLIR of every case into a folder. Only this needs torch-mlir, and it runs when the bundle is built."""

import importlib
import sys
from pathlib import Path
from typing import Any

from .cases import MODES
from .workloads import originals, split, workload

fx: Any = importlib.import_module("torch_mlir.fx")


def main(root: Path) -> None:
    for mode in MODES.values():
        for case in mode.cases():
            name, dtype = split(case)
            function, inputs = workload(name, mode)
            # Memory that is never touched costs nothing.
            tensors = [it.empty(dtype, "cpu") for it in inputs]
            program = fx.export_and_import(originals.Function(function), *tensors, output_type="linalg-on-tensors")
            path = root / mode.name / f"{case}.mlir"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(str(program))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
