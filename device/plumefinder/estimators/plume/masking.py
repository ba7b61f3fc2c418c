"""Accounts for located leaks' gas, so that the search for another is not drawn back to them."""

import numpy as np

from plumefinder.estimators.plume import terms
from plumefinder.estimators.plume.cells import QUIET_LEVEL, gas_levels, padded
from plumefinder.estimators.plume.evidence import Evidence
from plumefinder.estimators.plume.kernels import expected_gas
from plumefinder.model.arrays import Floats

WELL_EXPLAINED = 0.3  # A density of the level. Gas that is foreseen this well is no sign of another leak.
WITHIN_LEVELS, WITHIN_REACH = 2.0, 0.01


def explained(particles: Floats, table: Floats) -> Floats:
    """The density of each cell's level under these particles, given the cells before it."""
    densities, is_alone = Evidence(table).densities(particles), table[terms.TRACK] == 0.0
    if is_alone.any():
        alone = padded(table[:, is_alone])
        chances, levels = expected_gas(particles, alone)
        reach = (chances * (levels > np.maximum(alone[terms.LEVEL] - WITHIN_LEVELS, 0.3))).mean(axis=0)
        densities[is_alone] = np.where(reach > WITHIN_REACH, np.inf, 0.0)[: is_alone.sum()]
    return densities


def masked(cells: Floats, densities: Floats) -> Floats:
    """Gas that others explain says that this leak's was no stronger, and is only as much a sign of it as they fail."""
    is_shared = (gas_levels(cells) > QUIET_LEVEL) & (densities > 0.0)
    cells = cells.copy()
    cells[terms.BELOW_FLOOR, is_shared] = 1.0
    cells[terms.SURPRISE, is_shared] = np.maximum(1.0 / densities[is_shared] - 1.0 / WELL_EXPLAINED, 0.0)
    return cells
