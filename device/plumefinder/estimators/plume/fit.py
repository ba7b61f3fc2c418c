"""One leak's particles, and the cells that they answer to."""

import copy
import math
from dataclasses import replace

import numpy as np

from plumefinder.estimators.edges import AT_THE_EDGE
from plumefinder.estimators.plume import ruling, terms
from plumefinder.estimators.plume.appraisal import Appraiser
from plumefinder.estimators.plume.blocks import SMEAR_SHARE
from plumefinder.estimators.plume.cells import discounted, for_kernels, gas_levels, gas_strengths, merged, no_cells
from plumefinder.estimators.plume.doubts import BRIEF_LEVEL
from plumefinder.estimators.plume.flammable import flammable_wedges
from plumefinder.estimators.plume.prior import Prior
from plumefinder.estimators.plume.sampler import Sampler
from plumefinder.estimators.plume.tracks import joined, worth_following
from plumefinder.estimators.protocol import Belief, Progress, quietly
from plumefinder.estimators.summary import is_located
from plumefinder.model.arrays import Floats
from plumefinder.model.gases import RAISED_PPM

LIVE_PARTICLES, LIVE_SWEEPS, LIVE_CELLS = 768, 8, 320
FOLLOWED_CELLS = 256
GAS_MEMORY_BLOCKS = 1.7  # The plume's rise and fall, and gusts, still tie neighbouring cells in gas together.
CHALLENGE_GROWTH, CHALLENGE_AT_LEAST_EVERY, FIRST_CHALLENGE = 1.8, 512, 48
CLEARLY_WORSE_NATS = 1.0
TOLD_IS_WRONG_NATS, QUESTION_GROWTH = 4.0, 1.35


