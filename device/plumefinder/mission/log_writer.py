"""Writes a mission log that survives a power cut and waits out a full disk."""

import json
import math
import os
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from mcap.records import Metadata

from plumefinder.mission.log_format import FORMAT_VERSION, METADATA_NAME, TOPICS, VERSION_KEY, Content
from plumefinder.mission.log_location import LOCATION_TOPIC, LocationExtractor
from plumefinder.mission.log_schemas import build_schema
from plumefinder.mission.mcap_encoder import McapEncoder
from plumefinder.model.atomic_file import sync_directory

MAX_CHUNK_BYTES = 16_384  # A power cut during a write loses the chunk that it tears.
MAX_WRITE_BYTES = 1 << 20


class LogWriter:
    """`add` only encodes, so the loop may call it. `save` blocks, and belongs on a worker."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.adds_locations = True
        self._version = {VERSION_KEY: str(FORMAT_VERSION)}
        self._encoder = McapEncoder(METADATA_NAME, Metadata(name=METADATA_NAME, metadata=self._version))
        self._waiting, self._lock = bytearray(self._encoder.header), threading.Lock()
        self._added_count, self._synced_count = 0, -1
        self._file: int | None = None
        self._summary: Iterator[bytes] | None = None  # Set by `finish`.
        self._is_closed = False
        self._locations = LocationExtractor()
        # Before any message: a viewer lists a topic's fields even if the log is cut off before its first message.
        topics = (*TOPICS, LOCATION_TOPIC)
        self._schema_ids = {topic: self._encoder.add_schema(*build_schema(topic)) for topic in topics}
        self._channel_ids = {topic: self._add_channel(topic, topic) for topic in topics}

    @property
    def waiting_bytes(self) -> int:
        return len(self._waiting) + self._encoder.chunk_bytes

    @property
    def is_saved(self) -> bool:
        return self._is_closed if self._summary else self._synced_count == self._added_count

    def add(self, topic: str, time_s: float, content: Content) -> None:
        """Queue a message for the next `save`. After `finish`, the message is discarded."""
        if self._summary:
            return
        location = self._locations.extract(topic, time_s, content) if self.adds_locations else None
        with self._lock:
            self._add_message(topic, time_s, content)
            if location:
                location_topic, fix = location
                if location_topic not in self._channel_ids:
                    self._channel_ids[location_topic] = self._add_channel(location_topic, LOCATION_TOPIC)
                self._add_message(location_topic, time_s, fix)
            if self._encoder.chunk_bytes >= MAX_CHUNK_BYTES:
                self._waiting += self._encoder.end_chunk()
            self._added_count += 1

    def finish(self) -> None:
        """Make `save` append the summary and close the file."""
        with self._lock:
            self._waiting += self._encoder.end_chunk()
            self._summary = self._summary or self._encoder.iterate_summary()

    def save(self, max_summary_bytes: float = math.inf) -> None:
        """Write and sync every message, and about `max_summary_bytes` of a finished log's summary.

        Raises OSError. What could not be written waits for the next call.
        """
        if self._is_closed:
            return
        if self._file is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
            sync_directory(self.path.parent)
        # On a full disk this raises before the chunk is ended, so that small chunks do not use up the memory.
        self._write_waiting(self._file)
        with self._lock:
            self._waiting += self._encoder.end_chunk()
            added_count, summary = self._added_count, self._summary
        self._write_waiting(self._file)
        is_complete = summary is not None and self._write_summary(self._file, summary, max_summary_bytes)
        os.fsync(self._file)
        self._synced_count = added_count
        if is_complete:
            os.close(self._file)
            self._is_closed = True

    def _add_channel(self, topic: str, schema_topic: str) -> int:
        # No checksum covers the metadata record of a cut-off log, so each channel repeats the version.
        return self._encoder.add_channel(f"/{topic}", self._schema_ids[schema_topic], self._version)

    def _add_message(self, topic: str, time_s: float, content: Mapping[str, object]) -> None:
        data = json.dumps(content, separators=(",", ":")).encode()
        self._encoder.add_message(self._channel_ids[topic], max(round(time_s * 1e9), 0), data)

    def _write_waiting(self, file: int) -> None:
        while self._waiting:
            with self._lock:
                data = bytes(self._waiting[:MAX_WRITE_BYTES])
            written_bytes = os.write(file, data)
            with self._lock:
                del self._waiting[:written_bytes]

    def _write_summary(self, file: int, summary: Iterator[bytes], max_bytes: float) -> bool:
        """Return whether the summary is complete."""
        for block in summary:
            with self._lock:
                self._waiting += block
            self._write_waiting(file)
            max_bytes -= len(block)
            if max_bytes <= 0:
                return False
        return True
