"""The whole unit as a payload."""

import asyncio
import math
import re
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from plumefinder import Config
from plumefinder.alarms import Alert, GasAlarms
from plumefinder.emulator.faults import Fault, FlightFault
from plumefinder.emulator.fittings import fitted, flown
from plumefinder.emulator.rig import Rig
from plumefinder.emulator.scenarios import SCENARIOS
from plumefinder.model.config import KeepOut, Search
from plumefinder.model.events import SetArea, SetKeepOut
from plumefinder.model.frame import Origin, speed_and_from_deg
from plumefinder.model.reading import Reading
from plumefinder.model.state import Alarm, State, Status
from plumefinder.unit.autopilot_checks import autopilot_checks
from plumefinder.unit.doctor import examine
from plumefinder.unit.pilot_words import describe_cleared_alarm, describe_ruled_out
from rigs import on_virtual_time


def drone_rig(folder, name="ardupilot", scenario="drone", within_m=5.0, **settings):
    rng = np.random.default_rng(1)
    world = flown(fitted(SCENARIOS[scenario](rng)), name).told(search=Search(located_within_m=within_m))
    return Rig(world.told(autopilot=world.config.autopilot.model_copy(update=settings)), rng, folder)


def texts(rig):
    return "\n".join(text for _, _, text in rig.flight.pilot.texts)


def speed_mps(rig):
    return abs(rig.flight.autopilot.frame.velocity_mps)


@pytest.mark.parametrize("name", ["ardupilot", "px4"])
@on_virtual_time
async def test_it_finds_the_leak_and_tells_the_pilot_where(tmp_path, name):
    rig = drone_rig(tmp_path, name, within_m=8.0)  # With an autopilot's wind, the usual 5 m takes many minutes.
    unit = rig.unit.instrument
    async with rig.running():
        while not (told := re.search(r"LEAK 1 (\S+),(\S+) \+-", texts(rig))) and unit.clock() < 300:
            await asyncio.sleep(1)
        assert unit.faults == {}
    place_m = Origin.of(rig.world.config.site).to_metres(*np.array(told.groups(), float))
    source = unit.state.sources[0]  # It has had up to a second more of readings.
    assert source.distance_m(*place_m) < 3.0
    assert math.dist(place_m, rig.world.leaks[0].place_m) < 20.0  # How honest the ellipse is, bench drone measures.
    assert re.search(r"go \d{3} deg", texts(rig)) and rig.flight.pilot.values["GAS_PPM"] == approx(0, abs=5000)
    readings = [entry for entry in unit.searches.current.history if isinstance(entry, Reading)]
    assert readings[-1].height_m == approx(3.0, abs=0.15)
    assert "calm" not in texts(rig)  # The estimate is left to settle after take-off.
    _, from_deg = speed_and_from_deg(*rig.world.air.weather.mean_mps(0.0))
    assert abs((readings[-1].wind_from_deg - from_deg + 180) % 360 - 180) < 45


@on_virtual_time
async def test_readings_after_a_glitch_has_moved_the_position_carry_that_error(tmp_path):
    """The virtual glitch moves the position by 22 m, 9 s after it begins."""
    rig, errors_m = drone_rig(tmp_path), []
    async with rig.running():
        await asyncio.sleep(25)
        rig.unit.instrument.searches.on_reading = lambda search, reading: errors_m.append(reading.position_error_m)
        rig.faults.add(FlightFault.GPS_GLITCH)
        await asyncio.sleep(30)
    assert errors_m[0] == 1.5 and 20.0 < errors_m[-1] < 24.0


def test_only_an_autopilots_wind_is_taken_as_an_estimate():
    flown = {"autopilot": {"port": "/dev/ttyAMA0"}}

    assert Config.model_validate(flown).carrier_named(None).wind_is_estimated
    assert not Config.model_validate(flown | {"anemometer": {"kind": "nmea"}}).carrier_named(None).wind_is_estimated
    assert not Config().carrier_named(None).wind_is_estimated


