from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from plumefinder import (
    Alarm,
    Blocked,
    Finder,
    InputError,
    Reading,
    SetArea,
    SetGas,
    SetKeepOut,
    SetWind,
    Source,
    Status,
    Zero,
)
from plumefinder.model.frame import unit_vector
from surveys import LEAK_M, readings, transects, yard


def at(time_s, ppm=2.0, east_m=90.0, north_m=10.0, **more):
    return Reading(time_s=time_s, east_m=east_m, north_m=north_m, height_m=1.2, ppm=ppm, **more)


def test_the_first_reading_gives_a_needle_with_no_config():
    finder = Finder()
    state = finder.update(at(0.0))
    assert (state.status, state.alarm, state.ruled_out_g_per_s, state.ppm) == ("searching", "none", None, 2.0)
    assert 0 <= state.heading_deg < 360
    assert finder.area.centre_m == (90.0, 10.0)


@pytest.mark.parametrize("estimator", ["plume", "anderson"])
def test_the_same_seed_gives_the_same_states(estimator):
    def states(seed):
        finder = Finder(yard(estimator=estimator), seed=seed)
        return [finder.update(reading) for reading in readings(transects()[:70])]

    assert states(1) == states(1) != states(2)


def test_one_units_readings_may_come_long_after_anothers():
    finder, walk = Finder(yard()), readings(transects())
    for name, part in (("b", walk[130:]), ("a", walk[:130])):
        for reading in part:
            state = finder.update(replace(reading, unit=name))
    assert state.sources[0].distance_m(*LEAK_M) < 5.0


def test_time_running_backwards_for_one_sensor_is_refused():
    finder = Finder()
    finder.update(at(5.0))
    with pytest.raises(InputError, match="time order"):
        finder.update(at(4.0))


@pytest.mark.parametrize(
    "bad", [{"ppm": float("nan")}, {"ppm": None}, {"east_m": float("inf")}, {"wind_speed_mps": -1}]
)
def test_an_impossible_reading_is_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        at(0.0, **bad)


def test_hits_alone_are_refused_by_an_estimator_that_needs_ppm():
    with pytest.raises(InputError, match="needs ppm"):
        Finder().update(at(0.0, None, hit=True))


@pytest.mark.parametrize(
    ("gas", "ppm", "alarm"),
    [("methane", 4999, "none"), ("methane", 5000, "low"), ("methane", 10_000, "high"), ("propane", 2100, "low")],
)
def test_alarms_are_at_10_and_20_percent_of_the_lel(gas, ppm, alarm):
    assert Finder(yard(gas=gas)).update(at(0.0, ppm)).alarm == alarm


def test_a_lagging_sensor_alarms_early_and_leads_out_across_the_wind():
    finder = Finder(yard(sensor={"rise_s": 8.0}, wind={"from_deg": 270}))
    finder.update(at(0.0, north_m=48.0))
    state = finder.update(at(2.0, 1500.0, north_m=50.0))
    assert (state.alarm, state.heading_deg) == (Alarm.LOW, 180.0)


def test_a_zero_removes_an_offset_but_not_gas():
    finder = Finder()
    finder.update(at(0.0, 42.0))
    finder.apply(Zero())
    assert finder.update(at(10.0, 3000.0)).ppm == approx(2960.0)
    with pytest.raises(InputError, match="fresh air"):
        finder.apply(Zero())


def test_a_zero_in_clean_air_does_not_look_like_gas():
    finder, noise = Finder(), np.random.default_rng(0).normal(-30.0, 1.0, 300)
    for step, ppm in enumerate(noise):
        state = finder.update(at(step, ppm, east_m=50.0 + step / 4))
        if step == 150:
            finder.apply(Zero())
    assert (state.status, state.ppm) == (Status.SEARCHING, approx(2.0, abs=4.0))


def test_corrected_wind_area_and_gas_apply_to_past_readings():
    wrong = yard(gas="hydrogen", wind={"from_deg": 90}, area={"east_m": (50, 150), "north_m": (0, 100)})
    finder = Finder(wrong)
    finder.survey([replace(r, wind_speed_mps=None, wind_from_deg=None) for r in readings(transects())])
    finder.apply(SetWind(from_deg=270, speed_mps=(2.5, 3.5)))
    finder.apply(SetArea(east_m=(0, 100), north_m=(0, 100)))
    finder.apply(SetGas(gas="methane"))
    state = finder.update(at(999.0))
    assert state.status is Status.LOCATED
    assert state.sources[0].distance_m(*LEAK_M) < 5.0
    assert 2.5 < state.sources[0].rate_g_per_s < 10


def walk(finder, steps, start_m=(90.0, 10.0)):
    track_m = [np.array(start_m)]
    for step in range(steps):
        heading_deg = finder.update(at(step / 2, 2.0, *track_m[-1])).heading_deg
        track_m.append(track_m[-1] + 0.6 * np.array(unit_vector(heading_deg)))
    return np.array(track_m)


def test_the_needle_keeps_inside_the_area_and_out_of_a_zone():
    def is_in_zone(track_m):
        return ((track_m[:, 0] > 60) & (track_m[:, 1] > 25) & (track_m[:, 1] < 45)).any()

    config = yard(wind={"from_deg": 270}, sensor={"noise_ppm": 1})
    assert is_in_zone(walk(Finder(config), 300))
    finder = Finder(config)
    finder.apply(SetKeepOut(zones=[{"corners_m": [(60, 25), (110, 25), (110, 45), (60, 45)]}]))
    track_m = walk(finder, 300)
    assert not is_in_zone(track_m)
    assert -1 < track_m.min() < track_m.max() < 101


def test_blocked_turns_the_needle_away():
    finder = Finder(yard(wind={"from_deg": 270}))
    first_deg = finder.update(at(0.0)).heading_deg
    finder.apply(Blocked())
    assert abs((finder.update(at(0.2)).heading_deg - first_deg + 180) % 360 - 180) > 55


def test_the_ellipse_of_a_known_covariance():
    source = Source(0.0, 0.0, 0.0, ((2.5, 1.5), (1.5, 2.5)), None, None, located=False)  # σ of 2 and 1.
    ellipse = source.ellipse
    assert (ellipse.semi_major_m, ellipse.semi_minor_m, ellipse.major_axis_deg) == approx((4.895, 2.448, 45), abs=1e-3)
    assert source.holds(3.4, 3.4)
    assert not source.holds(3.5, 3.5)
    assert not source.holds(1.8, -1.8)
