"""A text file or a workbook as columns of cells under their headings."""

import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from plumefinder.mission.tables.headings import key_of
from plumefinder.mission.tables.limits import HEADER_WITHIN_ROWS, MAX_BYTES, refuse_large
from plumefinder.mission.tables.options import AS_WRITTEN, TableOptions
from plumefinder.mission.tables.text import SPACES, separator_of, short_by, table_text, text_rows
from plumefinder.mission.tables.workbook import is_workbook, may_show_percentages, sheet_rows
from plumefinder.model.arrays import Flags
from plumefinder.model.errors import InputError
from plumefinder.model.plain_text import printable
from plumefinder.model.text_file import decoded, read_bytes

Cells = NDArray[Any]  # Of text. A blank is "".
Rows = Iterator[list[Any]]

BLANK_WORDS = (
    "nan",
    "na",
    "n/a",
    "#n/a",
    "#nv",
    "null",
    "none",
    "nat",
    "-",
    "--",
    "---",
    "#div/0!",
    "#value!",
    "#ref!",
)
BLANKS = {spelt for word in BLANK_WORDS for spelt in (word, word.upper(), word.title())} | {"NaN", "NaT"}
HOLDS_A_VALUE = re.compile(r"[-+\N{MINUS SIGN}(]?[.,]?\d")
SUMMARY = re.compile(
    r"(?:grand |sub)?(?:totals?|summe?|gesamt|average|mean|m(?:in|ax)(?:imum)?|count)\b", re.IGNORECASE
)
ROWS_OF_UNITS, ROWS_OF_SUMMARY, BATCH_ROWS, MOST_NOTES = 3, 8, 512, 12
ENCODING_REMEDY = "Save it as CSV (UTF-8), or give its --encoding."


@dataclass(frozen=True, slots=True)
class Wanted:
    """What a reader looks for. The header is the row that names most of it."""

    is_known: Callable[[str], bool]
    described: str
    keeps_others: bool = False
    optional_keys: Collection[str] = ()  # Columns that are kept if present, and do not identify the header.


@dataclass(frozen=True, slots=True)
class Table:
    path: Path
    options: TableOptions
    sheet: str | None
    title: str  # All that stands above the header.
    header_line: int
    header: list[str]
    units: dict[str, str] = field(default_factory=dict)  # From a row under the header.
    lines: NDArray[np.intp] = field(default_factory=lambda: np.zeros(0, np.intp))  # Where in the file each row is.
    columns: dict[str, Cells] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    short_by: int = 0  # Characters by which a last row with no line end is shorter than any of those before it.
    shows_percentages: bool = False  # Some of a workbook's cells may show a hundred times what they hold.

    def place(self, line: int | None = None) -> str:
        line = self.header_line if line is None else line
        return f"{self.path}, sheet {self.sheet}, row {line}" if self.sheet else f"{self.path}, line {line}"

    def error(self, row: int | np.integer, heading: str, cause_and_remedy: str) -> InputError:
        return InputError(f"{self.place(self.lines[row])}, column {heading}: {cause_and_remedy}")

    def is_filled(self, heading: str) -> bool:
        return heading in self.columns and bool((self.columns[heading] != "").any())

    def only(self, is_kept: Flags, note: str) -> "Table":
        columns = {heading: cells[is_kept] for heading, cells in self.columns.items()}
        short_by = self.short_by if is_kept[-1] else 0
        return replace(self, lines=self.lines[is_kept], columns=columns, notes=(*self.notes, note), short_by=short_by)

    def without_last_row(self) -> "Table":
        note = f"Left out line {self.lines[-1]}: it stops short, so the file may be cut off."
        return self.only(self.lines < self.lines[-1], note)


def read_named(path: Path, names: Collection[str]) -> Table:
    """Those of these columns that the file has, under these names."""
    by_key = {key_of(name): name for name in names}
    wanted = Wanted(lambda heading: key_of(heading) in by_key, ", ".join(names))
    table = parse_table(path, read_content(path, AS_WRITTEN), wanted, AS_WRITTEN)
    return replace(table, columns={by_key[key_of(heading)]: cells for heading, cells in table.columns.items()})


def read_content(path: Path, options: TableOptions) -> str | bytes:
    """Text, or a workbook's bytes."""
    data = read_bytes(path, MAX_BYTES)
    return data if is_workbook(data) else decoded(path, data, options.encoding, ENCODING_REMEDY)


