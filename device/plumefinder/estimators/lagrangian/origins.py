"""Where each interval's air came from: Eq. (9) with time run backwards, as one Gaussian bell for each flight.

A bell is a product of one factor for each axis of a frame that lies along the wind. So on a grid in that frame,
Eq. (22)'s sum over flights is a matrix product.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from plumefinder.estimators.lagrangian import intervals as row
from plumefinder.estimators.lagrangian.flights import Flights
from plumefinder.estimators.lagrangian.record import Spell, places_m, winds_mps
from plumefinder.model.arrays import Complexes, Flags, Floats, Integers
from plumefinder.physics.compiled import formula, kernel
from plumefinder.physics.simd import exp, f32, larger, smaller, sqrt
from plumefinder.signals.wind_statistics import WindStatistics

X, Y, X_M2, Y_M2, MASS = range(5)  # MASS is in s²/m: the flight's step, the interval, and the vertical density.
REACH_SIGMAS, FAINTEST_MASS, DEEPEST_NATS = 5.0, 1e-9, 25.0  # Fainter products would be denormal, and slow.
INTERVALS_AT_ONCE = 64


@dataclass(frozen=True, slots=True)
class Frame:
    """Points in it are x + iy, with x down the wind."""

    centre_m: complex
    downwind: complex

    def into(self, site_m: Complexes) -> Complexes:
        return (site_m - self.centre_m) / self.downwind

    def out_of(self, local_m: Complexes) -> Complexes:
        return local_m * self.downwind + self.centre_m


@dataclass(frozen=True, slots=True)
class Origins:
    table: Floats  # [field of Interval, interval]
    places_m: Complexes  # In the frame.
    bells: Floats  # float32 [interval, quantity, flight]

    @classmethod
    def of(
        cls,
        spells: Sequence[Spell],
        frame: Frame,
        flights_in: Callable[[WindStatistics], Flights],
        heights_m: tuple[float, float],
    ) -> "Origins":
        table = np.hstack([spell.table for spell in spells])
        flights = [np.array(flights_in(spell.wind), np.float32) for spell in spells]
        bells, first = np.empty((table.shape[1], MASS + 1, flights[0].shape[1]), np.float32), 0
        for spell, times in zip(spells, flights, strict=True):
            wind, part = spell.wind, spell.table
            local_m, swings_mps = frame.into(places_m(part)), (winds_mps(part) - wind.mean_mps) / wind.downwind
            below_m, blur_m2 = part[row.HEIGHT] - sum(heights_m) / 2, part[row.FIX] + part[row.SMEAR]
            columns = (
                local_m.real,
                local_m.imag,
                swings_mps.real,
                swings_mps.imag,
                below_m,
                blur_m2,
                part[row.DURATION],
            )
            turn, heights_m2 = wind.downwind / frame.downwind, (heights_m[1] - heights_m[0]) ** 2 / 12
            air = np.array([wind.speed_mps, turn.real, turn.imag, heights_m2], np.float32)
            _trace_back(np.column_stack(columns).astype(np.float32), times, air, bells[first:])
            first += part.shape[1]
        return cls(table, frame.into(places_m(table)), bells)

    @property
    def is_hit(self) -> Flags:
        return self.table[row.HIT] > 0.0

    def only(self, picks: Flags) -> "Origins":
        return Origins(self.table[:, picks], self.places_m[picks], self.bells[picks])

    def total_exposure(self, picks: Integers, axes_m: tuple[Floats, Floats], blur_m2: float) -> Floats:
        """[x, y]: Eq. (22)'s integral, times the interval, summed over these intervals. In s²/m³."""
        total = np.zeros((len(axes_m[0]), len(axes_m[1])))
        for first in range(0, len(picks), INTERVALS_AT_ONCE):
            by_x, by_y = _factors(self.bells, picks[first : first + INTERVALS_AT_ONCE], *axes_m, blur_m2)
            total += by_x.T @ by_y
        return total

    def widths_m2(self, picks: Flags, source_m: complex) -> Floats:
        """For each of these intervals, the variance of its bell that lies nearest to a source."""
        bells = self.bells[picks]
        nearest = np.hypot(bells[:, X] - source_m.real, bells[:, Y] - source_m.imag).argmin(axis=1)
        return bells[np.arange(len(bells)), X_M2:MASS, nearest].mean(axis=1)

    def exposures_at(self, sources_m: Complexes, width_ratio: float = 1.0) -> Floats:
        """[quantity, interval]: the same for one source an interval, and its slopes with x, y and log width."""
        x_m, y_m = (
            np.broadcast_to(part, len(self.bells)).astype(np.float32) for part in (sources_m.real, sources_m.imag)
        )
        return _at_points(self.bells, x_m, y_m, width_ratio**2)


