"""Asks `tools/equiv`, which compiles with LLVM, whether programs compute the same."""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

SAME = "same"
UNJUDGED = "cannot be judged"

# An original and another program, both normalized.
Pair = tuple[str, str]


def verdicts(equiv: Path, pairs: Sequence[Pair], flags: Sequence[str] = ()) -> list[str]:
    """Compiling costs most, so the pairs go in one module, which is halved where one of them spoils it."""
    if not pairs:
        return []
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, "original.mlir"), Path(folder, "other.mlir")]
        for side, path in enumerate(paths):
            path.write_text("\n".join(renamed(pair[side], k) for k, pair in enumerate(pairs)))
        done = subprocess.run([equiv, *paths, *flags], capture_output=True, text=True)
    if not done.stdout:
        if len(pairs) == 1:
            return [UNJUDGED]
        half = len(pairs) // 2
        return verdicts(equiv, pairs[:half], flags) + verdicts(equiv, pairs[half:], flags)
    found: dict[int, str] = {}
    for number, verdict in re.findall(r"^@p(\d+)_.*: (.*)$", done.stdout, re.MULTILINE):
        if found.get(int(number), SAME) == SAME:
            found[int(number)] = verdict
    return [found.get(k, UNJUDGED) for k in range(len(pairs))]


def renamed(module: str, number: int) -> str:
    """The module's body, with symbols that no other program of the batch has."""
    body = module.strip().split("\n", 1)[1].rsplit("}", 1)[0]
    return re.sub(r"@(?=\w)", f"@p{number}_", body)
