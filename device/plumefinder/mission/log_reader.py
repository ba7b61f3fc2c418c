"""Reads a mission log, whole or cut off."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from mcap.records import Channel, Header, McapRecord, Message, Metadata
from mcap.writer import MCAP0_MAGIC

from plumefinder.mission.log_format import (
    METADATA_NAME,
    SEARCH_TOPICS,
    VERSION_KEY,
    Content,
    Entry,
    Marks,
    Search,
    entry_of,
)
from plumefinder.mission.mcap_decoder import DamagedFileError, read_checked_records, read_unchecked_records
from plumefinder.model.errors import InputError
from plumefinder.model.reading import Reading

MAX_LOG_BYTES = 2_000_000_000
_RECORD_READERS = {"1": read_unchecked_records, "2": read_checked_records}


@dataclass(slots=True)
class Mission:
    search: Search | None = None
    carried: list[Entry] = field(default_factory=list)  # From before a restart.
    entries: list[Entry] = field(default_factory=list)
    checkpoint: Content | None = None  # The last.
    marks: Marks = field(default_factory=dict)

    @property
    def readings(self) -> list[Reading]:
        return [entry for entry in (*self.carried, *self.entries) if isinstance(entry, Reading)]


def is_log(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return file.read(len(MCAP0_MAGIC)) == MCAP0_MAGIC
    except OSError:
        return False


def messages(path: Path, topics: tuple[str, ...]) -> Iterator[tuple[str, float, Content]]:
    """Topic, mission time and content, up to the last whole message. Raises InputError on reaching damage."""
    if not is_log(path):
        raise InputError(f"{path}: missing, unreadable or not a mission log. Give an .mcap file that a unit wrote.")
    size_bytes = path.stat().st_size
    if size_bytes > MAX_LOG_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_LOG_BYTES / 1e9:g} GB. Check that it is a unit's log.")
    with path.open("rb") as file:
        try:
            if (version := _read_version(path, file)) is not None:
                yield from _RECORD_READERS[version](file, _MessageDecoder(version, topics).decode)
        except DamagedFileError as error:
            raise InputError(
                f"{path}, byte {error.offset}: the log is damaged. Copy it from the unit again."
            ) from error


def _read_version(path: Path, file: BinaryIO) -> str | None:
    """Return None if the log is cut off before its version."""
    for record in read_checked_records(file, lambda record: record):
        if isinstance(record, Metadata) and record.name == METADATA_NAME:
            if (version := record.metadata.get(VERSION_KEY)) not in _RECORD_READERS:
                raise InputError(f"{path}: format {version} is not known. Upgrade plumefinder.")
            return version
        if not isinstance(record, Header | Metadata):
            raise InputError(f"{path}: not a unit's log. Give one from plumefinder.")
    return None


class _MessageDecoder:
    def __init__(self, version: str, topics: tuple[str, ...]) -> None:
        self._version, self._topics = version, topics
        self._topics_by_channel: dict[int, str] = {}

    def decode(self, record: McapRecord) -> tuple[str, float, Content] | None:
        if isinstance(record, Message):
            if topic := self._topics_by_channel.get(record.channel_id):
                return topic, record.log_time / 1e9, json.loads(record.data.decode())
        elif isinstance(record, Channel):
            if record.metadata.get(VERSION_KEY, self._version) != self._version:
                raise DamagedFileError(0)
            if (topic := record.topic.removeprefix("/")) in self._topics:
                self._topics_by_channel[record.id] = topic
        return None


def read_mission(path: Path) -> Mission:
    mission = Mission()
    for topic, entry in entries_of(path, mission):
        (mission.carried if topic == "carried" else mission.entries).append(entry)
    return mission


def entries_of(path: Path, mission: Mission) -> Iterator[tuple[str, Entry]]:
    """Each entry with its topic. The rest of the search goes into `mission`."""
    for topic, time_s, content in messages(path, SEARCH_TOPICS):
        try:
            if topic == "search":
                mission.search = Search.of(content)
            elif topic == "checkpoint":
                mission.checkpoint = content
            elif topic == "heard":
                mission.marks |= {unit: (str(stream), int(count)) for unit, (stream, count) in dict(content).items()}
            else:
                yield topic, entry_of(content)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path}, at {time_s:.1f} s: a /{topic} message is damaged. Copy the log again."
            ) from error
