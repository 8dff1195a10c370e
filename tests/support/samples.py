"""Small made-up observations, episodes, bags and policies."""

import numpy as np
import torch
from sensor_msgs.msg import JointState

from rate_core import Observation, topics
from rate_core.observation import Touch
from rate_core.ros.convert import array_to_image, header, trajectory_to_message
from rate_core.trajectory import Trajectory
from rate_data.episode_writer import write_episode
from rate_policy.export import save_policy
from rate_policy.folder import Manifest
from rate_policy.networks.rate import RateNetwork
from rate_training.methods import METHODS
from rate_training.settings import load_settings

TINY = [
    "network.vision={size: 32, widths: [16, 16]}",
    "network.tactile={size: 32, widths: [16, 16], features: 8}",
    "network.transformer={width: 16, heads: 2, feedforward: 16, encoder_layers: 1, chunk: 6, dropout: 0.1}",
    "network.history={frames: 3, stride: 2, features: 8}",
    "decoder.channels=2",
    *(f"{stage}.batch=8" for stage in ("static", "act", "risk", "adapter")),
]


def tiny_settings(*overrides, steps=3):
    return load_settings("small", None, [*TINY, *overrides], steps)


def observation(task, rng, width=32):
    def image():
        return rng.integers(0, 256, (24, width, 3), dtype=np.uint8)

    state = np.array(task.home) + rng.normal(0, 0.01, len(task.joints)) * np.logical_not(task.gripper_mask)
    return Observation({name: image() for name in task.cameras}, {name: image() for name in task.tactile}, state)


def touch(task, rng):
    def field(*shape):
        return rng.uniform(0, 5e-4, shape).astype(np.float32)

    return {name: Touch(field(24, 32), field(24, 32, 2)) for name in task.tactile}


def write_episodes(folder, task, count=4, length=14, seed=0, width=32):
    rng = np.random.default_rng(seed)
    for index in range(count):
        with write_episode(folder / f"{index}.hdf5", task, simulated=True, source="test") as writer:
            for step in range(length):
                seen = observation(task, rng, width)
                seen.state[-1] = task.home[-1]
                writer.append(step, seen, touch(task, rng), seen.state + np.append(rng.normal(0, 0.01, 7), 0))
    return folder


def random_policy(
    folder, task, *overrides, method="rate", simulated=True, velocity=None, tiny=True, preset="small", scale=0.01
):
    """Save a policy in which every weight matters. With `velocity` it turns joint 1 at that, with an open gripper."""
    settings = tiny_settings(*overrides) if tiny else load_settings(preset)
    parts = METHODS[method].parts(settings)
    network = RateNetwork(task, settings.network, parts)
    network.normaliser.action_scale.fill_(scale)
    network.normaliser.action_mean[:, -1] = 0 if parts.relative_gripper else task.home[-1]
    if velocity is not None:
        network.normaliser.action_scale.fill_(1e-5)
        network.normaliser.action_mean[:, 0] = (
            velocity / task.rate_hz * torch.arange(1, settings.network.transformer.chunk + 1)
        )
        network.normaliser.action_mean[:, -1] = 0
    if network.adapter is not None:
        torch.nn.init.normal_(network.adapter.output.weight, generator=torch.Generator().manual_seed(0))
    if network.relative is not None:
        torch.nn.init.normal_(network.relative.weight, std=0.1, generator=torch.Generator().manual_seed(0))
    manifest = Manifest(
        task=task,
        method=method,
        simulated=simulated,
        network=settings.network,
        parts=parts,
        aggregation=settings.aggregation,
        training={},
    )
    save_policy(folder, network, manifest)


def step_messages(task, stamp_ns, rng):
    """What the sensors publish at one instant, by topic."""
    seen, felt = observation(task, rng), touch(task, rng)
    images = {topics.camera_image(name): image for name, image in seen.cameras.items()}
    for pad in task.tactile:
        images[topics.tactile_image(pad)] = seen.tactile[pad]
        images[topics.tactile_depth(pad)], images[topics.tactile_shear(pad)] = felt[pad].depth, felt[pad].shear
    state = JointState(header=header(stamp_ns), name=list(task.joints), position=seen.state.tolist())
    return {topic: array_to_image(image, stamp_ns, "") for topic, image in images.items()} | {
        topics.JOINT_STATES: state
    }


def command_message(task, stamp_ns, positions):
    return trajectory_to_message(Trajectory.from_plan(stamp_ns, task.period_ns, np.atleast_2d(positions)), task.joints)
