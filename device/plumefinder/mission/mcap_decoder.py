"""Decodes the records of an MCAP file, and tells a file that a power cut truncated from one that is damaged."""

import os
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import BinaryIO

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, DataEnd, Header, McapRecord, MessageIndex, Metadata, Schema
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import MCAP0_MAGIC

MAX_RECORD_BYTES = 10_000_000
BLOCK_BYTES = 1 << 20
DECODING_ERRORS = (McapError, struct.error, ValueError, OverflowError, RecursionError)

_RECORD_PREFIX = struct.Struct("<BQ")  # Opcode, length.
_FILE_END = struct.Struct("<I8s")  # The summary's CRC, magic.
_JSON_KEY = re.compile(rb'\{"\w+":')
_MESSAGE_INDEX_OPCODE = int(Opcode.MESSAGE_INDEX)
_DATA_RECORD_READERS: dict[int, Callable[[ReadDataStream], McapRecord]] = {
    Opcode.HEADER: Header.read,
    Opcode.METADATA: Metadata.read,
    Opcode.SCHEMA: Schema.read,
    Opcode.CHANNEL: Channel.read,
    Opcode.CHUNK: Chunk.read,
    Opcode.MESSAGE_INDEX: MessageIndex.read,
    Opcode.DATA_END: DataEnd.read,
}


class DamagedFileError(Exception):
    """The record that starts at byte `offset` is damaged."""

    def __init__(self, offset: int) -> None:
        super().__init__(offset)
        self.offset = offset


def read_checked_records[Value](file: BinaryIO, convert: Callable[[McapRecord], Value | None]) -> Iterator[Value]:
    """Yield each result of `convert` that is not None, up to the last whole chunk. Raises DamagedFileError.

    StreamReader cannot do this: it reports a changed length as the end of the file, and skips a changed opcode.
    """
    end = _find_end_of_content(file)
    next_offset, crc = file.seek(len(MCAP0_MAGIC)), zlib.crc32(MCAP0_MAGIC)
    while end - next_offset >= _RECORD_PREFIX.size:
        opcode, length = _RECORD_PREFIX.unpack(prefix := file.read(_RECORD_PREFIX.size))
        offset, body_offset = next_offset, next_offset + len(prefix)
        if opcode not in _DATA_RECORD_READERS and length > MAX_RECORD_BYTES and _is_torn_tail(file, end):
            return
        body = file.read(min(length, end - body_offset, MAX_RECORD_BYTES))
        next_offset, preceding_crc, crc = body_offset + length, crc, zlib.crc32(body, zlib.crc32(prefix, crc))
        # Most records are message indexes, which are not needed here: a channel ID, a length and the entries.
        if opcode == _MESSAGE_INDEX_OPCODE and length == 6 + int.from_bytes(body[2:6], "little"):
            continue
        try:
            if (record := _decode_record(opcode, length, body)) is None:
                return
            values = list(map(convert, _unpack_chunk(record) if isinstance(record, Chunk) else [record]))
        except DECODING_ERRORS as error:
            raise DamagedFileError(offset) from error
        if isinstance(record, DataEnd):
            if record.data_section_crc not in (0, preceding_crc) or not _is_summary_intact(file, end):
                raise DamagedFileError(offset)
            return
        for value in values:
            if value is not None:
                yield value


def read_unchecked_records[Value](file: BinaryIO, convert: Callable[[McapRecord], Value | None]) -> Iterator[Value]:
    """The same for a file without checksums, where a message is whole if `convert` raises no ValueError."""
    file.seek(0)
    records = StreamReader(file, record_size_limit=MAX_RECORD_BYTES).records
    while True:
        offset = file.tell()
        try:
            if (record := next(records, None)) is None:
                return
            value = convert(record)
        except DECODING_ERRORS as error:
            file.seek(offset)
            # With no checksum, the only sign of damage is that further messages follow: "}", then their opcode.
            if file.read().count(b"}\x05") > 1:
                raise DamagedFileError(offset) from error
            return
        if value is not None:
            yield value


def _unpack_chunk(chunk: Chunk) -> list[McapRecord]:
    if chunk.uncompressed_size > MAX_RECORD_BYTES:
        raise ValueError(f"a chunk holds {chunk.uncompressed_size} bytes")
    try:
        return breakup_chunk(chunk, validate_crc=True)
    except Exception as error:  # Another tool may have compressed the file, and each codec has errors of its own.
        raise ValueError("a chunk cannot be decoded") from error


def _decode_record(opcode: int, length: int, body: bytes) -> McapRecord | None:
    """Return None for a truncated record. A record's fields imply its length, so a changed `length` is detected."""
    if opcode not in _DATA_RECORD_READERS or length > MAX_RECORD_BYTES:
        raise ValueError(f"a record has opcode {opcode} and length {length}")
    stream, is_truncated = ReadDataStream(BytesIO(body)), len(body) < length
    try:
        record = _DATA_RECORD_READERS[opcode](stream)
    except DECODING_ERRORS:
        if is_truncated and stream.count == len(body):
            return None
        raise
    if stream.count < len(body):
        raise ValueError(f"a record of {stream.count} bytes has length {length}")
    return None if is_truncated else record


def _is_torn_tail(file: BinaryIO, end: int) -> bool:
    """Whether the rest of the file is a short run of stale bytes, which some cards return after a power cut."""
    start = file.tell()
    tail = file.read(BLOCK_BYTES)
    file.seek(start)
    return end - start < BLOCK_BYTES and MCAP0_MAGIC not in tail and not _JSON_KEY.search(tail)


def _find_end_of_content(file: BinaryIO) -> int:
    """Return the file's size without the zeros that a power cut can leave at its end."""
    end = file.seek(0, os.SEEK_END)
    while end:
        start = file.seek(max(end - BLOCK_BYTES, 0))
        if content := file.read(end - start).rstrip(b"\0"):
            return start + len(content)
        end = start
    return 0


def _is_summary_intact(file: BinaryIO, end: int) -> bool:
    """Check the CRC of the summary that starts at the file's position. A truncated summary has none, and passes."""
    start, crc_offset, crc = file.tell(), end - _FILE_END.size, 0
    if crc_offset < start:
        return True
    for offset in range(start, crc_offset, BLOCK_BYTES):
        crc = zlib.crc32(file.read(min(BLOCK_BYTES, crc_offset - offset)), crc)
    stored_crc, magic = _FILE_END.unpack(file.read(_FILE_END.size))
    return magic != MCAP0_MAGIC or stored_crc in (0, crc)
