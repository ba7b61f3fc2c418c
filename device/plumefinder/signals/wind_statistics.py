"""The air's turbulence, from an anemometer's record: Myrick and Baker (2011), Eq. (10) to (17).

Horizontal vectors are complex: east + i north. Pairs are along and across the mean wind.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from plumefinder.model.arrays import Complexes, Floats

BOUNDARY_LAYER_M = 1000.0
FRICTION_SHARE, FRICTION_RANGE_MPS = 0.2 / 1.5, (0.1, 0.4)  # The paper's guess, scaled with the wind, in its range.
LAGRANGIAN_RATIO = 0.44
LEAST_SIGMA_MPS, BRIEFEST_SCALE_S, LOWEST_M = 0.02, 2.0, 0.1
GUST_LAG_S = 8.0

SHORTEST_SPELL_S, SHORTEST_SPELL_SCALES = 120.0, 6.0
CHANGED_SCORE = 5.0  # In standard errors. The best of all splits of a steady wind seldom passes 4.


@dataclass(frozen=True, slots=True)
class WindStatistics:
    mean_mps: complex
    sigmas_mps: tuple[float, float]  # Eq. (10).
    eulerian_s: tuple[float, float]  # When the autocorrelation has fallen to 1/e.
    height_m: float
    gust_mps: float = 0.0  # What changes within seconds, beyond what one time scale allows. The paper has none.
    unseen_mps: float = 0.0  # Swing that the record is too short, coarse or steady to show.

    @property
    def speed_mps(self) -> float:
        return abs(self.mean_mps)

    @property
    def downwind(self) -> complex:
        return self.mean_mps / self.speed_mps if self.mean_mps else 1.0

    @property
    def lagrangian_s(self) -> tuple[float, float]:
        """Eq. (13) and (14)."""
        along_s, across_s = (
            max(LAGRANGIAN_RATIO * self.speed_mps / sigma_mps * scale_s, BRIEFEST_SCALE_S)
            for sigma_mps, scale_s in zip(self.sigmas_mps, self.eulerian_s, strict=True)
        )
        return along_s, across_s

    @property
    def friction_mps(self) -> float:
        return float(np.clip(FRICTION_SHARE * self.speed_mps, *FRICTION_RANGE_MPS))

    @property
    def inverse_obukhov_per_m(self) -> float:
        """Eq. (16), solved for 1/L. Where it has no solution the air is neutral."""
        excess = max((self.sigmas_mps[0] / self.friction_mps) ** 2 - 4.0, 0.0)
        return -((excess / 0.6) ** 1.5) / BOUNDARY_LAYER_M

    @property
    def vertical_sigma_mps(self) -> float:
        """Eq. (17)."""
        return 1.25 * self.friction_mps * (1.0 - 3.0 * self.height_m * self.inverse_obukhov_per_m) ** (1 / 3)

    @property
    def vertical_lagrangian_s(self) -> float:
        """Eq. (15)."""
        unstable = (1.0 - 6.0 * self.height_m * self.inverse_obukhov_per_m) ** 0.25
        return 0.5 * self.height_m / self.vertical_sigma_mps * unstable


def wind_statistics(winds_mps: Complexes, step_s: float, height_m: float) -> WindStatistics:
    """Of evenly spaced velocities."""
    mean_mps = complex(winds_mps.mean())
    swings_mps = (winds_mps - mean_mps) * np.exp(-1j * np.angle(mean_mps))
    sigmas_mps, scales_s, gusts_m2_per_s2 = zip(
        *(_turbulence(part, step_s) for part in (swings_mps.real, swings_mps.imag)), strict=True
    )
    return WindStatistics(mean_mps, sigmas_mps, scales_s, max(height_m, LOWEST_M), math.sqrt(sum(gusts_m2_per_s2) / 2))


def steady_spells(winds_mps: Complexes, step_s: float) -> list[slice]:
    """The record, cut wherever its mean has clearly changed."""
    cut = _change_of_mean(winds_mps, step_s)
    if cut is None:
        return [slice(0, len(winds_mps))]
    starts = [spell.start for spell in steady_spells(winds_mps[:cut], step_s)]
    starts += [cut + spell.start for spell in steady_spells(winds_mps[cut:], step_s)]
    return [slice(*ends) for ends in pairwise([*starts, len(winds_mps)])]


def _turbulence(swings_mps: Floats, step_s: float) -> tuple[float, float, float]:
    """One axis's deviation, its time scale, and the variance of its gusts."""
    count, sigma_mps = len(swings_mps), math.sqrt(swings_mps @ swings_mps / max(len(swings_mps) - 1, 1))
    if sigma_mps < LEAST_SIGMA_MPS:
        return LEAST_SIGMA_MPS, step_s, 0.0
    size = 1 << (2 * count).bit_length()
    correlations = np.fft.irfft(np.abs(np.fft.rfft(swings_mps, size)) ** 2)[:count] / (swings_mps @ swings_mps)
    below = int(np.argmax(correlations < 1 / math.e))
    scale_s = step_s * float(np.interp(1 / math.e, correlations[[below, below - 1]], (below, below - 1)))
    lag = max(round(GUST_LAG_S / step_s), 1)
    if count < 4 * lag:
        return sigma_mps, scale_s, 0.0
    # Gusts are what is left of the change over a lag, when it is drawn back to no lag at all.
    near, far = (float(np.mean((swings_mps[n:] - swings_mps[:-n]) ** 2)) / 2 for n in (lag, 2 * lag))
    expected, by_luck = (sigma_mps * math.expm1(-lag * step_s / scale_s)) ** 2, near * math.sqrt(2 * lag / count)
    return sigma_mps, scale_s, max(2 * near - far - expected - by_luck, 0.0)


def _change_of_mean(winds_mps: Complexes, step_s: float) -> int | None:
    count, shortest = len(winds_mps), max(math.ceil(SHORTEST_SPELL_S / step_s), 8)
    if count <= 2 * shortest:
        return None
    before = np.arange(shortest, count - shortest)
    scores = np.abs(np.cumsum(winds_mps - winds_mps.mean())[before - 1]) ** 2 * count / (before * (count - before))
    cut = int(before[np.argmax(scores)])
    rest_mps = np.concatenate([part - part.mean() for part in np.split(winds_mps, [cut])])
    rest = wind_statistics(rest_mps, step_s, LOWEST_M)
    scale_s = max(*rest.eulerian_s, step_s)
    # A slow swing looks like a change, until there have been several on each side.
    is_long = min(cut, count - cut) * step_s > SHORTEST_SPELL_SCALES * scale_s
    is_clear = scores.max() > CHANGED_SCORE**2 * 2.0 * scale_s / step_s * max(rest.sigmas_mps) ** 2
    return cut if is_long and is_clear else None
