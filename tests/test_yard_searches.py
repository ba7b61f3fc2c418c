"""Whole searches outdoors. The bounds are loose enough for any seed; `bench yard` measures the rates."""

from dataclasses import replace
from statistics import median

import numpy as np
from pytest import approx

from plumefinder import Finder, SetArea, SetWind, Status
from plumefinder.bench.outdoor_trial import run_trial
from plumefinder.emulator.scenarios import SCENARIOS
from plumefinder.emulator.trial import search
from plumefinder.estimators.plume.cells import merged
from plumefinder.estimators.protocol import Errand
from plumefinder.model.frame import unit_vector
from surveys import readings, transects, yard


def steps_until(scenario, seed, is_done, limit_s=900.0):
    rng = np.random.default_rng(seed)
    world = SCENARIOS[scenario](rng)
    finder, steps = Finder(world.config, seed), []
    for step in search(world, finder, rng):
        steps.append(step)
        if is_done(step.state) or step.reading.time_s > limit_s:
            break
    return world, finder, steps


def is_located(state):
    return state.status is Status.LOCATED


def locate_main_break():
    """Return the first search that locates its leak, for tests of what follows. The MPS locates only about 6 in 10."""
    searches = (steps_until("main_break", seed, is_located) for seed in (2, 5, 14, 15))
    return next((world, finder, steps) for world, finder, steps in searches if is_located(steps[-1].state))


def test_a_swinging_plume_is_followed_to_its_leak():
    trials = [run_trial("yard", seed) for seed in range(5)]
    assert all(trial.is_located for trial in trials)
    assert median(trial.time_s for trial in trials) < 240.0
    assert sum(trial.is_wrong for trial in trials) <= 1
    assert median(trial.steady_s for trial in trials) > 2.0


def test_two_leaks_are_located_one_after_the_other():
    assert any(run_trial("two_leaks", seed).all_found_s for seed in (3, 6))


def test_a_second_leak_stays_listed_while_the_needle_watches_the_first():
    _, finder, _ = steps_until("two_leaks", 3, lambda state: len(state.sources) == 2)
    estimator = finder._search.estimator
    estimator._rota.refine(estimator._leaks[0])
    estimator._belief = None
    assert finder.belief.errand is Errand.REFINE
    assert len(finder.belief.found) == 2


def test_a_second_leak_is_not_located_on_the_word_of_merged_readings():
    """Hours in one plume leave whiffs in the archive that a leak which is not there would fit."""
    _, finder, _ = steps_until("two_leaks", 3, lambda state: sum(source.located for source in state.sources) == 2)
    estimator = finder._search.estimator
    sure, history = estimator._leaks.pop().fit, estimator._history
    history.archive = merged(history.review()[:, :20], 10, history.place_m)
    estimator._judge(sure)
    assert len(estimator._leaks) == 1
    assert estimator._for_the_hunt(history.archive).size == 0
    estimator._judge(sure)  # As if it were as sure without them.
    assert len(estimator._leaks) == 2


def test_a_stopped_leak_keeps_its_flammable_zone():
    _, finder, steps = locate_main_break()
    estimator = finder._search.estimator
    estimator._leaks[0].is_stopped, estimator._belief = True, None
    state = finder.update(replace(steps[-1].reading, time_s=steps[-1].reading.time_s + 0.01))
    assert (state.sources[0].stopped, len(state.flammable_zones_m)) == (True, 1)


def test_a_drone_overhead_does_not_shrink_the_zone_on_the_ground():
    _, finder, steps = locate_main_break()
    last = steps[-1].reading
    for step in range(1, 40):
        above = replace(last, time_s=last.time_s + 2 * step, east_m=step, north_m=0.0, height_m=12.0, ppm=0.0)
        state = finder.update(replace(above, unit="drone"))
    before_m, after_m = (np.ptp(one.flammable_zones_m[0], axis=0).max() for one in (steps[-1].state, state))
    assert after_m > 0.7 * before_m


def test_a_walker_with_nowhere_safe_to_stand_is_led_away():
    _, finder, steps = locate_main_break()
    source, zone_m = steps[-1].state.sources[0], np.array(steps[-1].state.flammable_zones_m[0])
    east_m, north_m = zone_m.mean(axis=0)
    finder.apply(SetArea(east_m=(east_m - 1.0, east_m + 1.0), north_m=(north_m - 1.0, north_m + 1.0)))
    state = finder.update(replace(steps[-1].reading, time_s=999.0, east_m=east_m, north_m=north_m, ppm=0.0))
    assert "Nowhere in the area" in state.cautions[0]
    assert np.dot(unit_vector(state.heading_deg), (east_m - source.east_m, north_m - source.north_m)) > 0.0


def test_a_leak_that_grows_or_stops_is_noticed():
    for scenario in ("leak_grows", "leak_stops"):
        assert any(run_trial(scenario, seed).followed_s for seed in (0, 4, 7))


def test_one_steady_leak_stays_one_and_outlasts_a_new_wind():
    world, finder, steps = steps_until("yard", 0, lambda _: False, limit_s=500.0)
    finder.apply(SetWind(from_deg=(world.config.wind.from_deg + 40.0) % 360.0))
    state = finder.update(replace(steps[-1].reading, time_s=501.0))
    (source,) = (source for source in state.sources if source.located)
    assert source.distance_m(*world.leaks[0].place_m) < 8.0
    assert not any(source.stopped for step in steps for source in step.state.sources)


def test_an_empty_yard_is_ruled_out_to_a_few_grams_a_second():
    trial = run_trial("no_leak", 3)
    assert (trial.is_located, trial.state.status) == (False, Status.NO_SOURCE)
    assert 0.1 < trial.ruled_out_g_per_s <= 2.0


