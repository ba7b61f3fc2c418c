"""Tells unnamed fixed sensors apart by position, as each has a background and a lag of its own."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from plumefinder.model.config import Config
from plumefinder.model.reading import Reading

RECENT_READINGS = 256
MOST_SENSORS = 1000
IMPOSSIBLE_SPEEDS = 3.0  # Times the carrier's.

Place = tuple[str | None, float, float, float]  # The unit's name, and a position.


class FixedSensors:
    """A place holds one if readings keep coming back to it faster than the carrier could."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._recent: dict[str | None, deque[Place]] = {}
        self._last_time_s: dict[str | None, float] = {}
        self._names: dict[Place, str] = {}

    def learn(self, reading: Reading) -> None:
        place, unit = _place_of(reading), reading.unit
        if reading.sensor is not None:
            return
        recent = self._recent.setdefault(unit, deque(maxlen=RECENT_READINGS))
        if recent and place != recent[-1] and len(self._names) < MOST_SENSORS:
            step_s = abs(reading.time_s - self._last_time_s[unit])
            reach_m = IMPOSSIBLE_SPEEDS * self._config.carrier_named(unit).speed_mps * step_s
            if math.dist(place[1:], recent[-1][1:]) > reach_m and recent.count(place) and _left(recent, recent[-1]):
                for end in (place, recent[-1]):
                    self._names[end] = "at {:.10g}, {:.10g}, {:g}".format(*end[1:])
        recent.append(place)
        self._last_time_s[unit] = reading.time_s

    def named(self, reading: Reading) -> Reading:
        name = self._names.get(_place_of(reading)) if self._names and reading.sensor is None else None
        return replace(reading, sensor=name) if name else reading


def _place_of(reading: Reading) -> Place:
    return reading.unit, reading.east_m, reading.north_m, reading.height_m or 0.0


def _left(recent: deque[Place], place: Place) -> bool:
    """Whether the place was visited before, and for one reading only: a parked unit's fix lingers."""
    return recent.count(place) > 1 and recent[-2] != place


def with_fixed_sensors_named(readings: Sequence[Reading], config: Config) -> list[Reading]:
    sensors = FixedSensors(config)
    for reading in readings:
        sensors.learn(reading)
    return [sensors.named(reading) for reading in readings]
