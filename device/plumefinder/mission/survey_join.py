"""Positions and winds from files of their own, at the times of the gas readings."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from plumefinder.mission import survey_checks, survey_columns, survey_places, survey_wind
from plumefinder.mission.survey_timestamps import spread_repeated_times
from plumefinder.mission.tables import quantities
from plumefinder.mission.tables.clock import Clock, read_clock
from plumefinder.mission.tables.columns import ColumnRead, Columns
from plumefinder.mission.tables.options import TableOptions
from plumefinder.model.arrays import Floats, Integers
from plumefinder.model.errors import InputError
from plumefinder.model.reading import DAY_S

BRIDGED_FIX_GAP_S = 15.0  # A handheld GPS that records "smartly" pauses for about ten.
BRIDGED_WIND_GAP_S, BRIDGED_WIND_STEPS = 10.0, 3.0
STANDING = {"east_m": 3.0, "north_m": 3.0, "latitude": 3e-5, "longitude": 3e-5}
SAME_TIME_S = 1e-3
HOUR_S = 3600.0
AMBIGUOUS_OVERLAP_RATIO = 0.9
MAX_POSITIONS_PER_TIME = 1.5


@dataclass(frozen=True, slots=True)
class Series:
    path: Path
    clock: Clock
    values: dict[str, Floats]
    read: list[ColumnRead] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    columns: Columns | None = None  # If it is a table.


@dataclass(frozen=True, slots=True)
class Joined:
    track: Series | None = None
    wind: Series | None = None
    clock_offset_s: float | None = None  # Added to the gas file's times.
    wind_offset_s: float | None = None  # Added to the wind file's.
    track_time_zone: str | None = None  # As given for that file alone.
    wind_time_zone: str | None = None

    @property
    def files(self) -> list[Series]:
        return [series for series in (self.track, self.wind) if series]


def read_track_table(path: Path, content: str | bytes, options: TableOptions) -> Series:
    known = quantities.TIME | quantities.PLACE | quantities.LABELS | quantities.FLAGS
    columns = Columns.of(path, known, "time, latitude and longitude", options, content)
    clock = read_clock(columns, is_joined=True)
    values = survey_places.places(columns, has_origin=True)
    values |= survey_places.heights(columns) | survey_columns.extras(columns)
    survey_checks.refuse_several_names(path, clock.times_s, survey_columns.labels(columns))
    survey_checks.refuse_several_carriers(path, clock.times_s, values)
    notes = columns.notes + survey_columns.unread_notes(columns, needs_wind=False)
    return build_track(path, clock, values, columns.read, notes, columns)


def build_track(
    path: Path,
    clock: Clock,
    values: dict[str, Floats],
    read: list[ColumnRead],
    notes: list[str],
    columns: Columns | None = None,
) -> Series:
    """Return a track in which consecutive positions have distinct times."""
    positions = [values[name] for name in values if name in STANDING]
    clock, time_notes = spread_repeated_times(path, clock, [np.arange(len(clock.times_s))], positions)
    fix_s, (first, second) = _in_order(clock.times_s, tuple(positions))
    is_new_time = np.diff(fix_s) > 0.0
    position_count = np.sum(is_new_time | (np.diff(first + 1j * second) != 0.0)) + 1
    if position_count > MAX_POSITIONS_PER_TIME * (is_new_time.sum() + 1):
        raise InputError(
            f"{path}: several positions share each timestamp, and the rows are not in time order. "
            "Give the file as it was recorded, or with fractions of a second."
        )
    return Series(path, clock, values, read, notes + time_notes, columns)


def read_wind(path: Path, options: TableOptions) -> Series:
    known = quantities.TIME | quantities.WIND | quantities.LABELS | quantities.FLAGS
    columns = Columns.of(path, known, "time, wind_speed_mps and wind_from_deg", options)
    clock = read_clock(columns, is_joined=True)
    row_groups: list[Integers] = [np.arange(len(clock.times_s))]
    if not (values := survey_wind.read_wind_columns(columns, clock.times_s, row_groups, is_primary=True)):
        raise columns.missing("wind_speed")
    survey_checks.refuse_several_names(path, clock.times_s, survey_columns.labels(columns))
    clock, time_notes = spread_repeated_times(path, clock, row_groups, is_wind=True)
    return Series(path, clock, values, columns.read, columns.notes + time_notes, columns)


def joined_values(path: Path, clock: Clock, joined: Joined) -> dict[str, Floats]:
    """For each row of the gas file; NaN where the other file has nothing near its time."""
    times_s = clock.times_s + (joined.clock_offset_s or 0.0)
    values: dict[str, Floats] = {}
    if track := joined.track:
        track_s = _on_clock(path, clock, track, joined.clock_offset_s, "--clock-offset-s")
        values |= _places_at(times_s, track_s, track.values)
        _refuse_apart(path, clock, track, values, "--clock-offset-s")
        if joined.clock_offset_s is None and not joined.track_time_zone:
            _refuse_unverifiable_zone(path, clock, track, track_s, "--clock-offset-s", "--track-time-zone")
    if wind := joined.wind:
        offset_s = joined.clock_offset_s if joined.wind_offset_s is None else joined.wind_offset_s
        wind_s = _on_clock(path, clock, wind, offset_s, "--wind-offset-s") + (joined.wind_offset_s or 0.0)
        found = winds_at(times_s, wind_s, wind.values, BRIDGED_WIND_STEPS * _step_s(wind_s))
        if not np.isnan(wind.values["wind_speed_mps"]).all():  # Otherwise a warning says why it was discarded.
            _refuse_apart(path, clock, wind, found, "--wind-offset-s")
        if joined.wind_offset_s is None and not joined.wind_time_zone:
            _refuse_unverifiable_zone(path, clock, wind, wind_s, "--wind-offset-s", "--wind-time-zone")
        values |= found
    return values


def winds_at(times_s: Floats, wind_s: Floats, wind: dict[str, Floats], bridged_s: float = 0.0) -> dict[str, Floats]:
    """The mean vector of the samples round each time, or else the vector between the two beside it."""
    wind_s, parts = _in_order(wind_s, survey_wind.air_velocity_mps(wind))
    if not len(wind_s):
        return {name: np.full(len(times_s), np.nan) for name in wind}
    bridged_s = max(bridged_s, BRIDGED_WIND_GAP_S)
    half_s = min(_step_s(times_s), bridged_s) / 2 or SAME_TIME_S
    first, end = np.searchsorted(wind_s, (times_s - half_s, times_s + half_s))
    before, after = _beside(times_s, wind_s)
    is_inside = (wind_s[0] - bridged_s / 3 <= times_s) & (times_s <= wind_s[-1] + bridged_s / 3)
    is_known = (end > first) | (is_inside & (wind_s[after] - wind_s[before] <= bridged_s))
    means = []
    for part in parts:
        sums = np.append(0.0, np.cumsum(part))
        mean = (sums[end] - sums[first]) / np.maximum(end - first, 1)
        means.append(np.where(is_known, np.where(end > first + 1, mean, np.interp(times_s, wind_s, part)), np.nan))
    return survey_wind.wind_of(*means)


def _places_at(times_s: Floats, track_s: Floats, values: dict[str, Floats]) -> dict[str, Floats]:
    """Never beyond the track's ends, nor across a long gap in which the carrier moved."""
    names = [name for name in values if name in STANDING]
    fix_s, places = _in_order(track_s, tuple(values[name] for name in names))
    if not len(fix_s):
        return {name: np.full(len(times_s), np.nan) for name in values}
    before, after = _beside(times_s, fix_s)
    has_stood = np.all(
        [np.abs(p[after] - p[before]) <= STANDING[n] for n, p in zip(names, places, strict=True)], axis=0
    )
    is_known = (fix_s[0] - SAME_TIME_S <= times_s) & (times_s <= fix_s[-1] + SAME_TIME_S)
    is_known &= has_stood | (fix_s[after] - fix_s[before] <= BRIDGED_FIX_GAP_S)
    found = {}
    for name, column in values.items():
        at_s, (known,) = (fix_s, (places[names.index(name)],)) if name in names else _in_order(track_s, (column,))
        if not len(known):
            continue
        between = np.interp(times_s, at_s, np.unwrap(known, period=360.0) if name == "longitude" else known)
        found[name] = np.where(is_known, between, np.nan)
    return found


