"""What a log says happened, gathered in one pass for the exports and the incident report."""

import math
import statistics
from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from plumefinder.alarms import Alert
from plumefinder.mission.incident_alarms import (
    ALERTS,
    AlarmSpan,
    AlarmTracker,
    LatLon,
    complete_from_readings,
    select_most_urgent,
)
from plumefinder.mission.incident_station import MissionNote, OmissionNote, UnitNote
from plumefinder.mission.log_format import Content, Search, entry_of, parse_state
from plumefinder.mission.log_reader import messages
from plumefinder.model.config import Area, Carrier, Config, Sensor, Wind
from plumefinder.model.errors import InputError
from plumefinder.model.events import Event, Joined, SetArea, SetGas, SetKeepOut, SetWind
from plumefinder.model.plain_text import printable
from plumefinder.model.reading import Reading
from plumefinder.model.state import Alarm, State, Status

TOPICS = ("search", "carried", "reading", "event", "state", "sample", "alert", "note", "checkpoint")
UNIX_TIME_FROM_S = 1e9
RESUMED_BEFORE_S = -600.0  # A resumed search's readings are moved to before this, whatever the real gap was.
PLACED_WITHIN_S = 5.0
UNNAMED = "this unit"
CONDITION_ALERTS = {"over_range": Alert.OVER_RANGE, "gas_warning": Alert.GAS_WARNING}  # By a sample's condition.


class Position(NamedTuple):
    time_s: float
    latitude: float
    longitude: float


