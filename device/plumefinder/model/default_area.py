"""The area to search when none is told."""

import math
from collections.abc import Sequence

import numpy as np

from plumefinder.model.config import MAX_AREA_SIDE_M, Area, Config
from plumefinder.model.errors import InputError
from plumefinder.model.excursion import compute_excursion_m
from plumefinder.model.reading import Reading

AROUND_START_M = 50.0
WIDEST_SURVEY_M = MAX_AREA_SIDE_M / 4
UPWIND_M = 150.0
UPWIND_SPANS = 4.0
STRONGEST_SHARE = 0.05
MIN_SPAN_M = 1.0


def area_around(east_m: float, north_m: float) -> Area:
    return Area(
        east_m=(east_m - AROUND_START_M, east_m + AROUND_START_M),
        north_m=(north_m - AROUND_START_M, north_m + AROUND_START_M),
    )


def area_of_survey(readings: Sequence[Reading], config: Config) -> Area:
    """Around all readings, and upwind of the strongest."""
    points_m = np.array([(reading.east_m, reading.north_m) for reading in readings])
    span_m = math.hypot(*np.ptp(points_m, axis=0))
    if span_m > WIDEST_SURVEY_M:
        raise InputError(
            f"The readings span {span_m / 1000:.1f} km, too much to search as one site. "
            "Remove any rows with a wrong position, or give [area] in a config."
        )
    error_m = float(
        np.median([_get_position_error_m(reading, config) for reading in readings[:: 1 + len(readings) // 99]])
    )
    if span_m < MIN_SPAN_M or not compute_excursion_m(points_m, error_m):
        span_m = max(span_m, UPWIND_M)  # One fixed point gives no scale, and nor does the wander of its fix.
    reach_m = max(min(UPWIND_SPANS * span_m, UPWIND_M), span_m / 2)
    strongest = np.argsort([-(reading.ppm or reading.hit or 0.0) for reading in readings], kind="stable")
    corners_m = [points_m]
    for index in strongest[: math.ceil(STRONGEST_SHARE * len(readings))]:
        measured_deg = readings[index].wind_from_deg
        from_deg = config.wind.from_range_deg if measured_deg is None else (measured_deg - 20.0, measured_deg + 20.0)
        from_rad = np.radians(np.linspace(from_deg[0], from_deg[1], 9))
        corners_m.append(points_m[index] + reach_m * np.column_stack([np.sin(from_rad), np.cos(from_rad)]))
    all_m, margin_m = np.vstack(corners_m), 0.15 * span_m
    (west_m, south_m), (east_m, north_m) = all_m.min(axis=0) - margin_m, all_m.max(axis=0) + margin_m
    return Area(east_m=(float(west_m), float(east_m)), north_m=(float(south_m), float(north_m)))


def _get_position_error_m(reading: Reading, config: Config) -> float:
    if reading.position_error_m is not None:
        return reading.position_error_m
    return config.carrier_named(reading.unit).position_error_m or 0.0
