"""Gas alarm episodes. Units, the station and the report all use this one tracker."""

import math
from bisect import bisect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

from pydantic import TypeAdapter

from plumefinder.alarms import AlarmLevel, Alert, GasAlarms
from plumefinder.guidance.escape_plumes import OVER_RANGE_PERCENT_LEL
from plumefinder.mission.log_format import Content
from plumefinder.model.config import Config, Sensor
from plumefinder.model.events import GasExcluded
from plumefinder.model.frame import Origin
from plumefinder.model.gases import PURE_GAS_PPM
from plumefinder.model.hardware import Alarms
from plumefinder.model.reading import Reading
from plumefinder.model.state import Alarm
from plumefinder.physics.lag import Lag

ALARMS = {Alert.OVER_RANGE: Alarm.HIGH, Alert.HIGH: Alarm.HIGH, Alert.LOW: Alarm.LOW}
ALERTS = {Alarm.NONE: Alert.CONFIDENCE, Alarm.LOW: Alert.LOW, Alarm.HIGH: Alert.HIGH}
LEVELS = {Alert.OVER_RANGE: "over range", Alert.HIGH: "high", Alert.LOW: "low", Alert.GAS_WARNING: "gas suspected"}
CLOCKS_AGREE_WITHIN_S = 2.0
DEFAULT_LOW_PERCENT_LEL = Alarms().low_percent_lel

LatLon = tuple[float, float]


@dataclass(slots=True)
class AlarmSpan:
    """One alarm episode of one unit."""

    start_s: float
    end_s: float  # Until has_ended, the last time at which it was known to be active.
    alert: Alert  # The most urgent while it lasted.
    peak_s: float
    peak_ppm: float | None = None  # The highest raw reading.
    peak_percent_lel: float | None = None  # The highest level that the alarm acted on: lag-compensated.
    unit: str | None = None
    place: LatLon | None = None  # At the peak.
    has_ended: bool = False
    is_bump_test: bool = False
    is_from_readings: bool = False  # These leave out gas that was over range, or met without a fix.
    onset_count: int = 1  # How often gas has arrived. A latched alarm outlasts its gas, which may return.
    is_clear: bool = False  # Whether the gas has gone since the last onset.
    is_from_earlier_mission: bool = False  # It is shown, but is not known to have been active in this mission.

    @property
    def level(self) -> str:
        return LEVELS[self.alert]

    @property
    def peak_text(self) -> str:
        if self.alert is Alert.OVER_RANGE:
            return "above the sensor's range"
        if self.peak_percent_lel is None:
            return "not measured"
        raw = "" if self.peak_ppm is None else f"; {self.peak_ppm:,.0f} ppm raw"
        return "at least " * self.is_from_readings + f"{self.peak_percent_lel:.1f} %LEL lag-compensated{raw}"

    def shift_times(self, offset_s: float) -> Self:
        """Return a copy with `offset_s` added to every time."""
        return replace(
            self, start_s=self.start_s + offset_s, end_s=self.end_s + offset_s, peak_s=self.peak_s + offset_s
        )

    def as_content(self) -> Content:
        """Return the JSON form that the station's database and log hold."""
        content = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "place"}
        return content | {"alert": self.alert.name, "position": self.place}

    @staticmethod
    def from_content(content: Content) -> "AlarmSpan":
        """Return the episode that `as_content` encoded. Raise KeyError or ValueError if `content` is invalid."""
        return _SPAN_ADAPTER.validate_python(content | {"alert": Alert[content["alert"]], "place": content["position"]})


_SPAN_ADAPTER = TypeAdapter(AlarmSpan)


class AlarmTracker:
    """Groups one unit's alerts and samples, in time order, into episodes. Only alerts start and end an episode."""

    def __init__(
        self, unit: str | None = None, active: AlarmSpan | None = None, low_percent_lel: float = DEFAULT_LOW_PERCENT_LEL
    ) -> None:
        self._unit, self.active, self._low_percent_lel = unit, active, low_percent_lel
        self._clear_percent_lel = min(low_percent_lel, DEFAULT_LOW_PERCENT_LEL) / 2
        self._is_first_sample = False
        self.spans: list[AlarmSpan] = [active] if active else []

    def add_alert(self, time_s: float, alert: Alert) -> None:
        """A gas alert starts or escalates an episode, and any other alert ends it."""
        if self.active:
            self.active.end_s = max(self.active.end_s, time_s)
        if not alert.value.is_gas:
            if self.active:
                self.active.has_ended, self.active = True, None
        elif self.active:
            self.active.alert = select_most_urgent(self.active.alert, alert)
        else:
            self.active = AlarmSpan(time_s, time_s, alert, time_s, unit=self._unit)
            self.spans.append(self.active)
            self._is_first_sample = True

    def add_sample(
        self,
        time_s: float,
        ppm: float | None,
        percent_lel: float | None,
        position: LatLon | None = None,
        is_bump_test: bool = False,
        has_unmeasured_gas: bool = False,
    ) -> None:
        """`ppm` is the raw reading, and `percent_lel` is the level that the alarm acted on.

        `has_unmeasured_gas` means that the sensor is over range or suspects gas, with or without a value.
        """
        if (span := self.active) is None:
            return
        if self._is_first_sample:
            span.is_bump_test, self._is_first_sample = is_bump_test, False
        if (level_percent_lel := math.inf if has_unmeasured_gas else percent_lel) is not None:
            if level_percent_lel < self._clear_percent_lel:
                span.is_clear = True
            else:
                span.is_bump_test &= is_bump_test  # Real gas may come while the test's alarm is still latched.
            if span.is_clear and level_percent_lel >= self._low_percent_lel:
                span.is_clear, span.onset_count = False, span.onset_count + 1
        if ppm is not None and (span.peak_ppm is None or ppm > span.peak_ppm):
            span.peak_ppm = ppm
        if percent_lel is not None and (span.peak_percent_lel is None or percent_lel > span.peak_percent_lel):
            span.peak_s, span.peak_percent_lel, span.place = time_s, percent_lel, position or span.place
        span.place = span.place or position


