"""A log as KML."""

import math
from datetime import datetime
from html import escape

import fastkml
from pygeoif import LineString, Point, Polygon

from plumefinder.mission import export_features as features
from plumefinder.mission.incident import Incident, unit_name
from plumefinder.model.plain_text import printable
from plumefinder.model.state import State

MOST_READINGS = 1500  # Viewers slow down or refuse at about 2,000 placemarks.
# KML's colours are blue, green, red.
COLOURS = {"leak": "0000ff", "guess": "00d4ff", "ellipse": "9e4f0b", "flammable_zone": "6f00d0", "alarm": "008ae0"}
READING_COLOURS = ("ccffff", "76d9fe", "3c8dfd", "1c1ae3", "260080")


class _DefaultIconStyle(fastkml.IconStyle):
    """Tints the viewer's own icon, so that the file needs no network. fastkml omits a style that is falsy."""

    def __bool__(self) -> bool:
        return True

    @classmethod
    def get_tag_name(cls) -> str:
        return "IconStyle"


def kml_text(incident: Incident, state: State) -> str:
    marks = []
    for found in features.findings(incident, state):
        shape = Point(*found.corners[0]) if len(found.corners) == 1 else Polygon(found.corners)
        marks.append(_placemark(found.name, found.description, found.kind, shape, found.utc))
    folders = [fastkml.Folder(name="Leaks, zones and alarms", features=marks)]
    run = math.ceil(len(incident.readings) / MOST_READINGS)
    top_ppm = max(max(reading.ppm or 0.0 for reading in incident.readings), 10.0)
    for unit, points in features.placed_by_unit(incident).items():
        name, marks = unit_name(unit), []
        for stretch in features.stretches(points):
            if len(stretch) > 1:
                line = LineString([(point.longitude, point.latitude) for point in stretch])
                marks.append(_placemark(f"Track of {name}", name, "track", line, None))
        for reading, longitude, latitude, utc in features.strongest_of_each(points, run):
            share = float(bool(reading.hit)) if reading.ppm is None else math.sqrt(max(reading.ppm, 0.0) / top_ppm)
            style = f"reading{round(share * (len(READING_COLOURS) - 1))}"
            marks.append(_placemark(features.value_text(reading), name, style, Point(longitude, latitude), utc))
        folders.append(fastkml.Folder(name=name, description=features.thinning_text(run), features=marks))
    styles = [_style(kind, colour, 1.1, 1.0) for kind, colour in (COLOURS | {"track": "999999"}).items()]
    styles += [_style(f"reading{number}", colour, 0.4, 0.0) for number, colour in enumerate(READING_COLOURS)]
    document = fastkml.Document(name=printable(incident.path.name), styles=styles, features=folders)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + fastkml.KML(features=[document]).to_string(precision=8)


def _placemark(
    name: str, text: str, style: str, shape: Point | LineString | Polygon, utc: datetime | None
) -> fastkml.Placemark:
    return fastkml.Placemark(
        name=name,
        description=escape(printable(text)),  # Viewers show it as HTML, so XML's own escaping is not enough.
        style_url=fastkml.StyleUrl(url=f"#{style}"),
        times=fastkml.TimeStamp(timestamp=fastkml.KmlDateTime(utc)) if utc else None,
        geometry=shape,
    )


def _style(name: str, colour: str, icon_scale: float, label_scale: float) -> fastkml.Style:
    parts = (
        _DefaultIconStyle(color=f"ff{colour}", scale=icon_scale),
        fastkml.LabelStyle(scale=label_scale),
        fastkml.LineStyle(color=f"ff{colour}", width=2),
        fastkml.PolyStyle(color=f"30{colour}"),
    )
    return fastkml.Style(id=name, styles=parts)
