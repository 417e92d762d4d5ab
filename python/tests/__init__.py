"""The tests of the Python package. They keep their kernels out of the user's cache."""

import os
import tempfile

_cache = tempfile.TemporaryDirectory(prefix="fusescope-tests-")
os.environ["FUSESCOPE_CACHE"] = _cache.name
# Idle OpenMP threads would spin on the cores that kernels need.
os.environ["KMP_BLOCKTIME"] = "0"
