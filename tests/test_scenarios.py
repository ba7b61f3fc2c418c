import math
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from pytest import approx

from plumefinder.emulator.carrier import Carrier, Exposure
from plumefinder.emulator.emulation import run_emulation
from plumefinder.emulator.fittings import fitted
from plumefinder.emulator.motions import MOTIONS
from plumefinder.emulator.movie import load_movie, movie_world
from plumefinder.emulator.open_air import OpenAir, Weather
from plumefinder.emulator.scenarios import SCENARIOS
from plumefinder.emulator.walls import Wall
from plumefinder.emulator.world import Leak, excess_ppm
from plumefinder.model.config import Config, Wind

LEAK = Leak(0.0, 0.0, 0.5, 10.0)
STEADY = Weather(2.5, 270.0, meander_share=0.0, eddy_share=0.0)


def steady_air(leaks=(LEAK,), weather=STEADY, walls=(), gas="methane"):
    return OpenAir(leaks, weather, Config(gas=gas), np.random.default_rng(0), walls)


def after(air, seconds):
    for _ in range(4 * seconds):
        air.advance(0.25)
    return air


def world_of(name, seed=0):
    return SCENARIOS[name](np.random.default_rng(seed))


def standing(world, seconds, downwind_m=10.0):
    """The readings of someone who stands downwind of the leak."""
    if world.leaks:
        downwind = np.array(world.air.weather.mean_mps(0.0)) / world.air.weather.speed_mps
        world = replace(world, start_m=world.leaks[0].place_m + downwind_m * downwind)
    carrier = Carrier(world, np.random.default_rng(0))
    return [carrier.step(None) for _ in range(round(seconds / world.reading_period_s))]


def ppm_of(readings):
    return np.array([reading.ppm for reading in readings])


@pytest.mark.parametrize(("gas", "ppm_per_g_m3"), [("methane", 1500), ("propane", 545.5)])
def test_in_steady_wind_the_puffs_add_up_to_a_gaussian_plume(gas, ppm_per_g_m3):
    # By hand at 20 m, where σ is 1 m: 10 / (2π × 2.5) × (exp(-0.7² / 2) + exp(-1.7² / 2)) = 0.648 g/m³.
    assert excess_ppm(steady_air(gas=gas), 20.0, 0.0, 1.2) == approx(0.648 * ppm_per_g_m3, rel=0.02)


def test_each_leak_has_a_plume_of_its_own():
    air = steady_air([LEAK, Leak(0.0, 40.0, 0.5, 5.0)])
    assert excess_ppm(air, 20.0, 40.0, 1.2) == approx(excess_ppm(air, 20.0, 0.0, 1.2) / 2, rel=0.01)


def test_a_change_of_rate_travels_with_the_wind():
    air = steady_air([replace(LEAK, changes=((10.0, 40.0), (30.0, 0.0)))])
    ppm = [excess_ppm(after(air, seconds), 20.0, 0.0, 1.2) for seconds in (16, 4, 20)]  # The 20 m take 8 s.
    assert ppm == approx([972, 4 * 972, 0], rel=0.02, abs=0.1)


def test_the_plume_follows_a_shifting_wind():
    air = after(steady_air(weather=replace(STEADY, shift_deg=90.0, shift_at_s=10.0)), 60)
    assert air.wind_mps == approx((0.0, -2.5), abs=1e-6)
    assert excess_ppm(air, 0.0, -20.0, 1.2) == approx(972, rel=0.02)


def test_a_plume_follows_the_streamline_round_a_wall():
    air = steady_air([replace(LEAK, east_m=-40.0, north_m=5.0)], walls=[Wall((0.0, -15.0), (0.0, 15.0))])
    north_m = np.linspace(-30.0, 30.0, 601)
    # The stream function is Im √(z² + 15²): 4.69 at the leak, and again at 15.7 m north of the wall's middle.
    assert north_m[air.excess_map_ppm(np.array([0.01]), north_m, 1.2).argmax()] == approx(15.7, abs=1.5)
    assert excess_ppm(air, 0.5, 8.0, 1.2) < 0.1 * excess_ppm(air, -0.5, 12.0, 1.2)


def test_a_wall_stops_the_walker_who_says_so():
    world = replace(world_of("no_leak"), start_m=(50.0, 50.0), walls=(Wall((55.0, 40.0), (55.0, 60.0)),))
    carrier, events = Carrier(world, np.random.default_rng(0)), []
    for _ in range(40):
        carrier.step(90.0)
        events.append(carrier.take_blocked())
    assert 54.8 < carrier.position_m[0] <= 55.0
    assert [event.heading_deg for event in events if event] == [90.0] * 3  # At 4.2 s, and every 2 s until 10 s.


