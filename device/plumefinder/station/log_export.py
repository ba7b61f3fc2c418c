"""Writes a mission's stored record as a mission log, in which every unit is a teammate."""

import math
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from plumefinder.mission.incident_station import MissionNote, OmissionNote, UnitNote
from plumefinder.mission.log_format import entry_content, state_content
from plumefinder.mission.log_writer import LogWriter
from plumefinder.model.config import Config
from plumefinder.model.errors import InputError
from plumefinder.model.reading import Reading
from plumefinder.station.estimate import Estimate
from plumefinder.station.feed import Feed, events_between, under_orders
from plumefinder.station.history import ROWS_AT_ONCE, History
from plumefinder.station.record import MissionRecord, get_position


def write_mission_log(
    path: Path, history: History, record: MissionRecord, estimate: Estimate, timezone: str | None
) -> None:
    """Blocks. The last orders hold from the start. `timezone` is the IANA name for a report's local times."""
    mission, first = history.mission, history.first()
    if first is None and not record:
        raise InputError("No unit was heard in this mission, so it has no log. Choose another.")
    feed, log = first and Feed(history.config, first), LogWriter(path)
    times_s = [span.start_s for span in record.alarms.values() if not span.is_from_earlier_mission]
    times_s += [max(unit.received_s, mission.began_utc_s) for unit in record.units.values()]
    zero_utc_s = feed.zero_utc_s if feed else min(times_s, default=mission.began_utc_s)
    checkpoint = {"utc": datetime.fromtimestamp(zero_utc_s, UTC).isoformat(), "latitude": None, "longitude": None}
    if feed:
        log.add("search", 0.0, feed.search(mission.orders).as_content())
        checkpoint |= asdict(feed.origin)
    log.add("checkpoint", 0.0, checkpoint)
    headline = estimate.view["headline"] if estimate.state else None
    note = MissionNote(
        name=mission.name,
        timezone=timezone,
        headline=headline,
        keep_out=mission.orders.keep_out,
        pending_reading_count=max(history.count - estimate.reading_count, 0),
    )
    log.add("note", 0.0, {"mission": note.model_dump(mode="json")})
    _add_record(log, record, zero_utc_s)
    if feed:
        _add_orders(log, history, feed)
        _add_readings(log, history)
    if estimate.state:
        log.add("state", estimate.view["at_s"] - zero_utc_s, state_content(estimate.state))
    log.finish()
    log.save()


def _add_record(log: LogWriter, record: MissionRecord, zero_utc_s: float) -> None:
    for name, unit in record.units.items():
        position, received_s = get_position(unit.status.place), unit.received_s - zero_utc_s
        note = UnitNote(unit=name, contact=unit.contact, received_s=received_s, position=position)
        log.add("note", 0.0, {"unit": name, "last_bump_test": unit.status.bump_test or "none"})
        log.add("note", received_s, {"unit_contact": note.model_dump(mode="json")})
    for span in record.list_alarms():
        log.add("note", span.end_s - zero_utc_s, {"alarm_episode": span.shift_times(-zero_utc_s).as_content()})


def _add_orders(log: LogWriter, history: History, feed: Feed) -> None:
    in_force = Config()
    for orders in history.store.orders_given(history.mission.id):
        before, in_force = in_force, under_orders(Config(), orders, feed.origin)
        for event in events_between(before, in_force):
            log.add("note", max(orders.utc_s - feed.zero_utc_s, 0.0), {"ordered": entry_content(event)})


def _add_readings(log: LogWriter, history: History) -> None:
    time_s, omitted_counts = 0.0, history.count_readings_by_unit()
    for index, entry in enumerate(history.entries(math.inf)):
        time_s = entry.time_s if isinstance(entry, Reading) else time_s
        log.add("reading" if isinstance(entry, Reading) else "event", time_s, entry_content(entry))
        if index % ROWS_AT_ONCE == 0:
            log.save()
        if isinstance(entry, Reading) and entry.unit:
            omitted_counts[entry.unit] -= 1
    causes = history.find_exclusion_causes()
    for unit, count in (+omitted_counts).items():
        note = OmissionNote(unit=unit, reading_count=count, cause=causes.get(unit))
        log.add("note", 0.0, {"omitted_readings": note.model_dump(mode="json")})
