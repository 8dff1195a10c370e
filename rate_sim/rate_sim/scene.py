"""The class that a simulated task is written as. `docs/own-scene.md` explains it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple, Protocol

import mujoco
import numpy as np

from rate_sim.contacts import outside_force, touched_bodies
from rate_sim.grippers import TOOL_SITE
from rate_sim.hand import Hand, Script
from rate_sim.hardware import Hardware
from rate_sim.imprint import Fields
from rate_sim.poses import quaternion


class Start(NamedTuple):
    """The tool's pose, (4, 4), and the gap between the pads in metres, with which an episode begins."""

    tool: np.ndarray
    opening: float


class Expert(Protocol):
    """A demonstrator for one episode.

    Attributes:
        busy: Whether it has more to show, even if the goal already holds.
    """

    busy: bool

    def step(self) -> np.ndarray:
        """The joint positions for the next steps, (PLAN_STEPS, joints)."""


class ScriptedExpert:
    """Plays a script to its end, and then stays still."""

    def __init__(self, hand: Hand, script: Script) -> None:
        self._hand, self._script, self.busy = hand, script, True

    def step(self) -> np.ndarray:
        plan = next(self._script, None)
        self.busy = plan is not None
        return next(self._hand.wait()) if plan is None else plan


class Scene(ABC):
    """A task's props, judge and expert. The cell adds the table, the robot, the pads and the cameras.

    Attributes:
        hold_s: How long the goal must hold, so that ramming through it is no success.
        imprint: In place of rays, a function for `GivenImprint` and the name of the body that is always held.
    """

    hardware: ClassVar[Hardware] = Hardware()
    hold_s: ClassVar[float] = 0.5
    imprint: ClassVar[tuple[Callable[[np.ndarray], Fields], str] | None] = None

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self.model, self.data = model, data

    @classmethod
    @abstractmethod
    def build(cls) -> mujoco.MjSpec:
        """The props. The table's top is at z = 0, and the robot's base at the origin."""

    @abstractmethod
    def reset(self, rng: np.random.Generator, tool: np.ndarray) -> Start | None:
        """Place the props, drawing only from `rng`. The tool begins at the pose `tool`, unless this returns another."""

    @abstractmethod
    def achieved(self) -> bool:
        """Whether the goal holds at this instant."""

    def lost(self) -> str | None:
        """Why the attempt can no longer succeed, in a few words, if that is so."""
        return None

    def script(self, hand: Hand, rng: np.random.Generator) -> Script:
        """The expert's moves. It may read the true poses as it goes."""
        yield from ()

    def expert(self, hand: Hand, rng: np.random.Generator) -> Expert:
        """The demonstrator. One that is not a script takes the place of this."""
        return ScriptedExpert(hand, self.script(hand, rng))

    def disturb(self, seconds: float) -> None:  # noqa: B027
        """Advance anything that acts on the props. It is called before each step."""

    def contact_force(self) -> float:
        """The true force between the robot, with what it holds, and everything else, in newtons."""
        return outside_force(self.model, self.data)

    def touches(self, body: str) -> bool:
        """Whether either pad touches a prop."""
        return any(self.model.body(body).rootid[0] in each for each in touched_bodies(self.model, self.data))

    def pose_of(self, body: str) -> np.ndarray:
        """A body's true pose, (4, 4)."""
        return _matrix(self.data.body(body).xpos, self.data.body(body).xmat)

    def tool_pose(self) -> np.ndarray:
        """The true pose of the point between the pads, (4, 4)."""
        return _matrix(self.data.site(TOOL_SITE).xpos, self.data.site(TOOL_SITE).xmat)

    def place(self, body: str, placed: np.ndarray) -> None:
        """Put a free body, or a fixed one with `mocap="true"`, at a pose."""
        described = self.model.body(body)
        if (mocap := described.mocapid[0]) >= 0:
            self.data.mocap_pos[mocap], self.data.mocap_quat[mocap] = placed[:3, 3], quaternion(placed)
        else:
            self.data.joint(described.jntadr[0]).qpos = [*placed[:3, 3], *quaternion(placed)]


def _matrix(position: np.ndarray, axes: np.ndarray) -> np.ndarray:
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = axes.reshape(3, 3), position
    return result
