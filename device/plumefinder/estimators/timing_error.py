"""How far an unknown lag or clock offset could move a survey's estimate."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from plumefinder.estimators.protocol import Observation
from plumefinder.model.gases import RAISED_PPM


def compute_velocity_in_gas_mps(observations: Sequence[Observation]) -> complex:
    """Return the sensors' mean velocity where they read gas, as east + 1j * north.

    Crossings in opposite directions cancel, and so do their errors.
    """
    rows = defaultdict(list)
    for one in observations:
        rows[one.channel].append((one.time_s, one.east_m, one.north_m, one.ppm or 0.0))
    displacement_m, duration_s = np.zeros(2), 0.0
    for track in map(np.array, rows.values()):
        excess_ppm = track[1:, 3] - np.quantile(track[:, 3], 0.1)
        threshold_ppm = min(RAISED_PPM, excess_ppm.max(initial=0.0) / 10) or math.inf
        weights, steps = np.log(np.maximum(excess_ppm / threshold_ppm, 1.0)), np.diff(track[:, :3], axis=0)
        displacement_m += weights @ steps[:, 1:]
        duration_s += float(weights @ steps[:, 0])
    return complex(*displacement_m) / (duration_s or math.inf)
