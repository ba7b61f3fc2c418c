"""Encodes an indexed MCAP file of many small chunks, with no file and no clock.

mcap's own Writer keeps an object for every chunk until the file ends, and then encodes them all in one call. At four
chunks a second, that is about 100 MB after a 12-hour shift, and a call that blocks the unit's loop. Here the index is
kept encoded and compressed, and the summary is produced block by block.
"""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator

from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.records import (
    Channel,
    Chunk,
    ChunkIndex,
    DataEnd,
    Footer,
    Header,
    McapRecord,
    Message,
    MessageIndex,
    Metadata,
    MetadataIndex,
    Schema,
    Statistics,
    SummaryOffset,
)
from mcap.writer import MCAP0_MAGIC

INDEX_BLOCK_BYTES = 32_768
CRC_BYTES = 4


class McapEncoder:
    """The file is `header`, then each result of `end_chunk`, then the blocks of `iterate_summary`."""

    def __init__(self, library: str, metadata: Metadata) -> None:
        start, metadata_record = MCAP0_MAGIC + _encode([Header(profile="", library=library)]), _encode([metadata])
        self.header = start + metadata_record
        self._metadata_index = MetadataIndex(offset=len(start), length=len(metadata_record), name=metadata.name)
        self._offset, self._data_crc = len(self.header), zlib.crc32(self.header)
        self._schemas: list[Schema] = []
        self._channels: list[Channel] = []
        self._chunk = RecordBuilder()
        self._message_offsets: dict[int, list[tuple[int, int]]] = {}  # By channel ID: (time_ns, offset in the chunk).
        self._chunk_count = 0
        self._message_counts = Counter[int]()
        self._time_range_ns: tuple[int, ...] = ()
        self._index_block = RecordBuilder()
        self._compressed_index_blocks: list[bytes] = []

    @property
    def chunk_bytes(self) -> int:
        """The size of the records that no `end_chunk` has returned yet."""
        return self._chunk.count

    def add_schema(self, name: str, data: bytes) -> int:
        """Return the ID of a new JSON Schema."""
        self._schemas.append(Schema(id=len(self._schemas) + 1, data=data, encoding="jsonschema", name=name))
        self._schemas[-1].write(self._chunk)
        return len(self._schemas)

    def add_channel(self, topic: str, schema_id: int, metadata: dict[str, str]) -> int:
        """Return the ID of a new channel of JSON messages."""
        channel_id = len(self._channels) + 1
        channel = Channel(id=channel_id, topic=topic, message_encoding="json", metadata=metadata, schema_id=schema_id)
        self._channels.append(channel)
        channel.write(self._chunk)
        return channel_id

    def add_message(self, channel_id: int, time_ns: int, data: bytes) -> None:
        offset = self._chunk.count
        Message(channel_id=channel_id, log_time=time_ns, data=data, publish_time=time_ns, sequence=0).write(self._chunk)
        self._message_offsets.setdefault(channel_id, []).append((time_ns, offset))

    def end_chunk(self) -> bytes:
        """Return the records added since the last call as a chunk with its CRC and message indexes, or b""."""
        if not self._chunk.count:
            return b""
        records = bytes(self._chunk.end())
        times_ns = [time_ns for offsets in self._message_offsets.values() for time_ns, _ in offsets]
        start_ns, end_ns = min(times_ns, default=0), max(times_ns, default=0)
        output = RecordBuilder()
        Chunk(
            compression="",
            data=records,
            message_start_time=start_ns,
            message_end_time=end_ns,
            uncompressed_crc=zlib.crc32(records),
            uncompressed_size=len(records),
        ).write(output)
        chunk_length, index_offsets = output.count, {}
        for channel_id, offsets in self._message_offsets.items():
            index_offsets[channel_id] = self._offset + output.count
            MessageIndex(channel_id=channel_id, records=offsets).write(output)
            self._message_counts[channel_id] += len(offsets)
        ChunkIndex(
            chunk_start_offset=self._offset,
            chunk_length=chunk_length,
            compression="",
            compressed_size=len(records),
            uncompressed_size=len(records),
            message_start_time=start_ns,
            message_end_time=end_ns,
            message_index_offsets=index_offsets,
            message_index_length=output.count - chunk_length,
        ).write(self._index_block)
        if self._index_block.count >= INDEX_BLOCK_BYTES:
            self._compressed_index_blocks.append(zlib.compress(self._index_block.end()))
        if times_ns:
            self._time_range_ns = min((start_ns, *self._time_range_ns)), max((end_ns, *self._time_range_ns))
        data = bytes(output.end())
        self._offset, self._data_crc = self._offset + len(data), zlib.crc32(data, self._data_crc)
        self._chunk_count, self._message_offsets = self._chunk_count + 1, {}
        return data

    def iterate_summary(self) -> Iterator[bytes]:
        """Yield the rest of the file in small blocks. Call it once, after the last `end_chunk`."""
        yield (data_end := _encode([DataEnd(data_section_crc=self._data_crc)]))
        summary_start = offset = self._offset + len(data_end)
        crc, groups = 0, []
        self._compressed_index_blocks.append(zlib.compress(self._index_block.end()))
        for opcode, blocks in (
            (Opcode.SCHEMA, [_encode(self._schemas)]),
            (Opcode.CHANNEL, [_encode(self._channels)]),
            (Opcode.STATISTICS, [_encode([self._build_statistics()])]),
            (Opcode.CHUNK_INDEX, map(zlib.decompress, self._compressed_index_blocks)),
            (Opcode.METADATA_INDEX, [_encode([self._metadata_index])]),
        ):
            group_start = offset
            for block in blocks:
                offset, crc = offset + len(block), zlib.crc32(block, crc)
                yield block
            groups.append(
                SummaryOffset(group_opcode=opcode, group_start=group_start, group_length=offset - group_start)
            )
        footer = Footer(summary_start=summary_start, summary_offset_start=offset, summary_crc=0)
        footer.summary_crc = zlib.crc32(_encode([*groups, footer])[:-CRC_BYTES], crc)
        yield _encode([*groups, footer]) + MCAP0_MAGIC

    def _build_statistics(self) -> Statistics:
        start_ns, end_ns = self._time_range_ns or (0, 0)
        return Statistics(
            attachment_count=0,
            channel_count=len(self._channels),
            channel_message_counts=self._message_counts,
            chunk_count=self._chunk_count,
            message_count=self._message_counts.total(),
            message_start_time=start_ns,
            message_end_time=end_ns,
            metadata_count=1,
            schema_count=len(self._schemas),
        )


def _encode(records: Iterable[McapRecord]) -> bytes:
    builder = RecordBuilder()
    for record in records:
        record.write(builder)
    return bytes(builder.end())
