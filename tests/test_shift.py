"""A short shift, and broken units that show each of its checks can fail."""

import asyncio
import itertools
import json
import mmap

import pytest

from plumefinder.bench.shift import MEMORY_FILE, run_shift
from plumefinder.unit import diagnosis, presenter, searcher

pytestmark = pytest.mark.skipif(not MEMORY_FILE.exists(), reason="needs Linux's /proc")
SEED, HOURS = 37, 0.1  # No leak, so that the search costs little, and scant memory for the log.


def test_a_short_shift_loses_nothing_untold(command, tmp_path):
    tables = command.json("bench", "shift", "--runs", 1, "--hours", 0.15, "--seed", 1, "--to", tmp_path / "rows.jsonl")

    (row,) = tables["runs"]
    assert set(row["failed"].split()) <= {"cost_growth"}  # That one is timed.
    assert (row["hours"], row["days"]) == (0.15, 2)
    assert min(row["alarms_due"], row["lost_and_told"], row["logs"] - 1) > 0
    assert json.loads((tmp_path / "rows.jsonl").read_text())["samples"] == row["samples"] > 200


def test_a_unit_that_is_broken_in_every_way_fails_every_check(monkeypatch):
    def tamper(rig):
        unit, hoard, count = rig.unit.instrument, [], itertools.count()
        asyncio.get_running_loop().call_later(345.0, setattr, rig, "added_ppm", 20_000.0)
        add, update = unit.storage.logs.add, unit.alarms.update

        def add_badly(topic, time_s, content):
            if topic == "checkpoint":
                hoard.append(mmap.mmap(-1, 500_000))  # The heap may have room to spare from other tests.
                hoard[-1].write(bytes(500_000))
                sum(range(len(hoard) ** 2 * 150))
                content = content | {"utc": content["utc"] and "2026-12-30" + content["utc"][10:]}
            if topic != "sample" or content["ppm"] is None or next(count) != 3:
                add(topic, time_s, content)

        monkeypatch.setattr(unit.storage.logs, "add", add_badly)
        monkeypatch.setattr(unit.alarms, "update", lambda time_s, level: update(time_s, min(level, 19.0)))
        monkeypatch.setattr(presenter, "_urgency", lambda *_: presenter.Urgency.NONE)
        monkeypatch.setattr(searcher.Searcher, "_consume", lambda *_: 1 / 0)

    row = run_shift(SEED, HOURS, tamper)

    assert row["failed"].split() == [
        *("crashes", "missed_alarms", "untold_faults", "lost_silently", "wrong_dates"),
        *("stalls", "memory_growth_mb", "cost_growth"),
    ]
    assert (row["lost_silently"], row["crashed_with"]) == (1, ["ZeroDivisionError: division by zero"])


@pytest.mark.parametrize("teller", ["log", "screen"])
def test_readings_lost_to_a_full_disk_count_unless_they_are_owned_to(monkeypatch, teller):
    def tamper(rig):
        unit = rig.unit.instrument
        if teller == "log":
            monkeypatch.setattr(unit.storage.logs, "_end_gap", lambda: setattr(unit.storage.logs, "gap", None))
        else:
            find = diagnosis.faults_of
            monkeypatch.setattr(diagnosis, "faults_of", lambda *of: {k.split()[0]: v for k, v in find(*of).items()})

    row = run_shift(SEED, HOURS, tamper)

    assert row["lost_silently"] > 10
    assert row["lost_and_told"] == 0


def test_a_unit_that_dies_is_a_finding():
    def tamper(rig):
        asyncio.get_running_loop().call_later(20.0, setattr, rig.unit.instrument, "gas", None)

    assert "AttributeError" in run_shift(SEED, HOURS, tamper)["crashed_with"][0]
