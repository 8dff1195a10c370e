"""The one optimisation loop: seeded, logged and resumable."""

import hashlib
import json
import math
import pickle
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch.utils.tensorboard import SummaryWriter

from rate_core import RateError
from rate_core.files import atomic
from rate_core.progress import say, track
from rate_policy.export import save_weights
from rate_training.stages.base import Stage

CHECKPOINT_INTERVAL_S = 20.0
_VALIDATIONS = 10  # in a stage
_VALIDATION_BATCHES = 16  # at most, along the way; the last validation covers every held-out step
_LOG_EVERY = 20
_WARM_UP_SHARE = 0.05
_MAX_GRADIENT_NORM = 1.0


def derive_seed(*parts: object) -> int:
    """A seed that depends on `parts` alone."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:7], "little")


def run_stage(stage: Stage, folder: Path, seed: int) -> dict[str, float]:
    """Train `stage`, or load it if `folder` holds its result, and return its validation figures."""
    weights, figures, checkpoint = folder / "weights.safetensors", folder / "validation.json", folder / "checkpoint.pt"
    stage.to(stage.data.device)
    try:
        if figures.exists():
            say(f"Stage {folder.name} is already trained.")
            stage.load_state_dict(safetensors.torch.load_file(weights))
            stage.eval()
            return json.loads(figures.read_bytes())
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True) if checkpoint.exists() else None
    except (OSError, ValueError, RuntimeError, EOFError, pickle.UnpicklingError, safetensors.SafetensorError) as error:
        raise RateError(f"The stage {folder} is damaged: {error}", "Delete that folder to train it again.") from None
    result = _optimise(stage, checkpoint, saved, seed)
    with atomic(weights) as scratch:
        save_weights(stage, scratch)
    with atomic(figures) as scratch:
        scratch.write_text(json.dumps(result))
    checkpoint.unlink(missing_ok=True)
    return result


def _optimise(stage: Stage, checkpoint: Path, saved: dict | None, seed: int) -> dict[str, float]:
    schedule, name = stage.schedule, checkpoint.parent.name
    stage.prepare()
    before = {f"{key}_before": value for key, value in _validate(stage).items()} if stage.refines else {}
    parameters = [parameter for parameter in stage.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, schedule.rate, weight_decay=schedule.weight_decay, fused=True)
    start = 0
    if saved is not None:
        stage.load_state_dict(saved["stage"])
        optimiser.load_state_dict(saved["optimiser"])
        start = saved["step"]
        say(f"Stage {name} resumes at step {start}.")
    saved_at = time.monotonic()
    with SummaryWriter(str(checkpoint.parent), purge_step=start) as log:
        stage.train()
        for step in track(range(start, schedule.steps), f"Stage {name}", schedule.steps - start):
            # Each step's randomness depends on its number alone, so a resumed run repeats an unbroken one.
            rng = np.random.default_rng(derive_seed(seed, step))
            torch.manual_seed(derive_seed(seed, step))
            terms = stage.losses(stage.draw(rng))
            if not terms["loss"].isfinite():
                raise RateError(f"Stage {name} diverged at step {step}.", "Lower its `rate` with --set.")
            optimiser.zero_grad()
            terms["loss"].backward()
            torch.nn.utils.clip_grad_norm_(parameters, _MAX_GRADIENT_NORM, foreach=True)
            optimiser.param_groups[0]["lr"] = schedule.rate * (_cosine(step, schedule.steps) if schedule.cosine else 1)
            optimiser.step()

            if step % _LOG_EVERY == 0:
                _log(log, "training", {key: term.item() for key, term in terms.items()}, step)
            if (step + 1) % max(schedule.steps // _VALIDATIONS, _LOG_EVERY) == 0 and step + 1 < schedule.steps:
                _log(log, "validation", _validate(stage, _VALIDATION_BATCHES), step + 1)
                stage.train()
            if time.monotonic() - saved_at > CHECKPOINT_INTERVAL_S:
                with atomic(checkpoint) as scratch, scratch.open("wb") as file:
                    torch.save(
                        {"stage": stage.state_dict(), "optimiser": optimiser.state_dict(), "step": step + 1}, file
                    )
                saved_at = time.monotonic()
        result = _validate(stage)
        _log(log, "validation", result, schedule.steps)
    return result | {key: value for key, value in before.items() if key.endswith("l1_before")}


def _cosine(step: int, steps: int) -> float:
    return min((step + 1) / (_WARM_UP_SHARE * steps), 1) * (1 + math.cos(math.pi * step / steps)) / 2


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
            for key, term in stage.losses(batch).items():
                means[prefix + key] += term.item() * len(batch) / count
    return dict(means)


def _log(log: SummaryWriter, split: str, terms: dict[str, float], step: int) -> None:
    for key, value in terms.items():
        log.add_scalar(f"{split}/{key}", value, step)
