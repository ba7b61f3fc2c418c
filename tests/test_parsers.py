import asyncio
import json
import math
import struct
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from plumefinder import InputError
from plumefinder.drivers import mps_protocol as mps
from plumefinder.drivers.anemometers import NmeaWindParser, true_wind_mps, wind_parser
from plumefinder.drivers.battery import voltage_of
from plumefinder.drivers.compass import (
    Calibration,
    calibrate,
    compass_samples,
    declination_deg,
    in_unit_axes,
    magnetic_heading_deg,
)
from plumefinder.drivers.gas_lines import GasLineDecoder
from plumefinder.drivers.gnss import GnssParser
from plumefinder.drivers.lines import LineParser
from plumefinder.drivers.samples import Condition, Field, Fix, NoFix, WindFrame, WindSample
from plumefinder.emulator.serial_devices import sentence
from plumefinder.model.hardware import Anemometer, Compass, GasSensor


def create_ppm_parser():
    return LineParser(GasLineDecoder(GasSensor(kind="lines", unit="ppm"), "methane").decode)


AIR = "00 00 AC 41 00 80 CA 42 00 00 20 42 00 00 F0 40"
ANSWER = bytes.fromhex(f"01 00 1C 00 13 6B 64 00 00 00 00 00 48 41 03 00 00 00 {AIR}")
RMC = sentence("GNRMC,235959.00,A,4807.038,N,01131.000,W,2.0,84.4,230326,,,A,V")
# name: (how to make the parser, one good frame)
PARSERS = {
    "mps": (mps.ReplyParser, ANSWER),
    "gnss": (GnssParser, RMC),
    "ppm": (create_ppm_parser, b"\n12.5\n"),
    "nmea wind": (NmeaWindParser, b"$IIMWV,120,R,002.10,M,A*10\r\n"),
    "windsonic": (partial(wind_parser, Anemometer(kind="windsonic")), b"\r\x02Q,229,002.74,M,00,\x0316\r"),
    "trisonica": (partial(wind_parser, Anemometer(kind="trisonica")), b"\nS  00.26 D  080 U -00.23 V -00.04\r\n"),
}


@pytest.mark.parametrize("name", PARSERS)
@given(data=st.data())
def test_any_bytes_split_anywhere_give_no_error_and_no_growing_buffer(name, data):
    make, frame = PARSERS[name]
    cut_frames = st.integers(0, len(frame)).map(lambda count: frame[:count])
    parser = make()
    for piece in data.draw(st.lists(st.binary(max_size=200) | cut_frames | st.just(b"$7" * 600), max_size=12)):
        parser.feed(piece)
        assert len(getattr(parser, "sentences", parser).buffer) <= 512


@pytest.mark.parametrize("name", PARSERS)
@given(noise=st.binary(max_size=60), size=st.integers(1, 9))
def test_noise_and_splitting_do_not_cost_the_next_frame(name, noise, size):
    make, frame = PARSERS[name]
    parser, wire = make(), noise + frame
    found = [item for start in range(0, len(wire), size) for item in parser.feed(wire[start : start + size])]
    assert found[-1] == make().feed(frame)[-1]


FIELDS = st.sampled_from(
    ["", "A", "N", "W", "R", "M", "1", "nan", "-5", "9" * 30, "4807.038", "235960", "120000", "310299"]
)


@given(st.sampled_from(["GGA", "RMC", "GST", "MWV", "MWD"]), st.lists(FIELDS, min_size=1, max_size=14))
def test_nonsense_with_a_good_checksum_gives_no_error(kind, fields):
    wire = sentence(",".join([f"GP{kind}", *fields]))
    for sample in GnssParser().feed(wire) + NmeaWindParser().feed(wire):
        assert not isinstance(sample, Fix) or abs(sample.latitude) <= 90


def test_mps_requests_are_the_manuals():
    assert mps.request(mps.ANSWER).hex(" ") == "01 00 00 00 00 00 ed 76"
    assert mps.request(mps.MEASURE, mps.RUN["iso"]).hex(" ") == "61 00 01 00 00 00 57 93 02"
    assert mps.request(mps.MEASURE, mps.RUN["iec"]).hex(" ") == "61 00 01 00 00 00 35 b7 22"


