"""Arithmetic on weighted samples."""

import numpy as np

from plumefinder.model.arrays import Floats, Integers


def normalised(log_weights: Floats) -> Floats:
    weights: Floats = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    return weights


def effective_share(log_weights: Floats) -> float:
    """The effective sample size, as a share of the number of samples."""
    weights = normalised(log_weights)
    return 1.0 / (len(weights) * float(weights @ weights))


def systematic_resample(weights: Floats, count: int, offset: float) -> Integers:
    """Indices drawn in proportion to the weights, from one uniform offset in [0, 1)."""
    picks = np.searchsorted(np.cumsum(weights), (np.arange(count) + offset) / count, side="right")
    return np.minimum(picks, len(weights) - 1)


def quantiles(values: Floats, weights: Floats, shares: tuple[float, ...]) -> list[float]:
    order = np.argsort(values)
    picks = np.searchsorted(np.cumsum(weights[order]), shares)
    return [float(value) for value in values[order[np.minimum(picks, len(order) - 1)]]]
