import asyncio
import json
import math
import os
import re
import socket
import sqlite3
import subprocess
import sys
import threading
import urllib.request
from contextlib import closing
from xml.etree import ElementTree

import aiohttp
import pytest
from pytest import approx

from plumefinder import Finder, Reading
from plumefinder.emulator.team_demo import TeamDemo
from plumefinder.mission.incident import read_incident
from plumefinder.mission.log_reader import read_mission
from plumefinder.model.config import Config
from plumefinder.station import analyst, audience, post
from plumefinder.station.access import Access, kept_token
from plumefinder.station.history import History
from plumefinder.station.track import MOST_POINTS, Track
from stations import EAST_M_PER_DEG, NORTH_M_PER_DEG, Unit, on_a_loop, station, until

FIRST = {"mission": 1, "version": 0}
WIND = {"wind": {"from_deg": 250.0}}


def unit_in(everything, name):
    return next(unit for unit in everything["units"] if unit["name"] == name)


@pytest.fixture
def heard(monkeypatch):
    """The ppm of every reading that any Finder is given after its warm-up."""
    ppms, hear = [], Finder.hear
    monkeypatch.setattr(Finder, "hear", lambda finder, reading: (ppms.append(reading.ppm), hear(finder, reading)))
    return ppms


@on_a_loop
async def test_a_browser_is_told_everything_once_and_then_only_what_is_new(tmp_path):
    async with station(tmp_path) as at:
        ann = Unit(at.broker, "ann")
        ann.read(11, 12)
        await at.seen(lambda everything: everything["tracks"])
        async with at.client.ws_connect("/api/live") as browser:
            first = await browser.receive_json()
            ann.read(13, east_m=30.0, north_m=40.0)
            while not (news := await browser.receive_json())["points"]:
                pass

    assert [point[1:] for point in first["tracks"]["ann"]] == [[10.0, 20.0, 11.0], [10.0, 20.0, 12.0]]
    assert [point[1:] for point in news["points"]["ann"]] == [[30.0, 40.0, 13.0]]
    assert not news["reset"] and "mission" not in news and "orders" not in news


@on_a_loop
async def test_a_hung_finder_delays_no_reading_or_alarm_and_its_queue_is_bounded(tmp_path, monkeypatch, heard):
    is_hung, is_free = threading.Event(), threading.Event()
    monkeypatch.setattr(analyst, "warm_up", lambda _: (is_hung.set(), is_free.wait()))
    monkeypatch.setattr(analyst, "MOST_WAITING", 10)
    async with station(tmp_path) as at:
        ann = Unit(at.broker, "ann")
        ann.read(0)
        await until(is_hung.is_set)
        ann.read(*range(1, 51))
        ann.report(alarm="high", percent_lel=31.0)
        shown = await at.seen(lambda everything: everything["station"]["readings"] == 51 and everything["alarms"])
        is_free.set()
        await until(lambda: 50 in heard)

    assert shown["alarms"][0]["text"] == "HIGH GAS" and len(shown["tracks"]["ann"]) == 51
    assert "not ruled out" in shown["estimate"]["headline"]
    assert "left out 40 readings" in shown["station"]["problems"][0]
    assert heard == [0, *range(41, 51)]


@on_a_loop
async def test_an_estimator_that_crashes_is_shown_and_rebuilt_from_the_store(tmp_path, monkeypatch):
    monkeypatch.setattr(post, "RESTART_AFTER_S", 0.0)
    async with station(tmp_path) as at:
        with monkeypatch.context() as broken:
            broken.setattr(post, "RESTART_AFTER_S", 0.5)
            broken.setattr(Finder, "overview", lambda _: 1 / 0)
            Unit(at.broker, "ann").read(2, 3)
            stopped = await at.seen(lambda everything: "stopped" in everything["estimate"]["headline"])
        rebuilt = await at.seen(lambda everything: everything["estimate"]["status"])

    assert stopped["estimate"]["sources"] == [] and rebuilt["estimate"]["status"] == "searching"


