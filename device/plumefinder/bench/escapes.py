"""Escapes from a gas alarm in the yard, with a wrong entered wind, an inlet delay and each kind of sensor."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from plumefinder.bench.tables import Findings, Row, median_of, run_all, share_of
from plumefinder.emulator.carrier import Carrier
from plumefinder.emulator.fittings import CATALOGUE_PERIOD_S, CATALOGUE_SENSOR, CATALOGUE_STEP_PPM
from plumefinder.emulator.world import World
from plumefinder.emulator.yard import CONFIG, Yard, drawn_leak
from plumefinder.estimators.protocol import Progress, quietly
from plumefinder.finder import Finder
from plumefinder.model.config import Area, Sensor, SourceRanges
from plumefinder.model.frame import bearing_deg, unit_vector
from plumefinder.model.reading import Reading
from plumefinder.model.state import Alarm

# Each sensor with its reading period in seconds and its resolution in ppm.
SENSORS = {
    "fast": (CONFIG.sensor, 0.25, 1.0),
    "pumped analyser": (Sensor(rise_s=2.0, noise_ppm=1.0), 1.0, 1.0),
    "MPS": (CATALOGUE_SENSOR, CATALOGUE_PERIOD_S, CATALOGUE_STEP_PPM),
}
RATES_G_PER_S, MAX_DELAY_S = (20.0, 300.0), 10.0
OPEN_GROUND = Area(east_m=(-200.0, 300.0), north_m=(-200.0, 300.0))
START_DISTANCE_M, AIM_DOWNWIND_M = 40.0, (0.0, 20.0)
STRAIGHT_TIME_LIMIT_S, GUIDED_TIME_LIMIT_S = 65.0, 200.0
EXIT_TIME_LIMIT_S, CLEAR_DURATION_S, ESCAPE_TIME_LIMIT_S = 15.0, 5.0, 90.0
MAX_APPROACH_M = 2.0

Navigator = Callable[[Reading], tuple[Alarm, float | None]]


@dataclass(frozen=True, slots=True)
class EscapeResult:
    sensor: str
    exit_s: float  # From the alarm to the last 1 s mean of the true gas at or above the low alarm level.
    deadline_s: float
    approach_m: float  # How much nearer to the leak the walker came than at the alarm.


def run_escapes(seeds: range, job_count: int, progress: Progress = quietly) -> Findings:
    """Return a table for straight walks into the plume, and one for searches that follow the needle into it."""
    tasks = [partial(run_escape, seed, is_guided) for is_guided in (False, True) for seed in seeds]
    results = run_all(tasks, job_count, progress)
    groups = {"straight walks": results[: len(seeds)], "guided searches": results[len(seeds) :]}
    tables = {
        title: [_summarize(name, [one for one in group if name in ("all", one.sensor)]) for name in ("all", *SENSORS)]
        for title, group in groups.items()
    }
    return Findings(tables)


def run_escape(seed: int, is_guided: bool, build_navigator: Callable[[World], Navigator] | None = None) -> EscapeResult:
    """Return the first escape of this seed. Worlds are drawn until one of them sets off an alarm."""
    rng, name = np.random.default_rng(seed), list(SENSORS)[seed % len(SENSORS)]
    while True:
        world, walk_deg = _draw_world(rng, name, is_guided)
        navigate = build_navigator(world) if build_navigator else partial(_update_finder, Finder(world.config, seed))
        carrier = Carrier(world, rng)
        alarms = _walk(carrier, navigate, walk_deg)
        if next(alarm for alarm in alarms if alarm or carrier.time_s > world.time_limit_s):
            return _follow_escape(name, world, carrier, alarms)


def _update_finder(finder: Finder, reading: Reading) -> tuple[Alarm, float | None]:
    state = finder.update(reading)
    return state.alarm, state.heading_deg


def _draw_world(rng: np.random.Generator, sensor_name: str, is_guided: bool) -> tuple[World, float | None]:
    """Return a world, and the heading that the walker keeps until the alarm; None to follow the needle."""
    sensor, period_s, resolution_ppm = SENSORS[sensor_name]
    yard, leak = Yard.drawn(rng, is_weather_drawn=True), drawn_leak(rng, RATES_G_PER_S)
    from_deg = yard.weather.from_deg
    wind = yard.told_wind.model_copy(update={"from_deg": (from_deg + rng.uniform(-180.0, 180.0)) % 360.0})
    world = replace(yard, leaks=(leak,), told_wind=wind).world(rng)
    world = replace(world, bounds=OPEN_GROUND, reading_period_s=period_s, resolution_ppm=resolution_ppm).told(
        sensor=sensor.model_copy(update={"delay_s": rng.uniform(0.0, MAX_DELAY_S)}),
        source=SourceRanges(rate_g_per_s=(5.0, 1000.0)),
    )
    if is_guided:
        return replace(world, time_limit_s=GUIDED_TIME_LIMIT_S), None
    aim_m = leak.place_m - rng.uniform(*AIM_DOWNWIND_M) * np.array(unit_vector(from_deg))
    start_m = aim_m + START_DISTANCE_M * np.array(unit_vector(rng.uniform(0.0, 360.0)))
    world = replace(world, start_m=tuple(start_m.tolist()), time_limit_s=STRAIGHT_TIME_LIMIT_S)
    return world, bearing_deg(*(aim_m - start_m))


def _walk(carrier: Carrier, navigate: Navigator, walk_deg: float | None) -> Iterator[bool]:
    """Yield, for each reading, whether it is in alarm. From the first alarm on, the walker follows the needle."""
    heading_deg = walk_deg
    while True:
        alarm, needle_deg = navigate(carrier.step(heading_deg))
        walk_deg = walk_deg if alarm is Alarm.NONE else None
        heading_deg = needle_deg if walk_deg is None else walk_deg
        yield alarm is not Alarm.NONE


def _follow_escape(sensor_name: str, world: World, carrier: Carrier, alarms: Iterator[bool]) -> EscapeResult:
    """The escape lasts until both the true gas and the alarm have been clear for CLEAR_DURATION_S."""
    config, leak_m = world.config, world.leaks[0].place_m
    start_s = gas_s = alarm_s = carrier.time_s
    start_m = nearest_m = math.dist(carrier.position_m, leak_m)
    for is_in_alarm in alarms:
        nearest_m = min(nearest_m, math.dist(carrier.position_m, leak_m))
        alarm_s = carrier.time_s if is_in_alarm else alarm_s
        if config.to_percent_lel(carrier.exposure_1_s.mean_ppm) >= config.alarms.low_percent_lel:
            gas_s = carrier.time_s
        if carrier.time_s > min(max(gas_s, alarm_s) + CLEAR_DURATION_S, start_s + ESCAPE_TIME_LIMIT_S):
            break
    deadline_s = EXIT_TIME_LIMIT_S + config.sensor.rise_s + config.sensor.delay_s
    return EscapeResult(sensor_name, gas_s - start_s, deadline_s, start_m - nearest_m)


def _summarize(sensor_name: str, results: list[EscapeResult]) -> Row:
    return {
        "sensor": sensor_name,
        "escapes": len(results),
        "left_in_time": share_of(one.exit_s <= one.deadline_s for one in results),
        "no_nearer": share_of(one.approach_m <= MAX_APPROACH_M for one in results),
        "median_exit_s": median_of(one.exit_s for one in results),
        "longest_exit_s": max((one.exit_s for one in results), default=None),
    }
