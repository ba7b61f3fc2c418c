"""Gas that spills round the end of a wall looks like a leak there. Only a walk round it tells them apart."""

import math

import numpy as np

from plumefinder.estimators.plume import terms
from plumefinder.estimators.plume.cells import gas_levels
from plumefinder.estimators.plume.fit import Fit
from plumefinder.model.arrays import Floats

BENDS_WITHIN_SHARE = 0.7  # Of the reference distance.
RING_SHARES = (0.22, 0.8)
SECTORS, DOWNWIND_SECTORS = 10, 3
PLAIN_GAS_LEVEL = 2.5
UPWIND_RAD = math.radians(75.0)
BENT = "An obstacle may be bending the plume. Follow the needle round the estimate, to check where the gas comes from."


class Ring:
    """The cells round an estimate, if a way near it was blocked."""

    def __init__(self, fit: Fit, blocked_m: Floats) -> None:
        belief, cells, reference_m = fit.belief(), fit.cells, fit.prior.reference_m
        leak_m = belief.mean_m[:2]
        self._is_obstructed = bool((np.hypot(*(blocked_m - leak_m).T) < BENDS_WITHIN_SHARE * reference_m).any())
        distances = fit.distances_m(cells) / reference_m
        self._cells = cells[:, (distances > RING_SHARES[0]) & (distances < RING_SHARES[1]) & self._is_obstructed]
        toward_rad = belief.mean_bearing_rad(np.degrees(fit.prior.toward_rad(fit.sampler.particles, cells[:, -1])))
        self._turns_rad = np.arctan2(*(self._cells[: terms.AT_HEIGHT] - leak_m[:, None])) - toward_rad

    @property
    def needs_walking(self) -> bool:
        sectors = np.unique((SECTORS * self._turns_rad / math.tau + DOWNWIND_SECTORS / 2) % SECTORS // 1)
        return self._is_obstructed and bool((sectors >= DOWNWIND_SECTORS).sum() < SECTORS - DOWNWIND_SECTORS)

    @property
    def refuted_at_s(self) -> float | None:
        """When gas was last met where the estimate's plume cannot go, if that was more than once."""
        is_astray = (gas_levels(self._cells) > PLAIN_GAS_LEVEL) & (np.cos(self._turns_rad) < math.cos(UPWIND_RAD))
        return float(self._cells[terms.TIME, is_astray].max()) if is_astray.sum() > 1 else None