@on_a_loop
async def test_a_restart_picks_up_the_mission_and_counts_no_reading_twice(tmp_path, heard):
    async with station(tmp_path) as at:
        ann = Unit(at.broker, "ann")
        ann.read(1, 2, 3)
        ann.report(alarm="low", percent_lel=12.0)
        await at.ask("/api/orders", FIRST | WIND)
        await until(lambda: len(heard) == 3)
    heard.clear()
    async with station(tmp_path, broker=at.broker) as at:
        ann.read(4, 5)
        await until(lambda: 5 in heard)
        shown = await at.seen(lambda everything: len(everything["tracks"].get("ann", ())) >= 5)

    assert heard == [1, 2, 3, 4, 5] == [point[3] for point in shown["tracks"]["ann"]]
    assert shown["orders"]["wind"]["from_deg"] == 250.0
    assert [(alarm["level"], alarm["end_s"]) for alarm in shown["alarms"]] == [("low", None)]
    assert not unit_in(shown, "ann")["is_connected"]


@on_a_loop
async def test_a_long_mission_is_refitted_from_an_even_share_of_each_unit(tmp_path):
    async with station(tmp_path) as at:
        for name in ("ann", "bob"):
            Unit(at.broker, name).read(*range(40))
        await until(lambda: at.post.board.readings == 80)
        history = History(at.post.intake.store, at.post.intake.mission, Config(), 80, at.post.now_s)
        entries = list(history.entries(most=8))

    for name in ("ann", "bob"):
        joined, *readings = (entry for entry in entries if entry.unit == name)
        assert not isinstance(joined, Reading) and [reading.ppm for reading in readings] == [0, 10, 20, 30]


@on_a_loop
async def test_an_alarm_that_came_and_went_out_of_range_is_listed_once(tmp_path):
    changes = [
        {"number": 0, "alarm": "low", "utc_s": 100.0, "percent_lel": 11.0},
        {"number": 1, "alarm": "high", "utc_s": 103.0, "percent_lel": 26.0},
        {"number": 2, "alarm": "none", "utc_s": 130.0},
    ]
    async with station(tmp_path) as at:
        ann = Unit(at.broker, "ann")
        ann.report(alarm_changes=changes)
        ann.report(alarm_changes=changes, battery_percent=50.0)
        shown = await at.seen(lambda everything: "battery 50%" in str(everything["units"]))

    [alarm] = shown["alarms"]
    expected = {"unit": "ann", "level": "high", "text": "HIGH GAS", "start_s": 100.0, "end_s": 130.0}
    assert alarm.items() >= (expected | {"percent_lel": 26.0}).items()


@on_a_loop
async def test_readings_that_cannot_be_used_are_stored_and_the_page_says_why(tmp_path, heard):
    async with station(tmp_path) as at:
        Unit(at.broker, "ann").read(2)
        Unit(at.broker, "propane", gas="propane").read(900)
        Unit(at.broker, "far").read(901, north_m=30_000.0)
        Unit(at.broker, "ahead", clock_error_s=86_400.0).read(902)
        shown = await at.seen(lambda everything: everything["estimate"]["status"])

    assert heard == [2] and shown["station"]["readings"] == 4
    for name, cause in (("propane", "set for propane"), ("far", "over 20 km"), ("ahead", "clock is ahead")):
        assert cause in unit_in(shown, name)["faults"][-1]


@on_a_loop
async def test_ages_go_by_the_units_clocks_when_the_stations_is_wrong(tmp_path):
    async with station(tmp_path) as at:
        ann = Unit(at.broker, "ann", clock_error_s=7200.0)
        ann.report()
        ann.read(2, age_s=600.0)
        shown = await at.seen(lambda everything: everything["tracks"])

    assert shown["now_s"] - unit_in(shown, "ann")["read_s"] == approx(600.0, abs=100.0)
    assert "clock" in shown["station"]["problems"][0]


def test_a_long_track_stays_small_and_keeps_its_peak_and_its_start():
    track = Track()
    for step in range(50_000):
        track.add((step / 4, float(step), 0.0, 900.0 if step == 1234 else 2.0))

    assert len(track.points) <= MOST_POINTS and track.points[0][0] < 30.0
    assert (308.5, 1234.0, 0.0, 900.0) in track.points


