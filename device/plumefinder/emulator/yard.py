"""A 100 m yard in the open air: its leak, its weather, and what the responder is told of them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plumefinder.emulator.open_air import PUFF_RANGE_M, OpenAir, Weather
from plumefinder.emulator.walls import Wall
from plumefinder.emulator.world import Leak, World
from plumefinder.model.config import Area, Carrier, Config, Sensor, SourceRanges, Wind
from plumefinder.model.frame import unit_vector

YARD = Area(east_m=(0.0, 100.0), north_m=(0.0, 100.0))
MIDDLE_M, RATES_G_PER_S, LEAK_HEIGHT_M = (20.0, 80.0), (2.0, 30.0), 0.5
MEANDER_SHARES = (0.05, 0.45)
TOLD_WIND_OFF_DEG, TOLD_SPEED_RATIO = 20.0, 1.4

CONFIG = Config(
    area=YARD,
    source=SourceRanges(rate_g_per_s=(0.5, 100.0)),
    sensor=Sensor(rise_s=0.606, recovery_s=0.282, noise_ppm=8.0),
    carrier=Carrier(position_error_m=1.5),
)


def drawn_leak(
    rng: np.random.Generator, rates_g_per_s: tuple[float, float] = RATES_G_PER_S, span_m: tuple[float, float] = MIDDLE_M
) -> Leak:
    least, most = rates_g_per_s
    return Leak(rng.uniform(*span_m), rng.uniform(*span_m), LEAK_HEIGHT_M, least * (most / least) ** rng.random())


def corner_towards(heading_deg: float) -> tuple[float, float]:
    east, north = unit_vector(heading_deg)
    return YARD.east_m[east > 0.0], YARD.north_m[north > 0.0]


@dataclass(frozen=True, slots=True)
class Yard:
    """All that must be settled before the air is set going."""

    leaks: tuple[Leak, ...]
    weather: Weather
    told_wind: Wind
    walls: tuple[Wall, ...] = ()
    config: Config = CONFIG
    puff_range_m: float = PUFF_RANGE_M
    time_limit_s: float = 600.0

    @classmethod
    def drawn(cls, rng: np.random.Generator, is_weather_drawn: bool = False) -> Self:
        """The leak and the mean wind are always drawn."""
        weather = Weather(rng.uniform(1.5, 5.0), rng.uniform(0.0, 360.0))
        if is_weather_drawn:
            weather = replace(
                weather,
                meander_share=rng.uniform(*MEANDER_SHARES),
                meander_memory_s=rng.uniform(10.0, 60.0),
                eddy_share=rng.uniform(0.05, 0.2),
                growth_per_m=rng.uniform(0.02, 0.08),
            )
        leak = drawn_leak(rng)
        told = Wind(
            from_deg=(weather.from_deg + rng.uniform(-TOLD_WIND_OFF_DEG, TOLD_WIND_OFF_DEG)) % 360.0,
            speed_mps=(weather.speed_mps / TOLD_SPEED_RATIO, weather.speed_mps * TOLD_SPEED_RATIO),
        )
        return cls((leak,), weather, told)

    def world(self, rng: np.random.Generator) -> World:
        """The walker starts at the downwind corner."""
        air = OpenAir(self.leaks, self.weather, self.config, rng, self.walls, self.puff_range_m)
        start_m = corner_towards(self.weather.from_deg + 180.0)
        world = World(air, self.leaks, self.config, YARD, start_m, 0.25, self.time_limit_s, self.walls)
        return world.told(wind=self.told_wind)


def yard_world(rng: np.random.Generator, is_weather_drawn: bool = False) -> World:
    return Yard.drawn(rng, is_weather_drawn).world(rng)


def open_air_of(world: World) -> OpenAir:
    assert isinstance(world.air, OpenAir)
    return world.air
