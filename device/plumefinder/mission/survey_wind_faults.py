"""Wind samples that a failed anemometer produced: implausible, frozen or dead."""

import numpy as np

from plumefinder.mission.tables.columns import Columns
from plumefinder.mission.tables.headings import key_of
from plumefinder.model.arrays import Flags, Floats, Integers

MAX_WIND_MPS = 30.0  # Beaufort 11, in which no survey is made.
SPIKE_ABOVE_MPS, SPIKE_RATIO = 15.0, 5.0  # The ratio is to the median speed.
FAULT_WINDOW_S, MAX_FAULT_FRACTION = 10.0, 0.2
MIN_FROZEN_S, MIN_FROZEN_ROWS = 30.0, 20
FROZEN_RUN_RATIO, MIN_RUN_COUNT = 20.0, 10  # The ratio is to the median length of a run of equal samples.
MIN_STEP_IN_RESOLUTIONS = 2.5  # A signal that moves by less can hold one value through quantization alone.
CALM_BELOW_MPS, CALM_CONTEXT_ROWS = 1.0, 10


def find_wind_faults(
    columns: Columns, times_s: Floats, row_groups: list[Integers], speed_mps: Floats, signals: tuple[Floats, Floats]
) -> dict[str, Flags]:
    """Return a row mask for each cause of invalid wind.

    `signals` are the two columns as recorded: speed and direction, or the components. Each group is one anemometer.
    """
    is_implausible, is_frozen, is_dead = (np.zeros(len(times_s), bool) for _ in range(3))
    raw_axes = [
        columns.plain_numbers(heading)
        for heading in columns.table.columns
        if key_of(heading) in columns.profile.apparent_wind_keys
    ]
    for group in row_groups:
        rows = group[~np.isnan(times_s[group] + speed_mps[group])]
        if not len(rows):
            continue
        rows = rows[np.argsort(times_s[rows], kind="stable")]
        group_s, group_mps = times_s[rows], speed_mps[rows]
        is_implausible[rows] = _find_implausible(group_s, group_mps)
        is_dead[rows] = len(rows) >= MIN_FROZEN_ROWS and not group_mps.any()
        is_frozen[rows] = _find_frozen(group_s, group_mps, signals[0][rows], signals[1][rows])
        for axis in raw_axes:  # True wind varies with the vehicle's motion even if the anemometer is frozen.
            is_frozen[rows] |= _find_long_runs(group_s, axis[rows], MIN_FROZEN_ROWS) & axis[rows].any()
    faults = {"a speed of 0 throughout, as from a dead anemometer": is_dead}
    if is_implausible.any():
        typical_mps = np.quantile(speed_mps[is_implausible], 0.9, method="higher")
        faults[f"an implausible speed of about {typical_mps:.0f} m/s"] = is_implausible
    return faults | {"a frozen value, as from a stuck anemometer": is_frozen & ~is_implausible & ~is_dead}


def is_constant(times_s: Floats, values: Floats) -> bool:
    """Return whether `values` has one value throughout, for longer than a working anemometer would."""
    is_known = ~np.isnan(times_s + values)
    return bool(
        is_known.sum() >= MIN_FROZEN_ROWS and np.ptp(times_s[is_known]) >= MIN_FROZEN_S and not np.ptp(values[is_known])
    )


def _find_implausible(times_s: Floats, speed_mps: Floats) -> Flags:
    """Include the samples amid implausible ones, which come from the same fault or are averaged with it."""
    is_high = speed_mps > min(MAX_WIND_MPS, max(SPIKE_ABOVE_MPS, SPIKE_RATIO * float(np.median(speed_mps))))
    if is_high.mean() > 0.5:
        return np.ones(len(is_high), bool)
    start, stop = np.searchsorted(times_s, (times_s - FAULT_WINDOW_S, times_s + FAULT_WINDOW_S))
    counts = np.append(0, np.cumsum(is_high))
    is_within_fault_window: Flags = counts[stop] - counts[start] > np.maximum(MAX_FAULT_FRACTION * (stop - start), 1)
    return is_high | is_within_fault_window


def _find_frozen(times_s: Floats, speed_mps: Floats, first: Floats, second: Floats) -> Flags:
    """Find where a signal that otherwise varies holds one value. A constant column may be a mean, so it passes."""
    is_frozen = np.zeros(len(times_s), bool)
    for signal in (first + 1j * second, *filter(_is_finely_resolved, (first, second))):
        _, lengths = _split_runs(signal)
        if len(lengths) >= MIN_RUN_COUNT:
            is_frozen |= _find_long_runs(times_s, signal, FROZEN_RUN_RATIO * float(np.median(lengths)))
    starts, lengths = _split_runs(is_frozen)
    for start, stop in zip(starts[is_frozen[starts]], (starts + lengths)[is_frozen[starts]], strict=True):
        context_mps = np.append(speed_mps[:start][-CALM_CONTEXT_ROWS:], speed_mps[stop:][:CALM_CONTEXT_ROWS])
        if len(context_mps) and max(np.median(context_mps), np.median(speed_mps[start:stop])) < CALM_BELOW_MPS:
            is_frozen[start:stop] = False  # Cups and vanes stall when the wind drops to a calm.
    return is_frozen


def _is_finely_resolved(signal: Floats) -> bool:
    steps = np.abs(np.diff(signal))
    steps = steps[steps > 0.0]
    return bool(len(steps) and np.median(steps) >= MIN_STEP_IN_RESOLUTIONS * steps.min())


def _find_long_runs(times_s: Floats, signal: np.ndarray, min_row_count: float) -> Flags:
    starts, lengths = _split_runs(signal)
    is_long = (lengths >= min_row_count) & (times_s[starts + lengths - 1] - times_s[starts] >= MIN_FROZEN_S)
    return np.repeat(is_long, lengths)


def _split_runs(signal: np.ndarray) -> tuple[Integers, Integers]:
    """Return the start index and the length of each run of equal values."""
    starts = np.flatnonzero(np.append(True, signal[1:] != signal[:-1]))
    return starts, np.diff(starts, append=len(signal))
