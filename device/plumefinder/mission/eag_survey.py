"""Raw antenna voltages, wind and position as one row a second (Myrick and Baker 2011, section 2.3)."""

import numpy as np

from plumefinder.mission import eag_file
from plumefinder.mission.eag_hits import Detection, detect
from plumefinder.mission.survey_columns import Fields
from plumefinder.mission.survey_wind import air_velocity_mps, wind_of
from plumefinder.mission.tables.clock import Clock
from plumefinder.mission.tables.columns import Columns
from plumefinder.model.arrays import Flags, Floats
from plumefinder.model.errors import InputError
from plumefinder.signals.trained import Training

HELD_S = 2.0  # How far a second may be from a sample of wind or position.
STANDING_M, STANDING_DEG = 0.5, 5e-6
STEADY_WITHIN = {
    "east_m": STANDING_M,
    "north_m": STANDING_M,
    "height_m": STANDING_M,
    "latitude": STANDING_DEG,
    "longitude": STANDING_DEG,
}


def detected(
    columns: Columns, clock: Clock, slow: Fields, labels: Fields, training: Training | None, false_alarms_per_min: float
) -> tuple[Fields, Flags, list[str]]:
    """A row for each second that the antennae watched, which of those are complete, and notes."""
    path = columns.table.path
    for label, names in labels.items():
        if len(set(names) - {None}) > 1:
            raise InputError(f"{path}: column {label} has several names. Give one {label}'s voltages a file.")
    detection = detect(eag_file.eag_in(columns, clock), training, false_alarms_per_min)
    columns.notes.clear()  # They are among the detection's.
    fields = _by_second(detection, clock.times_s, slow)
    gaps = {name: np.isnan(values) for name, values in fields.items()}
    usable: Flags = ~np.any(list(gaps.values()), axis=0)
    lacking = " or ".join(name for name, gap in gaps.items() if gap.any())
    if not usable.any():
        raise InputError(f"{path}: every second lacks {lacking}. Give a value at least every few seconds.")
    notes = [f"The antennae gave hits in {fields['hit'].sum():,.0f} of the {len(usable):,} seconds that they watched."]
    if lacking:
        notes.append(f"Skipped {np.sum(~usable):,} of those seconds, with no {lacking}.")
    return fields, usable, [*notes, *detection.notes]


def _by_second(detection: Detection, times_s: Floats, columns: dict[str, Floats]) -> dict[str, Floats]:
    """Each watched second's hit and means, timed at its end. NaN where a column has no value near it."""
    ends_s, columns = detection.watched_s, dict(columns)
    seconds = {"time_s": ends_s, "hit": np.isin(ends_s, np.floor(detection.hits_s) + 1.0).astype(float)}
    if "wind_speed_mps" in columns:
        parts = air_velocity_mps({name: columns.pop(name) for name in ("wind_speed_mps", "wind_from_deg")})
        seconds |= wind_of(*(_means(ends_s, times_s, part) for part in parts))
    return seconds | {
        name: _means(ends_s, times_s, values, STEADY_WITHIN.get(name, np.inf)) for name, values in columns.items()
    }


def _means(ends_s: Floats, times_s: Floats, values: Floats, steady_within: float = -1.0) -> Floats:
    """A second with no sample is interpolated, if one is near or the value barely changes across the gap."""
    known = np.flatnonzero(~np.isnan(values + times_s))
    if not len(known):
        return np.full(len(ends_s), np.nan)
    known = known[np.argsort(times_s[known], kind="stable")]
    times_s, values = times_s[known], values[known]
    first, end = np.searchsorted(times_s, (ends_s - 1.0, ends_s))
    sums = np.append(0.0, np.cumsum(values - values[0]))
    means = values[0] + (sums[end] - sums[first]) / np.maximum(end - first, 1)
    middles_s, before, after = ends_s - 0.5, np.maximum(first - 1, 0), np.minimum(end, len(values) - 1)
    is_near = np.minimum(np.abs(middles_s - times_s[before]), np.abs(times_s[after] - middles_s)) <= HELD_S
    is_steady = (before < after) & (np.abs(values[after] - values[before]) <= steady_within)
    between = np.where(is_near | is_steady, np.interp(middles_s, times_s, values), np.nan)
    return np.where(end > first, means, between)