def parse_table(path: Path, content: str | bytes, wanted: Wanted, options: TableOptions) -> Table:
    if isinstance(content, bytes):
        return _from_workbook(path, content, wanted, options)
    text = table_text(path, content)
    blank, separator = Table(path, options, None, "", 0, []), separator_of(text)
    known, table, rows = _headed(blank, text_rows(path, text, separator), wanted)
    if known < 2 and len(table.header) < 3:
        spaced = _headed(blank, text_rows(path, text, SPACES), wanted, is_spaced=True)
        if spaced[0] > known:
            (known, table, rows), separator = spaced, SPACES
    if not known:
        raise _no_header(table, wanted)
    table = _filled(table, rows, wanted, is_spaced=separator == SPACES)
    return replace(table, short_by=short_by(text) * (table.lines[-1:].tolist() == [text.count("\n") + 1]))


def _from_workbook(path: Path, data: bytes, wanted: Wanted, options: TableOptions) -> Table:
    best: list[tuple[int, Table, Rows]] = []
    for name, rows in sheet_rows(path, data, options.sheet):
        known, table, rows = _headed(Table(path, options, printable(name), "", 0, []), rows, wanted)
        if not best or known > best[0][0]:
            best = [(known, table, rows)]
        elif known == best[0][0]:
            best.append((known, table, iter(())))
    if not best:
        raise InputError(f"{path}: the workbook is empty. Give a table with a header row and readings.")
    known, table, rows = best[0]
    if not known:
        raise _no_header(table, wanted)
    if len(best) > 1:
        names = ", ".join(f"'{each.sheet}'" for _, each, _ in best)
        raise InputError(f"{path}: the sheets {names} could each hold the readings. Pick one with --sheet.")
    return replace(_filled(table, rows, wanted, is_spaced=False), shows_percentages=may_show_percentages(data))


def _headed(table: Table, rows: Rows, wanted: Wanted, is_spaced: bool = False) -> tuple[int, Table, Rows]:
    """How many wanted columns the likeliest header names, the table with that header, and the rows after it."""
    top: list[list[Any]] = []
    scores = []
    for row in islice(rows, HEADER_WITHIN_ROWS):
        refuse_large(table.path, columns=len(row))
        cells = set(_headings(row, is_spaced)) - {""}
        words = [cell for cell in cells if not HOLDS_A_VALUE.match(cell)]
        top.append(row)
        scores.append((sum(map(wanted.is_known, words)) * (len(cells) > 1), len(cells if words else ())))
    best = scores.index(max(scores))
    title = "\n".join(" ".join(map(str, row)) for row in top[:best])
    table = replace(table, title=title, header_line=best + 1, header=_headings(top[best], is_spaced))
    return scores[best][0], table, chain(top[best + 1 :], rows)


def _headings(row: list[Any], is_spaced: bool) -> list[str]:
    headings = [printable(" ".join(str(cell).split())) for cell in row]
    if headings:
        headings[0] = headings[0].lstrip("#\ufeff ")  # numpy.savetxt writes its header as a comment.
    return re.findall(r"\S+(?: [(\[]\S*)?", " ".join(headings)) if is_spaced else headings


def _no_header(table: Table, wanted: Wanted) -> InputError:
    if not any(heading and not HOLDS_A_VALUE.match(heading) for heading in table.header):
        return InputError(f"{table.path}: no header row. Add one that names the columns: {wanted.described}.")
    return InputError(
        f"{table.place()}: no header names the columns that are needed: {wanted.described}. "
        f"{listed(table.header)} Rename the columns, or name them with --column."
    )


def listed(header: list[str]) -> str:
    headings = [heading[:40] for heading in header if heading]
    return f"The headings are: {', '.join(headings[:30])}{' and more' * (len(headings) > 30)}."


