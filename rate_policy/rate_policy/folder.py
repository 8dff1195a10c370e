"""The saved policy: a folder of JSON, safetensors and ONNX. Reading it does not need torch."""

import hashlib
import json
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from rate_core import RateError, xarm
from rate_core.schema import Schema, check_version, validate
from rate_core.task import Task
from rate_policy.config import Aggregation, NetworkConfig, Parts, WiggleSize

POLICY_VERSION = 2
MANIFEST = "policy.json"
WEIGHTS = "weights.safetensors"
ACTION_GRAPH = "action.onnx"
TOUCH_GRAPH = "touch.onnx"
_CURE = "Copy the policy folder again, whole, or run `rate train` again to rewrite it."


class Manifest(Schema):
    """Everything about a policy but its weights."""

    version: Literal[1, 2] = 2
    task: Task
    method: str
    simulated: bool  # whether any training episode came from simulation
    network: NetworkConfig
    parts: Parts
    aggregation: Aggregation
    wiggle_mm: WiggleSize = 0.0
    training: dict[str, Any]  # settings and validation figures, for the record
    sha256: dict[str, str] = Field(
        default_factory=dict
    )  # of each file, and under `description` of the keys that the files were built from

    @model_validator(mode="after")
    def _check_wiggle(self) -> "Manifest":
        if self.wiggle_mm and not can_wiggle(self.task, self.parts):
            raise ValueError("wiggle_mm must be 0, unless the policy has an alert head and is for the xArm 7's joints")
        return self

    @property
    def files(self) -> list[str]:
        """The files beside the manifest."""
        return [WEIGHTS, ACTION_GRAPH, *([TOUCH_GRAPH] if self.parts.risk else [])]


def can_wiggle(task: Task, parts: Parts) -> bool:
    """The wiggle needs the alert, and the arm's kinematics."""
    return parts.alert and task.joints == xarm.JOINTS


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Seal a folder whose other files are complete."""
    values = manifest.model_dump(mode="json")
    values["sha256"] = digest_files(folder, manifest.files) | {"description": _seal(values)}
    (folder / MANIFEST).write_text(json.dumps(values, indent=2) + "\n", encoding="utf-8")


def read_manifest(folder: Path) -> Manifest:
    """The manifest of a folder whose files are all present and unchanged."""
    path, source = folder / MANIFEST, f"The policy {folder}"
    if not path.is_file():
        nested = folder / "policy"
        raise RateError(
            f"There is no policy at {folder}: it has no {MANIFEST}.",
            f"Use {nested}."
            if (nested / MANIFEST).is_file()
            else "Give the RUN/policy folder that `rate train` writes.",
        )
    try:
        values = json.loads(path.read_bytes())
        check_version(values["version"], POLICY_VERSION, source)
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise RateError(f"{source} is damaged: {MANIFEST} cannot be read ({error}).", _CURE) from None
    manifest = validate(Manifest, values, source, _CURE)
    if _seal(values) != manifest.sha256.get("description"):
        raise RateError(
            f"{source} is damaged: {MANIFEST} was edited, and only `aggregation` and `wiggle_mm` may be.", _CURE
        )
    for name in manifest.files:
        if not (folder / name).is_file():
            raise RateError(f"{source} is damaged: {name} is missing.", _CURE)
    for name, digest in digest_files(folder, manifest.files).items():
        if digest != manifest.sha256.get(name):
            raise RateError(f"{source} is damaged: {name} is not the file that was saved.", _CURE)
    return manifest


def check_policy(folder: Path, task: Task, *, allow_simulated: bool = True) -> Manifest:
    """The manifest of a sound policy that was made for the sensors, joints and rate of `task`."""
    manifest = read_manifest(folder)
    if differences := task.differences(manifest.task):
        raise RateError(
            f"The policy {folder} was made for other sensors, joints or timing. It has\n  " + "\n  ".join(differences),
            "Use the task file that it was trained with, or train a policy for this one.",
        )
    if manifest.simulated and not allow_simulated:
        raise RateError(
            f"The policy {folder} was trained in simulation, and this rig is real.",
            "Give a policy trained on this rig's demonstrations, or accept the risk with allow_sim_policy:=true.",
        )
    return manifest


def _seal(values: dict[str, Any]) -> str:
    # Of the values as stored, so that it still holds when a later release adds keys with defaults.
    described = [values[key] for key in ("task", "simulated", "network", "parts")]
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()


def digest_files(folder: Path, names: Collection[str]) -> dict[str, str]:
    """Each file's SHA-256. At the paper's size they are half a gigabyte, so they are read side by side."""
    with ThreadPoolExecutor() as pool:
        return dict(zip(names, pool.map(_digest, (folder / name for name in names)), strict=True))


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
