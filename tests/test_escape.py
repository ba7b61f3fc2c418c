"""Escapes from an alarm, in the textbook plume of `surveys`: a west wind, and a leak at 20 m east, 50 m north."""

import math
from collections import deque
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pytest

import surveys
from plumefinder import Finder, GasExcluded, Reading, SetKeepOut
from plumefinder.bench.escapes import run_escape
from plumefinder.guidance.alarm_zones import MAX_ZONE_COUNT, AlarmZones
from plumefinder.guidance.escape import EscapePlanner
from plumefinder.guidance.gas_track import GasTrack
from plumefinder.guidance.ground import Ground
from plumefinder.model.config import Sensor
from plumefinder.model.frame import unit_vector

STEP_S, SPEED_MPS, LOW_ALARM_PPM = 0.5, 1.2, 5000.0
RATE_G_PER_S = 150.0  # Above the low alarm level to about 25 m downwind.


class Step(NamedTuple):
    position_m: np.ndarray
    true_ppm: float
    alarm: str
    heading_deg: float | None


def walk_from_alarm(finder, start_m, heading_deg, duration_s):
    """Walk straight until the alarm, then follow the needle. Return the steps from the alarm on."""
    sensor, position_m, steps, raw_ppm = finder.config.sensor, np.array(start_m), [], 2.0
    inlet_ppm = deque([2.0] * (round(sensor.delay_s / STEP_S) + 1), round(sensor.delay_s / STEP_S) + 1)
    for index in range(2000):
        position_m = position_m + (heading_deg is not None) * SPEED_MPS * STEP_S * np.array(
            unit_vector(heading_deg or 0)
        )
        inlet_ppm.append(true_ppm := 2.0 + surveys.plume_ppm(*position_m, rate_g_per_s=RATE_G_PER_S))
        raw_ppm += (inlet_ppm[0] - raw_ppm) * (-math.expm1(-STEP_S / sensor.rise_s) if sensor.rise_s else 1.0)
        state = finder.update(Reading(time_s=index * STEP_S, east_m=position_m[0], north_m=position_m[1], ppm=raw_ppm))
        if steps or state.alarm != "none":
            heading_deg = state.heading_deg
            steps.append(Step(position_m, true_ppm, state.alarm, heading_deg))
        if len(steps) * STEP_S >= duration_s:
            return steps
    raise AssertionError("no alarm within 1,000 s")


def cut_at_end_of_escape(steps):
    """An escape ends once both the true gas and the alarm have been clear for 5 s."""
    is_clear = [step.alarm == "none" and step.true_ppm < LOW_ALARM_PPM for step in steps]
    count = round(5.0 / STEP_S)
    return steps[: next((end for end in range(count, len(steps)) if all(is_clear[end - count : end])), None)]


def compute_exit_time_s(steps):
    return max((STEP_S * index for index, step in enumerate(steps) if step.true_ppm >= LOW_ALARM_PPM), default=0.0)


def compute_approach_m(steps):
    distances_m = [math.dist(step.position_m, surveys.LEAK_M) for step in steps]
    return distances_m[0] - min(distances_m)


@pytest.mark.parametrize(
    "wind", [{}, {"from_deg": 270.0}, {"from_deg": 350.0}, {"from_deg": 190.0}, {"from_deg": 90.0}]
)
@pytest.mark.parametrize(("rise_s", "delay_s"), [(0.0, 0.0), (0.0, 3.0), (8.0, 0.0), (2.0, 10.0)])
@pytest.mark.parametrize(
    ("start_m", "heading_deg"), [((30.0, 30.0), 0.0), ((85.0, 50.0), 270.0)], ids=["across", "upwind"]
)
def test_an_escape_is_prompt_steady_and_away_from_the_leak(wind, rise_s, delay_s, start_m, heading_deg):
    finder = Finder(surveys.yard(wind=wind, sensor={"rise_s": rise_s, "delay_s": delay_s}))

    steps = cut_at_end_of_escape(walk_from_alarm(finder, start_m, heading_deg, 20.0 + rise_s + delay_s))

    in_alarm = [step for step in steps if step.alarm != "none"]
    turns_deg = [abs(math.remainder(b.heading_deg - a.heading_deg, 360.0)) for a, b in pairwise(in_alarm)]
    assert compute_exit_time_s(steps) <= 15.0 + rise_s + delay_s
    assert compute_approach_m(in_alarm) <= 2.0
    assert sum(turn_deg > 120.0 for turn_deg in turns_deg) == 0


