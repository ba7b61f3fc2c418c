"""What standing at a point would give, in the form that guidance takes.

A hit says little without its wind, so the outcomes are a hit at each Gauss-Legendre node of the wind's direction,
and no hit.
"""

import math
from typing import NamedTuple

import numpy as np

from plumefinder.estimators.lagrangian.flights import SLOWEST_MPS, Flights, scale_m
from plumefinder.estimators.quadrature import nodes_and_weights, outcome_table
from plumefinder.model.arrays import Complexes, Floats, Integers
from plumefinder.physics.compiled import kernel
from plumefinder.physics.simd import exp, f32, larger
from plumefinder.signals.wind_statistics import WindStatistics

NODES, SWINGS = 31, 2.5
LEAST_SWING_RAD = 0.05
NEAREST_SHARE = 0.025  # Of the scale. Nearer, the source's own size matters, and the model has none.


class ComingWind(NamedTuple):
    velocity_mps: complex
    swing_rad: float

    @classmethod
    def of(cls, wind: WindStatistics, now_mps: complex | None, over_s: float) -> "ComingWind":
        """It keeps its present departure from the mean for about its time scale."""
        kept = 0.0 if now_mps is None else math.exp(-over_s / wind.eulerian_s[1])
        velocity_mps = wind.mean_mps + kept * ((now_mps or 0.0) - wind.mean_mps)
        across_mps = math.hypot(wind.sigmas_mps[1] * math.sqrt(1.0 - kept**2), wind.gust_mps, wind.unseen_mps)
        return cls(velocity_mps, max(math.atan2(across_mps, abs(velocity_mps)), LEAST_SWING_RAD))

    @property
    def speed_mps(self) -> float:
        return max(abs(self.velocity_mps), SLOWEST_MPS)


def cross_section(flights: Flights, wind: ComingWind, distances_m: Floats, blur_m2: float) -> tuple[Floats, Floats]:
    """Eq. (22)'s integral on the plume's axis, in s/m³, and the plume's width."""
    flown_m = flights.times_s * wind.speed_mps
    width_m2, depth_m2 = (np.interp(distances_m, flown_m, part) for part in (flights.across_m2, flights.vertical_m2))
    widths_m = np.sqrt(width_m2 + blur_m2)
    return 1.0 / (math.tau * wind.speed_mps * widths_m * np.sqrt(depth_m2)), widths_m


def forecast(
    offsets_m: Complexes,
    areas_m2: Floats,
    false_rate_per_s: float,
    flights: Flights,
    wind: ComingWind,
    blur_m2: float,
    diagonal_m: float,
) -> tuple[Integers, Floats]:
    """For one second at each [point, sample] offset from the source: its row, and the rows' probabilities."""
    distances_m, reach_rad = np.abs(offsets_m) + 1e-9, min(SWINGS * wind.swing_rad, math.pi)
    nodes_rad, weights = nodes_and_weights(-reach_rad, reach_rad, NODES)
    (shares,) = outcome_table(np.exp(-0.5 * (nodes_rad[None] / wind.swing_rad) ** 2), weights)
    on_axis, widths_m = cross_section(flights, wind, distances_m, blur_m2)
    widths_rad = widths_m / distances_m
    seen_rad = np.hypot(widths_rad, reach_rad / NODES)  # A plume must not slip between the nodes.
    trust = np.minimum(distances_m / (NEAREST_SHARE * scale_m(diagonal_m)), 1.0) ** 4
    columns = (
        np.angle(offsets_m * wind.velocity_mps.conjugate()),
        seen_rad,
        areas_m2 * on_axis * widths_rad / seen_rad,
        trust,
    )
    plumes = np.array([column.ravel() for column in columns], np.float32)
    table = _outcomes(plumes, nodes_rad.astype(np.float32), shares, false_rate_per_s)
    return np.arange(offsets_m.size, dtype=np.uint16).reshape(offsets_m.shape), table


@kernel
def _outcomes(plumes: Floats, nodes_rad: Floats, shares: Floats, false_rate: float) -> Floats:
    table = np.empty((plumes.shape[1], len(nodes_rad) + 1), np.float32)
    for index in range(len(table)):
        bearing, fall, peak, trust = (
            plumes[0, index],
            f32(0.5) / plumes[1, index] ** 2,
            plumes[2, index],
            plumes[3, index],
        )
        total = f32(0.0)
        for node in range(len(nodes_rad)):
            true = trust * (f32(1.0) - exp(-peak * exp(-fall * (nodes_rad[node] - bearing) ** 2)))
            table[index, node] = shares[node] * (true + (f32(1.0) - true) * f32(false_rate))
            total += table[index, node]
        table[index, -1] = larger(f32(1.0) - total, f32(0.0))
    return table
