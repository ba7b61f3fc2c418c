"""The paper's own analysis of a record: Eq. (22) summed as in Table 2, with independent intervals."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from plumefinder.estimators.lagrangian.analysis import Analysis
from plumefinder.estimators.lagrangian.flights import SLOWEST_MPS, published_flights
from plumefinder.estimators.lagrangian.intervals import DURATION
from plumefinder.estimators.lagrangian.maximum import ALL_TERMS, PUBLISHED_TERMS, Point, evaluate, most_likely
from plumefinder.estimators.lagrangian.origins import Frame, Origins

FLAT_PRECISION = 1e-4  # Eq. (30)'s flat prior, with just enough curve to keep a vague problem solvable.
REACH_RATIO = 1.3


@dataclass(frozen=True, slots=True)
class Published:
    frame: Frame
    origins: Origins
    best: Point

    @classmethod
    def of(cls, analysis: Analysis) -> "Published":
        reach_s = REACH_RATIO * analysis.hit_distance_m / max(analysis.wind.speed_mps, SLOWEST_MPS)
        flights_in, mode = partial(published_flights, at_least_s=reach_s), analysis.samples.mode
        origins = Origins.of(analysis.spells, analysis.frame, flights_in, analysis.heights_m)
        start = evaluate(origins, np.append(mode, np.zeros(ALL_TERMS - PUBLISHED_TERMS)))
        return cls(analysis.frame, origins, most_likely(origins, start, mode, FLAT_PRECISION * np.eye(PUBLISHED_TERMS)))

    @property
    def place_m(self) -> complex:
        return complex(self.frame.out_of(np.array(self.best.local_m)))

    @property
    def parcel_area_m2(self) -> float:
        return math.exp(self.best.terms[2])

    @property
    def false_hit_chance(self) -> float:
        """p_FA, for an interval of one second."""
        return -math.expm1(-math.exp(self.best.terms[3]))

    @property
    def bits_per_s(self) -> float:
        """Eq. (27), over the whole record."""
        chances = np.clip(self.best.chances, 1e-12, 1.0 - 1e-12)
        bits = -chances @ np.log2(chances) - (1.0 - chances) @ np.log2(1.0 - chances)
        return float(bits / self.origins.table[DURATION].sum())
