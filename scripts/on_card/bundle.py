"""The command line of scripts/card."""

import argparse
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import torch_peer
from benchmarks.harness import ROOT, Command, Failed, Skipped, output, progress, with_build_tools

NAME = "fusescope-card"
MOST_BYTES = 50_000_000
GENERATED = 24
# The bundle's Python must not import a namesake from the folder that it is started in.
START = """#!/bin/sh
here=$(cd "$(dirname "$0")" && pwd)
PYTHONPATH="$here${PYTHONPATH:+:$PYTHONPATH}" exec "${PYTHON:-python3}" -P -m on_card.main "$@"
"""


def programs(binary: Path, shared: Path) -> dict[str, str]:
    folders = [ROOT / "samples", ROOT / "codegen/tests/programs", shared / "corpus/polybench/symbolic"]
    texts = {f"{it.name}-{path.stem}": path.read_text() for it in folders for path in sorted(it.glob("*.mlir"))}
    return texts | {f"generated-{seed}": output([binary, "samples", f"--random={seed}"]) for seed in range(GENERATED)}


def add_program(binary: Path, folder: Path, text: str) -> None:
    """Its first function, with seeded inputs, and outputs that have been checked against the interpreter."""
    folder.mkdir(parents=True)
    source = folder / "main.mlir"
    source.write_text(text)
    function = json.loads(output([binary, "analyze", source, "--format=json"]))["functions"][0]["name"]
    (folder / "function.txt").write_text(function)
    arrays: Command = ["--save-inputs", folder / "inputs", "--outputs", folder / "expected"]
    try:
        output([binary, "run", source, "--func", function, "--target=opencl", "--machine=cpu", "--exact", *arrays])
    except Failed as reason:
        raise Failed(f"{folder.name}: {reason}") from reason


def fill(stage: Path, binary: Path, shared: Path) -> None:
    shutil.copy(binary, stage / "fusescope")
    shutil.copytree(ROOT / "scripts/on_card", stage / "on_card", ignore=shutil.ignore_patterns("__pycache__"))
    (stage / "benchmarks").mkdir()
    for name in ("__init__.py", "harness.py"):
        shutil.copy(ROOT / "scripts/benchmarks" / name, stage / "benchmarks")
    shutil.copy(shared / "workloads/pytorch.py", stage)
    (stage / "run").write_text(START)
    (stage / "run").chmod(0o755)
    progress("exporting the workloads")
    subprocess.run([torch_peer.python(), "-B", "-m", "on_card.export", "workloads"], cwd=stage, check=True)
    progress("computing what the programs should give")
    with ThreadPoolExecutor(2) as pool:
        texts = programs(binary, shared)
        list(pool.map(lambda name: add_program(binary, stage / "programs" / name, texts[name]), texts))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/card", description=f"Builds {NAME}.tar.gz, to run on a card.")
    add = parser.add_argument
    add("--binary", type=Path, help="the fusescope to put in it (a release build of this checkout)")
    add(
        "--shared", type=Path, default=ROOT.parent / "shared", help="the folder with corpus/ and workloads/ (../shared)"
    )
    add("-o", "--output", type=Path, default=ROOT / "dist", metavar="DIR", help="where to write it (dist)")
    arguments = parser.parse_args()
    archive = arguments.output / f"{NAME}.tar.gz"
    try:
        if not (arguments.shared / "workloads/pytorch.py").exists():
            raise Failed(f"{arguments.shared} has no workloads/pytorch.py; see --shared")
        build = 'build_release --no-default-features; echo "$target/release/fusescope"'
        binary = (arguments.binary or Path(with_build_tools(build).strip())).resolve()
        arguments.output.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=arguments.output) as temporary:
            stage, draft = Path(temporary, NAME).resolve(), Path(temporary, archive.name)
            stage.mkdir()
            fill(stage, binary, arguments.shared)
            with tarfile.open(draft, "w:gz") as tar:
                tar.add(stage, NAME)
            if (size := draft.stat().st_size) > MOST_BYTES:
                raise Failed(f"the bundle has {size / 1e6:.0f} MB, and may have {MOST_BYTES / 1e6:.0f}")
            draft.replace(archive)
    except (Failed, Skipped, OSError, subprocess.CalledProcessError) as reason:
        print(f"error: {reason}", file=sys.stderr)
        return 1
    print(f"{archive} ({size / 1e6:.1f} MB). Unpack it on a machine with a card, and start {NAME}/run.")
    return 0
