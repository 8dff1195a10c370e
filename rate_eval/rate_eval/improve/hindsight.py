"""Fitting the action residual. An attempt that reached its goal shows, afterwards, where the tool should have gone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rate_core import RateError
from rate_policy.config import LAGS_S, ResidualConfig
from rate_policy.touch_history import Recalled, movement

_PROGRESS_M = 0.003  # the target is where the tool was once it had got this far, however long it stalled first
_GAIN, _BOUND_MM = 0.6, 0.4  # each step shifts the target by this share of the prediction, and by at most this
_TEMPERATURE = 0.3  # of the prediction's held-out error, for the samples around it
_RIDGES = 10.0 ** np.arange(-3, 2)  # for each sample, on features of unit size
_FOLDS = 5


class NeverStuck(RateError):
    """The attempts leave the residual nothing to learn."""


@dataclass(frozen=True)
class Fit:
    """A residual, how many stuck steps it learned from, and its R² on attempts that it had not seen."""

    residual: ResidualConfig
    steps: int
    held_out_r2: float


def fit_residual(successes: Sequence[Sequence[Recalled]], fields: Sequence[str]) -> Fit:
    """Ridge regression, whose strength is chosen by cross-validation over whole attempts."""
    samples = [each for each in map(_stuck_steps, successes) if len(each[0])]
    if len(samples) < _FOLDS:
        raise NeverStuck(
            f"Only {len(samples)} successful attempts were ever stuck under load, and the residual needs {_FOLDS}.",
            "Give more attempts or demonstrations. A task without contact has nothing for this residual to learn.",
        )
    features, targets = (np.concatenate(part) for part in zip(*samples, strict=True))
    folds = np.repeat(np.arange(len(samples)) % _FOLDS, [len(each[0]) for each in samples])
    # Along the usual direction of progress a shift would only press harder.
    forward = targets.mean(axis=0) / np.linalg.norm(targets.mean(axis=0)).clip(1e-12)
    targets = targets - np.outer(targets @ forward, forward)
    sizes = np.sqrt(np.square(features).mean(axis=0)).clip(1e-9)
    features = features / sizes

    def held_out_misses(ridge: float) -> np.ndarray:
        parts = (folds == fold for fold in range(_FOLDS))
        return np.vstack([features[out] @ _solve(features[~out], targets[~out], ridge) - targets[out] for out in parts])

    ridge, misses = min(((each, held_out_misses(each)) for each in _RIDGES), key=lambda fit: np.square(fit[1]).sum())
    weights = _GAIN * _solve(features, targets, ridge).T / sizes
    variances, axes = np.linalg.eigh(misses.T @ misses / len(misses))
    spread = _TEMPERATURE * axes * np.sqrt(variances.clip(0)) @ axes.T
    values = {"fields": fields, "lags_s": LAGS_S, "bound_mm": _BOUND_MM}
    residual = ResidualConfig.model_validate(values | {"weights": weights.tolist(), "spread": spread.tolist()})
    return Fit(residual, len(features), float(1 - np.square(misses).sum() / max(np.square(targets).sum(), 1e-30)))


def _stuck_steps(attempt: Sequence[Recalled]) -> tuple[np.ndarray, np.ndarray]:
    """Their features, and the tool's coming progress in its own frame, (steps, 3)."""
    poses = np.array([step.tool for step in attempt])
    stuck = [index for index, step in enumerate(attempt) if step.stuck > 0 and np.isfinite(step.features).all()]
    return np.array([attempt[index].features for index in stuck]), np.array([_progress(poses[t:]) for t in stuck])


def _progress(poses: np.ndarray) -> np.ndarray:
    far = movement(poses[0], poses) > _PROGRESS_M
    return (poses[far.argmax() if far.any() else -1, :3, 3] - poses[0, :3, 3]) @ poses[0, :3, :3]


def _solve(features: np.ndarray, targets: np.ndarray, ridge: float) -> np.ndarray:
    """With no constant term, so that no load and no movement give no shift."""
    gram = features.T @ features + ridge * len(features) * np.eye(features.shape[1])
    return np.linalg.solve(gram, features.T @ targets)
