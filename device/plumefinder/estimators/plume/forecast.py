"""The plume model's predictions, in the form that guidance takes."""

from collections.abc import Sequence

import numpy as np

from plumefinder.estimators.plume import kernels, terms
from plumefinder.estimators.plume.kernels import CHANCE_BINS, LEVEL_BINS, LEVEL_STEP
from plumefinder.estimators.plume.terms import CLEAN_DEVIATION
from plumefinder.estimators.quadrature import nodes_and_weights, outcome_table
from plumefinder.model.arrays import Floats, Integers

NODES = 32
CLEARLY_STRONGER_LEVELS = 1.0
SWUNG_TOGETHER_RATIO = 3.0  # One wind brings both plumes, so the other is there more often than by chance.


def forecast(particles: Floats, cells: Floats, others: Sequence[Floats] = ()) -> tuple[Integers, Floats]:
    """Each prediction's row, as [cell, particle], and each row's probabilities of a reading's outcomes.

    Gas is lost in that of the other leaks, given by their particles, unless it is clearly stronger.
    """
    chances, levels = kernels.expected_gas(particles, cells)
    for other in others:
        other_chances, other_levels = kernels.expected_gas(other, cells)
        is_hidden = levels < other_levels.mean(axis=0) + CLEARLY_STRONGER_LEVELS
        chances *= 1.0 - is_hidden * np.minimum(SWUNG_TOGETHER_RATIO * other_chances.mean(axis=0), 1.0)
    rows = kernels.outcome_rows(chances, levels)
    scatter = max(float(np.exp(particles[:, terms.LOG_SCATTER].mean())), LEVEL_STEP)
    centres = LEVEL_STEP * np.arange(LEVEL_BINS)[:, None]
    nodes, weights = nodes_and_weights(-3 * CLEAN_DEVIATION, float(centres[-1, 0]) + 2 * scatter, NODES)
    deviations = np.hypot(CLEAN_DEVIATION, scatter * np.sinh(centres)) / np.cosh(centres)
    in_gas = outcome_table(np.exp(-0.5 * ((nodes - centres) / deviations) ** 2), weights)
    if cells[terms.BELOW_FLOOR, 0]:
        hidden = nodes < cells[terms.LEVEL, 0]  # Everything below the floor is one outcome.
        in_gas = np.column_stack([in_gas[:, hidden].sum(axis=1), in_gas[:, ~hidden]])
    chances = np.linspace(0.0, 1.0, CHANCE_BINS, dtype=np.float32)[:, None, None] ** 2
    return rows, (chances * in_gas + (1 - chances) * in_gas[0]).reshape(-1, in_gas.shape[1])
