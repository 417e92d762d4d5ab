"""How each ATen operation is written. Importing a module adds its rules to the table."""

from . import contractions, indexing, norms, pointwise, reductions, views, windows

__all__ = ["contractions", "indexing", "norms", "pointwise", "reductions", "views", "windows"]
