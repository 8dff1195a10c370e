"""What the controller needs of a runtime. No array here has a batch axis."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

Arrays = Mapping[str, np.ndarray]


class Runtime(Protocol):
    """A step is `encode` and then `decide`, since the history takes in this step's contact in between."""

    name: str

    def encode(self, inputs: Arrays) -> np.ndarray | None:
        """Take what `preprocess` gives. Return the frame's `contact` feature, if the policy has a risk encoder."""

    def decide(self, history: np.ndarray | None) -> Arrays:
        """The `chunk`, and the `alert` if the policy has a head for it."""
