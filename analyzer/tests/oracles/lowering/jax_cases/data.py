"""Seeded arrays. Each depends only on its arguments, so that a new case changes no other."""

import numpy as np

EXTREMES = np.float32(
    [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 1.5, 2.5, -2.5, 3e-3, 77.7, -1e9, 1e30, np.inf, -np.inf, np.nan]
)


def floats(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape).astype(dtype)


def integers(low, high, *shape, seed=0, dtype=np.int32):
    return np.random.default_rng([seed, *shape]).integers(low, high, shape).astype(dtype)


def pairs(values):
    """Every value against every other."""
    return tuple(np.meshgrid(values, values))


def edges(dtype):
    limits = np.iinfo(dtype)
    values = [0, 1, 2, 3, 7, 8, 31, 32, 100, -1, -2, -7, limits.min, limits.max]
    return np.uint64([value % 2**64 for value in values]).astype(dtype)
