"""Velocities that are safe even if they are the last ever sent. Places and velocities are east + i north.

Each edge or circle is convex, so it lies wholly beyond a line through its nearest point. Limiting the speed
toward each such line limits the whole path, and leaves free the motion along it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plumefinder.model.arrays import Floats
from plumefinder.model.state import Outline

Places = NDArray[np.complex128]

TURNS = np.exp(1j * np.radians(np.arange(0.0, 360.0, 7.5)))
SIDESTEP = 0.8  # What speed across the wanted way is worth, so that it goes round what is dead ahead.
OTHER_SIDE = 0.15  # What changing sides is worth while it goes round, so that it does not dither before a flat wall.
SAME_WAY = 0.5  # Between unit vectors. Advice that turns further starts afresh.
LEAVING_SHARE = 0.7  # Advice that leads this directly out of a margin is followed.
INTRUSION_M = 0.5  # Any deeper into a margin, it moves out instead of following advice.
CRAWL_MPS = 0.05


class Wall(NamedTuple):
    towards: Places  # Unit vectors.
    rooms_m: Floats  # Negative inside the margin.


class Ring:
    def __init__(self, corners_m: Outline) -> None:
        starts = np.array([complex(*corner) for corner in corners_m])
        spans = np.roll(starts, -1) - starts
        self._starts, self._spans = starts, np.where(spans == 0, 1e-9, spans)

    def holds(self, place_m: complex) -> bool:
        offsets = self._starts - place_m
        return bool(abs(np.angle((offsets + self._spans) * offsets.conj()).sum()) > np.pi)

    def edges(self, place_m: complex, margin_m: float) -> Wall:
        """Edges wholly beyond the nearest one's line are left out, or their corners would brake a slide along it."""
        offsets = self._starts - place_m
        towards, distances_m = _wall(offsets + (-offsets / self._spans).real.clip(0.0, 1.0) * self._spans, 0.0)
        nearest = distances_m.argmin()
        depths_m = np.minimum(*((ends * towards[nearest].conj()).real for ends in (offsets, offsets + self._spans)))
        counts = depths_m < distances_m[nearest] - 1e-6
        counts[nearest] = True
        return Wall(towards[counts], distances_m[counts] - margin_m)

    def from_outside(self, place_m: complex, margin_m: float) -> Wall:
        """For a place inside after all, a wall at its back, which sends it out by the nearest edge."""
        if not self.holds(place_m):
            return self.edges(place_m, margin_m)
        towards, distances_m = self.edges(place_m, 0.0)
        nearest = [distances_m.argmin()]
        return Wall(-towards[nearest], -distances_m[nearest] - margin_m)


ring_of = lru_cache(maxsize=256)(Ring)


def circles(place_m: complex, centres_m: Sequence[complex], radii_m: Sequence[float]) -> Wall:
    return _wall(np.array(centres_m, complex) - place_m, np.array(radii_m))


def _wall(offsets_m: Places, margins_m: Floats | float) -> Wall:
    distances_m = np.maximum(np.abs(offsets_m), 1e-9)
    return Wall(offsets_m / distances_m, distances_m - margins_m)


@dataclass(frozen=True, slots=True)
class Handling:
    top_mps: float
    braking_mps2: float
    reaction_s: float  # The position's age, and the time that the vehicle takes to respond.
    lapse_s: float

    @property
    def run_on_s(self) -> float:
        """Times a setpoint: how far the vehicle goes if no other follows."""
        return self.lapse_s + self.reaction_s + self.top_mps / (2 * self.braking_mps2)

    def closing_limits_mps(self, wall: Wall, velocity_mps: complex) -> Floats:
        """A setpoint u takes it u × run_on_s, and its present speed v another (v - u) × shed_s if that is more."""
        shed_s = self.reaction_s + (abs(velocity_mps) + self.top_mps) / (2 * self.braking_mps2)
        run_on_s, closing_mps = max(self.run_on_s, shed_s + 0.5), (wall.towards.conj() * velocity_mps).real
        shedding_mps = (wall.rooms_m - closing_mps * shed_s) / (run_on_s - shed_s)
        return np.maximum(np.minimum(wall.rooms_m / run_on_s, shedding_mps), 0.0)


class Slider:
    """Picks the safe velocity nearest to the wanted one. It remembers which way round it is going."""

    def __init__(self) -> None:
        self._way, self._side = 0j, 0.0

    def velocity_mps(self, wanted_mps: complex, now_mps: complex, walls: Sequence[Wall], handling: Handling) -> complex:
        wall = Wall(*map(np.concatenate, zip(*walls, strict=True)))
        intrusions_m = np.maximum(-wall.rooms_m - INTRUSION_M, 0.0)
        away = -complex((wall.towards * intrusions_m).sum())
        if away and (wanted_mps / away).real <= LEAVING_SHARE * abs(wanted_mps / away):
            wanted_mps = away / abs(away) * (1.0 + intrusions_m.max())
        if abs(wanted_mps) < CRAWL_MPS:
            return 0j
        way, speed_mps = wanted_mps / abs(wanted_mps), min(abs(wanted_mps), handling.top_mps)
        shares = ((way * TURNS)[:, None] * wall.towards.conj()).real
        limits_mps = handling.closing_limits_mps(wall, now_mps) / np.maximum(shares, 1e-9)
        speeds_mps = np.where(shares > 1e-9, limits_mps, np.inf).min(axis=1, initial=speed_mps)
        side = self._side if abs(way - self._way) < SAME_WAY else 0.0
        worths = speeds_mps * (TURNS.real + SIDESTEP) * np.where(TURNS.imag * side < 0.0, OTHER_SIDE, 1.0)
        best = int(worths.argmax())
        self._way, self._side = way, float(np.sign(TURNS[best].imag))
        return complex(way * TURNS[best] * speeds_mps[best]) if speeds_mps[best] >= CRAWL_MPS else 0j
