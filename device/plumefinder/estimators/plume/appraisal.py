"""Turns one leak's particles into a belief, with its doubts."""

from dataclasses import replace

from plumefinder.estimators.plume import doubts, ruling, uncertainty
from plumefinder.estimators.plume.cells import gas_levels, gas_strengths, no_cells, padded
from plumefinder.estimators.plume.flammable import flammable_wedges
from plumefinder.estimators.plume.sampler import Sampler
from plumefinder.estimators.protocol import Belief
from plumefinder.model.arrays import Floats

RESIDUAL_SAMPLES, SOURCE_SAMPLES = 16, 128
GAS_SEEN_PROBABILITY = 0.7
NEARLY_LOCATED_RATIO = 1.5  # Of `located_within_m`. A vaguer estimate says little about the plume's shape or the edge.


class Appraiser:
    def __init__(self) -> None:
        self.is_live = True
        self.is_at_edge = self._is_cloud = False

    def belief(self, sampler: Sampler, cells: Floats, table: Floats, memory_blocks: float) -> Belief:
        prior, particles, weights = sampler.prior, sampler.particles, sampler.weights
        picks = sampler.picks(SOURCE_SAMPLES if self.is_live else len(particles))
        probability = ruling.source_probability(sampler, picks, table)
        is_unexplained = doubts.is_gas_unexplained(sampler.some(RESIDUAL_SAMPLES), padded(table), memory_blocks)
        gas_seen = is_unexplained or (probability > GAS_SEEN_PROBABILITY and bool(gas_strengths(cells).any()))
        belief = Belief(
            positions_m=prior.positions_m(particles),
            weights=weights,
            rates_g_per_s=uncertainty.rates_g_per_s(particles, prior),
            covariance_m2=uncertainty.covariance_m2(particles, weights, prior, cells),
            source_probability=probability,
            gas_seen=gas_seen,
            doubts=(doubts.CALM,) if doubts.is_calm(prior, cells) else (doubts.UNEXPLAINED,) * is_unexplained,
            swing_rad=uncertainty.swing_rad(weights @ particles, cells[:, -1:] if gas_seen else no_cells()),
        )
        self.is_at_edge = False
        if gas_seen:
            return self._with_gas(belief, sampler, cells, table)
        return replace(belief, cautions=(doubts.BRIEF_GAS,) * bool((gas_levels(cells) > doubts.BRIEF_LEVEL).any()))

    def _with_gas(self, belief: Belief, sampler: Sampler, cells: Floats, table: Floats) -> Belief:
        prior, particles, weights = sampler.prior, sampler.particles, belief.weights
        vagueness = belief.sigma_m / prior.config.search.located_within_m
        if self._is_cloud or vagueness < NEARLY_LOCATED_RATIO:
            self._is_cloud = doubts.is_cloud(weights @ particles, cells, self._is_cloud)
        at_edge, larger_area = doubts.beyond_the_area(belief.positions_m, weights, belief.covariance_m2, prior, cells)
        self.is_at_edge = bool(at_edge)
        if self.is_live and not prior.is_loose and vagueness > NEARLY_LOCATED_RATIO:
            at_edge, larger_area = (), None
        return replace(
            belief,
            doubts=tuple(dict.fromkeys((*((doubts.CLOUD,) if self._is_cloud else belief.doubts), *at_edge))),
            cautions=doubts.wind_cautions(particles, weights, prior, cells),
            larger_area=larger_area,
            flammable=flammable_wedges(sampler, table),
        )
