"""Metropolis proposals, made in coordinates in which the posterior is close to a normal distribution."""

import math
from functools import cache

import numpy as np

from plumefinder.estimators.plume import terms as term
from plumefinder.estimators.plume.cells import gas_strengths
from plumefinder.estimators.plume.prior import Prior
from plumefinder.model.arrays import Floats, Integers

NEAR = 0.05  # Of the reference distance. Keeps the view smooth for a source at the anchor itself.
NOISE_ROWS = 16_384
SHARE_OF_TERMS = 0.3
SHORTEST_STRIDE = 0.2


class View:
    """Describes a source by the plume that it makes where the gas was found, which readings pin down.

    Position becomes distance along and across the wind; width, depth and rate become their values there.
    Each change is a rotation or a shear, so volumes are kept and no Jacobian is needed.
    """

    def __init__(self, cells: Floats, prior: Prior) -> None:
        strength = gas_strengths(cells)
        self._is_plain = not strength.any()
        self._anchor = cells @ (strength / (strength.sum() + 1e-30))
        self._is_measured = bool(strength @ (cells[term.SLOWNESS] > 0.0) > strength.sum() / 2)
        self._is_rate_free = term.LOG_RATE in prior.free

    def into(self, particles: Floats) -> Floats:
        seen = particles.copy()
        if not self._is_plain:
            self._turn(seen)
            self._shear(seen, particles, +1)
        return seen

    def out_of(self, seen: Floats) -> Floats:
        particles = seen.copy()
        if not self._is_plain:
            self._shear(particles, seen, -1)
            self._turn(particles, back=True)
        return particles

    def _turn(self, terms: Floats, back: bool = False) -> None:
        anchor = self._anchor
        toward_rad = terms[:, term.TOLD_TOWARD_RAD]
        if self._is_measured:
            vane_rad = math.atan2(anchor[term.TOWARD_EAST], anchor[term.TOWARD_NORTH])
            toward_rad = vane_rad + terms[:, term.VANE_OFFSET_RAD]
        sin, cos = np.sin(toward_rad), np.cos(toward_rad)
        place = terms[:, : term.HEIGHT].T
        first, second = place if back else place - anchor[: term.AT_HEIGHT, None]
        turned = np.array([sin * first + cos * second, cos * first - sin * second])  # Its own inverse.
        place[:] = turned + anchor[: term.AT_HEIGHT, None] if back else turned

    def _shear(self, terms: Floats, given: Floats, sign: int) -> None:
        log_distance = 0.5 * np.log(terms[:, 0] ** 2 + NEAR**2)
        terms[:, term.LOG_WIDTH] += sign * terms[:, term.WIDTH_GROWTH] * log_distance
        terms[:, term.LOG_DEPTH] += sign * terms[:, term.DEPTH_GROWTH] * log_distance
        if self._is_rate_free:
            seen = terms if sign > 0 else given
            log_speed = 0.0 if self._is_measured else terms[:, term.LOG_TOLD_SPEED]
            terms[:, term.LOG_RATE] -= sign * (seen[:, term.LOG_WIDTH] + seen[:, term.LOG_DEPTH] + log_speed)


@cache
def _noise(columns: int) -> tuple[Floats, Floats]:
    """Normal deviates and 0/1 masks to take random slices of: drawing afresh costs more than the model."""
    rng = np.random.default_rng(columns)
    shape = (NOISE_ROWS, columns)
    normals = rng.standard_normal(shape, np.float32)
    return np.vstack([normals, -normals]), (rng.random(shape) < SHARE_OF_TERMS).astype(np.float32)


class Proposer:
    """Two kinds of step, each returned with the log of its Hastings ratio."""

    def __init__(self, seen: Floats, free: Integers, rng: np.random.Generator) -> None:
        self._rng, self._pool, self._mean = rng, seen.copy(), seen.mean(axis=0)
        covariance = np.cov(seen[:, free], rowvar=False)
        root = np.linalg.cholesky(covariance + np.diag(1e-6 * covariance.diagonal() + 1e-12))
        self._colour = np.zeros((len(free), seen.shape[1]), np.float32)
        self._whiten = np.zeros((seen.shape[1], len(free)), np.float32)
        self._colour[:, free], self._whiten[free] = root.T, np.linalg.inv(root).T

    def by_normal(self, seen: Floats) -> tuple[Floats, Floats]:
        """Crank-Nicolson about the population's own normal: long strides where that fits, in any dimension."""
        white = (seen - self._mean) @ self._whiten
        stride = self._strides(len(seen), 0.8)
        moved = np.sqrt(1.0 - stride**2) * white + stride * self._slice(_noise(white.shape[1])[0], len(seen))
        change = moved - white
        return seen + change @ self._colour, 0.5 * np.einsum("ij,ij->i", change, moved + white)

    def by_difference(self, seen: Floats) -> tuple[Floats, Floats]:
        """Differential evolution in a few terms at a time: it follows bounds, curves and separate modes."""
        first, second = self._pool.take(self._rng.integers(len(seen), size=(2, len(seen))), axis=0)
        chosen = self._slice(_noise(seen.shape[1])[1], len(seen))
        return seen + self._strides(len(seen), 1.0) * chosen * (first - second), np.zeros(len(seen))

    def _strides(self, count: int, longest: float) -> Floats:
        return SHORTEST_STRIDE + (longest - SHORTEST_STRIDE) * self._rng.random((count, 1), np.float32)

    def _slice(self, noise: Floats, count: int) -> Floats:
        start = self._rng.integers(len(noise) - count)
        return noise[start : start + count]
