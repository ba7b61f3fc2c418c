"""The track that the unit's map draws, thinned to one point for each short stride."""

import math
from collections import deque
from typing import NamedTuple

from plumefinder.unit.track import Point

POINT_SPACING_S = 0.5  # As a distance: how far the carrier goes in this time.
MAX_POINT_COUNT = 4000


class MapPoint(NamedTuple):
    east_m: float
    north_m: float
    peak_ppm: float


class MapTrack:
    def __init__(self, speed_mps: float) -> None:
        self._spacing_m = POINT_SPACING_S * speed_mps
        self.points: deque[MapPoint] = deque(maxlen=MAX_POINT_COUNT)

    def add(self, point: Point, ppm: float) -> None:
        last = self.points[-1] if self.points else None
        if last is None or math.dist(last[:2], (point.east_m, point.north_m)) >= self._spacing_m:
            self.points.append(MapPoint(point.east_m, point.north_m, ppm))
        else:
            self.points[-1] = last._replace(peak_ppm=max(last.peak_ppm, ppm))
