"""The whole unit, through the emulator's wires, buttons, screen and buzzer."""

import time
from asyncio import sleep
from datetime import timedelta
from itertools import pairwise

import numpy as np
import pytest
from pytest import approx

from plumefinder import Reading, SetArea, SetWind
from plumefinder.alarms import Alert
from plumefinder.bench.unit import HEALTHY_FAULTS, fault_noticed_s
from plumefinder.drivers.panel import LEFT, RIGHT
from plumefinder.emulator.faults import Fault
from plumefinder.emulator.fittings import fitted
from plumefinder.emulator.lab import lab_world
from plumefinder.emulator.rig import Rig
from plumefinder.mission.log_reader import messages, read_mission
from plumefinder.mission.replay import replay_log
from plumefinder.model.config import Sensor
from plumefinder.screen.view import Page
from plumefinder.unit import history, searches
from plumefinder.unit.backlog import MOST_WAITING, Backlog
from plumefinder.unit.unfinished import read_unfinished
from rigs import choose, lab_rig, on_virtual_time, tones_during

FAULTS = [fault for fault in Fault if fault not in HEALTHY_FAULTS]
GAS_FAULTS = (Fault.GAS_CABLE, Fault.GARBAGE, Fault.FROZEN)
LOW_PPM, HIGH_PPM = 6000.0, 15_000.0


def logs(folder):
    return sorted((folder / "storage/logs").iterdir())


@pytest.mark.parametrize(
    ("sensor", "anemometer"), [("fast", "windsonic"), ("fast_i2c", "trisonica"), ("lines", "nmea"), ("fast", "none")]
)
@on_virtual_time
async def test_the_needle_leads_to_the_leak_and_the_log_replays_exactly(tmp_path, sensor, anemometer):
    rig = lab_rig(tmp_path, sensor, anemometer)
    async with rig.running():
        await sleep(70)
        assert rig.view.banner == "LEAK LOCATED"
    result, compared, differing = replay_log(logs(tmp_path)[-1])
    assert result.state.sources[0].distance_m(0.64, 1.07) < 0.1
    assert (compared > 300, differing) == (True, 0)
    if anemometer != "none":
        assert (result.readings[20].wind_speed_mps, result.readings[20].wind_from_deg) == approx((2, 270), rel=0.05)


@on_virtual_time
async def test_it_starts_with_the_warning_and_never_shows_warm_up_as_zero(tmp_path):
    rig = lab_rig(tmp_path)
    async with rig.running():
        await sleep(1)
        assert (rig.view.page, rig.view.ppm, rig.view.percent_lel, rig.view.needle) == (
            Page.NOTICE,
            "WAIT",
            "WAIT",
            None,
        )


@on_virtual_time
async def test_the_needle_is_relative_to_where_the_unit_points(tmp_path):
    rig = lab_rig(tmp_path, stands=True)
    async with rig.running():
        rig.facing_deg = 130.0
        await sleep(9.05)
        view = rig.unit.view()
        assert (view.needle.angle_deg + 130.0) % 360 == approx(rig.unit.instrument.heading_deg, abs=1.0)


@on_virtual_time
async def test_without_a_compass_the_course_serves_while_walking(tmp_path):
    rig = lab_rig(tmp_path, compass={"kind": "none"})
    async with rig.running():
        await sleep(9)
        assert not rig.view.needle.is_north_up
        rig.steer = lambda: None
        await sleep(1)
        assert rig.view.needle.is_north_up


@pytest.mark.parametrize(("sensor", "within_s"), [("fast", 3.0), ("catalogue", 4.0)])
@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_shown_and_heard_in_time(tmp_path, fault, sensor, within_s):
    assert fault_noticed_s(fault, sensor, tmp_path) <= within_s


