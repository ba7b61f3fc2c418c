"""Exports and the incident report, read back with the standard library's parsers."""

import asyncio
import csv
import html
import json
import math
import re
from asyncio import sleep
from itertools import pairwise
from types import SimpleNamespace
from xml.etree import ElementTree

import fastkml
import pytest
from pytest import approx

import surveys
from logs import EAST_M_PER_DEG, NORTH_M_PER_DEG, ODD_NAME, ORIGIN, write_log
from plumefinder import Config, Reading
from plumefinder.emulator.faults import Fault
from plumefinder.links.team_transport import MemoryBroker
from plumefinder.mission.export_leaks import leaks_csv_text
from plumefinder.mission.log_format import Search, entry_content
from plumefinder.mission.log_writer import LogWriter
from plumefinder.mission.survey import read_survey
from plumefinder.model.events import Joined
from plumefinder.model.state import Alarm, State, Status
from rigs import choose, lab_rig, on_virtual_time
from teams import member, running

SHOWN_NAME = ODD_NAME.replace("\0", "\ufffd")
LEAK_DEG = approx((10 + 30 / EAST_M_PER_DEG, 40 / NORTH_M_PER_DEG), abs=1e-7)


@pytest.fixture(scope="module")
def team_log(tmp_path_factory):
    return write_log(tmp_path_factory.mktemp("logs") / "team.mcap", teammate=ODD_NAME)


@pytest.fixture
def saved(command, tmp_path):
    def save(log, suffix):
        verb, *options = ("report", "--timezone", "UTC") if suffix == "html" else ("export",)
        command(verb, log, "--to", tmp_path / f"out.{suffix}", *options)
        return tmp_path / f"out.{suffix}"

    return save


def log_of(path, *messages):
    log = LogWriter(path)
    for message in messages:
        log.add(*message)
    log.save()
    return path


def search_log(path, entries, topic="reading", more=()):
    logged = [(topic if isinstance(entry, Reading) else "event", 0.0, entry_content(entry)) for entry in entries]
    checkpoint = "checkpoint", 0.0, {"utc": "2026-03-04T12:00:00+00:00", "latitude": 0.0, "longitude": 10.0}
    return log_of(path, ("search", 0.0, Search(Config(), 0, ORIGIN).as_content()), checkpoint, *more, *logged)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def features_of(path, kind):
    return [feature for feature in json.loads(path.read_text())["features"] if feature["properties"]["kind"] == kind]


def table_of(page, name):
    body = re.search(rf'id="{name}">.*?<tbody>(.*?)</tbody>', page, re.S)[1]
    return [list(map(html.unescape, re.findall(r"<td.*?>(.*?)</td>", row))) for row in body.split("</tr>")[:-1]]


def test_the_csv_has_every_units_readings_and_no_formula(saved, team_log):
    rows = rows_of(saved(team_log, "csv"))
    theirs = next(row for row in rows if row["unit"] and row["time_s"] == "50.0")

    assert len(rows) == 800
    assert theirs["unit"] == "'=1+1;'@A1,\"<script>é&\ufffd$_{"
    assert (theirs["time"], theirs["ppm"], theirs["alarm"]) == ("2026-03-04T12:00:50.000Z", "12000.0", "high")
    place = float(theirs["longitude"]), float(theirs["latitude"])
    assert place == approx((10 + 50 / EAST_M_PER_DEG, 20 / NORTH_M_PER_DEG), abs=1e-7)
    assert len({reading.unit for reading in read_survey(saved(team_log, "csv"), Config()).readings}) == 2


def test_a_little_measured_wind_does_not_cost_locate_the_other_rows(saved, tmp_path):
    readings = [Reading(time_s=k, east_m=k, north_m=0, ppm=2.0) for k in range(9)]
    windy = Reading(time_s=9, east_m=9, north_m=0, ppm=2.0, wind_speed_mps=2.0, wind_from_deg=9.0, height_m=3.0)
    survey = read_survey(saved(search_log(tmp_path / "a.mcap", [*readings, windy]), "csv"), Config())

    assert [reading.height_m for reading in survey.readings] == [1.2] * 9 + [3.0]


