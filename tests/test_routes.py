"""Ways round zones, hazards and unseen walls, in a yard of 100 m."""

import math
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.path import Path
from pytest import approx

from plumefinder.guidance.ground import Ground
from plumefinder.model.config import Area, KeepOut

YARD = Area(east_m=(0, 100), north_m=(0, 100))
SQUARE = [(40, 40), (60, 40), (60, 60), (40, 60)]


def ground_with(*zones):
    return Ground(YARD, [KeepOut(corners_m=corners) for corners in zones])


def route(ground, start_m, goal_m):
    (waypoint_m,), (length_m,) = ground.routes(np.array(start_m), np.array([goal_m]))
    return tuple(waypoint_m), length_m


def followed(ground, start_m, goal_m):
    track_m = [start_m]
    while track_m[-1] != goal_m and len(track_m) < 60:
        track_m.append(route(ground, track_m[-1], goal_m)[0])
    assert track_m[-1] == goal_m
    return np.linspace(track_m[:-1], track_m[1:], 100).reshape(-1, 2)


def circle(radius_m, corners):
    angles_rad = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return (50 + radius_m * np.column_stack([np.cos(angles_rad), np.sin(angles_rad)])).tolist()


@pytest.mark.parametrize("zones", [[], [SQUARE]])
def test_a_free_walk_goes_straight(zones):
    assert route(ground_with(*zones), (0, 0), (40, 30)) == ((40, 30), 50)


@pytest.mark.parametrize("corners", [SQUARE, SQUARE[::-1], [*SQUARE, SQUARE[0]]])
def test_the_way_round_a_square_takes_its_nearer_side(corners):
    waypoint_m, length_m = route(ground_with(corners), (10, 52), (90, 52))
    assert waypoint_m == approx((39, 61), abs=0.5)
    assert 0 < length_m - (2 * math.hypot(30, 8) + 20) < 1.5


def test_the_way_round_a_thousand_corners_is_two_tangents_and_an_arc():
    ground = ground_with(circle(20, 1000))
    assert route(ground, (10, 50), (90, 50))[1] == approx(2 * math.sqrt(40**2 - 20**2) + 20 * math.pi / 3, rel=0.025)
    assert np.hypot(*(followed(ground, (10, 50), (90, 50)) - 50).T).min() > 20


def test_no_way_leads_into_a_zone_out_of_the_area_or_past_a_zone_that_spans_it():
    ground = ground_with(SQUARE, [(80, 0), (85, 0), (85, 100), (80, 100)])
    assert [route(ground, (10, 50), goal_m)[1] for goal_m in [(50, 50), (-1, 50), (95, 50)]] == [math.inf] * 3


def test_from_inside_a_zone_the_way_leaves_it_before_it_goes_round():
    waypoint_m, length_m = route(ground_with(SQUARE), (42, 50), (90, 50))
    assert waypoint_m[0] < 40 and math.dist(waypoint_m, (42, 50)) < 4.5
    assert length_m > 2 + 10 + 20 + math.hypot(30, 10) - 2


def test_the_way_out_of_a_hazard_is_not_through_a_zone():
    ground = ground_with([(38, 30), (41, 30), (41, 70), (38, 70)])
    ground.avoid([SQUARE])
    assert route(ground, (43, 52), (90, 50))[0][1] > 60


def test_hazards_count_as_zones_until_they_are_replaced():
    ground = ground_with()
    for hazards, is_free in (([SQUARE], False), ([], True)):
        ground.avoid(hazards)
        assert ground.reachable(np.array([10, 50]), np.array([[90, 50]]))[0] == is_free
        assert (route(ground, (10, 50), (90, 50)) == ((90, 50), 80)) == is_free


@pytest.mark.parametrize("seed", range(10))
def test_routes_keep_out_of_ragged_overlapping_zones(seed):
    rng = np.random.default_rng(seed)
    zones = [(np.array(circle(1, 14)) - 50) * rng.uniform(4, 18, (14, 1)) + rng.uniform(25, 75, 2) for _ in range(5)]
    ground, goals_m = ground_with(*(zone.tolist() for zone in zones)), rng.uniform(0, 100, (100, 2))
    track_m = followed(ground, (1, 1), (99, 99))
    is_barred = np.isinf(ground.routes(np.ones(2), goals_m)[1])
    for zone in zones:
        assert not Path(zone).contains_points(track_m).any()
        assert is_barred[Path(zone).contains_points(goals_m)].all()


def walk_past(walls_m, start_m, goal_m, seed):
    """Seconds and presses to the goal, at 1.2 m/s, by fixes that wander 1.5 m with 30 s of memory."""
    rng, ground, true_m, presses = np.random.default_rng(seed), ground_with(), np.array(start_m, float), 0
    error_m, kept, walls = rng.normal(0, 1.5, 2), math.exp(-1 / 30), Path(walls_m)
    for second in range(600):
        error_m = kept * error_m + rng.normal(0, 1.5 * math.sqrt(1 - kept**2), 2)
        fix_m = true_m + error_m
        if math.dist(fix_m, goal_m) < 3:
            return second, presses
        east, north = route(ground, fix_m, goal_m)[0] - fix_m
        step_m = 1.2 * np.array([east, north]) / math.hypot(east, north)
        if walls.intersects_path(Path([true_m, true_m + step_m]), filled=False):
            ground.block(fix_m, math.degrees(math.atan2(east, north)), 1.5)
            presses += 1
        else:
            true_m += step_m
    return math.inf, presses


@pytest.mark.parametrize("start_m", [(50, 30), (25, 35)])
def test_presses_along_an_unseen_wall_lead_round_it(start_m):
    # Knowing the wall, the walk would take about 42 s.
    goal_m = (100 - start_m[0], 100 - start_m[1])
    seconds, presses = np.transpose([walk_past([(35, 50), (65, 50)], start_m, goal_m, seed) for seed in range(20)])
    assert np.median(seconds) < 75 and seconds.max() < 150
    assert np.median(presses) <= 8


def test_a_walker_gets_out_of_a_dead_end():
    walls_m = [(40, 35), (40, 50), (60, 50), (60, 35)]
    assert max(walk_past(walls_m, (50, 30), (50, 70), seed)[0] for seed in range(10)) < 400


def test_blockages_on_every_side_do_not_pen_a_walker_in():
    ground = ground_with()
    for heading_deg in range(0, 360, 30):
        ground.block(np.array([50.0, 50.0]), heading_deg)
    assert math.isfinite(route(ground, (50, 50), (90, 90))[1])


def test_the_alarms_do_not_wait_for_numba():
    check = "import sys, plumefinder.unit.instrument; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
