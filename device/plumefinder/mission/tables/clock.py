"""A table's times as seconds, and what they count from."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
from numpy.dtypes import StringDType

from plumefinder.mission.tables import quantities
from plumefinder.mission.tables.columns import Columns, Match, option_text
from plumefinder.mission.tables.dates import (
    SPREADSHEET_DAY_OF_1970,
    SPREADSHEET_DAYS,
    UNSETTLED,
    midnights_s,
    to_utc_s,
    zone_named,
    zone_offset_s,
)
from plumefinder.mission.tables.headings import key_of
from plumefinder.mission.tables.numbers import NUMERAL, each_cell, refuse_outside
from plumefinder.mission.tables.table import Cells
from plumefinder.model.arrays import Floats
from plumefinder.model.errors import InputError
from plumefinder.model.reading import DAY_S, LIMITS

UNIX_S = (6e8, 4.2e9)  # 1989 to 2103.
FASTEST_STEP_DAYS = 0.009  # As seconds, steps below this would be faster than any survey.
MAX_TICK_S = 60.0
MAX_OVERRUN_FRACTION = 0.1  # Of rows that a finer column puts beyond their timestamp's tick.
# LI-COR puts a colon before the milliseconds.
STAMP = re.compile(
    r"(.{0,40}?)(?:(?<=\d)T|[ ,_]*)(?<![\d:])(\d{1,3}):(\d\d?)(?::(\d\d?)(?:[.,:](\d+))?)?(?: ?([AP])\.?M\b\.?)? ?"
    r"((?:UTC|GMT)? ?[-+]\d\d?(?::?\d\d)?|[A-Z]{1,5})?(?: UTC)?,? ?(\d{4})?",
    re.IGNORECASE,
)
COMPACT = re.compile(r"((?:19|20)\d{6})[T _-]?(\d\d)(\d\d)(\d\d)?(?:\.(\d+))?()(Z?)()")
DOTTED = re.compile(r"(?<=\d{2} )(\d\d?)\.(\d\d)\.(\d\d)$")  # Only after a date, as it could be one.
UNITLESS = "s (no unit is given)"
WANTED = "a time. Write it as 2026-03-04 12:30:05, as 12:30:05, or in seconds."


@dataclass(frozen=True, slots=True)
class Clock:
    """Seconds since 1970 if it has dates, since a midnight if it has only times of day, and else since any start."""

    times_s: Floats
    heading: str
    read_as: str
    is_of_day: bool = False
    has_date: bool = False
    has_zone: bool = False  # Then it is in UTC.
    has_seconds: bool = True
    zone_given: str | None = None  # By the user, as the file names none.

    def text(self, time_s: float) -> str:
        if not self.is_of_day:
            return f"{time_s:,.0f} s"
        style = "%Y-%m-%d " * self.has_date + "%H:%M:%S" + " UTC" * self.has_zone
        return datetime.fromtimestamp(time_s, UTC).strftime(style)


def read_clock(columns: Columns, is_joined: bool = False) -> Clock:
    """To be joined to another file, a column that tells the time of day is better than one that counts."""
    matches = columns.matches("time")
    if {"minute", "minutes", "min"} & set(map(key_of, columns.table.header)):
        matches = [match for match in matches if key_of(match.heading) != "seconds"]
    counted = [match for match in matches if key_of(match.unit) in quantities.DURATIONS or _is_licor(columns, match)]
    matches = list(dict.fromkeys([*counted, *matches])) or columns.matches("date")
    if not matches and not columns.has(*quantities.TIME_PARTS[:-1]):
        raise columns.missing("time")
    clocks = (_clock_in(columns, match, is_joined) for match in matches)
    clock = next(clocks, None) or _from_parts(columns)
    if is_joined and not clock.is_of_day:
        clock = next((other for other in clocks if other.is_of_day), clock)
    refuse_outside(columns.table, clock.heading, clock.times_s, *LIMITS["time_s"], "s")
    if np.isnan(clock.times_s).all():
        raise InputError(f"{columns.table.place()}: no row has a whole date and time. Fill them in.")
    clock = _refine_clock(columns, clock, matches)
    if (zone := columns.table.options.time_zone) and clock.is_of_day and not clock.has_zone:
        if not clock.has_date and zone_offset_s(zone) is None:
            raise InputError(f"{columns.table.path}: its times have no date, so give --time-zone as UTC+2 or the like.")
        times_s = to_utc_s(clock.times_s, zone_named(zone))
        clock = replace(clock, times_s=times_s, has_zone=True, zone_given=zone, read_as=f"{clock.read_as}, in {zone}")
    columns.note_read("time", clock.heading, clock.read_as)
    return clock


def through_midnight(of_day_s: Floats) -> Floats:
    """Times without dates, on one line. Rows that are out of order begin after the longest pause."""
    is_known, times_s = ~np.isnan(of_day_s), of_day_s.copy()
    known_s = np.unwrap(of_day_s[is_known], period=DAY_S)
    if ((np.diff(known_s) < -60.0).any() and (np.diff(known_s) > 60.0).any()) or np.ptp(known_s) < DAY_S / 2:
        return np.where(of_day_s < _after_longest_pause_s(of_day_s[is_known], DAY_S), of_day_s + DAY_S, of_day_s)
    times_s[is_known] = known_s - known_s.min() // DAY_S * DAY_S
    return times_s


def _refine_clock(columns: Columns, clock: Clock, matches: list[Match]) -> Clock:
    """Return the clock with the resolution of a finer column, if the table has one that agrees with it."""
    times_s = clock.times_s
    rows = np.flatnonzero(~np.isnan(times_s))
    ticks_s = np.unique(times_s[rows])
    counters = []
    for heading, counter_s in _read_subsecond_columns(columns, clock):
        if not (ticks_s % 1.0).any() and 0.0 <= np.nanmin(counter_s) < np.nanmax(counter_s) < 1.0:
            read_as = f"{clock.read_as}, with the fraction of a second in '{heading}'"
            return replace(clock, times_s=times_s + np.nan_to_num(counter_s), read_as=read_as)
        counters.append((heading, counter_s))
    if len(ticks_s) == len(rows):
        return clock
    tick_s, others = float(np.diff(ticks_s).min(initial=np.inf)), []
    for match in matches:
        with suppress(InputError):  # An unreadable second time column does not invalidate the first.
            if match.heading != clock.heading:
                others.append(_clock_in(columns, match, is_joined=False))
    for other in others:
        if len(np.unique(other.times_s[rows])) <= len(ticks_s):
            continue
        if tick_s > MAX_TICK_S:  # As when a spreadsheet has rounded Unix time to 1.77918E+09.
            return other
        if (np.abs(other.times_s[rows] - times_s[rows]) < tick_s).all():
            read_as = f"{clock.read_as}, refined by '{other.heading}'"
            return replace(clock, times_s=other.times_s, has_seconds=True, read_as=read_as)
        counters.append((other.heading, other.times_s))
    return _add_counter(clock, counters, tick_s) if len(ticks_s) > 1 else clock


def _add_counter(clock: Clock, counters: list[tuple[str, Floats]], tick_s: float) -> Clock:
    """Return the clock with the time within each tick from the first counter that runs at the clock's rate."""
    times_s = clock.times_s
    rows = np.flatnonzero(~np.isnan(times_s))
    ticks_s, tick_indices = np.unique(times_s[rows], return_inverse=True)
    for heading, counter_s in counters:
        starts_s = np.full(len(ticks_s), np.inf)
        np.minimum.at(starts_s, tick_indices, np.nan_to_num(counter_s[rows], nan=-np.inf))
        if not np.isfinite(starts_s).all():
            continue
        offsets_s = counter_s[rows] - starts_s[tick_indices]
        is_continuous = np.abs(np.diff(starts_s) - np.diff(ticks_s)) < tick_s
        if not offsets_s.any() or np.mean(offsets_s >= tick_s) > MAX_OVERRUN_FRACTION or is_continuous.mean() < 0.5:
            continue
        # Logging starts within the first tick, so that tick is timed back from the second one.
        first_start_s = max(ticks_s[1] - (starts_s[1] - starts_s[0]), ticks_s[0]) if is_continuous[0] else ticks_s[0]
        refined_s = times_s.copy()
        refined_s[rows] = np.append(first_start_s, ticks_s[1:])[tick_indices] + offsets_s
        return replace(clock, times_s=refined_s, has_seconds=True, read_as=f"{clock.read_as}, refined by '{heading}'")
    return clock