@pytest.mark.parametrize("fault", FAULTS)
@on_virtual_time
async def test_alarms_go_on_through_a_fault_and_the_unit_recovers(tmp_path, fault):
    rig = lab_rig(tmp_path, stands=True)
    async with rig.running():
        await sleep(10)
        rig.faults.add(fault)
        await sleep(3)
        if fault in GAS_FAULTS:
            assert (rig.view.ppm, rig.view.needle) == ("----", None)
        else:
            assert (rig.view.needle is None) == (fault not in (Fault.STUCK_BUS, Fault.FULL_DISK, Fault.FLAT_BATTERY))
            rig.added_ppm = LOW_PPM
            await sleep(1)
            assert Alert.LOW.value.tone_hz in await tones_during(rig, 1)
            assert (rig.view.banner, rig.view.needle.leads_out) == ("GAS ALARM", True)
        rig.added_ppm = 0.0
        rig.faults.clear()
        await sleep(15)
        assert rig.unit.instrument.alert is Alert.CONFIDENCE
        assert not rig.view.needle.leads_out
    times_s = [
        time_s
        for log in logs(tmp_path)
        for _, time_s, content in messages(log, ("sample",))
        if content["ppm"] is not None
    ]
    assert fault in GAS_FAULTS or max(b - a for a, b in pairwise(times_s)) < 0.3
    assert replay_log(logs(tmp_path)[-1])[2] == 0
    assert all(abs(reading.east_m - 3.6) < 0.01 for reading in read_mission(logs(tmp_path)[-1]).readings)


@on_virtual_time
async def test_a_stuck_bus_takes_an_i2c_sensor_with_it_and_gives_it_back(tmp_path):
    rig = lab_rig(tmp_path, "fast_i2c", stands=True)
    async with rig.running():
        await sleep(10)
        rig.faults.add(Fault.STUCK_BUS)
        await sleep(3)
        assert rig.view.banner == "NO GAS DATA"
        rig.faults.clear()
        await sleep(4)
        assert rig.view.banner == "SEARCHING"


@on_virtual_time
async def test_a_jumping_wall_clock_changes_nothing(tmp_path, monkeypatch):
    rig = lab_rig(tmp_path)
    async with rig.running():
        await sleep(10)
        monkeypatch.setattr(time, "time", lambda: 0.0)
        rig.faults.add(Fault.CLOCK_JUMP)
        await sleep(5)
        assert (rig.unit.instrument.alert, rig.view.needle is None) == (Alert.CONFIDENCE, False)
    assert read_mission(logs(tmp_path)[0]).readings[-1].time_s == approx(15, abs=0.5)


@on_virtual_time
async def test_a_broken_config_is_named_and_the_alarms_still_work(tmp_path):
    rig = lab_rig(tmp_path, config_problem="[wind]: unknown key 'frm_deg'.")
    async with rig.running():
        await sleep(10)
        assert "frm_deg" in rig.view.text
        rig.added_ppm = HIGH_PPM
        await sleep(1)
        assert rig.view.banner == "HIGH GAS"


@on_virtual_time
async def test_the_high_alarm_survives_a_restart_and_clears_only_in_clean_air(tmp_path):
    rig = lab_rig(tmp_path, stands=True)
    async with rig.running():
        await sleep(5)
        rig.added_ppm = HIGH_PPM
        await sleep(2)
        await rig.press(RIGHT)
        assert rig.view.banner == "HIGH GAS"
    rig = lab_rig(tmp_path, stands=True)
    async with rig.running():
        assert await tones_during(rig, 0.5) == {Alert.HIGH.value.tone_hz}
        await rig.press(RIGHT)  # Still warming up, so the air is not known to be clean.
        await sleep(8)
        assert rig.view.banner == "HIGH GAS"
        await rig.press(RIGHT)
        assert not rig.unit.instrument.alert.value.is_gas


@on_virtual_time
async def test_over_range_takes_a_deliberate_reset(tmp_path):
    rig = lab_rig(tmp_path, stands=True)
    async with rig.running():
        await sleep(5)
        rig.added_ppm = 80_000.0
        await sleep(3)
        rig.added_ppm = 0.0
        await sleep(6)
        await rig.press(RIGHT)
        assert (rig.view.banner, rig.view.percent_lel) == ("OVER RANGE", "OVER")
        await choose(rig, "Reset the alarm")
        assert not rig.unit.instrument.alert.value.is_gas


