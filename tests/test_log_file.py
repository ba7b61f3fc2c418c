"""The mission log as a file: checksums, truncation, a full disk, the index and the schemas."""

import asyncio
import errno
import json
import os
import random
import re
import tracemalloc
from dataclasses import fields

import jsonschema
import pytest
from mcap.reader import NonSeekingReader, SeekingReader
from mcap.records import Chunk, MessageIndex
from mcap.stream_reader import StreamReader
from mcap.writer import Writer
from pytest import approx

from logs import EAST_M_PER_DEG, FIXTURES, NORTH_M_PER_DEG, write_log
from plumefinder.mission import log_writer
from plumefinder.mission.log_format import TOPICS
from plumefinder.mission.log_reader import messages
from plumefinder.mission.log_schemas import build_schema
from plumefinder.mission.log_writer import LogWriter
from plumefinder.model.errors import InputError
from plumefinder.model.state import State
from rigs import lab_rig, meadow_rig, on_virtual_time

NOTE_COUNT = 6


def write_notes(path, is_finished=False):
    """Return the file's size after each note. Each has a chunk of its own."""
    log, sizes = LogWriter(path), []
    for number in range(NOTE_COUNT):
        log.add("note", number + 0.5, {"number": number})
        log.save()
        sizes.append(path.stat().st_size)
    if is_finished:
        log.finish()
        log.save()
    return sizes


def read_numbers(path):
    return [content["number"] for _, _, content in messages(path, ("note",))]


@pytest.fixture
def small_schemas(monkeypatch):
    """Keeps a file small enough to try every byte."""
    monkeypatch.setattr(log_writer, "build_schema", lambda topic: ("", b""))
    monkeypatch.setattr(log_writer, "TOPICS", ("note",))


def test_log_truncated_anywhere_gives_every_whole_chunk(tmp_path, small_schemas):
    write_notes(path := tmp_path / "log.mcap", is_finished=True)
    data = path.read_bytes()
    chunk_ends = [match.end() for match in re.finditer(rb'\{"number":\d\}', data)]
    for size in range(8, len(data) + 1):
        for padding in (b"", bytes(100)):
            path.write_bytes(data[:size] + padding)
            assert read_numbers(path) == list(range(sum(end <= size for end in chunk_ends)))


@pytest.mark.parametrize("is_finished", [False, True])
def test_no_changed_bit_changes_or_drops_message_silently(tmp_path, small_schemas, is_finished):
    write_notes(path := tmp_path / "log.mcap", is_finished)
    data, expected, undetected_offsets = path.read_bytes(), list(messages(path, TOPICS)), set()
    for offset in range(len(data)):
        for bit in (0, 1, 7):
            path.write_bytes(data[:offset] + bytes([data[offset] ^ 1 << bit]) + data[offset + 1 :])
            try:
                actual = list(messages(path, TOPICS))
            except InputError:
                continue
            assert actual == expected, (offset, bit)
            undetected_offsets.add(offset)
    if is_finished:  # Without its closing magic, it is a log that was cut off after its last message.
        assert undetected_offsets == set(range(len(data) - 8, len(data)))


@pytest.mark.parametrize("padding", [b"", bytes(100)])
@pytest.mark.parametrize(
    ("original", "changed"),
    [(b'"number":0', b'"number":7'), (b'"number":5', b'"number":7'), (b"\0\0\x002", b"\0\0\x001")],
    ids=["first message", "last message", "format version"],
)
def test_changed_digit_in_unfinished_log_is_refused(tmp_path, original, changed, padding):
    write_notes(path := tmp_path / "log.mcap")
    path.write_bytes(path.read_bytes().replace(original, changed, 1) + padding)
    with pytest.raises(InputError, match="damaged"):
        read_numbers(path)


@pytest.mark.parametrize("tail", [b"\xff" * 512, random.Random(0).randbytes(4096)], ids=["erased", "stale"])
def test_torn_tail_costs_no_message_but_the_same_bytes_inside_a_log_are_refused(tmp_path, tail):
    sizes = write_notes(path := tmp_path / "log.mcap")
    data = path.read_bytes()

    path.write_bytes(data + tail)
    assert read_numbers(path) == list(range(NOTE_COUNT))
    path.write_bytes(data[: sizes[2]] + tail + data[sizes[2] :])
    with pytest.raises(InputError, match="damaged"):
        read_numbers(path)


def test_newer_format_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(log_writer, "FORMAT_VERSION", 99)
    write_notes(path := tmp_path / "log.mcap")
    with pytest.raises(InputError, match="format 99"):
        read_numbers(path)


def test_disk_that_fills_repeatedly_loses_nothing(tmp_path, monkeypatch):
    log, real_write, free_bytes = LogWriter(tmp_path / "log.mcap"), os.write, 0

    def write_until_full(descriptor, data):
        nonlocal free_bytes
        if not free_bytes:
            raise OSError(errno.ENOSPC, "full")
        written_bytes = real_write(descriptor, data[:free_bytes])
        free_bytes -= written_bytes
        return written_bytes

    monkeypatch.setattr(os, "write", write_until_full)
    for number in range(20):
        log.add("note", number, {"number": number})
        free_bytes = 700
        try:
            log.save()
        except OSError:
            assert not log.is_saved
    log.finish()
    for _ in range(100):
        free_bytes = 700
        try:
            log.save()
        except OSError:
            assert not log.is_saved
    assert log.is_saved
    assert read_numbers(log.path) == list(range(20))
    with log.path.open("rb") as file:
        assert SeekingReader(file).get_summary().statistics.message_count == 20


