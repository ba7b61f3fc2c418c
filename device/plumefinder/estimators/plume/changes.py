"""Tests whether a located leak's latest readings are of another rate, or another wind, than its earlier ones."""

import math
from typing import NamedTuple

import numpy as np

from plumefinder.estimators.plume import terms
from plumefinder.estimators.plume.evidence import Evidence
from plumefinder.estimators.plume.fit import Fit
from plumefinder.model.arrays import Floats

SAMPLES = 16
NEAREST_SHARE = 0.15  # Of the reference distance. Nearer, a wandering fix changes the gas as much as a rate does.
FURTHEST_SHARE, FURTHEST_RATIO = 0.65, 2.0  # Further off, other gas is more likely another leak's.
# (ratio of rates, turn of the told wind, log of the prior odds). A turned wind also takes the gas away,
# and a small leak is easily missed, so "stopped" has to beat both.
CASES = np.array(
    [
        (1.0, 0.0, 0.0),
        (0.0, 0.0, 0.0),
        *((ratio, 0.0, 0.0) for ratio in (1 / 16, 1 / 8, 1 / 4, 4.0, 8.0, 16.0)),
        *((ratio, 0.0, -4.0) for ratio in (1 / 2, 2.0)),  # Within the model's own error.
        *((1.0, turn_rad, -1.5) for turn_rad in (-2.1, -1.4, -0.7, 0.7, 1.4, 2.1)),
    ]
)
_UNCHANGED, _STOPPED = 0, 1
CHANGED_NATS, CLEAR_NATS = 6.0, 3.0
TURNED_NATS = 12.0  # A long swing looks like a turn for a minute or so.
WIDER_SWING_RATIO = 1.4  # A leak is located in a lucky spell, so its fit knows too little of the swing.


class Change(NamedTuple):
    nats: float  # The log of the odds that something has changed.
    rate_ratio: float
    turn_rad: float
    is_clear: bool

    @property
    def is_stop(self) -> bool:
        return self.rate_ratio == 0.0


def likeliest_change(before: Fit, cells: Floats, is_stopped: bool) -> Change:
    cells = cells.copy()
    distances_m, reference_m = before.distances_m(cells), before.prior.reference_m
    furthest_m = max(FURTHEST_SHARE * reference_m, FURTHEST_RATIO * before.nearest_gas_m)
    is_telling = (distances_m > NEAREST_SHARE * reference_m) & (distances_m < furthest_m)
    # Cells that are not followed hide a swing of the plume, which a change would be mistaken for.
    trust = np.where((cells[terms.TRACK] > 0.0) & before.prior.is_followed, 1.0, 0.5)
    cells[terms.WEIGHT] *= is_telling * trust / before.memories(cells)

    ratios, turns_rad, log_odds = CASES.T
    particles = np.tile(before.sampler.some(SAMPLES), (len(CASES), 1, 1))
    if before.prior.is_followed:
        particles[:, :, terms.LOG_MEANDER] += math.log(WIDER_SWING_RATIO)
    particles[:, :, terms.LOG_RATE] += np.log(np.maximum(ratios, 1e-12))[:, None]
    particles[:, :, terms.TOLD_TOWARD_RAD] += turns_rad[:, None]
    scores = Evidence(before.table(cells)).log_likelihoods(particles.reshape(-1, terms.TERM_COUNT))
    nats = np.logaddexp.reduce(scores.reshape(len(CASES), -1), axis=1) + log_odds

    held = _STOPPED if is_stopped else _UNCHANGED
    nats -= nats[held]
    nats[held] = -np.inf
    best = int(np.argmax(nats))
    if nats[best] < nats[_STOPPED] + CLEAR_NATS:  # Any other change has to be shown by gas.
        best = _STOPPED
    is_clear = nats[best] > (TURNED_NATS if turns_rad[best] else CHANGED_NATS)
    if best == _STOPPED:
        is_clear &= nats[best] > nats[(turns_rad != 0.0) | (ratios > 0.2)].max() + CLEAR_NATS
    return Change(float(nats[best]), float(ratios[best]), float(turns_rad[best]), bool(is_clear))
