"""What a mission's record holds across restarts and new missions."""

import asyncio
import json
import math
import sqlite3
import time
from contextlib import closing

import pytest
from pytest import approx

import stations
import surveys
import teams
from plumefinder.alarms import Alert
from plumefinder.links.team_transport import MemoryBroker
from plumefinder.links.team_wire import Orders, Sample
from plumefinder.mission.incident import read_incident
from plumefinder.mission.incident_alarms import AlarmTracker, complete_from_readings
from plumefinder.mission.incident_estimate import result_of
from plumefinder.mission.incident_map import draw_incident_map
from plumefinder.mission.incident_report import incident_html
from plumefinder.mission.incident_station import Contact
from plumefinder.model.config import Config, Sensor, Wind
from plumefinder.model.reading import Reading
from plumefinder.station import finder_journal, schema
from rigs import choose, on_virtual_time
from stations import YARD, Unit, build_episode, on_a_loop, until
from teams import batch, member, running, say, status, utc_now

ZONE = ((40.0001, -111.0), (40.0002, -111.0), (40.0002, -110.9999))
SMALL_AREA = Config.model_validate(YARD | {"area": {"east_m": (10.0, 50.0), "north_m": (35.0, 65.0)}})
FIRST_ORDER = {"mission": 1, "version": 0}


def list_alarms(intake, mission, is_from_earlier_mission=False):
    spans = intake.store.load_record(mission).list_alarms()
    spans = [span for span in spans if span.is_from_earlier_mission == is_from_earlier_mission]
    return [(span.unit, span.alert, span.has_ended) for span in spans]


def list_ppm(intake, mission):
    return [sample.ppm for _, readings in intake.store.deliveries(mission) for sample in readings.samples]


@on_a_loop
async def test_restarted_station_continues_with_the_same_posterior(tmp_path):
    rows, start_s, estimates = surveys.transects(), time.time() - 400.0, []
    for directory, parts in (("uninterrupted", [rows]), ("restarted", [rows[:150], rows[150:]])):
        anna = Unit(broker := MemoryBroker(), "anna")
        for part in parts:
            async with stations.station(tmp_path / directory, broker=broker) as at:
                await at.send_survey(anna, part, start_s)
                estimate = at.post.estimate
        estimates.append(estimate)

    assert estimates[0].state.status == "located"
    assert estimates[1].state.sources == estimates[0].state.sources


@on_a_loop
async def test_mission_too_long_to_replay_shows_the_stored_estimate_until_new_readings(tmp_path, monkeypatch):
    monkeypatch.setattr(finder_journal, "MAX_REPLAYED_READINGS", 60)
    rows, start_s, anna = surveys.transects(), time.time() - 400.0, Unit(MemoryBroker(), "anna")
    async with stations.station(tmp_path, broker=anna.broker) as at:
        await at.send_survey(anna, rows[:200], start_s)
        before = at.post.estimate
    async with stations.station(tmp_path, broker=anna.broker) as at:
        await asyncio.sleep(0.1)
        await at.post._finder_worker.run(lambda: None)  # Queued behind the refit.
        await asyncio.sleep(0.1)
        assert json.dumps(at.post.estimate.view) == json.dumps(before.view)
        await at.send_survey(anna, rows[200:], start_s)
        assert at.post.estimate.state.sources[0].distance_m(*surveys.LEAK_M) < 10.0


@on_a_loop
async def test_open_mission_keeps_its_config_and_every_default_is_stored(tmp_path):
    async with stations.station(tmp_path) as at:
        Unit(at.broker, "anna").read(2, 3)
        await until(lambda: at.post.estimate.state)
    with closing(sqlite3.connect(tmp_path / "station.sqlite")) as db:
        stored = json.loads(db.execute("SELECT config FROM missions").fetchone()[0])["config"]
    moved = Config.model_validate({"site": {"latitude": 40.001, "longitude": -111.0}})
    async with stations.station(tmp_path, config=moved) as at:
        shown = await at.seen(lambda everything: everything["tracks"])
        await at.ask("/api/missions", {"name": "Next"})
        following = await at.seen(lambda everything: everything["mission"]["id"] == 2)

    assert stored["source"]["height_m"] == [0.0, 2.0] and "team" not in stored
    assert shown["tracks"]["anna"][0][1:3] == [10.0, 20.0] and "keeps the config" in shown["station"]["problems"][0]
    assert following["mission"]["origin"]["latitude"] == 40.001 and not following["station"]["problems"]


