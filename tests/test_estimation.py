"""The default estimator, on plumes whose answer is known."""

import math

import numpy as np
import pytest
from pytest import approx

import surveys
from plumefinder import Finder, Reading, Status
from plumefinder.estimators.plume import history, terms
from plumefinder.estimators.plume.cells import no_cells
from plumefinder.estimators.plume.prior import Prior
from plumefinder.estimators.plume.proposals import View
from plumefinder.estimators.plume.sampler import Sampler
from surveys import LEAK_M, RATE_G_PER_S, fence_line, readings, transects, yard


def survey(rows, config=None):
    return Finder(config or yard()).survey(readings(rows))


def live(rows, config=None):
    finder = Finder(config or yard())
    return [finder.update(reading) for reading in readings(rows)]


def assert_found(state, within_m=5.0):
    source = state.sources[0]
    low, high = source.rate_interval_g_per_s
    assert source.distance_m(*LEAK_M) < within_m
    assert source.holds(*LEAK_M)
    assert low < RATE_G_PER_S < high < 10 * low


@pytest.mark.parametrize("background_ppm", [2.0, -0.25, 300.0])
def test_a_walk_locates_the_leak_on_any_background(background_ppm):
    state = survey(transects(background_ppm=background_ppm))
    assert state.status is Status.LOCATED
    assert_found(state)


def test_one_reading_at_a_time_finds_it_too():
    assert_found(live(transects())[-1])


def test_the_ellipse_is_honest_over_many_surveys():
    sources = [survey(transects(seed, lanes_m=(90, 60, 40))).sources[0] for seed in range(20)]
    assert sum(source.holds(*LEAK_M) for source in sources) >= 18
    assert np.median([source.sigma_m for source in sources]) < 10.0  # Half the distance to the nearest lane.


def test_one_far_crossing_leaves_the_range_open():
    state = survey(transects(lanes_m=(90,)))
    assert state.status is Status.TRACKING
    assert state.sources[0].ellipse.major_axis_deg == approx(90, abs=15)
    assert state.sources[0].ellipse.semi_major_m > 20


def test_fixed_sensors_see_past_a_misaligned_vane():
    assert_found(survey(fence_line(vane_error_deg=12.0)), within_m=3.0)


def test_differing_baselines_are_not_a_leak():
    rows = fence_line(rate_g_per_s=0.0)
    assert Status.LOCATED not in {state.status for state in live(rows)}
    state = survey(rows)
    assert (state.status, state.sources) == (Status.NO_SOURCE, ())


def test_a_leak_of_the_size_ruled_out_would_have_been_seen():
    ruled_out = survey(fence_line(rate_g_per_s=0.0)).ruled_out_g_per_s
    places_m = np.random.default_rng(0).uniform(0, 100, (12, 2))
    statuses = [survey(fence_line(rate_g_per_s=ruled_out, leak_m=place_m)).status for place_m in places_m]
    assert ruled_out < 1.0
    assert statuses.count(Status.NO_SOURCE) <= 1


def test_nothing_is_ruled_out_downwind_of_every_reading():
    state = survey(transects(lanes_m=(12,)))
    assert (state.status, state.ruled_out_g_per_s) == (Status.SEARCHING, None)


@pytest.mark.parametrize("told", [{}, {"floor_ppm": 20.0}])
def test_a_sensors_floor_is_not_clean_air(told):
    rows = [row | {"ppm": row["ppm"] * (row["ppm"] >= 20)} for row in transects()]
    assert_found(survey(rows, yard(sensor=told)))


def test_thin_air_means_a_smaller_leak_for_the_same_ppm():
    sea, high = (survey(transects(), yard(site={"pressure_kpa": kpa})).sources[0] for kpa in (100, 50))
    assert high.rate_g_per_s / sea.rate_g_per_s == approx(0.5, rel=0.2)


def test_position_error_does_not_average_out():
    source = survey(transects(), yard(carrier={"position_error_m": 4.0})).sources[0]
    assert min(np.linalg.eigvalsh(source.covariance_m2)) > 16.0


def test_an_inlet_delay_is_undone():
    rows = transects()
    late = [row | {"ppm": earlier["ppm"]} for earlier, row in zip(rows, rows[8:], strict=False)]
    source = survey(late, yard(sensor={"delay_s": 8.0})).sources[0]
    assert source.north_m == approx(LEAK_M[1], abs=1.0)


def test_known_terms_stay_as_told():
    source = survey(transects(), yard(source={"height_m": (0.5, 0.5), "rate_g_per_s": (5, 5)})).sources[0]
    assert (source.height_m, *source.rate_interval_g_per_s) == approx((0.5, 5.0, 5.0))


