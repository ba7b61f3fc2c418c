"""A table's gas in ppm, from the column or the ranges of columns that hold it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from plumefinder.alarms import AlarmLevel
from plumefinder.mission.tables.columns import Columns, Match, option_text
from plumefinder.mission.tables.headings import key_of, words_of
from plumefinder.mission.tables.quantities import FORMULAS
from plumefinder.model.arrays import Flags, Floats, Integers
from plumefinder.model.config import Sensor
from plumefinder.model.errors import InputError
from plumefinder.model.gases import PURE_GAS_PPM, RAISED_PPM
from plumefinder.physics.lag import Lag

UNIT_IN_TITLE = re.compile(r"^\W*units?\s*[=:]\s*(\S+)\s*$", re.IGNORECASE | re.MULTILINE)
OVER_RANGE = re.compile(r"^(?:[>≥]=? ?(?=\d)|(?:O\.?L\.?|OR|OVR|OVER|OVER[ -]?RANGE|\+{3,})$)", re.IGNORECASE)
PERCENT_SIGN = re.compile(r"(?<=\d) ?%$")


@dataclass(frozen=True, slots=True)
class GasRead:
    ppm: Floats
    over_range: int  # So many rows say only that there was more.
    others: dict[str, float]  # The peaks of columns that were not read, and that show much more gas.

    def left_out(self, is_used: Flags, lines: Integers) -> tuple[tuple[str, ...], float]:
        """Warnings of the gas that the used rows do not show, and the most that was left out."""
        skipped_ppm = np.where(is_used, 0.0, np.nan_to_num(self.ppm))
        places = {f"the column '{heading}', which was not read": peak_ppm for heading, peak_ppm in self.others.items()}
        if is_much_more(float(skipped_ppm.max()), self.ppm[is_used]):
            places[f"line {lines[skipped_ppm.argmax()]}, which was skipped"] = float(skipped_ppm.max())
        warnings = [
            f"There is much more gas, {peak_ppm:,.0f} ppm, in {place}. The estimate knows nothing of it."
            for place, peak_ppm in places.items()
        ]
        if self.over_range:
            warnings.append(
                f"{self.over_range:,} readings are over the sensor's range. The gas may be flammable, "
                "and the peak and the leak larger than shown."
            )
        return tuple(warnings), max([float(skipped_ppm.max()), *self.others.values()])


def read_gas(columns: Columns) -> GasRead:
    """A detector that changes range has a column for each. The finest is read, and a coarser where that gives out."""
    best = columns.best("gas")
    ppm, is_over, read_as = _ppm_in(columns, best, _unit_elsewhere(columns))
    columns.note_read("gas", best.heading, read_as)
    others = {}
    for match in columns.matches("gas")[1:]:
        with suppress(InputError):  # It is only a second opinion.
            other_ppm, is_other_over, read_as = _ppm_in(columns, match, ("", ""))
            top_ppm = np.nanmax(ppm, initial=0.0)
            is_pinned = (ppm == top_ppm) & (np.sum(ppm == top_ppm) > 1)
            takes_over = (is_over | is_pinned | np.isnan(ppm) | (ppm == 0.0)) & (other_ppm >= top_ppm)
            if _scale(columns, match) > _scale(columns, best) and takes_over.any():
                ppm[takes_over], is_over[takes_over] = other_ppm[takes_over], is_other_over[takes_over]
                columns.note_read("gas", match.heading, f"{read_as}, on {takes_over.sum():,} rows beyond that range")
            if is_much_more(peak_ppm := float(np.nanmax(other_ppm, initial=0.0)), ppm):
                others[match.heading] = peak_ppm
    return GasRead(ppm, int(is_over.sum()), others)


def compute_peak_level_ppm(times_s: Floats, ppm: Floats, is_used: Flags, sensor: Sensor) -> float:
    """Return the highest alarm level of one sensor's rows, or 0 if the Finder's readings already determine it."""
    lag = Lag.of(sensor)
    if not (lag.rise_s or lag.recovery_s):
        return 0.0
    # The step up from a skipped fill value, such as -9999, is not a rise in gas.
    is_plausible = (np.abs(ppm) <= PURE_GAS_PPM) & (is_used | (ppm >= ppm[is_used].min(initial=0.0)))
    rows = np.flatnonzero(np.isfinite(times_s) & is_plausible)
    if is_used[rows].all():
        return 0.0
    rows = rows[np.argsort(times_s[rows], kind="stable")]
    level = AlarmLevel(lag, sensor.noise_ppm, sensor.floor_ppm)
    return max(0.0, max(map(level.update, times_s[rows].tolist(), ppm[rows].tolist())))


def is_much_more(peak_ppm: float, ppm: Floats) -> bool:
    """Whether it rises twice as far over the usual level as any of these."""
    if np.isnan(ppm).all():
        return False
    usual_ppm, top_ppm = float(np.nanmedian(ppm)), float(np.nanmax(ppm))
    return peak_ppm - usual_ppm > max(2.0 * (top_ppm - usual_ppm), RAISED_PPM)


def of_this_gas(columns: Columns) -> Columns:
    """Without the rows of other gases, where a column names each row's."""
    if not columns.has("gas", "gas_name"):
        return columns
    heading = columns.best("gas_name").heading
    names = columns.table.columns[heading]
    if len(spelt := set(names.tolist()) - {""}) < 2:
        return columns
    ours = [name for name in spelt if set(words_of(name)) & set(columns.quantities["gas"].names)]
    if len(ours) != 1:
        raise InputError(
            f"{columns.table.place()}, column {heading}: it names several gases ({', '.join(sorted(spelt)[:8])}). "
            "Keep the rows of one, and name it as gas in a config. If they are all one, give --column gas_name=."
        )
    note = f"Only the rows with '{ours[0]}' under '{heading}' were read."
    return Columns(columns.table.only(names == ours[0], note), columns.quantities)