@on_a_loop
async def test_orders_go_out_in_degrees_and_one_based_on_older_ones_is_refused(tmp_path):
    async with station(tmp_path) as at:
        await at.ask("/api/orders", FIRST | {"area": {"east_m": [0, 200], "north_m": [-50, 80]}})
        late = await at.ask("/api/orders", FIRST | {"keep_out": []})
        await at.ask("/api/orders", FIRST | WIND | {"version": at.orders_sent.number})
        box = at.orders_sent.area

    assert late.status == 409 and at.orders_sent.wind.from_deg == 250.0
    assert ((box.east + 111.0) * EAST_M_PER_DEG, (box.south - 40.0) * NORTH_M_PER_DEG) == approx((200, -50), abs=0.05)


@on_a_loop
async def test_malformed_and_oversized_requests_are_refused_and_change_nothing(tmp_path, caplog):
    as_json = {"Content-Type": "application/json"}
    zone = {"corners_m": [[0, 0], [5, 0], [0, 5]]}
    changes = [
        {"area": {"east_m": [5, 5], "north_m": [0, 9]}},
        {"area": {"east_m": [9e6, 9.001e6], "north_m": [0, 9]}},
        {"wind": {"from_deg": "west"}},
        {"wind": {"from_deg": float("nan")}},
        {"keep_out": [zone] * 21},
        {"keep_out": [{"corners_m": [[n, n * n / 100] for n in range(51)]}]},
        {"silence": True},
    ]
    bodies = [b"", b"{", b"[]", b"\xff\xfe", b"[" * 9000, *(json.dumps(FIRST | change) for change in changes)]
    async with station(tmp_path) as at:
        for body in bodies:
            async with at.client.post("/api/orders", data=body, headers=as_json) as reply:
                assert reply.status == 400, body
        async with at.client.post("/api/orders", data=json.dumps(FIRST | WIND)) as reply:
            assert reply.status == 415
        assert (await at.ask("/api/missions", {"name": "x" * 70_000})).status == 413
        assert (await at.ask("/api/missions", {"name": " "})).status == 400
        assert (await at.ask("/api/missions/7")).status == (await at.ask("/api/missions/1/log")).status == 400
        async with at.client.ws_connect("/api/live") as browser:
            await browser.send_str("x" * 1000)
            assert [message async for message in browser] and browser.close_code != aiohttp.WSCloseCode.OK

        assert at.orders_sent is None and len(await (await at.ask("/api/missions")).json()) == 1
    assert not caplog.records


@pytest.mark.parametrize(
    "header",
    [{"Host": "other.test"}, {"Origin": "http://other.test"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}],
)
@on_a_loop
async def test_another_site_is_refused(tmp_path, header):
    async with station(tmp_path) as at:
        assert (await at.ask("/", headers=header)).status == 403
        assert (await at.ask("/api/orders", FIRST | WIND, headers=header)).status == 403
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            await at.client.ws_connect("/api/live", headers=header)
        assert at.orders_sent is None
        assert (await at.ask("/api/orders", FIRST | WIND, headers={"Origin": at.url})).status == 200


@on_a_loop
async def test_with_a_token_nothing_of_a_mission_is_served_without_it(tmp_path, caplog):
    token = kept_token(tmp_path / "token")
    async with station(tmp_path, Access(token, ("post.test",))) as at:
        for offered in ({}, {"Authorization": f"Bearer {token[:-1]}"}, {"Cookie": "plumefinder_token=é"}):
            for path in ("/", "/api/live", "/api/missions", "/api/missions/1", f"/api/missions/1/log?token={token}"):
                assert (await at.ask(path, headers=offered)).status == 401
            assert (await at.ask("/api/orders", FIRST | WIND, headers=offered)).status == 401
            assert (await at.ask("/api/missions", {"name": "x"}, headers=offered)).status == 401
        assert (await at.ask("/api/sign-in", {"token": ""})).status == 401
        cookie = (await at.ask("/api/sign-in", {"token": token})).cookies["plumefinder_token"]
        page = await at.ask("/", headers={"Cookie": f"{cookie.key}={cookie.value}", "Host": "post.test"})
        reader, writer = await asyncio.open_connection("127.0.0.1", at.port)
        writer.write(f"GET / HTTP/1.1\r\nCookie : {token}\x00\r\n\r\n".encode())
        assert b" 400 " in await reader.readline()
        writer.close()

    assert page.status == 200 and page.headers["Referrer-Policy"] == "no-referrer"
    assert cookie["httponly"] and cookie["samesite"] == "Strict" and token not in caplog.text
    assert (tmp_path / "token").stat().st_mode & 0o777 == 0o600
    assert kept_token(tmp_path / "token") == token != kept_token(tmp_path / "other")