def _read_subsecond_columns(columns: Columns, clock: Clock) -> Iterator[tuple[str, Floats]]:
    """Yield the heading and the values in seconds of each column that is named only by a unit, such as `ms`."""
    for heading in columns.table.columns:
        scale = quantities.SUBSECOND_SCALES.get(key_of(heading))
        if scale and "/" not in heading and heading != clock.heading and columns.table.is_filled(heading):
            with suppress(InputError):  # Then it holds something else.
                yield heading, columns.plain_numbers(heading) * scale


def _from_parts(columns: Columns) -> Clock:
    headings = [columns.best(part).heading for part in quantities.TIME_PARTS if columns.has(part)]
    year, month, day, *of_day = (columns.plain_numbers(heading) for heading in headings)
    dates = np.array([f"{each:.0f}" if each > 0 else "" for each in (year * 100 + month) * 100 + day], StringDType())
    of_day_s = np.sum([part * each_s for part, each_s in zip(of_day, (3600, 60, 1), strict=False)], axis=0)
    starts_s, _ = midnights_s(columns.table, headings[0], dates, of_day_s, must_be_true=True)
    return Clock(starts_s + of_day_s, ", ".join(headings), "date and time", True, True, False, len(of_day) > 2)


def _past_noon(of_day_s: Floats) -> Floats:
    """A twelve-hour clock that does not say AM or PM goes from 12:59 to 1:00."""
    known_s = of_day_s[~np.isnan(of_day_s)]
    is_twelve_hour = len(known_s) and known_s.min() >= 3600 and known_s.max() < 13 * 3600
    if not is_twelve_hour or not (np.abs(np.diff(known_s)) > DAY_S / 2 - 600).any():
        return of_day_s
    return np.where(of_day_s < _after_longest_pause_s(known_s, DAY_S / 2), of_day_s + DAY_S / 2, of_day_s)


