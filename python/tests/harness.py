"""Holds the backend against eager mode."""

import os
import subprocess
import sys
import textwrap
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

import fusescope
from fusescope import Compilation

ROOT = Path(__file__).resolve().parents[2]
# The choice between kernel and library depends on the machine, and tests must not.
IN_KERNELS = {"contractions": "kernels"}


def compiled(function: Callable[..., Any], dynamic: bool | None = False, **options: Any) -> Any:
    return torch.compile(function, backend="fusescope", dynamic=dynamic, options=IN_KERNELS | options)


def last() -> Compilation:
    compilation = fusescope.last_compilation()
    assert compilation
    return compilation


def left_to_pytorch() -> dict[str, str]:
    return {it["operation"]: it["reason"] for it in last()["fallbacks"] + last()["library"]}


def start_python(code: str, **environment: str) -> subprocess.Popen[str]:
    command = [sys.executable, "-c", textwrap.dedent(code)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=os.environ | environment, stdout=pipe, stderr=pipe, text=True)


def output_of(process: subprocess.Popen[str]) -> str:
    output, errors = process.communicate(timeout=900)
    assert process.returncode == 0, errors
    return output.strip()


class Case(unittest.TestCase):
    def setUp(self) -> None:
        torch._dynamo.reset()
        torch.manual_seed(0)

    def assert_same(self, got: Any, expected: Any, tolerance: float | None = 1e-4) -> None:
        """Without a tolerance, PyTorch's own for each type."""
        pairs = zip(tree_leaves(got), tree_leaves(expected), strict=True)
        for position, pair in enumerate(pairs):
            limit = tolerance if isinstance(pair[1], torch.Tensor) and pair[1].is_floating_point() else None
            torch.testing.assert_close(
                *pair, rtol=limit, atol=limit, equal_nan=True, msg=f"result {position}: {{}}".format
            )

    def check(self, function: Callable[..., Any], *inputs: Any, tolerance: float | None = 1e-4, **options: Any) -> Any:
        """It gives eager mode's results, and all of it runs in kernels."""
        got = compiled(function, **options)(*inputs)
        self.assert_same(got, function(*inputs), tolerance)
        self.assertEqual(left_to_pytorch(), {})
        self.assertGreater(last()["kernels"], 0)
        return got
