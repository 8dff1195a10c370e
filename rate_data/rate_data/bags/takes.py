"""A folder of recordings: one rosbag2 MCAP bag for each take."""

import itertools
from contextlib import suppress
from pathlib import Path

from rate_data.bags.mcap_writer import McapWriter, seal
from rate_data.bags.metadata import METADATA

# Only kept takes lie in the folder itself, so that no other can reach a dataset by accident.
UNFINISHED, DISCARDED = "unfinished", "discarded"
TASK_FILE = "task.json"  # in a take's folder, the task that was running
_PREFIX = "episode_"
_NEXT_NUMBER = ".next_take"  # so that a number is not used again after its take has been moved elsewhere


def list_takes(folder: Path) -> dict[int, Path]:
    """Every take in `folder` by its number, whether kept, discarded or unfinished."""
    paths = (path for place in ("", UNFINISHED, DISCARDED) for path in (folder / place).glob(f"{_PREFIX}*"))
    return {int(number): path for path in paths if (number := path.name.removeprefix(_PREFIX)).isdecimal()}


def count_kept(folder: Path) -> int:
    """How many takes have been kept, in this run and earlier ones."""
    return sum(path.parent == folder for path in list_takes(folder).values())


def recover_takes(folder: Path) -> list[Path]:
    """Complete the bags that a crash or a full disk cut short, and return them. They stay among the unfinished."""
    files = (folder / UNFINISHED).glob(f"{_PREFIX}*/*.mcap")
    return [file.parent for file in sorted(files) if not file.with_name(METADATA).exists() and seal(file)]


class Take:
    """A bag being written, under the next number that the folder has never used."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.path = _claim_number(folder)
        self._file = self.path / f"{self.path.name}_0.mcap"
        self.writer = McapWriter(self._file)

    def close(self) -> None:
        """Complete the bag, and leave it among the unfinished."""
        try:
            self.writer.flush()
        finally:
            self.writer.close()
        seal(self._file)

    def move(self, *, keep: bool) -> Path:
        """Move the closed bag to its place, which is returned."""
        place = self._folder if keep else self._folder / DISCARDED
        place.mkdir(exist_ok=True)
        self.path = self.path.rename(place / self.path.name)
        return self.path


def _claim_number(folder: Path) -> Path:
    first = max(list_takes(folder), default=-1) + 1
    with suppress(FileNotFoundError, ValueError):
        first = max(first, int((folder / _NEXT_NUMBER).read_bytes()))
    for number in itertools.count(first):
        with suppress(FileExistsError):  # another recorder got there first
            (path := folder / UNFINISHED / f"{_PREFIX}{number:04d}").mkdir(parents=True)
            break
    (folder / _NEXT_NUMBER).write_text(str(number + 1))
    return path
