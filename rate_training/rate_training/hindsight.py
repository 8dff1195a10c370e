"""Fitting the action residual. An attempt that reached its goal shows, afterwards, where the tool should have gone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rate_core import RateError
from rate_policy.action_residual import LOADS
from rate_policy.config import LAGS_S, ResidualConfig
from rate_policy.touch_history import Recalled

_PROGRESS_M = 0.003  # the target is where the tool was once it had got this far, however long it stalled first
_GAIN, _BOUND_MM = 0.6, 0.4  # each step shifts the target by this share of the prediction, and by at most this
_RIDGES = 10.0 ** np.arange(-3, 2)  # for each sample, on features of unit size
_FOLDS = 5


@dataclass(frozen=True)
class Fit:
    """A residual, how many loaded steps it learned from, and its R² on attempts that it had not seen."""

    residual: ResidualConfig
    steps: int
    held_out_r2: float


def fit_residual(successes: Sequence[Sequence[Recalled]], fields: Sequence[str]) -> Fit:
    """Ridge regression, whose strength is chosen by cross-validation over whole attempts."""
    samples = [each for each in map(_loaded_steps, successes) if len(each[0])]
    if len(samples) < _FOLDS:
        raise RateError(
            f"Only {len(samples)} successful attempts put any load on the pads, and the residual needs {_FOLDS}.",
            "Give more attempts or demonstrations. A task without contact has nothing for this residual to learn.",
        )
    features, targets = (np.concatenate(part) for part in zip(*samples, strict=True))
    folds = np.repeat(np.arange(len(samples)) % _FOLDS, [len(each[0]) for each in samples])
    # Along the usual direction of progress a shift would only press harder.
    forward = targets.mean(axis=0) / np.linalg.norm(targets.mean(axis=0)).clip(1e-12)
    targets = targets - np.outer(targets @ forward, forward)
    sizes = np.sqrt(np.square(features).mean(axis=0)).clip(1e-9)
    features = features / sizes

    def held_out_error(ridge: float) -> float:
        parts = (folds == fold for fold in range(_FOLDS))
        misses = (features[out] @ _solve(features[~out], targets[~out], ridge) - targets[out] for out in parts)
        return float(sum(np.square(miss).sum() for miss in misses))

    error, ridge = min((held_out_error(ridge), ridge) for ridge in _RIDGES.tolist())
    weights = _GAIN * _solve(features, targets, ridge).T / sizes
    values = {"fields": fields, "lags_s": LAGS_S, "bound_mm": _BOUND_MM, "weights": weights.tolist()}
    residual = ResidualConfig.model_validate(values)
    return Fit(residual, len(features), 1 - error / max(float(np.square(targets).sum()), 1e-30))


def _loaded_steps(attempt: Sequence[Recalled]) -> tuple[np.ndarray, np.ndarray]:
    """Their features, and the tool's coming progress in its own frame, (steps, 3)."""
    positions = np.array([step.tool[:3, 3] for step in attempt])
    loaded = [index for index, step in enumerate(attempt) if step.load > LOADS[0] and np.isfinite(step.features).all()]
    progress = [_progress(positions[index:]) @ attempt[index].tool[:3, :3] for index in loaded]
    return np.array([attempt[index].features for index in loaded]), np.array(progress)


def _progress(path: np.ndarray) -> np.ndarray:
    moves = path - path[0]
    far = np.linalg.norm(moves, axis=1) > _PROGRESS_M
    return moves[far.argmax() if far.any() else -1]


def _solve(features: np.ndarray, targets: np.ndarray, ridge: float) -> np.ndarray:
    """With no constant term, so that no load and no movement give no shift."""
    gram = features.T @ features + ridge * len(features) * np.eye(features.shape[1])
    return np.linalg.solve(gram, features.T @ targets)
