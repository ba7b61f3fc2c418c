"""Recordings in users' files: .npz arrays, or a table with a column for each source."""

import re
import unicodedata
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from plumefinder.mission.log_reader import is_log
from plumefinder.mission.tables.clock import read_clock
from plumefinder.mission.tables.columns import Columns, refuse_unknown
from plumefinder.mission.tables.numbers import numbers
from plumefinder.mission.tables.options import AS_WRITTEN, TableOptions
from plumefinder.mission.tables.quantities import TIME
from plumefinder.mission.tables.table import Table
from plumefinder.model.arrays import Floats
from plumefinder.model.atomic_file import open_atomic
from plumefinder.model.errors import InputError, naming, suggest
from plumefinder.separation.log_channels import read_log_pair
from plumefinder.separation.recording import MAX_VALUES, Recording

METRES_PER_UNIT = {None: 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001}
POSITION = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)_?[(\[]?(m|cm|mm)?[)\]]?")
ARRAYS = ("signals", "fs_hz", "positions_mm")
JITTER, MOST_ROUNDING, GAP_STEPS = 0.02, 0.3, 1.8  # Of a step.


def read_sources(path: Path, options: TableOptions = AS_WRITTEN) -> Recording:
    """Every source of a file that says where they are."""
    if path.suffix.lower() == ".npz":
        return _read_arrays(path)
    if is_log(path):
        raise InputError(f"{path}: a mission log does not say where the sources were. Give an .npz file or a table.")
    columns = _columns_of(path, options)
    positions_m = {name: _position_m(name) for name in _signal_names(columns)}
    names = [name for name, position_m in positions_m.items() if position_m is not None]
    unplaced = [name for name in positions_m if name not in names]
    if unplaced and len(names) < 2:
        raise InputError(
            f"{columns.table.place()}: '{unplaced[0]}' is not a position, and two sources are needed. "
            "Head each source's column with its position in metres, such as 0.0075."
        )
    if len({name.lower().rstrip(")]").endswith("m") for name in names if positions_m[name]}) > 1 and any(
        re.search("[cm]m", name.lower()) for name in names
    ):
        raise InputError(f"{columns.table.place()}: only some positions have a unit. Give each its own.")
    recording = _in_table(columns, names)
    notes = [f"Left out the columns that no position heads: {', '.join(unplaced)}."] if unplaced else []
    with naming(path):
        places_m = np.array([positions_m[name] for name in names])
        return replace(recording, positions_m=places_m, notes=(*recording.notes, *notes))


def read_pair(path: Path, channels: Sequence[str] | None = None, options: TableOptions = AS_WRITTEN) -> Recording:
    """Two signals, from any of those files or a mission log. `channels` picks them if there are more."""
    if is_log(path):
        return read_log_pair(path, lambda names: _picked(path, names, channels))
    if path.suffix.lower() != ".npz":
        columns = _columns_of(path, options)
        return _in_table(columns, _picked(path, _signal_names(columns), channels))
    whole = _read_arrays(path)
    names = _picked(path, whole.names, channels)
    return Recording(whole.signals[[whole.names.index(name) for name in names]], whole.rate_hz, tuple(names))


def write_arrays(path: Path, recording: Recording, **more: Floats) -> None:
    assert recording.positions_m is not None
    arrays = dict(zip(ARRAYS, (recording.signals, recording.rate_hz, recording.positions_m * 1e3), strict=True))
    with open_atomic(path) as file:
        np.savez(file, allow_pickle=False, **arrays, **more)  # type: ignore[arg-type]


def write_table(path: Path, recording: Recording) -> None:
    rows = np.column_stack([np.arange(recording.signals.shape[1]) / recording.rate_hz, recording.signals.T])
    with open_atomic(path) as file:
        np.savetxt(file, rows, fmt="%.10g", delimiter=",", header=",".join(("time_s", *recording.names)), comments="")


def _picked(path: Path, names: Sequence[str], channels: Sequence[str] | None) -> list[str]:
    if len(names) < 2:
        raise InputError(f"{path}: only one source, but a correlation needs two. Give a signal for each.")
    if channels is None and len(names) > 2:
        raise InputError(f"{path}: {len(names)} signals. Pick two with --channels, from: {', '.join(names)}.")
    known = {_key(name): name for name in names}
    for channel in channels or ():
        if _key(channel) not in known:
            raise InputError(f"{path}: no signal is named '{channel}'. {suggest(channel, names)}")
    picked = [known[_key(channel)] for channel in channels or names]
    if picked[0] == picked[1]:
        raise InputError(f"{path}: --channels names one signal twice. Pick two different ones.")
    return picked


def _key(name: str) -> str | float:
    name = "_".join(name.lower().split())
    return name if (position_m := _position_m(name)) is None else round(position_m, 9)


