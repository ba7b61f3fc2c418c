"""The unit with an antenna, through the emulator's wires, buttons and screen."""

import asyncio
from asyncio import sleep
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pygame
import pytest
from pytest import approx

from plumefinder import Reading
from plumefinder.alarms import Alert
from plumefinder.drivers.panel import LEFT, MIDDLE, RIGHT
from plumefinder.emulator.faults import AntennaFault, Fault
from plumefinder.emulator.walker import train_antenna, work_the_buttons
from plumefinder.mission.log_antenna import read_antenna
from plumefinder.mission.log_reader import messages, read_mission
from plumefinder.mission.replay import replay_log
from plumefinder.screen.pages import SIZE_PX, draw
from plumefinder.screen.view import Page
from plumefinder.unit.backlog import MOST_WAITING, Backlog
from plumefinder.unit.doctor import examine
from rigs import lab_rig, meadow_rig, on_virtual_time, tones_during

SETTLED_S = 14


def last_log(folder):
    return max((folder / "storage/logs").iterdir())


def picture(view):
    surface = pygame.Surface(SIZE_PX, depth=32)
    draw(surface, view)
    return pygame.surfarray.array3d(surface)


@on_virtual_time
async def test_each_second_has_its_hit_its_place_and_its_own_wind_and_the_log_replays(tmp_path):
    rig = meadow_rig(tmp_path)
    air = rig.world.air
    air.advance, air.wind_mps, rig.facing_deg = lambda _: None, (2.0, 0.0), 130.0
    async with rig.running():
        await sleep(20.1)
        air.wind_mps = (0.0, 3.0)
        for time_s in (22.3, 27.3):
            rig.antennae.add_whiff(time_s, 2.0)
        await sleep(12)
        assert rig.view.hits.recent == "2"
        await rig.press(LEFT)
        assert (rig.view.page, len(rig.view.traces.hit_places)) == (Page.ANTENNA, 1)  # It spans 8 s.
        assert picture(rig.view).any()
        await rig.press(LEFT)
        assert rig.view.chart.hits_m == [approx(rig.world.start_m, abs=0.01)] * 2
    result, compared, differing = replay_log(last_log(tmp_path))
    seconds = {reading.time_s: reading for reading in result.readings}
    assert (compared, differing, set(np.diff(list(seconds)))) == (len(seconds), 0, {1.0})
    assert [time_s for time_s, reading in seconds.items() if reading.hit] == [23, 28]
    assert {(reading.ppm, reading.sensor) for reading in seconds.values()} == {(None, "antenna")}
    assert (seconds[20].wind_speed_mps, seconds[20].wind_from_deg) == approx((2, 270), rel=0.01)
    assert (seconds[22].wind_speed_mps, seconds[22].wind_from_deg) == approx((3, 180), rel=0.01)
    assert [hit["time_s"] for *_, hit in messages(last_log(tmp_path), ("hit",))] == approx([22.4, 27.4], abs=0.1)
    times_s, volts = read_antenna(last_log(tmp_path))
    assert (np.diff(times_s), times_s[-1] > 32) == (approx(0.01, abs=1e-5), True)
    assert np.median(volts, axis=0) == approx([1.024] * 4, abs=0.03)


@on_virtual_time
async def test_without_a_gas_sensor_nothing_suggests_that_gas_is_watched(tmp_path):
    (tmp_path / "storage").mkdir()
    (tmp_path / "storage/memory.json").write_text('{"latched": ["HIGH"]}')
    rig = meadow_rig(tmp_path)
    async with rig.running():
        await sleep(SETTLED_S)
        assert (rig.unit.instrument.alert, await tones_during(rig, 31)) == (Alert.CONFIDENCE, set())
        for page in Page:
            view = replace(rig.view, page=page)
            assert (picture(view) == picture(replace(view, ppm="7", percent_lel="7"))).all()
            assert (picture(view)[208:, :32] == picture(rig.view)[208:, :32]).all()
        await rig.press(MIDDLE)
        assert not {"Gas", "Zero", "Bump test"} & set(rig.view.menu.items)
    assert rig.unit.instrument.storage.memory.latched == ("HIGH",)


@on_virtual_time
async def test_advice_to_stay_reads_differently_from_no_search(tmp_path):
    rig = meadow_rig(tmp_path)
    async with rig.running():
        await sleep(SETTLED_S)
        searcher = rig.unit.instrument.searches.current
        searcher.advice = replace(searcher.advice, state=replace(searcher.advice.state, heading_deg=None))
        rig.unit.instrument.refresh()
        staying = rig.unit.view()
        rig.faults.add(AntennaFault.NO_WIND)
        await sleep(4)
        assert (staying.stands, rig.view.stands, rig.view.needle) == (True, False, None)
        assert rig.view.line == "Anemometer: no data"
        assert (picture(staying)[:160, 32:184] != picture(rig.view)[:160, 32:184]).mean() > 0.4