@on_virtual_time
async def test_it_backs_out_of_gas_and_a_latched_alarm_waits_for_the_switch(tmp_path):
    rig = drone_rig(tmp_path)
    unit, autopilot = rig.unit.instrument, rig.flight.autopilot
    async with rig.running():
        await asyncio.sleep(25)
        rig.flight.pilot.has_hands_on, rig.added_ppm = False, 6000.0
        await asyncio.sleep(3)
        way_deg = 90 - math.degrees(np.angle(autopilot.frame.velocity_mps))
        _, from_deg = speed_and_from_deg(*rig.world.air.weather.mean_mps(0.0))
        across = abs(math.sin(math.radians(way_deg - from_deg)))
        assert across > 0.7 and speed_mps(rig) > 1.0 and "backing out" in texts(rig)
        rig.added_ppm = 12_000.0
        await asyncio.sleep(2)
        rig.added_ppm = 0.0
        await asyncio.sleep(14)
        assert unit.alert is Alert.HIGH and speed_mps(rig) < 0.1 and "To reset" in texts(rig)
        peak_percent_lel = re.search(r"^Reading cleared. Peak was (\d+)%LEL.$", texts(rig), re.MULTILINE)[1]
        assert int(peak_percent_lel) == approx(12_000 / 500, abs=2)  # Methane's LEL is 50,000 ppm.
        for autopilot.is_switch_on in (False, True):
            await asyncio.sleep(2)
        assert unit.alert is Alert.CONFIDENCE and speed_mps(rig) > 0.5


@pytest.mark.parametrize("fault", [Fault.GAS_CABLE, Fault.FROZEN, Fault.HANG])
@on_virtual_time
async def test_a_fault_holds_it_and_the_pilot_is_told(tmp_path, fault):
    rig = drone_rig(tmp_path)
    async with rig.running():
        await asyncio.sleep(18)
        assert speed_mps(rig) > 1.0
        rig.faults.add(fault)
        await asyncio.sleep(6)
        assert speed_mps(rig) < 0.1 and "Holding: " in texts(rig)


@on_virtual_time
async def test_told_zones_are_obeyed_and_a_told_area_does_not_widen_the_fence(tmp_path):
    rig = drone_rig(tmp_path)
    async with rig.running():
        await asyncio.sleep(14)
        zone = KeepOut(corners_m=((20, 20), (80, 20), (80, 80), (20, 80)))
        rig.unit.instrument.tell(SetKeepOut(zones=(zone,)))
        rig.unit.instrument.tell(SetArea(east_m=(300.0, 400.0), north_m=(0.0, 100.0)))
        path_m = []
        for _ in range(70):
            await asyncio.sleep(1)
            path_m.append(np.abs(rig.carrier.position_m - 50).max())
    assert min(path_m) > 30 and 60 < max(path_m) < 75


@pytest.mark.parametrize(
    ("name", "parameters", "named_parameter"),
    [
        ("px4", {"COM_OBL_RC_ACT": 5}, None),
        ("px4", {"COM_OBL_RC_ACT": 0, "NAV_RCL_ACT": 1}, None),
        *(("px4", {"COM_OBL_RC_ACT": action}, "COM_OBL_RC_ACT") for action in (0, 3, 4, 7)),
        ("ardupilot", {}, None),
        ("ardupilot", {"FS_THR_ENABLE": 0}, "FS_THR_ENABLE"),
    ],
)
@on_virtual_time
async def test_doctor_fails_unsafe_failsafe_parameters(tmp_path, name, parameters, named_parameter):
    rig = drone_rig(tmp_path, name)
    rig.flight.autopilot.parameters.update(parameters)
    heard = []
    rig.flight.autopilot.on_message = heard.append
    devices = asyncio.create_task(rig.run_devices())
    checks = await autopilot_checks(rig.world.config, rig.wiring.open_port)
    devices.cancel()
    failures = [(check.name, named_parameter in check.finding) for check in checks if not check.passed]
    assert failures == ([("Failsafes", True)] if named_parameter else [])
    assert next(check.finding for check in checks if "wind" in check.name).startswith("estimated")
    assert not any(message.get_type().startswith("SET_") for message in heard)