@on_a_loop
async def test_a_browser_that_stops_reading_is_let_go_and_the_others_miss_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(audience, "MOST_BEHIND", 5)
    async with station(tmp_path) as at, at.client.ws_connect("/api/live") as quick:
        with socket.create_connection(("127.0.0.1", at.port)) as slow:
            upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
            key = f"Sec-WebSocket-Key: {'A' * 22}==\r\n"
            slow.sendall(f"GET /api/live HTTP/1.1\r\nHost: localhost\r\n{upgrade}{key}\r\n".encode())
            await until(lambda: len(at.post.audience) == 2)
            for number in range(60):
                at.post.audience.tell({"number": number, "bulk": "x" * 500_000})
                while "number" not in (message := await quick.receive_json()):
                    pass
                assert message["number"] == number

        assert at.post.audience.let_go == len(at.post.audience) == 1


@pytest.mark.parametrize("later_s", [0.0, 100.0])
def test_a_download_holds_the_estimate_that_was_shown_and_the_report_says_if_that_lagged(tmp_path, command, later_s):
    log, page = tmp_path / "mission.mcap", tmp_path / "out.html"

    @on_a_loop
    async def work():
        async with station(tmp_path) as at:
            Unit(at.broker, "ann").read(2, 3, 2, 3, 400)
            shown = await until(lambda: at.post.board.readings == 5 and at.post.estimate.state)
            await at.ask("/api/missions", {"name": "Next"})
            with closing(sqlite3.connect(tmp_path / "station.sqlite")) as db, db:
                db.execute("UPDATE readings SET utc_s = utc_s + ? WHERE ppm = 400", (later_s,))
            at.post.intake.clock.error_s = -later_s
            async with at.client.get("/api/missions/1/log") as reply:
                log.write_bytes(await reply.read())
        assert read_incident(log).state.sources == shown.sources

    work()
    command("report", log, "--to", page)
    assert "last estimate that was made at the time" in page.read_text()
    assert ("It lacks 1 of the readings" in page.read_text()) == bool(later_s)
    assert "First gas well above the background (400 ppm): ann" in page.read_text()


def test_a_past_mission_keeps_its_own_site_and_downloads_as_a_log_that_the_commands_take(tmp_path, command):
    log = tmp_path / "mission.mcap"

    @on_a_loop
    async def work():
        async with station(tmp_path) as at:
            Unit(at.broker, "ann").read(2, 3, 4)
            Unit(at.broker, "bob").read(5, east_m=60.0)
            Unit(at.broker, "cat").report(alarm="high", alarm_changes=[{"number": 0, "alarm": "high"}])
            await until(lambda: at.post.board.readings == 4)
            await at.ask("/api/orders", FIRST | WIND)
            await at.ask("/api/missions", {"name": "Mill Lane"})
            assert not (await at.seen(lambda everything: everything["mission"]["name"] == "Mill Lane"))["tracks"]
        async with station(tmp_path, config=Config.model_validate({"site": {"latitude": 5.0, "longitude": 5.0}})) as at:
            past = await (await at.ask("/api/missions/1")).json()
            async with at.client.get("/api/missions/1/log") as reply:
                log.write_bytes(await reply.read())
        assert past["mission"]["is_past"] and past["tracks"]["bob"][0][1:] == [60.0, 20.0, 5.0]
        assert past["estimate"]["status"] == "searching"

    work()
    command("export", log, "--to", tmp_path / "out.csv")
    command("report", log, "--to", tmp_path / "out.html")

    assert command.json("replay", log)["readings"] == 4 == len((tmp_path / "out.csv").read_text().splitlines()) - 1
    assert "begins on cat. Highest level: high" in (tmp_path / "out.html").read_text()
    assert "Wind set: from 250°" in (tmp_path / "out.html").read_text()
    assert read_mission(log).search.config.wind.from_deg == 250.0


