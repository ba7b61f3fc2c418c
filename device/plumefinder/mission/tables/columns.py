"""Which of a table's columns holds each quantity, and its values in a known unit."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plumefinder.mission.tables import numbers
from plumefinder.mission.tables.angles import written_angles
from plumefinder.mission.tables.headings import key_of, words_of
from plumefinder.mission.tables.options import TableOptions
from plumefinder.mission.tables.profiles import OPTIONAL_KEYS, Channel, identify_profile
from plumefinder.mission.tables.quantities import DEGREES, SUBSECOND_SCALES, UNIT_ALONE, UNUSABLE_UNITS, Quantity, Unit
from plumefinder.mission.tables.table import Cells, Table, Wanted, listed, parse_table, read_content
from plumefinder.model.arrays import Flags, Floats
from plumefinder.model.errors import InputError, suggest
from plumefinder.model.plain_text import printable

BRACKETED = re.compile(r"(.+?)[(\[]([^(\[]+)[)\]]")
MARKS_OF_NO_VALUE = (-999.0, -999.9, -999.99, -9999.0, -9999.9, -9999.99, -99999.0)
# Fill values that are valid coordinates, so they apply only to these quantities. Campbell loggers write -6999 or -7999.
SENSOR_FILL_VALUES = {
    "gas": (-99.0, -99.9, -99.99, -6999.0, -7999.0, -8888.0),
    "wind_speed": (99.9, 99.99),
}
DECLARED_FILL_VALUE = re.compile(
    r"(?:invalid|missing|fill|no)[ _]?(?:data|values?)\w*\s*[=:]\s*(-\d+(?:\.\d+)?|99+(?:\.\d+)?)(?![\w.%])",
    re.IGNORECASE,
)


class Match(NamedTuple):
    rank: tuple[int, int]  # By unit, then by name: the lowest is the best. A column that the user named has (-1, 0).
    heading: str
    unit: str  # As written, known or not; "" if there is none.

    @property
    def is_told(self) -> bool:
        return self.rank[0] < 0


class Told(NamedTuple):
    what: str
    heading: str
    unit: str


@dataclass(frozen=True, slots=True)
class ColumnRead:
    file: str
    quantity: str
    heading: str
    read_as: str

    @property
    def text(self) -> str:
        return f"'{self.heading}'" + f", as {self.read_as}" * bool(self.read_as)


class Columns:
    def __init__(self, table: Table, quantities: Mapping[str, Quantity]) -> None:
        self.table, self.quantities = table, quantities
        self.read: list[ColumnRead] = []
        self.notes = list(table.notes)
        self.input_warnings: list[str] = []  # About invalid input that was discarded.
        self.profile = identify_profile(table.header)
        if marker := self.profile.fill_marker:
            for cells in table.columns.values():
                cells[np.strings.find(cells, marker) >= 0] = ""
        self._overrides = told = _told(table.options)
        mine = [(each, heading) for each in told for heading in table.columns if _is_same(each.heading, heading)]
        free = [heading for heading in table.columns if all(heading != taken for _, taken in mine)]
        self._matches: dict[str, list[Match]] = {}
        for what, quantity in quantities.items():
            named = [self._as_told(heading, each.unit, what) for each, heading in mine if each.what == what]
            found = [match for heading in free if (match := self._match(heading, quantity))]
            found += [
                Match((0, 0), heading, unit) for heading in free if (unit := self._get_profile_unit(heading, what))
            ]
            self._matches[what] = [] if Told(what, "", "") in told else named or sorted(found)

    @classmethod
    def of(
        cls,
        path: Path,
        quantities: Mapping[str, Quantity],
        needed: str,
        options: TableOptions,
        content: str | bytes | None = None,
        keeps_others: bool = False,
    ) -> "Columns":
        told = _told(options)

        def is_known(heading: str) -> bool:
            return any(_is_same(each.heading, heading) for each in told) or any(
                _split(heading, quantity) for quantity in quantities.values()
            )

        content = read_content(path, options) if content is None else content
        optional_keys = {*SUBSECOND_SCALES, *OPTIONAL_KEYS} if Channel.GAS in quantities else ()
        return cls(
            parse_table(path, content, Wanted(is_known, needed, keeps_others, optional_keys), options), quantities
        )

    def get_overrides(self, quantity: str) -> dict[str, str]:
        """Return the unit text of each `--column` for `quantity`, by heading. The heading "" leaves it out."""
        return {
            heading: override.unit
            for override in self._overrides
            for heading in ("", *self.table.columns)
            if override.what == quantity and (override.heading == heading or _is_same(override.heading, heading))
        }

    def is_assigned(self, heading: str) -> bool:
        """Return whether a `--column` option names `heading`."""
        return any(_is_same(override.heading, heading) for override in self._overrides)

    def matches(self, what: str) -> list[Match]:
        """The columns with values that may hold it, best first."""
        return [match for match in self._matches.get(what, ()) if self.table.is_filled(match.heading)]

    def headings(self, what: str) -> list[str]:
        """Empty columns too."""
        return [match.heading for match in self._matches.get(what, ())]

    def has(self, *whats: str) -> bool:
        return all(self.matches(what) for what in whats)

    def best(self, what: str) -> Match:
        matches = self.matches(what)
        if not matches:
            raise self.missing(what)
        if len(matches) > 1 and matches[0].rank == matches[1].rank:
            raise InputError(
                f"{self.table.place()}: two columns could hold {what}: '{matches[0].heading}' and "
                f"'{matches[1].heading}'. Pick one with {option_text(what, matches[0].heading)}."
            )
        return matches[0]

    def name_of(self, what: str) -> str:
        """The spelling by which its best column was found."""
        return self.quantities[what].names[self.best(what).rank[1]]

    def missing(self, what: str, more: str = "") -> InputError:
        table = self.table
        if not len(table.lines):
            return InputError(f"{table.place()}: no rows follow the header. Give readings.")
        for heading in self.headings(what):
            return InputError(f"{table.place()}: column {heading} has no values. Fill it in.")
        unit = ":UNIT" * bool(self.quantities[what].units and not self.quantities[what].bare and what != "time")
        return InputError(
            f"{table.place()}: no column is known to hold {what}. {listed(table.header)} "
            f"Name it with --column {what}=HEADING{unit}.{more}"
        )

    def note_read(self, what: str, heading: str, read_as: str = "") -> None:
        self.read.append(ColumnRead(printable(self.table.path.name), what, heading, read_as))

    @cached_property
    def why_decimal_comma(self) -> str | None:
        headings = [
            match.heading
            for what, quantity in self.quantities.items()
            for match in self.matches(what)[:1]
            if quantity.units and what != "date" and ":" not in self.first_cell(match.heading)
        ]
        return numbers.why_decimal_comma(self.table, headings)

    def first_cell(self, heading: str) -> str:
        cells = self.table.columns[heading]
        return str(cells[(cells != "").argmax()])

    def plain_numbers(self, heading: str, cells: Cells | None = None) -> Floats:
        cells = self.table.columns[heading] if cells is None else cells
        return numbers.as_numbers(self.table, heading, cells, self.why_decimal_comma)

    def flags(self, what: str) -> Floats:
        heading = self.best(what).heading
        self.note_read(what, heading)
        return numbers.flags(self.table, heading)

    def texts(self, what: str) -> list[str]:
        heading = self.best(what).heading
        self.note_read(what, heading)
        cells: list[str] = self.table.columns[heading].tolist()
        return [re.sub(r"^(\d+)\.0$", r"\1", cell) for cell in cells] if self.table.sheet else cells

    def strike_out(self, heading: str, pattern: re.Pattern[str]) -> Flags:
        """Takes it out of the cells that are no plain numerals, and says which had it."""
        cells = self.table.columns[heading]
        is_plain = np.strings.isdigit(np.strings.slice(cells, 1)) & np.strings.isdigit(
            np.strings.slice(cells, -1, None)
        )
        rows, had_it = np.flatnonzero(~is_plain), np.zeros(len(cells), bool)
        struck = np.array([pattern.sub("", cell) for cell in cells[rows].tolist()], cells.dtype)
        had_it[rows], cells[rows] = struck != cells[rows], struck
        return had_it

    def values(self, what: str) -> Floats:
        """In the quantity's first unit, NaN if blank."""
        match = self.best(what)
        values, read_as = self.values_in(match, what)
        self.note_read(what, match.heading, read_as)
        return values

    def values_in(
        self, match: Match, what: str, unit_elsewhere: tuple[str | Cells, str] = ("", "")
    ) -> tuple[Floats, str]:
        """And how they were read. `unit_elsewhere` is a unit, or one a row, and its source."""
        quantity, table = self.quantities[what], self.table
        if quantity.no_value:
            self.strike_out(match.heading, re.compile(f"^(?:{quantity.no_value})$", re.IGNORECASE))
        if quantity.bare == DEGREES and (angles := written_angles(table, match.heading, what)) is not None:
            values, read_as = angles, "degrees"
        else:
            cells, beside = self.without_units(match.heading, quantity)
            written = self.plain_numbers(match.heading, cells)
            if what not in ("east", "north"):
                written[np.isin(written, MARKS_OF_NO_VALUE)] = np.nan
            declared = [float(text) for text in DECLARED_FILL_VALUE.findall(table.title)]
            written[np.isin(written, (*SENSOR_FILL_VALUES.get(what, ()), *declared))] = np.nan
            if what.startswith("wind"):
                written[np.isin(-written, MARKS_OF_NO_VALUE)] = np.nan
            spelt, source = (match.unit, "") if match.unit or beside.any() else unit_elsewhere
            spellings = np.where(beside != "", beside, spelt) if beside.any() else np.asarray(spelt)
            values, labels = np.full(len(written), np.nan), []
            is_given = ~np.isnan(written)
            for spelling in sorted(set(spellings[is_given].tolist())) if spellings.ndim else [spellings.item()]:
                unit = self._unit(what, match.heading, spelling)
                values = np.where(spellings == spelling, unit.first(written) * unit.scale + unit.offset, values)
                labels.append(unit.label)
            read_as = " and ".join(dict.fromkeys(labels)) + f" ({source})" * bool(source)
        numbers.refuse_outside(
            table, match.heading, values, *quantity.possible, next(iter(quantity.units.values())).label
        )
        return values, read_as

    def without_units(self, heading: str, quantity: Quantity) -> tuple[Cells, Cells]:
        """The numerals, and any unit that is typed beside each."""
        cells, first = self.table.columns[heading], self.first_cell(heading)
        numeral = numbers.NUMERAL.match(first)
        if not numeral or key_of(first[numeral.end() :]) not in quantity.units:
            return cells, np.array([], cells.dtype)
        texts = cells.tolist()
        ends = [found.end() if (found := numbers.NUMERAL.match(cell)) else len(cell) for cell in texts]
        numerals = [cell[:end] for cell, end in zip(texts, ends, strict=True)]
        units = [cell[end:].strip() for cell, end in zip(texts, ends, strict=True)]
        return np.array(numerals, cells.dtype), np.array(units, cells.dtype)

    def _unit(self, what: str, heading: str, spelling: str) -> Unit:
        quantity = self.quantities[what]
        if unit := quantity.units.get(key_of(spelling)) if spelling else quantity.bare:
            return Unit(f"{unit.label}, reversed", -unit.scale) if spelling.startswith("-") else unit
        if reason := UNUSABLE_UNITS.get(key_of(spelling)):
            raise InputError(f"{self.table.place()}, column {heading}: '{spelling[:40]}' cannot be used. {reason}")
        labels = dict.fromkeys(unit.label.split(" of ")[0] for unit in quantity.units.values())
        cause = f"'{spelling[:40]}' is not a known unit of {what}" if spelling else "no unit is given"
        raise InputError(
            f"{self.table.place()}, column {heading}: {cause}. Give {option_text(what, heading + ':UNIT')}, "
            f"with UNIT one of {', '.join(labels)}."
            + f" --column {what}= leaves it out."
            * (what not in ("gas", "east", "north"))
        )

    def _get_profile_unit(self, heading: str, quantity: str) -> str:
        column = self.profile.columns.get(key_of(heading))
        return column.unit if column and column.quantity == quantity else ""

    def _as_told(self, heading: str, unit: str, what: str) -> Match:
        if profile_unit := self._get_profile_unit(heading, what):
            if unit and unit != profile_unit:
                self.notes.append(
                    f"'{heading}' was read as {profile_unit}, as {self.profile.name} defines it, and not as {unit}."
                )
            return Match((-1, 0), heading, profile_unit)
        quantity, words = self.quantities[what], words_of(heading)
        ends = ("".join(words[start:]) for start in range(len(words)))
        bracketed = BRACKETED.fullmatch(heading)
        own = bracketed[2] if bracketed else next((end for end in ends if end in quantity.units), "")
        return Match((-1, 0), heading, unit or own or self.table.units.get(heading, ""))

    def _match(self, heading: str, quantity: Quantity) -> Match | None:
        if not (split := _split(heading, quantity)):
            return None
        name, unit = split
        below, units = self.table.units.get(heading, ""), quantity.units
        if unit in units and units.get(key_of(below), units[unit])[1:] != units[unit][1:]:
            raise InputError(
                f"{self.table.place()}, column {heading}: the row below gives another unit, {below}. "
                "Correct one, or give the unit with --column."
            )
        unit = unit or (below if units else "")
        order = [*units].index(key_of(unit)) if key_of(unit) in units else len(units)
        if len(name) == 1 and unit and order == len(units):
            return None  # Such as T over °C.
        return Match((order, quantity.names.index(name)), heading, unit)


