"""What both fake SDKs share. A test steers each sensor by writing SERIAL.json in the folder that FAKE_DAIMON names."""

import json
import os
import time
from pathlib import Path

import numpy as np

FOLDER = Path(os.environ["FAKE_DAIMON"])


class Gel:
    def __init__(self, serial, shape):
        self._serial, self._rng, self._frame, self._made_at = serial, np.random.default_rng(), None, 0.0
        self.number = 0
        if not (FOLDER / f"{serial}.json").exists():
            raise RuntimeError(f"cannot open {serial}")
        self._shape = tuple(self.state().get("shape", shape))
        self._noise = self._rng.normal(0, 0.002, (16, *self._shape, 3)).astype(np.float32)
        self._resetting = 3
        self.log("zero")
        print("A banner on stdout, as the real SDK prints.")

    def log(self, event):
        with (FOLDER / f"{self._serial}.log").open("a") as file:
            file.write(f"{event} {os.getpid()}\n")

    def state(self):
        return json.loads((FOLDER / f"{self._serial}.json").read_text())

    def status(self):
        self._resetting -= 1
        return 1 if self._resetting > 0 else self.state().get("status", 0)

    def advance(self):
        """Make a frame if one is due, and say whether it did."""
        if self._frame is not None and (time.monotonic() - self._made_at < 1 / 120 or self.state().get("frozen")):
            return False
        state, self._made_at = self.state(), time.monotonic()
        self.number += 1
        self._frame = self._noise[self.number % 16] + np.float32([0, *state.get("shear", (0, 0))])
        rows, columns = self._shape
        self._frame[: rows // 3, : columns // 3, 0] += state.get("depth", 0)  # the corner at the origin
        return True

    def depth(self):
        return self._frame[..., 0]

    def shear(self):
        return self._frame[..., 1:]
