"""Cursor-on-Target events for units, leaks and their ellipses. No socket and no clock."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, tostring

from plumefinder.model.frame import Origin
from plumefinder.model.plain_text import printable
from plumefinder.model.state import Alarm, Source, State
from plumefinder.model.wording import leak_text, named_sources

UNKNOWN_M = 9999999.0
UNIT_STALE_S = 30.0  # A walker is then 40 m from the marker.
GUESS_STALE_S = 60.0
LOCATED_STALE_S = 600.0  # A leak stays put, and should outlast a gap in the link.
WALKER, DRONE, MARKER, ELLIPSE, REMOVAL = "a-f-G-E-S", "a-f-A-C-H-q", "a-u-G", "u-d-c-e", "t-x-d-d"
RED, YELLOW = 0xFF0000, 0xFFD400


@dataclass(frozen=True, slots=True)
class CotEvent:
    uid: str  # An event replaces the last one with its uid.
    xml: bytes
    lasts_s: float


def unit_event(
    name: str,
    latitude: float,
    longitude: float,
    seen: datetime,
    *,
    error_m: float | None = None,
    ppm: float | None = None,
    alarm: Alarm = Alarm.NONE,
    is_flying: bool = False,
    remarks: str = "",
) -> CotEvent:
    """`seen` is when the unit was there, not now, so that a silent unit goes stale."""
    kind = DRONE if is_flying else WALKER
    event = _event(_uid("unit", name), kind, "m-g", seen, UNIT_STALE_S, (latitude, longitude), error_m)
    warning = "" if alarm is Alarm.NONE else f" {alarm.upper()} GAS ALARM"
    gas = "No gas value." if ppm is None else f"{ppm:.0f} ppm."
    _describe(event, name + warning, f"{gas} {remarks}".strip())
    return _finished(event, UNIT_STALE_S)


def leak_events(owner: str, state: State, origin: Origin, now: datetime) -> list[CotEvent]:
    """Each leak's ellipse, and a marker only once it is located: a pin on a guess would be walked to.

    `owner` names the unit or station whose estimate this is.
    """
    events = []
    for number, source in enumerate(named_sources(state).values(), start=1):
        uid, place = _uid("leak", owner, str(number)), origin.to_degrees(source.east_m, source.north_m)
        lasts_s = LOCATED_STALE_S if source.located else GUESS_STALE_S
        remarks = f"{leak_text(source, state)} Estimated by {owner}."
        name = f"Gas leak {number}" + (" (stopped)" if source.stopped else "")
        if source.located:
            marker = _event(uid, MARKER, "m-f", now, lasts_s, place, source.sigma_m)
            _describe(marker, name, remarks)
            events.append(_finished(marker, lasts_s))
        outline = _event(f"{uid}.ellipse", ELLIPSE, "m-f", now, lasts_s, place, source.sigma_m)
        title = f"{name}: 95% area" if source.located else f"NOT LOCATED: possible area of {name.lower()}"
        _draw_ellipse(_describe(outline, title, remarks), f"{uid}.ellipse", source)
        events.append(_finished(outline, lasts_s))
    return events


def removal_event(uid: str, now: datetime) -> CotEvent:
    """Takes a marker or shape off the map before it goes stale."""
    event = _event(f"{uid}.removal", REMOVAL, "m-g", now, GUESS_STALE_S, (0.0, 0.0), None)
    detail = SubElement(event, "detail")
    SubElement(detail, "link", uid=uid, relation="none", type="none")
    SubElement(detail, "__forcedelete")
    return CotEvent(uid, _finished(event, GUESS_STALE_S).xml, LOCATED_STALE_S)


def _draw_ellipse(detail: Element, uid: str, source: Source) -> None:
    ellipse, shape = source.ellipse, SubElement(detail, "shape")
    # ATAK reads full lengths, though some senders write half.
    major, minor = f"{2 * ellipse.semi_major_m:.2f}", f"{2 * ellipse.semi_minor_m:.2f}"
    SubElement(shape, "ellipse", major=major, minor=minor, angle=f"{ellipse.major_axis_deg:.1f}")
    rgb, opacity = (RED, 0x40) if source.located else (YELLOW, 0x00)
    style = SubElement(SubElement(shape, "link", uid=f"{uid}.Style", type="b-x-KmlStyle", relation="p-c"), "Style")
    for kml_tag, tag, alpha in (("LineStyle", "strokeColor", 0xFF), ("PolyStyle", "fillColor", opacity)):
        argb = bytes([alpha]) + rgb.to_bytes(3)  # TAK's order, even in this KML.
        SubElement(SubElement(style, kml_tag), "color").text = argb.hex()
        SubElement(detail, tag, value=str(int.from_bytes(argb, signed=True)))
    SubElement(detail, "strokeWeight", value="3.0")
    SubElement(detail, "strokeStyle", value="solid" if source.located else "dashed")
    SubElement(detail, "labels_on", value="true")


def _uid(*parts: str) -> str:
    quoted = (quote(part, safe="", errors="backslashreplace").replace(".", "%2E") for part in parts)
    return ".".join(["plumefinder", *quoted])


def _event(
    uid: str, kind: str, how: str, time: datetime, lasts_s: float, place: tuple[float, float], error_m: float | None
) -> Element:
    start, stale = (f"{(time + timedelta(seconds=s)).astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}" for s in (0.0, lasts_s))
    event = Element("event", version="2.0", uid=uid, type=kind, how=how, time=start, start=start, stale=stale)
    # Our heights are above the ground, and `hae` is above the ellipsoid.
    unknown, error = str(UNKNOWN_M), f"{UNKNOWN_M if error_m is None else error_m:.1f}"
    SubElement(event, "point", lat=f"{place[0]:.7f}", lon=f"{place[1]:.7f}", hae=unknown, ce=error, le=unknown)
    return event


def _describe(event: Element, callsign: str, remarks: str) -> Element:
    detail = SubElement(event, "detail")
    SubElement(detail, "contact", callsign=printable(callsign))
    SubElement(detail, "remarks").text = printable(remarks)
    return detail


def _finished(event: Element, lasts_s: float) -> CotEvent:
    return CotEvent(event.attrib["uid"], tostring(event, encoding="utf-8", xml_declaration=True), lasts_s)