@on_virtual_time
async def test_an_alarm_outlasts_the_sensor(tmp_path):
    rig = lab_rig(tmp_path, stands=True)
    async with rig.running():
        await sleep(5)
        rig.added_ppm = LOW_PPM
        await sleep(2)
        rig.faults.add(Fault.GAS_CABLE)
        await sleep(20)
        assert (rig.view.banner, rig.view.ppm) == ("GAS ALARM", "----")


@pytest.mark.parametrize("gas", ["Methane", "Pentane"])
@on_virtual_time
async def test_the_catalogue_sensor_alarms_before_its_reading_does_for_any_gas(tmp_path, gas):
    rig = lab_rig(tmp_path, "catalogue", stands=True)
    async with rig.running():
        await sleep(10)
        await choose(rig, "Gas", gas)
        rig.added_ppm = 7500.0  # 15 %LEL, which an 8 s lag takes 8.8 s to show as 10.
        await sleep(5.5)
        assert (rig.view.banner, rig.view.gas) == ("GAS ALARM", gas.lower())


@on_virtual_time
async def test_noise_alone_sets_off_no_alarm(tmp_path):
    # Compensation multiplies this noise tenfold, to nearly the low alarm's level.
    rng = np.random.default_rng(0)
    world = fitted(lab_world(rng)).told(sensor=Sensor(rise_s=20.0, noise_ppm=400.0))
    rig = Rig(world, rng, tmp_path, config_problem="no search is needed")
    async with rig.running():
        await sleep(200)
    assert not [
        content for _, _, content in messages(logs(tmp_path)[-1], ("alert",)) if content["alert"] in ("LOW", "HIGH")
    ]


@pytest.mark.parametrize("wind", [{"from_deg": 200.0}, {}])
@on_virtual_time
async def test_the_way_out_needs_no_estimator(tmp_path, wind):
    """The gas began at once, so the air just behind is clean, whatever wind was entered."""
    rig = lab_rig(tmp_path, wind=wind)
    rig.faults.add(Fault.HANG)
    rig.steer = lambda: 270.0
    async with rig.running():
        await sleep(15)
        rig.added_ppm = LOW_PPM
        await sleep(1)
        assert rig.unit.instrument.heading_deg == approx(90.0, abs=1)


@on_virtual_time
async def test_a_toxic_gas_gets_a_reading_but_no_needle(tmp_path):
    rig = lab_rig(tmp_path, "lines", gas="sulfur_dioxide")
    async with rig.running():
        rig.added_ppm = 100.0
        await sleep(12)
        assert (rig.view.needle, float(rig.view.ppm)) == (None, approx(100, abs=30))
        assert "Toxic" in rig.view.line


@on_virtual_time
async def test_bump_test_gas_sounds_the_alarm_but_never_reaches_the_finder(tmp_path):
    rig = lab_rig(tmp_path, stands=True)
    async with rig.running():
        await sleep(9)
        await choose(rig, "Bump test", "Start the test")
        rig.added_ppm = LOW_PPM
        await sleep(5)
        assert rig.view.banner == "GAS ALARM"
        rig.added_ppm = 0.0
        await sleep(12)
        assert rig.view.needle
    assert rig.unit.instrument.storage.memory.bump_test == "passed 2027-01-04"
    assert max(reading.ppm for reading in read_mission(logs(tmp_path)[0]).readings) < 30


@on_virtual_time
async def test_a_bump_test_without_gas_fails_for_all_to_see(tmp_path):
    rig = lab_rig(tmp_path, stands=True)
    async with rig.running():
        await sleep(9)
        await choose(rig, "Bump test", "Start the test")
        await sleep(70)
        assert (rig.view.banner, rig.view.line) == ("FAULT", "Bump test: failed")