def test_a_leak_outside_the_area_gets_a_larger_one():
    world, _, steps = steps_until("outside", 0, lambda state: state.larger_area or is_located(state))
    state, (east_m, north_m) = steps[-1].state, world.leaks[0].place_m
    assert (state.status, "outside" in state.warnings[-1]) == (Status.TRACKING, True)
    assert state.larger_area.east_m[0] < east_m < state.larger_area.east_m[1]
    assert state.larger_area.north_m[0] < north_m < state.larger_area.north_m[1]


def test_wind_told_backwards_is_worked_out_from_the_gas():
    trials = [run_trial("wind_backwards", seed) for seed in range(3)]
    located = [trial for trial in trials if trial.is_located]
    assert located
    assert all(trial.scores[0].error_m < 12.0 and "not as told" in trial.state.cautions[0] for trial in located)


def test_spikes_with_no_leak_are_named():
    _, _, steps = steps_until("spikes_no_leak", 0, lambda state: "spikes" in "".join(state.warnings), limit_s=700.0)
    assert "exhaust or breath" in steps[-1].state.warnings[0]


def test_a_team_spreads_out_and_stays_honest():
    trials = [run_trial("three_walkers", seed, keeps_track=True) for seed in range(3)]
    assert all(trial.is_located for trial in trials)
    assert sum(trial.is_wrong for trial in trials) <= 1
    places_m = np.array([[step.true_place_m for step in trial.track[477:480]] for trial in trials])  # After 40 s.
    assert np.median(np.hypot(*np.ptp(places_m, axis=1).T)) > 10.0


def test_units_that_walk_together_are_no_surer_than_one():
    world, _, steps = steps_until("yard", 1, lambda _: False, limit_s=100.0)
    three = Finder(world.config, 1)
    for step in steps:
        for name in "abc":
            three.hear(replace(step.reading, unit=name))
    assert three.overview().sources[0].sigma_m > 0.6 * steps[-1].state.sources[0].sigma_m


def test_a_drone_with_a_band_climbs_to_a_leak_on_a_roof():
    trial = run_trial("drone_roof", 0, keeps_track=True)
    assert trial.is_located
    assert all(3.0 <= step.state.height_m <= 15.0 for step in trial.track)
    assert trial.state.sources[0].height_m == approx(trial.leaks[0].height_m, abs=2.5)


def test_a_slow_sensor_is_flown_slowly():
    assert steps_until("drone_break", 0, lambda _: True)[2][0].state.speed_mps == approx(10.0 / 8.0)


def test_a_poor_fix_is_named_and_nothing_is_located():
    _, _, steps = steps_until("poor_gps", 0, is_located, limit_s=200.0)
    assert not is_located(steps[-1].state)
    assert "Positions may be" in steps[-1].state.warnings[-1]


def test_a_large_leaks_flammable_zone_lies_downwind_and_follows_a_new_wind():
    world, finder, steps = locate_main_break()
    (zone_m,) = steps[-1].state.flammable_zones_m
    downwind_m = (np.array(zone_m) - world.leaks[0].place_m) @ unit_vector(world.air.weather.from_deg + 180.0)
    # 106 ppm at 30 m for 10 g/s at 2.5 m/s puts 5,000 ppm at 16 m for 181 g/s at 1.8 m/s, and further in a whiff.
    assert 11.0 < downwind_m.max() < 60.0
    assert downwind_m.min() > -15.0
    finder.apply(SetWind(from_deg=(world.air.weather.from_deg + 180.0) % 360.0, speed_mps=world.config.wind.speed_mps))
    (zone_m,) = finder.update(replace(steps[-1].reading, time_s=999.0, ppm=0.0)).flammable_zones_m
    assert (np.mean(zone_m, axis=0) - world.leaks[0].place_m) @ unit_vector(world.air.weather.from_deg) > 2.0


def test_a_heavy_gas_has_no_zone_and_is_given_a_berth():
    _, _, steps = steps_until("propane_break", 0, is_located, limit_s=200.0)
    first = next(index for index, step in enumerate(steps) if step.state.ppm > 420.0)  # 2 %LEL
    mark = steps[first].reading
    assert not any(step.state.flammable_zones_m for step in steps)
    assert "pools" in steps[-1].state.cautions[0]
    for step in steps[first:]:
        source, here, heading_deg = step.state.sources[0], step.reading, step.state.heading_deg
        if step.state.alarm == "none" and heading_deg is not None:
            ahead_m = np.array([here.east_m, here.north_m]) + 0.3 * np.array(unit_vector(heading_deg))
            nearest_m = min(source.distance_m(mark.east_m, mark.north_m), source.distance_m(here.east_m, here.north_m))
            assert source.distance_m(*ahead_m) > nearest_m - 0.05


def test_a_survey_locates_two_leaks_whose_plumes_are_apart():
    """The same walk past the same leak again, 40 m further south."""
    north = [row for row in transects(lanes_m=(60, 40, 30, 25, 15)) if 32.0 < row["north_m"] < 68.0]
    south = [row | {"north_m": row["north_m"] - 40.0, "time_s": row["time_s"] + 600.0} for row in north]
    state = Finder(yard(area={"east_m": (0, 100), "north_m": (-20, 80)})).survey(readings(north + south))
    places_m = sorted((source.north_m, source.east_m) for source in state.sources if source.located)
    assert np.array(places_m) == approx(np.array([(10.0, 20.0), (50.0, 20.0)]), abs=5.0)
