"""One policy on one task, which is one cell of the table."""

import hashlib
import json
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from rate_core import RateError
from rate_core.files import atomic
from rate_core.rig import Rig
from rate_core.task import Task
from rate_data.trial_log import write_trials
from rate_eval.improve.hindsight import NeverStuck
from rate_eval.improve.improve import ATTEMPTS, ROLLOUTS, improve
from rate_eval.rollouts import evaluate
from rate_policy.folder import MANIFEST, digest_files
from rate_policy.loading import PolicyPlace
from rate_sim.collect import collect
from rate_sim.requirements import scene_digest
from rate_training.settings import Settings

IMPROVED = "-improved"  # after a method's name, for its policy once it has practised


@dataclass(frozen=True)
class Training:
    """How a policy is made. The demonstrations are the expert's first successes from seed 0."""

    method: str
    settings: Settings
    demonstrations: int

    def collect(self, task: Task, folder: Path) -> Path:
        """Return the folder of the task's episodes."""
        collect(task, self.demonstrations, 0, episodes := folder / "episodes" / f"{task.name}.{self.demonstrations}")
        return episodes

    def run(self, task: Task, folder: Path, name: str) -> Path:
        """Return the policy's folder. Policies of one task and seed share the stages that they have in common."""
        from rate_training.train import train  # only now, since it loads torch

        stages = folder / "runs" / f"{task.name}.{self.settings.seed}"
        episodes = self.collect(task, folder)
        made = train(task, [episodes], stages, self.method.removesuffix(IMPROVED), self.settings).policy
        shutil.rmtree(policy := folder / "policies" / name, ignore_errors=True)
        with atomic(policy) as scratch:
            if self.method.endswith(IMPROVED):  # as a user would, it keeps the old policy if there is no better one
                with suppress(NeverStuck):
                    result = improve(task, Rig(version=1), made, [episodes], stages / self.method, ATTEMPTS, ROLLOUTS)
                    made = result.policy or made
            made.rename(scratch)
        return policy


@dataclass(frozen=True)
class Cell:
    """`source` is how to train the policy, where it already is, or `None` for the expert."""

    task: Task
    policy: str
    source: Training | PolicyPlace | None
    seeds: Sequence[int]
    folder: Path
    latency_ms: float = 0.0

    @property
    def train_seed(self) -> int | None:
        return self.source.settings.seed if isinstance(self.source, Training) else None

    @property
    def name(self) -> str:
        """Usable as a file's, even if the policy's is a path or an address."""
        plain = re.sub(r"[^\w-]+", "_", self.policy)[-60:]
        plain += "" if plain == self.policy else f"-{hashlib.sha256(self.policy.encode()).hexdigest()[:6]}"
        return f"{self.task.name}.{plain}.{self.train_seed or 0}"

    @property
    def log(self) -> Path:
        return self.folder / "trials" / f"{self.name}.csv"

    def is_done(self) -> bool:
        """Whether it has its log. One that was made in another way is an error, since it would mix into the table."""
        if self.log.exists() and (not self._record.exists() or self._recorded() != json.loads(self._describe())):
            raise RateError(
                f"{self.log} was made with another task file, policy, settings or seeds.",
                "Choose another --out folder, or delete that file to run it again.",
            )
        return self.log.exists()

    def run(self) -> None:
        """Train the policy if need be, score it, and write the log."""
        source, description = self.source, self._describe()
        place = source.run(self.task, self.folder, self.name) if isinstance(source, Training) else source
        trials = evaluate(self.task, {self.policy: place}, self.seeds, self.latency_ms)
        with atomic(self._record) as scratch:
            scratch.write_bytes(description)
        write_trials(self.log, (replace(trial, train_seed=self.train_seed) for trial in trials))

    @property
    def _record(self) -> Path:
        return self.log.with_suffix(".json")

    def _recorded(self) -> object:
        """With the defaults of any settings that were added since it was written."""
        with suppress(ValueError, LookupError, TypeError):
            record = json.loads(self._record.read_bytes())
            if isinstance(self.source, Training):
                settings = Settings.model_validate(record["policy"]["settings"])
                record["policy"]["settings"] = settings.model_dump(mode="json")
            return record
        return None

    def _describe(self) -> bytes:
        if isinstance(source := self.source, Training):
            policy: object = vars(source) | {"settings": source.settings.model_dump(mode="json")}
        elif isinstance(source, Path):
            policy = digest_files(source, [MANIFEST])  # which holds the other files' checksums
        else:
            policy = source and {"fingerprint": source.fingerprint(), "latency_ms": self.latency_ms}
        task = self.task.model_dump(mode="json") | {"scene_digest": scene_digest(self.task)}
        return json.dumps({"task": task, "seeds": [self.seeds[0], self.seeds[-1]], "policy": policy}, indent=2).encode()
