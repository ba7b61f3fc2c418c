"""A table's air and names, under the names of a reading's fields."""

import math
import re
from collections import defaultdict
from typing import Any

import numpy as np

from plumefinder.mission.survey_gas import holds_gas_units
from plumefinder.mission.tables.columns import Columns, option_text
from plumefinder.mission.tables.headings import key_of, words_of
from plumefinder.model.arrays import Floats, Integers
from plumefinder.model.errors import InputError

SOUNDS_LIKE_WIND = re.compile(r"^(speed|dir)|^(u[xy]?|v)$")
WIND_WORD = re.compile(r"wind(?!ow)|wnd|anemo|^(w[sd]|[ta]w[sda]|wspd|wspeed|wdir)\d*$")
SOUNDS_LIKE_PLACE = re.compile(r"height|^(gps)?(alt|ele)|accuracy|^hacc$")
# Beyond these, a bare pressure or temperature is that of an analyser's cell.
OUTDOORS = {"pressure": (55.0, 110.0), "temperature": (-90.0, 44.0)}
PLAUSIBLE_AIR = {"pressure": (50.0, 110.0), "temperature": (-70.0, 60.0)}  # In kPa and °C.
MAX_LISTED_COLUMNS = 12
MOST_NAMES = 2000

Fields = dict[str, Any]  # An array for each field of a reading.


def labels(columns: Columns) -> dict[str, Any]:
    found = {}
    for what in ("unit", "sensor"):
        if columns.has(what) and not (what == "unit" and holds_gas_units(columns)):
            names = columns.texts(what)
            if len(set(names)) > MOST_NAMES:
                raise InputError(
                    f"{columns.table.place()}: more than the limit of {MOST_NAMES:,} names of a {what}. "
                    f"If the column holds something else, leave it out with --column {what}=."
                )
            found[what] = np.array([name or None for name in names], object)
    return found


def extras(columns: Columns, has_own_fixes: bool = True) -> dict[str, Floats]:
    """What the config stands in for. With no unit, a pressure or temperature is as likely the analyser's own."""
    fields = {"accuracy": "position_error_m", "position_error": "position_error_m", "hdop": "hdop"}
    fields = fields if has_own_fixes else {}
    found = {}
    for what, name in (fields | {"pressure": "pressure_kpa", "temperature": "temperature_c"}).items():
        for match in columns.matches(what)[:1]:
            if not match.is_told and key_of(match.unit) not in columns.quantities[what].units:
                continue
            values, read_as = columns.values_in(columns.best(what), what)
            lowest, highest = OUTDOORS.get(what, (-math.inf, math.inf))
            is_bare = not match.is_told and match.heading != name and columns.name_of(what) == what
            if is_bare and not lowest < np.nanmedian(values) < highest:
                option = option_text(what, match.heading)
                columns.notes.append(
                    f"'{match.heading}' seems to be an instrument's own. If it is the air's, give {option}."
                )
                continue
            columns.note_read(what, match.heading, read_as)
            if what in PLAUSIBLE_AIR and match.heading != name:
                values = _discard_implausible(columns, match.heading, values, *PLAUSIBLE_AIR[what])
            found[name] = values / math.sqrt(2.0) if what == "accuracy" else values  # A radius, and not an axis.
    return found


def _discard_implausible(columns: Columns, heading: str, values: Floats, minimum: float, maximum: float) -> Floats:
    is_implausible = (values < minimum) | (values > maximum)
    if is_implausible.any():
        columns.input_warnings.append(
            f"'{heading}' was discarded in {is_implausible.sum():,} rows of {columns.table.path.name}, as "
            f"{columns.table.columns[heading][is_implausible.argmax()][:40]} is implausible for outdoor air. "
            "The config's value was used there."
        )
    return np.where(is_implausible, np.nan, values)


def group_rows(labels: dict[str, Any], row_count: int) -> list[Integers]:
    """Return the row indices of each combination of unit and sensor, in file order."""
    if not labels:
        return [np.arange(row_count)]
    groups = defaultdict(list)
    for row, names in enumerate(zip(*labels.values(), strict=True)):
        groups[names].append(row)
    return [np.array(rows) for rows in groups.values()]


def unread_notes(columns: Columns, needs_wind: bool) -> list[str]:
    """Columns that the user may well think were used."""
    used = {each.heading for each in columns.read}
    sounds = (SOUNDS_LIKE_PLACE, SOUNDS_LIKE_WIND)[: 1 + needs_wind]
    unread = [
        heading
        for heading in columns.table.header
        if heading not in used
        and (
            any(sound.search(word) for sound in sounds for word in words_of(heading)[:2])
            or (needs_wind and any(map(WIND_WORD.search, words_of(heading))))
        )
    ]
    names = ", ".join(unread[:MAX_LISTED_COLUMNS]) + " and more" * (len(unread) > MAX_LISTED_COLUMNS)
    advice = "--column names one as wind_speed, wind_from, accuracy or height (above the ground, not the sea)."
    return [f"Not read in {columns.table.path.name}: {names}. {advice}"] if unread else []
