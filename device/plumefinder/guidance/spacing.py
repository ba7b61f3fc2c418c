"""Keeps a team spread out, from nothing but its tracks: each unit plans for itself."""

import math
from typing import NamedTuple

import numpy as np

from plumefinder.model.arrays import Floats

COURSE_OVER_S, KEEPS_COURSE_S, STALE_S = 3.0, 25.0, 15.0
ROOM_SIGMAS, ROOM_SHARES = 0.4, (0.025, 0.15)  # Of the estimate's spread, within these shares of the area's diagonal.
SHUNNING = 6.0  # A place that a teammate will be at is worth this many times less.


class Course(NamedTuple):
    time_s: float
    place_m: complex
    velocity_mps: complex = 0j

    def then(self, time_s: float, place_m: complex) -> "Course":
        if (step_s := time_s - self.time_s) <= 0.0:
            return self
        change_mps = (place_m - self.place_m) / step_s - self.velocity_mps
        return Course(time_s, place_m, self.velocity_mps - math.expm1(-step_s / COURSE_OVER_S) * change_mps)


def room_left(others: list[Course], places_m: Floats, walks_s: Floats, sigma_m: float, diagonal_m: float) -> Floats:
    """The share of each place's worth that is left, given where the others will be when this unit gets there."""
    crowds, points_m = np.zeros(len(places_m)), places_m[:, 0] + 1j * places_m[:, 1]
    room_m = np.clip(ROOM_SIGMAS * sigma_m, *(diagonal_m * np.array(ROOM_SHARES)))
    for other in others:
        there_m = other.place_m + other.velocity_mps * np.minimum(walks_s, KEEPS_COURSE_S)
        crowds += np.exp(-0.5 * np.minimum(np.abs(points_m - there_m) / room_m, 9.0) ** 2)
    return 1.0 / (1.0 + SHUNNING * crowds)


def ahead(others: list[Course], now_s: float, position_m: Floats, goal_m: Floats) -> list[Course]:
    """Those that are nearer to the goal. A unit gives way only to them, or two would dodge each other for ever."""
    point_m = complex(*goal_m[:2])
    own_m = abs(complex(*position_m) - point_m)
    return [one for one in others if abs(now_s - one.time_s) < STALE_S and abs(one.place_m - point_m) < own_m]
