"""Loop-fusion reports, fused programs and kernels, for PyTorch and JAX models and for MLIR."""

from ._api import Report, analyze, emit, fuse, verify
from ._compilation import Compilation, Reason, compilations, last_compilation
from ._native import VERSION, Error

__version__: str = VERSION

__all__ = [
    "Compilation",
    "Error",
    "Reason",
    "Report",
    "analyze",
    "compilations",
    "emit",
    "fuse",
    "last_compilation",
    "verify",
]
