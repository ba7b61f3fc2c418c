"""Tells a sensor that has moved from one that is parked with a wandering fix."""

import numpy as np

from plumefinder.model.arrays import Floats

MAX_WANDER_STDS = 5.0
MAX_OUTLIER_FRACTION, MAX_OUTLIER_COUNT = 0.05, 30


def compute_excursion_m(points_m: Floats, position_error_m: float) -> float:
    """Return how far `points_m`, as [point, (east, north)], go from their median, apart from a few stray fixes.

    Return 0 if that is within the wander of a fix whose standard deviation is `position_error_m`.
    """
    distances_m = np.sort(np.hypot(*(points_m - np.median(points_m, axis=0)).T))
    excursion_m = float(distances_m[-1 - min(int(MAX_OUTLIER_FRACTION * len(points_m)), MAX_OUTLIER_COUNT)])
    return excursion_m if excursion_m > MAX_WANDER_STDS * position_error_m else 0.0