def holds_gas_units(columns: Columns) -> bool:
    """A column headed unit says either who carried the sensor, or what it read in."""
    return "gas" in columns.quantities and any(
        key_of(columns.first_cell(match.heading)) in columns.quantities["gas"].units
        for match in columns.matches("unit")[:1]
    )


def no_gas(columns: Columns) -> InputError:
    words = {word for heading in columns.table.header for word in words_of(heading)}
    others = [gas for gas, spellings in FORMULAS.items() if words & {gas, *spellings.split()}]
    others = [gas for gas in others if key_of(gas) not in columns.quantities["gas"].names]
    more = f' If the leak is of {others[0]}, put gas = "{others[0]}" in a config.' if others else ""
    return columns.missing("gas", f"{more} A column ppm or hit needs no option.")


def _ppm_in(columns: Columns, match: Match, unit_elsewhere: tuple[Any, str]) -> tuple[Floats, Flags, str]:
    """And which rows are over the range, which are put at its top; and how the column was read."""
    unit = columns.quantities["gas"].units.get(key_of(match.unit))
    is_percent = bool(unit and "%" in unit.label and "/100" not in unit.label)
    if is_percent and columns.table.shows_percentages and not match.is_told:
        name = "%LEL" if unit and "LEL" in unit.label else "vol%"
        shown, plain = (option_text("gas", f"{match.heading}:{way}") for way in (f"{name}/100", name))
        raise InputError(
            f"{columns.table.place()}, column {match.heading}: the workbook has cells in percent format, which show "
            f"0.25 as 25%. If this column's cells show a % sign, give {shown}. If not, give {plain}."
        )
    if is_percent:
        columns.strike_out(match.heading, PERCENT_SIGN)
    is_over = columns.strike_out(match.heading, OVER_RANGE)
    ppm, read_as = columns.values_in(match, "gas", unit_elsewhere)
    top_ppm = np.nanmax(ppm, initial=100.0 * unit.scale if unit and unit.label.startswith("%LEL of") else 0.0)
    return np.where(is_over & np.isnan(ppm), top_ppm, ppm), is_over, read_as


def _scale(columns: Columns, match: Match) -> float:
    unit = columns.quantities["gas"].units.get(key_of(match.unit))
    return unit.scale if unit else 1.0


def _unit_elsewhere(columns: Columns) -> tuple[Any, str]:
    """For a heading with no unit: the one that the file states elsewhere, or that its maker always uses."""
    table, units = columns.table, columns.quantities["gas"].units
    if holds_gas_units(columns):
        heading = columns.best("unit").heading
        return table.columns[heading], f"by the column '{heading}'"
    if len(stated := {unit for unit in UNIT_IN_TITLE.findall(table.title) if key_of(unit) in units}) == 1:
        return stated.pop(), "by the file's title"
    if columns.profile.methane_unit and "ch4" in words_of(columns.best("gas").heading):
        return columns.profile.methane_unit, f"{columns.profile.name}'s unit for methane"
    return "", ""