def refuse_unknown(options: TableOptions, files: Iterable[Columns]) -> None:
    """A --column that no file took up is a slip, and the answer would be without it."""
    files = list(files)
    whats = {what for file in files for what in file.quantities}
    headings = [heading for file in files for heading in file.table.header if heading]
    for each in _told(options):
        if each.what not in whats:
            raise InputError(f"--column: nothing called '{each.what}' is read. {suggest(each.what, whats)}")
        if each.heading and not any(_is_same(each.heading, heading) for heading in headings):
            raise InputError(f"{files[0].table.place()}: --column: no heading is '{each.heading}'. {listed(headings)}")


def option_text(what: str, value: str) -> str:
    return f"--column {what}={value}" if re.fullmatch(r"[\w:/.-]+", value) else f'--column "{what}={value}"'


def _told(options: TableOptions) -> list[Told]:
    told = []
    for option in options.column:
        if not (parts := re.fullmatch(r"\s*(\w+)\s*=(.*?)(?::([^:)\]]*))?", option)):
            raise InputError(f"--column {option}: write it as WHAT=HEADING or WHAT=HEADING:UNIT, such as gas=CH4:ppb.")
        what = parts[1].lower()
        told.append(Told("gas" if what == "ppm" else what, parts[2].strip(), (parts[3] or "").strip()))
    return told


def _is_same(told: str, heading: str) -> bool:
    return bool(told) and told.casefold().split() == heading.casefold().split()


def _split(heading: str, quantity: Quantity) -> tuple[str, str] | None:
    """The name and the unit, if the heading names this quantity. A unit in brackets need not be a known one."""
    words, names = words_of(heading), quantity.names
    for cut in range(len(words), -1, -1):
        before, after = "".join(words[:cut]), "".join(words[cut:])
        for name, unit in ((before, after), (after, before)):
            if (name or UNIT_ALONE) in names and (unit in quantity.units or (name and not unit)):
                return name or UNIT_ALONE, unit
    if (parts := BRACKETED.fullmatch(heading)) and len(name := key_of(parts[1])) > 1 and name in names:
        return name, parts[2]
    return None
