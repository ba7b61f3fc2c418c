"""`located` and `no_source` are claimed only where the readings support them, live and in surveys alike."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from plumefinder import Blocked, Config, Finder, Reading
from plumefinder.estimators.plausibility import FixWatch
from plumefinder.estimators.plume.doubts import SPIKES
from plumefinder.estimators.plume.obstacles import BENT
from plumefinder.mission.result import Result
from surveys import LEAK_M, readings, transects, yard

CLEAN_AREA = {"east_m": (0, 12), "north_m": (40, 60)}
GPS = {"position_error_m": 1.5}


def create_parked_readings(ppm, jitter_m=0.0, seed=0):
    """One reading a second, 50 m downwind of the leak. The fix is `jitter_m` further north on a tenth of the rows."""
    rng = np.random.default_rng(seed)
    return [
        Reading(
            time_s=index,
            east_m=70.0,
            north_m=50.0 + jitter_m * (index % 100 < 10),
            ppm=value,
            wind_speed_mps=3.0,
            wind_from_deg=rng.normal(270.0, 4.0),
        )
        for index, value in enumerate(ppm)
    ]


def create_correlated_noise(count, seed=0):
    """Unit variance, with a correlation of 0.7 between neighbours."""
    noise = np.random.default_rng(seed).standard_normal(count)
    for index in range(1, count):
        noise[index] = 0.7 * noise[index - 1] + np.sqrt(0.51) * noise[index]
    return noise


@pytest.mark.parametrize(("carrier", "jitter_m"), [(GPS, 1.1), (GPS, 6.0), ({}, 1.1), ({}, 3.0)])
def test_a_parked_sensor_locates_nothing_however_its_fix_jitters(carrier, jitter_m):
    state = Finder(Config(carrier=carrier)).survey(create_parked_readings(create_plume_series(), jitter_m))

    assert state.status == "tracking"
    assert state.sources[0].holds(*LEAK_M) or not carrier


@pytest.mark.parametrize("estimator", ["plume", "anderson"])
def test_an_area_that_is_smaller_than_the_tolerance_does_not_locate_a_leak(estimator):
    """A uniform 6 m square has a σ of 2.4 m, which is under `located_within_m` before any reading."""
    area = {"east_m": (58, 64), "north_m": (47, 53)}
    parked = create_parked_readings(create_plume_series(120))
    live = Finder(Config(area=area, estimator=estimator, carrier=GPS))

    states = [*map(live.update, parked), Finder(live.config).survey(parked)]

    assert {state.status for state in states} <= {"searching", "tracking"}
    assert states[-1].status == "tracking" and states[-1].warnings


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("jitter_m", [0.0, 1.1])
def test_a_sensor_that_is_parked_inside_a_plume_sees_gas(seed, jitter_m):
    ppm = 2.0 + 3.6 * np.exp(0.6 * create_correlated_noise(600, seed))
    assert Finder(Config(carrier=GPS)).survey(create_parked_readings(ppm, jitter_m)).status == "tracking"


@pytest.mark.parametrize("seed", range(3))
def test_a_parked_sensors_offset_and_noise_are_not_gas(seed):
    ppm = 6.0 + create_correlated_noise(600, seed)
    assert Finder(Config(carrier=GPS)).survey(create_parked_readings(ppm)).status == "searching"


@pytest.mark.parametrize("jump_index", [20, 245], ids=["before the gas", "after the gas"])
def test_a_lasting_gps_jump_withholds_located_in_a_survey(jump_index):
    walk = readings(transects())
    jumped = [replace(one, north_m=one.north_m + 30.0 * (index >= jump_index)) for index, one in enumerate(walk)]

    assert Finder(yard(carrier=GPS)).survey(walk).status == "located"
    state = Finder(yard(carrier=GPS)).survey(jumped)
    assert (state.status, "has jumped" in " ".join(state.warnings)) == ("tracking", True)
    assert state.sources[0].holds(*LEAK_M)


@pytest.mark.parametrize(("period_s", "fix_period_s"), [(1.0, 1.0), (0.1, 1.0), (0.2, 0.2), (4.0, 4.0)])
def test_a_vehicle_that_is_faster_than_the_configured_carrier_makes_no_jump(period_s, fix_period_s):
    """From rest to 25 m/s at 1.5 m/s², with a 30 m jump north at 60 s."""
    watch, errors_m = FixWatch(1.2), {}
    for time_s in np.arange(0.0, 80.0, period_s):
        fix_s = round(time_s, 6) // fix_period_s * fix_period_s
        ramp_s = min(fix_s, 25.0 / 1.5)
        east_m = 0.75 * ramp_s**2 + 25.0 * (fix_s - ramp_s)
        errors_m[time_s] = watch.error_m(
            Reading(time_s=time_s, east_m=east_m, north_m=30.0 * (fix_s >= 60), ppm=2), 1.5
        )

    assert max(error_m for time_s, error_m in errors_m.items() if time_s < 59.0) == 1.5
    assert period_s > 1.0 or errors_m[time_s] == approx(30.0, abs=5.0)


def test_a_survey_questions_an_entered_wind_as_a_live_search_does():
    """The wind is from 270°. Entered as from 300°, give or take 5°, it would put the leak to one side."""
    walk = [
        replace(one, wind_speed_mps=None, wind_from_deg=None) for one in readings(transects(lanes_m=(34, 30, 26, 22)))
    ]
    config = yard(wind={"from_deg": 300.0, "from_within_deg": 5.0, "speed_mps": (2.5, 3.5)})

    (source, *_) = Finder(config).survey(walk).sources

    assert not source.located or source.holds(*LEAK_M)


def test_a_survey_of_exhaust_spikes_warns_of_them():
    rng = np.random.default_rng(0)
    ppm = rng.normal(2.0, 0.1, 800)
    ppm[40::100] = ppm[41::100] = 400.0
    walk = [
        Reading(time_s=index / 2, east_m=30.0 + index / 40, north_m=30.0 + 0.5 * abs(index % 200 - 100), ppm=value)
        for index, value in enumerate(ppm)
    ]

    state = Finder(yard(wind={"from_deg": 270.0})).survey(walk)

    assert (state.status, SPIKES in state.warnings) == ("tracking", True)


def test_a_wall_near_the_estimate_withholds_located_in_a_survey():
    walk, finder = readings(transects(lanes_m=(90, 60, 40, 30, 25))), Finder(yard())
    assert Finder(yard()).survey(walk).status == "located"

    finder.survey(walk[:-28])
    finder.apply(Blocked(heading_deg=270.0))
    state = finder.survey(walk[-28:])

    assert (state.status, BENT in state.warnings) == ("tracking", True)


@pytest.mark.parametrize("peak_ppm", [15_000.0, 4000.0, 100.0])
def test_nothing_is_ruled_out_beside_a_brief_peak(peak_ppm):
    walk, config = readings(transects(rate_g_per_s=0.0)), Config(area=CLEAN_AREA)
    assert Finder(config).survey(walk).status == "no_source"
    walk[10:12] = (replace(one, ppm=peak_ppm) for one in walk[10:12])
    live = Finder(config)

    states = [*[live.update(one) for one in walk][20:], Finder(config).survey(walk)]

    assert {(state.status == "no_source", state.ruled_out_g_per_s) for state in states} == {(False, None)}


@pytest.mark.parametrize(("source", "height_m"), [({}, 2.0), ({"height_m": (0.0, 3.5)}, 3.5)])
def test_a_ruled_out_rate_comes_with_its_height(source, height_m):
    walk, finder = readings(transects(rate_g_per_s=0.0)), Finder(Config(area=CLEAN_AREA, source=source))
    assert Finder().update(walk[0]).ruled_out_below_m is None

    result = Result("walk", finder, finder.survey(walk), walk)

    assert (result.state.status, result.as_json()["ruled_out_below_m"]) == ("no_source", height_m)
    assert f"in open air to {height_m:g} m high" in result.headline


def test_one_unit_in_gas_is_not_half_of_the_readings():
    finder, latest = Finder(), [Reading(time_s=0, east_m=0, north_m=0, ppm=ppm, unit=str(ppm)) for ppm in (12_000, 2)]
    for reading in latest:
        finder.hear(reading)

    assert "half" not in Result("", finder, finder.overview(), latest).headline


def create_plume_series(count=600):
    return 2.0 + 150.0 * np.exp(-0.5 * (2.0 * create_correlated_noise(count)) ** 2)


@pytest.mark.parametrize("rate_g_per_s", [(0.01, 0.1), (0.01, 0.5)])
def test_a_narrow_range_of_rates_does_not_locate_a_leak_from_one_position(rate_g_per_s):
    config = Config(carrier=GPS, source={"rate_g_per_s": rate_g_per_s})
    state = Finder(config).survey(create_parked_readings(create_plume_series(), 1.1))
    assert (state.sources[0].located, state.ruled_out_g_per_s) == (False, None)


@pytest.mark.parametrize("seed", range(2))
def test_one_stray_fix_does_not_turn_a_parked_sensor_into_a_survey(seed):
    parked = create_parked_readings(create_plume_series(), 0.3)
    parked[300] = replace(parked[300], north_m=75.0)

    state = Finder(Config(carrier=GPS), seed).survey(parked)

    assert (state.status, state.sources[0].holds(*LEAK_M)) == ("tracking", True)


def test_a_steady_excess_over_the_ambient_level_is_reported_as_raised():
    parked = create_parked_readings(2.0 + 3.6 * np.exp(0.1 * create_correlated_noise(600)))
    finder = Finder(Config(carrier=GPS))
    assert "The readings are raised" in Result("", finder, finder.survey(parked), parked).headline


@pytest.mark.parametrize(("jump_s", "dropout_s", "jump_m"), [(3.0, 0.0, 30.0), (30.0, 6.0, 30.0), (30.0, 20.0, 0.0)])
def test_a_jump_is_seen_early_in_a_walk_and_after_a_dropout(jump_s, dropout_s, jump_m):
    watch = FixWatch(1.2)
    for time_s in np.arange(0.0, 80.0, 0.5):
        if not jump_s - dropout_s < time_s < jump_s:
            error_m = watch.error_m(
                Reading(time_s=time_s, east_m=time_s, north_m=jump_m * (time_s >= jump_s), ppm=2), 1.5
            )
    assert error_m == approx(max(jump_m, 1.5))


def test_one_fix_that_jumps_back_does_not_end_a_lasting_jump():
    watch = FixWatch(1.2)
    for time_s in range(40):
        error_m = watch.error_m(Reading(time_s=time_s, east_m=time_s, north_m=30.0 * (10 < time_s != 20), ppm=2), 1.5)
    assert error_m == approx(30.0)


def test_a_row_whose_time_is_an_hour_ahead_is_no_gps_jump():
    walk = readings(transects())
    late = replace(walk.pop(30), time_s=3630.0)
    assert Finder(yard(carrier=GPS)).survey([*walk, late]).status == "located"
