"""Instruments that print lines. Methane has 500 ppm per %LEL on the ISO scale, and 440 on the IEC scale."""

import asyncio

import pytest
from pytest import approx

from plumefinder.drivers.gas_lines import GasLineDecoder
from plumefinder.model.hardware import GasSensor
from plumefinder.unit.doctor import examine
from rigs import lab_rig, on_virtual_time


def decode_lines(lines, gas="methane", unit="ppm", **settings):
    decoder = GasLineDecoder(GasSensor(kind="lines", unit=unit, **settings), gas)
    return [sample and (sample.condition, sample.value) for sample in map(decoder.decode, lines)]


@pytest.mark.parametrize(
    ("line", "column", "expected"),
    [
        ("12.5", 0, ("good", 12.5)),
        ("CH4: 2e1 ppm", 0, ("good", 20)),
        ("Methane (ppm) = 7", 0, ("good", 7)),
        ("12.5 ppm CH4", 0, ("good", 12.5)),
        ("12,5", 0, None),
        ("Warming up", 0, None),
        ("1900 ppb", 0, ("good", 1.9)),
        ("CH4_ppb=1900", 0, ("good", 1.9)),
        ("1.2 %vol", 0, ("good", 12_000)),
        ("1.2 % v/v", 0, ("good", 12_000)),
        ("101 vol%", 0, ("over_range", None)),
        ("LEL: 16.0", 0, ("degraded", 8000)),
        ("CH4: 16 % LEL", 0, ("degraded", 8000)),
        ("1.2 %", 0, ("fault", 600)),
        ("LEL: 16 ppm", 0, ("fault", None)),
        ("ADC: 315", 0, ("fault", None)),
        ("0.8 V", 0, ("fault", None)),
        ("CH4: 8 mg/m3", 0, ("fault", None)),
        ("120 ppm-m", 0, ("fault", None)),
        ("CO2: 410 ppm", 0, ("fault", None)),
        ("C3H8: 410", 0, ("fault", 410)),
        ("MQ4: 9000", 0, ("fault", 9000)),
        ("MQ4: 9000", 2, ("good", 9000)),
        ("12:00:01,2.13,9", 2, ("good", 2.13)),
        ("12:00:01,2.13,OK", 2, ("good", 2.13)),
        ("12:00:01,2.13", 3, None),
        ("ADC: 315", 2, ("fault", None)),
        ("LEL value = 16", 4, ("degraded", 8000)),
        ("T = 21 LEL = 16", 6, ("degraded", 8000)),
        ("0.8 V CH4: 12.5", 4, ("good", 12.5)),
        ("ADC,315", 2, ("fault", None)),
        ("12:00:01;0.8;V", 2, ("fault", None)),
        ("12:00:01 1900 ppb", 2, ("good", 1.9)),
        ("16 % LEL", 1, ("degraded", 8000)),
        ("T 21 LEL 16", 4, ("degraded", 8000)),
        ("CH4 12.5 LEL 0.02", 2, ("good", 12.5)),
        ("CH4: 12.5 Temp: 21", 2, ("good", 12.5)),
        ("CH4: 1900 ppb 21 C", 2, ("good", 1.9)),
        ("1900 ppb, 12.5", 3, ("good", 12.5)),
        ("1900 ppb 12.5", 3, ("fault", 12.5)),
        ("7,ppb,1900", 3, ("fault", 1900)),
        ("7,LEL,16", 3, ("fault", 8000)),
        ("7,LEL,16,OK", 3, ("fault", 8000)),
        ("7,LEL,16,PPM,8000", 3, ("fault", 8000)),
        ("7,%VOL,2.5", 3, ("fault", 25_000)),
        ("7,VOL,2.5,%", 3, ("fault", 25_000)),
        ("T 21 %VOL 2.5", 4, ("fault", 25_000)),
        ("7,V,0.8", 3, ("fault", 0.8)),
        ("7,ADC,315", 3, ("fault", None)),
        ("7,CO2,410,ppm", 3, ("fault", None)),
        ("7, %VOL 2.5", 3, ("good", 25_000)),
        ("12:00:01,%VOL,2.5", 3, ("good", 25_000)),
        ("7,%VOL:,2.5", 3, ("good", 25_000)),
        ("7,CH4,12.5", 3, ("good", 12.5)),
        ("7,PPM,12.5", 3, ("good", 12.5)),
        ("21 C 12.5", 3, ("good", 12.5)),
        ("0.8 V 12.5 ppm", 3, ("good", 12.5)),
        ("0.8 V 1900 ppb 21 C", 3, ("good", 1.9)),
    ],
)
def test_line_is_converted_to_ppm_or_is_a_fault(line, column, expected):
    assert decode_lines([line], column=column) == [expected and (expected[0], approx(expected[1]))]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("15.7", ("good", 15.7)),
        ("LEL: 16.0", ("good", 16)),
        ("16 %", ("good", 16)),
        ("Propane: 16 %LEL", ("good", 16)),
        ("8000 ppm", ("degraded", 16)),
        ("ADC: 315", ("fault", None)),
        ("-99", ("fault", None)),
    ],
)
def test_line_is_converted_to_percent_lel_or_is_a_fault(line, expected):
    assert decode_lines([line], unit="percent_lel") == [expected]


def test_conversion_uses_the_configured_scale_and_gas():
    assert decode_lines(["LEL: 10"], lel_scale="iec") == [("degraded", 4400)]
    assert decode_lines(["LEL: 10"], gas="propane") == [("degraded", 2100)]
    assert decode_lines(["LEL: 10"], gas="sulfur_dioxide") == [("fault", None)]


