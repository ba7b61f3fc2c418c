"""A recorded track: GPX, a receiver's NMEA, or a table."""

import math
import re
from collections.abc import Sequence
from datetime import UTC
from itertools import pairwise
from pathlib import Path

import gpxpy
import numpy as np
from gpxpy.gpx import GPXException

from plumefinder.drivers.gnss import GnssParser
from plumefinder.drivers.samples import Fix
from plumefinder.mission.survey_join import Series, build_track, read_track_table
from plumefinder.mission.tables.clock import Clock, through_midnight
from plumefinder.mission.tables.columns import ColumnRead
from plumefinder.mission.tables.limits import MAX_BYTES
from plumefinder.mission.tables.options import TableOptions
from plumefinder.mission.tables.table import ENCODING_REMEDY
from plumefinder.mission.tables.workbook import is_workbook
from plumefinder.model.errors import InputError
from plumefinder.model.plain_text import printable
from plumefinder.model.text_file import decoded, read_bytes

MAX_GPX_BYTES = 40_000_000  # gpxpy takes about twenty times a file's size in memory.
NMEA = re.compile(rb"\$[A-Z]{2}(GGA|RMC),")
LOOKED_AT, PIECE_BYTES = 65_536, 1 << 20
FIELDS = ("latitude", "longitude", "hdop", "position_error_m")

_Row = tuple[float, float, float, float | None, float | None]  # A time, and those fields.


def read_track(path: Path, options: TableOptions) -> Series:
    data = read_bytes(path, MAX_BYTES)
    if is_workbook(data):
        return read_track_table(path, data, options)
    if NMEA.search(data, endpos=LOOKED_AT):  # Before it is decoded, as receivers mix binary frames in.
        return _from_nmea(path, data)
    text = decoded(path, data, options.encoding, ENCODING_REMEDY)
    if NMEA.search(text[:LOOKED_AT].encode()):
        return _from_nmea(path, text.encode())
    return _from_gpx(path, text) if "<gpx" in text[:LOOKED_AT] else read_track_table(path, text, options)


def _from_nmea(path: Path, data: bytes) -> Series:
    parser = GnssParser()
    samples = (
        each for start in range(0, len(data), PIECE_BYTES) for each in parser.feed(data[start : start + PIECE_BYTES])
    )
    fixes = [sample for sample in samples if isinstance(sample, Fix)]
    if not fixes:
        raise InputError(f"{path}: no GGA or RMC sentence has a fix and a good checksum. Give another track.")
    times_s = through_midnight(np.array([fix.time_of_day_s for fix in fixes]))
    dated = [(row, fix.utc.timestamp()) for row, fix in enumerate(fixes) if fix.utc]
    for row, utc_s in dated[:1]:
        times_s += utc_s - times_s[row]
    for row, utc_s in dated:
        times_s[row] = utc_s
    rows = [
        (time_s, fix.latitude, fix.longitude, fix.hdop, fix.error_m) for time_s, fix in zip(times_s, fixes, strict=True)
    ]
    return _series(path, rows, "GGA and RMC", has_date=bool(dated))


def _from_gpx(path: Path, text: str) -> Series:
    if len(text) > MAX_GPX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_GPX_BYTES / 1e6:g} MB for GPX. Keep only this day.")
    if "<!ENTITY" in text:
        raise InputError(f"{path}: it defines XML entities, which GPX has no use for. Export the track again.")
    try:
        gpx = gpxpy.parse(text[text.index("<gpx") :])  # Its declaration may name an encoding that it no longer has.
    except (GPXException, ValueError) as error:
        raise InputError(f"{path}: damaged GPX ({error}). Export the track again.") from error
    tracks = [[point for part in track.segments for point in part.points if point.time] for track in gpx.tracks]
    spans = sorted((times[0], times[-1]) for track in tracks if (times := sorted(_utc_s(each) for each in track)))
    if not spans:
        raise InputError(f"{path}: no track point has a time. Export the recorded track, not a route or waypoints.")
    if any(later[0] < earlier[1] for earlier, later in pairwise(spans)):
        raise InputError(f"{path}: two tracks cover the same time. Keep only the one of the gas sensor's carrier.")
    rows = [
        (_utc_s(point), point.latitude, point.longitude, point.horizontal_dilution, None)
        for track in tracks
        for point in track
        if point.type_of_gpx_fix != "none" and (point.latitude or point.longitude)
    ]
    if not rows or not all(abs(latitude) <= 90 and abs(longitude) <= 180 for _, latitude, longitude, *_ in rows):
        raise InputError(f"{path}: its points have no fix, or one is not on Earth. Export the track again.")
    return _series(path, rows, "trkpt", has_date=True)


def _utc_s(point: gpxpy.gpx.GPXTrackPoint) -> float:
    """GPX times are in UTC, whether they say so or not."""
    return point.time.replace(tzinfo=point.time.tzinfo or UTC).timestamp() if point.time else math.nan


def _series(path: Path, rows: Sequence[_Row], source: str, has_date: bool) -> Series:
    times_s, *values = np.array(rows, float).T
    clock = Clock(times_s, source, "UTC", is_of_day=True, has_date=has_date, has_zone=True)
    read = ColumnRead(printable(path.name), "position", source, f"{len(rows):,} fixes in UTC, without their altitude")
    return build_track(path, clock, dict(zip(FIELDS, values, strict=True)), [read], [])
