"""What the filament worlds share."""

import math

import numpy as np

from plumefinder.model.arrays import Floats
from plumefinder.model.config import Config
from plumefinder.model.gases import GASES, molar_volume_m3


def ppm_m3_per_g(config: Config) -> float:
    volume_m3 = molar_volume_m3(config.site.pressure_kpa, config.site.temperature_c)
    return GASES[config.gas].ppm_per_g_m3(volume_m3)


def puff_map_ppm(
    centres_m: Floats, variances_m2: Floats, ppm_m3: float, axes_m: tuple[Floats, Floats, Floats]
) -> Floats:
    """[north, east], summed over the heights. A puff is one bell for each axis, so a grid is a matrix product."""
    along_east, along_north, along_up = (
        np.exp(-0.5 * np.minimum((at_m[:, None] - centre_m) ** 2 / variances_m2, 100.0))
        for at_m, centre_m in zip(axes_m, centres_m.T, strict=True)
    )
    return (along_north * along_up.sum(axis=0) * ppm_m3 / (2 * math.pi * variances_m2) ** 1.5) @ along_east.T


def wandered(values: Floats, deviation: Floats | float, memories: Floats | float, rng: np.random.Generator) -> Floats:
    """An Ornstein-Uhlenbeck process, so many of its memory times later."""
    kept = np.exp(-memories)
    return kept * values + np.sqrt(1.0 - kept**2) * deviation * rng.standard_normal(values.shape)
