"""Where the unit is and was, from fixes that it could really have walked between."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from plumefinder.drivers.samples import Fix
from plumefinder.model.config import Config, usual_gps_error_m
from plumefinder.model.frame import Origin
from plumefinder.model.reading import LIMITS

FIX_LASTS_S = 2.5
TOP_SPEEDS = 4.0  # Times the carrier's usual one.
JUMP_SETTLES_S = 10.0  # Fixes that agree for this long are believed, wherever they are.
KEPT_FIXES = 1000


class Point(NamedTuple):
    time_s: float
    east_m: float
    north_m: float
    error_m: float
    height_m: float = 0.0  # Only where fixes give one.


class Track:
    def __init__(self, config: Config) -> None:
        self._carrier, self._latency_s = config.carrier, config.gnss.latency_s
        self.origin: Origin | None = None
        self.fix: Fix | None = None
        self.points: deque[Point] = deque(maxlen=KEPT_FIXES)
        self._suspects: tuple[Point, Point] | None = None  # The first and the latest.

    @property
    def has_jumped(self) -> bool:
        return self._suspects is not None

    def start_from(self, origin: Origin) -> None:
        old, self.origin, self._suspects = self.origin, origin, None
        if old and old != origin:
            east_m, north_m = self._metres(old.latitude, old.longitude)
            moved = [
                point._replace(east_m=point.east_m + east_m, north_m=point.north_m + north_m) for point in self.points
            ]
            self.points = deque(moved, KEPT_FIXES)

    def add(self, fix: Fix, now_s: float) -> None:
        self.origin = self.origin or Origin(fix.latitude, fix.longitude)
        error_m = self._carrier.position_error_m
        if error_m is None:
            error_m = fix.error_m or usual_gps_error_m(fix.hdop)
        error_m = max(error_m, fix.shift_m)
        point = Point(now_s - self._latency_s, *self._metres(fix.latitude, fix.longitude), error_m, fix.height_m or 0.0)
        if self.points and not self._could_follow(self.points[-1], point, self._suspects):
            agrees = self._suspects and self._could_follow(self._suspects[1], point, None)
            self._suspects = (self._suspects[0] if self._suspects and agrees else point, point)
            if point.time_s - self._suspects[0].time_s < JUMP_SETTLES_S:
                return
        self.fix, self._suspects = fix, None
        self.points.append(point)

    def now(self, now_s: float) -> Point | None:
        is_fresh = self.points and now_s - self._latency_s - self.points[-1].time_s < FIX_LASTS_S
        return self.points[-1] if is_fresh and not self.has_jumped else None

    def has_passed(self, time_s: float) -> bool:
        return bool(self.points) and time_s <= self.points[-1].time_s

    def at(self, time_s: float) -> Point | None:
        """Between the fixes on either side, if they are close enough in time to trust a straight line."""
        after = None
        for before in reversed(self.points):
            if before.time_s <= time_s:
                if after is None or after.time_s - before.time_s > FIX_LASTS_S:
                    return before if before.time_s == time_s else None
                share = (time_s - before.time_s) / (after.time_s - before.time_s)
                return Point(time_s, *(a + share * (b - a) for a, b in zip(before[1:], after[1:], strict=True)))
            after = before
        return None

    def height_m(self, point: Point) -> float | None:
        """None unless it flies. A barometer drifts, so the ground may read below 0."""
        is_known = self.fix is not None and self.fix.height_m is not None
        return min(max(point.height_m, 0.0), LIMITS["height_m"][1]) if is_known else None

    def _could_follow(self, before: Point, after: Point, suspects: tuple[Point, Point] | None) -> bool:
        # Once fixes have jumped, waiting must not make the jump look like a walk.
        usual_mps = self._carrier.speed_mps
        walked_m = usual_mps * TOP_SPEEDS * ((suspects[0] if suspects else after).time_s - before.time_s)
        walked_m += usual_mps * (after.time_s - suspects[0].time_s) if suspects else 0.0
        slack_m = 3 * usual_mps + 4 * max(before.error_m, after.error_m)
        return math.dist(before[1:3], after[1:3]) <= walked_m + slack_m

    def _metres(self, latitude: float, longitude: float) -> tuple[float, float]:
        assert self.origin
        east_m, north_m = self.origin.to_metres(np.array(latitude), np.array(longitude))
        return float(east_m), float(north_m)
