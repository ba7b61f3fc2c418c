"""plumefinder export"""

from pathlib import Path
from typing import TYPE_CHECKING

from plumefinder.cli.output import check_output, progress_shown, require_extra, write_output
from plumefinder.model.errors import InputError

if TYPE_CHECKING:
    from plumefinder.mission.incident import Incident

SUFFIXES = (".csv", ".geojson", ".kml", ".gpx")


def export(log: Path, /, *, to: Path) -> None:
    """Save a mission log's readings, tracks, leaks and alarms for a spreadsheet, a map or a GPS.

    Parameters
    ----------
    log
        An .mcap file that a unit, the station or the emulator wrote.
    to
        The file to write. Its suffix picks the format: .csv, .geojson, .kml or .gpx.
    """
    from plumefinder.mission.incident import read_incident

    suffix = to.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"{to}: not a format that can be written. End the name in one of: {', '.join(SUFFIXES)}.")
    if suffix == ".kml":
        require_extra("export")
    check_target(to, *SUFFIXES)
    incident = read_incident(log)
    if incident.search is None or not incident.readings:
        raise InputError(
            f"{log}: the log holds no search, as the unit had no fix or no reading. "
            "Give another, or see its alarms and faults with plumefinder report."
        )
    if suffix == ".csv":
        from plumefinder.mission.export_csv import csv_text

        text = csv_text(incident)
    else:
        text = map_text(incident, suffix)
    write_output(to, text)
    units = len(incident.by_unit)
    print(f"Wrote {to}, from {len(incident.readings):,} readings of {units} unit{'s' * (units > 1)}.")


def check_target(to: Path, *suffixes: str, extra: str | None = None) -> None:
    from plumefinder.mission.log_reader import is_log

    if is_log(to):  # By its content, so that no link or odd name gets past.
        raise InputError(f"{to}: this is a mission log, and a log is never overwritten. Choose another name.")
    check_output(to, *suffixes, extra=extra)


def map_text(incident: "Incident", suffix: str) -> str:
    if (state := incident.state) is None:
        from plumefinder.mission.replay import locate_in_log

        with progress_shown("Locating") as progress:
            state = locate_in_log(incident.path, None, 0, progress).state
    if suffix == ".kml":
        from plumefinder.mission.export_kml import kml_text

        return kml_text(incident, state)
    if suffix == ".gpx":
        from plumefinder.mission.export_gpx import gpx_text

        return gpx_text(incident, state)
    from plumefinder.mission.export_geojson import geojson_text

    return geojson_text(incident, state)
