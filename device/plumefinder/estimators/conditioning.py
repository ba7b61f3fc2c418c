"""Turns one sensor's raw readings into observations: compensated, and placed where the gas was."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

from plumefinder.alarms import AlarmLevel
from plumefinder.estimators.plausibility import FixWatch, StuckWatch
from plumefinder.estimators.protocol import Channel, Observation
from plumefinder.estimators.sensor_clock import SensorClock
from plumefinder.model.config import Carrier, Sensor, Site
from plumefinder.model.gases import PURE_GAS_PPM, Gas, molar_volume_m3
from plumefinder.model.reading import Reading
from plumefinder.physics.lag import Lag
from plumefinder.physics.zero import ZeroOffset

MAX_TRAIL = 20_000


class ConditionedReading(NamedTuple):
    reading: Reading  # With a monotonic time.
    observation: Observation | None  # None if no gas could cause the reading.
    is_stuck: bool  # The observation says nothing about the gas.
    level_ppm: float | None  # What the alarms act on. None for a hit, or an impossibly low reading.


class Conditioner:
    def __init__(self, channel: Channel, sensor: Sensor, carrier: Carrier, site: Site) -> None:
        self._channel, self.sensor, self._carrier, self._site = channel, sensor, carrier, site
        self._clock = SensorClock()
        self._level = AlarmLevel(Lag.of(sensor), sensor.noise_ppm, sensor.floor_ppm)
        self._trail: deque[Reading] = deque(maxlen=MAX_TRAIL)  # Back to when the gas now read was drawn in.
        self._zero = ZeroOffset()
        self._stuck, self.fixes = StuckWatch(sensor), FixWatch(carrier.speed_mps)
        self.was_stuck = False

    def condition(self, reading: Reading, validates_order: bool = True) -> ConditionedReading:
        """Return what the reading says. Raise InputError if `validates_order` and it is out of time order."""
        if (time_s := self._clock.correct_time_s(reading.time_s, validates_order)) != reading.time_s:
            reading = replace(reading, time_s=time_s)
        time_s -= self.sensor.delay_s
        drawn_in, (east_m, north_m, height_m) = self._place(reading, time_s)
        ppm, level_ppm, is_stuck, compensator = reading.ppm, None, False, self._level.compensator
        if ppm is not None:
            if abs(ppm) > PURE_GAS_PPM:
                return ConditionedReading(reading, None, False, ppm if ppm > 0.0 else None)
            is_stuck = self._stuck.is_stuck(reading.time_s, ppm)
            self.was_stuck |= is_stuck
            self._zero.note(reading.time_s, ppm)
            level_ppm = self._level.update(self._clock.elapsed_s, ppm, self._zero.ppm)
            ppm = self._level.compensated
        claimed_m = _given_or(reading.position_error_m, self._carrier.position_error_m or 0.0)
        speed_mps, from_deg = drawn_in.wind_speed_mps, drawn_in.wind_from_deg
        observation = Observation(
            self._channel,
            self.sensor,
            self._carrier,
            time_s,
            east_m,
            north_m,
            height_m,
            self.fixes.error_m(reading, claimed_m, self._clock.elapsed_s),
            ppm,
            reading.hit,
            None if speed_mps is None or from_deg is None else (speed_mps, from_deg),
            molar_volume_m3(
                _given_or(reading.pressure_kpa, self._site.pressure_kpa),
                _given_or(reading.temperature_c, self._site.temperature_c),
            ),
            compensator.step_gain,
            compensator.floor_ppm,
            compensator.hidden_ppm,
            self._zero.ppm,
        )
        return ConditionedReading(reading, observation, is_stuck, level_ppm)

    def zero(self, gas: Gas) -> None:
        self._zero.take(gas)

    def _place(self, reading: Reading, time_s: float) -> tuple[Reading, tuple[float, ...]]:
        trail = self._trail
        trail.append(reading)
        while len(trail) > 1 and trail[1].time_s <= time_s:
            trail.popleft()
        before = trail[0]
        if before.time_s >= time_s:
            return before, self._position_m(before)
        share = (time_s - before.time_s) / (trail[1].time_s - before.time_s)
        ends_m = zip(self._position_m(before), self._position_m(trail[1]), strict=True)
        return before, tuple(start + share * (end - start) for start, end in ends_m)

    def _position_m(self, reading: Reading) -> tuple[float, float, float]:
        return reading.east_m, reading.north_m, _given_or(reading.height_m, self._carrier.height_m)


def _given_or(value: float | None, default: float) -> float:
    return default if value is None else value
