"""A survey file as readings in time order."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from plumefinder.mission import eag_file, survey_checks, survey_columns, survey_gas, survey_places, survey_wind
from plumefinder.mission.eag_survey import detected
from plumefinder.mission.survey_columns import Fields
from plumefinder.mission.survey_join import Joined, joined_values, winds_at
from plumefinder.mission.survey_quality import FlaggedRows, find_invalid_gas
from plumefinder.mission.survey_timestamps import is_single_track, spread_repeated_times
from plumefinder.mission.survey_wind_faults import is_constant
from plumefinder.mission.tables import quantities
from plumefinder.mission.tables.clock import Clock, read_clock
from plumefinder.mission.tables.columns import ColumnRead, Columns, refuse_unknown
from plumefinder.mission.tables.numbers import refuse_outside
from plumefinder.mission.tables.options import AS_WRITTEN, TableOptions
from plumefinder.mission.tables.table import Table
from plumefinder.model.arrays import Flags, Floats, Integers
from plumefinder.model.config import Config
from plumefinder.model.errors import InputError, naming
from plumefinder.model.frame import Origin
from plumefinder.model.reading import DAY_S, Reading
from plumefinder.signals.hit_detector import DEFAULT_FALSE_ALARMS_PER_MIN
from plumefinder.signals.trained import Training

MAX_READINGS = 1_000_000
CUT_OFF_BY, CUT_OFF_AMONG_ROWS = 3, 20  # A last row may be a character or two shorter by chance.
NEEDED = "time_s, east_m and north_m (or latitude and longitude), and ppm"
WIND = ("wind_speed_mps", "wind_from_deg")
MAY_BE_BLANK = (*WIND, "position_error_m", "hdop", "pressure_kpa", "temperature_c", "unit", "sensor")
ALONE = Joined()


@dataclass(frozen=True, slots=True)
class Survey:
    readings: list[Reading]
    skipped_rows: int
    origin: Origin | None
    notes: tuple[str, ...]
    columns: tuple[ColumnRead, ...]
    warnings: tuple[str, ...]  # Of gas that the readings may not show, so nothing may be ruled out.
    left_out_ppm: float  # The highest in rows and columns that gave no reading.
    is_lag_unknown: bool
    input_warnings: tuple[str, ...] = ()  # Of invalid input that was discarded. They withhold no result.
    compensated_ppm: float = 0.0  # The highest alarm level of the lagging sensors that have skipped rows.

    @property
    def has_ppm(self) -> bool:
        return self.readings[0].ppm is not None


def read_survey(
    path: Path,
    config: Config,
    training: Training | None = None,
    false_alarms_per_min: float = DEFAULT_FALSE_ALARMS_PER_MIN,
    options: TableOptions = AS_WRITTEN,
    joined: Joined = ALONE,
    reads_wind: bool = True,
) -> Survey:
    """A file with antenna voltages, and neither gas nor hits, goes through the hit detector."""
    known = quantities.gas_quantities(config) | quantities.PLACE | quantities.WIND | quantities.AIR | quantities.LABELS
    columns = Columns.of(path, known | quantities.FLAGS | eag_file.QUANTITIES, NEEDED, options)
    joined_tables = [series.columns for series in joined.files if series.columns]
    refuse_unknown(options, [columns, *joined_tables])
    is_raw = bool(eag_file.channels_in(columns)) and not (columns.has("gas") or columns.has("hit"))
    if is_raw and columns.table.short_by:
        columns = Columns(columns.table.without_last_row(), columns.quantities)
    columns = survey_gas.of_this_gas(columns)
    _void_a_cut_off_row(columns)
    if training and not is_raw:
        raise InputError(f"{path}: a training is only for a file with eag_v columns and no ppm or hit. Leave it out.")
    if not is_raw and len(columns.table.lines) > MAX_READINGS:
        raise InputError(f"{path}: more than the limit of {MAX_READINGS:,} readings. Split the file, or average it.")

    clock = read_clock(columns, is_joined=bool(joined.files))
    gas, origin = survey_gas.read_gas(columns) if columns.has("gas") else None, Origin.of(config.site)
    fields: Fields = {"ppm": gas.ppm} if gas else {} if is_raw else _hits(columns)
    fields |= {} if joined.track else survey_places.places(columns, has_origin=bool(origin))
    origin = origin or survey_places.own_origin(columns, fields)
    fields |= survey_places.heights(columns) | survey_columns.extras(columns, has_own_fixes=not joined.track)
    needs_wind = reads_wind and not joined.wind
    labels = survey_columns.labels(columns)
    row_groups = survey_columns.group_rows(labels, len(clock.times_s))
    if not is_raw:
        clock = _resolve_repeated_times(columns, clock, fields, row_groups, bool(joined.track))
    fields |= survey_wind.read_wind_columns(columns, clock.times_s, row_groups) if needs_wind else {}
    fields |= joined_values(path, clock, joined)
    input_warnings = tuple(warning for table in (columns, *joined_tables) for warning in table.input_warnings)
    _drop_empty_wind(path, fields, input_warnings)
    survey_checks.refuse_far(columns.table, fields)
    if is_raw:
        flagged = FlaggedRows()
        fields, usable, notes = detected(columns, clock, fields, labels, training, false_alarms_per_min)
    else:
        fields |= labels | {"time_s": clock.times_s}
        flagged = find_invalid_gas(columns, fields.get("ppm"), config.gas, row_groups)
        usable, notes = _usable_rows(columns.table, fields, flagged.invalid)
        survey_checks.refuse_coarse_times(columns.table, clock, fields)
        _bridge_wind(fields)
    fields["time_s"] = fields["time_s"] + (joined.clock_offset_s or 0.0)
    if clock.has_date and not clock.has_zone:  # Large times pass for UTC in exports.
        fields["time_s"] -= np.nanmin(fields["time_s"]) // DAY_S * DAY_S

    compensated_ppm = _compute_compensated_ppm(fields, usable, row_groups, config) if gas else 0.0
    rows = np.flatnonzero(usable)
    places = [fields[name][rows] for name in ("north_m", "east_m", "longitude", "latitude") if name in fields]
    rows = rows[np.lexsort([*places, fields["time_s"][rows]])]  # Ties do not depend on the file's order.
    fields = {name: values[rows] for name, values in fields.items()}
    has_gps = "latitude" in fields
    origin = survey_places.put_in_metres(fields, origin, config, notes)
    notes += [*columns.notes, *survey_columns.unread_notes(columns, needs_wind), *_remarks(columns, fields, config)]
    notes += [note for series in joined.files for note in series.notes]
    warnings, left_out_ppm = gas.left_out(usable, columns.table.lines) if gas else ((), 0.0)
    is_timed = _tells_lag(config) and not (joined.track and joined.clock_offset_s is None)
    read = (*columns.read, *(column for series in joined.files for column in series.read))
    with naming(path):
        readings, skipped = _readings(fields), int((~usable).sum())
    is_lag_unknown = has_gps and gas is not None and not is_timed
    warnings = (*warnings, *flagged.warnings)
    return Survey(
        readings,
        skipped,
        origin,
        tuple(notes),
        read,
        warnings,
        left_out_ppm,
        is_lag_unknown,
        input_warnings,
        compensated_ppm,
    )


def _compute_compensated_ppm(fields: Fields, usable: Flags, row_groups: list[Integers], config: Config) -> float:
    """Return the highest alarm level of the lagging sensors that have skipped rows, over all their rows."""
    peak_ppm = 0.0
    for rows in row_groups:
        if not usable[rows].all():
            sensor = config.sensor_named(fields["sensor"][rows[0]] if "sensor" in fields else None)
            times_s, ppm = fields["time_s"][rows], fields["ppm"][rows]
            peak_ppm = max(peak_ppm, survey_gas.compute_peak_level_ppm(times_s, ppm, usable[rows], sensor))
    return peak_ppm


def _drop_empty_wind(path: Path, fields: Fields, input_warnings: tuple[str, ...]) -> None:
    if WIND[0] not in fields or not np.isnan(fields[WIND[0]]).all():
        return
    if "ppm" not in fields:
        raise InputError(" ".join([f"{path}: hits need measured wind, and no row has a valid one.", *input_warnings]))
    del fields[WIND[0]], fields[WIND[1]]


def _resolve_repeated_times(
    columns: Columns, clock: Clock, fields: Fields, row_groups: list[Integers], has_track: bool
) -> Clock:
    """Return the clock with one carrier's rows in order. Fixed sensors do share timestamps, and keep them."""
    if not has_track:
        positions_m, heights_m = survey_checks.approximate_positions_m(fields), fields.get("height_m")
        row_groups = [
            rows
            for rows in row_groups
            if is_single_track(clock.times_s[rows], positions_m[rows], None if heights_m is None else heights_m[rows])
        ]
    clock, notes = spread_repeated_times(columns.table.path, clock, row_groups)
    columns.notes += notes
    return clock


