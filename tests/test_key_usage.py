"""No key of a live config is accepted and then ignored."""

import asyncio
import json
import subprocess
import sys
import tomllib
from typing import get_args, get_origin

import pytest

from conftest import ROOT
from plumefinder import Config, load_config
from plumefinder.model.key_usage import ANTENNA_SENSOR_NAME, KEY_USAGE, USAGE_ROWS, Role, find_unused_keys
from plumefinder.model.tables import Table
from plumefinder.unit.antenna import SENSOR_NAME
from plumefinder.unit.defaults import find_unused_unit_keys
from plumefinder.unit.loop import Unit
from rigs import lab_rig, on_virtual_time

ANTENNA_ONLY = 'gas_sensor.kind = "none"\nantenna.kind = "ads1115"\n'
PAYLOAD = 'autopilot.port = "udpin://127.0.0.1:14540"\n'


def parse_config(text):
    return Config.model_validate(tomllib.loads(text))


def list_config_keys():
    for name, field in Config.model_fields.items():
        origin, types = get_origin(field.annotation), (field.annotation, *get_args(field.annotation))
        tables = [type_ for type_ in types if isinstance(type_, type) and issubclass(type_, Table)]
        if tables and origin is not tuple:
            yield from ((f"{name}.*" if origin is dict else name, key) for key in tables[0].model_fields)
        else:
            yield "", name


def test_every_config_key_is_classified_once():
    assert ANTENNA_SENSOR_NAME == SENSOR_NAME
    assert {(table, key) for table, key in KEY_USAGE if table != "sensors.antenna"} == set(list_config_keys())
    assert sum(len(keys.split()) for _, keys, _, _ in USAGE_ROWS) == len(KEY_USAGE)


@pytest.mark.parametrize(
    ("key", "unused_with", "used_with"),
    [
        ("gas_sensor.column = 2", "", 'gas_sensor.kind = "lines"'),
        ("gas_sensor.address = 0x4C", "", 'gas_sensor.kind = "mps_i2c"'),
        ('gas_sensor.port = "/dev/ttyUSB0"', 'gas_sensor.kind = "mps_i2c"', ""),
        ("gas_sensor.baud = 9600", 'gas_sensor.port = "tcp://127.0.0.1:4001"', 'gas_sensor.kind = "mps_i2c"'),
        ('gas_sensor.pressure_unit = "hpa"', 'gas_sensor.kind = "lines"', ""),
        ("sensor.rise_s = 2", ANTENNA_ONLY, 'antenna.kind = "ads1115"'),
        ("sensors.antenna.delay_s = 1", "", ANTENNA_ONLY),
        ("alarms.low_percent_lel = 5", ANTENNA_ONLY, ""),
        ("alarms.low_percent_lel = 5", 'gas = "sulfur_dioxide"\ngas_sensor.kind = "lines"', 'gas = "sulfur_dioxide"'),
        ("wind.speed_mps = [1, 2]", ANTENNA_ONLY, ""),
        ("wind.from_deg = 90", ANTENNA_ONLY, 'antenna.kind = "ads1115"'),
        ("source.rate_g_per_s = [1, 2]", 'estimator = "lagrangian"', 'estimator = "anderson"'),
        ("carrier.mixing_m = 2", 'estimator = "anderson"', ""),
        ("carrier.height_band_m = [3, 9]", "", PAYLOAD),
        ("carrier.wind_is_estimated = false", PAYLOAD, 'anemometer.kind = "nmea"'),
        ("carrier.wind_is_estimated = true", "", PAYLOAD),
        ('gnss.port = "/dev/ttyUSB0"', PAYLOAD, ""),
        ("gnss.latency_s = 0.3", "team.position = [45, 7]", PAYLOAD),
        ("compass.declination_deg = 3", 'compass.kind = "none"', PAYLOAD),
        ("battery.full_v = 12.6", 'battery.kind = "none"', ""),
        ("board.i2c_bus = 3", PAYLOAD, ""),
        ('anemometer.port = "/dev/plumefinder-wind"', "", 'anemometer.kind = "nmea"'),
        ('anemometer.v_toward = "east"', 'anemometer.kind = "trisonica"', 'anemometer.kind = "windsonic"'),
        ("antenna.channels = 2", "", ANTENNA_ONLY),
        ("autopilot.switch_channel = 8", "", PAYLOAD),
        ("autopilot.baud = 57600", PAYLOAD, 'autopilot.port = "/dev/ttyACM0"'),
        ("autopilot.use_wind = true", PAYLOAD + 'anemometer.kind = "nmea"', PAYLOAD),
        ("autopilot.wind_lag_s = 1", PAYLOAD + "autopilot.use_wind = false", PAYLOAD),
        ("autopilot.margin_m = 9", PAYLOAD, PAYLOAD + "autopilot.steer = false"),
        ("team.position = [45, 7]", PAYLOAD, ""),
        ('team.password_file = "/etc/password"', "", 'team.broker = "mqtt://127.0.0.1"'),
        ('team.kind = "drone"', "", 'tak.url = "udp://127.0.0.1:6969"'),
        ('tak.callsign = "A"', "", 'tak.url = "udp://127.0.0.1:6969"'),
    ],
)
def test_key_is_reported_only_where_the_unit_would_ignore_it(key, unused_with, used_with):
    table, _, name = key.partition(" = ")[0].rpartition(".")
    unused = find_unused_unit_keys(parse_config(f"{key}\n{unused_with}"))
    assert [entry.name for entry in unused] == [f"[{table}] {name}"]
    assert find_unused_unit_keys(parse_config(f"{key}\n{used_with}")) == []


