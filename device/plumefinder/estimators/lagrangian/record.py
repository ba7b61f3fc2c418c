"""One sensor's intervals, in spells of steady mean wind. It does not grow: the oldest are thinned."""

import math
from dataclasses import dataclass, replace

import numpy as np

from plumefinder.estimators.lagrangian import intervals as row
from plumefinder.estimators.lagrangian.intervals import Interval
from plumefinder.model.arrays import Complexes, Floats
from plumefinder.signals.wind_statistics import WindStatistics, steady_spells, wind_statistics

KEPT_TOGETHER = 64  # Intervals are dropped in runs, so that runs of hits still show as such.
UNSEEN_SWING_SHARE = 0.3  # Of the speed: what is assumed of a wind whose swing has not been measured.
FIRST_INTERVALS = 20
STEADY_SHARE = 0.03


@dataclass(frozen=True, slots=True)
class Spell:
    wind: WindStatistics
    table: Floats  # [field of Interval, interval]

    @property
    def is_steady(self) -> bool:
        """No real wind is: the anemometer is stuck, or the wind was typed in."""
        return self.wind.sigmas_mps[1] < STEADY_SHARE * self.wind.speed_mps


def winds_mps(table: Floats) -> Complexes:
    return table[row.WIND_EAST] + 1j * table[row.WIND_NORTH]


def places_m(table: Floats) -> Complexes:
    return table[row.EAST] + 1j * table[row.NORTH]


def spells_of(table: Floats) -> list[Spell]:
    step_s, spells = float(np.median(table[row.DURATION])), []
    for span in steady_spells(winds_mps(table), step_s):
        part = table[:, span]
        spell = Spell(wind_statistics(winds_mps(part), step_s, float(np.median(part[row.HEIGHT]))), part)
        unseen = 1.0 if spell.is_steady else 1.0 / math.hypot(1.0, part.shape[1] / FIRST_INTERVALS)
        averaged_mps = spell.wind.sigmas_mps[1] * math.sqrt(max(step_s - 1.0, 0.0) / (3.0 * spell.wind.eulerian_s[1]))
        unseen_mps = math.hypot(unseen * UNSEEN_SWING_SHARE * spell.wind.speed_mps, averaged_mps)
        spells.append(Spell(replace(spell.wind, unseen_mps=unseen_mps), part))
    return spells


class Record:
    def __init__(self) -> None:
        self._closed: list[Spell] = []  # Their wind is settled.
        self._open: Floats = np.empty((len(Interval._fields), 0))
        self._fresh: list[Interval] = []
        self.wind: WindStatistics | None = None  # The latest spell's, as of the last review.

    def add(self, interval: Interval) -> None:
        self._fresh.append(interval)

    def review(self, most: int) -> list[Spell]:
        """With at most so many recent intervals, and half as many older ones."""
        if self._fresh:
            self._open, self._fresh = np.hstack([self._open, np.array(self._fresh).T]), []
        if (count := self._open.shape[1]) > most:
            older, self._open = np.split(self._open, [count - most // 2], axis=1)
            self._closed += spells_of(older)
            while sum(spell.table.shape[1] for spell in self._closed) > most // 2:
                self._closed = _thinned(self._closed)
        spells = [*self._closed, *spells_of(self._open)]
        self.wind = spells[-1].wind
        return spells


def _thinned(spells: list[Spell]) -> list[Spell]:
    """Every other run, whether or not it held hits."""
    kept, seen = [], 0
    for spell in spells:
        is_kept = (seen + np.arange(spell.table.shape[1])) // KEPT_TOGETHER % 2 == 1
        seen += len(is_kept)
        if is_kept.any():
            kept.append(Spell(spell.wind, spell.table[:, is_kept]))
    return kept
