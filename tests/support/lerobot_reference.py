"""In LeRobot's interpreter: save small untrained policies, and the actions that LeRobot itself gives with them.

python lerobot_reference.py FOLDER, where FOLDER/observations.npz has each input at each step.
"""

import sys
from pathlib import Path

sys.path.pop(0)  # the tests' helpers

import numpy as np
import torch
from lerobot.common.control_utils import predict_action
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.policies.factory import get_policy_class, make_policy_config, make_pre_post_processors

ACT = {"chunk_size": 8, "dim_model": 32, "dim_feedforward": 32, "n_encoder_layers": 1, "n_vae_encoder_layers": 1}
DIFFUSION = {"down_dims": (16, 32), "num_inference_steps": 3, "use_group_norm": True}  # too few pixels for batch norm
POLICIES = {
    "queued": ("act", ACT | {"n_action_steps": 4}),
    "ensembled": ("act", ACT | {"n_action_steps": 1, "temporal_ensemble_coeff": 0.01}),
    "diffusion": ("diffusion", DIFFUSION | {"horizon": 8, "n_action_steps": 4}),
}


def save(folder, kind, options, series):
    state = series["observation.state"]
    images = {key: each for key, each in series.items() if each.ndim == 4}
    inputs = {key: PolicyFeature(FeatureType.VISUAL, (3, *each.shape[1:3])) for key, each in images.items()}
    config = make_policy_config(
        kind,
        input_features=inputs | {"observation.state": PolicyFeature(FeatureType.STATE, state.shape[1:])},
        output_features={"action": PolicyFeature(FeatureType.ACTION, state.shape[1:])},
        device="cpu",
        pretrained_backbone_weights=None,
        **options,
    )
    joints = {name: getattr(state, name)(0) for name in ("mean", "std", "min", "max")}
    colours = {"mean": np.full((3, 1, 1), 0.4), "std": np.full((3, 1, 1), 0.2)}
    statistics = dict.fromkeys(images, colours) | dict.fromkeys(("observation.state", "action"), joints)
    for part in (get_policy_class(kind)(config), *make_pre_post_processors(config, dataset_stats=statistics)):
        part.save_pretrained(folder)


def play(folder, kind, series):
    policy = get_policy_class(kind).from_pretrained(folder)
    processors = make_pre_post_processors(policy.config, str(folder))
    torch.manual_seed(0)
    steps = (dict(zip(series, each, strict=True)) for each in zip(*series.values(), strict=True))
    return torch.cat([predict_action(step, policy, torch.device("cpu"), *processors, False) for step in steps])


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(1)
    root = Path(sys.argv[1])
    observations = dict(np.load(root / "observations.npz"))
    for name, (kind, options) in POLICIES.items():
        save(root / name, kind, options, observations)
        np.save(root / f"{name}.npy", play(root / name, kind, observations).numpy())
