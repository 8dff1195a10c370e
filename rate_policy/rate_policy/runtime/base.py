"""What the controller needs of a runtime. No array here has a batch axis."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

Arrays = Mapping[str, np.ndarray]


class Runtime(Protocol):
    """A step is `encode` and then `decide`, since the memory takes in this step's features in between."""

    name: str

    def encode(self, inputs: Arrays) -> Arrays:
        """Run each encoder whose input is given. Return the features that the memory keeps, at least."""

    def decide(self, recalled: Arrays) -> Arrays:
        """From `recalled` and what was last encoded, the `chunk`, and the `alert` if there is a head for it."""