@on_virtual_time
@pytest.mark.parametrize("is_restart", [False, True])
async def test_next_mission_keeps_zones_and_silent_units_until_they_are_dismissed(tmp_path, is_restart):
    broker = MemoryBroker()
    async with teams.station(broker, tmp_path) as intake:
        await intake.give(Orders(wind=Wind(from_deg=90.0), keep_out=[ZONE]))
        await say(broker, "down", status(alarm="high", percent_lel=72.0))
        await say(broker, "lost", status())
        await say(broker, "home", status(is_leaving=True))
        await asyncio.sleep(10.0)
        if not is_restart:
            await intake.begin_mission("Next")
    await asyncio.sleep(4000.0 if is_restart else 1.0)
    async with teams.station(broker, tmp_path) as intake:
        await asyncio.sleep(0.5)
        sent = Orders.model_validate_json(broker.retained["plumefinder/station/orders/all"].payload)
        assert (intake.mission.id, sent.keep_out, sent.wind) == (2, (ZONE,), None)
        assert {name: unit.contact for name, unit in intake.record.units.items()} == dict.fromkeys(
            ("down", "lost"), Contact.SILENT
        )
        assert (
            list_alarms(intake, 1)
            == list_alarms(intake, 2, is_from_earlier_mission=True)
            == [("down", Alert.HIGH, False)]
        )

        intake.dismiss_unit("down")
        await intake.begin_mission("Third")
        assert (list(intake.record.units), list_alarms(intake, 3)) == (["lost"], [])
        await say(broker, "down", status(2, alarm="high"))
        await asyncio.sleep(0.2)
        assert list_alarms(intake, 3) == [("down", Alert.HIGH, False)]


@on_virtual_time
async def test_spare_station_keeps_zones_that_are_over_an_hour_old(tmp_path):
    broker = MemoryBroker()
    async with teams.station(broker, tmp_path / "first") as intake:
        await intake.give(Orders(wind=Wind(from_deg=90.0), keep_out=[ZONE]))
    await asyncio.sleep(4000.0)
    async with teams.station(broker, tmp_path / "spare") as intake:
        await asyncio.sleep(0.5)
        assert (intake.orders.keep_out, intake.orders.wind) == ((ZONE,), None)


@on_virtual_time
@pytest.mark.parametrize("clock_error_s", [0.0, -86_400.0, 86_400.0])
async def test_backlog_is_stored_with_the_mission_in_which_it_happened(tmp_path, clock_error_s):
    broker, delivered = MemoryBroker(), []
    async with teams.station(broker, tmp_path, on_readings=delivered.extend) as intake:
        await asyncio.sleep(100.0)
        await intake.begin_mission("Next")
        await asyncio.sleep(20.0)
        now_s = utc_now() + clock_error_s
        episodes = [build_episode(0, "HIGH", 60.0, 50.0), build_episode(1, "LOW", 10.0, 5.0)]
        for number in (1, 2):
            await say(broker, "anna", status(number, age_s=-clock_error_s, alarm_episodes=episodes))
        samples = [*batch(0, 2, utc_s=now_s - 55.0).samples, *batch(2, 1, utc_s=now_s - 8.0).samples]
        await say(broker, "anna", batch(0, samples=samples))
        await asyncio.sleep(0.2)

        assert (list_ppm(intake, 1), list_ppm(intake, 2)) == ([2.0, 3.0], [4.0])
        assert [sample.ppm for _, readings in delivered for sample in readings.samples] == [4.0]
        assert (
            list_alarms(intake, 1)
            == list_alarms(intake, 2, is_from_earlier_mission=True)
            == [("anna", Alert.HIGH, True)]
        )
        assert list_alarms(intake, 2) == [("anna", Alert.LOW, True)]


@on_virtual_time
async def test_released_units_old_alarm_changes_do_not_enter_a_later_mission(tmp_path):
    broker = MemoryBroker()
    async with teams.station(broker, tmp_path) as intake:
        changes = [
            {"number": 0, "alarm": "low", "utc_s": utc_now()},
            {"number": 1, "alarm": "none", "utc_s": utc_now()},
        ]
        await say(broker, "anna", status(1, alarm_changes=changes))
    await asyncio.sleep(4000.0)
    async with teams.station(broker, tmp_path) as intake:
        await say(broker, "anna", status(2, alarm_changes=changes))
        await asyncio.sleep(0.2)
        assert (list_alarms(intake, 1), list_alarms(intake, 2)) == ([("anna", Alert.LOW, True)], [])


