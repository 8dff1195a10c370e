"""A fake of the 1.2 API."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))
from gel import FOLDER, Gel


@dataclass
class SensorOptions:
    dev_id: str
    backend: str = "cpu"
    max_fps: int = 120
    enable_depth: bool = False
    enable_shear: bool = False


class Sensor:
    """Every fifth frame has no data, and after every seventh a newer one comes between the two getters."""

    def __init__(self, options):
        self._options, self._gel = options, Gel(options.dev_id, (288, 384))
        self.getDevStatus = self._gel.status

    def wait_for_new(self, last_id, timeout_ms=1000):
        deadline = time.monotonic() + timeout_ms / 1000
        while not self._gel.advance() and self._gel.number == last_id and time.monotonic() < deadline:
            time.sleep(0.002)
        return self._gel.number != last_id

    def getDepth(self):
        return self._gel.number, self._gel.depth() if self._options.enable_depth and self._gel.number % 5 else None

    def getShear(self):
        if self._gel.number % 7 == 0:
            return self._gel.number + 1, self._gel.shear() + 99
        return self._gel.number, self._gel.shear() if self._options.enable_shear else None

    def disconnect(self):
        self._gel.log("disconnect")


def listConnectedDevIDs():
    return sorted(path.stem for path in FOLDER.glob("*.json"))
