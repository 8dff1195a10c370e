"""An MCAP file that is whole on disk up to its last quarter second.

Nothing is held back for the end. `seal` builds the index from the file alone, so closing a bag and recovering one after
a crash are the same act. The `mcap` package's own writer can neither flush by time nor go on with a file.
"""

import fcntl
import os
import struct
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream, RecordBuilder
from mcap.opcode import Opcode
from mcap.stream_reader import breakup_chunk
from mcap.writer import MCAP0_MAGIC

from rate_core.files import atomic
from rate_data.bags.codec import typestore
from rate_data.bags.metadata import METADATA, describe_bag, describe_qos

FLUSH_S = 0.25
_CHUNK_BYTES = 4 << 20
_LONGEST_RECORD = 16 * _CHUNK_BYTES
_RECORD_HEAD = struct.Struct("<BQ")  # opcode and length
_CHUNK_HEAD = struct.Struct("<QQQ4x8xQ")  # first and last time, size, checksum, "zstd", compressed size


def _encode(*items: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    for item in items:
        item.write(builder)
    return bytes(builder.end())


PREAMBLE = MCAP0_MAGIC + _encode(records.Header(profile="ros2", library="rate"))


class McapWriter:
    """A new file, locked against `seal` until it is closed or its process dies."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("xb", buffering=0)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self._compressor = zstandard.ZstdCompressor(level=1)
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}
        self._chunk = RecordBuilder()
        self._offsets: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self._flushed_at = time.monotonic()
        self._put(PREAMBLE)

    def write(self, topic: str, type_name: str, logged_ns: int, serialised: bytes, *, latched: bool = False) -> None:
        """Add one message."""
        if topic not in self._channels:
            self._add_channel(topic, type_name, latched)
        channel = self._channels[topic]
        self._offsets[channel].append((logged_ns, self._chunk.count))
        records.Message(channel, logged_ns, serialised, logged_ns, 0).write(self._chunk)
        if self._chunk.count > _CHUNK_BYTES or time.monotonic() - self._flushed_at > FLUSH_S:
            self.flush()

    def flush(self) -> None:
        """Hand every message so far to the system."""
        self._flushed_at = time.monotonic()
        offsets, self._offsets = self._offsets, defaultdict(list)
        if offsets:
            data, times = self._chunk.end(), [ns for entries in offsets.values() for ns, _ in entries]
            packed = self._compressor.compress(data)
            chunk = records.Chunk("zstd", packed, max(times), min(times), zlib.crc32(data), len(data))
            self._put(_encode(chunk, *(records.MessageIndex(*entry) for entry in offsets.items())))

    def close(self) -> None:
        """Let go of the file, without a flush."""
        self._file.close()

    def _add_channel(self, topic: str, type_name: str, latched: bool) -> None:
        if type_name not in self._schemas:
            self._schemas[type_name] = number = len(self._schemas) + 1
            definition, _ = typestore().generate_msgdef(type_name, ros_version=2)
            self._put(_encode(records.Schema(number, definition.encode(), "ros2msg", type_name)))
        self._channels[topic] = number = len(self._channels) + 1
        about = {"offered_qos_profiles": describe_qos(latched), "topic_type_hash": typestore().hash_rihs01(type_name)}
        self._put(_encode(records.Channel(number, topic, "cdr", about, self._schemas[type_name])))

    def _put(self, data: bytes) -> None:
        left = memoryview(data)
        while left:  # a disk that is filling up takes a part, and raises only the next time
            left = left[self._file.write(left) :]


@dataclass
class _Contents:
    end: int = len(PREAMBLE)  # of the last whole record
    schemas: list[records.Schema] = field(default_factory=list)
    channels: list[records.Channel] = field(default_factory=list)
    chunks: list[records.ChunkIndex] = field(default_factory=list)
    counts: list[Counter[int]] = field(default_factory=list)  # for each chunk, each channel's messages


def seal(path: Path) -> bool:
    """Complete an `McapWriter`'s file. Return `False` if it is still being written, or is not one of those."""
    with path.open("r+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        if file.read(len(PREAMBLE)) != PREAMBLE or (contents := _scan(file)) is None:
            return False
        counts = sum(contents.counts, Counter[int]())
        statistics = records.Statistics(
            attachment_count=0,
            channel_count=len(contents.channels),
            channel_message_counts=counts,
            chunk_count=len(contents.chunks),
            message_count=counts.total(),
            message_end_time=max((chunk.message_end_time for chunk in contents.chunks), default=0),
            message_start_time=min((chunk.message_start_time for chunk in contents.chunks), default=0),
            metadata_count=1,
            schema_count=len(contents.schemas),
        )
        inner, whole = describe_bag(path.name, contents.schemas, contents.channels, statistics)
        file.truncate(contents.end)
        file.seek(contents.end)
        file.writelines(_ending(contents, statistics, inner))
        file.flush()
        os.fsync(file.fileno())
        with atomic(path.with_name(METADATA)) as scratch:
            scratch.write_text(whole, encoding="utf-8")
    return True


def _scan(file: BinaryIO) -> _Contents | None:
    """Hop from record to record. Damage that is not at the very end gives `None`, so that nothing is cut off."""
    contents, size, stream = _Contents(), os.fstat(file.fileno()).st_size, ReadDataStream(file)
    while (start := contents.end) + _RECORD_HEAD.size <= size:
        file.seek(start)
        opcode, length = _RECORD_HEAD.unpack(file.read(_RECORD_HEAD.size))
        length += _RECORD_HEAD.size
        if length > _LONGEST_RECORD:
            return None
        if opcode == Opcode.METADATA or start + length > size:
            break
        if opcode == Opcode.SCHEMA:
            contents.schemas.append(records.Schema.read(stream))
        elif opcode == Opcode.CHANNEL:
            contents.channels.append(records.Channel.read(stream))
        elif opcode == Opcode.CHUNK:
            first, last, plain, packed = _CHUNK_HEAD.unpack(file.read(_CHUNK_HEAD.size))
            contents.chunks.append(records.ChunkIndex(length, start, "zstd", packed, last, 0, {}, first, plain))
            contents.counts.append(Counter())
        elif opcode == Opcode.MESSAGE_INDEX and contents.chunks:
            index = records.MessageIndex.read(stream)
            contents.chunks[-1].message_index_offsets[index.channel_id] = start
            contents.chunks[-1].message_index_length += length
            contents.counts[-1][index.channel_id] = len(index.records)
        else:
            return None
        contents.end += length
    # The last chunk may be there without all of its indexes.
    if contents.chunks and contents.counts[-1].total() != _count(file, contents.chunks[-1]):
        contents.end = contents.chunks.pop().chunk_start_offset
        contents.counts.pop()
    return contents


def _count(file: BinaryIO, chunk: records.ChunkIndex) -> int | None:
    file.seek(chunk.chunk_start_offset + _RECORD_HEAD.size)
    try:
        return len(breakup_chunk(records.Chunk.read(ReadDataStream(file)), validate_crc=True))
    except (ValueError, zstandard.ZstdError):
        return None


def _ending(contents: _Contents, statistics: records.Statistics, metadata: str) -> Iterator[bytes]:
    described = _encode(records.Metadata("rosbag2", {"serialized_metadata": metadata}))
    yield (closing := described + _encode(records.DataEnd(0)))
    groups: dict[int, Iterable[records.McapRecord]] = {
        Opcode.SCHEMA: contents.schemas,
        Opcode.CHANNEL: contents.channels,
        Opcode.STATISTICS: [statistics],
        Opcode.CHUNK_INDEX: contents.chunks,
        Opcode.METADATA_INDEX: [records.MetadataIndex(contents.end, len(described), "rosbag2")],
    }
    place = summary_start = contents.end + len(closing)
    offsets = []
    for opcode, group in groups.items():
        yield (encoded := _encode(*group))
        offsets.append(records.SummaryOffset(opcode, place, len(encoded)))
        place += len(encoded)
    yield _encode(*offsets, records.Footer(summary_start, place, 0)) + MCAP0_MAGIC