@on_virtual_time
async def test_a_gas_sensor_beside_it_alarms_but_is_not_searched_by(tmp_path):
    rig = meadow_rig(tmp_path, "catalogue")
    async with rig.running():
        await sleep(SETTLED_S + 2)
        await rig.choose("Gas", "Propane")
        rig.added_ppm = 7500.0
        await sleep(8)
        assert (rig.view.banner, rig.view.needle.leads_out, rig.view.stands) == ("GAS ALARM", True, False)
    mission = read_mission(last_log(tmp_path))
    assert mission.carried and {reading.ppm for reading in mission.readings} == {None}
    assert mission.search.config.sensor_named("antenna").rise_s == 0


@on_virtual_time
async def test_training_feeds_the_search_nothing_and_survives_a_restart_as_the_search_does(tmp_path):
    rig = meadow_rig(tmp_path)
    async with rig.running():
        await sleep(SETTLED_S)
        await train_antenna(rig)
        await sleep(SETTLED_S)
    training, readings = rig.unit.instrument.antenna.training, read_mission(last_log(tmp_path)).readings
    assert training.whiffs == approx(40 / 2.25, abs=4)
    assert not [reading for reading in readings if reading.hit or SETTLED_S < reading.time_s < SETTLED_S + 80]
    rig = meadow_rig(tmp_path)
    rig.utc += timedelta(minutes=3)
    async with rig.running():
        await sleep(SETTLED_S)
        assert (rig.unit.instrument.antenna.training, rig.view.banner) == (training, "SEARCHING")
        (tmp_path / "made.json").write_text(training.model_dump_json(), "utf-8-sig")
        await rig.choose("Forget training", "Forget it")
        await sleep(1)
    assert len(read_mission(last_log(tmp_path)).carried) == len(readings)
    assert meadow_rig(tmp_path).unit.instrument.antenna.training is None
    assert (
        meadow_rig(tmp_path, antenna={"training": tmp_path / "made.json"}).unit.instrument.antenna.training == training
    )


@pytest.mark.parametrize(
    ("mishap", "outcome"), [("no source", "No antenna responded"), ("cancel", "cancelled"), ("bus", "no antenna data")]
)
@on_virtual_time
async def test_training_that_fails_says_why_and_waits_for_the_source_to_be_put_away(tmp_path, mishap, outcome):
    rig = meadow_rig(tmp_path)
    async with rig.running():
        await sleep(9)
        await rig.choose("Train antenna", "Record clean air")
        await sleep(41)
        await rig.press(RIGHT)
        if mishap == "cancel":
            await rig.choose("Cancel training")
        rig.faults |= {Fault.STUCK_BUS} if mishap == "bus" else set()
        await sleep(41 if mishap == "no source" else 3)
        rig.faults.clear()
        await sleep(3)
        assert (outcome in rig.view.line, rig.view.labels[2], rig.view.needle) == (True, "Search", None)
        await rig.press(RIGHT)
        await sleep(SETTLED_S)
        assert (rig.view.banner, rig.view.line) == ("SEARCHING", "Antenna not trained")


@on_virtual_time
async def test_a_damaged_training_file_is_a_fault_and_the_search_goes_on(tmp_path):
    (tmp_path / "cut.json").write_text('{"version": 1, "whi')
    rig = meadow_rig(tmp_path, antenna={"training": tmp_path / "cut.json"})
    async with rig.running():
        await sleep(SETTLED_S)
        assert "not a training" in rig.unit.instrument.faults["Training"]
        assert rig.view.needle or rig.view.stands


@pytest.mark.parametrize(
    ("fault", "health"),
    [
        (AntennaFault.DEAD_CHANNEL, ["flat", "good", "good", "good"]),
        (AntennaFault.CLIPPED_CHANNEL, ["good", "good", "good", "clipped"]),
        (AntennaFault.HUM, ["hum"] * 4),
    ],
)
@on_virtual_time
async def test_an_ailing_channel_is_shown_and_the_others_still_hit(tmp_path, fault, health):
    rig = meadow_rig(tmp_path)
    rig.faults.add(fault)
    async with rig.running():
        await sleep(SETTLED_S)
        rig.antennae.add_whiff(17.3, 2.0)
        await rig.press(LEFT)
        await sleep(7)
        assert [word for word, _ in rig.view.traces.health] == health
    assert [reading.time_s for reading in read_mission(last_log(tmp_path)).readings if reading.hit] == [18]


