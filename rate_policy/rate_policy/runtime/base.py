"""What the controller needs of a runtime. No array here has a batch axis."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

Arrays = Mapping[str, np.ndarray]


class Runtime(Protocol):
    """A step is `encode` and then `decide`, since the memory takes in this step's touch in between."""

    name: str

    def encode(self, inputs: Arrays) -> Arrays:
        """Take what `preprocess` gives. Return the frame's features that `TouchMemory` needs, at least."""

    def decide(self, recalled: Arrays) -> Arrays:
        """The `chunk`, and the `alert` if the policy has a head for it."""
