"""Outdoor air: Gaussian puffs in a wind that meanders as a whole, each also carried by eddies of its own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plumefinder.emulator import puff_kernels as kernels
from plumefinder.emulator.puffs import ppm_m3_per_g, wandered
from plumefinder.emulator.walls import Wall, packed
from plumefinder.emulator.world import Leak
from plumefinder.model.arrays import Floats
from plumefinder.model.config import Config
from plumefinder.model.frame import unit_vector

PUFFS_PER_S, PUFF_START_M = 20.0, 0.2
PUFF_RANGE_M = 160.0  # By then it has left the yard.
LONGEST_LIFE_S = 300.0  # In calm air it never leaves.
EDDY_MEMORY_S, VERTICAL_EDDY_RATIO = 3.0, 2 / 3
SHIFT_S = 30.0
SPIN_UP_STEP_S = 0.5
POOLED_NORMALS = 1 << 16


@dataclass(frozen=True, slots=True)
class Weather:
    speed_mps: float
    from_deg: float
    meander_share: float = 0.25  # Of the speed, on each axis.
    meander_memory_s: float = 20.0
    eddy_share: float = 0.12
    growth_per_m: float = 0.04
    least_stir_mps: float = 0.0  # The shares are of at least this speed: calm air still drifts.
    shift_deg: float = 0.0  # The mean wind turns this far clockwise, over half a minute.
    shift_at_s: float = 0.0
    along_ratio: float = 1.0  # Of the meander along the wind to that across it.

    def mean_mps(self, time_s: float) -> tuple[float, float]:
        turned_deg = self.shift_deg * min(max((time_s - self.shift_at_s) / SHIFT_S, 0.0), 1.0)
        east, north = unit_vector(self.from_deg + turned_deg + 180.0)
        return self.speed_mps * east, self.speed_mps * north


class OpenAir:
    """Its plumes are fully grown at time 0."""

    def __init__(
        self,
        leaks: Sequence[Leak],
        weather: Weather,
        config: Config,
        rng: np.random.Generator,
        walls: Sequence[Wall] = (),
        range_m: float = PUFF_RANGE_M,
    ) -> None:
        self.leaks = list(leaks)  # Replace one to change its rate from now on.
        self.weather, self._rng, self._walls = weather, rng, packed(walls)
        self._ppm_m3_per_g_per_s = ppm_m3_per_g(config) / PUFFS_PER_S
        count = round(PUFFS_PER_S * range_m / max(weather.speed_mps, range_m / LONGEST_LIFE_S))
        self._life_s, stir_mps = count / PUFFS_PER_S, max(weather.speed_mps, weather.least_stir_mps)
        self._meander_size_mps, eddy_mps = weather.meander_share * stir_mps, weather.eddy_share * stir_mps
        self._eddy_size_mps = eddy_mps * np.array([1.0, 1.0, VERTICAL_EDDY_RATIO])
        self._meander_mps: Floats = self._meander_size_mps * rng.standard_normal(2)
        upwind = np.array(unit_vector(weather.from_deg))
        self._squash = np.eye(2) + (weather.along_ratio - 1.0) * np.outer(upwind, upwind)
        self._felt_mps: Floats = eddy_mps * rng.standard_normal(2)  # An anemometer feels an eddy too.
        # Fresh normals for every puff would cost ten times the rest, so each step reads a pool from a random place.
        self._normals = rng.standard_normal(POOLED_NORMALS, np.float32)
        self._normals -= self._normals.mean()
        self._plumes = [np.zeros((kernels.QUANTITIES, count), np.float32) for _ in leaks]
        for puffs in self._plumes:
            puffs[kernels.AGE] = np.arange(count) / PUFFS_PER_S
            kernels.stir(puffs, 0.0, self._eddy_size_mps, self._normals, rng.random(3))
        self.wind_mps = (0.0, 0.0)
        steps = math.ceil(self._life_s / SPIN_UP_STEP_S)
        self._time_s = -steps * SPIN_UP_STEP_S
        for _ in range(steps):
            self.advance(SPIN_UP_STEP_S)

    def advance(self, step_s: float) -> None:
        weather, rng, eddy_memories = self.weather, self._rng, step_s / EDDY_MEMORY_S
        self._time_s += step_s
        self._meander_mps = wandered(self._meander_mps, self._meander_size_mps, step_s / weather.meander_memory_s, rng)
        self._felt_mps = wandered(self._felt_mps, self._eddy_size_mps[0], eddy_memories, rng)
        field_mps = self._squash @ self._meander_mps + weather.mean_mps(self._time_s)
        self.wind_mps = tuple((field_mps + self._felt_mps).tolist())
        for leak, puffs in zip(self.leaks, self._plumes, strict=True):
            puff_ppm_m3 = leak.rate_at(self._time_s) * self._ppm_m3_per_g_per_s
            source = (float(leak.east_m), float(leak.north_m), float(leak.height_m), puff_ppm_m3)
            kernels.stir(puffs, math.exp(-eddy_memories), self._eddy_size_mps, self._normals, rng.random(3))
            kernels.carry(puffs, source, tuple(field_mps.tolist()), self._walls, self._life_s, step_s)

    def excess_map_ppm(self, east_m: Floats, north_m: Floats, height_m: float) -> Floats:
        ppm, growth_per_m = np.zeros((len(north_m), len(east_m))), self.weather.growth_per_m
        for puffs in self._plumes:
            ppm += kernels.gas_map_ppm(puffs, self._walls, PUFF_START_M, growth_per_m, east_m, north_m, height_m)
        return ppm
