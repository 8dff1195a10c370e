"""What a policy remembers of its episode. It keeps features and not frames, so that each frame is encoded once."""

from collections.abc import Sequence

import numpy as np

from rate_core.grasp import Grasp
from rate_policy.cadence import Cadence, Turn
from rate_policy.config import lag_steps
from rate_policy.folder import Manifest
from rate_policy.lagged import Lagged
from rate_policy.runtime.base import Arrays, Runtime


class Memory:
    """Encodes every image at every step, and keeps the settled grasp's touch and the risk encoder's window."""

    def __init__(self, manifest: Manifest, runtime: Runtime) -> None:
        self._parts, self._cameras, self._runtime = manifest.parts, manifest.task.cameras, runtime
        window = manifest.network.history
        self._contacts = Lagged([-offset // manifest.cycle for offset in window.offsets()])  # in frames kept
        self._touches, self._states = (Lagged(lag_steps(window.lags_s, manifest.task.rate_hz)) for _ in range(2))
        self._recalled: dict[str, np.ndarray] = {}
        self._task, self._grasp = manifest.task, Grasp(manifest.task.contact.regrasp)

    def cameras_due(self) -> Sequence[str]:
        """The cameras whose images the next `recall` reads."""
        return self._cameras

    def clear_history(self) -> None:
        """Forget the recent frames, and keep the zero of touch."""
        for each in (self._contacts, self._touches, self._states):
            each.clear()

    def skip(self, steps: int) -> None:
        """Say that `steps` were missed, so that older frames keep their age."""
        self._touches.skip(steps)
        self._states.skip(steps)
        self._skip_images(steps)

    def recall(self, step: int, inputs: Arrays) -> Arrays:
        """Take what `preprocess` gives at `step`. Return what the runtime's `decide` needs from earlier steps."""
        features = self._encode(inputs)
        if self._parts.regrasps:
            self._grasp.update_gripper(step * self._task.period_ns, inputs["state"][self._task.gripper_mask])
        if self._parts.relative and ("rest" not in self._recalled or self._grasp.settling(step * self._task.period_ns)):
            self._recalled["rest"] = features["touch"]
        if self._parts.history:
            self._recalled["past_touch"] = self._touches.add(features["touch"])
            self._recalled["past_motion"] = self._states.add(inputs["state"]) - inputs["state"]
        return dict(self._recalled)

    def _encode(self, inputs: Arrays) -> Arrays:
        features = self._runtime.encode(inputs)
        if self._parts.risk:
            self._recalled["history"] = self._contacts.add(features["contact"])
        return features

    def _skip_images(self, steps: int) -> None:
        self._contacts.skip(steps)


class CadencedMemory(Memory):
    """Encodes the slow images in turn, and keeps each one's features until its next turn.

    A turn that was missed is made up at the next step, so nothing is ever a whole cycle old.
    """

    def __init__(self, manifest: Manifest, runtime: Runtime) -> None:
        super().__init__(manifest, runtime)
        self._cadence = Cadence(manifest.task, manifest.network.history, pad_turns=manifest.parts.risk)
        self._pads = len(manifest.task.tactile)
        self._phase = self._missed = 0
        self._views: dict[int, np.ndarray] = {}
        self._pad_contacts: dict[int, np.ndarray] = {}

    def cameras_due(self) -> Sequence[str]:
        return [self._cameras[turn.sensor] for turn in self._next_step()[1] if turn.kind == "camera"]

    def clear_history(self) -> None:
        super().clear_history()
        self._views.clear()

    def _skip_images(self, steps: int) -> None:
        self._missed += steps

    def _next_step(self) -> tuple[int, list[Turn]]:
        """Its phase, and the turns that it takes."""
        cadence = self._cadence
        if not self._views or self._missed >= cadence.period:
            return cadence.first_phase, cadence.turns
        phases = [(self._phase + 1 + step) % cadence.period for step in range(self._missed + 1)]
        return phases[-1], [turn for phase in phases for turn in cadence.turns if turn.phase == phase]

    def _encode(self, inputs: Arrays) -> Arrays:
        self._phase, turns = self._next_step()
        self._contacts.skip(self._missed // self._cadence.period)
        self._missed = 0
        for kind, sensor, _ in turns:
            if kind == "camera":
                self._views[sensor] = self._runtime.encode({"camera": inputs["cameras"][sensor, None]})["view"]
            else:
                self._encode_pad(sensor, inputs["tactile"])
        self._recalled["vision"] = np.concatenate([self._views[camera] for camera in range(len(self._cameras))])
        return self._runtime.encode({"tactile": inputs["tactile"], "state": inputs["state"]})

    def _encode_pad(self, pad: int, tactile: np.ndarray) -> None:
        if pad == 0:
            self._frame = tactile
        self._pad_contacts[pad] = self._runtime.encode({"pad": self._frame[pad, None]})["pad_contact"]
        if pad == self._pads - 1:
            window = self._contacts.add(np.concatenate(list(self._pad_contacts.values())))
            self._recalled["risk"] = self._runtime.encode({"pad_contacts": window})["risk"]


def new_memory(manifest: Manifest, runtime: Runtime) -> Memory:
    """For one episode."""
    return (CadencedMemory if manifest.parts.cadence else Memory)(manifest, runtime)
