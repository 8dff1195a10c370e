"""One take, written by a thread of its own so that receiving never waits for compression or the disk."""

import queue
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rate_core import images, messages, micrometres, topics
from rate_core.rig import Rig
from rate_core.task import Task
from rate_data.bags.codec import COMPRESSED_IMAGE, IMAGE, STRING, deserialise, read_stamp, serialise
from rate_data.bags.mcap_writer import FLUSH_S
from rate_data.bags.recording_report import RecordingReport
from rate_data.bags.takes import TASK_FILE, Take

_BACKLOG_BYTES = 1 << 30  # eight seconds of a full rig; past it frames are dropped, and the verdict counts them


class Received(NamedTuple):
    """A message, with its topic's default name."""

    topic: str
    type_name: str
    logged_ns: int
    serialised: bytes


class Recording:
    """Unless it is `lossless`, camera frames become JPEG, and depth and shear whole micrometres."""

    def __init__(self, folder: Path, task: Task, rig: Rig, *, lossless: bool) -> None:
        self.take, self.report = Take(folder), RecordingReport(task, rig)
        (self.take.path / TASK_FILE).write_text(task.model_dump_json(), encoding="utf-8")
        self._rig, self._lossless = rig, lossless
        self._encodings = messages.image_encodings(task)
        for pad in task.tactile:  # a gel's image loses nothing, and PNG would be too slow, so it stays raw
            del self._encodings[topics.tactile_image(pad)]
        self._queue: queue.SimpleQueue[Received | None] = queue.SimpleQueue()
        self._queued_bytes = self._written_bytes = 0  # each is changed by one thread alone
        self._writer = ThreadPoolExecutor(1).submit(self._write_all)

    @property
    def failed(self) -> bool:
        """Whether writing has stopped by itself. `close` then raises the cause."""
        return self._writer.done()

    def add(self, message: Received) -> None:
        """Queue a message."""
        if self._queued_bytes - self._written_bytes < _BACKLOG_BYTES:
            self._queued_bytes += len(message.serialised)
            self._queue.put(message)

    def close(self) -> None:
        """Write what is queued and complete the bag. After an `OSError`, what reached the disk can be imported."""
        self._queue.put(None)
        self._writer.result()

    def _write_all(self) -> None:
        try:
            while True:
                try:
                    message = self._queue.get(timeout=FLUSH_S)
                except queue.Empty:
                    self.take.writer.flush()
                    continue
                if message is None:
                    return
                self._write(message)
                self._written_bytes += len(message.serialised)
        finally:
            self.take.close()

    def _write(self, message: Received) -> None:
        topic, type_name, logged_ns, serialised = message
        with suppress(ValueError):  # a frame that makes no sense is stored as it came, and counts as dropped
            if type_name == IMAGE and (encodings := self._encodings.get(topic)):
                image = deserialise(serialised, IMAGE)
                pixels = images.image_to_array(image, encodings)
                if topic in self.report.scored:
                    self.report.add_touch(pixels)
                if not self._lossless and encodings is not images.CHANGE:
                    type_name, serialised = COMPRESSED_IMAGE, self._compact(image.header, pixels)
            if topic in self.report.watched:
                self.report.add(topic, read_stamp(serialised), logged_ns)
            elif topic == topics.MODE:
                self.report.add_mode(deserialise(serialised, STRING).data)
        name = self._rig.topic(topic) + topics.COMPRESSED * (type_name == COMPRESSED_IMAGE)
        self.take.writer.write(name, type_name, logged_ns, serialised, latched=topic in topics.LATCHED)

    def _compact(self, header: Any, pixels: np.ndarray) -> bytes:
        if pixels.dtype == np.uint8:
            format_, data = "rgb8; jpeg compressed bgr8", images.encode_jpeg(pixels, self._rig.recording.jpeg_quality)
        else:
            format_, data = micrometres.pack(pixels)
        return serialise(COMPRESSED_IMAGE, header=header, format=format_, data=data)