def _filled(table: Table, rows: Rows, wanted: Wanted, is_spaced: bool) -> Table:
    header = table.header
    places = [at for at, heading in enumerate(header) if heading and (wanted.keeps_others or wanted.is_known(heading))]
    for heading, count in Counter(header[at] for at in places).items():
        if count > 1:
            raise InputError(f"{table.place()}: two columns are named {heading}. Rename one.")
    units, line, rows = _units(table, rows, places)
    optional = [
        at
        for at, heading in enumerate(header)
        if at not in places and key_of(heading) in wanted.optional_keys and header.count(heading) == 1
    ]
    known_headings, places = [header[at] for at in places], places + optional
    start, parts = line, [[np.array([], StringDType())] for _ in places]
    tail: deque[list[Any]] = deque(maxlen=2 * ROWS_OF_SUMMARY)
    while batch := list(islice(rows, BATCH_ROWS)):
        tail.extend(batch)
        if set(map(len, batch)) != {len(header)}:
            batch = [_squared(row, table, at, is_spaced) for at, row in enumerate(batch, line)]
        for part, place in zip(parts, places, strict=True):
            part.append(np.array(list(map(itemgetter(place), batch)), StringDType()))
        line += len(batch)
        refuse_large(table.path, cells=(line - start) * len(places))
    columns = {header[place]: _cleaned(np.concatenate(parts.pop(0))) for place in places}

    lines = np.arange(start, line)
    known = {heading: columns[heading] for heading in known_headings}
    is_data = np.any([cells != "" for cells in known.values()], axis=0)
    for repeated in ({heading: heading for heading in known}, units):  # As where files were joined end to end.
        if repeated:
            is_data &= ~np.all([columns[heading] == cell for heading, cell in repeated.items()], axis=0)
    summaries = _remarks(known, start) | _summaries(list(tail), line - len(tail))
    is_data &= ~np.isin(lines, list(summaries))
    notes = tuple(f"Left out line {at}: '{label}' is not a reading." for at, label in summaries.items())[:MOST_NOTES]
    if not is_data.all():
        lines, columns = lines[is_data], {heading: cells[is_data] for heading, cells in columns.items()}
    return replace(table, units=units, lines=lines, columns=columns, notes=notes)


def _units(table: Table, rows: Rows, places: list[int]) -> tuple[dict[str, str], int, Rows]:
    """What the rows of words under the header say, the first line after them, and the rows from there on."""
    units: dict[str, str] = {}
    line = table.header_line + 1
    for row in islice(rows, ROWS_OF_UNITS):
        cells = {table.header[at]: str(row[at]).strip() for at in places if at < len(row)}
        if any(re.search(r"(?<![\w/^+-])[-+]?\d", cell) for cell in cells.values()):
            return units, line, chain([row], rows)
        if len(row) > 1:
            units = units or {heading: cell for heading, cell in cells.items() if key_of(cell) and cell not in BLANKS}
        line += 1
    return units, line, rows


def _squared(row: list[Any], table: Table, line: int, is_spaced: bool) -> list[Any]:
    """As wide as the header; all blank if it is a remark, or if spaces hide which of its cells is missing."""
    width = len(table.header)
    if not row or row[0].startswith(("#", "```")) or (is_spaced and len(row) - (row[-1] == "") < width):
        return [""] * width
    if "".join(row[width:]).strip():
        raise InputError(
            f"{table.place(line)}: {len(row)} cells under a header of {width}. "
            "Remove the extra ones, and put quotes round any cell that holds the separator."
        )
    return row + [""] * (width - len(row))


def _cleaned(cells: Cells) -> Cells:
    cells = np.strings.strip(cells)
    short = np.flatnonzero(~np.strings.isdigit(np.strings.slice(cells, -1, None)))
    cells[short[[cell in BLANKS for cell in cells[short].tolist()]]] = ""
    return cells


def _remarks(columns: dict[str, Cells], first_line: int) -> dict[int, str]:
    """The lines with words in the first column and nothing else, such as End of log."""
    first, *others = columns.values()
    rows = np.flatnonzero(np.all([first != "", *(cells == "" for cells in others)], axis=0)) if others else ()
    return {first_line + int(row): printable(first[row][:40]) for row in rows if not HOLDS_A_VALUE.match(first[row])}


def _summaries(tail: list[list[Any]], first_line: int) -> dict[int, str]:
    """The lines of totals at the foot. A label that repeats is a name, such as a carrier called Max."""
    labels = [next((str(cell).strip() for cell in row if str(cell).strip()), "") for row in tail]
    found = {}
    for line, label in reversed(list(enumerate(labels, first_line))):
        if label and not (SUMMARY.match(label) and labels.count(label) == 1):
            break
        if label:
            found[line] = printable(label[:40])
    return found
