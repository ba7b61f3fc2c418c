"""Every named variation of the yard. The emulator and the benchmark share this table."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from plumefinder.emulator.fittings import CATALOGUE_PERIOD_S, CATALOGUE_SENSOR, CATALOGUE_STEP_PPM
from plumefinder.emulator.open_air import PUFF_RANGE_M
from plumefinder.emulator.spoilers import Drift, GpsJump, Saturated, Spikes, Spoiler, Stuck, Wayward
from plumefinder.emulator.walls import Wall
from plumefinder.emulator.world import World, span_within, with_teammates
from plumefinder.emulator.yard import CONFIG, YARD, Yard, corner_towards, drawn_leak, yard_world
from plumefinder.model.config import Carrier, SourceRanges
from plumefinder.model.frame import unit_vector
from plumefinder.model.hardware import Anemometer

Rng = np.random.Generator
Scenario = Callable[[Rng], World]

LONG_SEARCH_S = 1200.0
LEAKS_APART_M = 30.0
OUTSIDE_M = (5.0, 40.0)
WALL_CLEARANCE_M = 3.0  # From the yard's edge, so that there is a way round both ends.
CHANGE_AT_S = 240.0
POOR_GPS_M, JUMP_M = 10.0, 30.0


def _from_upwind(rng: Rng) -> World:
    yard = Yard.drawn(rng)
    return replace(yard.world(rng), start_m=corner_towards(yard.weather.from_deg))


def _wind_shift(rng: Rng) -> World:
    yard, shift_deg = Yard.drawn(rng), rng.choice((-1.0, 1.0)) * rng.uniform(40.0, 90.0)
    weather = replace(yard.weather, shift_deg=shift_deg, shift_at_s=rng.uniform(20.0, 90.0))
    return replace(yard, weather=weather).world(rng)


def _with_catalogue_sensor(world: World) -> World:
    coarse = replace(world, reading_period_s=CATALOGUE_PERIOD_S, resolution_ppm=CATALOGUE_STEP_PPM, time_limit_s=900.0)
    return coarse.told(sensor=CATALOGUE_SENSOR)


def _break(rng: Rng, gas: str = "methane") -> World:
    config = CONFIG.model_copy(update={"gas": gas, "source": SourceRanges(rate_g_per_s=(5.0, 1000.0))})
    leaks = (drawn_leak(rng, (20.0, 300.0)),)
    return replace(Yard.drawn(rng), leaks=leaks, config=config, time_limit_s=900.0).world(rng)


def _flown(world: World, mixing_m: float = 0.0) -> World:
    return world.told(carrier=Carrier(height_m=3.0, speed_mps=3.0, position_error_m=1.5, mixing_m=mixing_m))


def _roof(rng: Rng) -> World:
    yard, config = (
        Yard.drawn(rng),
        CONFIG.model_copy(update={"source": SourceRanges(height_m=(0.0, 12.0), rate_g_per_s=(0.5, 100.0))}),
    )
    leaks = (replace(yard.leaks[0], height_m=rng.uniform(6.0, 12.0)),)
    world = _flown(replace(yard, leaks=leaks, config=config).world(rng)).told(anemometer=Anemometer(kind="nmea"))
    return world.told(carrier=world.config.carrier.model_copy(update={"height_band_m": (3.0, 15.0)}))


def _team(rng: Rng, apart_deg: float) -> World:
    yard = Yard.drawn(rng)
    corners_m = (corner_towards(yard.weather.from_deg + 180.0 + side * apart_deg) for side in (-1.0, 1.0))
    world = yard.world(rng)
    return with_teammates(world, *(replace(world, start_m=corner_m) for corner_m in corners_m))


def _mixed_team(rng: Rng) -> World:
    world = yard_world(rng)
    return with_teammates(world, world, _flown(world).told(anemometer=Anemometer(kind="nmea")))


def _propane(rng: Rng) -> World:
    return replace(Yard.drawn(rng), config=CONFIG.model_copy(update={"gas": "propane"})).world(rng)


def _two_leaks(rng: Rng) -> World:
    yard = Yard.drawn(rng)
    while True:
        first, second = drawn_leak(rng), drawn_leak(rng)
        if math.dist(first.place_m, second.place_m) >= LEAKS_APART_M:
            return replace(yard, leaks=(first, second), time_limit_s=LONG_SEARCH_S).world(rng)


def _no_leak(rng: Rng) -> World:
    return replace(Yard.drawn(rng), leaks=(), time_limit_s=LONG_SEARCH_S).world(rng)


def _small_leak(rng: Rng) -> World:
    yard = Yard.drawn(rng)
    return replace(yard, leaks=(drawn_leak(rng, (0.5, 8.0), YARD.east_m),), time_limit_s=LONG_SEARCH_S).world(rng)


def _changing(rng: Rng, ratio: float) -> World:
    yard, leak = Yard.drawn(rng), drawn_leak(rng, (2.0, 25.0))  # Four times more or less is still in the told range.
    return replace(yard, leaks=(replace(leak, changes=((CHANGE_AT_S, ratio * leak.rate_at(0.0)),)),)).world(rng)


def _calm(rng: Rng) -> World:
    yard = Yard.drawn(rng)
    weather = replace(yard.weather, speed_mps=rng.uniform(0.0, 0.3), least_stir_mps=1.2)
    light_wind = yard.told_wind.model_copy(update={"speed_mps": (1.0, 3.5)})
    return replace(yard, weather=weather, told_wind=light_wind).world(rng)


def _wall(rng: Rng) -> World:
    while True:
        yard = Yard.drawn(rng)
        from_deg = yard.weather.from_deg
        centre_m = yard.leaks[0].place_m - rng.uniform(8.0, 20.0) * np.array(unit_vector(from_deg))
        along_m = rng.uniform(25.0, 40.0) * np.array(unit_vector(from_deg + rng.uniform(45.0, 135.0)))
        ends_m = centre_m + np.outer(rng.uniform(0.25, 0.75) - np.array([0.0, 1.0]), along_m)
        if YARD.east_m[0] + WALL_CLEARANCE_M < ends_m.min() and ends_m.max() < YARD.east_m[1] - WALL_CLEARANCE_M:
            return replace(yard, walls=(Wall(*map(tuple, ends_m.tolist())),)).world(rng)


def _outside(rng: Rng) -> World:
    yard = Yard.drawn(rng)
    (leak,), upwind = yard.leaks, np.array(unit_vector(yard.weather.from_deg))
    _, to_edge_m = span_within(YARD, np.array(leak.place_m), upwind)
    east_m, north_m = (leak.place_m + (to_edge_m + rng.uniform(*OUTSIDE_M)) * upwind).tolist()
    leaks = (replace(leak, east_m=east_m, north_m=north_m),)
    return replace(yard, leaks=leaks, puff_range_m=PUFF_RANGE_M + OUTSIDE_M[1]).world(rng)


def _wind_backwards(rng: Rng) -> World:
    world = yard_world(rng)
    told = world.config.wind
    return world.told(wind=told.model_copy(update={"from_deg": ((told.from_deg or 0.0) + 180.0) % 360.0}))


def _jump(rng: Rng, for_s: float) -> Spoiler:
    east, north = unit_vector(rng.uniform(0.0, 360.0))
    return GpsJump((JUMP_M * east, JUMP_M * north), rng.uniform(20.0, 90.0), for_s)


def _drift(rng: Rng) -> Spoiler:
    return Drift(rng.uniform(0.05, 0.3))


def _spoiled(scenario: Scenario, spoiler: Callable[[Rng], Spoiler]) -> Scenario:
    return lambda rng: replace(scenario(rng), spoiler=spoiler(rng))


SCENARIOS: dict[str, Scenario] = {
    "yard": yard_world,
    "anemometer": lambda rng: yard_world(rng).told(anemometer=Anemometer(kind="nmea")),
    "from_upwind": _from_upwind,
    "drawn_weather": partial(yard_world, is_weather_drawn=True),
    "wind_shift": _wind_shift,
    "catalogue": lambda rng: _with_catalogue_sensor(yard_world(rng)),
    "main_break": lambda rng: _with_catalogue_sensor(_break(rng)),
    "drone": lambda rng: _flown(yard_world(rng)).told(anemometer=Anemometer(kind="nmea")),
    "drone_break": lambda rng: _flown(_with_catalogue_sensor(_break(rng)), mixing_m=2.0),
    "three_walkers": partial(_team, apart_deg=0.0),
    "three_walkers_apart": partial(_team, apart_deg=90.0),
    "drone_and_walkers": _mixed_team,
    "drone_roof": _roof,
    "propane": _propane,
    "propane_break": partial(_break, gas="propane"),
    "two_leaks": _two_leaks,
    "no_leak": _no_leak,
    "small_leak": _small_leak,
    "leak_grows": partial(_changing, ratio=4.0),
    "leak_shrinks": partial(_changing, ratio=0.25),
    "leak_stops": partial(_changing, ratio=0.0),
    "calm": _calm,
    "wall": _wall,
    "outside": _outside,
    "poor_gps": lambda rng: replace(yard_world(rng), true_position_error_m=POOR_GPS_M),
    "poor_gps_told": lambda rng: yard_world(rng).told(carrier=Carrier(position_error_m=POOR_GPS_M)),
    "wind_backwards": _wind_backwards,
    "gps_jump": _spoiled(yard_world, partial(_jump, for_s=10.0)),
    "gps_jump_lasting": _spoiled(yard_world, partial(_jump, for_s=math.inf)),
    "stuck": _spoiled(yard_world, lambda _: Stuck()),
    "stuck_in_gas": _spoiled(yard_world, lambda _: Stuck(above_ppm=50.0)),
    "saturated": _spoiled(yard_world, lambda _: Saturated(at_ppm=100.0)),
    "spikes": _spoiled(yard_world, Spikes),
    "spikes_no_leak": _spoiled(_no_leak, Spikes),
    "drift": _spoiled(yard_world, _drift),
    "drift_no_leak": _spoiled(_no_leak, _drift),
    "wayward": _spoiled(yard_world, Wayward),
}
