"""Fits a finished survey thoroughly, with as many leaks as can each be located."""

import numpy as np

from plumefinder.estimators.plume.doubts import UNEXPLAINED
from plumefinder.estimators.plume.fit import Fit
from plumefinder.estimators.plume.located import LocatedLeak, LocatedLeaks
from plumefinder.estimators.plume.prior import Prior
from plumefinder.estimators.protocol import Progress, quietly
from plumefinder.estimators.summary import is_located
from plumefinder.model.arrays import Floats

EFFORT, FOLLOWED_EFFORT = (800, 20, 2048), (400, 16, 1536)  # Merged cells, sweeps and particles.
MOST_LEAKS_IN_A_SURVEY = 3
MODE_RATIO = 3.0  # Of `located_within_m`.


def thorough_fit(
    prior: Prior, rng: np.random.Generator, memory_blocks: float, cells: Floats, progress: Progress = quietly
) -> Fit:
    fit = Fit(prior, rng, memory_blocks, cells.shape[1])
    cells_sweeps_and_particles = FOLLOWED_EFFORT if prior.is_followed else EFFORT
    fit.fit_afresh(cells, *cells_sweeps_and_particles, progress)
    return fit


def several_leaks(first: Fit, rng: np.random.Generator, cells: Floats, unmerged: Floats) -> LocatedLeaks:
    """None, unless one leak leaves gas unexplained and several, apart and all located, do not.

    A further leak must be located from the `unmerged` cells: in merged ones, the first leak's gas can pass for it.
    """
    prior, leaks, fit = first.prior, LocatedLeaks(), first
    within_m = prior.config.search.located_within_m
    while fit.belief().gas_seen and UNEXPLAINED in (mode := fit.strongest_mode(MODE_RATIO * within_m)).belief().doubts:
        if len(leaks) + 1 == MOST_LEAKS_IN_A_SURVEY:
            return LocatedLeaks()
        leaks.append(LocatedLeak(mode))
        fit = thorough_fit(prior, rng, first.memory_blocks, leaks.masked(unmerged))
    if not leaks or not is_located(fit.belief(), within_m) or leaks.same_as(fit):
        return LocatedLeaks()
    leaks.append(LocatedLeak(fit))
    for leak in leaks[:-1]:
        leak.fit = thorough_fit(prior, rng, first.memory_blocks, leaks.masked(cells, leak))
    return leaks if all(is_located(leak.belief(), within_m) for leak in leaks) else LocatedLeaks()
