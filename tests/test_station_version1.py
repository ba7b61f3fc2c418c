"""The station database and the team messages that 0.1.0 wrote."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from pytest import approx

from plumefinder import InputError
from plumefinder.links.team_transport import Packet
from plumefinder.links.team_wire import MESSAGES
from plumefinder.mission.incident import read_incident
from plumefinder.station import schema
from plumefinder.station.store import Store
from stations import on_a_loop, station

FIXTURES = Path(__file__).with_name("fixtures") / "version1"
START_UTC_S = 1_780_000_000.0  # Of the database's first mission.


def load_packets():
    lines = map(json.loads, (FIXTURES / "team-messages.jsonl").read_text().splitlines())
    return [Packet(line["topic"], line["payload"].encode()) for line in lines]


def test_every_kind_of_message_is_parsed_without_loss():
    kinds = set()
    for topic, payload, _ in load_packets():
        kinds.add(kind := topic.split("/")[2])
        assert json.loads(MESSAGES[kind].model_validate_json(payload).encoded()) == json.loads(payload)
    assert kinds == {"readings", "status", "receipt", "orders"}


@on_a_loop
async def test_station_records_a_released_units_readings_and_alarms(tmp_path):
    async with station(tmp_path, utc_now=lambda: 1_799_064_015.0) as at:
        for packet in load_packets():
            at.broker.publish(packet)
        shown = await at.seen(lambda everything: everything["tracks"])

    assert shown["tracks"]["anna"] == [[1_799_064_003.25, 3.6, 0.25, 3.0]] and not shown["station"]["dropped"]
    assert [(alarm["text"], alarm["end_s"] is None) for alarm in shown["alarms"]] == [
        ("GAS ALARM", False),
        ("HIGH GAS", True),
    ]


@on_a_loop
async def test_database_opens_whole(tmp_path):
    shutil.copy(FIXTURES / "station.sqlite", tmp_path)
    async with station(tmp_path, utc_now=lambda: START_UTC_S + 200.0) as at:
        missions = await (await at.ask("/api/missions")).json()
        past = await (await at.ask("/api/missions/1")).json()
        incident = read_incident(await at.download_log(1, tmp_path / "mission.mcap"))

    assert [(one["name"], one["readings"]) for one in missions] == [("Mill Lane", 3), ("Mission 1", 60)]
    # As 0.1.0 showed it.
    facts = {label.strip(): text for label, text in past["estimate"]["facts"]}
    assert (facts["Position"], facts["Rate"]) == ("8 m east, 48 m north, 1 m up", "25 g/s (90% sure: 9.5 to 57 g/s)")
    assert [
        (alarm["unit"], alarm["text"], alarm["start_s"] - START_UTC_S, alarm["end_s"], alarm["percent_lel"])
        for alarm in past["alarms"]
    ] == [("anna", "HIGH GAS", 10.0, START_UTC_S + 30.0, 22.0), ("ben", "OVER RANGE", 50.0, None, 35.0)]
    assert past["orders"]["keep_out"][0]["corners_m"][2] == approx([90.0, 90.0], abs=0.01)
    assert (past["orders"]["wind"]["from_deg"], past["orders"]["wind"]["speed_mps"]) == (270.0, [1.0, 6.0])
    assert "bump test: passed 2026-05-28" in past["units"][0]["facts"]
    assert (len(incident.readings), [span.level for span in incident.alarms]) == (60, ["high", "over range"])
    assert incident.state.sources[0].rate_g_per_s == approx(25.0, abs=0.5)


def test_failed_migration_leaves_the_database_at_version_1(tmp_path, monkeypatch):
    def raise_disk_full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    path = Path(shutil.copy(FIXTURES / "station.sqlite", tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(schema, "_convert_alarm_changes", raise_disk_full)
        with pytest.raises(InputError, match="disk is full"):
            Store(path)
    with closing(Store(path)) as store:
        assert len(store.load_record(1).alarms) == 2 and store.config(1).wind.from_deg == 270.0
