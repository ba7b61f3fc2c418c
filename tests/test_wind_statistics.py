import math

import numpy as np
from pytest import approx

from plumefinder.physics.langevin import measured_spread_m2, remembered_s, spread_m2
from plumefinder.signals.whiffs import WhiffDetector
from plumefinder.signals.wind_statistics import WindStatistics, steady_spells, wind_statistics

TABLE_2 = WindStatistics(1.5 + 0j, (0.70, 0.92), (122.0, 132.0), height_m=1.5)


def swings(count, sigma, scale_s, rng):
    """An Ornstein-Uhlenbeck process, a second apart."""
    kept, values = math.exp(-1.0 / scale_s), sigma * rng.standard_normal(count)
    for index in range(1, count):
        values[index] = kept * values[index - 1] + math.sqrt(1.0 - kept**2) * values[index]
    return values


def papers_wind(count, rng):
    return 1.5 + swings(count, 0.70, 122.0, rng) + 1j * swings(count, 0.92, 132.0, rng)


def test_table_2s_vertical_terms():
    assert 1.0 / TABLE_2.inverse_obukhov_per_m == approx(-19.6, abs=0.05)
    assert TABLE_2.vertical_sigma_mps == approx(0.268, abs=0.001)
    assert TABLE_2.vertical_lagrangian_s == approx(3.08, abs=0.01)


def test_table_2s_time_scales_come_from_simulated_wind():
    wind = wind_statistics(papers_wind(400_000, np.random.default_rng(0)) * np.exp(2j), 1.0, 1.5)
    assert wind.mean_mps == approx(1.5 * np.exp(2j), abs=0.06)
    assert wind.sigmas_mps == approx((0.70, 0.92), rel=0.04)
    assert wind.lagrangian_s == approx((115.0, 95.0), rel=0.08)
    assert wind.gust_mps < 0.03


def test_air_with_little_swing_is_neutral():
    wind = WindStatistics(1.5 + 0j, (0.35, 0.3), (20.0, 20.0), height_m=1.5)
    assert (wind.inverse_obukhov_per_m, wind.vertical_sigma_mps) == (0.0, approx(1.25 * 0.2))
    assert wind.vertical_lagrangian_s == approx(0.5 * 1.5 / 0.25)


def test_gusts_are_told_from_the_slow_swing():
    rng = np.random.default_rng(1)
    gusts_mps = swings(40_000, 0.3, 2.0, rng) + 1j * swings(40_000, 0.3, 2.0, rng)
    assert wind_statistics(papers_wind(40_000, rng) + gusts_mps, 1.0, 1.5).gust_mps == approx(0.3, rel=0.15)


def test_a_change_of_mean_wind_is_found_and_a_swing_is_not_one():
    rng = np.random.default_rng(2)
    assert sum(len(steady_spells(papers_wind(7923, rng), 1.0)) > 1 for _ in range(20)) <= 1
    turned_mps = np.concatenate([papers_wind(4000, rng), 1j * papers_wind(3000, rng) * 1.5])
    before, after = steady_spells(turned_mps, 1.0)
    assert (before.start, before.stop, after.stop) == (0, approx(4000, abs=250), 7000)


def test_a_parcels_spread_is_equation_9():
    times_s = np.array([1e-3, 10.0, 1e5])
    by_hand_m2 = 2 * 0.92**2 * 95**2 * (10 / 95 - 2 * (1 - math.exp(-10 / 95)) + 0.5 * (1 - math.exp(-20 / 95)))
    assert measured_spread_m2(times_s, 0.92, 95.0)[:2] == approx([2 / 3 * 0.92**2 * 1e-9 / 95, by_hand_m2], rel=1e-3)
    assert spread_m2(times_s, 0.27, 3.1)[::2] == approx([(0.27e-3) ** 2, 2 * 0.27**2 * 3.1 * 1e5], rel=1e-3)
    assert remembered_s(times_s, 95.0)[::2] == approx([1e-3, 95.0], rel=1e-3)


def test_whiffs_of_gas_are_hits_and_noise_is_not():
    rng, detector = np.random.default_rng(3), WhiffDetector(noise_ppm=None)
    is_gas = np.arange(2000) % 50 > 39
    verdicts = [detector.judge(ppm) for ppm in 40.0 + rng.normal(0.0, 2.0, 2000) + 60.0 * is_gas]
    assert [is_hit for is_hit, _ in verdicts[100:]] == is_gas[100:].tolist()
