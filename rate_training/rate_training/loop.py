"""The one optimisation loop: seeded, logged and resumable."""

import hashlib
import json
import math
import pickle
import time
from collections import defaultdict
from contextlib import nullcontext
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch.utils.tensorboard import SummaryWriter

from rate_core import RateError
from rate_core.files import atomic
from rate_core.progress import say, track
from rate_policy.export import save_weights
from rate_training import distributed
from rate_training.learning_rate import RateSchedule
from rate_training.stages.base import Stage

CHECKPOINT_INTERVAL_S = 20.0
_WEIGHTS, _FIGURES, _CHECKPOINT = "weights.safetensors", "validation.json", "checkpoint.pt"
_VALIDATIONS = 10  # in a stage
_VALIDATION_BATCHES = 16  # at most, along the way; the last validation covers every held-out step
_LOG_EVERY = 20
_MAX_GRADIENT_NORM = 1.0


def derive_seed(*parts: object) -> int:
    """A seed that depends on `parts` alone."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:7], "little")


def run_stage(stage: Stage, folder: Path, seed: int, title: str = "Training") -> dict[str, float]:
    """Train `stage`, or load it if `folder` holds its result, and return its validation figures."""
    stage.to(stage.data.device)
    saved = distributed.from_leader(partial(_read, folder))
    if "figures" in saved:
        say(f"Stage {folder.name} is already trained.")
        stage.load_state_dict(saved["stage"])
        stage.eval()
        return saved["figures"]
    result = _optimise(stage, folder, saved, seed, title)
    if distributed.accelerator().is_main_process:
        with atomic(folder / _WEIGHTS) as scratch:
            save_weights(stage, scratch)
        with atomic(folder / _FIGURES) as scratch:
            scratch.write_text(json.dumps(result))
        (folder / _CHECKPOINT).unlink(missing_ok=True)
    return result


def is_trained(folder: Path) -> bool:
    """Whether a stage has been trained to its end there."""
    return (folder / _FIGURES).exists()


def _read(folder: Path) -> dict[str, Any]:
    """A finished stage's weights and figures, an unfinished one's checkpoint, or nothing."""
    try:
        if is_trained(folder):
            figures = json.loads((folder / _FIGURES).read_bytes())
            return {"stage": safetensors.torch.load_file(folder / _WEIGHTS), "figures": figures}
        return torch.load(folder / _CHECKPOINT, "cpu", weights_only=True) if (folder / _CHECKPOINT).exists() else {}
    except (OSError, ValueError, RuntimeError, EOFError, pickle.UnpicklingError, safetensors.SafetensorError) as error:
        raise RateError(f"The stage {folder} is damaged: {error}", "Delete that folder to train it again.") from None


class Learner:
    """A prepared stage with its optimiser."""

    def __init__(self, stage: Stage, seed: int) -> None:
        if stage.schedule.batch < distributed.size():
            raise RateError(
                f"A batch of {stage.schedule.batch} is too small for {distributed.size()} processes.", "Raise it."
            )
        self._stage, self._seed, schedule = stage, seed, stage.schedule
        self._parameters = list(stage.parameters())  # those that are frozen get no gradient, and are passed over
        self.optimiser = torch.optim.AdamW(
            stage.parameter_groups(), schedule.rate, weight_decay=schedule.weight_decay, fused=True
        )
        distributed.share_batch_norms(stage)
        self.schedule = RateSchedule(schedule)
        self._model: torch.nn.Module | None = None

    def learn(self, step: int) -> dict[str, torch.Tensor]:
        """One step. Its randomness depends on its number alone, so a resumed run repeats an unbroken one."""
        if self._stage.enter(step) or self._model is None:
            self._model = None  # the processes exchange the gradients of the weights that learn when it is wrapped
            distributed.accelerator().free_memory()
            self._model = distributed.accelerator().prepare_model(self._stage)
        seed = derive_seed(self._seed, step)
        torch.manual_seed(seed)
        terms = self._model(self._stage.draw(np.random.default_rng(seed)))
        self.optimiser.zero_grad()
        distributed.accelerator().backward(terms["loss"])
        torch.nn.utils.clip_grad_norm_(self._parameters, _MAX_GRADIENT_NORM, foreach=True)
        for group in self.optimiser.param_groups:
            group["lr"] = group["factor"] * self.schedule.rate(step)
        self.optimiser.step()
        return terms


def _optimise(stage: Stage, folder: Path, saved: dict[str, Any], seed: int, title: str) -> dict[str, float]:
    steps, start, leading = stage.schedule.steps, saved.get("step", 0), distributed.accelerator().is_main_process
    stage.requires_grad_(True).prepare()  # whatever an earlier stage froze; `prepare` freezes what this one keeps
    learner = Learner(stage, seed)
    before = _validate(stage) if stage.refines else {}
    if saved:
        stage.load_state_dict(saved["stage"])
        learner.optimiser.load_state_dict(saved["optimiser"])
        learner.schedule.state = saved["schedule"]
        say(f"Stage {folder.name} resumes at step {start}.")
    saved_at, detail = time.monotonic(), ""
    with SummaryWriter(str(folder), purge_step=start) if leading else nullcontext() as log:
        stage.train()
        for step in track(range(start, steps), title, steps - start, lambda: detail):  # noqa: B023
            terms = learner.learn(step)
            last = step + 1 == learner.schedule.end
            saving = not last and leading and time.monotonic() - saved_at > CHECKPOINT_INTERVAL_S
            if saving or step % _LOG_EVERY == 0 or last:  # not always, since it makes a GPU wait
                if not terms["loss"].isfinite():
                    raise RateError(f"Stage {folder.name} diverged by step {step}.", "Lower its `rate` with --set.")
                detail = f", loss {terms['loss'].item():.3g}"
                _log(log, "training", {key: term.item() for key, term in terms.items()}, step)
            if (step + 1) % max(steps // _VALIDATIONS, _LOG_EVERY) == 0 and not last:
                _log(log, "validation", figures := _validate(stage, _VALIDATION_BATCHES), step + 1)
                # Corrections are too few to show in the held-out loss, so with them a stage runs to its end.
                if step >= stage.settles_at and not stage.data.corrections.any():
                    learner.schedule.update(step + 1, distributed.from_leader(partial(itemgetter("loss"), figures)))
                stage.train()
            if last and step + 1 < steps:
                say(f"Stage {folder.name} ends at step {step + 1}, since its held-out loss has stopped falling.")
                break
            if saving:
                state = {"stage": stage.state_dict(), "optimiser": learner.optimiser.state_dict(), "step": step + 1}
                state["schedule"] = learner.schedule.state
                with atomic(folder / _CHECKPOINT) as scratch, scratch.open("wb") as file:
                    torch.save(state, file)
                saved_at = time.monotonic()
        result = _validate(stage)
        _log(log, "validation", result, learner.schedule.end)
    distributed.accelerator().free_memory()
    return result | {f"{key}_before": value for key, value in before.items() if key.endswith("l1")}


@torch.no_grad()
def _validate(stage: Stage, max_batches: int | None = None) -> dict[str, float]:
    """The mean of each term over the held-out steps. It leaves `stage` in evaluation mode."""
    stage.eval()
    means: dict[str, float] = defaultdict(float)
    for prefix, steps in stage.validation_sets().items():
        batches = np.array_split(steps, math.ceil(len(steps) / stage.schedule.batch))
        batches = batches[:: math.ceil(len(batches) / (max_batches or len(batches)))]
        count = sum(map(len, batches))
        for batch in batches:
            for key, term in stage(batch).items():
                means[prefix + key] += term.item() * len(batch) / count
    return dict(means)


def _log(log: SummaryWriter | None, split: str, terms: dict[str, float], step: int) -> None:
    if log is not None:
        for key, value in terms.items():
            log.add_scalar(f"{split}/{key}", value, step)
