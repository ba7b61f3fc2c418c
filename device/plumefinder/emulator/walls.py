"""Walls, which stop a walker and bend the wind."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plumefinder.model.arrays import Floats


@dataclass(frozen=True, slots=True)
class Wall:
    """Thin, straight, and higher than any gas."""

    start_m: tuple[float, float]
    end_m: tuple[float, float]


def box(west_m: float, south_m: float, east_m: float, north_m: float) -> tuple[Wall, ...]:
    if not (west_m < east_m and south_m < north_m):
        raise ValueError("a box must be west, south, east and north, in that order")
    corners_m = [(west_m, south_m), (east_m, south_m), (east_m, north_m), (west_m, north_m)]
    return tuple(Wall(corners_m[side - 1], corners_m[side]) for side in range(4))


def packed(walls: Sequence[Wall]) -> Floats:
    """As the kernels take them."""
    rows = np.empty((len(walls), 5), np.float32)
    for row, wall in zip(rows, walls, strict=True):
        length_m, ends_m = math.dist(wall.start_m, wall.end_m), np.array([wall.start_m, wall.end_m])
        row[:] = *ends_m.mean(axis=0), *(ends_m[1] - ends_m[0]) / length_m, length_m / 2
    return rows
