"""Reads one Daimon fingertip, in a process of its own because the SDK cannot load under Python 3.12.

It runs as a script under Python 3.8 or later, and imports only NumPy and the SDK. Its arguments are the descriptor of a
connection and a JSON request. Each message is JSON: `serials`, an `error`, or a frame's `stamp_ns` and `shape`, which
is followed by the depth and the shear as float32.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

_OK, _RESETTING = 0, 1
_POLL_S = 0.003


class _FirstGeneration:
    """SDK 0.1: getters give bare arrays, and nothing says when a frame is new."""

    def __init__(self, sdk: Any, request: dict[str, Any]) -> None:
        self.sensor = sdk.Sensor(request["serial"])
        self._last_raw: Any = None

    def status(self) -> int:
        return self.sensor.getStatus() if hasattr(self.sensor, "getStatus") else _OK  # some builds lack it

    def frame(self) -> tuple[Any, Any] | None:
        raw = self.sensor.getRawImage()
        if raw is None or np.array_equal(raw, self._last_raw):
            return None
        self._last_raw = np.array(raw)
        return self.sensor.getDepth(), self.sensor.getShear()


class _SecondGeneration:
    """SDK 1.2: getters give a frame's number with its data, which may be absent."""

    def __init__(self, sdk: Any, request: dict[str, Any]) -> None:
        options = sdk.SensorOptions(
            request["serial"], backend=request["backend"], max_fps=request["fps"], enable_depth=True, enable_shear=True
        )
        self.sensor = sdk.Sensor(options)
        self._last_number = -1

    def status(self) -> int:
        return self.sensor.getDevStatus()

    def frame(self) -> tuple[Any, Any] | None:
        if not self.sensor.wait_for_new(self._last_number, 100):
            return None
        (number, depth), (shear_number, shear) = self.sensor.getDepth(), self.sensor.getShear()
        if number != shear_number or number == self._last_number:
            return None
        self._last_number = number
        return depth, shear


def _frames(reader: _FirstGeneration | _SecondGeneration, link: Connection) -> Iterator[tuple[Any, Any]]:
    """Until the other end closes."""
    zeroed = False
    while not link.poll():
        status = reader.status()
        # Resetting later on means that the SDK has taken a new zero, with who knows what on the gel.
        if status != _OK and (zeroed or status != _RESETTING):
            raise RuntimeError("it was disconnected")
        zeroed = status == _OK
        frame = reader.frame() if zeroed else None
        if frame is None or frame[0] is None or frame[1] is None:
            time.sleep(_POLL_S)
        else:
            yield frame


def _serve(link: Connection, request: dict[str, Any]) -> None:
    import dmrobotics

    if "serial" not in request:
        serials = dmrobotics.listConnectedDevIDs() if hasattr(dmrobotics, "listConnectedDevIDs") else None
        link.send_bytes(json.dumps({"serials": serials and [str(serial) for serial in serials]}).encode())
        return
    reader = (_SecondGeneration if hasattr(dmrobotics, "SensorOptions") else _FirstGeneration)(dmrobotics, request)
    try:
        due = 0.0
        for depth, shear in _frames(reader, link):
            if np.ndim(depth) != 2 or np.shape(shear) != (*np.shape(depth), 2):
                raise RuntimeError(f"it gave depth of {np.shape(depth)} and shear of {np.shape(shear)}")
            link.send_bytes(json.dumps({"stamp_ns": time.time_ns(), "shape": np.shape(depth)}).encode())
            for field in (depth, shear):
                link.send_bytes(np.asarray(field, "<f4").tobytes())
            due = max(due + 1 / request["fps"], time.monotonic())
            link.poll(due - time.monotonic())
    finally:
        reader.sensor.disconnect()


def main() -> None:
    link = Connection(int(sys.argv[1]))
    try:
        _serve(link, json.loads(sys.argv[2]))
    except Exception as error:  # the SDK documents none of its exceptions
        with suppress(OSError):
            link.send_bytes(json.dumps({"error": f"{error} ({type(error).__name__})"}).encode())


if __name__ == "__main__":
    main()