def test_a_movies_box_is_solid(shared):
    rng = np.random.default_rng(0)
    world = movie_world(load_movie(shared / "reference/gaden_bench_box.npz"), rng)
    carrier = Carrier(replace(world, start_m=(2.5, 1.15)), rng)
    for _ in range(30):
        carrier.step(270.0)
    assert carrier.position_m[0] == approx(2.2, abs=0.02)


def test_exposure_is_the_highest_average_over_its_window():
    slow, fast = Exposure(8.0, 0.25), Exposure(1.0, 0.25)
    for ppm in [0.0] * 50 + [800.0] * 8 + [0.0] * 50:
        slow.add(ppm)
        fast.add(ppm)
    assert (slow.peak_ppm, fast.peak_ppm) == (200.0, 800.0)


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_scenario_is_repeatable(name):
    first, second = (standing(world_of(name), 4) for _ in range(2))
    assert first == second


def test_the_main_break_is_read_by_a_coarse_slow_sensor():
    world = world_of("main_break")
    readings = standing(world, 400, downwind_m=20.0)
    ppm = ppm_of(readings)
    assert [reading.time_s for reading in readings[:3]] == [2.0, 4.0, 6.0]
    assert world.air_step_s <= 0.25
    assert not (ppm % 50).any()
    assert (ppm.min(), ppm[ppm > 0].min()) == (0, 500)


@pytest.mark.parametrize("seed", range(10))
def test_leaks_are_where_their_scenarios_say(seed):
    assert math.dist(*(leak.place_m for leak in world_of("two_leaks", seed).leaks)) >= 30
    (outside,) = world_of("outside", seed).leaks
    assert 50 < np.abs(np.subtract(outside.place_m, 50)).max() <= 90
    assert math.dist(world_of("from_upwind", seed).start_m, world_of("yard", seed).start_m) == approx(141.4, abs=0.1)


def test_the_main_break_reaches_the_unit_through_the_catalogue_mps():
    world = world_of("main_break")
    start_m = world.leaks[0].place_m + 4.0 * np.array(world.air.weather.mean_mps(0.0))
    readings = run_emulation(
        fitted(replace(world, start_m=start_m, time_limit_s=40.0)), np.random.default_rng(0), 0
    ).readings
    assert np.diff([reading.time_s for reading in readings]).mean() == approx(2.0, abs=0.1)
    assert ppm_of(readings).max() >= 500


def test_calm_air_drifts():
    air = world_of("calm").air
    winds_mps = np.array([after(air, 2).wind_mps for _ in range(300)])
    assert np.hypot(*winds_mps.mean(axis=0)) < 0.45
    assert winds_mps.std(axis=0) == approx([0.33, 0.33], rel=0.35)


def test_spoiled_sensors_read_as_their_names_say():
    assert len(set(ppm_of(standing(world_of("stuck"), 60)))) == 1
    stuck_ppm = ppm_of(standing(world_of("stuck_in_gas"), 120))
    assert stuck_ppm[-100:].min() == stuck_ppm.max() > 50
    assert ppm_of(standing(world_of("saturated"), 120)).max() == 100
    assert 0.02 < (ppm_of(standing(world_of("spikes_no_leak"), 600)) > 60).mean() < 0.12
    assert ppm_of(standing(world_of("drift_no_leak"), 400))[-40:].mean() > 19


@pytest.mark.parametrize(("name", "jumps"), [("gps_jump", 2), ("gps_jump_lasting", 1), ("yard", 0)])
def test_the_fix_jumps_by_30_m(name, jumps):
    moves_m = np.hypot(*np.diff([(r.east_m, r.north_m) for r in standing(world_of(name), 110)], axis=0).T)
    assert moves_m[moves_m > 2] == approx([30] * jumps, abs=1)


def test_poor_gps_is_as_poor_whether_told_or_not():
    told, untold = world_of("poor_gps_told"), world_of("poor_gps")
    assert (told.config.carrier.position_error_m, untold.config.carrier.position_error_m) == (10, 1.5)
    assert standing(told, 2) == standing(untold, 2)


def test_a_wayward_walker_ignores_the_needle_a_third_of_the_time():
    spoiler = world_of("wayward").spoiler
    assert np.mean([spoiler.walked_deg(time_s, 0.0) != 0.0 for time_s in range(5000)]) == approx(1 / 3, abs=0.06)


def test_the_lawnmower_works_upwind_across_the_told_wind_and_back():
    world = replace(world_of("no_leak"), start_m=(100.0, 0.0)).told(wind=Wind(from_deg=270.0))
    ends_m = np.array(list(islice(MOTIONS["lawnmower_30"](world, np.random.default_rng(0)), 10)))
    assert ends_m[:, 0] == approx([85, 85, 55, 55, 25, 25, 55, 55, 85, 85])
    assert ends_m[:, 1] == approx([0, 100, 100, 0, 0, 100, 100, 0, 0, 100])
