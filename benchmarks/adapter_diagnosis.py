"""Why an adapter helps or does not: what the base leaves to fit, what z^r holds, and how far the residual reaches.

    .venv/bin/python benchmarks/adapter_diagnosis.py POLICY DIR

DIR holds the policy's episodes. Every figure is over steps with an alert label above zero.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from harness import report

from rate_data.exclusions import find_episodes
from rate_policy.export import load_network
from rate_policy.folder import read_manifest
from rate_policy.networks.head import Tokens
from rate_training.dataset import Dataset
from rate_training.settings import IN_MANIFEST, Settings
from rate_training.stages.adapter import AdapterStage

RIDGE = 10.0


def probe(features: np.ndarray, target: np.ndarray, training: np.ndarray, held_out: np.ndarray) -> list[float]:
    """The held-out R² of a ridge regression, for each column of `target`."""
    features = features.reshape(len(features), -1)
    x = np.column_stack([(features - features.mean(0)) / (features.std(0) + 1e-6), np.ones(len(features))])
    weights = np.linalg.solve(
        x[training].T @ x[training] + RIDGE * np.eye(x.shape[1]), x[training].T @ target[training]
    )
    return (1 - np.square(x[held_out] @ weights - target[held_out]).mean(0) / target[held_out].var(0)).round(2).tolist()


def imitation(stage: AdapterStage, steps: np.ndarray) -> dict[str, float]:
    """The arm joints' mean absolute error on the network's scale, and how far residuals move their chunk."""
    data, network = stage.data, stage.network
    (state, target, valid), tokens = stage.demonstrated(steps), data.get("tactile_tokens", steps)
    risk_steps = stage.risk_steps(steps)

    def chunk(tokens: torch.Tensor) -> torch.Tensor:
        return network.act.sample_actions(Tokens(stage.data.get("camera_tokens", steps), state, tokens))

    def apart(first: torch.Tensor, second: torch.Tensor) -> float:
        return round((first - second)[valid][:, ~network.normaliser.gripper].abs().mean().item(), 3)

    base, adapted = chunk(tokens), chunk(stage.adapter(tokens, data.get("risk", risk_steps)))
    push = torch.zeros_like(tokens[:, :1], requires_grad=True)
    with torch.enable_grad():  # the one step of alpha's size that lowers each step's own error the most
        ((chunk(tokens + push) - target).abs().mean(-1) * valid).sum().backward()
    return {
        "base_error": apart(base, target),
        "adapted_error": apart(adapted, target),
        "moved_by_the_adapter": apart(adapted, base),
        "moved_at_alpha": apart(chunk(tokens - stage.adapter.alpha * push.grad.sign()), base),
    }


@torch.no_grad()
def main() -> None:
    policy, manifest = Path(sys.argv[1]), read_manifest(Path(sys.argv[1]))
    settings = Settings.model_validate(manifest.training["settings"] | manifest.model_dump(include=IN_MANIFEST))
    with tempfile.TemporaryDirectory() as scratch:
        data = Dataset(manifest.task, find_episodes(Path(sys.argv[2])), settings, Path(scratch))
        stage = AdapterStage(data, settings, load_network(policy), None).eval()
        stage.prepare()
        alerted, every = data.alerts("continuous") > 0, np.arange(len(data))
        training, held_out = (steps[alerted[steps]] for steps in (data.training, data.validation))
        shear = data.get("shear", every).mean((2, 3)).numpy()  # (steps, pads, 2): across the finger, and along it
        change = (shear - shear[data.first]).reshape(len(data), -1)
        features = {name: data.get(name, every).numpy() for name in ("risk", "tactile_tokens")}
        features["tokens_less_the_first"] = features["tactile_tokens"] - features["tactile_tokens"][data.first]
        report(
            {
                "training": imitation(stage, training[:: 1 + len(training) // 1000]),
                "held_out": imitation(stage, held_out),
                "shear_r2": {name: probe(each, change, training, held_out) for name, each in features.items()},
            }
        )


if __name__ == "__main__":
    main()