@on_virtual_time
async def test_the_buttons_do_everything(tmp_path):
    rig = lab_rig(tmp_path, stands=True)
    async with rig.running() as unit:
        await sleep(9)
        rig.facing_deg, rig.added_ppm = 90.0, 200.0
        await choose(rig, "Wind direction", "It comes from there")
        await choose(rig, "Wind strength", "Fresh: flags extend")
        await choose(rig, "Area ahead", "100 m")
        await choose(rig, "Zero", "Zero now")
        assert float(rig.view.ppm) < 30
        await rig.press(RIGHT)
        for page in (Page.MAP, Page.SOURCE, Page.HEALTH, Page.NEEDLE):
            await rig.press(LEFT)
            if rig.view.page is Page.NOTES:  # Only there while the estimator has a warning.
                await rig.press(LEFT)
            assert rig.view.page is page
        await choose(rig, "New search", "New search")
        await sleep(3)
        await choose(rig, "Shut down", "Shut down")
        assert unit.done()
    first, second = map(read_mission, logs(tmp_path))
    _, wind, area, zero, blocked = (entry for entry in first.entries if not isinstance(entry, Reading))
    assert isinstance(wind, SetWind) and isinstance(area, SetArea)
    assert (wind.from_deg, *wind.speed_mps, *area.centre_m) == approx((90, 3, 7, 48.6, 0.25), abs=1)
    assert (type(zero).__name__, type(blocked).__name__, second.carried) == ("Zero", "Blocked", [])
    assert replay_log(logs(tmp_path)[0])[2] == 0
    assert rig.unit.instrument.storage.memory.open_search is None


@pytest.mark.parametrize(("minutes", "asks"), [(3, False), (45, True)])
@on_virtual_time
async def test_after_a_power_cut_it_resumes_or_asks(tmp_path, minutes, asks):
    rig = lab_rig(tmp_path)
    async with rig.running():
        await sleep(55)
    cut = logs(tmp_path)[0]
    cut.write_bytes(cut.read_bytes()[:-2500] + bytes(4096))
    rig = lab_rig(tmp_path, stands=True)
    rig.utc += timedelta(minutes=minutes)
    async with rig.running():
        await sleep(10)
        assert bool(rig.view.menu) == asks
        if asks:
            await choose(rig, "Resume it")
            await sleep(2)
        assert rig.view.banner == "LEAK LOCATED"
    result, _, differing = replay_log(logs(tmp_path)[1])
    assert (differing, result.state.sources[0].distance_m(0.64, 1.07)) == (0, approx(0, abs=0.1))


@on_virtual_time
async def test_a_long_log_is_resumed_from_its_newest_readings(tmp_path, monkeypatch):
    rig = lab_rig(tmp_path, stands=True)
    async with rig.running():
        await sleep(20)
    monkeypatch.setattr(history, "CARRIED_READINGS", 10)

    entries = read_unfinished(logs(tmp_path)[0]).entries

    assert [entry.time_s for entry in entries] == approx([-601.8 + 0.2 * step for step in range(10)], abs=0.05)


@on_virtual_time
async def test_a_full_disk_costs_the_search_first_and_logging_resumes_by_itself(tmp_path):
    rig = lab_rig(tmp_path, stands=True)
    rig.unit.instrument.storage.logs.most_waiting_bytes = 40_000
    async with rig.running():
        await sleep(9)
        rig.faults.add(Fault.FULL_DISK)
        await sleep(1)
        await rig.press(RIGHT)
        await sleep(30)
        assert rig.unit.instrument.faults == {"Log LOST": "no space left on device"}
        assert Alert.FAULT.value.tone_hz in await tones_during(rig, 6)
        rig.faults.clear()
        await sleep(5)
        assert rig.unit.instrument.faults == {}

    cut, new = logs(tmp_path)
    last_s = {topic: time_s for topic, time_s, _ in messages(cut, ("reading", "sample")) if time_s < 45}
    (gap,) = [note["not_logged"] for _, _, note in messages(cut, ("note",)) if "not_logged" in note]
    assert last_s["reading"] + 5 < last_s["sample"] == approx(gap["from_s"], abs=0.25)
    assert gap["samples"] == approx(5 * (gap["until_s"] - gap["from_s"]), abs=1.5)
    assert [replay_log(log)[2] for log in (cut, new)] == [0, 0]


