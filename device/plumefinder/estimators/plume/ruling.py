"""Whether there is a source at all, and if not, how large a one is ruled out."""

import math

import numpy as np

from plumefinder.estimators.plume import terms
from plumefinder.estimators.plume.evidence import Evidence
from plumefinder.estimators.plume.prior import Prior
from plumefinder.estimators.plume.sampler import Sampler
from plumefinder.model.arrays import Floats, Integers

PROBES = 512
FOLLOWED_CELLS, MERGED_CELLS = 768, 800
MISSED_SHARE = 0.05
CLEAR_OF_NOISE, CLEAR_OF_NOISE_ON_A_TRACK = 1.7, 1.25  # Gas counts as seen only well above the noise.
RATES_TRIED_G_PER_S = (1e-6, 1e4)


def source_probability(sampler: Sampler, picks: Integers, table: Floats) -> float:
    """From even odds. The posterior mean of L(no source) / L(source) is the Bayes factor against one."""
    without_source = Evidence(table).log_likelihoods_without_source(sampler.particles[picks])
    return 1.0 / (1.0 + float(np.exp(np.minimum(without_source - sampler.log_likelihoods[picks], 50.0)).mean()))


def smallest_seen_g_per_s(prior: Prior, table: Floats) -> float | None:
    """The rate at which all but 5% of the prior's leaks would have shown in these cells."""
    clear_of_noise = CLEAR_OF_NOISE_ON_A_TRACK if table[terms.TRACK].any() else CLEAR_OF_NOISE
    probes = prior.draw(PROBES, np.random.default_rng(0))  # The same each time, so the answer is steady.
    probes[:, [terms.LOG_NOISE, terms.BACKGROUND_SHIFT]] = math.log(clear_of_noise), 0.0
    cells = table.copy()
    cells[terms.LEVEL] *= cells[terms.BELOW_FLOOR]
    is_followed = cells[terms.TRACK] > 0.0
    # Being seen takes more evidence than being unlikely, where the cells' weights are only a guess.
    cells[terms.WEIGHT, ~is_followed] /= 2
    evidence = Evidence(cells)
    without_source = evidence.log_likelihoods_without_source(probes)

    def is_seen(log_rate: float) -> bool:
        probes[:, terms.LOG_RATE] = log_rate
        unnoticed = np.exp(np.minimum(evidence.log_likelihoods(probes) - without_source, 0.0))
        return bool(unnoticed.mean() <= MISSED_SHARE)

    low, high = map(math.log, RATES_TRIED_G_PER_S)
    if not is_seen(high):
        return None
    while high - low > 0.1:
        middle = (low + high) / 2
        low, high = (low, middle) if is_seen(middle) else (middle, high)
    return math.exp(high)