def test_map_coordinates_keep_their_precision():
    rows = [row | {"east_m": row["east_m"] + 5e5, "north_m": row["north_m"] + 9e6} for row in transects()]
    source = Finder().survey(readings(rows)).sources[0]
    assert source.distance_m(LEAK_M[0] + 5e5, LEAK_M[1] + 9e6) < 5.0


def test_a_leak_outside_the_area_is_not_located():
    state = survey(transects(lanes_m=(90, 60, 40)), yard(area={"east_m": (34, 100), "north_m": (0, 100)}))
    assert state.status is Status.TRACKING
    assert "outside the search area" in state.warnings[0]


@pytest.mark.parametrize("ppm", [0.0, 2.0, 20_000.0])
def test_a_stuck_sensor_rules_nothing_out(ppm):
    state = survey([row | {"ppm": ppm} for row in fence_line()])
    assert (state.status, state.ruled_out_g_per_s, len(state.warnings)) == (Status.SEARCHING, None, 1)


def test_warm_up_zeros_do_not_make_clean_air_a_leak():
    rows = [row | {"ppm": 0.0} if row["time_s"] < 1100 else row for row in fence_line(rate_g_per_s=0.0)]
    assert survey(rows).status in (Status.SEARCHING, Status.NO_SOURCE)


def test_two_leaks_are_not_located_as_one():
    rows = [
        row | {"ppm": row["ppm"] + surveys.plume_ppm(row["east_m"], row["north_m"], leak_m=(20, 32))}
        for row in transects(lanes_m=(60, 40, 30, 25, 15))
    ]
    state = survey(rows)
    assert state.status is Status.TRACKING
    assert state.warnings


def test_plain_gas_is_reported_even_if_no_told_leak_could_make_it():
    state = survey(transects(), yard(area={"east_m": (95, 150), "north_m": (0, 100)}))
    assert state.status is Status.TRACKING
    assert "does not explain" in state.warnings[0]


def test_a_survey_reports_its_highest_alarm():
    rows = transects()
    rows[10]["ppm"] = 30_000.0
    assert survey(rows).alarm == "high"


def test_standing_still_for_long_gives_no_position(monkeypatch):
    monkeypatch.setattr(history, "RECENT_BLOCKS", 400)
    rng, at_m = np.random.default_rng(0), (70.0, 50.0)
    ppm = 2 + surveys.plume_ppm(*at_m) * rng.lognormal(0, 0.5, 2000) * (rng.random(2000) < 0.6)
    rows = [{"time_s": n, "east_m": at_m[0], "north_m": at_m[1], "ppm": value} for n, value in enumerate(ppm)]
    state = survey(rows, yard(wind={"from_deg": 270}))
    assert state.status is Status.TRACKING
    assert state.sources[0].sigma_m > 15


@pytest.mark.parametrize("estimator", ["plume", "anderson"])
@pytest.mark.parametrize(("ppm", "gap_s"), [(1e30, 1), (9e5, 1), (-9e5, 1), (2.0, 1e9)])
def test_an_absurd_reading_or_a_long_gap_never_makes_it_surer(estimator, ppm, gap_s):
    finder = Finder(yard(estimator=estimator, sensor={"rise_s": 0.1}))
    for reading in readings(transects(lanes_m=(90,))):
        before = finder.update(reading)
    for step, value in enumerate((ppm, 2.0, 2.0)):
        after = finder.update(Reading(time_s=reading.time_s + gap_s + step, east_m=90, north_m=75, ppm=value))
    assert math.isfinite(after.sources[0].east_m)
    assert after.sources[0].sigma_m > 0.85 * before.sources[0].sigma_m


def test_moves_leave_the_prior_as_it_is():
    """With weightless evidence, any drift is a wrong Hastings ratio or Jacobian."""
    prior = Prior(yard(), yard().area, is_carried=True)
    cells = np.zeros((terms.ROW_COUNT, 16), np.float32)
    cells[[terms.LEVEL, terms.WEIGHT, terms.STRAY_DENSITY], 0] = 5.0, 1e-9, 0.1
    cells[terms.STRAY_DENSITY] = 0.1
    sampler = Sampler(prior, 4000, np.random.default_rng(1))
    start = sampler.particles.copy()
    sampler.move(cells, 60)
    assert (sampler.particles != start).any(axis=1).all()
    assert (sampler.particles.mean(axis=0) - start.mean(axis=0)) / start.std(axis=0) == approx(0, abs=0.1)
    assert sampler.particles.std(axis=0) == approx(start.std(axis=0), rel=0.08)
    view = View(np.hstack([no_cells(), cells]).astype(np.float32), prior)
    assert view.out_of(view.into(start)) == approx(start, abs=1e-4)
