"""Antenna voltages, sampled at any rate, on the even grid that all the filters work on."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from plumefinder.model.arrays import Flags, Floats

PERIOD_S = 0.02
CELL_S = PERIOD_S / 2
LONGEST_MISS_S = 0.15  # A response could hide in more.
LONGEST_GAP_S = 5.0  # After more, the grid starts afresh.

# Halves the rate. Hum, which 100 Sa/s puts at 40 and 50 Hz, would otherwise fold onto the response.
_WINDOWED_SINC = np.sinc(np.arange(-9, 10) / 2) * np.kaiser(19, 7.0)
HALVING_TAPS = _WINDOWED_SINC / _WINDOWED_SINC.sum()


@dataclass(frozen=True, slots=True)
class Recording:
    times_s: Floats
    volts: Floats  # [sample, channel]; NaN where a channel missed a sample.

    def between(self, start_s: float, end_s: float) -> Self:
        kept = slice(*np.searchsorted(self.times_s, (start_s, end_s)))
        return type(self)(self.times_s[kept], self.volts[kept])

    def stretches(self) -> list[Self]:
        """The parts between long gaps."""
        cuts = np.flatnonzero(np.diff(self.times_s) > LONGEST_GAP_S) + 1
        parts = zip(np.split(self.times_s, cuts), np.split(self.volts, cuts), strict=True)
        return [type(self)(times_s, volts) for times_s, volts in parts if len(times_s)]


class Mender:
    """Drops samples that do not move time forward, and repeats a channel's last value where it has none."""

    def __init__(self, channels: int) -> None:
        self.last_s = -math.inf
        self._last_v: Floats = np.zeros(channels)

    def mended(self, times_s: Floats, volts: Floats) -> Recording:
        times_s = np.where(np.isfinite(times_s), times_s, -math.inf)
        is_new = times_s > np.maximum.accumulate(np.append(self.last_s, times_s))[:-1]
        times_s = times_s[is_new]
        volts = np.vstack([self._last_v, np.reshape(volts, (len(is_new), len(self._last_v)))[is_new]])
        if not (known := np.isfinite(volts)).all():
            latest = np.maximum.accumulate(known * np.arange(len(volts))[:, None])
            volts = np.take_along_axis(volts, latest, axis=0)
        if len(times_s):
            self.last_s, self._last_v = float(times_s[-1]), volts[-1]
        return Recording(times_s, volts[1:])


class Resampler:
    """One stretch, in blocks of any size. Sample k of the result stands at start_s + k × PERIOD_S."""

    def __init__(self, first_s: float, channels: int) -> None:
        self.start_s = first_s + len(HALVING_TAPS) / 2 * CELL_S
        self._first_s, self._next_cell = first_s, 0
        self._ages_s: Floats = np.empty(0)
        self._volts: Floats = np.empty((0, channels))

    def add(self, block: Recording) -> tuple[Floats, Flags]:
        """Volts as [channel, sample], and which samples only bridge a gap."""
        ages_s = self._ages_s = np.append(self._ages_s, block.times_s - self._first_s)
        volts = self._volts = np.vstack([self._volts, block.volts])
        edges_s = np.arange(self._next_cell, int(ages_s[-1] / CELL_S) + 1) * CELL_S
        if len(edges_s) <= len(HALVING_TAPS):
            return np.empty((volts.shape[1], 0)), np.empty(0, bool)
        # A cell's mean, not a point in it, so that a fast recording's noise does not fold down.
        steps_s = np.diff(ages_s)
        areas = np.zeros_like(volts)
        np.cumsum(((volts[1:] + volts[:-1]) / 2 - volts[0]) * steps_s[:, None], axis=0, out=areas[1:])
        cells_v = [np.diff(np.interp(edges_s, ages_s, area)) / CELL_S for area in areas.T]
        even_v = np.array([np.convolve(cells, HALVING_TAPS, "valid")[::2] for cells in cells_v]) + volts[0, :, None]
        centres_s = edges_s[len(HALVING_TAPS) // 2 :: 2][: even_v.shape[1]] + CELL_S / 2
        is_bridged = steps_s[np.searchsorted(ages_s, centres_s) - 1] > LONGEST_MISS_S
        self._next_cell += 2 * even_v.shape[1]
        kept = max(int(np.searchsorted(ages_s, self._next_cell * CELL_S)) - 1, 0)
        self._ages_s, self._volts = ages_s[kept:], volts[kept:]
        return even_v, is_bridged


def on_grid(recording: Recording) -> tuple[Floats, Floats, Flags]:
    """A whole recording's times, volts as [channel, sample], and bridged samples. Long gaps are cut out."""
    channels = recording.volts.shape[1]
    volts: list[Floats] = [np.empty((channels, 0))]
    times_s, bridged = [np.empty(0)], [np.empty(0, bool)]
    for stretch in Mender(channels).mended(recording.times_s, recording.volts).stretches():
        resampler = Resampler(float(stretch.times_s[0]), channels)
        even_v, is_bridged = resampler.add(stretch)
        is_bridged[:1] = True
        times_s.append(resampler.start_s + PERIOD_S * np.arange(len(is_bridged)))
        volts.append(even_v)
        bridged.append(is_bridged)
    return np.concatenate(times_s), np.hstack(volts), np.concatenate(bridged)