@on_virtual_time
async def test_readings_from_before_the_station_started_join_its_new_mission(tmp_path):
    broker = MemoryBroker()
    async with teams.station(broker, tmp_path):
        await say(broker, "ben", status(is_leaving=True))
    await asyncio.sleep(86_400.0)
    async with teams.station(broker, tmp_path) as intake:
        await say(broker, "anna", status())
        await say(broker, "anna", batch(0, utc_s=utc_now() - 600.0))
        await asyncio.sleep(0.2)
        assert (list_ppm(intake, 1), list_ppm(intake, 2)) == ([], [2.0])


@on_virtual_time
async def test_every_alarm_of_a_long_outage_reaches_the_station_with_its_peak(tmp_path):
    broker = MemoryBroker()
    rig = member(broker, tmp_path, "anna")
    peaks_ppm = [7000.0, 6000.0, 6500.0, 6000.0, 7000.0, 6000.0]  # 12 changes: a status holds only 8.
    async with teams.station(broker, tmp_path) as intake, running(rig):
        rig.unit.instrument.team.transport.set_in_range(False)
        await asyncio.sleep(4.0)
        for peak_ppm in peaks_ppm:
            rig.added_ppm = peak_ppm
            await asyncio.sleep(4.0)
            rig.added_ppm = 0.0
            await asyncio.sleep(4.0)
        rig.added_ppm = 60_000.0
        await asyncio.sleep(4.0)
        rig.added_ppm = 0.0
        await asyncio.sleep(4.0)
        rig.unit.instrument.team.transport.set_in_range(True)
        await asyncio.sleep(4.0)
        *ended, latched = intake.store.load_record(1).list_alarms()

    assert [span.peak_ppm for span in ended] == approx(peaks_ppm, rel=0.02)
    assert (latched.alert, latched.has_ended) == (Alert.OVER_RANGE, False)
    assert latched.place == approx((40.0, -111.0), abs=1e-4)


@on_a_loop
async def test_row_claims_the_orders_only_if_everything_on_the_map_was_sent(tmp_path):
    async with stations.station(tmp_path, config=Config.model_validate(YARD | {"wind": {"from_deg": 270.0}})) as at:
        anna, claims = Unit(at.broker, "anna"), []

        async def record_claim():
            battery_percent = float(len(claims))
            anna.report(orders=at.orders_sent.number, battery_percent=battery_percent)
            shown = await at.seen(lambda everything: f"battery {battery_percent:.0f}%" in str(everything["units"]))
            claims.append([fact for fact in shown["units"][0]["facts"] if "order" in fact])
            return shown["orders"]

        await at.ask("/api/missions", {"name": "Next"})
        orders = await record_claim()
        zone = {"corners_m": [[0, 0], [5, 0], [0, 5]]}
        await at.ask("/api/orders", {"mission": 2, "version": orders["version"], "keep_out": [zone]})
        orders = await record_claim()
        await at.ask("/api/orders", {"mission": 2, "version": orders["version"], **orders["unsent"]})
        await record_claim()

    assert claims == [[], ["has only the ordered keep-out zones"], ["has the orders"]]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"keep_out": [{"corners_m": [[0, 0], [9, 9], [9, 0], [0, 9]]}]}, "edges cross"),
        ({"keep_out": [{"corners_m": [[0, 0], [5, 5], [9, 9]]}]}, "edges cross or overlap"),
        ({"keep_out": [{"corners_m": [[0, 0], [5, 5]]}]}, "3 to 50 corners"),
        ({"wind": {"from_deg": 9000.0}}, "from 0 to 360°"),
        ({"wind": {"speed_mps": [6.0, 2.0]}}, "the least not above the most"),
        ({"area": {"east_m": [5, 5], "north_m": [0, 9]}}, "Move a corner"),
    ],
)
@on_a_loop
async def test_invalid_order_is_refused_in_plain_words(tmp_path, change, expected):
    async with stations.station(tmp_path) as at:
        for path in ("/api/orders/check", "/api/orders"):
            reply = await at.ask(path, FIRST_ORDER | change)
            assert reply.status == 400 and expected in await reply.text()
        assert at.orders_sent is None


