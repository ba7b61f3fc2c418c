"""What is believed before any reading: the responder's ranges, and how plumes behave in any air."""

import math
from typing import NamedTuple

import numpy as np

from plumefinder.estimators.edges import GROWTH_SHARE
from plumefinder.estimators.plume import terms as term
from plumefinder.model.arrays import Floats
from plumefinder.model.config import Area, Config
from plumefinder.model.gases import GASES, molar_volume_m3
from plumefinder.physics.compiled import kernel
from plumefinder.physics.plume import CALM_MPS

MAX_REFERENCE_M = 50.0
PLACES_PER_REFERENCE = 30
FLAT = math.inf
ln = math.log

# term: (lowest, highest, mean, deviation) of a clipped normal. docs/method.md gives the reasons.
AIR = {
    term.VANE_OFFSET_RAD: (-0.8, 0.8, 0.0, math.radians(10.0)),
    term.LOG_START_WIDTH: (ln(0.001), ln(0.3), ln(0.015), 0.7),
    term.LOG_WIDTH: (ln(0.01), ln(1.0), ln(0.11), 0.7),
    term.WIDTH_GROWTH: (0.45, 1.0, 0.75, 0.15),
    term.LOG_DEPTH: (ln(0.005), ln(0.5), ln(0.047), 0.45),
    term.DEPTH_GROWTH: (0.45, 1.6, 0.8, 0.2),
    term.LOG_WANDER_SPEED: (ln(0.1), ln(8.0), ln(1.0), 0.8),
    term.LOG_ODDS_ON_AXIS: (-3.0, 8.0, 2.0, 2.5),
    term.PATCHINESS: (0.0, 1.0, 0.5, FLAT),
    term.LOG_SCATTER: (ln(0.15), ln(1.8), ln(0.5), 0.7),
    term.LOG_STRAY_SHARE: (ln(0.001), ln(0.4), ln(0.01), 1.5),
    term.LOG_NOISE: (-0.7, 1.5, 0.0, 0.35),
    term.BACKGROUND_SHIFT: (-1.5, 1.5, 0.0, 0.25),
    term.LOG_MEANDER: (ln(0.005), ln(0.8), ln(0.2), 0.8),
    term.LOG_MEMORY: (ln(0.05), ln(30.0), ln(2.5), 0.8),
    term.EARLIER_TURN_RAD: (-2.5, 2.5, 0.0, 0.15),
    term.VEER_ERROR: (-1.0, 1.0, -0.2, 0.3),
}
# On a track, the swing explains most gaps in the gas, and a stray is a run of cells.
FOLLOWED = {
    term.LOG_ODDS_ON_AXIS: (-3.0, 8.0, 3.5, 2.0),
    term.LOG_STRAY_SHARE: (ln(1e-5), ln(0.4), ln(0.0005), 2.0),
}
# A survey is scored cell by cell, where a swinging plume is no more than a wide and patchy one.
UNFOLLOWED = {term.LOG_MEANDER: ln(1e-6), term.LOG_MEMORY: 0.0, term.EARLIER_TURN_RAD: 0.0}
MEANDER_PER_TOLD_RAD = 0.4  # Someone who can tell the wind closely stands in a steady one.
BRIEFEST_SWING_S = 2.0  # Eddies last about one crossing of the reference distance. Briefer ones cannot be followed.
TURNING_CROSSINGS = 25.0  # The earlier turn is stated for so many crossings of the reference distance ago.
LOOSE_RATE_RATIO = 10.0


def reference_distance_m(area: Area) -> float:
    """A typical distance from source to sensor, at which the plume's width and depth are stated."""
    return min(area.diagonal_m / 4, MAX_REFERENCE_M)


class WindShift(NamedTuple):
    """The told wind was changed. It may have been wrong until then, or have turned."""

    time_s: float
    earlier_turn_rad: float

    @classmethod
    def between(cls, before: "Prior", config: Config, time_s: float | None) -> "WindShift | None":
        earlier_deg, later_deg = before.config.wind.from_deg, config.wind.from_deg
        if time_s is None or earlier_deg is None or later_deg is None or earlier_deg == later_deg:
            return before.shift
        turn_rad = math.remainder(math.radians(earlier_deg - later_deg), math.tau)
        return cls(time_s, turn_rad)


