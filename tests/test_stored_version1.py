"""What plumefinder 0.1.0 stored opens whole, and keeps its meaning."""

import json
import shutil
import tomllib
from contextlib import suppress
from dataclasses import asdict, replace

import pytest
from mcap.exceptions import EndOfFile
from mcap.reader import NonSeekingReader
from pytest import approx

from logs import FIXTURES
from plumefinder import Config
from plumefinder.mission.eag_hits import read_training
from plumefinder.mission.incident import read_incident
from plumefinder.mission.log_antenna import read_antenna
from plumefinder.mission.log_format import TOPICS, entry_content, matches_logged_state, parse_state
from plumefinder.mission.log_reader import messages, read_mission
from plumefinder.model.config_file import load_config
from plumefinder.model.errors import InputError
from plumefinder.separation.calibration import read_calibration
from plumefinder.unit.storage import read_memory
from plumefinder.unit.unfinished import read_unfinished

EXPECTED_LOGS = json.loads((FIXTURES / "expected-logs.json").read_text())


def read_raw_messages(path):
    """With the mcap library alone."""
    raw_messages = []
    with path.open("rb") as file, suppress(EndOfFile):
        for _, channel, message in NonSeekingReader(file).iter_messages(log_time_order=False):
            raw_messages.append((channel.topic[1:], message.log_time / 1e9, json.loads(message.data)))
    return raw_messages


def select_fields(actual, expected):
    """Return `actual` as JSON values, without the fields that later releases added."""
    if isinstance(expected, dict):
        return {key: select_fields(actual[key], value) for key, value in expected.items()}
    if isinstance(expected, list):
        return [select_fields(*pair) for pair in zip(actual, expected, strict=True)]
    return actual


@pytest.mark.parametrize("name", EXPECTED_LOGS)
def test_log_opens_whole(name):
    path, expected = FIXTURES / name, EXPECTED_LOGS[name]
    raw_messages, mission, incident = read_raw_messages(path), read_mission(path), read_incident(path)

    assert list(messages(path, TOPICS)) == raw_messages
    assert len(raw_messages) == sum(expected["message_counts"].values())
    assert select_fields(mission.search.config.model_dump(mode="json"), expected["config"]) == expected["config"]
    assert select_fields(mission.marks, expected["marks"]) == expected["marks"]
    entries = [content for topic, _, content in raw_messages if topic in ("carried", "reading", "event")]
    assert select_fields(map(entry_content, (*mission.carried, *mission.entries)), entries) == entries
    *_, last_state = (content for topic, _, content in raw_messages if topic == "state")
    assert select_fields(asdict(incident.state), last_state) == last_state
    for alarm, expected_alarm in zip(incident.alarms, expected["alarms"], strict=True):
        assert {key: getattr(alarm, key) for key in expected_alarm} == expected_alarm


def test_antenna_samples_open_whole():
    expected = EXPECTED_LOGS["antenna.mcap"]["antenna"]
    times_s, volts = read_antenna(FIXTURES / "antenna.mcap")
    assert list(volts.shape) == expected["shape"]
    assert [times_s[-1], *volts.sum(axis=0)] == approx([expected["last_time_s"], *expected["summed_volts"]], rel=1e-12)


def test_unfinished_search_of_lines_unit_resumes_in_ppm():
    unfinished = read_unfinished(FIXTURES / "lines-power-cut.mcap")
    assert (unfinished.search.config.gas_sensor.kind, unfinished.search.config.gas_sensor.unit) == ("lines", "ppm")
    assert len(unfinished.entries) == 36


def test_truncated_log_gives_every_whole_message(tmp_path):
    data, expected = (
        (FIXTURES / "lines-power-cut.mcap").read_bytes(),
        read_raw_messages(FIXTURES / "lines-power-cut.mcap"),
    )
    for lost_bytes in range(1, 30):
        for padding in (b"", bytes(100)):
            (path := tmp_path / "truncated.mcap").write_bytes(data[:-lost_bytes] + padding)
            assert list(messages(path, TOPICS)) == expected[:-1]


def test_log_with_damaged_json_is_refused(tmp_path):
    (path := tmp_path / "damaged.mcap").write_bytes(
        (FIXTURES / "team.mcap").read_bytes().replace(b'"ppm"', b"?????", 1)
    )
    with pytest.raises(InputError, match="damaged"):
        list(messages(path, TOPICS))


def test_state_is_compared_in_logged_fields_only():
    logged = [content for _, _, content in messages(FIXTURES / "team.mcap", ("state",))][-1]
    state = replace(parse_state(logged, Config()), ruled_out_below_m=7.0)
    assert matches_logged_state(state, logged)
    assert not matches_logged_state(state, logged | {"ruled_out_below_m": 2.0})
    assert not matches_logged_state(replace(state, sources=(replace(state.sources[0], east_m=99.0),)), logged)
    assert not matches_logged_state(replace(state, sources=state.sources * 2), logged)


def test_ruled_out_rate_gets_greatest_source_height_of_its_config():
    logged = next(messages(FIXTURES / "team.mcap", ("state",)))[2]
    config = Config.model_validate({"source": {"height_m": (0.5, 3.0)}})
    assert parse_state(logged | {"ruled_out_g_per_s": 0.4}, config).ruled_out_below_m == 3.0
    assert parse_state(logged | {"ruled_out_g_per_s": None}, config).ruled_out_below_m is None


def test_memory_opens_whole(tmp_path):
    shutil.copy(FIXTURES / "memory.json", tmp_path)
    memory = read_memory(tmp_path)
    assert (memory.latched, memory.is_bumping, memory.open_search) == (("HIGH",), False, 1)
    assert memory.bump_test == "passed 2027-01-04"
    assert (memory.compass.offset_ut, memory.compass.field_ut) == ((12.5, -3.25, 40.0), 51.5)


def test_antenna_training_opens_whole():
    expected = json.loads((path := FIXTURES / "antenna-training.json").read_text())
    assert select_fields(read_training(path).model_dump(), expected) == expected


def test_separation_calibration_opens_whole():
    expected = json.loads((path := FIXTURES / "calibration.json").read_text())["calibration"]
    assert select_fields(read_calibration(path).model_dump(), expected) == expected


@pytest.mark.parametrize("path", sorted((FIXTURES / "configs").iterdir()), ids=lambda path: path.name)
def test_config_opens_whole(path):
    expected = tomllib.loads(path.read_text())
    assert select_fields(load_config(path).model_dump(mode="json"), expected) == expected
