"""A leak that has been located: it is refined for a while, and then only its rate and wind are followed."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from plumefinder.estimators.plume import terms
from plumefinder.estimators.plume.cells import gas_strengths
from plumefinder.estimators.plume.changes import Change, likeliest_change
from plumefinder.estimators.plume.fit import Fit
from plumefinder.estimators.plume.masking import explained, masked
from plumefinder.estimators.plume.prior import Prior
from plumefinder.estimators.protocol import Belief
from plumefinder.model.arrays import Floats

REFINING_CELLS = 140
NEAR_SHARE = 1.0  # Of the reference distance: readings further off add little but cost.
OWN_SHARE = 0.15  # Nearer than this, any gas is taken as this leak's, whatever the wind.
SAME_LEAK_SHARE = 0.45
SAMPLES, REMEMBERED_CHANGES = 32, 8
WINDOW_CELLS, WINDOWS, TEST_EVERY = 16, (1, 4, 12), 4
SUSPECT_NATS, MISSED_NATS = 2.5, 1.5


class LocatedLeak:
    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self.is_refining = True
        self.is_stopped = False
        self.suspicion: Change | None = None
        self.benefit = 1.0  # Of the doubt, as to whether gas is this leak's.
        self.readings_near = self.readings_at_last_gas = 0
        self._earlier: deque[tuple[float, Floats]] = deque(maxlen=REMEMBERED_CHANGES)  # Until when, and its samples.
        self._snapshots: deque[tuple[float, Fit]] = deque(maxlen=max(WINDOWS))
        self._lately, self._latest_s = fit.cells[:, :0], float(fit.cells[terms.TIME].max())
        self._next_snapshot = self._next_test = 0
        self._near_m = max(NEAR_SHARE * fit.prior.reference_m, 2.0 * fit.seen_from_m)

    def belief(self) -> Belief:
        """A stopped leak keeps its flammable zone: it may start again unseen."""
        return replace(self.fit.belief(), is_stopped=True) if self.is_stopped else self.fit.belief()

    def retell(self, told: Prior) -> None:
        """Its plume, and so its flammable zone, follows a newly told wind at once."""
        mean = self.fit.sampler.some(SAMPLES).mean(axis=0)
        toward_rad, log_speed = float(mean[terms.TOLD_TOWARD_RAD]), float(mean[terms.LOG_TOLD_SPEED])
        lowest_rad, highest_rad = float(told.lowest[terms.TOLD_TOWARD_RAD]), float(told.highest[terms.TOLD_TOWARD_RAD])
        turn_rad = math.remainder((lowest_rad + highest_rad) / 2 - toward_rad, math.tau)
        turn_rad *= abs(turn_rad) > (highest_rad - lowest_rad) / 2
        told_log_speed = np.clip(log_speed, told.lowest[terms.LOG_TOLD_SPEED], told.highest[terms.LOG_TOLD_SPEED])
        if turn_rad or told_log_speed != log_speed:
            self._change_from(self.fit, 1.0, turn_rad, math.exp(told_log_speed - log_speed))

    def explains(self, cells: Floats) -> Floats:
        """How well this leak's gas accounts for each reading, as a density."""
        table, times_s = self.fit.table(cells), cells[terms.TIME]
        densities = explained(self.fit.sampler.some(SAMPLES), table)
        for until_s, particles in reversed(self._earlier):
            if (is_before := times_s <= until_s).any():
                densities[is_before] = explained(particles, table[:, is_before])
        is_own = self.fit.distances_m(cells) < OWN_SHARE * self.fit.prior.reference_m
        return np.where(is_own, np.inf, self.benefit * densities)

    def absorb(self, fresh: Floats) -> None:
        self._latest_s = float(fresh[terms.TIME].max())
        fresh = fresh[:, self.fit.distances_m(fresh) < self._near_m]
        if not fresh.size:
            return
        if self.readings_near >= self._next_snapshot:
            self._snapshots.append((float(fresh[terms.TIME].min()), self.fit.snapshot()))
            self._next_snapshot = self.readings_near + WINDOW_CELLS
        self.readings_near += fresh.shape[1]
        if gas_strengths(fresh).any():
            self.readings_at_last_gas = self.readings_near
        self._lately = np.hstack([self._lately, fresh])[:, -WINDOW_CELLS * max(WINDOWS) :]
        if self.readings_near >= self._next_test:
            self._next_test = self.readings_near + TEST_EVERY
            self._test_for_change()
        self.is_refining &= self.readings_near <= REFINING_CELLS
        if self.is_refining:
            self.fit.absorb(fresh)

    def _test_for_change(self) -> None:
        """Against the fit as it was before each window: a later one would have bent to suit the change."""
        starts = [self._snapshots[index] for index in sorted({max(len(self._snapshots) - n, 0) for n in WINDOWS})]
        times_s = self._lately[terms.TIME]
        change, before = max(
            (
                (likeliest_change(fit, self._lately[:, times_s >= since_s], self.is_stopped), fit)
                for since_s, fit in starts
            ),
            key=lambda test: (test[0].is_clear, test[0].nats),
        )
        is_suspect = change.nats > (MISSED_NATS if change.is_stop else SUSPECT_NATS)
        self.suspicion = change if is_suspect and not change.is_clear else None
        if change.is_clear:
            self.is_stopped = change.is_stop
            self._change_from(before, change.rate_ratio or 1.0, change.turn_rad)

    def _change_from(self, before: Fit, rate_ratio: float, turn_rad: float, speed_ratio: float = 1.0) -> None:
        self._earlier.append((self._latest_s, before.sampler.some(SAMPLES)))
        self.fit, self.is_refining = before, False
        self.fit.alter(rate_ratio, turn_rad, speed_ratio)
        self._snapshots.clear()
        self._next_snapshot = 0


class LocatedLeaks(list[LocatedLeak]):
    def masked(self, cells: Floats, keeping: LocatedLeak | None = None) -> Floats:
        """The cells with the gas of all these leaks, but for one, accounted for."""
        densities = [leak.explains(cells) for leak in self if leak is not keeping]
        return masked(cells, np.sum(densities, axis=0)) if densities else cells

    def same_as(self, fit: Fit) -> LocatedLeak | None:
        """The leak that a fit has closed in on again, if any."""
        belief, apart_m = fit.belief(), SAME_LEAK_SHARE * fit.prior.reference_m
        if not belief.gas_seen or 1.5 * belief.sigma_m > apart_m:
            return None
        return next((leak for leak in self if math.dist(leak.belief().mean_m[:2], belief.mean_m[:2]) < apart_m), None)
