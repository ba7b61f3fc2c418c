"""The MPS driver against a sensor that MEASURE zeroes in whatever gas surrounds it."""

from asyncio import sleep

import pytest
from pytest import approx

from plumefinder.drivers import mps_protocol as mps
from plumefinder.drivers.panel import RIGHT
from plumefinder.emulator.faults import Fault
from plumefinder.emulator.serial_devices import VirtualMps
from rigs import lab_rig, on_virtual_time

GAS_PPM = 7500.0  # 15 %LEL of methane.
RESTARTED_IN_GAS = "restarted in gas: switch off and on in clean air"


def create_rig(directory, running_sensor=None, sensor="fast", **config):
    rig = lab_rig(directory, sensor, stands=True, **config)
    rig.mps = running_sensor or rig.mps
    return rig


async def inject_fault(rig, fault, duration_s):
    rig.faults.add(fault)
    await sleep(duration_s)
    rig.faults.discard(fault)


def test_virtual_sensor_zeroed_in_gas_reports_under_range_as_the_manual_says():
    sensor = VirtualMps(0, 20.0, 100.0)

    def measure(percent_lel):
        sensor.measure(percent_lel, 1.0)
        (reply,) = mps.ReplyParser().feed(sensor.reply_to(mps.request(mps.ANSWER)))
        return reply.status, mps.ANSWER_PAYLOAD.unpack(reply.payload)[2]

    for _ in range(2):
        sensor.reply_to(mps.request(mps.MEASURE, mps.RUN["iso"]))
    assert [measure(percent_lel) for percent_lel in (30, 28, 20, 0)] == [(0, 0), (0, 0), (0, 254), (0x30, 254)]


@pytest.mark.parametrize("sensor", ["fast", "fast_i2c", "catalogue"])
@pytest.mark.parametrize("fault", [Fault.GARBAGE, Fault.FROZEN])
@on_virtual_time
async def test_reconnecting_to_a_running_sensor_does_not_restart_it(tmp_path, fault, sensor):
    rig = create_rig(tmp_path, sensor=sensor)
    async with rig.running():
        await sleep(10)
        rig.added_ppm = GAS_PPM
        await inject_fault(rig, fault, 20)
        await sleep(30)
        assert rig.mps.start_count == 1
        assert (rig.view.banner, rig.unit.instrument.gas.raw_ppm) == ("GAS ALARM", approx(GAS_PPM, rel=0.05))


@on_virtual_time
async def test_restarting_the_program_does_not_restart_the_sensor(tmp_path):
    first = create_rig(tmp_path)
    async with first.running():
        await sleep(6)
    rig = create_rig(tmp_path, first.mps)
    rig.added_ppm = GAS_PPM
    async with rig.running():
        await sleep(2)  # Less than a warm-up.
        assert (rig.mps.start_count, rig.view.banner) == (1, "GAS ALARM")


@on_virtual_time
async def test_sensor_that_lost_power_in_gas_cannot_clear_the_alarm_until_the_unit_is_switched_off(tmp_path):
    rig = create_rig(tmp_path)
    async with rig.running():
        await sleep(6)
        rig.added_ppm = 2 * GAS_PPM
        await sleep(3)
        for _ in range(2):  # The second time, it read zero before the fault.
            await inject_fault(rig, Fault.GAS_CABLE, 2)
            await sleep(10)
            await rig.press(RIGHT)
            assert rig.unit.instrument.gas.raw_ppm == approx(0.0, abs=100)
            assert (rig.view.banner, RESTARTED_IN_GAS in rig.unit.instrument.faults.values()) == ("HIGH GAS", True)
            assert rig.view.percent_lel == "----"
        rig.added_ppm = 0.0
    for running_sensor, is_suspect in ((rig.mps, True), (None, False)):
        restarted = create_rig(tmp_path, running_sensor)
        async with restarted.running():
            await sleep(40)
            assert (RESTARTED_IN_GAS in restarted.unit.instrument.faults.values()) == is_suspect


@on_virtual_time
async def test_scale_that_a_running_sensor_was_not_started_with_is_a_fault(tmp_path):
    first = create_rig(tmp_path, sensor="catalogue")
    async with first.running():
        await sleep(10)
    for running_sensor, expected in ((first.mps, ["lel_scale changed: switch off and on"]), (None, [])):
        rig = create_rig(tmp_path, running_sensor, "catalogue", gas_sensor={"lel_scale": "iec"})
        async with rig.running():
            await sleep(10)
            assert (rig.mps.start_count, list(rig.unit.instrument.faults.values())) == (1, expected)


@on_virtual_time
async def test_sensor_that_refuses_answer_while_idle_is_started(tmp_path):
    rig = create_rig(tmp_path)
    reply_to, refusal = rig.mps.reply_to, mps.framed(mps.REPLY_HEADER, (mps.ANSWER, 0x03, 0), b"")
    rig.mps.reply_to = lambda data: refusal if data[0] == mps.ANSWER and not rig.mps.start_count else reply_to(data)
    async with rig.running():
        await sleep(6)
        assert (rig.mps.start_count, rig.unit.instrument.has_gas_value) == (1, True)


@on_virtual_time
async def test_under_range_says_to_wait_then_to_call_support_and_hides_no_gas_warning(tmp_path):
    rig = create_rig(tmp_path, sensor="catalogue")
    rig.carrier.read_ppm = lambda: -3000.0  # -6 %LEL
    async with rig.running():
        await sleep(590)
        assert rig.unit.instrument.faults["Gas sensor"] == "reads low: wait for zero in clean air"
        await sleep(20)
        assert rig.unit.instrument.faults["Gas sensor"] == "reads low for 10 min: call its maker"
        rig.mps.status = 0x33
        await sleep(3)
        assert (rig.view.banner, rig.view.percent_lel) == ("GAS SUSPECTED", "----")
