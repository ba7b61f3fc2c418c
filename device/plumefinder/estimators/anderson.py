"""Anderson and Leang's (2025) particle filter as published: the baseline for every comparison.

It is sure too soon, by design of its jitter and shrinking noise. docs/method.md lists the departures.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plumefinder.estimators.particles import normalised, systematic_resample
from plumefinder.estimators.protocol import Belief, Observation, Outcomes, Progress, ppm_of
from plumefinder.estimators.quadrature import nodes_and_weights, outcome_table
from plumefinder.model.arrays import Floats, Integers
from plumefinder.model.config import Area, Config
from plumefinder.model.gases import GASES
from plumefinder.physics.compiled import formula, kernel
from plumefinder.physics.plume import CALM_MPS, along_and_across_m, steady_plume
from plumefinder.physics.simd import f32, i32, smaller

PARTICLES = 3500
NODES = 32
BINS = 512
RANGE_IN_DEVIATIONS = 24.0  # The widest range of readings that 32 nodes resolve.
BENCH_DIAGONAL_M = math.hypot(4.3, 2.7)
PLANNING_RADIUS_M = 0.3
REPLAYED_READINGS = 4096
EAST, NORTH, HEIGHT, RATE, SPEED, ACROSS, VERTICAL, FROM_DEG = range(8)
TOWARD_EAST, TOWARD_NORTH = 7, 8  # In the kernels' table, these two take the bearing's place.


@dataclass(frozen=True, slots=True)
class Settings:
    """The paper's figures that a config does not hold."""

    across_m2_per_s: tuple[float, float]
    vertical_m2_per_s: tuple[float, float]
    position_jitter_m: float
    rate_jitter_share: float  # Of the rate's range, as the tables' "kg/s" is not physical.
    deviation_ppm: float  # q in Eq. (8).


# Table 2 prints q = 650 ppm, which takes four times the published time in the published plume.
TABLE_2 = Settings((5e-3, 5e-2), (5e-3, 3e-2), 0.018, 0.015 / 0.8, 200.0)
TABLE_3 = Settings((1e-2, 1e-1), (1e-3, 1e-2), 0.005, 0.015 / 0.4, 820.0)


@formula
def predicted_ppm(terms: Floats, particle: int, east_m: float, north_m: float, height_m: float) -> float:
    along_m, across_m = along_and_across_m(
        east_m - terms[EAST, particle],
        north_m - terms[NORTH, particle],
        terms[TOWARD_EAST, particle],
        terms[TOWARD_NORTH, particle],
    )
    return steady_plume(
        along_m,
        across_m,
        height_m - terms[HEIGHT, particle],
        terms[RATE, particle],
        terms[SPEED, particle],
        terms[ACROSS, particle],
        terms[VERTICAL, particle],
    )


@kernel
def _predict(terms: Floats, point_m: Floats, ppm: Floats) -> None:
    east_m, north_m, height_m = point_m[0], point_m[1], point_m[2]
    for particle in range(len(ppm)):
        ppm[particle] = predicted_ppm(terms, particle, east_m, north_m, height_m)


@kernel
def _bin_predictions(terms: Floats, points_m: Floats, top_ppm: float) -> Integers:
    rows = np.empty((len(points_m), terms.shape[1]), np.uint16)
    ppm = np.empty(terms.shape[1], np.float32)
    bins_per_ppm = f32((BINS - 1) / top_ppm)
    for point in range(len(points_m)):
        _predict(terms, points_m[point], ppm)
        for particle in range(len(ppm)):
            rows[point, particle] = i32(smaller(ppm[particle] * bins_per_ppm, f32(BINS - 1)) + f32(0.5))
    return rows


def reading_nodes(deviation_ppm: float) -> tuple[Floats, Floats, float]:
    """Nodes and weights over the range Z of Eq. (13), and the ppm at which predictions saturate."""
    tail_ppm = 4.0 * deviation_ppm
    top_ppm = RANGE_IN_DEVIATIONS * deviation_ppm
    return *nodes_and_weights(-tail_ppm, top_ppm + tail_ppm, NODES), top_ppm


def _normal_table() -> Floats:
    """Eq. (7) for every bin. The range scales with the deviation, so one table serves them all."""
    nodes, weights, top = reading_nodes(1.0)
    return outcome_table(np.exp(-0.5 * (nodes - np.linspace(0.0, top, BINS)[:, None]) ** 2), weights)