@pytest.mark.parametrize(("fault", "channels"), [(Fault.STUCK_BUS, 4), (AntennaFault.DEAD_CHANNEL, 1)])
@on_virtual_time
async def test_a_blind_antenna_gives_no_readings_rather_than_no_hits(tmp_path, fault, channels):
    rig = meadow_rig(tmp_path, antenna={"channels": channels})
    async with rig.running():
        await sleep(SETTLED_S)
        rig.faults.add(fault)
        await sleep(6)
        assert (rig.view.banner, rig.view.hits.recent, rig.view.needle, rig.view.stands) == ("FAULT", "--", None, False)
        rig.faults.clear()
        await sleep(SETTLED_S + 2)
        assert rig.view.banner == "SEARCHING"
    times_s = [reading.time_s for reading in read_mission(last_log(tmp_path)).readings]
    assert not [time_s for time_s in times_s if SETTLED_S + 3 < time_s <= SETTLED_S + 7]


@on_virtual_time
async def test_an_estimator_that_cannot_use_hits_says_so(tmp_path):
    rig = meadow_rig(tmp_path, estimator="anderson")
    async with rig.running():
        await sleep(SETTLED_S)
        assert (rig.view.page, "needs ppm" in rig.view.text) == (Page.PROBLEM, True)


@pytest.mark.parametrize(
    ("mishap", "failed"),
    [
        (None, []),
        (AntennaFault.DEAD_CHANNEL, ["Antenna channels"]),
        (AntennaFault.CLIPPED_CHANNEL, ["Antenna channels"]),
        ("slow bus", ["Antenna"]),
        ("no chip", ["Antenna"]),
        ("no anemometer", ["Wind for hits"]),
    ],
)
@on_virtual_time
async def test_doctor_checks_the_antenna(tmp_path, mishap, failed):
    rig = meadow_rig(tmp_path, anemometer="none" if mishap == "no anemometer" else None)
    rig.faults.add(mishap)
    rig.bus.link.byte_s *= 8 if mishap == "slow bus" else 1
    if mishap == "no chip":
        del rig.bus.chips[0x48]
    rig.pins.reset()
    devices = asyncio.create_task(rig.run_devices())
    checks = await examine(rig.world.config, None, rig.wiring)
    devices.cancel()
    assert [check.name for check in checks if not check.passed] == [*failed, "Antenna training", "Compass calibration"]
    assert all(check.remedy for check in checks if not check.passed)


def test_a_backlog_never_merges_hits():
    backlog = Backlog()
    readings = [Reading(time_s=step, east_m=0.0, north_m=0.0, hit=step % 7 == 0) for step in range(200)]
    for reading in readings:
        backlog.add(reading)
    assert backlog.take_all() == readings[-MOST_WAITING:]


@pytest.mark.parametrize("ppm", [15_000.0, 80_000.0])
@on_virtual_time
async def test_the_walker_acknowledges_a_latched_alarm_only_in_clean_air(tmp_path, ppm):
    rig = lab_rig(tmp_path, stands=True)
    async with rig.running():
        walker = asyncio.create_task(work_the_buttons(rig))
        rig.added_ppm = ppm
        await sleep(15)
        assert rig.unit.instrument.alert.value.latches
        rig.added_ppm = 0.0
        await sleep(15)
        assert not rig.unit.instrument.alert.value.is_gas
        walker.cancel()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("meadow", "--estimator", "anderson"), "needs ppm"),
        (("meadow", "--anemometer", "none"), "anemometer"),
        (("yard", "--truth", "parcels"), "with meadow"),
        (("lab", "--fault", "hum"), "with meadow"),
    ],
)
def test_emulate_refuses_what_does_not_go_together(command, arguments, message):
    assert message in command.refusal("emulate", *arguments, "--headless")


def test_emulate_meadow_trains_itself_and_then_searches(command, tmp_path, monkeypatch):
    monkeypatch.setattr("plumefinder.emulator.meadow.STAYS_S", (110,))  # The time limit is their sum.
    result = command.json("emulate", "meadow", "--headless", "--truth", "filaments", "--log", tmp_path / "a.mcap")
    assert (result["truth"]["rate_g_per_s"], 10 < result["time_s"] < 30) == (None, True)
    assert any(note.get("training") for *_, note in messages(tmp_path / "a.mcap", ("note",)))
    assert read_mission(tmp_path / "a.mcap").search.config.estimator == "lagrangian"


@on_virtual_time
async def test_without_an_antenna_the_lagrangian_estimator_gets_ppm(tmp_path):
    rig = lab_rig(tmp_path, anemometer="windsonic", estimator="lagrangian")
    async with rig.running():
        await sleep(10)
        assert (rig.unit.instrument.faults, rig.view.hits, rig.unit.instrument.state.ppm is None) == ({}, None, False)
