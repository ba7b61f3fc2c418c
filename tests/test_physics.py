import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from plumefinder.bench.raster import SCANS, scan
from plumefinder.model.frame import Origin, bearing_deg
from plumefinder.model.gases import GASES, molar_volume_m3
from plumefinder.physics import simd
from plumefinder.physics.lag import Compensator, Lag
from plumefinder.physics.plume import ground_reflection, steady_plume

MPS = Lag(0.606, 0.282)


@given(st.floats(-39, 39, width=32))
def test_exp_is_accurate(x):
    assert simd.exp(np.float32(x)) == approx(math.exp(x), rel=2e-5)


@given(st.floats(-60, 60))
def test_log_is_accurate(power):
    assert simd.log(np.float32(math.exp(power))) == approx(power, abs=5e-5)


def test_the_plume_matches_a_hand_calculation():
    # 0.15 / (4π · 2 · √(0.4 · 0.003)) = 0.17229, times exp(-4/8 · (0.25/0.4 + 0.0025/0.003)) = 0.48231.
    assert steady_plume(2.0, 0.5, 0.05, 0.15, 4.0, 0.4, 0.003) == approx(0.083097, rel=1e-3)


def test_no_gas_travels_upwind():
    assert steady_plume(-0.1, 0.0, 0.0, 0.15, 4.0, 0.4, 0.003) == 0.0


def test_the_ground_doubles_the_gas_of_a_source_on_it():
    assert ground_reflection(1.5, 0.0, 4.0) == approx(2.0)
    assert ground_reflection(1.0, 2.0, 4.0) == approx(1 + math.exp(-9 / 8) / math.exp(-1 / 8), rel=1e-4)


@pytest.mark.parametrize(("gas", "mg_m3_per_ppm"), [("methane", 0.667), ("propane", 1.833), ("hydrogen", 0.0838)])
def test_ppm_matches_published_densities(gas, mg_m3_per_ppm):
    assert 1000 / GASES[gas].ppm_per_g_m3(molar_volume_m3(101.325, 20.0)) == approx(mg_m3_per_ppm, rel=2e-3)


def test_the_sensor_covers_63_percent_of_a_step_in_one_time_constant():
    assert MPS.respond(0.0, 100.0, 0.606) == approx(63.21, abs=0.01)
    assert MPS.respond(100.0, 0.0, 0.282) == approx(36.79, abs=0.01)


def test_the_top_speed_is_the_papers():
    assert MPS.max_speed_mps(2.0) == approx(0.053, abs=0.0005)


@given(st.lists(st.tuples(st.floats(0.5, 5.0), st.floats(0.0, 1000.0)), min_size=1, max_size=30))
def test_the_compensator_undoes_the_lag_at_uneven_steps(steps):
    compensator, time_s, shown_ppm = Compensator(MPS), 0.0, 0.0
    compensator.compensate(time_s, shown_ppm)
    for step_s, true_ppm in steps:
        time_s += step_s
        shown_ppm = MPS.respond(shown_ppm, true_ppm, step_s)
        assert compensator.compensate(time_s, shown_ppm) == approx(true_ppm, abs=0.3)


def test_fast_sampling_amplifies_a_jump_at_most_tenfold():
    compensator = Compensator(MPS)
    compensator.compensate(0.0, 0.0)
    assert compensator.compensate(1e-6, 1.0) == approx(10.0, rel=1e-3)


def test_crossing_a_sensors_floor_is_not_taken_for_a_jump_from_zero():
    compensator = Compensator(Lag(8.0, 8.0), floor_ppm=500.0)
    assert [compensator.compensate(2.0 * n, ppm) for n, ppm in enumerate((0, 500, 0))] == approx([0, 459, 0], abs=1)


@pytest.mark.parametrize(("axis", "times_max_speed"), SCANS)
def test_compensation_recovers_the_raster_maps(axis, times_max_speed):
    maps = scan(axis, times_max_speed)
    assert maps.error_share(maps.smeared) > 0.1
    assert maps.error_share(maps.compensated) < 0.03


def test_bearings_run_clockwise_from_north():
    assert [bearing_deg(*way) for way in ((0, 1), (1, 0), (0, -1), (-1, 0), (-1e-300, 1))] == [0, 90, 180, 270, 0]


def test_a_thousandth_of_a_degree_at_45_north():
    east_m, north_m = Origin(45.0, 7.0).to_metres(np.array([45.001]), np.array([7.001]))
    assert (east_m[0], north_m[0]) == approx((78.85, 111.13), abs=0.02)
