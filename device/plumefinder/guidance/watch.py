"""The walk that keeps watch on a located leak: to and fro across its plume, or right round it."""

import math

import numpy as np

from plumefinder.guidance.ground import Ground
from plumefinder.model.arrays import Floats

RADIUS_SHARE = 0.09  # Of the area's diagonal, or further out if the way is not open there.
WIDER_RATIOS = np.array([1.0, 1.3, 1.7, 2.2, 2.9, 3.8, 5.0])
SWEEP_RAD, STEP_RAD = math.radians(35.0), math.radians(30.0)


class Watch:
    def __init__(self) -> None:
        self._sense = 1.0

    def goal_m(
        self, ground: Ground, position_m: Floats, leak_m: Floats, toward_rad: float, goes_round: bool
    ) -> Floats | None:
        east_m, north_m = position_m - leak_m
        off_axis_rad = math.remainder(math.atan2(east_m, north_m) - toward_rad, math.tau)
        if not goes_round and abs(off_axis_rad) > SWEEP_RAD:
            self._sense = -math.copysign(1.0, off_axis_rad)
        for sense in (self._sense, -self._sense):
            bearing_rad = toward_rad + off_axis_rad + sense * STEP_RAD
            outward_m = RADIUS_SHARE * ground.area.diagonal_m * np.array([math.sin(bearing_rad), math.cos(bearing_rad)])
            goals_m = ground.clip(leak_m + WIDER_RATIOS[:, None] * outward_m)
            lengths_m = ground.routes(position_m, goals_m)[1]
            is_open = np.isfinite(lengths_m) & (lengths_m > 2 * ground.clearance_m)
            if is_open.any():
                self._sense = sense
                goal_m: Floats = goals_m[np.argmax(is_open)]
                return goal_m
        return None