def test_an_mps_answer():
    sample = mps.sample_of(*mps.ReplyParser().feed(ANSWER))
    assert (sample.condition, sample.value, sample.cycle, sample.gas_class) == (Condition.GOOD, 12.5, 100, "methane")
    assert (sample.temperature_c, sample.pressure_kpa, sample.humidity_percent) == (21.5, 101.25, 40.0)


@pytest.mark.parametrize(
    ("status", "value", "gas_id", "condition", "shown"),
    [
        (0x26, -100, 253, "warming", None),
        (0x00, -100, 253, "warming", None),
        (0x00, 100, 255, "over_range", None),
        (0x00, -0.5, 0, "good", -0.5),
        (0x00, math.nan, 0, "fault", None),
        (0x35, 12, 3, "degraded", 12),
        (0x32, -100, 0, "fault", None),
        (0x33, -100, 0, "gas_warning", None),
        (0x00, -6, 254, "fault", -6),
        (0x30, -16, 254, "fault", -16),
        (0x33, -6, 254, "gas_warning", None),
        (0x34, -6, 254, "gas_warning", None),
        (0x26, -100, 254, "warming", None),
        (0x7F, 1, 0, "fault", 1),
    ],
)
def test_mps_statuses(status, value, gas_id, condition, shown):
    sample = mps.sample_of(mps.Reply(mps.ANSWER, status, mps.ANSWER_PAYLOAD.pack(1, value, gas_id, 20, 100, 40, 7)))
    assert (sample.condition, sample.value) == (condition, shown)


def test_a_line_joined_halfway_is_dropped():
    assert [sample.value for sample in create_ppm_parser().feed(b"23\n5123\n")] == [5123]


def test_every_gnss_capture_gives_the_fixes_that_gpsd_found(shared):
    captures = sorted((shared / "captures/gnss").glob("*.nmea"))
    assert len(captures) == 9
    for capture in captures:
        data = capture.read_bytes()
        while data.startswith(b"#"):
            data = data.partition(b"\n")[2]
        fixes = {round(s.time_of_day_s, 3): s for s in GnssParser().feed(data) if isinstance(s, Fix)}
        expected = [json.loads(line) for line in capture.with_suffix(".tpv.jsonl").read_text().splitlines()]
        assert 0 <= len(fixes) - len(expected) <= bool(expected), capture.name
        for truth in expected:
            fix = fixes[round(datetime.fromisoformat(truth["time"]).timestamp() % 86_400, 3)]
            assert (fix.latitude, fix.longitude) == approx((truth["lat"], truth["lon"]), abs=2e-9), capture.name


def test_the_date_turns_at_midnight():
    samples = GnssParser().feed(RMC + sentence("GNGGA,000000.00,4807.038,N,01131.000,W,1,08,0.9,545.4,M,46.9,M,,"))
    before, after = (sample for sample in samples if isinstance(sample, Fix))
    assert (before.utc, after.utc - before.utc) == (datetime(2026, 3, 23, 23, 59, 59, tzinfo=UTC), timedelta(seconds=1))
    assert after.longitude == approx(-11.516667)


def test_dead_reckoning_is_no_fix():
    assert GnssParser().feed(sentence("GNGGA,120000,4807.038,N,01131.000,E,6,08,0.9,545.4,M,46.9,M,,")) == [NoFix()]


