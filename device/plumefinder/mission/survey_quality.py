"""Rows that an instrument's quality flags, or the gas values themselves, mark as invalid."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from plumefinder.mission.tables.columns import Columns, option_text
from plumefinder.mission.tables.headings import key_of
from plumefinder.mission.tables.profiles import GENERIC_FLAGS, Channel, Quality
from plumefinder.model.arrays import Flags, Floats, Integers
from plumefinder.model.errors import InputError
from plumefinder.model.gases import RAISED_PPM
from plumefinder.model.plain_text import printable

MAX_LISTED_VALUES = 4
NORMAL_VALUES = ("0", "OK", "GOOD", "NORMAL", "VALID")
AMBIENT_METHANE_PPM = (1.7, 2.6)
DROPOUT_BELOW_PPM = 1.0
MIN_DISTINCT_AMBIENT_VALUES = 20
MIN_AMBIENT_FRACTION, MAX_INTERMEDIATE_FRACTION = 0.25, 0.02


@dataclass(frozen=True, slots=True)
class FlaggedRows:
    invalid: dict[str, Flags] = field(default_factory=dict)  # A row mask for each cause, such as "DIAG 32 or 256".
    warnings: list[str] = field(default_factory=list)  # About flags whose meaning is unknown.


def read_quality_flags(
    columns: Columns, channel: Channel, is_primary: bool = False, ppm: Floats | None = None
) -> FlaggedRows:
    """Return the rows whose flags invalidate `channel`.

    `is_primary` means that the file is read for this channel, so that a bare `status` column describes it.
    """
    flagged = FlaggedRows()
    for heading, classify in _find_flag_columns(columns, channel, is_primary):
        cells = columns.table.columns[heading].tolist()
        counts = Counter(filter(None, cells))
        values: dict[Quality, set[str]] = {quality: set() for quality in Quality}
        for cell in counts:
            values[classify(cell)].add(cell)
        is_overridden = bool(columns.get_overrides(channel))
        if _is_inconclusive(values) and not is_overridden:
            flagged.warnings.append(
                f"The column '{heading}' in {columns.table.path.name} holds {_list_values(counts)}, so rows may be "
                f"invalid. Give its valid values with {option_text(channel, f'{heading}:VALUE,VALUE')}, "
                f"or ignore it with --column {channel}=."
            )
            values = _reclassify_inconclusive(values, counts)
        if not values[Quality.UNKNOWN] or values[Quality.INVALID] or values[Quality.ALARM]:
            columns.note_read(channel.value, heading)
        for quality in filter(values.get, (Quality.INVALID, Quality.ALARM, Quality.NOISY)):
            mask = np.fromiter(map(values[quality].__contains__, cells), bool, len(cells))
            cause = f"{heading} {_list_values(values[quality])}"
            if quality is Quality.NOISY:
                columns.notes.append(f"{mask.sum():,} rows have {cause}, which means noisy but valid, and were kept.")
                continue
            if quality is Quality.ALARM and ppm is not None:
                mask &= ~_find_raised_gas(ppm, mask)
            if mask.all() and channel is not Channel.WIND:
                raise InputError(
                    f"{columns.table.path}: every row is flagged as invalid, with {cause}.{_describe_peak(ppm)} "
                    f"If that value is valid, give {option_text(channel, f'{heading}:VALUE')}."
                )
            flagged.invalid[cause] = mask
    return flagged


def find_invalid_gas(columns: Columns, ppm: Floats | None, gas_name: str, row_groups: list[Integers]) -> FlaggedRows:
    """Return the rows whose gas is flagged or is a dropout. `ppm` is None for a file of hits."""
    flagged = read_quality_flags(columns, Channel.GAS, is_primary=True, ppm=ppm)
    invalid = {f"{cause} (flagged)": mask for cause, mask in flagged.invalid.items()}
    if ppm is not None and gas_name == "methane":
        invalid["far less methane than ambient air (a sensor dropout)"] = _find_methane_dropouts(ppm, row_groups)
    return FlaggedRows(invalid, flagged.warnings)


def _find_methane_dropouts(ppm: Floats, row_groups: list[Integers]) -> Flags:
    """Return a mask of the rows far below ambient methane, for each sensor that resolves the ambient level.

    Such a value is a fill value or a fault. Noise, or a subtracted background, would also fill the range between.
    """
    is_dropout, (low_ppm, high_ppm) = np.zeros(len(ppm), bool), AMBIENT_METHANE_PPM
    for rows in row_groups:
        values = ppm[rows]
        ambient = values[(low_ppm <= values) & (values <= high_ppm)]
        intermediate_count = np.sum((values >= DROPOUT_BELOW_PPM) & (values < low_ppm))
        is_dropout[rows] = (values < DROPOUT_BELOW_PPM) & (
            len(np.unique(ambient)) >= MIN_DISTINCT_AMBIENT_VALUES
            and len(ambient) >= MIN_AMBIENT_FRACTION * np.sum(values >= DROPOUT_BELOW_PPM)
            and intermediate_count <= MAX_INTERMEDIATE_FRACTION * len(ambient)
        )
    return is_dropout


def _find_flag_columns(
    columns: Columns, channel: Channel, is_primary: bool
) -> Iterator[tuple[str, Callable[[str], Quality]]]:
    """Yield each flag's heading and classifier. `--column` goes before the profile, and that before the defaults."""
    overrides = columns.get_overrides(channel)
    if "" in overrides:
        return
    for heading in columns.table.columns:
        if heading in overrides:
            valid = {_normalize_flag(value) for value in (overrides[heading] or "0").split(",")}
            yield heading, _accept_values(valid)
            continue
        flags = (flag for flag in (*columns.profile.flags, *GENERIC_FLAGS) if key_of(heading) in flag.keys.split())
        flag = None if columns.is_assigned(heading) else next(flags, None)
        if flag and (flag.channel is channel or (flag.channel is None and is_primary)):
            yield heading, flag.classify


