"""A source that may lie beyond the search area, and the area to offer for it."""

import numpy as np

from plumefinder.model.arrays import Flags, Floats
from plumefinder.model.config import MAX_AREA_SIDE_M, Area

AT_THE_EDGE = "The leak may lie outside the search area. The estimate presses against its edge: widen it."
EDGE_SIGMAS, TIGHT_SHARE = 2.2, 0.1
GROWTH_SHARE = 0.5


def pressed_edges(area: Area, mean_m: Floats, covariance_m2: Floats) -> Flags:
    """[axis, end]. Samples cannot leave the area, so a source beyond it gathers them tightly at the edge."""
    is_near, is_tight = _compare_with_edges(area, mean_m, covariance_m2)
    return is_near & is_tight


def find_limiting_edges(area: Area, mean_m: Floats, covariance_m2: Floats) -> Flags:
    """Return, as [axis, end], the edges that bound a broad estimate: its size then comes from the area."""
    is_near, is_tight = _compare_with_edges(area, mean_m, covariance_m2)
    return is_near & ~is_tight


def _compare_with_edges(area: Area, mean_m: Floats, covariance_m2: Floats) -> tuple[Flags, Flags]:
    sides_m, sigmas_m = np.array([area.east_m, area.north_m]), np.sqrt(covariance_m2.diagonal())
    is_near = np.abs(sides_m - mean_m[:, None]) < EDGE_SIGMAS * sigmas_m[:, None]
    return is_near, (sigmas_m < TIGHT_SHARE * np.ptp(sides_m, axis=1))[:, None]


def widened(area: Area, is_pressed: Flags) -> Area:
    sides_m = np.array([area.east_m, area.north_m])
    spans_m = np.ptp(sides_m, axis=1)
    growth_m = np.minimum(GROWTH_SHARE * spans_m, (MAX_AREA_SIDE_M - spans_m) / 2)
    east_m, north_m = (sides_m + is_pressed * growth_m[:, None] * (-1.0, 1.0)).tolist()
    return Area(east_m=east_m, north_m=north_m)