@on_a_loop
async def test_nothing_is_ruled_out_beside_an_alarm_that_gave_no_reading(tmp_path, command):
    async with stations.station(tmp_path, config=SMALL_AREA) as at:
        await at.send_survey(Unit(at.broker, "anna"), surveys.transects(rate_g_per_s=0.0), time.time() - 400.0)
        assert at.post.estimate.state.ruled_out_g_per_s
        Unit(at.broker, "ben").report(alarm="high", alert="OVER RANGE")
        await until(lambda: at.post.estimate.state.ruled_out_g_per_s is None)
        view = at.post.estimate.view
        path = await at.download_log(1, tmp_path / "mission.mcap")

    for name in ("locate", "replay"):
        result = await asyncio.to_thread(command.json, name, path)
        assert (result["alarm"], result["ruled_out_g_per_s"], result["peak_ppm"]) == ("high", None, 50_000.0)
    assert view["warnings"] == ["Flammable gas: the readings reached the high alarm."]
    assert view["status"] == "searching" and "Nothing above" not in str(view) and "No plume" not in view["headline"]


@on_a_loop
async def test_late_alarm_withdraws_what_a_past_mission_ruled_out(tmp_path):
    async with stations.station(tmp_path, config=SMALL_AREA) as at:
        await at.send_survey(Unit(at.broker, "anna"), surveys.transects(rate_g_per_s=0.0), time.time() - 400.0)
        await at.ask("/api/missions", {"name": "Next"})
        before = await (await at.ask("/api/missions/1")).text()
        Unit(at.broker, "ben").report(alarm_episodes=[build_episode(0, "GAS_WARNING", 300.0, 290.0)])
        live = await at.seen(lambda everything: everything["units"])
        incident = read_incident(await at.download_log(1, tmp_path / "mission.mcap"))
        after = await (await at.ask("/api/missions/1")).json()

    assert "Nothing above" in before and "to 2 m high" in before and "Nothing above" not in str(after)
    assert (live["alarms"][0]["is_from_earlier_mission"], after["alarms"][0]["text"]) == (True, "GAS SUSPECTED")
    assert incident.state.ruled_out_g_per_s is None


@on_a_loop
async def test_one_unit_in_gas_is_not_described_as_raised_readings_everywhere(tmp_path):
    async with stations.station(tmp_path) as at:
        Unit(at.broker, "anna").read(*[2] * 40)
        Unit(at.broker, "ben").read(12_000, east_m=60.0)
        await until(lambda: at.post.board.readings == 41)
        await at.send_survey(
            Unit(at.broker, "cy"), [{"time_s": 0.0, "east_m": 5.0, "north_m": 5.0, "ppm": 2.0}], time.time() + 1.0
        )
        headline = at.post.estimate.view["headline"]

    assert headline.startswith("Gas") and "half" not in headline


def test_report_of_a_teammates_readings_labels_raw_and_compensated_peaks():
    # A first-order sensor with a time constant of 8 s reads 15,000 * (1 - exp(-3 / 8)) = 4,691 ppm after 3 s.
    times_s = [index / 4 for index in range(53)]
    ppms = [15_000.0 * (1.0 - math.exp(-max(time_s - 10.0, 0.0) / 8.0)) for time_s in times_s]
    readings = [Reading(time_s=t, east_m=0.0, north_m=0.0, ppm=ppm) for t, ppm in zip(times_s, ppms, strict=True)]
    [span] = complete_from_readings([], readings, Config(), lambda _: Sensor(rise_s=8.0, noise_ppm=5.0), None)

    assert (span.level, span.peak_percent_lel) == ("high", approx(30.0, abs=1.0))
    assert span.peak_text.endswith("%LEL lag-compensated; 4,691 ppm raw")


@on_a_loop
async def test_mission_with_an_alarm_and_no_reading_has_a_log(tmp_path):
    async with stations.station(tmp_path) as at:
        Unit(at.broker, "ben").report(alarm_episodes=[build_episode(0, "OVER_RANGE", 30.0)])
        await at.seen(lambda everything: everything["alarms"])
        incident = read_incident(await at.download_log(1, tmp_path / "mission.mcap"))

    assert [(span.unit, span.level, span.end_s - span.start_s) for span in incident.alarms] == [
        ("ben", "over range", approx(30.0))
    ]


