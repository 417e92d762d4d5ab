"""Atomic files, and the cache that is made of them."""

import contextlib
import functools
import hashlib
import json
import os
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import _native


def write_atomically(path: Path, contents: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(8)}")
    try:
        draft.write_bytes(contents)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@functools.cache
def version() -> str:
    """Tells apart even two builds with one version number."""
    native, digest = os.stat(_native.__file__), hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return f"{_native.VERSION} {native.st_size} {native.st_mtime_ns} {digest.hexdigest()}"


class Entry:
    """A place in the cache for some JSON. Processes that race write the same, and a damaged file counts as none."""

    def __init__(self, kind: str, key: object) -> None:
        usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "fusescope")
        name = hashlib.sha256(repr((version(), key)).encode()).hexdigest()
        self.path = Path(os.environ.get("FUSESCOPE_CACHE") or usual, kind, f"{name}")

    def read(self) -> Any:
        with contextlib.suppress(OSError):
            digest, _, contents = self.path.read_bytes().partition(b"\n")
            if digest == checksum(contents):
                return json.loads(contents)
        return None

    def write(self, value: object) -> None:
        contents = json.dumps(value).encode()
        # Without a cache, the next process only compiles again.
        with contextlib.suppress(OSError):
            write_atomically(self.path, checksum(contents) + b"\n" + contents)

    def get(self, make: Callable[[], Any]) -> Any:
        if (value := self.read()) is None:
            self.write(value := make())
        return value


def checksum(contents: bytes) -> bytes:
    return hashlib.sha256(contents).hexdigest().encode()
