"""The `options` of `torch.compile`."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from .._settings import Machine, described, encoded
from .lowering.indices import Unsupported
from .targets import TARGETS, Target

CHOICES = {"contractions": ("fastest", "kernels", "library"), "target": (None, *TARGETS), "exact": (False, True)}


@dataclass(frozen=True)
class BackendOptions:
    contractions: str = "fastest"
    exact: bool = False
    machine: Machine | None = None
    # Triton's interpreter takes CPU tensors.
    target: str | None = None

    @staticmethod
    def of(given: Mapping[str, Any]) -> "BackendOptions":
        names = [field.name for field in dataclasses.fields(BackendOptions)]
        for name, value in given.items():
            if name not in names:
                raise ValueError(f"fusescope has no option {name!r}; it has {', '.join(names)}")
            if name in CHOICES and value not in CHOICES[name]:
                raise ValueError(f"fusescope's option {name!r} is one of {CHOICES[name]}, not {value!r}")
        options = BackendOptions(**given)
        return dataclasses.replace(options, machine=options.machine and described(options.machine))

    def target_for(self, device: Any) -> Target:
        if device.type != "cpu" and (device.type != "cuda" or self.target == "opencl"):
            raise Unsupported(f"no kernel runs on {device.type}")
        return TARGETS[self.target or ("opencl" if device.type == "cpu" else "triton")]

    def hardware(self, device: Any) -> dict[str, Any]:
        """Fails if nothing can run kernels there."""
        own = self.target_for(device).hardware(device)
        return described(self.machine) if self.machine else own

    def settings(self, device: Any, params: Mapping[str, int]) -> str:
        return encoded({"machine": self.hardware(device), "params": params, "exact": self.exact})

    def allows_tf32(self, device: Any) -> bool:
        return bool(device.type == "cuda" and not self.exact and torch.backends.cuda.matmul.fp32_precision == "tf32")
