"""LeRobot's ACT, run by LeRobot's own interpreter. Each line of input is a call, and each line of output its result."""

import json
import sys
import time
from functools import cache

import lerobot
import torch
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.act.processor_act import make_act_pre_post_processors

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True  # as LeRobot's own scripts set them
IMAGES = [f"observation.images.{name}" for name in ("head", "wrist", "left", "right")]


@cache
def policy() -> ACTPolicy:
    """Its defaults, but for a chunk of 50 and temporal ensembling. Random weights take the same time."""
    inputs = {key: PolicyFeature(FeatureType.VISUAL, (3, 256, 256)) for key in IMAGES}
    config = ACTConfig(
        input_features=inputs | {"observation.state": PolicyFeature(FeatureType.STATE, (8,))},
        output_features={"action": PolicyFeature(FeatureType.ACTION, (8,))},
        chunk_size=50,
        n_action_steps=1,
        temporal_ensemble_coeff=0.01,
        pretrained_backbone_weights=None,
        device=DEVICE,
    )
    return ACTPolicy(config).to(DEVICE)


def version() -> str:
    return f"LeRobot {lerobot.__version__}, torch {torch.__version__}"


def tick(device: str, count: int) -> list[float]:
    """Milliseconds for each `select_action`. It is spared resizing and normalising, which our step includes."""
    act, times = policy().to(device), []
    images = {key: torch.rand(1, 3, 256, 256) for key in IMAGES} | {"observation.state": torch.zeros(1, 8)}
    act.reset()
    for _ in range(count + 1):
        start = time.perf_counter()
        act.select_action({key: value.to(device) for key, value in images.items()}).cpu()
        times.append(1000 * (time.perf_counter() - start))
    return times[1:]


def train(root: str, batch: int, steps: int, workers: int) -> float:
    """Samples a second from the dataset at `root`, by the steps of `lerobot-train`, after two that warm up."""
    act = policy().to(DEVICE).train()
    fps = LeRobotDataset("local/benchmark", root).fps
    chunk = {"action": [step / fps for step in range(50)]}
    data = LeRobotDataset("local/benchmark", root, delta_timestamps=chunk, video_backend="pyav")
    prepare, _ = make_act_pre_post_processors(act.config, data.meta.stats)
    optimiser = act.config.get_optimizer_preset().build(act.get_optim_params())
    sampler = torch.utils.data.RandomSampler(data, replacement=True, num_samples=batch * (steps + 2))
    loader = torch.utils.data.DataLoader(data, batch, sampler=sampler, num_workers=workers, pin_memory=DEVICE == "cuda")
    stamps = []
    for samples in loader:
        loss, _ = act(prepare(samples))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(act.parameters(), 10.0)
        optimiser.step()
        optimiser.zero_grad()
        loss.item()
        stamps.append(time.perf_counter())
    return batch * steps / (stamps[-1] - stamps[1])


if __name__ == "__main__":
    results, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(globals()[name](*arguments)), file=results, flush=True)