async def send_backlog(at, unit, rows, start_utc_s):
    """Send `rows`, and wait until all of the unit's readings are stored."""
    unit.report(alarm_episodes=[])
    for index in range(0, len(rows), 50):
        unit.send_rows(rows[index : index + 50], start_utc_s)
        await until(lambda: at.post.intake.store.counts([(unit.name, "a")]) == [unit.count])


@on_a_loop
async def test_backlog_updates_the_estimate_of_a_past_mission(tmp_path):
    async with stations.station(tmp_path, config=SMALL_AREA) as at:
        start_s = time.time() - 400.0
        await at.send_survey(Unit(at.broker, "anna"), surveys.transects(rate_g_per_s=0.0), start_s)
        await at.ask("/api/missions", {"name": "Next"})
        before = await (await at.ask("/api/missions/1")).text()
        await send_backlog(at, Unit(at.broker, "ben"), surveys.transects(rate_g_per_s=40.0), start_s)
        after, repeated = [(await (await at.ask("/api/missions/1")).json())["estimate"] for _ in range(2)]
        result = result_of(read_incident(await at.download_log(1, tmp_path / "mission.mcap")))

    assert "Nothing above" in before and "Nothing above" not in str(after) and repeated == after
    low_g_per_s, high_g_per_s = result.state.sources[0].rate_interval_g_per_s
    assert after["status"] == "located" and result.state.sources[0].holds(*surveys.LEAK_M)
    assert low_g_per_s < 40.0 < high_g_per_s and "lacks" not in result.notes[0]


@on_a_loop
async def test_report_counts_unprocessed_readings_with_old_timestamps(tmp_path):
    async with stations.station(tmp_path, config=SMALL_AREA) as at:
        start_s, rows = time.time() - 400.0, surveys.transects(rate_g_per_s=0.0)
        await at.send_survey(Unit(at.broker, "anna"), rows[:100], start_s)
        at.post._analyst._advance = lambda *_: asyncio.Event().wait()  # The estimator stalls.
        await send_backlog(at, Unit(at.broker, "ben"), rows[:40], start_s)
        result = result_of(read_incident(await at.download_log(1, tmp_path / "mission.mcap")))

    assert "It lacks 40 of the readings" in result.notes[0]


def test_every_sample_field_has_a_column():
    assert set(schema.COLUMNS) == set(Sample.model_fields)


@on_virtual_time
@pytest.mark.parametrize("is_bump_test", [False, True])
async def test_gas_that_returns_under_a_latched_alarm_is_a_new_onset(tmp_path, is_bump_test):
    broker, states = MemoryBroker(), []
    rig = member(broker, tmp_path, "anna")
    async with teams.station(broker, tmp_path) as intake, running(rig):
        await asyncio.sleep(9.0)
        if is_bump_test:
            await choose(rig, "Bump test", "Start the test")
        for added_ppm, duration_s in ((15_000.0, 5.0), (0.0, 40.0), (14_000.0, 8.0)):
            rig.added_ppm = added_ppm
            await asyncio.sleep(duration_s)
            states += [(span.onset_count, span.is_bump_test) for span in intake.record.list_alarms()]

    assert states == [(1, is_bump_test), (1, is_bump_test), (2, False)]


@pytest.mark.parametrize("bump_test_flags", [(True, False), (False, True)])
def test_over_range_without_a_value_outside_a_bump_test_is_real_gas(bump_test_flags):
    tracker = AlarmTracker()
    tracker.add_alert(0.0, Alert.OVER_RANGE)
    tracker.add_sample(0.0, None, 30.0 if bump_test_flags[0] else None, None, bump_test_flags[0], True)
    tracker.add_sample(1.0, None, None, None, bump_test_flags[1], has_unmeasured_gas=True)

    assert not tracker.active.is_bump_test


@on_virtual_time
@pytest.mark.parametrize("end_age_s", [10.0, None])
async def test_alarm_that_spans_two_missions_out_of_range_is_in_both(tmp_path, end_age_s):
    broker = MemoryBroker()
    async with teams.station(broker, tmp_path) as intake:
        await asyncio.sleep(100.0)
        await intake.begin_mission("Next")
        await asyncio.sleep(20.0)
        await say(broker, "anna", status(alarm_episodes=[build_episode(0, "HIGH", 50.0, end_age_s)]))
        await asyncio.sleep(0.2)
        [first] = intake.store.load_record(1).list_alarms()

        assert (first.end_s - first.start_s, first.has_ended) == (approx(30.0, abs=0.5), False)
        assert list_alarms(intake, 2) == [("anna", Alert.HIGH, end_age_s is not None)]


