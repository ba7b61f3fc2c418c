"""What a simulated search needs: air with gas in it, the truth about it, and what the finder is told."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

import numpy as np

from plumefinder.emulator.spoilers import Spoiler
from plumefinder.emulator.walls import Wall
from plumefinder.model.arrays import Floats
from plumefinder.model.config import Area, Config

LONGEST_AIR_STEP_S = 0.25

DroneName = Literal["ardupilot", "px4", "rover"]


@dataclass(frozen=True, slots=True)
class Drone:
    name: DroneName
    estimates_wind: bool


@dataclass(frozen=True, slots=True)
class Leak:
    east_m: float
    north_m: float
    height_m: float
    rate_g_per_s: float | None
    changes: tuple[tuple[float, float], ...] = ()  # (time_s, the rate from then on), in order.

    @property
    def place_m(self) -> tuple[float, float]:
        return self.east_m, self.north_m

    def rate_at(self, time_s: float) -> float:
        return next((rate for from_s, rate in self.changes[::-1] if from_s <= time_s), self.rate_g_per_s or 0.0)


class Air(Protocol):
    wind_mps: tuple[float, float]  # Its velocity east and north.

    def advance(self, step_s: float) -> None: ...

    def excess_map_ppm(self, east_m: Floats, north_m: Floats, height_m: float) -> Floats:
        """The leaks' gas at this instant, without the background, as [north, east]."""


class Odour(Protocol):
    def whiffs_per_s(self, east_m: float, north_m: float) -> float:
        """How often a strand that an antenna would answer passes there, at this instant."""


def excess_ppm(air: Air, east_m: float, north_m: float, height_m: float, mixing_m: float = 0.0) -> float:
    """Rotors give the mean over a cube of this side."""
    offsets_m = mixing_m * np.array([-0.5, 0.5]) / math.sqrt(3.0) if mixing_m else np.zeros(1)  # Gauss's two points.
    maps_ppm = [air.excess_map_ppm(east_m + offsets_m, north_m + offsets_m, abs(up_m)) for up_m in height_m + offsets_m]
    return float(sum(map_ppm.sum() for map_ppm in maps_ppm)) / len(offsets_m) ** 3


@dataclass(frozen=True, slots=True)
class World:
    air: Air
    leaks: tuple[Leak, ...]
    config: Config  # Its sensor and carrier are also the ones that are simulated.
    bounds: Area  # The carrier cannot leave them.
    start_m: tuple[float, float]
    reading_period_s: float
    time_limit_s: float
    walls: tuple[Wall, ...] = ()  # The finder is not told of them.
    resolution_ppm: float = 1.0
    true_position_error_m: float | None = None  # Where it is not what the config says.
    spoiler: Spoiler = field(default_factory=Spoiler)
    teammates: tuple["World", ...] = ()  # The same air, as any further units meet it.
    odour: Odour | None = None  # With one, the carrier reads hits, and there is no flammable gas.
    false_hits_per_s: float = 0.0
    stations_m: tuple[tuple[float, float], ...] = ()  # Where a search without guidance would stand.
    drone: Drone | None = None  # With one, an emulated unit is its payload.

    @property
    def air_steps_per_reading(self) -> int:
        return max(math.ceil(self.reading_period_s / LONGEST_AIR_STEP_S), 2)

    @property
    def air_step_s(self) -> float:
        return self.reading_period_s / self.air_steps_per_reading

    def told(self, **changes: object) -> "World":
        return replace(self, config=self.config.model_copy(update=changes))


def unit_name(number: int) -> str:
    return f"unit {number + 1}"


def with_teammates(world: World, *teammates: World) -> World:
    carriers = {unit_name(number): own.config.carrier for number, own in enumerate((world, *teammates))}
    return replace(world, teammates=teammates).told(carriers=carriers)


def corners_m(area: Area) -> tuple[Floats, Floats]:
    """South-west and north-east."""
    lowest_m, highest_m = np.array([area.east_m, area.north_m]).T
    return lowest_m, highest_m


def span_within(area: Area, through_m: Floats, direction: Floats) -> tuple[float, float]:
    """How far along a line it enters the area, and leaves it."""
    entries_m, exits_m = np.sort((corners_m(area) - through_m) / np.where(direction, direction, 1e-12), axis=0)
    return float(entries_m.max()), float(exits_m.min())
