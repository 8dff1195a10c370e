"""Run by LeRobot's interpreter: load the dataset in the first argument, and write what it saw and one of its own."""

import json
import sys
from pathlib import Path

sys.path.pop(0)  # this folder's `datasets` would hide Hugging Face's

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset

source, out = map(Path, sys.argv[1:])
ours = LeRobotDataset(
    "local/ours", source, delta_timestamps={"action": [t / 20 for t in range(5)]}, video_backend="pyav"
)
item = ours[len(ours) - 5]
seen = {"frames": len(ours), "task": item["task"], "action": item["action"].tolist()}
(out / "seen.json").write_text(json.dumps(seen | {"mean": ours.meta.stats["action"]["mean"].tolist()}))
np.save(out / "head.npy", 255 * item["observation.images.head"].permute(1, 2, 0).numpy())

picture = {"shape": (64, 64, 3), "names": ["height", "width", "channels"]}
features = {key: {"dtype": "float32", "shape": (8,), "names": None} for key in ("observation.state", "action")}
features |= {
    "observation.images.head": {"dtype": "video", **picture},
    "observation.images.left": {"dtype": "image", **picture},
}
theirs = LeRobotDataset.create("local/theirs", 20, features, out / "theirs")
for t in range(30):
    values = {"float32": np.full(8, t, np.float32)}
    image = np.full((64, 64, 3), (250, 8 * t, 0), np.uint8)
    theirs.add_frame({key: values.get(feature["dtype"], image) for key, feature in features.items()} | {"task": "a"})
    if t % 10 == 9:
        theirs.save_episode()
theirs.finalize()
