"""Sequential Monte Carlo for terms that do not change: temper in new evidence, resample, and move."""

import copy
import math

import numpy as np

from plumefinder.estimators.particles import effective_share, normalised, systematic_resample
from plumefinder.estimators.plume.evidence import Evidence
from plumefinder.estimators.plume.prior import Prior
from plumefinder.estimators.plume.proposals import Proposer, View
from plumefinder.estimators.plume.terms import WEIGHT
from plumefinder.estimators.protocol import Progress
from plumefinder.model.arrays import Floats, Integers

RESAMPLE_BELOW_SHARE = 0.5
TEMPER_TO_SHARE = 0.35
COLLAPSED_SHARE = 0.1
MAX_STAGES = 80


class Sampler:
    def __init__(self, prior: Prior, count: int, rng: np.random.Generator) -> None:
        self.prior, self._rng = prior, rng
        self.particles = prior.draw(count, rng)
        self.log_weights = np.zeros(count)
        self.log_likelihoods: Floats = np.zeros(count)

    @property
    def fit(self) -> float:
        """The mean log posterior density, up to a constant."""
        return self.mean_log_likelihood + float(self.weights @ self.prior.log_density(self.particles))

    @property
    def mean_log_likelihood(self) -> float:
        return float(self.weights @ self.log_likelihoods)

    @property
    def weights(self) -> Floats:
        return normalised(self.log_weights)

    def picks(self, count: int) -> Integers:
        return systematic_resample(self.weights, count, 0.5)

    def some(self, count: int) -> Floats:
        """So many equally likely particles."""
        return self.particles[self.picks(count)]

    def snapshot(self) -> "Sampler":
        twin = copy.copy(self)
        twin.log_weights, twin.log_likelihoods = self.log_weights.copy(), self.log_likelihoods.copy()
        return twin

    def absorb(self, known: Floats, fresh: Floats, sweeps: int, progress: Progress) -> None:
        """Go from the posterior of the known cells to that of both, in steps that keep particles alive."""
        power, added = 0.0, Evidence.given(known, fresh)
        for stage in range(1, MAX_STAGES + 1):
            gains = added.log_likelihoods(self.particles) if known.size or not power else self.log_likelihoods / power
            step = 1.0 - power if stage == MAX_STAGES else self._largest_step(gains, 1.0 - power)
            is_last = step == 1.0 - power
            power += step
            self.log_weights += step * gains
            self.log_likelihoods += step * gains
            if not is_last or effective_share(self.log_weights) < RESAMPLE_BELOW_SHARE:
                cells = np.hstack([known, fresh])
                cells[WEIGHT, known.shape[1] :] *= power
                self.move(cells, sweeps)
            progress(max(1.0 + math.log10(power) / 4, 0.0))  # The steps grow about geometrically.
            if is_last:
                return

    def thin_to(self, count: int) -> None:
        if len(self.particles) > count:
            kept = self.picks(count)
            self.particles, self.log_likelihoods = self.particles[kept], self.log_likelihoods[kept]
            self.log_weights = np.zeros(count)

    def reweigh(self, cells: Floats) -> bool:
        """Switch to a new account of the same readings. False if the particles do not survive that."""
        rescored = Evidence(cells).log_likelihoods(self.particles)
        self.log_weights += rescored - self.log_likelihoods
        self.log_likelihoods = rescored
        return effective_share(self.log_weights) > COLLAPSED_SHARE

    def move(self, cells: Floats, sweeps: int) -> None:
        """Resample, then take Metropolis steps, which unlike jitter leave the posterior as it is."""
        count, rng, prior = len(self.particles), self._rng, self.prior
        kept = systematic_resample(self.weights, count, rng.random())
        particles, scores = self.particles[kept], self.log_likelihoods[kept]
        posteriors = prior.log_density(particles) + scores
        view, evidence = View(cells, prior), Evidence(cells)
        seen = view.into(particles)
        proposer = Proposer(seen, prior.free, rng)
        for sweep in range(sweeps):
            stepped, log_odds = (proposer.by_difference if sweep % 2 else proposer.by_normal)(seen)
            proposed = view.out_of(stepped)
            new_posteriors = prior.log_density(proposed)
            inside = np.flatnonzero(new_posteriors > -np.inf)
            new_scores = evidence.log_likelihoods(proposed.take(inside, axis=0))
            new_posteriors[inside] += new_scores
            accepted = log_odds + new_posteriors - posteriors > -rng.standard_exponential(count)
            moved = np.flatnonzero(accepted)
            seen[moved], particles[moved] = stepped.take(moved, axis=0), proposed.take(moved, axis=0)
            scores[moved], posteriors[moved] = new_scores[accepted[inside]], new_posteriors[moved]
        self.particles, self.log_likelihoods, self.log_weights = particles, scores, np.zeros(count)

    def _largest_step(self, gains: Floats, remaining: float) -> float:
        step = remaining
        while step > 1e-9 and effective_share(self.log_weights + step * gains) < TEMPER_TO_SHARE:
            step *= 0.7
        return step
