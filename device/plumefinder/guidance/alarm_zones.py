"""The stretches of track where an alarm's gas was. The search does not enter them again."""

import numpy as np

from plumefinder.guidance.outlines import NORMALS, build_outline_m
from plumefinder.model.arrays import Floats

MAX_ZONE_WIDTH_M = 25.0  # A longer stretch is split, so that a bent track does not enclose clean ground.
MAX_ZONE_COUNT = 16  # Routing has a budget of corners.


class AlarmZones:
    """Each zone is a convex polygon, stored as its extent along each of NORMALS."""

    def __init__(self) -> None:
        self._extents_m = np.empty((0, len(NORMALS)))
        self._outlines_m: tuple[Floats, ...] | None = ()

    @property
    def outlines_m(self) -> tuple[Floats, ...]:
        """Each zone's [corner, (east, north)]. It is the same object until a zone changes."""
        if self._outlines_m is None:
            self._outlines_m = tuple(map(build_outline_m, self._extents_m))
        return self._outlines_m

    def add(self, points_m: Floats, margin_m: float) -> None:
        """Cover `points_m`, as [point, (east, north)], and everything within `margin_m` of them."""
        extents_m = (points_m @ NORMALS.T).max(axis=0) + margin_m
        if (extents_m <= self._extents_m).all(axis=1).any():
            return
        self._outlines_m = None
        merged_m = np.maximum(self._extents_m, extents_m)
        widths_m = _compute_widths_m(merged_m)
        if len(merged_m):
            index = int(np.argmin(widths_m))
            own_width_m = _compute_widths_m(extents_m)
            overlaps = (self._extents_m[index] + np.roll(extents_m, len(NORMALS) // 2)).min() > 0.0
            if len(merged_m) == MAX_ZONE_COUNT or (overlaps and widths_m[index] < own_width_m + MAX_ZONE_WIDTH_M):
                self._extents_m[index] = merged_m[index]
                return
        self._extents_m = np.vstack([self._extents_m, extents_m])

    def contains(self, position_m: Floats) -> bool:
        return bool((NORMALS @ position_m <= self._extents_m).all(axis=1).any())


def _compute_widths_m(extents_m: Floats) -> Floats:
    return (extents_m + np.roll(extents_m, len(NORMALS) // 2, axis=-1)).max(axis=-1)
