"""A log as GeoJSON (RFC 7946)."""

import json
from typing import Any

from plumefinder.mission.export_features import Placed, findings, iso, placed_by_unit, stretches
from plumefinder.mission.incident import Incident, unit_name
from plumefinder.model.state import State

MEASURED = ("time_s", "sensor", "ppm", "hit", "height_m", "wind_speed_mps", "wind_from_deg", "position_error_m")


def geojson_text(incident: Incident, state: State) -> str:
    features = []
    for found in findings(incident, state):
        properties = {"kind": found.kind, "name": found.name, "description": found.description, **found.properties}
        if len(found.corners) == 1:
            features.append(_feature("Point", found.corners[0], properties))
        else:
            features.append(_feature("Polygon", [found.corners], properties))
    for unit, points in placed_by_unit(incident).items():
        name = unit_name(unit)
        for stretch in stretches(points):
            if len(stretch) > 1:
                span = {"start": iso(stretch[0].utc), "end": iso(stretch[-1].utc)}
                line = [(point.longitude, point.latitude) for point in stretch]
                features.append(_feature("LineString", line, {"kind": "track", "name": name, "unit": name, **span}))
        features += [_reading(name, point) for point in points]
    return json.dumps({"type": "FeatureCollection", "features": features}, separators=(",", ":"), allow_nan=False)


def _reading(unit: str, point: Placed) -> dict[str, Any]:
    measured = {name: value for name in MEASURED if (value := getattr(point.reading, name)) is not None}
    properties = {"kind": "reading", "unit": unit, "time": iso(point.utc), **measured}
    return _feature("Point", (point.longitude, point.latitude), properties)


def _feature(shape: str, coordinates: object, properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "Feature", "geometry": {"type": shape, "coordinates": coordinates}, "properties": properties}
