"""`lerobot-train`, with the dataset's videos decoded once, and its CPU time counted. It runs in LeRobot's interpreter.

    $LEROBOT_PYTHON benchmarks/lerobot_train.py WIDTH HEIGHT [lerobot-train's options]

On one core, seeking in four videos for each sample would take much of the training time. The frames are held in
memory instead, at WIDTH x HEIGHT. The networks, losses, sampling and training loop are LeRobot's own.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
import torch
import torchvision
from huggingface_hub import hf_hub_download
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.scripts import lerobot_train
from safetensors.torch import load_file

IMAGENET_MODEL = "timm/resnet18.tv_in1k"  # torchvision's IMAGENET1K_V1, from where `rate train` gets it
SPENT = "cpu_seconds.json"  # in each checkpoint, of all the training that led to it


def decode(path: Path, size: tuple[int, int]) -> torch.Tensor:
    """A video's frames as uint8 (frames, 3, height, width), resized as they are when the policy runs."""
    with av.open(path) as video:
        images = (frame.to_ndarray(format="rgb24") for frame in video.decode(video=0))
        frames = np.array([cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in images])
    return torch.from_numpy(frames).permute(0, 3, 1, 2).contiguous()


def preload(dataset: LeRobotDataset, size: tuple[int, int]) -> None:
    """Answer the dataset's reads from memory. In an export, each episode has videos of its own."""
    meta = dataset.meta
    videos = [
        {key: decode(dataset.root / meta.get_video_file_path(episode, key), size) for key in meta.video_keys}
        for episode in range(meta.total_episodes)
    ]
    for key in meta.video_keys:
        meta.features[key]["shape"] = (*size[::-1], 3)
    reader, table = dataset.reader, dataset.hf_dataset
    reader.hf_dataset = table.remove_columns([name for name in table.column_names if name.startswith("tactile.")])

    def read_frames(times: dict[str, list[float]], episode: int) -> dict[str, torch.Tensor]:
        steps = {key: [round(second * meta.fps) for second in seconds] for key, seconds in times.items()}
        return {key: videos[episode][key][each].squeeze(0) / 255 for key, each in steps.items()}

    reader._query_videos = read_frames


def main() -> None:
    size = int(sys.argv.pop(1)), int(sys.argv.pop(1))
    make_datasets, save_checkpoint, origin = lerobot_train.make_train_eval_datasets, lerobot_train.save_checkpoint, 0.0

    def make_preloaded(config: Any) -> tuple[LeRobotDataset, None]:
        nonlocal origin
        dataset, _ = make_datasets(config)
        preload(dataset, size)
        origin = time.process_time() - (
            json.loads((config.checkpoint_path / SPENT).read_text()) if config.resume else 0
        )
        return dataset, None

    def save_with_time(checkpoint_dir: Path, **state: Any) -> None:
        save_checkpoint(checkpoint_dir=checkpoint_dir, **state)
        (checkpoint_dir / SPENT).write_text(json.dumps(round(time.process_time() - origin, 1)))

    lerobot_train.make_train_eval_datasets, lerobot_train.save_checkpoint = make_preloaded, save_with_time
    torchvision.models.ResNet18_Weights.get_state_dict = lambda *_, **__: load_file(
        hf_hub_download(IMAGENET_MODEL, "model.safetensors")
    )
    torch.set_flush_denormal(True)  # they make a CPU's steps several times slower
    lerobot_train.main()


if __name__ == "__main__":
    main()