def _position_m(name: str) -> float | None:
    plain = unicodedata.normalize("NFKC", name).replace("\N{MINUS SIGN}", "-")
    match = POSITION.fullmatch("_".join(plain.lower().split()))
    return match and float(match[1].replace(",", ".")) * METRES_PER_UNIT[match[2]]


def _read_arrays(path: Path) -> Recording:
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = {entry.filename.removesuffix(".npy"): entry.file_size for entry in archive.infolist()}
        if missing := [name for name in ARRAYS if name not in sizes]:
            raise InputError(f"{path}: no array is named {missing[0]}. Save the arrays {', '.join(ARRAYS)}.")
        if max(sizes[name] for name in ARRAYS) > 8 * MAX_VALUES + 1000:
            raise InputError(f"{path}: more than the limit of {MAX_VALUES:,} values. Give a shorter record.")
        with np.load(path) as arrays:
            signals, rate_hz, positions_mm = (arrays[name].astype(float, casting="same_kind") for name in ARRAYS)
        with naming(path):
            return Recording.at(positions_mm.ravel() / 1e3, signals, rate_hz.item())
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}. Check the name.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path}: damaged, or not an .npz file. Save it again with numpy.savez.") from error
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{path}: signals of unequal lengths, or arrays that are not plain numbers. "
            "Save signals as [source, sample], fs_hz as one number, and positions_mm as [source]."
        ) from error


def _columns_of(path: Path, options: TableOptions) -> Columns:
    columns = Columns.of(path, TIME, "time_s, and one for each source", options, keeps_others=True)
    refuse_unknown(options, [columns])
    return Columns(columns.table.without_last_row(), TIME) if columns.table.short_by else columns


def _signal_names(columns: Columns) -> list[str]:
    table, clocks = columns.table, [heading for what in TIME for heading in columns.headings(what)]
    return [n for n in table.columns if n not in clocks and (table.is_filled(n) or _position_m(n) is not None)]


def _in_table(found: Columns, names: Sequence[str]) -> Recording:
    table = found.table
    rows = np.arange(len(table.lines))
    if len(rows) < 2:
        raise InputError(f"{table.path}: too short: fewer than two rows follow the header. Give a longer record.")
    read = read_clock(found)
    columns, clock, times_s = numbers(table, names), read.heading, read.times_s
    notes = [*found.notes, *[f"Read the time from {found.read[0].text}."] * (clock.lower() != "time_s")]
    for row in rows[~np.isfinite(times_s[rows])][:1]:
        raise table.error(row, clock, "the time is missing. Fill it in, or delete the row.")
    rows = rows[np.argsort(times_s[rows], kind="stable")]
    for name in names:
        is_blank = np.isnan(columns[name][rows])
        for place in np.flatnonzero(is_blank)[:1]:
            is_short = is_blank[place:].all() or not is_blank[is_blank.sum() :].any()
            cause = "unequal lengths: this signal is shorter than the record." if is_short else "a gap in the signal."
            raise table.error(rows[place], name, f"{cause} Keep only a stretch in which every source has values.")
    rate_hz = _even_rate_hz(table, clock, times_s[rows] - times_s[rows[0]], rows)
    with naming(table.path):
        return Recording(np.array([columns[name][rows] for name in names]), rate_hz, tuple(names), notes=tuple(notes))


def _even_rate_hz(table: Table, clock: str, ages_s: Floats, rows: np.ndarray) -> float:
    steps_s = np.diff(ages_s)
    usual_s, mean_s = float(np.median(steps_s)), float(steps_s.mean())
    for place in np.flatnonzero(steps_s == 0.0)[:1]:
        cause = "uneven sampling: this time stands on two rows. Delete one, or write times with more digits."
        raise table.error(rows[place + 1], clock, cause)
    # Times written with few digits are uneven by their rounding alone.
    digits_s = [unit_s for unit_s in 0.1 ** np.arange(7) if np.abs((ages_s / unit_s + 0.5) % 1 - 0.5).max() < 1e-3]
    allowed_s = max([JITTER * mean_s, *(1.01 * unit_s for unit_s in digits_s if unit_s <= MOST_ROUNDING * mean_s)])
    is_odd = np.abs(steps_s - usual_s) > 2.0 * allowed_s
    if is_odd.any() and (steps_s[is_odd] > GAP_STEPS * usual_s).all():
        place = int(is_odd.argmax())
        cause = f"a gap of {steps_s[place]:.4g} s before this row, where steps are {usual_s:.4g} s."
        raise table.error(rows[place + 1], clock, f"{cause} Keep only a stretch without gaps.")
    if np.abs(ages_s - mean_s * np.arange(len(ages_s))).max() > allowed_s:
        cause = f"uneven sampling: steps run from {steps_s.min():.4g} to {steps_s.max():.4g} s."
        place = int(np.abs(steps_s - usual_s).argmax())
        raise table.error(rows[place + 1], clock, f"{cause} Resample the signals at one steady rate.")
    return float(f"{1.0 / mean_s:.7g}")