def test_other_quantities_between_gas_readings_are_skipped_until_the_readings_stop():
    samples = decode_lines(["CH4: 2.1", "ADC: 315", "Uptime: 9000", "CH4: 2.2", *["ADC: 315"] * 21])
    assert samples == [("good", 2.1), None, None, ("good", 2.2), *[None] * 20, ("fault", None)]


@pytest.mark.parametrize(
    ("primary", "secondary", "unit", "expected_value"),
    [
        ("CH4: 9000 ppm", "Level: 3", "ppm", 9000),
        ("Gas: 9000", "Level: 3", "ppm", 9000),
        ("CH4: 1900 ppb", "7", "ppm", 1.9),
        ("CH4: 12 ppm", "LEL: 0.0", "ppm", 12),
        ("CH4: 8000 ppm", "LEL: 18.2", "ppm", 8000),
        ("CH4: 12 ppm", "CH4: 0.00 %vol", "ppm", 12),
        ("LEL: 16", "CH4: 8000 ppm", "percent_lel", 16),
        ("LEL: 16", "Level: 3 %", "percent_lel", 16),
    ],
)
def test_secondary_lines_are_skipped(primary, secondary, unit, expected_value):
    samples = decode_lines([secondary, primary] * 30, unit=unit)
    assert samples[1:] == [("good", approx(expected_value)), None] * 29 + [("good", approx(expected_value))]


def test_generic_label_does_not_replace_a_gas_reading_that_stops():
    assert decode_lines(["CH4: 9000", "Level: 3"] * 2 + ["CH4: OL", "Level: 3"] * 30)[-1] == ("fault", 3)


def test_generic_label_is_the_reading_after_a_single_explicit_line():
    assert decode_lines(["1000 ppm", *["Level: 3"] * 21])[-1] == ("good", 3)


def test_generic_label_is_skipped_on_the_first_line():
    assert decode_lines(["Level: 3"] * 2) == [None, ("good", 3)]


def test_two_generic_labels_are_a_fault():
    assert decode_lines(["Level: 3", "Value: 9000"] * 2)[2:] == [("fault", 3), ("good", 9000)]


def test_second_unit_is_reported_if_the_primary_saturates_or_stops():
    assert decode_lines(["CH4: 1000 ppm", "LEL: 60"]) == [("good", 1000), ("degraded", 30_000)]
    assert decode_lines(["CH4: 9900 ppm", "LEL: 20", "LEL: 21"]) == [("good", 9900), None, ("degraded", 10_500)]


def create_lines_rig(directory, text, **settings):
    rig = lab_rig(directory, "lines", stands=True, gas_sensor={"kind": "lines", "period_s": 0.2, **settings})
    send = rig.gas_cable.send
    rig.gas_cable.send = lambda _: send(f"{text}\r\n".encode())
    return rig


@pytest.mark.parametrize(
    ("text", "settings", "banner", "percent_lel", "fault"),
    [
        ("15.7", {"unit": "percent_lel"}, "GAS ALARM", 15.7, None),
        ("7850", {}, "GAS ALARM", 15.7, None),
        ("LEL: 16.0", {}, "GAS ALARM", 16.0, "sends %LEL, not ppm"),
        ("CH4: 9000 ppm\r\nLevel: 3", {}, "GAS ALARM", 18.0, None),
        ("CH4: 9000 ppm\r\nLEL: 18.0", {}, "GAS ALARM", 18.0, None),
        ("7,LEL,16", {"column": 3}, "GAS ALARM", 16.0, "'LEL' is ambiguous"),
        ("ADC: 315", {}, "SENSOR FAULT", None, "sends 'ADC', not ppm"),
    ],
)
@on_virtual_time
async def test_unit_alarms_in_the_unit_of_the_line(tmp_path, text, settings, banner, percent_lel, fault):
    rig = create_lines_rig(tmp_path, text, **settings)
    async with rig.running():
        await asyncio.sleep(5)
        instrument = rig.unit.instrument
        assert (rig.view.banner, instrument.gas.percent_lel) == (banner, approx(percent_lel))
        assert list(instrument.faults.values()) == ([fault] if fault else [])


@pytest.mark.parametrize(
    ("text", "settings", "passed", "finding"),
    [
        ("15.7", {"unit": "percent_lel"}, True, "reads 15.7 %LEL"),
        ("1900 ppb", {}, True, "reads 1.9 ppm"),
        ("ADC: 315\r\nCH4: 2.1", {}, True, "reads 2.1 ppm"),
        ("LEL: 16.0", {}, False, "sends %LEL, not ppm"),
        ("LEL: 16.0\r\nCH4: 8000", {}, True, "reads 8000 ppm"),
        ("LEL: 16.0\r\nCH4: 1000", {}, False, "sends %LEL, not ppm"),
        ("ADC: 315", {}, False, "sends 'ADC', not ppm"),
        ("1.2 %", {}, False, "sends %, not ppm"),
        ("0.8 V", {}, False, "sends 'V', not ppm"),
    ],
)
@on_virtual_time
async def test_doctor_fails_lines_of_another_unit(tmp_path, text, settings, passed, finding):
    rig = create_lines_rig(tmp_path, text, **settings)
    rig.pins.reset()
    devices = asyncio.create_task(rig.run_devices())
    checks = {check.name: check for check in await examine(rig.world.config, None, rig.wiring)}
    devices.cancel()
    assert (checks["Gas sensor"].passed, checks["Gas sensor"].finding) == (passed, finding)
