"""A full rig's frames, for the benchmarks: the simulated cell's, enlarged, with fresh sensor noise in each."""

import cv2
import numpy as np

from rate_core import Observation
from rate_core.observation import Touch
from rate_core.rig import Limits
from rate_core.task import Task
from rate_perception.gelsight import render
from rate_sim.cell import shared_cell
from rate_sim.trial import direct_tick, play

CAMERA_NOISE, PAD_NOISE_M = 3.0, 5e-6  # standard deviations, for each pixel
_TEXTURE = 12.0  # grey levels of fine detail, which a real scene has and the simulated one lacks


def rig_frames(task: Task, count: int, seed: int = 0) -> list[tuple[Observation, dict[str, Touch]]]:
    """`count` steps spread over an expert's episode, with 640x480 cameras and 320x240 pads."""
    cell, rng, steps = shared_cell(task), np.random.default_rng(seed), []
    cell.reset(seed)
    expert, supervisor = cell.expert(), cell.supervisor(Limits())
    tick = direct_tick(cell, supervisor, lambda *step: steps.append(step) or expert.step())
    play(cell, supervisor, tick, policy="expert", number=1, seed=seed)
    texture = cv2.resize(rng.normal(0, _TEXTURE, (160, 213)), (640, 480), interpolation=cv2.INTER_CUBIC)[..., None]

    def camera(image: np.ndarray) -> np.ndarray:
        noise = rng.normal(0, CAMERA_NOISE, (480, 640, 3))
        return (cv2.resize(image, (640, 480)) + texture + noise).clip(0, 255).astype(np.uint8)

    def field(values: np.ndarray) -> np.ndarray:
        smooth = cv2.resize(cv2.GaussianBlur(values, (0, 0), 1.5), (320, 240))
        return (smooth + rng.normal(0, PAD_NOISE_M, smooth.shape)).astype(np.float32)

    frames = []
    for seen, felt in (steps[index] for index in np.linspace(0, len(steps) - 1, count, dtype=int)):
        touch = {pad: Touch(field(each.depth), field(each.shear)) for pad, each in felt.items()}
        cameras = {name: camera(image) for name, image in seen.cameras.items()}
        tactile = {pad: render(each, task.rendering) for pad, each in touch.items()}
        frames.append((Observation(cameras, tactile, seen.state), touch))
    return frames