def _on_clock(path: Path, clock: Clock, series: Series, offset_s: float | None, option: str) -> Floats:
    """The other file's times, counted as the gas file's are."""
    other = series.clock
    if clock.is_of_day != other.is_of_day:
        if offset_s is None:
            counting = series.path if clock.is_of_day else path
            raise InputError(
                f"{counting}: its times only count seconds, so they cannot be matched with the other file's. "
                f"Give {option} 0 if {path.name} and {series.path.name} began together, or else the difference."
            )
        return other.times_s - np.nanmin(other.times_s) + np.nanmin(clock.times_s)
    if clock.has_zone != other.has_zone:
        zoned, bare = (path, series.path) if clock.has_zone else (series.path, path)
        raise InputError(
            f"{bare}: its times name no time zone, and those of {zoned.name} do. "
            "Give its zone with --time-zone: UTC, UTC-6 or Europe/Zurich, for instance."
        )
    if clock.is_of_day and not (clock.has_date and other.has_date):
        return other.times_s + DAY_S * round(float(np.nanmedian(clock.times_s) - np.nanmedian(other.times_s)) / DAY_S)
    return other.times_s


def _refuse_apart(path: Path, clock: Clock, series: Series, values: dict[str, Floats], option: str) -> None:
    if np.isnan(next(iter(values.values()))).all():
        ours, theirs = (
            f"{each.text(float(np.nanmin(each.times_s)))} to {each.text(float(np.nanmax(each.times_s)))}"
            for each in (clock, series.clock)
        )
        raise InputError(
            f"{series.path}: it has no value at the time of any reading. It runs from {theirs}, and {path.name} "
            f"from {ours}. Check the files, --time-zone and {option}."
        )


