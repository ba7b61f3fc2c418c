"""How many blocks in a row tell the same story, learned from what the model fails to predict."""

import numpy as np

from plumefinder.estimators.plume.blocks import EAST, NORTH, SENSOR, SLOWNESS, TIME
from plumefinder.estimators.plume.cells import GAS_LEVEL
from plumefinder.model.arrays import Floats, Integers
from plumefinder.physics.compiled import kernel

LOOK_BACK_BLOCKS = 64
MAX_LAG = 40
NEGLIGIBLE_CORRELATION = 0.05
GUESS_WORTH = 4.0  # The guess counts as much as this many independent blocks in gas.
SNAPSHOT_GUESS_BLOCKS = 2.0


def guess_memory(blocks: Floats, reference_m: float, told_mps: float) -> float:
    """The eddies that move a plume last about as long as the wind takes to cross the reference distance."""
    order = np.argsort(blocks[:, SENSOR], kind="stable")
    steps_s = np.diff(blocks[order, TIME])
    steps_s = np.sort(steps_s[(np.diff(blocks[order, SENSOR]) == 0) & (steps_s > 0.0)])
    if not len(steps_s):
        return SNAPSHOT_GUESS_BLOCKS
    slowness_s_per_m = np.where(blocks[:, SLOWNESS] > 0.0, blocks[:, SLOWNESS], 1.0 / told_mps).mean()
    return max(float(reference_m * slowness_s_per_m / steps_s[len(steps_s) // 2]), 1.0)


def learn_memory(blocks: Floats, levels: Floats, expected: Floats, guess_blocks: float, near_m: float) -> float:
    """The residuals' integrated autocorrelation, drawn toward the guess while gas has seldom been seen."""
    relevance = np.tanh(np.maximum(np.maximum(expected, levels - GAS_LEVEL), 0.0))
    residuals = np.append(np.clip(levels - expected, -3.0, 3.0) * relevance, 0.0)  # Index -1 is "none".
    links = np.append(_predecessors(blocks, near_m), -1)
    power = float(residuals @ residuals) + 1e-12
    measured, earlier = 1.0, links
    for _ in range(MAX_LAG):
        correlation = float(residuals @ residuals[earlier]) / power
        if correlation < NEGLIGIBLE_CORRELATION:
            break
        measured += 2.0 * correlation
        earlier = links[earlier]
    worth = float(relevance @ relevance) / max(guess_blocks, measured)
    share = worth / (worth + GUESS_WORTH)
    return float(measured**share * guess_blocks ** (1.0 - share))


@kernel
def _predecessors(blocks: Floats, near_m: float) -> Integers:
    """For each block, its sensor's previous one if that is near, or else the nearest recent one."""
    before = np.full(len(blocks), -1)
    for index in range(len(blocks)):
        block, nearest_m2 = blocks[index], np.inf
        for other in range(index - 1, max(index - LOOK_BACK_BLOCKS, 0) - 1, -1):
            apart_m2 = (block[EAST] - blocks[other, EAST]) ** 2 + (block[NORTH] - blocks[other, NORTH]) ** 2
            if blocks[other, SENSOR] == block[SENSOR] and apart_m2 < near_m**2:
                before[index] = other
                break
            if apart_m2 < nearest_m2:
                before[index], nearest_m2 = other, apart_m2
    return before
