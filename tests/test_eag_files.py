from collections import Counter

import numpy as np
import pytest
from pytest import approx

from antennae import found_and_false, recording
from plumefinder.bench.manduca import Truth
from plumefinder.emulator.meadow import meadow_world, station_readings
from plumefinder.mission.eag_file import read_eag
from plumefinder.mission.survey import read_survey
from plumefinder.model.config import Config

ONSETS_S = np.arange(30.4, 58, 3.0)


def written(path, **columns):
    rows = zip(*columns.values(), strict=True)
    lines = [",".join("" if np.isnan(cell) else f"{cell:.9g}" for cell in row) for row in rows]
    path.write_text("\n".join([",".join(columns), *lines, ""]))
    return path


@pytest.fixture
def columns():
    antennae = recording(62, ONSETS_S, (-1.0, 1.0))
    return {"time_s": antennae.times_s, "eag_1_v": antennae.volts[:, 0], "eag_2_v": antennae.volts[:, 1]}


@pytest.mark.parametrize("way", ["spans", "files", "valve"])
def test_a_training_from_a_file_finds_the_whiffs(command, tmp_path, columns, way):
    ages_s = columns["time_s"][:, None] - ONSETS_S + 0.3
    valve = {"Valve": 5.0 * ((ages_s > 0) & (ages_s < 0.5)).any(axis=1)} if way == "valve" else {}
    file = written(tmp_path / "eag.csv", **columns, **valve)
    clean = written(tmp_path / "clean.csv", **{name: values[:2500] for name, values in columns.items()})
    options = {"spans": ["--background-s", 0, 28, "--waved-s", 28, 62], "files": ["--background", clean], "valve": []}

    learnt = command.json("eag", "train", file, "--to", tmp_path / "moth.json", *options[way])
    found = command.json("eag", "detect", file, "--training", tmp_path / "moth.json", "--to", tmp_path / "hits.csv")

    assert [each["polarity"] for each in learnt["channels"].values()] == ["negative", "positive"]
    assert found_and_false(found["hits_s"], ONSETS_S) == (1.0, 0)
    assert np.loadtxt(tmp_path / "hits.csv", delimiter=",", skiprows=1)[:, 0] == approx(found["hits_s"])


def test_a_flat_channel_and_a_cut_off_file_are_noted(command, tmp_path, columns):
    file = written(tmp_path / "eag.csv", **columns | {"eag_2_v": 0.0 * columns["time_s"]})
    file.write_text(file.read_text()[:-9])

    printed = command("eag", "detect", file)

    assert "Hits: 10 " in printed
    assert "eag_2_v: flat" in printed
    assert "may be cut off" in printed


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda c: {"time_s": c["time_s"], "eag_v": 0.0 * c["time_s"]}, "eag_v is flat"),
        (lambda c: {name: values[:500] for name, values in c.items()}, "15 s or more"),
        (lambda c: c | {"time_s": 1000 * c["time_s"]}, "times are in seconds"),
        (lambda c: c | {"time_s": c["time_s"].round()}, "stands on several rows"),
        (lambda c: {"time_s": c["time_s"], "volts": c["eag_1_v"]}, "eag_v"),
    ],
)
def test_a_recording_that_cannot_be_used_is_refused(command, tmp_path, columns, change, cause):
    assert cause in command.refusal("eag", "detect", written(tmp_path / "eag.csv", **change(columns)))


def test_bad_trainings_and_spans_are_refused(command, tmp_path, columns):
    file, moth = written(tmp_path / "eag.csv", **columns), tmp_path / "moth.json"
    moth.write_text('{"version": 2}')

    assert "moth.json, version" in command.refusal("eag", "detect", file, "--training", moth)
    assert "--background-s" in command.refusal("eag", "train", file, "--to", moth)
    assert "between 0 and 62" in command.refusal("eag", "train", file, "--to", moth, "--background-s", 70, 90)
    assert "recording itself" in command.refusal("eag", "detect", file, "--to", file)


def test_raw_voltages_become_a_reading_a_second_with_the_mean_wind_vector(tmp_path, columns):
    slow = np.full((4, 6200), np.nan)
    slow[:2, ::1000] = [[3.0], [4.0]]
    slow[2:, ::50], slow[2:, 25::50] = [[2.0], [300.0]], [[2.0], [60.0]]
    columns["eag_1_v"][4700:] = columns["eag_2_v"][4700:] = 1.0
    names = ("east_m", "north_m", "wind_speed_mps", "wind_from_deg")

    readings = read_survey(
        written(tmp_path / "eag.csv", **columns, **dict(zip(names, slow, strict=True))), Config()
    ).readings

    assert [each.time_s for each in readings if each.hit and each.time_s < 47] == [31, 34, 37, 40, 43, 46]
    assert 8 < readings[0].time_s < 13
    assert 45 < readings[-1].time_s < 50
    assert {(each.east_m, each.north_m) for each in readings} == {(3.0, 4.0)}
    assert [each.wind_speed_mps * np.cos(np.radians(each.wind_from_deg)) for each in readings] == approx(
        [1.0] * len(readings)
    )


