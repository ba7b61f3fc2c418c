"""What happened when, in words."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from plumefinder.alarms import Alert
from plumefinder.mission.incident import Incident, unit_name
from plumefinder.mission.incident_station import Contact
from plumefinder.mission.log_format import Content, entry_of
from plumefinder.model.events import Blocked, Event, GasExcluded, Joined, SetArea, SetGas, SetKeepOut, SetWind, Zero
from plumefinder.model.plain_text import printable
from plumefinder.model.reading import Reading
from plumefinder.model.state import Status

STATUS_HOLDS_S = 10.0  # A briefer return to a status is left out.
GAS_IN_NOISES = 8.0
LONGEST_TEXT = 500
LAST_BUMP_TEST = "last_bump_test"  # What a unit said of itself, at no particular time.


class Moment(NamedTuple):
    time_s: float
    kind: str
    text: str


def timeline(incident: Incident) -> list[Moment]:
    # A station's log has only its last state, which says nothing of when gas was first seen.
    has_every_status = incident.statuses and any(unit not in incident.teammates for unit in incident.by_unit)
    events = [pair for pair in incident.events if not isinstance(pair[1], GasExcluded)]  # The alarms cover those.
    moments = [
        *([Moment(incident.search_s, "Search", _search_text(incident))] if incident.search else []),
        *(_statuses(incident) if has_every_status else _first_gas(incident)),
        *_alarms(incident),
        *_faults(incident),
        *_list_silences(incident),
        *(Moment(time_s, *_event_text(event)) for time_s, event in events if time_s is not None),
        *(Moment(time_s, *_note_text(note)) for time_s, note in incident.notes if LAST_BUMP_TEST not in note),
    ]
    moments = [Moment(incident.start_s, "Log", "Begins"), *moments, Moment(incident.end_s, "Log", "Ends")]
    moments.sort(key=lambda moment: moment.time_s)
    return [moment._replace(text=printable(moment.text[:LONGEST_TEXT])) for moment in moments]


def _search_text(incident: Incident) -> str:
    carried = incident.carried_readings
    return f"Goes on, with {carried:,} readings from an earlier log" if carried else "Starts"


def _statuses(incident: Incident) -> Iterator[Moment]:
    sensed = "gas" if any(reading.ppm is not None for reading in incident.readings) else "odour"
    seen, shown = {Status.SEARCHING}, Status.SEARCHING
    for (time_s, status), (until_s, _) in pairwise([*incident.statuses, (np.inf, Status.SEARCHING)]):
        if status is shown or (status in seen and until_s - time_s < STATUS_HOLDS_S):
            continue
        if status in (Status.TRACKING, Status.LOCATED) and not seen & {Status.TRACKING, Status.LOCATED}:
            yield Moment(time_s, "Search", f"First {sensed}")
        elif status is Status.TRACKING:
            yield Moment(time_s, "Search", "No longer located" if shown is Status.LOCATED else f"Tracking {sensed}")
        if status is not Status.TRACKING:
            texts = {Status.LOCATED: "Leak located", Status.NO_SOURCE: "Nothing found; small leaks are not ruled out"}
            yield Moment(time_s, "Search", texts.get(status, "Searching again"))
        seen.add(shown := status)


def _first_gas(incident: Incident) -> Iterator[Moment]:
    """With no logged status to go by: each unit's first hit, or first reading far above its own background."""
    for unit, readings in incident.by_unit.items():
        ppm = np.array([reading.ppm or 0.0 for reading in readings])
        noise_ppm = float(np.median(np.abs(np.diff(ppm)))) if len(ppm) > 1 else 0.0
        gas_ppm = np.quantile(ppm, 0.1) + max(GAS_IN_NOISES * noise_ppm, 1.0)
        if first := next((r for r in readings if r.hit or (r.ppm or 0.0) > gas_ppm), None):
            what = "First hit" if first.ppm is None else f"First gas well above the background ({first.ppm:,.0f} ppm)"
            yield Moment(first.time_s, "Search", f"{what}: {unit_name(unit)}")


def _alarms(incident: Incident) -> Iterator[Moment]:
    for number, span in enumerate(incident.alarms, start=1):
        whose = f" on {unit_name(span.unit)}" if incident.teammates or incident.mission else ""
        cause = ", in a bump test" if span.is_bump_test else ""
        yield Moment(span.start_s, "Alarm", f"Alarm {number} begins{whose}{cause}. Highest level: {span.level}")
        if span.has_ended:
            yield Moment(span.end_s, "Alarm", f"Alarm {number} ends")


def _list_silences(incident: Incident) -> Iterator[Moment]:
    for unit in incident.recorded_units:
        if unit.contact in (Contact.SILENT, Contact.DISMISSED):
            yield Moment(unit.received_s, "Fault", f"Last contact with {unit_name(unit.unit)}")


def _faults(incident: Incident) -> Iterator[Moment]:
    before: dict[str, str] = {}
    was_battery_low = False
    for time_s, alert, faults in incident.alerts:
        yield from (Moment(time_s, "Fault", f"{part}: {why}") for part, why in faults.items() if part not in before)
        yield from (Moment(time_s, "Cleared", f"{part}: fault ended") for part in before if part not in faults)
        if alert is Alert.BATTERY and not was_battery_low:
            yield Moment(time_s, "Fault", "Battery low")
        before, was_battery_low = faults, was_battery_low or alert is Alert.BATTERY


def _event_text(event: Event) -> tuple[str, str]:
    match event:
        case Joined():
            return "Team", f"{event.unit} joins"
        case SetWind():
            way = "any side" if event.from_deg is None else f"{event.from_deg:.0f}° ± {event.from_within_deg:.0f}°"
            return "Order", "Wind set: from {}, {:g} to {:g} m/s".format(way, *event.speed_mps)
        case SetArea():
            sides = (*event.east_m, *event.north_m)
            return "Order", "Area set: {:.0f} to {:.0f} m east, {:.0f} to {:.0f} m north".format(*sides)
        case SetGas():
            return "Order", f"Gas set: {event.gas.replace('_', ' ')}"
        case SetKeepOut():
            return "Order", f"Keep-out zones set: {len(event.zones) or 'none'}"
        case Blocked():
            return "Order", f"Way marked as blocked for {unit_name(event.unit)}"
        case Zero():
            return "Order", f"Zero taken on {unit_name(event.unit)}"
    return "Order", type(event).__name__


def _note_text(note: Content) -> tuple[str, str]:
    match note:
        case {"operator": text}:
            return "Operator", str(text)
        case {"bump_test": verdict}:
            return "Bump test", str(verdict).partition(" ")[0]
        case {"estimator_crash": trace} | {"team_crash": trace}:
            part = "team link" if "team_crash" in note else "estimator"
            return "Fault", f"The {part} crashed: " + str(trace).strip().rpartition("\n")[2]
        case {"not_logged": {"samples": int(count), "from_s": float(from_s), "until_s": float(until_s)}}:
            return "Fault", f"The disk was full: the last {until_s - from_s:,.0f} s were not logged ({count:,} samples)"
        case {"orders": number}:
            return "Order", f"The station's orders arrive (number {number})"
        case {"ordered": content} if not isinstance(event := entry_of(content), Reading):
            return "Order", _event_text(event)[1]
        case {"tak": text}:
            return "TAK", str(text)
        case {"training": _, "outcome": outcome}:
            return "Training", str(outcome)
    return "Note", "; ".join(f"{str(key).replace('_', ' ')}: {value}" for key, value in note.items())
