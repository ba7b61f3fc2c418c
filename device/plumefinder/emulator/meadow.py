"""Myrick and Baker's (2011) meadow: a pheromone source in a light, swinging wind, and a detector that gives hits."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from plumefinder.emulator.open_air import OpenAir, Weather
from plumefinder.emulator.puffs import ppm_m3_per_g, wandered
from plumefinder.emulator.world import Leak, World, corners_m, excess_ppm
from plumefinder.model.arrays import Floats
from plumefinder.model.config import Area, Carrier, Config, Search, SourceRanges
from plumefinder.model.frame import speed_and_from_deg, unit_vector
from plumefinder.model.hardware import Anemometer
from plumefinder.model.reading import Reading
from plumefinder.physics.langevin import measured_spread_m2, remembered_s, spread_m2

Truth = Literal["parcels", "filaments"]

# Tables 1 to 3. Pairs are along and across the mean wind.
STAYS_S = (767, 568, 518, 812, 608, 514, 639, 659, 513, 702, 583, 528, 512)
STATION_MEAN_M, STATION_SPREAD_M = (15.0, 0.0), (10.0, 5.0)
HEIGHT_M, SPEED_MPS = 1.5, 1.5
SIGMAS_MPS, EULERIAN_S, LAGRANGIAN_S = np.array([0.70, 0.92]), np.array([122.0, 132.0]), (115.0, 95.0)
VERTICAL_SIGMA_MPS, VERTICAL_LAGRANGIAN_S = 0.27, 3.1
FLIGHT_STEP_S, LONGEST_FLIGHT_S = 0.25, 25.0
PARCEL_AREA_M2, FALSE_HITS_PER_S = 2.38, 0.0024

MEADOW = Area(east_m=(0.0, 60.0), north_m=(0.0, 60.0))
SOURCE_WITHIN_M = (20.0, 40.0)
CONFIG = Config(
    estimator="lagrangian",
    area=MEADOW,
    source=SourceRanges(height_m=(HEIGHT_M, HEIGHT_M)),
    carrier=Carrier(height_m=HEIGHT_M, speed_mps=1.0),
    search=Search(located_within_m=1.0),
    anemometer=Anemometer(kind="windsonic"),
)
FILAMENT_RANGE_M = 60.0
NOTICED_S_PER_M3, WHIFFS_PER_S = 0.11, 2.0  # Odour over its rate of release, which gives about Table 1's hits.


class Parcels:
    """Independent parcels, each passing with the chance that Eq. (22) gives."""

    def __init__(self, source: Leak, from_deg: float, rng: np.random.Generator, area_m2: float) -> None:
        self._source_m, self._rng, self._area_m2 = complex(*source.place_m), rng, area_m2
        self._downwind = complex(*unit_vector(from_deg + 180.0))
        self._swing_mps: Floats = SIGMAS_MPS * rng.standard_normal(2)
        self._times_s = times_s = np.arange(1, round(LONGEST_FLIGHT_S / FLIGHT_STEP_S) + 1) * FLIGHT_STEP_S
        self._remembered_s = np.array([remembered_s(times_s, scale_s) for scale_s in LAGRANGIAN_S])
        self._spreads_m2 = np.array(
            [measured_spread_m2(times_s, *axis) for axis in zip(SIGMAS_MPS, LAGRANGIAN_S, strict=True)]
        )
        vertical_m2 = spread_m2(times_s, VERTICAL_SIGMA_MPS, VERTICAL_LAGRANGIAN_S)
        self._peaks = FLIGHT_STEP_S / np.sqrt((2 * math.pi) ** 3 * self._spreads_m2.prod(axis=0) * vertical_m2)
        self.advance(0.0)

    def advance(self, step_s: float) -> None:
        self._swing_mps = wandered(self._swing_mps, SIGMAS_MPS, step_s / EULERIAN_S, self._rng)
        wind_mps = (SPEED_MPS + complex(*self._swing_mps)) * self._downwind
        self.wind_mps = (wind_mps.real, wind_mps.imag)

    def whiffs_per_s(self, east_m: float, north_m: float) -> float:
        return self._area_m2 * float(self._density_s_per_m3(np.array(complex(east_m, north_m))))

    def excess_map_ppm(self, east_m: Floats, north_m: Floats, height_m: float) -> Floats:
        """Where parcels are likely, as the gas of 1 g/s would be. Only pictures use it."""
        return ppm_m3_per_g(CONFIG) * self._density_s_per_m3(east_m + 1j * north_m[:, None])

    def _density_s_per_m3(self, places_m: Floats) -> Floats:
        offsets_m = np.asarray((places_m - self._source_m) / self._downwind)[..., None]
        along_m, across_m = self._swing_mps[:, None] * self._remembered_s
        scores = (offsets_m.real - along_m - SPEED_MPS * self._times_s) ** 2 / self._spreads_m2[0]
        scores += (offsets_m.imag - across_m) ** 2 / self._spreads_m2[1]
        return np.exp(-0.5 * np.minimum(scores, 100.0)) @ self._peaks


class Filaments(OpenAir):
    """A meandering plume, noticed wherever it is strong enough. So its hits come in runs."""

    noticed_s_per_m3 = NOTICED_S_PER_M3

    def whiffs_per_s(self, east_m: float, north_m: float) -> float:
        threshold_ppm = self.noticed_s_per_m3 * ppm_m3_per_g(CONFIG)
        return WHIFFS_PER_S * (excess_ppm(self, east_m, north_m, HEIGHT_M) > threshold_ppm)


def meadow_world(rng: np.random.Generator, truth: Truth = "parcels", area_m2: float = PARCEL_AREA_M2) -> World:
    """The search starts at the first of the paper's stations."""
    east_m, north_m = rng.uniform(*SOURCE_WITHIN_M, 2).tolist()
    source, from_deg = Leak(east_m, north_m, HEIGHT_M, None), rng.uniform(0.0, 360.0)
    downwind = complex(*unit_vector(from_deg + 180.0))
    offsets_m = rng.normal(STATION_MEAN_M, STATION_SPREAD_M, (len(STAYS_S), 2)) @ (downwind, 1j * downwind)
    stations_m = np.column_stack([east_m + offsets_m.real, north_m + offsets_m.imag])
    air: Parcels | Filaments
    if truth == "parcels":
        air = Parcels(source, from_deg, rng, area_m2)
    else:
        along_mps, across_mps = SIGMAS_MPS.tolist()
        weather = Weather(
            SPEED_MPS, from_deg, across_mps / SPEED_MPS, EULERIAN_S.mean(), along_ratio=along_mps / across_mps
        )
        air = Filaments([Leak(east_m, north_m, HEIGHT_M, 1.0)], weather, CONFIG, rng, range_m=FILAMENT_RANGE_M)
    return World(
        air=air,
        leaks=(source,),
        config=CONFIG,
        bounds=MEADOW,
        start_m=tuple(np.clip(stations_m[0], *corners_m(MEADOW)).tolist()),
        reading_period_s=1.0,
        time_limit_s=float(sum(STAYS_S)),
        odour=air,
        false_hits_per_s=FALSE_HITS_PER_S,
        stations_m=tuple(map(tuple, stations_m.tolist())),
    )


def station_readings(world: World, rng: np.random.Generator) -> Iterator[Reading]:
    """The paper's experiment: a reading each second for each of Table 1's stays, with no time spent between them."""
    assert world.odour
    time_s = 0.0
    for (east_m, north_m), stay_s in zip(world.stations_m, STAYS_S, strict=True):
        for draw in rng.standard_exponential(stay_s).tolist():
            world.air.advance(1.0)
            time_s += 1.0
            speed_mps, from_deg = speed_and_from_deg(*world.air.wind_mps)
            yield Reading(
                time_s=time_s,
                east_m=east_m,
                north_m=north_m,
                height_m=HEIGHT_M,
                hit=draw < world.odour.whiffs_per_s(east_m, north_m) + world.false_hits_per_s,
                wind_speed_mps=speed_mps,
                wind_from_deg=from_deg,
            )
