"""Walls that nobody drew, inferred from where a walker pressed "blocked"."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from plumefinder.model.arrays import Floats
from plumefinder.model.frame import unit_vector

REMEMBERED_WALLS, PRESSES_PER_WALL = 24, 64
GRAZING_DEG = 15.0  # A walk that runs closer than this along a wall was stopped by something else.
OVERHANG_SHARE = 0.5  # Of its known length: a wall that has gone on so far is likely to go on further.

# In reaches. A reach is half the length of the wall that one press draws.
AHEAD, JOINS_WITHIN, LONGEST_OVERHANG = 0.25, 2.0, 3.0


@dataclass(frozen=True, slots=True, eq=False)
class _Wall:
    presses_m: Floats
    across: Floats  # The direction square to the first press's heading.
    ends_m: Floats

    @classmethod
    def through(cls, presses_m: Floats, across: Floats, reach_m: float) -> "_Wall":
        """One straight wall, which leaves no gaps and no pockets for wandering fixes to fall into.

        It passes through the last press, so it lies ahead of the walker whatever the fix's error is now.
        """
        offsets_m = presses_m - presses_m.mean(axis=0)
        along = np.linalg.eigh(offsets_m.T @ offsets_m + reach_m**2 * np.outer(across, across))[1][:, -1]
        spots_m = (presses_m - presses_m[-1]) @ along
        overhang_m = min(reach_m + OVERHANG_SHARE * np.ptp(spots_m), LONGEST_OVERHANG * reach_m)
        ends_m = presses_m[-1] + np.outer([spots_m.min() - overhang_m, spots_m.max() + overhang_m], along)
        return cls(presses_m, across, ends_m)

    def distance_m(self, point_m: Floats) -> float:
        first_m, span_m = self.ends_m[0], self.ends_m[1] - self.ends_m[0]
        return math.dist(point_m, first_m + np.clip((point_m - first_m) @ span_m / (span_m @ span_m), 0, 1) * span_m)

    def faces(self, heading: Floats) -> bool:
        span_m = self.ends_m[1] - self.ends_m[0]
        return bool(abs(span_m @ heading) < math.cos(math.radians(GRAZING_DEG)) * math.hypot(*span_m))


class Blockages:
    def __init__(self) -> None:
        self._walls: deque[_Wall] = deque(maxlen=REMEMBERED_WALLS)

    @property
    def edges_m(self) -> Floats:
        """As [wall, end, (east, north)]."""
        return np.array([wall.ends_m for wall in self._walls]).reshape(-1, 2, 2)

    def press(self, position_m: Floats, heading_deg: float, reach_m: float) -> None:
        """Lengthen the wall that this press runs into, or else begin one across the way ahead."""
        heading = np.array(unit_vector(heading_deg))
        press_m = position_m + AHEAD * reach_m * heading
        for wall in reversed(self._walls):
            if wall.distance_m(press_m) < JOINS_WITHIN * reach_m:
                longer = _Wall.through(np.vstack([wall.presses_m, press_m])[-PRESSES_PER_WALL:], wall.across, reach_m)
                if longer.faces(heading):
                    self._walls.remove(wall)
                    self._walls.append(longer)
                    return
        self._walls.append(_Wall.through(press_m[None], np.array(unit_vector(heading_deg + 90.0)), reach_m))