@on_a_loop
async def test_the_emulated_team_obeys_orders_and_finds_its_leak_which_tak_is_shown(tmp_path):
    demo, datagrams = TeamDemo(seed=4, speed=20.0), []

    def is_the_leak(source):
        return source["located"] and math.dist((source["east_m"], source["north_m"]), demo.world.leaks[0].place_m) < 15

    class Tak(asyncio.DatagramProtocol):
        def datagram_received(self, data, _):
            datagrams.append(ElementTree.fromstring(data).get("uid"))

    tak, _ = await asyncio.get_running_loop().create_datagram_endpoint(Tak, ("127.0.0.1", 0))
    address = {"url": f"udp://127.0.0.1:{tak.get_extra_info('sockname')[1]}", "period_s": 1.0}
    config = Config.model_validate(demo.world.config.model_dump(exclude_unset=True) | {"tak": address})
    async with station(tmp_path, config=config, broker=demo.broker, utc_now=demo.utc_now) as at:
        running = asyncio.create_task(demo.run())
        await at.ask("/api/orders", FIRST | {"keep_out": [{"corners_m": [[90, 90], [99, 90], [99, 99]]}]})
        has_zones = "has only the ordered keep-out zones"  # The config's area and wind were not sent.
        await until(lambda: any(map(is_the_leak, at.post.estimate.view["sources"])))
        shown = await at.seen(lambda everything: all(has_zones in unit["facts"] for unit in everything["units"]))
        await until(lambda: {"plumefinder.unit.drone", "plumefinder.leak.station.1.ellipse"} <= set(datagrams))
        running.cancel()
    tak.close()

    assert not shown["station"]["dropped"]
    assert sorted(unit["kind"] for unit in shown["units"]) == ["drone", "walker", "walker"]
    for unit in demo.units:
        assert len(unit.finder.teammates) == 2
        assert unit.finder.config.keep_out[0].corners_m[2] == approx((99.0, 99.0), abs=0.01)


def test_the_command_serves_on_loopback_prints_no_token_to_a_log_and_stops_cleanly(tmp_path):
    arguments = [
        sys.executable,
        "-m",
        "plumefinder",
        "station",
        "--demo",
        "--token",
        "--port=0",
        f"--folder={tmp_path}",
    ]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", first := process.stdout.readline())[0]
            token = (tmp_path / "token").read_text().strip()
            request = urllib.request.Request(f"{url}api/missions", headers={"Authorization": f"Bearer {token}"})
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
                assert json.load(reply)[0]["name"] == "Emulated yard, seed 0"
            second = subprocess.run(arguments, capture_output=True, text=True)
        finally:
            process.terminate()
        printed = first + process.stdout.read()

    assert process.returncode == 0 and token not in printed and "Traceback" not in printed
    assert second.returncode == 2 and "another station" in second.stderr


def test_any_address_but_loopback_needs_the_token(tmp_path, command, monkeypatch):
    def note(_, access, host, port):
        tokens[host] = access.token
        raise SystemExit

    tokens = {}
    monkeypatch.setattr("plumefinder.station.server.serving", note)  # So nothing listens.
    for host in ("127.0.0.1", "::1", "localhost", "0.0.0.0", "::", "post.test"):
        with pytest.raises(SystemExit):
            command("station", "--demo", "--host", host, "--folder", tmp_path)

    assert [host for host, token in tokens.items() if token] == ["0.0.0.0", "::", "post.test"]


def test_bad_options_are_refused_with_a_remedy(tmp_path, command):
    assert "--demo" in command.refusal("station")
    assert "0.1 to 20" in command.refusal("station", "--demo", "--speed", "nan")
    assert "{z}" in command.refusal("station", "--demo", "--tiles", "https://tiles.test; script-src */{z}/{x}/{y}")
    assert "Give another path" in command.refusal("station", "--demo", "--folder", os.devnull)
    (tmp_path / "station.toml").write_text('estimator = "plum"')
    assert "'plume'" in command.refusal("station", "--config", tmp_path / "station.toml")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in command.refusal("station", "--demo", "--port", taken.getsockname()[1])


def test_only_the_named_tile_server_is_allowed_outside():
    assert "http" not in Access().headers["Content-Security-Policy"]
    policy = Access(tiles_url="https://{s}.tiles.test/{z}/{x}/{y}.png").headers["Content-Security-Policy"]
    assert "img-src 'self' data: https://*.tiles.test;" in policy
