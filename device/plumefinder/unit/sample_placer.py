"""The gas sensor's samples as readings, each where the unit was when it was taken."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from plumefinder.drivers.samples import GasSample
from plumefinder.model.config import Config
from plumefinder.model.reading import Reading
from plumefinder.unit.pointing import Pointing
from plumefinder.unit.track import Point, Track

MOST_WAITING = 512


class Unplaced(NamedTuple):
    time_s: float
    ppm: float
    sample: GasSample


class SamplePlacer:
    def __init__(self, config: Config, track: Track, pointing: Pointing) -> None:
        self._config, self._track, self._pointing = config, track, pointing
        self.waiting: deque[Unplaced] = deque(maxlen=MOST_WAITING)

    def place(self) -> Iterator[tuple[Point, Unplaced, Reading]]:
        """Each waits for the fix after it."""
        while self.waiting and self._track.has_passed(self.waiting[0].time_s):
            taken = self.waiting.popleft()
            if (point := self._track.at(taken.time_s)) is None:
                continue
            wind = self._pointing.wind_at(taken.time_s, self._config.gas_sensor.period_s)
            speed_mps, from_deg = wind or (None, None)
            reading = Reading(
                time_s=taken.time_s,
                east_m=point.east_m,
                north_m=point.north_m,
                height_m=self._track.height_m(point),
                ppm=taken.ppm,
                wind_speed_mps=speed_mps,
                wind_from_deg=from_deg,
                position_error_m=point.error_m,
                pressure_kpa=taken.sample.pressure_kpa,
                temperature_c=taken.sample.temperature_c,
            )
            yield point, taken, reading