def test_locate_on_raw_voltages_agrees_with_the_hits_behind_them(command, tmp_path):
    rng = np.random.default_rng(3)
    world = meadow_world(rng, area_m2=12.0)
    readings = list(station_readings(world, rng))
    best = Counter((each.east_m, each.north_m) for each in readings if each.hit).most_common(4)
    readings = [
        r for place, _ in best for r in [each for each in readings if (each.east_m, each.north_m) == place][:300]
    ]
    names = ("east_m", "north_m", "wind_speed_mps", "wind_from_deg", "hit")
    slow = {name: np.array([getattr(each, name) for each in readings], float) for name in names}
    hits = written(tmp_path / "hits.csv", time_s=1.0 + np.arange(len(readings)), **slow)
    antennae = recording(len(readings), np.flatnonzero(slow.pop("hit")) + 0.4, rate_hz=50.0)
    held = {name: np.repeat(values, 50) for name, values in slow.items()}
    raw = written(tmp_path / "raw.csv", time_s=antennae.times_s, eag_v=antennae.volts[:, 0], **held)

    from_hits, from_raw = (command.json("locate", file)["sources"][0] for file in (hits, raw))

    assert (from_raw["east_m"], from_raw["north_m"]) == approx((from_hits["east_m"], from_hits["north_m"]), abs=1.0)
    error_m = np.subtract((from_raw["east_m"], from_raw["north_m"]), world.leaks[0].place_m)
    assert error_m @ np.linalg.solve(from_raw["covariance_m2"], error_m) < 5.99  # Inside the 95% ellipse.
    assert from_raw["located"]


def test_hits_may_be_words(tmp_path):
    file = tmp_path / "hits.csv"
    words = ["TRUE", "false", "Yes", "no", "1", "0"]
    file.write_text("time_s,east_m,north_m,hit\n" + "".join(f"{at},0,0,{word}\n" for at, word in enumerate(words)))

    assert [each.hit for each in read_survey(file, Config()).readings] == [True, False] * 3


def test_an_autospike_export_is_read_sweep_by_sweep(tmp_path):
    def sweep(number):
        wave = f"; Wave data Signal Sig{number}-1\n; Sample rate 100.0\n0,00\t-451\n0,01\t-448\n0,02\t{number}\n"
        return wave + f"; Digital data Signal\tSig{number}-D\n\tIn1\tIn2\n\t0\t1\n\t1\t1\n\t1\t1\n"

    path = tmp_path / "sweeps.asc"
    path.write_text(";AutoSpike-32 ASCII File\n;1\n" + sweep(1) + sweep(2) + sweep(3)[:-30], newline="\r\n")

    file = read_eag(path)

    assert file.recording.volts[:, 0].tolist() == [-451, -448, 1, -451, -448, 2]
    assert file.onsets_s == approx([0.01, 0.33])
    assert "cut off" in file.notes[0]


def test_real_syntech_responses_are_negative_and_found(command, shared, tmp_path):
    path, moth = shared / "data/eag_syntech/autospike_sample.asc", tmp_path / "moth.json"
    onsets_s = read_eag(path).onsets_s

    learnt = command.json("eag", "train", path, "--waved-s", 0, 200, "--to", moth)
    delays_s = np.subtract.outer(command.json("eag", "detect", path, "--training", moth)["hits_s"], onsets_s[24:])

    assert len(onsets_s) == 48
    assert [each["polarity"] for each in learnt["channels"].values()] == ["negative"] * 2
    assert ((delays_s > 0) & (delays_s < 1)).any(axis=0).mean() > 0.7


def test_the_benchmark_counts_each_puff_once_and_every_other_hit_as_false():
    truth = Truth(np.array([10.0, 20.0]), 5.0, 66.2)

    rates, shares = truth.curve(np.array([1.0, 10.2, 10.5, 20.7, 20.1]), np.array([9.0, 8.0, 7.0, 6.0, 5.0]))

    assert rates == approx([0, 0, 0, 1, 1])
    assert shares == approx([0, 0.5, 0.5, 0.5, 1])
