"""Gauss-Legendre quadrature over a reading's range, which turns a density into outcome probabilities."""

from functools import cache

import numpy as np

from plumefinder.model.arrays import Floats

_legendre = cache(np.polynomial.legendre.leggauss)


def nodes_and_weights(lowest: float, highest: float, count: int) -> tuple[Floats, Floats]:
    nodes, weights = _legendre(count)
    half = (highest - lowest) / 2
    return lowest + half * (nodes + 1.0), half * weights


def outcome_table(densities: Floats, weights: Floats) -> Floats:
    """Each row's density at the nodes, as probabilities. Its scale need not be known."""
    masses = densities * weights + 1e-20  # No zeros for the entropy's logarithm, and no denormals.
    table: Floats = (masses / masses.sum(axis=1, keepdims=True)).astype(np.float32)
    return table