def _is_inconclusive(values: dict[Quality, set[str]]) -> bool:
    """Return whether unknown values vary, an alarm is always on, or an invalid 0 fills the column.

    Loggers write 0 throughout a column that the instrument does not report.
    """
    present = {quality: set(map(_normalize_flag, cells)) for quality, cells in values.items() if cells}
    return (
        len(present.get(Quality.UNKNOWN, ())) > 1
        or set(present) == {Quality.ALARM}
        or present == {Quality.INVALID: {"0"}}
    )


def _reclassify_inconclusive(values: dict[Quality, set[str]], counts: Counter[str]) -> dict[Quality, set[str]]:
    """Return `values` with unknown ones as alarms if most rows say 0 or OK. A uniform flag rejects no row."""
    unknown = values[Quality.UNKNOWN]
    if not unknown:
        return {quality: set(counts) if quality is Quality.UNKNOWN else set() for quality in Quality}
    normal = {cell for cell in unknown if _normalize_flag(cell) in NORMAL_VALUES}
    is_mostly_normal = 2 * sum(counts[cell] for cell in normal) > counts.total()
    return values | {Quality.ALARM: unknown - normal} if is_mostly_normal else values


def _find_raised_gas(ppm: Floats, is_flagged: Flags) -> Flags:
    """Return a mask of the rows that are well above background, or above every row that is not flagged."""
    unflagged_ppm = ppm[~is_flagged & ~np.isnan(ppm)]
    if not len(unflagged_ppm):
        return np.ones(len(ppm), bool)
    is_raised: Flags = ppm > min(unflagged_ppm.max(), np.median(unflagged_ppm) + RAISED_PPM)
    return is_raised


def _accept_values(valid: set[str]) -> Callable[[str], Quality]:
    return lambda cell: Quality.VALID if _normalize_flag(cell) in valid else Quality.INVALID


def _normalize_flag(cell: str) -> str:
    """Return one spelling for 32, 32.0 and 3.2E+01."""
    try:
        return f"{float(cell.replace(',', '.')):.10g}"
    except ValueError:
        return printable(cell.strip().upper()[:40])


def _list_values(cells: Iterable[str]) -> str:
    values = sorted(set(map(_normalize_flag, cells)), key=lambda value: (len(value), value))
    return " or ".join(values[:MAX_LISTED_VALUES] + ["others"] * (len(values) > MAX_LISTED_VALUES))


def _describe_peak(ppm: Floats | None) -> str:
    return "" if ppm is None else f" The highest gas value is {np.nanmax(ppm, initial=0.0):,.1f} ppm."