def _after_longest_pause_s(times_s: Floats, period_s: float) -> float:
    ordered_s = np.sort(times_s)
    return float(ordered_s[np.diff(ordered_s, prepend=ordered_s[-1] - period_s).argmax()])


def _is_licor(columns: Columns, match: Match) -> bool:
    return key_of(match.heading) == "seconds" and columns.has("nanoseconds")


def _clock_in(columns: Columns, match: Match, is_joined: bool) -> Clock:
    first = columns.first_cell(match.heading)
    cells, beside = columns.without_units(match.heading, columns.quantities["time"])
    is_counted = key_of(match.unit) in quantities.DURATIONS
    if (
        (COMPACT.fullmatch(first) and not is_counted)
        or DOTTED.search(first)
        or not (NUMERAL.fullmatch(first) or beside.any())
    ):
        return _written(columns, match, is_joined)
    if len(units := set(beside.tolist()) - {""}) > 1:
        raise InputError(f"{columns.table.place()}, column {match.heading}: its cells have several units. Use one.")
    return _counted(columns, match._replace(unit=min(units, default=match.unit)), cells, is_joined)


def _counted(columns: Columns, match: Match, cells: Cells, is_joined: bool) -> Clock:
    heading, key = match.heading, key_of(match.unit)
    counts = columns.plain_numbers(heading, cells)
    refuse_outside(columns.table, heading, counts, -1e20, 1e20)
    known = np.unique(counts[~np.isnan(counts)])
    if not len(known):
        raise columns.table.error(0, heading, f"{cells[0][:40]!r} is not {WANTED}")
    middle, step = float(np.median(known)), float(np.median(np.diff(known))) if len(known) > 1 else np.inf
    unit = quantities.DURATIONS.get(key)
    if _is_licor(columns, match):
        counts = counts + 1e-9 * np.nan_to_num(columns.plain_numbers(columns.best("nanoseconds").heading))
    if key and not unit and key not in quantities.CLOCKS:
        option = option_text("time", f"{heading}:UNIT")
        raise columns.table.error(
            0, heading, f"'{match.unit}' is not a known unit. Give {option}, with s, ms, min or h."
        )
    for each in [unit] if unit else [quantities.DURATIONS[name] for name in ("s", "ms", "us", "ns")]:
        if UNIX_S[0] < middle * each.scale < UNIX_S[1]:
            times_s = counts / round(1 / each.scale) if each.scale < 1.0 else counts * each.scale
            return Clock(times_s, heading, f"Unix time in {each.label}", True, True, True)
    is_utc = quantities.CLOCKS.get(key) == quantities.UTC
    is_in_days = unit.scale == DAY_S if unit else step < FASTEST_STEP_DAYS or key_of(heading).startswith("date")
    if is_in_days and SPREADSHEET_DAYS[0] < middle < SPREADSHEET_DAYS[1]:
        times_s = np.round((counts - SPREADSHEET_DAY_OF_1970) * DAY_S, 3)
        return Clock(times_s, heading, "a spreadsheet's days", True, True, is_utc)
    if unit:
        return Clock(counts * unit.scale, heading, unit.label)
    if (columns.has("date") or step < FASTEST_STEP_DAYS / 10) and known[0] >= 0.0 and known[-1] < 1.0:
        return _dated(columns, match, Clock(np.round(counts * DAY_S, 3), heading, "", True, False, is_utc), is_joined)
    could_be_digits = (
        known[0] >= 0 and known[-1] < 240_000 and (known % 100 < 60).all() and (known % 10_000 < 6000).all()
    )
    if could_be_digits and (key == "hhmmss" or (step < 10.0 and np.ptp(known) > 100.0 and len(known) > 30)):
        of_day_s = counts // 10_000 * 3600 + counts // 100 % 100 * 60 + counts % 100
        return _dated(columns, match, Clock(of_day_s, heading, "", True, False, is_utc), is_joined)
    return Clock(counts, heading, UNITLESS)


