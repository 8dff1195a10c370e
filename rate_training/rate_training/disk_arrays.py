"""Arrays with one row a step, on disk. The system keeps in memory as much of them as there is room for."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class DiskArrays:
    """Every process on a machine, and their workers, fill the same files side by side."""

    folder: Path
    rows: int

    def open(self, name: str, row: np.ndarray) -> np.ndarray:
        """The array called `name`, of rows like `row`, which is made if it is not there."""
        shape = self.rows, *row.shape
        self.folder.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(self._path(name), os.O_RDWR | os.O_CREAT), "r+b") as file:
            # Reserved now, since a full disk would otherwise kill the process without a word when a page is written.
            if os.fstat(file.fileno()).st_size < (size := math.prod(shape) * row.itemsize):
                os.posix_fallocate(file.fileno(), 0, size)
            return np.asarray(np.memmap(file, row.dtype, "r+", shape=shape))

    def unlink(self, name: str) -> None:
        """Take a file's name away. If it is open it lives on, and leaves nothing behind however the run ends."""
        self._path(name).unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.rows"
