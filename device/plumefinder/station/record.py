"""A mission's units and alarms, exactly as the store holds them. Every page and report is derived from this."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from plumefinder.alarms import Alert
from plumefinder.links.team_wire import AlarmChange, Place, Status
from plumefinder.mission.incident_alarms import ALERTS, LEVELS, AlarmSpan, AlarmTracker, LatLon, select_most_urgent
from plumefinder.mission.incident_station import Contact


class EpisodeKey(NamedTuple):
    unit: str
    stream: str
    number: int


@dataclass(frozen=True, slots=True)
class UnitRecord:
    status: Status  # The last one. Its position is the last one known, which may be from an earlier status.
    received_s: float
    contact: Contact


@dataclass(slots=True)
class MissionRecord:
    """Times are UTC by the units' clocks. Values are replaced, never mutated, so a worker may hold a shallow copy."""

    units: dict[str, UnitRecord] = field(default_factory=dict)
    alarms: dict[EpisodeKey, AlarmSpan] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.units or self.alarms)

    def merge(self, changes: "MissionRecord") -> None:
        self.units |= changes.units
        self.alarms |= changes.alarms

    def list_alarms(self) -> list[AlarmSpan]:
        """Return the episodes in order of start."""
        return sorted(self.alarms.values(), key=lambda span: (span.start_s, span.unit))

    def find_active_alarms(self, unit: str) -> dict[EpisodeKey, AlarmSpan]:
        """Return the episodes of `unit` that have not ended."""
        return {key: span for key, span in self.alarms.items() if key.unit == unit and not span.has_ended}

    def select_carried_over(self, contacts: set[Contact]) -> "MissionRecord":
        """Return what the next mission starts with: units with one of `contacts`, and active alarms with their units.

        Only the commander's dismissal drops a unit that is in alarm.
        """
        units = {name: unit for name, unit in self.units.items() if unit.contact is not Contact.DISMISSED}
        alarms = {
            key: replace(span, is_from_earlier_mission=True)
            for key, span in self.alarms.items()
            if not span.has_ended and key.unit in units
        }
        in_alarm = {key.unit for key in alarms}
        return MissionRecord({n: u for n, u in units.items() if u.contact in contacts or n in in_alarm}, alarms)

    def compute_changes(self, unit: str, status: Status, now_s: float) -> "MissionRecord":
        """Return the rows that `status` adds or replaces. Only a unit's own report ends an alarm, never its silence."""
        previous = self.units[unit].status if unit in self.units else None
        status_s = status.utc_s or now_s
        active = self.find_active_alarms(unit)
        # A restarted unit reports a latched alarm as a new episode of its new stream.
        alarms = {key: replace(span, has_ended=True) for key, span in active.items() if key.stream != status.stream}
        active = {key: span for key, span in active.items() if key not in alarms}
        if status.alarm_episodes is None:
            alarms |= self._track_alarm_changes(unit, status, previous, status_s, active)
        else:
            alarms |= self._merge_episodes(unit, status, status_s, active)
        status = status.model_copy(update={"place": status.place or (previous and previous.place)})
        contact = Contact.SWITCHED_OFF if status.is_leaving else Contact.CONNECTED
        return MissionRecord({unit: UnitRecord(status, status_s, contact)}, alarms)

    def _merge_episodes(
        self, unit: str, status: Status, status_s: float, active: dict[EpisodeKey, AlarmSpan]
    ) -> dict[EpisodeKey, AlarmSpan]:
        alarms = {}
        for episode in status.alarm_episodes or ():
            key, span = EpisodeKey(unit, status.stream, episode.number), episode.to_span(unit, status_s)
            if key in active:
                span.start_s = active[key].start_s  # Browsers identify an acknowledged alarm by its start.
            alarms[key] = span
        return alarms

    def _track_alarm_changes(
        self, unit: str, status: Status, previous: Status | None, status_s: float, active: dict[EpisodeKey, AlarmSpan]
    ) -> dict[EpisodeKey, AlarmSpan]:
        """For a sender without `alarm_episodes`: its statuses are the samples."""
        seen = previous.alarm_changes if previous and previous.stream == status.stream else ()
        last_number = max((change.number for change in seen), default=-1)
        tracker = AlarmTracker(unit, next(map(replace, active.values()), None))
        add_alarm_changes(tracker, (c for c in status.alarm_changes if c.number > last_number), status_s)
        add_status(tracker, status, status_s)
        keys = [*active][:1]
        keys += [build_key(span, status.stream) for span in tracker.spans[len(keys) :]]
        return dict(zip(keys, tracker.spans, strict=True))


def build_key(span: AlarmSpan, stream: str) -> EpisodeKey:
    """Return the key of an episode that its unit did not number: the number is its start in milliseconds."""
    return EpisodeKey(span.unit or "", stream, round(span.start_s * 1000))


def add_alarm_changes(tracker: AlarmTracker, changes: Iterable[AlarmChange], default_utc_s: float) -> None:
    for change in changes:
        utc_s = change.utc_s or default_utc_s
        tracker.add_alert(utc_s, ALERTS[change.alarm])
        tracker.add_sample(utc_s, None, change.percent_lel, get_position(change.place))


def add_status(tracker: AlarmTracker, status: Status, utc_s: float) -> None:
    tracker.add_alert(utc_s, alert := parse_gas_alert(status))
    is_over_range = alert is Alert.OVER_RANGE and status.percent_lel is None
    position = get_position(status.place)
    tracker.add_sample(utc_s, status.ppm, status.percent_lel, position, has_unmeasured_gas=is_over_range)


def parse_gas_alert(status: Status) -> Alert:
    """Return the more urgent of the status's alarm and its gas banner, or CONFIDENCE if it has neither."""
    return select_most_urgent(ALERTS[status.alarm], *(alert for alert in LEVELS if alert.value.text == status.alert))


def get_position(fix: Place | None) -> LatLon | None:
    """Return the latitude and longitude of `fix`, if there is one."""
    return (fix.latitude, fix.longitude) if fix else None