def test_index_of_long_log_is_small_in_memory_and_saved_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    log, chunk_count = LogWriter(tmp_path / "log.mcap"), 5000
    tracemalloc.start()
    for number in range(chunk_count):
        log.add("note", number * 0.250123, {"number": number})
        log.save()
    used_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert used_bytes / chunk_count * 4 * 12 * 3600 < 8e6  # Twelve hours at four chunks a second.
    log.finish()
    log.save(max_summary_bytes=100_000)
    assert (log.is_saved, len(read_numbers(log.path))) == (False, chunk_count)
    log.save()
    with log.path.open("rb") as file:
        found = SeekingReader(file, validate_crcs=True).iter_messages(starting_at=10**12, ending_before=1001 * 10**9)
        assert [json.loads(message.data)["number"] for _, _, message in found] == [3999, 4000, 4001, 4002]


def test_indexed_reader_finds_every_message(tmp_path):
    path = write_log(tmp_path / "log.mcap", teammate="b")
    with path.open("rb") as file:
        reader = SeekingReader(file, validate_crcs=True)
        statistics, indexed = reader.get_summary().statistics, list(reader.iter_messages())
        assert [record.metadata for record in reader.iter_metadata()] == [{"format_version": "2"}]
    with path.open("rb") as file:
        assert indexed == list(NonSeekingReader(file, validate_crcs=True).iter_messages())
    assert (statistics.message_count, statistics.message_end_time) == (len(indexed), 99_750_000_000)
    with path.open("rb") as file:
        for record in StreamReader(file, emit_chunks=True).records:
            if isinstance(record, Chunk):
                chunk = record
            elif isinstance(record, MessageIndex):
                for time_ns, offset in record.records:  # A message: opcode, length, channel, sequence, time.
                    assert int.from_bytes(chunk.data[offset + 9 : offset + 11], "little") == record.channel_id
                    assert int.from_bytes(chunk.data[offset + 15 : offset + 23], "little") == time_ns


def test_log_that_another_tool_compressed_opens(tmp_path):
    writer = Writer(str(path := tmp_path / "log.mcap"))
    writer.start()
    writer.add_metadata("plumefinder", {"format_version": "2"})
    writer.add_message(writer.register_channel("/note", "json", 0), 0, b'{"number":4}', 0)
    writer.finish()
    assert read_numbers(path) == [4]


def test_unit_and_teammate_have_location_topics(tmp_path):
    with write_log(tmp_path / "log.mcap", readings=40, teammate="b").open("rb") as file:
        found = list(SeekingReader(file).iter_messages(["/location", "/location/b"]))
    assert {schema.name for schema, _, _ in found} == {"foxglove.LocationFix"}
    for topic, north_m in (("/location", 0.0), ("/location/b", 20.0)):
        fixes = [json.loads(message.data) for _, channel, message in found if channel.topic == topic]
        assert [(fix["longitude"] - 10) * EAST_M_PER_DEG for fix in fixes] == approx(range(10), abs=0.01)
        assert [fix["latitude"] * NORTH_M_PER_DEG for fix in fixes] == approx([north_m] * 10, abs=0.01)


def list_viewer_fields(schema):
    """Return the dotted field names. Fails on what Lichtblick's parseJsonSchema throws for."""
    names = []
    for name, field in schema["properties"].items():
        item = field["items"] if field["type"] == "array" else field
        assert item["type"] in ("boolean", "string", "number", "integer", "object")
        names += [
            name,
            *(f"{name}.{inner}" for inner in (list_viewer_fields(item) if item["type"] == "object" else ())),
        ]
    return names


def test_viewer_can_plot_gas_and_estimate():
    names = {topic: set(list_viewer_fields(json.loads(build_schema(topic)[1]))) for topic in (*TOPICS, "location")}
    assert {"ppm", "percent_lel"} <= names["sample"]
    assert {"ppm", "east_m", "wind_from_deg"} <= names["reading"]
    assert {"sources.east_m", "sources.rate_g_per_s"} <= names["state"]
    assert {field.name for field in fields(State)} - names["state"] <= {"flammable_zones_m"}


def test_schema_accepts_null_and_rejects_wrong_type():
    schema = json.loads(build_schema("sample")[1])
    jsonschema.validate({"ppm": None}, schema)
    for content in ({"ppm": "2"}, {"condition": None}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(content, schema)


def validate_messages(path):
    with path.open("rb") as file:
        found = list(SeekingReader(file).iter_messages())
    assert found
    for schema, channel, message in found:
        content, definition = json.loads(message.data), json.loads(schema.data)
        jsonschema.validators.validator_for(definition)(definition).validate(content)
        if channel.topic in ("/sample", "/alert", "/checkpoint", "/antenna", "/hit", "/channels", "/search"):
            assert content.keys() <= definition["properties"].keys(), "Add the new key to log_schemas.py."


@pytest.mark.parametrize("build_rig", [lab_rig, meadow_rig])
@on_virtual_time
async def test_messages_of_running_unit_match_schemas(tmp_path, build_rig):
    rig = build_rig(tmp_path)
    async with rig.running():
        await asyncio.sleep(15)
    validate_messages(rig.unit.instrument.storage.logs.path())


@pytest.mark.parametrize("name", ["team.mcap", "antenna.mcap", "lines-power-cut.mcap"])
def test_events_teammates_and_hits_match_schemas(tmp_path, name):
    log = LogWriter(tmp_path / name)
    for message in messages(FIXTURES / name, TOPICS):
        log.add(*message)
    log.finish()
    log.save()
    validate_messages(log.path)