def _written(columns: Columns, match: Match, is_joined: bool) -> Clock:
    table, heading = columns.table, match.heading
    texts = table.columns[heading].tolist()
    if key_of(match.unit) == "mmss":
        return Clock(each_cell(table, heading, table.columns[heading], _minutes_s, WANTED), heading, "minutes:seconds")
    of_day_s, dates, zones, has_seconds = [], [], [], False
    for row, text in enumerate(texts):
        if not (stamp := STAMP.fullmatch(text) or COMPACT.fullmatch(text) or _undotted(text)):
            if text and not (table.sheet and re.fullmatch(r"\d{4}-\d\d-\d\d", text)):  # A workbook's midnight.
                raise table.error(row, heading, f"{text[:40]!r} is not {WANTED}")
            day, time_s, zone = text, 0.0 if text else np.nan, ""
        else:
            day, hour, minute, second, fraction, half, zone, year = stamp.groups("")
            hours = int(hour) % 12 + 12 * (half in "Pp") if half else int(hour)
            time_s = 3600.0 * hours + 60 * int(minute) + float(f"{second or 0}.{fraction}")
            if int(minute) > 59 or int(second or 0) > 60 or (hours > 23 and (day or not second) and time_s > DAY_S):
                raise table.error(row, heading, f"{text[:40]!r} is not {WANTED}")
            day, has_seconds = f"{day} {year}" if year else day, has_seconds or bool(second)
        of_day_s.append(time_s)
        dates.append(day)
        zones.append(zone)
    clock = Clock(_past_noon(np.array(of_day_s)), heading, "", is_of_day=True, has_seconds=has_seconds)
    own_dates = np.array(dates, table.columns[heading].dtype) if any(dates) else None
    clock = _dated(columns, match, clock, is_joined, own_dates)

    in_heading = "UTC" if quantities.UTC in map(quantities.CLOCKS.get, (key_of(match.unit), key_of(heading))) else ""
    in_heading = next(iter(re.findall(r"(?:UTC|GMT) ?[-+][\d:]+", heading.upper())), in_heading or match.unit)
    named = {zone for zone, text in zip(zones, texts, strict=True) if text}
    offsets_s = {zone: zone_offset_s(zone or in_heading) for zone in named}
    if None not in offsets_s.values():
        times_s = clock.times_s - np.array([offsets_s.get(zone, 0.0) for zone in zones])
        return replace(clock, times_s=times_s, has_zone=True, read_as=f"{clock.read_as}, in its own time zone")
    if len(named) > 1 and not table.options.time_zone:
        row = next(row for row, zone in enumerate(zones) if texts[row] and offsets_s[zone] is None)
        raise table.error(row, heading, "the time zone changes, and this one is not known. Give --time-zone.")
    return clock


def _minutes_s(cell: str) -> float:
    minutes, seconds = cell.replace(",", ".").split(":")
    return 60.0 * int(minutes) + float(seconds)


def _undotted(text: str) -> re.Match[str] | None:
    return STAMP.fullmatch(DOTTED.sub(r"\1:\2:\3", text))


def _dated(columns: Columns, match: Match, clock: Clock, is_joined: bool, dates: Cells | None = None) -> Clock:
    """Times of day, with the dates in their own cells or in a column beside them."""
    heading, read_as = match.heading, "date and time"
    if dates is None:
        beside = [each for each in columns.matches("date") if each.heading != heading]
        if not beside:
            times_s = clock.times_s if np.nanmax(clock.times_s) > DAY_S else through_midnight(clock.times_s)
            return replace(
                clock,
                times_s=times_s,
                is_of_day=bool(np.nanmin(times_s) > 0.0),  # Else it is a stopwatch.
                read_as="hours, minutes and seconds" if clock.has_seconds else "hours and minutes",
            )
        heading = min(beside, key=lambda each: key_of(each.unit) != key_of(match.unit)).heading
        dates, read_as = columns.table.columns[heading], f"time of day on the date in '{heading}'"
    starts_s, order = midnights_s(columns.table, heading, dates, clock.times_s, is_joined)
    if order == UNSETTLED:  # No date is better than a wrong one.
        return replace(clock, read_as=f"{read_as}, {order}")
    return replace(clock, times_s=starts_s + clock.times_s, has_date=True, read_as=read_as + f", {order}" * bool(order))
