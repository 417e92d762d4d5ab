"""What the commands do, as functions."""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any, Literal, Unpack

from . import _native
from ._files import write_atomically
from ._settings import Options, encoded
from ._sources import Importer, source


class Report:
    """The nests, dependences, candidates and plan of a program. It prints as text, and a notebook shows its page."""

    def __init__(self, analysis: _native.Analysis) -> None:
        self._analysis = analysis

    @property
    def mlir(self) -> str:
        """The text that was analysed."""
        return self._analysis.source

    def text(self, full: bool = False) -> str:
        return self._analysis.text(full)

    def html(self) -> str:
        """One self-contained page."""
        return self._analysis.html()

    def to_dict(self) -> dict[str, Any]:
        """What `analyze --format json` prints."""
        return dict(json.loads(self._analysis.json()))

    def explain(self, source: int, destination: int, *, depth: int | None = None, function: str | None = None) -> str:
        """Why two nests do or do not fuse."""
        return self._analysis.explain((source, destination), depth, function)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a `.ron` session, which every command takes in place of MLIR."""
        self._analysis.save(path)

    def view(self) -> None:
        """Opens the viewer, and returns when it is closed."""
        with tempfile.TemporaryDirectory(prefix="fusescope-") as folder:
            self.save(session := Path(folder, "report.ron"))
            # A window needs a process's main thread, and can be opened only once in it.
            done = subprocess.run(
                [sys.executable, "-m", "fusescope", "view", session], stderr=subprocess.PIPE, text=True
            )
        if done.returncode:
            raise _native.Error(done.stderr.strip().removeprefix("error: "))

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        """In a frame, since the page's styles would reach the whole notebook."""
        page = self.html().replace("&", "&amp;").replace('"', "&quot;")
        return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 48em; border: 0"></iframe>'


def analyze(
    program: Any,
    example_inputs: Any = None,
    *,
    target: Literal["cpu", "gpu"] | None = None,
    importer: Importer = "fusescope",
    **options: Unpack[Options],
) -> Report:
    """Analyses a module or function with its example inputs, a lowered JAX function, MLIR text or a path.

    The inputs are one value, a tuple of arguments, or a mapping of keyword arguments.
    """
    settings = encoded(options, target=target)
    return Report(_native.Analysis(*source(program, example_inputs, importer), settings))


def fuse(
    program: Any,
    example_inputs: Any = None,
    *,
    target: Literal["cpu", "gpu"] | None = None,
    form: Literal["loops", "linalg"] = "loops",
    llvm: Literal[22, 24] | None = None,
    importer: Importer = "fusescope",
    **options: Unpack[Options],
) -> str:
    """The fused program as MLIR, whose results are the same bit for bit."""
    if form not in ("loops", "linalg"):
        raise ValueError("the form must be loops or linalg")
    settings = encoded(options, target=target, linalg=form == "linalg", llvm=llvm and str(llvm))
    text, problems = _native.fuse(*source(program, example_inputs, importer, keeps_data=True), settings)
    for problem in problems:
        warnings.warn(problem, stacklevel=2)
    return text


def emit(
    program: Any,
    example_inputs: Any = None,
    *,
    target: Literal["cuda", "triton", "opencl", "wgsl"],
    output: str | os.PathLike[str] | None = None,
    shape: str | None = None,
    tf32: bool = False,
    importer: Importer = "fusescope",
    **options: Unpack[Options],
) -> dict[str, str | bytes]:
    """The files of one function's kernels by name: the source, the manifest, then any header and constants.

    Only constants are bytes. With `output`, the files are also written into that folder.
    """
    settings = encoded(options)
    files = _native.emit(source(program, example_inputs, importer, keeps_data=True).text, settings, target, shape, tf32)
    if output is not None:
        for name, contents in files:
            write_atomically(Path(output, name), contents)
    return {name: contents if name.endswith(".bin") else contents.decode() for name, contents in files}


def verify(
    first: Any,
    second: Any = None,
    example_inputs: Any = None,
    *,
    seed: int = 0,
    params: dict[str, int] | None = None,
    function: str | None = None,
) -> list[dict[str, Any]]:
    """Compares two programs, the passes of a dump, or a program and its dump, as `verify --format json` does."""
    options: Options = {"params": params or {}} if function is None else {"params": params or {}, "function": function}
    given = [it for it in (first, second) if it is not None]
    inputs = [source(it, example_inputs if callable(it) else None, keeps_data=True) for it in given]
    verdicts: list[dict[str, Any]] = json.loads(_native.verify(inputs, encoded(options), seed))
    # An empty list would pass for a proof.
    if not verdicts:
        raise _native.Error("there is no function to compare")
    return verdicts