@pytest.mark.parametrize(
    ("kind", "line", "wind"),
    [
        ("windsonic", b"\x02Q,229,002.74,M,00,\x0316\r\n", (2.74, 229)),
        ("windsonic", b"\x02Q,,000.04,M,00,\x032A\r", (0, 0)),
        ("windsonic", b"\x02Q,+001.59,-002.74,M,00,\x033A\r\n", (3.168, 239.87)),
        ("windsonic", b"\x02Q,228,002.74,M,00,\x0316\r\n", None),
        ("windsonic", b"\x02Q,156,000.05,M,00,\x0319\r\n", (0.05, 156)),  # These three are from Gill's manual.
        ("windsonic", b"\x02Q,,,M,04,\x0324\r\n", None),
        ("windsonic", b"\x02Q,999,999.99,M,04,\x030A\r\n", None),
        ("nmea", b"$IIMWV,120,R,002.10,M,00*51\r\n", (2.1, 120)),
        ("nmea", b"$IIMWV,338,R,13.41,N,A*2C\r\n", (6.899, 338)),
        ("trisonica", b"\nS  00.26 D  080 U -00.23 V -00.04 W  00.12 T  23.58 P -099.70\r\n", (0.233, 80)),
        (
            "trisonica",
            b"\nS 05.2 D 112 U -01.9 V 04.7 W 01.1\r\n",
            (5.07, 112),
        ),  # The manual's: U and V would give 158.
        ("trisonica", b"\nS 05.2 S2 05.0 D 112\r\n", (5.0, 112)),
        ("trisonica", b"\nS 05.2 U -01.9 V 04.7\r\n", None),
        ("trisonica", b"\nS 05.2 D -99.7 U -01.9 V 04.7\r\n", None),
        ("trisonica", b"\nS -99.70 D  080 U -99.70 V -99.70\r\n", None),
    ],
)
def test_wind_lines(kind, line, wind):
    samples = wind_parser(Anemometer(kind=kind)).feed(line)
    assert [(s.speed_mps, s.from_deg) for s in samples] == ([approx(wind, abs=0.01)] if wind else [])


def test_the_wind_captures(shared):
    for name, count, true_count in (("bundg_zeus_9", 450, 150), ("plaka-head", 200, 0)):
        samples = NmeaWindParser().feed((shared / f"captures/wind/{name}.nmea").read_bytes())
        assert (len(samples), sum(s.frame is WindFrame.TRUE for s in samples)) == (count, true_count)


def test_walking_in_still_air_is_calm():
    assert true_wind_mps(WindSample(1.0, 0.0), mark_deg=90.0, carrier_mps=(1.0, 0.0)) == approx((0, 0), abs=1e-9)


@pytest.mark.parametrize("tilt_deg", [0, 30, -50])
def test_the_heading_ignores_tilt(tilt_deg):
    sin, cos = math.sin(math.radians(tilt_deg)), math.cos(math.radians(tilt_deg))
    # Facing east, north is to the left. Pitching mixes forward and up.
    field = Field((sin, 0.0, cos), (5 - 40 * sin, 20.0, -40 * cos))
    assert magnetic_heading_deg(field, Calibration((5.0, 0.0, 0.0), 44.7)) == approx(90.0)


def test_the_compass_chips_left_handed_axes_do_not_swap_east_and_west():
    """ST's own examples give its axes as north, east, up. So facing east, north is along -y."""
    registers = {
        (0x19, 0x0F): b"\x33",
        (0x1E, 0x4F): b"\x40",
        (0x1E, 0x67): b"\x0f",
        (0x19, 0xA8): struct.pack("<hhh", 0, 0, 16_320),
        (0x1E, 0x68): struct.pack("<hhh", 0, -133, -267),
    }

    class Chip:
        async def transfer(self, address, data, read_count=0):
            return registers[address, data[0]] if read_count else b""

    async def read():
        return await anext(compass_samples(Chip(), Compass()))

    assert magnetic_heading_deg(asyncio.run(read()), Calibration((0.0, 0.0, 0.0), 44.7)) == approx(90.0)


def test_iron_nearby_gives_no_heading():
    assert magnetic_heading_deg(Field((0, 0, 1), (60, 20, -40)), Calibration((0, 0, 0), 44.7)) is None


def test_calibration_needs_every_direction():
    directions = np.random.default_rng(0).normal(size=(200, 3))
    fields_ut = 48 * directions / np.linalg.norm(directions, axis=1, keepdims=True) + (10, -20, 5)
    found = calibrate(fields_ut.tolist())
    assert (*found.offset_ut, found.field_ut) == approx((10, -20, 5, 48))
    with pytest.raises(InputError):
        calibrate((fields_ut * (1, 1, 0)).tolist())


def test_declination_matches_the_models_test_values_even_after_a_date_rollover():
    for year in (2025, 1999):  # WMM2025 at 80° N, 0° E, 2025.0: 1.28°.
        assert declination_deg(80.0, 0.0, datetime(year, 1, 1)) == approx(1.28, abs=0.01)


def test_register_scales():
    assert voltage_of(b"\x3e\x82").volts == approx(8.0)
    assert in_unit_axes(b"\x01\x00\xfe\xff\x03\x00", 0.5, ("-y", "x", "z")) == (1.0, 0.5, 1.5)