class AndersonEstimator:
    settings = TABLE_2
    planning_radius_m: float | None

    def __init__(self, config: Config, area: Area, rng: np.random.Generator) -> None:
        self._rng = rng
        self._table = _normal_table()
        self._recent: deque[Observation] = deque(maxlen=REPLAYED_READINGS)
        self.retell(config, area)

    def retell(self, config: Config, area: Area) -> None:
        scale = max(area.diagonal_m / BENCH_DIAGONAL_M, 1.0)  # The tables are for a bench.
        self.planning_radius_m = PLANNING_RADIUS_M * scale
        self._gas = GASES[config.gas]
        self._origin_m = np.array([*area.centre_m, 0.0])  # float32 cannot hold map coordinates.
        rates = config.source.rate_g_per_s
        ranges = [
            np.subtract(area.east_m, self._origin_m[0]),
            np.subtract(area.north_m, self._origin_m[1]),
            config.source.height_m,
            rates,
            np.maximum(config.wind.speed_mps, CALM_MPS),
            np.multiply(self.settings.across_m2_per_s, scale),
            np.multiply(self.settings.vertical_m2_per_s, scale),
            config.wind.from_range_deg,
        ]
        self._lowest, self._highest = np.array(ranges).T[:, :, None]
        step_m = self.settings.position_jitter_m * scale
        rate_step = self.settings.rate_jitter_share * (rates[1] - rates[0])
        self._jitter = np.array([step_m, step_m, 0.0, rate_step, 0.01, 0.01 * scale, 0.01 * scale, 0.0055])
        self._particles = self._rng.uniform(self._lowest, self._highest, (len(ranges), PARTICLES))
        self._widest_m = self._spread_m()
        self._gas_seen = False
        self._position_error_m = 0.0
        self._belief: Belief | None = None
        for observation in self._recent:
            self._update(observation)

    def observe(self, observation: Observation) -> None:
        self._update(observation)
        self._recent.append(observation)

    def survey(self, observations: Sequence[Observation], progress: Progress) -> None:
        for done, observation in enumerate(observations, start=1):
            self.observe(observation)
            progress(done / len(observations))

    @property
    def deviation_ppm(self) -> float:
        """Eq. (8)."""
        return self.settings.deviation_ppm * self._spread_m() / self._widest_m

    def _spread_m(self) -> float:
        return max(math.sqrt(self._particles[:RATE].var(axis=1).sum()), 1e-6)

    def _update(self, observation: Observation) -> None:
        """Eq. (7) and (10), then resampling and jitter."""
        excess_ppm = ppm_of(observation) - observation.zero_ppm - self._gas.ambient_ppm
        point_m = np.array([observation.east_m, observation.north_m, observation.height_m])
        expected_ppm = np.empty(PARTICLES, np.float32)
        _predict(self.kernel_terms(observation), self.local_m(point_m), expected_ppm)
        deviation_ppm = self.deviation_ppm
        misfit = ((expected_ppm.astype(float) - excess_ppm) / deviation_ppm) ** 2
        if misfit.min() > RANGE_IN_DEVIATIONS**2:
            return  # No particle comes near it, so resampling would keep only the least wrong one.
        kept = systematic_resample(normalised(-0.5 * misfit), PARTICLES, self._rng.random())
        noise = self._rng.standard_normal(self._particles.shape, dtype=np.float32)
        moved = self._particles.take(kept, axis=1) + self._jitter[:, None] * noise
        self._particles = np.clip(moved, self._lowest, self._highest)
        self._widest_m = max(self._widest_m, self._spread_m())
        self._gas_seen |= excess_ppm > deviation_ppm / 2
        self._position_error_m = observation.position_error_m
        self._belief = None

    def local_m(self, points_m: Floats) -> Floats:
        return (points_m - self._origin_m).astype(np.float32)

    def kernel_terms(self, like: Observation) -> Floats:
        """The particles as the kernels read them: [term, particle], with the rate in ppm·m³/s."""
        terms = np.empty((TOWARD_NORTH + 1, PARTICLES), np.float32)
        terms[:FROM_DEG] = self._particles[:FROM_DEG]
        terms[RATE] *= self._gas.ppm_per_g_m3(like.molar_volume_m3)
        if like.wind:
            terms[SPEED] = max(like.wind[0], CALM_MPS)
        toward_rad = np.radians(self.toward_deg(like).astype(np.float32))
        terms[TOWARD_EAST], terms[TOWARD_NORTH] = np.sin(toward_rad), np.cos(toward_rad)
        return terms

    def toward_deg(self, like: Observation) -> Floats:
        return 180.0 + (np.full(PARTICLES, like.wind[1]) if like.wind else self._particles[FROM_DEG])

    def belief(self) -> Belief:
        if self._belief is None:
            self._belief = Belief(
                positions_m=self._particles[:RATE].T + self._origin_m,
                weights=np.full(PARTICLES, 1.0 / PARTICLES),
                rates_g_per_s=self._particles[RATE],
                source_probability=float(self._gas_seen),  # The paper takes a leak for granted.
                gas_seen=self._gas_seen,
                covariance_m2=np.cov(self._particles[:HEIGHT]) + self._position_error_m**2 * np.eye(2),
            )
        return self._belief

    def outcomes(self, points_m: Floats, like: Observation) -> Outcomes:
        top_ppm = RANGE_IN_DEVIATIONS * self.deviation_ppm
        rows = _bin_predictions(self.kernel_terms(like), self.local_m(points_m), top_ppm)
        belief = self.belief()
        return Outcomes(rows, self._table, belief.weights, belief.positions_m)


class AndersonLiveEstimator(AndersonEstimator):
    """With the settings of the paper's live methane release."""

    settings = TABLE_3