@pytest.mark.parametrize("role", Role)
def test_named_sensors_and_carriers_are_reported(role):
    config = parse_config('sensors."mps.1".rise_s = 8\ncarriers.walker.speed_mps = 1')
    expected = ["[sensors.mps.1] rise_s", "[carriers.walker] speed_mps"]
    assert [key.name for key in find_unused_keys(config, role)] == expected


def test_station_reports_the_keys_of_a_unit():
    config = parse_config('gas = "propane"\nwind.from_deg = 9\nsensor.rise_s = 8\npins.led = 5\nteam.name = "a"')
    expected = ["[sensor] rise_s", "[pins] led", "[team] name"]
    assert [key.name for key in find_unused_keys(config, Role.STATION)] == expected


@pytest.mark.parametrize("path", sorted((ROOT / "firmware_config").glob("*.toml")), ids=lambda path: path.name)
def test_example_configs_have_no_unused_key(path):
    config = load_config(path)
    assert (find_unused_keys(config, Role.STATION) if path.stem == "station" else find_unused_unit_keys(config)) == []


@on_virtual_time
async def test_unit_names_an_unused_key_and_still_searches_and_alarms(tmp_path):
    rig = lab_rig(tmp_path, stands=True)
    rig.pins.reset()
    unused_keys = find_unused_unit_keys(parse_config("sensors.mps.rise_s = 8\ngas_sensor.column = 2"))
    rig.unit = Unit(rig.world.config, rig.wiring, unused_keys=unused_keys)
    async with rig.running():
        await asyncio.sleep(10)
        assert (rig.view.banner, rig.view.needle is not None) == ("FAULT", True)
        assert rig.unit.instrument.faults == {"Unused key": "[sensors.mps] rise_s and 1 more"}
        rig.added_ppm = 15_000.0
        await asyncio.sleep(2)
        assert rig.view.banner == "HIGH GAS"


@pytest.fixture
def config_with_unused_key(tmp_path):
    path = tmp_path / "unit.toml"
    path.write_text(
        f"""
        gas_sensor = {{ port = "{tmp_path}/gas", period_s = 0.2, column = 2 }}
        gnss.port = "{tmp_path}/gnss"
        compass.kind = "none"
        battery.kind = "none"
        pins.factory = "mock"
        board = {{ storage = "{tmp_path}", framebuffer = "{tmp_path}/lcd" }}
        """
    )
    return path


def test_run_reports_an_unused_key_as_a_fault(config_with_unused_key):
    command = [sys.executable, "-m", "plumefinder", "run", "--config", config_with_unused_key]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            # The missing gas sensor is reported later, so reading always ends.
            line = next(line for line in process.stderr if "Unused key" in line or "Gas sensor" in line)
        finally:
            process.kill()
    assert line == "plumefinder: Unused key: [gas_sensor] column. Run plumefinder doctor.\n"


def test_doctor_fails_on_an_unused_key(config_with_unused_key):
    command = [sys.executable, "-m", "plumefinder", "doctor", "--json", "--config", config_with_unused_key]
    result = subprocess.run(command, capture_output=True, text=True)
    (check,) = (check for check in json.loads(result.stdout)["checks"] if check["name"] == "Unused key")
    assert (result.returncode, check["passed"]) == (1, False)
    assert check["finding"] == '[gas_sensor] column has no effect: it needs kind "lines"'
