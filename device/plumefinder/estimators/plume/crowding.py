"""Moving sensors that are close together meet the same whiffs, so their readings must not each count in full."""

import numpy as np

from plumefinder.estimators.plume.blocks import EAST, IS_ON_TRACK, NORTH, SENSOR, TIME
from plumefinder.model.arrays import Floats

TOGETHER_PLACES, TOGETHER_S = 5.0, 3.0


def own_shares(blocks: Floats, among: Floats, place_m: float) -> Floats:
    """For each block, 1 over the number of sensors that were about there then. They may be heard of in any order."""
    crowds, moving = np.ones(len(blocks)), among[among[:, IS_ON_TRACK] > 0.0]
    if not len(blocks):
        return crowds
    times_s, places_m = blocks[:, TIME], blocks[:, EAST] + 1j * blocks[:, NORTH]
    moving = moving[(moving[:, TIME] > times_s.min() - TOGETHER_S) & (moving[:, TIME] < times_s.max() + TOGETHER_S)]
    for sensor in np.unique(moving[:, SENSOR]):
        if (is_other := blocks[:, SENSOR] != sensor).any():
            track = moving[moving[:, SENSOR] == sensor]
            then = np.minimum(np.searchsorted(track[:, TIME], times_s), len(track) - 1)
            apart = np.abs(track[then, EAST] + 1j * track[then, NORTH] - places_m) / (TOGETHER_PLACES * place_m)
            crowds += (
                is_other
                * (np.abs(track[then, TIME] - times_s) < TOGETHER_S)
                * np.exp(-0.5 * np.minimum(apart, 9.0) ** 2)
            )
    return np.where(blocks[:, IS_ON_TRACK] > 0.0, 1.0 / crowds, 1.0)
