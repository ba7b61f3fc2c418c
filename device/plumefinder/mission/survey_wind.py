"""A table's wind as speed and direction, without the samples that are flagged or faulty."""

import math
import re

import numpy as np

from plumefinder.mission.survey_quality import read_quality_flags
from plumefinder.mission.survey_wind_faults import find_wind_faults, is_constant
from plumefinder.mission.tables.columns import Columns, option_text
from plumefinder.mission.tables.headings import key_of, words_of
from plumefinder.mission.tables.profiles import Channel
from plumefinder.mission.tables.quantities import SPEEDS
from plumefinder.model.arrays import Floats, Integers
from plumefinder.model.errors import InputError

FEWEST_DIRECTIONS = 10
COMPONENTS = ("wind_east", "wind_north")
MAX_DIRECTION_MISMATCH_DEG = 45.0
DIRECTION_FILL_VALUES = (-1.0, -9.0, -99.0, -99.9, -99.99)  # In a column with no other negative value.

Wind = dict[str, Floats]  # wind_speed_mps and wind_from_deg.


def read_wind_columns(columns: Columns, times_s: Floats, row_groups: list[Integers], is_primary: bool = False) -> Wind:
    """Return speed and direction, both NaN in a row with no valid wind, or an empty dict if there are no columns."""
    direction = "wind_from" if columns.has("wind_from") or not columns.has("wind_to") else "wind_to"
    polar = ("wind_speed", direction)
    told = [pair for pair in (polar, COMPONENTS) if any(m.is_told for what in pair for m in columns.matches(what))]
    pair = told[0] if told else max((polar, COMPONENTS), key=lambda pair: sum(map(columns.has, pair)))
    if not any(map(columns.has, pair)):
        _refuse_bare_components(columns)
        return {}
    for what, other in (pair, pair[::-1]):
        if "" in columns.get_overrides(what):
            return {}
        if not columns.has(what):
            raise columns.missing(what, f" Or give a steady --wind, or leave the wind out with --column {other}=.")
    first, second = map(columns.values, pair)
    if pair is COMPONENTS:
        wind = wind_of(first, second)
        _check_axes(columns, wind)
    else:
        if len(negatives := np.unique(second[second < 0.0])) == 1 and negatives[0] in DIRECTION_FILL_VALUES:
            second[second < 0.0] = np.nan
        _refuse_ambiguous_direction(columns, direction, first, second)
        from_deg = (second + 180.0) % 360.0 if direction == "wind_to" else second
        wind = {"wind_speed_mps": np.where(np.isnan(second), np.nan, first), "wind_from_deg": from_deg}

    flagged = read_quality_flags(columns, Channel.WIND, is_primary)
    columns.input_warnings += flagged.warnings
    speed_mps = wind["wind_speed_mps"]
    is_measured = ~np.isnan(speed_mps)
    unflagged_mps = np.where(np.any([~is_measured, *flagged.invalid.values()], axis=0), np.nan, speed_mps)
    faults = flagged.invalid | find_wind_faults(columns, times_s, row_groups, unflagged_mps, (first, second))
    if not any(mask.all() for mask in faults.values()) and (
        cause := _find_stuck(columns, pair, times_s, first, second)
    ):
        faults[cause] = is_measured
    is_valid = is_measured.copy()
    for cause, mask in faults.items():
        if row_count := np.sum(mask & is_valid):
            columns.input_warnings.append(
                f"The wind was discarded in {row_count:,} of {is_measured.sum():,} rows of {columns.table.path.name}, "
                f"which have {cause}. Check the anemometer and the unit, or give a steady --wind."
            )
        is_valid &= ~mask
    return {name: np.where(is_valid, values, np.nan) for name, values in wind.items()}


def wind_of(east_mps: Floats, north_mps: Floats) -> Wind:
    """From the velocity of the air."""
    from_deg = np.degrees(np.arctan2(-east_mps, -north_mps)) % 360.0
    return {"wind_speed_mps": np.hypot(east_mps, north_mps), "wind_from_deg": from_deg}


def air_velocity_mps(wind: Wind) -> tuple[Floats, Floats]:
    from_rad = np.radians(wind["wind_from_deg"])
    return -wind["wind_speed_mps"] * np.sin(from_rad), -wind["wind_speed_mps"] * np.cos(from_rad)


