"""The alarm table and its latches. Nothing here needs the estimator."""

import math
import statistics
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from plumefinder.model.hardware import Alarms
from plumefinder.model.state import Alarm
from plumefinder.physics.lag import Compensator, Lag

CLEAR_SHARE = 0.8  # Of the low threshold: an alarm that cleared at the threshold itself would chatter.
LOW_HOLDS_S = 2.0
MIN_RISE_IN_NOISE_STDS = 6.0
NOISE_WINDOW_STEP_COUNT = 32
MEDIAN_STEP_IN_NOISE_STDS = 0.954  # For white Gaussian noise: 0.6745 * sqrt(2).
_SEVERITY = {alarm: index for index, alarm in enumerate(Alarm)}


@dataclass(frozen=True, slots=True)
class Signal:
    text: str
    tone_hz: float
    pattern_s: tuple[float, ...]  # On, off, on, off: repeated.
    vibrates: bool = False
    is_gas: bool = False
    latches: bool = False


class Alert(Enum):
    """Most urgent first. Only the first that applies is sounded."""

    OVER_RANGE = Signal("OVER RANGE", 3400, (0.9, 0.1), vibrates=True, is_gas=True, latches=True)
    HIGH = Signal("HIGH GAS", 3400, (0.1, 0.1), vibrates=True, is_gas=True, latches=True)
    LOW = Signal("GAS ALARM", 2700, (0.4, 0.4), vibrates=True, is_gas=True)
    GAS_WARNING = Signal("GAS SUSPECTED", 2700, (0.4, 1.6), vibrates=True, is_gas=True)
    SENSOR_FAULT = Signal("SENSOR FAULT", 1200, (0.15, 0.1, 0.15, 0.1, 0.15, 1.35), vibrates=True)
    NO_DATA = Signal("NO GAS DATA", 1200, (0.7, 1.3), vibrates=True)
    FAULT = Signal("FAULT", 1600, (0.1, 0.1, 0.1, 4.7))
    BATTERY = Signal("BATTERY LOW", 800, (0.5, 14.5))
    WARMING = Signal("WARMING UP", 2000, (0.03, 0.1, 0.03, 9.84))
    CONFIDENCE = Signal("", 2700, (0.03, 29.97))


def alarm_at(percent_lel: float, thresholds: Alarms) -> Alarm:
    if percent_lel >= thresholds.high_percent_lel:
        return Alarm.HIGH
    return Alarm.LOW if percent_lel >= thresholds.low_percent_lel else Alarm.NONE


def get_highest_alarm(alarms: Iterable[Alarm]) -> Alarm:
    """Return the most severe of `alarms`, or NONE if there are none."""
    return max(alarms, key=_SEVERITY.__getitem__, default=Alarm.NONE)


class AlarmLevel:
    """One sensor's alarm level: the greater of its raw and lag-compensated readings, in the unit of the readings.

    Every alarm comes from this class: on the unit, in the Finder, and for surveys and logs.
    Compensation amplifies noise, so it counts only while the raw reading has risen by MIN_RISE_IN_NOISE_STDS.
    """

    def __init__(self, lag: Lag, noise_std: float | None, floor: float) -> None:
        self.compensator = Compensator(lag, floor)
        self.compensated = 0.0
        self._configured_noise_std = noise_std
        self._estimated_noise_std: float | None = None
        self._recent: deque[float] = deque(maxlen=8)
        self._steps: list[float] = []

    def update(self, time_s: float, raw: float, zero_offset: float = 0.0) -> float:
        """Return the level. Only a negative `zero_offset` applies, so that a zero in gas cannot lower an alarm."""
        self.compensated = self.compensator.compensate(time_s, raw)
        level, recent = raw, self._recent
        if recent:
            # Unknown noise counts as 0: a false alarm is safer than a late one.
            noise_std = self._configured_noise_std or self._estimated_noise_std or 0.0
            if self.compensated > raw and raw - statistics.median(recent) > MIN_RISE_IN_NOISE_STDS * noise_std:
                level = self.compensated
            self._estimate_noise(abs(raw - recent[-1]))
        recent.append(raw)
        return level - min(zero_offset, 0.0)

    def _estimate_noise(self, step: float) -> None:
        """Keep the quietest window's estimate, because gas fluctuations would otherwise count as noise."""
        self._steps.append(step)
        if len(self._steps) == NOISE_WINDOW_STEP_COUNT:
            noise_std = statistics.median(self._steps) / MEDIAN_STEP_IN_NOISE_STDS
            if self._estimated_noise_std is None or noise_std < self._estimated_noise_std:
                self._estimated_noise_std = noise_std
            self._steps.clear()


class GasAlarms:
    """While the sensor says nothing, the alarms stay as they were."""

    def __init__(self, thresholds: Alarms, latched: set[Alert]) -> None:
        self._thresholds, self.latched = thresholds, latched
        self._is_low = False
        self._last_low_s = -math.inf
        self.is_clear = False
        self.peak_percent_lel = 0.0  # Of the current or last alarm. Infinite if over range; 0 if unknown.

    @property
    def active(self) -> set[Alert]:
        return self.latched | {Alert.LOW} if self._is_low else self.latched

    def update(self, time_s: float, percent_lel: float) -> None:
        """Over range is an infinite level."""
        alarm = alarm_at(percent_lel, self._thresholds)
        if alarm is not Alarm.NONE:
            self.peak_percent_lel = max(self.peak_percent_lel if self.active else 0.0, percent_lel)
        if math.isinf(percent_lel):
            self.latched.add(Alert.OVER_RANGE)
        if alarm is Alarm.HIGH:
            self.latched.add(Alert.HIGH)
        if alarm is not Alarm.NONE:
            self._is_low, self._last_low_s = True, time_s
        is_under = percent_lel < CLEAR_SHARE * self._thresholds.low_percent_lel
        self.is_clear = is_under and time_s - self._last_low_s >= LOW_HOLDS_S
        self._is_low &= not self.is_clear

    def release(self) -> None:
        """The latches open only once the gas is gone."""
        if self.is_clear:
            self.latched.clear()
