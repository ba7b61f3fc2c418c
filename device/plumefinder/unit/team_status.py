"""What a unit tells its team about itself."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from plumefinder.links.team_wire import (
    MOST_ALARM_CHANGES,
    MOST_CHARACTERS,
    MOST_FAULTS,
    AlarmChange,
    AlarmEpisode,
    Place,
    Profile,
    Status,
)
from plumefinder.mission.incident_alarms import ALARMS, AlarmSpan, AlarmTracker
from plumefinder.model.config import Config
from plumefinder.model.state import Alarm
from plumefinder.unit.bump import Phase
from plumefinder.unit.team_clock import UtcClock

if TYPE_CHECKING:
    from plumefinder.unit.instrument import Instrument


def profile_of(config: Config, sensor: str | None = None) -> Profile:
    team = config.team
    kind = team.kind or ("fixed" if team.position else "drone" if config.autopilot.port else "walker")
    return Profile(kind=kind, gas=config.gas, sensor=config.sensor_named(sensor), carrier=config.carrier_named(None))


def select_episodes(spans: Sequence[AlarmSpan], status_number: int, now_s: float) -> tuple[AlarmEpisode, ...]:
    """Return the last two episodes and one earlier one, in rotation.

    A station that was out of range therefore receives every episode, with no acknowledgement.
    """
    earlier_count = max(len(spans) - 2, 0)
    indices = [*([status_number % earlier_count] if earlier_count else []), *range(earlier_count, len(spans))]
    return tuple(AlarmEpisode.from_span(index, spans[index], now_s) for index in indices)


class Reporter:
    def __init__(self, unit: "Instrument", clock: UtcClock, stream: str) -> None:
        self._unit, self._clock, self._stream = unit, clock, stream
        self._changes: deque[AlarmChange] = deque(maxlen=MOST_ALARM_CHANGES)
        self._alarm, self._number = Alarm.NONE, 0
        self._tracker = AlarmTracker(low_percent_lel=unit.config.alarms.low_percent_lel)
        self.height_m: float | None = None

    def track_alarm(self) -> None:
        """Add the unit's present alert and gas sample to its alarm episodes."""
        unit, now_s, fix = self._unit, self._unit.clock(), self._unit.track.fix
        self._tracker.add_alert(now_s, unit.alert)
        position = (fix.latitude, fix.longitude) if fix else None
        is_bump_test = unit.bump.phase is not Phase.IDLE
        has_unmeasured_gas = unit.gas.is_over_range or unit.gas.suspects_gas
        self._tracker.add_sample(now_s, self._ppm, self._percent_lel, position, is_bump_test, has_unmeasured_gas)

    def has_news(self) -> bool:
        """Whether the alarm has changed since the last call."""
        alarm = ALARMS.get(self._unit.alert, Alarm.NONE)
        if alarm is self._alarm:
            return False
        self._alarm, number = alarm, self._changes[-1].number + 1 if self._changes else 0
        self._changes.append(
            AlarmChange(number=number, alarm=alarm, utc_s=self._utc_s, place=self._place, percent_lel=self._percent_lel)
        )
        return True

    def status(self) -> Status:
        unit = self._unit
        self._number += 1
        faults = islice(unit.faults.items(), MOST_FAULTS)
        return Status(
            stream=self._stream,
            number=self._number,
            profile=profile_of(unit.searches.config),
            utc_s=self._utc_s,
            place=self._place,
            height_m=self.height_m,
            alarm=self._alarm,
            alert=unit.alert.value.text,
            percent_lel=self._percent_lel,
            ppm=self._ppm,
            faults={str(name): cause[:MOST_CHARACTERS] for name, cause in faults},
            battery_percent=unit.health.battery_percent,
            bump_test=unit.storage.memory.bump_test[:MOST_CHARACTERS],
            search=unit.state.status if unit.state else None,
            alarm_changes=tuple(self._changes),
            alarm_episodes=select_episodes(self._tracker.spans, self._number, unit.clock()),
        )

    @property
    def _utc_s(self) -> float | None:
        return self._clock.utc_s(self._unit.clock())

    @property
    def _ppm(self) -> float | None:
        return _finite(self._unit.gas.raw_ppm) if self._unit.has_gas_value else None

    @property
    def _percent_lel(self) -> float | None:
        return _finite(self._unit.gas.percent_lel) if self._unit.has_gas_value else None

    @property
    def _place(self) -> Place | None:
        track = self._unit.track
        utc_s = self._clock.utc_s(track.points[-1].time_s) if track.points else None
        if track.fix is None or utc_s is None:
            return None
        return Place(utc_s=utc_s, latitude=track.fix.latitude, longitude=track.fix.longitude)


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