def _refuse_unverifiable_zone(
    path: Path, clock: Clock, series: Series, series_s: Floats, offset_option: str, zone_option: str
) -> None:
    """Refuse to assume a shared time zone if the files would overlap about as much in a neighbouring zone."""
    other = series.clock
    is_assumed = clock.is_of_day and other.is_of_day and other.zone_given == clock.zone_given
    if not is_assumed or (other.has_zone and not other.zone_given):
        return
    shifts_s = np.array([0.0, -HOUR_S, HOUR_S])
    overlaps_s = np.minimum(np.nanmax(clock.times_s), np.nanmax(series_s) + shifts_s)
    overlaps_s -= np.maximum(np.nanmin(clock.times_s), np.nanmin(series_s) + shifts_s)
    if overlaps_s[1:].max() >= AMBIGUOUS_OVERLAP_RATIO * overlaps_s[0]:
        raise InputError(
            f"{series.path}: it names no time zone, and would overlap {path.name} as well in another zone. "
            f"If both files use the same clock, give {offset_option} 0. If not, give --time-zone and {zone_option}."
        )


def _in_order(times_s: Floats, columns: tuple[Floats, ...]) -> tuple[Floats, list[Floats]]:
    rows = np.flatnonzero(~np.isnan(times_s + sum(columns)))
    rows = rows[np.argsort(times_s[rows], kind="stable")]
    return times_s[rows], [column[rows] for column in columns]


def _beside(times_s: Floats, known_s: Floats) -> tuple[np.ndarray, np.ndarray]:
    """The samples before and after each time: the same one if it is at that time, or at an end."""
    before = np.searchsorted(known_s, times_s + SAME_TIME_S) - 1
    return np.maximum(before, 0), np.minimum(np.searchsorted(known_s, times_s - SAME_TIME_S), len(known_s) - 1)


def _step_s(times_s: Floats) -> float:
    steps_s = np.diff(np.unique(times_s[~np.isnan(times_s)]))
    return float(np.median(steps_s)) if len(steps_s) else 0.0
