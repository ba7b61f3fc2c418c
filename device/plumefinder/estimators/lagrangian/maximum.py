"""The most likely source, by Fisher's scoring on Eq. (35) to (37).

The paper's four terms may be joined by four for what its model leaves out: an anemometer whose north is off,
a plume of another width, a parcel area that changes with distance, and paths that bend more or less to the mean wind.
"""

import math
from dataclasses import dataclass

import numpy as np

from plumefinder.estimators.lagrangian.intervals import DURATION
from plumefinder.estimators.lagrangian.origins import Origins
from plumefinder.model.arrays import Floats

PUBLISHED_TERMS, ALL_TERMS = 4, 8
MOST_STEPS, MOST_HALVINGS, SETTLED_NATS = 12, 4, 0.01
LONGEST_STEPS = np.array([math.inf, math.inf, 1.5, 1.5, 0.2, 0.5, 1.0, 0.3])


@dataclass(frozen=True, slots=True)
class Point:
    terms: Floats
    log_likelihood: float
    chances: Floats  # Of a hit in each interval: Eq. (26).
    true_shares: Floats  # How likely such a hit is to be the source's.
    scores: Floats  # [term, interval]: the slope of each interval's log-likelihood.
    information: Floats  # Fisher's.

    @property
    def local_m(self) -> complex:
        return complex(*self.terms[:2])


def evaluate(origins: Origins, terms: Floats) -> Point:
    x_m, y_m, log_area, log_rate, vane_rad, log_width, growth, log_fan = terms
    offsets_m, turn = complex(x_m, y_m) - origins.places_m, complex(math.cos(vane_rad), math.sin(vane_rad))
    fanned_m = offsets_m.real + 1j * math.exp(log_fan) * offsets_m.imag
    exposures, by_x, by_y, by_width = origins.exposures_at(origins.places_m + fanned_m * turn, math.exp(log_width))
    squares_m2 = offsets_m.real**2 + offsets_m.imag**2 + 1e-6
    log_distances = 0.5 * np.log(squares_m2)
    log_distances -= log_distances[origins.is_hit].mean() if origins.is_hit.any() else 0.0
    areas_m2 = np.exp(log_area + growth * log_distances)
    true, false = areas_m2 * exposures, math.exp(log_rate) * origins.table[DURATION]
    by_turned = areas_m2 * (by_x + 1j * by_y) / turn
    by_place = by_turned.real + 1j * math.exp(log_fan) * by_turned.imag + true * growth * offsets_m / squares_m2
    by_vane, by_fan = (by_turned * fanned_m.conj()).imag, by_turned.imag * fanned_m.imag
    further = (by_vane, areas_m2 * by_width, true * log_distances, by_fan)
    slopes = np.array([by_place.real, by_place.imag, true, false, *further])
    chances, is_hit = -np.expm1(-true - false), origins.is_hit
    return Point(
        terms,
        float(np.log(chances[is_hit]).sum() - (true + false)[~is_hit].sum()),
        chances,
        true / (true + false),
        slopes * (is_hit / chances - 1.0),
        (slopes * (1.0 / chances - 1.0)) @ slopes.T,
    )


def most_likely(
    origins: Origins, start: Point, prior_mean: Floats, prior_precision: Floats, power: float = 1.0
) -> Point:
    """As many terms are free as the normal prior has."""
    free = len(prior_mean)

    def nats(point: Point) -> float:
        offsets = point.terms[:free] - prior_mean
        return power * point.log_likelihood - 0.5 * float(offsets @ prior_precision @ offsets)

    best = start
    for _ in range(MOST_STEPS):
        slope = power * best.scores[:free].sum(axis=1) - prior_precision @ (best.terms[:free] - prior_mean)
        step = np.zeros(ALL_TERMS)
        step[:free] = np.linalg.solve(power * best.information[:free, :free] + prior_precision, slope)
        if slope @ step[:free] < SETTLED_NATS:
            break
        step /= max(1.0, (np.abs(step) / LONGEST_STEPS).max())
        tries = (evaluate(origins, best.terms + step / 2**halvings) for halvings in range(MOST_HALVINGS))
        if (better := next((point for point in tries if nats(point) > nats(best)), None)) is None:
            break
        best = better
    return best
