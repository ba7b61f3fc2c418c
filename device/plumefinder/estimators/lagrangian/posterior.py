"""The marginal posterior, on a grid that closes in on it."""

import math
from dataclasses import dataclass

import numpy as np

from plumefinder.estimators.lagrangian import intervals as row
from plumefinder.estimators.lagrangian.likelihood import LOG_AREA, LOG_FALSE_RATE, X_M, Y_M, Grid, Likelihood
from plumefinder.estimators.lagrangian.origins import Frame, Origins
from plumefinder.estimators.particles import systematic_resample
from plumefinder.model.arrays import Complexes, Floats
from plumefinder.model.config import Area

AREAS_M2, FALSE_RATES_PER_S = (0.2, 2000.0), (1e-4, 0.5)  # Each equally likely in its logarithm.
LIVE_COUNTS, FULL_COUNTS = (40, 40, 12, 8), (64, 64, 16, 12)
TAIL_SHARE, MARGIN_CELLS = 1e-5, 1.5
MOST_ZOOMS, WORTH_ZOOMING = 7, 0.6
PRESSED_SHARE = 1e-3


@dataclass(frozen=True, slots=True)
class Samples:
    local_m: Complexes
    areas_m2: Floats
    false_rate_per_s: float
    mode: Floats  # By the grid's axes.
    source_probability: float
    is_outgrown: bool  # The grid no longer suits it.


class Posterior:
    def __init__(self, origins: Origins, frame: Frame, area: Area, power: float, counts: tuple[int, int, int, int]):
        """From the whole area each time, so that no early answer can shut out a better one."""
        self.frame, self._area, self.power = frame, area, power
        corners_m = frame.into(np.add.outer(area.east_m, 1j * np.array(area.north_m)))
        sides_m = [(part.min(), part.max()) for part in (corners_m.real, corners_m.imag)]
        self._whole = ranges = np.array([*sides_m, np.log(AREAS_M2), np.log(FALSE_RATES_PER_S)])
        for _ in range(MOST_ZOOMS):
            grid = Grid(ranges, counts)
            is_outside = _outside_m(frame.out_of(grid.points_m), area) > grid.steps[:LOG_AREA].max() / 2
            self.likelihood = Likelihood(grid, float(np.mean(grid.steps[:LOG_AREA] ** 2)) / 12, is_outside)
            self.likelihood.add(origins)
            ranges, is_outgrown = self._ranges_for(*self.likelihood.marginals(power)[:2])
            if not is_outgrown:
                break
        self._is_settled = not is_outgrown
        self._hit_durations_s = origins.table[row.DURATION, origins.is_hit]

    def add(self, origins: Origins) -> None:
        self.likelihood.add(origins)
        self._hit_durations_s = np.append(self._hit_durations_s, origins.table[row.DURATION, origins.is_hit])

    def samples(self, jitters: Floats) -> Samples:
        """One for each column of [(x, y, area), sample], in shares of a cell."""
        grid, (places, rates, log_factor) = self.likelihood.grid, self.likelihood.marginals(self.power)
        shares = places.T.ravel().astype(float)
        picks = np.append(systematic_resample(shares / shares.sum(), jitters.shape[1], 0.5), np.argmax(shares))
        cells = np.array(np.unravel_index(picks, grid.counts[:LOG_FALSE_RATE])) + 0.5
        cells[:, :-1] += jitters
        x_m, y_m, log_areas = grid.ranges[:LOG_FALSE_RATE, :1] + cells * grid.steps[:LOG_FALSE_RATE, None]
        log_rate = float(rates @ grid.nodes(LOG_FALSE_RATE) / rates.sum())
        return Samples(
            (x_m + 1j * y_m)[:-1],
            np.exp(log_areas[:-1]),
            math.exp(log_rate),
            np.array([x_m[-1], y_m[-1], log_areas[-1], log_rate]),
            self._source_probability(log_factor + math.log(rates.sum())),
            self._is_settled and self._ranges_for(places, rates, WORTH_ZOOMING / 2)[1],
        )

    def _source_probability(self, log_sum: float) -> float:
        """From even odds against there being only false hits."""
        sizes = (np.ptp(self._area.east_m), np.ptp(self._area.north_m), *np.ptp(self._whole[LOG_AREA:], axis=1))
        with_source = log_sum + float(np.log(self.likelihood.grid.steps / sizes).sum())
        rates, durations_s = np.geomspace(*FALSE_RATES_PER_S, 96), self._hit_durations_s
        hits = len(durations_s) * np.log(-np.expm1(-rates * (durations_s.mean() if len(durations_s) else 1.0)))
        without = np.logaddexp.reduce(self.power * (hits - rates * self.likelihood.missed_s)) - math.log(len(rates))
        return 1.0 / (1.0 + math.exp(min(without - with_source, 50.0)))

    def _ranges_for(self, places: Floats, rates: Floats, worth: float = WORTH_ZOOMING) -> tuple[Floats, bool]:
        """Ranges that hold it with a margin, and whether they are wider than the grid's, or much narrower."""
        grid, ranges, is_outgrown = self.likelihood.grid, np.empty((4, 2)), False
        cube = places.reshape(-1, *grid.counts[:LOG_AREA])
        for axis, shares in enumerate((cube.sum(axis=(0, 2)), cube.sum(axis=(0, 1)), places.sum(axis=1), rates)):
            shares = shares.astype(float) / shares.sum(dtype=float)
            first, last = np.searchsorted(np.cumsum(shares), (TAIL_SHARE, 1.0 - TAIL_SHARE))
            is_pressed = (shares[[0, -1]] > PRESSED_SHARE) & (grid.ranges[axis] != self._whole[axis])
            margins = np.where(is_pressed, len(shares) / 2, MARGIN_CELLS if axis in (X_M, Y_M) else 1.0)
            ends = np.array([first - margins[0], last + 1 + margins[1]])
            ranges[axis] = np.clip(grid.ranges[axis, 0] + ends * grid.steps[axis], *self._whole[axis])
            is_outgrown |= is_pressed.any() or np.ptp(ranges[axis]) < worth * np.ptp(grid.ranges[axis])
        return ranges, bool(is_outgrown)


def _outside_m(site_m: Complexes, area: Area) -> Floats:
    east_m, north_m = site_m.real, site_m.imag
    return np.hypot(east_m - np.clip(east_m, *area.east_m), north_m - np.clip(north_m, *area.north_m))
