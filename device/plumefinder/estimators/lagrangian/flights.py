"""The times of flight over which Eq. (22) is summed, and how far air has strayed by each."""

import math
from typing import NamedTuple

import numpy as np

from plumefinder.model.arrays import Floats
from plumefinder.physics.langevin import measured_spread_m2, remembered_s, spread_m2
from plumefinder.signals.wind_statistics import WindStatistics

PUBLISHED_STEP_S, PUBLISHED_FLIGHTS = 0.25, 100
FLIGHTS, SHORTEST_SHARE, FURTHEST_M = 64, 0.005, 400.0
WIDEST_SCALE_M = 85.0
SLOWEST_MPS = 0.5
SOURCE_SHARE = 0.0005  # Of the scale. No source is a point.
LEAST_LASTING = 0.3
GUST_RATIO = 1.3  # A gust misleads twice: at the anemometer, and on the way.
STEP_SMEAR_SHARE = 0.2  # Of a step's square: the least variance along the path, or the sum would ripple.


class Flights(NamedTuple):
    """Each is an array over the flights."""

    times_s: Floats
    steps_s: Floats
    smears_s2: Floats
    along_remembered_s: Floats
    across_remembered_s: Floats
    along_m2: Floats
    across_m2: Floats
    vertical_m2: Floats


def scale_m(diagonal_m: float) -> float:
    """What counts as far. A larger area does not make a plume's details any larger."""
    return min(diagonal_m, WIDEST_SCALE_M)


def published_flights(wind: WindStatistics, at_least_s: float = 0.0) -> Flights:
    """Table 2's, stretched only if they would not reach the source."""
    step_s = max(PUBLISHED_STEP_S, at_least_s / PUBLISHED_FLIGHTS)
    return _flights(wind, step_s * np.arange(1, PUBLISHED_FLIGHTS + 1), np.full(PUBLISHED_FLIGHTS, step_s), 0.0, 0.0)


def flights_across(wind: WindStatistics, diagonal_m: float) -> Flights:
    """Long enough for any area, and closest together where the plume is narrowest."""
    flown_m = np.geomspace(SHORTEST_SHARE * scale_m(diagonal_m), min(diagonal_m, FURTHEST_M), FLIGHTS)
    times_s = flown_m / max(wind.speed_mps, SLOWEST_MPS)
    more_m2 = (SOURCE_SHARE * scale_m(diagonal_m)) ** 2 + (
        math.hypot(GUST_RATIO * wind.gust_mps, wind.unseen_mps) * times_s
    ) ** 2
    flights = _flights(wind, times_s, times_s * math.log(times_s[1] / times_s[0]), STEP_SMEAR_SHARE, more_m2)
    # A gust did not bring the air. Taking it to would widen the fan of bearings, and bring the source too near.
    along, across = (max(1.0 - (wind.gust_mps / sigma_mps) ** 2, LEAST_LASTING) for sigma_mps in wind.sigmas_mps)
    return flights._replace(
        along_remembered_s=along * flights.along_remembered_s, across_remembered_s=across * flights.across_remembered_s
    )


def _flights(wind: WindStatistics, times_s: Floats, steps_s: Floats, smear: float, more_m2: Floats | float) -> Flights:
    along_m2, across_m2 = (
        measured_spread_m2(times_s, *axis) + more_m2 for axis in zip(wind.sigmas_mps, wind.lagrangian_s, strict=True)
    )
    along_s, across_s = (remembered_s(times_s, scale_s) for scale_s in wind.lagrangian_s)
    vertical_m2 = spread_m2(times_s, wind.vertical_sigma_mps, wind.vertical_lagrangian_s)
    return Flights(times_s, steps_s, smear * steps_s**2, along_s, across_s, along_m2, across_m2, vertical_m2)