@on_virtual_time
async def test_doctor_asks_for_no_handheld_part_and_names_what_is_missing(tmp_path):
    rig = drone_rig(tmp_path, scenario="drone_break", fence=None)
    devices = asyncio.create_task(rig.run_devices())
    checks = {check.name: check for check in await examine(rig.world.config, None, replace(rig.wiring, bus=None))}
    assert [name for name, check in checks.items() if not check.passed] == ["Fence"]
    assert "EK3_DRAG" in checks["Autopilot's wind"].finding and "Screen" not in checks
    devices.cancel()
    (silent,) = await autopilot_checks(rig.world.config, rig.wiring.open_port)
    assert not silent.passed and "115200 baud" in silent.remedy


@pytest.mark.parametrize(("name", "is_fault"), [("rover", True), ("ardupilot", False)])
@on_virtual_time
async def test_height_key_on_a_rover_is_a_fault(tmp_path, name, is_fault):
    rig = drone_rig(tmp_path, name, min_height_m=2.0)
    async with rig.running():
        await asyncio.sleep(6)
    assert ("Gas unit: Rover config: min_height_m cannot apply" in texts(rig)) == is_fault
    rig = drone_rig(tmp_path, name, min_height_m=2.0)
    devices = asyncio.create_task(rig.run_devices())
    checks = await autopilot_checks(rig.world.config, rig.wiring.open_port)
    devices.cancel()
    assert any(check.name == "Rover config" and not check.passed for check in checks) == is_fault


@pytest.mark.parametrize(
    ("rate_g_per_s", "below_m", "warnings", "expected"),
    [
        (0.461, 2.0, (), "Nothing over 0.47 g/s in open air up to 2 m. Buildings"),
        (0.001201, 2.59, (), "Nothing over 0.0013 g/s in open air up to 2.5 m. Buildings"),
        (101.0, 30.0, (), "Nothing over 110 g/s in open air up to 30 m. Buildings"),
        (0.461, None, (), "A leak is not ruled out"),
        (0.461, 2.0, ("The air is too calm.",), "A leak is not ruled out"),
    ],
)
def test_ruled_out_rate_is_rounded_up_and_stated_with_its_height(rate_g_per_s, below_m, warnings, expected):
    state = State(Status.NO_SOURCE, rate_g_per_s, Alarm.NONE, None, 0.0, 3.0, 2.0, (), warnings)

    text = describe_ruled_out(replace(state, ruled_out_below_m=below_m))

    assert text.startswith(expected) and all(len(sentence) < 50 for sentence in text.split(". "))


@pytest.mark.parametrize(
    ("latched", "levels_percent_lel", "expected"),
    [
        (set(), [22.0, 72.0, 1.0], "Peak was 72%LEL"),
        (set(), [22.0, math.inf, 1.0], "Peak was over range"),
        ({Alert.OVER_RANGE}, [15.0, 1.0], "Peak was over range"),
        ({Alert.HIGH}, [1.0], "Alarm was before the restart"),
    ],
)
def test_cleared_alarm_states_its_peak(latched, levels_percent_lel, expected):
    alarms = GasAlarms(Config().alarms, latched)
    for time_s, level_percent_lel in enumerate(levels_percent_lel):
        alarms.update(time_s, level_percent_lel)

    assert describe_cleared_alarm(alarms).startswith(f"Reading cleared. {expected}. To reset")


@on_virtual_time
async def test_reading_below_the_floor_is_not_sent_as_zero(tmp_path):
    rig = drone_rig(tmp_path, scenario="drone_break", steer=False)
    async with rig.running():
        await asyncio.sleep(10)
    values = rig.flight.pilot.values

    assert math.isnan(values["GAS_PPM"]) and math.isnan(values["GAS_LEL"])
    assert values["BELOW_LEL"] == approx(1.0)  # The catalogue sensor's floor is 500 ppm.


def test_emulate_refuses_a_drone_in_the_lab(command):
    assert "yard" in command.refusal("emulate", "lab", "--drone", "px4")
    assert "--drone" in command.refusal("emulate", "yard", "--fault", "rc_loss")
