"""Distinct times for consecutive samples that share a coarse timestamp, from the order of the rows."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from plumefinder.mission.tables.clock import Clock
from plumefinder.model.arrays import Floats, Integers
from plumefinder.model.errors import InputError

MINUTE_S = 60.0
MAX_MISSING_S = 5.0  # In a minute that is timed by row order, this bounds the error of each time.
MAX_SPAN_RATIO = 1.5


def spread_repeated_times(
    path: Path, clock: Clock, row_groups: list[Integers], samples: list[Floats] | None = None, is_wind: bool = False
) -> tuple[Clock, list[str]]:
    """Return the clock with the rows of each repeated timestamp spread evenly over its tick, and notes.

    Each group is one sensor's rows. A row that repeats both the time and the `samples` of the row before it is a
    duplicate, and keeps that row's time.
    """
    times_s = clock.times_s.copy()
    for group in row_groups:
        rows = group[~np.isnan(times_s[group])]
        steps_s = np.diff(times_s[rows])
        if np.sum(steps_s < 0.0) > np.sum(steps_s > 0.0):  # The newest row is first.
            rows = rows[::-1]
        if len(rows) < 2 or steps_s.all():
            continue
        is_new = np.ones(len(rows), bool)
        if samples:
            is_new[1:] = np.diff(np.nan_to_num([values[rows] for values in (times_s, *samples)])).any(axis=0)
        times_s[rows] = _spread_in_ticks(path, times_s[rows[is_new]], is_wind)[np.cumsum(is_new) - 1]
    if not (moved_count := np.sum(np.abs(times_s - clock.times_s) > 0.0)):
        return clock, []
    note = f"{path.name} repeats its timestamps, so {moved_count:,} rows were timed by their order within each one."
    return replace(clock, times_s=times_s), [note]


def is_single_track(times_s: Floats, positions_m: np.ndarray, heights_m: Floats | None) -> bool:
    """Return whether rows that share a timestamp follow one carrier, rather than several sensors side by side.

    `positions_m` is east + i north. One carrier moves no farther within a tick than from one tick to the next.
    """
    points_m = np.array(
        [positions_m.real, positions_m.imag, np.zeros(len(times_s)) if heights_m is None else heights_m]
    )
    is_known = ~np.isnan(times_s + points_m.sum(axis=0))
    times_s, points_m = times_s[is_known], points_m[:, is_known]
    starts = np.flatnonzero(np.diff(times_s, prepend=np.nan) != 0.0)
    if not 2 < len(starts) < len(times_s) or np.median(np.abs(np.diff(times_s[starts]))) > 1.0:
        return False
    lengths = np.diff(starts, append=len(times_s))
    spans_m = np.linalg.norm(points_m - np.repeat(points_m[:, starts], lengths, axis=1), axis=0)
    strides_m = np.linalg.norm(np.diff(points_m[:, starts]), axis=0)
    return bool(np.median(np.maximum.reduceat(spans_m, starts)[lengths > 1]) <= MAX_SPAN_RATIO * np.median(strides_m))


def _spread_in_ticks(path: Path, times_s: Floats, is_wind: bool) -> Floats:
    starts = np.flatnonzero(np.diff(times_s, prepend=np.nan) != 0.0)
    ticks_s, counts = times_s[starts], np.diff(starts, append=len(times_s))
    distinct_s = np.unique(ticks_s)
    if len(starts) == len(times_s) or len(distinct_s) < 2 or len(starts) > 1.5 * len(distinct_s):
        return times_s  # Nothing repeats, or the rows are not in time order.
    tick_s = min(float(np.diff(distinct_s).min()), 1.0) if (ticks_s % MINUTE_S).any() else MINUTE_S
    # Logging starts and stops within a tick, so the first and last ticks of a stretch are incomplete.
    is_gap = np.abs(np.diff(ticks_s)) > 1.5 * tick_s
    is_first, is_last = np.append(True, is_gap), np.append(is_gap, True)
    is_complete = ~is_first & ~is_last
    full_count = np.median(counts[is_complete]) if is_complete.any() else counts.max()
    error_s = tick_s * np.abs(counts[is_complete] / full_count - 1.0).max(initial=0.0)
    if tick_s == MINUTE_S and error_s > MAX_MISSING_S and not is_wind:
        raise InputError(
            f"{path}: the times have no seconds, and the number of rows in a minute varies, so the rows cannot be "
            "timed by their order. Save it as xlsx, or format the time column with seconds first."
        )
    slot_counts = np.where(is_complete, counts, np.maximum(counts, full_count))
    first_slots = np.where(is_first & ~is_last, slot_counts - counts, 0)
    slots = np.arange(len(times_s)) - np.repeat(starts - first_slots, counts)
    spread_s: Floats = times_s + tick_s * slots / np.repeat(slot_counts, counts)
    return spread_s