class Prior:
    """A loose one doubts what it was told: the wind may blow any way, and the leak be larger or further out."""

    def __init__(
        self,
        config: Config,
        area: Area,
        is_carried: bool = False,
        is_loose: bool = False,
        shift: WindShift | None = None,
    ) -> None:
        self.config, self.area, self.gas = config, area, GASES[config.gas]
        self.is_carried, self.is_loose, self.shift = is_carried, is_loose, shift
        self.molar_volume_m3 = molar_volume_m3(config.site.pressure_kpa, config.site.temperature_c)
        self.ppm_per_g_m3 = self.gas.ppm_per_g_m3(self.molar_volume_m3)
        self.reference_m = reference_distance_m(area)
        self.place_m = self.reference_m / PLACES_PER_REFERENCE
        self.origin_m = np.array([*area.centre_m, 0.0])
        sides_m = np.array([area.east_m, area.north_m, config.source.height_m])
        told = {
            **dict(enumerate((sides_m - self.origin_m[:, None]) / self.reference_m)),
            term.LOG_RATE: np.log(config.source.rate_g_per_s),
            term.TOLD_TOWARD_RAD: np.radians(config.wind.from_range_deg) + math.pi,
            term.LOG_TOLD_SPEED: np.log(np.maximum(config.wind.speed_mps, CALM_MPS)),
        }
        if is_loose:
            for side in (term.EAST, term.NORTH):
                told[side] = told[side] * (1.0 + 2 * GROWTH_SHARE)
            told[term.LOG_RATE] = told[term.LOG_RATE] + (0.0, ln(LOOSE_RATE_RATIO))
            told[term.TOLD_TOWARD_RAD] = np.mean(told[term.TOLD_TOWARD_RAD]) + np.array([-0.5, 1.5]) * math.pi
        table = AIR | {index: (low, high, 0.0, FLAT) for index, (low, high) in told.items()}
        self.told_mps = math.exp(np.mean(told[term.LOG_TOLD_SPEED]))
        self.is_followed = is_carried and self.reference_m / self.told_mps > BRIEFEST_SWING_S
        if self.is_followed:
            table |= FOLLOWED
            lowest, highest, usual, deviation = AIR[term.LOG_MEANDER]
            steady = ln(max(MEANDER_PER_TOLD_RAD * math.radians(config.wind.from_within_deg), 0.05))
            table[term.LOG_MEANDER] = lowest, highest, min(usual, steady), deviation
            if shift:
                lowest, highest, _, deviation = AIR[term.EARLIER_TURN_RAD]
                half_rad = shift.earlier_turn_rad / 2
                table[term.EARLIER_TURN_RAD] = lowest, highest, half_rad, deviation + abs(half_rad)
        else:
            table |= {index: (value, value, 0.0, FLAT) for index, value in UNFOLLOWED.items()}
        columns = np.array([table[index] for index in range(term.TERM_COUNT)], np.float32).T.copy()
        self.lowest, self.highest, self._mean, self._deviation = columns
        self.free = np.flatnonzero(self.highest > self.lowest)

    def loosened(self, is_loose: bool) -> "Prior":
        return Prior(self.config, self.area, self.is_carried, is_loose, self.shift)

    def carried(self, is_carried: bool) -> "Prior":
        return Prior(self.config, self.area, is_carried, self.is_loose, self.shift)

    def earliness(self, times_s: Floats, now_s: float) -> Floats:
        if not self.is_followed:
            return np.zeros(len(times_s))
        if self.shift:
            return (times_s <= self.shift.time_s).astype(float)
        return np.clip((now_s - times_s) * self.told_mps / (TURNING_CROSSINGS * self.reference_m), 0.0, 2.0)

    def toward_rad(self, particles: Floats, cell: Floats) -> Floats:
        """The bearing along which each particle's gas travels, in this cell's wind."""
        if cell[term.SLOWNESS] > 0.0:
            return math.atan2(cell[term.TOWARD_EAST], cell[term.TOWARD_NORTH]) + particles[:, term.VANE_OFFSET_RAD]
        return particles[:, term.TOLD_TOWARD_RAD]

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        particles = rng.uniform(self.lowest, self.highest, (count, term.TERM_COUNT)).astype(np.float32)
        for index in np.flatnonzero(np.isfinite(self._deviation)):
            values, redraw = particles[:, index], np.ones(count, bool)
            while redraw.any():
                values[redraw] = rng.normal(self._mean[index], self._deviation[index], redraw.sum())
                redraw = (values < self.lowest[index]) | (values > self.highest[index])
        return particles

    def log_density(self, particles: Floats) -> Floats:
        """Up to a constant; minus infinity outside the bounds."""
        return _log_densities(particles, self.lowest, self.highest, self._mean, self._deviation)

    def positions_m(self, particles: Floats) -> Floats:
        return particles[:, : term.LOG_RATE].astype(float) * self.reference_m + self.origin_m


@kernel
def _log_densities(particles: Floats, lowest: Floats, highest: Floats, mean: Floats, deviation: Floats) -> Floats:
    densities = np.empty(len(particles))
    for index in range(len(particles)):
        total, inside = np.float32(0.0), True
        for column in range(len(mean)):
            value = particles[index, column]
            score = (value - mean[column]) / deviation[column]
            total += score * score
            inside &= (value >= lowest[column]) & (value <= highest[column])
        densities[index] = -0.5 * total if inside else -np.inf
    return densities