@pytest.mark.parametrize("has_episodes", [False, True])
@on_a_loop
async def test_yesterdays_alarm_is_shown_but_is_not_gas_of_the_new_mission(tmp_path, has_episodes):
    async with stations.station(tmp_path, config=SMALL_AREA, utc_now=lambda: time.time() - 86_400.0) as at:
        episodes = [build_episode(0, "HIGH", 1.0, None, 40.0)] if has_episodes else None
        Unit(at.broker, "ben", clock_error_s=-86_400.0).report(alarm="high", alarm_episodes=episodes, is_leaving=True)
        await at.seen(lambda everything: everything["alarms"])
    async with stations.station(tmp_path, config=SMALL_AREA) as at:
        await at.seen(lambda everything: everything["alarms"][0]["end_s"] is None)
        restarted = status(stream="b", utc_s=time.time(), place=None, alarm_episodes=[] if has_episodes else None)
        await say(at.broker, "ben", restarted)
        await at.send_survey(Unit(at.broker, "anna"), surveys.transects(rate_g_per_s=0.0), time.time() - 400.0)
        incident = read_incident(await at.download_log(2, tmp_path / "mission.mcap"))

    assert result_of(incident).state.ruled_out_g_per_s and incident.end_s - incident.start_s < 3600.0
    assert (incident.alarms, [span.unit for span in incident.earlier_alarms]) == ([], ["ben"])


@on_a_loop
async def test_row_of_a_unit_that_rejected_the_area_does_not_claim_the_orders(tmp_path):
    async with stations.station(tmp_path) as at:
        await at.ask("/api/orders", FIRST_ORDER | {"area": YARD["area"]})
        Unit(at.broker, "anna").report(orders=at.orders_sent.number, has_rejected_area=True)
        [row] = (await at.seen(lambda everything: everything["units"]))["units"]

    assert "has the orders" not in row["facts"] and "Lacks the ordered area and wind" in row["faults"][0]


@on_a_loop
async def test_unit_on_another_gas_is_marked_after_a_restart_and_in_the_report(tmp_path):
    async with stations.station(tmp_path) as at:
        Unit(at.broker, "anna").read(2)
        Unit(at.broker, "ben", gas="propane").read(900, 5000)
        await until(lambda: at.post.board.readings == 3 and at.post.estimate.state)
    async with stations.station(tmp_path) as at:
        anna, ben = (await at.seen(lambda everything: everything["tracks"]))["units"]
        incident = read_incident(await at.download_log(1, tmp_path / "mission.mcap"))

    assert "set for propane, not methane: left out" in ben["faults"][-1] and "left out" not in str(anna)
    assert "leave out 2 of the readings of ben. It is set for propane" in incident_html(incident, result_of(incident))


@on_a_loop
async def test_late_alarm_is_in_a_past_missions_warnings_and_its_map_marks_alarms_and_silent_units(tmp_path):
    async with stations.station(tmp_path) as at:
        Unit(at.broker, "cy").report(place=stations.build_place(70.0, 10.0))
        await at.send_survey(Unit(at.broker, "anna"), surveys.transects(), time.time() - 400.0)
        await until(lambda: at.post.intake.record.units["cy"].contact is Contact.SILENT)
        await at.ask("/api/missions", {"name": "Next"})
        Unit(at.broker, "ben").report(alarm_episodes=[build_episode(0, "HIGH", 300.0, 290.0, 60.0, (130.0, 50.0))])
        incident = read_incident(await at.download_log(1, tmp_path / "mission.mcap"))
        past = await (await at.ask("/api/missions/1")).json()
    result = result_of(incident)
    markers = {
        line.get_marker(): line.get_xydata().tolist() for line in draw_incident_map(incident, result).axes[0].lines
    }

    assert past["estimate"]["warnings"] == list(result.warnings) and "high alarm" in result.warnings[0]
    assert (markers["^"], markers["s"]) == ([approx([130.0, 50.0], abs=0.1)], [approx([70.0, 10.0], abs=0.1)])