@pytest.mark.parametrize(("rise_s", "delay_s"), [(0.0, 0.0), (2.0, 8.0)])
def test_the_search_does_not_return_to_where_the_alarms_gas_was(rise_s, delay_s):
    """The walker crosses the axis at 30 m east, 50 m north. The estimator is a baseline that predicts no zone."""
    config = surveys.yard(estimator="anderson", wind={"from_deg": 270.0}, sensor={"rise_s": rise_s, "delay_s": delay_s})
    finder = Finder(config)

    steps = walk_from_alarm(finder, (30.0, 30.0), 0.0, 150.0)

    assert finder.alarms.zones.contains(np.array([30.0, 49.0]))
    assert min(math.dist(step.position_m, (30.0, 49.0)) for step in steps[40:]) > 2.0


def test_alarm_zones_never_block_an_escape_but_keep_out_zones_do():
    def escape(event):
        finder = Finder(surveys.yard())
        finder.apply(event)
        return walk_from_alarm(finder, (30.0, 30.0), 0.0, STEP_S)[0].heading_deg

    behind_m = [(25.0, 41.0), (35.0, 41.0), (35.0, 45.0), (25.0, 45.0)]

    assert escape(GasExcluded(ppm=20_000.0, position_m=(30.0, 42.0))) == 180.0
    assert abs(escape(SetKeepOut(zones=[{"corners_m": behind_m}])) - 180.0) > 45.0


@pytest.mark.parametrize(("jitter_m", "error_m"), [(0.01, 0.0), (0.7, 1.5)])
def test_a_standing_unit_with_no_wind_gets_a_warning_and_no_heading(jitter_m, error_m):
    finder = Finder(surveys.yard(carrier={"position_error_m": error_m}))
    for time_s, (east_m, north_m) in enumerate(np.random.default_rng(0).normal(50.0, jitter_m, (20, 2))):
        state = finder.update(Reading(time_s=time_s, east_m=east_m, north_m=north_m, ppm=2.0 + 8000.0 * (time_s > 15)))
    assert (state.heading_deg, "leave the way you came" in state.warnings[-1]) == (None, True)


def test_a_track_that_ended_long_ago_gives_no_heading():
    def plan_heading_deg(alarm_s):
        track, ground = GasTrack(Sensor(), 0.0), Ground(surveys.yard().area, ())
        for time_s in range(20):
            track.add_position(time_s, 50.0 + time_s, 50.0, 1.5)
            track.add_reading(time_s, 0.0, 0.0)
        track.add_reading(alarm_s, 30.0, 30.0)
        return EscapePlanner(SPEED_MPS).plan_heading_deg(track, 10.0, ground, None, ())

    assert (plan_heading_deg(20.0) is None, plan_heading_deg(140.0) is None) == (False, True)


def test_a_standing_unit_does_not_escape_into_a_measured_wind():
    reading = Reading(time_s=0.0, east_m=5e5, north_m=4e6, ppm=8000.0, wind_speed_mps=3.0, wind_from_deg=270.0)
    heading_deg = Finder(surveys.yard(wind={"from_deg": 90.0})).update(reading).heading_deg
    assert abs(math.remainder(heading_deg - 270.0, 360.0)) >= 90.0


def test_zones_cover_every_point_and_stay_few():
    points_m, zones = np.random.default_rng(0).uniform(0.0, 500.0, (200, 2)), AlarmZones()
    for point_m in points_m:
        zones.add(point_m[None], 3.0)

    assert len(zones.outlines_m) == MAX_ZONE_COUNT
    assert all(zones.contains(point_m + offset_m) for point_m in points_m for offset_m in (-2.0, 2.0))


@pytest.mark.parametrize(("seed", "sensor"), [(0, "fast"), (1, "pumped analyser"), (2, "MPS")])
def test_a_walker_leaves_the_yards_turbulent_plume_in_time(seed, sensor):
    result = run_escape(seed, is_guided=False)
    assert (result.sensor, result.exit_s <= result.deadline_s) == (sensor, True)
