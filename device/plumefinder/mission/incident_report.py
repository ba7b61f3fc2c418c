"""The incident report: the usual report, with the record of what happened."""

from collections.abc import Iterator
from functools import partial

from plumefinder.mission.incident import Incident, duration_text, unit_name
from plumefinder.mission.incident_map import draw_incident_map
from plumefinder.mission.incident_station import Contact
from plumefinder.mission.incident_timeline import LAST_BUMP_TEST, timeline
from plumefinder.mission.report import report_html
from plumefinder.mission.result import Result
from plumefinder.model.plain_text import printable

SENSOR_KINDS = {"mps": "MPS", "mps_i2c": "MPS", "lines": "gas instrument"}
CONTACT_TEXTS = {Contact.SILENT: "silent, not accounted for", Contact.DISMISSED: "silent, accounted for"}


def incident_html(incident: Incident, result: Result | None) -> str:
    return report_html(
        result,
        "incident.html",
        partial(draw_incident_map, incident),
        incident=incident,
        title=printable(incident.mission.name if incident.mission else incident.path.name),
        timezone=_format_timezone(incident),
        silent_units=[
            (unit, CONTACT_TEXTS[unit.contact]) for unit in incident.recorded_units if unit.contact in CONTACT_TEXTS
        ],
        timeline=timeline(incident),
        told_bump_tests=[
            (unit_name(str(note["unit"]) if "unit" in note else None), printable(str(note[LAST_BUMP_TEST])))
            for _, note in incident.notes
            if LAST_BUMP_TEST in note
        ],
        units=list(_units(incident)),
        duration=duration_text,
        unit_name=unit_name,
    )


def _format_timezone(incident: Incident) -> str | None:
    """Return the zone's name and its offsets at the log's ends, or None if the log has no date."""
    ends_s = incident.start_s, incident.end_s
    ends = [utc.astimezone(incident.timezone) for time_s in ends_s if (utc := incident.utc(time_s))]
    if not ends:
        return None
    offsets = ", then ".join(dict.fromkeys(f"UTC{end:%:z}" for end in ends))
    name = str(incident.timezone or ends[-1].tzname())
    return "UTC" if name == "UTC" else f"local time, {name} ({offsets})"


def _units(incident: Incident) -> Iterator[tuple[str, ...]]:
    """Name, sensors, carrier, readings, first and last."""
    for unit in dict.fromkeys([*incident.by_unit, *incident.teammates]):
        readings, carrier = incident.by_unit.get(unit, []), incident.carrier_of(unit)
        names = dict.fromkeys(reading.sensor for reading in readings if reading.ppm is not None)
        sensors = [_sensor_text(incident, unit, name) for name in names]
        if any(reading.hit is not None for reading in readings):
            sensors.append(f"antenna, {sum(bool(reading.hit) for reading in readings):,} hits")
        if any(reading.wind_speed_mps is not None for reading in readings):
            sensors.append("measured wind")
        yield (
            unit_name(unit),
            "; ".join(sensors),
            f"{carrier.height_m:g} m up, {carrier.speed_mps:g} m/s",
            f"{len(readings):,}",
            *(incident.when(readings[end].time_s) if readings else "" for end in (0, -1)),
        )


def _sensor_text(incident: Incident, unit: str | None, name: str | None) -> str:
    sensor = incident.sensor_of(unit, name)
    kind = None if unit in incident.teammates else SENSOR_KINDS.get(incident.config.gas_sensor.kind)
    parts = [printable(name or kind or "gas sensor"), f"lag {sensor.rise_s:g} s"]
    parts += [f"noise {sensor.noise_ppm:g} ppm"] if sensor.noise_ppm else []
    parts += [f"reads 0 below {sensor.floor_ppm:,g} ppm"] if sensor.floor_ppm else []
    return ", ".join(parts)