@dataclass
class Incident:
    """Times are the log's own. Readings are in the order in which they were logged."""

    path: Path
    search: Search | None = None
    readings: list[Reading] = field(default_factory=list)
    events: list[tuple[float | None, Event]] = field(default_factory=list)  # No time if carried over.
    notes: list[tuple[float, Content]] = field(default_factory=list)
    alerts: list[tuple[float, Alert, dict[str, str]]] = field(default_factory=list)  # With the faults then.
    statuses: list[tuple[float, Status]] = field(default_factory=list)  # Each change.
    positions: list[Position] = field(default_factory=list)
    # None is the log's own unit. A station's log of format 1 names the units that reported their alarms.
    trackers: dict[str | None, AlarmTracker] = field(default_factory=lambda: defaultdict(AlarmTracker))
    # The station's record, in a station's log.
    mission: MissionNote | None = None
    recorded_alarms: list[AlarmSpan] = field(default_factory=list)
    earlier_alarms: list[AlarmSpan] = field(default_factory=list)  # Shown in this mission, but of an earlier one.
    recorded_units: list[UnitNote] = field(default_factory=list)
    omissions: list[OmissionNote] = field(default_factory=list)
    timezone: tzinfo | None = UTC  # Of `when`. None is this computer's.
    state: State | None = None  # The last that was logged.
    state_s: float = 0.0
    state_reading_count: int = 0  # The number of readings that were logged before `state`.
    search_s: float = 0.0
    start_s: float = 0.0
    end_s: float = 0.0
    carried_readings: int = 0
    utc_offset_s: float | None = None

    @cached_property
    def config(self) -> Config:
        """The search's config, with the gas, area, wind and zones that were in force at the end."""
        changes: Content = {}
        for _, event in self.events:
            match event:
                case SetGas():
                    changes["gas"] = event.gas
                case SetArea():
                    changes["area"] = Area(**event.model_dump())
                case SetWind():
                    changes["wind"] = Wind(**event.model_dump())
                case SetKeepOut():
                    changes["keep_out"] = event.zones
        return (self.search.config if self.search else Config()).model_copy(update=changes)

    @cached_property
    def keep_out(self) -> list[list[LatLon]]:
        """The vertices of each zone that was in force at the end."""
        if self.mission:
            return [list(zone) for zone in self.mission.keep_out]
        origin = self.search.origin if self.search else None
        return [[origin.to_degrees(*corner) for corner in zone.corners_m] for zone in self.config.keep_out if origin]

    @cached_property
    def teammates(self) -> dict[str | None, Joined]:
        return {event.unit: event for _, event in self.events if isinstance(event, Joined)}

    @cached_property
    def by_unit(self) -> dict[str | None, list[Reading]]:
        """Each unit's readings, in time order."""
        units = defaultdict(list)
        for reading in sorted(self.readings, key=lambda reading: reading.time_s):
            units[reading.unit].append(reading)
        return dict(units)

    @cached_property
    def own_unit(self) -> str | None:
        return next((unit for unit in self.by_unit if unit not in self.teammates), self.config.team.name)

    @cached_property
    def alarms(self) -> list[AlarmSpan]:
        """As they sounded, where the log says so. Otherwise as judged from the readings."""
        if self.mission:
            return self.recorded_alarms
        spans = [replace(span, unit=self.own_unit) for span in self.trackers[None].spans]
        origin = self.search.origin if self.search else None
        for unit in dict.fromkeys([*self.by_unit, *self.trackers]):
            readings = self.by_unit.get(unit, [])
            if self.alerts and unit == self.own_unit:
                readings = [reading for reading in readings if reading.time_s < self.alerts[0][0] - 1.0]
            reported = [replace(span, unit=unit) for span in self.trackers[unit].spans] if unit else []
            spans += complete_from_readings(reported, readings, self.config, partial(self.sensor_of, unit), origin)
        return sorted((replace(span, place=self._place_of(span)) for span in spans), key=lambda span: span.start_s)

    def carrier_of(self, unit: str | None) -> Carrier:
        return self.teammates[unit].carrier if unit in self.teammates else self.config.carrier_named(unit)

    def sensor_of(self, unit: str | None, sensor: str | None) -> Sensor:
        return self.teammates[unit].sensor if unit in self.teammates else self.config.sensor_named(sensor)

    def utc(self, time_s: float) -> datetime | None:
        if time_s >= UNIX_TIME_FROM_S:
            return datetime.fromtimestamp(time_s, UTC)
        if self.utc_offset_s is None or (self.carried_readings and time_s <= RESUMED_BEFORE_S + 1e-3):
            return None
        return datetime.fromtimestamp(time_s + self.utc_offset_s, UTC)

    def when(self, time_s: float) -> str:
        if utc := self.utc(time_s):
            return f"{utc.astimezone(self.timezone):%Y-%m-%d %H:%M:%S}"
        return f"+{duration_text(time_s)}" if time_s >= 0.0 else "before the restart"

    def _place_of(self, span: AlarmSpan) -> tuple[float, float] | None:
        """Gas that is over range, or of a bump test, gives no reading. The GPS still says where it was."""
        if span.place or span.unit != self.own_unit:
            return span.place
        after = bisect(self.positions, span.peak_s, key=lambda position: position.time_s)
        near = min(self.positions[max(after - 1, 0) : after + 1], key=lambda p: abs(p[0] - span.peak_s), default=None)
        return near[1:] if near and abs(near.time_s - span.peak_s) <= PLACED_WITHIN_S else None


def unit_name(unit: str | None) -> str:
    return printable(unit or UNNAMED)


def duration_text(span_s: float) -> str:
    minutes, seconds = divmod(round(span_s), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}"


def read_incident(path: Path) -> Incident:
    incident, offsets_s = Incident(path), []
    state: Content | None = None
    start_s, end_s = math.inf, -math.inf
    for topic, time_s, content in messages(path, TOPICS):
        start_s, end_s = min(start_s, time_s), max(end_s, time_s)
        try:
            if topic == "state":
                if state is None or content["status"] != state["status"]:
                    incident.statuses.append((time_s, Status(content["status"])))
                state, incident.state_s, incident.state_reading_count = content, time_s, len(incident.readings)
            elif topic == "checkpoint" and content["utc"]:
                offsets_s.append(datetime.fromisoformat(content["utc"]).timestamp() - time_s)
            _take(incident, topic, time_s, content)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise _damaged(path, topic, time_s) from error
    if start_s > end_s:
        raise InputError(f"{path}: the log is empty, as the unit stopped at once. Give another.")
    try:
        incident.state = parse_state(state, incident.config) if state else None
    except ValueError as error:
        raise _damaged(path, "state", incident.state_s) from error
    # A log's times are never negative, but an alarm may have begun before the station's first reading.
    incident.start_s, incident.end_s = min([start_s, *(span.start_s for span in incident.recorded_alarms)]), end_s
    # One offset for the whole log: a receiver's first dates can be wrong, and times must keep their order.
    incident.utc_offset_s = statistics.median(offsets_s) if offsets_s else None
    for tracker in incident.trackers.values():
        if tracker.active:
            tracker.active.end_s = end_s
    return incident


