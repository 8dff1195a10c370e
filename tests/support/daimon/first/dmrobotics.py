"""A fake of the 0.1 API."""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))
from gel import Gel


class Sensor:
    def __init__(self, dev_id, KEEP_FPS_Print=False):
        self._gel = Gel(dev_id, (240, 320))
        if not self._gel.state().get("no_status"):
            self.getStatus = self._gel.status
        self.getDepth, self.getShear = self._gel.depth, self._gel.shear

    def getRawImage(self):
        self._gel.advance()
        return np.full((240, 320), self._gel.number % 256, np.uint8)

    def disconnect(self):
        self._gel.log("disconnect")
