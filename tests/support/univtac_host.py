"""Plays UniVTAC's evaluation to the plug-in in the working folder, from episode files, and saves what it was fed."""

import importlib
import sys
from collections import defaultdict
from pathlib import Path

import cv2
import h5py
import numpy as np
import torch

sys.path.append(".")
module, seen = importlib.import_module("policy.RATE"), defaultdict(list)
assert Path(sys.modules["rate_policy"].__file__).is_relative_to(Path.cwd())


class Task:
    device = "cpu"

    def take_action(self, action, action_type):
        assert (action_type, action.shape, action.dtype) == ("qpos", (8,), torch.float32)
        seen["actions"].append(action.numpy())
        return True, False


def pictures(group, key, t):
    return {
        name: {key: torch.tensor(cv2.imdecode(np.frombuffer(each[key][t], np.uint8), 1))}
        for name, each in group.items()
    }


def spy(inputs):
    for name, value in inputs.items():
        seen[name].append(value)
    return encode(inputs)


policy = module.Policy({"task_name": "insert_hole", "task_config": "demo"})
encode, policy.model.runtime.encode = policy.model.runtime.encode, spy
for path in sys.argv[1:]:
    policy.reset()
    with h5py.File(path) as file:
        for t in range(len(file["step"]) - 1):
            observation = {"embodiment": {"joint": torch.tensor(file["embodiment/joint"][t])}}
            observation |= {
                "observation": pictures(file["observation"], "rgb", t),
                "tactile": pictures(file["tactile"], "rgb_marker", t),
            }
            policy.eval(Task(), observation)
policy.close()
np.savez("seen.npz", **seen)