def read_gas_spans(path: Path) -> list[AlarmSpan]:
    """Return a station's alarm episodes, and one span with the peaks of a unit's samples outside bump tests."""
    spans, alerts, peak_ppm, peak_percent_lel = [], {Alert.CONFIDENCE}, 0.0, 0.0
    for topic, time_s, content in messages(path, ("sample", "note")):
        try:
            if "alarm_episode" in content:
                spans.append(AlarmSpan.from_content(content["alarm_episode"]))
            elif "reports_its_alarm_as" in content:
                alerts.add(ALERTS[Alarm(content["reports_its_alarm_as"])])
            elif topic == "sample" and not content.get("bump_test"):
                alerts.add(CONDITION_ALERTS.get(content["condition"], Alert.CONFIDENCE))
                peak_ppm = max(peak_ppm, content["ppm"] or 0.0)
                peak_percent_lel = max(peak_percent_lel, content["percent_lel"] or 0.0)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise _damaged(path, topic, time_s) from error
    return [*spans, AlarmSpan(0.0, 0.0, select_most_urgent(*alerts), 0.0, peak_ppm, peak_percent_lel)]


def _take(incident: Incident, topic: str, time_s: float, content: Content) -> None:
    match topic:
        case "reading" | "event" | "carried":
            if "type" not in content and incident.search:
                content.setdefault("unit", incident.search.config.team.name)
            if isinstance(entry := entry_of(content), Reading):
                incident.readings.append(entry)
                incident.carried_readings += topic == "carried"
            else:
                incident.events.append((None if topic == "carried" else time_s, entry))
        case "sample":
            ppm, percent_lel = (None if content[key] is None else float(content[key]) for key in ("ppm", "percent_lel"))
            is_bump_test, has_unmeasured_gas = (
                bool(content.get("bump_test")),
                content.get("condition") in CONDITION_ALERTS,
            )
            incident.trackers[None].add_sample(time_s, ppm, percent_lel, None, is_bump_test, has_unmeasured_gas)
        case "checkpoint" if content.get("latitude") is not None:
            incident.positions.append(Position(time_s, float(content["latitude"]), float(content["longitude"])))
        case "alert":
            incident.alerts.append((time_s, Alert[content["alert"]], dict(content["faults"])))
            incident.trackers[None].add_alert(time_s, Alert[content["alert"]])
        case "note" if "reports_its_alarm_as" in content:
            alert = ALERTS[Alarm(content["reports_its_alarm_as"])]
            incident.trackers[str(content["unit"])].add_alert(time_s, alert)
        case "note" if "mission" in content:
            incident.mission = MissionNote.model_validate(content["mission"])
        case "note" if "alarm_episode" in content:
            span = AlarmSpan.from_content(content["alarm_episode"])
            (incident.earlier_alarms if span.is_from_earlier_mission else incident.recorded_alarms).append(span)
        case "note" if "unit_contact" in content:
            incident.recorded_units.append(UnitNote.model_validate(content["unit_contact"]))
        case "note" if "omitted_readings" in content:
            incident.omissions.append(OmissionNote.model_validate(content["omitted_readings"]))
        case "note":
            incident.notes.append((time_s, dict(content)))
        case "search":
            incident.search, incident.search_s = Search.of(content), time_s


def _damaged(path: Path, topic: str, time_s: float) -> InputError:
    return InputError(f"{path}, at {time_s:.1f} s: a /{topic} message is damaged. Copy the log again.")
