"""Anderson and Leang's (2025) bench, section 5 and Table 1: Gaussian puffs in a fan's steady wind."""

import numpy as np

from plumefinder.emulator.puffs import ppm_m3_per_g, puff_map_ppm
from plumefinder.emulator.world import Leak, World
from plumefinder.model.arrays import Floats
from plumefinder.model.config import Area, Carrier, Config, Search, Sensor, Site, SourceRanges, Wind
from plumefinder.model.frame import unit_vector

BENCH = Area(east_m=(0.0, 4.3), north_m=(0.0, 2.7))
HEIGHT_M = 0.2
PUBLISHED_LEAK = Leak(0.64, 1.07, HEIGHT_M, 0.0098)
WIND_MPS, WIND_FROM_DEG = 2.0, 270.0
PUFFS_PER_S = 350.0
PUFF_START_M2, PUFF_GROWTH_M2_PER_S = 0.03**2, 3e-4
PUFF_WANDER_M2_PER_S = 0.03**2 / 0.1
PUFF_LIFE_S = 2.5  # By then it has left the bench.

CONFIG = Config(
    area=BENCH,
    source=SourceRanges(height_m=(HEIGHT_M, HEIGHT_M), rate_g_per_s=(0.002, 0.1)),
    wind=Wind(from_deg=WIND_FROM_DEG, from_within_deg=10.0, speed_mps=(0.8, 4.0)),
    sensor=Sensor(rise_s=0.606, recovery_s=0.282, noise_ppm=5.0),
    carrier=Carrier(height_m=HEIGHT_M, speed_mps=0.1),
    search=Search(located_within_m=0.12),
    site=Site(temperature_c=24.85),
)


class Puffs:
    def __init__(self, leak: Leak, wind_from_deg: float, rng: np.random.Generator) -> None:
        self._rng = rng
        self._source_m = np.array([leak.east_m, leak.north_m, leak.height_m])
        east, north = unit_vector(wind_from_deg + 180.0)
        self.wind_mps = (WIND_MPS * east, WIND_MPS * north)
        self._puff_ppm_m3 = leak.rate_at(0.0) * ppm_m3_per_g(CONFIG) / PUFFS_PER_S
        # Each puff starts again at the source when its life ends, so their number is fixed.
        self._ages_s = np.arange(round(PUFFS_PER_S * PUFF_LIFE_S)) / PUFFS_PER_S
        self._centres_m = np.tile(self._source_m, (len(self._ages_s), 1))
        self.advance(PUFF_LIFE_S)

    def advance(self, step_s: float) -> None:
        self._ages_s = (self._ages_s + step_s) % PUFF_LIFE_S
        self._centres_m[self._ages_s < step_s] = self._source_m
        moved_s = np.minimum(self._ages_s, step_s)[:, None]
        wander_m = np.sqrt(PUFF_WANDER_M2_PER_S * moved_s) * self._rng.standard_normal(self._centres_m.shape)
        self._centres_m += moved_s * (*self.wind_mps, 0.0) + wander_m

    def excess_map_ppm(self, east_m: Floats, north_m: Floats, height_m: float) -> Floats:
        variances_m2 = PUFF_START_M2 + PUFF_GROWTH_M2_PER_S * self._ages_s
        return puff_map_ppm(self._centres_m, variances_m2, self._puff_ppm_m3, (east_m, north_m, np.array([height_m])))


def lab_world(rng: np.random.Generator, leak: Leak = PUBLISHED_LEAK, wind_from_deg: float = WIND_FROM_DEG) -> World:
    return World(Puffs(leak, wind_from_deg, rng), (leak,), CONFIG, BENCH, (3.6, 0.25), 0.2, 650.0)


def drawn_lab_world(rng: np.random.Generator) -> World:
    """With the leak's place and rate, and the wind's direction, drawn at random."""
    rate_g_per_s = (PUBLISHED_LEAK.rate_g_per_s or 0.0) * 2.0 ** rng.uniform(-1.0, 1.0)
    leak = Leak(rng.uniform(0.4, 2.4), rng.uniform(0.6, 2.1), HEIGHT_M, rate_g_per_s)
    return lab_world(rng, leak, WIND_FROM_DEG + rng.uniform(-7.0, 7.0))
