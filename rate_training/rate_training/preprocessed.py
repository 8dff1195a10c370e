"""The episodes as the arrays that training reads. They are kept in the run's folder, for the next run there."""

import hashlib
import zipfile
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate
from pathlib import Path

import numpy as np

from rate_core.files import atomic
from rate_core.parallel import cores, parallel_map
from rate_core.progress import track
from rate_core.task import Task
from rate_training import distributed
from rate_training.code_version import reading_digest
from rate_training.disk_arrays import DiskArrays
from rate_training.episode_arrays import store_episode
from rate_training.episode_index import Entry, shared_fields
from rate_training.settings import Settings

FOLDER = "preprocessed"
_INDEX = "index.npz"  # written last: a row of each array, what they were made from, and their checksum


class Preprocessed:
    """It reads the episodes unless the arrays are there, whole, and made from the same files in the same way.

    Attributes:
        disk: Where they are. Each machine has a folder of its own.
        checksum: Of all their contents.
    """

    def __init__(self, task: Task, episodes: Sequence[Entry], settings: Settings, run: Path) -> None:
        network, paths = settings.network, [entry.path for entry in episodes]
        *firsts, rows = accumulate((entry.length for entry in episodes), initial=0)
        self.disk = DiskArrays(run / FOLDER / str(distributed.machine()), rows)
        files = [(path.resolve(), path.stat().st_size, path.stat().st_ctime_ns) for path in paths]
        sizes = network.vision.size, network.tactile.size, settings.decoder.size
        steps = [entry.steps for entry in episodes]
        about = repr((reading_digest(), task.model_dump_json(), sizes, files, firsts)).encode()
        source = hashlib.sha256(about + np.concatenate(steps).tobytes()).hexdigest()
        if distributed.everywhere(self._find(source)):
            return
        self._clear()
        store = partial(store_episode, task, network, settings.decoder.size, shared_fields(episodes), self.disk)
        with distributed.sharing(list(zip(paths, steps, firsts, strict=True))) as jobs:
            done = parallel_map(store, jobs, max(cores() // distributed.neighbours()[1], 1))
            (self._rows,) = deque(track(done, "Reading episodes", len(jobs)), maxlen=1)
        self.checksum = self._checksum()
        with atomic(self.disk.folder / _INDEX) as scratch, scratch.open("wb") as file:
            np.savez(file, source=source, checksum=self.checksum, **self._rows)  # type: ignore[arg-type]

    def open(self) -> dict[str, np.ndarray]:
        """What `store_episode` wrote, by name."""
        return {name: self.disk.open(name, row) for name, row in self._rows.items()}

    def _find(self, source: str) -> bool:
        with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            with np.load(self.disk.folder / _INDEX) as index:
                self._rows = dict(index)
            self.checksum = str(self._rows.pop("checksum"))
            return self._rows.pop("source") == source and self._checksum() == self.checksum
        return False

    def _clear(self) -> None:
        if distributed.neighbours()[0] == 0:
            for path in (*self.disk.folder.glob(_INDEX), *self.disk.folder.glob("*.rows")):
                path.unlink()
        distributed.accelerator().wait_for_everyone()

    def _checksum(self) -> str:
        digest = hashlib.sha256()
        for array in self.open().values():
            digest.update(array.data)
        return digest.hexdigest()
