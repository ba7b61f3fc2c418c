"""Ways to walk without the needle, as endless waypoints: the baselines that guidance must beat."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle

import numpy as np

from plumefinder.emulator.world import World, corners_m, span_within
from plumefinder.model.arrays import Floats
from plumefinder.model.frame import bearing_deg, unit_vector

Motion = Callable[[World, np.random.Generator], Iterator[Floats]]


def random_walk(world: World, rng: np.random.Generator) -> Iterator[Floats]:
    while True:
        yield rng.uniform(*corners_m(world.bounds), 2)


def lawnmower(world: World, rng: np.random.Generator, lane_m: float) -> Iterator[Floats]:
    """Lanes across the told wind, from the downwind end of the bounds to the upwind end and back."""
    from_deg, bounds = world.config.wind.from_deg or 0.0, world.bounds
    upwind, across = np.array(unit_vector(from_deg)), np.array(unit_vector(from_deg + 90.0))
    depth_m, here_m = np.abs(upwind) @ np.ptp(corners_m(bounds), axis=0), np.array(world.start_m)
    lanes_m = []
    for offset_m in np.arange(lane_m / 2, depth_m, lane_m) - depth_m / 2:
        through_m = bounds.centre_m + offset_m * upwind
        lanes_m.append(through_m + np.outer(span_within(bounds, through_m, across), across))
    for ends_m in cycle(lanes_m + lanes_m[-2:0:-1]):
        near_m, here_m = sorted(ends_m, key=partial(math.dist, here_m))
        yield from (near_m, here_m)


MOTIONS: dict[str, Motion] = {
    "random": random_walk,
    **{f"lawnmower_{lane_m}": partial(lawnmower, lane_m=lane_m) for lane_m in (10, 20, 30)},
}


class Route:
    """Straight lines from each waypoint to the next."""

    def __init__(self, world: World, waypoints_m: Iterator[Floats]) -> None:
        self._waypoints_m, self._next_m = waypoints_m, np.clip(world.start_m, *corners_m(world.bounds))
        self._stride_m = world.config.carrier.speed_mps * world.reading_period_s

    def heading_deg(self, position_m: Floats, is_blocked: bool) -> float:
        if is_blocked or math.dist(position_m, self._next_m) < self._stride_m:
            self._next_m = next(self._waypoints_m)
        return bearing_deg(*(self._next_m - position_m))
