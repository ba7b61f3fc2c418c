import numpy as np
import pytest
from pytest import approx

from plumefinder.bench.searches import Arm, run_trial
from plumefinder.emulator.lab import drawn_lab_world, lab_world
from plumefinder.emulator.movie import load_movie, movie_world
from plumefinder.emulator.open_air import OpenAir, Weather
from plumefinder.emulator.world import Leak, excess_ppm
from plumefinder.model.config import Config


def axis_means_ppm(air, distances_m, steps):
    samples = []
    for _ in range(steps):
        air.advance(0.2)
        samples.append([excess_ppm(air, 0.64 + distance_m, 1.07, 0.2) for distance_m in distances_m])
    return np.mean(samples, axis=0)


def test_the_lab_has_the_published_plume():
    air = lab_world(np.random.default_rng(0)).air
    assert axis_means_ppm(air, (1, 2, 3), 3000) == approx([215, 118, 81], rel=0.05)


def test_the_yards_plume_has_the_expected_mean_and_intermittency():
    air, samples = OpenAir([Leak(0.0, 0.0, 0.5, 10.0)], Weather(2.5, 270.0), Config(), np.random.default_rng(0)), []
    for _ in range(16_000):
        air.advance(0.5)
        samples.append(air.excess_map_ppm(np.array([10.0, 30.0]), np.array([0.0]), 1.2)[0])
    # By hand: Taylor dispersion gives σy = 2.67 and 7.3 m, and σz = 0.885 and 2.03 m, with the puffs' own size.
    assert np.mean(samples, axis=0) == approx([360, 106], rel=0.15)
    assert (np.array(samples) > 30).mean(axis=0) == approx([0.65, 0.5], abs=0.12)


def test_the_unit_finds_a_leak_in_the_yard(command):
    result = command.json("emulate", "yard", "--headless", "--anemometer", "windsonic", "--seed", 1)
    source, truth = result["sources"][0], result["truth"]
    assert np.hypot(source["east_m"] - truth["east_m"], source["north_m"] - truth["north_m"]) < 10


def test_playback_has_the_movies_published_means(shared):
    air = movie_world(load_movie(shared / "reference/gaden_bench.npz"), np.random.default_rng(0)).air
    assert axis_means_ppm(air, (0.5, 1, 2, 3), 600) == approx([313, 192, 116, 80], rel=0.01)


def test_guided_searches_are_quick_close_and_honest():
    trials = [run_trial(Arm("drawn", "plume", "guided", drawn_lab_world), seed) for seed in range(12)]
    assert np.mean([trial.time_s for trial in trials]) < 42
    assert np.median([trial.then.error_m for trial in trials]) < 0.10
    assert np.median([trial.later.error_m for trial in trials]) < 0.04
    assert sum(trial.then.is_held for trial in trials) >= 10
    assert sum(trial.later.is_held for trial in trials) >= 10


def test_the_published_filter_gets_near_the_leak():
    trials = [run_trial(Arm("published", "anderson", "guided", lab_world), seed) for seed in range(2)]
    assert all(trial.then.error_m < 1.0 for trial in trials)


@pytest.mark.parametrize("content", [b"", b"not a zip"])
def test_a_broken_movie_is_refused(tmp_path, command, content):
    (tmp_path / "air.npz").write_bytes(content)
    assert "air.npz: not a usable movie" in command.refusal("emulate", "--headless", "--movie", tmp_path / "air.npz")