@on_virtual_time
async def test_crashes_far_apart_do_not_lengthen_the_pause(tmp_path, monkeypatch):
    monkeypatch.setattr(searches, "SOUND_AFTER_S", 4.0)
    rig = lab_rig(tmp_path, stands=True)
    async with rig.running():
        for _ in range(3):
            await sleep(6)
            rig.faults.add(Fault.CRASH)
            await sleep(1)
            rig.faults.clear()
            await sleep(3)
            assert rig.unit.instrument.why_no_search is None


@on_virtual_time
async def test_a_silenced_fault_does_not_hide_the_next(tmp_path):
    rig = lab_rig(tmp_path, stands=True)
    async with rig.running():
        await sleep(9)
        rig.faults.add(Fault.FULL_DISK)
        await sleep(1)
        await rig.press(RIGHT)
        assert await tones_during(rig, 6) == set()
        rig.faults.add(Fault.FROZEN)
        assert await tones_during(rig, 3) == {Alert.NO_DATA.value.tone_hz}


@pytest.mark.parametrize("status", [0x31, 0x32, 0x26])
@on_virtual_time
async def test_only_a_healthy_reading_ends_an_alarm(tmp_path, status):
    rig = lab_rig(tmp_path, stands=True)
    async with rig.running():
        await sleep(5)
        rig.added_ppm = LOW_PPM
        await sleep(3)
        rig.added_ppm, rig.mps.status = 0.0, status
        await sleep(10)
        assert (rig.view.banner, rig.view.percent_lel == "0.0") == ("GAS ALARM", False)


@on_virtual_time
async def test_an_error_code_is_a_fault_and_not_clean_air(tmp_path):
    rig = lab_rig(tmp_path, "lines", stands=True)
    async with rig.running():
        await sleep(9)
        rig.carrier.read_ppm = lambda: -1.0
        await sleep(3)
        assert (rig.view.banner, rig.view.ppm, rig.view.needle) == ("SENSOR FAULT", "----", None)


@on_virtual_time
async def test_a_gas_warning_outlasts_the_sensor_and_warm_up_does_not_last_for_ever(tmp_path):
    rig = lab_rig(tmp_path, "catalogue", stands=True)
    async with rig.running():
        rig.mps.status = 0x26
        await sleep(160)
        assert rig.view.banner == "SENSOR FAULT"
        rig.mps.status = 0x34
        await sleep(3)
        rig.faults.add(Fault.GAS_CABLE)
        await sleep(8)
        assert rig.view.banner == "GAS SUSPECTED"


@on_virtual_time
async def test_new_gas_under_an_old_latch_gets_a_new_way_out(tmp_path):
    rig = lab_rig(tmp_path, wind={})
    rig.steer = lambda: 270.0
    async with rig.running():
        for heading_deg in (0.0, 270.0):
            await sleep(12)
            walked_deg, rig.added_ppm = rig.facing_deg, HIGH_PPM
            await sleep(1)
            assert rig.unit.instrument.heading_deg == approx((walked_deg + 180) % 360, abs=5)
            rig.added_ppm, rig.steer = 0.0, lambda heading_deg=heading_deg: heading_deg


@on_virtual_time
async def test_an_old_search_never_changes_the_gas_that_a_ppm_sensor_alarms_by(tmp_path):
    for gas in ("methane", "propane"):
        rig = lab_rig(tmp_path, "lines", stands=True, gas=gas)
        rig.utc += timedelta(minutes=gas == "propane")
        async with rig.running():
            await sleep(9)
            rig.added_ppm = 3000.0
            await sleep(4)
            assert (rig.view.banner == "GAS ALARM") == (gas == "propane")


def test_a_backlog_is_merged_and_keeps_its_events():
    backlog = Backlog()
    backlog.add(SetWind())
    for step in range(1000):
        backlog.add(Reading(time_s=step / 5, east_m=step, north_m=0.0, ppm=2.0))
    event, *readings = backlog.take_all()
    assert (event, len(readings)) == (SetWind(), MOST_WAITING - 1)
    assert readings[-1].time_s - readings[0].time_s > 3 * MOST_WAITING / 5
    assert all(reading.east_m == approx(5 * reading.time_s) for reading in readings)