def test_hits_stay_hits_and_resumed_readings_get_no_made_up_time(saved, tmp_path):
    readings = [Reading(time_s=time_s, east_m=0, north_m=0, hit=time_s > 0) for time_s in (-600.0, 1.0)]
    path = saved(search_log(tmp_path / "a.mcap", readings, "carried"), "csv")

    assert [(row["hit"], row["time"]) for row in rows_of(path)] == [("0", ""), ("1", "2026-03-04T12:00:01.000Z")]
    assert [(r.hit, r.ppm) for r in read_survey(path, Config()).readings] == [(False, None), (True, None)]


def test_geojson_has_the_leak_its_ellipse_the_zone_the_alarm_and_the_tracks(saved, team_log):
    path = saved(team_log, "geojson")
    (leak,), (ellipse,), (zone,), (alarm,) = (
        features_of(path, k) for k in ("leak", "ellipse", "flammable_zone", "alarm")
    )

    assert tuple(leak["geometry"]["coordinates"]) == LEAK_DEG
    for longitude, latitude in ellipse["geometry"]["coordinates"][0]:
        east_m, north_m = (longitude - 10) * EAST_M_PER_DEG - 30, latitude * NORTH_M_PER_DEG - 40
        assert east_m**2 / 4 + north_m**2 == approx(5.991, abs=0.01)
    for (ring,) in (ellipse["geometry"]["coordinates"], zone["geometry"]["coordinates"]):
        assert ring[0] == ring[-1]
        assert sum((a[0] - b[0]) * (a[1] + b[1]) for a, b in pairwise(ring)) > 0  # Anticlockwise.
    assert [alarm["properties"][key] for key in ("time_s", "duration_s", "peak_percent_lel")] == [50, 7, 24]
    assert [track["properties"]["unit"] for track in features_of(path, "track")] == ["this unit", SHOWN_NAME]
    assert len(features_of(path, "reading")) == 800


def test_kml_is_longitude_first_and_names_stay_text(saved, team_log):
    root = ElementTree.parse(saved(team_log, "kml"))
    marks = {mark.findtext("{*}name"): mark for mark in root.iterfind(".//{http://www.opengis.net/kml/2.2}Placemark")}

    assert tuple(map(float, marks["Leak 1"].findtext(".//{*}coordinates").split(","))) == LEAK_DEG
    assert {"Leak 1, 95% ellipse", "May be flammable", "Alarm 1: high", "900.0 ppm"} < set(marks)
    assert marks[f"Track of {SHOWN_NAME}"].findtext("{*}description") == html.escape(SHOWN_NAME)


def test_kml_placemarks_have_icon_colors_and_need_no_network(saved, team_log):
    root = ElementTree.parse(saved(team_log, "kml"))
    icons = {style.get("id"): style.find("{*}IconStyle") for style in root.iterfind(".//{*}Style")}

    assert (icons["leak"].findtext("{*}color"), icons["leak"].findtext("{*}scale")) == ("ff0000ff", "1.1")  # Red.
    assert len({icons[f"reading{level}"].findtext("{*}color") for level in range(5)}) == 5
    assert root.find(".//{*}href") is None


def test_leaks_table_states_height_with_ruled_out_rate():
    state = State(Status.NO_SOURCE, 0.47, Alarm.NONE, None, 0.0, 1.2, 2.0, (), ruled_out_below_m=2.0)
    result = SimpleNamespace(state=state, headline="", warnings=())
    (row,) = csv.DictReader(leaks_csv_text(result).splitlines())
    assert (row["ruled_out_g_per_s"], row["ruled_out_below_m"]) == ("0.47", "2.0")


def test_kml_passes_the_ogcs_schema(saved, team_log):
    pytest.importorskip("lxml")
    assert fastkml.validate(file_to_validate=saved(team_log, "kml"))