def _void_a_cut_off_row(columns: Columns) -> None:
    """Its gas can only have lost digits, so that still counts toward the alarm."""
    table = columns.table
    if table.short_by >= CUT_OFF_BY and len(table.lines) > CUT_OFF_AMONG_ROWS:
        columns.notes.append(f"Line {table.lines[-1]} stops short, so the file may be cut off.")
        for heading in set(table.columns) - {*columns.headings("gas"), *columns.headings("unit")}:
            table.columns[heading][-1] = ""


def _tells_lag(config: Config) -> bool:
    return any({"delay_s", "rise_s"} & sensor.model_fields_set for sensor in (config.sensor, *config.sensors.values()))


def _hits(columns: Columns) -> Fields:
    if not columns.has("hit"):
        raise survey_gas.no_gas(columns)
    hits = columns.flags("hit")
    refuse_outside(columns.table, columns.best("hit").heading, hits, 0.0, 1.0)
    return {"hit": hits}


def _usable_rows(table: Table, fields: Fields, invalid: dict[str, Flags]) -> tuple[Flags, list[str]]:
    gaps = {name: np.isnan(values) for name, values in fields.items() if name not in MAY_BE_BLANK}
    if "latitude" in gaps:
        gaps["fix"] = gaps.pop("latitude") | gaps.pop("longitude")
        gaps |= {"height_m": gaps["height_m"] & ~gaps["fix"]} if "height_m" in gaps else {}
    gaps = {f"no {name}": gap for name, gap in gaps.items()} | invalid
    skipped: Flags = np.any(list(gaps.values()), axis=0)
    causes = ", ".join(f"{gap.sum():,} with {cause}" for cause, gap in gaps.items() if gap.any())
    if skipped.all():
        raise InputError(f"{table.path}: no row is complete ({causes}). Fill in the cells, or remove the column.")
    if not skipped.any():
        return ~skipped, []
    note = f"Skipped {skipped.sum():,} of {len(skipped):,} rows: {causes}. The first is line {table.lines[skipped][0]}."
    return ~skipped, [note]