@kernel
def _trace_back(intervals: Floats, flights: Floats, air: Floats, bells: Floats) -> None:
    speed, cos, sin, heights_m2 = air[0], air[1], air[2], air[3]
    times, steps, smears, along_s, across_s = flights[0], flights[1], flights[2], flights[3], flights[4]
    along_m2, across_m2, vertical_m2 = flights[5], flights[6], flights[7]
    for index in range(len(intervals)):
        x, y, along_swing, across_swing, below, blur, duration = intervals[index]
        along_mps = speed + along_swing
        x_mps, y_mps = along_mps * cos - across_swing * sin, along_mps * sin + across_swing * cos
        squared = along_mps * along_mps + across_swing * across_swing + f32(1e-12)
        own_share, frame_share = across_swing * across_swing / squared, y_mps * y_mps / squared
        for flight in range(len(times)):
            along = speed * times[flight] + along_swing * along_s[flight]
            across = across_swing * across_s[flight]
            bells[index, X, flight] = x - (along * cos - across * sin)
            bells[index, Y, flight] = y - (along * sin + across * cos)
            # In a frame that is not this wind's, the bell cannot lean. It keeps its width across its own path.
            width_m2 = across_m2[flight] + own_share * (along_m2[flight] - across_m2[flight])
            ratio = width_m2 / (across_m2[flight] + frame_share * (along_m2[flight] - across_m2[flight]))
            bells[index, X_M2, flight] = larger(ratio * along_m2[flight] + blur, x_mps * x_mps * smears[flight])
            bells[index, Y_M2, flight] = larger(ratio * across_m2[flight] + blur, y_mps * y_mps * smears[flight])
            depth_m2 = vertical_m2[flight] + heights_m2
            upright = exp(f32(-0.5) * below * below / depth_m2) / sqrt(f32(math.tau) * depth_m2)
            bells[index, MASS, flight] = duration * steps[flight] * upright


@formula
def _bell(out: Floats, at: Floats, centre: float, variance: float, area: float) -> None:
    peak, fall = area / sqrt(f32(math.tau) * variance), f32(0.5) / variance
    for index in range(len(at)):
        out[index] = peak * exp(-smaller(fall * (at[index] - centre) ** 2, f32(DEEPEST_NATS)))


@formula
def _reaches(at: Floats, centre: float, variance: float) -> bool:
    return max(at[0] - centre, centre - at[-1], f32(0.0)) ** 2 < f32(REACH_SIGMAS**2) * variance


@kernel
def _factors(bells: Floats, picks: Integers, xs: Floats, ys: Floats, blur_m2: float) -> tuple[Floats, Floats]:
    """[bell, x] and [bell, y], of the bells that reach the grid."""
    most, count = len(picks) * bells.shape[2], 0
    by_x, by_y = np.empty((most, len(xs)), np.float32), np.empty((most, len(ys)), np.float32)
    for index in picks:
        for flight in range(bells.shape[2]):
            x, y, mass = bells[index, X, flight], bells[index, Y, flight], bells[index, MASS, flight]
            x_m2, y_m2 = bells[index, X_M2, flight] + f32(blur_m2), bells[index, Y_M2, flight] + f32(blur_m2)
            if mass > FAINTEST_MASS and _reaches(xs, x, x_m2) and _reaches(ys, y, y_m2):
                _bell(by_x[count], xs, x, x_m2, mass)
                _bell(by_y[count], ys, y, y_m2, f32(1.0))
                count += 1
    return by_x[:count], by_y[:count]


@kernel
def _at_points(bells: Floats, xs: Floats, ys: Floats, variance_ratio: float) -> Floats:
    found, scale = np.empty((4, len(bells))), f32(1.0 / variance_ratio)
    for index in range(len(bells)):
        total = by_x = by_y = by_width = f32(0.0)
        for flight in range(bells.shape[2]):
            dx, dy = bells[index, X, flight] - xs[index], bells[index, Y, flight] - ys[index]
            per_x, per_y = scale / bells[index, X_M2, flight], scale / bells[index, Y_M2, flight]
            squared = dx * dx * per_x + dy * dy * per_y
            density = bells[index, MASS, flight] * sqrt(per_x * per_y) * exp(f32(-0.5) * squared)
            total += density
            by_x += density * dx * per_x
            by_y += density * dy * per_y
            by_width += density * (squared - f32(2.0))
        found[0, index], found[1, index], found[2, index], found[3, index] = total, by_x, by_y, by_width
    return found / math.tau