def test_gpx_thins_a_long_track_but_keeps_its_peak(saved, team_log, monkeypatch):
    monkeypatch.setattr("plumefinder.mission.export_gpx.MOST_POINTS", 80)
    root = ElementTree.parse(saved(team_log, "gpx"))
    leak, (own, theirs) = root.find("{*}wpt"), root.findall("{http://www.topografix.com/GPX/1/1}trk")
    first = own.find(".//{*}trkpt")

    assert (float(leak.get("lon")), float(leak.get("lat"))) == LEAK_DEG
    assert (len(own.findall(".//{*}trkpt")), theirs.findtext("{*}name")) == (40, SHOWN_NAME)
    assert (first.findtext("{*}cmt"), first.findtext("{*}time")[:22]) == ("900.0 ppm", "2026-03-04T12:00:01.75")


def test_a_guess_is_not_exported_as_a_leak(saved, tmp_path):
    path = saved(write_log(tmp_path / "a.mcap", status=Status.TRACKING, has_utc=False), "geojson")

    assert features_of(path, "leak") == []
    assert features_of(path, "guess")[0]["properties"]["name"].startswith("NOT LOCATED")
    assert features_of(path, "reading")[0]["properties"]["time"] is None


def test_a_cut_off_log_gives_what_it_has(saved, team_log, tmp_path):
    data = team_log.read_bytes()
    (tmp_path / "cut.mcap").write_bytes(data[: len(data) // 2] + bytes(100))

    assert 380 < len(rows_of(saved(tmp_path / "cut.mcap", "csv"))) < 420


def test_a_log_without_states_is_located_afresh_and_its_csv_agrees(command, saved, tmp_path):
    readings = [Reading(**row, unit="a") for row in surveys.transects()]
    log = search_log(tmp_path / "a.mcap", [Joined(unit="a"), *readings])
    path = saved(log, "geojson")
    from_log = (features_of(path, "leak") or features_of(path, "guess"))[0]["properties"]
    from_csv = command.json("locate", saved(log, "csv"))["sources"][0]

    for source in (from_log, from_csv):
        assert math.dist((source["east_m"], source["north_m"]), (20, 50)) < 10


@pytest.mark.parametrize(("verb", "name"), [("export", "link.csv"), ("report", "link.html")])
def test_a_log_is_never_overwritten(command, tmp_path, verb, name):
    log = write_log(tmp_path / "a.mcap", readings=4)
    before = log.read_bytes()
    (tmp_path / name).hardlink_to(log)

    assert "never overwritten" in command.refusal(verb, log, "--to", tmp_path / name)
    assert log.read_bytes() == before


def test_bad_input_is_refused_with_a_remedy(command, team_log, tmp_path):
    damaged = log_of(tmp_path / "damaged.mcap", ("state", 1.0, {"status": "located"}))
    to = tmp_path / "a.csv"

    assert ".geojson, .kml, .gpx" in command.refusal("export", team_log, "--to", tmp_path / "a.shp")
    assert "not a mission log" in command.refusal("export", tmp_path / "none.mcap", "--to", to)
    assert "/state message is damaged" in command.refusal("export", damaged, "--to", to)
    assert "empty" in command.refusal("export", log_of(tmp_path / "empty.mcap"), "--to", to)
    assert not to.exists()


def test_a_log_without_a_search_still_reports_its_alarms(command, saved, tmp_path):
    log = log_of(tmp_path / "a.mcap", ("alert", 61.0, {"alert": "OVER_RANGE", "faults": {}}), ("note", 70.0, {"a": 1}))
    page = saved(log, "html").read_text()

    assert "holds no search" in command.refusal("export", log, "--to", tmp_path / "a.csv")
    assert "No search took place" in page and "No bump test is recorded" in page
    assert table_of(page, "alarms") == [
        ["1", "+0:01:01", "0:00:09, not ended", "over range", "above the sensor's range", "not known", "this unit"]
    ]


def test_the_report_of_a_team_stands_alone_and_names_stay_text(saved, team_log):
    page = saved(team_log, "html").read_text()

    assert "<script" not in page and "\0" not in page and not re.search(r'(src|href)="(?!data:)', page)
    assert ["2026-03-04 12:00:20", "Search", "Leak located"] in table_of(page, "timeline")
    assert ["2026-03-04 12:00:00", "Operator", SHOWN_NAME] in table_of(page, "timeline")
    assert [(row[0], row[3]) for row in table_of(page, "units")] == [("this unit", "400"), (SHOWN_NAME, "400")]
    assert table_of(page, "alarms")[0][3:6] == [
        "high *",
        "at least 24.0 %LEL lag-compensated; 12,000 ppm raw",
        "0.000181, 10.000449",
    ]
    assert "reached the high alarm" in page


def test_a_stations_log_keeps_each_units_alarms_and_bump_test_apart(saved, tmp_path):
    changes = [(10.0, "a", "low"), (11.0, "b", "high"), (14.0, "a", "none"), (30.0, "b", "none")]
    more = [("note", time_s, {"unit": unit, "reports_its_alarm_as": alarm}) for time_s, unit, alarm in changes]
    more.append(("note", 0.0, {"unit": "b", "last_bump_test": "FAILED 2026-03-01"}))
    walk = [Reading(time_s=k, east_m=k, north_m=0, ppm=6000.0 if k == 11 else 2.0, unit="a") for k in range(20)]
    log = search_log(tmp_path / "a.mcap", [Joined(unit="a"), Joined(unit="b"), *walk], more=more)
    page = saved(log, "html").read_text()

    assert [row[2:] for row in table_of(page, "alarms")] == [
        ["0:00:04", "low *", "at least 12.0 %LEL lag-compensated; 6,000 ppm raw", "0.000000, 10.000099", "a"],
        ["0:00:19", "high *", "not measured", "not known", "b"],
    ]
    assert "Last bump test of b: FAILED 2026-03-01" in page


@on_virtual_time
async def test_the_report_has_a_bump_test_from_before_its_log(saved, tmp_path):
    rig = lab_rig(tmp_path, stands=True)
    storage = rig.unit.instrument.storage
    storage.remember(bump_test="passed 2027-01-03")
    async with rig.running():
        await asyncio.sleep(8.0)
    page = saved(storage.logs.path(), "html").read_text()
    assert "Last bump test of this unit: passed 2027-01-03" in page


@on_virtual_time
async def test_the_report_tells_what_happened_to_a_real_unit(saved, tmp_path):
    rig = lab_rig(tmp_path, stands=True)
    async with rig.running():
        await sleep(9)
        await choose(rig, "Bump test", "Start the test")
        for added_ppm, span_s in ((6000.0, 5), (0.0, 12), (7000.0, 6), (0.0, 6)):
            rig.added_ppm = added_ppm
            await sleep(span_s)
        rig.faults.add(Fault.GAS_CABLE)
        await sleep(4)
    page = saved(next((tmp_path / "storage/logs").iterdir()), "html").read_text()
    test, real = table_of(page, "alarms")

    assert ("bump test" in test[3], "bump test" in real[3]) == (True, False)
    assert int(real[2][-2:]) == approx(7, abs=2)
    assert float(real[4].split()[0]) == approx(14, abs=0.3)
    assert ": passed." in page
    kinds = [row[1] for row in table_of(page, "timeline") if row[1] not in ("Search", "Log")]
    assert kinds == ["Operator", "Alarm", "Bump test", "Alarm", "Alarm", "Alarm", "Fault"]


@on_virtual_time
async def test_a_real_teams_readings_have_their_names_and_one_clock(saved, tmp_path):
    broker = MemoryBroker()
    anna, ben = member(broker, tmp_path, "anna"), member(broker, tmp_path, "ben")
    async with running(anna, ben):
        await sleep(10)
    rows = rows_of(saved(anna.unit.instrument.storage.logs.path(1), "csv"))

    assert {row["unit"]: row["time"][:16] for row in rows} == dict.fromkeys(("anna", "ben"), "2027-01-04T12:00")