def _bridge_wind(fields: Fields) -> None:
    """An anemometer that is slower than the gas sensor leaves short gaps. Longer ones stay without wind."""
    if WIND[0] not in fields or not (is_blank := np.isnan(fields[WIND[0]])).any():
        return
    units = fields.get("unit", np.full(len(is_blank), None))
    for unit in set(units[is_blank]):
        own = units == unit
        wind = {name: fields[name][own] for name in WIND}
        for name, values in winds_at(fields["time_s"][own], fields["time_s"][own], wind).items():
            fields[name][own] = np.where(is_blank[own], values, wind[name])


def _remarks(columns: Columns, fields: Fields, config: Config) -> list[str]:
    notes = []
    if WIND[0] in fields and all(is_constant(fields["time_s"], fields[name]) for name in WIND):
        notes.append(
            "The wind is the same in every row, and was taken as a mean. If the anemometer stuck, give --wind."
        )
    if WIND[0] not in fields and config.wind.from_deg is None:
        notes.append("No usable wind was read, so every direction is tried. Wind columns or --wind would sharpen this.")
    if WIND[0] in fields and (windless := np.isnan(fields[WIND[0]]).sum()):
        notes.append(f"{windless:,} of {len(fields[WIND[0]]):,} readings have no wind of their own, and were kept.")
    if "ppm" in fields and columns.has("hit"):
        notes.append("The file has both gas and hits, and the gas was used. --column gas= locates by the hits.")
    for table_name, label, told in (("sensors", "sensor", config.sensors), ("carriers", "unit", config.carriers)):
        unused = sorted(set(told) - set(fields.get(label, ())))
        notes += [f"The config's [{table_name}.{name}] matches no {label} in the file." for name in unused]
    return notes


def _readings(fields: Fields) -> list[Reading]:
    def cells(name: str, values: Floats) -> list[Any]:
        if name == "hit":
            return list(map(bool, values > 0.5))
        is_patchy = values.dtype == float and np.isnan(values).any()
        return (np.where(np.isnan(values), None, values) if is_patchy else values).tolist()  # type: ignore[call-overload]

    rows = zip(*(cells(name, values) for name, values in fields.items()), strict=True)
    return [Reading(**dict(zip(fields, row, strict=True))) for row in rows]
