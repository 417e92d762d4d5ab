"""export.py DIR [FILE...]: writes each case as DIR/NAME/{main.mlir, generic.mlir, inputs/, expected/}.

The expected results are those of `jax.jit`. Given files of StableHLO, it writes those instead, with seeded inputs and
the results that the compiler behind `jax.jit` gives.
"""

import sys
from pathlib import Path

import jax
import jax.extend
import numpy as np
import operations
import programs
from data import floats, integers
from jax.interpreters import mlir
from jaxlib.mlir import ir


def write(folder, module, arguments, results):
    for part, prefix, arrays in [("inputs", "arg", arguments), ("expected", "result", results)]:
        (folder / part).mkdir(parents=True, exist_ok=True)
        for position, array in enumerate(np.array(array, order="C") for array in jax.tree.leaves(arrays)):
            is_foreign = array.dtype.isbuiltin == 2
            np.save(
                folder / part / f"{prefix}{position}.npy", array.view(f"u{array.itemsize}") if is_foreign else array
            )
    (folder / "main.mlir").write_text(module.operation.get_asm())
    (folder / "generic.mlir").write_text(module.operation.get_asm(print_generic_op_form=True))


def write_function(folder, function, arguments):
    compiled = jax.jit(function, keep_unused=True)
    write(folder, compiled.lower(*arguments).compiler_ir(), arguments, compiled(*arguments))


def write_symbolic(folder, function, shapes, arguments):
    exported = jax.export.export(jax.jit(function))(*jax.export.symbolic_args_specs(arguments, shapes))
    module = ir.Module.parse(exported.mlir_module(), mlir.make_ir_context())
    write(folder, module, arguments, jax.jit(function)(*arguments))


def write_text(folder, text):
    def seeded(seed, tensor):
        dtype = {"f32": np.float32, "i32": np.int32, "ui32": np.uint32}[str(tensor.element_type)]
        return floats(*tensor.shape, seed=seed) if dtype == np.float32 else integers(0, 100, *tensor.shape, dtype=dtype)

    module, backend = ir.Module.parse(text, mlir.make_ir_context()), jax.extend.backend.get_backend()
    arguments = [seeded(seed, tensor) for seed, tensor in enumerate(module.body.operations[0].type.inputs)]
    compiled = backend.compile_and_load(text, backend.devices())
    write(folder, module, arguments, compiled.execute([jax.device_put(argument) for argument in arguments]))


def write_cases(root):
    for name, (function, arguments) in programs.CASES.items():
        write_function(root / name, function, arguments)
    for name, parts in programs.SYMBOLIC.items():
        write_symbolic(root / name, *parts)
    with jax.enable_x64(True):
        for name, (function, arguments) in operations.CASES.items():
            write_function(root / name, function, arguments)
    for number, text in enumerate(Path(__file__).with_name("written.mlir").read_text().split("// -----")):
        write_text(root / f"written_{number}", text)


if __name__ == "__main__":
    root, *files = map(Path, sys.argv[1:])
    for file in files:
        write_text(root / file.stem, file.read_text())
    if not files:
        write_cases(root)