def _find_stuck(columns: Columns, pair: tuple[str, str], times_s: Floats, first: Floats, second: Floats) -> str | None:
    """Return why a column that is constant throughout cannot be a mean that the user filled in, or None."""
    match = columns.best(pair[1])
    if not is_constant(times_s, second):
        return None
    if key_of(match.heading) in columns.profile.columns and is_constant(times_s, first):
        return "one value throughout, as from a stuck anemometer"
    if pair is not COMPONENTS and not match.is_told and len(np.unique(first)) > FEWEST_DIRECTIONS:
        option = option_text(pair[1], match.heading)
        return f"a varying speed and one direction throughout, as from a stuck vane ({option} accepts it)"
    return None


def _refuse_ambiguous_direction(columns: Columns, quantity: str, speed_mps: Floats, direction_deg: Floats) -> None:
    match, directions = columns.best(quantity), np.unique(direction_deg[~np.isnan(direction_deg)])
    if not match.unit and len(directions) > FEWEST_DIRECTIONS and np.abs(directions).max() < math.tau:
        option = option_text(quantity, f"{match.heading}:UNIT")
        raise columns.table.error(0, match.heading, f"these could be radians. Give {option}, with degrees or radians.")
    if not match.is_told and directions.tolist() == [0.0] and len(np.unique(speed_mps)) > FEWEST_DIRECTIONS:
        option = option_text(quantity, match.heading)
        cause = "every direction is 0, as from a dead vane."
        raise columns.table.error(0, match.heading, f"{cause} Give a steady --wind or, if they are right, {option}.")


def _check_axes(columns: Columns, wind: Wind) -> None:
    """Check the components' sign convention against the file, or state it if `--column` is its only source."""
    east, north = map(columns.best, COMPONENTS)
    for match in (east, north):
        if key_of(match.heading) in columns.profile.apparent_wind_keys:
            cause = "this is the apparent wind in the vehicle's frame."
            raise columns.table.error(0, match.heading, f"{cause} Name the true wind's columns, or give --wind.")
    if key_of(east.heading) in columns.profile.columns:
        return
    if len(columns.matches("wind_from")) == 1:
        mismatch_deg = _compute_mean_angle_deg(wind["wind_from_deg"] - columns.values("wind_from"))
        if abs(mismatch_deg) > MAX_DIRECTION_MISMATCH_DEG:
            raise InputError(
                f"{columns.table.place()}: the wind direction from '{east.heading}' and '{north.heading}' differs by "
                f"{abs(mismatch_deg):.0f}° from '{columns.best('wind_from').heading}'. A unit of -m/s reverses an "
                "axis. If the components are right, leave the direction out with --column wind_from=."
            )
    elif east.is_told or north.is_told:
        columns.notes.append(
            f"'{east.heading}' and '{north.heading}' give a mean wind from "
            f"{_compute_mean_angle_deg(wind['wind_from_deg']) % 360.0:.0f}°. Axes differ between instruments: "
            "if that is not where the wind came from, a unit of -m/s reverses an axis."
        )


def _compute_mean_angle_deg(angles_deg: Floats) -> float:
    return float(np.angle(np.nansum(np.exp(1j * np.radians(angles_deg))), deg=True))


def _refuse_bare_components(columns: Columns) -> None:
    """U points east by a meteorologist's custom and north by Gill's, so it is never taken for either."""
    if any(re.fullmatch(r"wind_\w+=\s*", option) for option in columns.table.options.column):
        return
    axes = {
        words[0].replace("ux", "u").replace("uy", "v"): heading
        for heading in columns.table.header
        if (words := words_of(heading)) and "".join(words[1:]) in ("", *SPEEDS)
    }
    if "u" in axes and "v" in axes:
        east, north = (option_text(f"wind_{way}", f"{axes[axis]}:m/s") for way, axis in (("east", "u"), ("north", "v")))
        raise InputError(
            f"{columns.table.place()}: '{axes['u']}' and '{axes['v']}' do not say which way they point. "
            f"If the air moves east and north, give {east} {north}. A unit of -m/s reverses an axis, "
            "and --column wind_east= leaves the wind out."
        )