class Fit:
    def __init__(self, prior: Prior, rng: np.random.Generator, memory_blocks: float = 1.0, absorbed: int = 0) -> None:
        self._rng = rng
        self.sampler = Sampler(prior, LIVE_PARTICLES, rng)
        self.cells = no_cells()
        self.memory_blocks, self.absorbed = memory_blocks, absorbed
        self._now_s = 0.0
        self._next_challenge = float(FIRST_CHALLENGE)
        self._questioned_at = -math.inf
        self._appraiser = Appraiser()
        self._ruled_out_g_per_s: float | None = None
        self._unruled: Floats | None = None
        self._belief: Belief | None = None

    @property
    def prior(self) -> Prior:
        return self.sampler.prior

    def table(self, cells: Floats) -> Floats:
        return for_kernels(self._dated(cells), self.prior, self._now_s)

    def snapshot(self) -> "Fit":
        twin = copy.copy(self)
        twin.sampler, twin._appraiser = self.sampler.snapshot(), copy.copy(self._appraiser)
        return twin

    def distances_m(self, cells: Floats) -> Floats:
        east_m, north_m, _ = self.belief().mean_m
        distances_m: Floats = np.hypot(cells[terms.AT_EAST] - east_m, cells[terms.AT_NORTH] - north_m)
        return distances_m

    @property
    def seen_from_m(self) -> float:
        return float(np.average(self.distances_m(self.cells), weights=gas_strengths(self.cells) + 1e-12))

    @property
    def nearest_gas_m(self) -> float:
        return float(self.distances_m(self.cells).min(where=gas_strengths(self.cells) > 0.0, initial=math.inf))

    def strongest_mode(self, within_m: float) -> "Fit":
        """Only the particles near the best one. With two leaks, some particles settle on each."""
        twin, positions_m = self.snapshot(), self.belief().positions_m[:, :2]
        apart_m = np.hypot(*(positions_m - positions_m[np.argmax(self.sampler.log_likelihoods)]).T)
        twin.sampler.log_weights[apart_m > within_m] = -np.inf
        twin._belief = None
        return twin

    def alter(self, rate_ratio: float, turn_rad: float, speed_ratio: float) -> None:
        """The leak or its wind has changed. The cells no longer describe it, so absorb no more."""
        belief, particles = self.belief(), self.sampler.particles.copy()
        particles[:, terms.LOG_RATE] += math.log(rate_ratio)
        particles[:, terms.TOLD_TOWARD_RAD] += turn_rad
        particles[:, terms.LOG_TOLD_SPEED] += math.log(speed_ratio)
        self.sampler.particles = particles
        self._belief = replace(
            belief,
            rates_g_per_s=None if belief.rates_g_per_s is None else rate_ratio * belief.rates_g_per_s,
            flammable=flammable_wedges(self.sampler, self.table(self.cells)),
        )

    def fit_afresh(self, cells: Floats, most: int, sweeps: int, particles: int, progress: Progress = quietly) -> None:
        self._take(cells, most)
        self.sampler = self._fresh_sampler(self.prior, sweeps, particles, progress)
        self._appraiser.is_live = particles == LIVE_PARTICLES

    def recount(self, cells: Floats) -> None:
        """Switch to a new account of the readings so far."""
        self._take(cells, LIVE_CELLS)
        self.sampler.thin_to(LIVE_PARTICLES)
        self._appraiser.is_live = True
        if not self.sampler.reweigh(self.table(self.cells)):
            self.sampler = self._fresh_sampler(self.prior)

    def absorb(self, fresh: Floats) -> None:
        fresh = self._dated(fresh)
        fresh[terms.WEIGHT] /= self.memories(fresh)
        self.sampler.absorb(self.table(self.cells), self.table(fresh), LIVE_SWEEPS, quietly)
        self.cells = np.hstack([self.cells, fresh])
        self.absorbed += fresh.shape[1]
        self._belief = None

    def challenge_if_due(self) -> None:
        """Particles that gathered on an early answer cannot walk to a better one, so fresh ones get a try."""
        if self.absorbed < self._next_challenge or not gas_strengths(self.cells).any():
            return
        if self.prior.is_loose and not self._appraiser.is_at_edge:
            self._questioned_at, rival = self.absorbed / 2, self._fresh_sampler(self.prior.loosened(False))
            if rival.mean_log_likelihood > self.sampler.mean_log_likelihood - TOLD_IS_WRONG_NATS / 2:
                self.sampler, self._belief = rival, None
                return
        rival = self._fresh_sampler(self.prior)
        if rival.fit > self.sampler.fit - CLEARLY_WORSE_NATS:
            self.sampler, self._belief = rival, None

    def question_the_told(self) -> None:
        """Try a leak that the told wind, area or rates exclude, and believe it if it fits clearly better."""
        belief = self.belief()
        is_moot = (
            belief.doubts or self._appraiser.is_at_edge or is_located(belief, self.prior.config.search.located_within_m)
        )
        if not is_moot or self.prior.is_loose or self.absorbed < QUESTION_GROWTH * self._questioned_at:
            return
        self._questioned_at, is_at_edge = self.absorbed, AT_THE_EDGE in belief.doubts
        rival = self._fresh_sampler(self.prior.loosened(True))
        # At the edge, only particles that are free to cross it can tell on which side the leak is.
        needed_nats = -TOLD_IS_WRONG_NATS if is_at_edge else TOLD_IS_WRONG_NATS
        if rival.mean_log_likelihood > self.sampler.mean_log_likelihood + needed_nats:
            self.sampler, self._belief = rival, None

    def belief(self) -> Belief:
        if self._belief is None:
            belief = self._appraiser.belief(self.sampler, self.cells, self.table(self.cells), self.memory_blocks)
            is_ruling = not belief.gas_seen and not belief.doubts and not self._has_strong_gas
            self._belief = replace(belief, ruled_out_g_per_s=self._ruling_g_per_s()) if is_ruling else belief
        return self._belief

    @property
    def _has_strong_gas(self) -> bool:
        """Whether any cell holds more gas than noise or clean air could. No leak is ruled out beside such gas."""
        levels = gas_levels(self.cells)
        excess_ppm = np.sinh(levels) * self.prior.molar_volume_m3 / self.cells[terms.GAIN]
        return bool(((levels > BRIEF_LEVEL) & (excess_ppm > RAISED_PPM)).any())

    def _ruling_g_per_s(self) -> float | None:
        """Worked out once for each account of the readings."""
        if self._unruled is not None:
            searched = self.table(self._condensed(self._unruled, ruling.FOLLOWED_CELLS, ruling.MERGED_CELLS))
            self._ruled_out_g_per_s, self._unruled = ruling.smallest_seen_g_per_s(self.prior, searched), None
        return self._ruled_out_g_per_s

    def _take(self, cells: Floats, most: int) -> None:
        self._now_s = float(cells[terms.TIME].max()) if cells.size else 0.0
        cells = self._dated(cells)
        self._ruled_out_g_per_s, self._belief = None, None
        self.cells, self._unruled = self._condensed(cells, FOLLOWED_CELLS, most), cells if cells.size else None

    def _condensed(self, cells: Floats, most_followed: int, most_merged: int) -> Floats:
        """Some cells of moving sensors are followed in order, and the rest are merged."""
        place_m = self.prior.place_m
        is_followed = worth_following(cells, most_followed, self.prior)
        followed = joined(cells[:, is_followed], place_m) if is_followed.any() else no_cells()
        alone = merged(discounted(cells[:, ~is_followed], self.memory_blocks, place_m), most_merged, place_m)
        return np.hstack([alone, discounted(followed, self.memories(followed), place_m)])

    def memories(self, cells: Floats) -> Floats:
        """How many cells like each one make an independent look."""
        strides = np.maximum(np.sqrt(cells[terms.SMEAR] / SMEAR_SHARE) / self.prior.place_m, 1.0)
        followed = 1.0 + (gas_strengths(cells) > 0.0) * (GAS_MEMORY_BLOCKS - 1.0) / strides
        return np.where((cells[terms.TRACK] > 0.0) & self.prior.is_followed, followed, self.memory_blocks)

    def _dated(self, cells: Floats) -> Floats:
        cells = cells.copy()
        cells[terms.TRACK] *= self.prior.is_followed
        cells[terms.EARLINESS] = self.prior.earliness(cells[terms.TIME], self._now_s) * (cells[terms.SLOWNESS] == 0.0)
        return cells

    def _fresh_sampler(
        self, prior: Prior, sweeps: int = LIVE_SWEEPS, particles: int = LIVE_PARTICLES, progress: Progress = quietly
    ) -> Sampler:
        count = max(self.absorbed, FIRST_CHALLENGE / CHALLENGE_GROWTH)
        self._next_challenge = min(count * CHALLENGE_GROWTH, count + CHALLENGE_AT_LEAST_EVERY)
        sampler = Sampler(prior, particles, self._rng)
        sampler.absorb(self.table(no_cells()), self.table(self.cells), sweeps, progress)
        return sampler
