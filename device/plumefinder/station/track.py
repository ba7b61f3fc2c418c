"""One unit's readings as the page draws them. It never outgrows a phone, and thinning never loses a peak."""

from bisect import insort
from collections.abc import Iterable
from itertools import groupby

from plumefinder.model.gases import PURE_GAS_PPM
from plumefinder.model.reading import Reading

MOST_POINTS = 1600
WHOLE_POINTS = 480  # The newest are never thinned: two minutes at 4 Hz.
OLDER_POINTS = 640

Point = tuple[float, float, float, float]  # Unix time, east, north, and ppm or else 1 for a hit.


def point_of(reading: Reading, utc_s: float) -> Point:
    level = float(bool(reading.hit)) if reading.ppm is None else min(max(reading.ppm, -PURE_GAS_PPM), PURE_GAS_PPM)
    return round(utc_s, 2), round(reading.east_m, 2), round(reading.north_m, 2), round(level, 1)


class Track:
    def __init__(self) -> None:
        self.points: list[Point] = []
        self._told: int | None = 0  # How many points the browsers have; None if they need them all again.

    def add(self, point: Point) -> None:
        if self.points and point[0] < self.points[-1][0]:
            insort(self.points, point)
            self._told = None
        else:
            self.points.append(point)
        if len(self.points) > MOST_POINTS:
            self._thin()

    def merge(self, points: Iterable[Point]) -> None:
        self.points, self._told = sorted({*self.points, *points}), None

    def take_news(self) -> tuple[list[Point], bool]:
        """The points that browsers lack, and whether they replace the rest."""
        told, self._told = self._told, len(self.points)
        return self.points[told or 0 :], told is None

    def _thin(self) -> None:
        older, first_s = self.points[:-WHOLE_POINTS], self.points[0][0]
        step_s = (older[-1][0] - first_s) / OLDER_POINTS or 1.0
        steps = groupby(older, key=lambda point: (point[0] - first_s) // step_s)
        self.points[:-WHOLE_POINTS] = [max(points, key=lambda point: point[3]) for _, points in steps]
        self._told = None
