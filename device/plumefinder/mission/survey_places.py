"""A table's positions, their origin, and how good they are."""

import re
from typing import Any

import numpy as np

from plumefinder.mission.survey_quality import read_quality_flags
from plumefinder.mission.tables.columns import Columns, option_text
from plumefinder.mission.tables.headings import key_of
from plumefinder.mission.tables.profiles import Channel
from plumefinder.model.arrays import Floats
from plumefinder.model.config import Config, usual_gps_error_m
from plumefinder.model.frame import Origin
from plumefinder.model.reading import LIMITS

NO_FIX = ("0", "0.0", "v", "no", "none", "false", "no fix", "nofix", "invalid")
HIGHEST_BARE_HEIGHT_M = 10.0
SAME_FRAME_M = 0.5


def places(columns: Columns, has_origin: bool) -> dict[str, Floats]:
    """Metres or degrees, with NaN for no fix. An easting may be on any grid, so degrees go before it.

    Without an origin, east_m keeps its own, which the config's area is likely to share.
    """
    is_ours = columns.has("east", "north") and (
        columns.best("east").is_told or (key_of(columns.best("east").heading) == "eastm" and not has_origin)
    )
    if columns.has("latitude", "longitude") and not is_ours:
        return _degrees(columns)
    if not columns.has("east", "north"):
        pair = ("east", "north") if columns.headings("east") or columns.headings("north") else ("latitude", "longitude")
        more = " Positions are latitude and longitude, or east_m and north_m, or come from --track."
        raise columns.missing(next(what for what in pair if not columns.has(what)), more)
    return {"east_m": columns.values("east"), "north_m": columns.values("north")}


def _degrees(columns: Columns) -> dict[str, Floats]:
    found = {"latitude": _signed(columns, "latitude", "north_south", "S")}
    found["longitude"] = _signed(columns, "longitude", "east_west", "W")
    is_lost = (found["latitude"] == 0.0) & (found["longitude"] == 0.0)
    if columns.has("fix"):
        cells = columns.texts("fix")
        no_fix_cells = set(filter(_means_no_fix, set(cells)))
        is_lost |= np.fromiter(map(no_fix_cells.__contains__, cells), bool, len(cells))
    flagged = read_quality_flags(columns, Channel.POSITION)
    columns.input_warnings += flagged.warnings
    for cause, mask in flagged.invalid.items():
        columns.notes.append(f"{mask.sum():,} rows of {columns.table.path.name} have {cause}, which means no fix.")
        is_lost |= mask
    return {name: np.where(is_lost, np.nan, values) for name, values in found.items()}


def heights(columns: Columns) -> dict[str, Floats]:
    if not columns.has("height"):
        return {}
    match = columns.best("height")
    if key_of(match.heading) == "z" and not match.unit and not match.is_told:
        return {}
    heights_m = columns.values("height")
    says_ground = match.is_told or match.heading.lower() == "height_m" or not columns.has("latitude")
    says_ground = says_ground or columns.name_of("height") not in ("height", "hohe", "z")
    if not says_ground and np.nanmin(heights_m, initial=np.inf) > HIGHEST_BARE_HEIGHT_M:
        option = option_text("height", match.heading)
        remedy = f"If they are above the ground, give {option}. If not, leave them out with --column height=."
        raise columns.table.error(0, match.heading, f"these heights could be above the sea. {remedy}")
    return {"height_m": heights_m}


def own_origin(columns: Columns, metres: dict[str, Floats]) -> Origin | None:
    """From which a file's metres count, if it has degrees too and they agree."""
    if "east_m" not in metres or not columns.has("latitude", "longitude"):
        return None
    degrees = _degrees(columns)
    both = np.array([metres["east_m"], metres["north_m"], degrees["latitude"], degrees["longitude"]])
    both = both[:, ~np.isnan(both).any(axis=0)]
    if not both.size:
        return None
    east_m, north_m, latitude, longitude = both[:, 0].tolist()
    origin = Origin(*Origin(latitude, longitude).to_degrees(-east_m, -north_m))
    return origin if np.abs(np.array(origin.to_metres(*both[2:])) - both[:2]).max() < SAME_FRAME_M else None


def put_in_metres(fields: dict[str, Any], origin: Origin | None, config: Config, notes: list[str]) -> Origin | None:
    hdops = fields.pop("hdop", np.ones(len(fields["time_s"])))
    if "latitude" not in fields:
        return origin
    if origin is None:
        origin = Origin(float(fields["latitude"][0]), float(fields["longitude"][0]))
        notes.append(f"Metres count from the first reading, at {origin.latitude:.6f}, {origin.longitude:.6f}.")
    fields["east_m"], fields["north_m"] = origin.to_metres(fields.pop("latitude"), fields.pop("longitude"))
    units = fields.get("unit", [None] * len(hdops))
    told_m = {unit: config.carrier_named(unit).position_error_m for unit in set(units)}
    pairs = zip(units, np.nan_to_num(hdops).tolist(), strict=True)
    usual_m = np.array([usual_gps_error_m(hdop) if told_m[unit] is None else told_m[unit] for unit, hdop in pairs])
    given_m = fields.get("position_error_m", usual_m)
    fields["position_error_m"] = np.where(
        np.isnan(given_m), np.minimum(usual_m, LIMITS["position_error_m"][1]), given_m
    )
    return origin


def _signed(columns: Columns, what: str, side: str, negative: str) -> Floats:
    values = columns.values(what)
    if not columns.has(side):
        return values
    return np.where([cell.upper().startswith(negative) for cell in columns.texts(side)], -np.abs(values), values)


def _means_no_fix(cell: str) -> bool:
    """Picarro interpolates its flag between fixes."""
    return cell.lower() in NO_FIX or bool(re.fullmatch(r"0[.,]\d+(e\+0+)?|\d\.\d+e-\d+", cell, re.IGNORECASE))