def select_most_urgent(*alerts: Alert) -> Alert:
    """Return the one of `alerts` that a unit would sound."""
    return min(alerts, key=list(Alert).index)


def build_gas_events(spans: Iterable[AlarmSpan], config: Config) -> list[GasExcluded]:
    """Return the events that tell a Finder of `spans`. Such gas may have given it no reading.

    Bump tests and the alarms of earlier missions are excluded.
    """
    spans = [span for span in spans if not span.is_bump_test and not span.is_from_earlier_mission]
    if not spans:
        return []
    thresholds, ppm_per_percent_lel = config.alarms, config.ppm_per_percent_lel
    min_percent_lel = {
        Alert.LOW: thresholds.low_percent_lel,
        Alert.HIGH: thresholds.high_percent_lel,
        Alert.OVER_RANGE: OVER_RANGE_PERCENT_LEL,
    }
    level_percent_lel = max(max(span.peak_percent_lel or 0.0, min_percent_lel.get(span.alert, 0.0)) for span in spans)
    raw_ppm = max(0.0, *(span.peak_ppm or 0.0 for span in spans))
    if any(span.alert is Alert.OVER_RANGE for span in spans):
        raw_ppm = max(raw_ppm, OVER_RANGE_PERCENT_LEL * ppm_per_percent_lel)
    level_ppm = min(level_percent_lel * ppm_per_percent_lel, PURE_GAS_PPM)
    peaks = GasExcluded(ppm=raw_ppm, compensated_ppm=level_ppm)
    # An event without ppm stands for gas that was only suspected, and so has no level.
    return [GasExcluded(), peaks] if any(span.alert.value.is_gas for span in spans) else [peaks]


def complete_from_readings(
    reported: list[AlarmSpan],
    readings: Sequence[Reading],
    config: Config,
    get_sensor: Callable[[str | None], Sensor],
    origin: Origin | None,
) -> list[AlarmSpan]:
    """Return one unit's `reported` episodes with peaks from its `readings`, and any further ones that those show.

    This is for the parts of a log that hold a unit's readings but not its samples.
    """
    samples = _evaluate_readings(readings, config, get_sensor)
    spans = reported + [
        span
        for span in _detect_episodes(samples, config)
        if not any(other.start_s - CLOCKS_AGREE_WITHIN_S <= span.peak_s <= other.end_s for other in reported)
    ]
    for span in spans:
        span.is_from_readings = True
        ends_s = span.start_s - CLOCKS_AGREE_WITHIN_S, span.end_s
        first, last = (bisect(samples, end_s, key=lambda sample: sample[0].time_s) for end_s in ends_s)
        if during := samples[first:last]:
            peak, span.peak_percent_lel = max(during, key=lambda sample: sample[1])
            span.peak_s, span.peak_ppm = peak.time_s, max(reading.ppm or 0.0 for reading, _ in during)
            span.place = origin.to_degrees(peak.east_m, peak.north_m) if origin else None
    return spans


def _evaluate_readings(
    readings: Sequence[Reading], config: Config, get_sensor: Callable[[str | None], Sensor]
) -> list[tuple[Reading, float]]:
    """Return each gas reading with its alarm level in %LEL."""
    sensors = {name: get_sensor(name) for name in {reading.sensor for reading in readings}}
    levels = {name: AlarmLevel(Lag.of(one), one.noise_ppm, one.floor_ppm) for name, one in sensors.items()}
    return [
        (reading, config.to_percent_lel(levels[reading.sensor].update(reading.time_s, reading.ppm)))
        for reading in readings
        if reading.ppm is not None
    ]


def _detect_episodes(samples: Sequence[tuple[Reading, float]], config: Config) -> list[AlarmSpan]:
    alarms, tracker = GasAlarms(config.alarms, set()), AlarmTracker(samples[0][0].unit if samples else None)
    for reading, percent_lel in samples:
        alarms.update(reading.time_s, percent_lel)
        alarms.release()
        if alarms.active or tracker.active:
            tracker.add_alert(reading.time_s, select_most_urgent(Alert.CONFIDENCE, *alarms.active))
            tracker.add_sample(reading.time_s, reading.ppm, percent_lel)
    return tracker.spans
