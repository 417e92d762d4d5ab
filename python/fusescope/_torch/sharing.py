"""Finds the OpenCL kernels that differ only in their names, as those of equal layers do. Each is compiled once."""

import re
from typing import Any

START = re.compile(r"^(?=__kernel )", re.MULTILINE)
COMMENT = re.compile(r" *//.*")
WORD = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
DECLARED = re.compile(r"\b(?:bool|u?(?:char|short|int|long)|float|double)\d* (?:\*restrict |\*)?(\w+)")


def outline(kernel: str) -> tuple[str, list[int]]:
    """Its text with numbers for its own names, and the number of each parameter."""
    attributes, _, rest = kernel.partition("\nvoid ")
    parameters, _, body = rest.partition("(")[2].partition(") {\n")
    declarations = [it.strip().rpartition(" ") for it in parameters.split(",") if it.strip()]
    own = {*DECLARED.findall(body), *(name.lstrip("*") for _, _, name in declarations)}
    numbers: dict[str, int] = {}

    def numbered(text: str) -> str:
        return WORD.sub(lambda it: f"${numbers.setdefault(it[0], len(numbers))}" if it[0] in own else it[0], text)

    lines = [attributes, numbered(body.rstrip()), *sorted(numbered("".join(it)) for it in declarations)]
    return "\n".join(lines), [numbers[name.lstrip("*")] for _, _, name in declarations]


def share(source: str, manifest: dict[str, Any]) -> tuple[str, list[str]]:
    """The source without repeats, and the function of each kernel. The manifest's arguments are reordered to fit."""
    prelude, *texts = START.split(COMMENT.sub("", source))
    first: dict[str, tuple[str, list[int]]] = {}
    kept, functions = [prelude], []
    for kernel, text in zip(manifest["kernels"], texts, strict=True):
        key, numbers = outline(text)
        function, order = first.setdefault(key, (kernel["name"], numbers))
        kept += [text] if function == kernel["name"] else []
        functions.append(function)
        arguments = dict(zip(numbers, kernel["buffers"] + kernel["scalars"], strict=True))
        ordered, count = [arguments[number] for number in order], len(kernel["buffers"])
        kernel["buffers"], kernel["scalars"] = ordered[:count], ordered[count:]
    return "".join(kept), functions
