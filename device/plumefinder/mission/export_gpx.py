"""A log as GPX 1.1, which has no areas: an outline is a closed route."""

import math

from gpxpy.gpx import GPX, GPXRoute, GPXRoutePoint, GPXTrack, GPXTrackPoint, GPXTrackSegment, GPXWaypoint

from plumefinder.mission import export_features as features
from plumefinder.mission.incident import Incident, unit_name
from plumefinder.model.plain_text import printable
from plumefinder.model.state import State

MOST_POINTS = 20_000


def gpx_text(incident: Incident, state: State) -> str:
    gpx = GPX()
    gpx.creator, gpx.name = "plumefinder", printable(incident.path.name)
    for found in features.findings(incident, state):
        text, (longitude, latitude) = printable(found.description), found.corners[0]
        if len(found.corners) == 1:
            point = GPXWaypoint(latitude, longitude, time=found.utc, name=found.name, description=text, type=found.kind)
            gpx.waypoints.append(point)
        else:
            route = GPXRoute(f"{found.name} (outline, not a path)", text)
            route.points = [GPXRoutePoint(*corner[::-1]) for corner in found.corners]
            gpx.routes.append(route)
    run = math.ceil(len(incident.readings) / MOST_POINTS)
    for unit, points in features.placed_by_unit(incident).items():
        track = GPXTrack(unit_name(unit), features.thinning_text(run))
        for stretch in features.stretches(points):
            track.segments.append(GPXTrackSegment(list(map(_point, features.strongest_of_each(stretch, run)))))
        gpx.tracks.append(track)
    return gpx.to_xml(version="1.1")


def _point(point: features.Placed) -> GPXTrackPoint:
    return GPXTrackPoint(point.latitude, point.longitude, time=point.utc, comment=features.value_text(point.reading))
