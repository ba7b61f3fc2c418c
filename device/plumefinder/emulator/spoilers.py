"""Ways in which the inputs of a search go wrong."""

import math
from bisect import bisect
from dataclasses import dataclass

import numpy as np

LONGEST_SEARCH_S = 3600.0  # Spikes and detours are drawn for about this long, and then repeat.


class Spoiler:
    """Spoils nothing. Each subclass overrides the one thing that it spoils."""

    def stray_ppm(self, time_s: float) -> float:
        """What the sensor responds to besides the leak."""
        return 0.0

    def reading_ppm(self, ppm: float, last_ppm: float | None) -> float:
        return ppm

    def jump_m(self, time_s: float) -> tuple[float, float]:
        return 0.0, 0.0

    def walked_deg(self, time_s: float, needle_deg: float | None) -> float | None:
        return needle_deg


@dataclass(frozen=True, slots=True)
class GpsJump(Spoiler):
    by_m: tuple[float, float]
    from_s: float
    for_s: float

    def jump_m(self, time_s: float) -> tuple[float, float]:
        return self.by_m if 0.0 <= time_s - self.from_s < self.for_s else (0.0, 0.0)


@dataclass(frozen=True, slots=True)
class Stuck(Spoiler):
    """Repeats for ever its first reading above a level."""

    above_ppm: float = -math.inf

    def reading_ppm(self, ppm: float, last_ppm: float | None) -> float:
        return last_ppm if last_ppm is not None and last_ppm > self.above_ppm else ppm


@dataclass(frozen=True, slots=True)
class Saturated(Spoiler):
    at_ppm: float

    def reading_ppm(self, ppm: float, last_ppm: float | None) -> float:
        return min(ppm, self.at_ppm)


@dataclass(frozen=True, slots=True)
class Drift(Spoiler):
    ppm_per_s: float

    def stray_ppm(self, time_s: float) -> float:
        return self.ppm_per_s * time_s


class _Spells:
    """Spells with random gaps between them, each with a value drawn evenly from a range."""

    def __init__(
        self, rng: np.random.Generator, gap_s: float, length_s: tuple[float, float], values: tuple[float, float]
    ) -> None:
        count = math.ceil(LONGEST_SEARCH_S / gap_s)
        self._edges_s = np.column_stack([rng.exponential(gap_s, count), rng.uniform(*length_s, count)]).cumsum()
        self._values: list[float] = rng.uniform(*values, count).tolist()

    def value_at(self, time_s: float) -> float | None:
        spell, is_within = divmod(bisect(self._edges_s, time_s % self._edges_s[-1]), 2)
        return self._values[spell] if is_within else None


class Spikes(Spoiler):
    """Exhaust or breath: 100 to 2,000 ppm for 1 to 3 s, about every 40 s."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._spells = _Spells(rng, 40.0, (1.0, 3.0), (math.log(100.0), math.log(2000.0)))

    def stray_ppm(self, time_s: float) -> float:
        log_ppm = self._spells.value_at(time_s)
        return 0.0 if log_ppm is None else math.exp(log_ppm)


class Wayward(Spoiler):
    """A walker who goes their own way for 10 to 20 s, a third of the time."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._spells = _Spells(rng, 30.0, (10.0, 20.0), (0.0, 360.0))

    def walked_deg(self, time_s: float, needle_deg: float | None) -> float | None:
        own_deg = self._spells.value_at(time_s)
        return needle_deg if own_deg is None else own_deg
