"""The keyword arguments of an analysis, and their form for the native module."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict

from . import _native

# A name, or what `fusescope devices --measure` writes: as a file, or parsed.
Machine: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]


class Options(TypedDict, total=False):
    """Each is the flag of the same name."""

    machine: Machine
    params: Mapping[str, int | float]
    function: str
    chunk: int
    may_alias: bool
    assume_pure: Sequence[str]
    pin: Sequence[tuple[int, int]]
    forbid: Sequence[tuple[int, int]]
    solver: Literal["fast", "isl"]
    budget: int
    exact: bool


def described(machine: Machine) -> dict[str, Any]:
    if isinstance(machine, Mapping):
        return dict(machine)
    is_name = isinstance(machine, str) and not os.path.isfile(machine)
    return dict(json.loads(_native.hardware(str(machine)) if is_name else Path(machine).read_text()))


def encoded(given: Options, **others: Any) -> str:
    options: dict[str, Any] = dict(given)
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(
            f"there is no option {min(unknown)!r}; there are {', '.join(sorted(Options.__optional_keys__))}"
        )
    if machine := given.get("machine"):
        hardware = described(machine)
        options["machine"] = (
            hardware["name"] if str(machine).lower() == hardware.get("name") else {"measured": hardware}
        )
    options["params"] = {name: str(value) for name, value in given.get("params", {}).items()}
    options["decisions"] = [
        {"source": {"Id": source}, "destination": {"Id": destination}, "choice": choice.title()}
        for choice in ("pin", "forbid")
        for source, destination in options.pop(choice, ())
    ]
    return json.dumps({"exact": options.pop("exact", False), "options": options, **others})
