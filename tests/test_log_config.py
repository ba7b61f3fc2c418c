"""A stored config keeps its values and its meaning when a later release changes a default or a rule."""

import json

import pytest

from logs import FIXTURES
from plumefinder import Config
from plumefinder.mission.log_config import dump_config, read_frozen_defaults, restore_config
from plumefinder.mission.log_format import entry_of
from plumefinder.mission.log_reader import read_mission
from plumefinder.model.config import Carrier, Search, Sensor
from plumefinder.model.events import Joined, SetWind
from plumefinder.model.tables import Table

SETTINGS = {
    "sensor": {"rise_s": 8.0, "floor_ppm": 0.0},
    "sensors": {"inlet.1": {"delay_s": 3.0}},
    "carrier": {"speed_mps": 2.0},
    "carriers": {"pole": {"height_m": 2.5}},
    "area": {"east_m": (0.0, 9.0), "north_m": (0.0, 5.0)},
    "keep_out": [{"corners_m": ((0.0, 0.0), (1.0, 0.0), (1.0, 1.0))}],
    "team": {"name": "a", "broker": "mqtt://127.0.0.1", "password_file": "/etc/a", "position": (40.0, 7.0)},
    "pins": {},
}


def store_config(config):
    return json.loads(json.dumps(dump_config(config)))


@pytest.fixture
def change_defaults(monkeypatch):
    """Changes defaults as a later release might."""

    def rebuild_models():
        for model in (Search, Sensor, Carrier, SetWind, Joined, Config):
            model.model_rebuild(force=True)

    def change():
        monkeypatch.setattr(Search.model_fields["located_within_m"], "default", 99.0)
        monkeypatch.setattr(Sensor.model_fields["delay_s"], "default", 9.0)
        monkeypatch.setattr(Carrier.model_fields["mixing_m"], "default", 9.0)
        monkeypatch.setattr(SetWind.model_fields["from_within_deg"], "default", 9.0)
        monkeypatch.setattr(Config.model_fields["gas"], "default", "propane")
        rebuild_models()
        assert (Config().gas, Sensor().delay_s, SetWind().from_within_deg) == ("propane", 9.0, 9.0)

    yield change
    monkeypatch.undo()
    rebuild_models()


@pytest.mark.parametrize("settings", [{}, SETTINGS, {"estimator": "plume"}])
def test_restored_config_has_same_values_and_explicit_keys(settings):
    config = Config.model_validate(settings)
    restored = restore_config(store_config(config))
    assert restored == config
    assert restored.model_dump(exclude_unset=True) == config.model_dump(exclude_unset=True)
    assert restored.for_hits().estimator == settings.get("estimator", "lagrangian")


def test_named_tables_still_inherit_keys_that_they_do_not_set():
    restored = restore_config(store_config(Config.model_validate(SETTINGS)))
    assert (restored.sensor_named("inlet.1").rise_s, restored.sensor_named("inlet.1").delay_s) == (8.0, 3.0)
    assert (restored.carrier_named("pole").speed_mps, restored.carrier_named("pole").height_m) == (2.0, 2.5)


def test_new_log_keeps_defaults_of_release_that_wrote_it(change_defaults, monkeypatch):
    change_defaults()
    content = store_config(Config.model_validate({"sensor": {"rise_s": 1.0}}))
    monkeypatch.undo()
    restored = restore_config(content)
    assert (restored.gas, restored.sensor.delay_s) == ("propane", 9.0)


@pytest.mark.parametrize("name", ["team.mcap", "antenna.mcap", "lines-power-cut.mcap"])
def test_version1_log_keeps_version1_defaults(change_defaults, name):
    expected = read_mission(FIXTURES / name)
    change_defaults()
    mission = read_mission(FIXTURES / name)
    config = mission.search.config
    assert (config.gas, config.sensor.delay_s, config.carrier.mixing_m) == ("methane", 0.0, 0.0)
    assert config.search == expected.search.config.search
    assert config.sensor_named("spare") == expected.search.config.sensor_named("spare")
    assert mission.entries == expected.entries


def test_event_that_lacks_key_gets_frozen_default(change_defaults):
    change_defaults()
    assert entry_of({"type": "SetWind", "from_deg": 10.0}).from_within_deg == 30.0
    joined = entry_of({"type": "Joined", "unit": "a", "sensor": {"rise_s": 2.0}})
    assert (joined.sensor.rise_s, joined.sensor.delay_s, joined.carrier.mixing_m) == (2.0, 0.0, 0.0)


def test_hardware_tables_open_despite_rules_for_live_units():
    hardware = {
        "gas_sensor": {"kind": "none", "baud": 1, "retired_key": 1},
        "compass": {"kind": "retired_chip", "axes": ["x", "x", "x"]},
        "pins": {"led": 13},
        "autopilot": {"steer": True, "port": "udpin://0.0.0.0:14540"},
    }
    config = restore_config({"config": hardware})
    assert (config.gas_sensor.baud, config.compass.kind, config.compass.axes) == (1, "retired_chip", ("x", "x", "x"))
    assert (config.pins.led, config.autopilot.steer) == (13, True)


@pytest.mark.parametrize(
    "stored", [{"gas": "air"}, {"wind": {"from_deg": 1e9}}, {"alarms": {"low_percent_lel": "x"}}, {"wind": 3}, {"a": 1}]
)
def test_unusable_config_is_refused(stored):
    with pytest.raises((ValueError, TypeError)):
        restore_config({"config": stored})


def test_every_config_key_has_frozen_default():
    """Add a new key to frozen_defaults.json, with the value that reproduces the behaviour from before it existed."""
    frozen, missing = read_frozen_defaults(), []
    for name, value in Config():
        if name not in frozen:
            missing.append(name)
        elif isinstance(value, Table):
            missing += [f"{name}.{key}" for key, _ in value if key not in frozen[name]]
    assert missing == []
