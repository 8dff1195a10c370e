"""Running stages: each in a folder of its own, and two side by side where that is faster."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from rate_core.parallel import in_background
from rate_core.progress import keep_quiet, say
from rate_training import distributed
from rate_training.code_version import code_digest
from rate_training.dataset import Dataset
from rate_training.loop import derive_seed, is_trained, run_stage
from rate_training.settings import Settings
from rate_training.stages.base import Stage

Figures = dict[str, dict[str, float]]  # each stage's validation figures
Build = Callable[[Dataset, Settings], Stage]
_LARGEST_SIDE_BY_SIDE = 128  # pixels; larger images keep every core busy, and two such stages may not fit in memory
_FEWEST_STEPS_SIDE_BY_SIDE = 50  # a shorter stage takes less time than another process needs to load torch


class StageRunner:
    """Keeps each stage in a folder named after everything that decides its result."""

    def __init__(self, data: Dataset, settings: Settings, folder: Path) -> None:
        self.data, self.settings, self._folder = data, settings, folder
        self.figures: Figures = {}
        self.planned: list[str] = []  # the names of all the stages that will run, in order

    def __call__(self, name: str, build: Build, *inputs: object) -> str:
        """Run a stage that depends on `inputs`. Return its key, for the stages that depend on it."""
        torch.manual_seed(derive_seed(self.settings.seed, name, "heads"))
        stage, folder = build(self.data, self.settings), self._stage_folder(name, inputs)
        title = f"Stage {self.planned.index(name) + 1} of {len(self.planned)} ({name})"
        self.figures[name] = run_stage(stage, folder, derive_seed(self.settings.seed, name), title)
        return folder.name

    @contextmanager
    def alongside(self, name: str, build: Build, *inputs: object) -> Iterator[None]:
        """On a CPU, train a stage in another process while the block runs. Call the runner afterwards to load it.

        Small networks gain little from a second thread, so each of the two gets half of them.
        """
        threads, network = torch.get_num_threads(), self.settings.network
        small = max(network.vision.size, network.tactile.size) <= _LARGEST_SIDE_BY_SIDE
        long = getattr(self.settings, name).steps >= _FEWEST_STEPS_SIDE_BY_SIDE
        if threads < 2 or not (small and long) or distributed.size() > 1 or self.data.device.type != "cpu":
            yield
            return
        # Also when the other stage is done, since the number of threads changes how sums are rounded.
        torch.set_num_threads(threads - threads // 2)
        try:
            if is_trained(folder := self._stage_folder(name, inputs)):
                yield
            else:
                say(f"Stage {folder.name} trains alongside.")
                with in_background(self._train_quietly, threads // 2, name, build, inputs):
                    yield
        finally:
            torch.set_num_threads(threads)

    def _train_quietly(self, threads: int, name: str, build: Build, inputs: tuple[object, ...]) -> None:
        torch.set_num_threads(threads)
        keep_quiet()
        self(name, build, *inputs)

    def _stage_folder(self, name: str, inputs: tuple[object, ...]) -> Path:
        deciding = code_digest(), self.data.fingerprint, self.settings.seed, inputs
        return self._folder / f"{name}-{hashlib.sha256(repr(deciding).encode()).hexdigest()[:8]}"
