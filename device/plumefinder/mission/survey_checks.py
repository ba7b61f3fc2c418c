"""Refuses a survey whose every cell can be read, but whose times or places cannot be what they seem."""

from pathlib import Path
from typing import Any

import numpy as np

from plumefinder.mission.tables.clock import UNITLESS, Clock
from plumefinder.mission.tables.columns import option_text
from plumefinder.mission.tables.table import Table
from plumefinder.model.arrays import Floats
from plumefinder.model.errors import InputError
from plumefinder.model.frame import METRES_PER_DEG

FARTHEST_M = 50_000.0  # From the middle of the readings. By then the flat map is metres out.
SLOWEST_STEP_S = 50.0  # Nobody on the move logs more seldom.
MOST_INTERLEAVED, APART_M = 8, 3.0


def refuse_far(table: Table, fields: dict[str, Any]) -> None:
    places_m = approximate_positions_m(fields)
    if np.isnan(places_m).all():
        return
    distances_m = np.abs(places_m - complex(np.nanmedian(places_m.real), np.nanmedian(places_m.imag)))
    for row in np.flatnonzero(distances_m > FARTHEST_M)[:1]:
        raise InputError(
            f"{table.place(table.lines[row])}: this position is over the limit of {FARTHEST_M / 1000:g} km from the "
            "middle of the readings. Delete the row if it is wrong, or give each site a file."
        )


def refuse_coarse_times(table: Table, clock: Clock, fields: dict[str, Any]) -> None:
    """Fixed sensors do report by the minute, but they do not move."""
    if clock.has_seconds and clock.read_as != UNITLESS:
        return
    times_s, rows = np.unique(clock.times_s), len(table.lines)
    if len(times_s) < 2 or len(np.unique(approximate_positions_m(fields))) <= rows / 2:
        return
    if not clock.has_seconds and len(times_s) < rows / 5:  # A spreadsheet saves times as it shows them.
        cause = "the times have no seconds, so the track has no order."
        raise table.error(0, clock.heading, f"{cause} Save it as xlsx, or format the column with seconds first.")
    if clock.has_seconds and len(times_s) > 30 and np.nanmedian(np.diff(times_s)) >= SLOWEST_STEP_S:
        option = option_text("time", f"{clock.heading}:UNIT")
        raise table.error(0, clock.heading, f"these could be milliseconds. Give {option}, with s or ms.")


def refuse_several_carriers(path: Path, times_s: Floats, fields: dict[str, Any]) -> None:
    """Their rows take turns, so a row is far from the next and near a later one."""
    places_m = approximate_positions_m(fields)[np.argsort(times_s, kind="stable")]
    places_m = places_m[~np.isnan(places_m)]
    steps = range(1, min(MOST_INTERLEAVED + 1, len(places_m) // 3))
    strides_m = [np.median(np.abs(places_m[step:] - places_m[:-step])) for step in steps]
    if strides_m and strides_m[0] > max(APART_M, 2.0 * min(strides_m)):
        raise InputError(f"{path}: it jumps between several tracks. Keep only the one of the gas sensor's carrier.")


def refuse_several_names(path: Path, times_s: Floats, labels: dict[str, Any]) -> None:
    """One after another is no matter, as when a logger is swapped."""
    for label, names in labels.items():
        ordered = names[np.argsort(times_s, kind="stable")]
        ordered = ordered[ordered.astype(bool)]
        if np.sum(ordered[1:] != ordered[:-1]) >= max(len(set(ordered)), 1):
            raise InputError(
                f"{path}: column {label} has several names for the same time. "
                "Keep only the rows of the one that goes with the gas sensor."
            )


def approximate_positions_m(fields: dict[str, Any]) -> Any:
    """As complex numbers. Unlike a tangent plane, this keeps the far side of the Earth far away."""
    if "latitude" not in fields:
        return fields["east_m"] + 1j * fields["north_m"]
    turn_deg = (fields["longitude"] - np.nanmax(fields["longitude"], initial=-360.0) + 180.0) % 360.0
    narrowing = np.cos(np.radians(np.nanmax(fields["latitude"], initial=-90.0)))
    return METRES_PER_DEG * (turn_deg * narrowing + 1j * fields["latitude"])
