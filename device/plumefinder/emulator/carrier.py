"""Whoever carries the sensor through a world: where they go, what they read, and what they breathe."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from plumefinder.emulator.puff_kernels import meets_a_wall
from plumefinder.emulator.puffs import wandered
from plumefinder.emulator.walls import packed
from plumefinder.emulator.world import World, corners_m, excess_ppm
from plumefinder.model.arrays import Floats
from plumefinder.model.config import CLIMB_MPS
from plumefinder.model.events import Blocked
from plumefinder.model.frame import speed_and_from_deg, unit_vector
from plumefinder.model.gases import GASES
from plumefinder.model.reading import Reading
from plumefinder.model.state import State
from plumefinder.physics.lag import Lag

GPS_MEMORY_S = 60.0
BLOCKED_REPEAT_S = 2.0  # A person does not press the button four times a second.


class Exposure:
    """The highest average of the true gas over any window so far."""

    def __init__(self, window_s: float, step_s: float) -> None:
        self._steps = max(round(window_s / step_s), 1)
        self._recent_ppm: deque[float] = deque(maxlen=self._steps)
        self.mean_ppm = self.peak_ppm = 0.0

    def add(self, ppm: float) -> None:
        self._recent_ppm.append(ppm)
        self.mean_ppm = sum(self._recent_ppm) / self._steps
        self.peak_ppm = max(self.peak_ppm, self.mean_ppm)


class Carrier:
    """Moves through a world and reads its air, as the world's config describes."""

    def __init__(self, world: World, rng: np.random.Generator, moves_the_air: bool = True) -> None:
        self.moves_the_air = moves_the_air
        self._world, self._rng, self._walls = world, rng, packed(world.walls)
        self._lag = Lag.of(world.config.sensor)
        self._lowest_m, self._highest_m = corners_m(world.bounds)
        self.position_m: Floats = np.clip(world.start_m, self._lowest_m, self._highest_m)
        self.height_m, self._speed_mps = world.config.carrier.height_m, world.config.carrier.speed_mps
        self.exposure_8_s, self.exposure_1_s = Exposure(8.0, world.air_step_s), Exposure(1.0, world.air_step_s)
        self._shown_ppm = self._ambient_ppm = GASES[world.config.gas].ambient_ppm
        delay_step_count = round(world.config.sensor.delay_s / world.air_step_s)
        self._inlet_ppm = deque([self._ambient_ppm] * (delay_step_count + 1), maxlen=delay_step_count + 1)
        self._read_ppm: float | None = None
        self._whiffs_s: list[float] = []
        self._steps = 0
        self._blocked: Blocked | None = None
        self._blocked_at_s = -math.inf
        self._error_m = world.true_position_error_m or world.config.carrier.position_error_m
        self._fix_error_m: Floats = self._error_m * rng.standard_normal(2) if self._error_m else np.zeros(2)

    @property
    def time_s(self) -> float:
        return round(self._steps * self._world.air_step_s, 6)

    @property
    def fix_m(self) -> Floats:
        """Where it believes itself to be."""
        return self.position_m + self._fix_error_m + self._world.spoiler.jump_m(self.time_s)

    def advance(self, needle_deg: float | None, added_ppm: float = 0.0) -> None:
        """One step of the air. Of several carriers in one world, only the one that `moves_the_air` advances that."""
        world, step_s, time_s = self._world, self._world.air_step_s, self.time_s
        if (heading_deg := world.spoiler.walked_deg(time_s, needle_deg)) is not None:
            self._walk(heading_deg, self._speed_mps * step_s)
        if self._error_m:
            self._fix_error_m = wandered(self._fix_error_m, self._error_m, step_s / GPS_MEMORY_S, self._rng)
        if self.moves_the_air:
            world.air.advance(step_s)
        east_m, north_m = self.position_m.tolist()
        true_ppm = self._ambient_ppm
        if world.odour is None:
            true_ppm += excess_ppm(world.air, east_m, north_m, self.height_m, world.config.carrier.mixing_m)
        elif self._rng.standard_exponential() < step_s * world.odour.whiffs_per_s(east_m, north_m):
            self._whiffs_s.append(time_s + step_s * self._rng.random())
        self.exposure_8_s.add(true_ppm)
        self.exposure_1_s.add(true_ppm)
        self._inlet_ppm.append(true_ppm + added_ppm + world.spoiler.stray_ppm(time_s))
        self._shown_ppm = self._lag.respond(self._shown_ppm, self._inlet_ppm[0], step_s)
        self._steps += 1

    def heed(self, state: State) -> None:
        """The advised speed and height, for one reading's time."""
        self._speed_mps = state.speed_mps or self._speed_mps
        most_m = CLIMB_MPS * self._world.reading_period_s
        self.height_m += min(max(state.height_m - self.height_m, -most_m), most_m)

    def take_blocked(self) -> Blocked | None:
        """The event to send, if a wall has stopped the carrier since the last call."""
        blocked, self._blocked = self._blocked, None
        return blocked

    def take_whiffs_s(self) -> list[float]:
        """When strands of odour passed, since the last call."""
        whiffs_s, self._whiffs_s = self._whiffs_s, []
        return whiffs_s

    def read_ppm(self) -> float:
        sensor, step_ppm = self._world.config.sensor, self._world.resolution_ppm
        ppm = step_ppm * round(self._rng.normal(self._shown_ppm, sensor.noise_ppm or 0.0) / step_ppm)
        ppm = 0.0 if sensor.floor_ppm and ppm < sensor.floor_ppm else ppm
        self._read_ppm = self._world.spoiler.reading_ppm(ppm, self._read_ppm)
        return self._read_ppm

    def step(self, needle_deg: float | None) -> Reading:
        """Walk until the next reading."""
        world = self._world
        for _ in range(world.air_steps_per_reading):
            self.advance(needle_deg)
        (east_m, north_m), height_m = self.fix_m.tolist(), self.height_m
        ppm, hit = (None, self._read_hit()) if world.odour else (self.read_ppm(), None)
        reading = Reading(time_s=self.time_s, east_m=east_m, north_m=north_m, height_m=height_m, ppm=ppm, hit=hit)
        if world.config.anemometer.kind == "none":
            return reading
        speed_mps, from_deg = speed_and_from_deg(*world.air.wind_mps)
        return replace(reading, wind_speed_mps=speed_mps, wind_from_deg=from_deg)

    def _read_hit(self) -> bool:
        is_false = self._rng.standard_exponential() < self._world.false_hits_per_s * self._world.reading_period_s
        return bool(self.take_whiffs_s()) or is_false

    def _walk(self, heading_deg: float, stride_m: float) -> None:
        move_m = stride_m * np.array(unit_vector(heading_deg))
        next_m = np.minimum(np.maximum(self.position_m + move_m, self._lowest_m), self._highest_m)
        if not self._world.walls or not meets_a_wall(self._walls, *self.position_m, *next_m):
            self.position_m = next_m
        elif self.time_s >= self._blocked_at_s + BLOCKED_REPEAT_S:
            self._blocked, self._blocked_at_s = Blocked(heading_deg=heading_deg % 360.0), self.time_s
