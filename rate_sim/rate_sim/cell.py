"""The simulated cell: one MuJoCo model, and the devices that read and drive it."""

import atexit
import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import mujoco
import numpy as np

from rate_core import RateError
from rate_core.devices import TactileSensor
from rate_core.rig import Limits
from rate_core.task import Task
from rate_data.noisy_frame import NoisyFrame
from rate_robot.supervisor import Supervisor
from rate_sim.arm import SimulatedArm
from rate_sim.cameras import NoisyCamera, SimulatedCamera
from rate_sim.colour_pad import SimulatedColourPad
from rate_sim.gel import GelPad, cell_places
from rate_sim.grippers import FINGER_SIDES
from rate_sim.hand import Hand
from rate_sim.imprint import GivenImprint, Imprint, TracedImprint
from rate_sim.loading import CURE, load_scene
from rate_sim.requirements import check_simulable
from rate_sim.scene import Expert
from rate_sim.world import build_model

LATENCY_NS = 30_000_000  # from a step's stamp until its command takes effect
_SERVO_PERIOD_NS = 10_000_000  # at most
_PHYSICS_STEPS = 5  # in each servo period
_START_SPREAD_M = 0.005
_SETTLE_S = 0.2


class Cell:
    """The arm, cameras, pads and props of one task.

    Attributes:
        now_ns: The simulated clock. It stays on whole steps between calls, and never goes back.
    """

    def __init__(self, task: Task) -> None:
        check_simulable(task)
        self.task, self.robot = task, task.require_robot()
        self._servo_steps = math.ceil(task.period_ns / _SERVO_PERIOD_NS)
        self._servo_period_ns = task.period_ns // self._servo_steps
        scene_type = load_scene(task)
        hardware, timestep = scene_type.hardware, self._servo_period_ns / 1e9 / _PHYSICS_STEPS
        try:
            self.model = build_model(scene_type.build(), hardware, task, timestep)
        except ValueError as error:
            raise RateError(f"The scene {task.scene} cannot be built: {error}", CURE) from None
        self.data = mujoco.MjData(self.model)
        self.scene = scene_type(self.model, self.data)
        self.arm = SimulatedArm(self.model, self.data, self.robot, hardware.gripper)
        with suppress(ImportError):
            import triton  # noqa: F401 - torch loads it when training starts, which crashes if Mesa's LLVM came first
        self._renderer = mujoco.Renderer(self.model, *hardware.image_size[::-1], max_geom=self.model.ngeom + 200)
        camera_type = NoisyCamera if hardware.imperfect else SimulatedCamera
        self.cameras = {name: camera_type(name, self._renderer, self.data, self.clock) for name in task.cameras}
        self._gels = {side: self._gel(f"{side}_pad") for side in FINGER_SIDES}
        self._colour_pads = {
            name: SimulatedColourPad(self._gels[name], task) for name in task.tactile if task.pads != "depth"
        }
        self.pads: dict[str, TactileSensor] = {
            name: self._colour_pads.get(name, self._gels[name]) for name in task.tactile
        }
        self.now_ns = 0
        self.reset(0)

    def _gel(self, pad: str) -> GelPad:
        pad_mm, given = self.task.rendering.pad_mm, self.scene.imprint
        x, y = cell_places(pad_mm)
        where = self.data, pad, x, y
        imprint: Imprint = GivenImprint(given[0], given[1], *where) if given else TracedImprint(self.model, *where)
        return GelPad(pad, self.model, self.data, pad_mm, imprint, self.clock, imperfect=self.scene.hardware.imperfect)

    def clock(self) -> int:
        """`now_ns`, for whatever takes a clock."""
        return self.now_ns

    def close(self) -> None:
        """Free the OpenGL context."""
        self._renderer.close()

    def noisy_frames(self) -> dict[str, NoisyFrame]:
        """What each sensor last gave, by its dataset in an episode. A colour pad's noise cannot be taken apart."""
        frames = {f"cameras/{name}": each.frame for name, each in self.cameras.items() if isinstance(each, NoisyCamera)}
        for name in () if self._colour_pads else self.pads:
            frames |= {f"tactile/{name}/{field}": frame for field, frame in self._gels[name].frames.items()}
        return frames

    def supervisor(self, limits: Limits) -> Supervisor:
        """The real arm's modes, follower and guards, on the simulated arm."""
        return Supervisor(self.arm, self.task, limits, self.clock, self._servo_period_ns, LATENCY_NS)

    def reset(self, seed: int) -> None:
        """Begin the episode that `seed` fixes."""
        start_rng, scene_rng, self._expert_rng, *device_rngs = map(
            np.random.default_rng, np.random.SeedSequence(seed).spawn(3 + len(self._gels) + len(self.cameras))
        )
        devices: list[GelPad | SimulatedCamera] = [*self._gels.values(), *self.cameras.values()]
        for device, rng in zip(devices, device_rngs, strict=True):
            device.reset(rng)
        for pad in self._colour_pads.values():
            pad.reset()
        home = np.array(self.task.home)
        tool = self.robot.tool_pose(home)
        if self.scene.hardware.imperfect:
            tool[:3, 3] += start_rng.uniform(-_START_SPREAD_M, _START_SPREAD_M, 3)
        self._start = self.robot.solve_ik(tool, home)

        mujoco.mj_resetData(self.model, self.data)
        if (start := self.scene.reset(scene_rng, tool)) is not None:
            home[-1] = self.robot.gripper.position(1000 * start.opening)
            self._start = self.robot.solve_ik(start.tool, home)
        self.arm.place(self._start)
        mujoco.mj_forward(self.model, self.data)
        for _ in range(round(_SETTLE_S * self.task.rate_hz)):
            self.advance(lambda: None)

    def expert(self, start: np.ndarray | None = None) -> Expert:
        """This episode's demonstrator, from the joint positions `start` or those of `reset`."""
        start = self._start if start is None else start
        hand = Hand(self.robot, self._gels.values(), start, 1 / self.task.rate_hz)
        return self.scene.expert(hand, self._expert_rng)

    def advance(self, servo: Callable[[], None]) -> None:
        """Run one step of the task, calling `servo` at the start of each servo period."""
        self.scene.disturb(1 / self.task.rate_hz)
        for gel in self._gels.values():
            gel.disturb(1 / self.task.rate_hz)
        next_step_ns = self.now_ns + self.task.period_ns
        for _ in range(self._servo_steps):
            servo()
            mujoco.mj_step(self.model, self.data, _PHYSICS_STEPS)
            self.now_ns += self._servo_period_ns
        self.now_ns = next_step_ns


@cache
def shared_cell(task: Task) -> Cell:
    """This process's one cell for `task`, so that each episode does not build the model again."""
    cell = Cell(task)
    atexit.register(cell.close)
    return cell
