"""The benchmark's scoring, with a finder that says what the test tells it to."""

import numpy as np
import pytest
from pytest import approx

from plumefinder.bench import outdoor_trial
from plumefinder.bench.outdoor_trial import run_trial, steady_s
from plumefinder.bench.outdoors import tables_of
from plumefinder.bench.whiffs import intermittency
from plumefinder.emulator.scenarios import SCENARIOS
from plumefinder.model.state import Alarm, Source, State, Status


def leaks_of(scenario):
    return SCENARIOS[scenario](np.random.default_rng(0)).leaks


def found(leak, off_m=1.0, ratio=1.0, stopped=False):
    """Its ellipse is a circle of 4.9 m."""
    rate = ratio * leak.rate_g_per_s
    return Source(leak.east_m + off_m, leak.north_m, 0.5, ((4.0, 0.0), (0.0, 4.0)), rate, None, True, stopped)


def saying(*sources, ruled_out=None, warnings=()):
    status = Status.LOCATED if sources else Status.NO_SOURCE if ruled_out else Status.SEARCHING
    return State(status, ruled_out, Alarm.NONE, None, 0.0, 1.2, 0.0, sources, warnings)


@pytest.fixture
def scripted(monkeypatch):
    def run(scenario, states_from_s, *motion, **options):
        class Finder:
            def __init__(self, config, seed):
                pass

            def update(self, reading):
                said = [state for from_s, state in states_from_s.items() if from_s <= reading.time_s]
                return said[-1] if said else saying()

        monkeypatch.setattr(outdoor_trial, "Finder", Finder)
        return run_trial(scenario, 0, *motion, **options)

    return run


def test_a_row_counts_right_wrong_and_unlocated_trials(scripted):
    (leak,) = leaks_of("yard")
    trials = [
        scripted("yard", {10: saying(found(leak, 3.0)), 60: saying(found(leak, 0.5))}, goes_on=True),
        scripted("yard", {5: saying(warnings=("Calm",)), 20: saying(found(leak, 7.0, ratio=3.0))}),
        scripted("yard", {5: saying(ruled_out=1.0)}),
        scripted("yard", {5: saying(ruled_out=50.0)}),
    ]
    tables = tables_of({"yard": trials})
    expected = {"located": 0.5, "median_s": 310, "median_error_m": 5, "coverage": 0.5, "rate_within_2x": 0.5}
    expected |= {"located_wrongly": 0.25, "warned": 0.25}
    assert {name: tables["searches"][0][name] for name in expected} == approx(expected)
    assert tables["a minute later"][0]["median_error_m"] == approx(0.5)
    assert [trial.is_false_all_clear for trial in trials] == [False, False, True, False]
    assert tables_of({"yard": trials[:3]})["safety"][0]["false_all_clears"] == approx(1 / 3)


def test_with_no_leak_the_search_goes_on_until_two_grams_are_ruled_out(scripted):
    thorough = scripted("no_leak", {5: saying(ruled_out=6.0), 30: saying(ruled_out=1.9)})
    fooled = scripted("no_leak", {5: saying(found(leaks_of("yard")[0]))})
    (row,) = tables_of({"no_leak": [thorough, fooled]})["no leak"]
    assert (thorough.time_s, fooled.is_wrong, row["located"], row["ruled_out_2_g_per_s"]) == (30, True, 0.5, 0.5)


def test_two_leaks_must_each_have_a_source_near_them(scripted):
    first, second = leaks_of("two_leaks")
    one = found(first)
    trial = scripted("two_leaks", {5: saying(one), 10: saying(one, one), 15: saying(one, found(second, 7.0))})
    assert (trial.time_s, trial.all_found_s) == (10, 15)


@pytest.mark.parametrize(("scenario", "shown"), [("leak_grows", {"ratio": 2.1}), ("leak_stops", {"stopped": True})])
def test_a_change_is_timed_from_20_s_after_the_leak_is_located(scripted, scenario, shown):
    (leak,) = leaks_of(scenario)
    assert scripted(scenario, {10: saying(found(leak)), 42: saying(found(leak, **shown))}).followed_s == 12


def test_the_best_lane_is_the_one_to_beat(scripted):
    located = saying(found(leaks_of("yard")[0]))
    trials = {"yard": [scripted("yard", {5: located})]}
    for motion, time_s in (("random", 30), ("lawnmower_10", 20), ("lawnmower_20", 15)):
        trials[motion] = [scripted("yard", {time_s: located}, motion, keeps_track=True)]
    ratios = {row["row"]: row["guided_times_sooner"] for row in tables_of(trials)["baselines"]}
    assert ratios == {"random": 6, "lawnmower_20": 3}
    places_m = [step.true_place_m for step in trials["random"][0].track]
    assert np.hypot(*np.diff(places_m, axis=0).T).sum() == approx(1.2 * 30, abs=1)


def test_steadiness_is_the_median_time_between_turns():
    headings_deg = [355, 5, 20, None, 90, 100, 110, 115, 119, 118, 125, 125]  # Turns at 4 s and 10 s.
    assert steady_s(list(enumerate(headings_deg))) == 4


def test_intermittency_of_a_square_wave():
    figures = intermittency(np.tile([8.0] * 10 + [0.0] * 30, 20), period_s=0.1)
    assert [figures[name] for name in ("in_gas", "whiff_s", "blank_s", "peak_over_mean")] == approx([0.25, 1, 3, 4])


def test_endurance_times_each_eighth_of_a_walk(command):
    result = command.json("bench", "endurance", "--hours", 0.01)
    assert len(result["parts"]) == 8
    assert result["cost"][0]["peak_mb"] > 20


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (("bench", "yard", "--rows", "yard", "wal"), "Did you mean 'wall'"),
        (("emulate", "yard", "--scenario", "mainbreak"), "Did you mean 'main_break'"),
        (("bench", "whiffs", "absent"), "no truth.csv"),
        (("emulate", "lab", "--scenario", "wall"), "with yard"),
    ],
)
def test_an_unknown_name_is_refused(command, arguments, remedy):
    assert remedy in command.refusal(*arguments)
